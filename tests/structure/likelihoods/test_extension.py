"""Scoring every further parent at once gives what scoring them one at a time does."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import irm
from irm.schemas.model import ArcMechanism, Rate
from irm.structure.arrays import padded
from irm.structure.likelihoods.families import extend_family, family_score, role_score
from irm.structure.sampler.single import StructureSampler

NODES, ROWS = 11, 150


def columns(rng):
    values = rng.normal(size=(ROWS, NODES)) + rng.normal(size=(ROWS, 1))
    values[:, 1] += 2 * values[:, 0] ** 2
    return pd.DataFrame(values, columns=list("abcdefghijk"))


def mixed(rng):
    return columns(rng).assign(k=rng.choice(list("xyz"), ROWS)), {}


def noisy(rng):
    rows = (columns(rng)[:37] > 0.5).astype(int).assign(set=rng.choice(["", "a", "b;c"], 37))
    return rows, {"likelihood": "noisy-or", "interventions": "set"}


def with_rates(rng):
    (rows, given), disease = noisy(rng), irm.Schema.load("disease")
    classes = tuple(replace(c, base_rate=Rate.about(0.2)) for c in disease.classes)
    mechanisms = {("B", "D"): ArcMechanism(0.8, Rate.about(0.7))}
    return rows, given | {"schema": replace(disease, classes=classes, mechanisms=mechanisms)}


@pytest.mark.parametrize("case", [mixed, noisy, with_rates])
def test_all_further_parents_at_once(case):
    rng = np.random.default_rng(0)
    rows, given = case(rng)
    found = irm.learn_structure(rows, seed=0, chains=1, draws=1, jobs=1, hidden=0, **given)
    state = StructureSampler(found.problem).restore(found.run.chains[0].snapshot)
    data, gains, compared = state.data, np.zeros(padded(NODES)), 0
    with state.model.lending(0, rng), found.problem.likelihood.scoring(state.graph, data, rng):
        for child in range(NODES):
            others, count = rng.permutation(np.delete(np.arange(NODES), child)), child % 4
            data.family[:count] = others[:count]
            assert extend_family(data, child, count, gains)
            without = family_score(data, child, count)
            for parent in others[count:][~np.isnan(gains[others[count:]])]:
                data.family[count], compared = parent, compared + 1
                gain = family_score(data, child, count + 1) - without
                assert gains[parent] + role_score(data, child, parent) == pytest.approx(gain)
    assert compared > 60
