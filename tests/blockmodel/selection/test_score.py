"""What `irm score` reports."""

import json

import numpy as np
import pytest

import irm
from irm.blockmodel.selection.heldout import average_precision


def test_average_precision_is_the_area_under_the_curve():
    rng = np.random.default_rng(0)
    scores = rng.integers(8, size=200) / 8
    linked = rng.random(200) < scores
    area = sum(
        linked[scores >= cut].mean() * linked[scores == cut].sum() / linked.sum()
        for cut in set(scores)
    )
    assert average_precision(scores, linked) == pytest.approx(area)
    assert average_precision(0 * scores, linked) == pytest.approx(linked.mean())


def test_the_default_is_marked_and_a_fit_is_scored(run_irm, tmp_path):
    data = irm.score("karate", seed=0, draws=10)
    chosen = irm.fit("karate", seed=0, draws=2).summary["settings"]["degree_corrected"]
    assert data["default"].tolist() == [not chosen, chosen] and "fitted" not in data
    assert data["auprc"].between(0.3, 1).all()
    irm.fit("karate", seed=0, draws=2, degree_corrected=not chosen).save(tmp_path, report=False)
    rows = json.loads(run_irm("score", tmp_path, "--draws", 10, "--json").stdout)
    assert [row["log_loss"] for row in rows] == pytest.approx(data["log_loss"].tolist())
    assert [(row["default"], row["fitted"]) for row in rows][chosen] == (True, False)
    shown = run_irm("score", tmp_path, "--draws", 10).stdout
    assert "* The model that irm fit would choose" in shown and "+ The fit's own" in shown


def test_categories_are_scored_one_against_the_rest():
    cells = np.array(["a", "b", "c"])[np.add.outer(np.arange(30), np.arange(20)) % 3]
    (row,) = irm.score(cells, seed=0, draws=10, layout="matrix").itertuples()
    assert row.auc == row.auprc == 1 and row.log_loss < 0.1
    assert row.one_class_log_loss == pytest.approx(np.log(3), abs=0.05)
