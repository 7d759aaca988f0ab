"""Delta P, causal power (Cheng 1997), chi-square and support (Griffiths and Tenenbaum 2005)."""

import numpy as np
from scipy.special import betaln, gammaln

from irm.arrays import Floats, Ints
from irm.contingency.model import Shapes, SupportModel
from irm.contingency.quadrature import log_marginal

MEASURES = ("delta_p", "power", "chi_square", "support")
_TERMS_AT_ONCE = 2**18


def measure(cells: Ints, model: SupportModel) -> dict[str, Floats]:
    """Each of `MEASURES` for every row. NaN means undefined, which support never is."""
    a, b, c, d = cells.T.astype(np.float64)
    contrast, trials = a * d - b * c, (a + b) * (c + d)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The cause can show itself only where the background leaves it room.
        room = (a + b) * (c if model.preventive else d)
        power = np.where(
            room > 0, (0.0 - contrast if model.preventive else contrast) / room, np.nan
        )
        # Where the effect never varies, every cell equals its expectation.
        chi_square = (a + b + c + d) * contrast**2 / (trials * np.maximum((a + c) * (b + d), 1))
        values = (contrast / trials, power, chi_square, support(cells, model))
    return dict(zip(MEASURES, values, strict=True))


def support(cells: Ints, model: SupportModel) -> Floats:
    """log P(data | link) - log P(data | no link) for every row."""
    model, cells = model.as_generative(cells)
    a, b, c, d = cells.T
    (on, off), strength = model.background_prior, model.strength_prior
    unlinked = betaln(on + a + c, off + b + d) - betaln(on, off)
    if not model.linear:
        linked = _noisy_or_marginal(cells, (on, off), strength)
    elif strength[1] == 1:
        # Writing the strength as (1 - background) * u turns this linear model into a noisy-OR.
        linked = _noisy_or_marginal(cells, (on, off + strength[0]), strength)
    else:
        distinct, places = np.unique(cells, axis=0, return_inverse=True)
        linked = np.array([log_marginal(row, model) for row in distinct])[places]
        linked -= log_marginal(np.zeros(4, np.int64), model)
    return linked - unlinked


def _noisy_or_marginal(cells: Ints, background: Shapes, strength: Shapes) -> Floats:
    """An exact sum over k, the effects that came from the cause and not from the background.

    Its terms are all positive, so nothing cancels. The rows' terms are laid end to end and
    taken in blocks, so that many small tables and one huge table run equally well.
    """
    ends = np.cumsum(cells[:, 0] + 1)
    total = np.full(len(cells), -np.inf)
    terms = int(cells[:, 0].sum()) + len(cells)
    for first in range(0, terms, _TERMS_AT_ONCE):
        place = np.arange(first, min(terms, first + _TERMS_AT_ONCE))
        row = np.searchsorted(ends, place, side="right")
        a, b, c, d = cells[row].T
        k = ends[row] - 1 - place
        # The factors that do not depend on k follow after the loop.
        term = (
            gammaln(background[0] + c + a - k)
            - gammaln(a - k + 1)
            + gammaln(background[1] + d + b + k)
            - gammaln(k + 1)
            + gammaln(strength[0] + k)
            - gammaln(sum(strength) + b + k)
        )
        starts = np.flatnonzero(np.diff(row, prepend=-1))
        peak = np.maximum.reduceat(term, starts)
        summed = np.add.reduceat(np.exp(term - peak[row - row[0]]), starts)
        total[row[starts]] = np.logaddexp(total[row[starts]], peak + np.log(summed))
    shared = gammaln(cells[:, 0] + 1) + gammaln(strength[1] + cells[:, 1])
    shared -= gammaln(sum(background) + cells.sum(axis=1))
    return total + shared - betaln(*background) - betaln(*strength)
