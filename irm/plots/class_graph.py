"""A schema's class graph: solid arcs are necessary, and dashed ones possible."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from irm.plots.style import colour, new_figure, plain
from irm.schemas.model import NECESSARY, ClassGraph

MAX_CLASSES = 40
MAX_ARCS = 240
_RADIUS = 0.27
Points = NDArray[np.float64]


def plot_schema(schema: ClassGraph) -> Figure:
    """The class graph, as a figure of its own."""
    side = min(8.0, 3.2 + 0.25 * len(schema.classes))
    figure = new_figure(side, side)
    draw_class_graph(schema, figure.subplots())
    return figure


def draw_class_graph(schema: ClassGraph, axes: Axes) -> None:
    """Beyond 40 classes or 240 arcs, the largest and strongest are drawn, with a note."""
    sizes = np.array([known.size or len(known.members) for known in schema.classes])
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
    status = schema.status[np.ix_(shown, shown)]
    strength = schema.probability[np.ix_(shown, shown)]
    points, outward, layered = _layout(status > 0)
    arcs = np.argwhere(status if schema.directed else np.triu(status))
    strongest = arcs[np.argsort(-strength[tuple(arcs.T)], kind="stable")[:MAX_ARCS]]

    margin = 0.8 + 0.02 * len(shown) * (not layered)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    box = np.multiply(axes.get_position().size, axes.figure.bbox.size) / axes.figure.dpi
    unit = min(90.0, 72 * float((box / (high - low)).min()))  # points for one unit of the layout
    axes.set_aspect("equal")
    axes.set_axis_off()

    crowded = len(strongest) > 20
    for source, target in strongest[::-1]:
        weight = np.sqrt(strength[source, target] / strength.max()) if schema.learned else 0.7
        if source == target:
            path = _loop(points[source], outward[source])
        else:
            start, end = points[source], points[target]
            both = schema.directed and status[target, source]
            blocked = layered and _passes_near(start, end, np.delete(points, [source, target], 0))
            bend = 0.4 if blocked else 0.2 if both else 0.0
            if not layered and len(shown) > 8:  # inwards, clear of the classes between the two
                turn = start[0] * end[1] - start[1] * end[0]
                bend = (0.45 + 0.2 * bool(both) * np.sign(source - target)) * np.sign(-turn or 1)
            path = _curve(start, end, bend)
        style: dict[str, Any] = {
            "color": colour(shown[source]) if crowded else "#222222",
            "linewidth": 0.5 + 1.2 * weight,
            "alpha": 0.35 + 0.6 * weight if crowded else 1.0,
            "mutation_scale": float(np.clip(unit / 4, 7, 13)),
        }
        dashes = "-" if status[source, target] == NECESSARY else (0, (3, 2))
        axes.add_patch(FancyArrowPatch(path=path, arrowstyle="-", linestyle=dashes, **style))
        if schema.directed:  # a head of its own, which dashes would otherwise fray
            before, tip = np.asarray(path.vertices)[-2:]
            tail = tip - 0.02 * (tip - before) / np.hypot(*(tip - before))
            head = FancyArrowPatch(tail, tip, arrowstyle="-|>", shrinkA=0, shrinkB=0, **style)
            axes.add_patch(head)

    for point, away, number in zip(points, outward, shown, strict=True):
        known, beside = schema.classes[number], []
        size = f"n={sizes[number]:,}" if sizes[number] else ""
        fits = unit * 0.75 >= 6 * len(size)
        _draw_class(axes, point, known.name[:18], size * fits, colour(number), unit)
        beside += [known.label] * (len(shown) <= 8) + [size] * (not fits)
        side = np.array([1.0, 0.0]) if layered else away
        looped = not layered and schema.status[number, number] > 0
        spot = point + side * (_RADIUS + (0.4 if looped else 0.06))
        axes.text(
            spot[0],
            spot[1],
            plain("\n".join(filter(None, beside))),
            fontsize=float(np.clip(unit / 7, 6, 9)),
            ha=("right", "center", "left")[int(np.digitize(side[0], (-0.3, 0.3)))],
            va=("top", "center", "bottom")[int(np.digitize(side[1], (-0.3, 0.3)))],
            color="#555555",
        )
    notes = [f"the {len(shown)} largest of {len(sizes):,} classes"] * (len(shown) < len(sizes))
    notes += [f"the {MAX_ARCS} strongest of {len(arcs):,} arcs"] * (len(arcs) > MAX_ARCS)
    if notes:
        note = f"Showing {' and '.join(notes)}"
        axes.text(0.5, 0, note, transform=axes.transAxes, ha="center", va="top", fontsize=8)


def _draw_class(axes: Axes, point: Points, name: str, size: str, edge: str, unit: float) -> None:
    fill = tuple(0.82 + 0.18 * np.array(to_rgb(edge)))
    axes.add_patch(Circle(tuple(point), _RADIUS, facecolor=fill, edgecolor=edge, lw=1.3, zorder=3))
    large = np.clip(unit * min(0.24, 0.75 / max(len(name), 1)), 6.5, 14)
    for text, lift, font in (
        (name, 0.06 * bool(size), large),
        (size, -0.12, np.clip(unit / 9, 6, 8)),
    ):
        x, y = point[0], point[1] + lift
        axes.text(x, y, plain(text), fontsize=font, ha="center", va="center_baseline", zorder=4)


def _layout(arcs: NDArray[np.bool_]) -> tuple[Points, Points, bool]:
    """Positions, and where each self-arc points: layers if small and acyclic, else a ring."""
    count = len(arcs)
    between = arcs & ~np.eye(count, dtype=bool)
    depth = np.zeros(count, dtype=int)
    for _ in range(count):
        depth = np.where(between, depth[:, None] + 1, 0).max(axis=0)
    if depth.max() < min(count, 5) and np.bincount(depth).max() <= 5 and count <= 12:
        points = np.zeros((count, 2))
        for level in range(depth.max() + 1):
            row = np.flatnonzero(depth == level)
            pull = points[:, 0] @ between[:, row] / np.maximum(between[:, row].sum(axis=0), 1)
            row = row[np.argsort(pull, kind="stable")]
            points[row, 0] = 1.5 * (np.arange(len(row)) - (len(row) - 1) / 2)
            points[row, 1] = -1.25 * level
        return points, np.tile([-0.87, 0.5], (count, 1)), True
    angles = np.empty(count)
    angles[_ring_order(between | between.T)] = np.pi / 2 - 2 * np.pi * np.arange(count) / count
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    return outward * (1.25 if count <= 8 else 0.9) / (2 * np.sin(np.pi / count)), outward, False


def _ring_order(linked: NDArray[np.bool_]) -> list[int]:
    """Each class is followed by the one that shares most neighbours with it."""
    near = (linked | np.eye(len(linked), dtype=bool)).astype(float)
    shared = near @ near / np.sqrt(np.outer(near.sum(axis=0), near.sum(axis=0))) + linked
    order, left = [0], list(range(1, len(linked)))
    while left:
        order.append(left.pop(int(np.argmax(shared[order[-1], left])) if len(linked) > 4 else 0))
    return order


def _passes_near(start: Points, end: Points, others: Points) -> bool:
    line = start + np.linspace(0, 1, 30)[:, None] * (end - start)
    return bool((np.linalg.norm(line[:, None] - others, axis=2) < 1.2 * _RADIUS).any())


def _curve(start: Points, end: Points, bend: float) -> Path:
    along = end - start
    length = float(np.hypot(*along))
    middle = (start + end) / 2 + bend * min(length, 2.5) / length * along[::-1] * (1, -1)
    ends = [p + (middle - p) * (_RADIUS + 0.02) / np.hypot(*(middle - p)) for p in (start, end)]
    return Path(np.array([ends[0], middle, ends[1]]), [Path.MOVETO, Path.CURVE3, Path.CURVE3])


def _loop(centre: Points, outward: Points) -> Path:
    side = outward[::-1] * (1, -1)
    reach = np.array([(0.25, -0.13), (0.75, -0.42), (0.75, 0.42), (0.25, 0.13)])
    return Path(centre + reach @ np.array([outward, side]), [Path.MOVETO, *[Path.CURVE4] * 3])
