"""Tables that do not follow a simple model get the right answer, or a question."""

from pathlib import Path

import pytest

import irm
from irm.tables.questions import Question

FAULTS = Path(__file__).parents[1] / "faults"
QUICK = {"seed": 0, "chains": 1, "draws": 60, "jobs": 1}


def learn(name, **options):
    if "tiers" in options:
        options["tiers"] = FAULTS / options["tiers"]
    return irm.learn_structure(FAULTS / name, **QUICK, **options)


def answered(name, answer=0, **options):
    with pytest.raises(Question) as raised:
        learn(name, **options)
    return learn(name, **options | dict(raised.value.answers[answer][1]))


def edges(found):
    return {f"{source} {target}" for source, target in found.graph.to_numpy()}


ZXY, LAG = {"tiers": "zxy-tiers.csv"}, {"lags": 1}


@pytest.mark.parametrize(
    ("name", "options", "question", "truth", "widest"),
    [
        ("wrong-sign", {"forbidden": [("spend", "offer")]}, "offer 1 0 spend", -5.2, 6.5),
        ("trial-skewed", {"forbidden": [("cost", "treated")]}, "treated 1 0 cost", 1, 0.5),
        ("skewed-confounder", ZXY, "x 2 0 y", 0, 0.25),
        ("u-confounder", {"tiers": "u-tiers.csv"}, "treat 1 0 y", 0, 0.25),
        ("precise-confounder", ZXY, "x 1001 1000 y", 0, 0.2),
        ("curved", {"forbidden": [("drag", "speed")]}, "speed 12 4 drag", 21.3, 2.5),
        ("ratings", {"tiers": "ratings-tiers.csv"}, "x 5 3 y", 0.64, 0.8),
        ("region-codes", {"tiers": "region-tiers.csv"}, "x 1 0 y", 0, 0.25),
        ("lag-chain", {"lags": 2}, "x[t-2] 1 0 y[t]", 1, 0.15),
        ("lag-chain", LAG, "x[t-2] 1 0 y[t]", 1, 0.15),
        ("two-steps-back", {"lags": 2}, "x[t-2] 1 0 y[t]", 0.65, 0.25),
        ("blank-steps", LAG, "ads[t-1] 1 0 sales[t]", 0.8, 1.1),
        ("skipped-days", LAG, "ads[t-1] 1 0 sales[t]", 0.8, 1.1),
    ],
)
def test_effects(name, options, question, truth, widest):
    cause, one, other, outcome = question.split()
    effect = learn(f"{name}.csv", **options).effect({cause: one}, {cause: other}, outcome)
    assert effect.low < truth < effect.high < effect.low + widest and not effect.direction_open
    assert truth == 0 or effect.low * effect.high > 0


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("skewed-confounder", ZXY, {"z x", "z y"}),
        ("precise-confounder", ZXY, {"z x", "z y"}),
        ("newest-first", LAG, {"ads[t-1] sales[t]"}),
        ("newest-first", LAG | {"ignore": "date", "tiers": "ads-tiers.csv"}, {"ads[t-1] sales[t]"}),
        ("unit-levels", LAG | {"series": "unit"}, set()),
        ("trends", LAG, set()),
    ],
)
def test_edges(name, options, expected):
    assert edges(learn(f"{name}.csv", **options)) == expected


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("fill-value", {}, set()),
        ("panel", LAG, {"x[t-1] y[t]"}),
        ("unit-levels", LAG, set()),
        ("random-walks", {}, {f"v{n}[t-1] v{n}[t]" for n in range(4)}),
        ("clustered", {}, set()),
        ("clustered", {"ignore": ["patient"]}, set()),
    ],
)
def test_the_first_answer_to_a_question_gives_the_right_edges(name, options, expected):
    assert edges(answered(f"{name}.csv", **options)) == expected


@pytest.mark.parametrize(("answer", "question"), [(0, "temp_c 20 10"), (1, "temp_f 68 50")])
def test_one_measure_twice(answer, question):
    cause, one, other = question.split()
    found = answered("same-twice.csv", answer, tiers="same-twice-tiers.csv")
    effect = found.effect({cause: one}, {cause: other}, "sales")
    assert 45 < effect.low < 50 < effect.high < 57


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("header-only.csv", "no rows"),
        ("repeated-rows.csv", "360 of its 400 rows are copies"),
        ("covariance.txt", "covariances.*needs the rows"),
        ("genes-in-rows.tsv", "--transpose"),
        ("newest-first.csv", "--lags 1"),
        ("trends.csv", "--lags 1"),
    ],
)
def test_what_is_asked(name, message, run_irm, tmp_path):
    result = run_irm("learn", FAULTS / name, "-o", tmp_path / "out")
    with pytest.raises(irm.InputError, match=message):
        learn(name)
    assert result.exit_code == 2 and not list(tmp_path.glob("out/*"))


def test_what_is_read():
    paths = learn("lag-chain.csv", lags=2).ancestors.set_index(["source", "target"])
    assert paths["probability"]["x[t-2]", "y[t]"] == 1
    assert learn("real-negative.csv").states["offset"][0] == "-5"
    assert learn("blank-steps.csv", lags=1).summary["rows"] == 299
    assert learn("repeated-rows.csv", independent_rows=True).summary["rows"] == 400
    assert answered("genes-in-rows.tsv", 1).variables == ["g1", "g2", "g3", "g4"]
    known = learn("precise-confounder.csv", tiers="override.knowledge.txt")
    assert known.matrix["y"].to_dict() == {"z": 1, "x": 0, "y": 0}


def test_real_studies_agree_with_their_references(real_data):
    def effect(name, cause, outcome, *among):
        tiers = real_data / "effects" / f"{name[:5].strip('_c')}_tiers.csv"
        found = irm.learn_structure(real_data / "effects" / f"{name}.csv", tiers=tiers, **QUICK)
        return [found.effect({cause: 1}, {cause: 0}, outcome, among=one) for one in among]

    (trial,), (treated, everyone) = (
        effect("nsw", "treat", "re78", None),
        effect("nsw_cps", "treat", "re78", "treat=1", None),
    )
    for found in trial, treated:  # within half of the experiment's standard error
        assert found.low > 0 and found.effect == pytest.approx(1794, abs=335)
    assert everyone.low < 1794 < everyone.high and "can be compared" in everyone.among
    assert "black=1" in str(everyone) and "e+0" not in str(everyone)
    (quitting,) = effect("nhefs", "qsmk", "wt82_71", None)
    assert [quitting.low, quitting.high] == pytest.approx([2.60, 4.32], abs=0.22)
