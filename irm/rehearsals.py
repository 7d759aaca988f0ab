"""Tiny jobs that call the same kernels as real ones. `irm.api.compiling` runs this as a program.

They go through the public functions, so no list of kernels or of their types is kept by hand.
"""

import gc
import json
import signal
import sys
from contextlib import suppress
from typing import Any, get_args

import numpy as np
import pandas as pd

import irm
from irm.api.compiling import Rehearsal
from irm.compiled.jit import compile_kernel, recording_calls
from irm.relations.cell_types import Likelihood
from irm.remarks import quietly

_SHORT: dict[str, Any] = {"seed": 0, "chains": 1, "draws": 1, "jobs": 1}
_TRIANGLES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]


def fit(likelihood: str = "bernoulli", degree_corrected: bool = False) -> None:
    cells = [(*pair, 1 + sum(pair) % 3) for pair in _TRIANGLES]
    table = pd.DataFrame(cells, columns=["source", "target", "weight"])
    reading: dict[str, Any] = {"likelihood": likelihood, "directed": False, "unlisted": "zero"}
    _ = irm.fit(table, degree_corrected=degree_corrected, **reading, **_SHORT).links


def views() -> None:
    cells = np.random.default_rng(0).integers(2, size=(6, 4))
    options: dict[str, Any] = _SHORT | {"draws": 10}
    irm.fit(cells, views=True, **options)


def larger_fits() -> None:
    """Some moves are made only in larger networks, or in sparse ones with hubs."""
    rng = np.random.default_rng(0)
    degrees = rng.pareto(1.5, 200) + 1
    linked = np.argwhere(np.triu(rng.random((200, 200)) < np.outer(degrees, degrees) / 600, 1))
    for corrected in False, True:
        options: dict[str, Any] = _SHORT | {"chains": 4, "draws": 20, "degree_corrected": corrected}
        found = irm.fit(list(map(tuple, linked.tolist())), directed=False, **options)
        found.place([("new", linked[0, 0])])


def evidence() -> None:
    fixed: dict[str, Any] = {"alpha": 1.0, "beta": (1.0, 1.0), "directed": False}
    for method in "sequential", "annealing":
        irm.evidence(_TRIANGLES, method=method, effort=0.1, seed=0, jobs=1, **fixed)


def learn(
    discrete: bool = True, continuous: bool = False, gaps: bool = False, **options: Any
) -> None:
    rng = np.random.default_rng(0)
    common = rng.normal(size=16)
    columns: dict[str, Any] = {name: common + rng.normal(size=16) > 0 for name in "ab" * discrete}
    columns |= {name: common + rng.normal(size=16) for name in "xy" * continuous}
    table = pd.DataFrame(columns).astype(float)
    if gaps:
        table.iloc[0, 0] = table.iloc[1, -1] = np.nan
    irm.learn_structure(table, **_SHORT | options)


def learn_with_a_hidden_cause(continuous: bool = False, **options: Any) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(16, 1)) + rng.normal(size=(16, 3)), columns=list("abc"))
    table = table if continuous else table > 0
    irm.learn_structure(table, schema="hidden-essence", **_SHORT | options).networks(1)


def learn_with_a_schema() -> None:
    rows = np.random.default_rng(0).integers(2, size=(2, 16, 3))
    systems = [pd.DataFrame(own, columns=list("abc")) for own in rows]
    schema = irm.learn_structure(systems, likelihood="noisy-or", **_SHORT).to_schema()
    learn(likelihood="noisy-or", schema=schema)
    for lags in 0, 1:
        learn(schema="disease", lags=lags, draws=10)


def follow() -> None:
    trials = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "outcome": [1, 0]})
    irm.follow(trials, effort=0.01, seed=0, jobs=1)


def infer() -> None:
    irm.infer("blicket", "ab+ a-", method="sampled", **_SHORT)


_LEARNING: list[dict[str, Any]] = [
    {"likelihood": None},
    {"likelihood": "noisy-or"},
    {"continuous": True},
]
#: All that `irm compile` runs, the longest first. A family's jobs share most of their helpers.
FAMILIES: list[list[Rehearsal]] = [
    [
        *(("fit", {"likelihood": name}) for name in get_args(Likelihood)),
        ("fit", {"likelihood": "poisson", "degree_corrected": True}),
        ("larger_fits", {}),
        ("views", {}),
        ("evidence", {}),
    ],
    *(
        [
            ("learn", kind | {"gaps": True, "draws": 10}),
            ("learn", kind | {"exact": True}),
            ("learn_with_a_hidden_cause", kind),
        ]
        for kind in _LEARNING
    ),
    [("learn_with_a_schema", {})],
    [("follow", {})],
    [("infer", {})],
]


def run(rehearsals: list[Rehearsal]) -> None:
    with quietly():
        for name, keywords in rehearsals:
            globals()[name](**keywords)


def compile_ahead(rehearsals: list[Rehearsal]) -> None:
    """Run the jobs uncompiled to learn their kernels and types, then compile from the last back.

    The user's process compiles from the first on, so the two meet in the middle.
    """
    # Even a job that fails uncompiled has shown some kernels.
    with recording_calls() as calls, suppress(Exception):
        run(rehearsals)
    for dispatcher, signature in reversed(calls):
        compile_kernel(dispatcher, signature, wait=False)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(100_000, 20, 100)
    {"run": run, "ahead": compile_ahead}[sys.argv[1]](json.loads(sys.argv[2]))
