"""The local score: the log likelihood of one variable given a set of parents."""

import math

import numpy as np

from irm.compiled.jit import helper, inlined
from irm.compiled.random import accept
from irm.structure.kernels.arrays import IMPOSSIBLE, Families, Graph, count_bits

_FIXED_POINT = 2.0**26


@helper
def count_family(data: Families, child: int, parents: int) -> int:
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


@helper
def fail_rows(data: Families, child: int, parents: int) -> float:
    """Fill `data.failing` for the causes in `data.family`, and return its mean.

    A row in which the child was set gets 0, and does not count.
    """
    failing, unset, rows = data.failing, data.unset[child], 0
    for row in range(len(failing)):
        failing[row] = unset[row]
        rows += unset[row]
    for place in range(parents):
        cause, power = data.codes[data.family[place]], data.powers[child, data.family[place]]
        for row in range(len(failing)):
            failing[row] *= 1.0 - power * cause[row]
    total = 0.0
    for four in range(len(failing) // 4):
        row = 4 * four
        total += (failing[row] + failing[row + 1]) + (failing[row + 2] + failing[row + 3])
    return total / rows if rows else 1.0


@helper
def noisy_or_fit(data: Families, child: int, background: float) -> float:
    """The log likelihood given `data.failing`, and the background's log prior."""
    if not 0.0 < background < 1.0:
        return IMPOSSIBLE
    chances, failing, effect, unset = (
        data.chances,
        data.failing,
        data.codes[child],
        data.unset[child],
    )
    for row in range(len(chances)):
        silent = (1.0 - background) * failing[row]
        chances[row] = 1.0 - silent if effect[row] >= unset[row] else silent
    total = (data.shapes[0] - 1) * math.log(background)
    total += (data.shapes[1] - 1) * math.log(1.0 - background)
    for block in range(len(chances) // 32):  # one log for 32 rows
        product = 1.0
        for four in range(8):
            row = 32 * block + 4 * four
            product *= (chances[row] * chances[row + 1]) * (chances[row + 2] * chances[row + 3])
        total += math.log(product + 1e-300)
    return total


@helper
def _log_gamma(shape: float, count: int) -> float:
    """lgamma(shape + count) by Stirling's series, to 1e-9, with none of its special cases."""
    value, skipped = shape + count, 1.0
    if count < 7:
        skipped = value * (value + 1) * (value + 2) * (value + 3) * (value + 4) * (value + 5)
        value += 6
    small = 1.0 / (value * value)
    series = (1 / 12 - small * (1 / 360 - small / 1260)) / value + 0.9189385332046727 - value
    return series + (value - 0.5) * math.log(value) - (math.log(skipped) if count < 7 else 0.0)


@helper
def _fresh_score(data: Families, child: int, parents: int) -> float:
    family = data.family
    if data.noisy_or:
        failing = fail_rows(data, child, parents)
        # The background takes up the change of parents; the division is the Jacobian.
        total = noisy_or_fit(data, child, 1.0 - data.silence[child] / failing) - math.log(failing)
        for place in range(parents):
            total += data.bonus[child, family[place]]
        return total

    cells = states = data.first[child + 1] - data.first[child]
    for place in range(parents):
        cells *= data.first[family[place] + 1] - data.first[family[place]]
        if cells > data.max_cells:
            return IMPOSSIBLE
        # One order of summation, so that the score is the same whoever cached it.
        while place > 0 and family[place - 1] > family[place]:
            family[place - 1], family[place] = family[place], family[place - 1]
            place -= 1
    # BDeu: the sample size is shared equally among the cells.
    in_cell, in_row = data.shapes[0] / cells, data.shapes[0] / cells * states
    total, lone, cells_seen, rows_seen = 0.0, 0, 0, 0
    for number in range(count_family(data, child, parents)):
        rows, kinds = 0, 0
        for count in data.counts[number * states : (number + 1) * states]:
            rows += count
            kinds += count > 0
        if rows <= 1:
            lone += rows
            continue
        for count in data.counts[number * states : (number + 1) * states]:
            total += _log_gamma(in_cell, count) if count else 0.0
        total -= _log_gamma(in_row, rows)
        cells_seen += kinds
        rows_seen += 1
    total -= lone * math.log(states)
    return total - cells_seen * math.lgamma(in_cell) + rows_seen * math.lgamma(in_row)


@helper
def family_score(data: Families, child: int, parents: int) -> float:
    """The score of the first so many of `data.family`, whose order it may change.

    Chains share the cache without a lock: an entry holds its value and the value XOR the
    key, so one that is half written reads as a miss (Hyatt and Mann 2002).
    """
    slot, key = 0, 0
    if not data.noisy_or:
        key = data.tags[1, child] ^ int(data.shapes[0] * 1234567890123.0)
        for place in range(parents):
            key ^= data.tags[0, data.family[place]]
        slot = key & (len(data.cache) - 1)
        value = data.cache[slot, 1]
        if data.cache[slot, 0] ^ value == key:
            return value / _FIXED_POINT
    score = _fresh_score(data, child, parents)
    if data.noisy_or:
        return score
    value = int(score * _FIXED_POINT)
    data.cache[slot, 0], data.cache[slot, 1] = key ^ value, value
    return value / _FIXED_POINT


@inlined
def load_family(data: Families, graph: Graph, child: int, without: int) -> int:
    """Copy the child's parents, less one, to `data.family`, and count them."""
    count = 0
    for place in range(graph.degree[child]):
        if graph.parents[child, place] != without:
            data.family[count] = graph.parents[child, place]
            count += 1
    return count


@helper
def update_sample_size(data: Families, graph: Graph, rng: np.random.Generator) -> float:
    """Metropolis that doubles or halves the Dirichlet's sample size. Returns the log likelihood."""
    current, before, after = data.shapes[0], 0.0, 0.0
    proposed = current * (2.0 if rng.random() < 0.5 else 0.5)
    if not data.bounds[0, 0] <= proposed <= data.bounds[0, 1]:
        proposed = current
    for size in (current, proposed):
        data.shapes[0] = size
        before, after = after, 0.0
        for child in range(len(graph.degree)):
            after += family_score(data, child, load_family(data, graph, child, -1))
    if accept(after - before, rng):
        return after
    data.shapes[0] = current
    return before
