from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import irm
from irm.blockmodel.posterior.agreement import agreement, overlap
from irm.blockmodel.posterior.consensus import consensus
from irm.blockmodel.posterior.predictive import Query, predict
from irm.blockmodel.selection.heldout import area_under_curve, hide_cells
from tests.blockmodel import plain
from tests.blockmodel.cases import COUNTS, LINKS, PLAIN

FIXED = {"alpha": 1.7, "beta": (0.6, 1.3)}


def log_marginal(data, corrected):
    likelihood = plain.log_corrected_likelihood if corrected else plain.log_likelihood
    every = plain.all_partitions(data)
    return logsumexp([likelihood(data, z, 0.6, 1.3) + plain.log_crp(z[0], 1.7) for z in every])


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(("likelihood", "value"), [("bernoulli", 1.0), ("poisson", 2.0)])
@pytest.mark.parametrize("directed", [True, False])
def test_prediction_is_a_ratio_of_marginal_likelihoods(corrected, likelihood, value, directed):
    values = (LINKS if likelihood == "bernoulli" else COUNTS)[:4, :4].copy()
    values[0, 3] = np.nan
    data = plain.one_network(values, likelihood, directed)
    values[0, 3] = value
    filled = plain.one_network(values, likelihood, directed)
    expected = log_marginal(filled, corrected) - log_marginal(data, corrected)
    fit = irm.fit(data, seed=0, draws=700, degree_corrected=corrected, **FIXED)
    query = Query(0, np.array([[0, 3] if directed else [3, 0]], np.int32), np.array([value]))
    answer = predict(data, fit._posterior.job.layout, fit._posterior.run.draws, [query])[0]
    assert answer.log_density[0] == pytest.approx(expected, abs=0.06)


def test_real_values_keep_their_units():
    rng = np.random.default_rng(0)
    means = np.array([[5.0, -3.0], [0.0, 9.0]])[np.ix_(*[np.arange(30) % 2] * 2)]
    values = 1e6 + 100 * (means + rng.normal(size=means.shape))
    fit = irm.fit(values, likelihood="normal", seed=0)
    assert fit.classes["class"].tolist() == [1, 2] * 15
    assert fit.links["mean"].to_numpy() == pytest.approx(
        1e6 + 100 * np.array([5, -3, 0, 9]), abs=25
    )
    assert fit.predict([(0, 1)])["mean"][0] == pytest.approx(1e6 - 300, abs=25)
    loss = irm.score(values, likelihood="normal", seed=0)["log_loss"][0]
    assert loss == pytest.approx(np.log(100 * np.sqrt(2 * np.pi * np.e)), abs=0.25)


def test_degree_corrected_probabilities_are_calibrated_on_a_dense_network():
    rng, nodes = np.random.default_rng(0), 100
    weights, side = rng.gamma(2, 0.5, (2, nodes)), np.arange(nodes) % 2
    chance = 1 - np.exp(-np.outer(*weights) * np.where(side[:, None] == side, 2.5, 0.3))
    links = (rng.random(chance.shape) < chance) & ~np.eye(nodes, dtype=bool)
    fit = irm.fit(links, degree_corrected=True, seed=0, draws=100)
    pairs = np.argwhere(~np.eye(nodes, dtype=bool))
    found = fit.predict(pd.DataFrame(pairs, columns=["source", "target"]))["probability"]
    truth = pd.Series(chance[tuple(pairs.T)])
    assert (truth - found).groupby((found * 5).astype(int)).mean().abs().max() < 0.04
    assert fit.classes["class"].nunique() <= 3


@pytest.mark.parametrize(
    "name", ["directed", "undirected", "listed only", "several networks", "counts"]
)
def test_folds_hide_each_observation_once(name):
    data = PLAIN[name]

    def observed(some):
        found = plain.observations(some, some.relations[0])
        return [(cell, value) for _, cell, value in found if cell[0] != cell[1]]

    hidden = []
    for rest, queries in hide_cells(data, 0.5, 2, np.random.default_rng(0)):
        own = [
            (tuple(c), v) for q in queries for c, v in zip(q.cells.tolist(), q.values, strict=True)
        ]
        assert sorted(observed(rest) + own) == sorted(observed(data))
        hidden += own
    assert sorted(hidden) == sorted(observed(data))


def test_placing_matches_the_conditional_posterior():
    values = np.where(np.eye(5), 0, np.nan_to_num(LINKS))
    fit = irm.fit(plain.one_network(values[:4, :4]), seed=0, draws=25, **FIXED)
    draws = {
        s: {**d, "partition": np.array([0, 0, 1, 1], np.uint8)}
        for s, d in fit._posterior.run.chains[0].draws.items()
    }
    run = replace(
        fit._posterior.run, chains=[replace(fit._posterior.run.chains[0], draws=draws)] * 4
    )
    fit = replace(
        fit, _posterior=replace(fit._posterior, run=run, partition=np.array([0, 0, 1, 1]))
    )
    exact = plain.posterior(plain.one_network(values), **FIXED)
    shares = np.array([exact[(0, 0, 1, 1, k),] for k in range(3)])
    shares /= shares.sum()
    placed = fit.place([(f"n{i}", f"n{j}") for i, j in np.argwhere(values) if 4 in (i, j)]).iloc[0]
    assert placed["node"] == "n4"
    assert [placed["probability"], placed["outside"]] == pytest.approx(
        [shares[placed["class"] - 1], shares[2]], abs=0.06
    )


def test_consensus_ignores_labels_and_outvotes_noise():
    truth, rng, draws = np.repeat([0, 1, 2], [8, 6, 4]), np.random.default_rng(0), []
    for node in range(18):
        noisy = truth.copy()
        noisy[node] = (noisy[node] + 1) % 3
        draws.append(rng.permutation(3)[noisy])
    classes, probability = consensus(draws)
    assert classes.tolist() == truth.tolist()
    assert probability == pytest.approx(17 / 18)


def test_scores_by_hand():
    scores = agreement(overlap(np.array([0, 0, 1, 2]), np.array([0, 0, 1, 1])))
    expected = {"adjusted_rand": 4 / 7, "normalised_mutual_information": 0.8, "purity": 1}
    assert scores == pytest.approx(expected | {"adjusted_mutual_information": 4 / 7})
    assert area_under_curve(np.array([0.1, 0.4, 0.4, 0.8]), np.array([0, 0, 1, 1], bool)) == 0.875
