"""The posterior's distinct graphs, each with what it predicts once parameters are averaged out.

One draw of them for each graph would let a row tell graphs apart by that noise alone.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from irm.arrays import Floats, Ints
from irm.structure.likelihoods.mechanisms import (
    Mechanism,
    Nodes,
    NoisyOr,
    ProbabilityTable,
    average,
)
from irm.structure.networks.draws import Draws

_MOST_GRAPHS = 600
#: With no more graphs times variables than this, each graph is a mixture of networks.
_MIXED = 800
#: The networks to be shared out among the graphs, and the fewest for each.
_FOR_MIXTURES, _FOR_POOLING = (2000, 16), (300, 1)
_MORE_WITH_PARAMETERS = 6


@dataclass(frozen=True, eq=False)
class Hypotheses:
    #: Each as its mechanisms by child. Networks may share mechanisms.
    networks: list[list[Mechanism]]
    weights: Floats
    #: Each network's graph, by number. Those of one graph stand together.
    graph_of: Ints

    @cached_property
    def _factors(self) -> tuple[list[tuple[int, Mechanism]], csr_array]:
        """The distinct mechanisms with their children, and by network which it holds."""
        number: dict[tuple[int, Mechanism], int] = {}
        held = np.array(
            [
                [number.setdefault(f, len(number)) for f in enumerate(network)]
                for network in self.networks
            ]
        )
        starts = np.arange(0, held.size + 1, held.shape[1])
        return list(number), csr_array((np.ones(held.size), held.ravel(), starts))

    @property
    def size(self) -> int:
        """The numbers that `log_joint` holds at once for each row."""
        return max(self._factors[1].shape)

    def log_joint(self, values: Floats, set_node: Ints) -> Floats:
        """By network and row, the probability of both. In each row one node may be set."""
        factors, held = self._factors
        logs = np.zeros((len(factors), values.shape[1]))
        for row, (child, mechanism) in zip(logs, factors, strict=True):
            np.copyto(row, mechanism.log_density(values, values[child]), where=set_node != child)
        return np.asarray(held @ logs) + np.log(self.weights)[:, None]

    def by_graph(self, chances: Floats) -> Floats:
        return np.add.reduceat(chances, np.unique(self.graph_of, return_index=True)[1])


def hypotheses_of(draws: Draws, rng: np.random.Generator) -> Hypotheses:
    """Where graphs are many, each family has one prediction for all the graphs that hold it.
    That passes over how one family's parameters go with another's."""
    picks, weights = _distinct_graphs(draws)
    mixed = len(picks) * draws.problem.nodes <= _MIXED
    shared, fewest = _FOR_MIXTURES if mixed else _FOR_POOLING
    if not draws.problem.likelihood.integrates:
        # Each network is then a draw, whose noise would pass for a difference between graphs.
        shared, fewest = shared * (3 if mixed else 1), fewest + _MORE_WITH_PARAMETERS
    counts = np.maximum(fewest, np.round(weights * shared)).astype(int)
    if draws.parameters is not None:  # so that a few visits span a graph's hyperparameters
        picks = [own[np.lexsort(draws.parameters[own, :3].T)] for own in picks]
    visits = [
        own[(2 * np.arange(n) + 1) * len(own) // (2 * n)]
        for own, n in zip(picks, counts, strict=True)
    ]
    graph_of = np.repeat(np.arange(len(picks)), counts)
    networks, shares = (
        _predictions(draws, np.concatenate(visits), rng),
        (weights / counts)[graph_of],
    )
    if mixed:
        return Hypotheses(list(networks), shares, graph_of)
    means: dict[tuple[int, Nodes], tuple[Mechanism, float]] = {}
    families = {}
    for graph, network, share in zip(graph_of, networks, shares, strict=True):
        families[graph] = [(child, mechanism.parents) for child, mechanism in enumerate(network)]
        for family, mechanism in zip(families[graph], network, strict=True):
            if isinstance(mechanism, NoisyOr) and len(mechanism.parents) <= 8:
                mechanism = ProbabilityTable(
                    mechanism.parents, mechanism.table()
                )  # whose mean is exact
            mean, total = means.get(family, (mechanism, 0.0))
            if mean is not mechanism:
                mean = average([mean, mechanism], [total, share])
            means[family] = mean, total + share
    pooled = [[means[family][0] for family in graph] for graph in families.values()]
    return Hypotheses(pooled, weights, np.arange(len(picks)))


def _distinct_graphs(draws: Draws) -> tuple[list[Ints], Floats]:
    """The draws of each graph, and its probability. Too many graphs are thinned."""
    for count in (64 * _MOST_GRAPHS, 8 * _MOST_GRAPHS, 2 * _MOST_GRAPHS, _MOST_GRAPHS):
        numbers, repeats = np.unique(draws.spread(count), return_counts=True)
        groups = defaultdict(list)
        for place, graph in enumerate(np.sort(draws.graphs[numbers], axis=2)):
            groups[graph.tobytes()].append(place)
        if len(groups) <= _MOST_GRAPHS:
            break
    weights = np.array([repeats[places].sum() / count for places in groups.values()])
    return [numbers[places] for places in groups.values()], weights


def _predictions(draws: Draws, visits: Ints, rng: np.random.Generator) -> Iterator[list[Mechanism]]:
    likelihood = draws.problem.likelihood
    known: dict[tuple[int, Nodes, bytes], Mechanism] = {}
    for draw, data in zip(visits, draws.states(visits.tolist(), rng), strict=True):
        if likelihood.gaps or not likelihood.integrates:
            known.clear()  # otherwise a prediction depends on the hyperparameters alone
        keys = [(*family, data.shapes.tobytes()) for family in enumerate(draws.families(draw))]
        for key in keys:
            if key not in known:
                known[key] = likelihood.mechanism(data, key[0], key[1], None)
        yield [known[key] for key in keys]
