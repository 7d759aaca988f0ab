"""Step one: a file's cells, whatever they mean."""

import re
from dataclasses import replace

import numpy as np

from irm.errors import InputError
from irm.relations.readers.table import facts, titles
from irm.tables.delimited import Records, split_records
from irm.tables.encoding import as_utf8
from irm.tables.grid import BLANK, Grid
from irm.tables.margins import WORKBOOK_MARKS, lay_out, with_comment_as_header
from irm.tables.numbers import is_value
from irm.tables.spreadsheet import sheet_records

# What networkx writes after each pair, and for a node that is a tuple.
_ATTRIBUTES = re.compile(rb"[ ,\t]\{('.*)?\}$", re.MULTILINE)
_TUPLE = re.compile(rb"(?<![^\s,;])\((?:[^()\n\"]|\([^()\n\"]*\))*,(?:[^()\n\"]|\([^()\n\"]*\))*\)")
_OWNER = re.compile(rb"[^:,;\t]+:(?:[ \t]|$)")
_MULTILINE = re.compile(rb"(?m)^\S+ \d+\n\S+ \{('.*)?\}$")
_WIDEST_ROW = 64


def file_cells(content: bytes, name: str, sheet: str | None, adjacency: bool) -> Grid:
    """With `adjacency`, rows are known to be of any length."""
    if content.startswith(WORKBOOK_MARKS):
        return lay_out(sheet_records(content, name, sheet), name, not adjacency)
    content = as_utf8(content, name)
    top = [line for line in content[:20_000].split(b"\n")[:30] if line[:1] not in b"#%"]
    if top and top[0].startswith(b"("):
        content = _TUPLE.sub(rb'"\g<0>"', content)
    elif len(top) > 1 and all(map(_OWNER.match, top[:-1])):
        content = _without_colons(content)
    pairs = bool(top and _ATTRIBUTES.search(top[0]))
    if _MULTILINE.search(b"\n".join(top)) and not pairs:
        raise InputError(f"{name} is a multi-line adjacency list. Save it with write_edgelist.")
    weighted = pairs and b"'weight': " in content
    content = _ATTRIBUTES.sub(_weight if weighted else b"", content) if pairs else content
    records = split_records(content, name, ragged=adjacency)
    if pairs and records.widths.max() > 2 + weighted:
        raise InputError(
            f"{name}, line {records.lines[records.widths.argmax()]}: a name holds the separator. "
            "Write the list again with another, as in write_edgelist(..., delimiter='\\t')."
        )
    grid = lay_out(_folded(records) if adjacency else records, name, not adjacency)
    if grid.ragged and grid.notes:
        # Rows of one cell at the top are nodes without links, not titles, if they are named below.
        whole = lay_out(records, name, titled=False)
        grid = whole if np.isin(whole.codes[0, 0], whole.codes[1:]) else grid
    return grid


def _weight(attributes: re.Match[bytes]) -> bytes:
    found = re.search(rb"'weight': (?:np\.\w+\()?([^,})]+)", attributes[0])
    return attributes[0][:1] + (found[1] if found else b"1")


def _without_colons(content: bytes) -> bytes:
    """`a: b c` and `a: b, c` are rows of three cells."""
    separator = next((mark for mark in (b",", b";", b"\t") if mark in content), b" ")
    return re.sub(rb"(?m)^([^:\n]+):(?: |\t|$)", rb"\1" + separator, content)


def _folded(records: Records) -> Records:
    """Long rows as several with the same first cell, so that one hub does not widen all rows."""
    if records.widths.max() * np.int64(len(records.widths)) < 1_000_000 + 8 * len(records.codes):
        return records
    rows, lines = [], []
    for row, line in zip(
        np.split(records.codes, records.widths.cumsum()[:-1]), records.lines, strict=True
    ):
        for start in range(1, max(len(row), 2), _WIDEST_ROW):
            rows.append(np.concatenate([row[:1], row[start : start + _WIDEST_ROW]]))
            lines.append(line)
    widths = np.fromiter(map(len, rows), np.int32)
    return replace(records, codes=np.concatenate(rows), widths=widths, lines=np.array(lines))


def from_the_header_on(grid: Grid) -> Grid:
    """Start at a row such as `source,target` that stands in a comment, or below full titles."""
    if grid.width > 100 or titles.named_ends(grid.row(0)):
        return grid
    for row in range(1, min(len(grid), 10)):
        ends = titles.named_ends(grid.row(row))
        if row == 1 and _is_band(grid):
            ends = ends or (0, 1)
        once = ends and np.isin(grid.codes, grid.codes[row, list(ends)]).sum() == 2
        if once or (row == 1 and _is_band(grid) and _heads_a_matrix(facts.below(grid))):
            note = f"skipped the title above {grid.unit} {grid.lines[row]}"
            return grid.rows(slice(row, None)).noting(note)
    headed = grid.comments and with_comment_as_header(grid.rows(slice(1)))
    if headed and titles.named_ends(headed.row(0)):
        return with_comment_as_header(grid) or grid
    return grid


def _is_band(grid: Grid) -> bool:
    """Whether the first row only groups the columns, which the second names."""
    gaps = np.count_nonzero(grid.codes[0] == BLANK)
    return bool(gaps > 1 and not any(map(is_value, grid.row(1))))


def _heads_a_matrix(grid: Grid) -> bool:
    cells = facts.beside(facts.below(grid))
    named = set(grid.codes[0, 1:]) == set(grid.codes[1:, 0])
    return named and bool(cells.codes.any()) and facts.value_share(cells) == 1


def with_lists_spread(grid: Grid) -> Grid:
    """A survey's cell such as "Bob; Cy" as a column for each name, if they are its respondents."""
    if not 2 < len(grid) < 100_000 or grid.width > 100 or titles.named_ends(grid.row(0)):
        return grid
    owners = set(grid.column(0))
    for column in reversed(range(1, grid.width)):
        sample = [
            text for text in grid.column(column)[1 : titles.SAMPLE_ROWS] if text not in owners
        ]
        listed = [parts for parts in map(_parts, sample) if len(parts) > 1]
        names = [name for parts in listed for name in parts]
        if not names or sum(name in owners for name in names) < 0.7 * len(names):
            continue
        rows = list(map(_parts, grid.column(column)))
        width = max(map(len, rows))
        if len(rows[0]) == 1 and rows[0][0] not in owners:
            rows[0] = [f"{rows[0][0]} {number + 1}" for number in range(width)]
        code = {text: number for number, text in enumerate(grid.texts)}
        spread = np.full((len(rows), width), BLANK, np.int32)
        for row, parts in zip(spread, rows, strict=True):
            row[: len(parts)] = [code.setdefault(part, len(code)) for part in parts]
        codes = np.hstack([grid.codes[:, :column], spread, grid.codes[:, column + 1 :]])
        grid = replace(grid, codes=codes, texts=np.array(list(code), object), originals=())
    return grid


def _parts(text: str) -> list[str]:
    parts = re.split(r"[;,|]", text.removeprefix("[").removesuffix("]"))
    return [part.strip(" '\"") for part in parts if part.strip()]
