"""The Gaussian and mixed likelihoods: against enumeration, closed forms and awkward columns."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, multigammaln, softmax

import irm
from irm.structure.data.observations import MISSING, read_observations
from irm.structure.data.scales import fit_scales
from irm.structure.exact import enumeration
from irm.structure.likelihoods.choice import choose_likelihood
from irm.structure.likelihoods.families import graph_score
from irm.structure.priors.graph_prior import plain_prior
from irm.structure.priors.placement import Placements
from irm.structure.priors.rules import edge_rules
from irm.structure.problem import Problem
from irm.structure.sampler.moves import Moves
from irm.structure.sampler.state import new_graph
from tests.structure.sampler.test_enumerated import MAX_Z, NAMES, graph_features, walk, z_scores

QUICK = {"seed": 0, "chains": 1, "draws": 20, "jobs": 1}


def table(mixed, rows=14):
    """a -> b -> d <- c. If mixed, b has two states and d three."""
    a, b, c, d = np.random.default_rng(1).normal(size=(4, rows))
    b = b + a
    d = d + b - c
    if mixed:
        b, d = b > 0, np.digitize(d, [-0.7, 0.7])
    was_set = (["", "b", "", "a;c"] + [""] * rows)[:rows]
    return pd.DataFrame({"a": a, "b": b * 1.0, "c": c, "d": d * 1.0, "set": was_set})


def problem_of(frame, **options):
    likelihood = choose_likelihood(read_observations(frame, interventions="set"), **options)
    return Problem(
        likelihood, plain_prior("sparse", Placements.of([NAMES])), edge_rules(NAMES, (), (), 3)
    )


def completions(likelihood):
    """Each way to fill the missing cells: every state, and numbers on a grid."""
    observations, contrasts = likelihood.observations, likelihood.contrasts
    cells = np.argwhere(observations.codes == MISSING)
    options = [
        range(observations.sizes[node]) if node in contrasts else np.arange(-3.6, 3.7, 0.6)
        for _, node in cells
    ]
    for values in product(*options):
        codes, design = np.maximum(observations.codes, 0), likelihood.design.copy()
        for (row, node), value in zip(cells, values, strict=True):
            if node in contrasts:
                codes[row, node], value = value, contrasts[node][:, value]
            design[likelihood.columns_of([node]), row] = value
        complete = replace(likelihood, observations=replace(observations, codes=codes))
        vars(complete)["design"] = design
        yield complete


def worst_z(problem, rounds=3200):
    found = [
        enumeration.enumerate_posterior(replace(problem, likelihood=likelihood))
        for likelihood in completions(problem.likelihood)
    ]
    posterior = softmax(logsumexp([one.log_joint for one in found], axis=(0, 1)))
    graphs = np.array([state.graph.edge.copy() for state in walk(problem, Moves(problem), rounds)])
    return z_scores(graph_features(graphs), posterior @ graph_features(found[0].graphs)).max()


@pytest.mark.parametrize("mixed", [False, True])
def test_the_sampler_matches_enumeration(mixed):
    assert worst_z(problem_of(table(mixed))) < MAX_Z


@pytest.mark.parametrize(("mixed", "column"), [(False, "b"), (True, "a"), (True, "d")])
def test_missing_cells_match_enumeration(mixed, column):
    frame = table(mixed)
    frame.loc[[5, 7] if column == "d" else [5], column] = np.nan
    assert worst_z(problem_of(frame, sample_size=2 if mixed else None)) < MAX_Z


@pytest.mark.parametrize("mixed", [False, True])
def test_compiled_scores_equal_the_plain_ones(mixed):
    problem = problem_of(table(mixed, 150), sample_size=2 if mixed else None)
    likelihood, graphs = problem.likelihood, enumeration.acyclic_graphs(4)
    data = likelihood.restore(likelihood.blank(np.random.default_rng(0)), likelihood.new_cache())
    expected = enumeration.by_hyperparameters(problem, graphs)[
        :, (likelihood.grid == data.shapes).all(1)
    ]
    found = [graph_score(new_graph(problem, edge), data) for edge in graphs]
    assert found == pytest.approx(expected.ravel(), abs=0.01 if mixed else 1e-8)


def test_the_gaussian_score_is_the_normal_wishart_evidence_of_any_complete_graph():
    problem = problem_of(table(False).assign(set=""))
    x, graphs = problem.likelihood.design, enumeration.acyclic_graphs(4)
    found = enumeration.by_hyperparameters(problem, graphs[graphs.sum(axis=(1, 2)) == 6])
    for (freedom, ratio), scores in zip(problem.likelihood.grid, found.T, strict=True):
        alpha, prior = freedom + 3, freedom * ratio * np.eye(4)
        evidence = multigammaln((alpha + 14) / 2, 4) - multigammaln(alpha / 2, 4)
        evidence += alpha / 2 * np.linalg.slogdet(prior)[1] - 28 * np.log(np.pi) - 2 * np.log(15)
        evidence -= (alpha + 14) / 2 * np.linalg.slogdet(prior + x @ x.T)[1]
        assert scores == pytest.approx(evidence)


@pytest.mark.parametrize(("rows", "error"), [(14, 0.1), (200, 0.02)])
def test_laplaces_method_is_close_to_the_integral(rows, error):
    likelihood = problem_of(table(True, rows).assign(set=""), sample_size=2).likelihood
    x, sign = likelihood.design[0], 2 * likelihood.observations.codes[:, 1] - 1
    intercept, slope = np.mgrid[-8:8:0.1, -10:10:0.1]
    logs = np.log(expit(sign * (intercept[..., None] + slope[..., None] * x))).sum(axis=-1)
    logs += stats.logistic.logpdf(intercept) + stats.norm.logpdf(slope, scale=2)
    found = likelihood.exact_family(1, np.array([0]))[0]
    assert found == pytest.approx(logsumexp(logs) + np.log(0.01), abs=error)


def test_units_do_not_matter():
    frame = table(True, 100).drop(columns="set").assign(c=lambda rows: np.exp(2 * rows["c"]))
    other = frame.assign(a=frame["a"] * 1e9 + 3e12, c=-frame["c"] / 1e7, d=2 - frame["d"])
    one, two = (irm.learn_structure(rows, exact=True, sample_size=2) for rows in (frame, other))
    assert np.allclose(one.matrix, two.matrix, atol=1e-6)


def test_only_wild_columns_are_taken_by_rank():
    rng = np.random.default_rng(0)
    normal, group = rng.normal(size=500), rng.random(500) < 0.15
    columns = {"normal": normal, "uniform": rng.random(500), "shifted": normal + 6 * group}
    columns |= {"skewed": np.exp(normal), "outlier": np.r_[normal[1:], 40], "group": group}
    observations = read_observations(pd.DataFrame(columns))
    scales = fit_scales(observations)
    assert [scale.by_rank for scale in scales.values()] == [False, False, False, True, True]
    for node, scale in scales.items():
        scores = scale.forward(observations.measured(node))
        assert (scores.mean(), scores.std()) == pytest.approx((0, 1)) and abs(scores).max() < 4
        assert scale.back(scores) == pytest.approx(observations.measured(node))


def test_wild_independent_columns_get_no_edges():
    rng, shape = np.random.default_rng(0), (500, 5)
    columns = [rng.lognormal(0, 2, shape), rng.standard_cauchy(shape), rng.integers(3, size=shape)]
    columns.append(rng.exponential(size=shape) * (rng.random(shape) < 0.2))
    assert len(irm.learn_structure(np.hstack(columns), **QUICK).graph) == 0


def test_either_kind_may_cause_the_other_with_cells_missing(tmp_path):
    rng = np.random.default_rng(0)
    age, stress, noise = rng.normal(size=(3, 800))
    ill = rng.random(800) < expit(2 * age + 2 * stress)
    rows = pd.DataFrame({"age": age, "stress": stress, "ill": ill, "cost": np.exp(ill + noise)})
    found = irm.learn_structure(rows.astype(float).mask(rng.random(rows.shape) < 0.1), **QUICK)
    assert found.graph.to_numpy().tolist() == [["age", "ill"], ["stress", "ill"], ["ill", "cost"]]
    found.save(tmp_path)
    assert found.summary["settings"]["likelihood"] == "mixed"


def test_an_intervention_settles_a_continuous_direction():
    cause, noise, dose = np.random.default_rng(0).normal(size=(3, 300))
    effect = np.r_[(cause + noise)[:200], dose[200:]]
    rows = pd.DataFrame({"effect": effect, "cause": cause, "do": [""] * 200 + ["effect"] * 100})
    assert irm.learn_structure(rows, interventions="do", **QUICK).matrix.iloc[1, 0] > 0.95
