"""Hidden causes under noisy-OR, where a family that changes needs new parameters."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit, logit

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.chains import Draw
from irm.probability import noisy_or
from irm.structure.hidden.binary import BinaryCompletion, configurations
from irm.structure.likelihoods import discrete
from irm.structure.sampler.state import GraphState

#: The chance that a proposed sign goes against the association of cause and effect.
_CONTRARY = 0.02
#: The degrees of freedom of the proposal, which must have heavier tails than the posterior.
_FREEDOM = 8.0
#: In nats. Correlations say little of how well noisy-OR fits.
_MOST_HOPE = 6.0
_STEPS, _NUDGE = 12, 1e-5


@dataclass(frozen=True, eq=False)
class _Family:
    """One variable's counts by configuration of its causes. Its parameters are the logits of its
    background and of its powers' sizes."""

    causes: Floats
    present: Floats
    rows: Floats
    signs: Floats
    #: The two shapes of each parameter's Beta prior.
    shapes: Floats

    def chances(self, logits: Floats) -> Floats:
        sizes = expit(logits)[..., None, :]
        found = noisy_or.probability(self.causes, sizes[..., 1:] * self.signs, sizes[..., 0])
        return found.clip(1e-300, 1 - 1e-16)

    def log_joint(self, logits: Floats) -> float:
        chance, (a, b) = self.chances(logits), self.shapes
        prior = a @ log_expit(logits) + b @ log_expit(-logits) - betaln(a, b).sum()
        return float(
            prior + self.present @ np.log(chance) + (self.rows - self.present) @ np.log1p(-chance)
        )

    def laplace(self) -> tuple[Floats, Floats]:
        """The mode by Fisher scoring, and the Cholesky factor of the information there."""
        (a, b), logits = self.shapes, np.append(-1.5, np.zeros(len(self.signs)))
        nudges = _NUDGE * np.eye(len(logits) + 1, len(logits), -1)
        for _ in range(_STEPS):
            chance, *moved = self.chances(logits + nudges)
            slopes, size = (moved - chance) / _NUDGE, expit(logits)
            scaled = slopes / (chance * (1 - chance) + 1e-12)
            information = (scaled * self.rows) @ slopes.T + np.diag((a + b) * size * (1 - size))
            gradient = scaled @ (self.present - self.rows * chance) + a - (a + b) * size
            step = np.linalg.solve(information, gradient)
            logits = logits + step / max(1, abs(step).max() / 1.5)
            if step @ gradient < 0.05:
                break
        return logits, np.linalg.cholesky(information)


@dataclass(frozen=True, eq=False)
class NoisyOrCompletion(BinaryCompletion):
    #: Edges among three variables cannot mimic a noisy-OR cause of them all.
    star: ClassVar[int] = 3
    flip: ClassVar[float] = 0.002

    def snapshot(
        self, likelihood: Any, data: Any, values: Bytes, kept: Ints, rng: np.random.Generator
    ) -> Draw:
        return {
            "shapes": data.shapes,
            "powers": data.powers[np.ix_(kept, kept)],
            "backgrounds": data.backgrounds[kept],
            "filled": discrete.filled_cells(likelihood.observations, values),
        }

    def log_weight(
        self, state: GraphState, nodes: Ints, fresh: bool, rng: np.random.Generator
    ) -> float:
        edge = state.graph.edge
        return sum(_weigh(state.data, n, np.flatnonzero(edge[:, n]), fresh, rng) for n in nodes)

    def hope(self, old: GraphState, new: GraphState, gain: float) -> float:
        """Edges that stand in for a hidden cause are weak, and so is the prior on powers that they
        call for. Its own would be judged by a neutral one."""
        data, edge = cast(Any, new.data), new.graph.edge
        sizes = abs(np.append(data.powers[-1, edge[:, -1]], data.powers[edge[-1], -1]))
        a, b = data.shapes[2:4]
        present = ((a - 1) * np.log(sizes) + (b - 1) * np.log1p(-sizes) - betaln(a, b)).sum()
        return float(min(gain, _MOST_HOPE) + max(np.log(2 * sizes).sum() - present, 0))

    def recorded_parameters(self, parameters: Floats, edge: Bools, width: int) -> Floats:
        count, shapes = len(self.likelihood.observations.names), self.likelihood.grid.shape[1]
        powers = parameters[shapes + len(edge) :][: edge.sum()]
        powers = powers[np.maximum(*np.nonzero(edge.T)) < count]
        spare = np.zeros(count * width - len(powers), parameters.dtype)
        return np.concatenate([parameters[: shapes + count], powers, spare])


def _weigh(data: Any, child: int, parents: Ints, fresh: bool, rng: np.random.Generator) -> float:
    """The proposal is Student's t around the mode."""
    codes = data.codes[[child, *parents]][:, data.unset[child] > 0]
    number, example = configurations(codes[1:], codes.shape[1])
    causes, rows = codes[1:, example].T.astype(float), np.bincount(number).astype(float)
    present = np.bincount(number, codes[0]).astype(float)
    usual = np.where((present * rows.sum() - rows * present.sum()) @ causes < 0, -1.0, 1.0)
    signs = np.sign(data.powers[child, parents])
    if fresh:
        signs = np.where(rng.random(len(parents)) < _CONTRARY, -usual, usual)
    shapes = np.array([data.shapes[:2], *[data.shapes[2:4]] * len(parents)]).T
    family = _Family(causes, present, rows, signs, shapes)
    (mode, root), size, odds = family.laplace(), len(parents) + 1, data.shapes[4]
    if fresh:
        noise = rng.standard_normal(size) * np.sqrt(_FREEDOM / rng.chisquare(_FREEDOM))
        sizes = expit(mode + np.linalg.solve(root.T, noise)).clip(1e-11, 1 - 1e-11)
        data.backgrounds[child], data.powers[child, parents] = sizes[0], signs * sizes[1:]
    logits = logit(np.append(data.backgrounds[child], abs(data.powers[child, parents])))
    distance = ((root.T @ (logits - mode)) ** 2).sum()
    proposal = gammaln((_FREEDOM + size) / 2) - gammaln(_FREEDOM / 2)
    proposal += np.log(root.diagonal()).sum() - size / 2 * np.log(_FREEDOM * np.pi)
    proposal -= (_FREEDOM + size) / 2 * np.log1p(distance / _FREEDOM)
    proposal += np.log(np.where(signs == usual, 1 - _CONTRARY, _CONTRARY)).sum()
    prior = np.log(np.where(signs < 0, odds, 1) / (1 + odds)).sum()
    return float(family.log_joint(logits) + prior - proposal)
