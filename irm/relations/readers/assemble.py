"""Put listings together as checked relational data."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools, Floats
from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation, RelationalData, Unlisted
from irm.relations.identity import attributes_in_order, ids_in_order
from irm.relations.listing import MAX_RELATIONS, Listing, Names, check_node_count, counted, some
from irm.relations.options import Reading
from irm.relations.readers import cells as cell_rules
from irm.relations.readers.categories import with_categories
from irm.relations.readers.cells import Cells, Keys
from irm.relations.readers.direction import Direction, direction_of
from irm.relations.summary import size_text
from irm.tables.encoding import stated_encoding
from irm.tables.grid import loosely

_MOST_TYPED_NODES = 100_000


@dataclass(frozen=True)
class Group:
    """Networks of one relation, or of the relations in a `relation` column."""

    name: str
    listings: list[Listing]
    reading: Reading
    #: Whether a lone list also implies non-links for the nodes of its domains that it omits.
    whole_domains: bool = True


@dataclass(frozen=True)
class _Rows:
    listing: Listing
    keys: Keys
    values: Floats | None
    cells: Cells


def assemble(groups: list[Group], known: dict[str, Names] | None = None) -> RelationalData:
    """`known` nodes keep their numbers, and the others follow in the order of the listings."""
    listings = [listing for group in groups for listing in group.listings]
    parts = {domain: [names] for domain, names in (known or {}).items()}
    for listing in listings:
        for domain in dict.fromkeys(listing.domains):
            parts.setdefault(domain, []).append(listing.nodes[domain])
    domains = {domain: _joined(names, listings[0].source) for domain, names in parts.items()}
    relations: list[Relation] = []
    encoding = {"encoding": stated_encoding()} if stated_encoding() else {}
    accounts, readings, doubt = [], {}, ""
    for group in groups:
        for listing in group.listings:
            cell_rules.check_values(listing, group.reading)
        coded, reading = with_categories(group.listings, group.reading)
        settled = replace(group, listings=coded, reading=reading)
        built, account, direction = _relations(settled, domains)
        doubt = doubt or direction.doubt
        taken = {relation.name for relation in relations}
        for relation in built:
            name = f"{group.name}: {relation.name}" if relation.name in taken else relation.name
            relations.append(replace(relation, name=name))
            readings[name] = group.listings[0].shape | group.reading.stated | encoding
        accounts.append(account)
    ids, attributes = {}, {}
    for domain, nodes in domains.items():
        if given := [own for x in listings for name, own in x.ids if name == domain]:
            ids[domain] = ids_in_order(given, nodes)
        tables = [own for x in listings for name, own in x.attributes if name == domain]
        if tables := [table for table in tables if table.size]:
            attributes[domain] = attributes_in_order(tables, nodes)
    extras = listings[0].extras if len(listings) == 1 else {}
    data = RelationalData(domains, tuple(relations), "", attributes, ids, extras, readings, doubt)
    description = f"Read {size_text(data)} from {'; and from '.join(accounts)}."
    description += "".join(_near_twins(nodes) for nodes in domains.values())
    return replace(data, description=" ".join(description.splitlines()))


def _joined(parts: list[Names], source: str) -> pd.Index:
    names = parts[0] if len(parts) == 1 else pd.unique(np.concatenate(parts))
    check_node_count(len(names), source)
    if not len(names):
        raise InputError(f"{source} has no links, and so no nodes. List them with --nodes.")
    return pd.Index(names, dtype=object)


def _near_twins(nodes: pd.Index) -> str:
    """Names are exact, so point out a likely slip in typed data."""
    names = nodes.tolist() if len(nodes) <= _MOST_TYPED_NODES else []
    spelling = {loosely(name): name for name in names}
    if len(spelling) == len(names):
        return ""
    twin = next(name for name in names if spelling[loosely(name)] != name)
    return f" Note that {twin!r} and {spelling[loosely(twin)]!r} are two nodes."


def _relations(group: Group, domains: dict[str, pd.Index]) -> tuple[list[Relation], str, Direction]:
    reading, first = group.reading, group.listings[0]
    kinds = list(dict.fromkeys(n for x in group.listings for n in x.kind_names or [group.name]))
    if len(kinds) > MAX_RELATIONS:
        raise InputError(
            f"{first.source} has {len(kinds):,} relations; the limit is {MAX_RELATIONS:,}."
        )
    rows = [_rows(listing, group, kinds, domains) for listing in group.listings]
    direction = direction_of([(part.listing, part.cells) for part in rows], reading)
    directed, networks, notes = direction.directed, [], [direction.note] if direction.note else []
    for part in rows:
        listing, cells = part.listing, part.cells
        if first.one_mode and directed and listing.directed is False:
            cells = _rows(listing.mirrored(), group, kinds, domains).cells
        elif not directed:
            cells = cell_rules.undirected_cells(listing, part.keys, part.values, cells, reading)
        cell_rules.check_weights(listing, cells, directed, reading)
        unlisted = cell_rules.unlisted_cells(listing, cells, directed, reading)
        whole = len(rows) == 1 and not listing.is_matrix and group.whole_domains
        present = {} if whole else _present(listing, domains)
        notes += [*listing.notes, *_value_notes(part, unlisted, reading)]
        if unlisted == "zero" and reading.categories and reading.holds.ordered:
            masks = [present.get(domain) for domain in listing.domains]
            cells = cell_rules.with_zeros(listing, cells, masks, directed)
            unlisted = "missing"
        networks.append(_networks(cells, unlisted, present))
    described = reading.likelihood or "bernoulli", directed, reading.categories
    relations = [
        Relation(kind, first.domains, tuple(each[place] for each in networks), *described)
        for place, kind in enumerate(kinds)
    ]
    return relations, _account(group.listings, notes), direction


def _account(listings: list[Listing], notes: list[str]) -> str:
    source, *others = dict.fromkeys(listing.source for listing in listings)
    if len(listings) > 1:
        source = counted(len(listings), "network") + f", {some([source, *others], 3)}" * bool(
            others
        )
    forms = ", ".join(list(dict.fromkeys(listing.form for listing in listings))[:3])
    return f"{source} ({'; '.join([forms, *list(dict.fromkeys(notes))[:12]])})"


def _rows(listing: Listing, group: Group, kinds: list[str], domains: dict[str, pd.Index]) -> _Rows:
    columns = list(listing.cells.T)
    for position, domain in enumerate(listing.domains):
        names, everyone = listing.nodes[domain], domains[domain]
        # They are mostly the domain's first nodes, and a million names are slow to look up.
        if not np.array_equal(names, everyone.values[: len(names)]):
            columns[position] = everyone.get_indexer(names)[columns[position]]
    shape = (len(kinds), *(len(domains[domain]) for domain in listing.domains))
    places = pd.Index(kinds).get_indexer(listing.kind_names or [group.name])
    keys = cell_rules.ravel(
        [places[0 if listing.kinds is None else listing.kinds], *columns], shape
    )
    values = cell_rules.model_values(listing, group.reading)
    cells = cell_rules.distinct_cells(listing, keys, values, shape, group.reading)
    return _Rows(listing, keys, values, cells)


def _present(listing: Listing, domains: dict[str, pd.Index]) -> dict[str, Bools]:
    return {
        domain: np.asarray(domains[domain].isin(names))
        for domain, names in listing.nodes.items()
        if len(names) < len(domains[domain])
    }


def _networks(cells: Cells, unlisted: Unlisted, present: dict[str, Bools]) -> list[ObservedNetwork]:
    """One for each relation."""
    size = int(np.prod(cells.shape[1:]))
    bounds = np.searchsorted(cells.keys, np.arange(cells.shape[0] + 1) * size)
    networks = []
    for kind, (start, stop) in enumerate(zip(bounds[:-1], bounds[1:], strict=True)):
        found = cell_rules.unravel(cells.keys[start:stop] - kind * size, cells.shape[1:])
        values = None if cells.values is None else cells.values[start:stop]
        networks.append(network_of(found, values, unlisted, present))
    return networks


def network_of(
    cells: NDArray[np.int32],
    values: Floats | None,
    unlisted: Unlisted,
    present: dict[str, Bools],
) -> ObservedNetwork:
    """From distinct cells whose values may be 0 or NaN."""
    missing = cells[:0].copy()
    if values is not None:
        keep = ~np.isnan(values)
        if unlisted == "zero":
            missing = cells[~keep]
            keep &= values != 0
        cells, values = cells[keep], values[keep]
        values = None if (values == 1).all() else values
    return ObservedNetwork(cells, values, missing, unlisted, present)


def _value_notes(part: _Rows, unlisted: Unlisted, reading: Reading) -> list[str]:
    notes, values, is_matrix = [], part.listing.values, part.listing.is_matrix
    if reading.threshold is not None:
        notes.append(f"values above {reading.threshold:g} are links")
    elif not reading.holds.binary:
        notes.append(f"{reading.holds.plural} {some(reading.categories, 8)}".strip())
    elif values is not None and ((values > 0) & (values != 1)).any():
        notes.append("any positive weight is a link")
    if values is not None and not is_matrix and (blanks := int(np.isnan(values).sum())):
        notes.append(f"{counted(blanks, 'row')} without a value, so unobserved")
    if repeats := len(part.keys) - len(part.cells.keys):
        fate = "added up" if reading.holds.counts else "merged"
        notes.append(f"{counted(repeats, 'repeat')} {fate}")
    if not is_matrix or part.listing.form == "sparse matrix":
        zeros = repr(reading.categories[0]) if reading.categories else "non-links"
        notes.append(f"unlisted pairs are {'unobserved' if unlisted == 'missing' else zeros}")
    return notes
