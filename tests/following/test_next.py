import io
import json

import numpy as np
import pandas as pd
import pytest

import irm
from irm.relations.queries.untested import untested_pairs
from tests.following.plain import Enumeration

TESTED = [(0, 2, 1), (0, 3, 1), (1, 2, 1), (0, 1, 0), (2, 3, 0), (1, 3, 1), (4, 2, 1), (5, 2, 0)]
TABLE = pd.DataFrame(TESTED, columns=["source", "target", "value"])
SETTINGS = {"alpha": 1.0, "beta": (0.3, 0.3)}


def exact_bits(tests, directed):
    exact = Enumeration(6, directed=directed, **SETTINGS)
    pairs = zip(tests["source"], tests["target"], strict=True)
    return np.array([exact.bits(TESTED, int(i), int(j)) for i, j in pairs])


@pytest.mark.parametrize("directed", [True, False])
def test_a_fit_gives_the_exact_information(directed, tmp_path, run_irm):
    reading = {"directed": directed, "unlisted": "missing", "degree_corrected": False}
    fit = irm.fit(TABLE, seed=0, chains=1, draws=3000, **reading, **SETTINGS)
    fit.save(tmp_path, report=False)
    tests = pd.read_csv(io.StringIO(run_irm("next", tmp_path).stdout))
    exact = exact_bits(tests, directed)
    assert len(tests) == (30 if directed else 15) - len(TESTED) and np.ptp(exact) > 0.04
    assert tests["bits"].is_monotonic_decreasing
    assert tests["bits"].to_numpy() == pytest.approx(exact, abs=0.012)
    best = json.loads(run_irm("next", tmp_path, "--top", 1, "--json").stdout)
    assert [row["bits"] for row in best] == pytest.approx([tests["bits"][0]])
    assert len(fit.next_tests([(4, 3), (4, 5)])) == 2


def test_a_whole_network_has_nothing_to_test():
    fit = irm.fit([(1, 2), (2, 3)], directed=True, seed=0, chains=1, draws=5)
    with pytest.raises(irm.InputError, match="--unlisted missing"):
        fit.next_tests()


def test_untested_pairs_are_those_that_no_network_observed():
    one = pd.DataFrame([("a", "b", 1), ("b", "c", np.nan)], columns=TABLE.columns)
    other = pd.DataFrame([("b", "d", 1)], columns=TABLE.columns)
    alone = untested_pairs(irm.read(one, directed=True, unlisted="zero"))
    assert alone.frame.to_numpy().tolist() == [["b", "c"]]
    both = untested_pairs(irm.read([one, other], directed=False, unlisted="zero"))
    assert {"".join(sorted(pair)) for pair in both.frame.to_numpy()} == {"bc", "ad", "cd"}
