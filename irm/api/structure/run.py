"""Learning a causal network from observations."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
import pandas as pd

from irm.api.structure.hidden import SchemaSource, as_schema
from irm.api.structure.joint import JointPosterior, result_files
from irm.api.structure.result import StructurePosterior
from irm.api.structure.saved import Posterior, finish, posterior_of, take_up
from irm.api.structure.settings import column_kinds, default_settings
from irm.chains import Workers, choose_seed
from irm.chains.archive import CHECKPOINT_FILE
from irm.chains.clock import CpuClock
from irm.chains.plan import Plan
from irm.errors import InputError
from irm.output import check_free, versions
from irm.relations.queries.labels import read_labels
from irm.remarks import remark
from irm.structure.data.observations import MISSING
from irm.structure.data.systems import is_several, read_system, read_systems
from irm.structure.exact.enumeration import check_size
from irm.structure.hidden.space import check_limit, space_of
from irm.structure.priors.attributes import read_attributes
from irm.structure.priors.tiers import read_tiers
from irm.structure.sampler.job import ALONE, LearningJob, placements_of
from irm.tables import read_table
from irm.tables.encoding import encoded_as
from irm.tables.grid import texts_of
from irm.tables.numbers import is_number
from irm.tables.table import header_key

Edges: TypeAlias = Iterable[tuple[Any, Any]] | pd.DataFrame | str | os.PathLike[str]
#: New rows are read with these options too.
_REMEMBERED = ("missing", "ticks", "counts", "header_rows", "series", "group", "time")


@overload
def learn_structure(
    observations: list[Any] | tuple[Any, ...] | Mapping[Any, Any], **options: Any
) -> JointPosterior: ...
@overload
def learn_structure(observations: Any, *, system: str, **options: Any) -> JointPosterior: ...
@overload
def learn_structure(observations: Any, **options: Any) -> StructurePosterior: ...
def learn_structure(  # type: ignore[misc]
    observations: Any,
    *,
    schema: SchemaSource | None = None,
    relation: str | None = None,
    prior: str | None = None,
    likelihood: str | None = None,
    interventions: str | None = None,
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Any = None,
    classes: Any = None,
    attributes: Any = None,
    system: str | None = None,
    lags: int = 0,
    series: str | None = None,
    time: str | None = None,
    group: str | None = None,
    independent_rows: bool = False,
    transpose: bool = False,
    states: Mapping[str, Sequence[Any]] | None = None,
    present: Mapping[str, Any] | None = None,
    ignore: Sequence[str] = (),
    missing: Any = None,
    ticks: Sequence[str] = (),
    counts: str | None = None,
    header_rows: int | None = None,
    encoding: str | None = None,
    continuous: Sequence[str] = (),
    discrete: Sequence[str] = (),
    ordinal: Sequence[str] = (),
    hidden: int | None = None,
    exact: bool = False,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    sample_size: float | None = None,
    max_parents: int | None = None,
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float = 30.0,
    overwrite: bool = False,
) -> Posterior:
    """The posterior over acyclic graphs, from a table with one column for each variable.

    The prior is a `schema`, in which `classes` may place variables, or else `prior`: blocks
    (the default), ordered, sparse or uniform. Numbers with more than ten values are continuous,
    unless `continuous` or `discrete` says otherwise, or `likelihood` is table or noisy-or.
    `interventions` is the column that names the variables set in each row. `required` and
    `forbidden` are pairs, or tables with the columns source and target. `alpha`, `beta` and
    `sample_size` fix what is otherwise inferred. `checkpoint` and `overwrite` are as for
    `irm.fit`. docs/structure.md has the model. Up to `hidden` hidden causes are looked for: unset,
    the data decide, and 0 assumes none (docs/hidden.md).

    `missing` gives marks for missing cells, `ticks` the columns in which a blank means no, and
    `counts` the column that says how often each row was seen.

    A list or mapping of tables, or one whose column `system` splits it, gives a graph for each
    and one schema for all. `tiers` orders the variables, and `attributes` gives their known
    features. With `lags`, rows are steps in time, and the column `series` says whose.
    `time` is the column of dates or steps, and `group` that of the unit that rows share. Rows that
    seem to depend on each other are asked about, unless `independent_rows`. With `transpose`, each
    row is a variable. docs/observations.md has the rest.
    """
    kinds, clock = column_kinds(likelihood), CpuClock()
    if schema is not None and not (prior is None and alpha is None and beta is None):
        raise InputError("A schema is itself the prior: leave out prior, alpha and beta.")
    if schema is None and relation is not None:
        raise InputError("A relation is chosen only from a schema.")
    if schema is None and classes is not None:
        raise InputError("Variables can be assigned to classes only in a schema.")
    if max_parents is not None and not 1 <= max_parents <= 64:
        raise InputError(f"max_parents must lie from 1 to 64, not {max_parents}.")
    is_plain = not (exact or lags or is_several(observations, system))
    check_limit(hidden, is_plain)
    workers = Workers(jobs, executor, scheduler)
    plan = Plan(choose_seed(seed), chains, draws, max_sweeps)
    folder = None if checkpoint is None else Path(checkpoint)

    with clock.phase("read"), encoded_as(encoding):
        reading: dict[str, Any] = {
            "lags": lags,
            "series": series,
            "time": time,
            "group": group,
            "independent_rows": independent_rows,
            "transpose": transpose,
            "interventions": interventions,
            "states": states,
            "present": present,
            "ignore": ignore,
            "missing": missing,
            "ticks": ticks,
            "counts": counts,
            "header_rows": header_rows,
            "continuous": continuous,
            "discrete": discrete,
            "ordinal": ordinal,
            **kinds,
        }
        if is_several(observations, system):
            systems = read_systems(observations, system, **reading)
        else:
            systems = {ALONE: read_system(observations, **reading)}
        for data in systems.values():
            # With no rows, an enumeration still serves to list the prior.
            if not exact and (data.codes == MISSING).all():
                raise InputError(f"{data.source} has a header, but no rows of observations.")
            remark(data.description)
            if exact:
                check_size(len(data.names))
        names = placements_of(systems, lags).variables
        given = None if schema is None else as_schema(schema).only(relation)
        assigned = None if classes is None else _classes_of(classes, names, ignore)
        order = [] if tiers is None else read_tiers(tiers, names)
        features = None if attributes is None else read_attributes(attributes, names, given)
        required, forbidden = edge_pairs(required), edge_pairs(forbidden)

    settings = default_settings(given, prior, likelihood) | {
        "interventions": next((data.targets for data in systems.values() if data.targets), None),
        "ignored": [
            *([ignore] if isinstance(ignore, str) else map(str, ignore)),
            *(str(column) for column in (series, group, time) if column is not None),
        ],
        "reading": {
            name: _as_plain(reading[name]) for name in _REMEMBERED if reading[name] is not None
        },
        "lags": int(lags),
        "tiers": bool(order),
        "attributes": list(features.names) if features else [],
        "required": list(map(_as_text, required)),
        "forbidden": list(map(_as_text, forbidden)),
        "classes": assigned,
        "hidden": hidden if is_plain else 0,
        "exact": exact,
        "alpha": alpha,
        "beta": None if beta is None else np.asarray(beta).tolist(),
        "sample_size": sample_size,
        "max_parents": max_parents,
    }
    job, earlier = LearningJob(systems, given, settings, plan, order, features), None
    if folder is not None:
        check_free(folder, "learn", result_files(job), overwrite)
    if exact:
        space_of(job)  # which refuses a schema that demands a hidden cause
        with clock.phase("fit"):
            return posterior_of(job, None, clock, versions())
    if folder is not None and overwrite:
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    if folder is not None:
        job, earlier = take_up(job, folder, any_seed=seed is None)
    return finish(job, earlier, workers, clock, folder, checkpoint_seconds)


def _classes_of(source: Any, names: Sequence[str], ignore: Sequence[str]) -> dict[Any, Any]:
    """A column that is left out takes its class with it."""
    left_out = set(map(header_key, texts_of(ignore)))
    labels = read_labels(source, nodes=names).to_dict().items()
    return {name: own for name, own in labels if name in names or header_key(name) not in left_out}


def _as_plain(option: Any) -> Any:
    """As JSON holds it."""
    if isinstance(option, Mapping):
        return {str(name): _as_plain(value) for name, value in option.items()}
    if isinstance(option, Iterable) and not isinstance(option, str):
        return sorted(map(str, option))
    return option if type(option) is int else str(option)


def _as_text(edge: Any) -> Any:
    """What is no pair is passed on, to be refused by name."""
    return edge if isinstance(edge, str) else list(map(str, edge))


def edge_pairs(edges: Edges, threshold: float | None = None) -> list[tuple[Any, Any]]:
    """Of a table with probabilities, only the rows above `threshold` are edges."""
    if not isinstance(edges, pd.DataFrame | str | os.PathLike):
        return list(getattr(edges, "edges", edges))
    table = read_table(edges)
    ends = table.require("source", "from", "cause"), table.require("target", "to", "effect")
    rows, column = table.frame, table.find("probability", "prob", "strength", "weight", "value")
    if threshold is not None and column:
        rows = rows[table.numbers(column) > threshold]
    elif column and all(map(is_number, rows[column])) and len(rows):
        values = table.numbers(column)
        if 0 <= values.min() < 0.5 < values.max() <= 1:
            raise InputError(
                f"{table.name}: {column!r} runs from {values.min():.2g} to {values.max():.2g}, so "
                "these are probabilities, and not all rows are edges. Keep only the rows that you "
                "mean, or add --threshold 0.5 to take those above a threshold."
            )
    return list(zip(*(rows[end] for end in ends), strict=True))
