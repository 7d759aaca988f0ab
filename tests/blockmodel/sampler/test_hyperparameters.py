"""The whole sweep, with alpha and the block prior inferred."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import kstest

import irm
from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.sampler.general.moves import Load, sweep
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.acceptance import Tally
from tests.blockmodel import plain
from tests.blockmodel.cases import LINKS


def from_prior(rng, size=None):
    alpha, odds, strength = (
        np.exp(rng.normal(*prior, size)) for prior in ((0, 1.5), (0, 5), (-0.5, 1.5))
    )
    return alpha, strength * (1 + odds), strength * (1 + 1 / odds)


def test_joint_distribution():
    """Geweke's test: sweeps on data drawn from the prior leave the prior as it was."""
    rng, nodes, after = np.random.default_rng(0), 7, []
    for _ in range(1500):
        alpha, a, b = from_prior(rng)
        if (abs(np.log([alpha, a / b, a * b / (a + b)]) - [0, 0, -0.5]) > [6, 20, 6]).any():
            continue
        classes = []
        for _ in range(nodes):
            weights = np.append(np.bincount(classes, minlength=0), alpha)
            classes.append(rng.choice(len(weights), p=weights / weights.sum()))
        chance = rng.beta(a, b, (nodes, nodes))[np.ix_(classes, classes)]
        links = (rng.random(chance.shape) < chance) & ~np.eye(nodes, dtype=bool)
        draw = {"alpha": alpha, "a": a, "b": b}
        partition = Partition(lay_out(plain.one_network(links), Model()), classes, draw)
        for _ in range(10):
            sweep(partition, [Load(50, 10, 2, 4, 0)], Tally(), rng, lambda: None)
        draw = partition.to_draw(compact=True)
        after.append([draw[name][0] for name in ("alpha", "a", "b")])
        assert after[-1][0] != alpha and after[-1][1] != a
    alpha, a, b = np.transpose(after)
    for values, prior in ((alpha, (0, 1.5)), (a / b, (0, 5)), (a * b / (a + b), (-0.5, 1.5))):
        assert kstest((np.log(values) - prior[0]) / prior[1], "norm").pvalue > 1e-3


@pytest.mark.parametrize("observed", [True, False])
def test_default_fit_matches_the_enumerated_posterior(observed):
    """With nothing observed, that is the prior."""
    links = np.where(np.eye(5) + (not observed), np.nan, LINKS)
    data = plain.one_network(links, unlisted="zero" if observed else "missing")
    alpha, a, b = from_prior(np.random.default_rng(0), 40_000)
    every = plain.all_partitions(data)
    logs = [
        logsumexp(plain.log_likelihood(data, z, a, b)) + logsumexp(plain.log_crp(z[0], alpha))
        for z in every
    ]
    fit = irm.fit(data, seed=0, draws=4000)
    seen = Counter(plain.canonical(draw["partition"].tolist()) for draw in fit._posterior.run.draws)
    shares = np.array([seen[z[0]] for z in every]) / seen.total()
    assert abs(shares - np.exp(logs - logsumexp(logs))).sum() / 2 < 0.035
