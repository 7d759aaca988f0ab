"""The pictures of a fit with views or attributes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.captions import look_of
from irm.plots.diagram import (
    GREY,
    Diagram,
    noted,
    shortened,
    side_by_side,
    stacked,
    titled,
    with_key,
)
from irm.plots.matrix import Matrices
from irm.plots.nodes import by_attribute
from irm.relations.listing import counted

MOST_VIEWS, _MOST_ATTRIBUTES, _MOST_CLASSES = 8, 6, 40
_BAR, _ROW, _STEPS = 120.0, 10.0, 200


def view_diagram(number: int, view: TreePosterior) -> Diagram:
    """Its relations, with the nodes in the order of its own classes, which are those of the CSV."""
    cuts = view.cuts(1)
    classes = " × ".join(f"{len(cut):,}" for cut in cuts.values())
    title = f"View {number}: {classes} class{'es' * (classes != '1')}"
    if len(relations := view.data.relations) == 1 and len(relations[0].domains) > 1:
        title += f", of {shortened(relations[0].name, 11, 200)}"  # a lone panel has no heading
    return titled(Matrices(view, cuts).panels(), title)


def views_diagram(views: Mapping[int, TreePosterior], total: int) -> Diagram:
    whole = stacked([view_diagram(number, view) for number, view in views.items()], 28)
    return (
        noted(whole, f"{len(views)} of {counted(total, 'view')}") if len(views) < total else whole
    )


def attributes_diagram(
    attributes: pd.DataFrame, fit: TreePosterior, cuts: Mapping[str, Cut]
) -> Diagram | None:
    """For the attributes that the classes explain best, each class's share of each value."""
    ranked = attributes.sort_values("explained", ascending=False, kind="stable")
    ranked = ranked[ranked["domain"].isin(list(cuts))].head(_MOST_ATTRIBUTES)
    panels = [
        _shares(fit, domain, cuts[domain], name, f"explained {share:.0%}, probability {chance:.2f}")
        for domain, name, chance, share, *_ in ranked.itertuples(index=False)
    ]
    rows = [_level_tops(panels[first : first + 3]) for first in range(0, len(panels), 3)]
    return stacked(rows) if rows else None


def _level_tops(panels: Sequence[Diagram]) -> Diagram:
    depth = max(panel.size[1] for panel in panels)
    for panel in panels:
        panel.low[1] = panel.high[1] - depth
    return side_by_side(panels, 12)


def _shares(fit: TreePosterior, domain: str, cut: Cut, name: str, verdict: str) -> Diagram:
    shades, key = by_attribute(fit, [domain], name)
    diagram, shown, bars = Diagram(), min(len(cut), _MOST_CLASSES), []
    for number in range(shown):
        own = shades[cut.labels == number, :3]
        # Green rises along the ramp for numbers. Grey, which is for the unknown, goes last.
        own = own[np.lexsort((own[:, 0], own[:, 1], np.ptp(own, axis=1) == 0))]
        bars.append(own[(2 * np.arange(_STEPS) + 1) * len(own) // (2 * _STEPS)])
        diagram.text((-3, -_ROW * (number + 0.5)), look_of(fit, domain).mark(number), 7, "right")
    diagram.image(np.array(bars), (0, -_ROW * shown), (_BAR, 0))
    gaps = [[(0, -_ROW * number), (_BAR, -_ROW * number)] for number in range(1, shown)]
    diagram.lines(gaps, colors="white", linewidths=1.5, zorder=4)
    diagram.text((_BAR / 2, 2), verdict, 7, va="bottom", color=GREY)
    titled(diagram, shortened(name, 9, _BAR), 9)
    if shown < len(cut):
        noted(diagram, f"{shown} of {len(cut):,} classes")
    values = [
        (shortened(text.removeprefix(name).removeprefix(":").strip(), 8, 100), style)
        for text, style in key
    ]
    return with_key(diagram, values, _BAR + 20)
