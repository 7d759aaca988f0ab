"""What a learned posterior says of interventions and of new rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.networks.network import Network
from irm.structure.networks.variables import Settings
from irm.structure.posterior.tables import GraphPosterior
from irm.structure.queries.effects import Effect, find_effect
from irm.structure.queries.next_tests import rank_interventions
from irm.structure.queries.question import read_question

MAX_DRAWS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Queries(GraphPosterior):
    """Without a `seed`, each uses that of the run, and so always gives the same answer."""

    def graphs(self, count: int = 1000) -> list[nx.DiGraph]:
        """Equally weighted graphs, spread evenly over the draws or the exact posterior."""
        names, graphs = self.variables, []
        for draw in self.draws.spread(_checked(count)):
            graphs.append(graph := nx.DiGraph())
            graph.add_nodes_from(names)
            for child, parents in zip(names, self.draws.families(draw), strict=True):
                graph.add_edges_from((names[parent], child) for parent in parents)
        return graphs

    def networks(self, count: int = 100, seed: int | None = None) -> list[Network]:
        """The same graphs, each with parameters drawn from their posterior."""
        return list(self.draws.networks(_checked(count), self._generator(seed)))

    def effect(
        self,
        do: Settings,
        versus: Settings | None = None,
        on: Any = None,
        *,
        among: Settings | None = None,
        level: float = 0.95,
        draws: int = 1000,
        seed: int | None = None,
    ) -> Effect:
        """The difference that `do` makes against `versus`, or against leaving things alone.

        Both are as {"dose": 2} or "dose=2". `on` is "Y", for the difference in its mean, or
        "Y=STATE", for that in a probability. `among` chooses rows, as "treated=1" or "age>=65"
        does. It is averaged over `draws` graphs.
        """
        if on is None:
            raise InputError('Name the outcome, as in on="Y" or on="Y=STATE".')
        if not 0 < level < 1:
            raise InputError(f"The interval's level lies between 0 and 1, as 0.95; not {level}.")
        variables = self.draws.variables
        question = read_question(variables, do, versus or (), on, among or ())
        undirected = nx.empty_graph(self.problem.nodes)
        if self.problem.likelihood.score_equivalent:
            ends = self.cpdag.loc[~self.cpdag["directed"], ["source", "target"]]
            undirected.add_edges_from(ends.map(variables.node).to_numpy().tolist())
        count, rng = _checked(draws), self._generator(seed)
        found = find_effect(self.draws, question, undirected, level, count, rng)
        self._warn()
        return found

    def score(
        self, observations: Any, *, draws: int = 200, seed: int | None = None, **reading: Any
    ) -> Floats:
        """Each new row's log probability or density, averaged over graphs and parameters.

        They are read as the first rows were, unless `reading` gives other `interventions`,
        `missing`, `counts`, `header_rows`, `series`, `group` or `time`.
        """
        rows = self.draws.variables.read(observations, **reading)
        return self.draws.log_likelihoods(rows, _checked(draws), self._generator(seed))

    def next_tests(
        self, variables: Iterable[Any] | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Each `variable` and `value` that could be set, by the `bits` that one such row is
        expected to tell about the graph. `error` is their standard error of simulation."""
        named = [variables] if isinstance(variables, str) else variables
        nodes = map(self.draws.variables.node, self.variables if named is None else named)
        tests = rank_interventions(self.draws, list(dict.fromkeys(nodes)), self._generator(seed))
        if self.draws.hidden:
            remark("Tests are ranked by what they tell of edges, not of hidden causes.")
        self._warn()
        return tests

    def _generator(self, seed: int | None) -> np.random.Generator:
        return np.random.default_rng(self.seed if seed is None else seed)

    def _warn(self) -> None:
        if not self.converged:
            remark(self.statement)


def _checked(count: int) -> int:
    if not 1 <= count <= MAX_DRAWS:
        raise InputError(f"The number of draws lies from 1 to {MAX_DRAWS:,}, not {count}.")
    return count
