"""What a fit says of its own chains."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

import irm
from irm.blockmodel.posterior.consensus import consensus
from irm.blockmodel.posterior.convergence import stability_of
from irm.blockmodel.posterior.representative import representative
from irm.blockmodel.sampler.convergence import class_count_error, state_of
from tests.blockmodel.cases import PLAIN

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


def test_the_class_count_is_as_precise_as_the_chains_agree():
    assert class_count_error(run_of([30, 50, 30, 50])) == pytest.approx(5.8, abs=0.2)
    assert class_count_error(run_of([40] * 4)) < 0.2


def test_chains_in_modes_name_a_level_and_the_shift_that_another_seed_makes():
    graph = nx.relaxed_caveman_graph(6, 40, 0.1, seed=0)
    graph.remove_edges_from(
        [(i, j) for i, j in graph.edges if min(abs(i - j), 40 - abs(i - j)) > 6]
    )
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    fit, other = (irm.fit(graph, seed=seed, degree_corrected=True, draws=100) for seed in (0, 1))
    found = fit.diagnostics
    level, classes = found.reportable
    assert fit.state == "modes" and found.stable_share < 0.9 and level > 1
    assert f"report level {level}" in found.statement and "Another seed" in found.statement
    assert fit.coarsen(level=level).compare(other.coarsen(classes))["adjusted_rand"] > 0.8
    moved = np.subtract(*(own.predict(list(graph.edges))["probability"] for own in (fit, other)))
    assert found.predictions[1] == pytest.approx(np.sqrt(np.mean(moved**2)), rel=0.4)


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


def test_hubs_and_their_followers_are_found_from_both_sides():
    forest = nx.disjoint_union_all(nx.star_graph(24) for _ in range(5))
    fit = irm.fit(nx.DiGraph(list(forest.edges)), seed=0, degree_corrected=False, draws=30)
    stars = {node: (node // 25, node % 25 == 0) for node in forest}
    assert fit.compare({n: str(role) for n, role in stars.items()})["adjusted_rand"] > 0.9
    assert fit.agreement > 0.9


@pytest.mark.parametrize(
    ("nodes", "alpha", "of_one_class", "classes"),
    [
        (30, None, [20, 20, 0, 20], 1),  # the prior has one class about as often
        (30, None, [3, 3, 3, 3], 2),
        (30, None, [80, 0, 80, 0], 2),  # two chains missed the classes
        (30, 0.05, [20, 20, 20, 20], 2),  # this prior has one class four times in five
        (10, None, [20, 20, 20, 20], 2),
    ],
)
def test_classes_are_reported_only_if_the_data_speak_for_them(nodes, alpha, of_one_class, classes):
    one, two = np.zeros(nodes, np.uint8), np.uint8(np.arange(nodes) < 3)
    chains = [SimpleNamespace(draws=[one] * n + [two] * (100 - n)) for n in of_one_class]
    draws = [draw for chain in chains for draw in chain.draws]
    domain = {"infer": alpha is None, "alpha": alpha}
    found, _ = representative(PLAIN["directed"], SimpleNamespace(chains=chains), domain, draws)
    assert found.max() + 1 == classes


@pytest.mark.parametrize(("sure", "classes"), [(0, 1), (3, 2)])
def test_classes_of_columns_that_differ_from_draw_to_draw_are_one(sure, classes):
    """A few nodes are apart in every draw, or ten are so a little more often than not."""
    chances = np.repeat([1.0, 0.0], [sure, 60 - sure]) if sure else np.repeat([0.6, 0.3], [10, 50])
    draws = list(np.uint8(np.random.default_rng(0).random((100, 60)) < chances))
    run, domain = SimpleNamespace(chains=[SimpleNamespace(draws=draws)]), {"infer": True}
    found, _ = representative(PLAIN["columns, one of real values"], run, domain, draws)
    assert consensus(draws)[0].max() == 1 and found.max() + 1 == classes
