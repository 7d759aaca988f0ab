"""Rows that ask about cells of data that has been fitted."""

from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.identity import id_index
from irm.relations.listing import LINK, RELATION, some
from irm.relations.queries.unseen import admit_unseen
from irm.relations.readers.sources import frame_of_rows
from irm.relations.readers.table import titles
from irm.relations.summary import is_relation_domain
from irm.tables.encoding import encoded_as, stated_encoding
from irm.tables.grid import Grid, clean, grid_of_frame, texts_of
from irm.tables.margins import read_grid
from irm.tables.table import header_key, without_row_numbers


@dataclass(frozen=True, eq=False)
class Pairs:
    #: The rows in their order, with every column that the user gave: nodes by id, the rest as text.
    frame: pd.DataFrame
    #: Each row's place in `data.relations`.
    relations: NDArray[np.int32]
    #: Each row's node numbers, in the order given, padded with -1 to the greatest arity.
    cells: NDArray[np.int32]


@dataclass(frozen=True)
class NamedRelation:
    """A relation as the user names it. A clustered one is a node of its last domain."""

    place: int
    domains: tuple[str, ...]
    kind: int | None = None


def relation_choices(data: RelationalData) -> dict[str, NamedRelation]:
    choices = {}
    for place, relation in enumerate(data.relations):
        if len(relation.domains) > 1 and is_relation_domain(relation.domains[-1]):
            for kind, name in enumerate(data.domains[relation.domains[-1]]):
                choices[name] = NamedRelation(place, relation.domains[:-1], kind)
        else:
            choices[relation.name] = NamedRelation(place, relation.domains)
    return choices


def options_of(data: RelationalData, relation: str | None) -> dict[str, Any]:
    """The options that the relation, or else the first one, was read with."""
    return data.readings.get(relation or "") or next(iter(data.readings.values()), {})


def find_names(nodes: pd.Index, names: NDArray[np.object_]) -> NDArray[np.intp]:
    """Each name's number, or -1. A table cannot keep the padding that a graph's names may have."""
    numbers = nodes.get_indexer(names)
    if (numbers < 0).any():
        tidy = {clean(node): number for number, node in enumerate(nodes)}
        numbers[numbers < 0] = [tidy.get(name, -1) for name in names[numbers < 0]]
    return numbers


def read_pairs(
    source: Any, data: RelationalData, relation: str | None = None, new: Any = None
) -> Pairs:
    """Rows of node names from a file, a DataFrame or a list of tuples.

    With several relations, a `relation` column or the argument says which each row asks about.
    Unless `new` is None, a row may name two nodes that the data lack: they are -1 and -2. `new`
    lists those that would be refused as slips.
    """
    choices = relation_choices(data)
    if relation is not None and relation not in choices:
        raise InputError(f"There is no relation {relation!r}, only {some(choices, 10)}.")
    fitted = options_of(data, relation)
    with encoded_as(stated_encoding() or fitted.get("encoding")):
        header, body = _rows(source, data, choices, fitted)
    stated = _fitted_columns(header, body, fitted, fitted.get("columns", ()))
    kind_column = next(
        iter(_fitted_columns(header, body, fitted, texts_of(fitted.get("relation_column")))),
        _relation_column(header, body, choices, relation),
    )
    free = [column for column in range(body.width) if column != kind_column]
    widest = max(len(each.domains) for each in data.relations)
    cells = np.full((len(body), widest), -1, np.int32)
    places = np.zeros(len(body), np.int32)
    lookups = {domain: find_names(nodes, body.texts) for domain, nodes in data.domains.items()}
    given = body.texts[body.codes]
    strangers: dict[str, dict[str, str]] = {}
    for name, rows in _rows_by_relation(body, kind_column, choices, relation).items():
        choice = choices[name]
        places[rows] = choice.place
        columns = stated
        if len(stated) != len(choice.domains):
            columns = _node_columns(header, body, free, choice.domains)
        for position, column in enumerate(columns):
            domain = choice.domains[position]
            cells[rows, position] = numbers = lookups[domain][body.codes[rows, column]]
            seen, unseen = rows[numbers >= 0], rows[numbers < 0]
            given[seen, column] = data.ids[domain][numbers[numbers >= 0]].to_numpy(object)
            for row, text in zip(unseen, given[unseen, column], strict=True):
                if new is None or not text:
                    raise _unknown(body, row, column, data, domain)
                strangers.setdefault(domain, {}).setdefault(text, body.where(row))
            if body.originals:
                given[unseen, column] = body.originals[column][given[unseen, column]].tolist()
        _number_unseen(cells, rows, body, columns)
        if choice.kind is not None:
            cells[rows, len(choice.domains)] = choice.kind
    for domain, named in strangers.items():
        _check_domain(named, domain, data, new)
        admit_unseen(named, data.domains[domain], new, "the fit")
    if header is None:
        heads = iter(["source", "target"] if len(free) > 1 else ["node"])
        header = [
            RELATION if c == kind_column else next(heads, f"column {c + 1}")
            for c in range(body.width)
        ]
    frame = pd.DataFrame(dict(enumerate(map(id_index, given.T))))
    return Pairs(frame.set_axis(header, axis=1), places, cells)


def _number_unseen(
    cells: NDArray[np.int32], rows: NDArray[np.intp], body: Grid, columns: list[int]
) -> None:
    for row in rows[(cells[rows, : len(columns)] < 0).sum(axis=1) > 1]:
        positions = np.flatnonzero(cells[row, : len(columns)] < 0)
        if len(positions) > 2:
            raise InputError(f"{body.where(row)}: at most two nodes in a row may be new.")
        first, second = body.codes[row, columns][positions]
        cells[row, positions[1]] = -1 if first == second else -2


def _check_domain(named: dict[str, str], domain: str, data: RelationalData, new: Any) -> None:
    """Columns in the wrong order must not pass for new nodes. Numbers recur in any domain."""
    declared = set(texts_of(new))
    for other, nodes in data.domains.items():
        for name, where in named.items():
            if name in nodes and not name.isdecimal() and name not in declared:
                raise InputError(
                    f"{where}: the fit has {name!r} among the {other!r} nodes, and not among the "
                    f"{domain!r} nodes. Check the order of the columns, or add --new {name!r}."
                )


def _fitted_columns(
    header: list[str] | None, body: Grid, fitted: dict[str, Any], names: tuple[str, ...]
) -> list[int]:
    """The columns that were chosen in the fit's table, if this one has them too."""
    found = [titles.find_column(header or [], [header_key(name)]) for name in names]
    if None not in found:
        return [column or 0 for column in found]
    alike = body.width == fitted.get("width") and not titles.named_ends(header or [])
    return [int(name) - 1 for name in names] if alike and all(map(str.isdecimal, names)) else []


def _rows(
    source: Any, data: RelationalData, choices: dict[str, NamedRelation], fitted: dict[str, Any]
) -> tuple[list[str] | None, Grid]:
    arity = min(len(choice.domains) for choice in choices.values())
    if isinstance(source, str | PathLike):
        grid = read_grid(source, spaces=arity > 1)
        first = grid.row(0)
        known = sum(text in nodes for text in first for nodes in data.domains.values())
        titled = all(map(titles.is_column_noun, first[:arity])) or titles.numbered_ends(first)
        named = titles.named_ends(first) or titles.domain_columns(
            first, next(iter(choices.values())).domains
        )
        chosen = [header_key(name) for name in fitted.get("columns", ()) if not name.isdecimal()]
        titled = titled or titles.find_column(first, chosen) is not None or fitted.get("header")
        if first[0] and not named and (known or not (titled or _is_unlike_nodes(grid))):
            return None, grid
    elif isinstance(source, pd.DataFrame):
        grid = grid_of_frame(source)
        if list(source.columns) == list(range(grid.width)):
            return None, grid.rows(slice(1, None))
    else:
        try:
            rows = [(row,) if np.isscalar(row) else tuple(row) for row in source]
        except TypeError as error:
            raise InputError("Pairs must be a file, a DataFrame or a list of tuples.") from error
        if isinstance(source, tuple) and all(map(np.isscalar, source)):
            rows = [source]
        frame = frame_of_rows(rows) if rows else pd.DataFrame(columns=range(arity))
        return None, grid_of_frame(frame, "the list").rows(slice(1, None))
    grid = without_row_numbers(grid)
    return grid.row(0), grid.rows(slice(1, None))


def _is_unlike_nodes(grid: Grid) -> bool:
    """Whether a first row of unknown names is a header, and not a row with mistakes."""
    return (
        len(grid) > 1
        and not any(map(str.isdigit, "".join(grid.row(0))))
        and all(any(map(str.isdigit, text)) for text in grid.row(1)[:2])
    )


def _relation_column(
    header: list[str] | None, body: Grid, choices: dict[str, NamedRelation], relation: str | None
) -> int | None:
    column = titles.find_column(header or [], titles.RELATION)
    if column is not None:
        return column
    if relation is not None or not len(body) or body.width < 2:
        return None
    fitting = [c for c in range(1, body.width) if body.row(0)[c] in choices]
    spare = body.width > min(len(choice.domains) for choice in choices.values())
    return fitting[-1] if fitting and spare else None


def _rows_by_relation(
    body: Grid, column: int | None, choices: dict[str, NamedRelation], relation: str | None
) -> dict[str, NDArray[np.intp]]:
    if not len(body):
        return {}
    # Once relations are pooled, a column of kinds says nothing.
    if column is None or list(choices) == [LINK]:
        if relation is None and len(choices) > 1:
            raise InputError(
                f"{body.name} needs a column 'relation', to choose from {some(choices)}."
            )
        return {relation or next(iter(choices)): np.arange(len(body))}
    groups = pd.Series(body.codes[:, column]).groupby(body.codes[:, column], sort=False).indices
    named = {body.texts[code]: rows for code, rows in groups.items()}
    for name, rows in named.items():
        if name not in choices or relation not in (None, name):
            known = some([relation] if relation else choices, 10)
            raise InputError(f"{body.where(rows[0])}: the relation {name!r} is not among {known}.")
    return named


def _node_columns(
    header: list[str] | None, body: Grid, free: list[int], domains: tuple[str, ...]
) -> list[int]:
    ends = titles.named_ends(header or [])
    named = titles.domain_columns(header or [], domains)
    if named is None and ends:
        named = [*ends, *(column for column in free if column not in ends)]
    columns = (named or free)[: len(domains)]
    if len(columns) < len(domains):
        raise InputError(f"{body.name} needs a column for each of {some(domains)}.")
    return columns


def _unknown(body: Grid, row: int, column: int, data: RelationalData, domain: str) -> InputError:
    name, nodes = body.row(row)[column], data.domains[domain]
    if not name:
        return InputError(f"{body.where(row)}: a node's name is blank.")
    close = get_close_matches(name, nodes[:20_000], 1, 0.75)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    among = f" among the {domain!r} nodes" if len(data.domains) > 1 else ""
    return InputError(f"{body.where(row)}: the fit has no node {name!r}{among}.{hint}")
