import json
import tomllib

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.relations.data import Relation
from tests.blockmodel import plain
from tests.blockmodel.cases import PLAIN

NAMES = ["NA", "null", "007", "7", "C#", "polar bear", "GO:0001", "Søren", "東京"]
HOSTILE = ["<b>x</b>", "$a_1$", "$\\bad{$", 'a"b', "=1+1", "'s-Hertogenbosch"]


@pytest.fixture(scope="module")
def world():
    return irm.datasets.planted(200, 4, degree=15)


@pytest.fixture(scope="module")
def fit(world):
    return irm.fit(world, seed=0)


@pytest.mark.parametrize("seed", range(5))
def test_planted_classes_are_recovered_on_every_seed(seed):
    world = irm.datasets.planted(1000, 10, seed)
    fit = irm.fit(world.data, seed=seed)
    assert fit.converged and fit.compare(world.labels)["adjusted_rand"] >= 0.99
    assert (
        fit.state == "converged"
        and fit.agreement == 1
        and not fit._posterior.job.model.degree_corrected
    )


@pytest.mark.parametrize(("classes", "inside", "outside"), [(2, 6, 1), (8, 8, 2)])
def test_every_chain_finds_sparse_communities(classes, inside, outside):
    """Few nodes share a neighbour here, so a search from random classes finds nothing."""
    size = 2400 // classes
    graph = nx.random_partition_graph([size] * classes, inside / size, outside / 2400, seed=0)
    fit = irm.fit(graph, seed=0, draws=20)
    assert fit.compare(dict(graph.nodes(data="block")))["adjusted_rand"] > 0.8
    assert fit._posterior.run.trace("classes").min() >= classes


def test_links_table_counts_the_data(fit):
    header = "relation,source_class,target_class,probability,low,high,links,pairs"
    assert ",".join(fit.links) == header
    assert (fit.links["links"].sum(), fit.links["pairs"].sum()) == (3000, 200 * 199)
    assert fit.links.eval("low < probability < high").all()
    assert fit.class_counts["probability"].sum() == pytest.approx(1)


def test_a_triangle_has_three_of_three_pairs():
    links = irm.fit(nx.complete_graph(3), seed=0).links
    assert (links["links"].sum(), links["pairs"].sum()) == (3, 3)


def test_self_links_stay_out_of_the_blocks():
    fit = irm.fit(np.eye(6), directed=True, seed=0)
    assert (fit.links["links"].sum(), fit.self_links["links"].sum()) == (0, 6)
    own, other = fit.predict([(0, 0), (0, 1)])["probability"]
    assert own > 0.9 and other < 0.1


def test_a_necessary_law_is_read_as_one():
    graph = irm.Schema.load("G1").sample([7, 6], 0)
    schema = irm.fit(graph, seed=0).to_schema()
    arcs = tomllib.loads(schema.to_toml())["arcs"]
    assert [(arc["source"], arc["target"], arc["status"]) for arc in arcs] == [
        ("1", "2", "necessary")
    ]


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(
    "graph", [nx.empty_graph(1), nx.path_graph(2), nx.empty_graph(5), nx.complete_graph(12)]
)
def test_degenerate_networks_give_a_valid_fit(graph, corrected, tmp_path):
    fit = irm.fit(graph, seed=0, degree_corrected=corrected, max_sweeps=400)
    fit.save(tmp_path, report=not corrected and len(graph) in (1, 5))
    assert len(fit.classes) == len(graph) and fit.classes["probability"].between(0, 1).all()
    assert np.isfinite(fit._posterior.run.trace("log_joint")).all()


@pytest.mark.parametrize("name", PLAIN)
def test_every_kind_of_data_is_saved_drawn_and_loaded(name, tmp_path):
    fit = irm.fit(PLAIN[name], seed=0, draws=10)
    fit.save(tmp_path, report=False)
    loaded = irm.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.links, fit.links)
    np.testing.assert_equal(loaded._posterior.run.draws, fit._posterior.run.draws)
    assert loaded.plot().axes and "class" in repr(loaded)


def test_a_relation_of_six_positions():
    linked = np.indices((4,) * 6)[:2].sum(axis=0) % 2
    sizes = dict.fromkeys("abcdef", 4)
    data = plain.dataset(sizes, Relation("r", tuple(sizes), (plain.network(linked),)))
    fit = irm.fit(data, seed=0, draws=5, chains=1)
    assert list(fit.summary["classes"].values()) == [2, 2, 1, 1, 1, 1]
    assert fit.predict([("a0", "b1", "c0", "d0", "e0", "f0")])["probability"][0] > 0.99


def test_names_stay_text(tmp_path):
    names = NAMES + HOSTILE
    fit = irm.fit(nx.cycle_graph(names), seed=0, draws=10)
    fit.save(tmp_path)
    written = pd.read_csv(tmp_path / "classes.csv", dtype=str, keep_default_na=False)["node"]
    assert set(written) == set(names) - {"=1+1"} | {"'=1+1"}
    assert set(irm.load(tmp_path).classes["node"]) == set(names)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>x" not in page and "&lt;b&gt;x" in page and "http" not in page
    assert "<b>x" not in fit._repr_html_()
    assert set(irm.read(fit.to_networkx()).domains["node"]) == set(names)


def test_coassignment_agrees_with_the_classes(fit):
    together = fit.coassignment(fit.classes["node"][:20]).to_numpy()
    classes = fit.classes["class"][:20].to_numpy()
    assert ((together > 0.5) == (classes[:, None] == classes)).all()


@pytest.mark.parametrize("corrected", [False, True])
def test_new_nodes_are_placed_with_their_like(world, corrected):
    edges = pd.DataFrame(world.data.relations[0].networks[0].cells, columns=["source", "target"])
    edges = edges.map(world.labels.index.__getitem__)
    new = edges.isin(set(world.labels.index[-10:])).any(axis=1)
    fit = irm.fit(edges[~new], seed=0, degree_corrected=corrected, draws=25)
    placed, usual = fit.place(edges[new]), fit.crosstab(world.labels).idxmax(axis=1)
    assert usual[placed["class"]].tolist() == world.labels[placed["node"]].astype(str).tolist()
    assert len(placed) == 10


def test_resuming_adds_draws(world, tmp_path):
    irm.fit(world, seed=0, draws=30).save(tmp_path, report=False)
    longer = irm.resume(tmp_path, draws=20)
    np.testing.assert_equal(
        longer._posterior.run.draws, irm.fit(world, seed=0, draws=50)._posterior.run.draws
    )
    assert irm.resume(longer).converged


def test_a_failed_write_leaves_the_earlier_result(fit, tmp_path, monkeypatch):
    irm.fit("karate", seed=0, draws=5).save(tmp_path, report=False)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("irm.chains.archive.Archive.write", full_disk)
    with pytest.raises(irm.InputError, match="No space left"):
        fit.save(tmp_path, report=False)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_damaged_and_newer_files_are_refused(fit, tmp_path):
    fit.save(tmp_path, report=False)
    path = tmp_path / "fit.npz"
    arrays = dict(np.load(path, allow_pickle=False))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(irm.InputError, match="damaged"):
        irm.load(tmp_path)
    header = json.loads(str(arrays["header"]))
    np.savez(path, **{**arrays, "header": json.dumps({**header, "format": 99})})
    with pytest.raises(irm.InputError, match="newer irm"):
        irm.load(tmp_path)


def test_hubs_win_correction_and_scores_agree():
    rng = np.random.default_rng(0)
    weights = rng.gamma(0.7, 1, 120)
    links = rng.random((120, 120)) < -np.expm1(-0.25 * np.outer(weights, weights))
    assert "Degree correction won" in repr(irm.fit(links, seed=0, draws=10))
    for asked in ({"degree_corrected": False}, {"beta": (1, 1)}):
        assert not irm.fit(links, seed=0, draws=2, **asked)._posterior.job.model.degree_corrected
    scores = irm.score(links, seed=0, draws=100, fraction=0.3).set_index("model")
    assert (scores["log_loss"] < 0.8 * scores["one_class_log_loss"]).all() and (
        scores["auc"] > 0.8
    ).all()
    assert scores.loc["degree-corrected", "classes"] < scores.loc["plain", "classes"]


@pytest.mark.parametrize(
    "options",
    [{"alpha": 0}, {"alpha": np.nan}, {"beta": (1, -1)}, {"beta": 1}, {"chains": 0}, {"draws": 0},
     {"draws": 10**12}, {"jobs": 0}, {"seed": -1}, {"max_sweeps": 0}],
)  # fmt: skip
def test_bad_settings_are_named(options):
    with pytest.raises(irm.InputError, match=next(iter(options))):
        irm.fit("karate", **options)


def test_football_conferences(real_data):
    folder = real_data / "football"
    fits = [irm.fit(folder / "edges.csv", directed=False, seed=seed) for seed in range(5)]
    assert np.mean([fit.compare(folder / "labels.csv")["adjusted_rand"] for fit in fits]) >= 0.82
