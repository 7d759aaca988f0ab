"""A network laid out by class: one band for each class, with causes above their effects."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from irm.plots.style import COLOURS, colour, plain

if TYPE_CHECKING:
    import networkx as nx

Row = list[Hashable]
Point = tuple[float, float]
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
    place = _positions(graph, rows, labels)
    axes.set(xlim=(-0.02, 1.02), ylim=(0.5 - max(len(rows), 1), 0.5))
    axes.set_axis_off()
    width = 72 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    widest = max(map(len, rows), default=1)
    dot = float(np.clip(0.55 * width / widest, 3, 11))

    boxes = {}
    for node, (x, y) in place.items():
        number = names.index(of[node])
        if labels:
            text = str(node) if len(str(node)) <= 20 else f"{str(node)[:19]}…"
            size = float(np.clip(1.5 * width / widest / max(len(text), 1), 5.5, 9))
            box = {"boxstyle": "round,pad=0.3", **outline(number)}
            # Arrows end at the box drawn below them, and pass behind its twin above them.
            for layer in (3, 1):
                label = axes.text(x, y, plain(text), size=size, ha="center", va="center", bbox=box)
                label.set_zorder(layer)
            boxes[node] = label.get_bbox_patch()
        else:
            axes.plot(
                x, y, "o", color=colour(number), markersize=dot, mec="white", mew=0.6, zorder=3
            )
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


def network_rows(graph: "nx.Graph", labels: bool) -> list[Row]:
    """The nodes, row by row from the top. A class's own links split its band into rows.

    Where bands would tangle a labelled acyclic graph, the rows are its generations instead.
    """
    rows = [row for band in class_bands(graph) for row in _generations(graph, band)]
    if not labels:
        return rows
    level = {node: number for number, row in enumerate(rows) for node in row}
    upward = sum(level[source] > level[target] for source, target in graph.edges)
    if len(by_depth := _generations(graph, list(graph))) > 1 and (
        upward > 0.1 * len(graph.edges) or len(rows) > len(by_depth) + 3
    ):
        rows = by_depth
    longest = min(20, max((len(str(node)) for node in graph), default=0))
    parts = [-(-len(row) * (longest + 4) // _ROW_LETTERS) for row in rows]
    return [row[n::count] for row, count in zip(rows, parts, strict=True) for n in range(count)]


def class_bands(graph: "nx.Graph") -> list[Row]:
    """Each class's nodes, with the classes of causes before those of their effects."""
    of = dict(graph.nodes(data="class", default=""))
    flow = Counter((of[source], of[target]) for source, target in graph.edges)
    left, bands = list(dict.fromkeys(of.values())), []
    while left:
        one_way = {c: sum(flow[d, c] for d in left if not flow[c, d]) for c in left}
        first = min(left, key=one_way.__getitem__) if graph.is_directed() else left[0]
        left.remove(first)
        bands.append([node for node in graph if of[node] == first])
    return bands


def _generations(graph: "nx.Graph", nodes: Row) -> list[Row]:
    """A node without causes stands just above its first effect."""
    import networkx as nx

    inside = graph.subgraph(nodes)
    if not nx.is_directed_acyclic_graph(inside):
        return [nodes]
    depth = {node: n for n, row in enumerate(nx.topological_generations(inside)) for node in row}
    for node in nodes:
        if depth[node] == 0:
            depth[node] = min((depth[effect] for effect in inside[node]), default=1) - 1
    return [[node for node in nodes if depth[node] == n] for n in sorted(set(depth.values()))]


def _positions(graph: "nx.Graph", rows: list[Row], labels: bool) -> dict[Hashable, Point]:
    """Each row is sorted by where its nodes' neighbours are, which undoes most crossings.

    Labelled nodes also move towards those neighbours, as far as the widest row's spacing allows.
    """
    neighbours, gap = graph.to_undirected(as_view=True), 1 / max(map(len, rows), default=1)
    x = {node: (number + 0.5) / len(row) for row in rows for number, node in enumerate(row)}
    for step, row in enumerate([*rows, *rows[::-1]] * 6):
        pull = {node: np.mean([x[other] for other in neighbours[node]] or x[node]) for node in row}
        order, places = sorted(row, key=pull.__getitem__), np.arange(len(row)) + 0.5
        spots = places / len(row)
        if labels and step >= 10 * len(rows):
            slack = np.array([pull[node] for node in order]) - gap * places
            rising = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
            spots = np.clip(rising / 2, 0, 1 - gap * len(row)) + gap * places
        x |= zip(order, spots.tolist(), strict=True)
    if labels and len(rows) >= max(4, 2 / gap):  # in one column, long edges would hide each other
        for level, row in enumerate(rows):
            swing = (-1) ** level * np.sin(np.pi * (level + 0.5) / len(rows)) * 0.3
            x |= {node: 0.5 + swing + (x[node] - 0.5) * 0.45 for node in row}
    return {node: (x[node], -float(level)) for level, row in enumerate(rows) for node in row}


def outline(number: int) -> dict[str, Any]:
    """The box of a class's labels. When the colours run out, the line changes."""
    dashes = ("-", "--", ":")[number // len(COLOURS) % 3]
    return {"facecolor": "white", "edgecolor": colour(number), "linestyle": dashes, "lw": 1.4}
