"""Noisy-OR as a local score, given a power for every edge, present or not."""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bytes, Floats
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, larger, largest, load, load_bytes, spread, store, total
from irm.compiled.special import log
from irm.structure.arrays import IMPOSSIBLE
from irm.structure.likelihoods.families import extend_family, role_score, scores, serves
from irm.structure.likelihoods.schema_rates import (
    Rated,
    background_shapes,
    edge_tilt,
    rate_tilt,
    rate_tilts,
)

#: The least and greatest of each shape.
SHAPES = np.array([(1.0, 2.0), (1.0, 32.0), (1.0, 8.0), (1.0, 4.0), (1 / 1024, 4.0)])
MARGIN = 1e-12
#: With more rows, a single score fills its lanes well enough.
MOST_ROWS = 128


@dataclass(frozen=True, eq=False)
class Powers(Rated):
    #: See `discrete.padded_columns`.
    codes: Bytes
    unset: Bytes
    #: One number: the greatest odds of a preventive edge.
    most_odds: Floats
    backgrounds: Floats
    #: By child and parent: each power, and its log prior over its proposal density.
    powers: Floats
    bonus: Floats
    #: By child: its background's odds over those of the estimate, which graph moves hold fixed.
    offset: Floats
    #: Scratch, by row and padded to lanes: the chance that no cause prevents, and that none acts.
    unblocked: Floats
    idle: Floats
    #: For `_extend`: `codes` by row and variable, and by variable the size of a power and how
    #: much of it blocks. Variables are padded to lanes, and there are no rows if it is not used.
    by_row: Floats
    sizes: Floats


@helper
def estimate_background(data: Powers, child: int, parents: int) -> float:
    """Fill the scratch for the causes in `data.family`, and return the odds of a rough posterior
    mean of the background: the method of moments, shrunk toward the prior mean.

    A row in which the child was set gets 0, and does not count.
    """
    a, b = background_shapes(data, child)
    mean, rows = a / (a + b), data.codes.shape[1]
    excess, idles, variances = spread(0.0), spread(0.0), spread(0.0)
    for start in range(0, len(data.idle), LANES):
        unblocked = unset = load_bytes(data.unset, child * rows + start)
        failing = spread(1.0)
        for place in range(parents):
            power = data.powers[child, data.family[place]]
            fails = 1.0 - abs(power) * load_bytes(data.codes, data.family[place] * rows + start)
            if power < 0:
                unblocked = unblocked * fails
            else:
                failing = failing * fails
        idle = failing * unblocked
        store(data.unblocked, start, unblocked)
        store(data.idle, start, idle)
        chance = unblocked - (1.0 - mean) * idle
        excess = excess + (load_bytes(data.codes, child * rows + start) * unset - chance)
        idles, variances = idles + idle, variances + chance * (1.0 - chance)
    room, prior = total(idles), mean * (1.0 - mean) / (a + b + 1.0)
    estimate = mean + prior * room * total(excess) / (prior * room * room + total(variances) + 1e-9)
    least = a / (a + b + room)
    estimate = min(max(estimate, least), 1.0 - b / (a + b + room))
    return estimate / (1.0 - estimate)


@helper
def log_likelihood(data: Powers, child: int, background: float) -> float:
    """After `estimate_background`."""
    logs, product, first = 0.0, spread(1.0), child * data.codes.shape[1]
    for start in range(0, len(data.idle), LANES):
        seen = load_bytes(data.codes, first + start) * load_bytes(data.unset, first + start)
        chance = load(data.unblocked, start) - (1.0 - background) * load(data.idle, start)
        product = product * ((1.0 - seen) + (2.0 * seen - 1.0) * chance)
        if start & 127 == 120:  # one logarithm for many rows, before they can underflow
            logs, product = logs + total(log(larger(product, 1e-300))), spread(1.0)
    return logs + total(log(larger(product, 1e-300)))


@helper
def log_fit(data: Powers, child: int, odds: float) -> float:
    """The log likelihood, and the log prior density of the background's logit."""
    background = odds / (1.0 + odds)
    if not MARGIN < background < 1.0 - MARGIN:
        return IMPOSSIBLE
    present, absent = math.log(background), math.log(1.0 - background)
    prior = data.shapes[0] * present + data.shapes[1] * absent
    return log_likelihood(data, child, background) + prior + rate_tilt(data, child, present, absent)


@scores(Powers)
@helper
def _score(data: Powers, child: int, parents: int) -> float:
    """The background follows its estimate, which shifts its logit and so needs no Jacobian."""
    score = log_fit(data, child, data.offset[child] * estimate_background(data, child, parents))
    for place in range(parents):
        parent = data.family[place]
        score += data.bonus[child, parent] + edge_tilt(
            data, child, parent, data.powers[child, parent]
        )
    return score


@serves(role_score, Powers)
@inlined
def _role_score(data: Powers, child: int, parent: int) -> float:
    return edge_tilt(data, child, parent, data.powers[child, parent])


@inlined
def _with_cause(data: Powers, start: int, row: int) -> tuple[Lanes, Lanes]:
    """The row's `unblocked` and `idle`, with each of these variables as a further cause."""
    width = data.by_row.shape[1]
    present = load(data.by_row, row * width + start)
    unblocked = data.unblocked[row] * (1.0 - load(data.sizes, width + start) * present)
    return unblocked, data.idle[row] * (1.0 - load(data.sizes, start) * present)


@inlined
def _backgrounds(data: Powers, child: int, start: int) -> Lanes:
    """As `estimate_background`, moved by the offset."""
    a, b = background_shapes(data, child)
    mean, excess, room, variances = a / (a + b), spread(0.0), spread(0.0), spread(0.0)
    for row in range(len(data.by_row)):
        unblocked, idle = _with_cause(data, start, row)
        chance = unblocked - (1.0 - mean) * idle
        excess = excess + (float(data.codes[child, row] * data.unset[child, row]) - chance)
        room, variances = room + idle, variances + chance * (1.0 - chance)
    prior, share = mean * (1.0 - mean) / (a + b + 1.0), 1.0 / (a + b + room)
    estimate = mean + prior * room * excess / (prior * room * room + variances + 1e-9)
    absent = larger(1.0 - larger(estimate, a * share), b * share)
    present = data.offset[child] * (1.0 - absent)
    return present / (present + absent)


@serves(extend_family, Powers)
@helper
def _extend(data: Powers, child: int, parents: int, gains: Floats) -> bool:
    """From few rows, a single score is mostly divisions and logarithms that wait for each other.
    So here the lanes hold further parents, and not rows."""
    if len(data.by_row) == 0:
        return False
    without = log_fit(data, child, data.offset[child] * estimate_background(data, child, parents))
    for parent in range(len(data.backgrounds)):
        power = data.powers[child, parent]
        data.sizes[0, parent], data.sizes[1, parent] = abs(power), max(-power, 0.0)
        gains[parent] = data.bonus[child, parent] - without
    for start in range(0, len(gains), LANES):
        background = _backgrounds(data, child, start)
        if largest(larger(background, 1.0 - background)) >= 1.0 - MARGIN:
            return False
        logs, product = load(gains, start), spread(1.0)
        for row in range(len(data.by_row)):
            unblocked, idle = _with_cause(data, start, row)
            chance = unblocked - (1.0 - background) * idle
            seen = float(data.codes[child, row] * data.unset[child, row])
            product = product * ((1.0 - seen) + (2.0 * seen - 1.0) * chance)
            if row & 15 == 15:
                logs, product = logs + log(larger(product, 1e-300)), spread(1.0)
        present, absent = log(background), log(1.0 - background)
        logs = logs + log(larger(product, 1e-300)) + rate_tilts(data, child, present, absent)
        store(gains, start, logs + data.shapes[0] * present + data.shapes[1] * absent)
    return without > IMPOSSIBLE / 2
