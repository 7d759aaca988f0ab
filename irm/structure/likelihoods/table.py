"""Probability tables under the BDeu prior, integrated out.

Each configuration of a variable's parents has its own distribution over the variable's states,
with a Dirichlet prior whose every entry is the sample size divided by the table's cells.
A draw's "shapes" is that sample size alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import gammaln

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import accept, choose, exponentiate
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE, Families, Graph, count_bits
from irm.structure.likelihoods import discrete
from irm.structure.likelihoods.base import Likelihood, Pause
from irm.structure.likelihoods.families import extend_family, graph_score, scores, serves
from irm.structure.likelihoods.mechanisms import Nodes, ProbabilityTable, normalised
from irm.structure.priors.graph_prior import doublings

#: The most cells in one variable's table.
MAX_TABLE = 1 << 16
SAMPLE_SIZES, STEPS = (0.5, 128.0), 2
_FIXED_POINT = 2.0**26
_FEW = 7


@dataclass(frozen=True, eq=False)
class TableData(Families):
    #: See `discrete.padded_columns`.
    codes: Bytes
    unset: Bytes
    #: The same as bits: one set for each state of each variable; variable j's start at `first[j]`.
    masks: Ints
    first: Ints
    natural: Ints
    #: Random keys that name a variable's column as a parent (row 0) and as a child (row 1).
    tags: Ints
    cache: Ints
    #: Scratch: the walk over the parents' states, and what it counts.
    stack: Ints
    cursor: Ints
    counts: Ints


@helper
def count_family(data: TableData, child: int, parents: int) -> int:
    """Count the child's states under each configuration of `data.family` that occurs.

    Fills `data.counts`, and returns the number of configurations.
    """
    masks, stack, first, cursor = data.masks, data.stack, data.first, data.cursor
    words, states = masks.shape[1], first[child + 1] - first[child]
    for word in range(words):
        stack[0, word] = data.natural[child, word]
    level, found = 0, 0
    cursor[0] = 0
    while level >= 0:
        rows = stack[level]
        if level == parents:
            for state in range(states):
                mask, count = masks[first[child] + state], 0
                for word in range(words):
                    count += count_bits(rows[word] & mask[word])
                data.counts[found * states + state] = count
            found += 1
            level -= 1
            continue
        parent = data.family[level]
        state = first[parent] + cursor[level]
        if state == first[parent + 1]:
            level -= 1
            continue
        cursor[level] += 1
        mask, inner, occurs = masks[state], stack[level + 1], 0
        for word in range(words):
            both = rows[word] & mask[word]
            inner[word] = both
            occurs |= both
        if occurs != 0:
            level += 1
            cursor[level] = 0
    return found


@inlined
def _stirling(value: float) -> float:
    """lgamma from `_FEW` up, to 1e-9."""
    inverse = 1.0 / value
    small = inverse * inverse
    series = (1 / 12 - small * (1 / 360 - small / 1260)) * inverse + 0.9189385332046727 - value
    return series + (value - 0.5) * math.log(value)


@inlined
def _rising(start: float, steps: int) -> float:
    product = 1.0
    for step in range(steps):
        product *= start + step
    return product


@helper
def table_score(data: TableData, child: int, parents: int) -> float:
    family = data.family
    cells = states = data.first[child + 1] - data.first[child]
    for place in range(parents):
        cells *= data.first[family[place] + 1] - data.first[family[place]]
        if cells > MAX_TABLE:
            return IMPOSSIBLE
        # One order of summation, so that the score is the same whoever cached it.
        while place > 0 and family[place - 1] > family[place]:
            family[place - 1], family[place] = family[place], family[place - 1]
            place -= 1
    # BDeu: the sample size is shared equally among the cells.
    in_cell, in_row = data.shapes[0] / cells, data.shapes[0] / cells * states
    # Small counts go into a product, which spares most of the logarithms.
    total, product, full_cells, full_rows = 0.0, 1.0, 0, 0
    for number in range(count_family(data, child, parents)):
        rows = 0
        for count in data.counts[number * states : (number + 1) * states]:
            rows += count
            if count < _FEW:
                product *= _rising(in_cell, count)
            else:
                total, full_cells = total + _stirling(in_cell + count), full_cells + 1
            if not 1e-200 < product < 1e200:
                total, product = total + math.log(product), 1.0
        if rows < _FEW:
            product /= _rising(in_row, rows)
        else:
            total, full_rows = total - _stirling(in_row + rows), full_rows + 1
    total += math.log(product) - full_cells * _stirling(in_cell + _FEW)
    total += full_cells * math.log(_rising(in_cell, _FEW))
    return total + full_rows * (_stirling(in_row + _FEW) - math.log(_rising(in_row, _FEW)))


@inlined
def _key(data: TableData, child: int, parents: int) -> int:
    key = data.tags[1, child] ^ int(data.shapes[0] * 1234567890123.0)
    for place in range(parents):
        key ^= data.tags[0, data.family[place]]
    return key


@scores(TableData)
@inlined
def _cached_score(data: TableData, child: int, parents: int) -> float:
    """Chains share the cache without a lock: an entry holds its value and the value XOR the
    key, so one that is half written reads as a miss (Hyatt and Mann 2002)."""
    key = _key(data, child, parents)
    slot = key & (len(data.cache) - 1)
    value = data.cache[slot, 1]
    if data.cache[slot, 0] ^ value != key:
        value = int(table_score(data, child, parents) * _FIXED_POINT)
        data.cache[slot, 0], data.cache[slot, 1] = key ^ value, value
    return value / _FIXED_POINT


@serves(extend_family, TableData)
@helper
def _extend(data: TableData, child: int, parents: int, gains: Floats) -> bool:
    """What the cache holds. Looked up together, its entries do not wait for each other."""
    without, family = _cached_score(data, child, parents), _key(data, child, parents)
    for parent in range(data.tags.shape[1]):
        key = family ^ data.tags[0, parent]
        slot = key & (len(data.cache) - 1)
        value = data.cache[slot, 1]
        gain = value / _FIXED_POINT - without
        gains[parent] = gain if data.cache[slot, 0] ^ value == key else np.nan
    return True


@helper
def _locate(graph: Graph, data: TableData, node: int, row: int) -> tuple[int, float]:
    """The row's configuration of the node's parents: its number and its prior weight."""
    number, weight = 0, data.shapes[0]
    for place in range(graph.degree[node]):
        parent = graph.parents[node, place]
        number = number * (data.first[parent + 1] - data.first[parent]) + data.codes[parent, row]
        weight /= data.first[parent + 1] - data.first[parent]
    return number, weight


@kernel
def _impute(graph: Graph, data: TableData, node: int, rows: Ints, rng: np.random.Generator) -> None:
    """Redraw one variable in these rows."""
    nodes, first = len(graph.degree), data.first
    touched, starts = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    count, cells = 0, 0
    for other in range(nodes):
        if other == node or graph.edge[node, other]:
            # Each configuration has its states' counts, and then their total.
            size = first[other + 1] - first[other] + 1
            for parent in graph.parents[other, : graph.degree[other]]:
                size *= first[parent + 1] - first[parent]
            touched[count], starts[other] = other, cells
            count += 1
            cells += size
    table, states = np.zeros(cells, np.int64), first[node + 1] - first[node]
    weights = np.empty(states)

    def count_row(row: int, step: int) -> None:
        for other in touched[:count]:
            if data.unset[other, row]:
                width = first[other + 1] - first[other]
                start = starts[other] + _locate(graph, data, other, row)[0] * (width + 1)
                table[start + data.codes[other, row]] += step
                table[start + width] += step

    for row in range(data.codes.shape[1]):
        count_row(row, 1)
    for row in rows:
        count_row(row, -1)
        bit = np.int64(1) << (row & 63)
        data.masks[first[node] + data.codes[node, row], row >> 6] ^= bit
        for state in range(states):
            data.codes[node, row], weights[state] = state, 0.0
            for other in touched[:count]:
                if not data.unset[other, row]:
                    continue
                value, width = data.codes[other, row], first[other + 1] - first[other]
                number, weight = _locate(graph, data, other, row)
                start = starts[other] + number * (width + 1)
                chance = table[start + value] + weight / width
                chance /= table[start + width] + weight
                weights[state] += np.log(chance)
        exponentiate(weights, states)
        data.codes[node, row] = choose(weights, states, rng)
        data.masks[first[node] + data.codes[node, row], row >> 6] ^= bit
        count_row(row, 1)


def _as_bits(flags: Bools) -> Ints:
    """Each row of flags as 64-bit words."""
    return np.packbits(flags, axis=1, bitorder="little").view("<i8").astype(np.int64)


def _random_keys(rng: np.random.Generator, shape: tuple[int, ...]) -> Ints:
    return rng.integers(-(2**63), 2**63, size=shape)


@dataclass(frozen=True, eq=False)
class TableLikelihood(Likelihood):
    #: The least and greatest sample size, which is uniform on so many steps to each doubling.
    sample_sizes: tuple[float, float] = SAMPLE_SIZES
    steps: int = STEPS

    name: ClassVar[str] = "table"

    def associations(self) -> Floats:
        return discrete.mutual_information(self.observations)

    def check_required(self, required: Bools) -> None:
        sizes = self.observations.sizes.astype(float)
        for child, name in enumerate(self.observations.names):
            if sizes[child] * sizes[required[:, child]].prod() > MAX_TABLE:
                raise InputError(
                    f"With its required parents, {name}'s table has over {MAX_TABLE:,} cells."
                )

    def new_cache(self) -> Ints:
        return np.zeros((1 << min(22, 12 + len(self.observations.names) // 2), 2), np.int64)

    def blank(self, rng: np.random.Generator) -> Draw:
        # Chains share the keys of complete columns, and so share those columns' cached scores.
        tags = _random_keys(np.random.default_rng(0), (2, len(self.observations.names)))
        tags[:, list(self.gaps)] = _random_keys(rng, (2, len(self.gaps)))
        filled = discrete.guess_missing(self.observations, rng)
        return {"shapes": self.grid[len(self.grid) // 3], "tags": tags, "filled": filled}

    def restore(self, snapshot: Draw, cache: Ints) -> TableData:
        codes, unset = discrete.padded_columns(self.observations, snapshot["filled"])
        sizes, rows = self.observations.sizes, len(self.observations.codes)
        masks = np.concatenate(
            [_as_bits(codes[node] == np.arange(size)[:, None]) for node, size in enumerate(sizes)]
        )
        return TableData(
            family=np.zeros(len(sizes) + 1, np.int64),
            shapes=snapshot["shapes"].copy(),
            codes=codes,
            unset=unset,
            masks=masks,
            first=np.concatenate([[0], np.cumsum(sizes)]),
            natural=_as_bits(unset > 0),
            tags=snapshot["tags"].copy(),
            cache=cache,
            stack=np.zeros((min(len(sizes), 64) + 2, masks.shape[1]), np.int64),
            cursor=np.zeros(len(sizes) + 2, np.int64),
            counts=np.zeros(min((rows + 1) * sizes.max(), MAX_TABLE), np.int64),
        )

    def snapshot(self, data: TableData) -> Draw:
        filled = discrete.filled_cells(self.observations, data.codes)
        return {"shapes": data.shapes.copy(), "tags": data.tags.copy(), "filled": filled}

    def record(self, graph: Graph, data: TableData) -> Draw:
        return {"shapes": data.shapes.copy()}

    def mechanism(
        self, data: TableData, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> ProbabilityTable:
        shape, cell = self.observations.sizes[[*parents, child]], np.zeros(1, np.int32)
        for node, size in zip((*parents, child), shape.tolist(), strict=True):
            cell = cell * size + data.codes[node]
        counts = np.bincount(cell, data.unset[child], shape.prod()).reshape(shape)
        counts += data.shapes[0] / counts.size
        if rng is None:
            return ProbabilityTable(parents, counts / counts.sum(axis=-1, keepdims=True))
        # In logs, since draws of a small shape underflow.
        logs = np.log(rng.gamma(counts + 1)) - rng.exponential(size=counts.shape) / counts
        return ProbabilityTable(parents, normalised(logs))

    def impute(self, graph: Graph, data: TableData, rng: np.random.Generator, pause: Pause) -> None:
        for node, rows in self.gaps.items():
            pause()
            _impute(graph, data, node, rows, rng)
            data.tags[:, node] = _random_keys(rng, (2,))  # its cached scores are stale

    def update(
        self, graph: Graph, data: TableData, rng: np.random.Generator, tally: Tally
    ) -> float:
        """Metropolis to a neighbour on the grid. Whole doublings would each hold a graph of
        their own, between which a chain seldom passes."""
        current, before = data.shapes[0], graph_score(graph, data)
        place = np.abs(self.grid - current).argmin() + (1 if rng.random() < 0.5 else -1)
        if 0 <= place < len(self.grid):
            data.shapes[:] = self.grid[place]
        after = graph_score(graph, data)
        if not accept(after - before, rng):
            data.shapes[0], after = current, before
        tally.add("sample_size", 1, data.shapes[0] != current)
        return after

    def sample_size(self, shapes: Floats) -> float:
        return float(shapes[0])

    @cached_property
    def grid(self) -> Floats:
        return doublings(self.sample_sizes, self.steps)[:, None]

    def exact_family(self, child: int, parents: Ints) -> Floats:
        sizes = self.observations.sizes
        cells = sizes[child] * sizes[parents].prod()
        if cells > MAX_TABLE:
            return np.full(len(self.grid), IMPOSSIBLE)
        counts, share = self.observations.counts(child, parents), self.grid / cells
        in_cells = gammaln(share + counts.ravel()) - gammaln(share)
        share = share * sizes[child]
        in_rows = gammaln(share + counts.sum(axis=1)) - gammaln(share)
        return in_cells.sum(axis=1) - in_rows.sum(axis=1)
