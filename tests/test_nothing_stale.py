"""No result outlives the run that replaced it, and no work is lost unasked."""

from pathlib import Path

import pytest

import irm
from irm.output import saving, write_text

FAULTS = Path(__file__).parent / "faults"
QUICK = {"seed": 0, "chains": 1, "draws": 20, "jobs": 1}


def test_a_mean_curve_keeps_those_who_finished_early():
    found = irm.infer("blicket", FAULTS / "dropout.csv")
    (line,) = found.plot().axes[0].lines
    assert line.get_ydata()[-1] == pytest.approx(0.68, abs=0.005)
    last = irm.infer("blicket", FAULTS / "dropout.csv", by_trial=False)
    assert last.plot().axes[0].patches[0].get_width() == pytest.approx(line.get_ydata()[-1])


def test_so_does_the_mean_evidence(tmp_path):
    rows = ["early,a,b,1", "early,c,b,1", *(f"late,a,{n},{n % 2}" for n in range(6))]
    (tmp_path / "t.csv").write_text("\n".join(["participant,source,target,value", *rows]))
    found = irm.follow(tmp_path / "t.csv", seed=0, effort=0.05, jobs=1)
    figure = found.plot()
    (mean,) = (line for line in figure.axes[1].lines if line.get_gid() == "mean")
    assert mean.get_ydata()[-1] == pytest.approx(found.runs["evidence"].mean())
    assert [text.get_text() for text in figure.legends[0].texts] == ["early", "late", "mean of 2"]


def test_a_system_answers_from_the_run_that_replaced_it(tmp_path):
    given = QUICK | {"required": [("x", "y")]}
    irm.learn_structure(FAULTS / "north.csv", **given).save(tmp_path / "north-corrected", False)
    both = irm.learn_structure([FAULTS / "north-corrected.csv", FAULTS / "south.csv"], **given)
    both.save(tmp_path, report=False, overwrite=True)
    own = tmp_path / "north-corrected"
    assert not (own / "draws.npz").exists() and not (own / "schema.toml").exists()
    assert irm.load(own).joint is not None
    both.save(tmp_path, report=False)


def write(folder, command, *names):
    with saving(folder, command, overwrite=True) as draft:
        for name in names:
            write_text(draft / name, command + str(names))


def test_a_run_in_a_systems_folder_displaces_that_systems_tables(tmp_path):
    write(tmp_path, "learn", "summary.json", "a/summary.json", "a/powers.csv", "b/powers.csv")
    write(tmp_path / "a", "learn", "summary.json")
    assert [path.parent.name for path in tmp_path.rglob("powers.csv")] == ["b"]


def test_draws_go_even_where_their_record_is_lost(tmp_path):
    write(tmp_path, "fit", "summary.json", "fit.npz")
    (tmp_path / ".irm-files").unlink()
    write(tmp_path, "learn", "summary.json", "draws.npz")
    assert not (tmp_path / "fit.npz").exists()


def test_names_are_not_replaced_unasked(run_irm, tmp_path):
    fit = irm.fit("karate", degree_corrected=False, **QUICK)
    fit.save(tmp_path, report=False)
    assert run_irm("name", tmp_path, "1=teachers").exit_code == 0
    again = run_irm("fit", "karate", "-o", tmp_path)
    assert again.exit_code == 2 and "teachers" in again.stderr and "--overwrite" in again.stderr
    with pytest.raises(irm.InputError, match="teachers"):
        fit.save(tmp_path, report=False)
    for name in ("1=pupils", "1=", "1=teachers"):
        assert run_irm("name", tmp_path, name).exit_code == 0
    fit.save(tmp_path, report=False, overwrite=True)
    assert "name" not in irm.load(tmp_path).members()


@pytest.mark.parametrize(
    ("run", "first", "second"),
    [
        (irm.learn_structure, FAULTS / "north.csv", FAULTS / "south.csv"),
        (irm.fit, FAULTS / "nominations.csv", FAULTS / "club.dl"),
    ],
)
def test_a_checkpoint_is_cleared_only_by_its_own_run(tmp_path, run, first, second):
    own = run(first, checkpoint=tmp_path, checkpoint_seconds=0, **QUICK)
    run(second, **QUICK | {"draws": 60}).save(tmp_path, report=False)
    assert (tmp_path / "checkpoint.npz").exists()
    own.save(tmp_path, report=False)
    assert not (tmp_path / "checkpoint.npz").exists()
