"""Theory files and tables of trials, as people write them."""

import re

import pandas as pd
import pytest

import irm


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format 2 is newer"),
        ('kind = "theory"', 'kind = "schema"', "graph schema"),
        ("[types]", "[typs]", "typs is not a known key"),
        ("[types]", "[types", "line 13"),
        ("epsilon = 0.1", "epsilon = 1.1", "parameters.epsilon must be"),
        ("epsilon = 0.1", "epsilon = nan", "parameters.epsilon must be"),
        ('beta = "1/3"', 'beta = "1/0"', "parameters.beta must be"),
        ('beta = "1/3"', 'beta = "min(0.5, 1)"', "parameters.beta must be"),
        ('"1 - epsilon"', '"epsilon ** 2"', 'Trial)".strengths.Contact must be'),
        ("{ Contact =", "{ Touch =", "laws[1].cause: Contact is in neither"),
        ("Object = {}", 'Object = { parent = "Block" }', "form a cycle"),
        ("Object = {}", "Object = { count = 2 }", "types.Object has subtypes"),
        ('["blicket"]', '["detector"]', "types.Power.entities"),
        ("Has(Power, Block)", "Has(Power, Brick)", "structural.\"Has(Power, Brick)\": 'Brick'"),
        ("Has(P, O)", "Has(O, P)", "laws[1].if: in Has(O, P), O must be a Power"),
        ("Has(P, O)", "Has(P)", "laws[1].if: Has(P) does not fit"),
        ("Has(P, O)", "Has(zap, O)", "zap is neither a variable"),
        ("Has(P, O)", "Active(M, T)", "laws[1].if: Active is not a structural"),
        ('"Active(M, T)"', '"Active(M, U)"', "laws[1].effect must be on the same trial"),
        ('"noisy-or"', '"noisy"', 'Trial)".form must be one of'),
        ("probability = 1\n", "probabilty = 1\n", "laws[1].probabilty is not a known key"),
    ],
)
def test_a_mistake_in_a_theory_names_its_key(edited_blicket, old, new, message):
    with pytest.raises(irm.InputError, match=f"mine.toml.*{re.escape(message)}"):
        irm.Theory.load(edited_blicket(old, new))


def test_figure_10_to_the_letter_gives_the_same_beliefs(edited_blicket):
    theory = edited_blicket("Has(Power, Block)", "Has(Power, Object)")
    result = irm.infer(theory, "ab+ ab+ a+")
    assert result["Has(blicket, b)"] == pytest.approx(0.4121, abs=1e-4)
    assert result["Has(blicket, detector)"] == pytest.approx(1 / 3)


def test_a_learned_parameter_cannot_be_both_prior_and_noise(edited_blicket):
    theory = irm.Theory.load(edited_blicket('= "beta"', '= "epsilon"'))
    with pytest.raises(irm.InputError, match="Use two parameters"):
        theory.with_parameters(epsilon="uniform")


def infer_text(tmp_path, text, theory="blicket", **options):
    (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
    return irm.infer(theory, tmp_path / "trials.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "blocks,active\na b,yes\na b,yes\na,no\n",
        "My study\n\nTrial;Blocks;Active;Notes\n1;a, b;Yes;\n2;B+A;TRUE;odd\n\n3;A;0;\n",
        "Contact\tdetector\ttimes\na and b\t+\t2\na\t-\t\nb\t+\t0\n",
        "a,b,detector\n1,1,1\n1,1,1\n1,0,0\n",
        "a,b,active\nx,x,on\nx,x,on\nx,,off\n,x,\n",
        'Contact(a),"Contact(b, detector)",Active(detector)\n1,1,1\n1,1,1\n1,0,0\n',
        "machine,blocks,active\ndetector,a b,1\ndetector,a b,1\ndetector,a,0\ndetector,b,?\n",
    ],
)
def test_every_layout_gives_the_same_beliefs(tmp_path, text):
    result = infer_text(tmp_path, text)
    found = [result[f"Has(blicket, {block})"] for block in "ab"]
    assert found == pytest.approx([0.1346, 0.8951], abs=1e-4)


def test_names_keep_their_spelling(tmp_path):
    names = ["red cube", "Søren", "東京", "007", "7", "<b>x</b>", "$a_1$"]
    trials = pd.DataFrame({"blocks": [names, names[:1], []], "active": [True, False, False]})
    result = irm.infer("blicket", trials)
    assert set(result.facts["statement"][:7]) == {f"Has(blicket, {name})" for name in names}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blocks,active\nab,yes\na,no\n", "line 2, column 'blocks': is 'ab' one name or several"),
        ("blocks,active\nred cube,yes\n", "is 'red cube' one name or several"),
        ("blocks,active\nab,yes\nac,yes\n", "is 'ab' one name or several"),
        ("blocks,active\nred + tan,yes\nred blue,yes\n", "is 'red blue' one name or several"),
        ("trial,blocks,active\n1,a,yes\n1,b,yes\n", "line 3: trial 1 is listed again"),
        ("block,blocks,active\n1,a,yes\n", "'block' and 'blocks' say the same thing"),
        ("blocks,active\n", "a header and no trials"),
        ("blocks,active\na,yes\nb,maybe\n", "line 3, column 'active': 'maybe' must be"),
        ("blocks,active\na,x\nb,\n", "line 3, column 'active': a blank may mean"),
        ("blocks,active\n?,yes\n", "must be known"),
        ("blocks,active\n1,1\n0,0\n", "this column lists names"),
        ("blocks,active\ndetector,yes\n", "'detector' is a Machine"),
        ("blocks,active,session\na,yes,1\n", "the column 'session' means nothing"),
        ("blocks,note\na,b\n", "no column for Active"),
        ("blocks,active,times\na,yes,1.5\n", "line 2: 'times' needs a whole number"),
        ("blocks,active,times\na,yes,99999999999\n", "limit of 10,000 trials"),
        ("machine,blocks,active\nred,a,yes\n", "there is no Machine 'red'"),
    ],
)
def test_a_mistake_in_the_trials_names_its_place(tmp_path, text, message):
    with pytest.raises(irm.InputError, match=f"trials.csv.*{re.escape(message)}"):
        infer_text(tmp_path, text)


def test_one_column_per_machine_equals_one_row_per_machine(tmp_path):
    wide = "Contact(_, red);Contact(_, blue);Active(red);Active(blue)\na;b;yes;no\n"
    listed = "contact,active\na red + b blue,red\n"
    long = "machine,blocks,active\nred,a,yes\nblue,b,no\n"
    first, *others = (infer_text(tmp_path, text, "machines").links for text in (wide, listed, long))
    for other in others:
        pd.testing.assert_frame_equal(first, other)


def test_conditions_are_separate_and_an_impossible_one_spares_the_rest(tmp_path):
    text = "condition,blocks,active\none,a,yes\n,a,no\ntwo,a b,yes\n,a,no\n"
    result = infer_text(tmp_path, text, "blicket-deterministic")
    assert result.probability("Has(blicket, b)", condition="two") == 1
    assert set(result.facts["condition"]) == {"two"}
    assert re.match(r"one: Trial 2 .*line 3\) is impossible", result.refutations[0])
