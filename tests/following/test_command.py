import io
import json

import pandas as pd
import pytest

import irm

FIXED = {"alpha": 1, "beta": (1, 1)}
FLAGS = ["--alpha", 1, "--beta", 1, 1]
TWO = """Subject,rt,Source,Target,Lit,probability
007,0.50,=a,<b>x</b>,yes,10
8,1.20,c,$d$,no,20
007,0.70,=a,NA,?,30
8,0.30,$d$,c,no,40
007,0.90,=a,NA,yes,50
"""


def read(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_participants_run_apart_and_columns_come_through(run_irm, tmp_path):
    trials, out = tmp_path / "t.csv", tmp_path / "out"
    trials.write_text(TWO)
    assert run_irm("follow", trials, "-o", out, *FLAGS).exit_code == 0
    found = read((out / "predictions.csv").read_text().replace("'=", "="))
    assert found.iloc[:, :-1].to_numpy().tolist() == read(TWO).to_numpy().tolist()
    assert list(found.columns[-2:]) == ["given_probability", "probability"]
    # The two pairs share a block if two of the objects share a class, which has the chance 1/2.
    expected = [1 / 2, 1 / 2, 7 / 12, 5 / 12, 7 / 12]
    assert found["probability"].astype(float).tolist() == pytest.approx(expected)
    classes = read((out / "classes.csv").read_text())
    assert classes["Subject"].tolist() == ["007"] * 3 + ["8"] * 2
    assert "<b>x" not in (out / "report.html").read_text(encoding="utf-8")

    best = json.loads(run_irm("next", out, "--json").stdout)
    own = irm.follow(trials, **FIXED).next_tests()
    assert len(best) == 4 and best == own.to_dict("records")
    (tmp_path / "p.csv").write_text("c,new\n")
    asked = read(run_irm("next", out, "--pairs", tmp_path / "p.csv").stdout)
    assert asked["Subject"].tolist() == ["007", "8"] and set(asked["target"]) == {"new"}

    (out / "history.csv").write_text("mine")
    again = ["follow", trials, "-o", out, "--no-report", *FLAGS]
    assert "edited" in run_irm(*again).stderr and run_irm(*again, "--overwrite").exit_code == 0


def test_a_frame_keeps_its_types_and_a_run_depends_on_its_own_trials():
    rows = [(p, w, 1, t, t % 2) for t in (2, 3, 4) for p in (10, 20) for w in ("x", "y")]
    frame = pd.DataFrame(rows, columns=["participant", "world", "block 1", "block 2", "outcome"])
    frame.loc[frame["participant"] == 20, "outcome"] = 1
    both = irm.follow(frame, by="world", seed=1, effort=0.05, jobs=2)
    pd.testing.assert_frame_equal(both.predictions.iloc[:, :-1], frame)
    assert both.runs["participant"].tolist() == [10, 10, 20, 20]
    assert both.classes["node"].tolist() == [1, 2, 3, 4] * 4
    alone = irm.follow(frame[3::4], seed=1, effort=0.05, jobs=1)
    pd.testing.assert_frame_equal(alone.predictions, both.predictions[3::4])


@pytest.mark.parametrize(
    "text",
    ["a,b,1\nc,b,0\n", "My study\n\nvalue;TO;FROM\nYes;b;a\n\nno;b;c\n", "a b +\nc b -\n"],
)
def test_ways_of_writing_trials(text, tmp_path):
    (tmp_path / "t.txt").write_text(text)
    found = irm.follow(tmp_path / "t.txt", **FIXED).history[["source", "target", "value"]]
    assert found.to_numpy().tolist() == [["a", "b", 1], ["c", "b", 0]]


def test_questions_alone_get_the_prior():
    result = irm.follow([("a", "b", "?")], alpha=1, beta=(1, 3))
    assert result.predictions["probability"].tolist() == pytest.approx([0.25])
    assert result.classes.empty and result.next_tests().empty and result.plot()


HEAD = "source,target,value\n"


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (HEAD, "", "no trials"),
        (HEAD + "a,b,1\na,c,2\n", "", "line 3: '2' in 'value' must be"),
        (HEAD + "a,a,1\n", "", "line 2: an object cannot be tested on itself"),
        (HEAD + "a,,1\n", "", "name is blank"),
        (HEAD + "a,b,x\nb,a,\n", "", "line 3: a blank beside ticks"),
        (HEAD + "a,b,1\nb,a,0\n", "--undirected --noise 0", "line 3: 'b' on 'a' gave another"),
        (HEAD + "a,b,1\n", "--noise 0.5", "below 0.5"),
        (HEAD + "a,b,1\n", "--noise some", "'infer'"),
        (HEAD + "a,b,1\n", "--alpha 0", "alpha must"),
        (HEAD + "a,b,1\n", "--noise 0.1 --degree-corrected", "neither noise"),
        (HEAD + "a,b,1\n", "--by world", "no column 'world'"),
        (HEAD + "".join(f"a,{n},1\n" for n in range(200)), "", "limit of 200 objects"),
        ("source,target,guess\na,b,1\n", "", "--value-column"),
        ("moved,touched,value\na,b,1\n", "", "--columns"),
    ],
    ids=lambda value: value[-20:],
)
def test_mistakes_exit_2(text, flags, message, run_irm, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    result = run_irm("follow", tmp_path / "t.csv", "-o", tmp_path / "out", *flags.split())
    assert result.exit_code == 2 and message in result.stderr


def test_one_row_for_a_touch_is_the_four_rows_that_it_stands_for():
    touches = [("a", "b", 1, 0), ("c", "b", 1, 0), ("a", "d", "?", 0), ("d", "c", 0, 1)]
    rows = [
        row
        for one, other, lit, back in touches
        for row in ((one, other, "?"), (other, one, "?"), (one, other, lit), (other, one, back))
    ]
    exact = {"alpha": 1, "beta": (1, 1), "seed": 0, "jobs": 1}
    long = irm.follow(rows, **exact)
    short = irm.follow(
        pd.DataFrame(touches, columns=["source", "target", "lit", "source_lit"]), **exact
    )
    asked = long.predictions["probability"].to_numpy().reshape(-1, 4)[:, :2]
    assert short.predictions[["probability", "probability_back"]].to_numpy() == pytest.approx(asked)
    assert short.classes.equals(long.classes) and len(short.history) == 8
