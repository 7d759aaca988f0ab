"""How often `effect`'s 95% intervals cover the truth, and how wide they are, in simulated worlds.

    python experiments/benchmarks/network_effects.py [gaussian] [table] [noisy-or] [mixed]

Each world is learned with default settings, and again with its graph given. The worlds share no
code with irm, and their true effects come from 200,000 rows simulated with common random numbers.
"""

import argparse
import logging
from collections.abc import Callable
from itertools import permutations
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import irm
from irm.structure.posterior.equivalence import equivalence_class

KINDS = ("gaussian", "table", "noisy-or", "mixed")
#: From the parents' values, by parent and row, and a uniform number for each row.
Mechanism = Callable[[np.ndarray, np.ndarray], np.ndarray]


def mechanism_of(kind: str, parents: int, rng: np.random.Generator) -> Mechanism:
    signs = rng.choice([-1, 1], parents)
    weights, spread = signs * rng.uniform(0.4, 1, parents), rng.uniform(0.7, 1.3)
    if kind == "gaussian":
        return lambda causes, luck: weights @ causes + spread * ndtri(luck)
    if kind == "logistic":
        return lambda causes, luck: luck < expit(2 * weights @ causes - weights.sum() / 2)
    if kind == "table":
        chances = rng.beta(0.7, 0.7, 2**parents)
        return lambda causes, luck: luck < chances[(2 ** np.arange(parents) @ causes).astype(int)]
    failures, prevents = np.log1p(-rng.uniform(0.5, 0.9, parents)), rng.random(parents) < 0.2
    background = rng.uniform(0.2, 0.4)

    def noisy_or(causes: np.ndarray, luck: np.ndarray) -> np.ndarray:
        produced = 1 - (1 - background) * np.exp(failures * ~prevents @ causes)
        return luck < produced * np.exp(failures * prevents @ causes)

    return noisy_or


class World:
    def __init__(self, kind: str, nodes: int, rng: np.random.Generator) -> None:
        """Each variable has 2.5 neighbours on average."""
        self.graph = nx.DiGraph(np.triu(rng.random((nodes, nodes)) < 2.5 / (nodes - 1), 1))
        kinds = rng.choice(["gaussian", "logistic"] if kind == "mixed" else [kind], nodes)
        self.continuous = kinds == "gaussian"
        self.mechanisms = [
            mechanism_of(k, self.graph.in_degree(n), rng) for n, k in enumerate(kinds)
        ]

    def run(self, luck: np.ndarray, cause: int = -1, value: float = 0) -> np.ndarray:
        values = np.empty(luck.shape)
        for node, mechanism in enumerate(self.mechanisms):
            causes = values[list(self.graph.pred[node])]
            values[node] = value if node == cause else mechanism(causes, luck[node])
        return values

    def is_identified(self, cause: int) -> bool:
        """Every equivalent graph gives the same effect if all the cause's edges are compelled."""
        both = equivalence_class(self.graph)
        return not any((cause, n) in both and (n, cause) in both for n in self.graph)


def questions(kind: str, options: Any, rng: np.random.Generator) -> list[dict[str, Any]]:
    world = World(kind, options.variables, rng)
    nodes, found = list(world.graph), []
    table = pd.DataFrame(world.run(rng.random((len(nodes), options.rows))).T)
    table = table[rng.permutation(nodes)]
    settings = {"likelihood": kind if kind == "noisy-or" else None, "seed": 0, "jobs": 1}
    learned = irm.learn_structure(table, **settings)
    others = [pair for pair in permutations(nodes, 2) if pair not in world.graph.edges]
    known = irm.learn_structure(
        table, required=world.graph.edges, forbidden=others, chains=1, draws=40, **settings
    )
    pairs, luck = (
        list(nx.transitive_closure_dag(world.graph).edges),
        rng.random((len(nodes), 200_000)),
    )
    for cause, outcome in rng.permutation(pairs)[: options.pairs].tolist():
        ends = table[cause].quantile([0.84, 0.16]) if world.continuous[cause] else (1, 0)
        truth = np.subtract(*(world.run(luck, cause, end)[outcome].mean() for end in ends))
        try:
            ours, best = (
                posterior.effect(*({cause: end} for end in ends), outcome, draws=options.draws)
                for posterior in (learned, known)
            )
        except irm.InputError as refusal:
            print(f"Refused, and counted as a miss: {refusal}")
            found.append({"kind": kind, "covered": False, "graph known": False})
            continue
        width = (ours.high - ours.low) / (best.high - best.low)
        found.append(
            {
                "kind": kind,
                "covered": ours.low <= truth <= ours.high,
                "graph known": best.low <= truth <= best.high,
                "width": width if world.is_identified(cause) else np.nan,
                "size": abs(truth) / table[outcome].std(),
                "path": ours.path_probability,
            }
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    defaults = {"seed": 0, "worlds": 10, "variables": 8, "rows": 500, "pairs": 8, "draws": 300}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    results = []
    for kind in options.kinds:
        rng = np.random.default_rng([options.seed, KINDS.index(kind)])
        for _ in range(options.worlds):
            results += questions(kind, options, rng)
    table = pd.DataFrame(results)
    summary = (
        pd.concat([table, table.assign(kind="all")])
        .groupby("kind", sort=False)
        .agg(
            pairs=("covered", "size"),
            covered=("covered", "mean"),
            graph_known=("graph known", "mean"),
            identified=("width", "count"),
            median_width_ratio=("width", "median"),
        )
    )
    print(summary.round(3).to_string())
    print("\nThe misses: each true effect in standard deviations, and the probability of its path")
    print(table.loc[~table["covered"], ["kind", "size", "path"]].round(3).to_string(index=False))


if __name__ == "__main__":
    main()
