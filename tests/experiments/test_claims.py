"""Each claim fails on a result that does not bear it out."""

import sys

import numpy as np
import pandas as pd

import irm
from irm.api import experiments


def script(name):
    return sys.modules[experiments.load(name).__module__]


def test_noise_counts_against_no_harm():
    no_harm, baseline = script("schema-transfer").no_harm, pd.Series([50.0] * 10)
    assert no_harm(baseline + [2, 0] * 5, baseline).held
    assert not no_harm(baseline + [21, -19] * 5, baseline).held
    assert not no_harm(baseline + 6, baseline).held
    assert not no_harm(baseline[:1], baseline[:1]).held


def test_three_stages_must_be_the_usual_path():
    figure7 = script("figure7")
    three, two = [figure7.THREE_STAGES], ["1 → 4"]
    assert figure7.three_stages(pd.Series(three * 251 + two * 249)).held
    assert not figure7.three_stages(pd.Series(three * 250 + two * 250)).held


def test_pure_classes_of_one_bear_out_nothing():
    kemp, labels = script("alyawarra")._kemp, np.arange(24) % 4

    def held(classes, labels=labels, least=0.95):
        return kemp.labels_claim("", pd.crosstab(classes, labels), least).held

    assert held(labels) and held(np.arange(24) % 12)
    assert not held(np.arange(24)) and not held(labels // 2)
    assert not held(np.zeros(24), labels > 0, least=0.5)
    assert kemp.told_by_classmates(pd.DataFrame([[3, 1], [2, 1], [0, 1]])) == 3 / 8


def test_learning_curves_rise_and_their_claims_can_fail():
    finding = irm.reproduce("learning-curves", seed=0, jobs=1, objects=7, tests=(6,), worlds=2)
    g1 = finding.table.query("schema == 'G1' and policy == 'chosen'")
    assert g1["surprise"].is_monotonic_decreasing and g1["adjusted_rand"].iloc[-1] == 1
    least = finding.table.groupby("schema")["least_surprise"].mean()
    assert least.tolist() == [0, 0, 0.25, 0.5, 0.5]
    for reading in ("a coin for each direction", "one coin for a pair"):
        assert sum(reading in claim.text for claim in finding.claims) == 1
    assert not any(claim.held for claim in finding.claims if "Under G1" in claim.text)
