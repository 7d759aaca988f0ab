"""The direction in which each class's links differ most, for the search to split along.

In a sparse network a node shares few neighbours with anyone, so neither Gibbs sweeps nor
sequential allocation can get a split going. Power iteration can.
"""

import math

import numpy as np

from irm.arrays import Floats, Singles
from irm.blockmodel.model.arrays import Record, State, is_sum
from irm.compiled.jit import helper, kernel


@helper
def _centre(state: State, d: int, vector: Singles, scale: Singles, sums: Floats) -> None:
    """Multiply by `scale`, after taking out what a node shares with its whole class."""
    domain = state.domains[d]
    sums[:] = 0.0
    for node in range(domain["first_node"], domain["stop_node"]):
        sums[state.classes[node], 0] += vector[node] * scale[node]
        sums[state.classes[node], 1] += scale[node]
    for node in range(domain["first_node"], domain["stop_node"]):
        k = state.classes[node]
        vector[node] = (vector[node] - sums[k, 0] / sums[k, 1]) * scale[node]


@helper
def _multiply(
    state: State,
    side: Record,
    view: Record,
    place: int,
    rows: Singles,
    columns: Singles,
    back: bool,
) -> None:
    """Add the view's matrix times `columns` to `rows` or, going forth, its transpose's product."""
    term = state.terms[side["term"]]
    width, real, d = term["arity"] - 1, term["real"], term["domain"][side["position"]]
    for node in range(state.domains[d]["first_node"], state.domains[d]["stop_node"]):
        first, stop = state.starts[view["start"] + node], state.starts[view["start"] + node + 1]
        own, total = rows[node], 0.0
        for entry in range(first, stop):
            other = state.others[np.uint64(view["others"] + entry * width + place)]
            value = state.values[state.cell_of[view["cells"] + entry]] if real else 1.0
            if back:
                total += value * columns[other]
            else:
                columns[other] += value * own
        rows[node] += total


@kernel
def power_step(
    state: State, d: int, vector: Singles, scale: Singles, scratch: Singles, sums: Floats
) -> None:
    """Replace the domain's part of `vector` by its image, of unit length in each class.

    `scale` is one over each node's degree plus the mean, which keeps hubs from taking over.
    """
    domain, image, columns = state.domains[d], scratch[0], scratch[1]
    image[:] = 0.0
    _centre(state, d, vector, scale, sums)
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        for v in range(side["first_view"], side["stop_view"]):
            view = state.views[v]
            for place in range(term["arity"] - 1 if is_sum(term, view) else 0):
                other = term["domain"][place + (place >= side["position"])]
                columns[:] = 0.0
                _multiply(state, side, view, place, vector, columns, False)
                _centre(state, other, columns, scale, sums)
                _multiply(state, side, view, place, image, columns, True)
    _centre(state, d, image, scale, sums)
    sums[:] = 0.0
    for node in range(domain["first_node"], domain["stop_node"]):
        sums[state.classes[node], 0] += float(image[node]) ** 2
    for node in range(domain["first_node"], domain["stop_node"]):
        length = math.sqrt(sums[state.classes[node], 0])
        vector[node] = image[node] / (scale[node] * length) if length > 0.0 else 0.0
