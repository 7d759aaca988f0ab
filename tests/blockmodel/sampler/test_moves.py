"""Every move against the enumerated posterior."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.stats import chi2

from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.sampler.general.kernels import split_merge
from irm.blockmodel.sampler.general.partition import Partition
from tests.blockmodel import plain
from tests.blockmodel.cases import CORRECTED, PLAIN

ALPHA, BETA = 1.7, (0.6, 1.3)


def skipping(partition, d, rng):
    visits = partition.state.visits
    visits[:] = np.resize([0.2, 1, 0.6], len(visits))
    partition.gibbs(d, rng)


MOVES = {
    "gibbs": lambda p, d, rng: p.gibbs_everywhere(rng, lambda: None),
    "open and close": lambda p, d, rng: p.open_close(d, 5, 0.0, rng),
    "collapsed gibbs": lambda p, d, rng: p.open_close(d, 5, 1.0, rng),
    "picks by class": lambda p, d, rng: p.open_close(d, 10, 0.3, rng, by_class=0.5),
    "gibbs that skips nodes": skipping,
    "split and merge": lambda p, d, rng: p.split_merge(d, 6, 0.3, rng),
}


@cache
def target(name, corrected=False):
    return plain.posterior((CORRECTED if corrected else PLAIN)[name], ALPHA, BETA, corrected)


def partition_of(data, corrected=False):
    layout = lay_out(data, Model(corrected, ALPHA, BETA, robust=False))
    layout.terms["a"], layout.terms["b"], layout.terms["infer"] = *BETA, False
    return Partition(layout, np.zeros(layout.nodes, int))


def read(partition):
    classes = partition.state.classes.tolist()
    spans = map(partition.nodes_of, range(len(partition.counts)))
    return tuple(plain.canonical(classes[span]) for span in spans)


def p_value(seen, exact):
    """Chi-square for independent draws; partitions expected under ten times are pooled."""
    expected = np.array(list(exact.values())) * seen.total()
    observed = np.array([seen[z] for z in exact])
    rare = expected < max(10, np.sort(expected)[np.searchsorted(np.sort(expected).cumsum(), 10)])
    expected = np.append(expected[~rare], expected[rare].sum() + 1e-9)
    observed = np.append(observed[~rare], observed[rare].sum())
    return chi2.sf(((observed - expected) ** 2 / expected).sum(), len(expected) - 1)


def after_move(name, move, trials):
    """Start from exact draws: a right move keeps them exact, and they are independent."""
    rng, exact, partition = np.random.default_rng(0), target(name), partition_of(PLAIN[name])
    every, seen, changed = list(exact), Counter(), 0
    for index in rng.choice(len(every), trials, p=list(exact.values())):
        partition.assign(np.concatenate(every[index]))
        for _ in range(3):
            for d in range(len(partition.counts)):
                move(partition, d, rng)
        seen[read(partition)] += 1
        changed += read(partition) != every[index]
    return p_value(seen, exact), changed / trials


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", PLAIN)
def test_move_keeps_the_posterior(name, move):
    p, changed = after_move(name, MOVES[move], 5000)
    assert p > 1e-4
    assert changed > 0.02


# Among the many classes that these categories have, the right log ratio is itself near 0.
@pytest.mark.parametrize(("name", "wrong"), [("directed", 0.0), ("categories", 2.0)])
def test_a_wrong_acceptance_ratio_fails(name, wrong, monkeypatch):
    uncompiled = getattr(split_merge.split_merge, "py_func", split_merge.split_merge)
    monkeypatch.setattr(split_merge, "split_merge", uncompiled)

    def move(partition, d, rng):
        partition.split_merge(d, 1, 0.3, rng)

    assert after_move(name, move, 400)[0] > 1e-4
    monkeypatch.setattr(split_merge, "log_choice_ratio", lambda *_: wrong)
    assert after_move(name, move, 400)[0] < 1e-4


@pytest.mark.parametrize(
    "move", ["open and close", "collapsed gibbs", "split and merge", "picks by class"]
)
@pytest.mark.parametrize("name", CORRECTED)
def test_degree_corrected_chain_finds_the_posterior(name, move):
    """Weights and latent counts cannot be drawn exactly, so this runs a chain, in batches."""
    rng, exact = np.random.default_rng(0), target(name, corrected=True)
    partition, every = partition_of(CORRECTED[name], corrected=True), list(exact)
    batches = np.zeros((30, len(every)))
    for batch in batches:
        for _ in range(300):
            partition.gibbs_everywhere(rng, lambda: None)
            for d in range(len(partition.counts)):
                MOVES[move](partition, d, rng)
                partition.rescale(d, rng)
            partition.update_hyperparameters(rng)
            batch[every.index(read(partition))] += 1 / 300
    expected = np.array(list(exact.values()))
    # The reference is itself a Monte Carlo estimate, good to about 2%.
    variance = np.maximum(batches.var(0) / 30, expected / 9000) + (0.02 * expected) ** 2
    assert chi2.sf(((batches.mean(0) - expected) ** 2 / variance).sum(), len(every)) > 1e-4
