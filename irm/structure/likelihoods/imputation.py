"""The additive likelihood's missing cells, drawn as the normal columns that it takes them for."""

import math
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats
from irm.compiled.jit import kernel
from irm.compiled.random import gamma_in_parts
from irm.structure.likelihoods.design import Design
from irm.structure.likelihoods.regressions import draw_column

_FIRST_PASSES = 6
#: A redraw of this many cells costs about as much as a round's other moves.
_CELLS_A_ROUND = 60_000


def share_of_rounds(design: Design) -> float:
    """A long table is redrawn seldom: that is slow, and the draws matter less."""
    return min(1 / 2, max(_CELLS_A_ROUND / design.values.size, 1 / 100))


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


@kernel
def redraw(
    edge: Bools, data: Any, missing: Bools, was_set: Bools, rng: np.random.Generator
) -> None:
    """Gibbs on the `values` of a chain's `Moments`, given one draw of the parameters. A value that
    was set, if unrecorded, is standard normal."""
    values, span, (nodes, rows) = data.values, data.span, missing.shape
    incomplete, owner = np.zeros(nodes, np.bool_), np.empty(len(values), np.int64)
    for node in range(nodes):
        for row in range(rows):
            incomplete[node] |= missing[node, row]
    # By column: its residual, that as a sum over the columns, and its precision.
    residuals, slopes = np.empty(values.shape), np.zeros((len(values), len(values)))
    precisions, both, noise = np.empty(len(values)), owner.copy(), np.empty(len(values))
    for child in range(nodes):
        count, touched, pattern = 0, incomplete[child], data.pattern[child]
        for parent in range(nodes):
            for column in range(span[parent], span[parent + 1] if edge[parent, child] else 0):
                both[count], touched = column, touched or incomplete[parent]
                count += 1
        for column in range(span[child], span[child + 1] if touched else 0):
            chi_square, boost = gamma_in_parts(
                (data.shapes[0] + count + data.rows[pattern]) / 2, rng
            )
            both[count], owner[column], slopes[column, column] = column, child, 1.0
            count += 1
            for place in range(count):
                noise[place] = rng.standard_normal()
            weights, variance = draw_column(
                data, pattern, both[:count], 2 * chi_square * math.exp(boost), noise
            )
            precisions[column] = 1 / variance
            for row in range(rows):
                residuals[column, row] = values[column, row] - weights[0]
            for place in range(count - 1):
                slopes[column, both[place]] = -weights[place + 1]
                for row in range(rows):
                    residuals[column, row] -= weights[place + 1] * values[both[place], row]
    for node in range(nodes):
        for column in range(span[node], span[node + 1] if incomplete[node] else 0):
            count = 0
            for user in range(len(values)):
                if slopes[user, column]:
                    both[count] = user
                    count += 1
            for row in range(rows):
                if not missing[node, row]:
                    continue
                precision = 1.0 * was_set[node, row]
                gradient = precision * values[column, row]
                for user in both[:count]:
                    weight = (
                        slopes[user, column] * precisions[user] * (not was_set[owner[user], row])
                    )
                    precision += weight * slopes[user, column]
                    gradient += weight * residuals[user, row]
                step = (rng.standard_normal() * math.sqrt(precision) - gradient) / precision
                values[column, row] += step
                for user in both[:count]:
                    residuals[user, row] += slopes[user, column] * step
