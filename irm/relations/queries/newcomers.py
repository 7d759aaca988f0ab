"""Extend fitted data by new nodes and their links."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.errors import InputError
from irm.relations.combine import listed_cells
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.identity import id_index
from irm.relations.listing import LINK, Listing, counted, name_array, some
from irm.relations.nodes import read_nodes, spellings, with_nodes
from irm.relations.options import Reading
from irm.relations.queries.pairs import NamedRelation, options_of, relation_choices
from irm.relations.readers.assemble import Group, assemble, network_of
from irm.relations.readers.cells import ravel, unravel
from irm.relations.readers.sources import listing_of
from irm.relations.summary import is_one_mode
from irm.tables.encoding import encoded_as, stated_encoding

MAX_NEW_CELLS = 50_000_000
_MEANINGS = ("unlisted", "threshold", "missing", "zero", "decimal")
_LAYOUT = ("width", "layout", "header", "columns", "value_column", "relation_column")


def read_new_nodes(
    source: Any,
    data: RelationalData,
    relation: str | None = None,
    *,
    nodes: Any = None,
    encoding: str | None = None,
    may_add_none: bool = False,
    **options: Any,
) -> RelationalData:
    """`data` with the nodes that only `source` names, at the end of their domains.

    A list speaks of every pair with a new node in it, and a matrix only of its own cells. In
    relations over other domains the new nodes are unobserved. Pairs of two old nodes are ignored.
    `options` are those of `irm.read` for a table's layout and values. Unset, they are the fit's.
    """
    choices = relation_choices(data)
    if relation is not None and relation not in choices:
        raise InputError(f"There is no relation {relation!r}, only {some(choices, 10)}.")
    candidates = [choices[relation]] if relation else list(choices.values())
    with encoded_as(encoding or stated_encoding() or options_of(data, relation).get("encoding")):
        listing, reading = _best_fitting(source, data, candidates, Reading(**options))
        if nodes is not None:
            listing = with_nodes(listing, nodes)
    family = [
        name
        for name, choice in choices.items()
        if choice.domains == reading.domains
        and data.relations[choice.place].likelihood == reading.likelihood
        and data.relations[choice.place].categories == reading.categories
    ]
    listing = _with_kinds(listing, family, relation, len(choices) == 1)
    old = {domain: names.to_numpy(object) for domain, names in data.domains.items()}
    for domain, names in listing.nodes.items():
        own, spelled = set(names), spellings(old[domain])
        listing.nodes[domain] = name_array(
            n if spelled.get(n) in own else spelled.get(n, n) for n in names
        )
    given: dict[int, list[tuple[NamedRelation, ObservedNetwork]]] = {}
    # Relations over the same domains may differ in direction.
    for directed in {data.relations[choices[name].place].directed for name in listing.kind_names}:
        kinds = [
            k
            for k, name in enumerate(listing.kind_names)
            if data.relations[choices[name].place].directed == directed
        ]
        part = listing.take(np.flatnonzero(np.isin(_kinds(listing), kinds)))
        read = assemble([Group(LINK, [part], replace(reading, directed=directed))], old)
        for kind in kinds:
            choice = choices[listing.kind_names[kind]]
            given.setdefault(choice.place, []).append((choice, read.relations[kind].networks[0]))
    added = sum(len(read.domains[domain]) - len(names) for domain, names in old.items())
    if not (added or may_add_none):
        raise InputError(f"{listing.source} names no node that the fit lacks.")
    relations = tuple(
        _extended(each, given.get(place, []), data.domains, read.domains)
        for place, each in enumerate(data.relations)
    )
    description = (
        f"Read {counted(added, 'new node')} from {read.description.partition(' from ')[2]}"
    )
    ids = {
        domain: id_index([*data.ids[domain], *read.ids[domain][len(names) :]])
        for domain, names in old.items()
    }
    return RelationalData(read.domains, relations, description, read.attributes, ids)


def read_unlinked_nodes(nodes: Any, data: RelationalData) -> RelationalData:
    """`data` with the nodes that only this table or list names, and none of their cells observed.

    A mapping gives each domain its own. Otherwise they join the domain with the most of their
    attributes. The attributes are the new nodes' alone.
    """
    if isinstance(nodes, Mapping):
        if unknown := [domain for domain in nodes if domain not in data.domains]:
            raise InputError(f"There is no domain {unknown[0]!r}, only {some(data.domains)}.")
        rosters = {domain: read_nodes(own, data.domains[domain]) for domain, own in nodes.items()}
    else:
        roster = read_nodes(nodes)
        titles = set(() if roster.attributes is None else roster.attributes)
        rosters = {
            max(data.domains, key=lambda d: len(titles & {*data.attributes.get(d, ())})): roster
        }
    domains, ids, attributes = dict(data.domains), dict(data.ids), {}
    for domain, roster in rosters.items():
        new = pd.Index(roster.names, dtype=object).difference(domains[domain], sort=False)
        domains[domain] = domains[domain].append(new).astype(object)
        ids[domain] = id_index([*ids[domain], *(new if roster.ids is None else roster.ids[new])])
        if roster.attributes is not None:
            attributes[domain] = roster.attributes
    relations = tuple(_extended(each, [], data.domains, domains) for each in data.relations)
    added = sum(len(domains[domain]) - len(old) for domain, old in data.domains.items())
    description = f"Read {counted(added, 'new node')}, whose links are unknown."
    return RelationalData(domains, relations, description, attributes, ids, readings=data.readings)


def _best_fitting(
    source: Any, data: RelationalData, candidates: list[NamedRelation], options: Reading
) -> tuple[Listing, Reading]:
    """The source, read over those domains in which the most of its names are known."""
    by_domains = {choice.domains: data.relations[choice.place] for choice in reversed(candidates)}
    readings, faults = [], []
    for domains, model in reversed(by_domains.items()):
        known = frozenset(name for domain in domains for name in data.domains[domain])
        try:
            name = model.name if model.name in data.readings else None
            reading = replace(
                _as_fitted(options, options_of(data, name)),
                directed=model.directed,
                likelihood=model.likelihood,
                categories=model.categories,
                domains=domains,
                known=known,
            )
            listing = _listing(source, reading)
            if listing.values is None:
                reading = replace(reading, threshold=options.threshold)
            elif all(network.unlisted == "missing" for network in model.networks):
                reading = replace(reading, unlisted=reading.unlisted or "missing")
            readings.append((listing, reading))
        except InputError as fault:
            faults.append(fault)
    if not readings:
        raise faults[0]

    def recognised(read: tuple[Listing, Reading]) -> int:
        return sum(int(data.domains[d].isin(names).sum()) for d, names in read[0].nodes.items())

    return max(readings, key=recognised)


def _as_fitted(options: Reading, fitted: dict[str, Any]) -> Reading:
    """Values mean what they meant in the fit. Its layout holds as far as the table is alike."""
    meanings = {k: fitted[k] for k in _MEANINGS if k in fitted and k not in options.stated}
    return replace(options, **meanings, earlier={k: fitted[k] for k in _LAYOUT if k in fitted})


def _listing(source: Any, reading: Reading) -> Listing:
    """A matrix's cells all stand as rows, so that what it leaves out can be unobserved."""
    domains = reading.domains or ()
    if len(domains) != 2:
        return listing_of(source, reading)
    listing = listing_of(source, replace(reading, domains=("rows", "columns")))
    if listing.numbered:
        raise InputError(f"{listing.source} needs names for its rows and columns.")
    if listing.is_matrix and listing.unlisted == "zero":
        shape = tuple(len(listing.nodes[axis]) for axis in listing.domains)
        values = np.zeros(shape)
        values[tuple(listing.cells.T)] = listing.values
        cells = unravel(np.arange(values.size), shape)
        listing = replace(
            listing, cells=cells, values=values.ravel(), unlisted="missing", locate=None
        )
    if not listing.is_matrix:
        return listing_of(source, reading)
    return replace(listing.in_domains(domains), zeros_stated=False)


def _kinds(listing: Listing) -> NDArray[np.int32]:
    return np.zeros(len(listing.cells), np.int32) if listing.kinds is None else listing.kinds


def _with_kinds(listing: Listing, family: list[str], relation: str | None, alone: bool) -> Listing:
    """The listing with the fit's relations as its kinds."""
    if listing.kinds is None or (alone and family == [LINK]):
        if relation is None and not alone and len(family) > 1:
            raise InputError(
                f"{listing.source} needs a column 'relation', to choose from {some(family)}."
            )
        return replace(listing, kinds=None, kind_names=(relation or family[0],))
    number = pd.Index(family).get_indexer(listing.kind_names)[listing.kinds]
    if (number < 0).any():
        row = int((number < 0).argmax())
        name = listing.kind_names[listing.kinds[row]]
        raise InputError(
            f"{listing.where(row)}: the relation {name!r} is not among {some(family, 10)}."
        )
    return replace(listing, kinds=number.astype(np.int32), kind_names=tuple(family))


def _extended(
    relation: Relation,
    given: list[tuple[NamedRelation, ObservedNetwork]],
    old: dict[str, pd.Index],
    new: dict[str, pd.Index],
) -> Relation:
    before = tuple(len(old[domain]) for domain in relation.domains)
    after = tuple(len(new[domain]) for domain in relation.domains)
    if before == after:
        return relation
    first, *others = relation.networks
    kinds = after[-1] if given and given[0][0].kind is not None else 1
    alike = all(network.unlisted == first.unlisted for _, network in given)
    merges = len(given) == kinds and alike and not others and not first.present
    parts = [listed_cells(first)] if merges else []
    for choice, network in given:
        size = len(choice.domains)
        cells, values = listed_cells(network)
        touches_new = (cells >= before[:size]).any(axis=1)
        cells, values = cells[touches_new], values[touches_new]
        if network.unlisted == "zero" and not merges:
            cells, values = _with_zeros(cells, values, before[:size], after[:size], relation)
        if choice.kind is not None:
            cells = np.column_stack([cells, np.full(len(cells), choice.kind, np.int32)])
        parts.append((cells, values))
    networks = (
        [] if merges else [_without_newcomers(n, relation, old, new) for n in relation.networks]
    )
    if parts:
        cells, values = (np.concatenate(part) for part in zip(*parts, strict=True))
        networks.append(network_of(cells, values, first.unlisted if merges else "missing", {}))
    return replace(relation, networks=tuple(networks))


def _without_newcomers(
    network: ObservedNetwork, relation: Relation, old: dict[str, pd.Index], new: dict[str, pd.Index]
) -> ObservedNetwork:
    present = dict(network.present)
    for domain in dict.fromkeys(relation.domains):
        if added := len(new[domain]) - len(old[domain]):
            held = present.get(domain, np.ones(len(old[domain]), bool))
            present[domain] = np.concatenate([held, np.zeros(added, bool)])
    return replace(network, present=present)


def _with_zeros(
    cells: NDArray[np.int32],
    values: Floats,
    before: tuple[int, ...],
    after: tuple[int, ...],
    relation: Relation,
) -> tuple[NDArray[np.int32], Floats]:
    """Every cell that has a new node in it, with 0 where none is listed."""
    if math.prod(after) - math.prod(before) > MAX_NEW_CELLS:
        raise InputError(
            f"These new nodes make more than {MAX_NEW_CELLS:,} pairs. Place fewer at a time."
        )
    blocks = []
    for position in range(len(after)):
        # The cells whose first new node is in this position.
        shape = (*before[:position], after[position] - before[position], *after[position + 1 :])
        if math.prod(shape):
            blocks.append(unravel(np.arange(math.prod(shape)), shape))
            blocks[-1][:, position] += before[position]
    every = np.concatenate(blocks)
    if is_one_mode(relation) and not relation.directed:
        every = every[every[:, 0] <= every[:, 1]]
    zeros = every[~np.isin(ravel(list(every.T), after), ravel(list(cells.T), after))]
    return np.concatenate([cells, zeros]), np.concatenate([values, np.zeros(len(zeros))])
