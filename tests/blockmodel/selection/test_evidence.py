import numpy as np
import pytest
from scipy.special import logsumexp

import irm
from irm.blockmodel.selection.evidence import chib
from tests.blockmodel import plain
from tests.blockmodel.cases import PLAIN
from tests.blockmodel.sampler.test_hyperparameters import from_prior

FIXED = {"alpha": 1.7, "beta": (0.6, 1.3)}
NETWORKS = ["directed", "undirected", "listed only", "several networks", "several undirected"]


def random_graph(nodes, density, seed=0):
    links = np.random.default_rng(seed).random((nodes, nodes)) < density
    return plain.one_network(links & ~np.eye(nodes, dtype=bool))


def alone(data):
    return tuple(tuple(range(len(nodes))) for nodes in data.domains.values())


@pytest.mark.parametrize("name", [name for name in PLAIN if "real" not in name])
def test_exact_sums_are_the_plain_models(name):
    data = PLAIN[name]
    terms = [
        plain.log_likelihood(data, z, *FIXED["beta"]) + sum(plain.log_crp(c, 1.7) for c in z)
        for z in plain.all_partitions(data)
    ]
    null = plain.log_likelihood(data, alone(data), *FIXED["beta"])
    for method in ("exact", "sequential") if name in NETWORKS else ("exact",):
        found = irm.evidence(data, method=method, **FIXED)
        assert (found.log_marginal, found.log_null) == pytest.approx((logsumexp(terms), null))
        assert found.standard_error == 0


def test_hyperparameters_are_integrated_out():
    data = plain.one_network(np.where(np.eye(5), 0, np.triu(np.ones((5, 5)))))
    alpha, a, b = from_prior(np.random.default_rng(0), 100_000)

    def mean(logs):
        return logsumexp(logs) - np.log(len(logs))

    terms = [
        mean(plain.log_likelihood(data, z, a, b)) + mean(plain.log_crp(z[0], alpha))
        for z in plain.all_partitions(data)
    ]
    found = irm.evidence(data)
    assert found.log_marginal == pytest.approx(logsumexp(terms), abs=0.04)
    assert found.log_null == pytest.approx(
        mean(plain.log_likelihood(data, alone(data), a, b)), abs=0.04
    )


@pytest.mark.parametrize("name", ["directed", "counts", "real", "clustered undirected"])
@pytest.mark.parametrize("method", ["pinning", "annealing"])
def test_estimates_match_enumeration(name, method):
    exact = irm.evidence(PLAIN[name])
    found = irm.evidence(PLAIN[name], method=method, effort=0.2, seed=0)
    assert 0 < found.standard_error < 0.3
    assert abs(found.evidence - exact.evidence) < 4 * found.standard_error


@pytest.mark.parametrize(
    ("method", "effort"), [("sequential", 0.01), ("pinning", 0.1), ("annealing", 0.1)]
)
def test_standard_errors_are_the_real_errors(method, effort):
    data = random_graph(8, 0.4)
    exact = irm.evidence(data, method="exact", **FIXED).evidence
    runs = [irm.evidence(data, method=method, effort=effort, seed=s, **FIXED) for s in range(12)]
    errors = np.array([(run.evidence - exact) / run.standard_error for run in runs])
    assert 0.3 < np.sqrt(np.mean(errors**2)) < 2.2


@pytest.mark.parametrize(
    ("nodes", "density"), [(8, 0.5), (40, 0.0), (40, 0.03), (40, 0.5), (40, 0.97), (400, 0.005)]
)
def test_random_graphs_give_no_evidence(nodes, density):
    found = irm.evidence(random_graph(nodes, density), effort=0.3, seed=0)
    assert found.evidence < 1 + 2 * found.standard_error
    assert found.standard_error < 1


def test_planted_classes_give_evidence():
    world = irm.datasets.planted(60, 4, degree=10)
    found = irm.evidence(world, effort=0.3, seed=0, **FIXED)
    truth = world.labels.tolist()
    one_term = plain.log_likelihood(world.data, [truth], *FIXED["beta"]) + plain.log_crp(truth, 1.7)
    assert one_term < found.log_marginal < one_term + 10
    assert found.evidence > 50 and found.standard_error < 0.5


def test_an_unobserved_cell_is_not_a_zero():
    scores = [
        irm.evidence(np.array([[0, 1, blank], [0, 0, 1], [1, 0, 0]])).log_marginal
        for blank in (0, np.nan)
    ]
    assert scores[1] > scores[0] + 0.1


def test_figure9_matches_the_reference_values():
    table = irm.reproduce("figure9", seed=0, objects=(3, 6, 9, 12, 18), replicates=30).table
    found = table.set_index(["schema", "objects"])
    exact = {3: (-0.0383, -0.0383), 6: (7.2076, 7.2034), 9: (30.3898,) * 2, 12: (66.9965,) * 2}
    for objects, values in {**exact, 18: (179.5229,) * 2}.items():
        for schema, value in zip(("G1", "G2"), values, strict=True):
            assert found.loc[(schema, objects), "evidence"] == pytest.approx(value, abs=2e-4)
    means = {3: (0.47, 0.03), 6: (6.04, 1.20), 9: (20.22, 7.91), 18: (126.3, 73.1)}
    for objects, values in means.items():
        for schema, value in zip(("G3", "G4"), values, strict=True):
            mean, error = found.loc[(schema, objects)]
            assert abs(mean - value) < 4 * error < 2.5


def test_a_spread_between_runs_beyond_their_own_noise_is_not_averaged_away():
    logs = np.array([-3.0, -2, -1, 0, 0, 1, 2, 3])
    assert chib.join_runs([(log, 4.0) for log in logs])[1] == pytest.approx(0.5**0.5)
    assert chib.join_runs([(log, 1.0) for log in logs])[1] > 3**0.5
