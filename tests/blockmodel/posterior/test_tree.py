"""The tree of classes, on networks whose levels are known."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_mutual_info_score

import irm
from irm.blockmodel.posterior.agreement import adjusted_mutual_information, overlap
from irm.blockmodel.posterior.tree.class_tree import ClassTree
from irm.blockmodel.posterior.tree.joins import Joins, average_linkage
from irm.blockmodel.posterior.tree.levels import READABLE, choose_levels
from irm.blockmodel.posterior.tree.merging import merge_classes
from irm.blockmodel.posterior.tree.traits import traits
from irm.relations.tally import tally
from tests.blockmodel.cases import PLAIN


def same(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def linked(rates, size, seed=0):
    classes = np.repeat(np.arange(len(rates)), size)
    links = np.random.default_rng(seed).random((len(classes),) * 2) < rates[classes][:, classes]
    np.fill_diagonal(links, False)
    return links, classes


def nested(groups, each):
    within = np.kron(np.eye(groups), np.ones((each, each)))
    return 0.01 + 0.14 * within + 0.45 * np.eye(groups * each)


def layered(layers, each):
    """Each class eats all the layer below, and one class of it most. None links within itself."""
    return np.kron(np.eye(layers, k=1), 0.2 + 0.5 * np.eye(each))


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(
    ("shape", "groups", "each"), [(nested, 4, 4), (nested, 2, 3), (layered, 3, 3), (layered, 4, 2)]
)
def test_both_planted_levels_are_levels_of_the_fit(shape, groups, each, corrected):
    links, fine = linked(shape(groups, each), 25)
    fit = irm.fit(links, directed=True, degree_corrected=corrected, seed=0, draws=20)
    levels = [part for _, part in fit.levels.groupby("level")]
    for planted in (fine, fine // each):
        (found,) = [part for part in levels if same(part["class"], planted)]
        assert found["probability"].mean() > 0.95


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson", "normal"])
@pytest.mark.parametrize("hidden", [0, 0.5])
def test_two_modes_join_rightly_under_every_likelihood(likelihood, hidden):
    rng, rates = np.random.default_rng(0), nested(3, 2)
    rows, columns = np.repeat(range(6), 20), np.repeat(range(6), 30)
    means = rates[rows][:, columns]
    values = {
        "bernoulli": 1.0 * (rng.random(means.shape) < means),
        "poisson": 1.0 * rng.poisson(5 * means),
        "normal": 1000 + rng.normal(np.sqrt(means), 0.3),
    }[likelihood]
    # Some classes are observed far less than others, which says nothing about their links.
    values[rng.random(means.shape) < hidden * (rows % 2)[:, None]] = np.nan
    data = irm.read(values, likelihood=likelihood, two_mode=True)
    groups = dict(zip(data.domains, (rows, columns), strict=True))
    for joins, costs in merge_classes(data, groups).values():
        assert same(joins.cut(3), np.arange(6) // 2) and 3 in choose_levels(costs)


def test_hundreds_of_classes_join_in_batches_to_the_same_groups():
    links, fine = linked(nested(40, 5) * (nested(40, 5) > 0.1) + 0.001, 8)
    joins, costs = merge_classes(irm.read(links, directed=True), {"node": fine})["node"]
    assert same(joins.cut(40), np.arange(200) // 5) and 40 in choose_levels(costs)


def test_classes_that_differ_only_in_the_kind_of_relation_stay_apart():
    rows = [(f"{i}", f"t{j}", "likes" if i < 20 else "fears") for i in range(40) for j in range(10)]
    data = irm.read(pd.DataFrame(rows, columns=["source", "target", "relation"]), directed=True)
    fine = np.array([4 if n[0] == "t" else int(n) // 10 for n in data.domains["node"]])
    assert same(merge_classes(data, {"node": fine})["node"][0].cut(3), [0, 0, 1, 1, 2])


@pytest.mark.parametrize("name", PLAIN)
def test_each_level_joins_classes_of_the_one_below(name):
    fit = irm.fit(PLAIN[name], seed=0, draws=10, alpha=30)
    first = fit.levels[fit.levels["level"] == 1].drop(columns="level").reset_index(drop=True)
    pd.testing.assert_frame_equal(first, fit.classes, check_dtype=False)
    assert fit.levels["probability"].between(0, 1).all()
    for _, part in fit.levels.groupby("domain"):
        table = part.pivot(index="node", columns="level", values="class")
        for lower, upper in itertools.pairwise(table):
            assert (table.groupby(lower)[upper].nunique() == 1).all()
            assert table[upper].max() < table[lower].max()


def test_a_probability_counts_the_draws_that_keep_a_node_with_its_class():
    fine, joins = np.repeat(range(3), [4, 3, 2]), Joins(np.array([[1, 2], [0, 3]]))
    moved, absorbed = np.where(np.arange(9) == 0, 1, fine), np.where(fine == 2, 0, fine)
    cut = ClassTree(fine, np.ones(9), joins, (3, 2), (fine, 2 - fine, moved, absorbed)).level(2)
    assert cut.labels.tolist() == [1] * 4 + [0] * 5
    assert cut.probability.tolist() == [0.75, 1, 1, 1, 1, 1, 1, 0.75, 0.75]


def test_a_stable_class_has_probable_members_at_every_level(real_data):
    fit = irm.fit("football", degree_corrected=False, seed=0, draws=50, chains=2)
    for level in fit.levels["level"].unique()[1:]:
        classes = fit.members(level=level)
        assert (classes["probability"] >= classes["stability"] - 1e-9).all()


@pytest.mark.parametrize("name", PLAIN)
def test_tallies_equal_the_links_table(name):
    fit = irm.fit(PLAIN[name], seed=0, draws=3, alpha=5)
    for relation in fit.data.relations:
        if len(relation.domains) == 2 and relation.likelihood != "normal":
            counted = tally(fit.data, relation, fit._posterior.labels, binary=True)
            rows = fit.links[fit.links["relation"] == relation.name]
            blocks = tuple(rows[end].to_numpy(int) - 1 for end in ("source_class", "target_class"))
            twice = 1 + (not relation.directed) * (blocks[0] == blocks[1])
            assert (counted.sums[blocks] == rows["links"] * twice).all()
            assert (counted.observed[blocks] == rows["pairs"] * twice).all()


@given(st.integers(0, 1000))
def test_average_linkage_weighs_classes_as_their_nodes(seed):
    rng = np.random.default_rng(seed)
    points, sizes = rng.random((9, 2)), rng.integers(1, 5, 9)
    joins = average_linkage(squareform(pdist(points)), sizes)
    by_node = linkage(np.repeat(points, sizes, axis=0), "average")
    for count in range(1, 10):
        assert same(np.repeat(joins.cut(count), sizes), fcluster(by_node, count, "maxclust"))


@given(st.integers(0, 1000), st.integers(1, 2000))
def test_levels_run_from_the_classes_to_a_few(seed, classes):
    counts = choose_levels(np.sort(np.random.default_rng(seed).gamma(0.5, 50, classes - 1)))
    assert counts[0] == classes and counts[-1] <= 4 and len(counts) <= 10
    assert classes < 3 or any(3 <= count <= READABLE for count in counts)


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 9), st.sampled_from([5, 60, 3000]))
def test_adjusted_mutual_information_equals_scikit_learns(seed, classes, labels, nodes):
    rng = np.random.default_rng(seed)
    first = np.unique(rng.integers(classes, size=nodes), return_inverse=True)[1]
    second = np.where(rng.random(nodes) < 0.5, first % labels, rng.integers(labels, size=nodes))
    found = adjusted_mutual_information(overlap(first, second))
    expected = 1 if same(first, second) else adjusted_mutual_info_score(first, second)
    assert found == pytest.approx(expected, abs=1e-8)


def test_traits_are_what_sets_a_class_apart():
    rng, classes = np.random.default_rng(0), np.repeat(range(3), 40)
    attributes = pd.DataFrame(
        {
            "diet": np.where(classes == 0, "meat", rng.choice(["seeds", "leaves", "fruit"], 120)),
            "mass": np.append(rng.normal(10, 1, 80), np.full(40, 20.5)),
            "site": np.where(classes == 1, 7, rng.integers(7, size=120)),
            "noise": rng.choice(list("abcd"), 120),
            "wild": np.append(1e9, rng.random(119)),
            "id": [f"n{i}" for i in range(120)],
            "blank": None,
        }
    )
    found = traits(attributes, classes)
    assert "diet: meat (100%)" in found[0] and "site: 7 (100%)" in found[1]
    assert "high mass (median 20.5)" in found[2]
    assert not any(word in str(found) for word in ("noise", "wild", "id:", "blank"))


def test_a_network_without_links_has_one_level():
    assert irm.fit(nx.empty_graph(1), seed=0, draws=5).summary["levels"] == {"node": [1]}
