"""Fits with views and with attributes, as a user makes them."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import irm
from irm.blockmodel.model.terms import Model
from irm.blockmodel.model.units import ViewOptions
from irm.blockmodel.posterior.agreement import agreement
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.views.shared import SharedPartition
from irm.chains.plan import Plan
from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation
from tests.blockmodel.plain import dataset

SHORT = {"seed": 0, "chains": 2, "draws": 20, "jobs": 1}
LONGER = SHORT | {"draws": 60}
NODES = 60
OFFICE, AGE = np.arange(NODES) % 3, np.arange(NODES) // 30
NAMES = np.array([f"p{i}" for i in range(NODES)])


def links(classes, rng, inside=0.5, outside=0.04):
    chance = np.where(classes[:, None] == classes, inside, outside)
    pairs = np.argwhere(np.triu(rng.random(chance.shape) < chance, 1))
    return pd.DataFrame(NAMES[pairs], columns=["source", "target"])


def recovered(table, truth):
    classes = table.set_index("node")["class"][NAMES].to_numpy()
    return next(iter(agreement(pd.crosstab(classes, truth).to_numpy()).values()))


def noisy(classes, rng):
    wrong = rng.random(NODES) < 0.05
    return np.array(list("abc"))[np.where(wrong, rng.integers(3, size=NODES), classes)]


@pytest.fixture(scope="module")
def colleagues():
    rng = np.random.default_rng(0)
    systems = {"meets": OFFICE, "mails": OFFICE, "calls": OFFICE, "jogs": AGE, "dines": AGE}
    table = pd.concat(links(z, rng).assign(relation=name) for name, z in systems.items())
    return irm.fit(table, directed=False, views=True, degree_corrected=False, **SHORT)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"node": NAMES, "office": noisy(OFFICE, rng)})
    table["floor"] = np.where(rng.random(NODES) < 0.2, np.nan, OFFICE + rng.normal(0, 0.2, NODES))
    table["height"], table["name"] = rng.normal(size=NODES), [f"Person {i}" for i in range(NODES)]
    hobby = rng.integers(3, size=NODES)
    return table.assign(**{f"hobby{j}": noisy(hobby, rng) for j in range(4)}), links(OFFICE, rng)


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "corrected"])
def informed(request, people):
    options = {"use_attributes": True, "degree_corrected": request.param}
    return irm.fit(people[1], nodes=people[0], directed=False, **options, **SHORT | {"draws": 150})


def test_crossed_views_are_found(colleagues):
    views = colleagues.views.set_index("relation")
    assert views["view"].to_dict() == {"meets": 1, "mails": 1, "calls": 1, "jogs": 2, "dines": 2}
    assert views["probability"].min() > 0.9
    first, second = (part for _, part in colleagues.view_classes.groupby("view"))
    assert min(recovered(first, OFFICE), recovered(second, AGE)) > 0.9
    assert first["class"].tolist() == colleagues.classes["class"].tolist()


def test_each_relation_is_predicted_from_its_own_view(colleagues):
    pairs = [("p0", "p57"), ("p0", "p1")]  # of one office; of one age
    meets, jogs = (colleagues.predict(pairs, own)["probability"] for own in ("meets", "jogs"))
    assert meets.tolist() == pytest.approx([0.5, 0.04], abs=0.1)
    assert jogs.tolist() == pytest.approx([0.04, 0.5], abs=0.1)


def test_next_tests_follow_each_relations_view(colleagues):
    pairs = [(a, b, own) for a, b in [("p0", "p57"), ("p0", "p1")] for own in ("meets", "jogs")]
    ranked, predicted = colleagues.next_tests(pairs), colleagues.predict(pairs)
    both = ranked.merge(predicted, on=list(predicted.columns[:3]))
    assert len(both) == 4 and both["probability_x"].tolist() == pytest.approx(both["probability_y"])


def test_a_node_is_placed_in_the_view_of_its_links(colleagues):
    jogs = [("new", f"p{i}", own) for i in range(30, 60, 2) for own in ("jogs", "dines")]
    with pytest.raises(InputError, match=r"says nothing of .* view 1.*--view 2"):
        colleagues.place(jogs)
    placed, classes = colleagues.place(jogs, view=2), colleagues.view_classes.query("view == 2")
    assert placed["class"].item() == classes.set_index("node")["class"]["p30"]
    assert placed["probability"].item() > 0.9
    with pytest.raises(InputError, match="from 1 to the fit's 2"):
        colleagues.place(jogs, view=3)


def test_an_exported_network_has_the_relations_of_all_views(colleagues):
    assert len({name for *_, name in colleagues.to_networkx().edges(data="relation")}) == 5


def test_a_fit_with_views_is_scored_with_them(colleagues):
    options = SHORT | {"chains": 1, "degree_corrected": False}
    with_views, without = (irm.score(own, **options) for own in (colleagues, colleagues.data))
    assert with_views["log_loss"].item() < without["log_loss"].item()


def test_views_are_saved_opened_and_resumed(colleagues, tmp_path):
    colleagues.name_classes({1: "north"}).save(tmp_path, report=False)
    again, pair = irm.load(tmp_path), [("p0", "p3", "jogs")]
    for name in ("views", "view_classes"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(colleagues, name))
        assert list(pd.read_csv(tmp_path / f"{name}.csv")) == list(getattr(again, name))
    assert again.predict(pair).equals(colleagues.predict(pair))
    assert json.loads((tmp_path / "summary.json").read_text())["views"][1] == ["dines", "jogs"]
    longer = irm.resume(again, draws=5, jobs=1)
    assert longer.diagnostics.draws == 25 and longer.views["view"].max() == 2
    assert "north" in set(longer.classes["name"])
    assert again.coarsen(2).views.equals(again.views)


def test_the_columns_of_a_table_are_sorted_and_predicted():
    rng = np.random.default_rng(0)
    truth = np.array([j % 3 == OFFICE for j in range(12)] + [j % 2 == AGE for j in range(8)]).T
    cells = (truth ^ (rng.random(truth.shape) < 0.05)).astype(float)
    cells[0] = truth[0]
    cells[0, [0, 13]] = np.nan
    table = pd.DataFrame(cells, NAMES, [f"f{j}" for j in range(20)])
    fit = irm.fit(table, views=True, **SHORT)
    assert fit.views.set_index("relation")["view"][table.columns].tolist() == [1] * 12 + [2] * 8
    assert recovered(fit.classes, OFFICE) > 0.9
    chances = fit.predict([("p0", "f13"), ("p0", "f0"), ("p1", "f0")])["probability"]
    assert chances.tolist() == pytest.approx([0.05, 0.95, 0.05], abs=0.15)
    with pytest.raises(InputError, match="none can be new"):
        fit.predict([("p0", "wings")])
    new = pd.DataFrame(truth[[1]].astype(int), ["zed"], table.columns)
    assert fit.place(new)["class"].item() == fit.classes["class"][1]


def check_ratings_follow_their_views(fit):
    """Of 48 people, q0 is rated high by every third, and q6 by the first half."""
    people = np.arange(48)
    for column, fans in ("q0", people % 3 == 0), ("q6", people < 24):
        means = fit.predict([(f"p{i}", column) for i in people])["mean"]
        assert means[fans].mean() > 3.0 and means[~fans].mean() < 2.0


@pytest.mark.parametrize("likelihood", ["ordinal", "normal", "poisson"])
def test_columns_of_numbers_are_predicted_from_their_views(likelihood, tmp_path):
    people, rng = np.arange(48), np.random.default_rng(0)
    fans = [people % 3 == j % 3 for j in range(6)] + [people // 24 == j % 2 for j in range(6)]
    latent = 2.0 * np.transpose(fans) + 0.4 * rng.normal(size=(48, 12))
    cells = 1.5 + latent if likelihood == "normal" else 1 + np.searchsorted([0, 1, 2], latent)
    table = pd.DataFrame(cells, NAMES[:48]).add_prefix("q").assign(unrated=np.nan)
    irm.fit(table, likelihood=likelihood, views=True, **SHORT).save(tmp_path, report=False)
    fit = irm.resume(tmp_path, draws=2, jobs=1)
    if likelihood == "poisson":  # such small counts are too weak for classes
        assert fit.predict([("p0", "q6")])["mean"].item() == pytest.approx(2.5, abs=1)
    else:
        check_ratings_follow_their_views(fit)


def test_fits_with_views_of_format_4_open_and_resume(tmp_path):
    folder = Path(__file__).parents[1] / "format4"
    ratings = irm.load(folder / "ratings-in-views.npz")
    check_ratings_follow_their_views(ratings)
    irm.resume(ratings, draws=3, jobs=1).save(tmp_path, report=False)
    check_ratings_follow_their_views(irm.load(tmp_path))
    pairs = [("p0", "p3", "r"), ("new", "p1", "s"), ("p1", "new", "s"), ("p2", "p2", "r")]
    chances = irm.load(folder / "corrected-views.npz").predict(pairs)["probability"]
    assert chances.tolist() == pytest.approx([0.4340324, 0.2381579, 0.4508496, 0.6850706])


def test_noise_has_no_classes_in_any_view():
    cells = np.random.default_rng(0).random((NODES, 10)) < 0.3
    fit = irm.fit(pd.DataFrame(cells, NAMES, list("abcdefghij")), views=True, **LONGER)
    assert (fit.view_classes["class"] == 1).mean() > 0.95


@pytest.mark.parametrize("corrected", [False, True])
def test_views_take_every_kind_of_cell(corrected):
    rng = np.random.default_rng(0)

    def matrix(values, likelihood):
        return {"data": pd.DataFrame(values, NAMES, NAMES), "likelihood": likelihood}

    office, age = (z[:, None] == z for z in (OFFICE, AGE))
    relations = {
        "near": matrix(rng.normal(2.0 * age), "normal"),
        "mails": matrix(rng.poisson(0.3 + 3 * office), "poisson"),
        "meets": matrix(rng.random(office.shape) < 0.05 + 0.5 * office, "bernoulli"),
    }
    fit = irm.fit({"relations": relations}, views=True, degree_corrected=corrected, **SHORT)
    assert fit.views["relation"].tolist() == ["mails", "meets", "near"]
    assert fit.views["view"].tolist() == [1, 1, 2]
    for name, expected in ("mails", 3.3), ("near", 2.0):
        assert fit.predict([("p0", "p3")], name)["mean"].item() == pytest.approx(expected, rel=0.3)


def test_only_attributes_that_bear_on_the_links_count(informed):
    found = informed.attributes.set_index("attribute")
    assert list(found.index) == ["office", "floor", "height", *(f"hobby{j}" for j in range(4))]
    assert (found["probability"] > 0.5).tolist() == [True] * 2 + [False] * 5
    assert found["explained"]["office"] > 0.5 and (found["homophily"][2:] == 1).all()
    assert recovered(informed.classes, OFFICE) > 0.9
    assert "'office' informs the classes" in str(informed)


def test_attributes_place_and_predict_a_node_without_links(informed):
    new = pd.DataFrame(
        {"node": list("xyz"), "office": ["a", None, "moon"], "floor": [None, 2.1, None]}
    )
    placed, classes = informed.place(nodes=new), informed.classes.set_index("node")["class"]
    assert placed["class"][:2].tolist() == classes[["p0", "p2"]].tolist()
    assert placed["probability"][:2].min() > 0.6 > placed["probability"][2]
    beside = informed.place([("w", f"p{i}") for i in range(1, 30, 3)], nodes=new).set_index("node")
    assert beside["class"][list("wxy")].tolist() == classes[["p1", "p0", "p2"]].tolist()
    assert beside["outside"].max() < 0.1
    pairs = [("x", "p0"), ("p2", "x"), ("y", "p2"), ("x", "y"), ("z", "p0"), ("stranger", "p0")]
    chances = informed.predict(pairs, nodes=new)["probability"]
    assert chances[[0, 2]].min() > 0.3 and chances[[1, 3]].max() < 0.12
    assert chances[4] == pytest.approx(chances[5])
    assert chances[5] == pytest.approx(informed.predict(pairs[5:])["probability"].item())


def test_attributes_do_not_change_the_choice_of_model():
    rng, size = np.random.default_rng(0), 80
    degrees = rng.pareto(2.0, size) + 1
    pairs = np.argwhere(np.triu(rng.random((size, size)) < np.outer(degrees, degrees) / 40, 1))
    nodes = pd.DataFrame({"node": range(size), "team": rng.choice(list("ab"), size)})
    data = irm.read(pd.DataFrame(pairs, columns=["source", "target"]), nodes=nodes, directed=False)
    alone, informed = (
        irm.fit(data, use_attributes=used, **SHORT | {"draws": 1}).summary["choice"]
        for used in (False, True)
    )
    assert alone == informed and alone["plain"] is not None


def test_a_relation_of_one_position_is_an_attribute(people):
    table = people[0][["node", "office"]][1:]
    relations = {
        "friend": {"data": people[1], "domains": ["person"] * 2, "directed": False},
        "office": {"data": table, "domains": ["person"]},
    }
    fit = irm.fit({"relations": relations}, use_attributes=True, degree_corrected=False, **SHORT)
    column = fit.data.attributes["person"]["office"][NAMES]
    assert column.tolist() == [None, *table["office"]]
    assert fit.attributes["probability"].item() > 0.9


def test_homophily_that_classes_cannot_show_is_used():
    rng, size = np.random.default_rng(0), 400
    group = np.arange(size) % 20
    chance = np.where(group[:, None] == group, 0.06, 0.015)
    pairs = pd.DataFrame(np.argwhere(np.triu(rng.random(chance.shape) < chance, 1)))
    nodes = pd.DataFrame({"node": range(size), "street": [f"s{g}" for g in group]})
    options = {"directed": False, "degree_corrected": False, "use_attributes": "street"}
    fit = irm.fit(pairs.set_axis(["source", "target"], axis=1), nodes=nodes, **options, **SHORT)
    chances = fit.predict([(i, i + step) for step in (20, 1) for i in range(100)])["probability"]
    assert [chances[:100].mean(), chances[100:].mean()] == pytest.approx([0.06, 0.015], rel=0.2)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (["name"], "'name' looks like ids or free text"),
        (["ofice"], "There is no attribute 'ofice'"),
    ],
)
def test_an_unusable_attribute_is_refused_by_name(people, asked, message):
    with pytest.raises(InputError, match=message):
        irm.fit(people[1], nodes=people[0], directed=False, use_attributes=asked)


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="the limit is 20,000"):
        irm.fit(sparse.eye(5, 20_001), views=True)


@pytest.mark.parametrize("unlisted", ["zero", "missing"])
def test_memory_follows_the_stored_cells_of_a_table(unlisted):
    rows, columns, rng = 50_000, 300, np.random.default_rng(0)
    cells = np.column_stack([np.arange(rows), rng.integers(columns, size=rows)]).astype(np.int32)
    network = ObservedNetwork(cells, np.ones(rows), cells[:0], unlisted, {})
    data = dataset({"row": rows, "column": columns}, Relation("has", ("row", "column"), (network,)))
    job = Job(data, Model(), Plan(0), None, ViewOptions(True))
    tracemalloc.start()
    SharedPartition(job.whole.layout, np.zeros(rows))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * rows  # one byte for each cell of the table would be more


def test_the_views_of_a_sparse_table_are_found():
    """Two columns have about one link in common."""
    rng, rows, columns = np.random.default_rng(0), 900, 400
    systems = np.array([np.arange(rows) % 3, np.arange(rows) // 450])
    liked = (
        rng.integers(6, size=columns) % np.tile([3, 2], 200) == systems[np.arange(columns) % 2].T
    )
    table = sparse.csr_array(rng.random(liked.shape) < np.where(liked, 0.09, 0.004))
    fit = irm.fit(table, views=True, **SHORT | {"draws": 5})
    found = [own["class"].to_numpy() for _, own in fit.view_classes.groupby("view")]
    for truth in systems:
        scores = [agreement(pd.crosstab(own, truth).to_numpy()) for own in found]
        assert max(own["adjusted_mutual_information"] for own in scores) > 0.9


def test_the_commands(people, run_irm, tmp_path):
    nodes, edges, new, out = (tmp_path / name for name in ("n.csv", "e.csv", "new.csv", "out"))
    people[0].to_csv(nodes, index=False)
    people[1].to_csv(edges, index=False)
    new.write_text("node,office\nx,a\n")
    rest = ["--undirected", "--no-degree-corrected", "--draws", 5, "--no-report", "-o", out]
    refused = run_irm("fit", edges, "--use-attributes", *rest)
    assert refused.exit_code == 2 and "--nodes" in refused.stderr
    every = run_irm("fit", "--use-attributes", edges, "--nodes", nodes, "--views", *rest)
    assert every.exit_code == 0 and "'name' is left out" in every.stderr
    views = pd.read_csv(out / "views.csv").set_index("relation")["view"]
    assert views["link"] == views["office"] == 1 != views["hobby0"] == views["hobby3"]
    run_irm("fit", edges, "--nodes", nodes, "--use-attributes", "Office,height", *rest)
    assert pd.read_csv(out / "attributes.csv")["attribute"].tolist() == ["office", "height"]
    assert not (out / "views.csv").exists()
    assert "node,x," in run_irm("place", out, "--nodes", new).stdout
