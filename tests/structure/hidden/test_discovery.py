"""Hidden causes are found where there are some and nowhere else, and answers allow for them."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import irm
from irm.structure.hidden.draws import HiddenDraws
from irm.structure.hidden.sampler import HiddenSampler
from irm.structure.hidden.space import space_of

SHORT = {"seed": 0, "chains": 2, "draws": 30, "jobs": 1}
SYMPTOMS = [{f"S{group}{n}" for n in "123"} for group in "ab"]


def patients(rows, seed=0, hidden=True):
    graph = nx.DiGraph()
    for group, symptoms in zip("ab", SYMPTOMS, strict=True):
        graph.add_nodes_from([f"B{group}1", f"B{group}2"], background=0.3)
        graph.add_node(group, hidden=hidden)
        graph.add_edges_from([(f"B{group}{n}", group) for n in "12"], power=0.6)
        graph.add_edges_from([(group, symptom) for symptom in sorted(symptoms)], power=0.8)
    return irm.sample_observations(graph, rows, seed=seed)


def items(rows, seed=0, direct=0.0):
    """Two correlated factors of five items. The first item may also act on the second."""
    rng = np.random.default_rng(seed)
    factors = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], rows)
    values = 0.8 * factors.repeat(5, axis=1) + 0.6 * rng.standard_normal((rows, 10))
    values[:, 1] += direct * values[:, 0]
    return pd.DataFrame(values, columns=[f"{trait}{n}" for trait in "ab" for n in range(5)])


def effects_of(posterior):
    sure = posterior.hidden.query("role == 'effect' and probability > 0.5")
    return sorted(map(set, sure.groupby("hidden")["variable"].agg(list)), key=min)


@pytest.fixture(scope="module", params=[None, "noisy-or"])
def diseases(request):
    return irm.learn_structure(patients(1000), likelihood=request.param, **SHORT)


@pytest.fixture(scope="module")
def traits():
    return irm.learn_structure(items(1000), **SHORT)


def test_chains_that_never_meet_on_a_number_of_hidden_causes_stop_early(traits):
    sampler, (one, other) = HiddenSampler(space_of(traits.job)), traits.run.chains
    fewer = replace(other, draws={n: draw | {"hidden": 0} for n, draw in other.draws.items()})
    apart = replace(traits.run, chains=[one, fewer])
    assert sampler.default_cap(apart) < sampler.plain.usual_sweeps // 2
    assert sampler.default_cap(traits.run) >= sampler.plain.usual_sweeps // 2
    assert sampler.schedule(max_sweeps=900).max_sweeps == 900


def test_diseases_stand_between_behaviours_and_symptoms(diseases):
    assert effects_of(diseases) == SYMPTOMS
    causes = diseases.hidden.query("role == 'cause' and probability > 0.5")
    assert set(causes["variable"]) == {"Ba1", "Ba2", "Bb1", "Bb2"}
    assert diseases.graph.empty and len(diseases.confounded.query("probability > 0.5")) == 6
    assert diseases.ancestors.set_index(["source", "target"])["probability"]["Ba1", "Sa2"] > 0.9


def test_their_schema_has_a_hidden_class(diseases):
    schema = diseases.to_schema()
    kinds = {
        (known.hidden, "".join({name[0] for name in known.members})) for known in schema.classes
    }
    assert kinds == {(False, "B"), (True, "h"), (False, "S")}


def test_no_symptom_causes_another_but_behaviours_do(diseases):
    sibling = diseases.effect("Sa1=1", "Sa1=0", "Sa2")
    assert abs(sibling.effect) < 0.02 and sibling.confounded_probability > 0.9
    through = diseases.effect("Ba1=1", "Ba1=0", "Sa2")
    assert through.low < 0.6 * 0.95 * 0.82 * 0.8 * 0.95 < through.high
    assert through.confounded_probability < 0.1


def test_networks_sum_their_hidden_causes_out(diseases):
    network, rows = diseases.to_network(), patients(50, seed=1)
    coded, exact = network.variables.read(rows).values, []
    for states in np.ndindex(2, 2):
        values = np.vstack([coded, np.outer(states, np.ones(len(rows)))])
        exact.append(sum(m.log_density(values, values[n]) for n, m in network.mechanisms.items()))
    assert network.score(rows) == pytest.approx(logsumexp(exact, axis=0), abs=0.2)
    assert diseases.score(rows).mean() == pytest.approx(logsumexp(exact, axis=0).mean(), abs=0.05)
    sample = network.sample(4000, seed=0).astype(int)
    assert list(sample) == list(rows) and sample["Sa1"].corr(sample["Sa2"]) > 0.5
    assert "probability ( Sa1 | hidden_1 )" in diseases.to_bif()


def test_factors_are_found_and_predict_as_the_truth_does(traits):
    assert effects_of(traits) == [{f"{trait}{n}" for n in range(5)} for trait in "ab"]
    assert traits.graph.empty
    rows, covariance = items(300, seed=1), np.kron([[1, 0.4], [0.4, 1]], np.full((5, 5), 0.64))
    true = multivariate_normal(cov=covariance + 0.36 * np.eye(10)).logpdf(rows).mean()
    assert traits.score(rows, draws=40).mean() == pytest.approx(true, abs=0.06)
    assert traits.to_network().score(rows).mean() == pytest.approx(true, abs=0.06)


def test_summaries_do_not_depend_on_the_numbering(traits):
    usual, run = traits._hidden, traits.run
    chain, nodes = run.chains[0], 10

    def swapped(bits):
        return bits >> 1 & 1 | bits << 1 & 2

    def renumbered(draw):
        order = [1, 0, *range(2, len(draw["hidden_of"]))]
        return draw | {
            "hidden_parents": swapped(draw["hidden_parents"])[
                :, np.r_[:nodes, np.add(order, nodes)]
            ],
            "hidden_children": swapped(draw["hidden_children"]),
            **{name: draw[name][order] for name in ("hidden_of", "hidden_correlations")},
        }

    draws = {n: renumbered(draw) if n % 2 else draw for n, draw in chain.draws.items()}
    other = HiddenDraws(
        usual.space, replace(run, chains=[replace(chain, draws=draws), run.chains[1]])
    )
    assert other.named.edges == pytest.approx(usual.named.edges)
    assert other.confounded == pytest.approx(usual.confounded)


def test_an_effect_is_adjusted_for_a_factor_that_its_effects_reveal():
    table = items(8000, direct=0.5)
    found = irm.learn_structure(table, tiers={name: 1 + (name == "a1") for name in table}, **SHORT)
    effect = found.effect("a0=1", "a0=0", "a1")
    assert "hidden_1" in effect.adjusted_for and effect.confounded_probability > 0.9
    assert effect.effect == pytest.approx(0.5, abs=0.1)  # unadjusted, it is 1.14


def test_a_confounder_is_told_from_an_edge_only_where_it_can_be():
    a, b, shared, *noise = np.random.default_rng(0).standard_normal((5, 2000))
    table = pd.DataFrame({"A": a, "B": b, "X": a + shared + noise[0], "Y": b + shared + noise[1]})
    effect = irm.learn_structure(table, **SHORT).effect("X=1", "X=0", "Y")
    assert effect.confounded_probability > 0.8 and abs(effect.effect) < 0.05
    bare = irm.learn_structure(table.assign(A=noise[0][::-1], B=noise[1][::-1]), **SHORT)
    assert bare.hidden.empty and bare.matrix["X"]["Y"] + bare.matrix["Y"]["X"] > 0.95
    assert "taken for one" in repr(bare)


@pytest.mark.parametrize(
    "table",
    [
        patients(1000, hidden=False),
        pd.DataFrame(np.random.default_rng(0).standard_normal((300, 8)).cumsum(axis=1)),
        pd.DataFrame(np.random.default_rng(0).standard_t(2, (300, 8))),
        pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 8))),
    ],
    ids=["recorded diseases", "a chain", "heavy-tailed noise", "discrete noise"],
)
def test_none_is_claimed_where_there_is_none(table):
    assert irm.learn_structure(table, **SHORT).hidden_count[0] > 0.9


def test_gaps_and_interventions_are_allowed_for():
    table, rng = items(1000), np.random.default_rng(1)
    table.loc[:199, "a0"] = 3 * rng.standard_normal(200)
    table = table.mask(rng.random(table.shape) < 0.05).assign(set=["a0"] * 200 + [""] * 800)
    found = irm.learn_structure(table, interventions="set", independent_rows=True, **SHORT)
    assert effects_of(found) == [{f"{trait}{n}" for n in range(5)} for trait in "ab"]


def test_a_schema_with_a_hidden_class_finds_them_in_few_rows(diseases):
    likelihood = diseases.settings["likelihood"]
    for schema in "hidden-disease", diseases.to_schema():
        table = patients(200, seed=2).add_suffix(" new")
        found = irm.learn_structure(table, schema=schema, likelihood=likelihood, **SHORT)
        # So few rows hardly tell a behaviour from one more symptom.
        closest = found.hidden.query("role == 'effect' and variable >= 'S'").drop_duplicates(
            "variable"
        )
        symptoms = closest["variable"].str[:3].groupby(closest["hidden"]).agg(set)
        assert sorted(symptoms, key=min) == SYMPTOMS and len(found.hidden_causes) == 2
        assert sum(known.hidden for known in found.to_schema().classes) == 1


def test_a_schema_may_forbid_edges_that_the_search_found():
    found = irm.learn_structure(items(600), schema="hidden-disease", **SHORT | {"draws": 5})
    assert len(found.hidden_causes) >= 2 and set(found.hidden_causes["class"]) == {"D"}
    causes = dict.fromkeys(patients(1), "B")
    assert irm.learn_structure(
        patients(300), schema="hidden-disease", classes=causes, **SHORT
    ).hidden.empty


def test_an_effect_can_be_asked_of_grouped_rows():
    table = items(600, direct=0.5).assign(unit=np.arange(600) // 10)
    table["b0"] += table["unit"] % 3
    found = irm.learn_structure(
        table, group="unit", required=[("a0", "a1")], **SHORT | {"draws": 5}
    )
    assert found.effect("a0=1", "a0=0", "a1").confounded_probability > 0.9


def test_the_limit_is_kept_and_stated():
    table = patients(1000)
    assert irm.learn_structure(table, hidden=1, **SHORT).hidden_count.tolist() == [0, 1]
    none = irm.learn_structure(table, hidden=0, **SHORT)
    assert none.hidden.empty and not none.confounded["probability"].any()
    for options, words in (
        ({"hidden": 33}, "from 0 to 32"),
        ({"hidden": 1, "lags": 1}, "not with --lags"),
        ({"exact": True, "schema": "hidden-essence", "ignore": list(table)[3:]}, "or --exact"),
        ({"hidden": 0, "schema": "hidden-essence"}, "has 1 hidden cause"),
        ({"schema": "hidden-disease", "classes": {"Sa1": "D"}}, "its class D is hidden"),
    ):
        with pytest.raises(irm.InputError, match=words):
            irm.learn_structure(table, **SHORT | options)


def test_leaving_out_the_limit_mends_a_time_series():
    table = items(60).iloc[:, :2]
    assert irm.learn_structure(table, lags=1, **SHORT | {"draws": 1}).settings["hidden"] == 0


def test_the_commands_write_and_reopen_them(tmp_path, run_irm):
    patients(1000).rename(columns={"Sb3": "hidden_1"}).to_csv(tmp_path / "rows.csv", index=False)
    short, folder = ("--seed", 0, "--chains", 2, "--draws", 20, "--no-report"), tmp_path / "out"
    assert (
        "hidden_2 (probability 1.00) affects"
        in run_irm("learn", tmp_path / "rows.csv", "-o", folder, *short).stdout
    )
    assert run_irm("resume", folder, "--draws", 10, "--no-report").exit_code == 0
    assert list(pd.read_csv(folder / "hidden.csv")) == ["hidden", "variable", "role", "probability"]
    assert list(pd.read_csv(folder / "confounded.csv")) == ["first", "second", "probability"]
    assert len(pd.read_csv(folder / "edges.csv")) == 10 * 9
    assert list(irm.load(folder).hidden_causes["hidden"]) == ["hidden_2", "hidden_3"]
    asked = run_irm("effect", folder, "--do", "Sa1=1", "--versus", "Sa1=0", "--on", "Sa2", "--json")
    assert json.loads(asked.stdout)["confounded_probability"] > 0.9
    assert run_irm("next", folder).exit_code == 0
