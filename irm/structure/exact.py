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

from irm import noisy_or
from irm.errors import InputError
from irm.structure.kernels.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Floats, Ints
from irm.structure.observations import MISSING
from irm.structure.priors import GraphPrior, doublings
from irm.structure.problem import MAX_TABLE, NOISY_OR_SHAPES, Problem

MAX_VARIABLES, MAX_NOISY_OR_VARIABLES, MAX_NOISY_OR_ROWS = 5, 4, 100
MAX_ASSIGNMENTS = 2000
_QUADRATURE_POINTS = 40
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


def check_size(variables: int, rows: int, noisy: bool) -> None:
    if variables > MAX_VARIABLES:
        raise InputError(
            f"Exact inference takes at most {MAX_VARIABLES} variables, and there are {variables}. "
            "Leave out --exact to sample instead."
        )
    if noisy and (variables > MAX_NOISY_OR_VARIABLES or rows > MAX_NOISY_OR_ROWS):
        raise InputError(
            f"Exact inference under noisy-OR takes at most {MAX_NOISY_OR_VARIABLES} variables and "
            f"{MAX_NOISY_OR_ROWS} rows. Leave out --exact to sample instead."
        )


def enumerate_posterior(problem: Problem) -> Enumeration:
    check_size(problem.nodes, len(problem.observations.codes), problem.noisy_or)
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
        numbering = sorted(new) if prior.kind == "ordered" else new
        if numbering == list(range(prior.known, prior.known + len(new))):
            yield labels


def _log_prior(prior: GraphPrior, labels: Ints, graphs: Graphs) -> Floats:
    nodes, known = len(labels), prior.known
    if prior.kind == "uniform":
        return np.zeros(len(graphs))
    sizes = np.bincount(labels, minlength=known)
    alphas, shapes_a, shapes_b = map(doublings, prior.bounds)
    new = sizes[known:]
    crp = len(new) * np.log(alphas) + gammaln(new).sum()
    crp += (known == 0) * (gammaln(alphas) - gammaln(alphas + nodes))
    total = logsumexp(crp) - (prior.kind == "ordered") * gammaln(len(new) + 1)
    total += prior.size_prior[np.arange(known), sizes[:known]].sum()
    total += prior.affinity[np.arange(nodes), np.minimum(labels, known)].sum()

    grid = np.array(list(product(shapes_a, shapes_b))).T
    scores = np.zeros((len(graphs), grid.shape[1]))
    for source, target in product(np.flatnonzero(sizes), repeat=2):
        block = np.outer(labels == source, labels == target) & ~np.eye(nodes, dtype=bool)
        links, pairs = np.arange(block.sum() + 1)[:, None], block.sum()
        a, b = grid + (prior.extra[:, source, target, None] if max(source, target) < known else 0)
        if a[0] == 0 or (prior.kind == "ordered" and source >= target):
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
    total: Floats = np.zeros(1)
    for child in range(problem.nodes):
        families, which = np.unique(graphs[:, :, child], axis=0, return_inverse=True)
        scores = [_family(problem, child, np.flatnonzero(family)) for family in families]
        total = total + np.array(scores)[which.ravel()]
    return logsumexp(total, axis=1) - np.log(total.shape[1])


def _family(problem: Problem, child: int, parents: Ints) -> Floats:
    """One score for each setting of the hyperparameters."""
    observations, sizes = problem.observations, problem.observations.sizes
    sample_sizes, cells = doublings(problem.sample_sizes), sizes[child] * sizes[parents].prod()
    if cells > MAX_TABLE:
        return np.full(len(sample_sizes), IMPOSSIBLE)
    counts = observations.counts(child, parents)
    if problem.noisy_or:
        return _noisy_or_family(counts)
    share = sample_sizes[:, None] / cells
    in_cells = gammaln(share + counts.ravel()) - gammaln(share)
    share = share * sizes[child]
    in_rows = gammaln(share + counts.sum(axis=1)) - gammaln(share)
    return in_cells.sum(axis=1) - in_rows.sum(axis=1)


def _noisy_or_family(counts: Ints) -> Floats:
    """Gauss-Legendre. The integrand is a polynomial, so up to 47 rows this is exact."""
    parents, grids = len(counts).bit_length() - 1, [doublings(b) for b in NOISY_OR_SHAPES]
    likelihood, rules = np.zeros(1), []
    for a_values, b_values in [grids[:2], *[grids[2:]] * parents]:
        degree = counts.sum() + a_values[-1] + b_values[-1] - 2
        points, weights = np.polynomial.legendre.leggauss(
            min(_QUADRATURE_POINTS, int(degree) // 2 + 1)
        )
        x, (a, b) = (points[:, None] + 1) / 2, np.array(list(product(a_values, b_values))).T
        density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b))
        rules.append((noisy_or.log_failure(x[:, 0]), density * weights[:, None] / 2))
    background, *powers = np.meshgrid(*(rule[0] for rule in rules), indexing="ij", sparse=True)
    for causes, (absent, present) in zip(product((0, 1), repeat=parents), counts, strict=True):
        silent = background + sum(power for power, on in zip(powers, causes, strict=True) if on)
        likelihood = likelihood + noisy_or.log_likelihood(silent, present, absent)
    top, settings = likelihood.max(), len(grids[2]) * len(grids[3])
    mass = np.tensordot(rules[0][1], np.exp(likelihood - top), (0, 0))[..., None] * np.ones(
        settings
    )
    for _, weights in rules[1:]:
        mass = (mass * weights).sum(axis=-2)
    return top + np.log(mass.ravel())
