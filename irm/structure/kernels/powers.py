"""The parameters of noisy-OR: one power for each edge, and one background for each variable.

An absent edge has a power too, drawn from a proposal density (Carlin and Chib 1995). A graph
move then only switches powers on and off, and can treat noisy-OR like any other local score.
"""

import math

import numpy as np

from irm.compiled.jit import helper, kernel
from irm.compiled.random import accept, below
from irm.structure.kernels.arrays import Families, Floats, Graph
from irm.structure.kernels.families import fail_rows, load_family, noisy_or_fit

_EDGE = 1e-12


@helper
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@helper
def _log_kernel(value: float, a: float, b: float) -> float:
    return (a - 1.0) * math.log(value) + (b - 1.0) * math.log(1.0 - value)


@kernel
def open_powers(
    graph: Graph, data: Families, backgrounds: Floats, likely: Floats, rng: np.random.Generator
) -> None:
    """Ready the graph moves. A proposed power is uniform: on its `likely` range by the data, on
    the prior's central range, or now and then on 0 to 1."""
    a, b = data.shapes[2], data.shapes[3]
    scale, mean = _log_beta(a, b), a / (a + b)
    reach = math.sqrt(3 * mean * (1 - mean) / (a + b + 1))
    bottom, top = max(mean - reach, _EDGE), min(mean + reach, 1.0 - _EDGE)
    for child in range(len(backgrounds)):
        for parent in range(len(backgrounds)):
            low, high = likely[child, parent, 0], likely[child, parent, 1]
            if not graph.edge[parent, child]:
                draw, which = min(max(rng.random(), _EDGE), 1.0 - _EDGE), rng.random()
                if which < 0.3:
                    draw = low + draw * (high - low)
                elif which < 0.9:
                    draw = bottom + draw * (top - bottom)
                data.powers[child, parent] = draw
            power = data.powers[child, parent]
            density = 0.1 + 0.3 / (high - low) * (low <= power <= high)
            density += 0.6 / (top - bottom) * (bottom <= power <= top)
            data.bonus[child, parent] = _log_kernel(power, a, b) - scale - math.log(density)
        failing = fail_rows(data, child, load_family(data, graph, child, child))
        data.silence[child] = (1.0 - backgrounds[child]) * failing


@kernel
def close_powers(graph: Graph, data: Families, backgrounds: Floats) -> None:
    """Recover the backgrounds that the graph moves implied."""
    for child in range(len(backgrounds)):
        failing = fail_rows(data, child, load_family(data, graph, child, child))
        backgrounds[child] = min(max(1.0 - data.silence[child] / failing, _EDGE), 1.0 - _EDGE)


@kernel
def update_powers(
    graph: Graph, data: Families, backgrounds: Floats, rng: np.random.Generator
) -> float:
    """Metropolis on each parameter's logit, and then on the shapes of their two Beta priors.

    Returns the log likelihood.
    """
    shapes, bounds, total = data.shapes, data.bounds, 0.0
    rows = len(data.failing)
    for child in range(len(backgrounds)):
        parents = load_family(data, graph, child, child)
        fail_rows(data, child, parents)
        current = noisy_or_fit(data, child, backgrounds[child])
        for step in range(2 * (parents + 1)):
            is_power = step // 2 < parents
            values = data.powers[child] if is_power else backgrounds
            place = data.family[step // 2] if is_power else child
            # Strides from 4 down to the posterior's width, whatever the number of rows.
            stride = 8.0 * (rng.random() - 0.5) * (16.0 / rows) ** (0.5 * rng.random())
            old = values[place]
            new = old / (old + (1.0 - old) * math.exp(stride))
            if not _EDGE < new < 1.0 - _EDGE:
                continue
            values[place] = new
            fail_rows(data, child, parents)
            score = noisy_or_fit(data, child, backgrounds[child])
            a, b = (shapes[2] + 1.0, shapes[3] + 1.0) if is_power else (2.0, 2.0)
            if accept(score - current + _log_kernel(new, a, b) - _log_kernel(old, a, b), rng):
                current = score
            else:
                values[place] = old
        total += current - _log_kernel(backgrounds[child], shapes[0], shapes[1])

    for first in (0, 2):
        count, logs, complements = 0, 0.0, 0.0
        for child in range(len(backgrounds)):
            for place in range(graph.degree[child] if first else 1):
                value = backgrounds[child]
                if first:
                    value = data.powers[child, graph.parents[child, place]]
                count += 1
                logs += math.log(value)
                complements += math.log(1.0 - value)
        for _ in range(3):
            a, b = shapes[first], shapes[first + 1]
            new_a = a * 2.0 ** (below(3, rng) - 1.0)
            new_b = b * 2.0 ** (below(3, rng) - 1.0)
            gain = (new_a - a) * logs + (new_b - b) * complements
            gain -= count * (_log_beta(new_a, new_b) - _log_beta(a, b))
            inside = bounds[first, 0] <= new_a <= bounds[first, 1]
            inside = inside and bounds[first + 1, 0] <= new_b <= bounds[first + 1, 1]
            if inside and accept(gain, rng):
                shapes[first], shapes[first + 1] = new_a, new_b
    return total
