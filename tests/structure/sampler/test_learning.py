import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.api import experiments
from irm.chains import Workers
from irm.structure.exact.enumeration import acyclic_graphs
from irm.structure.posterior.equivalence import equivalence_class
from irm.structure.posterior.summary import summary_edges

CHAIN = nx.DiGraph([("a", "b"), ("b", "c")])
QUICK = {"seed": 0, "chains": 1, "draws": 20, "jobs": 1}


def rows_of(graph, rows=300):
    return irm.sample_observations(graph, rows, seed=0, power=0.85, background=0.25)


def pairs_of(posterior):
    return set(map(frozenset, posterior.to_networkx().edges))


@pytest.mark.parametrize("prior", ["blocks", "ordered"])
def test_identical_columns_are_linked_either_way(prior):
    column = np.random.default_rng(0).integers(2, size=100)
    found = irm.learn_structure(pd.DataFrame({"x": column, "y": column}), prior=prior, seed=0)
    assert found.edges["probability"].tolist() == pytest.approx([0.5, 0.5], abs=0.09)  # 4 sd
    assert len(found.graph) == 1 and found.converged


def test_exact_table_scores_are_pgmpys_bdeu():
    from pgmpy.structure_score import BDeu

    rows = rows_of(CHAIN, 30).assign(c=lambda frame: frame["c"] + frame["a"])
    scorer, graphs = BDeu(rows.astype("category"), equivalent_sample_size=3), acyclic_graphs(3)
    scores = [
        sum(scorer.local_score(n, tuple(rows.columns[graph[:, j]])) for j, n in enumerate(rows))
        for graph in graphs
    ]
    weights = np.exp(np.array(scores) - max(scores))
    found = irm.learn_structure(rows, prior="uniform", sample_size=3, exact=True)
    assert np.allclose(found.matrix, np.average(graphs, axis=0, weights=weights))
    assert [len(acyclic_graphs(nodes)) for nodes in (3, 4)] == [25, 543]


def test_the_exact_block_prior_on_two_variables_by_hand():
    # Together, with probability 1 / (1 + alpha): B(1, 3) empty and B(2, 2) for each edge.
    # Apart: 1/4 for each of the three acyclic graphs.
    empty = pd.DataFrame({"x": [], "y": []})
    found = irm.learn_structure(empty, alpha=3, beta=(1, 1), exact=True)
    edge, none = 1 / 4 * 1 / 6 + 3 / 4 * 1 / 4, 1 / 4 * 1 / 3 + 3 / 4 * 1 / 4
    assert found.matrix.loc["x", "y"] == pytest.approx(edge / (2 * edge + none))


@pytest.mark.parametrize("likelihood", ["table", "noisy-or"])
def test_the_sampler_matches_exact_inference_beyond_one_word_of_rows(likelihood):
    rows = rows_of(CHAIN, 65)
    exact = irm.learn_structure(rows, likelihood=likelihood, exact=True)
    sampled = irm.learn_structure(rows, likelihood=likelihood, **QUICK | {"draws": 400})
    assert np.allclose(sampled.matrix, exact.matrix, atol=0.06)


def test_interventions_settle_a_direction():
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=300)
    effect = np.r_[cause[:200] ^ (rng.random(200) < 0.1), rng.integers(2, size=100)]
    rows = pd.DataFrame({"effect": effect, "cause": cause, "do": [""] * 200 + ["effect"] * 100})
    found = irm.learn_structure(rows, interventions="do", **QUICK)
    assert found.matrix.loc["cause", "effect"] > 0.95


def test_rows_with_a_blank_each_are_used():
    rows = rows_of(CHAIN, 600).astype(float)
    rows = rows.mask(np.arange(600)[:, None] % 3 == np.arange(3))
    assert pairs_of(irm.learn_structure(rows, **QUICK)) == set(map(frozenset, CHAIN.edges))


def test_constraints_hold_in_every_draw():
    rules = {
        "forbidden": [("a", "b"), ("b", "a")],
        "required": pd.DataFrame({"From": ["c"], "To": ["a"]}),
    }
    found = irm.learn_structure(rows_of(CHAIN), **rules, **QUICK).matrix
    assert (found.loc["a", "b"], found.loc["b", "a"], found.loc["c", "a"]) == (0, 0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: a -> b -> c -> a"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "both required and forbidden"),
        ({"required": [("a", "q")]}, "'q' is not a variable"),
        ({"schema": "disease", "prior": "sparse"}, "itself the prior"),
        ({"classes": {"a": "B"}}, "only in a schema"),
        ({"schema": "prototype", "classes": {"a": "L", "b": "L"}}, "closed at 1"),
        ({"schema": "G3", "required": list(CHAIN.edges)}, "no acyclic graph that fits"),
        ({"prior": "flat"}, "one of blocks"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(irm.InputError, match=message):
        irm.learn_structure(rows_of(CHAIN, 20), **options, **QUICK)


def test_exact_inference_states_its_limit():
    with pytest.raises(irm.InputError, match="at most 5 variables, and there are 30"):
        irm.learn_structure(np.eye(30, dtype=int), exact=True)


@pytest.mark.parametrize("nodes", [64, 65])
def test_no_break_at_a_word_boundary(nodes):
    rows = np.random.default_rng(0).integers(2, size=(128, nodes))
    rows[:, -1] = rows[:, 0]
    found = irm.learn_structure(rows, prior="sparse", **QUICK)
    assert found.matrix.iloc[0, -1] + found.matrix.iloc[-1, 0] == pytest.approx(1)
    assert len(found.graph) <= 3


def test_one_seed_gives_one_result_whatever_the_workers():
    rows = rows_of(nx.path_graph(6, nx.DiGraph), 80).mask(np.eye(80, 6, dtype=bool))
    one, two = (irm.learn_structure(rows, seed=3, chains=2, draws=30, jobs=n) for n in (1, 2))
    assert one.edges.equals(two.edges) and one.classes.equals(two.classes)


def test_a_written_schema_forbids_and_assigned_classes_orient():
    found = irm.learn_structure(
        rows_of(CHAIN), schema="disease", classes={"c": "Behavior"}, **QUICK
    )
    assert found.graph.to_numpy().tolist() == [["b", "a"], ["c", "b"]]
    assert found.classes["class"].tolist() == ["S", "D", "B"]
    assert found.matrix.loc["a", "b"] == 0 and not found.to_schema().learned


def test_a_fitted_schema_helps_a_new_system_and_is_updated():
    experiments.load("schema-transfer")
    script, rng = experiments.schema_transfer, np.random.default_rng(0)
    truth = script.disease_network(rng)
    rows, priors = script.observe(truth, 50, rng), script.priors_for(truth, rng, Workers(1))
    sparse, known = (
        irm.learn_structure(rows, likelihood="noisy-or", **priors[name], **QUICK)
        for name in ("sparse", "knows all")
    )
    errors = [irm.structural_errors(found.to_networkx(), truth) for found in (sparse, known)]
    assert irm.structural_errors(sparse.graph, truth) == errors[0]
    assert errors[1] < 0.7 * errors[0]
    before, after = priors["knows all"]["schema"].counts, known.to_schema().counts
    assert after.pairs.sum() == before.pairs.sum() + 40 * 39
    added = after.links.sum() - before.links.sum()
    assert added == pytest.approx(known.edges["probability"].sum(), abs=0.05)


def test_the_transfer_experiment_reports_every_prior(monkeypatch):
    run = experiments.load("schema-transfer")
    monkeypatch.setattr(experiments._systems, "SIZES", {"B": 3, "D": 3, "S": 4})
    monkeypatch.setattr("irm.structure.sampler.initialisation.ROUNDS", 8)
    finding = run(0, Workers(1), worlds=2, rows=(25,), sweeps=2, chains=1)
    assert finding.table["prior"].nunique() == 8 and finding.table.notna().all(axis=None)
    assert len(finding.claims) == 8 and "nan" not in str([claim.text for claim in finding.claims])


@pytest.mark.parametrize("likelihood", ["table", "noisy-or"])
def test_exports_keep_every_variable_and_state(tmp_path, likelihood):
    names = ["<b>x</b>", 'a"b \\', "=1+1", "table1", "$a_1$", "Table1"]
    rows = rows_of(CHAIN).assign(d=np.random.default_rng(1).integers(2, size=300), e=0, f=1)
    rows = rows.set_axis(names, axis=1)
    rows[names[0]] = rows[names[0]].map({0: "None", 1: "(0, 1]"})
    present = {names[0]: "(0, 1]"} if likelihood == "noisy-or" else None
    found = irm.learn_structure(rows, likelihood=likelihood, present=present, **QUICK)
    found.save(tmp_path, report=present is None)

    assert list(found.to_networkx()) == names == found.classes["node"].tolist()
    assert pairs_of(found) == {frozenset(names[:2]), frozenset(names[1:3])}
    assert set(irm.Schema.load(tmp_path).memberships) == set(names)
    assert "'=1+1" in (tmp_path / "edges.csv").read_text()
    assert '"a\\"b \\\\";' in (tmp_path / "network.dot").read_text()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert set(summary["states"][names[0]]) == {"None", "(0, 1]"}
    assert 0 < summary["moves"]["edge"]["acceptance"] < 1
    assert set(summary["cpu_seconds"]) == {"read", "compile", "fit", "write"}
    if present is None:
        assert "<b>x</b>" not in (tmp_path / "report.html").read_text()


def test_the_summary_graph_is_acyclic_and_never_invents_a_direction():
    cycle = 0.6 * np.roll(np.eye(3), 1, axis=1)
    assert len(summary_edges(cycle)) == 2
    cycle[0, 2] = 0.1
    assert summary_edges(cycle) == [(0, 1), (0, 2), (1, 2)]
    assert summary_edges(np.array([[0, 0.2], [0.35, 0]])) == [(1, 0)]


def test_equivalence_classes_are_the_unions_of_equivalent_graphs():
    classes = {}
    for graph in map(nx.DiGraph, acyclic_graphs(4)):
        colliders = frozenset((min(a, c), b, max(a, c)) for a, b, c in nx.dag.v_structures(graph))
        classes.setdefault((frozenset(map(frozenset, graph.edges)), colliders), []).append(graph)
    assert len(classes) == 185
    for members in classes.values():
        union = {edge for graph in members for edge in graph.edges}
        assert all(equivalence_class(graph) == union for graph in members)


def test_sachs_with_its_interventions(real_data):
    found = irm.learn_structure(
        real_data / "sachs" / "data.csv", interventions="intervened", **QUICK
    )
    consensus = pd.read_csv(real_data / "sachs" / "consensus_17.csv").to_numpy().tolist()
    assert len(pairs_of(found) & set(map(frozenset, consensus))) >= 15


def test_chains_that_differ_on_an_edge_go_on_though_their_traces_agree(monkeypatch):
    rows, given = rows_of(CHAIN, 20), {"prior": "sparse", "seed": 0, "jobs": 1, "max_sweeps": 150}
    assert irm.learn_structure(rows, **given).diagnostics.sweeps == 100
    monkeypatch.setattr("irm.structure.sampler.single.edges_agree", lambda run: False)
    assert irm.learn_structure(rows, **given).diagnostics.sweeps == 150
