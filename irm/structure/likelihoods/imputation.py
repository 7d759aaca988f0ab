"""The additive likelihood's missing cells, drawn as the normal columns that it takes them for."""

from typing import Any

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.structure.likelihoods.design import Design
from irm.structure.likelihoods.regressions import draw_column

_FIRST_PASSES = 6
#: A redraw of this many cells costs about as much as a round's other moves.
_CELLS_A_ROUND = 20_000


def share_of_rounds(design: Design) -> float:
    """A long table is redrawn seldom: that is slow, and the draws matter less."""
    return min(1 / 3, max(_CELLS_A_ROUND / design.values.size, 1 / 100))


def first_filling(design: Design) -> Floats:
    """By chained regressions on all the other columns. Means would invent edges."""
    values, rng, (columns, rows) = design.values.copy(), np.random.default_rng(0), design.holes
    incomplete = np.unique(columns)
    for _ in range(_FIRST_PASSES if len(rows) else 0):
        ridge = len(values) ** 2 / values.shape[1] / 10 + 0.1
        precision = np.linalg.inv(values @ values.T + ridge * np.eye(len(values)))
        for column, own in zip(
            incomplete, np.split(rows, columns.searchsorted(incomplete[1:])), strict=True
        ):
            weights = precision[column] / precision[column, column]
            left = weights @ values
            seen = np.delete(left, own)
            deviation = seen.std() if len(seen) > 1 else 1.0
            values[column, own] += deviation * rng.standard_normal(len(own)) - left[own]
    return values[columns, rows]


def redraw(
    design: Design, gaps: dict[int, Ints], edge: Bools, data: Any, rng: np.random.Generator
) -> None:
    """Gibbs on a chain's `Moments`, given one draw of the parameters. A value that was set, if
    unrecorded, is standard normal."""
    values, owner = data.values, np.repeat(np.arange(len(edge)), np.diff(design.span))
    # By column, its residual as a sum over the columns, less the intercept.
    equations, intercepts, variances = (
        np.eye(len(values)),
        np.zeros(len(values)),
        np.ones(len(values)),
    )
    touched = np.logical_or.reduce((edge | np.eye(len(edge), dtype=bool))[list(gaps)])
    for column in np.flatnonzero(touched[owner]).tolist():
        child = owner[column]
        regressors = np.append(
            np.flatnonzero(edge[owner, child]), np.arange(design.span[child], column)
        )
        weights, variances[column] = draw_column(
            data, design.pattern[child], regressors, column, rng
        )
        intercepts[column], equations[column, regressors] = weights[0], -weights[1:]
    for node, rows in gaps.items():
        for column in range(design.span[node], design.span[node + 1]):
            users = np.flatnonzero(equations[:, column])
            near, slopes = np.flatnonzero(equations[users].any(axis=0)), equations[users, column]
            values[column, rows] = 0
            left = equations[users[:, None], near] @ values[near[:, None], rows]
            left -= intercepts[users, None]
            natural = ~design.was_set[owner[users, None], rows] / variances[users, None]
            precision = slopes**2 @ natural + design.was_set[node, rows]
            noise = rng.standard_normal(len(rows)) * np.sqrt(precision)
            values[column, rows] = (noise - slopes @ (natural * left)) / precision
    _, data.sums[:], data.products[:] = design.moments(values)
