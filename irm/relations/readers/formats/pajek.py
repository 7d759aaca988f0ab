"""Pajek networks and projects, whose partitions and vectors become node attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from irm.errors import InputError
from irm.relations.identity import attributes_by_name
from irm.relations.listing import LINK, NODE, Listing, check_node_count, name_array, some
from irm.relations.options import Reading
from irm.relations.readers.formats.links import ListedLinks
from irm.relations.readers.graphs import distinct_names, split_modes
from irm.tables.encoding import as_utf8
from irm.tables.grid import clean
from irm.tables.numbers import is_number, parse_numbers

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
_HEADING = re.compile(r"\s*\*(\w+)\s*(.*?)\s*$")
_RELATION = re.compile(r':\s*(\d+)\s*"?([^"]*)')
_PARTS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")
_LINK_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")


@dataclass
class _PajekSection:
    name: str
    #: The rest of the heading, and its line.
    words: str
    line: int
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    parts = _parts(as_utf8(content, source).decode())
    networks = [own for own in parts if own[0].name == "network" and own[1:]]
    titles = [own[0].words.strip('"') or str(place) for place, own in enumerate(networks, 1)]
    chosen = [n for p, n in enumerate(networks) if part in (None, titles[p], str(p + 1))]
    if not networks:
        raise InputError(f"{source} has no *Vertices, so it is not a Pajek network.")
    if len(chosen) != 1:
        raise InputError(
            f"{source} holds the networks {some(titles, 20)}. Name one, or give its number, "
            f"as in '{source.removesuffix(f'#{part}')}#1'."
        )
    return _network(source, chosen[0][1:], parts, reading)


def _parts(text: str) -> list[list[_PajekSection]]:
    """A project's networks, partitions and so on, each as its sections."""
    parts = [[_PajekSection("network", "", 0)]]
    for line, row in enumerate(text.split("\n"), 1):
        if heading := _HEADING.match(row):
            section = _PajekSection(heading[1].lower(), heading[2], line)
            if section.name in _PARTS:
                parts.append([])
            elif section.name == "vertices" and any(s.name == "vertices" for s in parts[-1]):
                parts.append([_PajekSection("network", "", line)])
            parts[-1].append(section)
        elif row.strip() and not row.lstrip().startswith("%"):
            words = [quoted or bare for quoted, bare in _TOKEN.findall(row)]
            parts[-1][-1].rows.append((line, words))
    return parts


def _network(
    source: str, sections: list[_PajekSection], parts: list[list[_PajekSection]], reading: Reading
) -> Listing:
    vertices = next((section for section in sections if section.name == "vertices"), sections[0])
    sizes = [int(size) for size in re.findall(r"\d{1,18}", vertices.words.partition("%")[0])]
    if vertices.name != "vertices" or not sizes:
        raise InputError(f"{source}, line {vertices.line}: expected *Vertices and their number.")
    check_node_count(sizes[0], source)
    count, first_mode = sizes[0], sizes[1] if sizes[1:] else 0
    ids = [str(number + 1) for number in range(count)]
    names = name_array(distinct_names(_labels(source, vertices, count), ids))
    named = dict[str, str]()
    for number, title in (found.groups() for s in sections if (found := _RELATION.match(s.words))):
        named[number] = title.strip() or named.get(number, number)
    links, undirected, stating = ListedLinks(source, "Pajek"), [], False
    for section in sections:
        if section.name not in _LINK_SECTIONS:
            if section.rows and section.name != "vertices" and section.name != "description":
                raise InputError(f"{source}, line {section.line}: *{section.name} is not read.")
            continue
        heading = _RELATION.match(section.words)
        for *link, number, line in _links(source, section, count, first_mode):
            number = number or (heading[1] if heading else LINK)
            links.rows.append((link[0], link[1], link[2], named.get(number, number), line))
            undirected.append(section.name.startswith("edges"))
            stating |= section.name != "matrix"
    listing = links.listing((NODE, NODE), {NODE: names}, list(named.values()), reading)
    about = attributes_by_name(names, _vectors(parts, count))
    listing = replace(listing, attributes=((NODE, about),))
    if first_mode and reading.separate_modes is not False:
        listing = split_modes(listing, np.arange(count) >= first_mode, ("row", "column"))
    stating &= listing.one_mode
    return listing.with_directions(np.array(undirected)) if stating else listing


def _labels(source: str, vertices: _PajekSection, count: int) -> list[str]:
    labels, lines = [""] * count, dict[int, int]()
    for line, (number, *words) in vertices.rows:
        if lines.setdefault(vertex := _vertex(source, line, number, count), line) != line:
            raise InputError(
                f"{source}, line {line}: vertex {vertex + 1} is repeated from line {lines[vertex]}."
            )
        labels[vertex] = clean(words[0]) if words else ""
    return labels


def _vertex(source: str, line: int, word: str, count: int) -> int:
    if not (word.isdecimal() and len(word) < 19 and 1 <= int(word) <= count):
        raise InputError(
            f"{source}, line {line}: expected vertex numbers up to {count}, not {word!r}."
        )
    return int(word) - 1


def _links(
    source: str, section: _PajekSection, count: int, first_mode: int
) -> Iterator[tuple[Any, ...]]:
    """Two vertices, the value, the relation's number if the row states one, and the line."""
    if section.name == "matrix":
        cells = [(word, line) for line, words in section.rows for word in words]
        rows, width = first_mode or count, count - first_mode
        if len(cells) != rows * width or not all(is_number(word) for word in {w for w, _ in cells}):
            raise InputError(
                f"{source}, line {section.line}: expected {rows} rows of {width} numbers."
            )
        for place, (word, line) in enumerate(cells):
            if value := _number(word):
                yield place // width, first_mode + place % width, value, "", line
        return
    for line, words in section.rows:
        number = words.pop(0)[:-1] if words[0].endswith(":") else ""
        if section.name.endswith("list"):
            unsigned = [word.lstrip("-") for word in words or [""]]  # Pajek ignores a sign here
            first, *others = (_vertex(source, line, word, count) for word in unsigned)
            yield from ((first, other, 1.0, number, line) for other in others)
        else:
            first, second = (_vertex(source, line, word, count) for word in [*words, "", ""][:2])
            weight = _number(words[2]) if words[2:] and is_number(words[2]) else 1.0
            yield first, second, weight, number, line


def _number(word: str) -> float:
    return float(parse_numbers([word], prefer_comma=True)[0]) if "," in word else float(word)


def _vectors(parts: list[list[_PajekSection]], count: int) -> list[dict[str, Any]]:
    """By vertex, its value in each partition and vector that is as long as the network."""
    columns: dict[str, list[Any]] = {}
    for head, *sections in parts:
        words = [row[0] for section in (head, *sections) for _, row in section.rows]
        whole, fits = head.name == "partition", len(words) == count and all(map(is_number, words))
        if fits and (whole or head.name == "vector"):
            title = re.sub(r"\.(clu|vec)$", "", head.words.strip('"')) or head.name
            title += f" {len(columns) + 1}" * (title in columns)
            columns[title] = [int(_number(word)) if whole else _number(word) for word in words]
    return [{title: column[n] for title, column in columns.items()} for n in range(count)]
