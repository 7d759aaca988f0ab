"""Schemas whose arcs name their relation."""

import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import irm
from tests.pictures.test_pictures import arcs_through_nodes, parts, smallest_text, written

SIGNED = Path(__file__).parents[1] / "faults" / "signed.csv"
WRITTEN = """
relations = ["feeds", { name = "near $x$", directed = false }]
arcs = [
  { source = "A", target = "B", relation = "feeds", probability = 0.7 },
  { source = "A", target = "B", relation = "near $x$", probability = 0.2 },
  { source = "A", target = "A", probability = 0.4 },
]
classes = [{ name = "A", self_link = { feeds = 0.3 } }, { name = "B" }]
"""


def loaded(tmp_path, text=WRITTEN):
    (tmp_path / "typed.toml").write_text(text)
    return irm.Schema.load(tmp_path / "typed.toml")


@pytest.fixture(scope="module")
def camps():
    return irm.fit(SIGNED, seed=0, draws=10, chains=1)


def test_two_camps_like_within_and_dislike_between(camps, tmp_path):
    camps.save(tmp_path, report=False)
    schema = irm.Schema.load(tmp_path)
    assert schema.to_toml() == camps.to_schema().to_toml() and schema.learned
    kinds = {(a.relation, a.source == a.target, a.status) for a in schema.arcs.itertuples()}
    assert kinds == {("likes", True, "necessary"), ("dislikes", False, "necessary")}
    assert "(dislikes): necessary" in str(schema)
    assert schema.only("likes").to_toml() == camps.to_schema("likes").to_toml()
    assert set(camps.to_schema(pool_relations=True).arcs["status"]) == {"necessary"}

    graph = camps.to_networkx()
    swapped = nx.relabel_nodes(graph, {"a0": "b0", "b0": "a0"})
    assert schema.score(graph, "class") > schema.score(swapped, "class") + 5
    assert schema.parse(nx.convert_node_labels_to_integers(graph)).grammatical


@pytest.mark.parametrize("reading", [{"cluster_relations": True}, {"likelihood": "poisson"}])
def test_clustered_or_counted_relations_stay_apart_too(reading, tmp_path):
    fit = irm.fit(SIGNED, **reading, degree_corrected=False, seed=0, draws=10, chains=1)
    fit.save(tmp_path)
    arcs = irm.Schema.load(tmp_path).arcs
    kinds = {(arc.relation, arc.source == arc.target) for arc in arcs.itertuples()}
    assert kinds == {("likes", True), ("dislikes", False)}


def test_each_relation_has_its_own_graph_and_matrix(camps):
    figure = camps.plot()
    assert [len(own.get_segments()) for own in parts(figure, "arcs")] == [1, 2]
    titles = [text.get_text() for text in written(figure) if "likes" in text.get_text()]
    assert titles == ["dislikes", "likes"] * 2 and smallest_text(figure) > 6.99


@pytest.mark.parametrize("count", [1, 7, 25])
def test_typed_arcs_keep_clear_of_classes(tmp_path, count):
    pairs = itertools.product(range(count), repeat=2)
    arcs = [
        f'{{ source = "c{a}", target = "c{b}", relation = "r" }}' for a, b in pairs if a % 6 < 1
    ]
    classes = [f'{{ name = "c{n}" }}' for n in range(count)]
    schema = loaded(tmp_path, f"arcs = [{', '.join(arcs)}]\nclasses = [{', '.join(classes)}]")
    figure = irm.plot_schema(schema)
    assert arcs_through_nodes(figure) == 0 and smallest_text(figure) > 6.99


def test_a_score_is_the_product_over_relations_summed_over_classes(tmp_path):
    loaded(tmp_path).save(tmp_path / "again.toml")
    schema = irm.Schema.load(tmp_path / "again.toml")
    edges = [("x", "z", "feeds"), ("x", "x", "feeds"), ("y", "x", "near $x$")]
    feeds = 0.7 * 0.3 * 0.6**2 * (0.3 * 0.7)  # x to z, y not to z, neither way in A, self-links
    sizes = (6 / np.pi**2) ** 2 / 4
    given = {"x": "A", "y": "A", "z": "B"}
    assert schema.score(edges, given) == pytest.approx(np.log(sizes * feeds * 0.4 * 0.8**2))
    assert schema.parse([("x", "z", "feeds"), ("z", "x", "feeds")], given).ungrammatical == [
        ("z", "x", "feeds")
    ]
    for seed in range(5):
        graph = schema.sample([3, 2], seed=seed)
        terms = [
            schema.score(graph, dict(zip(graph, labels, strict=True)), shared_labels=True)
            for labels in itertools.product("AB", repeat=5)
        ]
        assert schema.score(graph) == pytest.approx(logsumexp(terms)) and max(terms) > -np.inf


def test_a_learned_score_sums_over_classes_too(camps):
    schema = camps.to_schema()
    graph = schema.sample([2, 3], seed=0)
    terms = [
        schema.score(graph, dict(zip(graph, labels, strict=True)))
        for labels in itertools.product(schema.names, repeat=5)
    ]
    assert schema.score(graph) == pytest.approx(logsumexp(terms))


def test_samples_have_each_relations_own_rate(tmp_path):
    graph = loaded(tmp_path).sample([60, 60], seed=0)
    across = [kind for a, b, kind in graph.edges(data="relation") if (a[0], b[0]) == ("A", "B")]
    rates = pd.Series(across).value_counts() / 3600
    assert rates.to_dict() == pytest.approx({"feeds": 0.7, "near $x$": 0.2}, abs=0.03)


def test_the_commands_carry_the_relation(tmp_path, run_irm):
    schema, path, world = loaded(tmp_path), tmp_path / "typed.toml", tmp_path / "world"
    run_irm("schema", "sample", path, "--size", "A=4", "--size", "B=3", "--seed", 0, "-o", world)
    graph, files = (
        schema.sample([4, 3], seed=0),
        (world / "edges.csv", "--nodes", world / "nodes.csv"),
    )
    assert f"{schema.score(graph):.4f}" in run_irm("schema", "score", path, *files).output
    graph.remove_edges_from([e for e in graph.edges if graph.edges[e]["relation"] != "feeds"])
    alone = run_irm("schema", "score", path, *files, "--relation", "feeds")
    assert f"{schema.only('feeds').score(graph):.4f}" in alone.output


def test_the_structure_learner_asks_which_relation(tmp_path):
    schema = loaded(tmp_path, WRITTEN.replace(", self_link = { feeds = 0.3 }", ""))
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, size=(20, 3)), columns=list("xyz"))
    with pytest.raises(irm.InputError, match="'feeds', 'near.*--relation NAME"):
        irm.learn_structure(rows, schema=schema, exact=True)
    picked = irm.learn_structure(rows, schema=schema, relation="feeds", exact=True)
    assert picked.edges.equals(
        irm.learn_structure(rows, schema=schema.only("feeds"), exact=True).edges
    )
    with pytest.raises(irm.InputError, match="no relation 'eats'"):
        irm.learn_structure(rows, schema=schema, relation="eats", exact=True)
    with pytest.raises(irm.InputError, match="has one relation"):
        irm.sample_observations(schema.sample([9, 9], seed=0), 5)


def test_a_graph_must_name_the_schemas_relations(tmp_path):
    schema = loaded(tmp_path)
    for edge, message in ((("x", "y"), "names no relation"), (("x", "y", "eats"), "'eats'")):
        with pytest.raises(irm.InputError, match=message):
            schema.score([edge])
    with pytest.raises(irm.InputError, match="same relations"):
        irm.compare_schemas([schema, "G4"], schema.sample([2, 2], seed=0))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('relation = "feeds"', 'relation = "feed"', "entry 1: relation must be one of 'feeds'"),
        ('relation = "near $x$", ', "", "this pair of classes is listed twice"),
        ("{ feeds = 0.3 }", "{ feed = 0.3 }", "self_link: unknown key 'feed'. Did you mean feeds"),
        ('name = "near $x$"', 'name = "feeds"', "no other relation has"),
        ("classes =", "learned = { feeds = 1 }\nclasses =", "learned.feeds must be a table"),
    ],
)
def test_a_mistake_about_relations_names_its_key(tmp_path, old, new, message):
    with pytest.raises(irm.InputError, match=message):
        loaded(tmp_path, WRITTEN.replace(old, new))
