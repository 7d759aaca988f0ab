"""A learned network loads, resumes and checkpoints as a fit does."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import irm

WORLD = irm.Schema.load("disease").sample([1, 2, 2], seed=1, link_probability=0.8)
ROWS = irm.sample_observations(WORLD, 40, seed=0, background=0.3)
GAPS = ROWS.astype(object).mask(np.random.default_rng(0).random(ROWS.shape) < 0.1)
SHORT = {"seed": 3, "chains": 2, "jobs": 1}


@pytest.mark.parametrize(
    "settings",
    [
        {"beta": (1, 2), "required": [("B1", "D1")]},
        {"likelihood": "noisy-or", "schema": "disease", "classes": {"B1": "B"}},
    ],
)
def test_saving_and_resuming_gives_the_draws_of_one_long_run(settings, tmp_path, run_irm):
    whole = irm.learn_structure(GAPS, draws=50, **SHORT, **settings)
    half = irm.learn_structure(GAPS, draws=25, **SHORT, **settings)
    half.save(tmp_path, report=False)
    loaded = irm.load(tmp_path)
    assert loaded.edges.equals(half.edges) and loaded.classes.equals(half.classes)
    assert loaded.settings == half.settings and repr(loaded) == repr(half)
    assert run_irm("resume", tmp_path, "--draws", 25, "--no-report").exit_code == 0
    for longer in (irm.load(tmp_path), irm.resume(half, draws=25)):
        assert (longer.run.trace("log_joint") == whole.run.trace("log_joint")).all()


def test_a_checkpoint_is_taken_up_only_by_the_same_call(tmp_path, run_irm):
    options = {"draws": 30, "checkpoint": tmp_path / "a", "checkpoint_seconds": 0, **SHORT}
    whole = irm.learn_structure(ROWS, **options)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with pytest.raises(irm.InputError, match="unfinished"):
        irm.load(tmp_path / "a")
    with pytest.raises(irm.InputError, match="other data or settings"):
        irm.learn_structure(ROWS[1:], **options)
    with pytest.raises(irm.InputError, match="irm learn"):
        irm.fit("karate", checkpoint=tmp_path / "a")
    assert irm.learn_structure(ROWS, **options | {"seed": None}).edges.equals(whole.edges)
    assert run_irm("resume", tmp_path / "b", "--no-report").exit_code == 0
    assert irm.load(tmp_path / "b").edges.equals(whole.edges)
    assert not (tmp_path / "b" / "checkpoint.npz").exists()


def test_an_interrupted_run_is_kept_beside_an_exact_one(tmp_path):
    exact = irm.learn_structure(ROWS.iloc[:, :3], exact=True)
    exact.save(tmp_path, report=False)
    with pytest.raises(irm.InputError, match="exact"):
        irm.resume(tmp_path)
    found = irm.learn_structure(ROWS, draws=5, **SHORT)
    replace(found, run=replace(found.run, interrupted=True)).save(tmp_path, report=False)
    assert irm.load(tmp_path).edges.equals(exact.edges)
    assert irm.resume(tmp_path).edges.equals(found.edges)


def test_the_monte_carlo_error_is_the_spread_between_seeds():
    rows = np.random.default_rng(0).integers(2, size=(12, 4))
    table = pd.DataFrame(rows, columns=list("abcd"))
    runs = [irm.learn_structure(table, seed=s, chains=2, draws=16, jobs=1) for s in range(12)]
    found = pd.concat(run.edge_errors for run in runs).groupby(["source", "target"])
    assert 0.7 < found["error"].mean().mean() / found["probability"].std().mean() < 1.6
    assert not irm.learn_structure(table, exact=True).edge_errors["error"].any()
