"""Each prior, likelihood and move against the enumerated posterior on four variables."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

import irm
from irm.schemas.from_blocks import learn_schema
from irm.structure.data.observations import MISSING, read_observations
from irm.structure.exact import enumeration
from irm.structure.likelihoods.choice import choose_likelihood
from irm.structure.likelihoods.table import TableLikelihood
from irm.structure.priors import classes
from irm.structure.priors.graph_prior import plain_prior
from irm.structure.priors.placement import Placements
from irm.structure.priors.rules import edge_rules
from irm.structure.priors.schema_prior import schema_prior
from irm.structure.problem import Problem
from irm.structure.sampler.kernels import entry
from irm.structure.sampler.moves import RESEATED_EFFORT, Moves
from irm.structure.sampler.single import StructureSampler

ROUNDS, BATCHES, MAX_Z = 3200, 40, 4.5
GRAPH_MOVES = [(name, False) for name in entry.GRAPH_MOVES]
GRAPH_MOVES += [(name, True) for name in RESEATED_EFFORT]
NAMES = ("a", "b", "c", "d")
PLACEMENTS = Placements.of([NAMES])
ROWS = ["0000", "0001", "1100", "1111", "1110", "0011", "0000", "1111", "0100", "1011", "0000"]


def observations(noisy=False, rows=ROWS, gaps=False):
    frame = pd.DataFrame([list(row) for row in rows], columns=NAMES, dtype=object)
    frame["set"] = (["", "b", "", "a;c"] + [""] * len(rows))[: len(rows)]
    if rows and not noisy:
        frame.loc[[3, 9], "d"] = "2"
    if gaps:
        frame.loc[[1, 3], "b"], frame.loc[3, "c"] = "", ""
    return read_observations(frame, binary=noisy, interventions="set")


def learned():
    members = pd.DataFrame({"node": ["a", "x", "d"], "class": list("PPQ"), "probability": 0.8})
    links = pd.DataFrame(
        [("P", "P", 0, 2), ("P", "Q", 2, 2), ("Q", "P", 0, 2), ("Q", "Q", 0, 0)],
        columns=["source_class", "target_class", "links", "pairs"],
    )
    return learn_schema("seen", members, links, (0.6, 1.5), 1.7)


def problem_of(prior="blocks", noisy=False, rows=ROWS, gaps=False, rules=((), ()), **options):
    if prior == "learned":
        graph_prior = schema_prior(learned(), PLACEMENTS)
    elif prior == "closed":
        disease = irm.Schema.load("disease")
        sized = (replace(c, size=n) for c, n in zip(disease.classes, (1, 2, 1), strict=True))
        graph_prior = schema_prior(replace(disease, classes=tuple(sized)), PLACEMENTS)
    elif prior in irm.Schema.built_in():
        graph_prior = schema_prior(irm.Schema.load(prior), PLACEMENTS)
    else:
        graph_prior = plain_prior(prior, PLACEMENTS, *options.pop("fixed", ()))
    rule = edge_rules(NAMES, *rules, 3)
    likelihood = choose_likelihood(observations(noisy, rows, gaps), "noisy-or" if noisy else None)
    return Problem(likelihood, graph_prior, rule, **options)


def graph_features(graphs):
    """Edges, pairs of edges, and the number of edges."""
    flat = graphs[:, ~np.eye(4, dtype=bool)]
    pairs = (flat[:, :, None] & flat[:, None, :])[:, *np.triu_indices(12)]
    return np.hstack([pairs, flat.sum(axis=1)[:, None] == np.arange(7)])


def class_features(labels, known):
    together = (labels[:, :, None] == labels[:, None, :])[:, *np.triu_indices(4, 1)]
    return np.hstack([together, *(labels == label for label in range(known))])


def expectations(problem):
    codes, joints = problem.observations.codes, []
    gaps = np.argwhere(codes == MISSING)
    for values in product(*(range(problem.observations.sizes[node]) for _, node in gaps)):
        filled = codes.copy()
        filled[codes == MISSING] = values
        rows = replace(problem.observations, codes=filled)
        complete = replace(problem, likelihood=replace(problem.likelihood, observations=rows))
        found = enumeration.enumerate_posterior(complete)
        joints.append(found.log_joint)
    joint = softmax(logsumexp(joints, axis=0))
    of_graphs = joint.sum(axis=0) @ graph_features(found.graphs)
    return np.r_[
        of_graphs, joint.sum(axis=1) @ class_features(found.assignments, problem.prior.known)
    ]


class SomeMoves(Moves):
    """Single edges, which reach every graph, and then one more move several times."""

    first = {"edge": 1}

    def __init__(self, problem, name, reseating=False, inverse_temperature=1.0):
        super().__init__(problem)
        self.name, self.reseating, self.inverse_temperature = name, reseating, inverse_temperature

    def move_graph(self, state, rng, pause, inverse_temperature):
        with self.problem.likelihood.scoring(state.graph, state.data, rng):
            self.apply(self.first, False, state, rng, pause, inverse_temperature)
            self.apply({self.name: 4}, self.reseating, state, rng, pause, self.inverse_temperature)


def walk(problem, moves, rounds, class_moves=None):
    rng = np.random.default_rng(0)
    state = StructureSampler(problem).start(rng, lambda: None)
    state.model.moves = class_moves or state.model.moves
    for _ in range(rounds):
        moves.round(state, rng, lambda: None)
        yield state


def z_scores(samples, expected):
    batches = samples.reshape(BATCHES, -1, len(expected)).mean(axis=1)
    independent = (np.abs(expected * (1 - expected)) + 3 / len(samples)) / len(samples)
    observed = batches.var(axis=0, ddof=1) / BATCHES
    # A rare feature's batches understate its error, so the typical inflation is a floor.
    inflation = max(1, np.median((observed / independent)[expected > 0.01]))
    error = np.sqrt(np.maximum(observed, inflation * independent))
    return np.abs(batches.mean(axis=0) - expected) / error


def worst_z(problem, moves=None, class_moves=None, rounds=ROUNDS):
    states = walk(problem, moves or Moves(problem), rounds, class_moves)
    graphs, labels = zip(*((s.graph.edge.copy(), s.classes.of.copy()) for s in states), strict=True)
    found = graph_features(np.array(graphs)), class_features(np.array(labels), problem.prior.known)
    return z_scores(np.hstack(found), expectations(problem)).max()


@pytest.mark.parametrize(
    "prior", ["blocks", "ordered", "sparse", "uniform", "learned", "disease", "essentialist"]
)
def test_each_prior(prior):
    assert worst_z(problem_of(prior)) < MAX_Z


@pytest.mark.parametrize(("name", "reseating"), GRAPH_MOVES)
def test_each_graph_move(name, reseating):
    problem = problem_of(rows=ROWS * 3, fixed=(1.7, (0.4, 0.6)))
    assert worst_z(problem, SomeMoves(problem, name, reseating)) < MAX_Z


@pytest.mark.parametrize(("name", "reseating"), GRAPH_MOVES)
def test_an_inverted_likelihood_ratio_fails(name, reseating):
    problem = problem_of(rows=ROWS * 3, fixed=(1.7, (0.4, 0.6)))
    assert worst_z(problem, SomeMoves(problem, name, reseating, inverse_temperature=-1.0)) > MAX_Z


@pytest.mark.parametrize("prior", ["ordered", "learned", "disease"])
def test_reseating_under_priors_with_an_order_or_known_classes(prior):
    problem = problem_of(prior, rows=ROWS * 2)
    moves = SomeMoves(problem, "path", reseating=True)
    moves.first = {"edge": 1, "reinsert": 1}  # under a schema, edges alone mix too slowly to judge
    assert worst_z(problem, moves) < MAX_Z


@pytest.mark.parametrize(
    ("prior", "noisy", "options"),
    [
        ("learned", False, {"rules": ([("a", "b")], [("c", "d")]), "max_parents": 2}),
        ("learned", True, {}),
        ("disease", False, {}),
        ("disease", False, {"rules": ([("a", "b")], []), "max_parents": 1}),
        ("essentialist", False, {}),
        ("closed", False, {}),
        ("closed", True, {}),
        ("ordered", False, {}),
    ],
)
def test_reinsertion_among_a_schemas_classes(prior, noisy, options):
    problem = problem_of(prior, noisy, ROWS * (2 - noisy), **options)
    # With one parent each the chain mixes slowly, and short batches would understate its error.
    rounds = ROUNDS * (8 if options.get("max_parents") == 1 else 1)
    assert worst_z(problem, SomeMoves(problem, "reinsert"), rounds=rounds) < MAX_Z


def test_rounds_that_rest_the_classes_and_the_doubts():
    class Resting(Moves):
        def round(self, state, rng, pause):
            for to_come in (1, 0):
                super().round(state, rng, pause, to_come=to_come)

    problem = problem_of("learned", rows=ROWS * 2)
    assert problem.prior.doubtful and Resting(problem).class_period > 1
    assert worst_z(problem, Resting(problem)) < MAX_Z


def test_reinsertion_with_an_inverted_likelihood_fails():
    problem = problem_of("learned", rows=ROWS * 2)
    assert worst_z(problem, SomeMoves(problem, "reinsert", inverse_temperature=-1.0)) > MAX_Z


class WrongHastings(SomeMoves):
    """The swap draws from `nearest` but takes its way back from `rank`, here turned round."""

    def round(self, state, rng, pause):
        state.graph.rank[:] = np.abs(2 - np.argsort(state.graph.nearest, axis=1))
        super().round(state, rng, pause)


def test_a_wrong_hastings_term_fails():
    problem = problem_of("uniform")  # few rows, so that the proposal weighs as much as the data
    assert worst_z(problem, SomeMoves(problem, "swap_parent")) < MAX_Z
    assert worst_z(problem, WrongHastings(problem, "swap_parent")) > MAX_Z


@pytest.mark.parametrize("prior", ["blocks", "ordered"])
@pytest.mark.parametrize("name", ["GIBBS", "SPLIT_MERGE"])
def test_each_class_move(prior, name):
    problem = problem_of(prior, fixed=(1.7, (0.4, 0.6)))
    moves = Moves(problem)
    moves.effort, moves.reseated_effort = {"edge": 1, "reinsert": 0}, {}
    assert worst_z(problem, moves, {name: getattr(classes, name)}) < MAX_Z


def test_reversal_with_parents_held_outside_its_pool(monkeypatch):
    monkeypatch.setattr(TableLikelihood, "pool_size", 1)
    problem = problem_of(fixed=(1.7, (2, 1)))
    assert worst_z(problem, SomeMoves(problem, "reverse")) < MAX_Z


@pytest.mark.parametrize("prior", ["ordered", "agent"])
def test_constraints_and_a_limit_on_parents(prior):
    rules = [("d", "a")], [("a", "b"), ("c", "b")]
    assert worst_z(problem_of(prior, rules=rules, max_parents=2)) < MAX_Z


@pytest.mark.parametrize(("noisy", "gaps"), [(True, False), (True, True), (False, True)])
def test_noisy_or_and_missing_cells(noisy, gaps):
    assert worst_z(problem_of(noisy=noisy, gaps=gaps)) < MAX_Z


@pytest.mark.parametrize("required", [[], [("a", "b"), ("c", "b")]])
def test_noisy_or_with_a_preventive_cause(required):
    rows = [str(1 - int(row[0])) + row[1:] for row in ROWS * 2]
    assert worst_z(problem_of("sparse", True, rows, rules=(required, ()))) < MAX_Z


def test_the_uniform_prior_keeps_preventive_edges_rare():
    rows = pd.DataFrame([list(map(int, row)) for row in ROWS], columns=NAMES).eval("a = 1 - a")
    given = {"likelihood": "noisy-or", "prior": "uniform", "seed": 0, "chains": 1, "draws": 5}
    found = irm.learn_structure(rows, hidden=0, **given)
    assert {draw["shapes"][4] for draw in found.run.draws} == {1 / 1024}
    assert worst_z(found.problem) < MAX_Z


@pytest.mark.parametrize("noisy", [False, True])
def test_no_data_gives_the_prior(noisy):
    problem = problem_of(noisy=noisy, rows=[])
    assert np.allclose(enumeration.log_likelihoods(problem, enumeration.acyclic_graphs(4)), 0)
    assert worst_z(problem) < MAX_Z


@pytest.mark.parametrize("noisy", [False, True])
def test_no_data_leaves_the_likelihoods_hyperparameters_uniform(noisy):
    problem = problem_of("uniform", noisy, rows=[])
    shapes = np.array([s.data.shapes.copy() for s in walk(problem, Moves(problem), ROUNDS)])
    grid = problem.likelihood.grid
    assert z_scores(shapes == grid[-1], (grid == grid[-1]).mean(axis=0)).max() < MAX_Z


def test_counts_kept_by_the_moves_equal_a_recount():
    problem = problem_of("essentialist", gaps=True)
    for state in walk(problem, Moves(problem), 300):
        graph, classes = state.graph, state.classes
        for child in range(4):
            listed = sorted(graph.parents[child, : graph.degree[child]])
            assert listed == np.flatnonzero(graph.edge[:, child]).tolist()
        assert classes.size.tolist() == np.bincount(classes.of, minlength=3).tolist()
        again = StructureSampler(problem).restore(StructureSampler(problem).snapshot(state))
        assert np.array_equal(again.data.masks, state.data.masks)


def test_the_kernels_run_as_plain_python_with_every_index_checked():
    script = (
        "import runpy, sys, irm.structure.sampler.initialisation as start\n"
        "tests, start.ROUNDS = runpy.run_path(sys.argv[1]), 4\n"
        "for case in [('blocks', True), ('ordered',), ('learned',), ('closed',)]:\n"
        "    problem = tests['problem_of'](*case, gaps=True)\n"
        "    for state in tests['walk'](problem, tests['Moves'](problem), 30):\n"
        "        assert -1e3 < state.log_likelihood + state.model.log_prior < 1e3\n"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script, __file__], env=environment, check=True)
