"""Pajek files. networkx misreads comments, mixed sections and lists of neighbours."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from irm.errors import InputError
from irm.relations.listing import LINK, NODE, Listing, check_node_count, name_array, number_names
from irm.relations.options import Reading
from irm.relations.readers.graphs import MAX_GRAPH_BYTES, distinct_names, split_modes
from irm.tables.files import read_text
from irm.tables.grid import clean
from irm.tables.numbers import is_number

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
_LINK_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")


def pajek_listing(path: Path, reading: Reading) -> Listing:
    labels: list[str] = []
    links: list[tuple[int, int, float, bool, str, int]] = []
    section, relation, first_mode, matrix_row = "", LINK, 0, 0
    for line, text in enumerate(read_text(path, MAX_GRAPH_BYTES).split("\n"), 1):
        words = [quoted or bare for quoted, bare in _TOKEN.findall(text)]
        if not words or words[0].startswith("%"):
            continue
        try:
            if words[0].startswith("*"):
                section, matrix_row = words[0].lower(), 0
                if section == "*vertices" and labels:
                    section = "*partition"  # a project file's later parts repeat the heading
                elif section == "*vertices":
                    check_node_count(int(words[1]), str(path))
                    labels, first_mode = [""] * int(words[1]), int(words[2]) if words[2:] else 0
                elif section == "*network" and labels:
                    raise InputError(f"{path}, line {line}: a second network. Give each a file.")
                relation = words[-1].lstrip(":") if words[1:] and words[1][:1] == ":" else LINK
            elif section == "*vertices":
                labels[_vertex(words[0], labels)] = clean(words[1]) if words[1:] else ""
            elif section in _LINK_SECTIONS:
                for link in _links(section, words, labels, matrix_row, first_mode):
                    links.append((*link, section.startswith("*edges"), relation, line))
                matrix_row += 1
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}, line {line}: expected vertex numbers up to {len(labels)} under {section}."
            ) from error
    if not labels:
        raise InputError(f"{path} has no *Vertices, so it is not a Pajek network.")
    sources, targets, values, undirected, relations, lines = (
        list(zip(*links, strict=True)) or [()] * 6
    )
    ids = [str(number + 1) for number in range(len(labels))]
    listing = Listing(
        str(path),
        "Pajek",
        (NODE, NODE),
        {NODE: name_array(distinct_names(labels, ids))},
        np.array([sources, targets], np.int32).T,
        np.array(values, np.float64),
        locate=lambda row: f"{path}, line {lines[row]}",
    )
    if len(set(relations)) > 1:
        kinds, codes = number_names(["kind"], [name_array(relations)])
        listing = replace(listing, kinds=codes[:, 0], kind_names=tuple(kinds["kind"]))
    if first_mode and reading.separate_modes is not False:
        listing = split_modes(listing, np.arange(len(labels)) >= first_mode, ("row", "column"))
    if not listing.one_mode or section == "*matrix":
        return listing
    return listing.with_directions(np.array(undirected, bool))


def _vertex(word: str, labels: list[str]) -> int:
    if not 1 <= int(word) <= len(labels):
        raise IndexError(word)
    return int(word) - 1


def _links(
    section: str, words: list[str], labels: list[str], matrix_row: int, first_mode: int
) -> Iterator[tuple[int, int, float]]:
    if section == "*matrix":
        if len(words) != len(labels) - first_mode or matrix_row >= (first_mode or len(labels)):
            raise IndexError(matrix_row)
        for column, value in enumerate(map(float, words), first_mode):
            if value:
                yield matrix_row, column, value
    elif section.endswith("list"):
        for word in words[1:]:
            yield _vertex(words[0], labels), _vertex(word, labels), 1.0
    else:
        weight = float(words[2]) if words[2:] and is_number(words[2]) else 1.0
        yield _vertex(words[0], labels), _vertex(words[1], labels), weight
