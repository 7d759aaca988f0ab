"""Powers for the absent edges, and backgrounds that follow the graph.

An absent edge has a power too, drawn from a proposal density (Carlin and Chib 1995). A graph
move then only switches powers on and off, and can treat noisy-OR like any other local score.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.compiled.jit import helper, kernel
from irm.compiled.random import gamma_in_parts
from irm.structure.arrays import Graph
from irm.structure.likelihoods.families import load_family
from irm.structure.likelihoods.noisy_or.score import MARGIN, Powers, estimate_background
from irm.structure.likelihoods.schema_rates import (
    typical_power,
)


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
        for row in range(len(data.by_row)):
            data.by_row[row, child] = data.codes[child, row]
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
