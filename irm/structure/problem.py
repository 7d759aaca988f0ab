"""One learning problem: data, likelihood and prior, with what the moves precompute from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irm.errors import InputError
from irm.structure.kernels.arrays import REQUIRED, Floats, Ints
from irm.structure.observations import Observations
from irm.structure.priors import GraphPrior

LIKELIHOODS = ("table", "noisy-or")
MAX_PARENTS = 12
#: The most cells in one variable's table.
MAX_TABLE = 1 << 16
SAMPLE_SIZES = (0.5, 128.0)
#: The least and greatest Beta shapes: a and b of backgrounds, then a and b of powers.
NOISY_OR_SHAPES = np.array([(1.0, 2.0), (1.0, 32.0), (1.0, 8.0), (1.0, 4.0)])
_ROWS_FOR_HINTS = 20_000


@dataclass(frozen=True, eq=False)
class Problem:
    observations: Observations
    prior: GraphPrior
    rule: NDArray[np.int8]
    noisy_or: bool = False
    max_parents: int = MAX_PARENTS
    #: The least and greatest sample size of the Dirichlet prior, uniform on the doublings.
    sample_sizes: tuple[float, float] = SAMPLE_SIZES

    def __post_init__(self) -> None:
        sizes = self.observations.sizes.astype(float)
        for child, name in enumerate(self.observations.names):
            cells = sizes[child] * sizes[self.rule[:, child] == REQUIRED].prod()
            if not self.noisy_or and cells > MAX_TABLE:
                raise InputError(
                    f"With its required parents, {name}'s table has over {MAX_TABLE:,} cells."
                )

    @property
    def nodes(self) -> int:
        return len(self.rule)

    @cached_property
    def nearest(self) -> Ints:
        """For each variable, the others by falling association. It only guides proposals."""
        codes, sizes = self.observations.codes[:_ROWS_FOR_HINTS], self.observations.sizes
        shifted, width = codes.astype(np.int32) + 1, int(sizes.max()) + 1
        strength = np.zeros((self.nodes, self.nodes))
        for node in range(self.nodes):
            block = (sizes[node] + 1) * width
            cells = shifted[:, node:] + shifted[:, [node]] * width
            cells = cells + block * np.arange(self.nodes - node)
            joint = np.bincount(cells.ravel(), minlength=block * (self.nodes - node))
            joint = joint.reshape(-1, sizes[node] + 1, width)[:, 1:, 1:]
            total = np.maximum(joint.sum(axis=(1, 2), keepdims=True), 1)
            expected = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True) / total
            ratio = np.divide(joint, expected, out=np.ones(joint.shape), where=joint > 0)
            freedom = (sizes[node] - 1) * (sizes[node:] - 1)
            strength[node, node:] = (joint * np.log(ratio)).sum(axis=(1, 2)) - freedom
            strength[node:, node] = strength[node, node:]
        np.fill_diagonal(strength, -np.inf)
        return np.argsort(-strength, axis=1, kind="stable")

    @cached_property
    def likely_powers(self) -> Floats:
        """By child and parent, two standard errors around Cheng's estimate of the power."""
        codes = self.observations.codes[:_ROWS_FOR_HINTS]
        on, off = (codes == 1).astype(np.float32), (codes == 0).astype(np.float32)
        natural = ~self.observations.intervened[:_ROWS_FOR_HINTS]
        silent, rows = (off * natural).T, ((on + off) * natural).T
        with_cause, without = ((silent @ side + 1) / (rows @ side + 2) for side in (on, off))
        spread = (1 - with_cause) / (with_cause * (rows @ on + 2))
        spread += (1 - without) / (without * (rows @ off + 2))
        failure = np.minimum(with_cause / without, 1).astype(np.float64)
        margin = np.maximum(2 * failure * np.sqrt(spread), 1e-3)
        return np.clip(np.stack([1 - failure - margin, 1 - failure + margin], -1), 1e-9, 1 - 1e-9)
