"""All that a user gave the learner. The problem is built from this alone, so it can be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from irm.chains.plan import Plan
from irm.remarks import remark
from irm.schemas.schema import Schema
from irm.structure.arrays import FORBIDDEN, FREE
from irm.structure.data.lags import variables_of
from irm.structure.data.observations import Observations
from irm.structure.likelihoods.choice import choose_likelihood
from irm.structure.priors.attributes import UNKNOWN, Attributes
from irm.structure.priors.graph_prior import GraphPrior, plain_prior
from irm.structure.priors.placement import Placements
from irm.structure.priors.rules import Rule, checked_rule, edge_statements, isolate, stated_rule
from irm.structure.priors.schema_prior import schema_prior
from irm.structure.priors.tiers import Statement
from irm.structure.problem import Problem
from irm.structure.sampler.rates import stated_rates

#: The name of a system that is learned by itself.
ALONE = ""


@dataclass(frozen=True, eq=False)
class LearningJob:
    systems: Mapping[str, Observations]
    schema: Schema | None
    #: Plain data, as JSON holds it. A stored job may lack a key that was added later.
    settings: dict[str, Any]
    plan: Plan
    tiers: Sequence[Statement] = ()
    attributes: Attributes | None = None

    @property
    def is_joint(self) -> bool:
        return list(self.systems) != [ALONE]

    @cached_property
    def problems(self) -> list[Problem]:
        """One for each system. They share their prior."""
        given, problems = self.settings, []
        prior = self.prior_over(placements_of(self.systems, given.get("lags", 0)))
        variables, lags = prior.placements.variables, prior.placements.lags
        edges = edge_statements(given["required"], True) + edge_statements(
            given["forbidden"], False
        )
        stated = stated_rule([*self.tiers, *edges], variables, lags, given.get("ignored", ()))
        for number, (name, data) in enumerate(self.systems.items()):
            placement = prior.placements.graphs[number]
            nodes = placement.lag * len(variables) + placement.variable
            # A job that was stored without the key had whole doublings, and keeps its posterior.
            steps = given.get("sample_size_steps", 1)
            likelihood = choose_likelihood(data, given["likelihood"], given["sample_size"], steps)
            likelihood = likelihood.for_dense_graphs() if prior.flat else likelihood
            most = given["max_parents"] or likelihood.most_parents
            rule = checked_rule(stated[np.ix_(nodes, nodes)], data.names, most)
            if not prior.binding:
                _isolate_constants(data, rule, f" in {name}" if name else "")
            problems.append(Problem(likelihood, prior, rule, most, number))
        return problems

    def prior_over(self, placements: Placements) -> GraphPrior:
        given, attributes = self.settings, self.attributes
        if attributes:
            unknown = (0, placements.hidden), (0, 0)
            codes = np.pad(attributes.codes, unknown, constant_values=UNKNOWN)
            attributes = replace(attributes, codes=codes)
        if self.schema is None:
            return plain_prior(
                given["prior"], placements, given["alpha"], given["beta"], attributes
            )
        prior = schema_prior(self.schema, placements, given["classes"], attributes)
        rates = stated_rates(self.schema, prior.schema_classes)
        if rates is not None and given["likelihood"] != "noisy-or":
            if not placements.hidden:
                remark("The schema's base rates, strengths and signs count only under noisy-OR.")
            return prior
        return replace(prior, rates=rates)


def placements_of(systems: Mapping[str, Observations], lags: int) -> Placements:
    return Placements.of([variables_of(data, lags) for data in systems.values()], lags)


def _isolate_constants(data: Observations, rule: Rule, where: str) -> None:
    """Data say nothing about a constant's edges, and the prior alone would invent some."""
    constant = data.constant
    isolate(rule, constant)
    if data.barred is not None:
        rule[data.barred & (rule == FREE)] = FORBIDDEN
    if constant.any():
        remark(f"Never varies{where}, and so gets no edges: {data.listed(constant)}.")
