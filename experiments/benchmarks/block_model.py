"""The block model beside graph-tool, in one run. docs/benchmarks.md has the method.

Usage: python block_model.py --graph-tool PYTHON [SUITE ...]
Real networks are read from the folder that IRM_DATA names.
"""

import argparse
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import irm
from irm.blockmodel.agreement import agreement, overlap
from irm.blockmodel.heldout import hide_cells
from irm.blockmodel.job import Job, Plan
from irm.blockmodel.predictive import predict
from irm.blockmodel.running import sample
from irm.blockmodel.sampler import BlockSampler
from irm.blockmodel.terms import Model
from irm.chains import Workers
from irm.chains.chain import TypedGenerator
from irm.chains.diagnostics import diagnose_trace
from irm.relations.data import RelationalData

Rows = Iterator[dict[str, Any]]
SEEDS = range(5)
PLANTED = ((1000, 10), (3000, 15), (10_000, 20))
CHAINS, CHAIN_SECONDS = 8, 20


def real_network(name: str, all_nodes: bool = True) -> RelationalData:
    folder = Path(os.environ["IRM_DATA"], name)
    directed = name not in ("football", "polbooks", "facebook_pages")
    nodes = folder / "nodes.csv" if all_nodes else None
    return irm.read(folder / "edges.csv", nodes=nodes, directed=directed, pool_relations=True)


def peer(python: str, task: str, data: RelationalData, seed: int, **more: Any) -> dict[str, Any]:
    relation = data.relations[0]
    graph = {"cells": relation.networks[0].cells, "directed": relation.directed}
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, nodes=len(data.domains["node"]), seed=seed, **graph, **more)
        script = Path(__file__).with_name("graph_tool_peer.py")
        subprocess.run([python, "-W", "ignore", script, task, given, found], check=True)
        return dict(np.load(found))


def timed_fit(data: Any, **options: Any) -> tuple[irm.Fit, float]:
    """All the CPU of the call, the tables included."""
    began = time.process_time()
    fit = irm.fit(data, **options)
    assert len(fit.classes) and len(fit.links)
    return fit, time.process_time() - began


def planted(python: str) -> Rows:
    for nodes, classes in PLANTED:
        runs = []
        for seed in SEEDS:
            world = irm.datasets.planted(nodes, classes, seed)
            fit, seconds = timed_fit(world.data, seed=seed)
            runs.append({"irm_s": seconds, "irm_ari": fit.compare(world.labels)["adjusted_rand"]})
            runs[-1]["converged"] = fit.converged
            if nodes < 10_000 or seed < 2:
                theirs = peer(python, "fit", world.data, seed)
                shared = overlap(theirs["classes"], world.labels.to_numpy())
                runs[-1] |= {
                    "peer_s": theirs["seconds"],
                    "peer_ari": agreement(shared)["adjusted_rand"],
                }
        table = pd.DataFrame(runs).astype(float)
        yield {
            "nodes": nodes,
            **table[["irm_s", "peer_s"]].mean(),
            "ratio": table["peer_s"].mean() / table["irm_s"].mean(),
            **table[["irm_ari", "peer_ari"]].min().add_prefix("lowest_"),
            "converged": f"{table['converged'].sum():.0f} of {len(table)}",
        }


def sweep(python: str) -> Rows:
    """A full sweep holds every move. The floor is one compiled pass over both ends of each link."""
    import numba

    @numba.njit
    def one_pass(others: Any, classes: Any) -> int:
        total = 0
        for other in others:
            total += classes[other]
        return total

    def milliseconds(work: Any) -> float:
        work()
        began = time.process_time()
        for _ in range(200):
            work()
        return 5 * (time.process_time() - began)

    world, rng = irm.datasets.planted(10_000, 20), TypedGenerator(np.random.PCG64(0))
    sampler = BlockSampler(Job(world.data, Model(), Plan(0)).layout)
    walker = sampler.start(rng, lambda: None)
    state = walker.partition.state
    ours = milliseconds(lambda: sampler.sweep(walker, rng, lambda: None))
    theirs = 1000 * peer(python, "sweep", world.data, 0, classes=world.labels.to_numpy())["seconds"]
    yield {
        "irm_ms": ours,
        "peer_ms": theirs,
        "ratio": theirs / ours,
        "gibbs_ms": milliseconds(lambda: walker.partition.gibbs(0, rng)),
        "hyperparameters_ms": milliseconds(lambda: walker.partition.update_hyperparameters(rng)),
        "floor_ms": milliseconds(lambda: one_pass(state.others, state.classes)),
    }


def our_chain(data: RelationalData, seed: int) -> np.ndarray:
    sampler = BlockSampler(Job(data, Model(), Plan(seed)).layout)
    rng = TypedGenerator(np.random.PCG64(seed))
    walker, rows = sampler.start(rng, lambda: None), []
    began = time.process_time()
    while time.process_time() - began < CHAIN_SECONDS:
        sampler.sweep(walker, rng, lambda: None)
        rows.append((walker.partition.log_joint, walker.partition.counts[0]))
    return np.array(rows)


def mixing(python: str) -> Rows:
    """As many chains each, for equal CPU time, with the first third of each dropped."""
    for name in ("drosophila_left", "email_eu_core"):
        data = real_network(name)
        traces = {
            "irm": [our_chain(data, seed) for seed in range(CHAINS)],
            "peer": [
                peer(python, "chain", data, s, seconds=CHAIN_SECONDS)["trace"]
                for s in range(CHAINS)
            ],
        }
        for column, quantity in enumerate(("log joint", "classes")):
            row: dict[str, Any] = {"network": name, "quantity": quantity}
            for who, chains in traces.items():
                kept = [chain[len(chain) // 3 :, column] for chain in chains]
                # A chain that never moves has one effective draw, not all of them.
                each = [diagnose_trace(k[None]).ess if np.ptp(k) else 1.0 for k in kept]
                pooled = diagnose_trace(np.array([k[-min(map(len, kept)) :] for k in kept]))
                row[f"{who}_per_s"] = np.mean(each) / (CHAIN_SECONDS * 2 / 3)
                row |= {f"{who}_pooled_ess": pooled.ess, f"{who}_r_hat": pooled.r_hat}
            yield {**row, "ratio": row["irm_per_s"] / row["peer_per_s"]}


def held_out(python: str) -> Rows:
    for name in ("drosophila_left", "email_eu_core", "polblogs"):
        data = real_network(name, all_nodes=False)
        rest, (query,) = next(hide_cells(data, 0.1, 1, np.random.default_rng(0)))
        row: dict[str, Any] = {"network": name}
        for label, corrected in (("plain", False), ("corrected", True)):
            job = Job(rest, Model(corrected), Plan(0))
            answer = predict(rest, job.layout, sample(job, Workers()).draws, [query])[0]
            row[label] = -answer.log_density.mean()
        # graph-tool sees hidden cells as non-links, so its rates are scaled back up. It then
        # gets whichever way from rates to probabilities suits it best on the hidden cells.
        rates = peer(python, "held_out", rest, 0, hidden=query.cells)["rates"] / 0.9
        chances = [-np.expm1(-rates), *(np.minimum(rates, top) for top in (0.9, 0.95, 0.99))]
        row["peer"] = min(
            -np.log(np.where(query.values > 0, p.mean(0), 1 - p.mean(0))).mean() for p in chances
        )
        yield {**row, "lower_by": 1 - min(row["plain"], row["corrected"]) / row["peer"]}


def kemp(_: str) -> Rows:
    for name in ("animals", "nations", "umls", "alyawarra"):
        dataset = irm.datasets.load(name)
        for seed in SEEDS if name == "alyawarra" else [0]:
            fit, seconds = timed_fit(dataset, cluster_relations=name != "animals", seed=seed)
            purity = np.nan if dataset.labels is None else fit.compare(dataset.labels)["purity"]
            classes = fit.summary["classes"]
            yield {
                "data": name,
                "seed": seed,
                "cpu_s": seconds,
                "classes": classes,
                "purity": purity,
                "converged": fit.converged,
            }


def real(_: str) -> Rows:
    for name in (
        "football",
        "polbooks",
        "ecoli_transcription",
        "drosophila_left",
        "email_eu_core",
        "cora",
        "facebook_pages",
    ):
        data, labels = real_network(name), Path(os.environ["IRM_DATA"], name, "labels.csv")
        for corrected in (False, True):
            seeds = SEEDS if name == "football" else [0]
            runs = [timed_fit(data, degree_corrected=corrected, seed=seed) for seed in seeds]
            indices = [
                f.compare(labels)["adjusted_rand"] if labels.exists() else np.nan for f, _ in runs
            ]
            fit = runs[0][0]
            yield {
                "network": name,
                "corrected": corrected,
                "cpu_s": np.mean([seconds for _, seconds in runs]),
                "classes": fit.summary["classes"]["node"],
                "ari": np.mean(indices),
                "sweeps": fit.diagnostics.sweeps,
                "worst_r_hat": fit.diagnostics.table["r_hat"].max(),
                "converged": fit.converged,
            }


SUITES = {suite.__name__: suite for suite in (planted, sweep, mixing, held_out, kemp, real)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--graph-tool", metavar="PYTHON", default="python")
    chosen = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    for corrected in (False, True):  # compile, and load the libraries
        timed_fit("karate", degree_corrected=corrected, seed=0)
    for name in chosen.suites or SUITES:
        table = pd.DataFrame(SUITES[name](chosen.graph_tool))
        print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
