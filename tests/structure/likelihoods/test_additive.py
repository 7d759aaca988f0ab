"""The additive likelihood: against enumeration, closed forms and awkward columns."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, multigammaln, softmax

import irm
from irm.structure.data.observations import read_observations
from irm.structure.exact import enumeration
from irm.structure.likelihoods.choice import choose_likelihood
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


def problem_of(frame):
    categories = ["d"] * (frame["d"].nunique() == 3)
    likelihood = choose_likelihood(
        read_observations(frame, interventions="set", discrete=categories)
    )
    return Problem(
        likelihood, plain_prior("sparse", Placements.of([NAMES])), edge_rules(NAMES, (), (), 3)
    )


def completions(likelihood):
    """Each way to fill the missing cells, on a grid."""
    design = likelihood.design
    complete = replace(likelihood.observations, codes=np.maximum(likelihood.observations.codes, 0))
    for filling in product(np.arange(-3.6, 3.7, 0.6), repeat=len(design.holes[0])):
        values = design.values.copy()
        values[design.holes] = filling
        yield replace(likelihood, observations=complete, design=replace(design, values=values))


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


def test_shapes_on_a_finer_grid_match_enumeration():
    coarse = problem_of(table(False))
    problem = replace(coarse, likelihood=replace(coarse.likelihood, steps=3))
    assert worst_z(problem) < MAX_Z
    graphs, grid = enumeration.acyclic_graphs(4), problem.likelihood.grid
    likelihoods = enumeration.by_hyperparameters(problem, graphs)
    of_graphs = enumeration.enumerate_posterior(problem).probabilities.sum(axis=0)
    chances = of_graphs @ softmax(likelihoods, axis=1)
    shapes = np.array([state.data.shapes.copy() for state in walk(problem, Moves(problem), 12800)])

    def features(points):
        steps = np.round(3 * np.log2(points))
        return np.hstack([steps % 3 == 0, steps[:, :1] > 6, steps[:, 1:] > -4])

    assert z_scores(features(shapes), chances @ features(grid)).max() < MAX_Z


def test_many_variables_get_a_finer_grid_and_a_slower_start():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 100))).add_prefix("x")
    few, many = (choose_likelihood(read_observations(noise.iloc[:, :n])) for n in (5, 100))
    assert (few.steps, many.steps) == (1, 4)
    assert (few.slowness_of_cooling, many.slowness_of_cooling) == (1, 4)


@pytest.mark.parametrize(("mixed", "column"), [(False, "b"), (True, "a"), (True, "d")])
def test_missing_cells_match_enumeration(mixed, column):
    frame = table(mixed)
    frame.loc[5, column] = np.nan
    assert worst_z(problem_of(frame)) < MAX_Z


@pytest.mark.parametrize("mixed", [False, True])
def test_compiled_scores_equal_the_plain_ones(mixed):
    problem = problem_of(table(mixed, 150))
    likelihood, graphs = problem.likelihood, enumeration.acyclic_graphs(4)
    first = likelihood.blank(np.random.default_rng(0)) | {"subsample": np.zeros(1, np.int64)}
    data = likelihood.restore(first, likelihood.new_cache())
    expected = enumeration.by_hyperparameters(problem, graphs)[
        :, (likelihood.grid == data.shapes).all(1)
    ]
    found = [likelihood._score(new_graph(problem, edge), data) for edge in graphs]
    assert found == pytest.approx(expected.ravel(), abs=1e-8)


def test_the_gaussian_score_is_the_normal_wishart_evidence_of_any_complete_graph():
    problem = problem_of(table(False).assign(set=""))
    x, graphs = problem.likelihood.design.values, enumeration.acyclic_graphs(4)
    found = enumeration.by_hyperparameters(problem, graphs[graphs.sum(axis=(1, 2)) == 6])
    for (freedom, ratio), scores in zip(problem.likelihood.grid, found.T, strict=True):
        alpha, prior = freedom + 3, freedom * ratio * np.eye(4)
        evidence = multigammaln((alpha + 14) / 2, 4) - multigammaln(alpha / 2, 4)
        evidence += alpha / 2 * np.linalg.slogdet(prior)[1] - 28 * np.log(np.pi) - 2 * np.log(15)
        evidence -= (alpha + 14) / 2 * np.linalg.slogdet(prior + x @ x.T)[1]
        assert scores == pytest.approx(evidence)


def test_a_softmax_by_laplaces_method_is_close_to_the_posterior():
    likelihood = problem_of(table(True, 200).assign(set="")).likelihood
    x, sign = likelihood.design.values[0], 2 * likelihood.observations.codes[:, 1] - 1
    intercept, slope = np.mgrid[-2:2:0.02, -1:5:0.02]
    logs = np.log(expit(sign * (intercept[..., None] + slope[..., None] * x))).sum(axis=-1)
    weights = softmax(logs + stats.norm.logpdf([intercept, slope], scale=2).sum(axis=0))
    mean, rng = (weights * slope).sum(), np.random.default_rng(0)
    drawn = [np.diff(likelihood.mechanism(None, 1, (0,), rng).coefficients[1]) for _ in range(2000)]
    assert np.mean(drawn) == pytest.approx(mean, abs=0.06)
    assert np.std(drawn) == pytest.approx(np.sqrt((weights * (slope - mean) ** 2).sum()), rel=0.06)


def test_units_do_not_matter():
    frame = table(True, 100).drop(columns="set").assign(c=lambda rows: np.exp(2 * rows["c"]))
    other = frame.assign(a=frame["a"] * 1e9 + 3e12, c=-frame["c"] / 1e7, d=2 - frame["d"])
    one, two = (irm.learn_structure(rows, exact=True) for rows in (frame, other))
    assert np.allclose(one.matrix, two.matrix, atol=1e-6)


def test_only_wild_columns_are_taken_by_rank():
    rng = np.random.default_rng(0)
    normal, group = rng.normal(size=(4, 500)), rng.random(500) < 0.15
    columns = {"normal": normal[0], "uniform": rng.random(500), "shifted": normal[1] + 6 * group}
    columns |= {"skewed": np.exp(normal[2]), "outlier": np.r_[normal[3, 1:], 40], "group": group}
    observations = read_observations(pd.DataFrame(columns))
    scales = choose_likelihood(observations).scales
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


def test_either_kind_may_be_linked_to_the_other_with_cells_missing(tmp_path):
    rng = np.random.default_rng(0)
    age, stress, noise = rng.normal(size=(3, 800))
    ill = rng.random(800) < expit(2 * age + 2 * stress)
    rows = pd.DataFrame({"age": age, "stress": stress, "ill": ill, "cost": np.exp(ill + noise)})
    found = irm.learn_structure(rows.astype(float).mask(rng.random(rows.shape) < 0.1), **QUICK)
    either = found.matrix + found.matrix.T
    assert either.loc["ill", ["age", "stress", "cost"]].min() > 0.99
    assert either.loc["cost", ["age", "stress"]].max() < 0.5
    found.save(tmp_path)
    assert found.summary["settings"]["likelihood"] == "additive"


def test_an_intervention_settles_a_continuous_direction():
    cause, noise, dose = np.random.default_rng(0).normal(size=(3, 300))
    effect = np.r_[(cause + noise)[:200], dose[200:]]
    rows = pd.DataFrame({"effect": effect, "cause": cause, "do": [""] * 200 + ["effect"] * 100})
    assert irm.learn_structure(rows, interventions="do", **QUICK).matrix.iloc[1, 0] > 0.95


def linked(columns):
    chances = irm.learn_structure(pd.DataFrame(columns), exact=True).matrix
    return chances + chances.T


RNG = np.random.default_rng(0)
Z, NOISE, MORE = RNG.normal(size=(3, 800))
#: A common cause and its two effects.
FORKS = {
    "U-shaped": (Z, Z**2 + NOISE, Z**2 + MORE),
    "wavy": (Z, np.sin(2 * Z) + NOISE / 3, np.sin(2 * Z) + MORE / 3),
    "precise": (Z, Z + NOISE / 1000, Z + MORE / 1000),
    "a sum of skewed terms": (np.exp(Z), np.exp(Z) + np.exp(NOISE), np.exp(Z) + np.exp(MORE)),
    "log-normal": (np.exp(Z), np.exp(Z + NOISE), np.exp(Z + MORE)),
    "mostly zero": (np.maximum(Z - 0.5, 0), (Z > 0.5) * 2 + NOISE, (Z > 0.5) * 2 + MORE),
    "categories": (
        np.array(list("abc"))[(Z // 1 % 3).astype(int)],
        Z // 1 % 3 + NOISE,
        Z // 1 % 3 + MORE > 1,
    ),
}


@pytest.mark.parametrize("name", FORKS)
def test_a_common_cause_of_any_form_explains_its_effects(name):
    found = linked(dict(zip("zxy", FORKS[name], strict=True)))
    assert found.loc["z", ["x", "y"]].min() > 0.95 and found.loc["x", "y"] < 0.3


@pytest.mark.parametrize("name", FORKS)
def test_no_shape_gives_a_direction(name):
    found = irm.learn_structure(
        pd.DataFrame(dict(zip("zx", FORKS[name], strict=False))), exact=True
    )
    assert found.matrix.to_numpy() == pytest.approx(np.array([[0, 0.5], [0.5, 0]]), abs=1e-4)
    assert found.cpdag["oriented_by"].tolist() == [""] and " -- " in str(found)


def test_rare_states_that_share_one_row_are_no_edge():
    rows = np.arange(3000)
    found = linked({"x": RNG.normal(size=3000), "a": rows < 4, "b": (rows >= 3) & (rows < 8)})
    assert found.loc["a", "b"] < 0.9
    assert linked({"x": RNG.normal(size=3000), "a": rows < 8, "b": rows < 8}).loc["a", "b"] > 0.99


def test_rating_scales_are_additive_and_other_states_are_tables():
    ratings = pd.DataFrame(RNG.integers(1, 6, (100, 3)), columns=list("abc"))
    assert choose_likelihood(read_observations(ratings)).name == "additive"
    assert choose_likelihood(read_observations(ratings), "table").name == "table"
    assert choose_likelihood(read_observations(ratings % 3)).name == "table"


def test_only_misfit_is_bagged_and_the_sampler_then_matches_the_mean_of_enumerations():
    a, b, c = Z, NOISE, MORE
    assert choose_likelihood(read_observations(np.c_[a, b, a + b + c])).dispersion == 1
    rows = pd.DataFrame({"a": a, "b": b, "c": a + b / 3 + a * b + c / 2})
    listed = irm.learn_structure(rows, exact=True)
    assert listed.summary["dispersion"] > 2
    sampled = irm.learn_structure(rows, seed=0, chains=1, draws=600, jobs=1)
    assert np.allclose(sampled.matrix, listed.matrix, atol=0.05)


def test_what_oriented_each_edge():
    a, b, c, d, e, f, g = np.random.default_rng(0).normal(size=(7, 600))
    c = a + b + c
    rows = pd.DataFrame({"a": a, "b": b, "c": c, "d": c + d, "e": e, "f": e + f, "g": e + f + g})

    def reasons(table=rows, **given):
        found = irm.learn_structure(table, prior="sparse", **QUICK, **given).cpdag
        assert (found["directed"] == (found["oriented_by"] != "")).all()
        return {"".join(sorted(edge[:2])): edge[3] for edge in found.to_numpy()}

    colliders = dict.fromkeys(["ac", "bc", "cd"], "collider")
    assert reasons() == colliders | {"ef": "", "fg": ""}
    assert reasons(forbidden=[("f", "e")]) == colliders | {"ef": "knowledge", "fg": "knowledge"}
    was_set = rows.assign(intervened=["e"] * 300 + [""] * 300)
    assert reasons(was_set) == colliders | {"ef": "intervention", "fg": "intervention"}


def test_a_schema_orients_edges():
    rng = np.random.default_rng(0)
    cause = rng.random(300) < 0.3
    rows = pd.DataFrame({"x": cause, "y": rng.random(300) < 0.05 + 0.8 * cause})
    found = irm.learn_structure(rows, schema="disease", classes={"x": "B"}, exact=True)
    assert found.cpdag.to_numpy().tolist() == [["x", "y", True, "schema"]]
