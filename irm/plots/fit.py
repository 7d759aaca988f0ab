"""The pictures of a block model fit."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from irm.blockmodel.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.plots.class_graph import draw_class_graph, plot_schema
from irm.plots.matrix import draw_matrix, plot_matrices
from irm.plots.style import colour, new_figure, plain, tidy
from irm.plots.traces import plot_traces
from irm.relations.summary import is_one_mode
from irm.schemas.from_fit import schema_of

KINDS = ("overview", "graph", "matrix", "traces", "counts")


def plot_fit(fit: TreePosterior, kind: str, relations: Sequence[str] | None = None) -> Figure:
    if kind not in KINDS:
        raise InputError(f"There is no picture {kind!r}. Choose from {', '.join(KINDS)}.")
    if kind == "traces":
        return plot_traces(fit.run)
    if kind == "counts":
        return plot_class_counts(fit)
    if kind == "graph":
        return plot_schema(schema_of(fit, relations, ""))
    first, *others = fit.data.relations
    network = is_one_mode(first) and len(first.domains) == 2 and first.likelihood != "normal"
    if kind == "matrix" or others or not network:
        return plot_matrices(fit, relations)
    figure = new_figure(11, 5.4)
    grid = figure.add_gridspec(1, 2, width_ratios=[1, 1.15])
    graph, matrix = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    draw_class_graph(schema_of(fit, None, ""), graph.subplots())
    draw_matrix(fit, first, matrix.subplots(), 4.4)
    graph.suptitle("Class graph")
    matrix.suptitle("Links, sorted by class")
    return figure


def plot_class_counts(fit: TreePosterior) -> Figure:
    domains = fit.class_counts.groupby("domain", sort=False)
    figure = new_figure(min(10, 4.2 * domains.ngroups), 2.3)
    panels = figure.subplots(1, domains.ngroups, squeeze=False)[0]
    for axes, (domain, counts) in zip(panels, domains, strict=True):
        axes.bar(counts["classes"], counts["probability"], color=colour(0))
        axes.set_xlim(counts["classes"].min() - 1.6, counts["classes"].max() + 1.6)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.set_xlabel(f"number of {plain(domain)} classes")
        tidy(axes)
    panels[0].set_ylabel("probability")
    return figure
