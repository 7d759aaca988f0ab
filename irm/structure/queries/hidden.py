"""The likelihood of a noisy-OR network with known parameters, unobserved nodes summed out."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import logsumexp

from irm.arrays import Floats
from irm.errors import InputError
from irm.probability import noisy_or
from irm.structure.data.observations import MISSING, Observations

#: The most unobserved nodes that may be tied together by edges or by common effects.
MAX_HIDDEN = 16
_CHUNK = 1 << 20

#: A node, its background, and its causes with their powers.
Family = tuple[Hashable, float, tuple[tuple[Hashable, float], ...]]


class HiddenNodeScorer:
    """Scores networks on one table, and remembers the parts that networks have in common."""

    def __init__(self, observations: Observations) -> None:
        self.names = observations.names
        cells = pd.DataFrame(observations.codes + 3 * observations.intervened.astype(np.int8))
        self.distinct_row = cells.groupby(list(cells), sort=False).ngroup().to_numpy()
        first = np.unique(self.distinct_row, return_index=True)[1]
        self.codes, self.intervened = observations.codes[first], observations.intervened[first]
        patterns, pattern = np.unique(self.codes == MISSING, axis=0, return_inverse=True)
        self.groups = [np.flatnonzero(pattern.ravel() == place) for place in range(len(patterns))]
        self.repeats = np.bincount(self.distinct_row)
        self.parts: dict[tuple[int, frozenset[Family]], Floats] = {}

    def total(self, network: nx.DiGraph) -> float:
        return float(self.repeats @ self._by_distinct_row(network))

    def by_row(self, network: nx.DiGraph) -> Floats:
        return self._by_distinct_row(network)[self.distinct_row]

    def _by_distinct_row(self, network: nx.DiGraph) -> Floats:
        if not nx.is_directed_acyclic_graph(network):
            cycle = " -> ".join(str(source) for source, _ in nx.find_cycle(network))
            raise InputError(f"The network has a cycle ({cycle}). Unroll it in time first.")
        nodes = {str(node): node for node in network}
        for name in self.names:
            if name not in nodes:
                raise InputError(f"The column {name!r} is not a node of the network.")
        column_of = {nodes[name]: column for column, name in enumerate(self.names)}
        scores = np.zeros(len(self.codes))
        for group, rows in enumerate(self.groups):
            seen = np.flatnonzero(self.codes[rows[0]] != MISSING).tolist()
            columns = {nodes[self.names[column]]: column for column in seen}
            for families in _independent_parts(network, set(columns)):
                if (group, families) not in self.parts:
                    self.parts[group, families] = self._sum_out(families, rows, columns, column_of)
                scores[rows] += self.parts[group, families]
        return scores

    def _sum_out(
        self,
        families: frozenset[Family],
        rows: np.ndarray,
        seen: dict[Hashable, int],
        column_of: dict[Hashable, int],
    ) -> Floats:
        ordered = sorted(families, key=lambda family: str(family[0]))
        hidden = [node for node, _, _ in ordered if node not in seen]
        if len(hidden) > MAX_HIDDEN:
            raise InputError(
                f"{len(hidden)} unobserved nodes depend on each other ({hidden[0]}, {hidden[1]}, "
                f"...). At most {MAX_HIDDEN} can be summed out together."
            )
        worlds, sums = np.arange(1 << len(hidden))[None, :], []
        for chunk in np.array_split(rows, -(-len(rows) * worlds.size // _CHUNK)):
            values = {node: worlds >> place & 1 for place, node in enumerate(hidden)}
            values |= {node: self.codes[chunk, column, None] for node, column in seen.items()}
            total = np.zeros((len(chunk), worlds.size))
            for node, background, causes in ordered:
                silent = noisy_or.log_failure(background)
                for cause, power in sorted(causes, key=lambda edge: edge[1] < 0):  # blocks last
                    failure = noisy_or.times(values[cause], noisy_or.log_failure(abs(power)))
                    silent = noisy_or.block(silent, failure) if power < 0 else silent + failure
                term = noisy_or.log_likelihood(silent, values[node], 1 - values[node])
                if node in column_of:  # a value that was set, if unrecorded, is a coin toss
                    was_set = self.intervened[chunk, column_of[node], None]
                    term = np.where(was_set, 0.0 if node in seen else np.log(0.5), term)
                total += term
            sums.append(logsumexp(total, axis=1))
        return np.concatenate(sums)


def _independent_parts(network: nx.DiGraph, seen: set[Hashable]) -> list[frozenset[Family]]:
    """Families, grouped where they share an unobserved node. One with nothing seen below it
    sums to 1, and is left out."""
    needed, waiting = set(seen), list(seen)
    ties = nx.utils.UnionFind(seen)
    while waiting:
        node = waiting.pop()
        for cause in network.pred[node].keys() - seen:
            ties.union(node, cause)
            if cause not in needed:
                needed.add(cause)
                waiting.append(cause)
    parts: dict[Hashable, list[Family]] = {}
    for node, background in network.nodes(data="background"):
        if node in needed:
            causes = tuple((cause, edge["power"]) for cause, edge in network.pred[node].items())
            parts.setdefault(ties[node], []).append((node, background, causes))
    return [frozenset(part) for part in parts.values()]
