"""Files that commit 7c28b74 wrote, with what it read from them. Never regenerate them.

Each run has 2 chains of 12 draws, and each checkpoint plans for 24.
"""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import irm

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


def assert_holds(table, expected):
    """A later release may add columns."""
    expected = pd.DataFrame(**expected)
    found = json.loads(table[expected.columns].to_json(orient="split", double_precision=12))
    found = pd.DataFrame(found["data"], columns=found["columns"])
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-6, atol=1e-9)


def recounted(levels, partitions):
    """Above level 1 the release matched classes wrongly, so those probabilities are counted anew.

    Each class of a stored draw goes to the stored class that holds most of its members.
    """
    table = pd.DataFrame(**levels)
    domains = table.loc[table["level"] == 1, "domain"].to_numpy()
    for (domain, _), rows in table[table["level"] > 1].groupby(["domain", "level"]):
        classes = rows["class"].to_numpy()
        agreeing = [
            [np.bincount(classes[draw == own]).argmax() for own in draw] == classes
            for draw in partitions[:, domains == domain]
        ]
        table.loc[rows.index, "probability"] = np.mean(agreeing, axis=0)
    return {"data": table.to_numpy(object).tolist(), "columns": list(table)}


@pytest.mark.parametrize("name", EXPECTED["fits"])
def test_a_fit_opens_predicts_the_same_and_resumes(name, tmp_path):
    expected, fit = EXPECTED["fits"][name], irm.load(HERE / "fits" / f"{name}.npz")
    fit.save(tmp_path, report=False)
    for opened in fit, irm.load(tmp_path):
        for table in filter(expected.get, ("classes", "links")):
            assert_holds(getattr(opened, table), expected[table])
        if expected.get("levels"):
            assert_holds(opened.levels, recounted(expected["levels"], opened.draws["partition"]))
        predicted = opened.predict(list(map(tuple, expected["pairs"])), expected["relation"])
        for column, values in expected["predicted"].items():
            assert predicted[column].tolist() == pytest.approx(values, rel=1e-9)
    longer = irm.resume(fit, draws=30)
    assert longer.diagnostics.draws == 42
    assert {key: longer.summary["settings"][key] for key in ("degree_corrected", "robust")} == {
        key: expected["settings"][key] for key in ("degree_corrected", "robust")
    }
    # Under another model the log joint would sit at another level.
    trace = longer.draws["log_joint"].reshape(2, 42)
    assert (trace[:, :12] == fit.draws["log_joint"].reshape(2, 12)).all()
    assert abs(trace[:, 12:].mean() - trace[:, :12].mean()) < 2 * trace[:, 12:].std()


@pytest.mark.parametrize("name", EXPECTED["learned"])
def test_a_learned_network_opens_and_resumes(name, tmp_path):
    learned = irm.load(HERE / "learned" / f"{name}.npz")
    learned.save(tmp_path, report=False)
    for opened in learned, irm.load(tmp_path):
        for table, expected in EXPECTED["learned"][name].items():
            assert_holds(getattr(opened, table), expected)
    if name == "exact":
        return
    longer = irm.resume(learned, draws=12)
    assert longer.diagnostics.draws == 24
    if name in ("gaussian", "mixed"):  # sampled afresh, under a likelihood that orients less
        assert {*map(frozenset, longer.graph.to_numpy())} == {
            *map(frozenset, learned.graph.to_numpy())
        }
        return
    # A state restored wrongly would lose the graph that the data supports.
    before, after = (
        posterior.edges.set_index([*posterior.edges.columns.drop("probability")])["probability"]
        for posterior in (learned, longer)
    )
    assert before.sub(after, fill_value=0).abs().sum() < 0.2 * before.sum()


@pytest.mark.parametrize("name", ["tables", "gaussian", "mixed", "noisy-or"])
def test_a_learned_network_still_gives_effects(name):
    learned = irm.load(HERE / "learned" / f"{name}.npz")
    assert learned.effect({"c": 1}, {"c": 0}, "d=high" if name == "tables" else "d").effect > 0


@pytest.mark.parametrize("path", sorted((HERE / "checkpoints").iterdir()), ids=lambda p: p.stem)
def test_a_checkpoint_runs_to_its_planned_end(path, tmp_path):
    shutil.copy(path, tmp_path / "checkpoint.npz")
    result = irm.resume(tmp_path)
    assert result.diagnostics.draws == 24 and not result.diagnostics.interrupted
    command, name = path.stem.split("-", 1)
    assert isinstance(result, irm.Fit) == (command == "fit")
    if command == "fit" and name != "early":
        earlier = irm.load(HERE / "fits" / f"{name}.npz").draws["partition"]
        np.testing.assert_equal(result.draws["partition"][result.draws["sweep"] <= 12], earlier)


@pytest.mark.parametrize("name", ["fit", "learn", "joint"])
def test_a_folder_resumes_in_place(name, tmp_path, run_irm):
    folder = shutil.copytree(HERE / "folders" / name, tmp_path / name)
    assert irm.load(folder).diagnostics.draws == 12 and len(irm.Schema.load(folder).arcs)
    assert run_irm("resume", folder, "--draws", 3, "--no-report").exit_code == 0
    assert irm.load(folder).diagnostics.draws == 15


def test_one_system_opens_from_its_own_folder():
    south = irm.load(HERE / "folders" / "joint" / "south")
    assert_holds(south.edges, EXPECTED["learned"]["one-of-joint"]["edges"])


def includes(whole, part):
    if isinstance(part, dict):
        return all(key in whole and includes(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(includes, whole, part))
    return whole == pytest.approx(part)


@pytest.mark.parametrize("name", EXPECTED["schemas"])
def test_a_schema_opens_whole(name):
    path = HERE / "schemas" / f"{name}.toml"
    schema, stored = irm.Schema.load(path), tomllib.loads(path.read_text(encoding="utf-8"))
    assert_holds(schema.arcs, EXPECTED["schemas"][name])
    del stored["format"]
    assert includes(tomllib.loads(schema.to_toml()), stored)


@pytest.mark.parametrize("name", ["gaussian", "mixed"])
def test_a_run_of_a_removed_likelihood_is_sampled_afresh_and_says_so(name, caplog):
    learned = irm.load(HERE / "learned" / f"{name}.npz")
    assert learned.settings["likelihood"] == name and len(learned.to_network().sample(5)) == 5
    with caplog.at_level("INFO", "irm"):
        assert irm.resume(learned, draws=1).settings["likelihood"] == "additive"
    assert "sampled afresh" in caplog.text
