"""What could tell a hidden cause from edges. The prior allows none without such a witness.

A *star* is so many of its neighbours, at least two of them effects, that their correlations must
have low rank. A *path* is A -> X <- hidden -> Y <- B among recorded variables, where A and X have
no edge with Y, nor B with X: only edges that cancel by chance could give its independences.

The prior is in proportion to the witnesses' total weight. So one can be drawn for each hidden cause
and held as required and forbidden edges, while the graph's own moves go on unchanged. Each edge of
a hidden cause also costs a factor, which is kept by forbidding absent ones at random.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.structure.arrays import FORBIDDEN, REQUIRED

#: The most that each half of a path weighs. With both, a hidden cause of two variables is about as
#: likely as an edge between them, though it is a node with two edges. It takes so large a t².
_MOST_TOLD, _TELLING = 50.0, 16.0
#: The factor for an edge beyond the witness. Few hidden causes affect many variables, so their
#: block is dense, and would invite weak cross-loadings.
_FURTHER = 0.05
#: A further factor for a recorded cause. A lone one fits as well as an effect, which is assumed.
_CAUSE = 0.2


@dataclass(frozen=True, eq=False)
class Witnesses:
    #: The size of a star. Under a schema with a hidden class it is 2, and any pair will do.
    star: int
    #: By pair of recorded variables, their squared correlation times the root of the rows.
    ties: Floats

    @classmethod
    def of(cls, star: int, correlations: Floats, rows: float) -> "Witnesses":
        """A tie counts only as far as it is left given all the other variables."""
        ridge = np.eye(len(correlations)) * len(correlations) / rows
        precision = np.linalg.inv(correlations + ridge)
        partial = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
        return cls(star, np.minimum(correlations**2, partial) * math.sqrt(rows))

    @property
    def _factors(self) -> tuple[float, float]:
        """For an edge from a hidden cause, and for one into it from a recorded variable. A schema
        says how dense they are, so then the factor only offsets the growing number of pairs."""
        return (_FURTHER, _FURTHER * _CAUSE) if self.star > 2 else (0.5, 1.0)

    def _stars(self, edge: Bools, hidden: int) -> Floats:
        """Their number, by how many of their members are effects."""
        effects, causes, owns = int(edge[hidden].sum()), int(edge[:, hidden].sum()), self.star + 1
        counts = [math.comb(effects, n) * math.comb(causes, self.star - n) for n in range(owns)]
        return np.array(counts, float) * (np.arange(owns) >= 2)

    def _halves(self, edge: Bools, hidden: int) -> tuple[Ints, Ints, Floats]:
        """The effects X, their causes A, and by X, Y and A the weight of half a path.

        It grows with the evidence that an edge from X to Y would give, by tying A to Y. Where the
        rows could not tell, it stays small, and the edge is assumed.
        """
        count, own = len(self.ties), edge[hidden] | edge[:, hidden]
        effects = np.flatnonzero(edge[hidden, :count] & (self.star > 2))
        causes = np.flatnonzero(edge[:count, effects].any(axis=1) & ~own[:count])
        if not len(causes):
            return effects, causes, np.zeros((0, 0, 0))
        apart, near = ~(edge[effects] | edge[:, effects].T), self.ties[effects]
        apart[np.arange(len(effects)), effects] = False
        told = np.minimum(near[:, effects, None] * near[:, None, causes] / _TELLING, 1) ** 3
        allowed = edge[causes][:, effects].T[:, None] & apart[:, causes] & apart[:, effects, None]
        return effects, causes, _MOST_TOLD * told * allowed

    def _weights(self, edge: Bools, hidden: int) -> Floats:
        """Of the stars, and then of the paths by ordered pair of effects."""
        effects, causes, halves = self._halves(edge, hidden)
        paths = halves.sum(axis=2) * halves.sum(axis=2).T / 2 / self._factors[0] ** 2
        if len(causes):
            # A path also names, for each other hidden cause, an end that it does not affect.
            spared = ~np.delete(edge, hidden, axis=0)[len(self.ties) :, effects] / 2
            paths *= (spared[:, :, None] + spared[:, None]).prod(axis=0)
        return np.append(self._stars(edge, hidden) / self._factors[0] ** self.star, paths)

    def _parts(self) -> list[tuple[Any, float]]:
        count = len(self.ties)
        return list(zip((np.s_[count:], np.s_[:count, count:]), self._factors, strict=True))

    def log_weight(self, edge: Bools) -> float:
        totals = [self._weights(edge, n).sum() for n in range(len(self.ties), len(edge))]
        if not all(totals):
            return -math.inf
        costs = (edge[part].sum() * math.log(factor) for part, factor in self._parts())
        return float(sum(map(math.log, totals)) + sum(costs))

    def thin(self, edge: Bools, rule: Bytes, rng: np.random.Generator) -> None:
        for part, factor in self._parts():
            rule[part][~edge[part] & (rng.random(edge[part].shape) > factor)] = FORBIDDEN

    def hold(self, edge: Bools, rule: Bytes, rng: np.random.Generator) -> None:
        """Draw one for each hidden cause, and write it into `rule`."""
        every = range(len(self.ties), len(edge))
        for hidden in every:
            if (choice := _draw(self._weights(edge, hidden), rng)) <= self.star:
                rule[hidden, rng.permutation(np.flatnonzero(edge[hidden]))[:choice]] = REQUIRED
                causes = rng.permutation(np.flatnonzero(edge[:, hidden]))
                rule[causes[: self.star - choice], hidden] = REQUIRED
                continue
            effects, causes, halves = self._halves(edge, hidden)
            pair = divmod(choice - self.star - 1, len(effects))
            for one, other in (pair, pair[::-1]):
                cause = causes[_draw(halves[one, other], rng)]
                rule[[hidden, cause], effects[one]] = REQUIRED
                sources, targets = [effects[one], cause, cause], [*[effects[other]] * 2, hidden]
                rule[sources, targets] = rule[targets, sources] = FORBIDDEN
            ends = effects[list(pair)]
            for other in set(every) - {hidden}:
                rule[other, ends[_draw(1.0 - edge[other, ends], rng)]] = FORBIDDEN


def _draw(weights: Floats, rng: np.random.Generator) -> int:
    cumulated = weights.cumsum()
    return int(cumulated.searchsorted(rng.random() * cumulated[-1], side="right"))
