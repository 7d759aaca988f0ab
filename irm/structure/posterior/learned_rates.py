"""What noisy-OR's draws say of each class's base rate, and of each arc's strength and sign."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irm.arrays import Floats
from irm.chains import Draw
from irm.schemas.model import ABSENT, ArcMechanism, Rate
from irm.schemas.schema import Schema

#: One value from a Beta prior of this weight is added, so that a few alike make no narrow rate.
_LOOSE = 2.0


@dataclass(frozen=True, eq=False)
class RateSums:
    """Expected sums over values: of 1, of their sizes, of the squares, and of the generative."""

    #: With a further axis for the node or class; with two, for source and target.
    backgrounds: Floats
    powers: Floats

    @classmethod
    def of_draws(cls, draws: Sequence[Draw]) -> "RateSums":
        """From the last round of each sweep."""
        nodes = draws[0]["graphs"].shape[1]
        backgrounds, powers = np.zeros((4, nodes)), np.zeros((4, nodes, nodes))
        for draw in draws:
            parents = np.sort(draw["graphs"][-1], axis=1)
            children, places = np.nonzero(parents >= 0)
            values = _terms(draw["parameters"][-1, len(draw["shapes"]) :][: nodes + len(children)])
            backgrounds += values[:, :nodes]
            powers[:, parents[children, places], children] += values[:, nodes:]
        return cls(backgrounds / len(draws), powers / len(draws))


def _terms(values: Floats) -> Floats:
    return np.array([np.ones(len(values)), abs(values), values**2, values > 0], float)


def with_rates(schema: Schema, given: Schema, found: RateSums) -> Schema:
    """`found` goes by the classes of `schema`, which begin with those of `given`.

    A learned schema's statements count as the members and links that it had seen. A written
    schema keeps what it states.
    """
    classes, mechanisms = list(schema.classes), dict(given.mechanisms)
    for number, known in enumerate(classes):
        if given.learned or not known.base_rate:
            seen = len(given.classes[number].members) if known.base_rate else 0
            rate = _rate(found.backgrounds[:, number], known.base_rate, seen)
            classes[number] = replace(known, base_rate=rate)
    for source, target in np.argwhere(found.powers[0] > 0).tolist():
        arc, sums = (schema.names[source], schema.names[target]), found.powers[:, source, target]
        said = mechanisms.get(arc, ArcMechanism())
        seen = given.counts.links[source, target] if given.counts and arc in mechanisms else 0
        earlier = 0 if said.sign is None else seen
        sign = (sums[3] + (said.sign or 0) * earlier + 0.5) / (sums[0] + earlier + 1)
        how = ArcMechanism(min(max(round(sign, 3), 0.001), 0.999), _rate(sums, said.strength, seen))
        if not given.learned:
            how = ArcMechanism(
                how.sign if said.sign is None else said.sign, said.strength or how.strength
            )
        if sums[0] + seen >= 1:
            mechanisms[arc] = how
    numbers = {name: number for number, name in enumerate(schema.names)}
    mechanisms = {
        (source, target): how
        for (source, target), how in mechanisms.items()
        if schema.status[numbers[source], numbers[target]] != ABSENT
    }
    return replace(schema, classes=tuple(classes), mechanisms=mechanisms)


def _rate(sums: Floats, earlier: Rate | None, seen: float) -> Rate | None:
    """The Beta distribution of a further value, by its mean and variance."""
    count, total, squares = sums[:3].tolist()
    if count < 1:
        return earlier
    if earlier:
        count, total = count + seen, total + seen * earlier.mean
        spread = earlier.mean * (1 - earlier.mean) / (earlier.weight + 1)
        squares += seen * (earlier.mean**2 + spread)
    mean = min(max(total / count, 0.001), 0.999)
    widest = mean * (1 - mean)
    variance = (max(squares - total**2 / count, 0) + widest / (_LOOSE + 1)) / count
    return Rate(round(mean, 3), round(float(np.clip(widest / variance - 1, _LOOSE, 1000)), 1))
