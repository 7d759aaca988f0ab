import json
import subprocess
import sys

import pandas as pd
import pytest

import irm
from irm.bundled import bundled


def test_shorthand_prints_each_trial_and_the_end(run_irm):
    text = run_irm("infer", "blicket", "ab+", "ab+", "a+", "--set", "beta=1/6").stdout
    assert "0      prior            0.1667           0.1667" in text
    assert "Has(blicket, b)  0.2564" in text


def test_rival_theories_as_json(run_irm):
    line = "infer blicket-deterministic 3a+ b- b+ --versus blicket --theory-prior 99,1 --json"
    text = run_irm(*line.split()).stdout
    found = json.loads(text)
    assert [row["probability"] for row in found["theories"]] == [0, 1] and "NaN" not in text
    assert found["facts"][1]["probability"] == pytest.approx(0.3127, abs=1e-4)
    assert found["refutations"][0].startswith("Trial 5")


def test_saving_keeps_text_as_text_and_drops_stale_tables(run_irm, tmp_path):
    (tmp_path / "t.csv").write_text("blocks,active\n<b>x</b>+$a$,yes\n=1,?\n")
    folder = tmp_path / "out"
    run_irm("infer", "blicket", tmp_path / "t.csv", "-o", folder, "--set", "beta=uniform")
    assert "<b>x" not in (folder / "report.html").read_text(encoding="utf-8")
    assert "'=1 -> ?" in (folder / "history.csv").read_text()
    assert pd.read_csv(folder / "parameters.csv")["parameter"].tolist() == ["beta"]
    run_irm("infer", "blicket", "a+", "-o", folder, "--no-report")
    assert not (folder / "parameters.csv").exists() and not (folder / "report.html").exists()


@pytest.mark.parametrize("name", irm.Theory.built_in())
def test_a_copied_theory_reads_its_own_simulated_trials(name, run_irm, tmp_path):
    assert name in run_irm("infer").stdout and "Laws" in run_irm("infer", name).stdout
    theory, trials = tmp_path / "copy.toml", tmp_path / "trials.csv"
    theory.write_text(run_irm("infer", name, "--toml").stdout)
    cast = ["--entities", "Block=a,b,c"] + ["--entities", "Machine=2"] * (name == "machines")
    trials.write_text(
        run_irm("infer", theory, "--simulate", 9, "--seed", 0, "--set", "contact=0.5", *cast).stdout
    )
    assert "Facts after" in run_irm("infer", theory, trials, *cast).stdout


@pytest.mark.parametrize(
    ("theory", "line"),
    [("blickets", "0.4338"), ("machines", "0.9022"), ("lights", "trial 6: Lit(d)  1.0000")],
)
def test_the_example_files(theory, line, run_irm):
    trials = bundled("datasets") / f"trials-{theory}.csv"
    assert line in run_irm("infer", theory.replace("blickets", "blicket"), trials).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("blickit a+", "nor a built-in theory"),
        ("blicket a+ b", "'b' is not a trial"),
        ("blicket missing.csv", "missing.csv"),
        ("blicket-deterministic a+ a-", "Trial 2"),
        ("blicket a+ --set alpha=1", "no parameter 'alpha'"),
        ("blicket a+ --set beta", "NAME=VALUE"),
        ("blicket a+ --entities Block=b,c", "no Block 'a'"),
        ("blicket a+ --theory-prior 1,2", "prior over theories"),
        ("lights a+", "needs a table"),
    ],
)
def test_mistakes_exit_2(line, message, run_irm):
    result = run_irm("infer", *line.split())
    assert result.exit_code == 2 and message in result.stderr


def test_exact_inference_and_support_load_neither_compiler_nor_plots():
    code = (
        "import irm, sys; str(irm.infer('blicket', 'a+')); str(irm.causal_support(1, 2, 0, 2)); "
        "print({'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"set()"
    )
