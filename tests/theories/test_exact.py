"""The exact engine, against plain sums that are written out for each theory."""

from collections import defaultdict
from itertools import permutations, product
from math import exp, prod

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import dblquad
from scipy.special import betaln
from scipy.stats import beta as beta_distribution

import irm
from irm.theories import exact

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def coin(chance, value):
    return chance if value else 1 - chance


def bits(count):
    return product([0, 1], repeat=count)


def assert_matches(result, worlds):
    """`worlds` yields each hypothesis's joint probability, and its statements' values."""
    total, sums = 0.0, defaultdict(float)
    for weight, values in worlds:
        total += weight
        for statement, value in values.items():
            sums[statement] += weight * value
    assert exp(result.theories["log_evidence"][0]) == pytest.approx(total, rel=1e-10)
    for statement, value in sums.items():
        assert result[statement] == pytest.approx(value / total, abs=1e-10)


def test_machines_with_two_powers(monkeypatch):
    monkeypatch.setattr(exact, "_ELEMENTS_AT_ONCE", 200)  # so that blocks must be combined
    rows = [("red", "a", 1), ("blue", "a b", 1), ("blue", "a", 0), ("red", "b", 0)]

    def worlds():
        for has, activates in product(bits(4), bits(4)):
            link = {
                (block, machine): any(has[2 * p + i] and activates[2 * p + j] for p in (0, 1))
                for i, block in enumerate("ab")
                for j, machine in enumerate(["red", "blue"])
            }
            weight = prod(coin(1 / 3, x) for x in has) * prod(coin(0.7, x) for x in activates)
            for machine, blocks, active in rows:
                weight *= coin(
                    1 - 0.9 * 0.1 ** sum(link[b, machine] for b in blocks.split()), active
                )
            links = {f"Contact({b}, {m}) -> Active({m})": x for (b, m), x in link.items()}
            yield weight, links | {"Has(power2, b)": has[3], "Activates(power1, red)": activates[0]}

    trials = pd.DataFrame(rows, columns=["machine", "blocks", "active"])
    assert_matches(irm.infer("machines", trials, parameters={"gamma": 0.7}), worlds())


@pytest.mark.parametrize("theory", ["lights", "lights-mutual"])
def test_blocks_that_may_light_each_other(theory):
    rows = [("a b", "b"), ("c b", "none"), ("a c", "none"), ("b a", "b")]
    pairs = list(permutations("abc", 2))

    def worlds():
        for classes, present in product(bits(3), bits(6)):
            in_a, link = (
                dict(zip("abc", classes, strict=True)),
                dict(zip(pairs, present, strict=True)),
            )
            weight = prod(coin(0.4, x) for x in classes)
            for x, y in pairs:
                covered = in_a[x] > in_a[y] if theory == "lights" else in_a[x] != in_a[y]
                weight *= coin(0.6 * covered, link[x, y])
            for touching, lit in rows:
                weight *= all(link[x, y] == (lit == y) for x, y in permutations(touching.split()))
            links = {f"Touching({x}, {y}) -> Lit({y})": value for (x, y), value in link.items()}
            yield weight, links | {f"InA({block})": value for block, value in in_a.items()}

    trials = pd.DataFrame(rows, columns=["touching", "lit"])
    assert_matches(irm.infer(theory, trials, parameters={"share": 0.4, "link": 0.6}), worlds())


def test_preventers_chains_and_overlapping_laws(alarms):
    rows = [("p", 0, 1, 1), ("p q", 1, 0, 0), ("q", 0, 0, 1), ("p", 1, 1, 0)]

    def worlds():
        for (p, q, bell), (from_p, from_q, muffles) in product(bits(3), bits(3)):
            weight = prod(coin(0.4, x) for x in (p, q, bell)) * 0.5
            weight *= coin(1 - (1 - 0.6 * p * bell) * (1 - 0.25 * (1 - q)), from_p)
            weight *= coin(1 - (1 - 0.6 * q * bell) * (1 - 0.25 * (1 - p)), from_q)
            for pressed, muffled, rings, barks in rows:
                causes = ("p" in pressed) * from_p + ("q" in pressed) * from_q
                weight *= coin((1 - 0.95 * 0.05**causes) * 0.1 ** (muffled * muffles), rings)
                weight *= coin(1 - 0.8 * 0.3 ** (rings * bell), barks)
            links = {"Pressed(q) -> Rings(bell)": from_q, "Muffled -> Rings(bell)": muffles}
            yield weight, links | {"Live(p)": p, "Live(q)": q, "Live(bell)": bell}

    trials = pd.DataFrame(rows, columns=["pressed", "muffled", "rings", "barks"])
    assert_matches(irm.infer(alarms, trials), worlds())


def test_conjunctive_blickets():
    result = irm.infer("blicket-conjunctive", "a- b- ab+ ac-", parameters={"epsilon": 0})
    assert [result[f"Has(blicket, {block})"] for block in "abc"] == [1, 1, 0]


def test_learning_beta_and_epsilon_matches_integration():
    def integral(moment):
        def joint(beta, epsilon):
            total = 0
            for a, b in bits(2):
                on = [1 - (1 - epsilon) * epsilon**count for count in (a + b, a, b)]
                weight = coin(beta, a) * coin(beta, b) * on[0] ** 2 * (1 - on[1])
                total += weight * moment(beta=beta, epsilon=epsilon, a=a, b_works=on[2])
            return total * 2 * beta * 9 * (1 - epsilon) ** 8

        return dblquad(joint, 0, 1, 0, 1)[0]

    priors = {"beta": "Beta(2, 1)", "epsilon": "Beta(1, 9)"}
    result = irm.infer("blicket", "2ab+ a- b?", parameters=priors)
    total = integral(lambda **_: 1)
    found = dict(zip(result.parameters["parameter"], result.parameters["mean"], strict=True))
    found |= {"a": result["Has(blicket, a)"], "b_works": result.predictions["probability"][0]}
    assert exp(result.theories["log_evidence"][0]) == pytest.approx(total)
    for name, value in found.items():
        assert value == pytest.approx(integral(lambda name=name, **x: x[name]) / total)


@pytest.mark.parametrize("shapes", [(1, 1), (0.5, 0.5), (0.01, 500)])
def test_the_familiarisation_phase_teaches_beta(shapes):
    trials = "a+ b+ c- d- e- f- g- h- i- j- k- l- m?"
    result = irm.infer("blicket-deterministic", trials, parameters={"beta": f"Beta{shapes}"})
    expected = beta_distribution(shapes[0] + 2, shapes[1] + 10)
    assert result["Has(blicket, m)"] == pytest.approx(expected.mean())
    interval = result.parameters.loc[0, ["low", "high"]].tolist()
    assert interval == pytest.approx(expected.interval(0.95), abs=2e-3)


def test_rival_theories_equal_one_theory_with_two_values():
    trials = "3a+ b- ab+ b?"
    rivals = irm.infer(["blicket-deterministic", "blicket"], trials, theory_prior=[3, 1])
    either = {"epsilon": {"values": [0.1, 0], "weights": [1, 3]}}
    single = irm.infer("blicket", trials, parameters=either)
    pd.testing.assert_frame_equal(rivals.facts, single.facts)
    pd.testing.assert_frame_equal(rivals.predictions, single.predictions)
    assert single.parameters["mean"][0] == pytest.approx(0.1 * rivals["blicket"])


def test_given_facts_are_evidence():
    free = {"beta": "uniform"}
    given = ["Has(blicket, x)", "not Has(blicket, y)", "has(blicket, z)"]
    told = irm.infer("blicket-deterministic", "ab+", parameters=free, given=given)
    shown = irm.infer("blicket-deterministic", "ab+ x+ y- z+", parameters=free)
    for block in "axy":
        assert told[f"Has(blicket, {block})"] == pytest.approx(shown[f"Has(blicket, {block})"])
    with pytest.raises(irm.InputError, match="rules out"):
        irm.infer("blicket", "a+", given="not Activates(blicket, detector)")


def test_no_trials_give_the_prior():
    result = irm.infer("machines", entities={"Block": 1, "Machine": ["red"]})
    assert result["Contact(block1, red) -> Active(red)"] == pytest.approx(1 - (1 - 1 / 6) ** 2)


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_an_impossible_trial_is_named(method):
    with pytest.raises(irm.ImpossibleTrials, match=r"Trial 4 \(b -> not Active") as caught:
        irm.infer("blicket-deterministic", "ab+ a- c+ b- c+", method=method)
    assert caught.value.trial == 4


def test_thousands_of_trials_do_not_underflow():
    result = irm.infer("blicket", "3000a+ 300a- 300b+ 3000b-", by_trial=False)
    assert result.facts["probability"].tolist() == [1, 0, 1]
    assert np.isfinite(result.theories["log_evidence"][0])


@pytest.mark.parametrize("shapes", [(1, 1), (500, 500), (0.01, 500)])
def test_epsilon_from_thousands_of_empty_trials_is_conjugate(shapes):
    priors = {"epsilon": f"Beta{shapes}"}
    result = irm.infer("blicket", "3000+ 7000-", parameters=priors, by_trial=False)
    expected = betaln(shapes[0] + 3000, shapes[1] + 7000) - betaln(*shapes)
    assert result.theories["log_evidence"][0] == pytest.approx(expected, abs=1e-6)


def test_too_many_hypotheses_for_exact_inference_are_refused():
    with pytest.raises(irm.InputError, match=r"2\^40 hypotheses"):
        irm.infer("blicket", entities={"Block": 40}, method="exact")


def test_simulated_worlds_are_calibrated_against_inference(alarms):
    """Over worlds from the prior, truth minus posterior has mean 0 and is unrelated to it."""
    beliefs, truths = [], []
    for seed in range(150):
        world = alarms.sample(trials=6, seed=seed)
        links = irm.infer(alarms, world.trials, by_trial=False).links
        beliefs.append(links["probability"])
        truths.append([link in world.links for link in zip(links.cause, links.effect, strict=True)])
    beliefs = np.array(beliefs)
    surprise = np.array(truths) - beliefs
    for terms in (surprise, surprise * (beliefs - beliefs.mean(axis=0))):
        assert (np.abs(terms.mean(axis=0)) < 4 * terms.std(axis=0) / np.sqrt(len(terms))).all()
