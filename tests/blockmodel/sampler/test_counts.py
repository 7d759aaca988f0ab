"""Counts kept move by move equal a recount, and both equal the plain model's."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.sampler.general.kernels import scores, tables
from irm.blockmodel.sampler.general.kernels.counts import recount
from irm.blockmodel.sampler.general.partition import Partition
from irm.compiled import special
from irm.relations.cell_types import CELL_TYPES
from irm.relations.data import Relation
from tests.blockmodel import plain
from tests.blockmodel.cases import CORRECTED, PLAIN
from tests.blockmodel.sampler.test_moves import ALPHA, BETA, MOVES, partition_of, read


@st.composite
def datasets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = {"n": draw(st.integers(1, 25)), "m": draw(st.integers(1, 6))}
    shapes = st.sampled_from(["n", "nn", "nm", "mn", "nnm", "nmn", "mm"])
    relations = []
    for domains in draw(st.lists(shapes, min_size=1, max_size=3)):
        likelihood = draw(st.sampled_from(list(CELL_TYPES)))
        categories = tuple("abcde" * CELL_TYPES[likelihood].categories)
        unlisted = ["zero", "missing"][likelihood == "ordinal" :]
        directed = domains[:2] != "nn" or draw(st.booleans())
        networks = []
        for _ in range(draw(st.integers(1, 2))):
            values = rng.poisson(0.6, [sizes[d] for d in domains]).astype(float)
            values[rng.random(values.shape) < 0.1] = np.nan
            values = np.sign(values) if likelihood == "bernoulli" else values
            values = np.minimum(values, 4) if categories else values
            networks.append(plain.network(values, directed, draw(st.sampled_from(unlisted))))
        relations.append(
            Relation(domains, tuple(domains), tuple(networks), likelihood, directed, categories)
        )
    return plain.dataset(sizes, *relations), rng


def check_against_recount(data, corrected, rng, rounds, robust):
    partition = Partition(
        lay_out(data, Model(corrected, alpha=5.0, robust=robust)),
        np.zeros(sum(map(len, data.domains.values()))),
    )
    for _ in range(rounds):
        for d in range(len(partition.counts)):
            for move in [*MOVES.values(), Partition.rescale]:
                move(partition, d, rng)
                state = partition.state
                kept = state.stats.copy(), state.mass.copy(), state.sizes.copy()
                recount(state, partition.work)
                for before, after in zip(kept, (state.stats, state.mass, state.sizes), strict=True):
                    np.testing.assert_allclose(before, after, atol=1e-6)
                assert (state.sizes[d, : partition.counts[d]] > 0).all()
        partition.update_hyperparameters(rng)
        assert np.isfinite(partition.log_joint)


@given(datasets(), st.booleans(), st.booleans())
def test_kept_counts_equal_a_recount(case, corrected, robust):
    data, rng = case
    counted = any(r.holds.links and len(r.domains) > 1 for r in data.relations)
    check_against_recount(data, corrected and counted, rng, 4, robust)


def test_replayed_moves_equal_a_recount():
    """Only a large network takes the path that patches counts after a Gibbs sweep."""
    rng = np.random.default_rng(0)
    for arity, nodes in ((2, 300), (3, 60)):
        classes = np.arange(nodes) % 2
        chance = 0.1 + (0.12, 0.02)[arity - 2] * classes.reshape(-1, *[1] * (arity - 1))
        net = plain.network(rng.random((nodes,) * arity) < chance)
        data = plain.dataset({"n": nodes}, Relation("r", ("n",) * arity, (net,)))
        partition, replays = Partition(lay_out(data, Model()), classes), 0
        for _ in range(20):
            replays += 0 < partition.gibbs(0, rng) <= partition._few_moves
            kept = partition.state.stats.copy()
            recount(partition.state, partition.work)
            np.testing.assert_array_equal(kept, partition.state.stats)
        assert replays


@pytest.mark.parametrize("classes", [3, 12, 20, 30, 45])
def test_scores_of_any_width_equal_a_sum_over_the_nodes_cells(classes):
    rng, own = np.random.default_rng(0), np.arange(60) % classes
    links = (rng.random((60, 60)) < 0.2) * (1 - np.eye(60))
    partition = Partition(lay_out(plain.one_network(links), Model()), own)
    state, drawn, room = partition.state, partition.tables, partition.state.sizes.shape[1]
    tables.draw_tables(state, partition.work, drawn, 0, tables.DRAW, rng)
    absent, odds = drawn.parameters.T[:2].reshape(2, room, room)[:, :classes, :classes]
    for node in range(0, 60, 7):
        scores.score(state, drawn, state.domains[0], node, own[node], tables.row_width(classes))
        cells = (absent + absent.T)[:, own] + odds[:, own] * links[node]
        cells += odds.T[:, own] * links[:, node]
        expected = np.log(np.bincount(own)) + np.delete(cells, node, 1).sum(axis=1)
        np.testing.assert_allclose(drawn.table[:classes], expected)


@pytest.mark.parametrize("name", PLAIN)
def test_log_joint_is_the_plain_models(name):
    partition, rng = partition_of(PLAIN[name]), np.random.default_rng(0)
    for _ in range(5):
        for d in range(len(partition.counts)):
            partition.open_close(d, 5, 1.0, rng)
        partition.update_hyperparameters(rng)
        z = read(partition)
        expected = plain.log_likelihood(PLAIN[name], z, *BETA) + sum(
            plain.log_crp(c, ALPHA) for c in z
        )
        assert partition.log_joint == pytest.approx(expected, abs=1e-8)


def test_pairs_between_large_classes_are_counted_exactly():
    nodes = 200_001
    empty = plain.ObservedNetwork(np.array([[0, 1]], np.int32), None, np.empty((0, 2), np.int32))
    data = plain.dataset({"n": nodes}, Relation("r", ("n", "n"), (empty,)))
    stats = Partition(lay_out(data, Model()), np.arange(nodes) % 2).block_stats(0)
    assert stats[:, :, 0].tolist() == [
        [100_001 * 100_000] * 2,
        [100_001 * 100_000, 100_000 * 99_999],
    ]


def test_special_functions():
    x = np.geomspace(1e-9, 1e13, 4000)
    np.testing.assert_allclose(special.log(x), np.log(x), rtol=1e-14, atol=1e-15)
    gamma = special.log_gamma_above(x) - special.log(special.rising(x))
    np.testing.assert_allclose(gamma, gammaln(x), rtol=1e-13, atol=1e-12)
    np.testing.assert_allclose(special.exp(-x[x < 400]), np.exp(-x[x < 400]), rtol=1e-12)


def run_all_cases():
    rng = np.random.default_rng(0)
    for corrected, cases in ((False, PLAIN), (True, CORRECTED)):
        for data in cases.values():
            weighted = any(own.likelihood != "bernoulli" for own in data.relations)
            for robust in {False, weighted}:
                check_against_recount(data, corrected, rng, 2, robust)


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_with_the_jit_off_and_with_bounds_checks(setting, request):
    code = "from tests.blockmodel.sampler.test_counts import *; run_all_cases()"
    if setting == "NUMBA_BOUNDSCHECK":
        code += "; test_kept_counts_equal_a_recount()"
    environment = {**os.environ, setting: "1", "NUMBA_OPT": "0"}
    command = [sys.executable, "-c", f"import tests.conftest; {code}"]
    subprocess.run(command, env=environment, cwd=request.config.rootpath, check=True)
