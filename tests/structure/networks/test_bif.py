"""Other programs load `network.bif`, whatever the names, and find the same distribution."""

import re

import numpy as np
import pandas as pd
import pytest

import irm

NAMES = ["heart rate", "Sepal.Length", "table", "table1", "Table1", "1e5", "Søren", "東京", "大阪"]
NAMES += ["heart_rate", "=1+1", "a//b", 'a"b \\', "my variable", "constant"]
STATES = [("0.5", "1.5"), ("-1", "1"), ("<5", ">5"), ("None", "(0, 1]"), ("default", "type")]
STATES += [("Aa", "aa"), ("vegetable2", "a-b.c"), ("é", "è"), ("a b", "a_b")]


@pytest.mark.parametrize("likelihood", ["table", "noisy-or"])
def test_pgmpy_and_pyagrum_load_it(likelihood, tmp_path):
    import pyagrum
    from pgmpy.readwrite import BIFReader

    flips = np.random.default_rng(0).random((300, len(NAMES))) < [0.5] + [0.15] * 14
    codes = flips.cumsum(axis=1) % 2
    states = dict(zip(NAMES, STATES * 2, strict=False))
    rows = pd.DataFrame({n: np.array(states[n])[c] for n, c in zip(NAMES, codes.T, strict=True)})
    rows["constant"] = "no"
    present = {name: states[name][1] for name in NAMES[:-1]} if likelihood == "noisy-or" else None
    options = {"required": [("constant", "table")], "seed": 0, "chains": 1, "draws": 3, "jobs": 1}
    found = irm.learn_structure(rows, likelihood=likelihood, present=present, **options)
    found.save(tmp_path, report=False)

    changed = pd.read_csv(tmp_path / "bif_names.csv", dtype=str, keep_default_na=False)
    word = {(name.lstrip("'"), state): bif for name, state, bif in changed.to_numpy()}
    assert word["heart rate", ""] == "heart_rate_2" and word["table", "<5"] == "lt_5"
    assert not {("heart_rate", ""), ("Sepal.Length", "-1"), ("Table1", "")} & word.keys()
    ours = found.to_network().score(rows[:5])
    pgmpy = BIFReader(str(tmp_path / "network.bif")).get_model()
    agrum = pyagrum.loadBN(str(tmp_path / "network.bif"))
    assert pgmpy.check_model() and len(pgmpy.edges) == agrum.sizeArcs() == len(found.graph) > 10
    # bnlearn finds a table's variable with \w+.
    assert all(re.fullmatch(r"\w+", name, re.ASCII) for name in agrum.names())
    for row, expected in zip(rows.to_dict("records"), np.exp(ours), strict=False):
        case = {word.get((n, ""), n): word.get((n, state), state) for n, state in row.items()}
        chances = [cpd.get_value(**{n: case[n] for n in cpd.variables}) for cpd in pgmpy.cpds]
        assert np.prod(chances) == pytest.approx(expected)
        instance = agrum.completeInstantiation()
        instance.fromdict(case)
        assert agrum.jointProbability(instance) == pytest.approx(expected, rel=1e-5)


def test_plain_names_stay_and_tables_are_posterior_means(tmp_path):
    rows = pd.DataFrame({"a": list("xxxy"), "b": list("uuvv")})
    found = irm.learn_structure(rows, required=[("a", "b")], sample_size=4, exact=True)
    found.save(tmp_path, report=False)
    assert "  (x) 0.6, 0.4;\n" in found.to_bif() and not (tmp_path / "bif_names.csv").exists()
