"""The count of a type that cannot be seen, against a sum that is written another way."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import zeta

import irm
from irm.bundled import bundled

PAIRS = list(product("ab", ["red", "blue"]))
CROSSED, ONE_POWER = (1, 0, 0, 1), (1, 0, 1, 0)


def trials(outcomes, times=4):
    rows = [(m, b, seen, times) for (b, m), seen in zip(PAIRS, outcomes, strict=True)]
    return pd.DataFrame(rows, columns=["machine", "blocks", "active", "times"])


def summed(outcomes, most, epsilon=0.1, exponent=2, first_has_a=False):
    """Joint probabilities of the trials and each count, and of those and a's link to blue."""
    powers = Counter()
    for has_a, has_b, red, blue in product((0, 1), repeat=4):
        links = has_a * red, has_a * blue, has_b * red, has_b * blue
        powers[has_a, links] += (1 + (not has_a)) * (1 + (not has_b)) / 9 / 4
    networks, joint, linked = {(0, 0, 0, 0): 1.0}, [], 0
    for count in range(1, most + 1):
        grown = Counter()
        for (old, p), ((has_a, new), q) in product(networks.items(), powers.items()):
            given = 3 * has_a if first_has_a and count == 1 else 1
            grown[tuple(map(max, old, new))] += p * q * given
        networks = grown
        prior = (zeta(exponent, most) if count == most else count**-exponent) / zeta(exponent)
        joint.append(0)
        for links, p in networks.items():
            on = 1 - (1 - epsilon) * epsilon ** np.array(links, float)
            term = prior * p * np.prod(np.where(outcomes, on, 1 - on) ** 4)
            joint[-1] += term
            linked += term * links[1]
    return np.array(joint), linked


def theory(tmp_path, count):
    text = (bundled("schemas") / "machines.toml").read_text()
    (tmp_path / "mine.toml").write_text(text.replace("{ count = 2 }", f"{{ count = {count} }}"))
    return tmp_path / "mine.toml"


@pytest.mark.parametrize("given", [(), "Has(zap, a)"])
@pytest.mark.parametrize("outcomes", [CROSSED, ONE_POWER])
def test_enumeration_sums_over_the_count(tmp_path, outcomes, given):
    mine = theory(tmp_path, "{ power_law = 1.5, most = 3 }")
    result = irm.infer(mine, trials(outcomes), given=given, method="exact")
    joint, linked = summed(outcomes, 3, exponent=1.5, first_has_a=bool(given))
    assert result.counts["probability"].tolist() == pytest.approx(joint / joint.sum(), abs=1e-10)
    assert result.theories["log_evidence"][0] == pytest.approx(np.log(joint.sum()))
    assert result["Contact(a, blue) -> Active(blue)"] == pytest.approx(linked / joint.sum())
    assert result.probability("1 of Power", trial=0) == pytest.approx(1 / zeta(1.5))
    assert len(result.facts) == 4 * bool(given) and result["3 or more of Power"] > 0


@pytest.mark.parametrize(
    ("outcomes", "epsilon", "likeliest"), [(CROSSED, 0.1, 2), (CROSSED, 0, 2), (ONE_POWER, 0.1, 1)]
)
def test_sampling_finds_two_powers_only_where_one_will_not_do(outcomes, epsilon, likeliest):
    settings = {"entities": {"Power": "?"}, "parameters": {"epsilon": epsilon}, "jobs": 1}
    result = irm.infer("machines", trials(outcomes), seed=0, draws=300, **settings)
    counts, (joint, _) = result.counts, summed(outcomes, 100, epsilon)
    assert counts["count"][counts["probability"].idxmax()] == likeliest and result.converged
    expected, errors = np.r_[joint[:9], joint[9:].sum()] / joint.sum(), counts["standard_error"]
    assert (
        abs(counts["probability"] - expected) < 4 * errors + 0.004
    ).all() and errors.max() < 0.015
    assert result.theories["log_evidence"][0] == pytest.approx(np.log(joint.sum()), abs=0.1)


def test_counts_are_printed_saved_and_limited(tmp_path, run_irm):
    trials(CROSSED).to_csv(tmp_path / "trials.csv", index=False)
    mine = theory(tmp_path, "{ power_law = 2, most = 3 }")
    shown = run_irm("infer", mine, tmp_path / "trials.csv", "-o", tmp_path / "out")
    assert "Counts after 16 trials\n  1 of Power" in shown.stdout
    assert pd.read_csv(tmp_path / "out" / "counts.csv")["or_more"].tolist() == [False, False, True]
    assert "of Power, 0." in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(irm.InputError, match="count.most must be from 2 to 50"):
        irm.Theory.load(theory(tmp_path, "{ power_law = 2, most = 1000 }"))
