"""Several systems, time series, attributes and doubt, against the enumerated posterior."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, gammaln

import irm
from irm.structure.exact import enumeration
from irm.structure.sampler.joint import JointSampler
from tests.structure.sampler.test_enumerated import MAX_Z, learned, z_scores

SWEEPS = 1200
FIRST = ["000", "110", "111", "000", "011", "111", "000", "110", "001"]
SECOND = ["000", "101", "111", "010", "101", "000", "111"]
SERIES = ["00", "10", "11", "01", "00", "10", "01", "10", "11", "11", "01", "00"]
COLOURS = {"a": "red", "b": "red", "c": "blue", "d": "blue"}


def table(rows, names):
    return pd.DataFrame([list(map(int, row)) for row in rows], columns=list(names))


def two_systems(second="abc"):
    return [table(FIRST, "abc"), table(SECOND, second)]


def features(graphs, labels):
    """Each edge, pairs of edges, and which variables share a class."""
    flat = graphs.reshape(len(graphs), -1)
    both = (flat[:, :, None] & flat[:, None, :])[:, *np.triu_indices(flat.shape[1])]
    return both, (labels[:, :, None] == labels[:, None, :]).reshape(len(labels), -1)


def worst_z(systems, wrong=None, **options):
    problems = irm.learn_structure(systems, exact=True, **options).job.problems
    sampler, rng = JointSampler(wrong(problems) if wrong else problems), np.random.default_rng(0)
    for own in sampler.samplers:
        own.rounds = 2
    states, draws = sampler.start(rng, lambda: None), []
    for _ in range(SWEEPS):
        sampler.sweep(states, rng, lambda: None)
        model = states[0].model
        draws.append([model.census.of.copy(), model.doubts.copy()])
        draws[-1] += [state.graph.edge.copy() for state in states]
    labels, doubts, *graphs = map(np.array, zip(*draws, strict=True))
    samples, expected = [], []
    for problem, drawn in zip(problems, graphs, strict=True):
        found = enumeration.enumerate_posterior(problem, [p for p in problems if p is not problem])
        of_graphs, of_labels = features(found.graphs, found.assignments)
        samples += [*features(drawn, labels), labels == 0 if problem.prior.known else labels[:, :0]]
        by_labels = found.probabilities.sum(axis=1)
        expected += [found.probabilities.sum(axis=0) @ of_graphs, by_labels @ of_labels]
        expected += [by_labels @ (found.assignments == 0)] if problem.prior.known else []
    samples.append(doubts[:, : len(found.doubt)])
    return z_scores(np.hstack(samples), np.hstack([*expected, found.doubt])).max()


def test_the_joint_posterior_by_hand():
    systems, graphs = two_systems(), enumeration.acyclic_graphs(3)
    fixed = {"alpha": 1.5, "beta": (0.5, 2), "sample_size": 2}
    likelihoods = []
    for rows in systems:
        alone = irm.learn_structure(rows, exact=True, **fixed).problem
        likelihoods.append(enumeration.log_likelihoods(alone, graphs))
    weights = np.zeros((25, 25))
    partitions = [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, 2]]
    for labels, one, other in product(np.array(partitions), range(25), range(25)):
        sizes, member = np.bincount(labels), np.eye(labels.max() + 1)[labels]
        links = member.T @ (1.0 * graphs[one] + graphs[other]) @ member
        pairs = 2 * (np.outer(sizes, sizes) - np.diag(sizes))
        score = len(sizes) * np.log(1.5) + gammaln(sizes).sum()
        score += (betaln(0.5 + links, 2 + pairs - links) - betaln(0.5, 2)).sum()
        weights[one, other] += np.exp(score + likelihoods[0][one] + likelihoods[1][other])
    listed = irm.learn_structure(systems, exact=True, **fixed)
    sampled = irm.learn_structure(systems, seed=0, chains=1, draws=400, jobs=1, **fixed)
    for name, axis in (("1", 1), ("2", 0)):
        wanted = np.average(graphs, axis=0, weights=weights.sum(axis=axis))
        assert np.allclose(listed[name].matrix, wanted)
        assert np.allclose(sampled[name].matrix, wanted, atol=0.04)


@pytest.mark.parametrize(
    ("second", "options"),
    [
        ("abc", {}),
        ("cad", {"likelihood": "noisy-or"}),
        ("def", {"alpha": 1, "beta": (0.5, 1)}),
        ("bcd", {"prior": "ordered"}),
        ("cad", {"schema": "essentialist"}),
        ("cad", {"schema": learned(), "attributes": COLOURS}),
        ("cad", {"attributes": COLOURS}),
    ],
)
def test_two_systems_of_three_variables(second, options):
    assert worst_z(two_systems(second), **options) < MAX_Z


def test_systems_that_did_not_share_their_blocks_would_fail():
    def flat(problems):
        prior = irm.learn_structure(two_systems(), exact=True, prior="uniform")["1"].problem.prior
        return [replace(problem, prior=prior) for problem in problems]

    assert worst_z(two_systems(), flat, prior="sparse", beta=(1, 1)) > MAX_Z


@pytest.mark.parametrize("options", [{}, {"schema": "magnetism"}, {"schema": learned()}])
def test_a_time_series(options):
    assert worst_z([table(SERIES, "ad")], lags=1, **options) < MAX_Z


def test_attributes_that_a_schema_states():
    disease, seen = irm.Schema.load("disease"), learned()
    stated = [{"attribute": {"red": 0.9}}, {"attribute": {"blue": 1}}, {}]
    counted = [{"attribute": {"red": 1, "blue": 6}}, {"attribute": {"red": 5}}]
    for schema, said in ((disease, stated), (seen, counted)):
        classes = [replace(c, attributes=a) for c, a in zip(schema.classes, said, strict=True)]
        schema = replace(schema, classes=tuple(classes))
        assert worst_z([table(FIRST, "abc")], schema=schema, attributes=COLOURS) < MAX_Z
