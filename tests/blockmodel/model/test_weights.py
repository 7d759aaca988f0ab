"""Counts that are spread out and real values with wild cells."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chi2

import irm
from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.predictive import Query, predict
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.chain import TypedGenerator
from tests.blockmodel import plain, plain_weights
from tests.blockmodel.sampler.test_moves import ALPHA, BETA, MOVES, read

FAULTS = Path(__file__).parents[2] / "faults"
NAN = np.nan
COUNTS = np.array([[NAN, 1, 40, 3], [2, NAN, 0, 7], [0, NAN, NAN, 1], [9, 0, 2, NAN]])
FULL = np.array([[NAN, 1, 14, 3], [0, NAN, 90, 5], [0, 0, NAN, 1], [0, 0, 0, NAN]])
REALS = np.array([[NAN, 0.3, 9, 0], [0.5, NAN, -1, -1.4], [0, NAN, NAN, 2], [-0.7, 1.1, -70, NAN]])
RATINGS = np.array([[NAN, 1, 1, 2], [1, NAN, 2, 2], [3, 9, NAN, 3], [3, 3, 1, NAN]])

#: The data, whether degrees are corrected, and the step to which values are rounded.
CASES = {
    "counts with zeros": (plain.one_network(COUNTS, "poisson"), False, 0),
    "undirected counts": (plain.one_network(FULL, "poisson", False), False, 0),
    "corrected counts with zeros": (plain.one_network(COUNTS, "poisson"), True, 0),
    "corrected undirected counts": (plain.one_network(FULL, "poisson", False), True, 0),
    "real values with zeros": (plain.one_network(REALS, "normal"), False, 0),
    "ratings": (plain.one_network(RATINGS, "normal", unlisted="missing"), False, 1),
}


def fixed_layout(data, corrected):
    layout = lay_out(data, Model(corrected, ALPHA))
    layout.terms["a"], layout.terms["b"], layout.terms["infer"] = *BETA, False
    return layout


def chain(layout, length, moves=tuple(MOVES)):
    rng, partition = TypedGenerator(np.random.PCG64(0)), Partition(layout, np.zeros(4))
    for step in range(-50, length):
        for move in moves:
            MOVES[move](partition, 0, rng)
        partition.rescale(0, rng)
        partition.update_hyperparameters(rng)
        if step >= 0:
            yield partition


def check_chain(name, length=2100, moves=tuple(MOVES), size=2048):
    data, corrected, step = CASES[name]
    exact, means, _ = plain_weights.posterior(data, ALPHA, *BETA, corrected, step, size)
    rows = []
    for partition in chain(fixed_layout(data, corrected), length, moves):
        (cells,), z = partition.latent_cells.values(), read(partition)
        shared = {"share": cells.share, "shape": np.log(partition.state.terms["shape"][-1])}
        rows.append([*(z == own for own in exact), *map(shared.get, means)])
    batches = np.reshape(rows, (30, length // 30, -1)).mean(axis=1)

    def p_value(chances):
        expected = np.array([*chances.values(), *means.values()])
        variance = batches.var(0) / 29
        variance[:15] = np.maximum(variance[:15], expected[:15] / length)
        variance += (0.02 * expected) ** 2 * corrected  # the error of the reference for links
        return chi2.sf(((batches.mean(0) - expected) ** 2 / variance).sum(), len(expected))

    assert p_value(exact) > 1e-4
    assert p_value(plain.posterior(data, ALPHA, BETA)) < 1e-4
    return p_value(exact)


@pytest.mark.parametrize("name", CASES)
def test_a_chain_finds_the_enumerated_posterior(name):
    check_chain(name)


@pytest.mark.parametrize("corrected", [False, True])
def test_the_forecasts_of_a_count_are_a_distribution(corrected):
    data = CASES["counts with zeros"][0]
    layout, values = fixed_layout(data, corrected), np.arange(3000.0)
    draws = [own.to_draw(compact=True) for own in chain(layout, 10)]
    query = Query(0, np.tile(np.array([2, 1], np.int32), (len(values), 1)), values)
    found = predict(data, layout, draws, [query])[0]
    assert np.exp(found.log_density[0]) == pytest.approx(1 - found.probability[0])
    assert -0.02 < logsumexp(found.log_density) < 0.005  # a wild count can be beyond any bound


def test_a_forecast_is_a_ratio_of_marginal_likelihoods():
    data, filled = CASES["counts with zeros"][0], COUNTS.copy()
    filled[2, 1] = 3
    before, after = (
        plain_weights.posterior(own, ALPHA, *BETA, size=256)[2]
        for own in (data, plain.one_network(filled, "poisson"))
    )
    layout, query = fixed_layout(data, False), Query(0, np.int32([[2, 1]]), np.array([3.0]))
    draws = [own.to_draw(compact=True) for own in chain(layout, 600)]
    found = predict(data, layout, draws, [query])[0].log_density[0]
    assert found == pytest.approx(after - before, abs=0.07)


def groups_of(fit):
    nodes = fit.classes["node"].astype(str).str.lstrip("n").astype(int)
    return sorted(sorted(own) for _, own in nodes.groupby(fit.classes["class"]))


def test_two_groups_with_spread_out_counts_are_two_classes():
    fit = irm.fit(FAULTS / "two-groups-counts.csv", likelihood="poisson", seed=0)
    assert groups_of(fit) == [[*range(0, 60, 2)], [*range(1, 60, 2)]]


def test_random_counts_are_one_class():
    fit = irm.fit(FAULTS / "random-small-counts.csv", likelihood="poisson", seed=0)
    assert groups_of(fit) == [[*range(40)]]


def test_a_wild_value_changes_neither_the_classes_nor_their_means(tmp_path):
    path = FAULTS / "two-classes-one-outlier.csv"
    irm.fit(path, likelihood="normal", seed=0).save(tmp_path, report=False)
    fit = irm.load(tmp_path)
    assert list(map(len, groups_of(fit))) == [20, 20]
    assert fit.links[["mean_low", "mean_high"]].abs().to_numpy().max() < 5
    assert abs(fit.predict([("n0", "n1")])["mean"][0]) < 5
    assert irm.resume(fit, draws=2)._posterior.job.model.robust


def test_the_exact_models_remain_an_option(run_irm, tmp_path):
    path = FAULTS / "random-small-counts.csv"
    options = "--likelihood poisson --no-robust --no-report --seed 0 --draws 5 --chains 1"
    assert run_irm("fit", path, "-o", tmp_path, *options.split()).exit_code == 0
    assert len(groups_of(irm.load(tmp_path))) > 10


@pytest.mark.parametrize("likelihood", ["poisson", "normal"])
def test_zeros_with_heavy_tailed_weights(likelihood):
    """Who meets whom separates two halves, and for how long they meet splits each again."""
    rng, truth = np.random.default_rng(0), np.arange(60) % 4
    met = rng.random((60, 60)) < np.where(truth[:, None] % 2 == truth % 2, 0.7, 0.1)
    weights = (0.1 + rng.pareto(1.5, met.shape)) * np.where(truth[:, None] == truth, 60, 2)
    values = (np.ceil(weights) if likelihood == "poisson" else weights) * met * (1 - np.eye(60))
    fit = irm.fit(plain.one_network(values, likelihood), seed=0, draws=30, chains=2)
    assert groups_of(fit) == [[*range(k, 60, 4)] for k in range(4)]


def test_counts_that_are_poisson_lose_nothing_and_get_their_means():
    truth = np.arange(40) % 2
    rates = np.array([[6.0, 0.5], [2.0, 20.0]])
    values = np.random.default_rng(0).poisson(rates[np.ix_(truth, truth)]) * (1 - np.eye(40))
    data, quick = plain.one_network(values, "poisson"), {"seed": 0, "draws": 20, "chains": 1}
    robust, exact = (
        irm.score(data, degree_corrected=False, fraction=0.2, robust=own, **quick).iloc[0]
        for own in (True, False)
    )
    assert robust["log_loss"] == pytest.approx(exact["log_loss"], rel=0.01)
    assert robust["log_loss"] < robust["one_class_log_loss"] < exact["one_class_log_loss"]
    robust, exact = (irm.fit(data, robust=own, **quick).links for own in (True, False))
    for column in ("mean", "mean_low", "mean_high"):
        assert robust[column].to_numpy() == pytest.approx(exact[column].to_numpy(), rel=0.06)
