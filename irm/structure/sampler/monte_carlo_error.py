"""Edge probabilities from chains, their Monte Carlo errors, and when those are small enough."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from irm.arrays import Floats
from irm.chains import Draw, Run

#: Probabilities are settled when another seed should move one by so much on at most this share
#: of the edges.
DIFFERENCE, SHARE = 0.2, 0.01


@dataclass(frozen=True, eq=False)
class EdgeEstimates:
    """By source and target."""

    probability: Floats
    #: NaN where there is only one draw.
    error: Floats
    #: Edges on which two chains differ by more than one half.
    disputed: int

    @classmethod
    def of(cls, run: Run) -> "EdgeEstimates":
        """The error is the larger of those from whole chains and from quarters of chains."""
        chains = [list(chain.draws.values()) for chain in run.chains if chain.draws]
        sizes, wholes, quarters = list(map(len, chains)), [], []
        for draws in chains:
            parts = np.array_split(np.arange(len(draws)), min(4, len(draws)))
            own = [_shares(draws[part[0] : part[-1] + 1]) for part in parts]
            wholes.append(np.average(own, axis=0, weights=list(map(len, parts))))
            quarters += own
        return cls(
            np.average(wholes, axis=0, weights=sizes),
            np.fmax(_standard_error(wholes), _standard_error(quarters)),
            int((np.ptp(wholes, axis=0) > 0.5).sum()),
        )

    @property
    def unsettled(self) -> float:
        """The expected number of pairs on which another seed would differ by `DIFFERENCE`."""
        larger = np.triu(np.maximum(self.error, self.error.T))
        return float(2 * ndtr(-DIFFERENCE / (np.sqrt(2) * larger[larger != 0])).sum())

    @property
    def settled(self) -> bool:
        return bool(not self.disputed and self.unsettled <= SHARE * self.probability.sum())


def _shares(draws: Sequence[Draw]) -> Floats:
    graphs = np.concatenate([draw["graphs"] for draw in draws])
    nodes = graphs.shape[1]
    cells = (graphs.astype(np.int32) + 1) * nodes + np.arange(nodes, dtype=np.int32)[:, None]
    counts = np.bincount(cells.ravel(), minlength=(nodes + 1) * nodes)[nodes:]
    return counts.reshape(nodes, nodes) / len(graphs)


def _standard_error(shares: Sequence[Floats]) -> Floats:
    if len(shares) < 2:
        return np.full_like(shares[0], np.nan)
    return np.std(shares, axis=0, ddof=1) / np.sqrt(len(shares))
