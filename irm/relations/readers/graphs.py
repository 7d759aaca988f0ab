"""networkx graphs, and the files that networkx reads."""

import io
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from irm.errors import InputError
from irm.relations.identity import attributes_by_name, ids_by_name
from irm.relations.listing import LINK, NODE, Listing, first_repeat, name_array, number_names
from irm.relations.options import Reading
from irm.tables.files import read_bytes, read_text, suffix_of
from irm.tables.grid import clean, text_of
from irm.tables.numbers import NotANumber, parse_numbers

# networkx needs about twenty times a file's size in memory.
MAX_GRAPH_BYTES = 256 * 2**20


def graph_listing(
    graph: Any, reading: Reading, source: str = "the graph", names: list[str] | None = None
) -> Listing:
    nodes = name_array(names if names is not None else map(text_of, graph))
    if not len(nodes):
        raise InputError(f"{source} has no nodes.")
    if (repeat := first_repeat(nodes)) is not None:
        raise InputError(f"{source}: two nodes are both written {nodes[repeat]!r}.")
    number = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    cells = np.array([(number[a], number[b]) for a, b, _ in edges], np.int32).reshape(-1, 2)
    listing = Listing(source, "graph", (NODE, NODE), {NODE: nodes}, cells)
    records = [data for _, data in graph.nodes(data=True)]
    table = attributes_by_name(nodes, records)
    plain = set(table)
    compound = ({k: v for k, v in record.items() if k not in plain} for record in records)
    listing = replace(
        listing,
        directed=graph.is_directed(),
        ids=((NODE, ids_by_name(nodes, graph)),) if names is None else (),
        attributes=((NODE, table),),
        extras={
            "graph": dict(graph.graph),
            "nodes": {name: own for name, own in zip(nodes, compound, strict=True) if own},
            "links": [(nodes[number[a]], nodes[number[b]], dict(x)) for a, b, x in edges if x],
        },
    )
    attributes = {key for _, _, data in edges for key in data}
    if (reading.value_column or "").lower() != "none":
        key = _attribute(source, attributes, reading.value_column, ("weight", "value"))
        if key is not None:
            listing = _with_values(listing, [data.get(key, 1) for _, _, data in edges])
            listing = listing.noting(f"values from {key!r}")
    key = _attribute(source, attributes, reading.relation_column, ("relation",))
    if key is not None:
        column = name_array(text_of(data.get(key)) or LINK for _, _, data in edges)
        kinds, codes = number_names(["kind"], [column])
        listing = replace(listing, kinds=codes[:, 0], kind_names=tuple(kinds["kind"]))
    sides = [data.get("bipartite") for _, data in graph.nodes(data=True)]
    if reading.separate_modes is not False and set(sides) == {0, 1}:
        titles = [
            {data.get("domain") for _, data in graph.nodes(data=True) if data["bipartite"] == side}
            for side in (0, 1)
        ]
        named = [len(title) for title in titles] == [1, 1] and titles[0] != titles[1]
        domains = tuple(str(title.pop()) for title in titles) if named else ("row", "column")
        return split_modes(listing, np.array(sides, bool), domains)
    if reading.two_mode:
        raise InputError(f"{source} is two-mode only if each node has `bipartite` set to 0 or 1.")
    return listing


def split_modes(listing: Listing, second: Any, domains: tuple[str, ...]) -> Listing:
    """Two-mode, if every link joins a node of the mask `second` to one outside it."""
    sides = second[listing.cells]
    if (sides[:, 0] == sides[:, 1]).any() or (listing.directed and len(set(sides[:, 0])) > 1):
        return listing
    number = np.where(second, np.cumsum(second), np.cumsum(~second)).astype(np.int32) - 1
    cells = np.where(sides[:, :1], listing.cells[:, ::-1], listing.cells)
    names = listing.nodes[NODE]
    nodes = {domains[0]: names[~second], domains[1]: names[second]}
    return replace(
        listing,
        domains=domains,
        nodes=nodes,
        cells=number[cells],
        directed=None,
        ids=tuple((domain, own) for _, own in listing.ids for domain in domains),
        attributes=tuple(
            (domain, own.drop(columns=["bipartite", "domain"], errors="ignore"))
            for _, own in listing.attributes
            for domain in domains
        ),
    )


def _attribute(source: str, present: set[Any], chosen: str | None, usual: tuple[str, ...]) -> Any:
    by_name = {str(key).lower(): key for key in sorted(present, key=str)}
    if chosen is not None and chosen.lower() not in by_name:
        raise InputError(f"{source} has no link attribute {chosen!r}.")
    return next(
        (by_name[n] for n in ((chosen.lower(),) if chosen else usual) if n in by_name), None
    )


def _with_values(listing: Listing, values: list[Any]) -> Listing:
    try:
        return replace(listing, values=np.array(values, dtype=np.float64).reshape(len(values)))
    except (TypeError, ValueError):
        pass
    try:
        return replace(listing, values=parse_numbers([text_of(v) for v in values], truth=True))
    except NotANumber as fault:
        raise InputError(
            f"{listing.source}, link {listing.cell_text(fault.position)}: {fault}"
        ) from None


def graph_file_listing(path: Path, reading: Reading) -> Listing:
    graph = read_graph_file(path)
    return replace(graph_listing(graph, reading, str(path), file_names(graph)), form=_form(path))


def _form(path: Path) -> str:
    return {".gml": "GML", ".gexf": "GEXF"}.get(suffix_of(path), "GraphML")


def read_graph_file(path: Path) -> Any:
    import networkx as nx

    form = _form(path)
    try:
        if form == "GML":
            # Without this, networkx refuses a repeated edge.
            text = re.sub(
                r"^\s*multigraph\s+\d\s*$", "", read_text(path, MAX_GRAPH_BYTES), flags=re.M
            )
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
            graph = nx.parse_gml(text, label=None)
        else:
            stream = io.BytesIO(read_bytes(path, MAX_GRAPH_BYTES).lstrip(b" \r\n"))
            graph = nx.read_gexf(stream) if form == "GEXF" else nx.read_graphml(stream)
    except InputError:
        raise
    except Exception as error:  # networkx's parsers raise whatever a malformed file leads to
        raise InputError(f"{path} cannot be read as {form}: {error}.") from error
    return graph


def file_names(graph: Any) -> list[str]:
    """The nodes' ids; or their labels, where the ids are only numbers."""
    ids = [text_of(node) for node in graph]
    if graph.graph.get("node_names") == "id" or not all(re.fullmatch(r"n?\d+", id_) for id_ in ids):
        return ids
    for key in ("name", "label", "Label"):
        labels = [clean(text_of(data.get(key))) for _, data in graph.nodes(data=True)]
        # A label that many nodes share is a class, not a name.
        if 2 * len(set(labels) - {""}) > len(labels):
            return distinct_names(labels, ids)
    return ids


def distinct_names(labels: list[str], ids: list[str]) -> list[str]:
    counts = Counter(labels)
    return [
        id_ if not label else label if counts[label] == 1 else f"{label} ({id_})"
        for label, id_ in zip(labels, ids, strict=True)
    ]
