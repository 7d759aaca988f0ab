"""Relations as matrices, sorted by class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from irm.blockmodel.posterior import BlockPosterior
from irm.errors import InputError
from irm.plots.style import colour, new_figure, plain
from irm.relations.data import Relation
from irm.relations.listing import NODE, some
from irm.relations.summary import held_masks, is_relation_domain
from irm.relations.unclustering import unclustered

MOST_PIXELS = 300
MOST_PANELS = 64
_INCHES_PER_NAME = 0.085
_INCHES_PER_CLASS_NUMBER = 0.15
_UNOBSERVED = "#c8c8c8"
_INK: Colormap = LinearSegmentedColormap.from_list("ink", ["#ffffff", "#5b9bd0", "#0b2545"])


@dataclass(frozen=True)
class _Axis:
    domain: str
    #: The nodes in drawing order, each node's pixel, and where each class begins and ends.
    order: NDArray[np.intp]
    pixel: NDArray[np.intp]
    edges: NDArray[np.intp]

    @property
    def pixels(self) -> int:
        return min(len(self.order), MOST_PIXELS)


def _axis(fit: BlockPosterior, domain: str) -> _Axis:
    classes = fit.labels[domain]
    degrees = np.zeros(len(classes))
    for relation in fit.data.relations:
        for position in np.flatnonzero(np.array(relation.domains) == domain):
            for network in relation.networks:
                degrees += np.bincount(network.cells[:, position], network.values, len(classes))
    order = np.lexsort((-degrees, classes))
    pixel = np.argsort(order) * min(len(order), MOST_PIXELS) // len(order)
    return _Axis(domain, order, pixel, np.append(0, np.bincount(classes).cumsum()))


def _image(fit: BlockPosterior, relation: Relation, axes: list[_Axis]) -> NDArray[np.float64]:
    """The mean observed value in each pixel. Positions beyond the second are averaged over."""
    shape = [axis.pixels for axis in axes]

    def tally(cells: NDArray[np.int32], amounts: Any = None) -> NDArray[np.float64]:
        pixels = np.ravel_multi_index([a.pixel[cells[:, p]] for p, a in enumerate(axes)], shape)
        total = np.bincount(pixels, amounts, math.prod(shape)).reshape(shape)
        if relation.directed:
            return total.astype(np.float64)
        own = cells[:, 0] == cells[:, 1]
        self_links = np.bincount(pixels[own], None if amounts is None else amounts[own], total.size)
        return total + total.T - self_links.reshape(shape)

    sums, observed = np.zeros(shape), np.zeros(shape)
    for network in relation.networks:
        sums += tally(network.cells, network.values)
        if network.unlisted == "missing":
            observed += tally(network.cells)
            continue
        held = held_masks(fit.data, relation, network)
        ends = [np.bincount(a.pixel, mask, a.pixels) for a, mask in zip(axes, held, strict=False)]
        grid = ends[0] if len(ends) == 1 else np.outer(*ends)
        observed += grid * math.prod(float(m.sum()) for m in held[2:]) - tally(network.missing)
    return np.atleast_2d(np.divide(sums, observed, np.full(shape, np.nan), where=observed > 0))


def _without_wild(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """One wild cell would leave all the others a single colour. It takes the last colour."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    span = (high - low) or np.inf
    return values[(low - span <= values) & (values <= high + span)]


def draw_matrix(
    fit: BlockPosterior,
    relation: Relation,
    axes: Axes,
    inches: float,
    sorted_axes: dict[str, _Axis] | None = None,
) -> None:
    """`inches` is the room for the longer side, which decides what can be labelled."""
    known = {} if sorted_axes is None else sorted_axes
    for domain in set(relation.domains[:2]) - set(known):
        known[domain] = _axis(fit, domain)
    sides = [known[domain] for domain in relation.domains[:2]]
    image, longest = _image(fit, relation, sides), max(len(side.order) for side in sides)
    rows, columns = (len(side.order) for side in sides) if len(sides) == 2 else (1, longest)
    values = image[np.isfinite(image)]
    top, palette = float(values.max(initial=0.0)) or 1.0, _INK
    norm = Normalize(0.0, top)
    if relation.likelihood == "normal" and len(values):
        values = _without_wild(values)
        reach = float(np.abs(values).max())
        signed = values.min() < 0 < values.max()
        norm = Normalize(-reach, reach) if signed else Normalize(values.min(), values.max())
        palette = colormaps["RdBu_r"] if signed else _INK
    elif values.any() and top > 20 * values[values > 0].min():
        floor = float(values[values > 0].min()) / 2
        norm, image = LogNorm(floor, top), np.where(image == 0, floor, image)
    elif longest > MOST_PIXELS:
        norm = PowerNorm(0.5, 0.0, top)  # or a lone link in a pixel would fade
    shown = axes.imshow(
        image,
        palette.with_extremes(bad=_UNOBSERVED),
        norm,
        aspect="equal" if 1 / 4 < rows / columns < 4 or longest < 150 else "auto",
        interpolation="nearest",
        extent=(0, columns, rows, 0),
    )
    if len(np.unique(values)) > 2 and (inches > 3 or relation.likelihood != "bernoulli"):
        ends = "both" if len(values) < np.isfinite(image).sum() else "neither"
        bar = axes.figure.colorbar(shown, ax=axes, shrink=0.55, aspect=28, pad=0.07, extend=ends)
        bar.set_label("share linked" if relation.likelihood == "bernoulli" else "value", fontsize=8)
        bar.ax.tick_params(labelsize=7)
    axes.set(xticks=[], yticks=[])
    for side, across in zip(sides[::-1], (True, False), strict=False):
        _mark(fit, axes, side, across, inches / longest, inches > 3)


def _mark(
    fit: BlockPosterior, axes: Axes, side: _Axis, across: bool, per_node: float, roomy: bool
) -> None:
    """Class boundaries, then class numbers and node names where they fit."""
    sizes, nodes = np.diff(side.edges), len(side.order)
    per_node = per_node if axes.get_aspect() != "auto" else 5 / nodes
    borders = side.edges[1:-1][sizes[:-1] * per_node > (0.07 if len(sizes) > 40 else 0.025)]
    lines, spanning = (
        (axes.vlines, axes.get_xaxis_transform())
        if across
        else (axes.hlines, axes.get_yaxis_transform())
    )
    width = 0.6 if roomy and len(borders) < 25 else 0.3
    lines(borders, 0, 1, transform=spanning, color=colour(1), linewidth=width, alpha=0.8)
    if not roomy:
        return
    numbers = axes.xaxis if across else axes.yaxis
    if per_node >= _INCHES_PER_NAME:
        names = [_short(name) for name in fit.data.domains[side.domain][side.order]]
        size = min(9.0, 66 * per_node)
        upright = across and max(map(len, names)) > 2
        numbers.set_ticks(np.arange(nodes) + 0.5, names, fontsize=size, rotation=90 * upright)
        numbers.set_tick_params(length=0, pad=2)
        second = axes.secondary_xaxis("top") if across else axes.secondary_yaxis("right")
        numbers = second.xaxis if across else second.yaxis
    else:
        numbers.set_label_text("class" if side.domain == NODE else f"{plain(side.domain)} class")
    places, labelled = side.edges[:-1] + sizes / 2, [0]
    for k in range(1, len(sizes)):
        # Side by side, numbers need room for their digits and a gap.
        room = _INCHES_PER_CLASS_NUMBER * ((len(str(k + 1)) + 1) / 2 if across else 1)
        if (places[k] - places[labelled[-1]]) * per_node >= room:
            labelled.append(k)
    numbers.set_ticks(places[labelled], [str(k + 1) for k in labelled], fontsize=8, color=colour(1))
    numbers.set_tick_params(length=0, pad=3)


def _short(name: str) -> str:
    return plain(name if len(name) <= 24 else name[:23] + "…")


def plot_matrices(fit: BlockPosterior, names: Sequence[str] | None = None) -> Figure:
    """One panel for each relation. Clustered relations stand in the order of their classes."""
    relations = {relation.name: relation for relation in unclustered(fit.data)}
    kinds = {
        name: int(k) + 1
        for domain in filter(is_relation_domain, fit.data.domains)
        for name, k in zip(fit.data.domains[domain], fit.labels[domain], strict=True)
    }
    names = [names] if isinstance(names, str) else names
    for name in names or ():
        if name not in relations:
            raise InputError(f"There is no relation {name!r}, only {some(relations, 10)}.")
    chosen = [relations[name] for name in names or sorted(relations, key=lambda r: kinds.get(r, 0))]
    families: dict[tuple[str, ...], list[Relation]] = {}
    for relation in chosen[:MOST_PANELS]:
        families.setdefault(relation.domains[:2], []).append(relation)

    grids = [_grid(fit, family) for family in families.values()]
    figure = new_figure(max(grid[3] for grid in grids), sum(grid[4] for grid in grids))
    parts = figure.subfigures(len(grids), squeeze=False, height_ratios=[g[4] for g in grids])
    sorted_axes: dict[str, _Axis] = {}
    for part, family, (rows, columns, inches, _, _) in zip(
        parts[:, 0], families.values(), grids, strict=True
    ):
        for place, relation in enumerate(family, 1):
            axes = part.add_subplot(rows, columns, place)
            draw_matrix(fit, relation, axes, inches, sorted_axes)
            if len(relations) > 1:
                kind = f"\n(class {kinds[relation.name]})" if relation.name in kinds else ""
                axes.set_title(_short(relation.name) + kind, fontsize=min(11.0, 5.2 * inches))
    if len(chosen) > MOST_PANELS:
        figure.suptitle(f"The first {MOST_PANELS} of {len(chosen):,} relations", fontsize=10)
    return figure


def _grid(fit: BlockPosterior, family: list[Relation]) -> tuple[int, int, float, float, float]:
    """Rows and columns of panels, the longer side of each, and the width and height of all."""
    sizes = [1, *(len(fit.data.domains[domain]) for domain in family[0].domains[:2])][-2:]
    flat = sizes[1] > 3 * sizes[0]
    columns = 1 if flat else min(len(family), 8, math.ceil(math.sqrt(1.3 * len(family))))
    rows = math.ceil(len(family) / columns)
    if len(family) == 1 or flat:
        named = max(sizes) * _INCHES_PER_NAME <= 10.5
        inches = min(10.5, max(3.5, 0.13 * max(sizes))) if named else 6.5
    else:
        inches = min(3.8, 10.5 / columns)
    height, width = (
        inches * max(size / max(sizes), 0.0 if max(sizes) < 150 else 0.5) for size in sizes
    )
    margin = (2.0 if flat else 1.5) if inches > 3 else 0.4
    return (
        rows,
        columns,
        inches,
        columns * (width + margin / (1 if inches > 3 else 3)),
        rows * (height + margin),
    )
