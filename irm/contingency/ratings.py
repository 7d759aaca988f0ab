"""How well each measure tracks people's ratings."""

import numpy as np

from irm.arrays import Floats

GAMMA_RANGE = (0.1, 10.0)


def rescale(values: Floats, gamma: float | Floats) -> Floats:
    """sign(x) |x| ** gamma (Griffiths and Tenenbaum 2005), in units of the largest |x|."""
    return np.sign(values) * (np.abs(values) / (np.abs(values).max() or 1.0)) ** gamma


def correlate(values: Floats, ratings: Floats) -> tuple[int, float, float, float]:
    """Rows where both are defined, Pearson's r, the best r after rescaling, and its gamma."""
    defined = ~np.isnan(values) & ~np.isnan(ratings)
    values, ratings = values[defined], ratings[defined]
    if len(values) < 3 or np.ptp(values) < 1e-12 or np.ptp(ratings) == 0:
        return len(values), np.nan, np.nan, np.nan

    def r(gamma: float) -> float:
        return float(np.corrcoef(rescale(values, gamma), ratings)[0, 1])

    # r can have several peaks, so search the whole range before closing in.
    low, high = GAMMA_RANGE
    for _ in range(3):
        gammas = np.geomspace(low, high, 61)
        best = int(np.argmax([r(gamma) for gamma in gammas]))
        low, high = gammas[max(best - 1, 0)], gammas[min(best + 1, 60)]
    return len(values), r(1.0), r(gammas[best]), float(gammas[best])
