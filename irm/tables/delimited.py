"""Delimited text, split into records."""

import csv
import io
import re
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from irm.errors import InputError
from irm.tables import grid
from irm.tables.grid import check_cells
from irm.tables.plain import Tokens, split_plain

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SAMPLE_LINES = 200
_HARD_SPACE = "\N{NO-BREAK SPACE}".encode()
# `#tag` may be a name, so a mark alone does not make a comment.
_SURE_COMMENT = re.compile(r"[#%](?: |$)|##|%%|```|\"?sep=.\"?$")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"(?![^\s,;|])')
_R_HEADER = re.compile(r'"[^"]*"(?: +"[^"]*")+ *')


@dataclass(frozen=True)
class CellLimit:
    """A reader's own, if it is below that of any table."""

    cells: int | None = None
    #: Columns that the reader will leave out.
    spare_columns: int = 0


NO_OWN_LIMIT = CellLimit()


@dataclass(frozen=True)
class Records:
    """Rows of any lengths, laid end to end as codes into raw `texts`."""

    codes: NDArray[np.int32]
    texts: list[str]
    widths: NDArray[np.int32]
    lines: NDArray[np.int32]
    separator: str = ""
    comments: tuple[str, ...] = ()
    #: Whether the first cell stands in quotes.
    quoted: bool = False


def split_records(
    content: bytes,
    name: str,
    spaces: bool = True,
    ragged: bool = False,
    limit: CellLimit = NO_OWN_LIMIT,
) -> Records:
    """Split UTF-8 text. Without `spaces`, a space never separates cells.

    With `ragged`, most rows may have one cell.
    """
    head = [line.decode().rstrip("\n") for line in islice(io.BytesIO(content), _SAMPLE_LINES)]
    sample = [line[:100_000] for line in head if line.strip() and not _SURE_COMMENT.match(line)]
    separator = _choose_separator(sample, spaces or bool(sample and _R_HEADER.fullmatch(sample[0])))
    _check_size(content, name, sample, separator, limit)
    if ragged and separator == _ONE_COLUMN:
        separator = " "
    content, comments = _blank_comments(content, head, sample, separator)
    if separator == " ":
        content = content.replace(b"\t", b" ").rstrip(b" ")
        if _HARD_SPACE in content:  # a line from a web page would pass for a title
            content = re.sub(rb"(?m)^[^ \n]+$", lambda m: m[0].replace(_HARD_SPACE, b" "), content)
        if b" \n" in content:
            content = re.sub(rb"(?<! ) +\n", b"\n", content)
    elif b'" ' in content:
        padded_quote = rb'(?<!")" +(?=' + re.escape(separator.encode()) + rb"|$)"
        content = re.sub(padded_quote, b'"', content, flags=re.MULTILINE)
    tokens = split_plain(content, name, separator) or split_csv(content, name, separator)
    return Records(*tokens, separator, comments, content[:999].lstrip().startswith(b'"'))


def _check_size(
    content: bytes, name: str, sample: list[str], separator: str, limit: CellLimit
) -> None:
    """Counting marks takes a fiftieth of the time of splitting, and no memory."""
    if sample and len(content) > (limit.cells or grid.MAX_CELLS):
        rows, width = content.count(b"\n") - 1, min(_width(line, separator) for line in sample[-9:])
        # Marks in quotes swell the first count, and blank lines the second.
        cells = min(content.count(separator.encode()) + rows - width, rows * width)
        check_cells(name, cells - rows * limit.spare_columns, limit.cells)


def _width(line: str, separator: str) -> int:
    if separator == " ":
        line = line.strip().replace("\t", " ")
    return len(next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)))


def _choose_separator(sample: list[str], spaces: bool) -> str:
    """The mark that divides the most lines, and those most evenly."""

    sample = [_QUOTED.sub("x", line) for line in sample]

    def fit(separator: str) -> tuple[bool, int]:
        widths = [_width(line, separator) for line in sample if separator in line]
        divided = Counter(width for width in widths if width > 1)
        # A title or a stray line need not hold the separator, but half the lines must.
        return 2 * divided.total() >= len(sample) > 0, max(divided.values(), default=0)

    if spaces and all(
        re.fullmatch(r"[-+.\d]+([ \t][-+.\d][-+.\deE]*)+ ?", line) for line in sample
    ):
        return " "
    best = max(_SEPARATORS, key=fit)
    if not fit(best)[0] and spaces and fit(" ")[0]:
        return " "
    return best if fit(best)[0] or (spaces and fit(best)[1]) else _ONE_COLUMN


def _blank_comments(
    content: bytes, head: list[str], sample: list[str], separator: str
) -> tuple[bytes, tuple[str, ...]]:
    """Empty the comment lines, so that the others keep their numbers."""
    usual = Counter(_width(line, separator) for line in sample).most_common(1)
    # networkx opens with the command line, of any shape and with no space after its mark.
    top = int(len(head) > 1 and head[0].startswith("#") and head[1].startswith("# GMT "))
    for line in head[top:]:
        misshapen = line.startswith(("#", "%")) and usual and _width(line, separator) != usual[0][0]
        if line.strip() and not misshapen and not _SURE_COMMENT.match(line):
            break
        top += 1
    comments = tuple(line for line in head[:top] if line.strip())
    if comments:
        content = b"\n" * top + content[sum(len(line.encode()) + 1 for line in head[:top]) :]
    if any(mark in content for mark in (b"#", b"%", b"`")):
        undivided = rb"|[#%][^\n" + re.escape(separator.encode()) + rb"]*(?=\n|\Z)"
        several_columns = usual and usual[0][0] > 1
        comment = rb"\n(?:# .*|```.*" + (undivided if several_columns else b"") + rb")"
        content = re.sub(comment, b"\n", content)
    return content, comments


def split_csv(content: bytes, name: str, separator: str) -> Tokens:
    stream = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    known: defaultdict[str, int] = defaultdict(count().__next__)
    codes, widths, lines = array("i"), array("i"), array("i", [1])
    try:
        for row in reader:
            codes.extend(map(known.__getitem__, row))
            widths.append(len(row))
            lines.append(reader.line_num + 1)
            check_cells(name, len(codes))
    except csv.Error as error:
        cause = "a quoted cell is not closed, or text follows its quote"
        if "limit" in str(error):
            cause = f"a quote is not closed, or a cell is over {csv.field_size_limit():,} long"
        raise InputError(f"{name}, line {lines[-1]}: {cause}.") from error
    if not codes:
        raise InputError(f"{name} holds no table.")
    return np.asarray(codes), list(known), np.asarray(widths), np.asarray(lines[:-1])
