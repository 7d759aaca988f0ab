"""Relations as matrices in the order of the tree, with the tree beside them."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.plots.captions import Look, are_bare_ids, captions_of, look_of
from irm.plots.class_graph import Caption
from irm.plots.diagram import (
    GREY,
    SMALLEST,
    WIDEST,
    Diagram,
    Points,
    key_of,
    listed,
    noted,
    shortened,
    stacked,
    width_of,
)
from irm.plots.pixels import Shading, node_order, pixels_of, shadings
from irm.plots.style import tint
from irm.relations.data import Relation
from irm.relations.listing import some
from irm.relations.summary import is_relation_domain
from irm.relations.unclustering import unclustered

MOST_PANELS, _MOST_ROWS = 64, 150
#: In points: the least height of a name, and the most width of one and of a caption.
_NAME, _NAME_WIDTH, _CAPTION_WIDTH = 7.0, 80.0, 125.0
_STRIP, _TREE = 18.0, 30.0
#: More rows than this are too many to name on one page.
_MOST_NAMED = 85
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
    look: Look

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
        self._shadings: dict[tuple[str, ...], list[Shading]] = {}

    def at(self, cuts: Mapping[str, Cut]) -> "Matrices":
        """At another level, where the cells and their order are the same."""
        other = copy(self)
        other.cuts = cuts
        return other

    def _shaded(self, relations: Sequence[Relation]) -> list[Shading]:
        key = tuple(relation.name for relation in relations)
        if key not in self._shadings:
            self._shadings[key] = shadings(self.fit, relations, self.pixels)
        return self._shadings[key]

    def _sides(self, relation: Relation, width: float, named: bool = False) -> list[_Side]:
        """The columns first. A relation of one position has no rows.

        Cells are square, unless that leaves a side too thin to read, or to be `named`.
        """
        domains = relation.domains[:2]
        counts = np.array([len(self.orders[domain]) for domain in domains])
        unit = min(width / counts.max(), max(9, min(24, 220 / counts.max())) if named else np.inf)
        lengths = np.maximum(unit * counts, np.minimum(width / 2, 12 * counts) * (unit < _NAME))
        if named:
            lengths = np.where(counts <= _MOST_NAMED, np.maximum(lengths, 7.2 * counts), lengths)
            lengths[-1] = min(lengths[-1], width)
        return [
            _Side(d, self.cuts[d], float(lengths[p]), p == len(domains) - 1, look_of(self.fit, d))
            for p, d in enumerate(domains)
        ][::-1]

    def _grid(
        self, shaded: Shading, sides: list[_Side], height: float = 14
    ) -> tuple[Diagram, Points]:
        diagram = Diagram()
        size = np.array([sides[0].length, sides[1].length if len(sides) > 1 else height])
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
        return diagram, size

    def large(self, relation: Relation) -> Diagram:
        """As wide as a page at most, with the nodes' names where they fit."""
        rows = self.fit.data.domains[relation.domains[0]]
        beside = _CAPTION_WIDTH + 16
        if len(rows) <= _MOST_NAMED:
            widest = min(max(width_of(name[:60], 8) for name in rows), _NAME_WIDTH) + 6
            names = filter(None, self.cuts[relation.domains[0]].names)
            named = max(
                (width_of(f"A00: {name[:60]}", 7, "bold") + 16 for name in names), default=0
            )
            beside = widest + min(named, beside)
        sides = self._sides(relation, WIDEST - _STRIP - _TREE - 14 - beside, named=True)
        (shaded,) = self._shaded([relation])
        diagram, size = self._grid(shaded, sides)
        for side, depth in zip(sides, size[::-1], strict=False):
            _strip(diagram, side, _STRIP)
            if side.across and len(sides) > 1 and side.domain == sides[1].domain:
                self._names(diagram, side, depth + 3)
                continue
            _tree(diagram, side)
            if side.look.letter:
                at = side.at(side.length / 2, _STRIP + _TREE + 8)
                title = shortened(side.domain, 9, max(side.length, 60))
                diagram.text(at, title, 9, upright=not side.across, weight="bold")
            taken = self._names(diagram, side, depth + 3)
            if not taken or any(side.cut.names):
                self._captions(diagram, side, depth + 3 + taken, bool(taken))
        _colour_bar(diagram, shaded, 120)
        return diagram

    def _names(self, diagram: Diagram, side: _Side, away: float) -> float:
        """The width that they take: none if they do not fit, or are a long list of bare ids."""
        nodes = self.fit.data.domains[side.domain]
        if side.unit < _NAME or (len(nodes) > 40 and are_bare_ids(nodes.tolist())):
            return 0.0
        size = float(np.clip(0.88 * side.unit, SMALLEST, 8))
        names = [shortened(name, size, _NAME_WIDTH) for name in nodes[self.orders[side.domain]]]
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
        shown = [
            n
            for n in np.argsort(middles)
            if captions[n].name or (captions[n].lines and not names_only)
        ]
        shown = shown[: int(side.length / 9) + 4] if side.across else shown
        if not shown:
            return
        packed = 9.0 * np.arange(len(shown))
        places = isotonic_regression(middles[shown] - packed).x + packed
        for n, place in zip(shown, places, strict=True):
            caption = captions[n]
            leader = side.at([middles[n], place], [-away, -away - 10])
            diagram.lines([leader], colors=side.look.colour(n), linewidths=0.8)
            text = listed(_described(caption), 7, _CAPTION_WIDTH)
            if caption.name:
                text = shortened(_described(caption), 7, _CAPTION_WIDTH, "bold")
            side.write(
                diagram, place, away + 13, text, 7, weight="bold" if caption.name else "normal"
            )

    def _key(self, domain: str) -> Diagram:
        """For panels that have no room to say what their strips of colour stand for."""
        captions = captions_of(self.fit, domain, self.cuts[domain])
        entries = [
            (listed(_described(own), 8, 180), {"facecolors": tint(own.colour, 0.5)})
            for own in captions
        ]
        return key_of(entries, WIDEST)

    def small(self, relation: Relation, shaded: Shading, longer: float) -> Diagram:
        sides = self._sides(relation, longer)
        diagram, _ = self._grid(shaded, sides)
        for side in sides:
            _strip(diagram, side, 4)
        return diagram

    def table(self, relations: Sequence[Relation]) -> Diagram:
        """Relations of one position as the rows of one matrix. Those alike stand together."""
        kept, domain = relations[:_MOST_ROWS], relations[0].domains[0]
        shaded = self._shaded(kept)
        rows = np.concatenate([own.colours for own in shaded])
        order = _alike_together(rows.reshape(len(rows), -1))
        names = [shortened(kept[number].name, SMALLEST, _NAME_WIDTH) for number in order]
        room = WIDEST - max(width_of(name, SMALLEST) for name in names) - 12
        length = min(room, 12 * len(self.orders[domain]))
        side = _Side(domain, self.cuts[domain], length, True, look_of(self.fit, domain))
        diagram, size = self._grid(replace(shaded[0], colours=rows[order]), [side], 8.5 * len(kept))
        for place, name in enumerate(names):
            diagram.text((length + 3, -8.5 * (place + 0.5)), name, SMALLEST, "left")
        _strip(diagram, side, _STRIP)
        _tree(diagram, side)
        if not (taken := self._names(diagram, side, size[1] + 3)) or any(side.cut.names):
            self._captions(diagram, side, size[1] + 3 + taken, bool(taken))
        if _share_a_scale(shaded):
            _colour_bar(diagram, shaded[0], 120)
        else:
            noted(diagram, "Each row has its own scale or colours")
        if len(kept) < len(relations):
            noted(diagram, f"The first {len(kept)} of {len(relations):,} rows")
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
        panelled = [relation for relation in chosen if len(relation.domains) > 1]
        for relation in [*panelled[:MOST_PANELS], *(r for r in chosen if len(r.domains) == 1)]:
            families.setdefault(relation.domains[:2], []).append(relation)

        def headed(panel: Diagram, relation: Relation, width: float, size: float) -> Diagram:
            lines = [f"(class {kinds[relation.name]})"] if relation.name in kinds else []
            for line in [*lines, relation.name] if len(relations) > 1 else ():
                at = width / 2, panel.high[1] + 1
                panel.text(at, shortened(line, size, max(width, 76)), size, va="bottom")
            return panel

        parts, named = [], set[str]()
        for domains, family in families.items():
            if len(domains) == 1:
                parts.append(self.table(family))
                continue
            columns = 1 if len(family) <= 2 else min(5, math.ceil(math.sqrt(1.3 * len(family))))
            shaded = [] if columns == 1 else self._shaded(family)
            shared = _share_a_scale(shaded)
            side = WIDEST / columns - 16
            panels = [self.small(r, own, side) for r, own in zip(family, shaded, strict=False)]
            for panel, own in zip(panels, () if shared else shaded, strict=False):
                _colour_bar(panel, own, 0.6 * side)
            panels = panels or list(map(self.large, family))
            width = max(panel.high[0] for panel in panels)
            panels = [
                headed(p, r, width, float(np.clip(3 + width / 20, SMALLEST, 11)))
                for p, r in zip(panels, family, strict=True)
            ]
            grid, step = (
                Diagram(),
                np.max([p.high for p in panels], 0) - np.min([p.low for p in panels], 0) + 12,
            )
            for place, panel in enumerate(panels):
                grid.add(panel, step * (place % columns, -(place // columns)))
            if shared:
                _colour_bar(grid, shaded[0], 120)
            parts.append(grid)
            # A large panel names its classes itself. A key needs a colour for each class.
            parts += [
                self._key(domain)
                for domain in dict.fromkeys(domains)
                if columns > 1 and domain not in named
                if 1 < len(self.cuts[domain]) <= len(look_of(self.fit, domain).palette)
            ]
            named.update(domains)
        whole, note = stacked(parts), f"The first {MOST_PANELS} of {len(panelled):,} relations"
        return noted(whole, note) if len(panelled) > MOST_PANELS else whole


def _described(caption: Caption) -> str:
    return f"{caption.mark}: {caption.name or ' · '.join(caption.lines)}".removesuffix(": ")


def _share_a_scale(shaded: Sequence[Shading]) -> bool:
    return len({(id(own.norm), own.key) for own in shaded}) == 1


def _alike_together(rows: NDArray[np.uint8]) -> list[int]:
    from scipy.cluster.hierarchy import leaves_list, linkage

    return list(leaves_list(linkage(np.array(rows, float), "average"))) if len(rows) > 1 else [0]


def _strip(diagram: Diagram, side: _Side, width: float) -> None:
    """Each class's colour and, where it fits, its number."""
    spans = side.cut.spans * side.unit
    shapes = [side.at([a, b, b, a], [1, 1, width, width]) for a, b in spans]
    tints = [tint(side.look.colour(n), 0.5) for n in range(len(spans))]
    # Colours come round again, so a line parts neighbours where there is room for one.
    parted = {"edgecolors": "white", "linewidths": 0.6 * (side.length > 6 * len(spans))}
    diagram.polygons(shapes, facecolors=tints, rasterized=len(spans) > _MOST_OUTLINES, **parted)
    for number, (start, stop) in enumerate(spans if width >= _STRIP else ()):
        mark = side.look.mark(number)
        if stop - start >= (width_of(mark, SMALLEST) + 1 if side.across else SMALLEST):
            diagram.text(side.at((start + stop) / 2, (width + 1) / 2), mark, SMALLEST)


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
    shades = [side.look.colour(n) if own else GREY for n, own in zip(holder, inside, strict=True)]
    widths, many = np.where(inside & (leaves > 80), 0.35, 0.8), leaves > _MOST_OUTLINES
    diagram.lines(joins, colors=shades, linewidths=widths, rasterized=many, gid="tree")


def _colour_bar(diagram: Diagram, shaded: Shading, width: float) -> None:
    if shaded.key:
        edge = {"edgecolors": "#777777", "linewidths": 0.3}
        entries = [(name, {"facecolors": shade, **edge}) for name, shade in shaded.key]
        key = key_of(entries, max(diagram.high[0], width))
        diagram.add(key, (0, diagram.low[1] - 8 - key.high[1]))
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
    if width > 80:
        diagram.text((width + 5, top - 2.5), shaded.meaning, 7, "left", color=GREY)
