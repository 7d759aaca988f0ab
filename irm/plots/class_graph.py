"""A class graph: in layers if it is nearly acyclic, and otherwise with linked classes together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from irm.arrays import Bools, Floats, Ints
from irm.plots.arcs import bent, crossed, draw_arcs, in_box, in_circle, loop, trimmed
from irm.plots.diagram import (
    DASHED,
    DOTTED,
    GREY,
    INK,
    LEADING,
    SMALLEST,
    WIDEST,
    Diagram,
    Points,
    listed,
    noted,
    room_of,
    shortened,
    width_of,
    with_key,
)
from irm.plots.forces import by_affinity, filling, separated
from irm.plots.layers import Arc, forward_order, generations, lay_out_rows, wrapped
from irm.plots.style import colour, tint
from irm.schemas.model import NECESSARY, POSSIBLE, ClassGraph, NodeClass

MAX_CLASSES = 40
#: The classes that are shown where more would be too wide for their text to be read on a page.
_FEWER = (30, 20, 12, 6)
#: Of a schema with typed arcs.
MOST_RELATIONS, _MOST_IN_RING = 12, 20
#: For each class that is shown, in a learned schema.
_ARCS_EACH = 4
#: The share of the links between classes that may point upwards in layers.
_BACKWARD = 0.12
#: A block that the schema calls stray is drawn if it has this share of a class's outside links.
_NOTABLE = 0.15
_FONT, _LOOP = 8.0, 15.0
#: The lines and width of captions, from the fullest to those that a crowded graph has room for.
_DETAIL = ((3, 118.0), (2, 90.0), (1, 70.0), (0, 0.0))
_BENDS = (0.0, 0.12, -0.12, 0.22, -0.22, 0.35, -0.35, 0.5, -0.5)
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0)], float)


@dataclass(frozen=True)
class Caption:
    """What is written in a class's circle, and beside it: its name, and then plainer lines."""

    mark: str
    size: int = 0
    name: str = ""
    lines: Sequence[str] = ()
    #: By default, that of its place among the classes.
    colour: str = ""
    square: bool = False
    hidden: bool = False


@dataclass(frozen=True)
class _Node:
    colour: str
    square: bool
    mark: str
    radius: float
    lines: list[tuple[str, str]]
    looped: bool
    hidden: bool

    @property
    def face(self) -> Any:
        return "white" if self.hidden else tint(self.colour)

    @property
    def extent(self) -> Points:
        widest = max((width_of(text, _FONT, weight) for text, weight in self.lines), default=0)
        return np.array([widest, LEADING * _FONT * len(self.lines)])

    def entry(self, about: str) -> tuple[str, dict[str, Any]]:
        """Its line in a key."""
        return f"{self.mark}: {about}", {"facecolors": self.face, "edgecolors": self.colour}

    def inside(self, centre: Points) -> Callable[[Points], bool]:
        return in_box(centre + self.box()) if self.square else in_circle(centre, self.radius)

    def caption_box(self, side: Points) -> Points:
        """About the circle's centre."""
        middle = side * (self.radius + 3 + self.extent / 2)
        return np.array([middle - self.extent / 2, middle + self.extent / 2])

    def box(self, outward: Points | None = None) -> Points:
        """The circle's, or with `outward` its loop's."""
        if outward is None:
            return np.array([(-1, -1), (1, 1)]) * self.radius
        ring = loop(np.zeros(2), self.radius, outward, _LOOP) if self.looped else np.zeros((1, 2))
        return np.array([ring.min(axis=0), ring.max(axis=0)])


@dataclass(frozen=True)
class _Placement:
    centres: Points
    paths: list[Points]
    #: The directions of each class's caption and loop.
    sides: Points
    loops: Points


def plot_schema(schema: ClassGraph, ax: Axes | None = None) -> Figure:
    """The class graph, in `ax` or as a figure of its own. Solid arcs are necessary."""
    return class_diagram(schema, room=None if ax is None else room_of(ax)).draw(ax)


def class_diagram(
    schema: ClassGraph, captions: Sequence[Caption] | None = None, room: Points | None = None
) -> Diagram:
    """Of very many classes or arcs, the largest and strongest are drawn, with a note.

    A fit gives `captions`, and also gets the sparse blocks that matter to a class.
    """
    captioned = captions or [_caption(known) for known in schema.classes]
    if schema.relations:
        return _by_relation(schema, captioned, captions is not None)
    attempts = [(MAX_CLASSES, detail) for detail in _DETAIL[2 * (len(captioned) > _FEWER[0]) :]]
    attempts += [(most, _DETAIL[-1]) for most in _FEWER if most < len(captioned)]
    for most, detail in attempts:
        diagram = _diagram(schema, captioned, captions is not None, room, detail, most)
        if room is not None or diagram.size[0] <= WIDEST * _FONT / SMALLEST:
            break
    return diagram


def _notable(links: Floats) -> Bools:
    """So that no class with links stands alone, and one that links to all others is seen to."""
    outside = links * (1 - np.eye(len(links)))
    sent, received = outside.sum(axis=1, keepdims=True), outside.sum(axis=0, keepdims=True)
    largest = (outside == outside.max(axis=1, keepdims=True)) | (outside == outside.max(axis=0))
    return np.asarray(
        (outside > 0) & (largest | (outside >= _NOTABLE * np.minimum(sent, received)))
    )


class _Arcs:
    """Those of one relation that are worth drawing, among the classes that are shown."""

    def __init__(self, schema: ClassGraph, shown: Ints, of_fit: bool) -> None:
        among, counts = np.ix_(shown, shown), schema.counts
        self.schema, self.status = schema, schema.status[among]
        self.links = links = np.array(counts.links[among] if counts else self.status > 0, float)
        self.density = links / np.maximum(counts.pairs[among], 1) if counts else 0.5 * links
        linked = (self.status > 0) | (_notable(links) & of_fit)
        every = [
            (a, b) for a, b in np.argwhere(linked).tolist() if a != b and (schema.directed or a < b)
        ]
        # An arc matters by its share of the links of the lesser of its two classes.
        totals = links.sum(axis=0) + links.sum(axis=1)
        every.sort(key=lambda arc: -links[arc] / max(totals[list(arc)].min(), 1))
        strongest = {next((arc for arc in every if n in arc), None) for n in range(len(shown))}
        every.sort(key=lambda arc: arc not in strongest)
        self.total = len(every)
        self.between = every[: _ARCS_EACH * (len(shown) if schema.learned else MAX_CLASSES)][::-1]
        self.loops = np.flatnonzero(self.status.diagonal()).tolist()
        self.drawn = [*self.between, *zip(self.loops, self.loops, strict=True)]
        self.broken = [{NECESSARY: 0, POSSIBLE: 1}.get(self.status[arc], 2) for arc in self.drawn]

    def draw(self, nodes: list[_Node], plan: _Placement, strongest: float) -> Diagram:
        diagram, learned = Diagram(), self.schema.learned
        for node, centre, side in zip(nodes, plan.centres, plan.sides, strict=True):
            _draw_node(diagram, node, centre, side)
        rings = [loop(plan.centres[n], nodes[n].radius, plan.loops[n], _LOOP) for n in self.loops]
        paths = [
            trimmed(path, *(nodes[n].inside(plan.centres[n]) for n in arc))
            for arc, path in zip(self.drawn, [*plan.paths, *rings], strict=True)
        ]
        weights = [float(np.sqrt(self.density[arc] / max(strongest, 1e-300))) for arc in self.drawn]
        shades = [nodes[a].colour if len(self.between) > 8 else INK for a, _ in self.drawn]
        draw_arcs(
            diagram,
            paths,
            [
                to_rgba(shade, 0.75 + 0.25 * weight if learned else 1)
                for shade, weight in zip(shades, weights, strict=True)
            ],
            [0.7 + (1.8 if learned else 0.9) * weight for weight in weights],
            self.schema.directed,
            self.broken,
        )
        return diagram


def _largest(captions: Sequence[Caption], most: int) -> Ints:
    return np.sort(np.argsort([-caption.size for caption in captions], kind="stable")[:most])


def _strongest(layers: Sequence[_Arcs]) -> float:
    """The density of the widest arc."""
    densities = [own.density[arc] for own in layers for arc in own.drawn if own.schema.learned]
    return max(densities, default=1)


def _diagram(
    schema: ClassGraph,
    captions: Sequence[Caption],
    of_fit: bool,
    room: Points | None,
    detail: tuple[int, float],
    most: int,
) -> Diagram:
    shown, free = _largest(captions, most), room is None
    arcs, largest = _Arcs(schema, shown, of_fit), max(caption.size for caption in captions)
    nodes = [_node(n, captions[n], largest, schema.status[n, n] > 0, detail) for n in shown]
    if room is None:
        room = np.minimum(np.array([1.1, 1.0]) * (60 + 105 * np.sqrt(len(nodes))), (WIDEST, 620))
    order = _layers(arcs.links * (arcs.status > 0), schema.learned) if schema.directed else None
    plan = (
        _free(nodes, arcs.between, arcs.links, room)
        if order is None
        else _layered(nodes, arcs.between, order, room)
    )
    diagram = _with_note(arcs.draw(nodes, plan, _strongest([arcs])), [arcs], len(captions))
    if not detail[0]:
        named = [(node, captions[n].name) for node, n in zip(nodes, shown, strict=True)]
        diagram = with_key(diagram, [node.entry(name) for node, name in named if name])
    return with_key(diagram, _arc_key([arcs])) if free else diagram


def _by_relation(schema: ClassGraph, captions: Sequence[Caption], of_fit: bool) -> Diagram:
    """A small graph for each relation. The classes stand on one ring in all, to be compared."""
    shown, names = _largest(captions, _MOST_IN_RING), list(schema.relations)
    layers = [_Arcs(own, shown, of_fit) for own in schema.relations.values()]
    kept = np.sort(np.argsort([-own.links.sum() for own in layers], kind="stable")[:MOST_RELATIONS])
    layers, largest = [layers[n] for n in kept], max(caption.size for caption in captions)
    nodes, key = [], []
    for number in shown:
        caption = captions[number]
        caption = replace(caption, mark=caption.mark or str(number + 1))
        node = _node(number, caption, largest, False, _DETAIL[0])
        nodes.append(replace(node, radius=max(9.0, 0.6 * node.radius), lines=[]))
        if about := " · ".join(text for text, _ in node.lines[:1] + node.lines[1:][-1:]):
            key.append(node.entry(about))

    outward = np.exp(1j * np.pi * (1 - 2 * np.arange(len(nodes)) / len(nodes)))
    ways, boxes = np.column_stack([outward.real, outward.imag]), [node.box() for node in nodes]
    for attempt in count():
        centres = ways * max(44.0, 5.5 * len(nodes)) * (len(nodes) > 1) * 1.08**attempt
        circles, none = centres[:, None] + boxes, np.empty((0, 2, 2))
        routes = [
            [_route(arc, centres, circles, none, arc[::-1] in own.between) for arc in own.between]
            for own in layers
        ]
        if all(len(path) for paths in routes for path in paths):
            break
    reach = np.abs(centres).max(axis=0) + max(node.radius for node in nodes) + _LOOP
    width = max(2 * reach[0], 110)
    fitting = max(1, int((WIDEST + 8) // (width + 8)))
    columns, grid = -(-len(layers) // -(-len(layers) // fitting)), Diagram()
    step = np.array([np.clip(WIDEST / columns, width + 8, width + 36), -2 * reach[1] - 24])
    for place, (own, paths) in enumerate(zip(layers, routes, strict=True)):
        panel = own.draw(
            nodes, _Placement(centres, paths, _SIDES[[0] * len(nodes)], ways), _strongest(layers)
        )
        title = shortened(names[kept[place]], 9, width, "bold")
        panel.text((0, reach[1] + 1), title, 9, va="bottom", weight="bold")
        grid.add(panel, step * (place % columns, place // columns))
    if len(kept) < len(names):
        noted(grid, f"The {len(kept)} of {len(names):,} relations that have most links")
    return with_key(with_key(_with_note(grid, layers, len(captions)), key), _arc_key(layers))


def _with_note(diagram: Diagram, layers: Sequence[_Arcs], classes: int) -> Diagram:
    shown, arcs = len(layers[0].status), sum(len(own.between) for own in layers)
    total = sum(own.total for own in layers)
    notes = [f"the {shown} largest of {classes:,} classes"] * (shown < classes)
    notes += [f"the {arcs} main arcs of {total:,}"] * (arcs < total)
    return noted(diagram, f"Showing {' and '.join(notes)}") if notes else diagram


def _arc_key(layers: Sequence[_Arcs]) -> list[tuple[str, dict[str, Any]]]:
    broken, strongest = {kind for own in layers for kind in own.broken}, _strongest(layers)
    if not (broken and layers[0].schema.learned):
        return []
    kinds = (
        ("nearly all pairs linked", "-"),
        ("some pairs linked", DASHED),
        ("a few stray links", DOTTED),
    )
    key: list[tuple[str, dict[str, Any]]] = [
        (text, {"colors": INK, "linestyles": style, "linewidths": 1.0})
        for number, (text, style) in enumerate(kinds)
        if number in broken
    ]
    widest = f"{strongest:.0%}" if strongest >= 0.02 else f"{strongest:.2%}"
    return [*key, (f"widest: {widest} of pairs", {"colors": INK, "linewidths": 2.5})]


def _caption(known: NodeClass) -> Caption:
    mark, name = (known.name, "") if len(known.name) <= 3 else ("", known.name)
    lines = [known.label] * bool(known.label) + ["hidden"] * known.hidden
    return Caption(mark, known.size or len(known.members), name, lines, hidden=known.hidden)


def _node(
    number: int, caption: Caption, largest: int, looped: bool, detail: tuple[int, float]
) -> _Node:
    """A circle's area shows its members."""
    radius = (
        14.0
        if caption.size == 0 or largest < 3
        else max(10.0, 23 * (caption.size / largest) ** 0.5)
    )
    most, width = detail
    lines = [*caption.lines, f"n = {caption.size:,}" * bool(caption.size)]
    fitted = [(shortened(caption.name, _FONT, width, "bold"), "bold")] * bool(caption.name)
    fitted += [(listed(line, _FONT, width), "normal") for line in lines if line]
    fitted = fitted[: most + bool(caption.name and most > 2)]
    mark = caption.mark or str(number + 1) * (not most)  # the key then has its name
    shade = caption.colour or colour(number)
    return _Node(shade, caption.square, mark, radius, fitted, looped, caption.hidden)


def _draw_node(diagram: Diagram, node: _Node, centre: Points, side: Points) -> None:
    edge = node.colour
    style: dict[str, Any] = {
        "facecolor": node.face,
        "linestyle": DASHED[0] if node.hidden else "-",
        "edgecolor": edge,
        "lw": 1.3,
        "zorder": 3,
        "gid": "node",
    }
    (x, y), radius = centre, node.radius
    if node.square:
        diagram.patch(Rectangle((x - radius, y - radius), 2 * radius, 2 * radius, **style))
    else:
        diagram.patch(Circle((x, y), radius, **style))
    mark = shortened(node.mark, 10, 40)
    diagram.text(centre, mark, min(13, node.radius, 18 * node.radius / max(width_of(mark, 10), 1)))
    (left, _), (right, top) = centre + node.caption_box(side)
    x, align = {0: ((left + right) / 2, "center"), 1: (left, "left"), -1: (right, "right")}[side[0]]
    behind = {"boxstyle": "square,pad=0.08", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for row, (text, weight) in enumerate(node.lines):
        at, shade = (x, top - (row + 0.5) * LEADING * _FONT), GREY if text[:4] == "n = " else INK
        diagram.text(at, text, _FONT, align, weight=weight, color=shade, bbox=behind)


def _layers(links: Floats, learned: bool) -> list[int] | None:
    """An order from causes to effects, unless links stay within classes or go round."""
    order = forward_order(links)
    ordered = links[np.ix_(order, order)]
    backward, forward = np.tril(ordered, -1).sum(), np.triu(ordered, 1).sum()
    communities = learned and links.trace() > 2 * forward
    return (
        order
        if forward and backward <= _BACKWARD * (forward + backward) and not communities
        else None
    )


def _layered(nodes: list[_Node], arcs: list[Arc], order: list[int], room: Points) -> _Placement:
    right, left = _SIDES[2], _SIDES[3]
    parts = np.array([[node.box(), node.box(left), node.caption_box(right)] for node in nodes])
    reach = np.stack([parts[:, :, 0].min(axis=1), parts[:, :, 1].max(axis=1)], axis=1)
    rows = wrapped(
        generations(order, arcs),
        np.ptp(reach[:, :, 0], axis=1),
        min(max(1.5 * room[0], 420), WIDEST),
    )
    placed = lay_out_rows(rows, reach, arcs, room, 26)
    return _Placement(
        placed.centres, placed.paths, *(np.tile(way, (len(nodes), 1)) for way in (right, left))
    )


def _free(nodes: list[_Node], arcs: list[Arc], links: Floats, room: Points) -> _Placement:
    """The classes move apart until every arc has a way round the others, and captions have room."""
    radii = np.array([node.radius for node in nodes])
    extents = np.array([node.extent for node in nodes])
    inner = np.maximum(room - 2 * radii.mean() - extents.mean(axis=0) * (1, 2), 0.35 * room)
    start = filling(by_affinity(links), np.minimum(inner, 90 * len(nodes) - 80))
    start = separated(start, radii + 14 + 0.2 * extents[:, 0])
    spare = max(np.log(inner[0] / max(np.ptp(start[:, 0]), 1)) / np.log(1.08), 0)
    for attempt in count():
        # A page is longer than it is wide, so the graph widens only as a last resort.
        centres = start * (1.08 ** max(min(attempt, spare), attempt - 10), 1.08**attempt)
        circles = centres[:, None] + np.array([node.box() for node in nodes])
        dressed = _place_captions(nodes, centres, circles, arcs)
        if dressed is not None:
            sides, loops, extras = dressed
            paths = [_route(arc, centres, circles, extras, arc[::-1] in arcs) for arc in arcs]
            if all(len(path) for path in paths):
                break
    return _Placement(centres, paths, sides, loops)


def _place_captions(
    nodes: list[_Node], centres: Points, circles: Points, arcs: list[Arc]
) -> tuple[Points, Points, Points] | None:
    """The sides for captions and loops that the fewest arcs cross, and the boxes that they take."""
    turns = np.arange(8) * np.pi / 4
    around = np.column_stack([np.cos(turns), np.sin(turns)])
    taken, middle = list(circles), centres.mean(axis=0)
    chosen: tuple[list[Points], list[Points]] = [], []
    for looping, (n, node) in product((False, True), enumerate(nodes)):
        ways = around if looping else _SIDES
        boxes = centres[n] + np.array(
            [node.box(w) if looping else node.caption_box(w) for w in ways]
        )
        if not (node.looped if looping else node.lines):
            chosen[looping].append(ways[0])
            continue
        others = np.delete(taken, n, axis=0)
        clash = (boxes[:, None, 0] < others[:, 1] + 1) & (boxes[:, None, 1] > others[:, 0] - 1)
        outward = (centres[n] - middle) / max(float(np.hypot(*(centres[n] - middle))), 1)
        # Above or below is preferred for a caption: beside, it widens the picture.
        cost = -0.4 * ways @ outward + 0.7 * np.abs(ways[:, 0]) * (not looping)
        cost += sum(crossed(centres[list(arc)], boxes) for arc in arcs)
        cost[clash.all(axis=2).any(axis=1)] = np.inf
        if not np.isfinite(cost.min()):
            return None
        chosen[looping].append(ways[cost.argmin()])
        taken.append(boxes[cost.argmin()])
    return np.array(chosen[0]), np.array(chosen[1]), np.array(taken)[len(nodes) :]


def _route(arc: Arc, centres: Points, circles: Points, extras: Points, twinned: bool) -> Points:
    """The least bend that misses the other circles, and captions if it can. Empty if none does."""
    start, end = centres[list(arc)]
    others, best, least = np.delete(circles, arc, axis=0), np.empty((0, 2)), np.inf
    # Two arcs between the same classes each keep to their right, so they never coincide.
    lane = min(0.14, 8 / float(np.hypot(*(end - start)))) * twinned
    swings = [(bend, bend) for bend in _BENDS]
    swings += [(a, b) for a, b in product((0.3, -0.3, 0.6, -0.6, 0.0), repeat=2) if a != b]
    for first, second in swings:
        cost = abs(first) + abs(second) + abs(first - second)
        if cost < least:
            path = bent(start, end, first + lane, second + lane)
            if not crossed(path, others).any():
                cost += 0.35 * crossed(path, extras).sum()
                best, least = (path, cost) if cost < least else (best, least)
    return best
