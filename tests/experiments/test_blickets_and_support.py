"""The published figures, against values from separate exact calculations."""

import numpy as np
import pandas as pd
import pytest

import irm


def close(values):
    return pytest.approx(values, abs=5.1e-5, nan_ok=True)


def test_table1(tmp_path):
    finding = irm.reproduce("table1", tmp_path)
    table = pd.read_csv(tmp_path / "table1.csv")
    assert list(table) == ["condition", "theory", "block", "probability"]
    found = table.groupby("theory")["probability"].agg(list)
    assert found["probabilistic"] == close(
        [0.9873, 0.0655, 0.9974, 0.8055, 0.1346, 0.8951, 0.9340, 0.4121]
        + [0.8198, 0.9764, 0.9139, 0.2564, 0.9844, 0.8579]
    )
    assert found["deterministic"] == close(
        [1, 0, np.nan, np.nan, 0, 1, 1, 1 / 3, 1, 1, 1, 1 / 6, 1, 5 / 6]
    )
    assert all(claim.held for claim in finding.claims)
    assert "trial 5 is impossible" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert not irm.reproduce("table1", epsilon=0.3).claims[0].held


def test_figure12():
    finding = irm.reproduce("figure12")
    found = finding.table.groupby("condition")["probability"].agg(list)
    assert found["rare"] == close([0.19, 0.19, 0.5525, 0.5525, 1, 0.19])
    assert found["common"] == close([0.78, 0.78, 0.8197, 0.8197, 1, 0.78])
    assert found["ambiguous"][-3:] == close([0.8666, 0.2980, 0.2980])
    assert all(claim.held for claim in finding.claims)


def test_figure13():
    finding = irm.reproduce("figure13")
    assert finding.table["deterministic"].tolist() == close([0.9889, 0.9915, 0.9924, 0.9928, 0, 0])
    assert finding.table["b"].tolist() == close([0.3333, 0.3333, 0.3333, 0.0003, 0.3127, 0.8055])
    assert [claim.held for claim in finding.claims] == [True, True, True, False, True]


def test_causal_support():
    finding = irm.reproduce("causal-support")
    scores = finding.tables["correlations"]
    # Delta P, power, chi-square, support: Buehner generative, preventive, then Lober and Shanks.
    rescaled = [0.889, 0.881, 0.889, 0.968, 0.800, 0.912, 0.790, 0.922, 0.834, 0.865, 0.830, 0.846]
    raw = [0.889, 0.881, 0.860, 0.938, 0.800, 0.906, 0.761, 0.868]
    assert scores["r_rescaled"].tolist() == pytest.approx(rescaled, abs=5.1e-4)
    assert scores["r"][:8].tolist() == pytest.approx(raw, abs=5.1e-4)
    assert [claim.held for claim in finding.claims] == [True] * 6 + [False]
