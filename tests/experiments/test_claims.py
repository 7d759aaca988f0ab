"""Each claim fails on a result that does not bear it out."""

import sys

import pandas as pd

from irm.api import experiments


def script(name):
    return sys.modules[experiments.load(name).__module__]


def test_noise_counts_against_no_harm():
    no_harm, baseline = script("schema-transfer").no_harm, pd.Series([50.0] * 10)
    assert no_harm(baseline + [2, 0] * 5, baseline).held
    assert not no_harm(baseline + [21, -19] * 5, baseline).held
    assert not no_harm(baseline + 6, baseline).held
    assert not no_harm(baseline[:1], baseline[:1]).held
