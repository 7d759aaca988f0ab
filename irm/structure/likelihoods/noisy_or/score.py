"""Noisy-OR as a local score.

An absent edge has a power too, drawn from a proposal density (Carlin and Chib 1995). A graph
move then only switches powers on and off, and can treat noisy-OR like any other local score.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bytes, Floats
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES, larger, load, load_bytes, spread, store, total
from irm.compiled.random import gamma_in_parts
from irm.compiled.special import log
from irm.structure.arrays import IMPOSSIBLE, Graph
from irm.structure.likelihoods.families import load_family, scores
from irm.structure.likelihoods.schema_rates import (
    Rated,
    background_shapes,
    edge_tilt,
    rate_tilt,
    typical_power,
)

#: The least and greatest of each shape.
SHAPES = np.array([(1.0, 2.0), (1.0, 32.0), (1.0, 8.0), (1.0, 4.0), (1 / 1024, 4.0)])
MARGIN = 1e-12


@dataclass(frozen=True, eq=False)
class Powers(Rated):
    #: See `discrete.padded_columns`.
    codes: Bytes
    unset: Bytes
    backgrounds: Floats
    #: By child and parent: each power, and its log prior over its proposal density.
    powers: Floats
    bonus: Floats
    #: By child: its background's odds over those of the estimate, which graph moves hold fixed.
    offset: Floats
    #: Scratch, by row and padded to lanes: the chance that no cause prevents, and that none acts.
    unblocked: Floats
    idle: Floats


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


@helper
def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@helper
def _gamma(shape: float, rng: np.random.Generator) -> float:
    draw, boost = gamma_in_parts(shape, rng)
    return draw * math.exp(boost) if boost else draw


@kernel
def open_powers(graph: Graph, data: Powers, likely: Floats, rng: np.random.Generator) -> None:
    """Ready the graph moves. A proposed power is uniform on its `likely` range by the data, or has
    the typical prior. The nearer that is to the posterior, the less a present edge is held by its
    luck, so from few rows it is nearly always the prior, slightly widened."""
    a, b, preventive = data.shapes[2], data.shapes[3], data.shapes[4] / (1.0 + data.shapes[4])
    mean, weight, proposed = typical_power(data, a, b, preventive)
    first, second = 0.3 + 0.7 * mean * weight, 0.3 + 0.7 * (1.0 - mean) * weight
    scale, typical_scale = log_beta(a, b), log_beta(first, second)
    by_data = 0.4 * min(1.0, len(data.idle) / 200) ** 2
    for child in range(len(data.backgrounds)):
        for parent in range(len(data.backgrounds)):
            low, high = likely[child, parent, 0], likely[child, parent, 1]
            if not graph.edge[parent, child]:
                if rng.random() < by_data:
                    draw = low + rng.random() * (high - low)
                else:
                    draw = _gamma(first, rng)
                    draw = min(max(draw / (draw + _gamma(second, rng)), MARGIN), 1.0 - MARGIN)
                    draw *= -1.0 if rng.random() < proposed else 1.0
                data.powers[child, parent] = draw
            power = data.powers[child, parent]
            works, fails = math.log(abs(power)), math.log(1.0 - abs(power))
            density = math.exp((first - 1.0) * works + (second - 1.0) * fails - typical_scale)
            density *= (1.0 - by_data) * (proposed if power < 0 else 1.0 - proposed)
            density += by_data / (high - low) * (low <= power <= high) + 1e-300
            density /= preventive if power < 0 else 1.0 - preventive
            prior = (a - 1.0) * works + (b - 1.0) * fails - scale
            data.bonus[child, parent] = prior - math.log(density)
        hold_offset(data, child, load_family(data, graph, child, child))


@helper
def hold_offset(data: Powers, child: int, parents: int) -> None:
    odds = data.backgrounds[child] / (1.0 - data.backgrounds[child])
    data.offset[child] = odds / estimate_background(data, child, parents)


@helper
def follow_offset(data: Powers, child: int, parents: int) -> None:
    odds = data.offset[child] * estimate_background(data, child, parents)
    data.backgrounds[child] = min(max(odds / (1.0 + odds), 2 * MARGIN), 1.0 - 2 * MARGIN)


@kernel
def close_powers(graph: Graph, data: Powers) -> None:
    """Recover the backgrounds that the graph moves implied."""
    for child in range(len(data.backgrounds)):
        follow_offset(data, child, load_family(data, graph, child, child))
