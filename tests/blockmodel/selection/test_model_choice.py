"""The choice of model, on networks with classes and without."""

import networkx as nx
import numpy as np
import pytest

import irm

QUICK = {"seed": 0, "draws": 1, "chains": 1}


def random_graph(degrees):
    return nx.expected_degree_graph(degrees, 0, selfloops=False)


def heavy_tailed():
    return random_graph(np.random.default_rng(0).gamma(0.5, 60, 1500))


def settings(data, **options):
    found = irm.fit(data, **QUICK | options).summary["settings"]
    return found["degree_corrected"], found["one_class"]


@pytest.mark.parametrize("name", ["disease", "G3", "G4"])
def test_networks_from_our_schemas_come_out_plain(name):
    schema = irm.Schema.load(name)
    assert settings(schema.sample([20, 30, 40][: len(schema.names)], seed=0)) == (False, False)


def test_a_large_network_is_judged_whole_if_classes_may_explain_it_and_else_on_a_part():
    choice = irm.fit(irm.datasets.planted(3000, 15), **QUICK).summary["choice"]
    assert "classes explain" in choice["statement"]
    graph = heavy_tailed()
    graph.add_edges_from(nx.complete_graph(range(1500, 1515)).edges)
    fit = irm.fit(graph, **QUICK)
    choice = fit.summary["choice"]
    assert choice["degree_corrected"] and "of the nodes" in choice["statement"]
    assert choice["error"] > 0
    # The small clique changes the log loss by little, and is a class all the same.
    assert fit.coassignment(range(1500, 1515)).to_numpy().mean() > 0.7


def test_a_random_network_with_heavy_tails_is_one_corrected_class(tmp_path):
    fit = irm.fit(heavy_tailed(), seed=0)
    assert fit.summary["choice"]["degree_corrected"] and fit.converged
    fit.save(tmp_path, report=False)
    assert irm.resume(tmp_path, draws=5).summary["classes"] == fit.summary["classes"] == {"node": 1}


@pytest.mark.parametrize(
    "graph",
    [
        random_graph(4 * (1 + np.random.default_rng(0).pareto(1.8, 1500))),
        random_graph(1.5 * (1 + np.random.default_rng(0).pareto(1.8, 1500))),
        nx.barabasi_albert_graph(1000, 5, seed=0),
    ],
    ids=["power law", "sparse power law", "preferential attachment"],
)
def test_other_random_networks_with_hubs_are_one_class_unless_the_model_is_named(graph):
    assert settings(graph) == (True, True)
    assert settings(graph, degree_corrected=True) == (True, False)


def test_faint_communities_among_hubs_are_kept():
    rng, side = np.random.default_rng(0), np.arange(800) % 2
    weights = rng.gamma(1.5, 0.25, 800)
    rates = np.outer(weights, weights) * np.where(side[:, None] == side, 1.25, 0.75)
    fit = irm.fit(rng.random(rates.shape) < -np.expm1(-rates) * (1 - np.eye(800)), **QUICK)
    assert fit.coarsen(2).compare(side.tolist())["adjusted_rand"] > 0.6


def test_alyawarra_is_corrected(real_data):
    assert settings(real_data / "alyawarra" / "edges.csv") == (True, False)
