"""Tables of observations as other tools write them."""

import io

import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.data.observations import MISSING, read_observations
from irm.tables.questions import Question


def table(*columns):
    """Columns x, y and z of 24 rows, each repeating its cells."""
    cells = (np.resize(np.array(column, object), 24) for column in columns)
    return pd.DataFrame(dict(zip("xyz", cells, strict=False)))


def answers(source, **options):
    with pytest.raises(Question) as raised:
        read_observations(source, **options)
    return [read_observations(source, **options | given) for _, given in raised.value.answers]


@pytest.mark.parametrize(
    ("values", "mark"),
    [
        *((["low", "high"], mark) for mark in ["*", ".", "--", "NULL", "\\N", "Missing", "-99"]),
        *(([0, 1], mark) for mark in ["null", "None", "9", "-9", "999.0", "n.a."]),
        *(([1, 2, 3, 4, 5], mark) for mark in [9, -1, 98, ".a"]),
        *((np.arange(20, 60, 2.5), mark) for mark in [-99, 999, "*", -1]),
    ],
)
def test_marks(values, mark):
    frame = table([*values, mark], [0, 1])
    if mark == "*" and len(values) > 10:  # it can be no value
        with pytest.raises(irm.InputError, match="--missing"):
            read_observations(frame)
        missing = read_observations(frame, missing=mark)
    else:
        missing, kept = answers(frame)
        assert MISSING not in kept.codes
    assert (missing.codes[:, 0] == MISSING).tolist() == (frame["x"] == mark).tolist()


@pytest.mark.parametrize(
    "values",
    [
        ["-", "+", "++"],
        [-1, 0, 1],
        [-1, 1],
        range(-3, 4),
        range(1, 10),
        range(85, 101),
        ["None", "Mild", "null"],
        ["YES", "NO", "NA"],
        ["2", "4", "more"],
    ],
)
def test_what_is_no_mark(values):
    assert (read_observations(table(list(values), [0, 1])).codes == MISSING).any() == (
        "NA" in values
    )


def test_a_code_is_missing_only_in_its_own_columns():
    frame = table([1, 2, 99], range(90, 104))
    for found in (answers(frame)[0], read_observations(frame, missing={"x": 99})):
        assert (found.codes == MISSING).sum(axis=0).tolist() == [8, 0]


def test_na_may_be_a_state_in_one_column_and_missing_in_another():
    state, missing = answers(table(["EU", "NA", "AS"], [0, 1, 1, "NA"]))
    assert (state.codes == MISSING).sum(axis=0).tolist() == [0, 6]
    assert (missing.codes == MISSING).sum(axis=0).tolist() == [8, 6]


@pytest.mark.parametrize("gap", ["", None, "NA"])
@pytest.mark.parametrize("tick", [1, "x", "✓", "Yes", True, "Smoker"])
def test_ticks(tick, gap):
    frame = table([tick, gap, gap], [gap, tick])
    ticked, missing = answers(frame)
    assert set(ticked.sizes) == {2} and MISSING not in ticked.codes and MISSING in missing.codes
    binary = read_observations(frame, binary=True, ticks=["x", "y"])
    assert binary.codes[:3].tolist() == [[1, 0], [0, 1], [0, 0]]


def test_beside_ticks_a_mark_stays_missing():
    found = read_observations(
        table(["x", "", "NA", "*"], [0, 1]), ticks="x", missing="*", binary=True
    )
    assert found.codes[:4, 0].tolist() == [1, 0, MISSING, MISSING]


@pytest.mark.parametrize("name", ["Freq", "n", "patients"])
def test_counts(name):
    frame = pd.DataFrame({name: [3, 0, 12, 5], "a": [0, 0, 1, 1], "b": ["u", "v", "u", "v"]})
    counted, plain = answers(frame)
    assert counted.counts(1, [0]).tolist() == [[3, 0], [12, 5]] and len(plain.names) == 3
    for count, message in ((1.5, "no count"), (-1, "no count"), (None, "row 1"), (1e12, "limit")):
        with pytest.raises(irm.InputError, match=message):
            read_observations(frame.assign(**{name: [3, count, 1, 1]}), counts=name)


def test_a_count_may_be_a_variable():
    assert (
        read_observations(
            table([0, 1], [0, 1, 2]).assign(count=range(24, 0, -1)) // [1, 1, 4]
        ).names[2]
        == "count"
    )


@pytest.mark.parametrize(
    ("top", "rows", "names"),
    [
        ("a,b,c\nkg,cm,\n", 2, ("a", "b", "c")),
        ("a,b,c\nHow old?,How tall?,Which?\n{id:1},{id:2},{id:3}\n", 3, ("a", "b", "c")),
        ("body,,mind\nkg,cm,mood\n", 2, ("kg", "cm", "mood")),
    ],
)
def test_more_header_rows(top, rows, names):
    text = top + table(np.arange(24) / 7, [1, 2], ["u", "v", "w"]).to_csv(index=False, header=False)
    frame = pd.read_csv(io.StringIO(text), dtype=str).rename(columns={"Unnamed: 1": ""})
    with pytest.raises(Question, match=f"--header-rows {rows}"):
        read_observations(frame)
    found = read_observations(frame, header_rows=rows)
    assert (found.names, found.sizes.tolist(), len(found.codes)) == (names, [0, 2, 3], 24)


def test_points_that_mark_thousands(tmp_path):
    rows = [f"{pay:,}".replace(",", ".") + ";1,5" for pay in range(900, 2_000, 50)] * 2
    (tmp_path / "pay.csv").write_text("\n".join(["pay;rate", *rows]))
    assert read_observations(tmp_path / "pay.csv").measured(0)[:3].tolist() == [900, 950, 1_000]
    (tmp_path / "pay.csv").write_text("\n".join(["pay;rate", *rows]).replace(",5", ""))
    with pytest.raises(irm.InputError, match="thousands or decimals"):
        read_observations(tmp_path / "pay.csv")
