"""The parameters behind the additive score: one child's regression on its parents' bases."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import kernel
from irm.structure.data.observations import Observations
from irm.structure.likelihoods.design import Design
from irm.structure.likelihoods.mechanisms import Linear, Nodes, Softmax, normalised

#: The prior standard deviation of a log odds' intercept, and of its slope on a standard column.
_DEVIATION = 2.0
#: A softmax is fitted to no more rows than keep a step of Newton's method to about this.
_MOST_WORK = 2e9


@kernel
def draw_column(
    data: Any, pattern: int, both: Ints, chi_square: float, noise: Floats
) -> tuple[Floats, float]:
    """From their posterior, given a chain's `Moments`: the intercept and weights of the last of
    these columns on the others; the variance. `noise` is standard normal, one for each column."""
    last, rows, root = len(both) - 1, data.rows[pattern], np.zeros((len(both), len(both)))
    ridge, weights = data.shapes[0] * data.shapes[1], np.zeros(len(both))
    for row in range(last + 1):
        for column in range(row + 1):
            value = data.products[pattern, both[row], both[column]]
            for inner in range(column):
                value -= root[row, inner] * root[column, inner]
            if column < row:
                root[row, column] = value / root[column, column]
            else:
                root[row, row] = math.sqrt(max(value, 0.0) + ridge)
    deviation, left = root[last, last] / math.sqrt(chi_square), data.sums[pattern, both[last]]
    for row in range(last - 1, -1, -1):
        value = root[last, row] + deviation * noise[row]
        for later in range(row + 1, last):
            value -= root[later, row] * weights[later + 1]
        weights[row + 1] = value / root[row, row]
        left -= weights[row + 1] * data.sums[pattern, both[row]]
    weights[0] = left / (rows + 1) + deviation * noise[last] / math.sqrt(rows + 1)
    return weights, deviation**2


def linear(
    design: Design, data: Any, child: int, parents: Nodes, rng: np.random.Generator | None
) -> Linear:
    """A draw or, with no generator, the prediction: a Student t, taken as normal."""
    pattern, regressors, own = data.pattern[child], design.columns_of(parents), design.bases[child]
    bases, covariance = tuple(design.bases[parent] for parent in parents), None
    # The child's first column is its standard scale times this.
    gain = (own.table[0, -1] - own.table[0, 0]) / (own.points[-1] - own.points[0]) or 1.0
    both, rows = np.append(regressors, design.span[child]), data.rows[pattern]
    if rng is not None:
        chi_square = rng.chisquare(data.shapes[0] + len(regressors) + rows)
        noise = rng.standard_normal(len(both))
        weights, variance = draw_column(data, int(pattern), both, chi_square, noise)
    else:
        sums = np.append(rows + 1, data.sums[pattern, both])
        moments = np.outer(sums, sums) / (rows + 1)
        moments[1:, 1:] += data.products[pattern][both[:, None], both]
        moments[1:, 1:] += data.shapes[0] * data.shapes[1] * np.eye(len(both))
        inverse = np.linalg.inv(moments[:-1, :-1])
        weights = inverse @ moments[:-1, -1]
        left = moments[-1, -1] - weights @ moments[:-1, -1]
        variance = left / max(data.shapes[0] + len(regressors) + rows - 2, 1)
        covariance = variance * inverse / gain**2
    return Linear(parents, bases, weights / gain, variance / gain**2, covariance)


@dataclass(frozen=True, eq=False)
class SoftmaxFit:
    """A discrete child's multinomial logistic regression, by Laplace's approximation."""

    mode: Softmax
    #: Times standard normal noise, it gives a draw's departure from the mode.
    spread: Floats

    @classmethod
    def of(
        cls, design: Design, observations: Observations, child: int, parents: Nodes
    ) -> "SoftmaxFit":
        """From the rows in which the family is complete."""
        states, columns = observations.sizes[child], design.columns_of(parents)
        rows = np.flatnonzero(
            ~(design.missing[[*parents, child]].any(axis=0) | design.was_set[child])
        )
        size = states * (len(columns) + 1)
        rows = rows[:: 1 + int(len(rows) * size**2 / _MOST_WORK)]
        x = np.vstack([np.ones(len(rows)), design.values[columns[:, None], rows]])
        seen = np.eye(states)[observations.codes[rows, child]]
        # Only differences between states matter, and each has twice the variance of one state's.
        squares = (design.values[columns] ** 2).sum(axis=1) / max(design.values.shape[1], 1)
        prior = np.append(1, np.maximum(squares, 1))[:, None] * np.full(states, 2 / _DEVIATION**2)

        def density(weights: Floats) -> float:
            chances = (normalised(x.T @ weights) * seen).sum(axis=1)
            return float(np.log(chances + 1e-300).sum() - (prior * weights**2).sum() / 2)

        weights = np.zeros(prior.shape)
        for _ in range(50):
            chances = normalised(x.T @ weights)
            gradient = (x @ (seen - chances) - prior * weights).ravel()
            both = (x[:, None] * chances.T).reshape(size, -1)
            own = np.einsum(
                "isj,st->isjt", (both @ x.T).reshape(len(x), states, -1), np.eye(states)
            )
            curvature = own.reshape(size, size) - both @ both.T + np.diag(prior.ravel())
            step, before = np.linalg.solve(curvature, gradient), density(weights)
            if step @ gradient < 1e-6:
                break
            while density(weights + step.reshape(prior.shape)) < before:
                step /= 2
            weights = weights + step.reshape(prior.shape)
        bases = tuple(design.bases[parent] for parent in parents)
        mode = Softmax(parents, bases, weights, tuple(observations.sizes[list(parents)].tolist()))
        return cls(mode, np.linalg.inv(np.linalg.cholesky(curvature)).T)

    def mechanism(self, rng: np.random.Generator | None) -> Softmax:
        if rng is None:
            return self.mode
        weights = self.mode.coefficients
        noise = self.spread @ rng.standard_normal(weights.size)
        return replace(self.mode, coefficients=weights + noise.reshape(weights.shape))
