"""Small data sets that between them use every path of the engine."""

import numpy as np

from irm.relations.data import Relation
from tests.blockmodel.plain import dataset, network, one_network

NAN = np.nan
LINKS = np.array(
    [
        [1, 1, 1, 0, NAN],
        [0, 0, 1, 1, 0],
        [0, NAN, 0, 0, 0],
        [0, 0, 1, NAN, 1],
        [1, 0, 0, 0, 1],
    ]
)
COUNTS = LINKS * np.array([1, 3, 2, 1, 4])


def _random(seed, shape, density=0.4):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.15, NAN, rng.random(shape) < density)


def _standard(values, centred):
    """Scaled as the engine scales, so that the plain model need not."""
    values = np.where(np.eye(len(values)), NAN, values)
    if centred:
        values = values - np.nanmean(values)
    return values / np.sqrt(np.nanmean(values[values != 0] ** 2))


def _several(directed):
    masks = [None, {"n": np.array([1, 1, 1, 0, 1], bool)}, {"n": np.array([0, 1, 1, 1, 0], bool)}]
    networks = [network(_random(s, (5, 5)), directed, present=m) for s, m in enumerate(masks)]
    networks += [network(LINKS, directed), network(LINKS.T, directed, "missing")]
    return dataset({"n": 5}, Relation("link", ("n", "n"), tuple(networks), directed=directed))


def _terms(directed):
    net = network(_random(3, (4, 4, 2), 0.3), directed)
    return dataset({"n": 4, "t": 2}, Relation("r", ("n", "n", "t"), (net,), directed=directed))


def _columns():
    """Terms of one position, as a table has under views: listed, on a sheet, and on several."""
    some, reals = {"n": np.array([1, 1, 0, 1, 0], bool)}, np.array([-1.0, 1.4, NAN, 0.2, -0.6])
    votes, twice = network([0, 2, NAN, 2, 1], unlisted="missing"), network(LINKS[3])
    standard = network(reals / np.sqrt(np.nanmean(reals**2)), unlisted="missing")
    return dataset(
        {"n": 5},
        Relation("links", ("n",), (network(LINKS[0]),)),
        Relation("some", ("n",), (network(LINKS[1], present=some),)),
        Relation("again", ("n",), (twice, twice, network(LINKS[0], present=some))),
        Relation("few", ("n",), (network([NAN, 1, NAN, NAN, 0], unlisted="missing"),)),
        Relation("counts", ("n",), (network(COUNTS[1]),), "poisson"),
        Relation("votes", ("n",), (votes,), "categorical", True, (*"abc",)),
        Relation("reals", ("n",), (standard,), "normal"),
    )


_COMPLETE = np.nan_to_num(LINKS) * (1 - np.eye(5))
_REAL = np.random.default_rng(1).normal(size=(5, 5)) + 2 * LINKS
_SIGNS = (COUNTS + 2) % 5
_VOTES = np.where(_random(7, (4, 4, 2)) == 1, _random(8, (4, 4, 2)) + _random(9, (4, 4, 2)), NAN)

PLAIN = {
    "directed": one_network(LINKS),
    "undirected": one_network(LINKS, directed=False),
    "complete": one_network(_COMPLETE),
    "complete undirected": one_network(_COMPLETE, directed=False),
    "listed only": one_network(LINKS, unlisted="missing"),
    "no data": one_network(np.full((5, 5), NAN), unlisted="missing"),
    "several networks": _several(True),
    "several undirected": _several(False),
    "counts": one_network(COUNTS, "poisson"),
    "real": one_network(_standard(_REAL, True), "normal", unlisted="missing"),
    "sparse real": one_network(_standard(_REAL * LINKS * [1, 1, 6, 1, 1], False), "normal"),
    "categories": one_network(_SIGNS, "categorical", categories="abcde", unlisted="missing"),
    "undirected categories": one_network(_SIGNS, "categorical", False, "abcde", unlisted="missing"),
    "sparse categories": one_network(COUNTS, "categorical", categories="abcde"),
    "categories of three positions, and links": dataset(
        {"n": 4, "t": 2},
        Relation(
            "r",
            ("n", "n", "t"),
            (network(_VOTES, unlisted="missing"),),
            "categorical",
            True,
            (*"abc",),
        ),
        Relation("link", ("n", "n"), (network(LINKS[:4, :4]),)),
    ),
    "two modes, a network and an attribute": dataset(
        {"n": 4, "f": 3},
        Relation("has", ("n", "f"), (network(_random(4, (4, 3))),)),
        Relation("link", ("n", "n"), (network(COUNTS[:4, :4]),), "poisson"),
        Relation("old", ("n",), (network([1, 1, NAN, 0]),)),
    ),
    "columns, one of real values": _columns(),
    "clustered relations": _terms(True),
    "clustered undirected": _terms(False),
    "a domain three times": dataset(
        {"n": 5}, Relation("r", ("n", "n", "n"), (network(_random(5, (5, 5, 5), 0.06)),))
    ),
    "two domains twice": dataset(
        {"n": 3, "m": 3},
        Relation("r", ("n", "m", "n", "m"), (network(_random(6, (3,) * 4, 0.08)),)),
    ),
}

CORRECTED = {
    "directed": PLAIN["directed"],
    "undirected": PLAIN["undirected"],
    "counts": one_network(COUNTS[:4, :4], "poisson"),
    "listed only": one_network(LINKS[:4, :4], unlisted="missing"),
    "two modes": dataset({"n": 4, "f": 2}, Relation("has", ("n", "f"), (network(LINKS[:4, 1:3]),))),
    "clustered undirected": PLAIN["clustered undirected"],
}
