"""A part of a large network that is about as dense, locally, as the whole."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.relations.data import ObservedNetwork, Relation, RelationalData

#: A few long walks stay in a few places; many short ones keep too few links of each node.
_WALKS = 16


def has_degrees(relation: Relation) -> bool:
    return relation.holds.links and len(relation.domains) > 1


def linked_cells(data: RelationalData) -> Iterator[tuple[Relation, ObservedNetwork]]:
    """Each network of links or counts, with only its cells above zero."""
    for relation in filter(has_degrees, data.relations):
        for network in relation.networks:
            if network.values is None or network.values.all():
                yield relation, network
            else:
                kept = network.values > 0
                yield (
                    relation,
                    replace(network, cells=network.cells[kept], values=network.values[kept]),
                )


def around_random_walks(
    data: RelationalData, links: int, rng: np.random.Generator
) -> RelationalData:
    """The data among the nodes that random walks reach first, with about so many links."""
    sizes = [len(nodes) for nodes in data.domains.values()]
    first = dict(zip(data.domains, np.cumsum([0, *sizes]).tolist(), strict=False))
    cells = [
        network.cells + np.array([first[domain] for domain in relation.domains], np.int32)
        for relation, network in linked_cells(data)
    ]
    steps = 4 * links // _WALKS  # they cross each wanted link several times over
    reached = _times_reached(cells, sum(sizes), steps, rng)
    complete = np.concatenate([reached[own].max(axis=1) for own in cells])
    kept = reached <= min(np.partition(complete, links)[links], _WALKS * steps - 1)
    masks = dict(zip(data.domains, np.split(kept, np.cumsum(sizes)[:-1]), strict=True))
    # A domain that no walk can reach has only attributes or real values, which are left out.
    relations = tuple(
        replace(relation, networks=tuple(_among(n, relation, masks) for n in relation.networks))
        for relation in filter(has_degrees, data.relations)
        if all(masks[domain].any() for domain in relation.domains)
    )
    used = {domain for relation in relations for domain in relation.domains}
    return RelationalData({d: data.domains[d][masks[d]] for d in masks if d in used}, relations)


def _times_reached(
    cells: list[NDArray[np.int32]], nodes: int, steps: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    from scipy.sparse import coo_array

    ends = np.vstack([own[:, [p - 1, p]] for own in cells for p in range(1, own.shape[1])])
    graph = coo_array((np.ones(len(ends), bool), tuple(ends.T)), (nodes, nodes)).tocsr()
    graph = graph + graph.T
    here = ends[rng.integers(len(ends), size=_WALKS), 0]
    times = np.full(nodes, _WALKS * steps, np.int32)
    for step in range(min(steps, nodes)):
        times[here] = np.minimum(times[here], step * _WALKS + np.arange(_WALKS))
        here = graph.indices[rng.integers(graph.indptr[here], graph.indptr[here + 1])]
        if step % 200 == 199:  # or a walk would never leave a small component
            here = ends[rng.integers(len(ends), size=_WALKS), 0]
    return times


def _among(
    network: ObservedNetwork, relation: Relation, masks: dict[str, Bools]
) -> ObservedNetwork:
    def inside(cells: NDArray[np.int32]) -> tuple[Bools, NDArray[np.int32]]:
        own = [masks[domain] for domain in relation.domains]
        rows = np.logical_and.reduce([mask[cells[:, p]] for p, mask in enumerate(own)])
        numbers = [mask.cumsum()[cells[rows, p]] - 1 for p, mask in enumerate(own)]
        return rows, np.column_stack(numbers).astype(np.int32)

    rows, cells = inside(network.cells)
    return ObservedNetwork(
        cells,
        None if network.values is None else network.values[rows],
        inside(network.missing)[1],
        network.unlisted,
        {domain: held[masks[domain]] for domain, held in network.present.items()},
    )
