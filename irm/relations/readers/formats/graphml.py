"""GraphML, with its keys' defaults, directions on single edges and nested graphs."""

from typing import Any
from xml.etree.ElementTree import Element

from irm.errors import InputError
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.formats.markup import root_of, typed_value
from irm.relations.readers.graphs import ParsedGraph, file_listing


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    root = root_of(content, source, "GraphML")
    if root.find(".//hyperedge") is not None:
        raise InputError(
            f"{source} has hyperedges. Save them as a table with the columns node and group."
        )
    keys = {key.get("id"): key for key in root.findall("key")}
    defaults: dict[str, dict[str, Any]] = {"graph": {}, "node": {}, "edge": {}}
    for key in keys.values():
        for owner, own in defaults.items():
            if key.get("for", "all") in (owner, "all"):
                own.update(_entry(key, key.find("default")))

    def attributes(element: Element) -> dict[str, Any]:
        found = dict(defaults[element.tag])
        for data in element.findall("data"):
            found.update(
                _entry(keys.get(data.get("key"), Element("key", id=data.get("key", ""))), data)
            )
        return found

    top = root.findall("graph")[0]
    graph = ParsedGraph(source, "GraphML", _is_directed(top, False), attributes=attributes(top))
    for node in top.iter("node"):
        graph.add_node(node.get("id"), attributes(node))
    for level in top.iter("graph"):
        usual = _is_directed(level, graph.directed)
        for edge in level.findall("edge"):
            directed = typed_value(edge.get("directed", str(usual)), "boolean") is True
            graph.add_link(edge.get("source"), edge.get("target"), attributes(edge), directed)
    return file_listing(graph, reading)


def _is_directed(graph: Element, otherwise: bool) -> bool:
    stated = graph.get("edgedefault")
    return otherwise if stated is None else stated.lower() == "directed"


def _entry(key: Element, data: Element | None) -> dict[str, Any]:
    if data is None:
        return {}
    if len(data):  # yEd keeps a label among its graphics
        label = (data.findtext(".//NodeLabel") or "").strip()
        return {"label": label} if label else {}
    name = key.get("attr.name") or key.get("id", "")
    return {name: typed_value(data.text, key.get("attr.type"))} if data.text else {}
