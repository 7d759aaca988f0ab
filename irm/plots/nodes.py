"""The network itself, coloured by class or by an attribute."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import EllipseCollection
from matplotlib.colors import to_hex, to_rgba_array
from numpy.typing import NDArray

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.tree.traits import is_quantity
from irm.errors import InputError
from irm.plots.captions import captions_of
from irm.plots.diagram import Diagram, Points, noted, shortened, width_of, with_key
from irm.plots.forces import by_forces, filling, separated
from irm.plots.style import COLOURS, colour
from irm.relations.attributes import attribute_named
from irm.relations.data import Relation
from irm.tables.grid import text_of

#: Up to so many nodes are placed one by one. More stand in at most so many discs, by class.
_MOST_BODIES = 500
_MOST_NODES, _MOST_LINKS, _MOST_NAMES = 30_000, 20_000, 40
_ROOM = np.array([620.0, 480.0])
_UNKNOWN = "#d0d0d0"
Key = list[tuple[str, dict[str, Any]]]


def nodes_diagram(
    fit: TreePosterior, relation: Relation, cuts: dict[str, Cut], attribute: str | None
) -> Diagram:
    domains = list(dict.fromkeys(relation.domains))
    counts = [len(fit.data.domains[domain]) for domain in domains]
    cells = [n.cells if n.values is None else n.cells[n.values != 0] for n in relation.networks]
    rng, links = np.random.default_rng(0), sum(map(len, cells))
    ends = np.concatenate([own[:: 1 + links // 1_000_000] for own in cells]) + (0, sum(counts[:-1]))
    degree = np.concatenate([fit.degrees[domain] for domain in domains])
    radii = np.clip((degree / max(degree.mean(), 1e-9)) ** 0.3, 0.6, 3) * min(
        6, 58 / len(degree) ** 0.47
    )
    points = _positions(fit, domains, ends, degree, radii)
    shades, key = (
        _by_class(fit, cuts, domains)
        if attribute is None
        else _by_attribute(fit, domains, attribute)
    )

    diagram = Diagram()
    drawn = ends[rng.permutation(len(ends))[:_MOST_LINKS]]
    many = len(drawn) > 2000
    opacity = float(np.clip(9 / max(len(drawn), 1) ** 0.5, 0.05, 0.5))
    diagram.lines(points[drawn], colors="#444444", alpha=opacity, linewidths=0.5, rasterized=many)
    shown = rng.permutation(len(points))[:_MOST_NODES]
    sizes = 2 * radii[shown]

    def dots(axes: Any) -> EllipseCollection:
        style = {
            "facecolors": shades[shown],
            "linewidths": 0,
            "zorder": 3,
            "rasterized": len(shown) > 600,
        }
        return EllipseCollection(sizes, sizes, 0, units="xy", offsets=points[shown], **style)

    diagram.put(dots, [points.min(axis=0) - radii.max(), points.max(axis=0) + radii.max()])
    names = np.concatenate([fit.data.domains[domain].to_numpy(object) for domain in domains])
    _name_some(diagram, names, points, radii, degree)
    notes = [f"{len(shown):,} of {len(points):,} nodes"] * (len(shown) < len(points))
    notes += [f"{len(drawn):,} of {links:,} links"] * (len(drawn) < links)
    return with_key(noted(diagram, f"Showing {' and '.join(notes)}") if notes else diagram, key)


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
    numbers: list[Any] = []
    key: list[Any] = []
    for domain in domains:
        numbers.append(len(key) + cuts[domain].labels)
        for caption in captions_of(fit, domain, cuts[domain]):
            key.append(
                _swatch(f"{caption.mark}: {caption.name or caption.lines[0]}", colour(len(key)))
            )
    shades = to_rgba_array(COLOURS)[np.concatenate(numbers) % len(COLOURS)]
    return shades, key if len(key) <= 2 * len(COLOURS) else []


def _by_attribute(fit: TreePosterior, domains: list[str], name: str) -> tuple[Points, Key]:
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
        shades[given] = ramp(numbers.rank(pct=True).to_numpy())
        marks = numbers.quantile(np.linspace(0, 1, 5), interpolation="nearest").items()
        key = [_swatch(f"{name} {value:.4g}", to_hex(ramp(share))) for share, value in marks]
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
        text, at = shortened(names[node], 7, 110), points[node] + (0, radii[node] + 5)
        box = at + np.outer((-1, 1), (width_of(text, 7) / 2 + 1, 5))
        mere_number = len(names) > 150 and text.isdigit()
        if (
            not mere_number
            and not ((box[0] < taken[:, 1]) & (box[1] > taken[:, 0])).all(axis=1).any()
        ):
            diagram.text(at, text, 7, bbox=behind)
            taken = np.append(taken, [box], axis=0)
