"""Categories and ratings: the chain against a plain reference, then noise and planted classes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import chi2

import irm
from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.ratings import kernels, latent
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.predictive import Query, predict
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.chain import TypedGenerator
from irm.relations.data import Relation
from tests.blockmodel import plain
from tests.blockmodel.sampler.test_moves import ALPHA, BETA, MOVES, read

FAULTS = Path(__file__).parents[2] / "faults"
NAN = np.nan
TABLE = np.array([[1, 1, 0], [3, NAN, 1], [3, 2, 1]])
SAMPLES = 100_000


def table_of(cells, likelihood):
    networks = (plain.network(cells, unlisted="missing"),)
    relation = Relation("r", ("n", "m"), networks, likelihood, categories=tuple("abcd"))
    return plain.dataset({"n": 3, "m": 3}, relation)


def weighed(data, log_likelihood, *variables):
    """By importance sampling from the prior: each partition's probability, then these means."""
    every = plain.all_partitions(data)
    logs = np.array([log_likelihood(z) + sum(plain.log_crp(c, ALPHA) for c in z) for z in every])
    weights = np.exp(logs - logsumexp(logs))
    return every, np.append(weights.sum(axis=1), np.array(variables) @ weights.sum(axis=0))


@pytest.fixture(scope="module")
def exact_ratings():
    data, rng, (a, b) = table_of(TABLE, "ordinal"), np.random.default_rng(0), BETA
    seen = np.bincount(TABLE[TABLE >= 0].astype(int)) + 0.5
    low, _, high = ndtri(seen.cumsum()[:-1] / seen.sum())
    thresholds = [-np.inf, low, rng.uniform(low, high, SAMPLES), high, np.inf]
    spreads = rng.normal(-1.5, 1, SAMPLES), rng.normal(-2, 0.75, SAMPLES)
    shifts, stretches = (rng.normal(0, np.exp(own), (3, SAMPLES)) for own in spreads)
    deviations = rng.exponential(1 / b, (3, 3, SAMPLES)) ** -0.5
    means = rng.normal(0, deviations / a**0.5)

    def log_chance(i, rating, block):
        bounds = [(thresholds[rating + up] - shifts[i]) / np.exp(stretches[i]) for up in (0, 1)]
        under, over = (ndtr((own - means[block]) / deviations[block]) for own in bounds)
        return np.log(over - under + 1e-300)

    cells = [(i, j, int(TABLE[i, j])) for i, j in np.argwhere(TABLE >= 0)]
    logs = {(i, j, k): log_chance(i, r, k) for i, j, r in cells for k in np.ndindex(3, 3)}
    # The last is the probability that the missing cell is rated 1.
    hidden = {k: np.exp(log_chance(1, 1, k)) for k in np.ndindex(3, 3)}

    def log_likelihood(z):
        return sum(logs[i, j, (z[0][i], z[1][j])] for i, j, _ in cells)

    every, expected = weighed(
        data, log_likelihood, thresholds[2], *spreads, shifts[0], stretches[0]
    )
    chance = 0.0
    for z, share in zip(every, expected, strict=False):
        weights = np.exp(log_likelihood(z))
        chance += share * (weights @ hidden[z[0][1], z[1][1]]) / weights.sum()
    return data, every, expected, chance


def chain(layout, length):
    rng, partition = TypedGenerator(np.random.PCG64(0)), Partition(layout, np.zeros(6))
    for step in range(-50, length):
        for d in range(2):
            for move in ("gibbs", "open and close", "split and merge"):
                MOVES[move](partition, d, rng)
        partition.update_hyperparameters(rng)
        if step >= 0:
            yield partition


def p_value(layout, length, every, expected, variables):
    rows = [[*map(read(own).__eq__, every), *variables(own)] for own in chain(layout, length)]
    batches = np.reshape(rows, (30, length // 30, -1)).mean(axis=1)
    variance = batches.var(0) / 29
    shares = slice(len(every))
    # The reference is itself a Monte Carlo estimate.
    variance[shares] = np.maximum(variance[shares], expected[shares] / length)
    variance[shares] += (0.02 * expected[shares]) ** 2
    return chi2.sf(((batches.mean(0) - expected) ** 2 / variance).sum(), len(expected))


def rating_layout(data):
    layout = lay_out(data, Model(alpha=ALPHA))
    layout.terms["a"], layout.terms["b"], layout.terms["infer"] = *BETA, False
    return layout


def latent_variables(partition):
    cells = partition.latent_cells[0].cells
    return cells.thresholds[2], *np.log(cells.spreads), *cells.styles[0]


def test_a_chain_of_ratings_finds_the_enumerated_posterior(exact_ratings):
    data, every, expected, _ = exact_ratings
    assert p_value(rating_layout(data), 6000, every, expected, latent_variables) > 1e-4


def test_a_wrong_density_of_the_thresholds_fails(exact_ratings, monkeypatch):
    data, every, expected, _ = exact_ratings
    right, given = kernels.rating_density, (rating_layout(data), 900, every, expected)
    uncompiled = getattr(kernels.redraw_ratings, "py_func", kernels.redraw_ratings)
    monkeypatch.setattr(latent, "redraw_ratings", uncompiled)
    assert p_value(*given, latent_variables) > 1e-4

    def without_jacobian(sums, low, high):
        return right(np.append(0, sums[1:]), low, high)

    monkeypatch.setattr(kernels, "rating_density", without_jacobian)
    assert p_value(*given, latent_variables) < 1e-4


def test_stored_draws_forecast_a_rating_as_the_enumerated_posterior_does(exact_ratings):
    data, *_, chance = exact_ratings
    layout = rating_layout(data)
    draws = [own.to_draw(compact=True) for own in chain(layout, 1200)]
    (found,) = predict(data, layout, draws, [Query(0, np.int32([[1, 1]]), np.ones(1))])
    assert found.chances[0, 1] == pytest.approx(chance, abs=0.015)
    assert np.exp(found.log_density[0]) == pytest.approx(found.chances[0, 1])
    assert found.chances.sum() == pytest.approx(1)


def test_a_chain_of_categories_finds_the_posterior_of_their_prior():
    data, rng = table_of(TABLE, "categorical"), np.random.default_rng(0)
    odds = np.exp(rng.normal(0, 5, SAMPLES))
    strength = 1 / (np.exp(-rng.normal(-0.5, 1.5, SAMPLES)) + 1 / 2)
    shares = rng.dirichlet(np.ones(3), SAMPLES).T
    prior = list(strength * (1 + odds) * shares)
    prior.insert(1, strength * (1 + 1 / odds))  # the commonest

    def log_likelihood(z):
        blocks = plain.blocks(data, data.relations[0], z).values()
        return sum(plain.log_urn([value for _, value in cells], prior) for cells in blocks)

    def variables(partition):
        term = partition.state.terms[0]
        return term["shares"][1], np.log(term["a"] / term["b"]), np.log(term["b"])

    reference = weighed(data, log_likelihood, shares[2], np.log(odds), np.log(prior[1]))
    layout = lay_out(data, Model(alpha=ALPHA))
    assert p_value(layout, 4500, *reference, variables) > 1e-4
    layout.terms["free_shares"] = False
    with np.errstate(divide="ignore"):
        assert p_value(layout, 300, *reference, variables) < 1e-4


def rated(means, rng, styles=False, shares=(0.05, 0.1, 0.15, 0.25, 0.45)):
    values = means + rng.standard_normal(means.shape)
    if styles:
        values = values * np.exp(rng.normal(0, 0.3, (len(values), 1)))
        values += rng.normal(0, 0.7, (len(values), 1))
    ratings = 1 + np.searchsorted(values.std() * ndtri(np.cumsum(shares)[:-1]), values)
    return np.where(rng.random(means.shape) < 0.1, NAN, ratings)


@pytest.mark.parametrize(
    ("likelihood", "styles"), [("categorical", False), ("ordinal", False), ("ordinal", True)]
)
def test_lopsided_noise_is_one_class(likelihood, styles):
    cells = rated(np.zeros((60, 25)), np.random.default_rng(0), styles)
    fit = irm.fit(cells, likelihood=likelihood, seed=0, draws=100)
    assert list(fit.summary["classes"].values()) == [1, 1]


def test_random_ratings_as_real_values_are_one_class():
    fit = irm.fit(FAULTS / "random-ratings.csv", likelihood="normal", seed=0)
    assert list(fit.summary["classes"].values()) == [1, 1]
    mean = pd.read_csv(FAULTS / "random-ratings.csv", index_col=0).to_numpy().mean()
    assert fit.links["mean"][0] == pytest.approx(mean, abs=0.05)
    assert fit.predict([("u0", "m0")])["mean"][0] == pytest.approx(mean, abs=0.3)


ROWS, COLUMNS = np.arange(60) % 3, np.arange(36) % 3
PATTERNS = (2.5 * np.eye(3))[np.ix_(ROWS, COLUMNS)] - 0.8


@pytest.mark.parametrize(
    ("likelihood", "means", "styles"),
    [
        ("categorical", PATTERNS, False),
        ("ordinal", PATTERNS, True),
        ("ordinal", np.add.outer(2.0 * ROWS - 2, 1.0 * COLUMNS - 1), False),
    ],
    ids=["categories", "ratings with styles", "classes that differ in level alone"],
)
def test_planted_classes_are_found(likelihood, means, styles):
    cells = rated(means, np.random.default_rng(0), styles, np.full(5, 0.2))
    fit = irm.fit(cells, likelihood=likelihood, seed=0, draws=60)
    for domain, truth in ("row", ROWS), ("column", COLUMNS):
        assert next(iter(fit.compare(truth, domain).values())) >= 0.9


@pytest.mark.parametrize("likelihood", ["categorical", "ordinal"])
def test_a_fit_is_saved_resumed_and_asked_about_new_nodes(likelihood, tmp_path):
    words = np.array(["", "never", "rarely", "sometimes", "often", "always"])
    cells = rated(PATTERNS, np.random.default_rng(1), shares=np.full(5, 0.2))
    names = [f"p{i}" for i in range(60)], [f"q{j}" for j in range(36)]
    table = pd.DataFrame(words[np.nan_to_num(cells).astype(int)], *names)
    fit = irm.fit(table[:57], likelihood=likelihood, seed=0, draws=20)
    fit.save(tmp_path)
    pairs = [("p0", "q0"), ("p0", "q1"), ("stranger", "q0")]
    found = irm.load(tmp_path).predict(pairs)
    pd.testing.assert_frame_equal(found, fit.predict(pairs))
    chances = found[[f"probability_{word}" for word in words[1:]]]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert found["category"][0] == "always" and found["probability"][0] == chances.iloc[0].max()
    assert found["probability_always"][1] < found["probability_always"][2] < found["probability"][0]
    assert ("mean" in found) == ("mean" in fit.links) == (likelihood == "ordinal")
    liked = fit.links.query("category == 'always'")[["source_class", "target_class"]]
    rows, columns = (own["class"][:3] for _, own in fit.classes.groupby("domain", sort=False))
    assert {*zip(rows, columns, strict=True)} == {
        *liked[liked["source_class"] <= 3].itertuples(False, None)
    }
    assert list(fit.place(table[57:])["class"]) == list(fit.classes["class"][:3])
    assert fit.next_tests()["bits"].between(0, np.log2(5)).all()
    longer = irm.fit(table[:57], likelihood=likelihood, seed=0, draws=25)
    resumed = irm.resume(tmp_path, draws=5)
    np.testing.assert_array_equal(resumed.draws["partition"], longer.draws["partition"])
    np.testing.assert_allclose(resumed.draws["log_joint"], longer.draws["log_joint"], rtol=1e-12)


@pytest.mark.parametrize("likelihood", ["categorical", "ordinal"])
@pytest.mark.parametrize("shape", ["one", "undirected", "three", "views"])
def test_any_arity(likelihood, shape):
    rng, own = np.random.default_rng(0), np.arange(16) % 2
    cells = 2 * (own[:, None, None] == own[:, None]) + rng.integers(2, size=(16, 16, 3))
    source, options = cells[:, :15], {}
    if shape == "one":
        source = cells[:, 0, 0]
    elif shape == "undirected":
        source = np.triu(cells[..., 0]) + np.triu(cells[..., 0], 1).T
    elif shape == "views":
        source, options = cells[:, :8, 0], {"views": True}
    fit = irm.fit(source, likelihood=likelihood, seed=0, draws=20, **options)
    arity = source.ndim
    chances = fit.predict([("0", "2", "1")[:arity]]).filter(like="probability_").iloc[0]
    assert chances.sum() == pytest.approx(1)
    if shape != "one":
        assert chances.iloc[2:].sum() > 0.7
        assert next(iter(fit.compare(own, next(iter(fit.data.domains))).values())) == 1


def test_a_fit_of_ratings_as_real_values_by_an_earlier_release_opens():
    fit = irm.load(FAULTS.parent / "format3" / "ratings-as-normal.npz")
    assert fit._posterior.job.layout.weighted
    assert 1 < irm.resume(fit, draws=2).predict([("0", "1")])["mean"][0] < 5
