"""The structure learner on continuous columns, with its default settings, beside FLOP.

    IRM_DATA=... python experiments/benchmarks/continuous.py [PART ...]

IRM_DATA is a folder with gaussian/NAME.json from the bnlearn repository, in pgmpy's format.
It needs `pip install flopsearch`.
"""

import argparse
import json
import logging
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import irm
from irm.structure.posterior.equivalence import equivalence_class

PENALTIES = (1.0, 2.0, 4.0)
Column = Callable[[np.random.Generator, int], np.ndarray]
COLUMNS: dict[str, Column] = {
    "log-normal": lambda rng, n: rng.lognormal(0, 1.5, n),
    "heavy-tailed": lambda rng, n: rng.standard_t(1.5, n),
    "zero-inflated": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.3),
    "normal": lambda rng, n: rng.normal(size=n),
    "discrete": lambda rng, n: rng.choice(list("abc"), n, p=(0.6, 0.3, 0.1)),
}


def published(name: str) -> nx.DiGraph:
    path, graph = Path(os.environ["IRM_DATA"], "gaussian", f"{name}.json"), nx.DiGraph()
    for node, own in json.loads(path.read_text())["cpds"].items():
        graph.add_node(node, variance=own["variance"][0])
        graph.add_weighted_edges_from((p, node, own["coefficients"][p][0]) for p in own["parents"])
    return graph


def rows_of(graph: nx.DiGraph, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Standardised and shuffled, so that neither variances nor the order give anything away."""
    values: dict[str, np.ndarray] = {}
    for node in nx.topological_sort(graph):
        mean = sum(edge["weight"] * values[parent] for parent, edge in graph.pred[node].items())
        values[node] = mean + rng.normal(0, graph.nodes[node]["variance"] ** 0.5, rows)
    table = pd.DataFrame(values)[rng.permutation(list(graph))]
    return (table - table.mean()) / table.std()


def learn(table: pd.DataFrame, seed: int) -> tuple[nx.DiGraph, float]:
    began = time.process_time()
    found = irm.learn_structure(table, seed=seed, jobs=1)
    seconds = time.process_time() - began - found.summary["cpu_seconds"]["compile"]
    return nx.from_pandas_edgelist(found.graph, create_using=nx.DiGraph), seconds


def errors(marks: set, truth: nx.DiGraph) -> int:
    """The pairs on which a CPDAG, with its open edges both ways, differs from the true one."""
    return len(set(map(frozenset, marks ^ equivalence_class(truth))))


def flop(table: pd.DataFrame, penalty: float) -> set:
    import flopsearch

    found = np.array(flopsearch.flop(table.to_numpy(), penalty, restarts=50))
    marks = np.argwhere((found > 0) | (found.T == 2))
    return {(table.columns[source], table.columns[target]) for source, target in marks}


def random_network(nodes: int, hubs: str, rng: np.random.Generator) -> nx.DiGraph:
    """About two parents a variable. Hubs of either kind grow by preferential attachment."""
    graph, pull = nx.empty_graph(nodes, nx.DiGraph), np.ones(nodes)
    for child in range(1, nodes):
        shares = pull[:child] / pull[:child].sum()
        for parent in rng.choice(child, min(child, rng.poisson(2)), replace=False, p=shares):
            graph.add_edge(int(parent), child, weight=rng.choice([-1, 1]) * rng.uniform(0.25, 1))
            pull[parent] += hubs != "none"
    for node in graph:
        graph.nodes[node]["variance"] = rng.uniform(0.5, 2)
    return nx.relabel_nodes(graph.reverse() if hubs == "effects" else graph, "x{}".format)


def networks(rng: np.random.Generator) -> None:
    names, sizes = ("ecoli70", "magic-niab"), [200] * 3 + [500] * 3
    compare([(name, published(name), rows) for name in names for rows in sizes], rng)


def random(rng: np.random.Generator) -> None:
    sizes = ((60, 100), (60, 500), (100, 200), (150, 500))
    cases = [(hubs, *size) for hubs in ("none", "causes", "effects") for size in sizes]
    compare(
        [(f"{n}, hubs: {hubs}", random_network(n, hubs, rng), rows) for hubs, n, rows in cases], rng
    )


def compare(cases: list[tuple[str, nx.DiGraph, int]], rng: np.random.Generator) -> None:
    results = []
    for name, truth, rows in cases:
        table = rows_of(truth, rows, rng)
        found, seconds = learn(table, int(rng.integers(2**31)))
        began = time.process_time()
        peer = {f"flop {p}": errors(flop(table, p), truth) for p in PENALTIES}
        peer["flop_s"] = (time.process_time() - began) / len(PENALTIES)
        ours = {"irm": errors(equivalence_class(found), truth), "irm_s": seconds}
        results.append({"network": name, "rows": rows} | ours | peer)
        print(results[-1], flush=True)
    runs = pd.DataFrame(results)
    cells = runs.groupby(["network", "rows"]).mean()
    peers = cells.filter(like="flop ")
    print(cells.round(1).to_string())
    print(f"Against FLOP's best penalty: {cells['irm'].sum() / peers.sum().min():.2f}")
    print(f"Against its best in each case: {cells['irm'].sum() / peers.min(axis=1).sum():.2f}")
    print(f"The slowest run: {runs['irm_s'].max():.1f} CPU s")


def wide(rng: np.random.Generator) -> None:
    truth = nx.DiGraph()
    truth.add_nodes_from((f"x{n}" for n in range(200)), variance=1.0)
    for source, target in np.argwhere(np.triu(rng.random((200, 200)) < 3 / 200, 1)):
        truth.add_edge(f"x{source}", f"x{target}", weight=rng.choice([-1, 1]) * rng.uniform(0.3, 1))
    table, began = rows_of(truth, 1000, rng), time.perf_counter()
    found, seconds = learn(table, 0)
    print(
        f"200 variables, 1,000 rows, {len(truth.edges)} edges: {seconds:.0f} CPU s, "
        f"{time.perf_counter() - began:.0f} s by the clock, "
        f"{errors(equivalence_class(found), truth)} errors, peak "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


def independent(rng: np.random.Generator) -> None:
    for name in ("log-normal", "heavy-tailed", "zero-inflated", "mixed"):
        makers = list(COLUMNS.values()) * 4 if name == "mixed" else [COLUMNS[name]] * 20
        tables = [
            pd.DataFrame({f"x{n}": m(rng, 500) for n, m in enumerate(makers)}) for _ in range(10)
        ]
        edges = [len(learn(table, seed)[0].edges) for seed, table in enumerate(tables)]
        print(f"{name}: {np.mean(edges):.1f} edges among 20 independent variables")


def main() -> None:
    parts = {part.__name__: part for part in (networks, random, wide, independent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    learn(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc")), 0)
    for name in options.parts or parts:
        parts[name](np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
