"""What a fit says of its own chains, and the choice of model."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

import irm
from irm.blockmodel.posterior.convergence import stability_of
from irm.blockmodel.sampler.convergence import sides_differ, state_of

RISE = np.linspace(0, 1, 100)


def run_of(classes, log_joint=0.0):
    noise = np.random.default_rng(0).normal(size=(2, 4, 100))
    traces = {"classes": np.reshape(classes, (4, -1)) + noise[0], "log_joint": log_joint + noise[1]}
    return SimpleNamespace(
        diagnostics=SimpleNamespace(converged=False, draws=100), trace=traces.get
    )


@pytest.mark.parametrize(
    ("run", "state"),
    [
        (run_of([40, 50, 44, 47]), "modes"),
        (run_of([40 + 10 * RISE] * 4), "drifting"),
        (run_of([40 + 10 * RISE, 70 - 10 * RISE] * 2), "drifting"),
        (run_of([40, 50, 44, 47], 50 * RISE), "drifting"),
    ],
)
def test_drift_is_told_from_modes(run, state):
    assert state_of(run) == state


def test_sides_differ_only_if_no_chain_has_crossed():
    assert sides_differ(run_of([30, 50, 32, 48]))
    assert not sides_differ(run_of([30, 50, 49, 32]))


def test_stability_is_the_mean_overlap_with_the_most_alike_class():
    classes, other = np.array([0, 0, 1, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2])
    assert stability_of(classes, [classes, other]) == pytest.approx([1, 0.75])


def test_a_random_graph_is_one_class_and_the_summary_says_so(tmp_path):
    fit = irm.fit(nx.gnm_random_graph(300, 1500, seed=0), seed=0)
    fit.save(tmp_path, report=False)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["classes"] == {"node": 1} and "one class" in repr(fit).lower()
    assert summary["state"] in ("converged", "modes") and "agreement" in summary
    assert irm.load(tmp_path)._posterior.job.choice == fit._posterior.job.choice


@pytest.mark.parametrize("name", ["disease", "G3", "G4"])
def test_networks_from_our_schemas_come_out_plain(name):
    schema = irm.Schema.load(name)
    world = schema.sample([20, 30, 40][: len(schema.names)], seed=0)
    assert not irm.fit(world, seed=0, draws=5, chains=1)._posterior.job.model.degree_corrected


def test_hubs_and_their_followers_are_found_from_both_sides():
    forest = nx.disjoint_union_all(nx.star_graph(24) for _ in range(5))
    fit = irm.fit(nx.DiGraph(list(forest.edges)), seed=0, degree_corrected=False, draws=30)
    stars = {node: (node // 25, node % 25 == 0) for node in forest}
    assert fit.compare({n: str(role) for n, role in stars.items()})["adjusted_rand"] > 0.9
    assert fit.agreement > 0.9 and fit.summary["moves"]["peel"]["proposed"]


def test_a_large_network_is_judged_whole_if_classes_may_explain_it_and_else_on_a_part():
    quick = {"seed": 0, "draws": 1, "chains": 1}
    assert (
        "classes explain"
        in irm.fit(irm.datasets.planted(3000, 15), **quick)._posterior.job.choice.statement
    )
    degrees = np.random.default_rng(0).gamma(0.5, 60, 1500)
    choice = irm.fit(
        nx.expected_degree_graph(degrees, 0, selfloops=False), **quick
    )._posterior.job.choice
    assert "of the nodes" in choice.statement and choice.error > 0
