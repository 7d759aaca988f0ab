import io
import json

import networkx as nx
import pandas as pd
import pytest


@pytest.fixture
def fitted(tmp_path, run_irm):
    rows = [f"a{i},b{j},{kind}" for i in range(6) for j in range(5) for kind in ("likes", "helps")]
    (tmp_path / "edges.csv").write_text("\n".join(["source,target,relation", *rows, "b0,a0,fears"]))
    result = run_irm(
        "fit", tmp_path / "edges.csv", "-o", tmp_path / "out", "--no-report", "--seed", 0
    )
    assert result.exit_code == 0 and result.stderr.count("Read ") == 1
    return tmp_path / "out"


def test_fit_writes_its_files_and_records_a_seed(tmp_path, run_irm):
    assert run_irm("fit", "karate", "-o", tmp_path, "--draws", 7, "--chains", 2).exit_code == 0
    names = {
        "classes.csv",
        "levels.csv",
        "links.csv",
        "schema.toml",
        "summary.json",
        "fit.npz",
        "report.html",
    }
    assert {path.name for path in tmp_path.iterdir()} == names | {".irm-files"}
    summary, first = (
        json.loads((tmp_path / "summary.json").read_text()),
        (tmp_path / "classes.csv").read_text(),
    )
    assert set(summary["cpu_seconds"]) == {"read", "compile", "fit", "write"}
    assert (summary["converged"], summary["diagnostics"]["draws"]) == (False, 7)
    run_irm(
        "fit",
        "karate",
        "-o",
        tmp_path,
        "--draws",
        7,
        "--chains",
        2,
        "--seed",
        summary["seed"],
        "--no-report",
    )
    assert (tmp_path / "classes.csv").read_text() == first
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(("command", "name"), [("fit", "links.csv"), ("learn", "edges.csv")])
def test_results_never_overwrite_the_users_own_file(command, name, tmp_path, run_irm):
    (tmp_path / name).write_text("source,target\na,b\nb,a\n")
    result = run_irm(command, tmp_path / name, "-o", tmp_path)
    assert result.exit_code == 2 and name in result.stderr
    assert (tmp_path / name).read_text() == "source,target\na,b\nb,a\n"


def test_predict_keeps_rows_and_order(fitted, tmp_path, run_irm):
    (tmp_path / "pairs.csv").write_text("source,target\nb1,a1\na1,b1\nb1,a1\n")
    result = run_irm("predict", fitted, tmp_path / "pairs.csv", "--relation", "likes")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table) == ["source", "target", "probability"]
    assert table["probability"].round().tolist() == [0, 1, 0]


def test_export(fitted, tmp_path, run_irm):
    for name, more in (("g.graphml", []), ("s.toml", ["--relation", "likes"]), ("p.png", [])):
        assert run_irm("export", fitted, tmp_path / name, *more).exit_code == 0
    classes = nx.get_node_attributes(nx.read_graphml(tmp_path / "g.graphml"), "class")
    assert classes["a1"] == classes["a2"] != classes["b1"]
    assert "necessary" in (tmp_path / "s.toml").read_text()
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_evidence_prints_json(run_irm, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,c\nb,c\n")
    result = run_irm("evidence", tmp_path / "edges.csv", "--alpha", 1, "--beta", 1, 1, "--json")
    found = json.loads(result.stdout)
    assert found["evidence"] == pytest.approx(-0.0383, abs=1e-4) and found["standard_error"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit {tmp}/empty.csv -o {tmp}/new", "empty.csv"),
        ("fit karate -o {tmp}/empty.csv/below", "Cannot write"),
        ("fit karate -o {tmp}/new --alpha -1", "alpha"),
        ("predict {tmp} {tmp}/pairs.csv", "no saved fit"),
        ("predict {fit} {tmp}/pairs.csv --relation likes", "line 2"),
        ("compare {fit} karate", "none of the fit's nodes"),
        ("export {fit} {tmp}/x.doc", "must end in"),
        ("export {fit} {tmp}/x.toml --relation hates", "hates"),
        ("score karate --fraction 0.6 --folds 2", "fraction"),
        ("evidence karate --method exact", "9 nodes"),
    ],
)
def test_mistakes_exit_2_with_one_message(arguments, cause, fitted, tmp_path, run_irm):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "pairs.csv").write_text("source,target\na1,B1\n")
    result = run_irm(*(word.format(tmp=tmp_path, fit=fitted) for word in arguments.split()))
    assert result.exit_code == 2 and cause in result.stderr and result.stderr.count("Error") == 1
