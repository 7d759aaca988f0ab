"""Identifying, estimating and checking an effect."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import irm
from irm.structure.data.systems import read_system
from irm.structure.networks.variables import Variables
from irm.structure.queries.checks import plain
from irm.structure.queries.estimation import Study, estimate
from irm.structure.queries.identification import Stage, Strategy, identify
from irm.structure.queries.question import read_question

QUICK = {"seed": 0, "chains": 1, "draws": 20, "jobs": 1}


def test_every_strategy_gives_the_sum_over_paths_in_a_linear_world():
    rng, staged = np.random.default_rng(0), 0
    for _ in range(60):
        direct = np.triu(rng.normal(size=(7, 7)) * (rng.random((7, 7)) < 0.45), 1)
        shocks = np.linalg.inv(np.eye(7) - direct)
        families, outcome = [np.flatnonzero(causes).tolist() for causes in direct.T], 5
        known = np.triu(rng.random((7, 7)) < 0.2, 1)
        for treatments in [*combinations([0, 1, 2, 3, 4, 6], 1), *combinations([1, 2, 3, 4, 6], 2)]:
            cut = direct * ~np.isin(np.arange(7), treatments)
            truth = np.linalg.inv(np.eye(7) - cut)[treatments, outcome]
            stages = identify(families, outcome, known, (), range(7), treatments).stages
            staged += len(stages) > 1
            response, found = shocks[:, outcome], np.zeros(7)
            for place in range(len(stages), 0, -1):
                stage = stages[place - 1]
                fixed = [node for earlier in stages[:place] for node in earlier.treatments]
                others = [*stage.needed, *(n for n in stage.optional if rng.random() < 0.5)]
                slopes = np.linalg.lstsq(shocks[:, fixed + others], response)[0]
                found[fixed] += slopes[: len(fixed)]
                response = shocks[:, others] @ slopes[len(fixed) :]
            assert found[list(treatments)] == pytest.approx(truth, abs=1e-8)
    assert staged > 20


def known(table, do, versus, needed, **reading):
    """The effect on y, adjusted for these columns, with no graph to learn."""
    lags = reading.get("lags", 0)
    variables = Variables(read_system(table, **reading), {}, lags, {})
    question = read_question(variables, do, versus, "y", ())
    data, nodes, none = question.data, [variables.node(name) for name in needed], frozenset()
    strategy = Strategy((Stage(tuple(question.changed), frozenset(nodes), none),), none, none)
    outcome, rows = data.column(node := question.outcome.node), (question.rows, question.target)
    study = Study(data, lags, question.arms, question.labels, node, outcome, *rows, nodes, nodes)
    return estimate(study, [strategy, strategy])


def modified(rng):
    z = rng.normal(size=300)
    x = 1 * (rng.random(300) < expit(np.abs(z) - 0.8))
    return {"z": z, "x": x, "y": z**2 + x * (1 + z) + rng.exponential(size=300)}


def multiplied(rng):
    z, x = rng.normal(size=(2, 300))
    y = np.exp(0.4 * z + 0.3 * (x + z / 2)) * rng.gamma(2, 0.5, 300)
    return {"z": z, "x": x + z / 2, "y": y / np.exp(0.08) / np.expm1(0.3)}


def missing_by_outcome(rng):
    z, x, noise = rng.normal(size=(3, 300))
    y = x + 2 * z + noise
    seen = np.where(rng.random(300) < expit(y / 2 - 1), np.nan, z)
    return {"z": seen, "x": x + z, "y": np.where(rng.random(300) < 0.05, np.nan, y)}


@pytest.mark.parametrize("world", [modified, multiplied, missing_by_outcome])
def test_the_estimate_is_unbiased_and_its_error_is_its_spread(world):
    rng = np.random.default_rng(0)
    found = [known(pd.DataFrame(world(rng)), "x=1", "x=0", ["z"]) for _ in range(60)]
    values, errors = np.array([(one.value, one.error) for one in found]).T
    assert abs(values.mean() - 1) < errors.mean() / 2 and 0.7 < values.std() / errors.mean() < 1.3


def test_a_trial_gives_welchs_interval():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": [0] * 150 + [1] * 50, "y": rng.exponential([1] * 150 + [3] * 50)})
    effect = irm.learn_structure(rows, forbidden=[("y", "x")], **QUICK).effect("x=1", "x=0", "y")
    low, high = stats.ttest_ind(
        rows["y"][150:], rows["y"][:150], equal_var=False
    ).confidence_interval()
    assert effect.effect == pytest.approx((low + high) / 2, rel=1e-4)
    assert effect.high - effect.low == pytest.approx(high - low, rel=0.1)


def test_a_short_panel_has_no_nickell_bias():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(25, 3000, 2))
    for step in range(1, 25):
        values[step] += values[step - 1] @ [[0.4, 0.3], [-0.3, 0]]
    values = values[20:] + 2 * rng.normal(size=(3000, 1))
    rows = pd.DataFrame(values.reshape(-1, 2), columns=["x", "y"]).assign(id=[*range(3000)] * 5)
    numbers = read_system(rows, 1, "id").numbers
    slopes = np.linalg.lstsq(np.c_[numbers[:, 2:], np.ones(len(numbers))], numbers[:, :2])[0]
    assert np.allclose(slopes[:2], [[0.4, 0.3], [-0.3, 0]], atol=0.035)
    own = known(rows, "y[t-1]=1", "y[t-1]=-1", ["x[t-1]"], lags=1, series="id")
    assert abs(own.value) < 2.5 * own.error < 0.08


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A first treatment a changes l, which decides a second one b. Where z is high, a does more."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("course")
    z, noise, more = rng.normal(size=(3, 3000))
    a = 1 * (rng.random(3000) < expit(z))
    b = 1 * (rng.random(3000) < expit(a + noise - 0.5))
    rows = pd.DataFrame({"z": z, "a": a, "l": a + noise, "b": b})
    rows["y"] = 1000 * (z + a * (1 + 2 * z) + 2 * rows["l"] + b + more)
    irm.learn_structure(rows, tiers=[*"zalby"], **QUICK).save(folder, report=False)
    return folder


@pytest.mark.parametrize(
    ("words", "truth", "adjusted"),
    [
        ("--do a=1 --do b=1 --versus a=0 --versus b=0", 4, "zl"),
        ("--do a=1 --do l=0 --versus a=0 --versus l=0", 1, "z"),
        ("--do a=1 --versus a=0", 3.2, "z"),
        ("--do a=1 --versus a=0 --among a=1", 3.2 + 0.83, "z"),
        ("--do a=1 --versus a=0 --among z<0", 3.2 - 1.6, "z"),
        ("--do a=1", (3.2 - 0.83) / 2, "z"),
        ("--do b=1 --versus b=0 --among a=1 --among z>=0", 1, "zl"),
    ],
)
def test_several_settings_and_subgroups(course, run_irm, words, truth, adjusted):
    found = json.loads(run_irm("effect", course, *words.split(), "--on", "y", "--json").stdout)
    assert found["effect"] == pytest.approx(1000 * truth, abs=0.75 * (found["high"] - found["low"]))
    assert found["high"] - found["low"] < 700 and found["adjusted_for"] == [*adjusted]
    assert {"overlap", "hidden_confounder"} <= {check["name"] for check in found["checks"]}


@pytest.mark.parametrize(
    ("among", "message"),
    [("l>0", "itself affected"), ("y>0", "outcome"), ("z=0", "give a range"), ("z", "Say which")],
)
def test_a_subgroup_that_cannot_be_asked_about(course, among, message):
    with pytest.raises(irm.InputError, match=message):
        irm.load(course).effect("a=1", "a=0", "y", among=among)


def test_the_strength_that_erases_an_effect_is_the_robustness_value():
    x, noise = np.arange(2000) % 2, np.random.default_rng(0).normal(size=2000)
    rows = pd.DataFrame({"x": x, "y": x + noise})
    share = (
        irm.learn_structure(rows, tiers=[*"xy"], **QUICK).effect("x=1", "x=0", "y").checks[-1].value
    )
    explained = rows["x"].corr(rows["y"]) ** 2
    assert share**2 / (1 - share) == pytest.approx(explained / (1 - explained), rel=0.01)


def test_an_experiment_overrules_rows_that_are_confounded():
    u, x, y = np.random.default_rng(0).normal(size=(3, 1000))
    for hidden, agrees in ((0, True), (2, False)):
        cause = np.r_[x[:300], (x + u)[300:]]
        rows = pd.DataFrame({"x": cause, "y": cause + hidden * u + y})
        found = irm.learn_structure(rows.assign(intervened=["x"] * 300 + [""] * 700), **QUICK)
        effect = found.effect("x=1", "x=-1", "y")
        assert effect.low < 2 < effect.high and effect.checks[0].passed == agrees


def test_rows_with_a_mediator_set_are_left_out():
    x, m, y = np.random.default_rng(0).normal(size=(3, 1000))
    m[500:] += x[500:]
    rows = pd.DataFrame({"x": x, "m": m, "y": m + y, "intervened": ["m"] * 500 + [""] * 500})
    effect = irm.learn_structure(rows, tiers=[*"xmy"], **QUICK).effect("x=1", "x=-1", "y")
    assert effect.effect == pytest.approx(2, abs=0.3)


def test_a_treatment_of_whole_units_is_compared_between_them(tmp_path):
    rng, site = np.random.default_rng(0), np.arange(30).repeat(20)
    y = 2 * (site % 2) + rng.normal(size=30)[site] + rng.normal(size=600)
    rows = pd.DataFrame({"site": site, "arm": site % 2, "y": y})
    irm.learn_structure(rows, group="site", **QUICK).save(tmp_path, report=False)
    found, means = irm.load(tmp_path), rows.groupby("site")["y"].mean()
    effect = found.effect("arm=1", "arm=0", "y")
    expected = stats.ttest_ind(means[1::2], means[::2], equal_var=False).confidence_interval()
    assert [effect.low, effect.high] == pytest.approx(list(expected), abs=0.08)
    assert found.graph.to_numpy().tolist() == [["arm", "y"]] and len(found.score(rows)) == 600


def test_a_setting_that_no_row_has_is_not_guessed():
    rows = pd.DataFrame({"x": [*"ab"] * 20, "y": np.random.default_rng(0).normal(size=40)})
    found = irm.learn_structure(rows, states={"x": [*"abc"]}, tiers=[*"xy"], **QUICK)
    with pytest.raises(irm.InputError, match="No usable row has x=c"):
        found.effect("x=c", "x=a", "y")


@pytest.mark.parametrize(
    ("number", "width", "text"),
    [(2281.3, 900, "2,280"), (-0.01234, 0.2, "-0.0123"), (1001.26, 0.2, "1,001.26"), (0, 1, "0")],
)
def test_numbers_are_printed_plainly(number, width, text):
    assert plain(number, width) == text
