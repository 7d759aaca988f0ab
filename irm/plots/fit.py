"""The pictures of a block model fit."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.plots.captions import by_category, captions_of
from irm.plots.class_graph import MOST_RELATIONS, class_diagram
from irm.plots.diagram import WIDEST, Diagram, Points, noted, room_of, side_by_side, stacked, titled
from irm.plots.matrix import Matrices
from irm.plots.nodes import nodes_diagrams
from irm.plots.style import colour, panels_in, plain, tidy
from irm.plots.traces import plot_traces
from irm.relations.data import Relation, RelationalData
from irm.relations.listing import NODE
from irm.relations.summary import is_one_mode
from irm.relations.unclustering import unclustered
from irm.schemas.from_fit import choose_relations, outline_of, schema_relations

KINDS = ("overview", "graph", "matrix", "network", "traces", "counts", "views", "attributes")
#: Of more classes, an overview shows only the matrix.
_MOST_IN_GRAPH = 20


def plot_fit(
    fit: TreePosterior,
    kind: str,
    relations: Sequence[str] | None = None,
    level: int | None = None,
    color: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    if kind not in KINDS:
        raise InputError(f"There is no picture {kind!r}. Choose from {', '.join(KINDS)}.")
    if color is not None and kind != "network":
        raise InputError("Only the picture 'network' is coloured by an attribute.")
    if kind == "traces":
        return plot_traces(fit.run, ax)
    if kind == "counts":
        return plot_class_counts(fit, ax)
    cuts = fit.cuts(level)
    if kind == "matrix":
        return Matrices(fit, cuts).panels(relations).draw(ax)
    if kind == "overview":
        parts = list(overviews(fit, [cuts], relations)[0].values())
        wide = sum(part.size[0] + 20 for part in parts) > WIDEST
        return (stacked if wide else side_by_side)(parts).draw(ax)
    graphed = _graphed(fit.data, relations)
    if kind == "graph" and graphed:
        return graph_diagram(fit, cuts, graphed, None if ax is None else room_of(ax)).draw(ax)
    if not schema_relations(fit.data):
        raise InputError(f"The picture {kind!r} needs links or counts between pairs of nodes.")
    return nodes_diagrams(fit, choose_relations(fit.data, relations), [cuts], color)[0].draw(ax)


def _graphed(data: RelationalData, names: Sequence[str] | None) -> list[Relation]:
    """The relations of a class graph: links, or else each category of the first that has some."""
    names = [names] if isinstance(names, str) else names
    asked = [own for own in unclustered(data) if not names or own.name in names]
    if schema_relations(data).keys() & {own.name for own in asked}:
        return choose_relations(data, names)
    unordered = (own for own in asked if len(own.domains) == 2 and not own.holds.ordered)
    return next(map(by_category, unordered), [])


def graph_diagram(
    fit: TreePosterior,
    cuts: Mapping[str, Cut],
    relations: Sequence[Relation],
    room: Points | None = None,
) -> Diagram:
    domains = list(dict.fromkeys(relations[0].domains))
    captions = [caption for d in domains for caption in captions_of(fit, d, cuts[d])]
    labels = {domain: cuts[domain].labels for domain in domains}
    return class_diagram(outline_of(fit.data, relations, labels), captions, room)


def overviews(
    fit: TreePosterior, levels: Sequence[dict[str, Cut]], relations: Sequence[str] | None = None
) -> list[dict[str, Diagram]]:
    """For each level, its pictures by name. They share the work that reads the data."""
    matrices = Matrices(fit, levels[0])
    chosen = _graphed(fit.data, relations)
    return [_overview(matrices.at(cuts), chosen, relations) for cuts in levels]


def _overview(
    matrices: Matrices, chosen: list[Relation], names: Sequence[str] | None
) -> dict[str, Diagram]:
    """Two modes have only their matrix, for nearly every pair of their classes is linked."""
    if not chosen or chosen[0].name not in schema_relations(matrices.fit.data):
        matrix = {"Matrix": matrices.panels(names)}
    elif len(chosen) == 1:
        matrix = {"Matrix": titled(matrices.large(chosen[0]), "Links, by class")}
    else:
        links = [sum(len(own.cells) for own in relation.networks) for relation in chosen]
        kept = np.sort(np.argsort(np.negative(links), kind="stable")[:MOST_RELATIONS])
        panels = matrices.panels([chosen[number].name for number in kept])
        if len(kept) < len(chosen):
            noted(panels, f"The {len(kept)} of {len(chosen):,} relations that have most links")
        matrix = {"Matrix": titled(panels, "Links, by relation and class")}
    cut = matrices.cuts[chosen[0].domains[0]] if chosen and is_one_mode(chosen[0]) else None
    if cut is None or len(cut) > _MOST_IN_GRAPH:
        return matrix
    fine = f", joined from {cut.tree.joins.leaves:,}" if len(cut) < cut.tree.joins.leaves else ""
    graph = graph_diagram(matrices.fit, matrices.cuts, chosen)
    return {
        "Class graph": titled(graph, f"{len(cut):,} class{'es' * (len(cut) > 1)}{fine}")
    } | matrix


def plot_class_counts(fit: TreePosterior, ax: Axes | None = None) -> Figure:
    domains = fit.class_counts.groupby("domain", sort=False)
    figure, panels = panels_in(ax, domains.ngroups, min(9, 4.2 * domains.ngroups), 2.3)
    for axes, (domain, counts) in zip(panels, domains, strict=True):
        axes.bar(counts["classes"], counts["probability"], color=colour(0))
        axes.set_xlim(counts["classes"].min() - 1.6, counts["classes"].max() + 1.6)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.set_xlabel("number of classes" + f" of {plain(domain)}" * (domain != NODE))
        tidy(axes)
    panels[0].set_ylabel("probability")
    return figure
