"""The sampled engine, against exact answers. Tolerances come from its own standard errors."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irm
from irm.theories import kernels, sampled

CASES = {
    "noisy": ("blicket", {}, {"Block": 7}, {}),
    "deterministic": ("blicket-deterministic", {"contact": 0.3}, {"Block": 8}, {}),
    "conjunctive": ("blicket-conjunctive", {"epsilon": 0}, {"Block": 7}, {}),
    "learning": ("blicket", {}, {"Block": 5}, {"beta": "uniform", "epsilon": "Beta(1, 4)"}),
    "edge values": (
        "blicket",
        {"epsilon": 0},
        {"Block": 4},
        {"beta": [0, 0.3, 1], "epsilon": [0, 0.2]},
    ),
    "machines": ("machines", {"epsilon": 0, "beta": 0.5}, {"Block": 3, "Machine": 2}, {}),
    "two modes": ("lights-mutual", {"contact": 0.3, "share": 0.4}, {"Block": 7}, {}),
    "uncertain links": ("lights", {"link": 0.5, "contact": 0.3}, {"Block": 3}, {"link": "uniform"}),
}


def assert_agree(found, expected, errors):
    assert (errors < 0.04).all()
    assert (np.abs(np.subtract(found, expected)) <= 5 * np.asarray(errors) + 0.002).all()


def assert_engines_agree(theory, trials, draws=None, **options):
    exact = irm.infer(theory, trials, method="exact", **options)
    drawn = irm.infer(theory, trials, method="sampled", seed=0, jobs=1, draws=draws, **options)
    for name in ("facts", "links", "predictions", "theories"):
        ours, theirs = getattr(drawn, name), getattr(exact, name)
        assert_agree(ours["probability"], theirs["probability"], ours["standard_error"])
    assert drawn.converged or draws
    evidence = exact.theories["log_evidence"].tolist()
    assert drawn.theories["log_evidence"].tolist() == pytest.approx(evidence, abs=0.1)
    means = exact.parameters["mean"].tolist()
    assert drawn.parameters["mean"].tolist() == pytest.approx(means, abs=0.015)
    return exact, drawn


def test_both_engines_predict_from_the_earlier_trials():
    exact, _ = assert_engines_agree("blicket", "ab+ b? 3a+ 3b- b?", draws=50, by_trial=False)
    first, last = exact.predictions["probability"]
    assert first > 0.5 and last < 0.11


@pytest.mark.parametrize("case", CASES)
def test_sampled_matches_exact(case):
    name, truth, entities, learned = CASES[case]
    theory = irm.Theory.load(name, **truth)
    trials = theory.sample(entities, trials=8, seed=0).trials
    trials.iloc[-1, -1] = "?"
    assert_engines_agree(theory, trials, entities=entities, parameters=learned)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_links_that_share_outcomes_and_laws(alarms, noise):
    theory = alarms.with_parameters(noise=noise, wired="uniform")
    assert_engines_agree(theory, theory.sample(trials=10, seed=0).trials)


def test_rivals_trial_by_trial():
    theories = ["blicket-deterministic", "blicket"]
    exact, drawn = assert_engines_agree(theories, "a+ b- b+", by_trial=True)
    history = drawn.history
    assert_agree(history["probability"], exact.history["probability"], history["standard_error"])
    assert drawn.refutations == exact.refutations != []


def test_forty_blocks_under_a_deterministic_theory_match_inclusion_exclusion():
    rng, beta = np.random.default_rng(0), 0.05
    on = rng.random((12, 40)) < 0.2
    active = np.arange(12) < 10
    names = np.array([f"b{number}" for number in range(40)])
    trials = pd.DataFrame(on, columns=names).assign(active=active)

    # P(every active trial holds a blicket) is a signed sum over the sets of those that hold none.
    total, marginals = 0.0, np.zeros(40)
    for empty in product([False, True], repeat=10):
        cleared = on[[*empty, True, True]].any(axis=0)
        weight = (-1) ** sum(empty) * (1 - beta) ** cleared.sum()
        total += weight
        marginals += weight * beta * ~cleared

    result = irm.infer("blicket-deterministic", trials, parameters={"beta": beta}, seed=0, jobs=1)
    assert not result.exact and result.converged
    facts = result.facts[:40]
    assert_agree(facts["probability"], marginals / total, facts["standard_error"])
    assert result.theories["log_evidence"][0] == pytest.approx(np.log(total), abs=0.1)


def test_forty_noisy_blocks_are_recovered():
    theory = irm.Theory.load("blicket", contact=0.04)
    world = theory.sample({"Block": 40}, trials=300, seed=0)
    facts = irm.infer(theory, world.trials, seed=0, jobs=1, chains=2, draws=20).facts
    truth = facts["statement"].map(world.facts)
    assert ((facts["probability"] > 0.5) == truth).mean() >= 0.95


def test_without_the_compiler_it_is_right_and_a_wrong_ratio_fails(monkeypatch):
    monkeypatch.setattr(
        sampled, "run_passes", getattr(kernels.run_passes, "py_func", kernels.run_passes)
    )
    monkeypatch.setattr(sampled, "_WORK_PER_SWEEP", 0)
    assert_engines_agree("blicket", "ab+ a+", draws=100, chains=2)
    right = kernels._accepts
    monkeypatch.setattr(kernels, "_accepts", lambda log_odds, rng: right(log_odds / 2, rng))
    with pytest.raises(AssertionError):
        assert_engines_agree("blicket", "ab+ a+", draws=100, chains=2)


def test_a_seed_fixes_the_result_for_any_number_of_workers():
    runs = [
        irm.infer("blicket", "ab+ bc+ a-", method="sampled", seed=seed, jobs=jobs, draws=5).facts
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    ]
    assert runs[0].equals(runs[1]) and not runs[0].equals(runs[2])


@given(
    st.sampled_from(["blicket", "blicket-conjunctive"]),
    st.lists(st.from_regex(r"[a-d]{1,3}[+-]", fullmatch=True), min_size=1, max_size=7),
)
def test_both_engines_refute_the_same_trial(theory, trials):
    def refuted(method):
        try:
            options = {"method": method, "chains": 1, "draws": 1, "seed": 0}
            irm.infer(theory, trials, parameters={"epsilon": 0}, **options)
        except irm.ImpossibleTrials as refutation:
            return refutation.trial

    assert refuted("sampled") == refuted("exact")


def test_a_detector_that_needs_an_odd_number_of_blickets(edited_blicket):
    noisy_or = 'form = "noisy-or"\nbackground = "epsilon"\nstrengths = { Contact = "1 - epsilon" }'
    parity = edited_blicket(noisy_or, 'form = "by-count"\nprobabilities = [0, 1, 0, 1]')
    assert_engines_agree(parity, "abc+ cde- ae+")
    with pytest.raises(irm.ImpossibleTrials, match="Trial 3"):
        irm.infer(parity, "abc+ bcd- ad- a+", method="sampled")
