"""Comparing a learned graph with a known one."""

from collections.abc import Hashable, Iterable

import networkx as nx

from irm.errors import InputError

Edge = tuple[Hashable, Hashable]


def equivalence_class(graph: nx.DiGraph) -> set[Edge]:
    """The CPDAG: compelled edges, and reversible ones in both directions (Chickering 1995)."""
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("Only an acyclic graph has an equivalence class.")
    place = {node: number for number, node in enumerate(nx.topological_sort(graph))}
    compelled: dict[Hashable, set[Hashable]] = {}
    for node in place:
        parents = compelled[node] = set(graph.pred[node])
        if parents:
            last = max(parents, key=place.__getitem__)
            if compelled[last] <= parents and parents - {last} <= set(graph.pred[last]):
                compelled[node] = compelled[last]
    reversible = {
        (target, source) for source, target in graph.edges if source not in compelled[target]
    }
    return set(graph.edges) | reversible


def structural_errors(
    found: nx.DiGraph | Iterable[Edge], truth: nx.DiGraph | Iterable[Edge], cpdag: bool = False
) -> int:
    """The pairs with a wrong, missing or reversed edge: the structural Hamming distance.

    With `cpdag` it compares equivalence classes, which is all that passive data can tell apart.
    """
    graphs = [nx.DiGraph(edges) for edges in (found, truth)]
    one, other = (equivalence_class(graph) if cpdag else set(graph.edges) for graph in graphs)
    return len(set(map(frozenset, one ^ other)))
