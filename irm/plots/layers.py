"""Nodes in rows, with a lane through every row for each arc that passes it (Sugiyama's method)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from irm.arrays import Floats
from irm.plots.arcs import bent, crossed
from irm.plots.diagram import Points

Arc = tuple[int, int]
LANE, _GAP = 2.0, 4.0
_SWEEPS = 8


@dataclass(frozen=True)
class Placed:
    centres: Points
    #: One for each arc, from centre to centre.
    paths: list[Points]


def forward_order(weights: Floats) -> list[int]:
    """An order in which little weight points backwards, and none if there is no cycle."""
    left, first, last = list(range(len(weights))), [], []
    while left:
        among = weights[np.ix_(left, left)]
        out, into = among.sum(axis=1) - among.diagonal(), among.sum(axis=0) - among.diagonal()
        if into.min() > 0 and out.min() <= 0:
            last.append(left.pop(int(out.argmin())))
        else:
            first.append(left.pop(int(into.argmin() if into.min() <= 0 else (out - into).argmax())))
    return first + last[::-1]


def generations(nodes: Sequence[int], arcs: Sequence[Arc]) -> list[list[int]]:
    """Rows of `nodes`, by the arcs that follow their order. One without causes stands just above
    its first effect."""
    place = {node: number for number, node in enumerate(nodes)}
    forward = sorted(
        (place[a], place[b]) for a, b in arcs if a in place and place.get(b, -1) > place[a]
    )
    depth = [0] * len(nodes)
    for source, target in forward:
        depth[target] = max(depth[target], depth[source] + 1)
    lowest: dict[int, int] = {}
    for source, target in forward:
        if depth[source] == 0:
            lowest[source] = min(lowest.get(source, len(nodes)), depth[target] - 1)
    depth = [lowest.get(number, own) for number, own in enumerate(depth)]
    return [
        [n for n, own in zip(nodes, depth, strict=True) if own == d] for d in sorted(set(depth))
    ]


def wrapped(
    rows: list[list[int]], widths: Points, most: float, lines: float = np.inf
) -> list[list[int]]:
    """A row that is too wide becomes several. If that makes more than `lines`, the nodes run on
    from line to line instead, so that a cause may stand beside its effect."""
    widths = widths + 2 * _GAP
    parts = [min(len(row), int(np.ceil(widths[row].sum() / most))) for row in rows]
    if sum(parts) <= lines:
        return [row[n::count] for row, count in zip(rows, parts, strict=True) for n in range(count)]
    nodes = np.concatenate(rows)
    middles = widths[nodes].cumsum() - widths[nodes] / 2
    line = middles // (widths.sum() / max(lines, np.ceil(widths.sum() / most)))
    return [nodes[line == number].tolist() for number in np.unique(line)]


def lay_out_rows(
    rows: list[list[int]],
    reach: Points,
    arcs: Sequence[Arc],
    room: Points,
    least_gap: float,
    lane: float = LANE,
    most_gap: float = np.inf,
) -> Placed:
    """`reach` is each node's box about its centre. The rows spread to fill `room`, if they can.

    `lane` is the room on each side of an arc that passes a row. `most_gap` overrules `least_gap`.
    """
    level = {node: number for number, row in enumerate(rows) for node in row}
    rows, chains, slots = [list(row) for row in rows], [], len(reach)
    for source, target in arcs:
        step = 1 if level[target] > level[source] else -1
        passed = range(level[source] + step, level[target], step)
        chains.append([source, *range(slots, slots + len(passed)), target])
        for number in passed:
            rows[number].append(slots)
            slots += 1
    sides = np.tile([-lane, lane], (slots, 1))
    sides[: len(reach)] = reach[:, :, 0] + (-_GAP, _GAP)
    x = _across(rows, sides, chains, float(room[0]))

    half = np.array([np.abs(reach[[n for n in row if n < len(reach)], :, 1]).max() for row in rows])
    width = float((x + sides[:, 1]).max() - (x + sides[:, 0]).min())
    wanted = (room[1] * max(1.0, width / room[0]) - 2 * half.sum()) / max(len(rows) - 1, 1)
    gap = min(float(np.clip(wanted, least_gap, max(2 * least_gap, width / 3))), most_gap)
    y = np.empty(slots)
    heights = -np.cumsum([0, *(half[:-1] + half[1:] + gap)])
    bands = np.empty(slots)
    for row, height, own in zip(rows, heights, half, strict=True):
        y[row], bands[row] = height, own + 3
    points = np.column_stack([x, y])
    boxes, both = points[: len(reach), None] + reach, set(arcs)
    paths = []
    for chain in chains:
        ends = [chain[0], chain[-1]]
        others, twinned = np.delete(boxes, ends, axis=0), (chain[-1], chain[0]) in both
        *nicer, sure = _routes(points[chain], bands[chain], gap, twinned)
        paths.append(next((path for path in nicer if not crossed(path, others).any()), sure))
    return Placed(points[: len(reach)], paths)


def _across(rows: list[list[int]], sides: Points, chains: list[list[int]], room: float) -> Points:
    """Each row is sorted by where its neighbours are, and moves towards them as far as it can."""
    from scipy.optimize import isotonic_regression
    from scipy.sparse import csr_array

    widths = sides[:, 1] - sides[:, 0]
    widest = max(widths[row].sum() for row in rows)
    spare = float(np.clip((room - widest) / max(map(len, rows)), 0, 26))
    sides = sides + np.multiply.outer(np.where(widths > 2 * LANE, 1, 0.3), (-spare / 2, spare / 2))
    widths = sides[:, 1] - sides[:, 0]
    limit = max(room, *(widths[row].sum() for row in rows))
    pairs = np.array([pair for chain in chains for pair in pairwise(chain)], int).reshape(-1, 2)
    linked = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(sides),) * 2)
    linked = linked + linked.T
    degree, x = linked.sum(axis=1), np.zeros(len(sides))
    for sweep in range(-1, 2 * _SWEEPS):
        for row in rows[:: 1 if sweep % 2 else -1]:
            pull = ((linked @ x)[row] + 0.01 * x[row]) / (degree[row] + 0.01) * (sweep >= 0)
            if 0 <= sweep < _SWEEPS:
                order = np.argsort(pull, kind="stable")
                row[:], pull = np.array(row)[order].tolist(), pull[order]
            packed = widths[row].cumsum() - sides[row, 1]
            slack = isotonic_regression(pull - packed, weights=degree[row] + 0.1).x
            x[row] = packed + np.clip(slack, -limit / 2, limit / 2 - widths[row].sum())
    return x


def _routes(points: Points, bands: Points, gap: float, twinned: bool) -> Iterator[Points]:
    """The plainest first. The last keeps to its lanes and the gaps between rows, so it is clear."""
    start, end = points[0], points[-1]
    length = float(np.hypot(*(end - start)))
    yield bent(start, end, min(0.14, 9 / length) * twinned)
    steps = np.linspace(0, 1, 13)
    eased = (1 - np.cos(np.pi * steps)) / 2
    if start[1] == end[1]:
        side = 1 if start[0] < end[0] else -1
        yield from (bent(start, end, -share) for share in (0.25, 0.4) if share * length < gap)
        lift = bands[0] + min(0.8 * gap, 0.25 * length) * np.sin(np.pi * steps)
        arch = np.column_stack([start[0] + (end[0] - start[0]) * eased, start[1] + side * lift])
        yield np.vstack([start, arch, end])
        return
    down = np.sign(end[1] - start[1])
    if len(points) > 2:
        from scipy.interpolate import PchipInterpolator

        along = np.linspace(0, abs(end[1] - start[1]), 8 * len(points))
        across = PchipInterpolator(np.abs(points[:, 1] - start[1]), points[:, 0])(along)
        yield np.column_stack([across, start[1] + down * along])
    parts = [start]
    for (upper, above), (lower, below) in pairwise(zip(points, bands, strict=True)):
        leaves, enters = upper[1] + down * above, lower[1] - down * below
        across = upper[0] + (lower[0] - upper[0]) * eased + 1.5 * down * twinned
        parts.append(np.column_stack([across, leaves + (enters - leaves) * steps]))
    yield np.vstack([*parts, end])
