"""A relation summed over groups of nodes."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.relations.data import Relation, RelationalData
from irm.relations.summary import held_masks, is_one_mode

#: By domain, each node's group, from 0.
Groups = Mapping[str, NDArray[Any]]
_CELLS_AT_ONCE = 1 << 22


class BlockTally(NamedTuple):
    """One axis for each position. An undirected pair counts in both orders."""

    sums: Floats
    observed: Floats


def tally(
    data: RelationalData,
    relation: Relation,
    groups: Groups,
    *,
    binary: bool = False,
    self_links: bool = False,
    positions: int | None = None,
) -> BlockTally:
    """The sum of the values in each block, or with `binary` its links, and its observed cells.

    Any positions past the first `positions` are summed over.
    """
    own = [groups[domain] for domain in relation.domains]
    kept = positions or len(own)
    own[kept:] = map(np.zeros_like, own[kept:])
    shape = [int(group.max()) + 1 for group in own]
    square = is_one_mode(relation)

    def count(cells: NDArray[np.int32], amounts: Any = None) -> Floats:
        total = np.zeros(math.prod(shape))
        for first in range(0, len(cells), _CELLS_AT_ONCE):
            rows = slice(first, first + _CELLS_AT_ONCE)
            part, weights = cells[rows], None if amounts is None else amounts[rows]
            blocks = np.zeros(len(part), np.intp)
            for position, group in enumerate(own):
                blocks *= shape[position]
                blocks += group[part[:, position]]
            total += np.bincount(blocks, weights, len(total))
            if square:
                loops = part[:, 0] == part[:, 1]
                excess = 1.0 if not self_links else 0.0 if relation.directed else 0.5
                amount = None if weights is None else weights[loops]
                np.subtract.at(total, blocks[loops], excess * (1 if amount is None else amount))
        total = total.reshape(shape)
        return total if relation.directed else total + total.swapaxes(0, 1)

    sums, observed = np.zeros(shape), np.zeros(shape)
    for network in relation.networks:
        values = network.values
        sums += count(network.cells, values != 0 if binary and values is not None else values)
        if network.unlisted == "missing":
            observed += count(network.cells)
            continue
        masks = held_masks(data, relation, network)
        held = [np.bincount(*each) for each in zip(own, masks, shape, strict=True)]
        pairs = reduce(np.multiply.outer, held[:2])
        if square and not self_links:
            pairs = pairs - np.diag(held[0])
        observed += reduce(np.multiply.outer, held[2:], pairs) - count(network.missing)
    return BlockTally(sums.reshape(shape[:kept]), observed.reshape(shape[:kept]))


def degrees(data: RelationalData, domain: str) -> Floats:
    """The links of each node, in all relations. A real value counts by its size."""
    total = np.zeros(len(data.domains[domain]))
    for relation in data.relations:
        for position in np.flatnonzero(np.array(relation.domains) == domain):
            for network in relation.networks:
                sized = None if relation.holds.categories else network.values
                amounts = None if sized is None else np.abs(sized)
                total += np.bincount(network.cells[:, position], amounts, len(total))
    return total
