"""The base rates, strengths and signs that a schema states, in one chain under noisy-OR.

A variable's role is its class, with one role for all the classes that are not the schema's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaln

from irm.arrays import Floats, Ints
from irm.schemas.model import ClassGraph
from irm.structure.arrays import IMPOSSIBLE, Families
from irm.structure.likelihoods.schema_rates import (
    BASE_RATE,
    CONSTANT,
    IS_STATED,
    SIGN,
    STRENGTH,
    block_of,
    update_classes,
)
from irm.structure.priors import schema_mixture
from irm.structure.priors.classes import Census
from irm.structure.priors.placement import Placement
from irm.structure.sampler.members import Member


def stated_rates(schema: ClassGraph, used: Sequence[int]) -> Floats | None:
    """`Rated.stated` for the classes in play; None if the schema states nothing of them."""
    roles = {schema.names[number]: role for role, number in enumerate(used)}
    stated = np.zeros((3, (len(used) + 1) ** 2, 4))
    for role, number in enumerate(used):
        if rate := schema.classes[number].base_rate:
            stated[BASE_RATE, block_of(role, role)] = (*_beta(*rate.shapes), 1)
    for (source, target), how in schema.mechanisms.items():
        if source in roles and target in roles:
            block = block_of(roles[target], roles[source])
            if how.strength:
                stated[STRENGTH, block] = (*_beta(*how.strength.shapes), 1)
            if how.sign is not None:
                stated[SIGN, block] = _log(1 - how.sign), _log(how.sign), 0, 1
    return stated if stated.any() else None


def _beta(a: float, b: float) -> tuple[float, float, float]:
    return a - 1, b - 1, -betaln(a, b)


def _log(value: float) -> float:
    return math.log(value) if value > 0 else IMPOSSIBLE


@dataclass(frozen=True, eq=False)
class Values:
    """Those of all the graphs that a schema may speak of, as `update_classes` takes them."""

    owners: Ints
    features: Floats


class Rates:
    """It keeps each graph's `Rated` arrays in line with the classes and the shared priors."""

    def __init__(self, stated: Floats, known: int) -> None:
        self.stated, self.known = stated, known
        self.trust = np.array([0.0, IMPOSSIBLE])

    def equip(self, data: Families, placement: Placement) -> Families:
        told = (placement.layer == 0).T.copy()
        np.fill_diagonal(told, placement.lag == 0)
        arrays: dict[str, Any] = {"told": told, "stated": self.stated, "trust": self.trust}
        arrays |= {"roles": np.zeros(len(told), np.int64), "shared": np.zeros((3, 3))}
        return replace(data, **arrays | {"remembered": np.zeros((*told.shape, 2))})

    def set_doubt(self, share: float) -> None:
        self.trust[:] = math.log1p(-share), _log(share)

    def brief(self, member: Member, of: Ints) -> None:
        data: Any = member.data
        data.roles[:] = np.minimum(of[member.placement.variable], self.known)
        *shapes, odds = data.shapes.tolist()
        signs = math.log(odds), 0, -math.log1p(odds)
        data.shared[:] = _beta(*shapes[:2]), _beta(*shapes[2:]), signs
        data.remembered.fill(0)

    def values(self, members: Sequence[Member], of: Ints) -> Values:
        owners, features = [], []
        for member in members:
            self.brief(member, of)
            data: Any = member.data
            nodes = np.flatnonzero(data.told.diagonal())
            children, parents = np.nonzero(member.graph.edge.T & data.told)
            powers = data.powers[children, parents]
            kinds = np.repeat([BASE_RATE, STRENGTH, SIGN], [len(nodes), len(powers), len(powers)])
            ends = np.concatenate([nodes, children, children, nodes, parents, parents])
            owners.append(np.vstack([kinds, member.placement.variable[ends].reshape(2, -1)]))
            # A start takes its backgrounds from the frequencies, which may be 0 or 1.
            sizes = np.concatenate([data.backgrounds[nodes], abs(powers)]).clip(1e-12, 1 - 1e-12)
            first = np.concatenate([np.log(sizes), powers < 0])
            second = np.concatenate([np.log1p(-sizes), powers > 0])
            features.append([first, second, _density(data.shared[kinds], first, second)])
        return Values(np.hstack(owners).T.copy(), np.hstack(features).T.copy())

    def evidence(self, values: Values, of: Ints) -> Floats:
        """For each value that the schema speaks of, its log Bayes factor against being wrong."""
        roles, (kinds, children, parents) = np.minimum(of, self.known), values.owners.T
        stated = self.stated[kinds, block_of(roles[children], roles[parents])]
        first, second, shared = values.features.T
        return (_density(stated, first, second) - shared)[stated[:, IS_STATED] > 0]

    def draw_doubt(
        self, mean: float, members: Sequence[Member], of: Ints, rng: np.random.Generator
    ) -> float:
        return schema_mixture.draw_share(mean, self.evidence(self.values(members, of), of), rng)

    def move_classes(
        self, members: Sequence[Member], census: Census, rng: np.random.Generator
    ) -> tuple[int, float]:
        """Returns the number of variables that moved, and the values' total tilt."""
        values = self.values(members, census.of)
        moved = update_classes(census, self.stated, self.trust, values.owners, values.features, rng)
        for member in members:
            self.brief(member, census.of)
        return moved, self.tilt(values, census.of)

    def tilt(self, values: Values, of: Ints) -> float:
        return float(np.logaddexp(self.trust[0] + self.evidence(values, of), self.trust[1]).sum())


def _density(coefficients: Floats, first: Floats, second: Floats) -> Floats:
    return coefficients[:, 0] * first + coefficients[:, 1] * second + coefficients[:, CONSTANT]
