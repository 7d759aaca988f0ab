"""A relation as an image, with its nodes in the order of the tree."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import (
    Colormap,
    LinearSegmentedColormap,
    LogNorm,
    Normalize,
    to_hex,
    to_rgba_array,
)
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.style import COLOURS
from irm.relations.cell_types import MAX_CATEGORIES
from irm.relations.data import ObservedNetwork, Relation
from irm.relations.tally import tally

MOST_PIXELS = 300
_INK = LinearSegmentedColormap.from_list("ink", ["#ffffff", "#5b9bd0", "#0b2545"])
#: Starts where a lone link still shows against the white of none.
_VISIBLE_INK = LinearSegmentedColormap.from_list("ink", ["#b9d3ea", "#4a8bc4", "#0b2545"])
_RATINGS, _UNOBSERVED = colormaps["YlGnBu"], (200, 200, 200, 255)
#: For up to 64 categories: hues a golden angle apart, in three depths. None is grey.
_MANY = [
    to_hex(hsv_to_rgb(0.382 * n % 1, *((0.85, 0.85), (0.45, 0.95), (0.9, 0.5))[n % 3]))
    for n in range(MAX_CATEGORIES)
]


@dataclass(frozen=True)
class Shading:
    colours: NDArray[np.uint8]
    #: None if there are only two shades.
    norm: Normalize | None
    palette: Colormap
    meaning: str
    #: For categories and ratings, each one's name and colour, in place of a scale.
    key: tuple[tuple[str, str], ...] = ()


def node_order(fit: TreePosterior, domain: str) -> NDArray[np.intp]:
    """By the tree, and within a class by degree. So every class of every level is one stretch."""
    tree = fit.trees[domain]
    return np.lexsort((-fit.degrees[domain], tree.spans[tree.fine, 0]))


def pixels_of(order: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.argsort(order) * min(len(order), MOST_PIXELS) // len(order)


def shadings(
    fit: TreePosterior, relations: Sequence[Relation], pixels: dict[str, Any]
) -> list[Shading]:
    numeric = [relation for relation in relations if not relation.holds.categories]
    scaled = iter(_scaled(fit, numeric, pixels) if numeric else ())
    return [
        _coloured(fit, relation, pixels) if relation.holds.categories else next(scaled)
        for relation in relations
    ]


def _coloured(fit: TreePosterior, relation: Relation, pixels: dict[str, Any]) -> Shading:
    """A pixel of several cells mixes their colours."""
    count = len(relation.categories)
    unlisted = any(network.unlisted == "zero" for network in relation.networks)
    if relation.holds.ordered:
        shades = _RATINGS(np.linspace(0.08, 0.95, count - unlisted))
    else:
        shades = to_rgba_array(list(COLOURS) if count - unlisted <= len(COLOURS) else _MANY)
    shades = np.vstack([np.ones((int(unlisted), 4)), shades])[:count]
    channels = []
    for ink in 1 - shades[:, :3].T:  # so that an unlisted cell, which adds nothing, is white
        networks = tuple(replace(own, values=ink[places_of(own)]) for own in relation.networks)
        channels.append(1 - _means(fit, replace(relation, networks=networks), pixels))
    mixed = np.nan_to_num(np.stack([*channels, np.ones_like(channels[0])], axis=-1))
    colours = np.rint(255 * mixed.clip(0, 1)).astype(np.uint8)
    colours[np.isnan(channels[0])] = _UNOBSERVED
    key = tuple(zip(relation.categories, map(to_hex, shades), strict=True))
    return Shading(colours, None, _INK, "", key)


def places_of(network: ObservedNetwork) -> NDArray[np.intp]:
    """Of each listed cell's category."""
    return np.broadcast_to(
        1 if network.values is None else network.values, len(network.cells)
    ).astype(np.intp)


def _scaled(
    fit: TreePosterior, relations: Sequence[Relation], pixels: dict[str, Any]
) -> list[Shading]:
    """Relations share one scale, unless they differ in kind or, for real values, in range."""
    means = [_means(fit, relation, pixels) for relation in relations]
    seen = [own[np.isfinite(own)] for own in means]
    together, kinds = np.concatenate(seen), {relation.holds for relation in relations}
    spans = [np.ptp(own) for own in seen if len(own)]
    real = relations[0].holds.real
    if len(kinds) == 1 and (not real or not spans or 4 * min(spans) >= np.ptp(together)):
        scales = [_scale(together, real)] * len(means)
    else:
        scales = [_scale(own, r.holds.real) for own, r in zip(seen, relations, strict=True)]
    shaded = []
    for own, relation, (norm, palette, graded) in zip(means, relations, scales, strict=True):
        colours = palette(norm(np.nan_to_num(own)), bytes=True)
        if relation.holds.links:
            colours[own == 0] = 255
        colours[np.isnan(own)] = _UNOBSERVED
        meaning = "share linked" if relation.holds.binary else "value"
        shaded.append(Shading(colours, norm if graded else None, palette, meaning))
    return shaded


def _means(fit: TreePosterior, relation: Relation, pixels: dict[str, Any]) -> Floats:
    """Each pixel's mean observed value, over any positions past the second."""
    kept = len(relation.domains[:2])
    sums, observed = tally(fit.data, relation, pixels, self_links=True, positions=kept)
    return np.atleast_2d(np.divide(sums, observed, np.full(sums.shape, np.nan), where=observed > 0))


def _scale(values: Floats, real: bool) -> tuple[Normalize, Colormap, bool]:
    """And whether it has more than two shades."""
    positive = values[values > 0]
    palette: Colormap = _INK
    norm = Normalize(0.0, float(positive.max(initial=0.0)) or 1.0)
    if real and len(values):
        values = _clip_outliers(values)
        reach, signed = float(np.abs(values).max()), values.min() < 0 < values.max()
        norm = Normalize(-reach, reach) if signed else Normalize(values.min(), values.max())
        palette = colormaps["RdBu_r"] if signed else _INK
    elif len(positive) and positive.max() > 3 * positive.min():
        norm, palette = LogNorm(positive.min(), positive.max()), _VISIBLE_INK
    return norm, palette, len(np.unique(values)) > 2


def _clip_outliers(values: Floats) -> Floats:
    """An outlier would leave all other cells one colour, so it is clipped to the last."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    span = (high - low) or np.inf
    return values[(low - span <= values) & (values <= high + span)]
