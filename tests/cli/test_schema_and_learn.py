import io
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import irm

DOCS = Path(__file__).parents[2] / "docs"


def test_a_sampled_graph_scores_and_parses_as_in_python(run_irm, tmp_path):
    sizes = ["--size", "A=3", "--size", "B=2"]
    assert run_irm("schema", "sample", "G2", *sizes, "--seed", 0, "-o", tmp_path).exit_code == 0
    graph = tmp_path / "edges.csv"
    score = json.loads(run_irm("schema", "score", "G2", graph, "--json").stdout)
    schema = irm.Schema.load("G2")
    assert score["log_probability"] == pytest.approx(schema.score(schema.sample([3, 2])))
    given = ["--classes", tmp_path / "nodes.csv", "--json"]
    parse = json.loads(run_irm("schema", "parse", "G1", graph, *given).stdout)
    assert {source[0] for source, _ in parse["ungrammatical"]} == {"B"}
    table = pd.read_csv(io.StringIO(run_irm("schema", "compare", graph).stdout))
    assert table["schema"][0] == "G2"


@pytest.mark.parametrize(
    "arguments",
    [
        "schema show nothing",
        "schema sample disease --size B=many",
        "schema sample essentialist --size E=2",
        "schema sample disease --rows 5",
        "schema sample disease --rows 5 --power B=x -o out",
        "learn absent.csv -o out",
    ],
)
def test_a_mistake_exits_2(run_irm, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run_irm(*arguments.split())
    assert result.exit_code == 2 and "Error: " in result.stderr


def test_results_never_replace_the_schema_that_was_given(run_irm, tmp_path):
    irm.Schema.load("disease").save(tmp_path / "schema.toml")
    (tmp_path / "rows.csv").write_text("a,b\n0,1\n1,0\n")
    result = run_irm("learn", tmp_path / "rows.csv", "--schema", tmp_path, "-o", tmp_path)
    assert result.exit_code == 2 and "would replace" in result.stderr


@pytest.mark.parametrize("page", ["schemas.md", "structure.md"])
def test_the_examples_in_the_docs_run(run_irm, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {"irm": irm})
        elif language == "toml":
            Path("mine.toml").write_text(code)
            assert irm.Schema.load("mine.toml").classes
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            result = run_irm(*shlex.split(line, comments=True)[1:])
            assert result.exit_code == 0, (line, result.stderr)
    if page == "structure.md":
        assert list(pd.read_csv("learned/edges.csv")) == ["source", "target", "probability"]
        assert list(pd.read_csv("learned/graph.csv")) == ["source", "target"]
