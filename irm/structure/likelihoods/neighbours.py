"""Forward selection of regressors, for many responses at once."""

import numpy as np

from irm.arrays import Bools, Floats, Ints

_MOST = 12


def select(gram: Floats, responses: Ints, allowed: Bools, rows: int) -> tuple[Ints, Floats]:
    """By response: its regressors from best to worst, padded with -1, and the share of its
    variance that they leave. `allowed` is by response and column of the Gram matrix."""
    every, steps = np.arange(len(responses)), min(_MOST, len(gram), rows // 5)
    # A column must beat the best of as many that are pure noise.
    needed = 2 * np.log(len(gram)) + 4
    variances = np.tile(gram.diagonal(), (len(responses), 1))
    covariances, total = gram[responses], gram.diagonal()[responses] + 1e-300
    factors, chosen = np.zeros((steps, *variances.shape)), np.full((len(responses), steps), -1)
    for step in range(steps):
        usable = allowed & (variances > 1e-10 * gram.diagonal())
        gains = np.divide(covariances**2, variances, np.zeros(usable.shape), where=usable)
        best, left = gains.argmax(axis=1), variances[every, responses]
        takes = ((rows - step) * gains[every, best] > needed * left) & (left > 1e-10 * total)
        if not takes.any():
            break
        chosen[takes, step] = best[takes]
        own = gram[best] - np.einsum("sr,src->rc", factors[:step, every, best], factors[:step])
        factors[step, takes] = own[takes] / np.sqrt(variances[every, best][takes, None])
        covariances = covariances - factors[step] * factors[step, every, responses][:, None]
        variances = variances - factors[step] ** 2
    return chosen, np.maximum(variances[every, responses] / total, 1e-10)


def residuals(regressors: Floats, responses: Floats) -> Floats:
    """Both by column and row. There is an intercept."""
    design = np.vstack([np.ones(responses.shape[-1]), regressors])
    weights = np.linalg.lstsq(design @ design.T, design @ responses.T, rcond=1e-13)[0]
    return responses - weights.T @ design
