"""What the sampler and the enumeration ask of a likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.structure.arrays import Graph
from irm.structure.data.observations import MISSING, Observations
from irm.structure.data.scales import Scale
from irm.structure.likelihoods.mechanisms import Mechanism, Nodes

Pause = Callable[[], None]
#: Hints only guide proposals, so the first rows are enough.
ROWS_FOR_HINTS = 20_000


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """One system's observations and their model, shared by all chains and never changed.

    A chain's own part is `data`: a subclass of `Families`, whose score is registered with
    `kernels.families.scores`. Neither knows of classes or of the prior on graphs.
    """

    observations: Observations

    #: As `summary.json` has it.
    name: ClassVar[str]
    #: How many parents a reversal redraws. It scores every subset of them.
    pool_size: ClassVar[int] = 5
    #: The default limit on a variable's parents.
    most_parents: ClassVar[int] = 12
    #: Whether scores integrate the parameters out, so that a chain holds only hyperparameters.
    integrates: ClassVar[bool] = True
    #: Whether Markov equivalent graphs score the same.
    score_equivalent: ClassVar[bool] = True

    @cached_property
    def scales(self) -> dict[int, Scale]:
        """For each continuous variable."""
        return {}

    @property
    def dispersion(self) -> float:
        """The rows are worth so many times fewer, because they do not follow the model."""
        return 1.0

    @property
    def slowness_of_cooling(self) -> float:
        """A start is annealed for so many times the usual rounds."""
        return 1.0

    @cached_property
    def gaps(self) -> dict[int, Ints]:
        """The rows in which each incomplete variable is missing."""
        missing = self.observations.codes.T == MISSING
        return {node: np.flatnonzero(rows) for node, rows in enumerate(missing) if rows.any()}

    @abstractmethod
    def associations(self) -> Floats:
        """A symmetric matrix, greater for pairs that are more likely to be adjacent."""

    def for_dense_graphs(self) -> "Likelihood":
        """As it is to be used under the uniform prior, which fills every family."""
        return self

    def check_required(self, required: Bools) -> None:  # noqa: B027
        """Raise InputError if these edges, by source and target, cannot be scored."""

    def new_cache(self) -> Ints:
        """Room for scores that the chains of one process share. It never changes a result."""
        return np.zeros((1, 2), np.int64)

    @abstractmethod
    def blank(self, rng: np.random.Generator) -> Draw:
        """A snapshot to start from."""

    @abstractmethod
    def restore(self, snapshot: Draw, cache: Ints) -> Any:
        """A chain's `data`, which shares no memory with the snapshot."""

    @abstractmethod
    def snapshot(self, data: Any) -> Draw:
        """A copy of all that `restore` needs."""

    @abstractmethod
    def record(self, graph: Graph, data: Any) -> Draw:
        """What a draw keeps. "shapes" holds the hyperparameters."""

    def parameters(self, graph: Graph, data: Any) -> Floats:
        """What is kept with each round's graph: all that `mechanism` needs but the data."""
        return np.array(data.shapes)

    def adopt(self, graph: Graph, data: Any, parameters: Floats) -> None:
        """Take up what `parameters` gave for this graph."""
        data.shapes[:] = parameters

    @abstractmethod
    def mechanism(
        self, data: Any, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> Mechanism:
        """Given `data`, a draw from the posterior or, with no generator, its prediction."""

    def resample(self, data: Any, rng: np.random.Generator) -> bool:
        """Where the posterior is bagged, go on to another subsample. Returns whether it did."""
        return False

    def replicates(self) -> list["Likelihood"]:
        """One for each subsample, as `exact_family` scores it."""
        return [self]

    def scoring(
        self, graph: Graph, data: Any, rng: np.random.Generator
    ) -> AbstractContextManager[None]:
        """Graph moves happen within it, where `family_score` holds for any set of parents."""
        return nullcontext()

    @abstractmethod
    def impute(self, graph: Graph, data: Any, rng: np.random.Generator, pause: Pause) -> None:
        """Redraw the missing cells."""

    @abstractmethod
    def update(self, graph: Graph, data: Any, rng: np.random.Generator, tally: Tally) -> float:
        """Move the parameters and hyperparameters, and return the log likelihood."""

    def sample_size(self, shapes: Floats) -> float | None:
        """That of the tables' Dirichlet prior, if there are tables."""
        return None

    def check_exact(self) -> None:  # noqa: B027
        """Raise InputError if `exact_family` would take too long."""

    @property
    @abstractmethod
    def grid(self) -> Floats:
        """Every value of "shapes", one a row. All are as likely beforehand."""

    @abstractmethod
    def exact_family(self, child: int, parents: Ints) -> Floats:
        """log P(child | parents) for each row of `grid`, by code that no kernel shares."""
