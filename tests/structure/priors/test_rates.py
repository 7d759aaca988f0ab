"""A schema's base rates, strengths and signs, against sums and integrals made here."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import beta

import irm
from irm.schemas.model import ArcMechanism, Rate
from irm.structure.exact import enumeration
from irm.structure.priors import schema_mixture
from tests.structure.sampler.test_enumerated import learned

ROWS = pd.DataFrame(
    [list(map(int, row)) for row in ["110", "111", "100", "000", "110", "001", "110", "100"]],
    columns=list("abc"),
)
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(16)
X, DX = (_POINTS + 1) / 2, _WEIGHTS / 2
POWERS = np.r_[X, -X]


def rated(schema):
    rates = [Rate(0.75, 8), Rate(0.25, 8), Rate(0.5, 4)]
    classes = [replace(c, base_rate=rate) for c, rate in zip(schema.classes, rates, strict=False)]
    hows = [ArcMechanism(0.9, Rate(0.75, 8)), ArcMechanism(0.1, Rate(0.5, 4))]
    arcs = schema.arcs[["source", "target"]].itertuples(index=False, name=None)
    return replace(schema, classes=tuple(classes), mechanisms=dict(zip(arcs, hows, strict=False)))


def posterior_by_hand(schema, without):
    """By assignment and graph. The prior is that of the schema `without` rates."""
    problem = irm.learn_structure(ROWS, schema=without, exact=True).problem
    found, rows, names = enumeration.enumerate_posterior(problem), ROWS.to_numpy(), schema.names
    prior = softmax(found.log_joint - enumeration.log_likelihoods(problem, found.graphs))
    shares = schema_mixture.SHARES if schema.learned else np.zeros(1)
    chances = (
        np.exp(schema_mixture.log_prior(schema.counts.doubt)) if schema.learned else np.ones(1)
    )

    def mixed(stated, shared):
        """By share of doubt, setting of the shared prior, and value."""
        own = shared if stated is None else stated
        return (1 - shares[:, None, None]) * own + shares[:, None, None] * shared

    def weights(rate, firsts, seconds):
        shared = np.array([beta.pdf(X, *ab) * DX for ab in product(firsts, seconds)])
        return mixed(rate and beta.pdf(X, *rate.shapes) * DX, shared)

    def signed(cause, effect):
        arc = (*names[cause : cause + 1], *names[effect : effect + 1])
        how, odds = schema.mechanisms.get(arc, ArcMechanism()), 2.0 ** np.arange(-10, 3)
        shared = np.column_stack([1 / (1 + odds), odds / (1 + odds)])
        signs = mixed(None if how.sign is None else np.array([how.sign, 1 - how.sign]), shared)
        sizes = weights(how.strength, (1, 2, 4, 8), (1, 2, 4))
        return np.einsum("dos,dhx->dohsx", signs, sizes).reshape(len(shares), -1, len(POWERS))

    @cache
    def family(child, parents, role, roles):
        background, *powers = np.meshgrid(X, *[POWERS] * len(parents), indexing="ij", sparse=True)
        fit = np.ones(())
        for row in rows:
            silent, unblocked = 1 - background, 1.0
            for power, parent in zip(powers, parents, strict=True):
                silent = silent * (1 - row[parent] * np.maximum(power, 0))
                unblocked = unblocked * (1 + row[parent] * np.minimum(power, 0))
            fit = fit * abs(1 - row[child] - (1 - silent) * unblocked)
        rate = schema.classes[role].base_rate if role < len(names) else None
        mass = np.tensordot(weights(rate, (1, 2), 2 ** np.arange(6)), fit, 1)[:, :, None]
        for cause in roles:
            edge = signed(cause, role)
            mass = (mass * edge.reshape(len(edge), 1, -1, 32, *[1] * (mass.ndim - 4))).sum(axis=3)
        return mass

    joint = np.zeros_like(prior)
    for a, g in np.argwhere(prior > 0):
        roles, mass = np.minimum(found.assignments[a], len(names)), 1.0
        for child in range(3):
            parents = np.flatnonzero(found.graphs[g][:, child])
            mass = mass * family(child, tuple(parents), roles[child], tuple(roles[parents]))
        joint[a, g] = prior[a, g] * chances @ mass.mean(axis=(1, 2))
    joint /= joint.sum()
    first = joint.sum(axis=1) @ (found.assignments == 0)
    return np.r_[np.tensordot(joint.sum(axis=0), found.graphs, 1).ravel(), first]


@pytest.mark.parametrize(
    "plain", [irm.Schema.load("disease"), learned()], ids=["written", "learned"]
)
def test_the_sampler_matches_the_integrals(plain):
    schema = rated(plain)
    found = irm.learn_structure(
        ROWS, schema=schema, likelihood="noisy-or", seed=0, chains=1, draws=1500, jobs=1
    )
    sampled = np.r_[found.matrix.to_numpy().ravel(), (found.beliefs.labels == 0).mean(axis=0)]
    assert sampled == pytest.approx(posterior_by_hand(schema, plain), abs=0.05)
    assert sampled != pytest.approx(posterior_by_hand(plain, plain), abs=0.1)


def test_a_learned_schema_carries_rates_signs_and_strengths(tmp_path):
    world = irm.Schema.load("disease").sample([4, 4, 4], seed=0)
    for _, effect, edge in world.edges(data=True):
        edge["power"] = -0.6 if world.nodes[effect]["class"] == "S" else 0.7
    rates = {"B": 0.3, "D": 0.1, "S": 0.8}
    rows = irm.sample_observations(world, 800, seed=0, background=rates)
    known = {"schema": "disease", "classes": dict(world.nodes(data="class"))}
    found = irm.learn_structure(rows, likelihood="noisy-or", seed=0, chains=1, draws=30, **known)
    found.to_schema().save(tmp_path / "schema.toml")
    schema = irm.Schema.load(tmp_path / "schema.toml")
    assert {c.name: c.base_rate.mean for c in schema.classes} == pytest.approx(rates, abs=0.06)
    onset, relief = schema.mechanisms["B", "D"], schema.mechanisms["D", "S"]
    assert onset.sign > 0.8 and onset.strength.mean == pytest.approx(0.7, abs=0.1)
    assert relief.sign < 0.2 and relief.strength.mean == pytest.approx(0.6, abs=0.1)
