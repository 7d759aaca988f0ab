"""Summing or maximising over the classes of a graph's nodes, one node at a time.

Partial assignments that no later node can tell apart are merged, so the sum is exact whenever
few enough distinct ones remain. Past that they are resampled, which keeps the sum unbiased.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.probability.beta_binomial import log_marginal

MAX_WORK = 10_000_000
MAX_NODES = 5000


@dataclass(frozen=True, eq=False)
class BlockTerms:
    """The factors of P(one relation's edges | classes), as logs."""

    directed: bool
    #: By block, for a link and for none. With `shapes`, they are added to its Beta-binomial.
    link: Floats
    gap: Floats
    shapes: tuple[Floats, Floats] | None

    def blocks(self, links: Floats, pairs: Floats) -> Floats:
        """By block. The last two axes run over source and target classes."""
        gaps = pairs - links
        score = np.where(links > 0, self.link, 0) * links + np.where(gaps > 0, self.gap, 0) * gaps
        if self.shapes is not None:
            score = score + log_marginal(*self.shapes, links, gaps)
        return score

    def edges(self, links: Floats, sizes: Ints) -> Floats:
        """log P(edges | classes), from counts of links by source and target class."""
        same = np.eye(sizes.shape[-1])
        pairs = sizes[..., :, None] * (sizes[..., None, :] - same)
        if self.directed:
            return self.blocks(links, pairs).sum(axis=(-2, -1))
        links = links + np.swapaxes(links, -2, -1)
        return np.triu(self.blocks(links / (1 + same), pairs / (1 + same))).sum(axis=(-2, -1))


@dataclass(frozen=True, eq=False)
class Terms:
    """The factors of P(graph, classes), as logs.

    A graph is given as one for each relation, with the nodes 0, 1, 2 and so on and no self-links.
    """

    #: By class and size.
    sizes: Floats
    #: By node and class.
    nodes: Floats
    relations: Sequence[BlockTerms]

    def edges(self, links: Floats, sizes: Ints) -> Floats:
        """log P(edges | classes), from counts of links by relation, source and target class."""
        each = [own.edges(links[..., r, :, :], sizes) for r, own in enumerate(self.relations)]
        return np.sum(each, axis=0)

    def score(self, graphs: Sequence[nx.Graph], labels: Ints) -> float:
        count = len(self.sizes)
        links = [np.bincount(labels[_ends(own)] @ (count, 1), minlength=count**2) for own in graphs]
        sizes = np.bincount(labels, minlength=count)
        total = self.sizes[np.arange(count), sizes].sum()
        total += self.nodes[np.arange(len(labels)), labels].sum()
        return float(total + self.edges(np.array(links, float).reshape(-1, count, count), sizes))


def _ends(graph: nx.Graph) -> Ints:
    return np.array(graph.edges, dtype=np.int64).reshape(-1, 2)


@dataclass(frozen=True)
class AssignmentSearch:
    log_total: float
    #: The best assignment, when maximising.
    labels: Ints
    #: False if any partial assignment was given up.
    exact: bool


def search(
    graphs: Sequence[nx.Graph], terms: Terms, rng: np.random.Generator | None
) -> AssignmentSearch:
    """Sum, resampling with `rng` if need be; or, without one, maximise by a beam search."""
    nodes, count = terms.nodes.shape
    work = max(nodes, 1) * count**3 * len(graphs)
    if nodes > MAX_NODES or work > 20 * MAX_WORK:
        raise InputError(
            f"{nodes:,} nodes and {count} classes are too many to search. Give the nodes' classes."
        )
    # A learned schema rules nothing out, so its states never collapse and each costs more.
    learned = terms.relations[0].shapes is not None
    width = max(MAX_WORK // work // (8 if learned else 1), 4)
    either = reduce(nx.compose, [graph.to_undirected(as_view=True) for graph in graphs])
    order = _order(either)
    place = np.argsort(order)
    last_needed = np.array([max(place[list(either[n])], default=-1) for n in range(nodes)])
    allowed = _allowed(graphs, terms)
    # Later nodes can still correct a class size, so states are ranked without that term.
    hoped = np.where(terms.sizes > -1e5, terms.sizes, 0.0)
    hoped += np.minimum(np.maximum.accumulate(terms.sizes[:, ::-1], axis=1)[:, ::-1] + 1e5, 0)

    labels = np.zeros((1, nodes), np.int16)
    sizes, links = np.zeros((1, count), np.int64), np.zeros((1, len(graphs), count, count))
    weight, exact = np.zeros(1), True  # all that is not a function of `sizes` and `links`
    for step, node in enumerate(order):
        options = np.flatnonzero(allowed[node])
        parent, label = (
            np.repeat(np.arange(len(weight)), len(options)),
            np.tile(options, len(weight)),
        )
        labels, sizes, links = labels[parent], sizes[parent], links[parent]
        rows, weight = np.arange(len(parent)), weight[parent] + terms.nodes[node, label]
        labels[:, node] = label
        sizes[rows, label] += 1
        for relation, graph in enumerate(graphs):
            for other in graph[node]:
                if place[other] < step:
                    links[rows, relation, label, labels[:, other]] += 1
            for other in graph.pred[node] if graph.is_directed() else ():
                if place[other] < step:
                    links[rows, relation, labels[:, other], label] += 1
        fixed = terms.edges(links, sizes) + hoped[np.arange(count), sizes].sum(axis=1)
        value = weight + fixed
        frontier = labels[:, (place <= step) & (last_needed > step)]
        remembered = links.reshape(len(rows), len(graphs) * count**2)[:, : None if learned else 0]
        kept, value = _merge(np.hstack([sizes, frontier, remembered]), value, rng is None)
        if len(kept) == 0:
            return AssignmentSearch(-np.inf, np.zeros(nodes, np.int64), exact)
        if len(kept) > width:
            chosen, value = _thin(value, width, rng)
            kept, exact = kept[chosen], False
        labels, sizes, links, weight = labels[kept], sizes[kept], links[kept], value - fixed[kept]
    value = weight + terms.edges(links, sizes) + terms.sizes[np.arange(count), sizes].sum(axis=1)
    return AssignmentSearch(float(logsumexp(value)), labels[value.argmax()].astype(np.int64), exact)


def _order(graph: nx.Graph) -> list[int]:
    """Breadth first, which keeps few assigned nodes waiting for a neighbour."""
    return list(nx.utils.reverse_cuthill_mckee_ordering(graph))[::-1]


def _allowed(graphs: Sequence[nx.Graph], terms: Terms) -> Bools:
    """By node, the classes that leave each of its neighbours some class."""
    allowed, ends = np.isfinite(terms.nodes), [_ends(graph).T for graph in graphs]
    while True:
        before = allowed.sum()
        for (sources, targets), own in zip(ends, terms.relations, strict=True):
            arcs = np.isfinite(own.link)
            np.logical_and.at(allowed, sources, allowed[targets] @ arcs.T)
            np.logical_and.at(allowed, targets, allowed[sources] @ arcs)
        if allowed.sum() == before:
            return allowed


def _merge(keys: Floats, value: Floats, maximise: bool) -> tuple[NDArray[np.intp], Floats]:
    """The best possible row for each key, with the key's total or its greatest value."""
    rows = np.argsort(-value, kind="stable")[: np.isfinite(value).sum()]
    packed = np.ascontiguousarray(keys[rows], dtype=np.int32)
    texts = packed.view(f"V{4 * keys.shape[1]}").ravel()
    _, first, group = np.unique(texts, return_index=True, return_inverse=True)
    best = value[rows[first]]
    if not maximise and len(rows):
        best = best + np.log(np.bincount(group, np.exp(value[rows] - best[group])))
    return rows[first], best


def _thin(
    value: Floats, width: int, rng: np.random.Generator | None
) -> tuple[NDArray[np.intp], Floats]:
    """Priority sampling (Duffield, Lund and Thorup 2007), or simply the best."""
    priority = value if rng is None else value - np.log1p(-rng.random(len(value)))
    ranked = np.argsort(-priority, kind="stable")
    chosen = ranked[:width]
    return chosen, value[chosen] if rng is None else np.maximum(
        value[chosen], priority[ranked[width]]
    )
