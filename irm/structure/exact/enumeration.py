"""The exact posterior of a few variables, by listing every acyclic graph and set of classes.

It shares no code with the kernels, so the tests can hold each against the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

import numpy as np
from scipy.special import logsumexp, softmax

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED
from irm.structure.data.observations import MISSING
from irm.structure.exact.prior import assignments, log_prior
from irm.structure.problem import Problem

MAX_VARIABLES = 5
MAX_ASSIGNMENTS = 2000
MAX_CLASSIFIED, MAX_COMBINATIONS = 6, 30_000


@dataclass(frozen=True, eq=False)
class Enumeration:
    graphs: Bools
    assignments: Ints
    #: log P(data, graph, classes), by assignment and graph, up to the prior's constant.
    log_joint: Floats
    #: The mean shares of doubt in a learned schema, in the order of `doubt.KINDS`.
    doubt: Floats

    @property
    def probabilities(self) -> Floats:
        return softmax(self.log_joint)


def check_size(variables: int) -> None:
    if variables > MAX_VARIABLES:
        raise InputError(
            f"Exact inference takes at most {MAX_VARIABLES} variables, and there are {variables}. "
            "Leave out --exact to sample instead."
        )


def enumerate_posterior(problem: Problem, others: Sequence[Problem] = ()) -> Enumeration:
    """With `others` that share its prior, their graphs are summed out."""
    problems, prior = sorted([problem, *others], key=lambda one: one.system), problem.prior
    if prior.rates is not None:
        raise InputError(
            "Exact inference cannot use a schema's base rates, strengths and signs. Leave out "
            "--exact to sample instead, or delete base_rate, strength and sign from the schema."
        )
    lists = list(map(_allowed_graphs, problems))
    count, sizes = len(prior.affinity), list(map(len, lists))
    if count > MAX_CLASSIFIED or math.prod(sizes) > MAX_COMBINATIONS:
        raise InputError(
            f"Exact inference on several systems takes at most {MAX_CLASSIFIED} variables and "
            f"{MAX_COMBINATIONS:,} combinations of graphs. Leave out --exact to sample instead."
        )
    if prior.known**count > MAX_ASSIGNMENTS:
        raise InputError(
            f"Exact inference takes at most {MAX_ASSIGNMENTS:,} assignments of variables to the "
            "schema's classes. Leave out --exact to sample instead."
        )
    chosen = np.unravel_index(np.arange(math.prod(sizes)), sizes)
    combined = [graphs[places] for graphs, places in zip(lists, chosen, strict=True)]
    labellings = np.array(list(assignments(prior)))
    priors, doubts = zip(*(log_prior(prior, of, combined) for of in labellings), strict=True)
    replicates = [one.likelihood.replicates() for one in problems]
    subsamples, pooled = max(map(len, replicates)), np.full(np.shape(priors), -np.inf)
    for number in range(subsamples):
        log_joint = np.array(priors)
        for one, own, graphs, places in zip(problems, replicates, lists, chosen, strict=True):
            replicate = replace(one, likelihood=own[number % len(own)])
            log_joint += log_likelihoods(replicate, graphs)[places]
        if log_joint.max() < IMPOSSIBLE / 2:
            raise InputError(
                "No acyclic graph fits the schema, its classes and the edge constraints."
            )
        # Subsamples count equally, however well they fit.
        pooled = np.logaddexp(pooled, log_joint - logsumexp(log_joint))
    if subsamples > 1:
        log_joint = pooled
    doubt = np.tensordot(softmax(log_joint), np.array(doubts), 2)
    elsewhere = tuple(1 + one.system for one in others)
    log_joint = logsumexp(log_joint.reshape(-1, *sizes), axis=elsewhere)
    return Enumeration(lists[problem.system], labellings, log_joint, doubt)


def _allowed_graphs(problem: Problem) -> Bools:
    check_size(problem.nodes)
    problem.likelihood.check_exact()
    if (problem.observations.codes == MISSING).any():
        raise InputError(
            "Exact inference needs complete rows. Leave out --exact to sample instead."
        )
    graphs = acyclic_graphs(problem.nodes)
    keep = ~graphs[:, problem.rule == FORBIDDEN].any(axis=1)
    keep &= graphs[:, problem.rule == REQUIRED].all(axis=1)
    return graphs[keep & (graphs.sum(axis=1).max(axis=1) <= problem.max_parents)]


@cache
def acyclic_graphs(nodes: int) -> Bools:
    upper = np.zeros((1 << math.comb(nodes, 2), nodes, nodes), dtype=bool)
    for bit, (source, target) in enumerate(zip(*np.triu_indices(nodes, 1), strict=True)):
        upper[:, source, target] = np.arange(len(upper)) >> bit & 1
    orders = map(np.array, permutations(range(nodes)))
    every = np.concatenate([upper[:, order[:, None], order] for order in orders])
    keys = every.reshape(len(every), -1) @ (1 << np.arange(nodes**2))
    return every[np.unique(keys, return_index=True)[1]]


def log_likelihoods(problem: Problem, graphs: Bools) -> Floats:
    """log P(data | graph), with all parameters and their hyperparameters integrated out."""
    total = by_hyperparameters(problem, graphs)
    return logsumexp(total, axis=1) - np.log(total.shape[1])


def by_hyperparameters(problem: Problem, graphs: Bools) -> Floats:
    """The same by graph and by row of the likelihood's `grid`."""
    total: Floats = np.zeros(1)
    for child in range(problem.nodes):
        families, which = np.unique(graphs[:, :, child], axis=0, return_inverse=True)
        scores = [problem.likelihood.exact_family(child, np.flatnonzero(f)) for f in families]
        total = total + np.array(scores)[which.ravel()]
    return total
