"""One learning problem: a likelihood with its data, and a prior on graphs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irm.arrays import Bytes, Ints
from irm.structure.arrays import REQUIRED
from irm.structure.data.observations import Observations
from irm.structure.likelihoods.base import Likelihood
from irm.structure.priors.graph_prior import GraphPrior
from irm.structure.priors.placement import Placement


@dataclass(frozen=True, eq=False)
class Problem:
    likelihood: Likelihood
    prior: GraphPrior
    rule: Bytes
    max_parents: int = Likelihood.most_parents
    #: Its place among the systems that share the prior.
    system: int = 0

    def __post_init__(self) -> None:
        self.likelihood.check_required(self.rule == REQUIRED)

    @property
    def observations(self) -> Observations:
        return self.likelihood.observations

    @property
    def placement(self) -> Placement:
        return self.prior.placements.graphs[self.system]

    @property
    def nodes(self) -> int:
        return len(self.rule)

    @cached_property
    def nearest(self) -> Ints:
        """For each variable, the others by falling association. It only guides proposals."""
        strength = self.likelihood.associations()
        np.fill_diagonal(strength, -np.inf)
        return np.argsort(-strength, axis=1, kind="stable")
