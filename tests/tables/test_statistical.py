"""Stata, SPSS, R, Parquet and ARFF files, wherever a table is taken."""

import bz2
import gzip
import pickle
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import irm
from irm.structure.data.observations import MISSING, read_observations
from irm.tables import read_table

FAULTS = Path(__file__).parents[1] / "faults"
SIZES = ["pup", "yearling", "élder"]


def arff(frame, path):
    heads = [f"@attribute {c} {{{','.join(frame[c].astype(str).unique())}}}" for c in frame]
    rows = frame.to_csv(index=False, header=False)
    path.write_text("\n".join(["% made up", "@relation r", *heads, "@data", rows]), "utf-8")


WRITERS = {
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "rds": lambda frame, path: rdata.write_rds(path, frame),
    "RData": lambda frame, path: rdata.write_rda(path, {"only": frame}),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arff": arff,
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_reader_takes_it(tmp_path, ending):
    def saved(name, **columns):
        frame = pd.DataFrame(columns)
        texts = frame.select_dtypes(exclude="number")
        WRITERS[ending](frame.astype(dict.fromkeys(texts, object)), tmp_path / f"{name}.{ending}")
        return tmp_path / f"{name}.{ending}"

    links = saved("l", source=["Zoë", "b", "c"], target=["b", "Zoë", "b"], value=[1.0, 1, 1])
    nodes = saved("n", id=["Zoë", "b", "c", "d"], sex=list("fmfm"))
    data = irm.read(links, nodes=nodes)
    assert list(data.domains["node"]) == ["Zoë", "b", "c", "d"]
    assert len(data.relations[0].networks[0].cells) == 3
    assert list(data.attributes["node"]["sex"]) == list("fmfm")
    assert len(irm.follow(links, effort=0.01, seed=0, jobs=1).history) == 3
    trials = saved("t", blocks=["a+b", "a"], active=["yes", "yes"])
    assert irm.infer("blicket", trials).facts.equals(irm.infer("blicket", "ab+ a+").facts)
    rows = saved("r", x=list("abab"), y=list("ccdd"))
    tiers = saved("o", variable=["y", "x"], tier=[1.0, 2.0])
    assert irm.learn_structure(rows, tiers=tiers, exact=True).matrix.loc["x", "y"] == 0


@pytest.mark.parametrize("ending", ["dta", "sav", "rds", "parquet"])
def test_labels_order_and_missing_codes(tmp_path, ending):
    path, codes = tmp_path / f"t.{ending}", np.array([2, 0, 1, 1, -1, 0, 2, 1])
    if ending == "sav":
        pyreadstat.write_sav(
            pd.DataFrame({"age": np.where(codes < 0, 9.0, codes), "mood": 1.0 + codes % 3}),
            str(path),
            variable_value_labels={"age": {**dict(enumerate(SIZES)), 9: "no"}, "mood": {1: "low"}},
            missing_ranges={"age": [9]},
            variable_measure={"age": "ordinal"},
        )
    else:
        age = pd.Categorical.from_codes(codes, SIZES, ordered=True)
        WRITERS[ending](pd.DataFrame({"age": age, "mood": 1.0 + codes % 3}), path)
    if ending == "rds":  # rdata does not write a factor's order and missing states as R does
        usual, marked = (np.where(codes < 0, gap, codes + 1).astype(">i4") for gap in (0, -(2**31)))
        content = gzip.decompress(path.read_bytes()).replace(usual.tobytes(), marked.tobytes())
        ordered = b"\2\\g<1>\0\0\0\7ordered\\g<1>\0\0\0\6factor"
        path.write_bytes(re.sub(b"(?s)\1(....)\0\0\0\6factor", ordered, content))
    read = read_observations(path)
    assert read.states == (tuple(SIZES), ("1", "2", "3"))
    assert read.codes[:, 0].tolist() == np.where(codes < 0, MISSING, codes).tolist()
    assert read.ordinal[0] == (ending != "dta")  # Stata does not record it


def test_the_sample_files():
    assert read_observations(FAULTS / "table.arff").states[0] == ("none", "some", "much")
    assert read_observations(FAULTS / "table.arff").codes.shape == (5, 2)
    assert read_observations(FAULTS / "table.dta").codes.shape == (60, 4)


def test_one_of_several_r_tables_is_named(tmp_path):
    rdata.write_rda(tmp_path / "w.rda", {n: pd.DataFrame({n: [1.0, 2.0]}) for n in "ab"})
    with pytest.raises(irm.InputError, match="w.rda#a"):
        read_table(tmp_path / "w.rda")
    assert read_table(f"{tmp_path}/w.rda#b").header == ("b",)


def test_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    (tmp_path / "t.sav").write_bytes(b"$FL2")
    with pytest.raises(irm.InputError, match=r"SPSS.*irm\[formats\]"):
        read_table(tmp_path / "t.sav")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("t.pkl", pickle.dumps([1, "é"]), "pickle"),
        ("t.csv", b"SQLite format 3\0" + bytes(99), "sqlite"),
        ("t.csv.bz2", bz2.compress(b"a,b\n" * 9), "bzip2"),
        ("t.pdf", b"%PDF-1.4\n%\xe2\xe3\n", "pdf"),
        ("t.json", b'[{"a": 1,\n"b": 2, "c": 3}]', "JSON"),
        ("t.zip", None, "zip archive"),
        *(
            (f"t.{ending}", b"\x01\x02\xff" * 9, "cannot be read as a file of")
            for ending in WRITERS
        ),
    ],
)
@pytest.mark.parametrize("read", [irm.read, read_table])
def test_another_file_is_called_what_it_is(tmp_path, name, content, kind, read):
    if content is None:
        with zipfile.ZipFile(tmp_path / name, "w") as file:
            file.writestr("t.csv", "a,b")
    else:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(irm.InputError) as raised:
        read(tmp_path / name)
    assert kind in str(raised.value) or "is a binary file" in str(raised.value) and "arff" in name
    assert "--encoding" not in str(raised.value) and "Quote" not in str(raised.value)


def test_too_many_cells_are_refused_unparsed(tmp_path, monkeypatch):
    monkeypatch.setattr("irm.structure.data.observations.MAX_CELLS", 100)
    path = tmp_path / "t.csv"
    path.write_text("a,b,c,d\n" + "0,1,1,0\n1,0,0,1\n" * 20)
    assert read_observations(path, ignore=["c", "d"]).codes.shape == (40, 2)
    monkeypatch.setattr("irm.tables.delimited.split_plain", None)
    with pytest.raises(irm.InputError, match="limit of 100 cells"):
        irm.learn_structure(path)
