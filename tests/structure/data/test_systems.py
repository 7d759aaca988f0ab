"""Several systems as users give them, and their joint result."""

import json
import shutil
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.data.systems import folder_names

QUICK = {"seed": 0, "chains": 1, "draws": 10, "jobs": 1}
FLAGS = ["--seed", 0, "--chains", 1, "--draws", 10, "--no-report"]


def rows_of(*edges, seed=0):
    return irm.sample_observations(nx.DiGraph(edges), 120, seed=seed, power=0.9, background=0.25)


NORTH, SOUTH = rows_of(("a", "b"), ("b", "c")), rows_of(("a", "b"), ("b", "d"), seed=1)


def adjacent(posterior):
    return {"".join(sorted(edge)) for edge in posterior.to_networkx().edges}


def write(folder, **tables):
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in tables]


def test_each_system_gets_a_folder_and_all_get_one_schema(tmp_path, run_irm):
    out = tmp_path / "out"
    result = run_irm("learn", *write(tmp_path, A=NORTH, B=SOUTH), "-o", out, "--seed", 0)
    assert result.exit_code == 0 and "2 systems with 4 variables" in result.stdout
    assert [path.relative_to(out).as_posix() for path in out.rglob("*.toml")] == ["schema.toml"]
    schema = irm.Schema.load(out)
    assert set(schema.memberships) == set("abcd") and schema.counts.pairs.sum() == 12
    assert adjacent(irm.load(out / "A")) == {"ab", "bc"}
    assert adjacent(irm.load(out)["B"]) >= {"ab", "bd"}
    assert json.loads((out / "B" / "summary.json").read_text())["rows"] == 120
    assert all((out / name / "report.html").exists() for name in ("", "A", "B"))


def test_a_column_of_systems_gives_what_separate_tables_give(tmp_path):
    stacked = pd.concat({"north": NORTH, "south": SOUTH}, names=["site"]).reset_index("site")
    split = irm.learn_structure(stacked, system="Site", **QUICK)
    apart = irm.learn_structure({"north": NORTH, "south": SOUTH}, **QUICK)
    assert split["south"].variables == ["a", "b", "d"] and split.edges.equals(apart.edges)
    (path,) = write(tmp_path, stacked=stacked)
    assert irm.learn_structure(path, system="site", **QUICK).edges.equals(apart.edges)


def test_files_of_one_name_take_their_folders_names(tmp_path):
    for name, rows in (("left", NORTH), ("right", SOUTH.rename(columns=str.upper))):
        (tmp_path / name).mkdir()
        write(tmp_path / name, data=rows)
    found = irm.learn_structure(sorted(tmp_path.glob("*/data.csv")), **QUICK)
    assert list(found) == ["left", "right"] and len(found.classes) == 4
    with pytest.raises(irm.InputError, match="twice"):
        irm.learn_structure([tmp_path / "left" / "data.csv"] * 2)


def test_a_systems_name_is_always_one_new_folder():
    names = ["..", "a/b", "a_b", "A_B", "schema.toml", "interrupted", "NUL", ""]
    folders = folder_names(names)
    assert len({folder.casefold() for folder in folders}) == len(names)
    assert not {*folders} & {"..", "", "schema.toml", "interrupted", "NUL"}
    assert "/" not in "".join(folders)


def test_each_system_has_the_likelihood_of_its_columns():
    noise = np.random.default_rng(0).normal(size=(3, 120))
    measured = pd.DataFrame({"a": noise[0], "b": noise[0] + noise[1], "e": noise[2]})
    found = irm.learn_structure([NORTH, measured], **QUICK)
    assert [part.settings["likelihood"] for part in found.values()] == ["table", "additive"]
    assert adjacent(found["2"]) == {"ab"}


def test_resuming_gives_the_draws_of_one_long_run(tmp_path, run_irm):
    given = {"tiers": [["a"], ["b", "d"]], "attributes": {"a": "x", "b": "y", "d": "x"}}
    options = QUICK | given | {"likelihood": "noisy-or"}
    whole = irm.learn_structure([NORTH, SOUTH], **options | {"draws": 20})
    half = irm.learn_structure([NORTH, SOUTH], **options)
    half.save(tmp_path / "both", report=False)
    half["2"].save(tmp_path / "one", report=False)
    refused = run_irm("resume", tmp_path / "both" / "1")
    assert refused.exit_code == 2 and "Resume them all" in refused.stderr
    for name in ("both", "one"):
        assert run_irm("resume", tmp_path / name, "--draws", 10, "--no-report").exit_code == 0
    assert irm.load(tmp_path / "both").edges.equals(whole.edges)
    assert irm.load(tmp_path / "one").edges.equals(whole["2"].edges)
    assert irm.resume(half, draws=10).schema.to_toml() == whole.schema.to_toml()


def test_a_checkpoint_and_an_interrupted_run(tmp_path):
    options = QUICK | {"checkpoint": tmp_path / "a", "checkpoint_seconds": 0}
    whole = irm.learn_structure([NORTH, SOUTH], **options)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with pytest.raises(irm.InputError, match="other data or settings"):
        irm.learn_structure([NORTH, SOUTH[1:]], **options)
    assert irm.resume(tmp_path / "b").edges.equals(whole.edges)
    whole.save(tmp_path / "a", report=False)
    other = irm.learn_structure([SOUTH, NORTH], **QUICK)
    replace(other, run=replace(other.run, interrupted=True)).save(tmp_path / "a", report=False)
    assert irm.load(tmp_path / "a").edges.equals(whole.edges)


def test_an_edited_file_of_one_system_is_not_replaced(tmp_path, run_irm):
    files, out = write(tmp_path, A=NORTH, B=SOUTH, C=NORTH), tmp_path / "out"
    assert run_irm("learn", *files, "-o", out, *FLAGS).exit_code == 0
    assert run_irm("learn", *files[:2], "-o", out, *FLAGS).exit_code == 0
    assert not (out / "C").exists()
    (out / "B" / "edges.csv").write_text("mine")
    result = run_irm("learn", *files[:2], "-o", out, *FLAGS)
    assert result.exit_code == 2 and (out / "B" / "edges.csv").read_text() == "mine"
