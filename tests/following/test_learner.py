"""The learner against enumeration, at every trial."""

import numpy as np
import pandas as pd
import pytest

import irm
from tests.following.plain import Enumeration

#: Even objects light up odd ones, but for one exception. Objects arrive as it goes.
TRIALS = [
    *[(0, 1, 1), (1, 0, 0), (2, 1, 1), (0, 2, 0), (3, 4, 0), (2, 3, 1), (0, 3, 1), (3, 1, 0)],
    *[(0, 1, 1), (4, 1, 1), (1, 2, 0), (4, 0, 0), (5, 2, 0), (4, 5, 0), (0, 5, 1), (5, 3, 0)],
]
NOISY = [*TRIALS[:9], (2, 3, 0), (2, 3, 1), *TRIALS[9:]]
ONE_WAY = [trial for trial in TRIALS if trial not in [(1, 0, 0), (1, 2, 0)]]
FIXED = {"alpha": 1.5, "beta": (0.3, 0.4)}


@pytest.mark.parametrize(
    ("trials", "settings", "error"),
    [
        (TRIALS, FIXED, 1e-9),
        (ONE_WAY, FIXED | {"directed": False}, 1e-9),
        (TRIALS, {"alpha": None, "beta": None}, 0.015),
        (NOISY, FIXED | {"noise": 0.1}, 0.015),
        (NOISY, FIXED | {"noise": 0.2, "directed": False}, 0.015),
        (NOISY, {"alpha": None, "beta": None, "noise": None}, 0.02),
    ],
)
def test_every_trial_matches_enumeration(trials, settings, error):
    exact = Enumeration(6, **settings)
    noise = {"noise": settings["noise"] or "infer"} if "noise" in settings else {}
    history = irm.follow(trials, seed=0, **settings | noise).history
    assert history["probability"].tolist() == pytest.approx(exact.predictions(trials), abs=error)
    evidence = [exact.evidence(trials[: done + 1]) for done in range(len(trials))]
    assert history["evidence"].tolist() == pytest.approx(evidence, abs=5 * error)


def test_particles_take_over_from_the_partitions_without_a_jump():
    world = [
        (i, j, int(i % 2 < j % 2)) for n in range(12) for k in range(n) for i, j in [(n, k), (k, n)]
    ]
    result = irm.follow(world, alpha=1, beta=(1, 1), seed=0, effort=0.2)
    assert result.history["evidence"].iloc[[29, 131]].tolist() == pytest.approx(
        [7.2076, 66.9965], abs=0.05
    )
    found = result.classes.set_index("node")["class"].sort_index()
    assert found.tolist() == [2, 1] * 6 and result.classes["probability"].min() > 0.99


def test_the_classes_are_those_that_get_the_fewest_pairs_wrong():
    exact, result = Enumeration(6, **FIXED), irm.follow(TRIALS, **FIXED)
    together = np.array([np.equal.outer(z, z) for z in exact.partitions], float)
    for trial, rows in result.classes_by_trial.groupby("trial"):
        weights, seen = exact.joint(TRIALS[:trial]), len(rows)
        each = together[:, :seen, :seen]
        shared = np.average(each, 0, weights)
        found = np.equal.outer(*[rows["class"].to_numpy()] * 2)
        assert abs(found - shared).sum() == pytest.approx(abs(each - shared).sum((1, 2)).min())
        counts = [len(set(z[:seen])) for z in exact.partitions]
        assert result.history["mean_classes"][trial - 1] == pytest.approx(
            np.average(counts, 0, weights)
        )


def test_the_next_tests_have_the_exact_information():
    exact, tests = Enumeration(6, **FIXED), irm.follow(TRIALS, **FIXED).next_tests()
    bits = [exact.bits(TRIALS, i, j) for i, j in zip(tests["source"], tests["target"], strict=True)]
    assert len(tests) == 15 and tests["bits"].is_monotonic_decreasing
    assert tests["bits"].tolist() == pytest.approx(bits)
    unseen = irm.follow(TRIALS[:4], **FIXED).next_tests([(0, 3), (3, 1), (3, 4), (2, 0)])
    for row in unseen.itertuples():
        assert row.bits == pytest.approx(exact.bits(TRIALS[:4], row.source, row.target))


def test_no_later_trial_changes_a_prediction_not_even_a_conflict():
    whole = irm.follow(NOISY, seed=3, effort=0.1).history
    for length in (5, 9, 12):
        part = irm.follow(NOISY[:length], seed=3, effort=0.1).history
        pd.testing.assert_frame_equal(part, whole[:length])
    assert (
        whole["probability"][9] == 1 and (whole["noise"] > 0).tolist() == [False] * 9 + [True] * 9
    )
    inferred = irm.follow(NOISY, noise="infer", seed=3, effort=0.1).history
    assert whole["probability"][10:].tolist() == inferred["probability"][10:].tolist()


def test_a_question_teaches_nothing():
    asking = [(7, 8, "?"), *TRIALS[:5], (2, 3, "?"), (0, 9, None), *TRIALS[5:]]
    plain, asked = (irm.follow(t, seed=0, effort=0.1).history for t in (TRIALS, asking))
    assert asked.dropna()["probability"].tolist() == plain["probability"].tolist()
    assert asked["probability"][6] == pytest.approx(plain["probability"][5], abs=0.02)


def test_links_without_classes_give_no_evidence():
    rng = np.random.default_rng(0)
    trials = [(i, j, int(rng.random() < 0.3)) for i in range(12) for j in range(12) if i != j]
    assert abs(irm.follow(trials, seed=0, effort=0.1).runs["evidence"][0]) < 1.5
