"""The sampler for one degree-corrected network, against enumeration and a recount."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import chi2

from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model, split_into_terms
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.sparse.links import index_links, suits
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.chains.chain import TypedGenerator
from tests.blockmodel import plain
from tests.blockmodel.cases import PLAIN
from tests.blockmodel.sampler.test_moves import ALPHA, BETA


def anchors(partition, count, rng):
    return np.column_stack([rng.integers(partition.layout.nodes, size=count), np.full(count, -1)])


def skipping(partition, rng):
    partition.net.visits[:] = [0.3, 1, 0.5, 0.2, 1]
    partition.gibbs(0, 0.5, rng)


MOVES = {
    "gibbs over all classes": lambda p, rng: p.gibbs(0, 1.0, rng),
    "gibbs over neighbours' classes": lambda p, rng: p.gibbs(99, 0.3, rng),
    "gibbs that skips nodes": skipping,
    "split and merge": lambda p, rng: p.split_merge(anchors(p, 8, rng), 4.0, rng),
}


@cache
def target(name, kappas):
    return plain.posterior(PLAIN[name], ALPHA, BETA, True, kappas=kappas)


def partition_of(data, model, draw=None):
    layout, terms = lay_out(data, model), split_into_terms(data, model)
    assert suits(terms, layout.sizes)
    if model.beta:
        layout.terms["a"], layout.terms["b"], layout.terms["infer"] = *model.beta, False
    classes = np.zeros(layout.nodes, int) if draw is None else draw["partition"]
    return SparsePartition(layout, index_links(terms, layout.nodes), classes, draw)


def p_value(name, move, kappas=None):
    rng, exact = TypedGenerator(np.random.PCG64(0)), target(name, kappas)
    partition = partition_of(PLAIN[name], Model(True, ALPHA, BETA))
    if kappas:
        partition.net.kappa[:] = kappas[: len(partition.net.kappa)]
    place, batches = {z: n for n, z in enumerate(exact)}, np.zeros((30, len(exact)))
    for batch in batches:
        for _ in range(600):
            with partition.collapsed(rng):
                for _ in range(6):  # or rare partitions would come in a few long stays
                    move(partition, rng)
                partition.rescale(rng)
                if not kappas:
                    partition.update_hyperparameters(rng)
            batch[place[(plain.canonical(partition.net.classes.tolist()),)]] += 1 / 600
    expected = np.array(list(exact.values()))
    # The reference is itself a Monte Carlo estimate, good to about 2%.
    variance = np.maximum(batches.var(0) / 30, expected / 18_000) + (0.02 * expected) ** 2
    return chi2.sf(((batches.mean(0) - expected) ** 2 / variance).sum(), len(exact))


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", ["directed", "undirected", "complete undirected"])
def test_a_chain_finds_the_enumerated_posterior(name, move):
    assert p_value(name, MOVES[move]) > 1e-4


@pytest.mark.parametrize(
    ("name", "kappas"), [("directed", (30, 30)), ("directed", (2, 15)), ("undirected", (30, 30))]
)
def test_masses_that_grow_with_their_classes_leave_it_exact(name, kappas):
    assert p_value(name, lambda p, rng: p.gibbs(99, 0.5, rng), kappas) > 1e-4


def test_a_wrong_acceptance_ratio_fails():
    assert (
        p_value("directed", lambda p, rng: p.split_merge(anchors(p, 8, rng), 4.0, rng, 1.5)) < 1e-4
    )


@pytest.mark.parametrize("directed", [True, False])
def test_counts_equal_a_recount_and_the_log_joint_that_of_the_general_sampler(directed):
    rng = TypedGenerator(np.random.PCG64(1))
    links = np.where(rng.random((150, 150)) < 0.05, np.nan, rng.random((150, 150)) < 0.04)
    data = plain.one_network(links, directed=directed)
    partition = partition_of(data, Model(True))
    slots = len(partition.net.sizes)
    partition.net.domains["alpha"] = 10**4  # so that classes open, and outgrow the slots
    for _ in range(12):
        with partition.collapsed(rng):
            partition.split_merge(anchors(partition, 150, rng), np.inf, rng)
            partition.gibbs(8, 0.5, rng)
            net = partition.net
            assert (np.bincount(net.classes, minlength=len(net.sizes)) == net.sizes).all()
            for side, degrees in enumerate(net.degrees):
                totals = np.bincount(net.classes, degrees, len(net.sizes))
                assert (totals == net.totals[side, : len(totals)]).all()
            assert (_block_counts(net) == net.counts[0, : len(net.sizes), : len(net.sizes)]).all()
        kept = [array.copy() for array in (net.counts, net.degrees, net.totals, net.linked)]
        partition.assign(net.classes.copy())
        np.testing.assert_equal(kept, [net.counts, net.degrees, net.totals, net.linked])
    assert len(partition.net.sizes) > slots
    draw = partition.to_draw(compact=False)
    general = Partition(partition.layout, draw["partition"], draw)
    general.update_hyperparameters(rng)
    draw = general.to_draw(compact=False)
    again = partition_of(data, Model(True), draw).to_draw(compact=False)
    assert again["log_joint"] == pytest.approx(draw["log_joint"], rel=1e-9)


def _block_counts(net):
    cells = [(*ends, net.amounts[at]) for ends, at in zip(net.ends, net.entries[:, 0], strict=True)]
    cells += [(node, node, loops) for node, loops in enumerate(net.loops)]
    for node, at in enumerate(net.first_extra[0]):
        while at >= 0:
            other, following = net.extras[at]
            if len(net.kappa) == 2 or node < other:
                cells.append((node, other, net.extra_amounts[at]))
            at = following
    counts = np.zeros((len(net.sizes),) * 2)
    for source, other, amount in cells:
        counts[net.classes[source], net.classes[other]] += amount
    return counts if len(net.kappa) == 2 else counts + counts.T - np.diag(counts.diagonal())
