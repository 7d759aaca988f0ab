"""One network to stand for the posterior: a given graph, with its parameters averaged out."""

from dataclasses import replace

import networkx as nx
import numpy as np

from irm.arrays import Floats
from irm.structure.likelihoods.mechanisms import Mechanism, NoisyOr, average
from irm.structure.networks.draws import Draws
from irm.structure.networks.network import Network

#: With missing cells, so many of their fillings are averaged, after a few that are dropped.
_FILLINGS, _DROPPED = 12, 2


def fit_network(
    draws: Draws, graph: nx.DiGraph, shapes: Floats, rng: np.random.Generator
) -> Network:
    """`graph` is the summary graph, which under noisy-OR already has its fitted powers."""
    likelihood, names = draws.problem.likelihood, draws.variables.names
    families = [tuple(sorted(map(names.index, graph.pred[name]))) for name in names]
    mechanisms: dict[int, Mechanism] = {}
    if not likelihood.integrates:
        for child, (name, parents) in enumerate(zip(names, families, strict=True)):
            powers = np.array([graph.edges[names[parent], name]["power"] for parent in parents])
            mechanisms[child] = NoisyOr(parents, powers, graph.nodes[name]["background"])
        return Network(draws.variables, mechanisms)
    width = max(map(len, families))
    padded = np.array(
        [[parents + (-1,) * (width - len(parents)) for parents in families]], np.int16
    )
    only = replace(draws, graphs=padded, weights=np.ones(1), parameters=shapes[None])
    visits = _DROPPED + _FILLINGS if likelihood.gaps else 1
    fits = [
        [likelihood.mechanism(data, child, parents, None) for child, parents in enumerate(families)]
        for data in only.states([0] * visits, rng)
    ][-_FILLINGS:]
    for child, alike in enumerate(zip(*fits, strict=True)):
        mechanisms[child] = average(alike, [1.0] * len(alike))
    return Network(draws.variables, mechanisms)
