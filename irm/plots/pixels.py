"""A relation as an image, with its nodes in the order of the tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.relations.data import Relation
from irm.relations.tally import tally

MOST_PIXELS = 300
_INK = LinearSegmentedColormap.from_list("ink", ["#ffffff", "#5b9bd0", "#0b2545"])
#: Starts where a lone link still shows against the white of none.
_VISIBLE_INK = LinearSegmentedColormap.from_list("ink", ["#b9d3ea", "#4a8bc4", "#0b2545"])


@dataclass(frozen=True)
class Shading:
    colours: NDArray[np.uint8]
    #: None if there are only two shades.
    norm: Normalize | None
    palette: Colormap
    meaning: str


def node_order(fit: TreePosterior, domain: str) -> NDArray[np.intp]:
    """By the tree, and within a class by degree. So every class of every level is one stretch."""
    tree = fit.trees[domain]
    return np.lexsort((-fit.degrees[domain], tree.spans[tree.fine, 0]))


def pixels_of(order: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.argsort(order) * min(len(order), MOST_PIXELS) // len(order)


def shadings(
    fit: TreePosterior, relations: Sequence[Relation], pixels: dict[str, Any]
) -> list[Shading]:
    """Relations share one scale, unless they differ in kind or, for real values, in range."""
    means = [_means(fit, relation, pixels) for relation in relations]
    seen = [own[np.isfinite(own)] for own in means]
    together, kinds = np.concatenate(seen), {relation.likelihood for relation in relations}
    spans = [np.ptp(own) for own in seen if len(own)]
    if len(kinds) == 1 and (kinds != {"normal"} or not spans or 4 * min(spans) >= np.ptp(together)):
        scales = [_scale(together, relations[0].likelihood)] * len(means)
    else:
        scales = [_scale(own, r.likelihood) for own, r in zip(seen, relations, strict=True)]
    shaded = []
    for own, relation, (norm, palette, graded) in zip(means, relations, scales, strict=True):
        colours = palette(norm(np.nan_to_num(own)), bytes=True)
        if relation.likelihood != "normal":
            colours[own == 0] = 255
        colours[np.isnan(own)] = (200, 200, 200, 255)
        meaning = "share linked" if relation.likelihood == "bernoulli" else "value"
        shaded.append(Shading(colours, norm if graded else None, palette, meaning))
    return shaded


def _means(fit: TreePosterior, relation: Relation, pixels: dict[str, Any]) -> Floats:
    """Each pixel's mean observed value, over any positions past the second."""
    kept = len(relation.domains[:2])
    sums, observed = tally(fit.data, relation, pixels, self_links=True, positions=kept)
    return np.atleast_2d(np.divide(sums, observed, np.full(sums.shape, np.nan), where=observed > 0))


def _scale(values: Floats, likelihood: str) -> tuple[Normalize, Colormap, bool]:
    """And whether it has more than two shades."""
    positive = values[values > 0]
    palette: Colormap = _INK
    norm = Normalize(0.0, float(positive.max(initial=0.0)) or 1.0)
    if likelihood == "normal" and len(values):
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
