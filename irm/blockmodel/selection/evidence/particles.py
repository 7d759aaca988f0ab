"""Summing over the partitions of one small network, node by node.

Every partial partition is kept until there are too many. Then the heavy ones stay as they
are and the light ones are thinned without bias (Fearnhead and Clifford 2003).
"""

import math

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper, kernel
from irm.probability.restaurant import log_count, log_opening, log_pull


@helper
def _gain(tables: Floats, links: int, pairs: int, more_links: int, more_pairs: int) -> float:
    after = tables[0, links + more_links] + tables[1, pairs + more_pairs - links - more_links]
    before = tables[0, links] + tables[1, pairs - links]
    return after - tables[2, pairs + more_pairs] - (before - tables[2, pairs])


@helper
def _thin(weights: Floats, count: int, room: int, chosen: Ints, u: float) -> int:
    """Choose at most `room` of the weights, and raise the light survivors to make up the rest."""
    level = 0.0
    while count > room:
        heavy, light = 0, 0.0
        for at in range(count):
            if weights[at] > level > 0.0:
                heavy += 1
            else:
                light += weights[at]
        settled = level > 0.0 and light / (room - heavy) >= level
        level = light / (room - heavy)
        if settled or level == 0.0:
            break
    kept, due = 0, u * level
    for at in range(count):
        if weights[at] <= level:
            due -= weights[at]
            if due >= 0.0:
                continue
            due += level
            weights[at] = level
        if kept < room:
            chosen[kept] = at
            kept += 1
    return kept


@kernel
def sum_partitions(
    cells: Ints,
    directed: bool,
    alpha: float,
    tables: Floats,
    room: int,
    uniforms: Floats,
) -> tuple[float, bool]:
    """The log of an unbiased estimate of the marginal likelihood, and whether it is exact.

    `cells[i, j]` holds (links, observations); self-links count when the diagonal is observed.
    `tables` holds log gamma of a, b and a + b plus 0, 1, 2 and so on.
    """
    nodes = len(cells)
    classes, heirs = np.zeros((room, nodes), np.int64), np.zeros((room, nodes), np.int64)
    log_weights, chosen = np.zeros(room), np.zeros(room, np.int64)
    weights, parent = np.zeros(room * nodes), np.zeros((room * nodes, 2), np.int64)
    # The two rows and columns past the classes hold self-links, and the new node's cells.
    blocks, sizes = np.zeros((nodes + 2, nodes + 2, 2), np.int64), np.zeros(nodes, np.int64)
    own, new = nodes, nodes + 1
    particles, exact = 1, True
    for node in range(nodes):
        children = 0
        for particle in range(particles):
            z, count = classes[particle], 0
            for i in range(node):
                count = max(count, z[i] + 1)
            for k in range(count + 1):
                sizes[k] = 0
                for s in range(2):
                    blocks[own, k, s] = blocks[new, k, s] = blocks[k, new, s] = 0
                    for c in range(count + 1):
                        blocks[k, c, s] = 0
            for i in range(node):
                sizes[z[i]] += 1
                for s in range(2):
                    blocks[own, z[i], s] += cells[i, i, s]
                    blocks[new, z[i], s] += cells[node, i, s]
                    blocks[z[i], new, s] += cells[i, node, s]
                for j in range(node):
                    if j != i and (directed or j < i or z[i] != z[j]):
                        blocks[z[i], z[j], 0] += cells[i, j, 0]
                        blocks[z[i], z[j], 1] += cells[i, j, 1]
            for k in range(count + 1):
                score = log_weights[particle] + (
                    log_pull(sizes[k]) if k < count else log_opening(alpha)
                )
                links, pairs = cells[node, node, 0], cells[node, node, 1]
                score += _gain(tables, blocks[own, k, 0], blocks[own, k, 1], links, pairs)
                for c in range(count):
                    links, pairs = blocks[new, c, 0], blocks[new, c, 1]
                    back_links, back_pairs = blocks[c, new, 0], blocks[c, new, 1]
                    if directed and c == k:
                        links, pairs = links + back_links, pairs + back_pairs
                    elif directed:
                        score += _gain(
                            tables, blocks[c, k, 0], blocks[c, k, 1], back_links, back_pairs
                        )
                    score += _gain(tables, blocks[k, c, 0], blocks[k, c, 1], links, pairs)
                weights[children], parent[children, 0], parent[children, 1] = score, particle, k
                children += 1
        best, total = -math.inf, 0.0
        for child in range(children):
            best = max(best, weights[child])
        for child in range(children):
            weights[child] = math.exp(weights[child] - best)
            total += weights[child]
        if node == nodes - 1:
            return best + math.log(total) + log_count(math.log(alpha), nodes, 0), exact
        exact = exact and children <= room
        particles = _thin(weights, children, room, chosen, uniforms[node])
        for particle in range(particles):
            child = chosen[particle]
            log_weights[particle] = best + math.log(weights[child])
            for i in range(node):
                heirs[particle, i] = classes[parent[child, 0], i]
            heirs[particle, node] = parent[child, 1]
        classes, heirs = heirs, classes
    return 0.0, exact
