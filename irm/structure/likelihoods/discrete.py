"""What the likelihoods of discrete variables share."""

import numpy as np

from irm.arrays import Bytes, Floats
from irm.structure.data.observations import MISSING, Observations
from irm.structure.likelihoods.base import ROWS_FOR_HINTS


def mutual_information(observations: Observations) -> Floats:
    """For each pair, half the G statistic less its degrees of freedom."""
    codes, sizes = observations.codes[:ROWS_FOR_HINTS], observations.sizes
    shifted, width = codes.astype(np.int32) + 1, int(sizes.max()) + 1
    strength = np.zeros((len(sizes), len(sizes)))
    for node in range(len(sizes)):
        block = (sizes[node] + 1) * width
        cells = shifted[:, node:] + shifted[:, [node]] * width
        cells = cells + block * np.arange(len(sizes) - node)
        joint = np.bincount(cells.ravel(), minlength=block * (len(sizes) - node))
        joint = joint.reshape(-1, sizes[node] + 1, width)[:, 1:, 1:]
        total = np.maximum(joint.sum(axis=(1, 2), keepdims=True), 1)
        expected = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True) / total
        ratio = np.divide(joint, expected, out=np.ones(joint.shape), where=joint > 0)
        freedom = (sizes[node] - 1) * (sizes[node:] - 1)
        strength[node, node:] = (joint * np.log(ratio)).sum(axis=(1, 2)) - freedom
        strength[node:, node] = strength[node, node:]
    return strength


def guess_missing(observations: Observations, rng: np.random.Generator) -> Bytes:
    """The missing cells, row by row, each drawn from its variable's frequencies."""
    gaps = observations.codes == MISSING
    filled = np.zeros(gaps.shape, np.int8)
    for node in np.flatnonzero(gaps.any(axis=0)):
        shares = observations.frequencies[node]
        filled[:, node] = rng.choice(len(shares), len(filled), p=shares)
    return filled[gaps]


def padded_columns(observations: Observations, filled: Bytes) -> tuple[Bytes, Bytes]:
    """By variable and row, padded to whole words: the state, and 1 where nobody intervened."""
    codes = observations.codes.copy()
    codes[codes == MISSING] = filled
    rows, nodes = codes.shape
    columns, unset = np.zeros((2, nodes, 64 * max(1, -(-rows // 64))), np.int8)
    columns[:, :rows], unset[:, :rows] = codes.T, ~observations.intervened.T
    return columns, unset


def filled_cells(observations: Observations, columns: Bytes) -> Bytes:
    return columns.T[np.nonzero(observations.codes == MISSING)]
