"""Hidden causes with default settings, beside `hidden=0` and causal-learn's FCI.

    IRM_DATA=... python experiments/benchmarks/hidden.py [PART ...] [--worlds N] [--seed S]

IRM_DATA is a folder with bfi/answers.csv and bif/NAME.bif. It needs `pip install causal-learn
pyagrum`.
"""

import argparse
import logging
import os
import resource
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import irm

Generator = np.random.Generator
Row = dict[str, Any]


def observed(truth: nx.DiGraph, rows: int, rng: Generator) -> pd.DataFrame:
    """Linear and normal if the edges have a "weight", and otherwise noisy-OR. Columns shuffled."""
    if not nx.get_edge_attributes(truth, "weight"):
        table = irm.sample_observations(truth, rows, seed=rng)
        return table[rng.permutation(table.columns)]
    columns: dict[str, Any] = {}
    for node in nx.topological_sort(truth):
        own = sum(edge["weight"] * columns[cause] for cause, edge in truth.pred[node].items())
        columns[node] = own + truth.nodes[node].get("noise", 1) * rng.standard_normal(rows)
    return pd.DataFrame({name: columns[name] for name in rng.permutation(recorded(truth))})


def recorded(truth: nx.DiGraph) -> list[str]:
    return [node for node, hidden in truth.nodes(data="hidden") if not hidden]


def factors(rng: Generator, count: int, effects: tuple[int, int] = (3, 5)) -> nx.DiGraph:
    """A tree of standard factors, with loadings from 0.6 to 0.85."""
    truth = nx.DiGraph()

    def join(cause: str, effect: str, weight: float) -> None:
        truth.add_edge(cause, effect, weight=weight)
        truth.nodes[effect]["noise"] = np.sqrt(1 - weight**2)

    for number in range(count):
        truth.add_node(f"F{number}", hidden=True)
        if number:
            join(f"F{rng.integers(number)}", f"F{number}", rng.uniform(0.3, 0.6))
        for item in range(rng.integers(*effects, endpoint=True)):
            join(f"F{number}", f"x{number}_{item}", rng.uniform(0.6, 0.85))
    return truth


def diseases(rng: Generator, count: int, effects: tuple[int, int] = (3, 5)) -> nx.DiGraph:
    """Each has two behaviours of its own."""
    truth = nx.DiGraph()
    for number in range(count):
        truth.add_node(f"D{number}", hidden=True)
        for cause in (f"B{number}_0", f"B{number}_1"):
            truth.add_node(cause, background=0.3)
            truth.add_edge(cause, f"D{number}", power=rng.uniform(0.4, 0.7))
        for item in range(rng.integers(*effects, endpoint=True)):
            truth.add_edge(f"D{number}", f"S{number}_{item}", power=rng.uniform(0.6, 0.9))
    return truth


def random_network(rng: Generator, confounders: int, nodes: int = 20) -> nx.DiGraph:
    """Of mean degree 3. Each confounder has 2 to 4 effects."""
    truth = nx.empty_graph([f"x{node}" for node in range(nodes)], nx.DiGraph)
    edges = [pair for pair in combinations(truth, 2) if rng.random() < 3 / (nodes - 1)]
    for number in range(confounders):
        effects = rng.choice(recorded(truth), rng.integers(2, 5), replace=False).tolist()
        truth.add_node(f"H{number}", hidden=True)
        edges += [(f"H{number}", effect) for effect in effects]
    for edge in edges:
        truth.add_edge(*edge, weight=rng.choice([-1, 1]) * rng.uniform(0.4, 1))
    return truth


def learn(table: Any, rng: Generator, **options: Any) -> tuple[irm.StructurePosterior, float]:
    began = time.process_time()
    posterior = irm.learn_structure(table, seed=int(rng.integers(2**31)), jobs=1, **options)
    _ = posterior.graph
    return posterior, time.process_time() - began - posterior.summary["cpu_seconds"]["compile"]


def recovery(posterior: irm.StructurePosterior, truth: nx.DiGraph) -> Row:
    hidden, seen = set(truth) - set(recorded(truth)), set(recorded(truth))
    true = {frozenset(p) for node in hidden for p in combinations(set(truth[node]) & seen, 2)}
    pairs, chances = posterior.confounded.query("probability > 0.5"), posterior.matrix
    found = set(map(frozenset, zip(pairs["first"], pairs["second"], strict=True)))
    return {
        "count_right": len(posterior.hidden_causes) == len(hidden),
        "f1": 2 * len(found & true) / (len(found) + len(true)),
        "sure_edges": np.mean([chances[a][b] + chances[b][a] > 0.9 for a, b in true]),
        "converged": posterior.converged,
    }


def planted(rng: Generator) -> Iterator[Row]:
    for case, world, options in (
        ("factors", factors, {}),
        ("diseases, tables", diseases, {}),
        ("diseases, noisy-OR", diseases, {"likelihood": "noisy-or"}),
    ):
        truth = world(rng, int(rng.integers(3, 6)))
        posterior, seconds = learn(observed(truth, 1000, rng), rng, **options)
        yield {"case": case, **recovery(posterior, truth), "seconds": seconds}


def schema(rng: Generator) -> Iterator[Row]:
    truth, noisy = diseases(rng, int(rng.integers(3, 6))), {"likelihood": "noisy-or"}
    other = observed(diseases(rng, 4), 1000, rng).add_prefix("other ")
    learned = learn(other, rng, **noisy)[0].to_schema()
    table = observed(truth, 200, rng)
    for case, given in ("none", None), ("written", "hidden-disease"), ("learned", learned):
        posterior, seconds = learn(table, rng, schema=given, **noisy)
        yield {"case": case, **recovery(posterior, truth), "seconds": seconds}


def nothing(rng: Generator) -> Iterator[Row]:
    import pyagrum

    sizes = {"B": 5, "D": 5, "S": 10}
    gaussian = random_network(rng, 0)
    layers = irm.Schema.load("disease").sample(sizes, rng, link_probability=0.3)
    name = rng.choice(["insurance", "alarm", "hepar2", "win95pts"])
    model = pyagrum.loadBN(str(Path(os.environ["IRM_DATA"], "bif", f"{name}.bif")))
    published = nx.DiGraph([[model.variable(end).name() for end in arc] for arc in model.arcs()])
    pyagrum.initRandom(int(rng.integers(1, 2**31)))
    (generator := pyagrum.BNDatabaseGenerator(model)).drawSamples(1000)
    for case, truth, table, options in (
        ("Gaussian", gaussian, observed(gaussian, 1000, rng), {}),
        ("noisy-OR", layers, observed(layers, 300, rng), {"likelihood": "noisy-or"}),
        ("published", published, generator.to_pandas().astype("category"), {}),
    ):
        row: Row = {"case": case}
        for suffix, hidden in ("_at_0", 0), ("", None):
            posterior, row[f"seconds{suffix}"] = learn(table, rng, hidden=hidden, **options)
            edges = nx.from_pandas_edgelist(posterior.graph, create_using=nx.DiGraph)
            row[f"errors{suffix}"] = irm.structural_errors(edges, truth, cpdag=True)
        yield row | {"claimed": len(posterior.hidden_causes) > 0}


def confounders(rng: Generator) -> Iterator[Row]:
    """irm's direct causes are its probable edges. FCI's are `-->`, or else `o->` too."""
    from causallearn.search.ConstraintBased.FCI import fci

    truth = random_network(rng, 3)
    table, true = observed(truth, 1000, rng), set(truth.subgraph(recorded(truth)).edges)
    posterior, ours = learn(table, rng)
    likely, began = posterior.edges, time.process_time()
    marks = fci(table.to_numpy(), alpha=0.01, show_progress=False)[0].graph
    theirs, names = time.process_time() - began, np.array(table.columns)
    for case, edges, seconds in (
        *(
            (f"irm, above {least}", likely.query(f"probability > {least}").to_numpy()[:, :2], ours)
            for least in (0.5, 0.9)
        ),
        ("FCI, -->", names[np.argwhere((marks == -1) & (marks.T == 1))], theirs),
        ("FCI, --> and o->", names[np.argwhere(np.isin(marks, (-1, 2)) & (marks.T == 1))], theirs),
    ):
        found = set(map(tuple, edges))
        counts = {"false": len(found - true), "missed": len(true - found)}
        yield {"case": case, **counts, "seconds": seconds}


def bfi(rng: Generator) -> Iterator[Row]:
    """An item is placed if most other effects of its closest hidden cause are of its trait."""
    table = pd.read_csv(Path(os.environ["IRM_DATA"], "bfi", "answers.csv")).drop(columns="person")
    posterior, seconds = learn(table, rng, ordinal=list(table))
    effects = posterior.hidden.query("role == 'effect' and probability > 0.5")
    closest = effects.drop_duplicates("variable").set_index("variable")["hidden"]
    traits = closest.index.to_series().str[0]
    usual = traits.groupby(closest).transform(lambda own: own.mode()[0])
    placed = (traits == usual) & (traits.groupby([closest, traits]).transform("size") > 1)
    found = {"placed": placed.sum(), "hidden": len(posterior.hidden_causes)}
    yield {"case": "bfi", **found, "converged": posterior.converged, "seconds": seconds}


def large(rng: Generator) -> Iterator[Row]:
    for case, truth in (
        ("factors", factors(rng, 10, (6, 6))),
        ("diseases", diseases(rng, 10, (4, 4))),
    ):
        table = observed(truth, 2000, rng)
        (posterior, seconds), plain = learn(table, rng), learn(table, rng, hidden=0)[1]
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        costs = {"seconds": seconds, "seconds_at_0": plain, "peak_mb": megabytes}
        yield {"case": case, **recovery(posterior, truth), **costs}


PARTS: list[Callable[[Generator], Iterator[Row]]] = [
    planted,
    schema,
    nothing,
    confounders,
    bfi,
    large,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {[part.__name__ for part in PARTS]}")
    parser.add_argument("--worlds", type=int, default=10, help="bfi and large run once")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    for part in (part for part in PARTS if part.__name__ in given.parts or not given.parts):
        rows, worlds = [], 1 if part in (bfi, large) else given.worlds
        for rng in np.random.default_rng(given.seed).spawn(worlds):
            for row in part(rng):
                rows.append(row)
                print(
                    {k: v if isinstance(v, str) else round(float(v), 2) for k, v in row.items()},
                    flush=True,
                )
        means = pd.DataFrame(rows).groupby("case", sort=False).mean().round(2)
        print(f"\n{part.__name__}, mean of {worlds}\n{means.to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
