"""The block model beside graph-tool, in one run. docs/benchmarks.md has the method.

Usage: python block_model.py --graph-tool PYTHON [SUITE ...] [--seeds N] [--only NETWORK ...]
Real networks are read from the folder that IRM_DATA names.
"""

import argparse
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import irm
from irm.blockmodel.posterior.agreement import adjusted_rand, overlap
from irm.blockmodel.selection.heldout import hide_cells
from irm.relations.data import RelationalData

Rows = Iterator[dict[str, Any]]
PLANTED = ((1000, 10), (10_000, 20))
SMALL = ("football", "polbooks", "ecoli_transcription", "add_health", "drosophila_left")
LARGE = ("email_eu_core", "polblogs", "cora", "facebook_pages")
CHALLENGE = tuple(
    f"challenge_{name}" for name in ("1000", "5000", "5000 thin", "20000", "20000 thin")
)
UNDIRECTED = ("football", "polbooks", "add_health", "cora", "facebook_pages")
LONGER = 20
#: A peer that takes longer than this runs on one seed only.
PEER_SECONDS = 5


@dataclass(frozen=True)
class Settings:
    python: str
    seeds: range
    only: list[str]

    def among(self, *names: str) -> list[str]:
        return [name for name in names if not self.only or name in self.only]


def real_network(name: str, all_nodes: bool = True) -> RelationalData:
    folder = Path(os.environ["IRM_DATA"], name.removesuffix(" thin"))
    edges = folder / ("edges_thin.csv" if name.endswith(" thin") else "edges.csv")
    nodes = folder / "nodes.csv" if all_nodes and name not in CHALLENGE else None
    return irm.read(edges, nodes=nodes, directed=name not in UNDIRECTED, pool_relations=True)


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
    fit = irm.fit(data, jobs=1, **options)
    assert len(fit.classes) and len(fit.links)
    return fit, time.process_time() - began


def over_seeds(data: Any, seeds: range, labels: Any = None, **options: Any) -> dict[str, Any]:
    runs = []
    for seed in seeds:
        fit, seconds = timed_fit(data, seed=seed, **options)
        runs.append({"s": seconds, "classes": fit.draws["classes"].mean(), "state": fit.state})
        runs[-1]["corrected"] = fit.summary["settings"]["degree_corrected"]
        runs[-1]["ari"] = np.nan if labels is None else fit.compare(labels)["adjusted_rand"]
    table = pd.DataFrame(runs)
    return {
        "corrected": int(table["corrected"].sum()),
        "classes": table["classes"].mean(),
        **{state: int((table["state"] == state).sum()) for state in ("converged", "drifting")},
        "lowest_ari": table["ari"].min(),
        "irm_s": table["s"].mean(),
        "worst_s": table["s"].max(),
    }


def beside_peer(chosen: Settings, task: str, data: RelationalData, labels: Any) -> dict[str, Any]:
    row, runs = over_seeds(data, chosen.seeds, labels), []
    for seed in chosen.seeds:
        runs.append(peer(chosen.python, task, data, seed))
        if runs[-1]["seconds"] > PEER_SECONDS:
            break
    seconds = float(np.mean([run["seconds"] for run in runs]))
    row |= {"peer_s": seconds, "peer_over_irm": seconds / row["irm_s"]}
    if labels is not None:
        truth = pd.factorize(labels.loc[data.domains["node"]])[0]
        row["peer_ari"] = min(adjusted_rand(overlap(run["classes"], truth)) for run in runs)
    return row


def challenge(chosen: Settings) -> Rows:
    for name in chosen.among(*CHALLENGE):
        path = Path(os.environ["IRM_DATA"], name.removesuffix(" thin"), "labels.csv")
        labels = pd.read_csv(path, dtype=str, index_col="node")["label"]
        yield {"network": name, **beside_peer(chosen, "corrected", real_network(name), labels)}


def real(chosen: Settings) -> Rows:
    """The default fit beside graph-tool's recommended one."""
    for name in chosen.among(*SMALL, *LARGE):
        yield {"network": name, **beside_peer(chosen, "nested", real_network(name), None)}


def planted(chosen: Settings) -> Rows:
    for nodes, classes in PLANTED:
        world = irm.datasets.planted(nodes, classes)
        yield {"nodes": nodes, **beside_peer(chosen, "plain", world.data, world.labels)}


def kemp(chosen: Settings) -> Rows:
    for name in chosen.among("animals", "nations", "umls", "alyawarra"):
        clustered = name != "animals"
        dataset = irm.datasets.load(name)
        yield {"data": name, **over_seeds(dataset, chosen.seeds, cluster_relations=clustered)}


def held_out(chosen: Settings) -> Rows:
    for name in chosen.among("drosophila_left", *LARGE[:3]):
        data = real_network(name, all_nodes=False)
        rest, (query,) = next(hide_cells(data, 0.1, 1, np.random.default_rng(0)))
        fit = irm.fit(rest, seed=0, jobs=1)
        chance = fit.predict(pd.DataFrame(rest.domains["node"].to_numpy()[query.cells]))
        chance = chance["probability"].to_numpy()
        loss = -np.log(np.where(query.values > 0, chance, 1 - chance)).mean()
        row = {"network": name, "irm": loss}
        if not rest.relations[0].directed:  # the peer's side takes directed networks
            yield row
            continue
        # graph-tool sees hidden cells as non-links, so its rates are scaled back up. It then
        # gets whichever way from rates to probabilities suits it best on the hidden cells.
        rates = peer(chosen.python, "held_out", rest, 0, hidden=query.cells)["rates"] / 0.9
        chances = [-np.expm1(-rates), *(np.minimum(rates, top) for top in (0.9, 0.95, 0.99))]
        row["peer"] = min(
            -np.log(np.where(query.values > 0, p.mean(0), 1 - p.mean(0))).mean() for p in chances
        )
        yield {**row, "lower_by": 1 - loss / row["peer"]}


def posterior(chosen: Settings) -> Rows:
    """The default fit's mean number of classes, beside that of longer chains with another seed."""
    for name in chosen.among(*SMALL, *LARGE[:3]):
        data = real_network(name)
        fit = irm.fit(data, seed=0, jobs=1)
        corrected, sweeps = fit.summary["settings"]["degree_corrected"], fit.diagnostics.sweeps
        run = irm.fit(data, seed=1, jobs=1, degree_corrected=corrected, max_sweeps=LONGER * sweeps)
        long = pd.Series(run.draws["classes"]).groupby(run.draws["chain"] % 2).mean()
        yield {
            "network": name,
            "default": fit.draws["classes"].mean(),
            "longer": long.mean(),
            "from_below": long[0],
            "from_above": long[1],
        }


SUITES = {own.__name__: own for own in (challenge, real, kemp, planted, posterior, held_out)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--graph-tool", metavar="PYTHON", default="python")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[], metavar="NETWORK")
    given = parser.parse_args()
    chosen = Settings(given.graph_tool, range(given.seeds), given.only)
    logging.getLogger("irm").setLevel("WARNING")
    timed_fit(irm.datasets.planted(3000, 15), seed=0)  # compile, and load the libraries
    for corrected in (False, True):
        timed_fit(irm.datasets.planted(200, 4), degree_corrected=corrected, seed=0)
        timed_fit(real_network("ecoli_transcription"), degree_corrected=corrected, draws=2, seed=0)
    for name in given.suites or SUITES:
        for row in SUITES[name](chosen):
            shown = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in row.items())
            print(name, *shown, flush=True)


if __name__ == "__main__":
    main()
