"""Coarsening, naming and comparing a fit, and the habits of Python's users."""

import json
import pickle
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from tests.blockmodel.posterior.test_tree import layered, linked, nested, same

ROLES = ["predators", "grazers", "plants"]


@pytest.fixture(scope="module")
def web():
    links, fine = linked(layered(3, 2), 15)
    graph = nx.from_numpy_array(links, create_using=nx.DiGraph, edge_attr=None)
    nx.set_node_attributes(graph, {n: ROLES[k // 2] for n, k in enumerate(fine)}, "role")
    return graph


@pytest.fixture(scope="module")
def fit(web):
    return irm.fit(web, seed=0, draws=30)


@pytest.fixture(scope="module")
def saved(fit, tmp_path_factory):
    fit.save(folder := tmp_path_factory.mktemp("fit"), report=False)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "fit")


def test_levels_are_saved_and_open_unchanged(fit, saved, monkeypatch):
    pd.testing.assert_frame_equal(pd.read_csv(saved / "levels.csv"), fit.levels, check_dtype=False)
    assert list(fit.levels) == ["domain", "node", "level", "class", "probability"]
    monkeypatch.delattr("irm.blockmodel.posterior.tree.posterior.grow_trees")
    pd.testing.assert_frame_equal(irm.load(saved).levels, fit.levels)


def test_every_number_of_classes_is_a_whole_result(fit):
    finer = fit
    for count in range(fit.summary["classes"]["node"], 0, -1):
        coarse = fit.coarsen(count)
        sizes = coarse.classes["class"].value_counts().sort_index()
        assert sizes.index.tolist() == list(range(1, count + 1)) and sizes.is_monotonic_decreasing
        assert coarse.links["links"].sum() == fit.links["links"].sum()
        assert len(coarse.to_schema().classes) == count
        assert finer.coarsen(count).classes.equals(coarse.classes)
        finer = coarse
    assert fit.coarsen(fit.summary["classes"]["node"]).classes.equals(fit.classes)


def test_a_coarse_schema_has_the_roles_and_the_learner_takes_it(web, folder, tmp_path, run_irm):
    out = tmp_path / "three"
    assert run_irm("coarsen", folder, "--classes", 3, "-o", out, "--no-report").exit_code == 0
    assert run_irm("name", out, "--by", "role").exit_code == 0
    schema = irm.Schema.load(out / "schema.toml")
    assert set(zip(schema.arcs["source"], schema.arcs["target"], strict=True)) == {
        ("predators", "grazers"),
        ("grazers", "plants"),
    }
    table = pd.read_csv(out / "classes.csv")
    assert table["name"].tolist() == [web.nodes[node]["role"] for node in table["node"]]
    assert json.loads((out / "summary.json").read_text())["classes"] == {"node": 3}
    rows = irm.sample_observations(web.subgraph([0, 30, 60]), 30, seed=0)
    learned = irm.learn_structure(rows, schema=schema, seed=0, draws=20, chains=1)
    assert learned.classes.set_index("node")["class"][["0", "30", "60"]].tolist() == ROLES


def test_a_coarse_fit_places_and_predicts(fit, web):
    coarse = fit.coarsen(3)
    placed = coarse.place([("new", prey) for prey in web.successors(0)])
    assert placed["class"][0] == coarse.classes["class"][0] and placed["probability"][0] > 0.9
    assert coarse.predict([(0, 30)]).equals(fit.predict([(0, 30)]))


def test_each_domain_can_have_its_own_number():
    links, _ = linked(nested(2, 2), 20)
    fit = irm.fit(links, two_mode=True, seed=0, draws=10)
    rows, columns = fit._posterior.labels
    assert fit.coarsen(2).summary["classes"] == {rows: 2, columns: 2}
    assert fit.coarsen(2, domain=columns).summary["classes"] == {rows: 4, columns: 2}
    named = fit.coarsen({rows: 1, columns: 2}).name_classes({1: "x"}, domain=rows)
    assert named.name_classes({2: "x"}, domain=columns).to_schema().names == [
        f"{rows}:x",
        f"{columns}:1",
        f"{columns}:x",
    ]
    with pytest.raises(irm.InputError, match="which domain"):
        fit.name_classes({1: "x"})


def test_names_follow_their_class_through_coarsening_and_more_draws(fit, folder, run_irm):
    level = fit.summary["levels"]["node"].index(3) + 1
    assert run_irm("name", folder, "--level", level, "1==1+1", "2=b").exit_code == 0
    assert run_irm("name", folder, "--level", level, "2=").exit_code == 0
    assert run_irm("resume", folder, "--draws", 5, "--no-report").exit_code == 0
    assert irm.load(folder).coarsen(3).to_schema().names == ["=1+1", "2", "3"]
    assert ",'=1+1\n" in (folder / "levels.csv").read_text()


def test_the_summary_opens_on_a_level_that_can_be_read():
    links, _ = linked(nested(4, 4), 20)
    fit = irm.fit(links, directed=True, seed=0, draws=10)
    assert fit.summary["levels"] == {"node": [16, 4]} and "At level 2:" in repr(fit)
    assert len(fit.members()) == 16 and len(fit.members(level=2)) == 4
    with pytest.raises(irm.InputError, match="which level"):
        fit.name_classes({1: "first"})


def test_classes_are_described_by_their_attributes(fit):
    assert set(fit.coarsen(3).members()["traits"]) == {f"role: {role} (100%)" for role in ROLES}
    assert "role: plants (100%)" in repr(fit)


def test_compare_takes_an_attribute_a_list_a_graph_file_or_a_fit(fit, web, tmp_path):
    coarse, roles = fit.coarsen(3), dict(web.nodes(data="role"))
    nx.write_gml(web, tmp_path / "web.gml")
    expected = fit.compare(roles)
    assert next(iter(expected)) == "adjusted_mutual_information"
    for labels in ("role", "Role", list(roles.values()), np.arange(90) // 30, coarse):
        assert fit.compare(labels) == pytest.approx(expected)
        assert coarse.compare(labels)["adjusted_mutual_information"] == 1
    assert fit.compare(tmp_path / "web.gml", column="role") == pytest.approx(expected)


def test_singletons_get_no_credit(fit):
    scores = fit.compare(range(90))
    assert scores["adjusted_mutual_information"] == pytest.approx(0, abs=1e-9)


def test_the_compare_command(saved, run_irm):
    for arguments in (["role", "--classes", 3], ["--column", "role", "--classes", 3], [saved]):
        first = run_irm("compare", saved, *arguments).stdout.splitlines()[0]
        assert first.split() == ["adjusted_mutual_information", "1.0000"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("coarsen {fit} --classes 99 -o {fit}/new", "from 1 to the fit's own"),
        ("coarsen {fit} --classes 0 -o {fit}/new", "from 1 to the fit's own"),
        ("coarsen {fit} --level 9 -o {fit}/new", "level must be"),
        ("coarsen {fit} -o {fit}/new", "--classes"),
        ("coarsen {fit} --classes 2 -o {fit}", "is a result of `irm fit`"),
        ("name {fit} 99=x", "no class '99'"),
        ("name {fit} 1=x 2=x", "Two classes"),
        ("name {fit} 1=2", "number"),
        ("name {fit} plants", "CLASS=NAME"),
        ("name {fit} --by diet", "attributes: 'role'"),
        ("compare {fit} diet", "attributes: 'role'"),
    ],
)
def test_mistakes_exit_2_with_their_cause(arguments, cause, folder, run_irm):
    result = run_irm(*arguments.format(fit=folder).split())
    assert result.exit_code == 2 and cause in result.stderr


def test_classes_label_the_graph_that_they_came_from(web, saved):
    graph, fit = web.copy(), irm.load(saved).coarsen(3)
    nx.set_node_attributes(graph, fit.classes.set_index("node")["class"].to_dict(), "class")
    assert same([k for _, k in graph.nodes(data="class")], np.arange(90) // 30)
    assert set(fit.levels["node"]) == set(web)
    assert fit.to_networkx().nodes[0]["role"] == "predators"


def test_draws_are_arrays(fit):
    draws = fit.draws
    assert (
        draws["partition"].shape == (120, 90) and np.bincount(draws["chain"]).tolist() == [30] * 4
    )
    together = (draws["partition"][:, 0] == draws["partition"][:, 20]).mean()
    assert together == fit.coassignment([0, 20]).iloc[0, 1]
    assert (draws["log_joint"] == fit._posterior.run.trace("log_joint").ravel()).all()


@pytest.mark.parametrize("call", [irm.fit, irm.score, irm.evidence, irm.learn_structure])
def test_a_mistyped_keyword_is_refused_by_name(call):
    with pytest.raises(TypeError, match="random_state"):
        call("karate", random_state=1)
    assert pickle.loads(pickle.dumps(call)) is call


def test_a_fit_shows_only_what_the_manual_lists(fit):
    manual = (Path(irm.__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = manual[manual.index("| On a `Fit`") : manual.index("## Schemas")]
    for shown in fit, fit.coarsen(2):
        public = {name for name in dir(shown) if not name.startswith("_")}
        assert public <= set(re.findall(r"`(\w+)", listed))
