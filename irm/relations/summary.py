"""Counts of what relational data holds."""

import math
from typing import Any

import numpy as np

from irm.arrays import Bools
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.listing import NODE, RELATION, counted


def is_relation_domain(domain: str) -> bool:
    """Whether its nodes are relations, as `cluster_relations` makes them."""
    return domain == RELATION or domain.endswith(f" {RELATION}")


def is_one_mode(relation: Relation) -> bool:
    return len(relation.domains) > 1 and relation.domains[0] == relation.domains[1]


def count_links(relation: Relation) -> int:
    """Cells that are not zero, in all its networks; of other values, listed cells."""
    return sum(
        len(network.cells)
        if network.values is None or not relation.holds.links
        else int(np.count_nonzero(network.values))
        for network in relation.networks
    )


def held_masks(data: RelationalData, relation: Relation, network: ObservedNetwork) -> list[Bools]:
    """For each position, the nodes that the network holds."""
    return [
        network.present.get(domain, np.ones(len(data.domains[domain]), bool))
        for domain in relation.domains
    ]


def _cell_count(relation: Relation, sizes: list[int]) -> int:
    if relation.directed:
        return math.prod(sizes)
    return sizes[0] * (sizes[0] + 1) // 2 * math.prod(sizes[2:])


def count_missing(data: RelationalData, relation: Relation) -> int:
    """Unobserved cells in each network, and the cells that no network holds."""
    masks = [held_masks(data, relation, network) for network in relation.networks]
    within = sum(
        len(network.missing)
        if network.unlisted == "zero"
        else _cell_count(relation, [int(mask.sum()) for mask in held]) - len(network.cells)
        for network, held in zip(relation.networks, masks, strict=True)
    )
    if any(not network.present for network in relation.networks):
        return within
    # Nodes that the same networks hold are counted together.
    patterns = [
        np.unique(np.stack(column, axis=1), axis=0, return_counts=True)
        for column in zip(*masks, strict=True)
    ]
    everywhere = np.ones(len(masks), bool)
    covered = _covered(patterns, everywhere)
    if not relation.directed:
        covered = (covered + _covered(patterns[1:], everywhere)) // 2
    return within + _cell_count(relation, [len(mask) for mask in masks[0]]) - covered


def _covered(patterns: list[Any], networks: Bools) -> int:
    holders, counts = patterns[0]
    if len(patterns) == 1:
        return int(counts[holders[:, networks].any(axis=1)].sum())
    return sum(
        int(count) * _covered(patterns[1:], networks & holder)
        for holder, count in zip(holders, counts, strict=True)
    )


def size_text(data: RelationalData) -> str:
    """Such as "34 nodes and 78 links"."""
    sizes = [
        counted(len(nodes), NODE if domain == NODE else f"{domain!r} node")
        for domain, nodes in data.domains.items()
    ]
    real = not any(relation.holds.links for relation in data.relations)
    links = counted(sum(map(count_links, data.relations)), "value" if real else "link")
    several = f" in {len(data.relations):,} relations" if len(data.relations) > 1 else ""
    return f"{', '.join(sizes)} and {links}{several}"


def summarize(data: RelationalData) -> dict[str, Any]:
    """What `irm inspect` shows."""
    relations = [
        {
            "name": relation.name,
            "domains": list(relation.domains),
            "likelihood": relation.likelihood,
            **({"categories": list(relation.categories)} if relation.categories else {}),
            "directed": relation.directed and is_one_mode(relation),
            "networks": len(relation.networks),
            "links": count_links(relation),
            "self_links": _count_self_links(relation),
            "missing": count_missing(data, relation),
        }
        for relation in data.relations
    ]
    sizes = {domain: len(nodes) for domain, nodes in data.domains.items()}
    return {
        "nodes": sum(size for domain, size in sizes.items() if not is_relation_domain(domain)),
        "links": sum(map(count_links, data.relations)),
        "missing": sum(entry["missing"] for entry in relations),
        "directed": any(entry["directed"] for entry in relations),
        "direction_open": bool(data.open_direction),
        "domains": sizes,
        "relations": relations,
        "description": data.description,
    }


def _count_self_links(relation: Relation) -> int:
    if not is_one_mode(relation):
        return 0
    total = 0
    for network in relation.networks:
        own = network.cells[:, 0] == network.cells[:, 1]
        values = None if relation.holds.categories else network.values
        total += int(np.count_nonzero(own if values is None else values[own]))
    return total
