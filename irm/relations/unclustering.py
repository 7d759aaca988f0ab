"""Taking a clustered relation apart again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.summary import is_relation_domain


def unclustered(data: RelationalData) -> Iterator[Relation]:
    """The relations as the user named them, whether or not they were clustered."""
    for relation in data.relations:
        last = relation.domains[-1]
        if len(relation.domains) == 1 or not is_relation_domain(last):
            yield relation
            continue
        yield from (sliced(data, relation, kind) for kind in range(len(data.domains[last])))


def sliced(data: RelationalData, relation: Relation, kind: int) -> Relation:
    """The cells of one node of the last domain, as a relation that is named after it."""
    last = relation.domains[-1]
    networks = tuple(
        _slice(network, last, kind)
        for network in relation.networks
        if last not in network.present or network.present[last][kind]
    )
    name = data.domains[last][kind]
    return replace(relation, name=name, domains=relation.domains[:-1], networks=networks)


def _slice(network: ObservedNetwork, domain: str, kind: int) -> ObservedNetwork:
    own = network.cells[:, -1] == kind
    return ObservedNetwork(
        np.ascontiguousarray(network.cells[own, :-1]),
        None if network.values is None else network.values[own],
        np.ascontiguousarray(network.missing[network.missing[:, -1] == kind, :-1]),
        network.unlisted,
        {name: held for name, held in network.present.items() if name != domain},
    )
