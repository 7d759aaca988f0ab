"""What hidden causes ask of a likelihood. To its own moves they are columns that are all gaps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw
from irm.structure.data.observations import MISSING, Observations
from irm.structure.likelihoods.base import ROWS_FOR_HINTS, Likelihood
from irm.structure.likelihoods.families import graph_score
from irm.structure.sampler.state import GraphState

#: A proposal for a hidden column mixes three, which follow its best fit ever more loosely.
LOOSENESS = np.array([0.5, 0.25, 0.25])
CLOSEST = 0


class ColumnProposal(Protocol):
    """For a hidden cause's value in every row."""

    def draw(self, looseness: int, rng: np.random.Generator) -> tuple[Any, float]:
        """A column, and its log density under the whole mixture."""

    def log_density(self, column: Any, rng: np.random.Generator) -> float: ...


class Hints(NamedTuple):
    """The moments of the nodes' scores, and the number of rows that they are worth."""

    means: Floats
    deviations: Floats
    correlations: Floats
    rows: float


@dataclass(frozen=True, eq=False)
class Completion(ABC):
    """`values` are a chain's columns, by column and row, with the hidden ones last."""

    #: That of the recorded variables alone.
    likelihood: Any

    #: The size of a star that can tell a hidden cause from edges; see `witnesses.py`.
    star: ClassVar[int] = 4
    #: A hidden cause's states. A continuous one has none.
    states: ClassVar[tuple[str, ...]] = ("0", "1")
    #: Whether linear models can judge its graphs, so that a start may be a factor analysis.
    is_linear: ClassVar[bool] = False

    def observations(self, names: Sequence[str]) -> Observations:
        """With a column for each of these hidden causes."""
        return with_columns(self.likelihood.observations, names, self.states)

    def widened(self, names: Sequence[str]) -> Likelihood:
        wide: Likelihood = replace(self.likelihood, observations=self.observations(names))
        return wide

    def filled(self, likelihood: Any, data: Any) -> Likelihood:
        """A widened likelihood whose `mechanism` takes the hidden columns of `data` as seen."""
        same: Likelihood = likelihood
        return same

    @abstractmethod
    def values(self, data: Any) -> Any: ...

    @abstractmethod
    def scores(self, values: Any) -> Floats:
        """One column of numbers for each node."""

    def hints(self, values: Any) -> Hints:
        natural = ~self.likelihood.observations.intervened.any(axis=1)
        rows = np.flatnonzero(natural | (natural.mean() < 0.5))[:ROWS_FOR_HINTS]
        scores = self.scores(values if len(rows) == len(natural) else values[:, rows])
        means, worth = scores.mean(axis=1), max(len(rows) / self.likelihood.dispersion, 1)
        covariance = scores @ scores.T / len(rows) - np.outer(means, means)
        deviations = np.sqrt(abs(covariance.diagonal()) + 1e-9)
        # A ridge keeps a copy of a column from fitting without bound.
        correlations = covariance / np.outer(deviations, deviations) + np.eye(len(means)) / worth
        return Hints(means, deviations, correlations, worth)

    @abstractmethod
    def proposal(self, data: Any, values: Any, edge: Bools, guess: Floats) -> ColumnProposal:
        """For the last node of `edge`, which `values` lack, from a standardised guess at it."""

    @abstractmethod
    def snapshot(
        self, likelihood: Any, data: Any, values: Any, kept: Ints, rng: np.random.Generator
    ) -> Draw:
        """Of that likelihood, whose nodes are those `kept` from `data`. A new one is -1."""

    def log_weight(
        self, state: GraphState, nodes: Ints, fresh: bool, rng: np.random.Generator
    ) -> float:
        """The log likelihood, but for families other than those of these nodes. Parameters that
        are not integrated out are drawn if `fresh`, and weighed by prior over proposal."""
        return graph_score(state.graph, state.data)

    @abstractmethod
    def hope(self, old: GraphState, new: GraphState, gain: float) -> float:
        """What a birth, with this gain by the guide, may yet gain once the rest of the state has
        adapted to it. Only a chain's start goes by it."""

    def shortfall(self, edge: Bools, rows: float) -> float:
        """The nats by which a few columns from the `proposal` for this graph underestimate its
        evidence. Only a chain's start goes by it."""
        return 0.0

    def entropy(self, values: Any, count: int) -> float:
        """What takes out of the log likelihood the units of so many hidden columns."""
        return 0.0

    def recorded_parameters(self, parameters: Floats, edge: Bools, width: int) -> Floats:
        """A round's `parameters`, as a chain over the recorded variables would lay them out."""
        return parameters


def with_columns(data: Observations, names: Sequence[str], states: tuple[str, ...]) -> Observations:
    """Further columns, in which nothing was seen or set."""
    more = ((0, 0), (0, len(names)))
    numbers = None if data.numbers is None else np.pad(data.numbers, more, constant_values=np.nan)
    if numbers is None and not states:
        numbers = np.full((len(data.codes), len(data.names) + len(names)), np.nan)
    return replace(
        data,
        names=(*data.names, *names),
        states=data.states + (states,) * len(names),
        codes=np.pad(data.codes, more, constant_values=MISSING),
        intervened=np.pad(data.intervened, more),
        numbers=numbers,
        ordinal=np.pad(data.ordinal, more[1]),
        recorded=None,
        barred=None,
    )
