import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from irm import InputError
from irm.output import csv_text
from irm.tables import files, read_table

CLEAN = "name,dose,note\nSøren,1.5,NA\npolar bear,2000,\n007,3,C#\n"
ROWS = [["Søren", "1.5", "NA"], ["polar bear", "2000", ""], ["007", "3", "C#"]]


@pytest.fixture
def table_of(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My study\n" + CLEAN,
        "My study,,\nExported,today,\n,,\n" + CLEAN,
        "# a comment, with, commas\n%another\n" + CLEAN + "# the end\n",
        "```csv\n" + CLEAN + "```\n",
        ",name,dose,note\n0,Søren,1.5,NA\n1,polar bear,2000,\n2,007,3,C#\n",
        '"name" "dose" "note"\n"1" "Søren" 1.5 NA\n"2" "polar bear" 2000 ""\n"3" "007" 3 "C#"\n',
    ],
)
def test_every_way_of_saving_gives_the_same_cells(table_of, content):
    table = table_of(content)
    assert list(table.frame.columns) == ["name", "dose", "note"]
    assert table.frame.to_numpy().tolist() == ROWS


def test_utf8_after_a_long_ascii_start(table_of):
    assert table_of("a,b\n" + "x,y\n" * 60_000 + "é,y\n").frame["a"].iloc[-1] == "é"


def test_lines_count_comments_blanks_and_breaks_in_cells(table_of):
    table = table_of('# note\na,b\n\n"x\ny",1\nz,oops\n')
    assert table.where(0).endswith("t.csv, line 4")
    with pytest.raises(InputError, match="line 6: 'oops' is not a number"):
        table.numbers("B")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2"], [1.5, 2]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1\u00a0234,5", "−1e2"], [1234.5, -100]),
    ],
)
def test_numbers(table_of, cells, expected):
    assert (
        table_of("a\tb\n" + "".join(f"x\t{c}\n" for c in cells)).numbers("b").tolist() == expected
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# only this\n", "holds no table"),
        ("a,b\n1,2\n1,2,3\n", "line 3: 3 cells, but line 1 has 2"),
        ("a,b\nx,y,3\nx,z,4\n", "line 2: 3 cells"),
        ("a,b,c\n1,2,3\n1,2\n", "line 3: 2 cells"),
        ('a,b\n1,2\n"x,2\n3,4\n', "line 3: a quoted cell is not closed"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ('a,b\nx,"1,234"\n', "line 2: the comma in '1,234' may mark thousands or decimals"),
        ("a,b\nx,inf\n", "line 2: 'inf' is not a number"),
        ("a,b\nx,NA\n", "line 2: 'b' needs a number"),
        ("a,c\nx,1\n", "no column 'b'"),
    ],
)
def test_faults_are_located(table_of, content, message):
    with pytest.raises(InputError, match=message):
        table_of(content).numbers("b")


def test_our_own_csv_reads_back(table_of):
    names = ["=1+1", "'s-Hertogenbosch", "'=x", 'a"b', "#tag", "-3", "@me"]
    assert list(table_of(csv_text(pd.DataFrame({"a": names, "b": 1}))).frame["a"]) == names


def test_dataframe_cells_become_text():
    table = read_table(pd.DataFrame({"a": [1.0, np.nan, 2.5], "b": ["NA", None, " x "]}))
    assert table.frame.to_numpy().tolist() == [["1", "NA"], ["", ""], ["2.5", "x"]]
    assert table.where(2) == "the DataFrame, row 2"


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Title"], [], [None, "a", "b"], [None, 7, 1.5]]:
        book.active.append(row)
    path = tmp_path / "t.xlsx"
    book.save(path)
    table = read_table(path)
    assert table.frame.to_dict("list") == {"a": ["7"], "b": ["1.5"]}
    assert table.where(0).endswith("row 4")
    book.create_sheet("More").append(["c", "d"])
    book.save(path)
    with pytest.raises(InputError, match="several sheets: Sheet, More"):
        read_table(path)
    assert read_table(f"{path}#more").header == ("c", "d")


def test_the_size_limit_holds_for_unpacked_bytes(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" * 1000))
    with pytest.raises(InputError, match="larger than the limit"):
        files.read_bytes(path, limit=1000)
