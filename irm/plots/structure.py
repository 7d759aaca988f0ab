"""Pictures of a learned causal network."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from irm.errors import InputError
from irm.plots.class_graph import plot_schema
from irm.plots.network import class_bands, draw_network, network_rows, outline
from irm.plots.style import new_figure, plain
from irm.plots.traces import plot_traces
from irm.structure.posterior import GraphPosterior

MAX_LABELS = 100


def plot_structure(posterior: GraphPosterior, kind: str) -> Figure:
    if kind == "network":
        return _network(posterior)
    if kind == "matrix":
        return _matrix(posterior)
    if kind == "schema":
        return plot_schema(posterior.to_schema())
    if kind != "traces":
        raise InputError(f"The pictures are network, matrix, schema and traces, not {kind!r}.")
    if posterior.run is None:
        raise InputError("An exact posterior has no traces.")
    return plot_traces(posterior.run)


def _network(posterior: GraphPosterior) -> Figure:
    graph, schema = posterior.to_networkx(), posterior.to_schema()
    labels = len(graph) <= MAX_LABELS
    rows = network_rows(graph, labels)
    widest, longest = max(map(len, rows)), min(20, max(map(len, graph)))
    width = float(np.clip(1 + max(widest, len(rows)) * (0.35 + 0.06 * longest), 4, 12))
    figure = new_figure(width, min(16, 0.8 + 0.8 * len(rows)))
    draw_network(graph, figure.subplots(), schema.names, labels)
    used = set(posterior.classes["class"])
    keys = [
        Patch(label=plain(c.label or f"class {c.name}"), **outline(n))
        for n, c in enumerate(schema.classes)
        if c.name in used
    ]
    if 1 < len(keys) <= 24:
        figure.legend(
            handles=keys, loc="outside lower center", ncols=int(width / 1.5), frameon=False
        )
    return figure


def _matrix(posterior: GraphPosterior) -> Figure:
    order = [node for band in class_bands(posterior.to_networkx()) for node in band]
    side = float(np.clip(2.5 + 0.11 * len(order), 3.6, 10))
    figure = new_figure(side + 0.9, side)
    axes = figure.subplots()
    cells = posterior.matrix.loc[order, order]
    image = axes.imshow(cells, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, shrink=0.6, label="probability of the edge")
    labels = posterior.classes.set_index("node")["class"].loc[order].to_numpy()
    for boundary in np.flatnonzero(labels[1:] != labels[:-1]) + 0.5:
        axes.axhline(boundary, color="#999999", linewidth=0.6)
        axes.axvline(boundary, color="#999999", linewidth=0.6)
    shown = [plain(str(node)[:24]) for node in order] if len(order) <= MAX_LABELS else []
    size = float(np.clip(45 * side / len(order), 5, 9))
    axes.set_xticks(range(len(shown)), shown, rotation=90, size=size)
    axes.set_yticks(range(len(shown)), shown, size=size)
    axes.tick_params(length=0)
    axes.set(xlabel="effect", ylabel="cause")
    return figure
