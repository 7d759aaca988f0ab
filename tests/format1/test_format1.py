"""Files that commit 3c1cfdc wrote, with what it predicted from them. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

import irm

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


def stored(folder):
    return pytest.mark.parametrize("path", sorted((HERE / folder).iterdir()), ids=lambda p: p.stem)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fit_opens_predicts_the_same_and_resumes(name, tmp_path):
    expected, fit = EXPECTED[name], irm.load(HERE / "fits" / f"{name}.npz")
    fit.save(tmp_path, report=False)
    for opened in fit, irm.load(tmp_path):
        assert list(map(str, opened.classes["node"])) == expected["nodes"]
        assert opened.classes["class"].tolist() == expected["classes"]
        predicted = opened.predict(list(map(tuple, expected["pairs"])), expected["relation"])
        for column, values in expected["predicted"].items():
            assert predicted[column].tolist() == pytest.approx(values, rel=1e-9)
    longer = irm.resume(fit, draws=30)
    assert longer.diagnostics.draws == 45
    assert (
        longer._posterior.job.model == fit._posterior.job.model
        and not fit._posterior.job.model.robust
    )
    # Under another model the log joint would sit at another level.
    trace = longer._posterior.run.trace("log_joint")
    assert abs(trace[:, 15:].mean() - trace[:, :15].mean()) < 2 * trace[:, 15:].std()


def test_a_fit_of_six_nodes_opens():
    fit = irm.load(HERE / "fits" / "six-nodes.npz")
    assert fit.classes["node"].tolist() == list("adefbc")
    assert fit.classes["class"].tolist() == [1, 2, 2, 2, 1, 1]
    assert irm.resume(fit, draws=2).diagnostics.draws == 12


@stored("checkpoints")
def test_a_checkpoint_runs_to_its_planned_end(path, tmp_path):
    shutil.copy(path, tmp_path / "checkpoint.npz")
    fit, earlier = irm.resume(tmp_path), irm.load(HERE / "fits" / path.name)
    assert fit.diagnostics.draws == 30 and fit._posterior.job.model == earlier._posterior.job.model
    assert (
        fit._posterior.run.trace("log_joint")[:, :15] == earlier._posterior.run.trace("log_joint")
    ).all()


@stored("schemas")
def test_a_schema_opens_whole(path, tmp_path):
    schema = irm.Schema.load(path)
    assert len(schema.arcs)
    schema.save(tmp_path / path.name)
    assert irm.Schema.load(tmp_path / path.name).arcs.equals(schema.arcs)


@stored("theories")
def test_a_theory_opens(path):
    assert irm.Theory.load(path).laws
