"""Lists of nodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.identity import attributes_in_order, attributes_of_columns, ids_by_name
from irm.relations.listing import Listing, Names, counted, name_array, some
from irm.relations.options import Reading
from irm.relations.readers.formats.recognise import format_of
from irm.relations.readers.table import titles
from irm.relations.readers.table.values import check_no_blanks
from irm.tables.files import read_bytes, split_part, suffix_of
from irm.tables.grid import Grid, clean, grid_of_frame, text_of
from irm.tables.margins import read_grid
from irm.tables.numbers import is_number
from irm.tables.statistical import statistical_frame
from irm.tables.table import header_key, without_row_numbers

LABEL_TITLES = ("label", "class", "group", "community", "category", "cluster", "type")


@dataclass(frozen=True, eq=False)
class Roster:
    names: Names
    #: Both indexed by name.
    ids: pd.Series | None = None
    attributes: pd.DataFrame | None = None


def described(listing: Listing, domain: str, roster: Roster) -> Listing:
    if roster.ids is not None:
        listing = replace(listing, ids=(*listing.ids, (domain, roster.ids)))
    if roster.attributes is not None:
        listing = replace(listing, attributes=((domain, roster.attributes), *listing.attributes))
    return listing


def spellings(known: Iterable[str]) -> dict[str, str]:
    """By how a table gives them, the names with padding or unseen marks, as a graph's may have."""
    names = set(known)
    return {clean(name): name for name in sorted(n for n in names if clean(n) not in names)}


def read_nodes(source: Any, linked: Iterable[str] = ()) -> Roster:
    """Nodes from a file, a DataFrame or a sequence. Known names help to find their column."""
    roster, spelled = _roster(source, known := set(linked)), spellings(known)
    if not spelled:
        return roster
    about = (
        own if own is None else own.rename(index=spelled) for own in (roster.ids, roster.attributes)
    )
    return Roster(name_array(spelled.get(name, name) for name in roster.names), *about)


def _roster(source: Any, linked: set[str]) -> Roster:
    if isinstance(source, str | PathLike | pd.DataFrame):
        header, body, column = node_table(source, linked)
        check_no_blanks(body.columns([column]), "a node's name is blank.")
        body = body.rows(~pd.Index(body.codes[:, column]).duplicated())
        others = {
            (header and header[c]) or f"column {c + 1}": c for c in range(body.width) if c != column
        }
        names = body.column(column)
        table = attributes_of_columns(names, body, others)
        return Roster(names, body.originals[column] if body.originals else None, table)
    if not isinstance(source, Iterable):
        raise InputError(f"nodes must be a file or a list of names, not {source!r}.")
    ids = sorted(source, key=text_of) if isinstance(source, set | frozenset) else source
    by_name = {clean(text_of(node)): node for node in ids}
    return Roster(name_array(by_name), ids_by_name(list(by_name), by_name.values()))


def node_table(source: Any, linked: set[str]) -> tuple[list[str] | None, Grid, int]:
    """The header if there is one, the rows, and the column of names."""
    if not isinstance(source, pd.DataFrame):
        source = _nodes_of_graph_file(source)
    is_frame = isinstance(source, pd.DataFrame)
    if is_frame and source.index.dtype.kind not in "iu":
        heads = [title or "node" for title in source.index.names]
        source = source.reset_index(names=heads, allow_duplicates=True)
    grid = grid_of_frame(source) if is_frame else read_grid(source, spaces=False)
    if grid.width == 1 and not is_frame and linked.isdisjoint(grid.column(0)):
        spaced = all(text.partition(" ")[0] in linked for text in grid.column(0)[1:5])
        grid = read_grid(source) if spaced and len(grid) > 1 else grid
    if not grid.width:
        raise InputError(f"{grid.name} has no columns.")
    if not linked or not linked.issuperset(grid.column(0)[1:]):
        grid = without_row_numbers(grid)
    first, rest = grid.row(0), grid.rows(slice(1, None))
    overlaps = [len(linked.intersection(grid.column(c))) for c in range(min(grid.width, 20))]
    column = titles.find_column(first, titles.NODE_NAME) or 0
    if column >= len(overlaps) or max(overlaps) > overlaps[column]:
        column = int(np.argmax(overlaps))
    title, below = first[column], rest.column(column)[: titles.SAMPLE_ROWS]
    headed = is_frame or not title
    if title not in linked or title in below:
        headed = (
            headed
            or any(
                titles.is_column_noun(text) or header_key(text) in LABEL_TITLES for text in first
            )
            or (grid.width > 1 and max(overlaps) > 0 and not any(map(str.isdigit, "".join(first))))
            or (title == "x" and len(below) > 0 and max(map(len, below)) > 1)
            or (len(below) > 1 and not any(map(str.isdigit, title)) and all(map(is_number, below)))
        )
    return (first, rest, column) if headed else (None, grid, column)


def _nodes_of_graph_file(source: str | PathLike[str]) -> Any:
    """A graph file's nodes with their attributes. A table stays, unless its rows have names."""
    path, part = split_part(source)
    content = read_bytes(path)
    found = format_of(content, str(source), suffix_of(path))
    if found is None:
        frame = statistical_frame(content, str(source), part)
        return source if frame is None or frame.index.dtype.kind in "iu" else frame
    listing = found.read(content, str(source), part, Reading(two_mode=False, value_column="none"))
    names = pd.Index(np.concatenate(list(listing.nodes.values())), dtype=object, name="node")
    return attributes_in_order([table for _, table in listing.attributes], names)


def with_nodes(listing: Listing, source: Any) -> Listing:
    """The listing with the given nodes added, and in their order."""
    if isinstance(source, Mapping):
        for domain, names in source.items():
            if domain not in listing.nodes:
                raise InputError(
                    f"{listing.source} has no domain {domain!r}, only {some(listing.nodes)}."
                )
            listing = extended(listing, domain, read_nodes(names, listing.nodes[domain]))
        return listing
    roster = read_nodes(source, np.concatenate(list(listing.nodes.values())))
    listed = set(roster.names)
    shared = {d: len(listed.intersection(listing.nodes[d])) for d in listing.domains}
    if sum(count > len(listing.nodes[d]) / 2 for d, count in shared.items()) > 1:
        # One list for both modes: an unlinked node cannot be given to either.
        unlinked = listed.difference(*listing.nodes.values())
        if unlinked:
            raise InputError(
                f"{listing.source} has several domains, and {some(sorted(unlinked))} could be in "
                "any. List each domain's nodes in a manifest."
            )
        for domain in shared:
            listing = described(listing, domain, roster)
        return listing
    return extended(listing, max(shared, key=shared.__getitem__), roster)


def extended(listing: Listing, domain: str, roster: Roster) -> Listing:
    own, names = listing.nodes[domain], roster.names
    listing = described(listing, domain, roster)
    number = pd.Index(names, dtype=object).get_indexer(own)
    unlisted = number < 0
    if listing.numbered and unlisted.any():
        if len(names) != len(own):
            raise InputError(f"{listing.source} has {len(own):,} rows, but {len(names):,} names.")
        ids = tuple(x for x in listing.ids if x[0] != domain or x[1] is roster.ids)
        return replace(listing, nodes=listing.nodes | {domain: names}, ids=ids)
    number[unlisted] = len(names) + np.arange(unlisted.sum())
    cells = listing.cells.copy()
    for position in np.flatnonzero(np.array(listing.domains) == domain):
        cells[:, position] = number[cells[:, position]]
    everyone = np.concatenate([names, own[unlisted]])
    listing = replace(listing, nodes=listing.nodes | {domain: everyone}, cells=cells)
    if added := len(everyone) - len(own):
        isolated = names[~pd.Index(names, dtype=object).isin(own)]
        listing = listing.noting(
            f"{counted(added, 'listed node')} without links: {some(isolated, 3)}"
        )
    if unlisted.any():
        note = f"{counted(int(unlisted.sum()), 'node')} NOT in the list of nodes"
        listing = listing.noting(f"{note}: {some(own[unlisted], 3)}")
    return listing
