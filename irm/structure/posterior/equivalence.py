"""Graphs that data cannot tell apart, and comparing a learned graph with a known one."""

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import TypeAlias

import networkx as nx
import pandas as pd

from irm.errors import InputError

Edge = tuple[Hashable, Hashable]
#: A table has sources and targets in its first two columns.
Edges: TypeAlias = nx.DiGraph | pd.DataFrame | Iterable[Edge]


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


def reversible_edges(graph: nx.DiGraph, settled: Iterable[Edge] = ()) -> set[Edge]:
    """Those that some equivalent graph turns round, while it keeps the `settled` ones.

    What else these compel follows by the four rules of Meek 1995.
    """
    both = equivalence_class(graph)
    free = {edge for edge in graph.edges if edge[::-1] in both} - set(settled)
    near = {node: {*graph.pred[node], *graph.succ[node]} for node in graph}

    def fixed(source: Hashable, target: Hashable) -> bool:
        return graph.has_edge(source, target) and (source, target) not in free

    def compelled(a: Hashable, b: Hashable) -> bool:
        loose = [c for c in near[a] - {b} if (a, c) in free or (c, a) in free]
        into_b = [c for c in near[b] if fixed(c, b)]
        return (
            any(fixed(c, a) and c not in near[b] for c in near[a] - {b})
            or any(fixed(a, c) for c in into_b)
            or any(d not in near[c] for c, d in combinations({*loose} & {*into_b}, 2))
            or any(fixed(c, d) and c not in near[b] for c in loose for d in into_b)
        )

    while found := {edge for edge in free if compelled(*edge)}:
        free -= found
    return free


def _graph_of(edges: Edges) -> nx.DiGraph:
    return nx.DiGraph(
        edges.to_numpy()[:, :2].tolist() if isinstance(edges, pd.DataFrame) else edges
    )


def structural_errors(found: Edges, truth: Edges, cpdag: bool = False) -> int:
    """The pairs with a wrong, missing or reversed edge: the structural Hamming distance.

    With `cpdag` it compares equivalence classes, which is all that passive data can tell apart.
    """
    graphs = map(_graph_of, (found, truth))
    one, other = (equivalence_class(graph) if cpdag else set(graph.edges) for graph in graphs)
    return len(set(map(frozenset, one ^ other)))
