"""Weighing schemas against observations, by how well each would have predicted them in turn.

The evidence is the product of each row's probability given the rows before it (Dawid 1984). That
needs no normalising constant, which a prior on acyclic graphs with hidden causes does not have in
closed form. The learner is refitted each time the rows have grown by half, so it lags a little,
and a schema with more to learn pays a little more than it should.
"""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.api.structure.saved import finish
from irm.api.structure.settings import column_kinds, default_settings
from irm.arrays import Floats
from irm.chains import Workers, choose_seed
from irm.chains.clock import CpuClock
from irm.chains.plan import Plan
from irm.chains.workers import progress_bar
from irm.errors import InputError
from irm.remarks import quietly, remark
from irm.schemas.schema import Schema
from irm.structure.data.observations import Observations
from irm.structure.data.systems import read_system
from irm.structure.sampler.job import ALONE, LearningJob
from irm.tables import read_table

#: The first rows are given to every schema, and are not scored.
FIRST_ROWS, _GROWTH = 8, 1.5
#: Independent runs, whose difference gives the standard error; their sweeps; networks from each.
_RUNS, _SWEEPS, _NETWORKS = 2, 12, 20


def holds_observations(source: Any) -> bool:
    """A table whose first two columns cannot be the ends of edges, and that is no matrix."""
    if not isinstance(source, pd.DataFrame | str | PathLike):
        return False
    try:
        table = read_table(source)
    except InputError:  # a graph's own reader has more formats, and says what is wrong
        return False
    ends = table.find("source", "from", "sender", "cause"), table.find("target", "to", "effect")
    if all(ends) or not 2 < len(table.header) < len(table.body):
        return False
    pairs = table.frame.iloc[:, :2]
    fractions = pd.to_numeric(pairs.stack().str.replace(",", "."), errors="coerce") % 1
    return bool(pairs.duplicated().mean() > 0.5 or (fractions > 0).mean() > 0.5)


def running_evidence(
    schemas: list[Schema],
    observations: Any,
    *,
    likelihood: str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    **reading: Any,
) -> tuple[list[int], Floats]:
    """Numbers of rows and, by run, schema and number, the log probability of the rows so far."""
    data = read_system(observations, **column_kinds(likelihood) | reading)
    remark(data.description)
    if len(data.codes) <= FIRST_ROWS:
        raise InputError(f"Schemas are compared on more than {FIRST_ROWS} rows of observations.")
    # A table may be sorted, and its rows are taken as exchangeable.
    data = data.only(np.random.default_rng(0).permutation(len(data.codes)))
    sizes = [FIRST_ROWS]
    while sizes[-1] < len(data.codes):
        sizes.append(min(int(sizes[-1] * _GROWTH), len(data.codes)))
    rng, terms = np.random.default_rng(choose_seed(seed)), list[float]()
    with progress_bar(_RUNS * len(schemas) * (len(sizes) - 1), "fits", "fit") as bar, quietly():
        for schema in schemas * _RUNS:
            settings = default_settings(schema, None, likelihood)
            job = LearningJob({}, schema, settings, Plan(0, 2, _SWEEPS, None))
            for term in _predictions(job, data, sizes, Workers(jobs), rng):
                terms.append(term)
                bar.update()
    return sizes[1:], np.reshape(terms, (_RUNS, len(schemas), -1)).cumsum(axis=2)


def _predictions(
    job: LearningJob,
    data: Observations,
    sizes: list[int],
    workers: Workers,
    rng: np.random.Generator,
) -> Iterator[float]:
    for seen, end in zip(sizes, sizes[1:], strict=False):
        plan = replace(job.plan, seed=int(rng.integers(2**31)))
        own = replace(job, systems={ALONE: data.only(np.arange(seen))}, plan=plan)
        posterior: Any = finish(own, None, workers, CpuClock(), None, 0)
        if posterior.run.interrupted:
            raise KeyboardInterrupt
        rows = posterior.draws.variables.coded(data.only(np.arange(seen, end)))
        yield float(posterior.draws.log_likelihoods(rows, _NETWORKS, rng).sum())
