"""GEXF 1.0 to 1.3. A dynamic graph is read as all that it ever holds."""

from typing import Any
from xml.etree.ElementTree import Element

from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.formats.markup import root_of, typed_value
from irm.relations.readers.graphs import Changing, ParsedGraph, file_listing


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    top = root_of(content, source, "GEXF").findall("graph")[0]
    usual = top.get("defaultedgetype", "undirected")
    graph = ParsedGraph(source, "GEXF", _is_directed(usual))
    if top.get("mode") == "dynamic":
        graph.notes.append("all times are taken together")
    declared: dict[str, dict[str | None, Element]] = {"node": {}, "edge": {}}
    for group in top.findall("attributes"):
        own = declared.setdefault(group.get("class", "node").lower(), {})
        own.update((each.get("id"), each) for each in group.findall("attribute"))
    for node in top.iter("node"):
        graph.add_node(node.get("id"), _attributes(node, declared["node"]))
    for edge in top.iter("edge"):
        data = _attributes(edge, declared["edge"])
        if "weight" not in data and "weight" in edge.attrib:
            data["weight"] = typed_value(edge.attrib["weight"], "double")
        if edge.get("kind"):
            data.setdefault("relation", edge.get("kind"))
        directed = _is_directed(edge.get("type", usual))
        graph.add_link(edge.get("source"), edge.get("target"), data, directed)
    if any("weight" in data for *_, data in graph.links):
        for *_, data in graph.links:
            data.setdefault("weight", 1.0)
    return file_listing(graph, reading)


def _is_directed(kind: str) -> bool:
    return kind.lower() in ("directed", "dir")


def _attributes(element: Element, declared: dict[str | None, Element]) -> dict[str, Any]:
    """Of values that change, the last counts, but a link keeps all its weights."""
    given: dict[str | None, list[str]] = {}
    for entry in element.iterfind("attvalues/attvalue"):
        given.setdefault(entry.get("for", entry.get("id")), []).append(entry.get("value", ""))
    found: dict[str, Any] = {"label": element.get("label")} if element.get("label") else {}
    for key in dict.fromkeys([*declared, *given]):
        attribute = declared.get(key, Element("attribute"))
        texts = given.get(key) or [default.text or "" for default in attribute.findall("default")]
        title = attribute.get("title") or str(key)
        if element.tag == "edge" and "weight" in (key, title.lower()):
            weights = [typed_value(text, "double") for text in texts]
            if len(weights) > 1 and all(isinstance(weight, float) for weight in weights):
                found["weight"] = Changing(weights)
            elif weights and (key in given or "weight" not in element.attrib):
                found["weight"] = weights[-1]
        elif texts:
            found[title] = typed_value(texts[-1], attribute.get("type"))
    return found
