"""Effects, held-out scores and information, against sums and integrals over every graph."""

import json
from functools import cache
from io import StringIO
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, gammaln, rel_entr, softmax

import irm
from irm.structure.exact.enumeration import acyclic_graphs, by_hyperparameters
from irm.structure.networks import elimination
from irm.structure.posterior.equivalence import reversible_edges
from tests.test_manual import follow

GRAPHS = acyclic_graphs(3)
SAMPLED = {"seed": 0, "chains": 1, "draws": 300, "jobs": 1}
QUICK = SAMPLED | {"draws": 20}
OUTCOMES = np.array(list(product((0, 1), repeat=3)))
CHAIN = nx.DiGraph([("a", "b"), ("b", "c")])


def binary(rows=30):
    frame = irm.sample_observations(CHAIN, rows, seed=3, power=0.7, background=0.3)[list("abc")]
    return frame.astype(int)


def measures(rows=25):
    a, b, c = np.random.default_rng(2).normal(size=(3, rows))
    return pd.DataFrame({"a": 50 + 10 * a, "b": a + b, "c": 1000 * (c - 0.8 * b)})


def differences(found, do, versus, on, count=1000):
    """In each of the posterior's networks."""
    return np.array(
        [net.do(do).mean(on) - net.do(versus).mean(on) for net in found.networks(count)]
    )


def table_worlds(rows):
    """For each graph, sample size and filling of the gaps: the graph's number, the posterior
    probability, and by outcome and variable the predicted chance of that variable's value."""
    rows, found = np.array(rows, float), []
    gaps = np.isnan(rows)
    for filling, size in product(product((0, 1), repeat=gaps.sum()), 2.0 ** np.arange(-1, 8)):
        rows[gaps] = filling
        for number, graph in enumerate(GRAPHS):
            log, chances = 0.0, np.empty((8, 3))
            for child in range(3):
                family = [*np.flatnonzero(graph[:, child]), child]
                prior = np.full((2,) * len(family), size / 2 ** len(family))
                counts = prior.copy()
                np.add.at(counts, tuple(rows[:, family].astype(int).T), 1)
                log += (gammaln(counts) - gammaln(prior)).sum()
                log -= (gammaln(counts.sum(-1)) - gammaln(prior.sum(-1))).sum()
                means = counts / counts.sum(-1, keepdims=True)
                chances[:, child] = means[tuple(OUTCOMES[:, family].T)]
            found.append((number, log, chances))
    numbers, logs, chances = map(np.array, zip(*found, strict=True))
    return numbers, softmax(logs), chances


def noisy_or_worlds(rows, posterior):
    """The same. A row's predicted chance is the ratio of the integrals with and without it."""

    @cache
    def integrals(child, parents, more=None):
        frame = rows if more is None else pd.concat([rows, pd.DataFrame([more], columns=[*"abc"])])
        again = irm.learn_structure(frame, likelihood="noisy-or", prior="uniform", exact=True)
        return again.problem.likelihood.exact_family(child, np.array(parents, int))

    logs = by_hyperparameters(posterior.problem, GRAPHS)
    chances = np.empty((*logs.shape, 8, 3))
    for (number, graph), (row, outcome) in product(enumerate(GRAPHS), enumerate(OUTCOMES)):
        for child in range(3):
            family = child, tuple(np.flatnonzero(graph[:, child]))
            ratio = integrals(*family, tuple(outcome)) - integrals(*family)
            chances[number, :, row, child] = np.exp(ratio)
    numbers = np.repeat(np.arange(len(GRAPHS)), logs.shape[1])
    return numbers, softmax(logs.ravel()), chances.reshape(-1, 8, 3)


def under(chances, node, value):
    """By world and outcome, the chance of the outcome when one variable is set."""
    return np.delete(chances, node, axis=2).prod(axis=2) * (OUTCOMES[:, node] == value)


def information(numbers, weights, outcomes):
    joint = np.eye(len(GRAPHS))[numbers].T @ (weights[:, None] * outcomes)
    return rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum() / np.log(2)


@pytest.mark.parametrize(
    ("likelihood", "how"),
    [*product(("table", "noisy-or"), ("exact", "sampled")), ("table", "with gaps")],
)
def test_discrete_answers_are_the_sums_over_every_graph(likelihood, how):
    rows = binary(14 if likelihood == "noisy-or" else 30)
    if how == "with gaps":
        rows = rows[:12].mask(
            np.eye(12, 3, dtype=bool) | np.eye(12, 3, -3, dtype=bool) * [0, 1, 0] > 0
        )
    options = {"exact": True, "seed": 0} if how == "exact" else SAMPLED
    if how == "with gaps":
        options = SAMPLED | {"chains": 3}  # the fillings add to the chains' noise
    found = irm.learn_structure(rows, likelihood=likelihood, prior="uniform", hidden=0, **options)
    worlds = table_worlds(rows) if likelihood == "table" else noisy_or_worlds(rows, found)
    numbers, weights, chances = worlds
    for cause, outcome in ((0, 1), (2, 0)):
        difference = (under(chances, cause, 1) - under(chances, cause, 0)) @ OUTCOMES[:, outcome]
        drawn = differences(found, {"abc"[cause]: 1}, {"abc"[cause]: 0}, "abc"[outcome])
        assert drawn.mean() == pytest.approx(weights @ difference, abs=0.015)
    untouched = (under(chances, 1, 1) - chances.prod(axis=2)) @ OUTCOMES[:, 2]
    assert differences(found, "b=1", (), "c=1").mean() == pytest.approx(
        weights @ untouched, abs=0.01
    )

    paths = [nx.to_numpy_array(nx.transitive_closure(nx.DiGraph(g)), range(3)) for g in GRAPHS]
    ancestors = found.ancestors.pivot(index="source", columns="target")["probability"].fillna(0)
    assert np.allclose(ancestors, np.average(np.array(paths)[numbers], 0, weights), atol=0.03)

    new = pd.DataFrame([*OUTCOMES, (1, np.nan, 0)], columns=[*"abc"])
    predicted = weights @ chances.prod(axis=2)
    expected = [*predicted, predicted[4] + predicted[6]]
    assert np.exp(found.score(new, draws=600)) == pytest.approx(expected, abs=0.015)

    tests = found.next_tests()
    for name, value, bits in tests[["variable", "value", "bits"]].to_numpy():
        exact = information(numbers, weights, under(chances, "abc".index(name), int(value)))
        assert bits == pytest.approx(exact, rel=0.12, abs=0.001)
    assert len(tests) == 6 and tests["bits"].is_monotonic_decreasing


def test_the_interval_is_that_of_a_difference_of_betas():
    rows = binary(40)[["a", "b"]]
    found = irm.learn_structure(rows, required=[("a", "b")], sample_size=4, exact=True, seed=0)
    counts = pd.crosstab(rows["a"], rows["b"]).to_numpy() + 1
    off, on = (np.random.default_rng(n).beta(*counts[n, ::-1], 200_000) for n in (0, 1))
    effect = found.effect("a=1", "a=0", "b=1", level=0.9, draws=2000)
    drawn = np.quantile(differences(found, "a=1", "a=0", "b=1", 2000), [0.05, 0.95])
    assert drawn == pytest.approx(np.quantile(on - off, [0.05, 0.95]), abs=0.02)
    assert not effect.direction_open and not effect.cases and effect.path_probability == 1
    back = found.effect("b=1", "b=0", "a")
    assert (back.effect, back.low, back.high, back.path_probability) == (0, 0, 0, 0)


def regression(z, child, parents, shapes):
    """The posterior of the intercept and weights: mean, scale matrix, noise scale and freedom."""
    x, y, ridge = np.c_[np.ones(len(z)), z[:, parents]], z[:, child], shapes.prod()
    inverse = np.linalg.inv(x.T @ x + np.diag([1, *[ridge] * len(parents)]))
    mean, freedom = inverse @ x.T @ y, shapes[0] + len(parents) + len(z)
    noise = (ridge + y @ y - mean @ x.T @ y) / freedom
    return mean, noise * inverse, noise, freedom


@pytest.mark.parametrize("options", [{"exact": True, "seed": 0}, SAMPLED])
def test_gaussian_effects_are_sums_over_paths_in_the_tables_units(options):
    rows = measures()
    found = irm.learn_structure(rows, prior="uniform", **options)
    z, spread = stats.zscore(rows.to_numpy()), rows.std(ddof=0)
    weights, total = softmax(by_hyperparameters(found.problem, GRAPHS)), 0
    for (number, graph), (row, shapes) in product(
        enumerate(GRAPHS), enumerate(found.problem.likelihood.grid)
    ):
        direct = np.zeros((3, 3))
        for child, causes in enumerate(graph.T):
            direct[causes, child] = regression(z, child, np.flatnonzero(causes), shapes)[0][1:]
        total += weights[number, row] * np.linalg.inv(np.eye(3) - direct)
    for cause, outcome in ("ab", "bc", "ac"):
        effect = differences(found, {cause: spread[cause]}, {cause: 0}, outcome).mean()
        expected = total["abc".index(cause), "abc".index(outcome)]
        assert effect / spread[outcome] == pytest.approx(expected, abs=0.025)


def test_gaussian_information_and_density_are_integrals_of_student_ts():
    rows = measures(40)[["a", "b"]]
    found, graphs = (
        irm.learn_structure(rows, prior="uniform", exact=True, seed=0),
        acyclic_graphs(2),
    )
    z, grid = stats.zscore(rows.to_numpy()), np.linspace(-9, 9, 361)
    weights = softmax(by_hyperparameters(found.problem, graphs))

    def density(child, own, other):
        """By graph, hyperparameters and value."""
        logs = []
        for graph, shapes in product(graphs, found.problem.likelihood.grid):
            parents = np.flatnonzero(graph[:, child])
            mean, scale, noise, freedom = regression(z, child, parents, shapes)
            x = np.array([1, other][: len(mean)])
            logs.append((freedom, mean @ x, np.sqrt(noise + x @ scale @ x)))
        return stats.t.pdf(own, *np.array(logs).T[..., None]).reshape(*weights.shape, -1)

    for name, value, bits, error in found.next_tests().to_numpy():
        score = (value - rows[name].mean()) / rows[name].std(ddof=0)
        joint = (weights[..., None] * density(1 - "ab".index(name), grid, score)).sum(axis=1) / 20
        exact = rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum() / np.log(2)
        assert bits == pytest.approx(exact, abs=0.015) and 0 < error < 0.005
    (a, b), spreads = z[0], rows.std(ddof=0)
    expected = (weights[..., None] * density(0, a, b) * density(1, b, a)).sum() / spreads.prod()
    assert found.score(rows[:1], draws=1000) == pytest.approx(np.log(expected), abs=0.03)


def test_a_mixed_effect_is_the_integral_over_a_known_graphs_parameters():
    """A measure x raises the odds of a state m, which shifts a measure y."""
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=80))
    m = (rng.random(80) < expit(1.5 * x)) * 1
    y = stats.zscore(2 * m + rng.normal(size=80))
    rows = pd.DataFrame({"x": 7 + 2 * x, "m": np.where(m, "yes", "no"), "y": 30 * y})
    known = {"required": [("x", "m"), ("m", "y")], "forbidden": [("x", "y")], "sample_size": 2}
    found = irm.learn_structure(rows, **known, **SAMPLED | {"draws": 60})

    intercept, slope = np.meshgrid(np.linspace(-3, 3, 121), np.linspace(-1, 5, 121))
    logits = intercept[..., None] + slope[..., None] * x
    logs = (m * logits - np.logaddexp(0, logits)).sum(axis=-1) + stats.logistic.logpdf(intercept)
    raised = softmax(logs - slope**2 / 8) * (expit(intercept + slope) - expit(intercept - slope))
    assert differences(found, "x=9", "x=5", "m", 100).mean() == pytest.approx(
        raised.sum(), abs=0.025
    )
    assert found.effect("x=9", "x=5", "m").on == "the probability of m=yes"

    likelihood, shift = found.problem.likelihood, 0
    shapes = softmax(by_hyperparameters(found.problem, np.eye(3, k=1, dtype=bool)[None])[0])
    contrast = likelihood.design.bases[1].table[0]
    for weight, both in zip(shapes, likelihood.grid, strict=True):
        weights = regression(np.c_[contrast[m], y], 1, [0], both)[0]
        shift += weight * 30 * weights[1] * np.diff(contrast)[0]
    assert differences(found, "m=YES", "m=no", "y").mean() == pytest.approx(shift, rel=0.02)
    assert differences(found, "x=9", "x=5", "y", 100).mean() == pytest.approx(
        shift * raised.sum(), rel=0.05
    )

    network = found.to_network()
    sample = network.do(x=9).sample(20_000, seed=0)
    assert np.allclose(sample["x"], 9)
    assert (sample["m"] == "yes").mean() == pytest.approx(network.do(x=9).mean("m"), abs=0.01)
    assert network.do(x=9).mean("m") == pytest.approx(
        (softmax(logs - slope**2 / 8) * expit(intercept + slope)).sum(), abs=0.02
    )
    assert sample["y"].mean() == pytest.approx(network.do(x=9).mean("y"), abs=0.7)
    line = pd.DataFrame(product(["no", "yes"], range(-150, 150)), columns=["m", "y"]).assign(x=9)
    assert np.exp(network.do(x=9).score(line)).sum() == pytest.approx(1, abs=1e-3)


def test_a_skewed_outcome_comes_back_in_its_own_units():
    x, noise = np.random.default_rng(0).normal(size=(2, 1500))
    rows = pd.DataFrame({"x": x, "y": 100 * np.exp(0.6 * x + 0.5 * noise)})
    found = irm.learn_structure(rows, required=[("x", "y")], **QUICK)
    effect, truth = found.effect("x=1", "x=0", "y", draws=200), 100 * np.exp(0.125) * np.expm1(0.6)
    assert effect.effect == pytest.approx(truth, rel=0.1) and effect.high - effect.low < truth / 4


def test_a_mediator_that_may_be_a_common_cause_gives_two_answers():
    x, z, y = np.random.default_rng(0).normal(size=(3, 500))
    rows = pd.DataFrame({"x": x, "z": x + z, "y": x + 2 * (x + z) + y})
    found = irm.learn_structure(rows, required=[("x", "y"), ("z", "y")], exact=True, seed=0)
    effect = found.effect("x=1", "x=0", "y", draws=200)
    answers = {case.condition.split(", and ")[1]: case.effect for case in effect.cases}
    assert effect.direction_open and effect.low < 1 and effect.high > 2.9
    assert answers == pytest.approx({"x causes z": 3, "z causes x": 1}, abs=0.15)
    direct = found.effect({"x": 1, "z": 0}, {"x": 0, "z": 0}, "y", draws=200)
    assert direct.effect == pytest.approx(1, abs=0.15) and not direct.direction_open


def test_elimination_and_simulation_agree_with_the_joint_table(monkeypatch):
    graph = nx.DiGraph([(a, b) for a, b in nx.gnp_random_graph(7, 0.6, seed=1).edges])
    rows = irm.sample_observations(graph, 200, seed=0, power=0.5, background=0.2)
    edges = [(str(a), str(b)) for a, b in graph.edges]
    found = irm.learn_structure(rows, required=edges, **QUICK)
    network = found.networks(1)[0].do({1: 1})
    every = pd.DataFrame(product((0, 1), repeat=7)).loc[lambda frame: frame[1] == 1]
    expected = np.exp(network.score(every)) @ every[6]
    assert network.mean(6) == pytest.approx(expected, abs=1e-12)
    listed = found.next_tests([0, 3])
    monkeypatch.setattr(elimination, "MAX_CELLS", 1)
    assert 0 < abs(network.mean(6) - expected) < 0.005
    monkeypatch.setattr("irm.structure.queries.next_tests._LISTED", 1)
    both = listed.merge(found.next_tests([0, 3]), on=["variable", "value"])
    assert (abs(both["bits_x"] - both["bits_y"]) < 4 * both["error_y"]).all()


@pytest.mark.parametrize("nodes", [64, 65])
def test_ancestors_are_the_graphs_paths_across_a_word_boundary(nodes):
    rows = np.random.default_rng(0).normal(size=(60, nodes)).cumsum(axis=1)
    found = irm.learn_structure(rows, prior="sparse", **QUICK | {"draws": 2})
    graphs = found.graphs(len(found.draws.graphs))
    paths = [nx.to_numpy_array(nx.transitive_closure_dag(g), found.variables) for g in graphs]
    assert np.allclose(found.draws.ancestors, np.mean(paths, axis=0)) and np.sum(paths) > 500
    assert np.allclose(found.matrix, np.mean(list(map(nx.to_numpy_array, graphs)), axis=0))


def test_an_edge_is_reversible_if_an_equivalent_graph_that_keeps_what_is_known_turns_it():
    classes = {}
    for graph in map(nx.DiGraph, acyclic_graphs(4)):
        colliders = frozenset((min(a, c), b, max(a, c)) for a, b, c in nx.dag.v_structures(graph))
        classes.setdefault((frozenset(map(frozenset, graph.edges)), colliders), []).append(graph)
    for members in classes.values():
        for graph in members[:3]:
            for settled in map(set, product(graph.edges, repeat=2)):
                others = set().union(*(g.edges for g in members if settled <= set(g.edges)))
                assert reversible_edges(graph, settled) == {
                    e for e in graph.edges if e[::-1] in others
                }


def test_the_cpdag_takes_in_interventions_and_constraints():
    rows = binary(400)

    def directed(rows, **options):
        cpdag = irm.learn_structure(rows, exact=True, **options).cpdag
        return len(cpdag), {a + b for a, b in cpdag.loc[cpdag["directed"]].to_numpy()[:, :2]}

    assert directed(rows) == (2, set())
    assert directed(rows, forbidden=[("b", "a")]) == (2, {"ab", "bc"})
    assert directed(rows.assign(intervened=["a", ""] * 200)) == (2, {"ab", "bc"})


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    rows = binary(200)[["a", "b"]].set_axis(["x=y", "Mood"], axis=1)
    rows["Mood"] = rows["Mood"].map({0: "<=5", 1: "glad"})
    irm.learn_structure(rows, **SAMPLED).save(folder, report=False)
    rows.assign(id=range(200)).iloc[:, ::-1].to_csv(folder / "new.csv", index=False)
    return folder


def test_the_commands_show_both_answers_of_an_open_direction(learned, run_irm):
    ask = ("effect", learned, "--do", "x=y=1.0", "--versus", "x=y=0", "--on", "mood=<=5")
    said, found = run_irm(*ask).stdout, json.loads(run_irm(*ask, "--json").stdout)
    forward, backward = found["cases"]
    assert "leave a direction open" in said and f"{forward['effect']:+.3g}" in said
    assert forward["high"] < -0.1 and backward["effect"] == found["high"] == 0
    assert found["effect"] == pytest.approx(forward["effect"] * forward["probability"])
    assert pd.read_csv(learned / "cpdag.csv")["directed"].tolist() == [False]
    assert run_irm("next", learned).stdout.startswith("variable,value,bits,error\n")
    scored = json.loads(run_irm("score", learned, learned / "new.csv", "--json").stdout)
    shares = binary(200).value_counts(["a", "b"], normalize=True)
    assert scored["per_row"] == pytest.approx(-stats.entropy(shares), abs=0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("effect --do z=1 --on Mood=glad", "no variable 'z'"),
        ("effect --do Mood=sad --on x=y", "no state 'sad'"),
        ("effect --do Mood --on x=y", "Mood=VALUE"),
        ("effect --do x=y=1 --on Mood", "name one of its states"),
        ("effect --do Mood=glad --on Mood=glad", "both set and the outcome"),
        ("effect --do Mood=glad --versus Mood=glad --on x=y", "Nothing is changed"),
        ("effect --do x=y=1 --do x=y=0 --on Mood=glad", "two values"),
        ("effect --do Mood=glad --on x=y --level 95", "between 0 and 1"),
        ("next --relation r", "for a fit"),
        ("score", "one table of new rows"),
    ],
)
def test_a_mistaken_question_is_told_why(learned, run_irm, words, message):
    command, *rest = words.split()
    result = run_irm(command, learned, *rest)
    assert result.exit_code == 2 and message in result.stderr


def test_new_rows_are_read_as_the_first_were():
    plain = binary(40)
    counted = plain.value_counts().reset_index(name="n").astype(str)
    counted["a"] = counted["a"].map({"0": "", "1": "x"})
    counted.loc[0, "b"] = "-99"
    found = irm.learn_structure(counted, counts="n", ticks=["a"], missing=[-99], **QUICK)
    network, rows = found.to_network(), counted[1:]
    whole = network.score(rows)
    assert len(whole) == 40 - int(counted["n"][0]) and len(network.score(counted)) == 40
    assert np.allclose(whole, network.score(rows.drop(columns="n")).repeat(rows["n"].astype(int)))


def test_a_time_series_is_scored_given_its_past():
    steps = np.random.default_rng(0).normal(size=(601, 2))
    series = pd.DataFrame({"x": steps[1:, 0], "y": 2 * steps[:-1, 0] + steps[1:, 1]})
    found = irm.learn_structure(series[:300], lags=1, **QUICK)
    assert found.effect("x[t-1]=1", "x[t-1]=0", "y", draws=50).effect == pytest.approx(2, abs=0.2)
    scores = found.score(series[300:][["y", "x"]], draws=20)
    assert scores.mean() == pytest.approx(
        stats.norm.logpdf(steps[302:]).sum(axis=1).mean(), abs=0.03
    )


def test_each_of_several_systems_answers_for_itself(tmp_path, run_irm):
    rows = binary(100)[["a", "b"]]
    systems = {"up": rows, "down": rows.assign(b=1 - rows["b"])}
    irm.learn_structure(systems, required=[("a", "b")], **QUICK).save(tmp_path, report=False)
    ask = ("--do", "a=1", "--versus", "a=0", "--on", "b", "--draws", 100, "--json")
    up, down = (json.loads(run_irm("effect", tmp_path / name, *ask).stdout) for name in systems)
    assert up["effect"] == pytest.approx(-down["effect"], abs=0.04) and up["low"] > 0
    assert "several systems" in run_irm("effect", tmp_path, *ask).stderr


def test_the_manuals_example_finds_the_planted_effects(tmp_path, monkeypatch, run_irm):
    monkeypatch.chdir(tmp_path)
    printed = follow("effects.md", run_irm)
    assert "leave a direction open" in printed["effect"]
    assert set(pd.read_csv(StringIO(printed["next"]))["variable"]) == {"sleep", "mood"}
    effect = irm.load("clinic").effect("programme=yes", "programme=no", "pressure", draws=200)
    rows = pd.read_csv("clinic.csv")
    design = np.c_[rows["programme"] == "yes", rows["age"], np.ones(len(rows))]
    slopes, (left,), *_ = np.linalg.lstsq(design, rows["pressure"])
    reach = 1.97 * np.sqrt(left / (len(rows) - 3) * np.linalg.inv(design.T @ design)[0, 0])
    assert [effect.low, effect.high] == pytest.approx(slopes[0] + [-reach, reach], abs=0.25)
    assert effect.low < -6 < effect.high < -4 and not effect.direction_open
