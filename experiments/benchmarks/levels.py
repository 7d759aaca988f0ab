"""The tree of classes beside graph-tool's nested fit. docs/benchmarks.md has the method.

Usage: python levels.py --graph-tool PYTHON [--keep FOLDER] [NETWORK ...]
It needs Linux, for peak memory. The networks are read from the folder that IRM_DATA names.
"""

import argparse
import logging
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from block_model import peer
from scale import elsewhere

import irm
from irm.blockmodel.posterior.agreement import adjusted_mutual_information, overlap
from irm.relations.data import RelationalData

NETWORKS = (
    *("football", "polbooks", "drosophila_left", "email_eu_core"),
    *("polblogs", "cora", "facebook_pages"),
)
DIRECTED = ("drosophila_left", "email_eu_core", "polblogs")
SEEDS = (0, 1)


def network(name: str) -> tuple[RelationalData, Any]:
    """The nodes that have links, and their labels."""
    folder = Path(os.environ["IRM_DATA"], name)
    data = irm.read(folder / "edges.csv", directed=name in DIRECTED, pool_relations=True)
    known = pd.read_csv(folder / "labels.csv", dtype=str, keep_default_na=False)
    labels = known.set_index(known.columns[0]).iloc[:, 0].loc[data.domains["node"]]
    return data, pd.factorize(labels)[0]


def information(first: Any, second: Any) -> float:
    return adjusted_mutual_information(overlap(first, second))


def ours(name: str, seed: int, folder: Path) -> dict[str, Any]:
    """In a process of its own. A small fit first loads the libraries and kernels."""
    from irm.report.fit import fit_page

    logging.getLogger("irm").setLevel("WARNING")
    irm.fit("karate", seed=0).save(folder / "karate", overwrite=True)
    (data, labels), marks = network(name), [time.process_time()]
    fit = irm.fit(data, seed=seed, jobs=1)
    assert len(fit.links)
    marks.append(time.process_time())
    assert len(fit.levels)
    page = fit_page(fit._posterior).encode()
    marks.append(time.process_time())
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    fit.save(folder / f"{name}-{seed}", overwrite=True)
    count = fit.summary["classes"]["node"]
    cut = fit.coarsen(min(count, int(labels.max()) + 1)).classes["class"].to_numpy() - 1
    return {
        "cut": cut,
        "ami": information(cut, labels),
        "classes": count,
        "cpu_s": marks[1] - marks[0],
        "peak_mb": int(peak) / 1024,
        "levels_and_report_s": marks[2] - marks[1],
        "report_mb": len(page) / 1e6,
    }


def theirs(python: str, name: str, seed: int, folder: Path) -> dict[str, Any]:
    """Its level that agrees best with the labels."""
    (data, labels), kept = network(name), folder / f"{name}-{seed}-peer.npz"
    if not kept.exists():
        np.savez(kept, **peer(python, "nested", data, seed))
    found = np.load(kept)
    best = max(found["levels"], key=lambda level: information(level, labels))
    return {
        "cut": best,
        "ami": information(best, labels),
        "classes": found["levels"][0].max() + 1,
        "cpu_s": float(found["seconds"]),
        "peak_mb": float(found["peak_mb"]),
    }


def summary(runs: list[dict[str, Any]]) -> dict[str, float]:
    between = information(*(run.pop("cut") for run in runs))
    return {**pd.DataFrame(runs).mean(), "between_seeds": between}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--graph-tool", metavar="PYTHON", default="python")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="for the fits; graph-tool's are used again"
    )
    chosen = parser.parse_args()
    sides: dict[str, dict[str, Any]] = {"irm": {}, "graph-tool": {}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = chosen.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in chosen.networks or NETWORKS:
            sides["irm"][name] = summary([elsewhere(ours, name, seed, folder) for seed in SEEDS])
            runs = [theirs(chosen.graph_tool, name, seed, folder) for seed in SEEDS]
            sides["graph-tool"][name] = summary(runs)
    for side, rows in sides.items():
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table[["ami", "between_seeds"]].mean()
        print(f"\n{side}\n{table.to_string(float_format='{:.4g}'.format, na_rep='')}")


if __name__ == "__main__":
    main()
