"""A time series as a table whose rows hold a step and the steps before it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.errors import InputError
from irm.structure.data.observations import MAX_CELLS, MAX_VARIABLES, MISSING, Observations
from irm.tables import Table

_STEP = re.compile(r"(.+)\[(\d+)\]")
#: Of a longer break, only so many steps become rows.
_LONGEST_GAP = 10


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
            "none. If it names the rows, leave it out (--ignore). If it is a variable, give the "
            "table a row for each step, and name each row's series (--series)."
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


def with_lags(data: Observations, lags: int) -> Observations:
    """Node `lag * len(data.names) + v` is variable v, so many steps back in the same unit.

    A step that a unit skips is a row of missing cells.
    """
    assert data.units is not None and data.steps is not None
    order = np.lexsort((data.steps, data.units))
    units, steps = data.units[order], data.steps[order]
    same = np.diff(units) == 0
    spans = np.r_[np.where(same, np.minimum(np.diff(steps), lags + _LONGEST_GAP), 1), 1]
    starts = np.r_[0, spans.cumsum()[:-1]]
    units, steps = units.repeat(spans), (steps - starts).repeat(spans) + np.arange(spans.sum())
    ends = lags + np.flatnonzero(units[lags:] == units[:-lags])
    if not len(ends):
        raise InputError(f"{data.source}: {lags} lags need a series of {lags + 1} steps or more.")
    nodes = (lags + 1) * len(data.names)
    if nodes > MAX_VARIABLES or nodes * len(ends) > MAX_CELLS:
        raise InputError(
            f"With {lags} lags, {data.source} has {nodes:,} variables. The learner takes "
            f"{MAX_VARIABLES}, and at most {MAX_CELLS:,} cells."
        )
    rows = _row_at(data, units[ends, None], steps[ends, None] - np.arange(lags + 1))
    windows = _side_by_side(data, data.names, rows, np.zeros(lags + 1, int))
    return replace(windows, units=units[ends], steps=steps[ends])


def deepened(data: Observations, lags: int, depth: int) -> Observations:
    """The same rows of a table with `lags`, looking `depth` steps back."""
    names, rows = variables_of(data, lags), len(data.codes)
    if (depth + 1) * len(names) * rows > MAX_CELLS:
        raise InputError(f"Looking {depth} steps back takes more than {MAX_CELLS:,} cells.")
    if data.units is None or data.steps is None:
        # A stored run may lack them. A row follows another if it repeats that one's cells.
        cells = data.codes if data.numbers is None else np.nan_to_num(data.numbers) + data.codes
        follows = (cells[1:, len(names) :] == cells[:-1, : -len(names)]).all(axis=1)
        data = replace(data, units=np.r_[0, (~follows).cumsum()], steps=np.arange(rows))
    assert data.units is not None and data.steps is not None
    back = np.arange(depth + 1)
    within = np.minimum(back, lags)
    found = _row_at(data, data.units[:, None], data.steps[:, None] - back + within)
    return _side_by_side(data, names, found, within)


def _row_at(data: Observations, units: Ints, steps: Ints) -> Ints:
    """-1 where there is none."""
    units, steps = np.broadcast_arrays(units, steps)
    known = pd.MultiIndex.from_arrays([np.asarray(data.units), np.asarray(data.steps)])
    wanted = pd.MultiIndex.from_arrays([units.ravel(), steps.ravel()])
    return known.get_indexer(wanted).reshape(steps.shape)


def _side_by_side(data: Observations, names: Sequence[str], rows: Ints, lags: Ints) -> Observations:
    """Lag k of the result is lag `lags[k]` of the rows `rows[:, k]`."""

    def gather(cells: NDArray[Any], blank: Any) -> NDArray[Any]:
        found = cells.reshape(len(cells), -1, len(names))[rows, lags]
        found[rows < 0] = blank
        return found.reshape(len(rows), -1)

    return replace(
        data,
        names=tuple(node_name(name, lag) for lag in range(len(lags)) for name in names),
        states=data.states[: len(names)] * len(lags),
        ordinal=np.tile(data.ordinal[: len(names)], len(lags)),
        codes=gather(data.codes, MISSING),
        intervened=gather(data.intervened, False),
        numbers=None if data.numbers is None else gather(data.numbers, np.nan),
    )
