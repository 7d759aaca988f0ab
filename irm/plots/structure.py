"""Pictures of a learned causal network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irm.errors import InputError
from irm.plots.class_graph import plot_schema
from irm.plots.diagram import DASHED, GREY, room_of, with_key
from irm.plots.network import HIDDEN, OPEN, class_bands, network_diagram, outline
from irm.plots.style import panels_in, plain
from irm.plots.traces import plot_traces
from irm.structure.posterior.export import has_head
from irm.structure.posterior.tables import GraphPosterior

MAX_LABELS, _MOST_TICKS = 100, 45


def plot_structure(posterior: GraphPosterior, kind: str, ax: Axes | None = None) -> Figure:
    if kind == "network":
        return _network(posterior, ax)
    if kind == "matrix":
        return _matrix(posterior, ax)
    if kind == "schema":
        return plot_schema(posterior.to_schema(), ax)
    if kind != "traces":
        raise InputError(f"The pictures are network, matrix, schema and traces, not {kind!r}.")
    if posterior.run is None:
        raise InputError("An exact posterior has no traces.")
    return plot_traces(posterior.run, ax)


def _network(posterior: GraphPosterior, ax: Axes | None) -> Figure:
    graph, schema = posterior.to_networkx(), posterior.to_schema()
    for source, _, target, linked, *_ in posterior.graph_table.itertuples(index=False):
        graph.edges[source, target]["linked"] = linked
    for source, target, edge in graph.edges(data=True):
        edge["open"] = not has_head(graph, source, target)
    room = None if ax is None else room_of(ax)
    diagram = network_diagram(graph, schema.names, len(graph) <= MAX_LABELS, room)
    used = set(posterior.classes["class"])
    key = [
        (c.label or f"class {c.name}", outline(n))
        for n, c in enumerate(schema.classes)
        if c.name in used
    ]
    key = key if 1 < len(key) <= 24 else []
    if len(posterior.hidden_causes):
        shape = HIDDEN if len(graph) <= MAX_LABELS else {"facecolor": "white"}
        key += [("hidden cause", {"edgecolor": GREY, "lw": 1.0, **shape})]
    if any(is_open for *_, is_open in graph.edges(data="open")):
        key += [("direction open", {"colors": OPEN, "linestyles": DASHED, "linewidths": 0.9})]
    return with_key(diagram, key).draw(ax)


def _matrix(posterior: GraphPosterior, ax: Axes | None) -> Figure:
    recorded = posterior.to_networkx()
    recorded.remove_nodes_from(posterior.hidden_causes["hidden"])
    order = [node for band in class_bands(recorded) for node in band]
    side = float(np.clip(2.5 + 0.11 * len(order), 3.6, 5.6))
    figure, (axes,) = panels_in(ax, 1, side + 0.9, side)
    cells = posterior.matrix.loc[order, order]
    image = axes.imshow(cells, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, ax=axes, shrink=0.6, label="probability of the edge")
    labels = posterior.classes.set_index("node")["class"].loc[order].to_numpy()
    for boundary in np.flatnonzero(labels[1:] != labels[:-1]) + 0.5:
        axes.axhline(boundary, color="#999999", linewidth=0.6)
        axes.axvline(boundary, color="#999999", linewidth=0.6)
    shown = [plain(str(node)[:24]) for node in order] if len(order) <= _MOST_TICKS else []
    size = float(np.clip(45 * side / len(order), 7, 9))
    axes.set_xticks(range(len(shown)), shown, rotation=90, size=size)
    axes.set_yticks(range(len(shown)), shown, size=size)
    axes.tick_params(length=0)
    axes.set(xlabel="effect", ylabel="cause")
    return figure
