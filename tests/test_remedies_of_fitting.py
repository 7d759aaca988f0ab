"""The remedies that fits and schemas advise, each followed to the right result."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm

QUICK = {"degree_corrected": False, "seed": 0, "chains": 1, "draws": 10, "jobs": 1}
CLIQUES = nx.disjoint_union(nx.complete_graph(8), nx.complete_graph(8))
SIDES = pd.DataFrame({"node": range(16), "side": ["left"] * 8 + ["right"] * 8})
CLUBS = pd.DataFrame(
    [(f"p{n}", f"c{n // 8}{k}") for n in range(16) for k in range(6)], columns=["person", "club"]
)


def refused(advice):
    return pytest.raises(irm.InputError, match=advice)


def finds_the_cliques(fit):
    return fit.classes["class"].tolist()[:16] in ([1] * 8 + [2] * 8, [2] * 8 + [1] * 8)


@pytest.fixture(scope="module")
def fit():
    return irm.fit(CLIQUES, **QUICK)


def test_pairs_to_test_are_those_not_listed(monkeypatch):
    tried = [("a", "b"), ("b", "a"), ("b", "c")]
    with refused("--unlisted missing"):
        irm.fit(tried, **QUICK).next_tests()
    fit = irm.fit(tried, unlisted="missing", **QUICK)
    assert sorted(fit.next_tests()[["source", "target"]].sum(axis=1)) == ["ac", "ca", "cb"]
    monkeypatch.setattr("irm.relations.queries.untested.MAX_CELLS", 4)
    with refused("--pairs"):
        fit.next_tests()
    assert fit.next_tests(pairs=[("c", "a")])[["source", "target"]].sum(axis=1).tolist() == ["ca"]


def test_attributes_are_given_and_then_used(fit):
    newcomer = pd.DataFrame({"node": ["new"], "side": ["right"]})
    with refused("Fit again with --use-attributes"):
        fit.place(nodes=newcomer)
    with refused("Fit with use_attributes=True"):
        fit.plot("attributes")
    with refused("--nodes FILE"):
        irm.fit(CLIQUES, use_attributes=True, **QUICK)
    with refused("Leave it out"):
        irm.fit(CLIQUES, nodes=SIDES.assign(same="x"), use_attributes=["side", "same"], **QUICK)
    used = irm.fit(CLIQUES, nodes=SIDES.assign(same="x"), use_attributes=["side"], **QUICK)
    with refused("links, or their attributes"):
        used.place()
    for placed in used.place(nodes=newcomer), used.place([("new", n) for n in range(8, 16)]):
        assert placed["class"][0] == used.classes["class"][15]
    assert any("right" in text.get_text() for text in used.plot("attributes").axes[0].texts)


def test_classes_are_named():
    fit = irm.fit(CLUBS, **QUICK)
    with refused(r"as in \{1: 'plants'\}"):
        fit.name_classes(["plants"], domain="club")
    with refused("which domain's classes.*'club'"):
        fit.name_classes({1: "plants"})
    with refused("Add a word"):
        fit.name_classes({1: "2024"}, domain="club")
    named = (
        fit.name_classes({1: "year 2024"}, domain="club").members().set_index(["domain", "class"])
    )
    assert named["name"][named["name"] != ""].to_dict() == {("club", 1): "year 2024"}


def test_a_level_is_named():
    fit = irm.fit(nx.caveman_graph(14, 7), **QUICK)
    with refused("Say which level"):
        fit.name_classes({1: "first"})
    with refused("either a number of classes or a level"):
        fit.coarsen(3, level=1)
    assert fit.name_classes({1: "first"}, level=1).members()["name"][0] == "first"
    assert [len(own.members()) for own in (fit.coarsen(3), fit.coarsen(level=1))] == [3, 14]


def test_limits_of_a_fit(fit, monkeypatch):
    monkeypatch.setattr("irm.blockmodel.posterior.draws.MOST_COASSIGNED", 3)
    with refused("Name some"):
        fit.coassignment()
    assert fit.coassignment([0, 1, 15]).iloc[0].tolist() == [1, 1, 0]
    monkeypatch.setattr("irm.blockmodel.sampler.stopping.MAX_DRAW_BYTES", 20_000)
    with refused("fewer chains or --draws"):
        irm.fit(CLIQUES, **QUICK | {"draws": 30})
    assert finds_the_cliques(irm.fit(CLIQUES, max_sweeps=200, **QUICK))


def test_too_much_for_views(monkeypatch):
    monkeypatch.setattr("irm.blockmodel.model.units.MOST_UNITS", 8)
    with refused("Choose some, or fit one partition"):
        irm.fit(CLUBS, views=True, **QUICK)
    assert finds_the_cliques(irm.fit(CLUBS, **QUICK))
    assert finds_the_cliques(irm.fit(CLUBS[CLUBS["club"].str[-1] < "4"], views=True, **QUICK))


def test_a_larger_fraction_hides_some_cells():
    with refused("Raise the fraction"):
        irm.score(nx.path_graph(4), fraction=0.001, **QUICK)
    assert np.isfinite(irm.score(nx.path_graph(4), fraction=0.4, **QUICK)["log_loss"]).all()


def test_pictures_and_relations_are_chosen_from_those_named(fit):
    with refused("Choose from .*matrix"):
        fit.plot("heatmap")
    assert fit.plot("matrix").axes[0].images
    with refused("choose from 'link'"):
        fit.to_schema("friend")
    assert len(fit.to_schema("link").classes) == 2


def test_commands_on_a_fit(fit, run_irm, tmp_path):
    fit.save(folder := tmp_path / "fit", report=False)
    (pairs := tmp_path / "pairs.csv").write_text("source,target\n0,1\n0,15\n")
    assert f"irm predict {folder} TABLE" in run_irm("score", folder, pairs).stderr
    rows = run_irm("predict", folder, pairs).stdout.splitlines()
    column = rows[0].split(",").index("probability")
    assert [round(float(row.split(",")[column])) for row in rows[1:]] == [1, 0]
    assert ".toml" in run_irm("export", folder, tmp_path / "s.png", "--pool-relations").stderr
    assert run_irm("export", folder, tmp_path / "s.toml", "--pool-relations").exit_code == 0
    assert len(irm.Schema.load(tmp_path / "s.toml").classes) == 2


@pytest.mark.parametrize(("limit", "value"), [("MAX_NODES", 9), ("MAX_LINKS", 9)])
def test_a_schema_is_sampled_with_smaller_classes(monkeypatch, limit, value):
    monkeypatch.setattr(f"irm.schemas.sampling.{limit}", value)
    schema = irm.Schema.load("G1")
    with refused("Give smaller class sizes"):
        schema.sample([5, 5], seed=0)
    with refused("Give 2 class sizes"):
        schema.sample([3], seed=0)
    assert schema.sample([3, 3], seed=0).number_of_edges() == 9


def test_a_large_graph_is_scored_with_its_classes(monkeypatch):
    schema = irm.Schema.load("G3")
    graph = schema.sample([3, 3], seed=0)
    classes = dict(graph.nodes(data="class"))
    expected = schema.score(graph, classes)
    monkeypatch.setattr("irm.schemas.assignments.MAX_NODES", 5)
    with refused("Give the nodes' classes"):
        schema.score(graph)
    assert schema.score(graph, classes) == expected > -np.inf


def test_sampled_rows_go_in_a_folder(run_irm, tmp_path):
    words = ["schema", "sample", "G1", "--size", "A=1", "--size", "B=1", "--rows", 20]
    assert "needs a folder (-o)" in run_irm(*words).stderr
    assert "P or CLASS=P" in run_irm(*words, "-o", tmp_path, "--background", "A:1").stderr
    assert run_irm(*words, "-o", tmp_path, "--background", "A=1").exit_code == 0
    assert pd.read_csv(tmp_path / "observations.csv")["A1"].tolist() == [1] * 20
