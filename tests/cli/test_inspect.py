import json


def test_inspect(run_irm, tmp_path):
    (tmp_path / "e.csv").write_text("source,target\na,b\nb,c\na,c\n")
    (tmp_path / "n.csv").write_text("node\nd\nc\nb\na\n")
    arguments = ["inspect", tmp_path / "e.csv", "--undirected", "--nodes", tmp_path / "n.csv"]
    result = run_irm(*arguments, "--json")
    summary = json.loads(result.stdout)
    assert [summary[key] for key in ("nodes", "links", "missing", "directed")] == [4, 3, 0, False]
    assert result.stderr == summary["description"] + "\n"
    assert "domain node: 4 nodes: 'd', 'c', 'b', 'a'" in run_irm(*arguments).stdout


def test_a_missing_file(run_irm):
    result = run_irm("inspect", "no-such.csv")
    assert (result.exit_code, result.stderr) == (
        2,
        "Error: no-such.csv: no such file or data set.\n",
    )


def test_datasets(run_irm, tmp_path):
    assert "alyawarra" in run_irm("datasets").stdout
    assert "Zachary" in run_irm("datasets", "karate", "-o", tmp_path).stdout
    assert "links    78" in run_irm("inspect", tmp_path / "data.graphml").stdout
    assert (tmp_path / "labels.csv").read_text().startswith("node,label\n0,Mr. Hi\n")
