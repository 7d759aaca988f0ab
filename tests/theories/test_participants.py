"""Predictions use the earlier trials alone, and each participant's own."""

import json

import pandas as pd
import pytest

import irm

LOOKAHEAD = pd.DataFrame({"touching": ["a b", "x a", "x b", "x a"], "lit": ["b", "?", "b", "?"]})


def about_x(result):
    return result.predictions.query("effect == 'Lit(x)'")["probability"].tolist()


def test_a_question_is_answered_from_earlier_trials(run_irm, tmp_path):
    assert about_x(irm.infer("lights", LOOKAHEAD)) == pytest.approx([0.5, 0])
    brief = irm.infer("lights", LOOKAHEAD, by_trial=False)
    assert about_x(brief) == pytest.approx([0.5, 0]) and set(brief.history["trial"]) == {4}
    LOOKAHEAD.to_csv(tmp_path / "t.csv", index=False)
    found = json.loads(
        run_irm("infer", "lights", tmp_path / "t.csv", "--hindsight", "--json").stdout
    )
    assert [p["probability"] for p in found["predictions"] if p["effect"] == "Lit(x)"] == [0, 0]


def test_later_trials_change_no_prediction_even_by_refuting_a_theory():
    trials, theories = (
        ["a?", "ab+", "b?", "a?", "a+", "b-", "b?", "b+", "b?"],
        ["blicket-deterministic", "blicket"],
    )
    settings = {"parameters": {"beta": "uniform"}}
    whole = irm.infer(theories, trials, **settings).predictions
    assert whole["trial"].tolist() == [1, 3, 4, 7, 9]
    for trial, probability in zip(whole["trial"], whole["probability"], strict=True):
        alone = irm.infer(theories, trials[:trial], hindsight=True, **settings)
        assert probability == pytest.approx(alone.predictions["probability"].iloc[-1])


def test_participants_and_conditions_run_apart():
    table = pd.DataFrame(
        [
            (1, "x", "a", "yes", 300),
            (2, "x", "a", "no", 310),
            (1, "x", "a", "?", 320),
            (2, "X", "a", "?", 330),
            (2, "y", "a", "?", 340),
            (2, "x", "a", "yes", 350),
        ],
        columns=["Subject ID", "condition", "blocks", "active", "rt"],
    )
    result = irm.infer("blicket-deterministic", table)
    assert result.predictions.to_numpy().tolist() == [
        ["1", "x", 2, "Active(detector)", 1.0, "320"],
        ["2", "x", 2, "Active(detector)", 0.0, "330"],
        ["2", "y", 1, "Active(detector)", pytest.approx(1 / 3), "340"],
    ]
    assert result.probability("Has(blicket, a)", participant=1, condition="x") == 1
    assert result.refutations[0].startswith("2, x: Trial 3") and "== 2, x ==" in str(result)
    with pytest.raises(irm.InputError, match="participants and conditions are"):
        result["Has(blicket, a)"]


def test_a_slip_in_a_block_s_column_does_not_make_it_a_carried_one():
    table = pd.DataFrame({"participant": 1, "a": ["yes", "no", "yse"], "b": 1, "active": 1})
    with pytest.raises(irm.InputError, match="the column 'a'"):
        irm.infer("blicket", table)


def test_the_plot_goes_trial_by_trial():
    many = irm.infer("blicket", "abcdefg+ hijklmn- a- b?")
    shades, *_ = (axes for axes in many.plot().axes if axes.images)
    assert shades.images[0].get_array()[0].tolist() == pytest.approx(
        [many.probability("Has(blicket, a)", trial) for trial in range(5)]
    )
    people = pd.DataFrame({"participant": range(5), "blocks": "a", "active": [1, 1, 0, 0, 0]})
    (axes,) = irm.infer("blicket-deterministic", people).plot().axes
    assert axes.lines[0].get_ydata().tolist() == pytest.approx([1 / 3, 0.4])
