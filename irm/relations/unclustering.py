"""Taking a clustered relation apart again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.summary import is_relation_domain


def unclustered(data: RelationalData) -> Iterator[Relation]:
    """The relations as the user named them, whether or not they were clustered."""
    for relation in data.relations:
        last = relation.domains[-1]
        if len(relation.domains) == 1 or not is_relation_domain(last):
            yield relation
            continue
        yield from sliced(data, relation)


def sliced(data: RelationalData, relation: Relation) -> Iterator[Relation]:
    """For each node of the last domain, its cells as a relation that is named after it."""
    last, names = relation.domains[-1], data.domains[relation.domains[-1]]
    slices = [_slices(network, last, len(names)) for network in relation.networks]
    for kind, name in enumerate(names):
        parts = zip(relation.networks, map(next, slices), strict=True)
        networks = tuple(
            part for whole, part in parts if last not in whole.present or whole.present[last][kind]
        )
        yield replace(relation, name=name, domains=relation.domains[:-1], networks=networks)


def _slices(network: ObservedNetwork, domain: str, kinds: int) -> Iterator[ObservedNetwork]:
    present = {name: held for name, held in network.present.items() if name != domain}
    for own, gaps in zip(_rows(network.cells, kinds), _rows(network.missing, kinds), strict=True):
        yield ObservedNetwork(
            np.ascontiguousarray(network.cells[own, :-1]),
            None if network.values is None else network.values[own],
            np.ascontiguousarray(network.missing[gaps, :-1]),
            network.unlisted,
            present,
        )


def _rows(cells: NDArray[np.int32], kinds: int) -> list[Ints]:
    """By the node at the last position."""
    stops = np.bincount(cells[:, -1], minlength=kinds).cumsum()
    return np.split(np.argsort(cells[:, -1], kind="stable"), stops[:-1])
