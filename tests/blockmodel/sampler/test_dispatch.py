"""Which sampler a chain takes, and how long it runs."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

import irm
from irm.blockmodel.model.terms import Model
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general import sampler as general
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.job import Job, Plan
from irm.blockmodel.sampler.running import samplers_of
from irm.blockmodel.sampler.sparse.nodes import TIED
from irm.blockmodel.sampler.sparse.sampler import SparseSampler
from irm.blockmodel.sampler.stopping import default_cap
from irm.chains import Diagnostics
from tests.blockmodel.cases import CORRECTED, PLAIN


def uneven_communities():
    rng, classes = np.random.default_rng(0), np.arange(600) % 6
    weights = rng.gamma(4, 0.25, (2, 600))
    rates = np.outer(*weights) * np.where(classes[:, None] == classes, 0.3, 0.01)
    return rng.random(rates.shape) < -np.expm1(-rates) * (1 - np.eye(600)), classes.tolist()


@pytest.mark.parametrize(
    ("data", "model", "sparse"),
    [
        (PLAIN["directed"], Model(True), True),
        (PLAIN["undirected"], Model(True), True),
        (PLAIN["directed"], Model(False), False),
        (PLAIN["directed"], Model(True, one_class=True), False),
        (PLAIN["several networks"], Model(True), False),
        *((CORRECTED[name], Model(True), False) for name in ("counts", "listed only", "two modes")),
    ],
)
def test_only_one_corrected_network_of_links_takes_the_sparse_sampler(data, model, sparse):
    assert isinstance(samplers_of(Job(data, model, Plan(0)))[0], SparseSampler) == sparse


@pytest.mark.parametrize("even", [False, True])
def test_even_and_uneven_degrees_both_converge(even):
    world = irm.datasets.planted(1000, 10)
    data, labels = (world.data, world.labels) if even else uneven_communities()
    fit = irm.fit(data, degree_corrected=True, seed=0)
    assert (fit.draws["kappa"].max(axis=1).min() > TIED) == even
    assert fit.converged and fit.compare(labels)["adjusted_rand"] > 0.99


def test_sure_nodes_are_visited_less_but_never_left_out():
    unsure = np.append(np.zeros(9999), 0.5)
    assert efforts.visits_for(unsure, 10**6)[[0, -1]].tolist() == [efforts.RAREST, 1]
    assert efforts.visits_for(unsure, 100).min() == 1


def cap(classes, size=12_000, apart=30):
    noise = np.random.default_rng(0).normal(size=(2, 4, 100))
    traces = {"classes": classes + noise[0], "log_joint": apart * np.c_[:4] + noise[1]}
    chains = [SimpleNamespace(snapshot={"size": size})]
    found = Diagnostics.of(traces, 100)
    return default_cap(0, SimpleNamespace(chains=chains, trace=traces.get, diagnostics=found))


def test_chains_go_on_only_while_more_sweeps_would_change_the_answer():
    agreed, rising = np.full((4, 1), 40), np.linspace(40, 60, 100)
    assert cap(agreed) == 0
    assert 100 < cap(np.c_[[30, 50, 30, 50]]) < cap(agreed + rising)
    assert cap(agreed, apart=0.5) == cap(agreed + rising)
    assert cap(agreed + rising, size=10**6) == efforts.DRIFTING_SWEEPS


def started(data, monkeypatch):
    """For each search that a fit makes, whether it is for a chain from above; and the fit."""
    searches, search = [], general.find_start
    monkeypatch.setattr(general, "find_start", lambda *a: searches.append(a[1]) or search(*a))
    fit = irm.fit(data, seed=0, jobs=1, draws=1)
    return [origin.above for origin in searches], fit


def test_large_data_takes_two_searches_if_they_agree_and_the_choice_made_one(monkeypatch):
    world = irm.datasets.planted(1500, 10)
    searches, fit = started(world.data, monkeypatch)
    assert searches == [False, False] and fit.compare(world.labels)["adjusted_rand"] == 1


def test_searches_that_differ_or_find_nothing_are_not_shared(monkeypatch):
    ring = nx.watts_strogatz_graph(1100, 40, 0.1, seed=0)  # its classes can begin anywhere
    for graph in ring, nx.gnm_random_graph(1100, 22_000, seed=0):
        assert started(graph, monkeypatch)[0] == [False, False, True, True]
        monkeypatch.undo()


def test_a_chain_from_above_mends_a_shared_search_that_joined_two_classes():
    world = irm.datasets.planted(1500, 10)
    layout, rng = Job(world.data, Model(), Plan(0)).layout, np.random.default_rng(0)
    joined = np.maximum(world.labels.factorize()[0] - 1, 0)
    found = Partition(layout, joined).to_draw(compact=False)
    state = general.BlockSampler(layout, efforts.ABOVE, found).start(rng, lambda: None)
    assert state.partition.counts == [10]
