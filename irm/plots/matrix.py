"""Relations as matrices in the order of the tree, with the tree beside them."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.plots.captions import captions_of
from irm.plots.diagram import GREY, Diagram, Points, noted, shortened, stacked, width_of
from irm.plots.pixels import Shading, node_order, pixels_of, shading
from irm.plots.style import colour, tint
from irm.relations.data import Relation
from irm.relations.listing import some
from irm.relations.summary import is_relation_domain
from irm.relations.unclustering import unclustered

MOST_PANELS = 64
#: In points: the least height of a name, and the widest picture.
_NAME, _WIDEST = 5.6, 780.0
_STRIP, _TREE = 13.0, 46.0
_MOST_CAPTIONS = 30
#: More classes than this are too thin to tell apart, and as outlines would swell the file.
_MOST_OUTLINES = 250


@dataclass(frozen=True)
class _Side:
    """The rows or the columns. Points are given as (along the side, away from the matrix)."""

    domain: str
    cut: Cut
    length: float
    across: bool
    #: The colour of the first class.
    shade: int

    @property
    def unit(self) -> float:
        return self.length / len(self.cut.labels)

    def at(self, along: object, away: object) -> Points:
        """On the top or the left. The matrix has its upper left corner at 0."""
        along, away = np.broadcast_arrays(np.asarray(along, float), np.asarray(away, float))
        return np.stack((along, away) if self.across else (-away, -along), axis=-1)

    def write(
        self, diagram: Diagram, along: float, away: float, text: str, size: float, **style: object
    ) -> None:
        """On the bottom or the right, so far from the top or the left."""
        ha, va = ("center", "top") if self.across else ("left", "center")
        diagram.text(self.at(along, -away), text, size, ha, va, self.across, **style)


class Matrices:
    """Draws any of a fit's relations at one level."""

    def __init__(self, fit: TreePosterior, cuts: Mapping[str, Cut]) -> None:
        self.fit, self.cuts = fit, cuts
        self.orders = {domain: node_order(fit, domain) for domain in cuts}
        self.pixels = {domain: pixels_of(order) for domain, order in self.orders.items()}
        self._shadings: dict[str, Shading] = {}

    def at(self, cuts: Mapping[str, Cut]) -> "Matrices":
        """At another level, where the cells and their order are the same."""
        other = copy(self)
        other.cuts = cuts
        return other

    def _sides(self, relation: Relation, longer: float) -> list[_Side]:
        """The columns first. A relation of one position has no rows."""
        domains = relation.domains[:2]
        counts = np.array([len(self.orders[domain]) for domain in domains])
        lengths = longer * counts / counts.max()
        if longer / counts.max() < _NAME:
            lengths = np.maximum(lengths, np.minimum(longer / 2, 12 * counts))
        shades = [0, len(self.cuts[domains[0]]) * (len(set(domains)) > 1)]
        return [
            _Side(domain, self.cuts[domain], float(lengths[p]), p == len(domains) - 1, shades[p])
            for p, domain in enumerate(domains)
        ][::-1]

    def _grid(self, relation: Relation, sides: list[_Side]) -> tuple[Diagram, Shading, Points]:
        if relation.name not in self._shadings:
            self._shadings[relation.name] = shading(self.fit, relation, self.pixels)
        shaded, diagram = self._shadings[relation.name], Diagram()
        size = np.array([sides[0].length, sides[1].length if len(sides) > 1 else 14])
        diagram.image(shaded.colours, (0, -size[1]), (size[0], 0))
        for side, depth in zip(sides, size[::-1], strict=False):
            spans = side.cut.spans * side.unit
            edges = [
                0,
                *spans[np.ptp(spans, axis=1) > (5 if len(spans) > 40 else 1)].ravel(),
                side.length,
            ]
            borders = [side.at(edge, [0, -depth]) for edge in np.unique(edges)]
            diagram.lines(borders, colors="#777777", linewidths=0.4 if size.max() > 150 else 0.25)
        return diagram, shaded, size

    def large(
        self, relation: Relation, longer: float | None = None, captions: bool = True
    ) -> Diagram:
        """By default as large as its nodes' names need, if they can fit at all."""
        most = max(len(self.orders[domain]) for domain in relation.domains[:2])
        if longer is None:
            longer = (
                float(np.clip(9 * most, min(220, 24 * most), _WIDEST))
                if most * _NAME <= _WIDEST
                else 460
            )
        sides = self._sides(relation, longer)
        diagram, shaded, size = self._grid(relation, sides)
        for side, depth in zip(sides, size[::-1], strict=False):
            _strip(diagram, side, _STRIP)
            if side.across and len(sides) > 1 and side.domain == sides[1].domain:
                self._names(diagram, side, depth + 3)
                continue
            _tree(diagram, side)
            taken = self._names(diagram, side, depth + 3)
            if captions and (not taken or any(side.cut.names)):
                self._captions(diagram, side, depth + 3 + taken, bool(taken))
        _colour_bar(diagram, shaded, min(120, size[0]))
        return diagram

    def _names(self, diagram: Diagram, side: _Side, away: float) -> float:
        """The width that they take: none if they do not fit."""
        if side.unit < _NAME:
            return 0.0
        size, nodes = min(8.5, 0.88 * side.unit), self.fit.data.domains[side.domain]
        names = [shortened(name, size, 17 * size) for name in nodes[self.orders[side.domain]]]
        for place, name in enumerate(names):
            side.write(diagram, (place + 0.5) * side.unit, away, name, size)
        return max(width_of(name, size) for name in names) + 3

    def _captions(self, diagram: Diagram, side: _Side, away: float, names_only: bool) -> None:
        from scipy.optimize import isotonic_regression

        if len(side.cut) > _MOST_CAPTIONS and not any(side.cut.names):
            return
        captions, middles = (
            captions_of(self.fit, side.domain, side.cut),
            side.cut.spans.mean(axis=1) * side.unit,
        )
        names_only = names_only or len(side.cut) > _MOST_CAPTIONS
        shown = [n for n in np.argsort(middles) if captions[n].name or not names_only]
        packed = 11.0 * np.arange(len(shown))
        places = isotonic_regression(middles[shown] - packed).x + packed
        for n, place in zip(shown, places, strict=True):
            caption = captions[n]
            text = caption.name or " · ".join(caption.lines)
            weight = "bold" if caption.name else "normal"
            leader = side.at([middles[n], place], [-away, -away - 10])
            diagram.lines([leader], colors=colour(side.shade + n), linewidths=0.8)
            side.write(
                diagram,
                place,
                away + 13,
                shortened(f"{caption.mark}: {text}", 8, 230, weight),
                8,
                weight=weight,
            )

    def small(self, relation: Relation, longer: float) -> Diagram:
        sides = self._sides(relation, longer)
        diagram, shaded, size = self._grid(relation, sides)
        for side in sides:
            _strip(diagram, side, 4 if longer < 150 else _STRIP)
        if relation.likelihood != "bernoulli":
            _colour_bar(diagram, shaded, 0.6 * size[0])
        return diagram

    def panels(self, names: Sequence[str] | None = None) -> Diagram:
        """One for each relation. Clustered relations stand in the order of their tree."""
        data = self.fit.data
        relations = {relation.name: relation for relation in unclustered(data)}
        kinds = {
            data.domains[domain][node]: int(self.cuts[domain].labels[node]) + 1
            for domain in filter(is_relation_domain, data.domains)
            for node in self.orders[domain]
        }
        names = [names] if isinstance(names, str) else names
        for name in names or ():
            if name not in relations:
                raise InputError(f"There is no relation {name!r}, only {some(relations, 10)}.")
        chosen = [relations[name] for name in names or dict.fromkeys([*kinds, *relations])]
        families: dict[tuple[str, ...], list[Relation]] = {}
        for relation in chosen[:MOST_PANELS]:
            families.setdefault(relation.domains[:2], []).append(relation)

        def headed(panel: Diagram, relation: Relation, width: float, size: float) -> Diagram:
            lines = [f"(class {kinds[relation.name]})"] if relation.name in kinds else []
            for line in [*lines, relation.name] if len(relations) > 1 else ():
                at = width / 2, panel.high[1] + 1
                panel.text(at, shortened(line, size, max(width, 80)), size, va="bottom")
            return panel

        parts = []
        for family in families.values():
            columns = min(len(family), 8, math.ceil(math.sqrt(1.3 * len(family))))
            if len(family) <= 2:
                panels = [
                    self.large(relation, None if len(family) == 1 else 330) for relation in family
                ]
            else:
                panels = [
                    self.small(relation, min(240, _WIDEST / columns - 18)) for relation in family
                ]
            width = max(panel.high[0] for panel in panels)
            panels = [
                headed(p, r, width, min(11, 3 + width / 20))
                for p, r in zip(panels, family, strict=True)
            ]
            grid, step = (
                Diagram(),
                np.max([p.high for p in panels], 0) - np.min([p.low for p in panels], 0) + 12,
            )
            for place, panel in enumerate(panels):
                grid.add(panel, step * (place % columns, -(place // columns)))
            parts.append(grid)
        whole, note = stacked(parts), f"The first {MOST_PANELS} of {len(chosen):,} relations"
        return noted(whole, note) if len(chosen) > MOST_PANELS else whole


def _strip(diagram: Diagram, side: _Side, width: float) -> None:
    """Each class's colour and, where it fits, its number."""
    spans = side.cut.spans * side.unit
    shapes = [side.at([a, b, b, a], [1, 1, width, width]) for a, b in spans]
    tints = [tint(colour(side.shade + n), 0.5) for n in range(len(spans))]
    diagram.polygons(shapes, facecolors=tints, linewidths=0, rasterized=len(spans) > _MOST_OUTLINES)
    for number, (start, stop) in enumerate(spans if width >= _STRIP else (), 1):
        size = 7.5 if number < 100 else 5.5
        if stop - start >= (width_of(str(number), size) + 1 if side.across else size):
            diagram.text(side.at((start + stop) / 2, (width + 1) / 2), str(number), size)


def _tree(diagram: Diagram, side: _Side) -> None:
    """A join stands at the log of the number of classes left. Below the cut it is coloured."""
    tree = side.cut.tree
    leaves, pairs = tree.joins.leaves, tree.joins.pairs
    if leaves < 2:
        return
    left = np.append(np.full(leaves, leaves), np.arange(leaves - 1, 0, -1))
    away = _STRIP + 1 + min(_TREE, 12 * leaves**0.5) * (1 - np.log(left) / np.log(leaves))
    along = tree.spans.mean(axis=1) * side.unit
    for own, ends in enumerate(pairs, leaves):
        along[own] = along[ends].mean()
    by_start = np.argsort(side.cut.spans[:, 0])
    holder = by_start[
        np.searchsorted(side.cut.spans[by_start, 0], tree.spans[leaves:, 0], "right") - 1
    ]
    joins = [
        side.at(along[[a, a, b, b]], away[[a, own, own, b]])
        for own, (a, b) in enumerate(pairs, leaves)
    ]
    inside = left[leaves:] >= len(side.cut)
    shades = [
        colour(side.shade + n) if own else GREY for n, own in zip(holder, inside, strict=True)
    ]
    widths, many = np.where(inside & (leaves > 80), 0.35, 0.8), leaves > _MOST_OUTLINES
    diagram.lines(joins, colors=shades, linewidths=widths, rasterized=many, gid="tree")


def _colour_bar(diagram: Diagram, shaded: Shading, width: float) -> None:
    if shaded.norm is None:
        return
    top, ramp = diagram.low[1] - 8, shaded.palette(np.linspace(0, 1, 64)[None], bytes=True)
    diagram.image(ramp, (0, top - 5), (width, top))
    for x, value, align in ((0, shaded.norm.vmin, "left"), (width, shaded.norm.vmax, "right")):
        diagram.text(
            (x, top - 7),
            f"{value:.2g}" if abs(value or 0) < 100 else f"{value:,.0f}",
            7,
            align,
            "top",
            color=GREY,
        )
    diagram.text((width + 5, top - 2.5), shaded.meaning, 7, "left", color=GREY)
