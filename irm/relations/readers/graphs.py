"""Graphs whose nodes and links have attributes: networkx's, and those of GML, GraphML and GEXF."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from irm.errors import InputError
from irm.relations.identity import attributes_by_name, ids_by_name
from irm.relations.listing import LINK, NODE, Listing, first_repeat, name_array, number_names, some
from irm.relations.options import Reading
from irm.relations.readers.categories import coded_words
from irm.relations.readers.table import titles
from irm.tables.grid import clean, text_of
from irm.tables.numbers import NotANumber, is_number, parse_numbers
from irm.tables.questions import Question


class Changing(list[float]):
    """The values that a link has over time."""


@dataclass
class ParsedGraph:
    source: str
    form: str
    #: Where no link says otherwise.
    directed: bool = False
    nodes: dict[Any, dict[Any, Any]] = field(default_factory=dict)
    links: list[tuple[Any, Any, dict[Any, Any]]] = field(default_factory=list)
    #: For each link, if they may differ.
    undirected: list[bool] = field(default_factory=list)
    attributes: dict[Any, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_node(self, node: Any, attributes: dict[str, Any]) -> None:
        if node is None or node in self.nodes:
            cause = "a node has no id" if node is None else f"two nodes have the id {node!r}"
            raise InputError(f"{self.source}: {cause}.")
        self.nodes[node] = attributes

    def add_link(
        self, source: Any, target: Any, attributes: dict[str, Any], directed: bool
    ) -> None:
        if source is None or target is None:
            raise InputError(f"{self.source}: link {len(self.links) + 1} lacks a source or target.")
        self.links.append((source, target, attributes))
        self.undirected.append(not directed)


def networkx_listing(graph: Any, reading: Reading, source: str = "the graph") -> Listing:
    nodes, links = dict(graph.nodes(data=True)), list(graph.edges(data=True))
    held = ParsedGraph(source, "graph", graph.is_directed(), nodes, links, [], dict(graph.graph))
    return _listing(held, list(map(text_of, graph)), reading, from_file=False)


def file_listing(graph: ParsedGraph, reading: Reading) -> Listing:
    """Names are the nodes' ids; or their labels, where the ids are only numbers."""
    linked = dict.fromkeys(end for link in graph.links for end in link[:2])
    if undeclared := [node for node in linked if node not in graph.nodes]:
        graph.nodes.update((node, {}) for node in undeclared)
        graph.notes.append(f"linked but NOT declared: {some(map(text_of, undeclared), 3)}")
    names = [text_of(node) for node in graph.nodes]
    numbered = all(re.fullmatch(r"n?\d+", name) for name in names)
    numbered &= graph.attributes.get("node_names") != "id"
    for key in ("name", "label", "Label"):
        labels = [clean(text_of(data.get(key))) for data in graph.nodes.values()]
        # A label that many nodes share is a class, not a name.
        if numbered and 2 * len(set(labels) - {""}) > len(labels):
            names, numbered = distinct_names(labels, names), False
        if labels == names:
            for data in graph.nodes.values():
                del data[key]
    return _listing(graph, names, reading, from_file=True)


def distinct_names(labels: list[str], ids: list[str]) -> list[str]:
    counts = Counter(labels)
    return [
        id_ if not label else label if counts[label] == 1 else f"{label} ({id_})"
        for label, id_ in zip(labels, ids, strict=True)
    ]


def _listing(graph: ParsedGraph, names: list[str], reading: Reading, from_file: bool) -> Listing:
    source, nodes, records = graph.source, name_array(names), list(graph.nodes.values())
    if not names:
        raise InputError(f"{source} has no nodes.")
    if (repeat := first_repeat(nodes)) is not None:
        raise InputError(f"{source}: two nodes are both written {nodes[repeat]!r}.")
    number = {node: place for place, node in enumerate(graph.nodes)}
    cells = np.array([(number[a], number[b]) for a, b, _ in graph.links], np.int32).reshape(-1, 2)
    table, data = attributes_by_name(nodes, records), [link[2] for link in graph.links]
    plain = set(table)
    compound = ({k: v for k, v in record.items() if k not in plain} for record in records)
    listing = Listing(
        source,
        graph.form,
        (NODE, NODE),
        {NODE: nodes},
        cells,
        directed=graph.directed,
        notes=tuple(graph.notes),
        ids=() if from_file else ((NODE, ids_by_name(nodes, graph.nodes)),),
        attributes=((NODE, table),),
        extras={
            "graph": graph.attributes,
            "nodes": {name: own for name, own in zip(names, compound, strict=True) if own},
            "links": [(a, b, dict(x)) for a, b, x in zip(*nodes[cells].T, data, strict=True) if x],
        },
    )
    keys = {str(key).lower(): key for own in data for key in own}
    if (key := _attribute(source, keys, reading.relation_column, ("relation",))) is not None:
        column = name_array(text_of(own.get(key)) or LINK for own in data)
        kinds, codes = number_names(["kind"], [column])
        listing = replace(listing, kinds=codes[:, 0], kind_names=tuple(kinds["kind"]))
    rows = np.arange(len(cells))
    if (key := _value_attribute(graph, keys, reading)) is not None:
        given = [own.get(key, 1 if reading.holds.links else np.nan) for own in data]
        over_time = [value if isinstance(value, Changing) else [value] for value in given]
        over_time = [[max(own)] for own in over_time] if reading.links_only else over_time
        rows, given = np.repeat(rows, list(map(len, over_time))), list(chain(*over_time))
        listing = _with_values(listing.take(rows), key, given, from_file, reading)
    listing = _with_modes(listing, records, reading)
    if listing.one_mode and graph.undirected:
        return listing.with_directions(np.array(graph.undirected)[rows])
    return listing


def _attribute(
    source: str, keys: dict[str, Any], chosen: str | None, usual: tuple[str, ...]
) -> Any:
    if chosen is not None and chosen.lower() not in keys:
        raise InputError(f"{source} has no link attribute {chosen!r}.")
    return next((keys[n] for n in ((chosen.lower(),) if chosen else usual) if n in keys), None)


def _value_attribute(graph: ParsedGraph, keys: dict[str, Any], reading: Reading) -> Any:
    if reading.without_values:
        return None
    usual = ("weight", "value", *(() if reading.links_only else titles.VALUE))
    usual += titles.ANSWER * reading.holds.categories
    key = _attribute(graph.source, keys, reading.value_column, usual)
    if key is not None or reading.links_only:
        return key
    numeric = [
        str(key)
        for name, key in keys.items()
        if not titles.is_key(name)
        and all(isinstance(data.get(key, 0), int | float) for *_, data in graph.links[:100])
    ]
    if not numeric:
        return None
    raise Question(
        f"{graph.source}: the links have no weight, but other numbers.",
        *((f"{name!r} is the value", {"value_column": name}) for name in numeric[:8]),
        *[("each link counts 1", {"value_column": "none"})] * reading.holds.counts,
    )


def _with_values(
    listing: Listing, key: Any, given: list[Any], from_file: bool, reading: Reading
) -> Listing:
    texts = list(map(text_of, given)) if reading.holds.categories else []
    if not all(is_number(text) for text in texts if text):
        values, words = coded_words(texts, [not text for text in texts])
        return replace(listing, values=values, words=words).noting(f"values from {key!r}")
    try:
        values = np.array(given, dtype=np.float64).reshape(len(given))
    except (TypeError, ValueError):
        try:
            values = parse_numbers([text_of(value) for value in given], truth=True)
        except NotANumber as fault:
            where = f"{listing.source}, link {listing.cell_text(fault.position)}"
            raise InputError(f"{where}: {fault}") from None
    # igraph writes NaN for an attribute that a link does not have.
    if np.isnan(values).all():
        return listing.noting(f"no link has a {key!r}")
    values = np.where(np.isnan(values), 1, values) if from_file and reading.links_only else values
    return replace(listing, values=values).noting(f"values from {key!r}")


def _with_modes(listing: Listing, records: list[dict[Any, Any]], reading: Reading) -> Listing:
    """networkx marks the two modes with `bipartite`, and igraph with `type`."""
    for key in ("bipartite", "type") if reading.separate_modes else ("bipartite",):
        sides = [text_of(record.get(key)) for record in records]
        if reading.separate_modes is False or set(sides) not in ({"0", "1"}, {"False", "True"}):
            continue
        second = np.isin(sides, ("1", "True"))
        stated = name_array(text_of(record.get("domain")) for record in records)
        domains = (*set(stated[~second]), *set(stated[second]))
        if len(domains) != 2 or domains[0] == domains[1] or not all(domains):
            domains = ("row", "column")
        return split_modes(listing, second, domains)
    if reading.two_mode:
        raise InputError(
            f"{listing.source} is two-mode only if each node has `bipartite` set to 0 or 1."
        )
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
