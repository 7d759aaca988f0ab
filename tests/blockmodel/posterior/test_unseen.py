"""Predictions about nodes that a fit has not seen."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import irm
from irm.relations.queries.pairs import read_pairs
from tests.blockmodel import plain

FIXED = {"alpha": 1.7, "beta": (0.4, 0.5)}
TESTED = [(0, 1, 1), (0, 2, 1), (1, 2, 0)]


def log_marginal(trials, corrected, directed):
    values = np.full((max(max(trial[:2]) for trial in trials) + 1,) * 2, np.nan)
    for source, target, value in trials:
        values[(source, target) if directed else tuple(sorted((source, target)))] = value
    data = plain.one_network(values, "bernoulli", directed)
    likelihood = plain.log_corrected_likelihood if corrected else plain.log_likelihood
    every = plain.all_partitions(data)
    return logsumexp([likelihood(data, z, 0.4, 0.5) + plain.log_crp(z[0], 1.7) for z in every])


def chance(trials, pair, *model):
    return np.exp(log_marginal([*trials, (*pair, 1)], *model) - log_marginal(trials, *model))


@pytest.mark.parametrize(("corrected", "directed"), [(False, False), (False, True), (True, True)])
def test_unseen_nodes_match_enumeration(corrected, directed):
    table = pd.DataFrame(TESTED, columns=["source", "target", "value"])
    model = {"directed": directed, "degree_corrected": corrected, **FIXED}
    fit = irm.fit(
        table, unlisted="missing", seed=0, chains=1, draws=500 + 2500 * corrected, **model
    )
    pairs = [(0, 3), (3, 0), (1, 3), (3, 4)]
    found = fit.predict(pairs)
    assert found["target"].tolist() == [3, 0, 3, 4]
    expected = [chance(TESTED, pair, corrected, directed) for pair in pairs]
    assert found["probability"].tolist() == pytest.approx(expected, abs=0.02 if corrected else 0.01)


def test_the_degree_corrected_learner_matches_enumeration():
    result = irm.follow(TESTED, degree_corrected=True, seed=0, effort=0.4, **FIXED)
    expected = [chance(TESTED[:done], TESTED[done][:2], True, True) for done in (1, 2)]
    assert result.history["probability"][1:].tolist() == pytest.approx(expected, abs=0.05)
    assert len(result.next_tests()) == 3


NAMES = [("alice", "bob"), ("bob", "block a"), ("block b", "n7"), ("n7", "12")]


@pytest.mark.parametrize(
    "name", ["alcie", "Alice", "alise", "bobb", "BOB", "N07", "12.0", "block_a"]
)
def test_a_slip_is_refused_until_it_is_called_new(name):
    data = irm.read(NAMES, directed=True)
    with pytest.raises(irm.InputError, match="Did you mean .* --new"):
        read_pairs([("bob", name)], data, new=())
    assert read_pairs([("bob", name)], data, new=name).cells[0, 1] == -1


def test_a_new_name_is_predicted_and_pointed_out(run_irm, tmp_path):
    irm.fit(NAMES, directed=True, seed=0, chains=1, draws=5).save(tmp_path, report=False)
    (tmp_path / "p.csv").write_text("source,target\nzoe,bob\nn8,block c\n13,13\n")
    result = run_irm("predict", tmp_path, tmp_path / "p.csv")
    assert "'13', 'block c', 'n8', 'zoe'" in result.stderr and len(result.stdout.splitlines()) == 4
    cells = read_pairs(tmp_path / "p.csv", irm.load(tmp_path).data, new=()).cells
    assert cells[1:].tolist() == [[-1, -2], [-1, -1]]


def test_swapped_columns_do_not_pass_for_new_nodes():
    data = irm.read([("ann", "tea"), ("bob", "jam")], two_mode=True)
    with pytest.raises(irm.InputError, match="order of the columns"):
        read_pairs([("tea", "ann")], data, new=())
    assert read_pairs([("cy", "tea")], data, new=()).cells[0, 0] == -1
