"""A network laid out by class: one band for each class, with causes above their effects."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from irm.plots.style import colour, plain

if TYPE_CHECKING:
    import networkx as nx

Row = list[Hashable]
#: Letters, with the gaps between names, that fit in one row.
_ROW_LETTERS = 150


def draw_network(
    graph: "nx.Graph", axes: Axes, classes: Sequence[str] | None = None, labels: bool = False
) -> None:
    """Nodes need the attribute "class". An edge's "probability", if any, sets its weight.

    `classes` fixes the order of the colours. `labels` writes the nodes' names.
    """
    of = dict(graph.nodes(data="class", default=""))
    names = list(dict.fromkeys(of.values()) if classes is None else classes)
    rows = network_rows(graph, labels)
    place = _positions(graph, rows)
    axes.set(xlim=(-0.02, 1.02), ylim=(0.5 - max(len(rows), 1), 0.5))
    axes.set_axis_off()
    width = 72 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    widest = max(map(len, rows), default=1)
    dot = float(np.clip(0.55 * width / widest, 3, 11))

    boxes = {}
    for node, (x, y) in place.items():
        shade = colour(names.index(of[node]))
        if labels:
            text = str(node) if len(str(node)) <= 20 else f"{str(node)[:19]}…"
            size = float(np.clip(1.5 * width / widest / max(len(text), 1), 5.5, 9))
            box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": shade, "lw": 1.4}
            # Arrows end at the box drawn below them, and pass behind its twin above them.
            for layer in (3, 1):
                label = axes.text(x, y, plain(text), size=size, ha="center", va="center", bbox=box)
                label.set_zorder(layer)
            boxes[node] = label.get_bbox_patch()
        else:
            axes.plot(x, y, "o", color=shade, markersize=dot, mec="white", mew=0.6, zorder=3)
    for source, target, strength in graph.edges(data="probability", default=1.0):
        if source == target:
            continue
        drop = abs(place[source][1] - place[target][1])
        both = graph.is_directed() and graph.has_edge(target, source)
        bend = 0.3 if drop == 0 else 0.12 if drop > 1 else 0.07 * both
        arrow = FancyArrowPatch(
            place[source],
            place[target],
            arrowstyle="-|>" if graph.is_directed() else "-",
            connectionstyle=f"arc3,rad={bend}",
            color="#333333",
            alpha=0.1 + 0.75 * strength,
            linewidth=0.3 + 0.55 * strength,
            mutation_scale=9 if labels else 7,
            shrinkA=1 if labels else dot / 2,
            shrinkB=1 if labels else dot / 2,
            patchA=boxes.get(source),
            patchB=boxes.get(target),
            zorder=2,
            in_layout=False,
            clip_on=False,
        )
        axes.add_artist(arrow)


def network_rows(graph: "nx.Graph", wrap: bool) -> list[Row]:
    """The nodes, row by row from the top. A class's own links split its band into rows."""
    of = dict(graph.nodes(data="class", default=""))
    flow = Counter((of[source], of[target]) for source, target in graph.edges)
    longest = min(20, max((len(str(node)) for node in graph), default=0))
    left, rows = list(dict.fromkeys(of.values())), []
    while left:
        one_way = {c: sum(flow[d, c] for d in left if not flow[c, d]) for c in left}
        first = min(left, key=one_way.__getitem__) if graph.is_directed() else left[0]
        left.remove(first)
        for row in _generations(graph, [node for node in graph if of[node] == first]):
            parts = -(-len(row) * (longest + 4) // _ROW_LETTERS) if wrap else 1
            rows += [row[part::parts] for part in range(parts)]
    return rows


def _generations(graph: "nx.Graph", nodes: Row) -> list[Row]:
    import networkx as nx

    inside = nx.DiGraph()
    inside.add_nodes_from(nodes)
    inside.add_edges_from(edge for edge in graph.edges(nodes) if edge[1] in inside)
    if not graph.is_directed() or not nx.is_directed_acyclic_graph(inside):
        return [nodes]
    return list(nx.topological_generations(inside))


def _positions(graph: "nx.Graph", rows: list[Row]) -> dict[Hashable, tuple[float, float]]:
    """Each row is sorted by where its nodes' neighbours are, which undoes most crossings."""
    neighbours = graph.to_undirected(as_view=True)
    x = {node: (number + 0.5) / len(row) for row in rows for number, node in enumerate(row)}
    for row in [*rows, *rows[::-1]] * 4:
        pull = {node: np.mean([x[other] for other in neighbours[node]] or x[node]) for node in row}
        for number, node in enumerate(sorted(row, key=pull.__getitem__)):
            x[node] = (number + 0.5) / len(row)
    return {node: (x[node], -float(level)) for level, row in enumerate(rows) for node in row}
