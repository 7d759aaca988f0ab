"""A time series as a table whose rows hold a step and the steps before it."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from irm.arrays import Ints
from irm.errors import InputError
from irm.structure.data.observations import MAX_CELLS, MAX_VARIABLES, Observations
from irm.tables import Table

_STEP = re.compile(r"(.+)\[(\d+)\]")


def node_name(variable: str, lag: int) -> str:
    return f"{variable}[t-{lag}]" if lag else f"{variable}[t]"


def variables_of(data: Observations, lags: int) -> list[str]:
    present = data.names[: len(data.names) // (lags + 1)]
    return [name.removesuffix("[t]") if lags else name for name in present]


def stack_steps(table: Table, ignored: Collection[str]) -> tuple[Table, Ints] | None:
    """Columns `x[0]`, `x[1]` and so on as one column `x`, and the series of each new row."""
    found = {p: _STEP.fullmatch(name) for p, name in enumerate(table.header) if name not in ignored}
    places = {(step[1], int(step[2])): place for place, step in found.items() if step}
    variables, steps = list(dict.fromkeys(v for v, _ in places)), sorted({s for _, s in places})
    if len(steps) < 2 or len(variables) == len(places):
        return None
    for place in found.keys() - places.values():
        raise InputError(
            f"{table.name} has a column for each step, but {table.header[place]!r} belongs to "
            "none. Leave it out (--ignore)."
        )
    if len(variables) * (steps[-1] - steps[0] + 1) != len(places):
        raise InputError(f"{table.name}: every variable needs a column for every step.")
    columns = [places[variable, step] for step in steps for variable in variables]
    body = replace(
        table.body,
        codes=table.body.codes[:, columns].reshape(-1, len(variables)),
        lines=np.repeat(table.body.lines, len(steps)),
        originals=(),
    )
    return Table(tuple(variables), body), np.repeat(np.arange(len(table.body)), len(steps))


def with_lags(data: Observations, lags: int, series: Ints) -> Observations:
    """Node `lag * len(data.names) + v` is variable v, so many steps back in the same series."""
    nodes = (lags + 1) * len(data.names)
    if nodes > MAX_VARIABLES or nodes * len(series) > MAX_CELLS:
        raise InputError(
            f"With {lags} lags, {data.source} has {nodes:,} variables. The learner takes "
            f"{MAX_VARIABLES}, and at most {MAX_CELLS:,} cells."
        )
    if len(series) != len(data.codes):
        raise InputError(f"{data.source}: a time series has one row for each step, and no counts.")
    order = np.argsort(series, kind="stable")
    ends = lags + np.flatnonzero(series[order][lags:] == series[order][:-lags])
    if not len(ends):
        raise InputError(f"{data.source}: {lags} lags need a series of {lags + 1} steps or more.")
    rows = order[ends[:, None] - np.arange(lags + 1)]
    return replace(
        data,
        names=tuple(node_name(name, lag) for lag in range(lags + 1) for name in data.names),
        states=data.states * (lags + 1),
        ordinal=np.tile(data.ordinal, lags + 1),
        codes=data.codes[rows].reshape(-1, nodes),
        intervened=data.intervened[rows].reshape(-1, nodes),
        numbers=None if data.numbers is None else data.numbers[rows].reshape(-1, nodes),
    )
