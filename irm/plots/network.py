"""A causal network in rows: one band for each class, with causes above their effects."""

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
    WIDEST,
    Diagram,
    Points,
    room_of,
    shortened,
    width_of,
)
from irm.plots.layers import LANE, Arc, forward_order, generations, lay_out_rows, wrapped
from irm.plots.style import COLOURS, colour

if TYPE_CHECKING:
    import networkx as nx

_FONT, _DOT = 8.5, 4.5
#: The width of a row's nodes, and of the lanes of arcs that pass it. The last always fits a page.
_ROWS = ((470.0, LANE), (360.0, LANE), (400.0, 1.0), (360.0, 0.5), (300.0, 0.2), (360.0, 0.0))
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
    texts = [shortened(node, _FONT, 130) for node in graph]
    half = np.array([(width_of(t, _FONT) / 2 + 4, 7.5) if labels else (_DOT, _DOT) for t in texts])
    reach = np.stack([-half, half], axis=1)
    bands = [[number[node] for node in band] for band in class_bands(graph)]
    rows = _rows(bands, arcs, graph.is_directed(), labels)
    # Arcs that pass a row widen it, so rows get shorter until the labels can be read on a page.
    layouts = []
    for widest, lane in _ROWS if room is None and labels else _ROWS[:1]:
        lines = wrapped(rows, 2 * half[:, 0], widest)
        own_room = np.array([min(widest, 130 * len(graph) ** 0.5), 50 * len(lines)])
        placed = lay_out_rows(
            lines, reach, arcs, own_room if room is None else room, 30 if labels else 18, lane
        )
        width = np.ptp(np.concatenate([*placed.paths, *(placed.centres[:, None] + reach)])[:, 0])
        layouts.append((width, placed))
        if width <= WIDEST * _FONT / SMALLEST:
            break
    placed = min(layouts, key=lambda layout: layout[0])[1]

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
            diagram.text(centre, text, _FONT, style="italic" if apart else "normal")
        else:
            dot = Circle(centre, _DOT, color=colour(shade), lw=0, **common)
            dot.set(**{"facecolor": "white", "lw": 1.2} if apart else {})
            diagram.patch(dot)
        insides.append(in_box(centre + box) if labels else in_circle(centre, _DOT))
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
            widths = [0.35 + 0.55 * strength for _, strength in own]
            paths = [path for path, _ in own]
            draw_arcs(
                diagram, paths, shades, widths, headed, [is_open], head=4.5 if labels else 3.5
            )
    return diagram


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
