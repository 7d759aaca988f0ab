"""UCINET's DL: full and half matrices, edge lists and node lists, in one or two modes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from irm.errors import InputError
from irm.relations.listing import MAX_RELATIONS, NODE, Listing, Names, check_node_count, name_array
from irm.relations.options import Reading
from irm.relations.readers.formats.links import ListedLinks
from irm.relations.readers.graphs import distinct_names
from irm.relations.readers.matrices import Labels, matrix_listing
from irm.tables.encoding import as_utf8
from irm.tables.grid import check_cells, clean
from irm.tables.numbers import UNOBSERVED

_WORD = re.compile(r'"([^"]*)"|([^\s,]+)')
_LABELS = re.compile(r"\b(?:(row|col(?:umn)?|matrix|level)[ \t]+)?labels[ \t]*(:|embedded:?)", re.I)
_SHORT = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf"} | {
    f"{name[0]}l{mode}": f"{name}list{mode}" for name in ("edge", "node") for mode in "12"
}
#: UCINET's own mark for a missing value is 1e38.
_MISSING_FROM = 1e37

Rows = list[tuple[int, list[str]]]


@dataclass
class _Axis:
    source: str
    size: int
    labels: list[str]
    embedded: bool

    def __post_init__(self) -> None:
        check_node_count(self.size, self.source)
        if len(self.labels) not in (0, self.size):
            raise InputError(f"{self.source} has {len(self.labels)} labels for {self.size} nodes.")
        self.numbers = {label: number for number, label in enumerate(self.labels)}
        self.loosely = {label.casefold(): number for label, number in self.numbers.items()}

    def number(self, word: str, line: int) -> int:
        """UCINET does not tell letter cases apart."""
        if not self.embedded and word.isdecimal() and 1 <= int(word[:18]) <= self.size:
            return int(word) - 1
        if word.casefold() not in self.loosely:
            if len(self.labels) == self.size or not (self.embedded or word[:1].isalpha()):
                raise InputError(
                    f"{self.source}, line {line}: {word!r} is none of the {self.size} nodes."
                )
            self.loosely[word.casefold()] = len(self.labels)
            self.labels.append(word)
        return self.numbers.get(word, self.loosely[word.casefold()])

    def names(self) -> Names:
        labels = self.labels + [""] * (self.size - len(self.labels))
        ids = [str(number + 1) for number in range(self.size)]
        taken = set(labels)
        return name_array(distinct_names(labels, [f"#{n}" if n in taken else n for n in ids]))


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    text = as_utf8(content, source).decode()
    start = re.search(r"\bdata[ \t]*:", text, re.IGNORECASE)
    head = text[: start.start()] if start else ""
    counts = re.findall(r"\b(n[rcm]?)[\s=]+(\d{1,18})\b", head.lower())
    sizes = {key: int(count) for key, count in reversed(counts)}
    if not start or not (sizes.get("n") or (sizes.get("nr") and sizes.get("nc"))):
        raise InputError(f"{source} is no DL file: it needs N, or NR and NC, and then DATA:.")
    stated = re.search(r"(?i)\bformat[\s=]+(\w+)", head)
    form = _SHORT.get(stated[1].lower(), stated[1].lower()) if stated else "fullmatrix"
    form += "1" * form.endswith("list")
    if form not in (*_SHORT.values(), "nodelist1b"):
        raise InputError(f"{source}: the DL format {form} is not read. Export a full matrix.")
    sizes["row"], sizes["col"] = sizes.get("nr") or sizes["n"], sizes.get("nc") or sizes["n"]
    sizes["mat"] = sizes.get("nm", 1)
    if not 0 < sizes["mat"] <= MAX_RELATIONS:
        raise InputError(f"{source}: NM must be between 1 and {MAX_RELATIONS:,}.")
    rows, columns, layers = _axes(source, head, sizes)
    kinds = list(layers.names())
    first_line = text.count("\n", 0, start.end()) + 1
    lines = enumerate(text[start.end() :].split("\n"), first_line)
    body = [(line, words) for line, row in lines if (words := _words(row))]
    if "list" in form:
        if form == "nodelist1b":  # a row for each node in turn, led by the number of its links
            if wrong := [line for line, words in body if words[0] != str(len(words) - 1)]:
                raise InputError(f"{source}, line {wrong[0]}: the count does not fit the row.")
            body = [(line, [str(n), *words[1:]]) for n, (line, words) in enumerate(body, 1)]
        columns = columns if form.endswith("2") else rows
        return _lists(source, body, form, rows, columns, kinds, reading)
    diagonal = not re.search(r"(?i)\bdiagonal[\s=]+absent", head)
    values = _matrices(source, body, form, diagonal, rows, columns, len(kinds))
    named = [axis.names() if axis.labels else None for axis in (rows, columns)]
    alike = "n" in sizes or (rows.labels and rows.labels == columns.labels)
    if reading.two_mode is None and not alike:
        reading = replace(reading, two_mode=True)
    labelled = Labels(named[0], named[1], name_array(kinds), first=1)
    values = values if len(kinds) > 1 else values[..., 0]
    listing = matrix_listing(source, values, labelled, reading)
    return replace(listing, form=f"UCINET DL, {listing.form}")


def _words(text: str) -> list[str]:
    return [clean(quoted or bare) for quoted, bare in _WORD.findall(text)]


def _axes(source: str, head: str, sizes: dict[str, int]) -> Iterator[_Axis]:
    """Of the rows, columns and matrices. Labels that name no axis serve the first two."""
    labels, embedded = {}, set()
    pieces = _LABELS.split(head)
    for axis, kind, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        axis = (axis or "")[:3].lower().replace("lev", "mat")
        text = re.split(r"(?im)^\s*(?:format|diagonal)\b", text)[0]
        if kind != ":" or text.strip().lower() == "embedded":
            embedded.add(axis)
            continue
        # Labels that hold spaces stand one on a line, or between commas.
        whole = [clean(label).strip('"') for label in re.split(r"[\n,]", text) if label.strip()]
        labels[axis] = whole if len(whole) == sizes[axis or "row"] else _words(text)
    for axis, shared in (("row", ""), ("col", ""), ("mat", "mat")):
        own = list(labels.get(axis, labels.get(shared, [])))
        yield _Axis(source, sizes[axis], own, bool(embedded & {axis, shared}))


def _value(source: str, line: int, word: str) -> float:
    try:
        value = np.nan if word.lower() in UNOBSERVED or word == "." else float(word)
    except ValueError:
        raise InputError(f"{source}, line {line}: {word!r} is not a number.") from None
    return value if value < _MISSING_FROM else np.nan


def _lists(
    source: str,
    body: Rows,
    form: str,
    rows: _Axis,
    columns: _Axis,
    kinds: list[str],
    reading: Reading,
) -> Listing:
    links, layer = ListedLinks(source, "UCINET DL"), 0
    for line, words in body:
        if words in (["!"], ["|"]):
            layer += 1
            continue
        edge = form.startswith("edge")
        if layer >= len(kinds):
            raise InputError(f"{source}, line {line}: more than {len(kinds)} matrices.")
        if edge and len(words) > 3:
            raise InputError(f"{source}, line {line}: more than two nodes and a value.")
        first = rows.number(words[0], line)
        value = _value(source, line, words[2]) if edge and words[2:] else 1.0
        for word in words[1:2] if edge else words[1:]:
            links.rows.append((first, columns.number(word, line), value, kinds[layer], line))
    domains = (NODE, NODE) if rows is columns else ("row", "column")
    nodes = dict(zip(domains, (rows.names(), columns.names()), strict=True))
    listing = links.listing(domains, nodes, kinds, reading)
    return replace(listing, unlisted=reading.unlisted or "zero") if reading.holds.links else listing


def _matrices(
    source: str, body: Rows, form: str, diagonal: bool, rows: _Axis, columns: _Axis, layers: int
) -> np.ndarray:
    """Line breaks mean nothing here."""
    check_cells(source, rows.size * columns.size * layers)
    words = ((line, word) for line, row in body if row not in (["!"], ["|"]) for word in row)
    values = np.zeros((rows.size, columns.size, layers))

    def following() -> tuple[int, str]:
        for found in words:
            return found
        raise InputError(f"{source} ends before its {rows.size} x {columns.size} matrix does.")

    def label(axis: _Axis, place: int) -> int:
        line, word = following() if axis.embedded else (0, "")
        return axis.number(word, line) if axis.embedded else place

    for layer in range(layers):
        order = [label(columns, place) for place in range(columns.size)]
        for place in range(rows.size):
            row = label(rows, place)
            halves = {"upperhalf": slice(place, None), "lowerhalf": slice(place + 1)}
            for column in range(columns.size)[halves.get(form, slice(None))]:
                if diagonal or column != place:
                    values[row, order[column], layer] = _value(source, *following())
                    if form != "fullmatrix" and rows.size == columns.size:
                        values[order[column], row, layer] = values[row, order[column], layer]
    for line, _ in words:
        raise InputError(f"{source}, line {line}: more values than the matrix has cells.")
    return values
