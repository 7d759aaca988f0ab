"""The blocks' intervals, against a plain sum over a fine grid of hyperparameters."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, softmax

import irm
from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.blocks import BlockTables
from irm.blockmodel.posterior.mixtures import quantile
from tests.blockmodel import plain

SCORES = np.linspace(-4, 4, 121)
LINK, MEAN = ["probability", "low", "high"], ["mean", "mean_low", "mean_high"]


def tables_of(data, classes, **model):
    exact = Model(**model, robust=False)
    return BlockTables(data, exact, lay_out(data, exact), np.array(classes))


def grid_posterior(likelihood, blocks):
    """The priors are those of docs/model.md. Returns a, b and their weights."""
    u, v = (part.ravel() for part in np.meshgrid(SCORES, SCORES))
    if likelihood == "bernoulli":
        a, b = np.exp(1.5 * v - 0.5) * (1 + np.exp([5 * u, -5 * u]))
    elif likelihood == "poisson":
        counts = np.concatenate(blocks)
        a = np.exp(1.5 * v - 0.5)
        b = a / (counts[counts > 0].mean() * np.exp(5 * u))
    else:
        a, b = np.exp(2 * u - 1), np.exp(2 * v - 1)
    logs = sum(plain.log_block(likelihood, x, a, b) for x in blocks if len(x))
    weights = softmax(logs - (u**2 + v**2) / 2)
    kept = weights > 1e-8
    return a[kept], b[kept], weights[kept] / weights[kept].sum()


def given_hyperparameters(likelihood, x, a, b):
    n, total = len(x), x.sum()
    if likelihood == "bernoulli":
        return stats.beta(a + total, b + n - total)
    if likelihood == "poisson":
        return stats.gamma(a + total, scale=1 / (b + n))
    rate = b + ((x**2).sum() - total**2 / (a + n)) / 2
    return stats.t(2 + n, total / (a + n), np.sqrt(rate / (1 + n / 2) / (a + n)))


def check(likelihood, blocks, found, tolerance=0.002):
    a, b, weights = grid_posterior(likelihood, blocks)
    assert len(found) == len(blocks)
    for x, (mean, low, high) in zip(blocks, found, strict=True):
        parts = given_hyperparameters(likelihood, x, a, b)
        for end, level in ((low, 0.025), (high, 0.975)):
            # An end may have been rounded to 0 or 1, with much of the mass beyond the last digit.
            slack = 1e-300 + 1e-13 * abs(end)
            assert weights @ parts.cdf(end - slack) < level + tolerance
            assert weights @ parts.cdf(end + slack) > level - tolerance
        if len(x):
            assert mean == pytest.approx(weights @ parts.mean(), abs=0.01 * (high - low))


def cells_of(values, classes, directed=True):
    classes, count = np.array(classes), max(classes) + 1
    seen = ~np.eye(len(values), dtype=bool)
    if not directed:
        seen = np.triu(seen)
    source, target = np.meshgrid(classes, classes, indexing="ij")
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    pairs = [(k, m) for k in range(count) for m in range(0 if directed else k, count)]
    return [values[seen & (source == k) & (target == m)] for k, m in pairs]


def test_a_triangle_leaves_its_density_in_doubt(tmp_path):
    path = tmp_path / "triangle.csv"
    path.write_text("# undirected\nsource,target\na,b\nb,c\na,c\n")
    found = irm.fit(path, seed=0).coarsen(1).links[LINK].to_numpy()
    assert found[0, 1:] == pytest.approx([0.65, 1], abs=0.02)
    check("bernoulli", [np.ones(3)], found, tolerance=0.0005)


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson", "normal"])
@pytest.mark.parametrize(
    ("classes", "directed"),
    [([0] * 3, False), ([0, 0, 0, 1, 1, 2], False), ([*range(7)] * 4, True)],
    ids=["one block", "a block without pairs", "many blocks"],
)
def test_intervals_allow_for_the_hyperparameters(likelihood, classes, directed):
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 1, (7, 7))[np.ix_(classes, classes)]
    values = {
        "bernoulli": rng.poisson(rates) > 0,
        "poisson": rng.poisson(4 * rates),
        "normal": rng.normal(2 * rates),
    }[likelihood] * (1.0 - np.eye(len(classes)))
    values = values if directed else np.triu(values) + np.triu(values).T
    table = tables_of(plain.one_network(values, likelihood, directed), classes).table(False)
    blocks = cells_of(values, classes, directed)
    assert table["pairs"].tolist() == [len(x) for x in blocks]
    if likelihood != "normal":
        check("bernoulli", [1.0 * (x > 0) for x in blocks], table[LINK].to_numpy())
    if likelihood != "bernoulli":
        scale = np.sqrt(np.mean(np.concatenate(blocks) ** 2)) if likelihood == "normal" else 1
        check(likelihood, [x / scale for x in blocks], table[MEAN].to_numpy() / scale)


def test_self_links_have_hyperparameters_of_their_own():
    tables = tables_of(plain.one_network(np.diag([1, 1, 1, 0, 1])), [0, 0, 0, 1, 1])
    check("bernoulli", [np.ones(3), np.array([0.0, 1.0])], tables.table(True)[LINK].to_numpy())
    check("bernoulli", [np.zeros(n) for n in (6, 6, 6, 2)], tables.table(False)[LINK].to_numpy())


def test_a_quantile_is_found_where_the_mixture_is_nearly_flat():
    def components(blocks):
        return stats.norm(np.array([[-50.0], [0.0]]), np.ones(2)[blocks])

    weights = np.array([0.0252, 0.9748])
    found = quantile(components, weights, 0.025, np.array([-25.0, 3.0]))
    assert weights @ components(slice(None)).cdf(found) == pytest.approx([0.025] * 2, rel=0.003)


def test_fixed_hyperparameters_are_kept():
    tables = tables_of(plain.one_network(1 - np.eye(3)), [0] * 3, alpha=1.7, beta=(2, 3))
    expected = [8 / 11, *stats.beta(8, 3).interval(0.95)]
    assert tables.table(False)[LINK].to_numpy()[0] == pytest.approx(expected)
    assert (tables.alpha("n"), tables.beta(0)) == (1.7, (2, 3))


def test_many_blocks_give_back_their_prior_and_cover_their_probabilities():
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(80), rng.integers(2, 12, 80))
    chances = rng.beta(0.2, 5, (80, 80))
    links = rng.random((len(classes),) * 2) < chances[np.ix_(classes, classes)]
    tables = tables_of(plain.one_network(links & ~np.eye(len(classes), dtype=bool)), classes)
    table = tables.table(False)
    assert tables.beta(0) == pytest.approx((0.2, 5), rel=0.1)
    assert (table["low"] > chances.ravel()).mean() == pytest.approx(0.025, abs=0.007)
    assert (table["high"] < chances.ravel()).mean() == pytest.approx(0.025, abs=0.007)
    logs = np.linspace(-6, 6, 2001)
    weights = softmax(
        80 * logs + gammaln(np.exp(logs)) - gammaln(np.exp(logs) + len(classes)) - logs**2 / 4.5
    )
    assert tables.alpha("n") == pytest.approx(np.exp(weights @ logs), rel=0.002)
