"""Gibbs on the missing cells, so that every row is used."""

import numpy as np

from irm.compiled.jit import helper, kernel
from irm.compiled.random import choose, exponentiate
from irm.structure.kernels.arrays import Families, Floats, Graph, Ints


@helper
def _locate(graph: Graph, data: Families, node: int, row: int) -> tuple[int, float]:
    """The row's configuration of the node's parents: its number and its prior weight."""
    number, weight = 0, data.shapes[0]
    for place in range(graph.degree[node]):
        parent = graph.parents[node, place]
        number = number * (data.first[parent + 1] - data.first[parent]) + data.codes[parent, row]
        weight /= data.first[parent + 1] - data.first[parent]
    return number, weight


@helper
def _noisy_or(graph: Graph, data: Families, node: int, row: int) -> float:
    failing = 1.0
    for place in range(graph.degree[node]):
        if data.codes[graph.parents[node, place], row]:
            failing *= 1.0 - data.powers[node, graph.parents[node, place]]
    return failing


@kernel
def impute(
    graph: Graph,
    data: Families,
    backgrounds: Floats,
    node: int,
    rows: Ints,
    rng: np.random.Generator,
) -> None:
    """Redraw one variable in these rows. Tables are integrated out; noisy-OR's powers are not."""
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
            cells += 0 if data.noisy_or else size
    table, states = np.zeros(cells, np.int64), first[node + 1] - first[node]
    weights = np.empty(states)

    def count_row(row: int, step: int) -> None:
        for other in touched[: 0 if data.noisy_or else count]:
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
                if data.noisy_or:
                    silent = (1.0 - backgrounds[other]) * _noisy_or(graph, data, other, row)
                    chance = 1.0 - silent if value else silent
                else:
                    number, weight = _locate(graph, data, other, row)
                    start = starts[other] + number * (width + 1)
                    chance = table[start + value] + weight / width
                    chance /= table[start + width] + weight
                weights[state] += np.log(chance)
        exponentiate(weights, states)
        data.codes[node, row] = choose(weights, states, rng)
        data.masks[first[node] + data.codes[node, row], row >> 6] ^= bit
        count_row(row, 1)
