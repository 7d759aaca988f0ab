"""Tables that are easily misread: each is read rightly, or asked about."""

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import irm
from irm import InputError
from irm.relations.summary import summarize
from irm.tables.encoding import as_utf8

RING = "".join(f"{n + 1},{(n + 1) % 6 + 1},{(n + 2) % 6 + 1},{(n + 4) % 6 + 1}\n" for n in range(6))
SURVEY = {"1 2", "1 3", "1 4", "2 1", "2 3", "3 4", "4 1", "4 2", "4 5"}


def sizes(data):
    summary = summarize(data)
    return list(summary["domains"].values()), summary["links"]


@pytest.mark.parametrize("gap", ["", "NA", "0", "-9", "99", "-", ".", "none"])
@pytest.mark.parametrize(
    "header", ["id,friend1,friend2,friend3", "Pupil,1st pick,2nd pick,3rd pick"]
)
def test_nominations(read_text, cells, gap, header):
    data = read_text(header + "\n1,2,3,4\n2,1,3,_\n3,4,_,_\n4,1,2,5\n5,_,_,_\n".replace("_", gap))
    assert set(cells(data)) == SURVEY and len(data.domains["node"]) == 5


@pytest.mark.parametrize("gap", ["", "NA", "0", "-9"])
@pytest.mark.parametrize("ids", [range(1, 17), range(101, 117), [f"S{n}" for n in range(16)]])
@pytest.mark.parametrize("header", ["pupil,first,second,third\n", "ID,Q1_1,Q1_2,Q1_3\n", ""])
def test_every_nomination_is_read(read_text, cells, gap, ids, header):
    rng, rows = np.random.default_rng(0), []
    for place, own in enumerate(ids):
        rows.append([own, *rng.permutation(np.delete(ids, place))[: 3 - rng.binomial(3, 0.3)]])
    text = header + "".join(",".join(map(str, [*row, gap, gap, gap][:4])) + "\n" for row in rows)
    try:
        data = read_text(text)
    except InputError as question:
        assert "add --layout adjacency" in str(question) and "Q1" not in header
        data = read_text(text, layout="adjacency")
    assert set(cells(data)) == {f"{row[0]} {other}" for row in rows for other in row[1:]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u,i\n1,1\n1,2\n2,1\n", "--two-mode"),
        ("a\tb\tx\nb\tc\t\nc\td\t\n", "--value-column none"),
        ("t,i,j\n20,1,2\n40,2,3\n40,1,2\n60,3,4\n", "--columns i,j"),
        ("20 1 2 3B 1A\n40 2 3 1A 1A\n40 1 2 3B 1A\n", "--columns 2,3"),
        ("id,f1,f2,f3\n" + RING * 2, "--layout adjacency"),
        ("id,f1,f2,f3\nYour id,First,Second,Third\n" + RING, "line 2 names nobody"),
        ("id,f1,f2,f3\n" + RING + "Total,20,21,22\n", "line 8 names nobody"),
        ("5 4\n1 2\n2 3\n3 4\n4 5\n", "may count the nodes and links"),
        ("a 2\nb {}\nc {}\nb 0\nc 0\n", "multi-line adjacency list"),
        ("0,1,2\n3,3,0\n0,4,1\n2,0,0\n1,1,4\n", "--layout matrix"),
    ],
)
def test_lists_that_may_be_something_else(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_a_survey_with_two_questions_and_attributes(read_text, cells):
    data = read_text(
        "age,name,Friend 1,Friend 2,Advice 1,Advice 2,sex\n"
        "9,ann,bob,cy,dee,,f\n8,bob,ann,,cy,ann,m\n7,cy,dee,,,,m\n10,dee,,,bob,,f\n"
    )
    assert [relation.name for relation in data.relations] == ["friend", "advice"]
    assert set(cells(data, 1)) == {"ann dee", "bob cy", "bob ann", "dee bob"}
    assert data.attributes["node"].loc["bob"].to_dict() == {"age": 8, "sex": "m"}


def test_a_mark_that_may_be_a_node(answers):
    found = answers("id,f1,f2,f3\n1,2,3,4\n2,1,3,99\n3,4,1,2\n4,1,2,3\n")
    assert {k: sizes(v) for k, v in found.items()} == {
        "--missing 99": ([4], 11),
        "--missing none": ([5], 12),
    }


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# GMT\na b c d\nb c\nc d\nd\n", "g.adjlist"),
        ("a b c d\nb c\nc d\nd\n", "g.txt"),
        ("d\nc d\nb c\na b c d\n", "g.txt"),
        ("a,b,c,d\nb,c,,\nc,d,,\nd,,,\n", "g.csv"),
        ("a: b, c, d\nb: c\nc: d\nd:\n", "g.txt"),
        ('name,friends\na,"b, c, d"\nb,c\nc,d\nd,\n', "g.csv"),
    ],
)
def test_adjacency_lists(read_text, cells, text, name):
    assert set(cells(read_text(text, name))) == {"a b", "a c", "a d", "b c", "c d"}


@pytest.mark.parametrize("command", [["run.py"], ["run.py", "fast"]])
def test_an_adjacency_list_with_a_hub(tmp_path, monkeypatch, command):
    monkeypatch.setattr("sys.argv", command)
    nx.write_adjlist(nx.star_graph(30_000), tmp_path / "g.adjlist")
    assert sizes(irm.read(tmp_path / "g.adjlist")) == ([30_001], 30_000)


def test_memberships_in_numbered_columns(read_text):
    assert sizes(read_text("person,club1,club2,club3\nann,go,art,\nbob,go,,\ncy,,,\n")) == (
        [3, 2],
        3,
    )


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "pupil,tutor\n1,1\n1,2\n2,1\n3,2\n",
            {},
            {"--one-mode": ([3], 3 + 1), "--two-mode": ([3, 2], 4)},
        ),
        (
            "source,target,seen\na,b,x\nb,c,\nc,d,\n",
            {},
            {"--value-column none": ([4], 3), "--value-column seen": ([4], 1)},
        ),
        (
            "0 1 9\n1 0 10\n11 0 0\n",
            {},
            {"--missing 9 --zero 10": ([3], 3), "--missing none": ([3], 5)},
        ),
        (
            "a,b,year,bouts\np,q,2001,0\np,r,2001,3\nq,r,2001,0\np,q,2002,2\n",
            {"directed": False},
            {
                "--threshold 0": ([3], 2),
                "--likelihood poisson": ([3], 2),
                "--relation-column year": ([3], 2),
            },
        ),
        (
            "source,target,probability\na,b,0.9\nb,a,0.1\n",
            {},
            {
                "--threshold 0.5": ([2], 1),
                "--threshold 0": ([2], 1),
                "--likelihood normal": ([2], 2),
            },
        ),
        (
            "id,best,second\n1,2,3\n2,3,4\n3,4,5\n4,5,1\n5,1,3\n",
            {"two_mode": False},
            {"--layout list": ([5], 5), "--layout adjacency": ([5], 10)},
        ),
        (
            "".join(f"{20 * t + 100} {t % 12} {(t + 3) % 12}\n" for t in range(24)),
            {"unlisted": "zero"},
            {"--columns 1,2": ([36], 22), "--columns 2,3": ([12], 12)},
        ),
    ],
)
def test_questions_and_their_answers(answers, text, options, expected):
    assert {option: sizes(data) for option, data in answers(text, **options).items()} == expected


def test_times_are_not_added_up(answers, cells):
    found = answers("1 2 1200000001\n2 3 1200000500\n1 2 1200007000\n", likelihood="poisson")
    assert cells(found["--value-column none"]) == {"1 2": 2, "2 3": 1}


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_point_that_may_mark_thousands(answers, read_text, cells, separator):
    text = "from;to;weight\na;b;3.000\nb;c;25\n".replace(";", separator)
    found = answers(text, likelihood="poisson")
    assert cells(found["--decimal comma"]) == {"a b": 3000, "b c": 25}
    assert cells(found["--decimal point"]) == {"a b": 3, "b c": 25}
    assert len(cells(read_text(text))) == 2  # as links, both readings agree


@pytest.mark.parametrize("size", [3, 4, 5, 12])
@pytest.mark.parametrize("highest", [1, 6])
@pytest.mark.parametrize("index", [False, True])
def test_matrices_from_pandas(read_text, cells, size, highest, index):
    matrix = np.random.default_rng(size).integers(0, highest + 1, (size, size))
    np.fill_diagonal(matrix, 0)
    data = read_text(pd.DataFrame(matrix).to_csv(index=index), likelihood="poisson", directed=True)
    assert cells(data) == {f"{a} {b}": matrix[a, b] for a, b in np.argwhere(matrix)}


@pytest.mark.parametrize(
    "text",
    [
        '"go" "art" "gym"\n"21" 1 0 1\n"22" 0 1 0\n"25" 1 1 0\n"24" 0 0 1\n',
        "go\tart\tgym\n21\t1\t0\t1\n22\t0\t1\t0\n25\t1\t1\t0\n24\t0\t0\t1\n",
        "21 1 0 1 \n22 0 1 0\n25 1 1 0\n24 0 0 1\n26 0 0 0\n",
    ],
)
def test_matrices_with_numbers_for_row_names(read_text, text):
    data = read_text(text)
    assert list(data.domains["row"][:4]) == ["21", "22", "25", "24"] and sizes(data)[1] == 6


@pytest.mark.parametrize("data", [True, False])
def test_tuples_as_networkx_writes_them(tmp_path, data):
    nx.write_edgelist(nx.grid_2d_graph(2, 2), tmp_path / "g.txt", data=data)
    read = irm.read(tmp_path / "g.txt")
    assert sizes(read) == ([4], 4) and read.domains["node"][0] == "(0, 0)"


def test_names_that_hold_the_separator(read_text):
    with pytest.raises(InputError, match="line 1: a name holds the separator"):
        read_text("Ann Lee Bob Ray {}\nBob Ray Cy Fox {}\n")


def test_workbooks(tmp_path, cells):
    book = openpyxl.Workbook()
    for row in [["Title"], ["from", "to", "weight"], ["a", "b", 1], [None, "c", 2]]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "b.xlsx")
    assert set(cells(irm.read(tmp_path / "b.xlsx"))) == {"a b", "a c"}
    book.active["C4"] = "=1-1"
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="the formula in C4 has no saved value"):
        irm.read(tmp_path / "b.xlsx")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ["Gonçalves", "Peña", "Åsa", "Noël", "O’Brien", "Straße"]),
        *[
            ("Dvořák", "cp1250"),
            ("Ольга", "windows-1251"),
            ("田中", "shift-jis"),
            ("Zoë", "mac-roman"),
        ],
    ],
)
def test_older_encodings(tmp_path, run_irm, caplog, name, encoding):
    (tmp_path / "e.csv").write_bytes(f"from,to\n{name},Ann\n".encode(encoding))
    stated = [] if encoding == "cp1252" else ["--encoding", encoding]
    result = run_irm("inspect", tmp_path / "e.csv", *stated)
    assert name in result.stdout and ("is a guess" in result.stderr) != bool(stated)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Gonçalves Peña Åsa Noël O’Brien Straße Müller Søren João Þór Ann Bob Lee", "cp1252"),
        ("Ольга Иван Мария Сергей Анна Пётр Наталья Дмитрий", "cp1251"),
        ("김민준 이서연 박지훈 최수빈 정우진 강하은 조현우", "cp949"),
        ("José François Zoë Renée André Björn Núñez Jürgen Chloé Inês Tom Sue Eve", "cp1252"),
        ("王伟 李娜 张敏 刘洋 陈静 杨勇", "gb18030"),
        ("陳怡君 林志明 黃淑芬 張家豪 李雅婷 王俊傑", "big5"),
        ("田中 佐藤 鈴木 さくら 高橋 ゆうこ 伊藤", "cp932"),
        ("דוד שרה משה רחל דן לאה", "cp1255"),
    ],
)
def test_short_lists_as_excel_saves_them(names, encoding):
    rng = np.random.default_rng(0)
    for rows in rng.integers(1, 12, 160) if encoding == "cp1252" else [10, 20, 40]:
        pairs = rng.choice(rng.permutation(names.split())[:6], (rows, 2))
        text = "from;to\n" + "".join(f"{first};{second}\n" for first, second in pairs)
        assert as_utf8(text.encode(encoding), "list").decode() == text


@pytest.mark.parametrize(
    "ann", ["\x1b[01;31m\x1b[Kann\x1b[m\x1b[K", "\u202aann\u202c", "an\xadn", "ann \u200e"]
)
def test_what_cannot_be_seen_makes_no_node(read_text, ann):
    rows = [("ann", "bob"), ("bob", ann), ("bob", "cy")]
    text = "from;to\n" + "".join(f"{first};{second}\n" for first, second in rows)
    for data in read_text(text), irm.read(rows):
        assert list(data.domains["node"]) == ["ann", "bob", "cy"]


def test_a_no_break_space_in_a_name_is_a_space(read_text):
    data = read_text("from,to\nann lee,bob\nbob,ann\xa0lee\nbob,cy\n")
    assert list(data.domains["node"]) == ["ann lee", "bob", "cy"]


def test_a_joiner_is_part_of_a_name():
    assert len(irm.read([("می\u200cرود", "میرود")]).domains["node"]) == 2


@pytest.mark.parametrize("name", ["an\xadn\u200e", " ann"])
def test_a_graphs_untidy_name_is_found_in_tables(name):
    graph = nx.relabel_nodes(nx.complete_graph(4), {0: name})
    table = pd.DataFrame({"node": list(graph), "label": list("xxyy")})
    fit = irm.fit(graph, nodes=table, degree_corrected=False, seed=0, draws=2, chains=1)
    assert fit.data.attributes["node"]["label"].to_dict() == {
        name: "x",
        "1": "x",
        "2": "y",
        "3": "y",
    }
    assert fit.compare(table)["nodes"] == 4
    assert fit.place([("new", name), ("new", 1)])["node"].tolist() == ["new"]


def test_a_band_of_titles_above_a_matrix(read_text, cells):
    text = "Details,Values,,\nname,ann,bob,cy\nann,0,1,0\nbob,0,0,1\ncy,1,1,0\n"
    assert set(cells(read_text(text))) == {"ann bob", "bob cy", "cy ann", "cy bob"}
