"""All that a user gave the learner. The problem is built from this alone, so it can be stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from irm.chains.plan import Plan
from irm.remarks import remark
from irm.schemas.schema import Schema
from irm.structure.likelihoods.choice import choose_likelihood
from irm.structure.observations import Observations
from irm.structure.placement import Placements
from irm.structure.priors import plain_prior
from irm.structure.problem import Problem
from irm.structure.rules import edge_rules, isolate
from irm.structure.schema_prior import schema_prior


@dataclass(frozen=True, eq=False)
class Job:
    observations: Observations
    schema: Schema | None
    #: Plain data, as JSON holds it. A stored job may lack a key that was added later.
    settings: dict[str, Any]
    plan: Plan

    @cached_property
    def problem(self) -> Problem:
        data, given = self.observations, self.settings
        placements = Placements.of([data.names])
        if self.schema is None:
            prior = plain_prior(given["prior"], placements, given["alpha"], given["beta"])
        else:
            prior = schema_prior(self.schema, placements, given["classes"])
        rule = edge_rules(data.names, given["required"], given["forbidden"], given["max_parents"])
        if not prior.binding:
            _isolate_constants(data, rule)
        likelihood = choose_likelihood(data, given["likelihood"], given["sample_size"])
        return Problem(likelihood, prior, rule, given["max_parents"])


def _isolate_constants(data: Observations, rule: np.ndarray) -> None:
    """Data say nothing about a constant's edges, and the prior alone would invent some."""
    constant = data.constant
    isolate(rule, constant)
    if constant.any():
        names = ", ".join(name for name, fixed in zip(data.names, constant, strict=True) if fixed)
        remark(f"Never varies, and so gets no edges: {names}.")
