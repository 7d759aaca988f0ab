"""Read one network or several, each with its own list of nodes."""

import os
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from irm.errors import InputError
from irm.relations.categories import as_categories, numbers_of
from irm.relations.combine import listed_cells
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.identity import ids_by_name
from irm.relations.listing import LINK, NODE, Listing, counted
from irm.relations.nodes import with_nodes
from irm.relations.options import Reading
from irm.relations.readers.assemble import Group, assemble
from irm.relations.readers.sources import is_rows, listing_of
from irm.relations.summary import held_masks, size_text
from irm.tables.files import split_part
from irm.tables.grid import text_of


def read_networks(source: Any, reading: Reading, nodes: Any = None) -> RelationalData:
    """Networks over the same domains are observations of one relation."""
    groups: dict[tuple[str, ...], list[Listing]] = {}
    for listing in _with_shared_domains(network_listings(source, reading, nodes)):
        groups.setdefault(listing.domains, []).append(listing)
    return assemble(
        [
            Group("_".join(domains) if place else LINK, listings, reading)
            for place, (domains, listings) in enumerate(groups.items())
        ]
    )


def network_listings(source: Any, reading: Reading, nodes: Any) -> list[Listing]:
    if isinstance(source, list | tuple) and not source:
        raise InputError("The list of networks is empty.")
    several = isinstance(source, list | tuple) and not is_rows(source)
    listings: list[Listing] = []
    for each in source if several else [source]:
        if not isinstance(each, RelationalData):
            listings.append(listing_of(each, reading))
        elif len(each.relations) > 1:
            raise InputError("Data with several relations cannot be one of a list of networks.")
        else:
            listings += [_listing(each, each.relations[0], n) for n in each.relations[0].networks]
    return _with_node_lists(listings, nodes)


def _with_node_lists(listings: list[Listing], nodes: Any) -> list[Listing]:
    if nodes is None:
        return listings
    per_network = isinstance(nodes, list | tuple) and len(nodes) > 0 and all(map(_is_list, nodes))
    if per_network and isinstance(nodes[0], tuple):  # a tuple may be one node's id
        named = [text_of(node) for node in nodes]
        per_network = not any(np.isin(own, named).any() for own in listings[0].nodes.values())
    lists = list(nodes) if per_network else [nodes]
    if len(lists) == 1:
        lists *= len(listings)
    elif len(listings) == 1 and len(lists) == len(listings[0].nodes):
        lists = [dict(zip(dict.fromkeys(listings[0].domains), lists, strict=True))]
    if len(lists) != len(listings):
        raise InputError(
            f"There are {len(lists)} lists of nodes for {counted(len(listings), 'network')}. "
            "Give one for all, or one for each."
        )
    return [
        x if names is None else with_nodes(x, names)
        for x, names in zip(listings, lists, strict=True)
    ]


def _is_list(item: Any) -> bool:
    """Whether an item of `nodes` is itself a list of nodes, rather than a name."""
    if isinstance(item, str):
        is_table = item.lower().endswith((".csv", ".txt", ".tsv"))
        return is_table or os.path.isfile(split_part(item)[0])
    return item is None or isinstance(item, PathLike) or not np.isscalar(item)


def _with_shared_domains(listings: list[Listing]) -> list[Listing]:
    """A table of features about a network's nodes is over that network's domain."""
    if len({listing.domains for listing in listings}) == 1:
        return listings
    known: dict[str, set[str]] = {}
    shared = list(listings)
    for place in sorted(range(len(listings)), key=lambda place: NODE not in listings[place].nodes):
        listing = listings[place]
        new_name = {domain: domain for domain in listing.domains}
        for domain in new_name:
            names = set(listing.nodes[domain])
            for other, others in known.items():
                alike = 2 * len(names & others) > min(len(names), len(others))
                if domain not in known and alike and other not in new_name.values():
                    new_name[domain] = other
                    break
        shared[place] = listing.in_domains(tuple(new_name[domain] for domain in listing.domains))
        for domain, nodes in shared[place].nodes.items():
            known.setdefault(domain, set()).update(nodes)
    return shared


def _listing(data: RelationalData, relation: Relation, network: ObservedNetwork) -> Listing:
    cells, values = listed_cells(network)
    masks = held_masks(data, relation, network)
    for position, mask in enumerate(masks):
        cells[:, position] = (np.cumsum(mask) - 1)[cells[:, position]]
    nodes = {
        d: data.domains[d].to_numpy(object)[mask]
        for d, mask in zip(relation.domains, masks, strict=True)
    }
    listing = replace(
        Listing("the data", "read before", relation.domains, nodes, cells, values),
        ids=tuple((d, ids_by_name(data.domains[d], data.ids[d].to_numpy())) for d in nodes),
        attributes=tuple(data.attributes.items()),
        extras=data.extras,
    )
    if relation.categories:
        numbers, none = numbers_of(relation), network.unlisted == "zero"
        if numbers is None:
            words = relation.categories[none:]
            scale = relation.categories if relation.holds.ordered else ()
            listing = replace(listing, values=values + (not none), words=words, scale=scale)
        else:
            places = np.nan_to_num(values).astype(int)
            listing = replace(listing, values=numbers[places] + 0 * values)
    directed = relation.directed if listing.one_mode else None
    return replace(listing, directed=directed, unlisted=network.unlisted)


def read_again(data: RelationalData, reading: Reading, nodes: Any, name: str) -> RelationalData:
    """Data that is already checked, under other options."""
    if set(reading.stated) - {"directed", "unlisted", "likelihood", "threshold", "categories"}:
        raise InputError(
            f"{name} is already laid out: the options for columns and modes do not apply."
        )
    if reading.holds.categories and (kinds := as_categories(data.relations)):
        data = replace(data, relations=(kinds,))
    groups = []
    for relation in data.relations:
        listings = [_listing(data, relation, network) for network in relation.networks]
        listings = [
            replace(x, source=name, form=relation.name, unlisted=reading.unlisted or x.unlisted)
            for x in listings
        ]
        same = reading.likelihood is None and reading.threshold is None
        own = replace(reading, likelihood=relation.likelihood) if same else reading
        listings = _with_node_lists(listings, nodes)
        groups.append(Group(relation.name, listings, own, whole_domains=False))
    known = {domain: names.to_numpy(object) for domain, names in data.domains.items()}
    again = assemble(groups, known)
    stated = {r.name: data.readings.get(r.name, {}) | reading.stated for r in data.relations}
    doubt = data.open_direction if reading.directed is None else ""
    again = replace(again, readings=stated, open_direction=doubt)
    if len(groups) > 3:
        again = replace(again, description=f"Read {size_text(again)} from {name}.")
    return again
