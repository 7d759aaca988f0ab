"""The moves between views, and attributes in both samplers, against enumerated posteriors."""

import itertools
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import chi2, norm

from irm.blockmodel.model.attributes import FORK_PRIORS
from irm.blockmodel.model.terms import Model, split_into_terms
from irm.blockmodel.model.units import ViewOptions
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.running import samplers_of
from irm.blockmodel.sampler.sparse.attributes import codes_of
from irm.blockmodel.sampler.sparse.links import index_links
from irm.blockmodel.sampler.sparse.sampler import SparseSampler
from irm.blockmodel.sampler.views import sampler as view_samplers
from irm.blockmodel.sampler.views import sorter as sorting
from irm.blockmodel.sampler.views.shared import SharedPartition, View
from irm.chains.acceptance import Tally
from irm.chains.chain import TypedGenerator
from irm.chains.plan import Plan
from irm.relations.data import Relation
from tests.blockmodel import plain
from tests.blockmodel.cases import PLAIN
from tests.blockmodel.sampler import test_sparse
from tests.blockmodel.sampler.test_moves import ALPHA, BETA, p_value

NAN = np.nan
GRID = np.linspace(-4, 4, 41)
WEIGHTS = norm.pdf(GRID) / norm.pdf(GRID).sum()


def relation(name, domains, array, likelihood="bernoulli", directed=True):
    return Relation(name, domains, (plain.network(array, directed),), likelihood, directed)


CASES = {
    "one domain": plain.dataset(
        {"n": 3},
        relation("r", ("n", "n"), [[1, 1, NAN], [1, 0, 0], [0, 0, 0]]),
        relation("s", ("n", "n"), [[0, 0, 0], [0, 0, 5], [0, 5, 0]], "poisson", directed=False),
        relation("t", ("n",), [1, NAN, 0]),
    ),
    "two domains": plain.dataset(
        {"n": 2, "m": 2},
        relation("r", ("n", "m"), [[1, NAN], [0, 0]]),
        relation("s", ("m", "m"), [[0, 1], [0, 0]]),
        relation("t", ("n",), [1, 0]),
    ),
}


def log_restaurant(labels, alpha=None):
    """With alpha, or else with it integrated out."""
    if alpha:
        return plain.log_crp(labels, alpha)
    return logsumexp([plain.log_crp(labels, np.exp(1.5 * z)) for z in GRID], b=WEIGHTS)


@cache
def target(name, alpha):
    """Of each unit's view, and each view's classes."""
    data, logs = CASES[name], {}
    every = plain.all_partitions(data)
    priors = {z: sum(log_restaurant(own, alpha) for own in z) for z in every}
    alone = [replace(data, relations=(own,)) for own in data.relations]
    scores = [{z: plain.log_likelihood(own, z, *BETA) for z in every} for own in alone]
    for view_of in plain.partitions(len(alone)):
        prior = log_restaurant(view_of)
        for zs in itertools.product(every, repeat=max(view_of) + 1):
            fits = sum(own[zs[view]] for own, view in zip(scores, view_of, strict=True))
            logs[view_of, zs] = prior + fits + sum(priors[z] for z in zs)
    total = logsumexp(list(logs.values()))
    return {state: np.exp(log - total) for state, log in logs.items()}


def alpha_given(classes, alpha, rng):
    if alpha:
        return alpha
    logs = 1.5 * np.linspace(-4, 4, 401)
    return np.exp(rng.choice(logs, p=alpha_odds(classes, tuple(logs))))


@cache
def alpha_odds(classes, logs):
    odds = np.exp([plain.log_crp(classes, np.exp(x)) for x in logs]) * norm.pdf(logs, 0, 1.5)
    return odds / odds.sum()


def after_move(name, move, alpha=ALPHA, trials=1500):
    """Start from exact draws: a right move keeps them exact."""
    job = Job(
        CASES[name], Model(False, alpha, BETA, robust=False), Plan(0), None, ViewOptions(True)
    )
    subset = job.whole.of_units([0, 1, 2])
    partition = SharedPartition(subset.layout, np.zeros(subset.layout.nodes))
    rng, exact = TypedGenerator(np.random.PCG64(0)), target(name, alpha)
    every, seen, changed = list(exact), Counter(), 0
    spans = [partition.nodes_of(d) for d in range(len(partition.counts))]
    for index in rng.choice(len(every), trials, p=list(exact.values())):
        view_of, zs = every[index]
        views = [
            View(np.uint16(np.concatenate(z)), np.array([alpha_given(c, alpha, rng) for c in z]))
            for z in zs
        ]
        sorter = sorting.Sorter(partition, subset.unit_of_term, np.array(view_of), views)
        move(sorter, rng)
        ordered = [sorter.views[view].classes for view in dict.fromkeys(sorter.view_of.tolist())]
        zs = tuple(tuple(plain.canonical(own[span].tolist()) for span in spans) for own in ordered)
        state = plain.canonical(sorter.view_of.tolist()), zs
        seen[state] += 1
        changed += state != every[index]
    return p_value(seen, exact), changed / trials


def open_close(sorter, rng):
    scores = [sorter.scores(view) for view in sorter.views]
    for _ in range(2):
        sorter.open_close(scores, Tally(), rng)


def reseat(sorter, rng):
    sorter.sort(0, Tally(), rng)


def sweep_views(sorter, rng):
    loads = view_samplers.loads_of(sorter.partition.layout)
    sorter.sweep_views(loads, Tally(), rng, lambda: None)


@pytest.mark.parametrize(
    ("name", "move", "alpha"),
    [
        ("one domain", open_close, None),
        ("two domains", open_close, ALPHA),
        ("one domain", reseat, ALPHA),
        ("two domains", sweep_views, ALPHA),
    ],
)
def test_move_keeps_the_posterior(name, move, alpha):
    p, changed = after_move(name, move, alpha)
    assert p > 1e-4
    assert changed > 0.05


@pytest.mark.parametrize("corrected", [False, True])
def test_a_view_that_is_entered_again_has_the_right_counts(corrected):
    job = Job(CASES["one domain"], Model(corrected), Plan(0), None, ViewOptions(True))
    sampler, rng, reused = samplers_of(job)[0], TypedGenerator(np.random.PCG64(0)), 0
    state = sampler.start(rng, lambda: None)
    sorter, partition = state.sorter, state.sorter.partition
    for _ in range(60):
        sampler.sweep(state, rng, lambda: None)
        for number, view in enumerate(sorter.views):
            reused += view in partition._counted and len(sorter.views) > 1
            sorter.enter(number)
            kept = partition.scores(), partition.state.sizes.copy(), partition.counts
            partition.assign(view.classes)
            assert partition.scores() == pytest.approx(kept[0])
            assert (partition.state.sizes == kept[1]).all() and partition.counts == kept[2]
            sorter.views[number] = partition.leave()
    assert reused > 20


def test_a_wrong_acceptance_ratio_fails(monkeypatch):
    right = sorting.log_parting
    monkeypatch.setattr(sorting, "log_parting", lambda *given: right(*given) + np.log(2))
    assert after_move("two domains", open_close, trials=1200)[0] < 1e-4


ATTRIBUTES = {"colour": ["red", "red", None, "blue", "green"], "age": [7.5, 30, 30, NAN, 7.5]}


def attributed(name, corrected):
    data = PLAIN[name]
    table = pd.DataFrame(ATTRIBUTES, data.domains["n"])
    model = Model(corrected, ALPHA, BETA, robust=False)
    asked = ViewOptions(False, tuple(table))
    return Job(replace(data, attributes={"n": table}), model, Plan(0), None, asked)


def batch_p_value(batches, expected):
    """The reference under degree correction is a Monte Carlo estimate, good to about 2%."""
    shares = batches / batches.sum(axis=1, keepdims=True)
    variance = np.maximum(shares.var(0) / len(shares), expected / batches.sum())
    variance += (0.02 * expected) ** 2
    return chi2.sf(((shares.mean(0) - expected) ** 2 / variance).sum(), len(expected))


@pytest.mark.parametrize("move", ["gibbs over neighbours' classes", "split and merge"])
def test_the_sparse_sampler_weighs_attributes(move):
    job, rng = attributed("directed", True), TypedGenerator(np.random.PCG64(0))
    forks, alone = job.whole.of_units([1, 2]).data, test_sparse.target("directed", None)
    partition = test_sparse.partition_of(PLAIN["directed"], job.model)
    partition.heed_attributes(codes_of(forks.relations, 5), np.tile([0.2, 0.1], 3))
    expected = np.array(
        [p * np.exp(plain.log_likelihood(forks, z, 0.1, 0.2)) for z, p in alone.items()]
    )
    place, batches = {z: n for n, z in enumerate(alone)}, np.zeros((30, len(alone)))
    for batch in batches:
        for _ in range(150):
            with partition.collapsed(rng):
                for _ in range(6):
                    test_sparse.MOVES[move](partition, rng)
                partition.rescale(rng)
                partition.update_hyperparameters(rng)
            batch[place[(plain.canonical(partition.net.classes.tolist()),)]] += 1
    assert batch_p_value(batches, expected / expected.sum()) > 1e-4
    assert batch_p_value(batches, np.array(list(alone.values()))) < 1e-4


def attribute_likelihoods(job, unit, every):
    """With each fork's prior integrated out."""
    (mean, deviation), (log_strength, spread) = FORK_PRIORS
    odds, strength = np.exp(mean + deviation * GRID)[:, None], np.exp(log_strength + spread * GRID)
    a, b, data = strength * (1 + odds), strength * (1 + 1 / odds), job.whole.of_units([unit]).data
    chances = np.ones(len(every))
    for fork, (number, z) in itertools.product(data.relations, enumerate(every)):
        logs = plain.log_likelihood(replace(data, relations=(fork,)), z, a, b)
        chances[number] *= WEIGHTS @ np.exp(logs) @ WEIGHTS
    return chances


@pytest.mark.parametrize("corrected", [False, True], ids=["general", "sparse"])
def test_a_chain_with_attributes_finds_the_posterior(corrected, monkeypatch):
    """Of the sorting, with whether the first two nodes share a class in the links' view."""
    monkeypatch.setattr(view_samplers, "SORTED_SWEEPS", 1.0)
    job = attributed("directed", corrected)
    alone = (
        test_sparse.target("directed", None)
        if corrected
        else plain.posterior(job.data, ALPHA, BETA)
    )
    every, expected = list(alone), {}
    prior = np.exp([plain.log_crp(z, ALPHA) for (z,) in every])
    units = np.array([np.ones(len(every)), *(attribute_likelihoods(job, u, every) for u in (1, 2))])
    for view_of in plain.partitions(3):
        views = [units[np.equal(view_of, view)].prod(axis=0) for view in range(max(view_of) + 1)]
        others = np.exp(log_restaurant(view_of)) * np.prod([prior @ own for own in views[1:]])
        for together in (False, True):
            kept = [p * ((z[0] == z[1]) == together) for (z,), p in alone.items()]
            expected[view_of, together] = others * (views[0] @ kept)
    sampler, rng = samplers_of(job)[0], TypedGenerator(np.random.PCG64(0))
    if corrected:
        links = index_links(split_into_terms(job.data, job.model), 5)
        sampler = replace(sampler, base=SparseSampler(job.layout, links))
    state, batches = sampler.start(rng, lambda: None), np.zeros((20, len(expected)))
    for batch in batches:
        state = sampler.restore(sampler.snapshot(state))
        for _ in range(70):
            sampler.sweep(state, rng, lambda: None)
            draw = sampler.record(state)
            found = plain.canonical(draw["view_of"].tolist()), np.equal(*draw["partition"][:2])
            batch[list(expected).index(found)] += 1
    shares = np.array(list(expected.values()))
    assert batch_p_value(batches, shares / shares.sum()) > 1e-4
