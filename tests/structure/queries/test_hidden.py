from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.api import experiments
from irm.chains import Workers

experiments.load("figure7")
figure7 = experiments.figure7
GRAPHS = {name: figure7.network(added) for name, added in figure7.CHANGES.items()}
SEEN = [node for node in GRAPHS["no change"] if node not in figure7.DISEASES]
ANOMALY = pd.DataFrame([{node: int(node in (figure7.FACTORY, figure7.PAIN)) for node in SEEN}])


def test_one_anomalous_patient_has_the_reference_scores():
    table = irm.score_networks(GRAPHS, "disease", ANOMALY, **figure7.PARAMETERS)
    expected = [-9.0474, -6.7501, -6.8416, -5.3068, -5.0972]
    assert table["log_likelihood"].tolist() == pytest.approx(expected, abs=1e-4)
    assert table["log_prior"][0] - table["log_prior"][3] == pytest.approx(5.9915, abs=1e-4)
    assert table["probability"][4] == 0
    schema = irm.Schema.load("disease")
    old, new = (
        schema.score(GRAPHS[name], "class", True) for name in ("no change", "a new disease")
    )
    assert old - new == pytest.approx(6.947, abs=1e-3)


def test_hidden_nodes_missing_cells_and_interventions_equal_a_plain_sum():
    graph = nx.DiGraph([tuple(edge) for edge in ("ha", "hb", "ab", "bc", "gc", "cz")])
    rows = pd.DataFrame(
        {"a": [1, 0, None, 1], "b": [1, None, 0, 1], "c": [0, 1, 1, 0], "set": ["", "", "", "b"]}
    )
    expected = []
    for row in rows.to_dict("records"):
        total = 0.0
        for values in product((0, 1), repeat=len(graph)):
            world = dict(zip(graph, values, strict=True))
            if all(pd.isna(row[node]) or row[node] == world[node] for node in "abc"):
                silent = {n: 0.8 * 0.3 ** sum(world[p] for p in graph.pred[n]) for n in graph}
                total += np.prod([abs(world[n] - silent[n]) for n in graph if n != row["set"]])
        expected.append(np.log(total))
    found = irm.log_likelihoods(graph, rows, power=0.7, background=0.2, interventions="set")
    assert found.tolist() == pytest.approx(expected)


def test_too_many_tied_hidden_nodes_are_refused():
    graph = nx.DiGraph([(f"h{number}", "x") for number in range(17)])
    with pytest.raises(irm.InputError, match="At most 16"):
        irm.log_likelihoods(graph, pd.DataFrame({"x": [1]}))


def test_a_new_disease_wins_when_no_old_one_can_explain_the_data():
    old = nx.DiGraph([("b1", "d"), ("d", "s1"), ("d", "s2"), ("d", "s3")])
    old.add_node("b2")
    nx.set_node_attributes(old, {node: node[0].upper() for node in old}, "class")
    truth = old.copy()
    truth.add_edges_from([("b2", "y"), ("y", "s1")])
    settings = {"power": 0.8, "background": 0.15}
    rows = irm.sample_observations(truth, 1000, seed=0, **settings).drop(columns=["d", "y"])
    ranking = irm.rank_changes(old, "disease", rows, **settings)
    assert ranking["edges"][0] == "b2 -> new Disease; new Disease -> s1"
    assert ranking.set_index("edges")["probability"]["b2 -> s1"] == 0
    assert set(ranking["change"]) == {"none", "add edge", "remove edge", "reverse edge", "new node"}


def test_figure7_finds_three_stages_about_as_often_as_the_reference():
    finding = figure7.run(0, Workers(1), replicates=200)
    assert finding.table["three_stage_share"][0] == pytest.approx(0.45, abs=0.13)
    assert [claim.held for claim in finding.claims] == [True, True, False]


def test_figure3_draws_grammatical_networks_of_every_schema():
    finding = experiments.load("figure3")(0, Workers(1), samples=1)
    assert len(finding.table) == 5 and all(claim.held for claim in finding.claims)
