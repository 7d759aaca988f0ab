"""Binary hidden causes among discrete variables, under probability tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import betaln, expit, logsumexp

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.chains import Draw
from irm.structure.hidden.completion import LOOSENESS, Completion
from irm.structure.likelihoods import discrete
from irm.structure.likelihoods.families import graph_score
from irm.structure.sampler.state import GraphState

#: By looseness, what the best fit is worth for each row that it was fitted to.
_FIRMNESS = np.array([10.0, 0.3, 0.0])
_STEPS, _SETTLED = 60, 2e-4
#: The pseudo-count of a cell while fitting.
_SMOOTHING = 0.25
#: For `hope`: the prior's sample size among stars, and nats that a birth must gain.
_SMALL_SAMPLE, _MARGIN = 2.0, 3.0


def configurations(columns: Iterable[Any], rows: int) -> tuple[Ints, Ints]:
    """Each row's number among the distinct ones, and a row that has each number."""
    number, room = np.zeros(rows, np.int64), 1
    for column in columns:
        if (room := room * (size := int(column.max(initial=0)) + 1)) > 1 << 55:
            number, room = pd.factorize(number)[0], rows * size
        number = number * size + column
    number, distinct = pd.factorize(number)
    example = np.zeros(len(distinct), np.int64)
    example[number] = np.arange(rows)
    return number, example


@dataclass(frozen=True, eq=False)
class BinaryProposal:
    """Beta-binomial within each configuration of the hidden cause's Markov blanket."""

    configuration: Ints
    #: By looseness, state and configuration.
    shapes: Floats
    #: The chance that the two states change places.
    flip: float

    def draw(self, looseness: int, rng: np.random.Generator) -> tuple[Bytes, float]:
        chance = rng.beta(self.shapes[looseness, 1], self.shapes[looseness, 0])[self.configuration]
        column = (rng.random(len(chance)) < chance) ^ (rng.random() < self.flip)
        return column.astype(np.int8), self.log_density(column, rng)

    def log_density(self, column: Any, rng: np.random.Generator) -> float:
        counts = [np.bincount(self.configuration, column == state) for state in (0, 1)]
        absent, present = self.shapes.swapaxes(0, 1)
        logs = [
            (betaln(absent + off, present + on) - betaln(absent, present)).sum(axis=1)
            for off, on in (counts, counts[::-1])
        ]
        return float(logsumexp(logs, b=np.outer([1 - self.flip, self.flip], LOOSENESS)))


@dataclass(frozen=True, eq=False)
class BinaryCompletion(Completion):
    #: Tables cannot tell a hidden cause's two states apart.
    flip: ClassVar[float] = 0.5

    def values(self, data: Any) -> Bytes:
        codes: Bytes = data.codes[:, : len(self.likelihood.observations.codes)]
        return codes

    @cached_property
    def _state_scores(self) -> dict[int, Floats]:
        """For more than two states, the scores that best follow the most associated variable."""
        data, strength, found = self.likelihood.observations, self.likelihood.associations(), {}
        np.fill_diagonal(strength, -np.inf)
        for node in np.flatnonzero(data.sizes > 2).tolist():
            joint = data.counts(node, [int(strength[node].argmax())]) + 0.5
            own, other = joint.sum(axis=0), joint.sum(axis=1)
            axes = np.linalg.svd(joint / np.sqrt(np.outer(other, own)))[2]
            found[node] = axes[1] / np.sqrt(own)
        return found

    def scores(self, values: Bytes) -> Floats:
        scores = values.astype(float)
        for node, by_state in self._state_scores.items():
            scores[node] = by_state[values[node]]
        return scores

    def proposal(self, data: Any, values: Bytes, edge: Bools, guess: Floats) -> BinaryProposal:
        """Tables for the hidden cause and its effects, fitted by EM."""
        effects, rows = np.flatnonzero(edge[-1]), values.shape[1]
        was_set = self.likelihood.observations.intervened.T
        unset = [~was_set[node] if node < len(was_set) else np.ones(rows, bool) for node in effects]
        blanket = (edge[-1] | edge[:, -1] | edge[:, effects].any(axis=1))[:-1]
        configuration, example = configurations([*values[blanket], *unset], rows)
        counts, seen = np.bincount(configuration).astype(float), values[:, example]

        def numbered(child: Any, *more: Bytes) -> Ints:
            return configurations([*seen[edge[:-1, child]], *more], len(counts))[0]

        # All the effects' cells and rows of cells, end to end.
        offsets = len(counts) * np.arange(len(effects))[:, None]
        cells = (np.array([numbered(node, seen[node]) for node in effects]) + offsets).ravel()
        lines = (np.array([numbered(node) for node in effects]) + offsets).ravel()
        natural, own = np.array(unset)[:, example], numbered(-1)
        states = np.repeat(seen[effects].max(axis=1) + 1.0, len(counts))
        chance = expit(2 * np.bincount(configuration, guess) / counts)
        for _ in range(_STEPS):
            odds = np.zeros(len(counts))
            for sign, share in ((1, counts * chance), (-1, counts * (1 - chance))):
                shares = (share * natural).ravel()
                fits = np.bincount(cells, shares)[cells] + _SMOOTHING
                fits /= np.bincount(lines, shares)[lines] + _SMOOTHING * states
                odds += sign * (np.log(fits).reshape(natural.shape) * natural).sum(axis=0)
                odds += sign * np.log(np.bincount(own, share)[own] + _SMOOTHING)
            before, chance = chance, expit(odds).clip(1e-6, 1 - 1e-6)
            if counts @ abs(chance - before) < _SETTLED * rows:
                break
        if (counts * (chance - counts @ chance / rows)) @ seen[effects].sum(axis=0) < 0:
            chance = 1 - chance
        worth = _FIRMNESS[:, None, None] * counts + 2
        return BinaryProposal(configuration, worth * np.array([1 - chance, chance]), self.flip)

    def hope(self, old: GraphState, new: GraphState, gain: float) -> float:
        """Large tables call for a large sample size, which a star would not keep. A hidden cause
        can also merely shorten a table, so it must gain somewhat more than nothing."""
        usual, gains = old.data.shapes[0], []
        for size in min(usual, _SMALL_SAMPLE), usual:
            old.data.shapes[0] = new.data.shapes[0] = size
            gains.append(graph_score(new.graph, new.data) - graph_score(old.graph, old.data))
        saved = old.graph.degree.sum() - new.graph.degree.sum()
        return float(min(gain, (gains[0] - gains[1]) / 2 + saved) - _MARGIN)

    def snapshot(
        self, likelihood: Any, data: Any, values: Bytes, kept: Ints, rng: np.random.Generator
    ) -> Draw:
        tags = np.where(kept < 0, rng.integers(-(2**63), 2**63, (2, 1)), data.tags[:, kept])
        filled = discrete.filled_cells(likelihood.observations, values)
        return {"shapes": data.shapes, "tags": np.ascontiguousarray(tags), "filled": filled}
