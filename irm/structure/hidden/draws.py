"""What a run's draws say of hidden causes, however each draw numbers them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw, Run
from irm.chains.chain import TypedGenerator
from irm.structure.hidden.sampler import HiddenSampler, edges_of
from irm.structure.hidden.space import HiddenSpace
from irm.structure.sampler.state import GraphState

#: Hidden causes of two draws are the same if the cosine of their profiles is above this.
_ALIKE = 0.55
#: Between two of the states that `onward` gives from one chain.
_SWEEPS_APART = 3


@dataclass(frozen=True, eq=False)
class HiddenDraws:
    """Graphs are numbered as in `Draws`, round by round."""

    space: HiddenSpace
    run: Run

    @cached_property
    def _draws(self) -> list[Draw]:
        return list(self.run.draws)

    @cached_property
    def counts(self) -> Ints:
        """By draw."""
        return np.array([draw["hidden"] for draw in self._draws])

    def edges(self, number: int | np.integer) -> Bools:
        """One draw's graphs with their hidden causes, by round, source and target."""
        draw, nodes, count = self._draws[number], self.space.base.nodes, self.counts[number]
        edges, bits = (
            np.pad(edges_of(draw["graphs"]), ((0, 0), *[(0, count)] * 2)),
            np.arange(count),
        )
        edges[:, nodes:] = draw["hidden_parents"][:, None, : nodes + count] >> bits[:, None] & 1
        edges[:, :nodes, nodes:] = draw["hidden_children"][:, :, None] >> bits & 1
        return edges

    def graph(self, number: int) -> Bools:
        draw, place = divmod(number, len(self._draws[0]["graphs"]))
        return np.asarray(self.edges(draw)[place])

    @cached_property
    def confounded(self) -> Floats:
        """By pair of recorded variables, the probability of a hidden parent in common."""
        nodes = self.space.base.nodes
        total = np.zeros((nodes, nodes))
        for number in np.flatnonzero(self.counts):
            parents = self._draws[number]["hidden_parents"][:, :nodes]
            total += (parents[:, :, None] & parents[:, None] != 0).mean(axis=0)
        return total / len(self.counts)

    @cached_property
    def projected(self) -> NDArray[np.int16]:
        """As `Draws.graphs`, with an edge for each path that passes only hidden causes."""
        nodes, parts = self.space.base.nodes, []
        for number in range(len(self.counts)):
            edges = self.edges(number)
            for hidden in range(nodes, edges.shape[1]):
                edges |= edges[:, :, [hidden]] & edges[:, [hidden]]
            causes = edges[:, :nodes, :nodes].transpose(0, 2, 1)
            rows = -np.sort(-np.where(causes, np.arange(nodes, dtype=np.int16), -1), axis=2)
            parts.append(rows[:, :, : max(causes.sum(axis=2).max(), 1)].copy())
        width = max(part.shape[2] for part in parts)
        gaps = [((0, 0), (0, 0), (0, width - part.shape[2])) for part in parts]
        return np.concatenate(
            [np.pad(p, g, constant_values=-1) for p, g in zip(parts, gaps, strict=True)]
        )

    def _profiles(self, edge: Floats | Bools) -> Floats:
        """By hidden cause, a unit vector: its effects and, more lightly, what else is near it."""
        nodes, edge = self.space.base.nodes, edge.astype(float)
        own = edge[nodes:, :nodes]
        others = (edge[nodes:, nodes:] + edge[nodes:, nodes:].T) @ own + edge[:nodes, nodes:].T
        profiles = own + 0.2 * others + 1e-9
        return np.asarray(profiles / np.linalg.norm(profiles, axis=1, keepdims=True))

    @cached_property
    def _usual(self) -> Floats:
        """The profiles of the hidden causes that most draws have, by their first effects."""
        each = [self._profiles(self.edges(n).mean(axis=0)) for n in np.flatnonzero(self.counts)]
        sums = np.zeros((0, self.space.base.nodes))
        for profiles in each:
            places = _matched(profiles, sums)
            sums[places[places >= 0]] += profiles[places >= 0]
            sums = np.vstack([sums, np.unique(profiles[places < 0], axis=0)])
        # The first draws may have started two where there is one, so the larger go first.
        sums = sums[np.argsort(-np.linalg.norm(sums, axis=1), kind="stable")]
        kept = sums[:0]
        for row in sums:
            kept = np.vstack([kept, row]) if _matched(row[None], kept, 0.9)[0] < 0 else kept
        seen = np.bincount(np.concatenate([[-1], *(_matched(p, kept) for p in each)]) + 1)
        kept = kept[np.flatnonzero(seen[1:] > len(self.counts) / 2)][: self.space.most]
        return kept[np.argsort((kept > kept.max(axis=1, keepdims=True) / 2).argmax(axis=1))]

    @property
    def names(self) -> list[str]:
        """Of those that most draws have."""
        return self.space.names[: len(self._usual)]

    def nodes_in(self, edge: Floats | Bools) -> Ints:
        """For each recorded variable and named hidden cause, its node in this graph, or -1."""
        nodes, places = self.space.base.nodes, _matched(self._profiles(edge), self._usual)
        found = np.full(len(self._usual), -1)
        found[places[places >= 0]] = nodes + np.flatnonzero(places >= 0)
        return np.append(np.arange(nodes), found)

    @cached_property
    def named(self) -> "NamedCauses":
        nodes, count = self.space.base.nodes, len(self._usual)
        edges, correlations = np.zeros((nodes + count,) * 2), np.zeros((count, nodes))
        labels = np.full((len(self.counts), count), -1)
        for number in np.flatnonzero(self.counts) if count else ():
            own, draw = self.edges(number).mean(axis=0), self._draws[number]
            places = self.nodes_in(own)
            edges += np.pad(own, (0, 1))[np.ix_(places, places)]
            there = np.flatnonzero(places[nodes:] >= 0)
            labels[number, there] = draw["hidden_of"][places[nodes + there] - nodes]
            correlations[there] += abs(draw["hidden_correlations"][places[nodes + there] - nodes])
        present = (labels >= 0).sum(axis=0)
        return NamedCauses(
            present / len(labels), edges / len(labels), correlations / present[:, None], labels
        )

    def onward(self, count: int, rng: np.random.Generator) -> Iterator[GraphState]:
        """So many further states of the chains, which draws are too small to hold. A state is
        changed in place when its chain is next moved."""
        sampler, rng = HiddenSampler(self.space), TypedGenerator(rng.bit_generator)
        states = [sampler.restore(chain.snapshot) for chain in self.run.chains if chain.snapshot]
        # Ctrl-C can crash a kernel that takes a generator on the main thread.
        with ThreadPoolExecutor(1) as worker:
            for number in range(count):
                state = states[number % len(states)]
                for _ in range(_SWEEPS_APART):
                    worker.submit(sampler.sweep, state, rng, lambda: None).result()
                yield state.now


@dataclass(frozen=True, eq=False)
class NamedCauses:
    #: That a draw has each.
    probability: Floats
    #: By source and target, with them after the recorded variables.
    edges: Floats
    #: By hidden cause and recorded variable, without the sign.
    correlations: Floats
    #: By draw, their classes, or -1.
    labels: Ints


def _matched(profiles: Floats, known: Floats, alike: float = _ALIKE) -> Ints:
    """For each profile, its row among the known, or -1."""
    cosines = profiles @ known.T / np.outer(*(np.linalg.norm(p, axis=1) for p in (profiles, known)))
    rows, columns = linear_sum_assignment(np.maximum(cosines, alike), maximize=True)
    places = np.full(len(profiles), -1)
    places[rows] = np.where(cosines[rows, columns] > alike, columns, -1)
    return places
