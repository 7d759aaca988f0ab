"""A message that advises a remedy is followed here, and must lead to the right reading."""

import io
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import irm
from irm.tables.questions import Question

FAULTS = Path(__file__).parent / "faults"
TRIPLES = [line.split() for line in (FAULTS / "numbered-triples.txt").read_text().splitlines()]


def arranged(*order):
    return "".join(" ".join(row[place] for place in order) + "\n" for row in TRIPLES)


def sizes(result):
    assert result.exit_code == 0, result.stderr
    read = json.loads(result.stdout)
    return list(read["domains"].values()), read["links"], len(read["relations"])


SPARSE = "".join(f"n{n},n{n + 1},{n % 2}\n" for n in range(9))
FULL = "source,target,value\n" + "".join(
    f"n{a},n{b},{1 + (a + 2 * b) % 3}\n" for a in range(10) for b in range(10) if a != b
)
SIGNED = "source,target,value\na,b,2\nb,c,-1\nc,a,1\n"


@pytest.mark.parametrize(
    ("source", "remedy", "expected"),
    [
        ("numbered-triples.txt", "--relation-column 2", ([30], 120, 3)),
        (arranged(0, 2, 1), "--relation-column 3", ([30], 120, 3)),
        (arranged(1, 0, 2), "--relation-column 1", ([30], 120, 3)),
        (
            arranged(0, 1, 2, 1),
            "--relation-column 2 --columns 1,3 --value-column none",
            ([30], 120, 3),
        ),
        ("layers.edges", "--relation-column 2 --columns 1,3 --value-column 5", ([30], 120, 3)),
        (
            "value-first.obs",
            "--value-column 1 --relation-column 2 --columns 3,4 --two-mode",
            ([6, 4], 12, 1),
        ),
        (SPARSE, "--relation-column 3", ([10], 9, 2)),
        (SPARSE, "--value-column none", ([10], 9, 1)),
        (SPARSE, "--unlisted zero", ([10], 4, 1)),
        (SIGNED, "--missing -1", ([3], 2, 1)),
        (SIGNED, "--likelihood normal", ([3], 3, 1)),
        (FULL, "--likelihood poisson", ([10], 90, 1)),
        ("a,b,c\nb,a\nc,a,b,d\nd,a\n", "", ([4], 7, 1)),
        (
            "who,item,a,b,c\nann,7,1,2,3\nbob,8,1,2,3\nann,8,2,2,3\n",
            "--layout list",
            ([2, 2], 3, 1),
        ),
        (",,Looks\nperson,club,colour\nann,go,red\nbob,go,red\n", "", ([2, 1], 2, 1)),
        ("a\xa0b\nb a\nb c\nc a\n", "", ([3], 4, 1)),
        ("counted-triples.txt", "", ([30], 120, 3)),
        ("banded-header.csv", "", ([5], 6, 1)),
        ("edgelist.dl", "", ([3], 2, 1)),
        ("nodelist1b.dl", "", ([3], 3, 1)),
        ("source,layer,target\na,1,b\nb,2,a\n", "", ([2], 2, 2)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_options(run_irm, tmp_path, source, remedy, expected):
    path = tmp_path / "links.txt" if "\n" in source else FAULTS / source
    if "\n" in source:
        path.write_text(source)
    if remedy:
        asked = run_irm("inspect", path)
        assert asked.exit_code == 2 and remedy in asked.stderr
    assert sizes(run_irm("inspect", path, "--json", *shlex.split(remedy))) == expected


@pytest.mark.parametrize(
    ("faulty", "advice", "mended", "nodes"),
    [
        ("from,to\na,b\nSmith, J,a\na,b\n", "Quote any", 'from,to\na,b\n"Smith, J",a\n', 3),
        ("from:to\na:b\nb:c\n", "Separate cells", "from,to\na,b\nb,c\n", 3),
        ("a b c {}\nd a {}\n", "delimiter='\\t'", "a b\tc\t{}\nd\tc\t{}\n", 3),
        ("a 1\nb {}\nb 0\n", "write_edgelist", "a b {}\n", 2),
    ],
)
def test_edits(tmp_path, faulty, advice, mended, nodes):
    path = tmp_path / "links.txt"
    path.write_text(faulty)
    with pytest.raises(irm.InputError) as raised:
        irm.read(path)
    assert advice in str(raised.value)
    path.write_text(mended)
    assert len(irm.read(path).domains["node"]) == nodes


def test_quotes_are_not_advised_where_the_first_row_is_the_odd_one(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "x,y,z\n" * 5)
    with pytest.raises(irm.InputError, match=r"3 cells, but line 1 has 2.$"):
        irm.learn_structure(tmp_path / "t.csv")


def test_a_node_without_links_goes_in_the_list_of_nodes(tmp_path):
    (tmp_path / "l.csv").write_text("source,target\na,b\nc,\n")
    with pytest.raises(irm.InputError, match="--nodes"):
        irm.read(tmp_path / "l.csv")
    (tmp_path / "l.csv").write_text("source,target\na,b\n")
    assert len(irm.read(tmp_path / "l.csv", nodes=list("abc")).domains["node"]) == 3


def test_weights_in_a_third_column_raise_no_question(tmp_path):
    rows = {(a, b): int(kind) + 1 for a, kind, b in TRIPLES}
    (tmp_path / "w.txt").write_text("".join(f"{a} {b} {w}\n" for (a, b), w in rows.items()))
    assert len(irm.read(tmp_path / "w.txt").relations) == 1


def test_a_wave_is_no_count():
    (relation,) = irm.read(FAULTS / "waves.csv", likelihood="poisson").relations
    assert sorted(relation.networks[0].values) == [1, 1, 1, 1, 2]


@pytest.mark.parametrize("slip", ["Likes", "likes."])
def test_a_slip_makes_no_relation(tmp_path, slip):
    (tmp_path / "s.csv").write_text((FAULTS / "signed.csv").read_text().replace("likes", slip, 1))
    data = irm.read(tmp_path / "s.csv")
    assert [(r.name, r.directed) for r in data.relations] == [("dislikes", False), ("likes", False)]
    assert slip in data.description


def test_nor_a_participant(tmp_path):
    (tmp_path / "t.csv").write_text("participant,blocks,active\nann,a,yes\nAnn.,a,yes\n")
    assert len(irm.infer("blicket", tmp_path / "t.csv").groups) == 1


def test_nodes_that_r_wrote():
    data = irm.read(FAULTS / "r-edges.txt", nodes=FAULTS / "r-nodes.txt")
    assert list(data.attributes["node"]["sex"]) == ["f", "m", "f"]


def test_senders_in_order_are_asked_about(run_irm):
    asked = run_irm("evidence", FAULTS / "sender.csv")
    assert asked.exit_code == 2 and "add --undirected" in asked.stderr


def test_lists_in_cells():
    found = irm.infer("blicket", FAULTS / "list-cells.csv").facts
    assert found["probability"].tolist()[:2] == pytest.approx([0.9201, 0.3899], abs=1e-4)


def test_a_logs_other_rows_are_passed_over(tmp_path, caplog):
    followed = irm.follow(FAULTS / "filler-rows.csv", effort=0.01, seed=0, jobs=1)
    assert len(followed.history) == 4 and "Passed over 5 rows" in caplog.text
    assert followed.predictions["trial_index"].tolist() == ["2", "4", "6", "8"]
    (tmp_path / "t.csv").write_text("subject,rt,blocks,active\ns,9,,\ns,5,a,yes\ns,7,,no\n")
    assert irm.infer("blicket", tmp_path / "t.csv").history["trial"].max() == 2


def test_a_column_of_ids_is_asked_about():
    with pytest.raises(Question) as raised:
        irm.follow(FAULTS / "follow-id.csv")
    quick = {"effort": 0.01, "seed": 0, "jobs": 1}
    runs = [
        irm.follow(FAULTS / "follow-id.csv", **k, **quick).runs for _, k in raised.value.answers
    ]
    assert list(map(len, runs)) == [2, 1]


@pytest.mark.parametrize(
    ("text", "remedy", "keywords"),
    [
        ("left,right,lit\na,b,1\n", "--columns", {"columns": "left,right"}),
        ("source,target,glow\na,b,1\n", "--value-column", {"value_column": "glow"}),
        ("source,target,lit\na,b,1\na,b,0\n", "--noise infer", {"noise": "infer"}),
        ("Objects,,,Seen\nsource,target,rt,lit\na,b,9,1\n", "", {}),
    ],
)
def test_trials(tmp_path, text, remedy, keywords):
    (tmp_path / "t.csv").write_text(text)
    quick = {"noise": 0, "effort": 0.01, "seed": 0, "jobs": 1}
    if remedy:
        with pytest.raises(irm.InputError, match=remedy):
            irm.follow(tmp_path / "t.csv", **quick)
    first = irm.follow(tmp_path / "t.csv", **quick | keywords).history.iloc[0]
    assert first[["source", "target", "value"]].tolist() == ["a", "b", 1]


@pytest.mark.parametrize("cell", ["ab", "red one"])
def test_names_that_may_be_several_are_declared(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"blocks,active\n{cell},yes\n")
    with pytest.raises(irm.InputError, match="--entities"):
        irm.infer("blicket", tmp_path / "t.csv")
    found = irm.infer("blicket", tmp_path / "t.csv", entities={"Block": [cell]})
    assert found[f"Has(blicket, {cell})"] == irm.infer("blicket", "a+")["Has(blicket, a)"]


def test_a_new_matlab_file_is_saved_as_version_7(tmp_path):
    path = tmp_path / "net.mat"
    # Version 7.3 is HDF5 behind the old header, and only the header is read.
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(384) + b"\x89HDF")
    with pytest.raises(irm.InputError, match="'-v7'"):
        irm.read(path)
    savemat(path, {"A": np.eye(4, k=1)}, do_compression=True)  # as -v7 does
    assert irm.read(path).relations[0].networks[0].cells.tolist() == [[0, 1], [1, 2], [2, 3]]


def test_hyperedges_are_saved_as_a_table(run_irm, tmp_path):
    (tmp_path / "h.graphml").write_text(
        '<graphml><graph><hyperedge><endpoint node="1"/></hyperedge></graph></graphml>'
    )
    asked = run_irm("inspect", tmp_path / "h.graphml")
    assert "the columns node and group" in asked.stderr
    # Nodes and groups are often both numbered, and must not be taken for each other.
    (tmp_path / "h.csv").write_text("node,group\n1,1\n2,1\n3,1\n3,2\n1,2\n")
    assert sizes(run_irm("inspect", tmp_path / "h.csv", "--json")) == ([3, 2], 5, 1)


def test_a_huge_workbook_is_saved_as_csv(run_irm, tmp_path, monkeypatch):
    table = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "a"]})
    table.to_excel(tmp_path / "links.xlsx", index=False)
    monkeypatch.setattr("irm.tables.spreadsheet.MAX_UNPACKED_BYTES", 10)
    assert "Save it as CSV" in run_irm("inspect", tmp_path / "links.xlsx").stderr
    table.to_csv(tmp_path / "links.csv", index=False, sep=";", encoding="utf-8-sig")  # as Excel may
    assert sizes(run_irm("inspect", tmp_path / "links.csv", "--json")) == ([3], 3, 1)


@pytest.fixture(scope="module")
def clubs():
    rows = [(f"person{n}", ("chess", "rowing")[n % 2]) for n in range(20)]
    table = pd.DataFrame(rows, columns=["person", "club"])
    return irm.fit(table, degree_corrected=False, seed=0, draws=5, chains=1)


def test_predict_takes_a_slip_mended_or_declared_new(clubs):
    with pytest.raises(irm.InputError, match="Did you mean 'chess'.*--new 'Chess'"):
        clubs.predict([("person0", "Chess")])
    known, new = clubs.predict([("person0", "chess"), ("person0", "Chess")], new=["Chess"])[
        "probability"
    ]
    assert new == clubs.predict([("person0", "sailing")])["probability"][0] != known


def test_predict_takes_columns_exchanged_or_declared_new(clubs):
    with pytest.raises(irm.InputError, match="order of the columns, or add --new 'chess'"):
        clubs.predict([("chess", "rowing")])
    found = clubs.predict([("chess", "rowing"), ("stranger", "rowing")], new=["chess"])
    assert found["probability"][0] == found["probability"][1]


def test_place_takes_fewer_at_a_time(monkeypatch):
    # Beside several networks, the new nodes' pairs are listed in full.
    waves = [nx.path_graph(6), nx.cycle_graph(6)]
    fit = irm.fit(waves, degree_corrected=False, seed=0, draws=5, chains=1)
    links = [("ann", 0), ("bo", 1), ("cy", 2)]
    monkeypatch.setattr("irm.relations.queries.newcomers.MAX_NEW_CELLS", 8**2 - 6**2)
    with pytest.raises(irm.InputError, match="Place fewer at a time"):
        fit.place(links)
    placed = pd.concat([fit.place(links[:2]), fit.place(links[2:])])
    assert placed["node"].tolist() == ["ann", "bo", "cy"]


def links_of(data):
    """By relation, its linked cells as text, with the value or category where it has one."""
    found = {}
    for relation in data.relations:
        (network,) = relation.networks
        names = [data.domains[d][network.cells[:, p]] for p, d in enumerate(relation.domains)]
        if network.values is not None:
            shown = relation.categories
            names.append([f"={shown[int(v)] if shown else f'{v:g}'}" for v in network.values])
        found[relation.name] = " ".join(sorted(map("".join, zip(*names, strict=True))))
    return found if len(found) > 1 else found[relation.name]


PAIRS, KINDS = "source,target\na,b\nb,c\n", "source,target,relation,value\na,b,r,2\nb,a,s,3\n"
WEIGHTS, VOTES = ",x,y\na,13,20\nb,30,14\n", ",x,y,z\na,yea,yea,nay\nb,nay,yea,nay\n"
VOTED = "ax=yea ay=yea az=nay bx=nay by=yea bz=nay"
MINUS = "source,target,value\na,b,2\nb,c,-1\n"
ORDINAL = {"likelihood": "ordinal", "unlisted": "zero", "directed": True}


@pytest.mark.parametrize(
    ("text", "options", "advice", "remedy", "expected"),
    [
        (WEIGHTS, {}, "--likelihood normal", {"likelihood": "normal"}, "ax=13 ay=20 bx=30 by=14"),
        (WEIGHTS, {}, "--likelihood poisson", {"likelihood": "poisson"}, "ax=13 ay=20 bx=30 by=14"),
        (WEIGHTS, {}, "--threshold", {"threshold": 15}, "ay bx"),
        (MINUS, {}, "--likelihood categorical", {"likelihood": "categorical"}, "ab=2 bc=-1"),
        (MINUS, {}, "--threshold", {"threshold": 0}, "ab"),
        (
            VOTES,
            {"threshold": 0},
            "no threshold",
            {"threshold": None, "likelihood": "categorical"},
            VOTED,
        ),
        (VOTES, {"categories": "nay,yea"}, "needs --likelihood", {"likelihood": "ordinal"}, VOTED),
        (
            KINDS,
            {"likelihood": "normal", "pool_relations": True, "directed": True},
            "Use --cluster-relations",
            {"pool_relations": False, "cluster_relations": True},
            "abr=2 bas=3",
        ),
        ("source,target\n", {}, "List them with --nodes", {"nodes": ["a", "b"]}, ""),
        (PAIRS, {"nodes": [["a"], ["b"]]}, "one for all", {"nodes": list("abc")}, "ab bc"),
    ],
)
def test_keywords(tmp_path, text, options, advice, remedy, expected):
    (path := tmp_path / "links.csv").write_text(text)
    with pytest.raises(irm.InputError, match=advice):
        irm.read(path, **options)
    assert links_of(irm.read(path, **options | remedy)) == expected


def test_what_is_too_many_for_ratings_takes_another_likelihood(monkeypatch):
    rows = [(f"a{n}", f"b{n}", n) for n in range(65)]
    with pytest.raises(irm.InputError, match="use --likelihood normal"):
        irm.read(rows, likelihood="categorical")
    assert "a7b7=7" in links_of(irm.read(rows, likelihood="normal")).split()
    monkeypatch.setattr("irm.relations.readers.cells.MOST_RATINGS", 3)
    with pytest.raises(irm.InputError, match="Use --likelihood categorical"):
        irm.read(rows[1:3], **ORDINAL)
    assert (
        links_of(irm.read(rows[1:3], **ORDINAL | {"likelihood": "categorical"})) == "a1b1=1 a2b2=2"
    )


SURVEY = "id,friend1,friend2,friend3\n" + "".join(
    f"{'abcdefgh'[n]},{','.join('abcdefgh'[(n + k) % 8] for k in (1, 2, 3))}\n" for n in range(8)
)
MARKS = ["1,1,0,1,0", "1,1,1,0,0", "1,1,0,0,1", "1,1,0,0,0"]
NETWORKS = "*Network one\n*Vertices 2\n*Arcs\n1 2\n*Network two\n*Vertices 2\n*Arcs\n2 1\n"


@pytest.mark.parametrize(
    ("name", "faulty", "advice", "mended", "expected"),
    [
        ("l.png", "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0", "binary.*as CSV", PAIRS, "ab bc"),
        ("l.json", '[["a", "b"]]', "Save it as CSV", PAIRS, "ab bc"),
        (
            "l.dl",
            "dl n=2 format=blockmatrix\ndata:\n",
            "a full matrix",
            "dl n=2\ndata:\n0 1\n0 0\n",
            "12",
        ),
        ("l.csv", SURVEY + "total,w,y,z\n", "Remove it", SURVEY, 24),
        (
            "l.csv",
            "v,w,x,y,z,who\n"
            + "".join(f"{row},{who}\n" for row, who in zip(MARKS, "abcd", strict=True)),
            "put it first",
            "who,v,w,x,y,z\n"
            + "".join(f"{who},{row}\n" for row, who in zip(MARKS, "abcd", strict=True)),
            "av aw ay bv bw bx cv cw cz dv dw",
        ),
    ],
    ids=["a picture", "JSON", "DL", "a survey's total", "names last"],
)
def test_a_file_is_saved_otherwise(tmp_path, name, faulty, advice, mended, expected):
    (tmp_path / name).write_bytes(faulty.encode("latin-1"))
    with pytest.raises(irm.InputError, match=advice):
        irm.read(tmp_path / name)
    (path := tmp_path / re.sub("json|png", "csv", name)).write_text(mended)
    found = links_of(irm.read(path))
    assert expected in (found, len(found.split()))


def test_a_column_of_ids_is_removed_or_put_first():
    table = pd.DataFrame(
        np.random.default_rng(0).choice(["y", "n", "m"], (30, 5)), columns=[*"vwxyz"]
    )
    ids = pd.Series([f"id{n}" for n in range(30)], name="id")
    with pytest.raises(irm.InputError, match="Remove 'id'.*must come first"):
        irm.read(pd.concat([table, ids], axis=1))
    assert f"id7x={table['x'][7]}" in links_of(irm.read(pd.concat([ids, table], axis=1))).split()
    assert f"7x={table['x'][7]}" in links_of(irm.read(table)).split()


@pytest.mark.parametrize("name", ["two.xlsx", "two.mat", "two.npz", "two.paj"])
def test_one_part_of_a_file_is_named(tmp_path, name):
    path, one = tmp_path / name, np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    if name.endswith("xlsx"):
        with pd.ExcelWriter(path) as book:
            for sheet, row in (("one", [1, 2]), ("two", [2, 1])):
                pd.DataFrame([row], columns=["from", "to"]).to_excel(
                    book, sheet_name=sheet, index=False
                )
    elif name.endswith("paj"):
        path.write_text(NETWORKS)
    elif name.endswith("mat"):
        savemat(path, {"one": one, "two": one.T})
    else:
        np.savez(path, one=np.roll(one, 1, (0, 1)), two=one.T)
    with pytest.raises(irm.InputError, match="Name one") as raised:
        irm.read(path)
    assert links_of(irm.read(str(raised.value).split("'")[-2])) == "12"


def test_an_archive_or_a_folder_gives_its_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "links.zip", "w") as archive:
        archive.writestr("links.csv", PAIRS)
    with pytest.raises(irm.InputError, match="Unpack its table"):
        irm.read(tmp_path / "links.zip")
    shutil.unpack_archive(tmp_path / "links.zip", tmp_path / "links")
    with pytest.raises(irm.InputError, match="Name a file in it"):
        irm.read(tmp_path / "links")
    assert links_of(irm.read(tmp_path / "links" / "links.csv")) == "ab bc"


def test_an_encoding_is_named(tmp_path):
    (tmp_path / "l.csv").write_bytes("from,to\nŤuhýk,Łoś\n".encode("cp1250"))
    with pytest.raises(irm.InputError, match="--encoding, such as cp1250"):
        irm.read(tmp_path / "l.csv")
    assert links_of(irm.read(tmp_path / "l.csv", encoding="cp1250")) == "ŤuhýkŁoś"


def test_a_manifest_settles_domains():
    clubs = pd.DataFrame({"person": ["a", "b"], "club": ["x", "y"]})
    with pytest.raises(irm.InputError, match="each domain's nodes in a manifest"):
        irm.read(clubs, nodes=list("abcxy"))
    data = irm.read({"domains": {"person": list("abc")}, "relations": {"in": clubs}})
    assert list(data.domains["person"]) == list("abc") and links_of(data) == "ax by"
    both = {"data": [clubs, clubs.rename(columns={"club": "team"})]}
    with pytest.raises(irm.InputError, match="State `domains`"):
        irm.read({"relations": {"in": both}})
    data = irm.read({"relations": {"in": both | {"domains": ["person", "club"]}}})
    assert [own.cells.tolist() for own in data.relations[0].networks] == [[[0, 0], [1, 1]]] * 2
    with pytest.raises(irm.InputError, match="List the other networks in it"):
        irm.read([{"relations": {"in": clubs}}, [("a", "b")]])
    knows = {"data": [("a", "b")], "domains": ["person", "person"]}
    data = irm.read({"relations": {"in": clubs, "knows": knows}})
    assert links_of(data) == {"in": "ax by", "knows": "ab"}


def test_a_formula_is_saved_with_its_value(tmp_path):
    with pytest.raises(irm.InputError, match="let it calculate, and save it again"):
        irm.read(FAULTS / "uncached-formulas.xlsx")
    book = openpyxl.Workbook()
    for row in (["from", "to", "weight"], ["a", "b", "=1+1"]):
        book.active.append(row)
    book.save(bare := io.BytesIO())
    with zipfile.ZipFile(bare) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():  # as a spreadsheet program saves it
            new.writestr(name, re.sub(rb"</f><v ?/?>(</v>)?", b"</f><v>2</v>", old.read(name)))
    assert links_of(irm.read(tmp_path / "saved.xlsx", likelihood="poisson")) == "ab=2"
