"""Whole commands: start-up, growth with the links, two workers, and a million nodes.

Usage: python scale.py [SUITE ...]. It needs a Unix, for each child's CPU time and peak memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

Rows = Iterator[dict[str, Any]]


def command(*arguments: object, **environment: str) -> dict[str, float]:
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "irm", *map(str, arguments)],
        env={**os.environ, **environment},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return {
        "wall_s": time.perf_counter() - began,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }


def elsewhere(function: Any, *arguments: Any) -> Any:
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def write_planted(folder: Path, nodes: int, classes: int) -> None:
    import pandas as pd

    import irm

    world = irm.datasets.planted(nodes, classes)
    cells = world.data.relations[0].networks[0].cells
    names = world.labels.index.to_numpy()
    edges = pd.DataFrame({"source": names[cells[:, 0]], "target": names[cells[:, 1]]})
    edges.to_csv(folder / "edges.csv", index=False)
    world.labels.to_csv(folder / "labels.csv")


def adjusted_rand(folder: Path) -> float:
    import irm

    return irm.load(folder / "fit").compare(folder / "labels.csv")["adjusted_rand"]


def fit(folder: Path) -> dict[str, Any]:
    row = command("fit", folder / "edges.csv", "--directed", "-o", folder / "fit", "--seed", 0)
    summary = json.loads((folder / "fit" / "summary.json").read_text())
    facts = {"sweeps": summary["diagnostics"]["sweeps"], "converged": summary["converged"]}
    return {**row, **summary["cpu_seconds"], **facts, "ari": elsewhere(adjusted_rand, folder)}


def start_up(folder: Path) -> Rows:
    yield {"command": "--help", **command("--help")}
    for name in ("first fit", "later fit"):
        timing = command(
            "fit", "karate", "-o", folder / "fit", "--seed", 0, NUMBA_CACHE_DIR=str(folder)
        )
        yield {"command": name, **timing}
    for name in ("first figure9", "later figure9"):
        timing = command("reproduce", "figure9", "-o", folder / "9", NUMBA_CACHE_DIR=str(folder))
        yield {"command": name, **timing}


def growth(folder: Path) -> Rows:
    for nodes in (10_000, 100_000):
        elsewhere(write_planted, folder, nodes, 20)
        yield {"nodes": nodes, **fit(folder)}


def fit_seconds(jobs: int) -> float:
    import irm

    world = irm.datasets.planted(100_000, 20)
    irm.fit("planted", seed=0)  # load the libraries and kernels
    began = time.perf_counter()
    irm.fit(world, seed=0, jobs=jobs)
    return time.perf_counter() - began


def workers(_: Path) -> Rows:
    one, two = elsewhere(fit_seconds, 1), elsewhere(fit_seconds, 2)
    yield {"one_s": one, "two_s": two, "ratio": one / two}


def million(folder: Path) -> Rows:
    elsewhere(write_planted, folder, 1_000_000, 50)
    yield fit(folder)


def main() -> None:
    suites = {suite.__name__: suite for suite in (start_up, growth, workers, million)}
    for name in sys.argv[1:] or suites:
        with tempfile.TemporaryDirectory() as folder:
            command("fit", "karate", "-o", folder, "--no-report")  # compile
            for row in suites[name](Path(folder)):
                shown = (
                    f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in row.items()
                )
                print(name, *shown, flush=True)


if __name__ == "__main__":
    main()
