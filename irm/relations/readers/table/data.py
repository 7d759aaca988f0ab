"""Step three: the links of a table whose plan is made."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from irm.errors import InputError
from irm.relations.identity import attributes_of_columns
from irm.relations.listing import (
    Listing,
    Names,
    counted,
    first_repeat,
    name_array,
    number_codes,
    number_names,
    some,
)
from irm.relations.options import Reading
from irm.relations.readers.categories import usual_spellings
from irm.relations.readers.matrices import Labels, matrix_listing
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.plan import AdjacencyPlan, ListPlan, MatrixPlan, Plan
from irm.relations.readers.table.roles import UNDIRECTED
from irm.relations.readers.table.values import check_no_blanks, values_of
from irm.relations.readers.table.words import are_words, values_and_words
from irm.tables.grid import BLANK, Grid, vocabulary
from irm.tables.numbers import is_value
from irm.tables.table import header_key

_TOTALS = ("total", "totals", "sum", "all", "grandtotal")
_WHOLE_FLOAT = re.compile(r"\d+\.0+|\d\.\d{6,}e\+\d\d")


def listing_by_plan(grid: Grid, plan: Plan, reading: Reading) -> Listing:
    header, body = grid.row(0) if plan.header else [], facts.below(grid, plan.header)
    shape: dict[str, Any] = {"width": grid.width}
    if isinstance(plan, MatrixPlan):
        listing = _matrix(grid, body, plan, reading)
    elif isinstance(plan, AdjacencyPlan):
        listing, shape["layout"] = _adjacency(header, body, plan), "adjacency"
    else:
        listing = _list(header, _without_header_again(grid, body, plan), plan, reading)
    return replace(listing, shape=shape)


def _without_header_again(grid: Grid, body: Grid, plan: Plan) -> Grid:
    """Files that were joined end to end repeat it."""
    if not plan.header or grid.unit != "line":
        return body
    again = np.flatnonzero(body.codes[:, -1] == grid.codes[0, -1])
    again = again[(body.codes[again] == grid.codes[0]).all(axis=1)]
    if not len(again):
        return body
    return body.rows(np.delete(np.arange(len(body)), again)).noting("skipped a repeated header")


def _list(header: list[str], body: Grid, plan: ListPlan, reading: Reading) -> Listing:
    names = _whole_names(body.columns(list(plan.nodes)))
    check_no_blanks(
        names,
        "a node's name is blank. Remove the row. If it is no total or note, but a node without "
        "links, list that in --nodes.",
    )
    nodes, cells = number_codes(plan.domains, names.codes, names.texts)
    ends = [header[column] for column in plan.nodes] if header else []
    used = {*plan.nodes, plan.value, plan.relation, plan.direction}
    ignored = [c for c in range(body.width) if c not in used and (not header or header[c])]
    located = replace(body, codes=body.codes[:0].copy())  # keeps the lines, frees the cells
    directed, oriented = _direction_in_comments(body)
    listing = Listing(
        body.name,
        "edge list" if len(ends or plan.nodes) == 2 else "list",
        plan.domains,
        nodes,
        cells,
        directed=directed,
        oriented=oriented or titles.names_ranks(ends),
        spare=tuple(header[c] if header else str(c + 1) for c in ignored if body.codes[:, c].all()),
        locate=located.where,
        notes=body.notes,
        ids=tuple(zip(plan.domains, names.originals, strict=False)),
    )
    if not header:
        listing = listing.noting("no header")
    elif not (titles.named_ends(ends) or titles.numbered_ends(ends)):
        listing = listing.noting(f"links join the columns {some(ends)}")
    if plan.value is not None:
        values, words = values_and_words(body.columns([plan.value]), reading)
        listing = replace(
            listing.noting(f"values from {_title(header, plan.value)}"),
            values=values[:, 0],
            words=words,
            value_title=header[plan.value] if header else "",
            probabilities=bool(header) and titles.is_probability(header[plan.value]),
        )
    if plan.relation is not None:
        column = body.columns([plan.relation])
        check_no_blanks(column, "the relation is blank.")
        codes = column.codes[:, 0]
        commonest = sorted(column.used(), key=(-np.bincount(codes)).__getitem__)
        usual, texts = usual_spellings(column.texts[commonest], shortest=2), column.texts.copy()
        texts[commonest] = list(usual.values())
        listing = listing.noting(*(f"{a!r} taken as {b!r}" for a, b in usual.items() if a != b))
        kinds, places = number_names(["kind"], [texts[codes]])
        listing = replace(listing, kinds=places[:, 0], kind_names=tuple(kinds["kind"]))
        listing = listing.noting(f"relations from {_title(header, plan.relation)}")
    if ignored:
        listing = listing.noting("ignored " + ", ".join(_title(header, c) for c in ignored[:8]))
    if plan.direction is None or not listing.one_mode:
        return listing
    title, codes = header[plan.direction], body.codes[:, plan.direction]
    undirected = np.zeros(len(body.texts), bool)
    for code in facts.names_in(body, plan.direction):
        meaning = UNDIRECTED[header_key(title)].get(body.texts[code].lower())
        if meaning is None:
            row = int((codes == code).argmax())
            raise InputError(f"{body.where(row)}: {title} must be Directed or Undirected.")
        undirected[code] = meaning
    return listing.with_directions(undirected[codes])


def _title(header: list[str], column: int) -> str:
    return f"column {header[column]!r}" if header else f"column {column + 1}"


def _whole_names(names: Grid) -> Grid:
    """Numbers saved as floats: 7.0 is node 7, where every name is a whole number."""
    if not any("." in text for text in facts.top_texts(names)):
        return names
    texts = names.texts.copy()
    for code in names.used():
        if _WHOLE_FLOAT.fullmatch(texts[code]) and float(texts[code]).is_integer():
            texts[code] = str(int(float(texts[code])))
        elif code != BLANK and not texts[code].isdecimal():
            return names
    merged, texts = vocabulary(texts)
    return replace(names, codes=merged[names.codes], texts=texts)


def _direction_in_comments(grid: Grid) -> tuple[bool | None, bool]:
    """SNAP's "# Directed graph" also heads symmetric files, so it only settles a doubt."""
    for comment in grid.comments:
        if found := re.match(r"# *(un)?directed\b(\W*$)?", comment, re.IGNORECASE):
            return False if found[1] else None if found[2] is None else True, True
    return None, False


def _adjacency(header: list[str], body: Grid, plan: AdjacencyPlan) -> Listing:
    columns = [column for own in plan.named.values() for column in own]
    check_no_blanks(body.columns([plan.owner]), "the row has no name.")
    names = body.columns([plan.owner, *columns])
    marked = np.isin(names.codes, plan.gaps)
    marked[:, 0] = False
    marks = sorted(set(names.texts[np.unique(names.codes[marked])]) - {""})
    names = _whole_names(replace(names, codes=np.where(marked, BLANK, names.codes)))
    rows, places = np.nonzero(names.codes[:, 1:])
    owners, named = names.codes[:, 0], names.codes[rows, places + 1]
    # A node that names nobody stands in no link, so it is numbered in a pair of its own.
    filler = owners if plan.domains[0] == plan.domains[1] else np.resize(named, len(owners))
    pairs = np.column_stack(
        [np.concatenate([owners[rows], owners]), np.concatenate([named, filler])]
    )
    nodes, cells = number_codes(plan.domains, pairs, names.texts)
    notes = list(body.notes)
    if header:
        notes.append(f"{header[plan.owner]!r} links to {some((header[c] for c in columns), 4)}")
    if marks:
        notes.append(f"gaps are marked {some(marks)}")
    if header and filler is owners and len(strays := np.setdiff1d(named, owners)):
        notes.append(
            f"{counted(len(strays), 'node')} without a row: {some(names.texts[strays], 3)}"
        )
    others = [c for c in range(len(header)) if header[c] and c != plan.owner and c not in columns]
    about = attributes_of_columns(names.column(0), body, {header[c]: c for c in others})
    directed, oriented = _direction_in_comments(body)
    listing = Listing(
        body.name,
        "adjacency list",
        plan.domains,
        nodes,
        cells[: len(rows)],
        directed=directed,
        oriented=oriented or bool(header),
        locate=lambda link: body.where(rows[link]),
        notes=tuple(notes),
        ids=tuple((plan.domains[min(p, 1)], own) for p, own in enumerate(names.originals)),
        attributes=((plan.domains[0], about),),
    )
    if len(plan.named) == 1:
        return listing
    kinds = np.repeat(np.arange(len(plan.named)), list(map(len, plan.named.values())))
    return replace(listing, kinds=kinds[places].astype(np.int32), kind_names=tuple(plan.named))


def _matrix(grid: Grid, body: Grid, plan: MatrixPlan, reading: Reading) -> Listing:
    first, notes = grid.row(0), list(grid.notes)
    rows = columns = None
    if plan.names is not None:
        check_no_blanks(body.columns([plan.names]), "the row has no name.")
        rows = body.column(plan.names)
        if (repeat := first_repeat(rows)) is not None:
            raise InputError(
                f"{body.where(repeat)}: an earlier row is also named {rows[repeat]!r}. "
                "If this is no matrix, add --layout list."
            )
    if plan.header:
        columns = name_array(first[column] for column in plan.cells)
        if not all(columns):
            place = plan.cells[list(columns).index("")] + 1
            raise InputError(f"{grid.where(0)}: column {place} has no name.")
    if remarks := sorted(set(range(grid.width)) - {plan.names, *plan.cells}):
        notes.append(f"ignored column {some(first[column] for column in remarks)}")
    cells = body.columns(list(plan.cells))
    if not (worded := are_words(cells, reading)):
        # Dashes often mark the diagonal.
        dashes = np.isin(cells.texts, list(set(facts.DASHES) - {*reading.missing, *reading.zero}))
        cells = replace(cells, codes=np.where(dashes[cells.codes], BLANK, cells.codes))
        _check_no_text(cells, columns, reading)
    values, words = values_and_words(cells, reading) if worded else (values_of(cells, reading), ())
    blank = cells.codes == BLANK
    if worded:
        reading = replace(reading, likelihood="categorical", threshold=None)
    if rows is not None and not worded and _is_total(rows, values):
        rows, values, blank = rows[:-1], values[:-1], blank[:-1]
        notes.append("skipped the row of totals")
    if columns is not None and not worded and _is_total(columns, values.T):
        columns, values, blank = columns[:-1], values[:, :-1], blank[:, :-1]
        notes.append("skipped the column of totals")
    corner = first[plan.names] if plan.header and plan.names is not None else ""
    domain = "row" if header_key(corner) in ("", "unnamed0", "column") else corner
    labels = Labels(rows, columns, domains=(domain, "column"))
    listing = matrix_listing(grid.name, values, labels, reading, blank, body.where)
    return replace(listing, words=words).noting(*notes)


def _check_no_text(cells: Grid, names: Names | None, reading: Reading) -> None:
    """Among columns of numbers, one of words is refused by its name and not by its first cell."""
    marks, top = {*reading.missing, *reading.zero}, cells.codes[: titles.SAMPLE_ROWS]
    words = [c for c in np.unique(top) if not (is_value(cells.texts[c]) or cells.texts[c] in marks)]
    counts = np.isin(top, words).sum(axis=0)
    worded = (counts > 1) & (2 * counts > np.count_nonzero(top, axis=0))
    if names is not None and 0 < 2 * worded.sum() < len(names):
        raise InputError(
            f"{cells.name}: column {some(names[worded])} holds text, and the others numbers. "
            "Remove it or, if it names the rows, put it first."
        )


def _is_total(names: Names, values: Any) -> bool:
    if len(names) < 3 or header_key(names[-1]) not in _TOTALS:
        return False
    given = ~np.isnan(values[-1])
    return bool(np.allclose(np.nansum(values[:-1], axis=0)[given], values[-1][given]))
