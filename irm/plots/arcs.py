"""Arcs that keep clear of nodes. A path is a row of points, and a box two opposite corners."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irm.arrays import Bools
from irm.plots.diagram import DASHED, DOTTED, Diagram, Points

#: The least space between an arc and a node that it passes.
CLEARANCE = 2.0
_STEPS = np.linspace(0, 1, 25)[:, None]


def crossed(path: Points, boxes: Points) -> Bools:
    """Which boxes the path comes too close to."""
    low, high = boxes[:, 0] - CLEARANCE, boxes[:, 1] + CLEARANCE
    near = (low <= path.max(axis=0)).all(axis=1) & (high >= path.min(axis=0)).all(axis=1)
    start, step = path[:-1, None], np.diff(path, axis=0)[:, None]
    step = np.where(step == 0, 1e-9, step)
    first, second = (low[near] - start) / step, (high[near] - start) / step
    enters, leaves = np.minimum(first, second).max(axis=2), np.maximum(first, second).min(axis=2)
    near[near] = (np.maximum(enters, 0) <= np.minimum(leaves, 1)).any(axis=0)
    return near


def bent(start: Points, end: Points, first: float, second: float | None = None) -> Points:
    """A curve that swings to its right by these shares of its length, early and late."""
    if not first and not second:
        return np.array([start, end])
    along = end - start
    right = along[::-1] * (1, -1)
    early = start + along / 3 + first * right
    late = end - along / 3 + (first if second is None else second) * right
    return _bezier(start, early, late, end)


def _bezier(*controls: Points) -> Points:
    weights = [(1 - _STEPS) ** (3 - n) * _STEPS**n * (1, 3, 3, 1)[n] for n in range(4)]
    return np.sum([w * point for w, point in zip(weights, controls, strict=True)], axis=0)


def loop(centre: Points, radius: float, outward: Points, reach: float) -> Points:
    """From a circle back to it: most of a ring that sticks out by `reach`."""
    own = 0.62 * reach
    angles = np.arctan2(*outward[::-1]) + np.linspace(-np.pi, np.pi, 49)
    ring = (
        centre
        + outward * (radius + reach - own)
        + own * np.column_stack([np.cos(angles), np.sin(angles)])
    )
    return ring


def trimmed(path: Points, *inside: Callable[[Points], bool]) -> Points:
    """Without the parts in its first node and in its last."""
    for within in inside:
        first = next((n for n, point in enumerate(path) if not within(point)), len(path) - 1)
        if first:
            inner, outer = path[first - 1], path[first]
            for _ in range(10):
                middle = (inner + outer) / 2
                inner, outer = (middle, outer) if within(middle) else (inner, middle)
            path = np.vstack([outer, path[first:]])
        path = path[::-1]
    return path


def in_circle(centre: Points, radius: float) -> Callable[[Points], bool]:
    return lambda point: bool(np.hypot(*(point - centre)) < radius + 1)


def in_box(box: Points) -> Callable[[Points], bool]:
    return lambda point: bool((box[0] - 1 < point).all() and (point < box[1] + 1).all())


def draw_arcs(
    diagram: Diagram,
    paths: Sequence[Points],
    colours: Sequence[Any],
    widths: Sequence[float],
    directed: bool,
    broken: Sequence[int] = (0,),
    head: float = 5.0,
) -> None:
    """`broken` is 0 for a solid line, 1 for a dashed one and 2 for a dotted one."""
    shafts, heads = list(paths), []
    for number, path in enumerate(paths if directed else ()):
        tip, length = path[-1], head + 1.1 * widths[number]
        shafts[number] = trimmed(path[::-1], in_circle(tip, length - 2))
        back = shafts[number][-1] - tip
        back *= length / max(float(np.hypot(*back)), 1e-9)
        across = 0.38 * back[::-1] * (1, -1)
        heads.append(np.array([tip, tip + back + across, tip + back - across]))
    dashes = [("-", *DASHED, *DOTTED)[own] for own in broken or [0]]
    diagram.lines(
        shafts, colors=colours, linewidths=widths, linestyles=dashes, zorder=2, gid="arcs"
    )
    diagram.polygons(heads, facecolors=colours, linewidths=0, zorder=2)
