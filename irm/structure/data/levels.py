"""Units' own levels and trends in time, which would pass for edges if they were left in.

They are taken out of every column alike, by least squares, so linear relations stay as they were.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.linalg import orth
from scipy.special import fdtrc

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.data.dynamics import Dynamics
from irm.structure.data.observations import MISSING, Observations

#: For a trend, among all the variables; and for a tie that shows only among units.
_TRENDING, _TIED = 1e-4, 0.01
#: In standard errors, for levels. Leaving them in costs more than taking them out in vain.
_LEVELS_IN_ALL, _LEVELS_IN_ONE = 2.3, 3.5
#: In steps: quarters, working days, days, months, hours, weeks, and the days of a year.
_SEASONS = (4, 5, 7, 12, 24, 52.18, 261, 365.25)


def unit_means(values: Floats, units: Ints) -> Floats:
    """For each row, its unit's mean of each column."""
    return pd.DataFrame(values).groupby(units).transform("mean").to_numpy().reshape(values.shape)


def features(data: Observations, node: int) -> Floats:
    """A variable's numbers, or an indicator for each category but the first. NaN where missing."""
    column = data.column(node)[:, None]
    if data.categorical[node]:
        return np.where(np.isnan(column), np.nan, column == np.arange(1, data.sizes[node]))
    return column


def centred(values: Floats) -> Floats:
    """With 0 where missing."""
    return np.nan_to_num(values - pd.DataFrame(values).mean().to_numpy())


def unexplained(responses: Floats, columns: Floats) -> tuple[Floats, int]:
    """The residuals of least squares with an intercept, and the rank of the columns."""
    columns = np.c_[np.ones(len(columns)), columns]
    basis = orth(columns / (np.linalg.norm(columns, axis=0) + 1e-300), 1e-9)
    return responses - basis @ (basis.T @ responses), basis.shape[1]


def p_value(responses: Floats, given: Floats, added: Floats, serial: bool = False) -> float:
    """The F test that `added` explains no more of any response than `given` does.

    If `serial`, what is given is the past. A series that is nearly a random walk then seems to
    follow any curve, with an F of up to about 4 times the usual (Dickey and Fuller 1979).
    """
    first, small = unexplained(responses, given)
    second, large = unexplained(responses, np.c_[given, added])
    total, before, after = ((x**2).sum(axis=0) + 1e-300 for x in (responses, first, second))
    gained, left = large - small, len(responses) - large
    if gained < 1 or left < 1 or not responses.size:
        return 1.0
    ratio = np.maximum(before - after, 0) / gained / (after / left + 1e-18 * total)
    ratio /= 1 + 3 * serial * (1 - before / total) ** 3
    return float(fdtrc(gained, left, ratio.max()) * len(ratio))


def with_background(data: Observations, lags: int) -> Observations:
    """With `has_levels` and `trends` as the rows show them."""
    count = len(data.names) // (lags + 1)
    moving = [node for node in range(count) if not data.is_fixed(node)]
    if not moving:
        return data
    now, *past = (
        np.hstack([features(data, lag * count + node) for node in moving])
        for lag in range(lags + 1)
    )
    before = centred(np.hstack([now[:, :0], *past]))
    before = before[:, : len(now) // 4]
    data = replace(data, trends=_trends(data, now, before))
    if not data.is_grouped:
        return data
    # A unit has a level if its mean so far tells more of the next row than the last steps do.
    given = before if data.trends is None else np.c_[before, data.trends]
    oldest, scores = past[-1] if lags else now, []
    sums, counts = (
        pd.DataFrame(part).groupby(np.asarray(data.units)).cumsum().to_numpy() - part
        for part in (centred(oldest), np.isfinite(oldest) * 1.0)
    )
    for column, total, seen in zip(now.T, sums.T, counts.T, strict=True):
        rows = ~np.isnan(column) & (seen > 0)
        if rows.sum() > given.shape[1] + 3:
            left, _ = unexplained(np.c_[column, total / (seen + 1)][rows], given[rows])
            products = left.prod(axis=1)
            scores.append(products.sum() / (np.linalg.norm(products) + 1e-300))
    if scores and (
        sum(scores) > _LEVELS_IN_ALL * len(scores) ** 0.5 or max(scores) > _LEVELS_IN_ONE
    ):
        data = replace(data, has_levels=True)
        data = replace(data, trends=_trends(data, now, before))
    return data


def _trends(data: Observations, now: Floats, before: Floats) -> Floats | None:
    """The functions of time that tell more of some variable than the steps before it do."""
    if data.steps is None or not np.ptp(data.steps):
        return None
    rows = np.flatnonzero(np.isfinite(now).any(axis=1))

    def within(values: Floats) -> Floats:
        means = unit_means(values[rows], np.asarray(data.units)[rows]) if data.has_levels else 0
        return centred(values[rows] - means)

    kept, now, before = np.zeros((len(data.steps), 0)), within(now), within(before)
    for block in _functions_of_time(data.steps):
        if p_value(now, np.c_[before, within(kept)], within(block), before.size > 0) < _TRENDING:
            kept = np.c_[kept, block]
    return orth(centred(kept), 1e-9) * np.sqrt(len(kept)) if kept.size else None


def _functions_of_time(steps: Ints) -> Iterator[Floats]:
    count = len(np.unique(steps))
    powers = legvander(2 * (steps - steps.min()) / np.ptp(steps) - 1, 12)
    yield powers[:, 1:2]
    for period in _SEASONS:
        if np.ptp(steps) >= 1.5 * period and count >= 12:
            for harmonics in ([1], [2, 3]):
                angles = np.outer(steps, harmonics) * 2 * np.pi / period
                yield np.c_[np.sin(angles), np.cos(angles)].round(12)
    for degree in (3, 6, 12):
        if len(steps) >= 10 * degree:
            yield powers[:, 1 : min(degree + 1, count)]
    if len(steps) >= 10 * count:  # a panel, in which each step may have a level of its own
        yield (steps[:, None] == np.unique(steps)[:100]).astype(float)


def without_background(
    data: Observations, lags: int, measures: bool, like: Observations | None = None
) -> Observations:
    """What the likelihood is to model. Ordered states become numbers if `measures` allows it.

    New rows are made `like` a table that was learned from, with all their rows.
    """
    nodes, count = np.arange(len(data.names)), len(data.names) // (lags + 1)
    fixed = np.tile([data.is_grouped and data.is_fixed(node) for node in range(count)], lags + 1)
    if fixed.any() and like is None:
        data = replace(data, barred=_barred(data, fixed, count))
    if like is None and not data.has_levels and data.trends is None:
        return data
    moved = (data.continuous | ~data.categorical & measures) & ~fixed & ~data.constant
    moved = np.tile(moved[:count], lags + 1)
    if like is not None:
        moved = like.continuous & ~fixed
    else:
        _check_unmoved(data, nodes[:count][~(moved | fixed | data.constant)[:count]], measures)
    if not moved.any():
        return data
    values = np.column_stack([data.column(node) for node in nodes[moved]])
    left, kept = residuals(data, values), np.ones(len(values), bool)
    if data.has_levels and data.units is not None:
        if like is None:
            # A unit's deviations add up to 0, so one of its rows tells nothing new. With lags,
            # mending the bias that this makes costs about one more.
            shuffled = pd.Series(data.units).sample(frac=1, random_state=0)
            place = shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()
            kept = (place > (lags > 0)) | (place == 1) & (data.units % 4 == 0)
        if lags:
            left[:, : moved[:count].sum()] += Dynamics(left, data.units, lags).correction(kept)
        left += _explained_levels(data, values, nodes[:count][fixed[:count]])
    numbers = np.full(data.codes.shape, np.nan) if data.numbers is None else data.numbers.copy()
    centres = pd.DataFrame(values if like is None else np.asarray(like.numbers)[:, moved]).mean()
    numbers[:, moved] = left + centres.to_numpy()
    if like is None:
        taken = ["each unit's own level"] * data.has_levels
        taken += ["trends or seasons"] * (data.trends is not None)
        remark(f"Edges are sought after taking out {', and '.join(taken)}.")
    freed = replace(
        data,
        states=tuple(() if move else own for move, own in zip(moved, data.states, strict=True)),
        codes=np.where(moved, MISSING * np.isnan(numbers), data.codes).astype(np.int8),
        numbers=numbers,
        ordinal=data.ordinal & ~moved,
    )
    units, steps = (part if part is None else part[kept] for part in (data.units, data.steps))
    return replace(freed.only(kept), units=units, steps=steps, recorded=data, barred=data.barred)


def residuals(data: Observations, values: Floats) -> Floats:
    """Each column less its units' levels and its trends, from the rows in which it is seen."""
    units = data.units if data.has_levels else None
    units = np.zeros(len(values), np.int64) if units is None else units
    left = values - unit_means(values, units)
    for column in left.T if data.trends is not None else ():
        seen = ~np.isnan(column)
        trends = np.asarray(data.trends)[seen]
        trends = trends - unit_means(trends, units[seen])
        column[seen] -= trends @ np.linalg.lstsq(trends, column[seen], rcond=1e-9)[0]
    return left


def _check_unmoved(data: Observations, nodes: Ints, measures: bool) -> None:
    """States cannot have a level or a trend taken out, and two that have one would be joined."""
    touched = []
    for node in nodes:
        values = features(data, node)
        values = centred(values[seen := data.codes[:, node] != MISSING])
        left = residuals(data, features(data, node))[seen]
        used = len(np.unique(np.asarray(data.units)[seen])) - 1 if data.has_levels else 0
        used += 0 if data.trends is None else data.trends.shape[1]
        explained = 1 - (left**2).sum() / (values**2).sum()
        # Each chance correlation that this makes is about as large as the share explained.
        if explained - used / len(values) > max(0.05, 3 / np.sqrt(len(values))):
            touched.append(node)
    if len(touched) > 1:
        what = "differ from unit to unit" if data.has_levels else "drift with time"
        steps = [] if measures else ["leave out --likelihood"]
        if data.categorical[touched].any():
            steps += ["give each an order (--ordinal), or a 0/1 column for the state of interest"]
        raise InputError(
            f"{data.source}: {data.listed(np.isin(np.arange(len(data.names)), touched))} {what}, "
            "which would pass for edges, and only numbers can be freed of that. "
            f"{' and '.join(steps).capitalize()}"
            + (", or give each unit a graph (--system)." if data.has_levels else ".")
        )


def _by_unit(data: Observations, values: Floats) -> Floats:
    return centred(pd.DataFrame(values).groupby(np.asarray(data.units)).mean().to_numpy())


def _explained_levels(data: Observations, values: Floats, fixed: Ints) -> Floats:
    """What the variables that are fixed in each unit explain of the others' levels."""
    levels, found = _by_unit(data, values), np.zeros(values.shape)
    blocks = [_by_unit(data, features(data, node)) for node in fixed]
    rows = np.unique(np.asarray(data.units), return_inverse=True)[1]
    for number in range(values.shape[1] if blocks else 0):
        level, chosen = levels[:, [number]], np.zeros((len(levels), 0))
        for _ in blocks:
            chances = [p_value(level, chosen, block) for block in blocks]
            if min(chances) > _TIED:
                break
            chosen = np.c_[chosen, blocks[int(np.argmin(chances))]]
        found[:, number] = (chosen @ np.linalg.lstsq(chosen, level[:, 0])[0])[rows]
    return found


def _barred(data: Observations, fixed: Bools, count: int) -> Bools:
    """A variable that is fixed in each unit has no past, and no cause that varies. Its tie to
    another such variable must show among the units, since their rows only repeat it."""
    barred = ~fixed[:, None] & fixed
    barred[count:][fixed[count:]] = True
    blocks = {
        node: _by_unit(data, features(data, node))
        for node in np.flatnonzero(fixed[:count]).tolist()
    }
    for one, first in blocks.items():
        for other, second in blocks.items():
            if p_value(first, first[:, :0], second) > _TIED:
                barred[one, other] = barred[other, one] = True
    return barred
