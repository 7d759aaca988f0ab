"""The single changes to a network that might explain new data."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations, product
from statistics import fmean

import networkx as nx

from irm.schemas.model import ABSENT, NECESSARY, ClassGraph
from irm.schemas.simulation import BACKGROUND, POWER

Edge = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Change:
    kind: str
    added: tuple[Edge, ...] = ()
    removed: tuple[Edge, ...] = ()
    #: A new hidden node, and its class.
    node: str = ""
    label: str = ""

    def __str__(self) -> str:
        edges = self.added or self.removed
        return "; ".join(f"{source} -> {target}" for source, target in edges)


def single_changes(network: nx.DiGraph, schema: ClassGraph) -> Iterator[Change]:
    """No change; an edge added, removed or reversed; or a new node in an open class.

    Besides its necessary edges, a new node has a cause and an effect, or just one or two effects.
    """
    yield Change("none")
    for source, target in permutations(network, 2):
        if network.has_edge(source, target):
            yield Change("remove edge", removed=((source, target),))
        elif network.has_edge(target, source):
            yield Change("reverse edge", ((source, target),), ((target, source),))
        else:
            yield Change("add edge", ((source, target),))
    of = {node: schema.class_number(label) for node, label in network.nodes(data="class")}
    for number, known in enumerate(schema.classes):
        if known.size is not None:
            continue
        new = f"new {known.label or known.name}"
        while new in network:
            new += "'"
        into = {(node, new): schema.status[of[node], number] for node in network}
        out = {(new, node): schema.status[number, of[node]] for node in network}
        needed = [edge for edge, status in (into | out).items() if status == NECESSARY]
        causes, effects = ([e for e in side if side[e] != ABSENT] for side in (into, out))
        chosen = [*product(causes, effects), *combinations(effects, 2), *combinations(effects, 1)]
        distinct = (tuple(dict.fromkeys([*needed, *edges])) for edges in chosen)
        for edges in dict.fromkeys(distinct):
            yield Change("new node", edges, node=new, label=known.name)


def apply_change(network: nx.DiGraph, change: Change) -> nx.DiGraph:
    """New parameters are the mean of the most similar old ones, by class."""
    changed = network.copy()
    changed.remove_edges_from(change.removed)
    if change.node:
        nodes = [data for _, data in network.nodes(data=True)]
        peers = [data["background"] for data in nodes if data["class"] == change.label]
        changed.add_node(change.node, background=fmean(peers or [BACKGROUND]))
        changed.nodes[change.node]["class"] = change.label
    of = dict(changed.nodes(data="class"))
    known = [
        (of[source], of[target], power) for source, target, power in network.edges(data="power")
    ]
    for source, target in change.added:
        similar = [row for row in known if row[0] == of[source]] or known
        similar = [row for row in similar if row[1] == of[target]] or similar
        changed.add_edge(source, target, power=fmean([row[2] for row in similar] or [POWER]))
    return changed
