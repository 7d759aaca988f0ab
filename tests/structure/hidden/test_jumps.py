"""Births and deaths against a posterior that lists every graph and sums over the hidden columns."""

import math
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, gammaln, logsumexp
from scipy.stats import multivariate_t

import irm
from irm.chains.chain import TypedGenerator
from irm.structure.arrays import FREE, REQUIRED
from irm.structure.hidden import jumps
from irm.structure.hidden.sampler import HiddenSampler
from irm.structure.hidden.space import space_of
from irm.structure.hidden.witnesses import Witnesses
from irm.structure.likelihoods.noisy_or.quadrature import integrate
from irm.structure.sampler.single import StructureSampler

BETA, SAMPLE_SIZE, MOST_PARENTS = (1.0, 2.0), 4.0, 2
TRIPLE = [[1, 1, 1], [0, 0, 0], [1, 1, 0], [0, 0, 0]]
MEASURES = [[1.2, 0.9, 0.4], [-0.8, -1.1, 0.1], [0.3, 0.6, 1.3], [-1.4, -0.2, -0.9]]
#: The rows and options; the most hidden causes; their star; and a rate that makes them common.
CASES = {
    "two binary": (TRIPLE, {"sample_size": SAMPLE_SIZE}, 2, 2, 2.7),
    "noisy-or": (TRIPLE, {"likelihood": "noisy-or"}, 1, 2, 2.0),
    "factor": (MEASURES, {"continuous": list("abc")}, 1, 2, 2.5),
}


@pytest.fixture(autouse=True)
def one_round_a_sweep(monkeypatch):
    usual = StructureSampler.__init__

    def shortened(self, problem):
        usual(self, problem)
        self.rounds = 1

    monkeypatch.setattr(StructureSampler, "__init__", shortened)


@cache
def space_for(case):
    rows, options, most, star, log_rate = CASES[case]
    table = pd.DataFrame(rows, columns=list("abcd")[: len(rows[0])])
    fixed = {"alpha": 1.0, "beta": BETA, "max_parents": MOST_PARENTS}
    job = irm.learn_structure(table, hidden=0, draws=1, chains=1, seed=0, **fixed | options).job
    space = space_of(replace(job, settings=job.settings | {"hidden": 1}))
    space = space or replace(space_for("noisy-or"), base=job.problems[0], prior_over=job.prior_over)
    return replace(space, most=most, star=star, log_rate=log_rate)


@cache
def acyclic_graphs(nodes):
    pairs = np.array(list(combinations(range(nodes), 2)))
    ordered = np.zeros((2 ** len(pairs), nodes, nodes), bool)
    ordered[:, *pairs.T] = list(product((0, 1), repeat=len(pairs)))
    ordered = ordered[ordered.sum(axis=1).max(axis=1) <= MOST_PARENTS]
    every = [ordered[:, order][:, :, order] for order in map(list, permutations(range(nodes)))]
    return np.unique(np.concatenate(every), axis=0)


def class_prior(graphs):
    nodes, total = graphs.shape[1], 0
    for labels in product(*(range(node + 1) for node in range(nodes))):
        if any(label > max(labels[:n], default=-1) + 1 for n, label in enumerate(labels)):
            continue
        member = np.eye(max(labels) + 1)[list(labels)]
        sizes, links = member.sum(axis=0), member.T @ graphs @ member
        gaps = np.outer(sizes, sizes) - np.diag(sizes) - links
        blocks = (betaln(BETA[0] + links, BETA[1] + gaps) - betaln(*BETA)).sum(axis=(1, 2))
        total = total + np.exp(blocks + gammaln(sizes).sum() - gammaln(nodes + 1))
    return total


def witness_weight(edge, recorded, star, ties):
    """As docs/hidden.md words it, one witness at a time."""
    out, into = (0.05, 0.01) if star > 2 else (0.5, 1.0)
    weight = out ** edge[recorded:].sum() * into ** edge[:recorded, recorded:].sum()
    joined = edge | edge.T
    for hidden in range(recorded, len(edge)):
        stars = combinations(np.flatnonzero(joined[hidden]), star)
        total = sum(edge[hidden, list(members)].sum() >= 2 for members in stars) / out**star
        for a, x, y, b in permutations(range(recorded), 4) if star > 2 else ():
            apart = joined[[x, a, b, a, b], [y, y, x, hidden, hidden]]
            if x < y and edge[[a, hidden, hidden, b], [x, x, y, y]].all() and not apart.any():
                halves = [min(ties[x, y] * tie / 16, 1) for tie in (ties[a, x], ties[b, y])]
                total += math.prod(50 * half**3 for half in halves) / out**2
        weight *= total
    return weight


def discrete_families(likelihood, count):
    """A function of a child and its parents, by hidden columns and hyperparameters."""
    codes = likelihood.observations.codes
    hidden = np.array(list(product((0, 1), repeat=len(codes) * count)), np.int8)
    tables = [np.hstack([codes, z.reshape(len(codes), count)]) for z in hidden]

    @cache
    def evidence(counts):
        counts = np.reshape(counts, (-1, 2))
        if likelihood.name == "noisy-or":
            return integrate(counts)
        share = SAMPLE_SIZE / counts.size
        return (betaln(*(share + counts.T)) - betaln(share, share)).sum(keepdims=True)

    def family(child, parents):
        places = 2 ** np.arange(len(parents) + 1)[::-1]
        cells = [table[:, [*parents, child]] @ places for table in tables]
        return np.array([evidence(tuple(np.bincount(c, minlength=2 * places[0]))) for c in cells])

    return family, np.zeros((len(tables), 1))


def normal_families(likelihood, count):
    """The same by the normal-Wishart evidence, with a factor drawn from a wide distribution."""
    values, samples = likelihood.design.values, 6000 if count else 1
    rows, (freedom, ratio) = values.shape[1], likelihood.grid.T[:, None, :, None]
    wide = multivariate_t(shape=0.3 * (np.eye(rows) + 1), df=1, seed=0)
    factor = wide.rvs(6000)[:samples]
    tables = np.concatenate([np.tile(values, (samples, 1, 1)), factor[:, None]], axis=1)
    products = tables @ (np.eye(rows) - 1 / (rows + 1)) @ tables.transpose(0, 2, 1)

    @cache
    def evidence(nodes):
        spectrum = np.linalg.eigvalsh(products[:, nodes][:, :, nodes]).clip(0)[:, None]
        halves, half = (freedom + np.arange(len(nodes))) / 2, (freedom + len(nodes) - 1) / 2
        total = gammaln(halves + rows / 2) - gammaln(halves) + half * np.log(freedom * ratio)
        total = total - (half + rows / 2) * np.log(freedom * ratio + spectrum)
        return (total - (rows * np.log(np.pi) + np.log1p(rows)) / 2).sum(axis=2)

    def family(child, parents):
        return evidence((*parents, child)) - (evidence(parents) if parents else 0)

    weights = -wide.logpdf(factor) - np.log(samples) if count else 0.0
    return family, np.reshape(weights, (-1, 1))


@cache
def enumerated(case):
    """The probability of each number of hidden causes, and the mean `features`."""
    space, logs, rows = space_for(case), [], []
    likelihood, recorded = space.base.likelihood, space.base.nodes
    for count in range(space.most + 1):
        graphs = acyclic_graphs(recorded + count)
        graphs = graphs[(graphs[:, recorded:].sum(axis=2) >= 2).all(axis=1)]
        prior = np.array(
            [witness_weight(g, recorded, space.star, space.witnesses.ties) for g in graphs]
        )
        prior = (
            prior * class_prior(graphs) * math.exp(count * space.log_rate) / math.factorial(count)
        )
        families = normal_families if likelihood.name == "additive" else discrete_families
        family, weights = families(likelihood, count)
        family = cache(family)
        for edge, chance in zip(graphs[prior > 0], prior[prior > 0], strict=True):
            scores = sum(family(n, tuple(np.flatnonzero(own))) for n, own in enumerate(edge.T))
            logs.append(np.log(chance) + np.log(np.exp(scores + weights).sum()))
            rows.append(features(edge, space))
    return np.exp(logs - logsumexp(logs)) @ np.array(rows)


def features(edge, space):
    """The number of hidden causes, the recorded edges, and the pairs with a hidden parent."""
    nodes = space.base.nodes
    shared = edge[nodes:, :nodes].T @ edge[nodes:, :nodes]
    count = np.arange(space.most + 1) == len(edge) - nodes
    return np.concatenate([count, edge[:nodes, :nodes].ravel(), shared.ravel()])


def sampled(case, sweeps):
    sampler, rng = HiddenSampler(space_for(case)), TypedGenerator(np.random.PCG64(0))
    sampler.jumps = 3
    state, total = sampler.start(rng, lambda: None), 0
    for _ in range(sweeps):
        sampler.sweep(state, rng, lambda: None)
        total = total + features(state.now.graph.edge, sampler.space)
    return total / sweeps


@pytest.mark.parametrize("case", CASES)
def test_the_chain_matches_the_enumeration(case):
    exact = enumerated(case)
    assert 0.15 < exact[0] < 0.7
    sweeps = 6000 if case == "factor" else 2500  # its jumps are accepted the least often
    assert sampled(case, sweeps) == pytest.approx(exact, abs=0.08)


@pytest.mark.parametrize("star", [3, 4])
def test_holding_witnesses_keeps_their_prior(star):
    """A graph from the prior, a rule given it, and any graph that obeys that rule."""
    rng, graphs = np.random.default_rng(0), acyclic_graphs(5)
    ties = rng.uniform(0.5, 4, (4, 4))
    witnesses = Witnesses(star, (ties + ties.T) / 2)
    weights = np.array([witness_weight(edge, 4, star, witnesses.ties) for edge in graphs])
    for number in rng.choice(len(graphs), 300, p=(weights + 1e-3) / (weights + 1e-3).sum()):
        assert np.exp(witnesses.log_weight(graphs[number])) == pytest.approx(weights[number])
    bits = 1 << np.arange(25)
    codes, after = graphs.reshape(-1, 25) @ bits, []
    for edge in graphs[rng.choice(len(graphs), 3000, p=weights / weights.sum())]:
        rule = np.zeros((5, 5), np.int8)
        witnesses.hold(edge, rule, rng)
        witnesses.thin(edge, rule, rng)
        held, required = (rule.ravel() != FREE) @ bits, (rule.ravel() == REQUIRED) @ bits
        after.append(rng.choice(np.flatnonzero(codes & held == required)))
    assert weights[after].all()
    expected = np.average(graphs, axis=0, weights=weights)
    assert graphs[after].mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_a_wrong_acceptance_ratio_fails(monkeypatch):
    right = jumps._log_proposals
    monkeypatch.setattr(jumps, "_log_proposals", lambda *given: right(*given) - math.log(3))
    assert abs(sampled("two binary", 600) - enumerated("two binary")).max() > 0.14
