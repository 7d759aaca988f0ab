"""A causal network in rows: one band for each class, with causes above their effects."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, FancyBboxPatch

from irm.plots.arcs import draw_arcs, in_box, in_circle, trimmed
from irm.plots.diagram import (
    DASHED,
    SMALLEST,
    TALLEST,
    WIDEST,
    Diagram,
    Points,
    room_of,
    shortened,
    width_of,
)
from irm.plots.layers import LANE, Arc, Placed, forward_order, generations, lay_out_rows, wrapped
from irm.plots.style import COLOURS, colour

if TYPE_CHECKING:
    import networkx as nx

_FONT, _DOT = 8.5, 4.5
#: The width of a row's nodes, and of the lanes of arcs that pass it.
_ROWS = ((470.0, LANE), (360.0, LANE), (400.0, 1.0), (360.0, 0.5), (400.0, 0.2), (480.0, 0.0))
#: What is left of a page for the graph, above its key, once the labels have shrunk to the least.
_PAGE = np.array([WIDEST - 5, TALLEST - 40]) * _FONT / SMALLEST
#: The usual gap between labelled rows, and the least that leaves room for an arrow.
_ROOMY, _TIGHT = 30.0, 14.0
#: More run so close together between labels that lines of the usual width would merge.
_MANY_ARCS = 120
#: How an edge is drawn whose direction is open.
OPEN = "#B34700"
#: How a hidden cause's box differs from a recorded variable's.
HIDDEN: dict[str, Any] = {"facecolor": "#e6e6e6", "linestyle": DASHED[0]}


def draw_network(graph: "nx.Graph", axes: Axes, classes: Sequence[str] | None = None) -> None:
    """With a dot for each node."""
    network_diagram(graph, classes, False, room_of(axes)).draw(axes)


def network_diagram(
    graph: "nx.Graph", classes: Sequence[str] | None, labels: bool, room: Points | None = None
) -> Diagram:
    """Nodes need the attribute "class". An edge's "linked" or "probability" sets its weight,
    and one that is "open" is dashed, with no head. A "hidden" node is drawn apart.

    `classes` fixes the order of the colours. `labels` writes the nodes' names.
    """
    of = [own for _, own in graph.nodes(data="class", default="")]
    names = list(dict.fromkeys(of) if classes is None else classes)
    number = {node: place for place, node in enumerate(graph)}
    edges = [edge for edge in graph.edges(data=True) if edge[0] != edge[1]]
    arcs = [(number[source], number[target]) for source, target, _ in edges]
    bands = [[number[node] for node in band] for band in class_bands(graph)]
    rows = _rows(bands, arcs, graph.is_directed(), labels)
    texts = [[shortened(node, _FONT, 130)] for node in graph]
    if room is None and labels and _crowd_a_page(texts):
        texts = [_two_lines(text) for (text,) in texts]
    half = np.array([_half_box(text) if labels else (_DOT, _DOT) for text in texts])
    reach = np.stack([-half, half], axis=1)
    if room is None and labels:
        placed = _on_a_page(rows, reach, arcs)
    else:
        lines = wrapped(rows, 2 * half[:, 0], _ROWS[0][0])
        room = _room(lines, _ROWS[0][0]) if room is None else room
        placed = lay_out_rows(lines, reach, arcs, room, _ROOMY if labels else 18)

    diagram, insides = Diagram(), []
    hidden = [own for _, own in graph.nodes(data="hidden")]
    for centre, box, text, own, apart in zip(placed.centres, reach, texts, of, hidden, strict=True):
        shade, common = names.index(own), {"zorder": 3, "gid": "node"}
        if labels:
            corner, (width, height) = centre + box[0] + 2, 2 * box[1] - 4
            frame = FancyBboxPatch(
                corner, width, height, f"round,pad=2,rounding_size={7 if apart else 2}"
            )
            frame.set(**outline(shade) | (HIDDEN if apart else {}), **common)
            diagram.patch(frame)
            for place, line in enumerate(text):
                at = centre + (0, _FONT * ((len(text) - 1) / 2 - place))
                diagram.text(at, line, _FONT, style="italic" if apart else "normal")
        else:
            dot = Circle(centre, _DOT, color=colour(shade), lw=0, **common)
            dot.set(**{"facecolor": "white", "lw": 1.2} if apart else {})
            diagram.patch(dot)
        insides.append(in_box(centre + box) if labels else in_circle(centre, _DOT))
    thin = 0.5 if labels and len(arcs) > _MANY_ARCS else 1.0
    for headed in (True, False):
        own = [
            (
                trimmed(path, insides[a], insides[b]),
                edge.get("linked", edge.get("probability", 1.0)),
            )
            for (a, b), path, (*_, edge) in zip(arcs, placed.paths, edges, strict=True)
            if headed == (graph.is_directed() and not edge.get("open"))
        ]
        if own:
            is_open = graph.is_directed() and not headed
            shades = [to_rgba(OPEN if is_open else "#333333", 0.15 + 0.75 * s) for _, s in own]
            widths = [thin * (0.35 + 0.55 * strength) for _, strength in own]
            paths = [path for path, _ in own]
            draw_arcs(
                diagram, paths, shades, widths, headed, [is_open], head=4.5 if labels else 3.5
            )
    return diagram


def _half_box(text: list[str]) -> tuple[float, float]:
    return max(width_of(line, _FONT) for line in text) / 2 + 4, 3.25 + _FONT * len(text) / 2


def _crowd_a_page(texts: list[list[str]]) -> bool:
    """Whether they would take more than half of it, each with the least room below."""
    boxes = 2 * np.array(list(map(_half_box, texts))) + (0, _TIGHT)
    return bool(boxes.prod(axis=1).sum() > _PAGE.prod() / 2)


def _two_lines(text: str) -> list[str]:
    """Broken between words, as near the middle as can be."""
    breaks = [found.end() for found in re.finditer(r"[ _./-]+(?=.)|(?<=[a-z])(?=[A-Z])", text)]
    at = min(breaks, key=lambda at: abs(2 * at - len(text)), default=0)
    return [text[:at].rstrip(), text[at:]] if at and width_of(text, _FONT) > 60 else [text]


def _room(lines: list[list[int]], widest: float) -> Points:
    return np.array([min(widest, 130 * sum(map(len, lines)) ** 0.5), 50 * len(lines)])


def _on_a_page(rows: list[list[int]], reach: Points, arcs: list[Arc]) -> Placed:
    """Arcs that pass a row widen it, so rows get shorter until the labels can be read."""
    (widths, heights), layouts = np.ptp(reach, axis=1).T, []
    for widest, lane in _ROWS:
        lines = wrapped(rows, widths, widest, _PAGE[1] // (heights.max() + _TIGHT))
        gap = max((_PAGE[1] - heights.max() * len(lines)) / max(len(lines) - 1, 1), _TIGHT)
        placed = lay_out_rows(lines, reach, arcs, _room(lines, widest), _ROOMY, lane, gap)
        corners = np.concatenate([*placed.paths, *(placed.centres[:, None] + reach)])
        layouts.append(((np.ptp(corners, axis=0) / _PAGE).max(), placed))
        if layouts[-1][0] <= 1.01:
            break
    return min(layouts, key=lambda layout: layout[0])[1]


def _rows(bands: list[list[int]], arcs: list[Arc], directed: bool, labels: bool) -> list[list[int]]:
    """A class's own links split its band into rows, unless they go round.

    Where bands would tangle a labelled graph, the rows are its generations instead.
    """
    if not directed:
        return bands
    links = np.zeros((sum(map(len, bands)),) * 2)
    links[tuple(np.array(arcs, int).reshape(-1, 2).T)] = 1
    rows = []
    for band in bands:
        inside = links[np.ix_(band, band)]
        order = forward_order(inside)
        acyclic = not np.tril(inside[np.ix_(order, order)], -1).any()
        rows += generations([band[n] for n in order], arcs) if acyclic else [band]
    if not labels:
        return rows
    level = {node: number for number, row in enumerate(rows) for node in row}
    upward = sum(level[source] > level[target] for source, target in arcs)
    by_depth = generations(forward_order(links), arcs)
    tangled = upward > 0.1 * len(arcs) or len(rows) > len(by_depth) + 3
    return by_depth if tangled and len(by_depth) > 1 else rows


def class_bands(graph: "nx.Graph") -> list[list[Hashable]]:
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


def outline(number: int) -> dict[str, Any]:
    """The box of a class's labels. When the colours run out, the line changes."""
    dashes = ("-", "--", ":")[number // len(COLOURS) % 3]
    return {"facecolor": "white", "edgecolor": colour(number), "linestyle": dashes, "lw": 1.4}
