"""What one chain holds of a term of weights, beyond the classes and the block prior.

The class moves see none of it, only what `write` makes each cell add to its block's statistics.
"""

import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import EXPOSURE, SQUARES, SUM, Scratch, State
from irm.blockmodel.model.likelihoods.normal import PRECISION
from irm.blockmodel.model.weights.kernels.cells import FACTORS, GRADES, WILD, WeightCells
from irm.blockmodel.model.weights.kernels.counts import redraw_counts
from irm.blockmodel.model.weights.kernels.reals import redraw_reals
from irm.blockmodel.model.weights.kernels.strengths import SPREAD_PRIOR
from irm.blockmodel.model.weights.observed import Observed
from irm.chains import Draw

#: Beta priors on the share of cells that are wild, and on the chance of going up another grade.
SHARE_PRIOR, TAIL_PRIOR = (1.0, 19.0), (1.0, 9.0)
#: Fewer extreme values than this do not make a block of their own.
FEWEST_ALIKE = 3

_GRADES = np.arange(GRADES)
#: By grade: how often a cell went up, and whether it then stopped short of the top.
_RISES, _STOPS = _GRADES * (_GRADES < WILD), _GRADES < WILD - 1
_INLIER = (_GRADES < WILD).astype(np.float64)
_INVERSE = _INLIER / FACTORS


def prefix_of(term: int) -> str:
    """Of the term's entries in a draw."""
    return f"cells{term}/"


class LatentCells:
    def __init__(self, observed: Observed) -> None:
        self.observed, self.prefix = observed, prefix_of(observed.term)
        self.share, self.tail = (a / (a + b) for a, b in (SHARE_PRIOR, TAIL_PRIOR))
        #: In a search, values are clipped and all have grade 0.
        self.searching = False
        size, padded = len(observed), len(observed) + -len(observed) % GRADES
        self.cells = WeightCells(
            **observed.true,
            grades=np.zeros(size, np.uint8),
            log_shares=np.zeros(GRADES),
            padding=np.zeros(size),
            strengths=observed.strengths.copy(),
            spread=np.full(1, math.exp(SPREAD_PRIOR[0])),
            inlier=np.zeros(padded),
            counts=np.zeros(padded),
            odds=np.zeros(padded),
            log_strength=np.zeros(size),
            blocks=np.zeros(size, np.uint32),
            scratch=np.zeros(GRADES),
            tallies=np.zeros((len(observed.true["levels"]), 2)),
        )

    @property
    def shares(self) -> Floats:
        """Each grade's prior probability."""
        shares = (1 - self.share) * self.tail**_RISES * (1 - self.tail) ** _STOPS
        shares[WILD] = self.share
        return shares

    def blocks(self, state: State) -> Ints:
        """Each cell's block, counted from the term's first."""
        term, classes = state.terms[self.observed.term], state.classes[self.cells.nodes]
        if term["symmetric"]:
            classes[:, :2].sort(axis=1)
        return classes @ term["stride"][: term["arity"]]

    def restart(self, state: State, searching: bool) -> None:
        """A guess at the wild cells: the extreme ones, unless they fill most of their block.

        A chain is slow to notice that all the wild cells of one block are alike.
        """
        shared = self.observed.clipped if searching else self.observed.true
        self.cells = replace(self.cells, **shared, tallies=np.zeros((len(shared["levels"]), 2)))
        self.searching, blocks, suspects = searching, self.blocks(state), self.observed.suspects
        alike, cells = np.bincount(blocks, suspects)[blocks], np.bincount(blocks)[blocks]
        wild = suspects & (alike < np.maximum(FEWEST_ALIKE, cells / 2)) & (not searching)
        self.cells.grades[:] = WILD * wild
        self.share = (SHARE_PRIOR[0] + wild.sum()) / (sum(SHARE_PRIOR) + len(wild))
        if len(self.cells.strengths):
            self._guess_padding(state.terms["shape"][self.observed.term])
        self.write(state)

    def _guess_padding(self, shape: float) -> None:
        """About its mean, were each count its own cell's mean."""
        cells = self.cells
        weights = np.exp(cells.strengths[cells.nodes + cells.first_strength].sum(axis=1))
        padding = np.where(weights < 1, cells.values * (1 / weights - 1), shape * (1 - weights))
        cells.padding[:] = np.rint(padding) * (cells.grades != WILD)

    def redraw(
        self, state: State, work: Scratch, parameters: Floats, rng: np.random.Generator
    ) -> float:
        """Returns what the cells add to the log joint. The block counts go stale."""
        t, cells = self.observed.term, self.cells
        with np.errstate(divide="ignore"):
            np.log(np.eye(GRADES)[0] if self.searching else self.shares, out=cells.log_shares)
        if state.terms[t]["real"]:
            rest = redraw_reals(state, work, t, cells, parameters, self.observed.blur, rng)
        else:
            rest = redraw_counts(state, work, t, cells, parameters, self.searching, rng)
        if not self.searching:
            rest += (SHARE_PRIOR[1] - 1) * math.log1p(-self.share)
            rest += (TAIL_PRIOR[1] - 1) * math.log1p(-self.tail)
            seen: Any = np.bincount(cells.grades, minlength=GRADES)
            self.share = rng.beta(SHARE_PRIOR[0] + seen[WILD], SHARE_PRIOR[1] + seen @ _INLIER)
            self.tail = rng.beta(TAIL_PRIOR[0] + seen @ _RISES, TAIL_PRIOR[1] + seen @ _STOPS)
        self.write(state)
        return rest

    def write(self, state: State) -> None:
        term, cells, first = state.terms[self.observed.term], self.cells, self.observed.first_value
        shape = term["statistics"], len(self.observed)
        rows = state.values[first : first + math.prod(shape)].reshape(shape)
        rows[EXPOSURE], inverse = _INLIER.take(cells.grades), _INVERSE.take(cells.grades)
        rows[SUM] = inverse * cells.values
        if term["real"]:
            rows[PRECISION] = inverse
            rows[SQUARES] = inverse * (cells.values**2 + self.observed.blur)
            return
        np.floor(rows[SUM], out=rows[SUM])
        if len(cells.strengths):
            rows[SUM] += np.maximum(cells.padding, 0.0)
            rows[EXPOSURE] -= np.minimum(cells.padding, 0.0) / term["shape"]

    def to_draw(self, state: State, compact: bool) -> Draw:
        cells, shape = self.cells, state.terms["shape"][self.observed.term]
        draw = {
            # Nearly all are 0. The last byte is there because numpy drops trailing zeros.
            "grades": np.bytes_(zlib.compress(cells.grades.tobytes(), 1) + b"."),
            "share": self.share,
            "tail": self.tail,
            "shape": shape,
        }
        if len(cells.strengths):
            widest = -1 - int(np.abs(cells.padding).max(initial=0))
            draw["padding"] = cells.padding.astype(np.min_scalar_type(widest))
            draw["strengths"] = cells.strengths.astype(np.float32 if compact else np.float64)
            draw["spread"] = cells.spread[0]
        return {self.prefix + name: value for name, value in draw.items()}

    def restore(self, state: State, draw: Draw) -> None:
        self.share, self.tail = draw[self.prefix + "share"], draw[self.prefix + "tail"]
        state.terms["shape"][self.observed.term] = draw[self.prefix + "shape"]
        self.cells.grades[:] = np.frombuffer(
            zlib.decompress(draw[self.prefix + "grades"][:-1]), "B"
        )
        for name in ("padding", "strengths", "spread") if len(self.cells.strengths) else ():
            getattr(self.cells, name)[:] = draw[self.prefix + name]
        self.write(state)
