"""Edge lists, triples and lists of longer tuples."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irm.errors import InputError
from irm.relations.listing import NODE, Listing, number_codes, some
from irm.relations.options import Reading
from irm.relations.readers import headers
from irm.tables.grid import BLANK, Grid, vocabulary
from irm.tables.table import header_key

_UNDIRECTED = {
    "type": {"undirected": True, "mutual": True, "directed": False},
    "direction": {"undirected": True, "directed": False},
    "directed": {"false": True, "no": True, "0": True, "true": False, "yes": False, "1": False},
}
_NEVER_NODES = ("weight", "value", "count", "relation")
_WHOLE_FLOAT = re.compile(r"\d+\.0+|\d\.\d{6,}e\+\d\d")


@dataclass
class _Roles:
    nodes: list[int]
    value: int | None = None
    relation: int | None = None
    #: Whether the header says that the first two columns hold the same sort of thing.
    alike: bool = False


def list_listing(header: list[str] | None, body: Grid, reading: Reading) -> Listing:
    direction = _direction_column(header, body)
    roles = _roles(header, body, reading, direction[0] if direction else None)
    names = _whole_names(body.columns(roles.nodes))
    check_no_blanks(names, "a node's name is blank. Nodes without links go in --nodes.")
    domains = reading.domains or _domains(header, names, roles, reading)
    nodes, cells = number_codes(domains, names.codes, names.texts)
    form = "edge list" if len(domains) == 2 else "list"
    located = replace(body, codes=body.codes[:0].copy())  # keeps the lines, frees the cells
    listing = Listing(body.name, form, domains, nodes, cells, locate=located.where)
    listing = replace(listing, ids=tuple(zip(domains, names.originals, strict=False)))
    notes = list(body.notes)
    if header is None:
        notes.append("no header")
    elif not roles.alike:
        notes.append(f"links join the columns {some(header[c] for c in roles.nodes)}")
    if roles.value is not None:
        listing = replace(listing, values=body.columns([roles.value]).numbers(truth=True)[:, 0])
        notes.append(f"values from {_title(header, roles.value)}")
    if roles.relation is not None:
        column = body.columns([roles.relation])
        check_no_blanks(column, "the relation is blank.")
        kinds, codes = number_codes(["kind"], column.codes, column.texts)
        listing = replace(listing, kinds=codes[:, 0], kind_names=tuple(kinds["kind"]))
        notes.append(f"relations from {_title(header, roles.relation)}")
    used = {*roles.nodes, roles.value, roles.relation, direction[0] if direction else None}
    ignored = [c for c in range(body.width) if c not in used and (not header or header[c])]
    if ignored:
        notes.append("ignored " + ", ".join(_title(header, column) for column in ignored[:8]))
    listing = replace(listing, notes=tuple(notes), directed=_direction_comment(body))
    return listing.with_directions(direction[1]) if direction and listing.one_mode else listing


def check_no_blanks(grid: Grid, cause: str) -> None:
    if not grid.codes.all():
        hint = " pandas reads the name NA as blank unless keep_default_na=False."
        row = int((grid.codes == BLANK).any(axis=1).argmax())
        raise InputError(f"{grid.where(row)}: {cause}{hint * ('DataFrame' in grid.name)}")


def _title(header: list[str] | None, column: int) -> str:
    return f"column {header[column]!r}" if header else f"column {column + 1}"


def _whole_names(names: Grid) -> Grid:
    """Numbers saved as floats: 7.0 is node 7, where every name is a whole number."""
    if not any("." in text for text in names.texts[names.codes[: headers.SAMPLE_ROWS].ravel()]):
        return names
    used = names.used()
    texts = names.texts.copy()
    for code in used:
        if _WHOLE_FLOAT.fullmatch(texts[code]) and float(texts[code]).is_integer():
            texts[code] = str(int(float(texts[code])))
        elif not texts[code].isdecimal():
            return names
    merged, texts = vocabulary(texts)
    return replace(names, codes=merged[names.codes], texts=texts)


def _direction_column(header: list[str] | None, body: Grid) -> tuple[int, NDArray[np.bool_]] | None:
    """Gephi's `Type` column, or one like it, and which rows it calls undirected."""
    for column, title in enumerate(header or []):
        meanings = _UNDIRECTED.get(header_key(title))
        if meanings is None:
            continue
        used = body.columns([column]).used()
        words = [text.lower() for text in body.texts[used]]
        if all(word in meanings for word in words):
            undirected = used[[meanings[word] for word in words]] if words else used
            return column, np.isin(body.codes[:, column], undirected)
        if "directed" in words or "undirected" in words:
            odd = used[[word not in meanings for word in words]]
            row = int(np.isin(body.codes[:, column], odd).argmax())
            raise InputError(f"{body.where(row)}: {title} must be Directed or Undirected.")
    return None


def _direction_comment(grid: Grid) -> bool | None:
    # SNAP's "# Directed graph" also heads symmetric files, so it states nothing.
    for comment in grid.comments:
        if re.match(r"% *sym\b|# *undirected\b", comment, re.IGNORECASE):
            return False
        if re.match(r"% *asym\b|# *directed\W*$", comment, re.IGNORECASE):
            return True
    return None


def _chosen(header: list[str] | None, body: Grid, name: str | None) -> int | None:
    if name is None:
        return None
    column = headers.find_column(header or [], [header_key(name)])
    if column is None and name.isdecimal() and 1 <= int(name) <= body.width:
        column = int(name) - 1
    if column is None:
        known = f"Its columns: {some(header, 20)}" if header else "It has no header: give a number"
        raise InputError(f"{body.name} has no column {name!r}. {known}.")
    return column


def _roles(header: list[str] | None, body: Grid, reading: Reading, direction: int | None) -> _Roles:
    titles = header or []
    plain = (reading.value_column or "").lower() == "none"
    value = None if plain else _chosen(header, body, reading.value_column)
    relation = _chosen(header, body, reading.relation_column)
    nodes = [_chosen(header, body, name) or 0 for name in reading.columns or ()]
    ends = headers.named_ends(titles) or headers.numbered_ends(titles)
    if not nodes and reading.domains:
        nodes = domain_columns(titles, reading.domains) or []
    if not nodes and ends and reading.arity in (None, 2):
        nodes = list(ends)
    taken = {*nodes, value, relation, direction}
    free_titles = ["" if column in taken else title for column, title in enumerate(titles)]
    if body.width > (reading.arity or 2):
        value = headers.find_column(free_titles, headers.VALUE) if value is None else value
        if relation is None:
            relation = headers.find_column(free_titles, headers.RELATION)
    taken |= {value, relation}
    free = [
        column
        for column in range(body.width)
        if column not in taken and not (header and header_key(header[column]) in ("", "unnamed0"))
    ]
    if not nodes:
        nodes, relation = _positional(header, body, reading.arity, free, relation)
    spare = [column for column in free if column not in nodes and column != relation]
    if value is None and not plain:
        value = _spare_value(header, body, reading, spare)
    if value is not None and len(body) and not body.codes[:, value].any():
        value = None
    alike = bool(ends) and set(nodes[:2]) == set(ends or ())
    return _Roles(nodes, None if plain else value, relation, alike)


def domain_columns(titles: list[str], domains: tuple[str, ...]) -> list[int] | None:
    """The columns named after the domains, if each position has its own."""
    nouns = [headers.noun_of(title) for title in titles]
    wanted = [headers.noun_of(domain) for domain in domains]
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(nouns):
        return None
    return [nouns.index(noun) for noun in wanted]


def _positional(
    header: list[str] | None, body: Grid, arity: int | None, free: list[int], relation: int | None
) -> tuple[list[int], int | None]:
    """The columns of nodes, and of relations, where their names do not tell."""
    if header:
        free = [column for column in free if header_key(header[column]) not in _NEVER_NODES]
    if len(free) < (arity or 2):
        raise InputError(f"{body.name} lacks a column of nodes. Its columns: {some(header or [])}.")
    text = [column for column in free if not headers.holds_values(body, column)]
    if arity not in (None, 2) or len(free) == 2:
        return free[: arity or 2], relation
    if len(text) == 2 and text[0] != free[0] and len(free) > 2:
        return text, relation
    if relation is None and len(text) > 2 and text[:3] == free[:3]:
        first, second, third = text[:3]
        with_second, with_third = _shared(body, first, second), _shared(body, first, third)
        if not with_second and not with_third and _shared(body, second, third):
            return [second, third], None if header else first
        if with_third > with_second:
            return [first, third], second
        if header is None:
            if with_second:
                return [first, second], third
            return _least_varied_is_relation(body, first, second, third)
        if not with_second and arity is None and all(map(headers.is_column_noun, header[:3])):
            return text[:3], None
    between = relation is None and text == [free[1]] and _has_no_values(body, free[1])
    if between and header is None and _shared(body, *free[:3:2]):
        return free[:3:2], free[1]
    if relation is None and header is None and text == [free[2]] and _has_no_values(body, free[2]):
        return free[:2], free[2]
    return free[:2], relation


def _has_no_values(body: Grid, column: int) -> bool:
    return headers.value_share(body.columns([column])) == 0


def _least_varied_is_relation(
    body: Grid, first: int, second: int, third: int
) -> tuple[list[int], int]:
    seconds, thirds = (len(body.columns([column]).used()) for column in (second, third))
    if seconds == thirds:
        raise InputError(
            f"{body.name}: cannot tell which column names the relation. "
            "Add --relation-column 2 or 3, or head the columns source, target and relation."
        )
    return ([first, third], second) if seconds < thirds else ([first, second], third)


def _shared(body: Grid, first: int, second: int) -> int:
    """How many names two columns have in common."""
    return len(np.intersect1d(body.columns([first]).used(), body.columns([second]).used()))


def _spare_value(
    header: list[str] | None, body: Grid, reading: Reading, spare: list[int]
) -> int | None:
    if header is None:
        return spare[0] if spare and not _has_no_values(body, spare[0]) else None
    numeric = [
        column
        for column in spare
        if header_key(header[column]) not in headers.NOT_VALUE
        and headers.holds_values(body, column)
        and body.codes[:, column].any()
    ]
    if len(numeric) < 2:
        return numeric[0] if numeric else None
    needs_values = reading.likelihood not in (None, "bernoulli") or reading.threshold is not None
    if needs_values or "0" in body.texts[body.columns(numeric).used()]:
        raise InputError(
            f"{body.name}: any of {some(header[c] for c in numeric)} could be the links' value. "
            "Choose with --value-column NAME, or with --value-column none for plain links."
        )
    return None


def _domains(
    header: list[str] | None, names: Grid, roles: _Roles, reading: Reading
) -> tuple[str, ...]:
    titles = [header[column] for column in roles.nodes] if header else []
    if names.width > 2:
        titles = titles or [f"mode{position + 1}" for position in range(names.width)]
        for later in range(1, names.width):
            same = (p for p in range(later) if _same_sort(names, p, later, titles))
            titles[later] = titles[next(same, later)]
        return tuple(titles)
    if names.width == 1:
        return (NODE,)
    two_mode = reading.two_mode
    if two_mode is None:
        bipartite = any(re.match(r"% *bip\b", comment) for comment in names.comments)
        named_apart = bool(titles and len(names)) and not roles.alike
        two_mode = bipartite or (named_apart and not _same_sort(names, 0, 1, titles))
    if not two_mode:
        return NODE, NODE
    return tuple(titles) if len(set(titles)) == 2 else ("row", "column")


def _same_sort(names: Grid, first: int, second: int, titles: list[str]) -> bool:
    """Whether two columns name the same things. User 1 is not item 1."""
    nouns = headers.noun_of(titles[first]), headers.noun_of(titles[second])
    if nouns[0] == nouns[1] or headers.named_ends([titles[first], titles[second]]):
        return True
    if max(map(len, nouns)) == 1 and names.width == 2:
        return True
    if headers.holds_values(names, first) and any(noun in headers.SECOND_MODE for noun in nouns):
        return False
    return _shared(names, first, second) > 0
