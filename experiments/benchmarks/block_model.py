"""The block model beside graph-tool, in one run. docs/benchmarks.md has the method.

Usage: python block_model.py --graph-tool PYTHON [SUITE ...]
Real networks are read from the folder that IRM_DATA names.
"""

import argparse
import logging
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import irm
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.agreement import agreement, overlap
from irm.blockmodel.posterior.predictive import predict
from irm.blockmodel.sampler.general.sampler import BlockSampler
from irm.blockmodel.sampler.job import Job, Plan
from irm.blockmodel.sampler.running import sample
from irm.blockmodel.selection.heldout import hide_cells
from irm.chains import Workers
from irm.chains.chain import TypedGenerator
from irm.relations.data import RelationalData

Rows = Iterator[dict[str, Any]]
SEEDS = range(5)
PLANTED = ((1000, 10), (10_000, 20))
LARGE = ("email_eu_core", "polblogs", "cora", "facebook_pages")
LONGER = 20


def real_network(name: str, all_nodes: bool = True) -> RelationalData:
    folder = Path(os.environ["IRM_DATA"], name)
    directed = name not in ("football", "polbooks", "cora", "facebook_pages")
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


def held_out(python: str) -> Rows:
    for name in ("drosophila_left", "email_eu_core", "polblogs", "cora"):
        data = real_network(name, all_nodes=False)
        rest, (query,) = next(hide_cells(data, 0.1, 1, np.random.default_rng(0)))
        row: dict[str, Any] = {"network": name}
        fit = irm.fit(rest, seed=0)
        job = Job(rest, Model(not fit._posterior.job.model.degree_corrected), Plan(0))
        for own, draws in (
            (fit._posterior.job, fit._posterior.run.draws),
            (job, sample(job, Workers()).draws),
        ):
            label = "corrected" if own.model.degree_corrected else "plain"
            row[label] = -predict(rest, own.layout, draws, [query])[0].log_density.mean()
            row.setdefault("default", label)
        if not rest.relations[0].directed:  # the peer's side takes directed networks
            yield row
            continue
        # graph-tool sees hidden cells as non-links, so its rates are scaled back up. It then
        # gets whichever way from rates to probabilities suits it best on the hidden cells.
        rates = peer(python, "held_out", rest, 0, hidden=query.cells)["rates"] / 0.9
        chances = [-np.expm1(-rates), *(np.minimum(rates, top) for top in (0.9, 0.95, 0.99))]
        row["peer"] = min(
            -np.log(np.where(query.values > 0, p.mean(0), 1 - p.mean(0))).mean() for p in chances
        )
        yield {**row, "lower_by": 1 - row[row["default"]] / row["peer"]}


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


def real(python: str) -> Rows:
    """The default fit beside graph-tool's recommended one. The last row is the geometric mean."""
    ratios = []
    for name in ("football", "polbooks", "ecoli_transcription", "drosophila_left", *LARGE):
        data = real_network(name)
        fit, seconds = timed_fit(data, seed=0, jobs=1)
        theirs = float(peer(python, "nested", data, 0)["seconds"])
        ratios += [seconds / theirs] * (name in LARGE)
        yield {
            "network": name,
            "corrected": fit._posterior.job.model.degree_corrected,
            "classes": fit._posterior.run.trace("classes").mean(),
            "sweeps": fit.diagnostics.sweeps,
            "state": fit.state,
            "agreement": fit.agreement,
            "irm_s": seconds,
            "peer_s": theirs,
            "ratio": seconds / theirs,
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
    yield {"network": "the last four", "ratio": np.exp(np.log(ratios).mean())}


def posterior(_: str) -> Rows:
    """The default fit's mean number of classes, beside that of longer chains with another seed."""
    for name in ("drosophila_left", "ecoli_transcription", *LARGE[:3]):
        data = real_network(name)
        fit = irm.fit(data, seed=0)
        job = replace(fit._posterior.job, plan=Plan(1, max_sweeps=LONGER * fit.diagnostics.sweeps))
        run = sample(job, Workers())
        long = run.trace("classes").mean(axis=1)
        yield {
            "network": name,
            "state": fit.state,
            "sweeps": fit.diagnostics.sweeps,
            "default": fit._posterior.run.trace("classes").mean(),
            "long_sweeps": run.diagnostics.sweeps,
            "from_below": long[::2].mean(),
            "from_above": long[1::2].mean(),
        }


SUITES = {own.__name__: own for own in (real, posterior, held_out, planted, sweep, kemp)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--graph-tool", metavar="PYTHON", default="python")
    chosen = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    for corrected in (False, True):  # compile, and load the libraries
        timed_fit(irm.datasets.planted(200, 4), degree_corrected=corrected, seed=0)
        timed_fit(real_network("ecoli_transcription"), degree_corrected=corrected, draws=2, seed=0)
    for name in chosen.suites or SUITES:
        table = pd.DataFrame(SUITES[name](chosen.graph_tool))
        print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
