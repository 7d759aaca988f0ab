"""Relational data as a networkx graph or a GraphML file."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.combine import both_ways
from irm.relations.data import Relation, RelationalData
from irm.relations.summary import is_one_mode, is_relation_domain
from irm.tables.grid import text_of

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_networkx(data: RelationalData, node_attributes: pd.DataFrame | None = None) -> Any:
    """The links as a graph: directed if any relation is, and a multigraph if a pair can repeat.

    `node_attributes` has the columns `domain` and `node`; its others become node attributes,
    and one of the same name that the data has is kept as `given_NAME`.
    Links carry `relation`, `network` and `weight` where there is more than one of each.
    A unary relation becomes a node attribute. Unobserved cells are not marked.
    """
    import networkx as nx

    domains = [domain for domain in data.domains if not is_relation_domain(domain)]
    ids = [node for domain in domains for node in data.ids[domain]]
    distinct = len(set(ids)) == len(ids)
    keys = {
        d: data.ids[d].tolist() if distinct else [f"{d}:{name}" for name in data.domains[d]]
        for d in domains
    }
    by_name = {d: dict(zip(data.domains[d], keys[d], strict=True)) for d in domains}
    binary = [relation for relation in data.relations if len(_node_domains(relation)) == 2]
    directed = any(relation.directed and is_one_mode(relation) for relation in binary)
    several = len(binary) > 1 or any(len(relation.domains) > 2 for relation in binary)
    repeats = several or any(len(relation.networks) > 1 for relation in binary)
    graph = ((nx.Graph, nx.MultiGraph), (nx.DiGraph, nx.MultiDiGraph))[directed][repeats]()
    two_mode = len(domains) == 2 and not any(map(is_one_mode, binary))
    for side, domain in enumerate(domains):
        marks: dict[str, Any] = {"domain": domain} if len(domains) > 1 else {}
        graph.add_nodes_from(keys[domain], **marks, **({"bipartite": side} if two_mode else {}))
        if domain in data.attributes:
            for key, row in zip(
                keys[domain], data.attributes[domain].to_dict("records"), strict=True
            ):
                graph.nodes[key].update({k: v for k, v in row.items() if not pd.isna(v)})
    for relation in data.relations:
        for ends, attributes, kind in _links(data, relation, keys, directed):
            if len(ends) == 1:
                graph.nodes[ends[0]][kind] = attributes.get("weight", 1.0)
            else:
                graph.add_edge(*ends, **attributes, **({"relation": kind} if several else {}))
    _restore(graph, data.extras, ChainMap(*by_name.values()))
    if node_attributes is not None:
        for row in node_attributes.to_dict("records"):
            domain, node = row.pop("domain", domains[0]), row.pop("node")
            if domain in keys:
                own = graph.nodes[by_name[domain][node]]
                own.update({f"given_{key}": own[key] for key in row if key in own}, **row)
    return graph


def _restore(graph: Any, extras: dict[str, Any], key_of: Mapping[str, Any]) -> None:
    """Give back what the source graph held. Fitted values, such as summed counts, win."""
    graph.graph.update(extras.get("graph", {}))
    for name, attributes in extras.get("nodes", {}).items():
        graph.nodes[key_of[name]].update(attributes)
    for source, target, attributes in extras.get("links", ()):
        found = graph.get_edge_data(key_of[source], key_of[target])
        if found is not None:
            for link in found.values() if graph.is_multigraph() else [found]:
                if "relation" not in link or link["relation"] == text_of(
                    attributes.get("relation")
                ):
                    link.update(attributes | link)


def _node_domains(relation: Relation) -> list[str]:
    return [domain for domain in relation.domains if not is_relation_domain(domain)]


def _links(
    data: RelationalData, relation: Relation, keys: dict[str, Any], directed: bool
) -> Iterator[tuple[list[str], dict[str, Any], str]]:
    domains = _node_domains(relation)
    if len(domains) > 2:
        raise InputError(
            f"{relation.name!r} joins {len(domains)} nodes at once, and a graph's links join two."
        )
    kinds = list(data.domains[relation.domains[-1]]) if len(domains) < len(relation.domains) else []
    for place, network in enumerate(relation.networks):
        if directed and not relation.directed:
            network = both_ways(network)
        values = np.ones(len(network.cells)) if network.values is None else network.values
        for cell, value in zip(network.cells.tolist(), values.tolist(), strict=True):
            if value or not relation.holds.links:
                attributes: dict[str, Any] = {} if relation.holds.binary else {"weight": value}
                if relation.categories:
                    attributes = {"category": relation.categories[int(value)]}
                if len(relation.networks) > 1:
                    attributes["network"] = place + 1
                ends = [keys[domain][cell[position]] for position, domain in enumerate(domains)]
                yield ends, attributes, kinds[cell[-1]] if kinds else relation.name


def _for_xml(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else _NOT_XML.sub("\ufffd", str(value))


def write_graphml(
    path: Path, data: RelationalData, node_attributes: pd.DataFrame | None = None
) -> None:
    """Write `to_networkx`'s graph."""
    import networkx as nx

    graph = to_networkx(replace(data, ids={}), node_attributes)
    graph.graph.clear()
    for *_, own in (*graph.nodes(data=True), *graph.edges(data=True)):
        plain = {str(key): _for_xml(value) for key, value in own.items() if value is not None}
        own.clear()
        own.update(plain)
    for node in graph:
        if _NOT_XML.search(node):
            raise InputError(f"GraphML cannot hold the control character in the name {node!r}.")
    graph.graph["node_names"] = "id"  # so that no attribute is mistaken for the names
    nx.write_graphml(graph, path)
