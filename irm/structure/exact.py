"""The exact posterior of a few variables, by listing every acyclic graph and set of classes.

It shares no code with the kernels, so the tests can hold each against the other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln, logsumexp, softmax

from irm.errors import InputError
from irm.structure.kernels.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Floats, Ints
from irm.structure.observations import MISSING
from irm.structure.priors import GraphPrior, doublings
from irm.structure.problem import Problem

MAX_VARIABLES = 5
MAX_ASSIGNMENTS = 2000
Graphs = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Enumeration:
    graphs: Graphs
    assignments: Ints
    #: log P(data, graph, classes), by assignment and graph, up to the prior's constant.
    log_joint: Floats

    @property
    def probabilities(self) -> Floats:
        return softmax(self.log_joint)


def check_size(variables: int) -> None:
    if variables > MAX_VARIABLES:
        raise InputError(
            f"Exact inference takes at most {MAX_VARIABLES} variables, and there are {variables}. "
            "Leave out --exact to sample instead."
        )


def enumerate_posterior(problem: Problem) -> Enumeration:
    check_size(problem.nodes)
    problem.likelihood.check_exact()
    if (problem.observations.codes == MISSING).any():
        raise InputError(
            "Exact inference needs complete rows. Leave out --exact to sample instead."
        )
    if problem.prior.known**problem.nodes > MAX_ASSIGNMENTS:
        raise InputError(
            f"Exact inference takes at most {MAX_ASSIGNMENTS:,} assignments of variables to the "
            "schema's classes. Leave out --exact to sample instead."
        )
    graphs = acyclic_graphs(problem.nodes)
    keep = ~graphs[:, problem.rule == FORBIDDEN].any(axis=1)
    keep &= graphs[:, problem.rule == REQUIRED].all(axis=1)
    graphs = graphs[keep & (graphs.sum(axis=1).max(axis=1) <= problem.max_parents)]
    assignments = np.array(list(_assignments(problem.prior, problem.nodes)))
    log_joint = np.array([_log_prior(problem.prior, labels, graphs) for labels in assignments])
    log_joint += log_likelihoods(problem, graphs)
    if log_joint.max() < IMPOSSIBLE / 2:
        raise InputError("No acyclic graph fits the schema, its classes and the edge constraints.")
    return Enumeration(graphs, assignments, log_joint)


@cache
def acyclic_graphs(nodes: int) -> Graphs:
    upper = np.zeros((1 << math.comb(nodes, 2), nodes, nodes), dtype=bool)
    for bit, (source, target) in enumerate(zip(*np.triu_indices(nodes, 1), strict=True)):
        upper[:, source, target] = np.arange(len(upper)) >> bit & 1
    orders = map(np.array, permutations(range(nodes)))
    every = np.concatenate([upper[:, order[:, None], order] for order in orders])
    keys = every.reshape(len(every), -1) @ (1 << np.arange(nodes**2))
    return every[np.unique(keys, return_index=True)[1]]


def _assignments(prior: GraphPrior, nodes: int) -> Iterator[tuple[int, ...]]:
    """New classes are numbered as they first appear or, under `ordered`, in every order."""
    for labels in product(range(prior.known + nodes * prior.can_open), repeat=nodes):
        new = list(dict.fromkeys(label for label in labels if label >= prior.known))
        numbering = sorted(new) if prior.ordered else new
        if numbering == list(range(prior.known, prior.known + len(new))):
            yield labels


def _log_prior(prior: GraphPrior, labels: Ints, graphs: Graphs) -> Floats:
    nodes, known = len(labels), prior.known
    if prior.flat:
        return np.zeros(len(graphs))
    sizes = np.bincount(labels, minlength=known)
    alphas, shapes_a, shapes_b = map(doublings, prior.bounds)
    new = sizes[known:]
    crp = len(new) * np.log(alphas) + gammaln(new).sum()
    crp += (known == 0) * (gammaln(alphas) - gammaln(alphas + nodes))
    total = logsumexp(crp) - prior.ordered * gammaln(len(new) + 1)
    total += prior.size_prior[np.arange(known), sizes[:known]].sum()
    total += prior.affinity[np.arange(nodes), np.minimum(labels, known)].sum()

    grid = np.array(list(product(shapes_a, shapes_b))).T
    scores = np.zeros((len(graphs), grid.shape[1]))
    for source, target in product(np.flatnonzero(sizes), repeat=2):
        block = np.outer(labels == source, labels == target) & ~np.eye(nodes, dtype=bool)
        links, pairs = np.arange(block.sum() + 1)[:, None], block.sum()
        a, b = grid + (
            prior.extra[0, :, source, target, None] if max(source, target) < known else 0
        )
        if a[0] == 0 or (prior.ordered and source >= target):
            table = IMPOSSIBLE * links
        elif b[0] == 0:
            table = IMPOSSIBLE * (pairs - links)
        else:
            table = betaln(a + links, b + pairs - links) - betaln(a, b)
        scores += table[graphs[:, block].sum(axis=1)]
    top = scores.max(axis=1)
    return total + top + np.log(np.exp(scores - top[:, None]).sum(axis=1))


def log_likelihoods(problem: Problem, graphs: Graphs) -> Floats:
    """log P(data | graph), with all parameters and their hyperparameters integrated out."""
    total = by_hyperparameters(problem, graphs)
    return logsumexp(total, axis=1) - np.log(total.shape[1])


def by_hyperparameters(problem: Problem, graphs: Graphs) -> Floats:
    """The same by graph and by row of the likelihood's `grid`."""
    total: Floats = np.zeros(1)
    for child in range(problem.nodes):
        families, which = np.unique(graphs[:, :, child], axis=0, return_inverse=True)
        scores = [problem.likelihood.exact_family(child, np.flatnonzero(f)) for f in families]
        total = total + np.array(scores)[which.ravel()]
    return total
