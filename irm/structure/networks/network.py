"""One causal network with its parameters."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import logsumexp

from irm.arrays import Floats
from irm.errors import InputError
from irm.structure.likelihoods.mechanisms import Discrete, Fixed, Linear, Mechanism
from irm.structure.networks import elimination
from irm.structure.networks.summing_out import row_proposals
from irm.structure.networks.variables import CodedRows, Outcome, Settings, Variables

_MAX_CELLS = 100_000_000
_ROWS_FOR_MEAN = 50_000
_FILLINGS = 2000
_CHUNK = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An acyclic graph with a mechanism for each variable. Names and units are the table's.

    Made by `StructurePosterior.to_network` and `StructurePosterior.networks`.
    """

    variables: Variables
    #: A variable may be left out, if its descendants are.
    mechanisms: Mapping[int, Mechanism]
    #: The hidden causes, whose nodes come after the variables'. No table has a column for them.
    hidden: tuple[str, ...] = ()

    def do(self, settings: Settings = (), /, **more: Any) -> "Network":
        """The network in which these variables are set, and so have no causes."""
        return self.fixing(self.variables.settings(settings) | self.variables.settings(more))

    def sample(self, rows: int, seed: int | None = None) -> pd.DataFrame:
        """Independent rows, with a Categorical for each discrete variable."""
        names = self.variables.names
        if not 0 <= rows * len(names) <= _MAX_CELLS:
            raise InputError(f"A sample has from 0 to {_MAX_CELLS // len(names):,} rows.")
        rng, values = np.random.default_rng(seed), np.zeros((len(self._names), rows))
        for node in self.order:
            values[node] = self.mechanisms[node].draw(values, rng.random(rows))
        in_units = map(self.variables.in_units, range(len(names)), values)
        return pd.DataFrame(dict(zip(names, in_units, strict=True)))

    def score(self, observations: Any, seed: int = 0, **reading: Any) -> Floats:
        """Each row's log probability, or log density in the table's units.

        What was set is not scored. Missing cells are averaged over by simulation.
        """
        rows = self.variables.read(observations, **reading)
        return self.log_likelihoods(rows, _FILLINGS, np.random.default_rng(seed))

    def mean(self, on: Any, seed: int = 0) -> float:
        """The mean of "Y", or the probability of "Y=STATE"."""
        return self.expectation(self.variables.outcome(on), _ROWS_FOR_MEAN, seed)

    def to_networkx(self) -> nx.DiGraph:
        graph, names = nx.DiGraph(), self._names
        graph.add_nodes_from(self.variables.names)
        graph.add_nodes_from(self.hidden, hidden=True)
        for child, mechanism in self.mechanisms.items():
            graph.add_edges_from((names[parent], names[child]) for parent in mechanism.parents)
        return graph

    def __repr__(self) -> str:
        edges = sum(len(mechanism.parents) for mechanism in self.mechanisms.values())
        return f"<Network: variables {len(self.mechanisms)}, edges {edges}>"

    @property
    def _names(self) -> tuple[str, ...]:
        return *self.variables.names, *self.hidden

    def fixing(self, settings: Mapping[int, float]) -> "Network":
        fixed = {node: Fixed((), value) for node, value in settings.items()}
        return replace(self, mechanisms={**self.mechanisms, **fixed})

    @cached_property
    def order(self) -> list[int]:
        return self._upstream(self.mechanisms)

    def _upstream(self, nodes: Iterable[int]) -> list[int]:
        return upstream(nodes, lambda node: self.mechanisms[node].parents)

    def expectation(self, outcome: Outcome, rows: int, seed: int) -> float:
        """Exact for a discrete network that is not too dense, and for a linear one. Otherwise
        from a Latin hypercube of so many rows, which depends only on the seed."""
        target, worth, order = outcome.node, outcome.worth, self._upstream([outcome.node])
        if worth is not None and (chances := self._marginal(order)) is not None:
            return float(chances @ worth)
        straight = worth is None and not self.variables.scales[target].by_rank
        if straight and all(_is_straight(self.mechanisms[n]) for n in order):
            rows = 1  # at every median, which is its mean
        values, last = np.empty((len(self._names), rows)), self.mechanisms[target]
        middles = (np.arange(rows) + 0.5) / rows
        for node in order:
            shuffled = (
                np.random.default_rng([seed, node]).permutation(middles) if rows > 1 else middles
            )
            values[node] = self.mechanisms[node].draw(values, shuffled)
        if worth is not None and isinstance(last, Discrete):
            return float(last.chances(values).mean(axis=0) @ worth)
        return float(self.variables.scales[target].back(values[target]).mean())

    def _marginal(self, order: list[int]) -> Floats | None:
        factors, sizes = [], self.variables.observations.sizes
        for node in order:
            mechanism, cells = self.mechanisms[node], None
            if isinstance(mechanism, Fixed) and sizes[node]:
                cells = np.eye(sizes[node])[int(mechanism.value)]
            elif isinstance(mechanism, Discrete) and 1 << len(mechanism.parents) < _CHUNK:
                cells = mechanism.table()
            if cells is None:
                return None
            factors.append(((*mechanism.parents, node), cells))
        return elimination.marginal(factors, order[-1])

    def log_likelihoods(self, rows: CodedRows, fillings: int, rng: np.random.Generator) -> Floats:
        """A row with gaps gets the mean of its likelihood weights over so many fillings. Hidden
        causes are drawn given the row, so a tenth as many serve for them."""
        count, more = len(rows.values), ((0, len(self.hidden)), (0, 0))
        natural = [
            n for n, own in self.mechanisms.items() if n < count and not isinstance(own, Fixed)
        ]
        total, has_gaps = rows.log_slope[natural].sum(axis=0), np.isnan(rows.values).any(axis=0)
        values, was_set, proposals = rows.values, rows.was_set, {}
        if self.hidden:
            values, was_set = np.pad(values, more, constant_values=np.nan), np.pad(was_set, more)
            hidden = range(count, len(values))
            proposals = row_proposals(self.mechanisms, self.order, hidden, values, was_set)
        few = max(fillings // 10, 1) if self.hidden else 1
        for which, copies in ((~has_gaps, few), (has_gaps, fillings)):
            numbers, step = np.flatnonzero(which), max(1, _CHUNK // (copies * len(values)))
            for start in range(0, len(numbers), step):
                chunk = numbers[start : start + step]
                repeated = np.repeat(chunk, copies)
                filled, logs = values[:, repeated], np.zeros(len(repeated))
                for node, proposal in proposals.items():
                    filled[node], density = proposal.draw(repeated, rng)
                    logs -= density
                logs += self._weigh(filled, was_set[:, repeated], rng)
                total[chunk] += logsumexp(logs.reshape(-1, copies), axis=1) - np.log(copies)
        return total

    def _weigh(self, values: Floats, was_set: np.ndarray, rng: np.random.Generator) -> Floats:
        total = np.zeros(values.shape[1])
        for node in self.order:
            mechanism, gaps = self.mechanisms[node], np.isnan(values[node])
            if gaps.any():
                values[node, gaps] = mechanism.draw(values, rng.random(len(gaps)))[gaps]
            total += np.where(gaps | was_set[node], 0, mechanism.log_density(values, values[node]))
        return total


def _is_straight(mechanism: Mechanism) -> bool:
    if isinstance(mechanism, Linear):
        return all(len(basis) == 1 for basis in mechanism.bases)
    return isinstance(mechanism, Fixed)


def upstream(nodes: Iterable[int], parents_of: Callable[[int], Iterable[int]]) -> list[int]:
    """These nodes and their ancestors, each after its parents."""
    placed: dict[int, None] = {}

    def place(node: int) -> None:
        if node not in placed:
            for parent in parents_of(node):
                place(parent)
            placed[node] = None

    for node in nodes:
        place(node)
    return list(placed)
