"""The prior of every assignment and set of graphs, by code that no kernel shares."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import gammaln, logsumexp

from irm.arrays import Bools, Floats, Ints
from irm.probability.beta_binomial import log_marginal
from irm.structure.arrays import IMPOSSIBLE
from irm.structure.priors import schema_mixture
from irm.structure.priors.graph_prior import GraphPrior, doublings

#: By combination of graphs, source and target.


def assignments(prior: GraphPrior) -> Iterator[tuple[int, ...]]:
    """New classes are numbered as they first appear or, under `ordered`, in every order."""
    nodes = len(prior.affinity)
    for labels in product(range(prior.known + nodes * prior.can_open), repeat=nodes):
        new = list(dict.fromkeys(label for label in labels if label >= prior.known))
        numbering = sorted(new) if prior.ordered else new
        if numbering == list(range(prior.known, prior.known + len(new))):
            yield labels


def log_prior(prior: GraphPrior, labels: Ints, graphs: Sequence[Bools]) -> tuple[Floats, Floats]:
    """For each combination, of one graph from each system: the log prior up to a constant, and
    the mean shares of doubt in classes and in arcs."""
    nodes, known, said = len(labels), prior.known, prior.doubtful
    doubts = np.zeros((len(graphs[0]), 2))
    if prior.flat:
        return np.zeros(len(graphs[0])), doubts
    sizes, rows = np.bincount(labels, minlength=known), np.minimum(labels, known)
    alphas, shapes_a, shapes_b = map(doublings, prior.bounds)
    new = sizes[known:]
    crp = len(new) * np.log(alphas) + gammaln(new).sum()
    crp += (known == 0) * (gammaln(alphas) - gammaln(alphas + nodes))
    total = logsumexp(crp) - prior.ordered * gammaln(len(new) + 1)
    total += prior.affinity[np.arange(nodes), rows].sum() + _own_pasts(prior, graphs)
    if said:
        recalled = said.recalled[np.arange(nodes), rows]
        by_share = schema_mixture.tempered(recalled, schema_mixture.SHARES[:, None]).sum(axis=1)
        by_share, doubts[:, 0] = _over_shares(by_share + schema_mixture.log_prior(said.doubt))
        total += by_share

    # The last axis runs over a and b or, since a schema fixes those, over the shares of doubt.
    def either(holds: Floats, otherwise: Floats) -> Floats:
        return (
            otherwise + schema_mixture.tempered(holds - otherwise, schema_mixture.SHARES)
            if said
            else holds
        )

    grid = np.array(list(product(shapes_a, shapes_b))).T
    scores = np.zeros((len(doubts), 1)) + (
        schema_mixture.log_prior(said.doubt) if said else 0 * grid[0]
    )
    tables = prior.size_prior, said.plain_sizes if said else prior.size_prior
    scores += either(*(table[np.arange(known), sizes[:known]].sum() for table in tables))
    used: list[int] = np.flatnonzero(sizes).tolist()
    for label, column in product(used, prior.attributes.codes.T):
        options = prior.attribute_shapes[[min(label, known), known]]
        scores += either(*(_values(prior, column[labels == label], shapes) for shapes in options))
    for layer, source, target in product(range(len(prior.extra)), used, used):
        found, pairs = np.zeros(len(scores), np.int64), 0
        for placement, edges in zip(prior.placements.graphs, graphs, strict=True):
            of = labels[placement.variable]
            block = np.outer(of == source, of == target) & (placement.layer == layer)
            found, pairs = found + edges[:, block].sum(axis=1), pairs + block.sum()
        extra = prior.extra[layer, :, source, target, None] if max(source, target) < known else 0
        links, (a, b) = np.arange(pairs + 1)[:, None], grid + extra
        if a[0] == 0 or (prior.ordered and source >= target):
            table = IMPOSSIBLE * links
        elif b[0] == 0:
            table = IMPOSSIBLE * (pairs - links)
        else:
            table = _block(links, pairs, a, b)
            table = either(table, _block(links, pairs, *grid)) if said else table
        scores += table[found]
    if not said:
        return total + logsumexp(scores, axis=1), doubts
    by_graph, doubts[:, 1] = _over_shares(scores)
    return total + by_graph, doubts


def _block(links: Ints, pairs: int, a: Floats | float, b: Floats | float) -> Floats:
    return log_marginal(a, b, links, pairs - links)


def _over_shares(scores: Floats) -> tuple[Floats, Floats]:
    total = logsumexp(scores, axis=-1, keepdims=True)
    return total[..., 0], np.exp(scores - total) @ schema_mixture.SHARES


def _own_pasts(prior: GraphPrior, graphs: Sequence[Bools]) -> Floats:
    total = np.zeros(len(graphs[0]))
    for placement, edges in zip(prior.placements.graphs, graphs, strict=True):
        for past in placement.own_past:
            total += _block(edges[:, past, np.arange(len(past))].sum(axis=1), len(past), 1, 1)
    return total


def _values(prior: GraphPrior, codes: Ints, shapes: Floats) -> Floats:
    """The Dirichlet-multinomial of one attribute in one class."""
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    if not len(values) or shapes[values[0]] == 0:
        return np.zeros(1)
    weight = shapes[prior.attributes.owner == prior.attributes.owner[values[0]]].sum()
    total = (gammaln(shapes[values] + counts) - gammaln(shapes[values])).sum(keepdims=True)
    return total + gammaln(weight) - gammaln(weight + counts.sum())
