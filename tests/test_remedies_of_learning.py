"""The remedies that the structure learner advises, each followed to the right reading."""

import numpy as np
import pandas as pd
import pytest

import irm

QUICK = {"seed": 0, "chains": 1, "draws": 1, "jobs": 1}
RNG = np.random.default_rng(0)
ROWS = 60
BITS = pd.DataFrame(RNG.integers(2, size=(ROWS, 2)), columns=["x", "y"])
MEASURES = pd.DataFrame(RNG.normal(size=(ROWS, 2)).round(2), columns=["x", "y"])
DAYS = pd.date_range("2020-01-01", periods=ROWS).astype(str)
UNITS = np.arange(ROWS) // 4


def cycled(*cells):
    return np.resize(np.array(cells, object), ROWS)


def slipped(column, cell):
    return [cell, *column[1:]]


def reading(table, **options):
    """Each variable's states, or None for a measure; the rows; and the missing cells."""
    data = irm.learn_structure(table, **options, **QUICK).problem.observations
    states = {name: list(own) or None for name, own in zip(data.names, data.states, strict=True)}
    return states, len(data.codes), int((data.codes < 0).sum())


TWO, LAGGED = ["0", "1"], ["x[t]", "y[t]", "x[t-1]", "y[t-1]"]
IDS = MEASURES.assign(id=np.arange(ROWS) + 1)
WORD = MEASURES.assign(x=slipped(MEASURES["x"], "refused"))
STRAY = BITS.assign(x=slipped(cycled(1, 2, 3), "many"))
WIDE = pd.DataFrame({f"{v}[{t}]": RNG.integers(2, size=ROWS) for t in (0, 1) for v in "xy"})
NOISY = {"likelihood": "noisy-or"}
GRADES = BITS.assign(x=cycled("ash", "oak", "elm"))


@pytest.mark.parametrize(
    ("table", "options", "advice", "remedy", "expected"),
    [
        (IDS, {}, "--ignore", {"ignore": ["id"]}, ({"x": None, "y": None}, ROWS, 0)),
        (IDS, {}, "--time", {"time": "id"}, ({"x": None, "y": None}, ROWS, 0)),
        (IDS, {}, "--continuous", {"continuous": ["id"]}, (dict.fromkeys(IDS), ROWS, 0)),
        (WORD, {}, "--missing", {"missing": "refused"}, ({"x": None, "y": None}, ROWS, 1)),
        (STRAY, {}, "--missing", {"missing": "many"}, ({"x": list("123"), "y": TWO}, ROWS, 1)),
        (
            STRAY,
            {},
            "--states",
            {"states": {"x": [1, 2, 3, "many"]}},
            ({"x": [*"123", "many"], "y": TWO}, ROWS, 0),
        ),
        (
            WIDE.assign(who=[f"p{n}" for n in range(ROWS)]),
            {"lags": 1},
            "--ignore",
            {"ignore": ["who"]},
            (dict.fromkeys(LAGGED, TWO), ROWS, 0),
        ),
        (
            GRADES,
            NOISY,
            "the likelihood table",
            {"likelihood": "table"},
            ({"x": ["ash", "elm", "oak"], "y": TWO}, ROWS, 0),
        ),
        (
            BITS.assign(x=cycled("well", "ill")),
            NOISY,
            "--present",
            {"present": {"x": "ill"}},
            ({"x": ["well", "ill"], "y": TWO}, ROWS, 0),
        ),
        (
            GRADES,
            {"ordinal": ["x"]},
            "--states",
            {"states": {"x": ["oak", "ash", "elm"]}},
            ({"x": ["oak", "ash", "elm"], "y": TWO}, ROWS, 0),
        ),
        (
            MEASURES,
            {"likelihood": "table", "continuous": ["x"]},
            "Leave out --likelihood",
            {"likelihood": None},
            ({"x": None, "y": None}, ROWS, 0),
        ),
        (
            MEASURES.assign(site=UNITS),
            {"series": "site"},
            "give the lags too",
            {"lags": 1},
            (dict.fromkeys(LAGGED), ROWS * 3 // 4, 0),
        ),
        (
            MEASURES.assign(site=UNITS),
            {"series": "site"},
            "--group",
            {"series": None, "group": "site"},
            ({"x": None, "y": None}, ROWS, 0),
        ),
        (
            BITS.assign(x=slipped(BITS["x"], "")),
            {"exact": True},
            "Leave out --exact",
            {"exact": False},
            ({"x": TWO, "y": TWO}, ROWS, 1),
        ),
    ],
)
def test_an_option(table, options, advice, remedy, expected):
    with pytest.raises(irm.InputError, match=advice):
        irm.learn_structure(table, **options, **QUICK)
    assert reading(table, **options | remedy) == expected


@pytest.mark.parametrize(
    ("table", "options", "variables"),
    [
        (MEASURES.assign(day=DAYS), {}, [LAGGED, ["x", "y"], ["x", "y"]]),
        (MEASURES.assign(sent=DAYS, paid=DAYS), {"lags": 1}, [LAGGED, LAGGED]),
        (MEASURES.assign(day=DAYS[np.arange(ROWS) % 4], site=UNITS), {"lags": 1}, [LAGGED]),
        (MEASURES.assign(id=UNITS + 100), {}, [["x", "y"], ["x", "y", "id"]]),
        (MEASURES.assign(z=2 * MEASURES["x"]), {}, [["x", "y"], ["y", "z"], ["x", "y", "z"]]),
        (pd.concat([MEASURES] * 3), {}, [["x", "y"]]),
        (MEASURES.cumsum(), {}, [LAGGED, ["x", "y"]]),
    ],
)
def test_every_answer_to_a_question(table, options, variables):
    with pytest.raises(irm.InputError) as raised:
        irm.learn_structure(table, **options, **QUICK)
    answers = [given for _, given in raised.value.answers if given.get("group") != "COLUMN"]
    assert [list(reading(table, **options | given)[0]) for given in answers] == variables


def test_parents_that_are_required_need_room():
    table, required = BITS.assign(z=cycled(0, 1, 1)), [("x", "z"), ("y", "z")]
    with pytest.raises(irm.InputError, match="raise --max-parents"):
        irm.learn_structure(table, required=required, max_parents=1, exact=True)
    found = irm.learn_structure(table, required=required, max_parents=2, exact=True)
    assert found.matrix.loc[["x", "y"], "z"].tolist() == pytest.approx([1, 1])


def test_a_schema_with_cycles_takes_lags():
    options = {"schema": "G2", "classes": {"x": "A", "y": "B"}, **QUICK}
    with pytest.raises(irm.InputError, match="use --lags"):
        irm.learn_structure(BITS, **options)
    matrix = irm.learn_structure(BITS, lags=1, **options).matrix
    assert matrix.loc["x[t-1]", "y[t]"] == matrix.loc["y[t-1]", "x[t]"] == 1


def test_an_undirected_schema_is_fitted_again_as_directed():
    links, quick = [("a", "b"), ("a", "c")], {"degree_corrected": False, **QUICK}
    with pytest.raises(irm.InputError, match="--directed"):
        irm.learn_structure(BITS, schema=irm.fit(links, directed=False, **quick).to_schema())
    schema = irm.fit(links, directed=True, **quick).to_schema()
    assert irm.learn_structure(BITS, schema=schema, exact=True).variables == ["x", "y"]


def test_probabilities_of_edges_take_a_threshold(run_irm, tmp_path):
    BITS.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "edges.csv").write_text("source,target,probability\nx,y,0.9\ny,x,0.1\n")
    words = ["learn", tmp_path / "rows.csv", "--require-file", tmp_path / "edges.csv", "--exact"]
    words += ["-o", tmp_path / "out", "--no-report"]
    assert "--threshold 0.5" in run_irm(*words).stderr
    assert run_irm(*words, "--threshold", 0.5).exit_code == 0
    edges = pd.read_csv(tmp_path / "out" / "edges.csv").set_index(["source", "target"])
    assert edges.loc[("x", "y"), "probability"] == 1
