"""What one chain holds of a term of ratings. The class moves see only normal values."""

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import Scratch, State
from irm.blockmodel.model.ratings.kernels import SPREAD_PRIORS, SUMS, RatedCells, redraw_ratings
from irm.blockmodel.model.ratings.observed import ObservedRatings
from irm.blockmodel.model.weights.latent import prefix_of
from irm.chains import Draw
from irm.compiled.slicing import log_normal_prior


class LatentRatings:
    def __init__(self, observed: ObservedRatings) -> None:
        self.observed, self.prefix = observed, prefix_of(observed.term)
        raters = max(1, observed.styles)
        self.cells = RatedCells(
            nodes=observed.nodes,
            ratings=observed.ratings,
            raters=observed.raters,
            thresholds=np.array([-np.inf, *observed.thresholds, np.inf]),
            styles=np.zeros((raters, 2)),
            spreads=np.exp([mean for mean, _ in SPREAD_PRIORS]),
            blocks=np.zeros(len(observed), np.uint32),
            stretches=np.ones(raters),
            by_rater=np.zeros((raters, SUMS)),
            by_rating=np.zeros((len(observed.thresholds) + 1, SUMS)),
        )

    def values(self, state: State) -> Floats:
        return state.values[self.observed.first_value :][: len(self.observed)]

    def restart(self, state: State, searching: bool) -> None:
        """No rating is extreme, so a search takes them as they are."""

    def redraw(
        self, state: State, work: Scratch, parameters: Floats, rng: np.random.Generator
    ) -> float:
        """Returns what the cells add to the log joint. The block counts go stale."""
        t, cells, styled, prior = self.observed.term, self.cells, self.observed.styles > 0, 0.0
        if styled:
            # Styles count in units of their spread. Otherwise a small spread would swamp the rest.
            prior = sum(map(log_normal_prior, np.log(cells.spreads), SPREAD_PRIORS))
            prior -= 0.5 * float(np.sum((cells.styles / cells.spreads) ** 2))
        values = self.values(state)
        return prior + redraw_ratings(state, work, t, cells, parameters, values, styled, rng)

    def _blocks(self, state: State) -> tuple[Ints, Ints]:
        """Each cell's place among the blocks that hold cells, and how many each holds."""
        blocks, *classes = state.classes.take(self.cells.nodes.T).astype(np.intp)
        if classes and state.terms["symmetric"][self.observed.term]:
            blocks, classes[0] = np.minimum(blocks, classes[0]), np.maximum(blocks, classes[0])
        for own in classes:
            blocks = blocks * (own.max(initial=0) + 1) + own
        sizes = np.bincount(blocks)
        held = sizes > 0
        return (held.cumsum() - 1)[blocks], sizes[held]

    def to_draw(self, state: State, compact: bool) -> Draw:
        """A compact draw keeps only each block's mean and deviation of the latent values."""
        cells, values = self.cells, self.values(state)
        draw: Draw = {"thresholds": cells.thresholds[1:-1].copy()}
        if self.observed.styles:
            draw["styles"] = cells.styles.astype(np.float32 if compact else np.float64)
            draw["spreads"] = cells.spreads.copy()
        if compact:
            moments = np.array(_moments(values, *self._blocks(state)), "<f4")
            # Their number varies. The last byte is there because numpy drops trailing zeros.
            draw["moments"] = np.bytes_(moments.tobytes() + b".")
        else:
            draw["values"] = values.copy()
        return {self.prefix + name: value for name, value in draw.items()}

    def restore(self, state: State, draw: Draw) -> None:
        """From a compact draw, any values with its moments: all that follows rests on those."""
        cells, values = self.cells, self.values(state)
        cells.thresholds[1:-1] = draw[self.prefix + "thresholds"]
        for name in ("styles", "spreads") if self.observed.styles else ():
            getattr(cells, name)[:] = draw[self.prefix + name]
        if self.prefix + "values" in draw:
            values[:] = draw[self.prefix + "values"]
            return
        means, deviations = np.frombuffer(draw[self.prefix + "moments"][:-1], "<f4").reshape(2, -1)
        blocks, sizes = self._blocks(state)
        distinct = cells.ratings + np.arange(len(values)) / max(1, len(values))
        centres, spreads = _moments(distinct, blocks, sizes)
        factors = np.divide(deviations, spreads, out=np.zeros(len(sizes)), where=sizes > 1)
        values[:] = means[blocks] + (distinct - centres[blocks]) * factors[blocks]


def _moments(values: Floats, blocks: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    means = np.bincount(blocks, values) / sizes
    return means, np.sqrt(np.bincount(blocks, (values - means[blocks]) ** 2) / sizes)
