"""What GraphML and GEXF share."""

import contextlib
from typing import Any
from xml.etree import ElementTree

from irm.errors import InputError
from irm.tables.files import parsed_as

_WHOLE = ("int", "long", "short", "byte", "integer", "biginteger")
_REAL = ("float", "double", "bigdecimal")


def root_of(content: bytes, source: str, form: str) -> ElementTree.Element:
    """The document without its namespaces, of which each version has its own."""
    with parsed_as(form, source):
        root = ElementTree.fromstring(content.lstrip(b" \t\r\n"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    graphs = len(root.findall("graph"))
    if root.tag != form.lower() or graphs != 1:
        raise InputError(f"{source} holds {graphs} graphs, and a {form} file should hold one.")
    return root


def typed_value(text: str, kind: str | None) -> Any:
    """A value of any other type, or that does not fit its type, stays text."""
    word = text.strip().lower()
    with contextlib.suppress(ValueError, KeyError):
        if kind == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}[word]
        if kind in _WHOLE:
            return int(word)
        if kind in _REAL:
            return float.fromhex(word) if "0x" in word else float(word)  # graph-tool writes hex
    return text
