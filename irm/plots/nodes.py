"""The network itself, coloured by class or by an attribute."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import EllipseCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.tree.traits import is_quantity
from irm.errors import InputError
from irm.plots.captions import are_bare_ids, captions_of, look_of
from irm.plots.diagram import WIDEST, Diagram, Points, noted, shortened, width_of, with_key
from irm.plots.forces import by_forces, filling, separated
from irm.plots.style import COLOURS, colour
from irm.relations.attributes import attribute_named
from irm.relations.data import Relation
from irm.tables.grid import text_of

#: Up to so many nodes are placed one by one. More stand in at most so many discs, by class.
_MOST_BODIES = 500
_MOST_NODES, _MOST_LINKS, _MOST_NAMES = 30_000, 20_000, 40
_ROOM = np.array([400.0, 400.0])
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_MOST_OUTLINES = 2000
_UNKNOWN, _LINK = "#d0d0d0", "#444444"
Key = list[tuple[str, dict[str, Any]]]


def nodes_diagrams(
    fit: TreePosterior,
    relations: Sequence[Relation],
    levels: Sequence[dict[str, Cut]],
    attribute: str | None = None,
) -> list[Diagram]:
    """One for each level, with the nodes in the same places. It has every relation's links."""
    domains = list(dict.fromkeys(relations[0].domains))
    counts = [len(fit.data.domains[domain]) for domain in domains]
    networks = [network for relation in relations for network in relation.networks]
    cells = [n.cells if n.values is None else n.cells[n.values != 0] for n in networks]
    rng, links = np.random.default_rng(0), sum(map(len, cells))
    ends = np.concatenate([own[:: 1 + links // 1_000_000] for own in cells]) + (0, sum(counts[:-1]))
    degree = np.concatenate([fit.degrees[domain] for domain in domains])
    radii = np.clip((degree / max(degree.mean(), 1e-9)) ** 0.3, 0.6, 3) * min(
        5, 42 / len(degree) ** 0.47
    )
    points = _positions(fit, domains, ends, degree, radii)
    # Discs that were pushed apart may have left the page.
    shrink = min(1.0, (WIDEST - 50) / (np.ptp(points[:, 0]) + 2 * radii.max()))
    points, radii = points * shrink, radii * shrink
    drawn = ends[rng.permutation(len(ends))[:_MOST_LINKS]]
    shown = rng.permutation(len(points))[:_MOST_NODES]
    squares = np.repeat([look_of(fit, domain).square for domain in domains], counts)
    names = np.concatenate([fit.data.domains[domain].to_numpy(object) for domain in domains])
    notes = [f"{len(shown):,} of {len(points):,} nodes"] * (len(shown) < len(points))
    notes += [f"{len(drawn):,} of {links:,} links"] * (len(drawn) < links)
    opacity, diagrams = float(np.clip(7 / max(len(drawn), 1) ** 0.5, 0.04, 0.5)), []
    for cuts in levels:
        shades, key = (
            _by_class(fit, cuts, domains)
            if attribute is None
            else by_attribute(fit, domains, attribute)
        )
        diagram = Diagram()
        if len(drawn) > _MOST_OUTLINES:
            diagram.lines(
                points[drawn], colors=_LINK, alpha=opacity, linewidths=0.5, rasterized=True
            )
            # Anything drawn between them keeps the links' bitmap apart from the nodes'.
            diagram.lines([points[[0, 0]]], linewidths=0, zorder=2.5)
        elif len(drawn):  # as one path, which takes a tenth of the room in a file
            path = Path(points[drawn].reshape(-1, 2), [Path.MOVETO, Path.LINETO] * len(drawn))
            diagram.patch(PathPatch(path, fill=False, edgecolor=_LINK, alpha=opacity, lw=0.5))
        style = {"linewidths": 0, "zorder": 3, "rasterized": len(shown) > 600}
        round_, square = shown[~squares[shown]], shown[squares[shown]]
        corners = points[square, None] + 0.89 * radii[square, None, None] * _SQUARE
        diagram.polygons(list(corners), facecolors=shades[square], **style)
        diagram.put(
            _dots(points[round_], radii[round_], facecolors=shades[round_], **style),
            [points.min(axis=0) - radii.max(), points.max(axis=0) + radii.max()],
        )
        _name_some(diagram, names, points, radii, degree)
        if len(domains) == 2 and squares[0] != squares[-1]:
            round_first = domains[:: -1 if squares[0] else 1]
            noted(diagram, shortened("Circles: {}. Squares: {}.".format(*round_first), 8, 400))
        if len(relations) > 1:
            noted(diagram, f"A line is a link in any of {len(relations):,} relations")
        if notes:
            noted(diagram, f"Showing {' and '.join(notes)}")
        diagrams.append(with_key(diagram, key))
    # With one width, and heights that differ by whole pixels, the levels share the links' bitmap.
    half = max(diagram.size[0] for diagram in diagrams) / 2
    for diagram in diagrams:
        middle = (diagram.low[0] + diagram.high[0]) / 2
        diagram.low = np.array(
            [middle - half, diagram.high[1] - 12 * np.ceil(diagram.size[1] / 12)]
        )
        diagram.high[0] = middle + half
    return diagrams


def _dots(points: Points, radii: Points, **style: Any) -> Callable[[Any], EllipseCollection]:
    return lambda _: EllipseCollection(2 * radii, 2 * radii, 0, units="xy", offsets=points, **style)


def _positions(
    fit: TreePosterior, domains: list[str], ends: NDArray[Any], degree: Points, radii: Points
) -> Points:
    bodies, turns, first = [], [], 0
    for tree in (fit.trees[domain] for domain in domains):
        cut = tree.cut(min(tree.joins.leaves, _MOST_BODIES // len(domains)))
        alone = len(degree) <= _MOST_BODIES
        turn = cut.spans.mean(axis=1) / len(cut.labels)
        bodies.append(first + (np.arange(len(cut.labels)) if alone else cut.labels))
        turns.append(turn[cut.labels] if alone else turn)
        first += len(turns[-1])
    body, angles = np.concatenate(bodies), 2 * np.pi * np.concatenate(turns)
    links = np.bincount(body[ends[:, 0]] * first + body[ends[:, 1]], minlength=first**2)
    start = np.column_stack([np.cos(angles), np.sin(angles)])
    start += np.random.default_rng(0).normal(0, 0.2, start.shape)
    areas = (radii + 0.25 * radii.mean()) ** 2
    discs = 1.15 * np.sqrt(np.bincount(body, areas))
    centres = separated(
        filling(by_forces(links.reshape(first, first).astype(float), start), _ROOM), discs
    )
    # In a disc the members spiral outwards like a sunflower's seeds, the best linked first.
    order = np.lexsort((-degree, body))
    before = areas[order].cumsum() - areas[order]
    before -= before[np.searchsorted(body[order], body[order])]
    spiral = 1.15 * np.sqrt(before) * np.exp(2.39996j * np.arange(len(order)))
    points = centres[body]
    points[order] += np.column_stack([spiral.real, spiral.imag])
    return points


def _swatch(text: str, shade: str) -> tuple[str, dict[str, Any]]:
    return text, {"facecolors": shade, "linewidths": 0}


def _by_class(fit: TreePosterior, cuts: dict[str, Cut], domains: list[str]) -> tuple[Points, Key]:
    shades, key = [], []
    for domain in domains:
        palette, cut = to_rgba_array(list(look_of(fit, domain).palette)), cuts[domain]
        shades.append(palette[cut.labels % len(palette)])
        for caption in captions_of(fit, domain, cut) if len(cut) <= 2 * len(COLOURS) else ():
            about = caption.name or next(iter(caption.lines), f"n = {caption.size:,}")
            key.append(_swatch(f"{caption.mark}: {about}", caption.colour))
    return np.concatenate(shades), key


def by_attribute(fit: TreePosterior, domains: list[str], name: str) -> tuple[Points, Key]:
    """Each node's colour, and their key."""
    known = attribute_named(fit.data, name)
    if not known.keys() & set(domains):
        raise InputError(f"The nodes of this relation have no attribute {name!r}.")
    blank = pd.Series(dtype=object)
    values = pd.concat(
        [known.get(d, blank).reindex(fit.data.domains[d]).astype(object) for d in domains]
    )
    given = values.notna().to_numpy()
    shades = np.tile(to_rgba_array(_UNKNOWN), (len(values), 1))
    if is_quantity(values[given]):
        numbers, ramp = values[given].astype(float), colormaps["viridis"]
        ranks = numbers.rank(pct=True).to_numpy()
        shades[given], rank_of = ramp(ranks), dict(zip(numbers, ranks, strict=True))
        marks = numbers.quantile(np.linspace(0, 1, 5), interpolation="nearest").unique()
        marks = sorted(rank_of) if len(rank_of) <= 7 else marks
        key = [
            _swatch(f"{name} {value:.4g}", to_hex(ramp(float(rank_of[value])))) for value in marks
        ]
    else:
        common = values.value_counts().index[: len(COLOURS)]
        number = common.get_indexer(values)
        given = number >= 0
        shades[given] = to_rgba_array(COLOURS)[number[given]]
        key = [_swatch(f"{name}: {text_of(value)}", colour(n)) for n, value in enumerate(common)]
    return shades, key + [_swatch("other or unknown", _UNKNOWN)] * (not given.all())


def _name_some(
    diagram: Diagram, names: NDArray[Any], points: Points, radii: Points, degree: Points
) -> None:
    """The best linked, as long as their names keep clear of each other."""
    taken = np.empty((0, 2, 2))
    behind = {"boxstyle": "round,pad=0.1", "facecolor": "white", "alpha": 0.7, "linewidth": 0}
    for node in np.argsort(-degree, kind="stable")[: _MOST_NAMES if len(names) < 150 else 20]:
        text, at = shortened(names[node], 7, 90), points[node] + (0, radii[node] + 5)
        box = at + np.outer((-1, 1), (width_of(text, 7) / 2 + 1, 5))
        mere_number = len(names) > 150 and are_bare_ids([text])
        if (
            not mere_number
            and not ((box[0] < taken[:, 1]) & (box[1] > taken[:, 0])).all(axis=1).any()
        ):
            diagram.text(at, text, 7, bbox=behind)
            taken = np.append(taken, [box], axis=0)
