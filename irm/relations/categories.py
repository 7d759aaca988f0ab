"""Relations of categories and ratings, to and from those of numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.relations.data import ObservedNetwork, Relation
from irm.relations.listing import LINK

#: Among words, the category of unlisted cells under `unlisted="zero"`.
NONE = "none"


def numbers_of(relation: Relation) -> Floats | None:
    """What its categories stand for, if they are all numbers."""
    numbers = pd.to_numeric(pd.Series(relation.categories, dtype=object), errors="coerce")
    return numbers.to_numpy(np.float64) if np.isfinite(numbers).all() else None


def scores_of(relation: Relation) -> Floats:
    """For a mean rating: the ratings' own numbers, or else their places from 1."""
    numbers = numbers_of(relation)
    return np.arange(1.0, len(relation.categories) + 1) if numbers is None else numbers


def chance_columns(relation: Relation, chances: Floats) -> dict[str, np.ndarray]:
    """For a table: the likeliest `category`, and `probability_NAME` for each."""
    likeliest = np.array(relation.categories, object)[chances.argmax(axis=1)]
    each = zip(relation.categories, chances.T, strict=True)
    return {
        "category": np.where(np.isnan(chances[:, 0]), "", likeliest),
        **{f"probability_{name}": own for name, own in each},
    }


def as_numbers(relation: Relation) -> list[Relation]:
    """Ratings as real values, and categories as one relation of links for each."""
    if not relation.holds.categories:
        return [relation]
    if relation.holds.ordered:
        return [replace(relation, likelihood="normal", categories=())]
    stored = range(
        any(own.unlisted == "zero" for own in relation.networks), len(relation.categories)
    )
    return [
        replace(
            relation,
            name=f"{relation.name}: {relation.categories[place]}",
            networks=tuple(_indicator(network, place) for network in relation.networks),
            likelihood="bernoulli",
            categories=(),
        )
        for place in stored
    ]


def _indicator(network: ObservedNetwork, place: int) -> ObservedNetwork:
    holds = (np.ones(len(network.cells)) if network.values is None else network.values) == place
    if network.unlisted == "zero":
        return replace(network, cells=network.cells[holds], values=None)
    return replace(network, values=holds)  # one byte a cell, since there may be many categories


def as_categories(relations: tuple[Relation, ...]) -> Relation | None:
    """Kinds of link as the categories of one relation, if they are alike and share no cell."""
    first, networks = relations[0], [own for each in relations for own in each.networks]
    alike = len({(each.domains, each.directed) for each in relations}) == 1
    plain = all(own.values is None and not len(own.missing) for own in networks)
    if not (alike and plain and 1 < len(relations) == len(networks)):
        return None
    cells = np.concatenate([own.cells for own in networks])
    if len(np.unique(cells, axis=0)) < len(cells):
        return None
    places = np.repeat(np.arange(1.0, len(networks) + 1), [len(own.cells) for own in networks])
    network = replace(networks[0], cells=cells, values=places)
    names = NONE, *(each.name for each in relations)
    return Relation(LINK, first.domains, (network,), "categorical", first.directed, names)
