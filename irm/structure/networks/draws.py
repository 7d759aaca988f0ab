"""The posterior's graphs, and networks with parameters drawn given each."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw, Run
from irm.chains.acceptance import Tally
from irm.chains.chain import TypedGenerator
from irm.structure.exact.enumeration import Enumeration
from irm.structure.hidden.draws import HiddenDraws
from irm.structure.likelihoods.mechanisms import Nodes
from irm.structure.networks.completed import drawn_networks
from irm.structure.networks.network import Network
from irm.structure.networks.variables import CodedRows, Variables
from irm.structure.problem import Problem
from irm.structure.sampler.state import new_graph

#: Rounds of moves that bring what a draw did not keep into line with its graph.
_FOR_GAPS, _FOR_NEW_GRAPH, _FOR_SAME_GRAPH = 6, 50, 6
_CHUNK = 1 << 22
_FILLINGS = 20


@dataclass(frozen=True, eq=False)
class Draws:
    problem: Problem
    variables: Variables
    #: By draw and child, its parents, padded with -1.
    graphs: NDArray[np.int16]
    weights: Floats
    #: By draw, the likelihood's `parameters`. An enumeration has integrated them out.
    parameters: Floats | None
    #: A state of the likelihood to go on from.
    snapshot: Draw
    #: Where more than a few draws have hidden causes. All else here is of the recorded variables.
    hidden: HiddenDraws | None = None

    @classmethod
    def of_run(cls, problem: Problem, variables: Variables, run: Run) -> "Draws":
        graphs, parameters = (
            np.concatenate([draw[name] for draw in run.draws]) for name in ("graphs", "parameters")
        )
        width = max(1, int((graphs >= 0).any(axis=(0, 1)).sum()))
        snapshot = next(chain.snapshot for chain in run.chains if chain.draws and chain.snapshot)
        # One with hidden causes has other arrays.
        snapshot = snapshot if len(snapshot["edge"]) == problem.nodes else {}
        snapshot = problem.likelihood.blank(np.random.default_rng(0)) | snapshot
        weights = np.full(len(graphs), 1 / len(graphs))
        return cls(problem, variables, graphs[:, :, :width], weights, parameters, snapshot)

    @classmethod
    def of_enumeration(cls, problem: Problem, variables: Variables, found: Enumeration) -> "Draws":
        weights, causes = found.probabilities.sum(axis=0), found.graphs.transpose(0, 2, 1)
        graphs = np.where(causes, np.arange(problem.nodes, dtype=np.int16), -1)
        blank = problem.likelihood.blank(np.random.default_rng(0))
        return cls(problem, variables, graphs[weights > 0], weights[weights > 0], None, blank)

    def families(self, draw: int) -> list[Nodes]:
        return [tuple(sorted(p for p in row if p >= 0)) for row in self.graphs[draw].tolist()]

    def spread(self, count: int, among: Bools | float = 1.0) -> Ints:
        """So many draws, at even steps of their cumulated weight."""
        cumulated = np.cumsum(self.weights * among)
        # Steps that vary a little cannot fall in with a chain that swings back and forth.
        places = np.arange(count) + np.random.default_rng(0).random(count)
        return np.searchsorted(cumulated, places / count * cumulated[-1])

    def unrolled(self, nodes: int) -> NDArray[np.int16]:
        """The `graphs`, with an edge for a path through hidden causes. A time series' edges are
        repeated at each step, over so many nodes."""
        count = self.problem.nodes // (self.variables.lags + 1)
        step = (self.hidden.projected if self.hidden else self.graphs)[:, :count]
        shifted = [np.where(step < 0, -1, step + start) for start in range(0, nodes, count)]
        return np.concatenate([np.where(part < nodes, part, -1) for part in shifted], axis=1)

    @cached_property
    def _ancestry(self) -> NDArray[np.uint64]:
        """By draw and node, the node and its ancestors as bits."""
        nodes = self.problem.nodes
        own = np.eye(nodes + 1, -(-nodes // 64) * 64, dtype=bool)
        own[-1] = False  # where the padding points
        bits = np.packbits(own, axis=1, bitorder="little").view(np.uint64)
        found, every = np.tile(bits, (len(self.graphs), 1, 1)), self.unrolled(nodes)
        for start in range(0, len(found), step := max(1, _CHUNK // 64 // bits.size)):
            graphs, part = every[start : start + step], found[start : start + step]
            draws, children, places = np.nonzero(graphs >= 0)
            if not len(draws):
                continue
            flat, targets = part.reshape(-1, bits.shape[1]), draws * (nodes + 1) + children
            sources = draws * (nodes + 1) + graphs[draws, children, places]
            targets, starts = np.unique(targets, return_index=True)
            while True:
                before = flat[targets]
                flat[targets] = after = before | np.bitwise_or.reduceat(flat[sources], starts)
                if np.array_equal(before, after):
                    break
        return found[:, :-1]

    def upstream_of(self, node: int) -> Bools:
        """By draw and other node, whether that is an ancestor."""
        bits = np.ascontiguousarray(self._ancestry[:, node]).view(np.uint8)
        flags = np.unpackbits(bits, axis=1, count=self.problem.nodes, bitorder="little")
        flags[:, node] = 0
        return flags.view(bool)

    @property
    def ancestors(self) -> Floats:
        """By source and target, the probability of a directed path."""
        columns = [self.weights @ self.upstream_of(node) for node in range(self.problem.nodes)]
        return np.minimum(np.column_stack(columns).round(12), 1)

    def states(self, draws: Iterable[int], rng: np.random.Generator) -> Iterator[Any]:
        """The likelihood's `data` for each draw in turn. It is one object, changed in place.

        A draw that comes twice in a row gets its parameters moved on.
        """
        likelihood, nodes = self.problem.likelihood, self.problem.nodes
        data, last = likelihood.restore(self.snapshot, likelihood.new_cache()), None
        rng = TypedGenerator(rng.bit_generator)
        graph = new_graph(self.problem, np.zeros((nodes, nodes), bool))

        def settle(draw: int) -> None:
            parents = -np.sort(-self.graphs[draw], axis=1)[:, : graph.parents.shape[1]]
            children, places = np.nonzero(parents >= 0)
            graph.parents[:, : parents.shape[1]], graph.edge[:] = parents, False
            graph.edge[parents[children, places], children] = True
            graph.degree[:] = np.bincount(children, minlength=nodes)
            updates = _FOR_SAME_GRAPH if draw == last else _FOR_NEW_GRAPH
            if self.parameters is not None and draw != last:
                likelihood.adopt(graph, data, self.parameters[draw])
                updates = 0
            if likelihood.gaps and (likelihood.integrates or updates):
                for _ in range(_FOR_GAPS):
                    likelihood.impute(graph, data, rng, lambda: None)
            for _ in range(updates):
                likelihood.update(graph, data, rng, Tally([]))

        # Ctrl-C can crash a kernel that takes a generator on the main thread.
        with ThreadPoolExecutor(1) as worker:
            for draw in draws:
                worker.submit(settle, draw).result()
                last = draw
                yield data

    def network(
        self, data: Any, families: Sequence[Nodes], nodes: Iterable[int], rng: np.random.Generator
    ) -> Network:
        """These nodes' parameters, drawn given one of the `states`."""
        draw = self.problem.likelihood.mechanism
        return Network(self.variables, {n: draw(data, n, families[n], rng) for n in nodes})

    def networks(self, count: int, rng: np.random.Generator) -> Iterator[Network]:
        if self.hidden:
            yield from drawn_networks(self.hidden, self.variables, count, rng)
            return
        draws = self.spread(count).tolist()
        for draw, data in zip(draws, self.states(draws, rng), strict=True):
            yield self.network(data, self.families(draw), range(self.problem.nodes), rng)

    def log_likelihoods(self, rows: CodedRows, count: int, rng: np.random.Generator) -> Floats:
        """Of each row on its own, under the posterior predictive."""
        total = np.full(rows.values.shape[1], -np.inf)
        for network in self.networks(count, rng):
            total = np.logaddexp(total, network.log_likelihoods(rows, _FILLINGS, rng))
        return total - np.log(count)
