"""The structure learner with its default settings, beside pyAgrum.

    IRM_DATA=... python experiments/benchmarks/structure.py [networks] [systems] [sachs]

IRM_DATA is a folder with bif/NAME.bif from the bnlearn repository, and sachs/data.csv with
sachs/consensus_17.csv and sachs/consensus_20.csv. It needs `pip install pyagrum`.
"""

import argparse
import logging
import os
import resource
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum

import irm
from irm.api import experiments

NETWORKS = ("insurance", "alarm", "hepar2", "win95pts")
METHODS = {
    "miic": "useMIIC",
    "hill_climbing": "useGreedyHillClimbing",
    "tabu": "useLocalSearchWithTabuList",
}
CALIBRATION_BINS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)


def peer_errors(table: pd.DataFrame, truth: nx.DiGraph, cpdag: bool) -> dict[str, float]:
    """pyAgrum's three methods, told every variable's states just as irm is."""
    template, errors = pyagrum.BayesNet(), {}
    for name, column in table.items():
        template.add(pyagrum.LabelizedVariable(name, name, list(column.cat.categories)))
    began = time.process_time()
    for method, choose in METHODS.items():
        learner = pyagrum.BNLearner(table.astype(str), template)
        learner.setNumberOfThreads(1)
        getattr(learner, choose)()
        arcs = [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]
        errors[method] = irm.structural_errors(arcs, truth, cpdag)
    return errors | {"peer_seconds": (time.process_time() - began) / len(METHODS)}


def learn(table: Any, seed: int, **settings: Any) -> tuple[irm.StructurePosterior, float]:
    """The posterior, and the CPU seconds of all its chains without compilation."""
    began = time.process_time()
    posterior = irm.learn_structure(table, seed=seed, jobs=1, **settings)
    posterior.to_networkx()
    return posterior, time.process_time() - began - posterior.summary["cpu_seconds"]["compile"]


def adjacencies(posterior: irm.StructurePosterior, truth: nx.DiGraph) -> pd.DataFrame:
    """For each pair, the probability of an edge either way, and whether there is one."""
    found, real = posterior.matrix.to_numpy(), nx.to_numpy_array(truth, posterior.variables)
    pairs = np.triu_indices(len(found), 1)
    either = np.minimum((found + found.T)[pairs], 1)
    return pd.DataFrame({"probability": either, "linked": (real + real.T)[pairs]})


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def show_calibration(pairs: list[pd.DataFrame]) -> None:
    table = pd.concat(pairs, ignore_index=True)
    bins = table.groupby(pd.cut(table["probability"], CALIBRATION_BINS, include_lowest=True))
    show("Calibration of adjacencies", bins.mean().assign(pairs=bins.size()))


def networks(data: Path, rng: np.random.Generator, samples: int) -> None:
    results, pairs = [], []
    for name in NETWORKS:
        model = pyagrum.loadBN(str(data / "bif" / f"{name}.bif"))
        truth = nx.DiGraph([[model.variable(end).name() for end in arc] for arc in model.arcs()])
        truth.add_nodes_from(model.names())
        for rows in [200] * samples + [2000] * samples:
            seed = int(rng.integers(1, 2**31))
            pyagrum.initRandom(seed)
            generator = pyagrum.BNDatabaseGenerator(model)
            generator.drawSamples(rows)
            table = generator.to_pandas()[rng.permutation(sorted(model.names()))]
            table = table.astype(
                {v: pd.CategoricalDtype(model.variable(v).labels()) for v in table}
            )
            posterior, seconds = learn(table, seed)
            ours = irm.structural_errors(posterior.graph, truth, cpdag=True)
            case = {"network": name, "rows": rows, "empty": len(truth.edges)}
            found = {"irm": ours, "seconds": seconds, "converged": posterior.converged}
            found["hidden"] = len(posterior.hidden_causes)
            results.append(case | peer_errors(table, truth, cpdag=True) | found)
            pairs.append(adjacencies(posterior, truth))
            print(results[-1], flush=True)
    cells = pd.DataFrame(results).groupby(["network", "rows"], sort=False).mean()
    cells["peer"] = cells[list(METHODS)].min(axis=1)
    show(f"CPDAG errors, mean of {samples} samples", cells)
    worse = (cells["irm"] > cells[["peer", "empty"]].min(axis=1)).sum()
    print(f"Total against pyAgrum's best: {cells['irm'].sum() / cells['peer'].sum():.2f}")
    print(f"In all: {cells['irm'].sum():.1f} errors, {cells['seconds'].sum():.1f} CPU s")
    print(f"Cells with more errors than its best or the empty graph: {worse}")
    show_calibration(pairs)


def systems(rng: np.random.Generator, count: int) -> None:
    experiments.load("schema-transfer")
    script, results = import_module("irm.api.experiments._systems"), []
    for own in rng.spawn(count):
        results += [*script.one_world(own, {"jobs": 1}), *script.alarm_parts(own, {"jobs": 1})]
        print(results[-12:], flush=True)
    table, claims = script.summarise(results)
    show(f"Schemas learned from observations, mean of {count} worlds", table)
    print(*claims, sep="\n")


def sachs(data: Path, seed: int) -> None:
    table = pd.read_csv(data / "sachs" / "data.csv", dtype=str)
    posterior, seconds = learn(table, seed, interventions="intervened")
    found, results = posterior.to_networkx(), {}
    for name in ("consensus_17", "consensus_20"):
        edges = pd.read_csv(data / "sachs" / f"{name}.csv")
        truth = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
        right, turned = len(found.edges & truth.edges), len(found.edges & truth.reverse().edges)
        results[name] = {
            "right": right,
            "reversed": turned,
            "extra": len(found.edges) - right - turned,
            "missing": len(truth.edges) - right - turned,
            "irm": irm.structural_errors(found, truth),
        } | peer_errors(table.drop(columns="intervened").astype("category"), truth, cpdag=False)
    show("Sachs; pyAgrum gets the same rows, but not the interventions", pd.DataFrame(results).T)
    print(f"{seconds:.1f} CPU s. {posterior.statement}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="networks, systems or sachs; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--worlds", type=int, default=10)
    options = parser.parse_args()
    parts, data = (
        options.parts or ["networks", "systems", "sachs"],
        Path(os.getenv("IRM_DATA", ".")),
    )
    logging.getLogger("irm").setLevel("WARNING")
    if "networks" in parts:
        networks(data, np.random.default_rng(options.seed), options.samples)
    if "systems" in parts:
        systems(np.random.default_rng(options.seed), options.worlds)
    if "sachs" in parts:
        sachs(data, options.seed)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
