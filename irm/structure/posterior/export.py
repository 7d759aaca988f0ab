"""The summary graph with fitted parameters, and as DOT."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from irm.arrays import Floats
from irm.probability import noisy_or
from irm.structure.data.observations import Observations

_EM_STEPS = 200


def fit_noisy_or(observations: Observations, child: int, parents: Sequence[int]) -> Floats:
    """The background and then each parent's power: the mode under Beta(2, 2) priors, by EM."""
    rows = observations.family_rows(child, parents)
    patterns, repeats = np.unique(rows, axis=0, return_counts=True)
    causes = np.column_stack([np.ones(len(patterns)), patterns[:, :-1]])
    present, absent = repeats * patterns[:, -1], repeats * (1 - patterns[:, -1])
    prevents = np.linalg.lstsq((causes.T * repeats) @ causes, present @ causes)[0] < 0
    prevents[0] = False
    powers = np.full(len(parents) + 1, 0.5)
    for _ in range(_EM_STEPS):
        produced = noisy_or.probability(causes, powers * ~prevents, 0)
        unblocked = 1 - noisy_or.probability(causes, powers * prevents, 0)
        missed = absent / (1 - produced * unblocked)
        worked = np.where(
            prevents, missed @ causes, (present / produced + missed * (1 - unblocked)) @ causes
        )
        powers = (powers * worked + 1) / (repeats @ causes + 2)
    return np.where(prevents, -powers, powers)


def has_head(graph: nx.DiGraph, source: str, target: str) -> bool:
    """Whether an edge is drawn as an arrow. A factor's items meet in no collider, so nothing
    orients their edges but the draws' agreement that it is their cause."""
    edge, ends = graph.edges[source, target], (graph.nodes[source], graph.nodes[target])
    reveals = ends[0].get("hidden") and not ends[1].get("hidden") and edge["probability"] > 0.5
    return bool(edge["oriented_by"] or reveals)


def to_dot(graph: nx.DiGraph) -> str:
    """One cluster for each class. An arrow shows its probability. An open edge has no head, and
    a hidden cause is dashed and grey."""
    lines, members = ["digraph network {"], {}  # type: ignore[var-annotated]
    for node, label in graph.nodes(data="class"):
        members.setdefault(label, []).append(node)
    for number, (label, nodes) in enumerate(members.items()):
        lines += [f"  subgraph cluster_{number} {{", f"    label = {_quoted(f'class {label}')};"]
        for node in nodes:
            look = ' [style = "dashed,filled"]' if graph.nodes[node].get("hidden") else ""
            lines.append(f"    {_quoted(node)}{look};")
        lines.append("  }")
    for source, target, edge in graph.edges(data=True):
        directed = has_head(graph, source, target)
        look = f'label = "{edge["probability"]:.2f}"' if directed else "dir = none"
        lines.append(f"  {_quoted(source)} -> {_quoted(target)} [{look}];")
    return "\n".join([*lines, "}"]) + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
