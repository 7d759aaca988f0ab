"""GML: nested lists of keys and values, with HTML entities in texts."""

import html
import re
from typing import Any

from irm.errors import InputError
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.graphs import ParsedGraph, file_listing
from irm.tables.encoding import as_utf8

_TOKEN = re.compile(r'"[^"]*"|#[^\n]*|[\[\]]|[^\s\[\]"]+|"')
_ENTITY = re.compile(r"&#?\w+;")
_DEEPEST = 50

Entries = list[tuple[str, Any]]


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    top = _parse(as_utf8(content, source).decode(), source)
    graphs = [value for key, value in top if key == "graph"]
    if len(graphs) != 1 or not isinstance(graphs[0], list):
        raise InputError(f"{source} holds {len(graphs)} graphs, and a GML file should hold one.")
    own = _as_dict([entry for entry in graphs[0] if entry[0] not in ("node", "edge")])
    own.pop("multigraph", None)
    graph = ParsedGraph(source, "GML", _is_true(own.pop("directed", 0)), attributes=own)
    for key, entries in graphs[0]:
        if key in ("node", "edge") and isinstance(entries, list):
            data = _as_dict(entries)
            if key == "node":
                graph.add_node(_id(data, "id"), data)
            else:
                ends = _id(data, "source"), _id(data, "target")
                graph.add_link(*ends, data, _is_true(data.pop("directed", graph.directed)))
    return file_listing(graph, reading)


def _parse(text: str, source: str) -> Entries:
    lists: list[Entries] = [[]]
    key, place = None, len(text)
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == "#" and key is None:
            continue
        if key is None and token == "]" and len(lists) > 1:
            lists.pop()
        elif key is None and token[0] not in '[]"':
            key = token
        elif key is None or token in ("]", '"') or len(lists) > _DEEPEST:
            place = found.start()
            break
        else:
            value = [] if token == "[" else _value(token)
            lists[-1].append((key, value))
            lists += [value] if token == "[" else []
            key = None
    else:
        if key is None and len(lists) == 1:
            return lists[0]
    line = text.count("\n", 0, min(place, len(text) - 1)) + 1
    raise InputError(f"{source}, line {line}: not GML, or a bracket, quote or value is missing.")


def _value(token: str) -> Any:
    if token[0] == '"':
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), token[1:-1])
    try:
        return int(token) if token.lstrip("+-").isdecimal() else float(token)
    except ValueError:
        return token


def _as_dict(entries: Entries) -> dict[str, Any]:
    """A key that comes again makes a list."""
    found: dict[str, list[Any]] = {}
    for key, value in entries:
        found.setdefault(key, []).append(_as_dict(value) if isinstance(value, list) else value)
    return {key: values[0] if len(values) == 1 else values for key, values in found.items()}


def _id(data: dict[str, Any], key: str) -> str | None:
    return str(value) if isinstance(value := data.pop(key, None), str | int | float) else None


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("1", "true")
