import math
from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, zeta

import irm
from irm.schemas import assignments
from irm.schemas.from_blocks import learn_schema

SCHEMAS = {name: irm.Schema.load(name) for name in irm.Schema.built_in()}


def learned(directed=True):
    members = pd.DataFrame({"node": [0, 1, "x"], "class": list("PQQ"), "probability": 0.9})
    rows = [("P", "P", 1, 6), ("P", "Q", 5, 9), ("Q", "Q", 0, 6), ("Q", "P", 1, 9)][: 3 + directed]
    links = pd.DataFrame(rows, columns=["source_class", "target_class", "links", "pairs"])
    return learn_schema("seen", members, links, (0.5, 1), 1.0, directed)


def graphs_on(nodes, kind=nx.DiGraph):
    pairs = list(nx.complete_graph(nodes, kind).edges)
    for chosen in product((0, 1), repeat=len(pairs)):
        graph = nx.empty_graph(nodes, kind)
        graph.add_edges_from(pair for pair, on in zip(pairs, chosen, strict=True) if on)
        yield graph


@pytest.mark.parametrize(
    ("schema", "mass"),
    [
        (SCHEMAS["disease"], zeta(2) ** -3),
        (SCHEMAS["essentialist"], 1 / zeta(2)),
        (SCHEMAS["G2"], 2 / 4 / zeta(2) ** 2),
        (learned(), 1 / 9 / zeta(2)),
        (learned(directed=False), 1 / 9 / zeta(2)),
    ],
)
def test_all_graphs_on_three_nodes_sum_to_the_probability_of_that_size(schema, mass):
    graphs = graphs_on(3, nx.DiGraph if schema.directed else nx.Graph)
    assert sum(math.exp(schema.score(graph)) for graph in graphs) == pytest.approx(mass)


@given(st.sampled_from(["agent", "G4", "magnetism", "essentialist", "seen"]), st.integers(0, 99))
def test_the_sum_over_classes_equals_the_sum_of_its_terms(name, seed):
    schema, rng = SCHEMAS.get(name) or learned(), np.random.default_rng(seed)
    sizes = [known.size or 1 for known in schema.classes]
    sizes[1] += 4 - sum(sizes) if name == "agent" else 5 - sum(sizes)
    graph = nx.convert_node_labels_to_integers(schema.sample(sizes, rng))
    every = (dict(enumerate(labels)) for labels in product(schema.names, repeat=len(graph)))
    terms = [schema.score(graph, classes, shared_labels=True) for classes in every]
    assert schema.score(graph) == pytest.approx(logsumexp(terms))
    assert schema.score(graph, schema.parse(graph).classes, True) == pytest.approx(max(terms))


def test_an_estimated_sum_is_near_the_exact_one_and_says_that_it_is_an_estimate(monkeypatch):
    graph = nx.gnp_random_graph(10, 0.2, seed=0, directed=True)
    exact = learned().score(graph)
    monkeypatch.setattr(assignments, "MAX_WORK", 100_000)
    estimate = learned().score(graph)
    assert exact.standard_error == 0 < estimate.standard_error < 0.1
    assert abs(estimate - exact) < 6 * estimate.standard_error


def test_sampled_graphs_follow_the_scores():
    schema, rng, draws = SCHEMAS["essentialist"], np.random.default_rng(0), 1600
    graphs = [schema.sample({"Feature": 2}, rng, link_probability=0.25) for _ in range(draws)]
    counts = Counter((g.has_edge("F1", "F2"), g.has_edge("F2", "F1")) for g in graphs)
    for (one, other), count in counts.items():
        expected = draws * 0.25 ** (one + other) * 0.75 ** (2 - one - other)
        assert abs(count - expected) < 4 * expected**0.5
    assert all(g.out_degree("E1") == 3 and not nx.number_of_selfloops(g) for g in graphs)
    lone = np.mean([len(SCHEMAS["prototype"].sample(seed=seed)) == 2 for seed in range(400)])
    assert lone == pytest.approx(1 / zeta(2), abs=0.09)


@pytest.mark.parametrize("size", [4, 5])
def test_an_undirected_class_can_be_sampled_complete(tmp_path, size):
    path = tmp_path / "clique.toml"
    path.write_text(
        'directed = false\narcs = [{source = "A", target = "A", probability = 1}]\n'
        'classes = [{name = "A"}]'
    )
    graph = irm.Schema.load(path).sample([size], seed=0)
    assert len(graph.edges) == math.comb(size, 2) and not nx.number_of_selfloops(graph)


def test_a_parse_names_what_is_ungrammatical():
    graph = SCHEMAS["disease"].sample([3, 3, 3], seed=0, link_probability=1)
    assert SCHEMAS["disease"].parse(graph).classes == dict(graph.nodes(data="class"))
    graph.add_edges_from([("B1", "S2"), ("D1", "D1")])
    parse = SCHEMAS["disease"].parse(graph)
    assert (parse.grammatical, parse.ungrammatical) == (False, [("B1", "S2"), ("D1", "D1")])
    assert SCHEMAS["disease"].score(graph) == -math.inf

    magnets = SCHEMAS["magnetism"].sample([3, 2, 1], seed=0)
    magnets.remove_edge("M1", "T2")
    assert SCHEMAS["magnetism"].parse(magnets).missing == [("M1", "T2")]
    assert SCHEMAS["disease"].parse([("a", "b")]).wrong_sizes != []


def test_comparison_prefers_the_tighter_schema_that_fits():
    graphs = [SCHEMAS["G1"].sample([2, 2], seed=0)] * 2
    table = irm.compare_schemas(["G1", "G2", "G3"], graphs)
    assert table["posterior"].tolist() == pytest.approx([256 / 257, 0, 1 / 257])
    with pytest.raises(irm.InputError, match="None of these"):
        irm.compare_schemas(["G2"], graphs)


def test_observations_follow_noisy_or():
    graph = nx.DiGraph([("a", "c", {"power": 0.5}), ("b", "c")])
    rows = irm.sample_observations(graph, 40_000, seed=0, power=0.9, background=0.4)
    rates = rows.groupby(["a", "b"])["c"].mean().tolist()
    assert rates == pytest.approx([0.4, 0.94, 0.7, 0.97], abs=0.02)


def test_a_cycle_is_unrolled_and_each_variable_persists():
    graph = nx.DiGraph([("a", "b"), ("b", "a")])
    assert set(irm.unroll(graph, 2).edges) == set(product(["a[0]", "b[0]"], ["a[1]", "b[1]"]))
    rows = irm.sample_observations(graph, 20_000, seed=0, power=0.5, background=0.3, persistence=1)
    assert list(rows) == [f"{node}[{step}]" for step in range(3) for node in "ab"]
    rates = rows.groupby(["a[1]", "b[1]"])["a[2]"].mean().tolist()
    assert rates == pytest.approx([0.3, 0.65, 1, 1], abs=0.03)
