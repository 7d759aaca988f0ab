"""Only the same command's own, unedited result is replaced, whole or not at all."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import irm
from irm.output import check_free, saving, write_text

FORMAT_1 = Path(__file__).parent / "format1" / "folder"
FIT = ("fit", "karate", "--draws", 3, "--chains", 1, "--no-report")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def save(folder, files, command="toy", **options):
    with saving(folder, command, **options) as draft:
        for name, text in files.items():
            write_text(draft / name, text)


@pytest.fixture
def fitted(tmp_path, run_irm):
    assert run_irm(*FIT, "-o", tmp_path / "fit").exit_code == 0
    return tmp_path / "fit"


def test_a_result_with_subfolders_is_replaced_whole(tmp_path):
    save(tmp_path, {"a": "1", "A/b": "1", "B/b": "1"})
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "a").unlink()
    save(tmp_path, {"a": "2", "A/b": "2"})
    assert set(contents(tmp_path)) == {"a", "A/b", "notes", ".irm-files"}
    assert not (tmp_path / "B").exists()
    (tmp_path / "A" / "b").write_text("edited")
    with pytest.raises(irm.InputError, match="b has been edited"):
        check_free(tmp_path, "toy", ["a"])
    with pytest.raises(irm.InputError, match="notes is in the way"):
        save(tmp_path, {"notes/b": "3"}, overwrite=True)


def test_learn_spares_the_true_edges_of_a_sampled_world(tmp_path, run_irm):
    run_irm("schema", "sample", "disease", "--rows", 5, "--seed", 1, "-o", tmp_path)
    before = contents(tmp_path)
    result = run_irm("learn", tmp_path / "observations.csv", "-o", tmp_path)
    assert result.exit_code == 2 and "edges.csv is a result of `irm schema sample`" in result.stderr
    assert contents(tmp_path) == before


def test_another_commands_run_goes_only_when_insisted_on_and_then_whole(fitted, run_irm):
    before, infer = contents(fitted), ("infer", "blicket", "a+", "--no-report", "-o", fitted)
    assert run_irm(*infer).exit_code == 2 and contents(fitted) == before
    assert run_irm(*infer, "--overwrite").exit_code == 0
    assert not {"fit.npz", "schema.toml"} & set(contents(fitted))
    assert run_irm(*FIT, "-o", fitted).exit_code == 2


def test_resume_keeps_hand_edits(fitted, run_irm):
    with (fitted / "schema.toml").open("a") as file:
        file.write("# mine\n")
    before, resume = contents(fitted), ("resume", fitted, "--draws", 1, "--no-report")
    result = run_irm(*resume)
    assert result.exit_code == 2 and "schema.toml has been edited" in result.stderr
    with pytest.raises(irm.InputError, match="edited"):
        irm.load(fitted).save(fitted, report=False)
    assert contents(fitted) == before
    assert run_irm(*resume, "--overwrite").exit_code == run_irm(*resume).exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        "export {fit} {to}.toml",
        "export {fit} {to}.graphml",
        "schema show disease --plot {to}.svg",
        "support 4/10 1/10 --plot {to}.svg",
    ],
)
def test_a_single_file(line, fitted, tmp_path, run_irm):
    words = [word.format(fit=fitted, to=tmp_path / "one") for word in line.split()]
    Path(words[-1]).write_text("mine")
    assert run_irm(*words).exit_code == 2 and Path(words[-1]).read_text() == "mine"
    assert run_irm(*words, "--overwrite").exit_code == run_irm(*words).exit_code == 0


def test_exports_leave_each_other_alone(tmp_path):
    irm.Schema.load("G1").save(tmp_path / "a.toml")
    irm.Schema.load("G2").save(tmp_path / "b.toml")
    irm.Schema.load("G3").save(tmp_path / "b.toml")
    assert [irm.Schema.load(tmp_path / f"{n}.toml").name for n in "ab"] == ["G1", "G3"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_interrupted_fit_is_kept_beside_a_finished_one(fitted, overwrite, run_irm):
    before, whole = contents(fitted), irm.fit("karate", draws=5, chains=1, seed=7)
    stopped = replace(whole._posterior.run, interrupted=True)
    partial = replace(whole, _posterior=replace(whole._posterior, run=stopped))
    partial.save(fitted, False, overwrite)
    assert contents(fitted).items() > before.items()
    irm.load(fitted).save(fitted, report=False)  # another run's checkpoint stays
    assert run_irm("resume", fitted, "--no-report").exit_code == 0
    assert irm.load(fitted).seed == 7 and not (fitted / "checkpoint.npz").exists()


def test_an_interrupted_run_replaces_only_an_interrupted_one(tmp_path):
    for text, finished in (("1", False), ("2", False), ("3", True), ("4", False), ("5", False)):
        save(tmp_path, {"a": text}, finished=finished)
    assert [contents(tmp_path)[name] for name in ("a", "interrupted/a")] == [b"3", b"5"]


@pytest.mark.parametrize("locked", ["a", "c", ".irm-files"])
def test_a_file_that_cannot_be_replaced_changes_nothing(locked, tmp_path, monkeypatch):
    save(tmp_path, {"a": "1", "c": "1", "stale": "1"})
    before, move = contents(tmp_path), os.replace

    def refuse(source, target):
        if target == tmp_path / locked:
            raise PermissionError(13, "Permission denied")
        move(source, target)

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(irm.InputError, match=f"Cannot replace .*{locked}: Permission"):
        save(tmp_path, {"a": "2", "b/b": "2", "c": "2"})
    assert contents(tmp_path) == before and not (tmp_path / "b").exists()


KILLED = """
import os, sys
from irm.output import saving
move = os.replace
os.replace = lambda source, target: os._exit(9) if target.name == "b" else move(source, target)
with saving(sys.argv[1], "toy") as draft:
    for name in "ab":
        (draft / name).write_text("2")
"""


def test_a_killed_runs_draft_is_undone_and_a_live_one_is_not(tmp_path):
    save(tmp_path, {"a": "1", "b": "1"})
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == 9
    assert (tmp_path / "a").read_text() == "2"
    (tmp_path / ".irm-draft-older").mkdir()
    check_free(tmp_path, "toy", ["a", "b"])
    assert contents(tmp_path) == before and not list(tmp_path.glob(".irm-draft*"))
    with saving(tmp_path, "other") as draft:
        (draft / "c").write_text("3")
        save(tmp_path, {"a": "4"})
    assert [contents(tmp_path)[name] for name in "ac"] == [b"4", b"3"]


def test_a_folder_of_format_1_resumes_and_keeps_its_schema(tmp_path, run_irm):
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    mine = (folder / "schema.toml").read_text() + "# mine\n"
    (folder / "schema.toml").write_text(mine)
    assert run_irm("infer", "blicket", "a+", "-o", folder).exit_code == 2
    for _ in range(2):
        assert run_irm("resume", folder, "--draws", 1, "--no-report").exit_code == 0
    assert [path.read_text() for path in folder.glob("schema.*.toml")] == [mine]
