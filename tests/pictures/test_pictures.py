"""What is drawn, measured on the figure itself."""

import io
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import irm
from irm.plots.network import network_diagram
from irm.plots.pixels import node_order
from irm.schemas.model import POSSIBLE, ClassGraph, NodeClass
from tests.blockmodel.posterior.test_tree import layered, linked


@pytest.fixture(scope="module")
def fit():
    links, fine = linked(layered(3, 2), 8)
    graph = nx.from_numpy_array(links, create_using=nx.DiGraph, edge_attr=None)
    nx.set_node_attributes(graph, {n: f"$x_{k // 2}^$" for n, k in enumerate(fine)}, "role")
    return irm.fit(nx.relabel_nodes(graph, "$\\n{}$".format), seed=0, draws=30)


def parts(figure, name):
    return figure.findobj(lambda artist: artist.get_gid() == name)


def written(figure):
    return [text for text in figure.findobj(Text) if text.get_text() and text.axes is not None]


def arcs_through_nodes(figure):
    (arcs,), nodes, through = parts(figure, "arcs"), parts(figure, "node"), 0
    steps = np.linspace(0, 1, 40)[:, None, None]
    for path in map(arcs.get_transform().transform, arcs.get_segments()):
        points = (path[:-1] + steps * np.diff(path, axis=0)).reshape(-1, 2)
        through += sum(node.contains_points(points, 0).any() for node in nodes)
    return through


def assert_nothing_is_clipped(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    for text in written(figure):
        corners = text.get_window_extent(renderer).get_points()
        assert all(figure.bbox.contains(*corner) for corner in corners), text


@pytest.mark.parametrize("acyclic", [False, True])
@pytest.mark.parametrize(("count", "density"), [(3, 1), (8, 0.7), (20, 0.15)])
def test_no_arc_runs_through_a_node(count, density, acyclic):
    links = np.random.default_rng(count).random((count, count)) < density
    links = np.triu(links) if acyclic else links
    classes = tuple(NodeClass(f"class number {n}", size=1 + 9 * n) for n in range(count))
    figure = irm.plot_schema(ClassGraph("", classes, POSSIBLE * links.astype(np.int8), 0.5 * links))
    assert len(parts(figure, "arcs")[0].get_segments()) == links.sum()
    assert arcs_through_nodes(figure) == 0
    assert_nothing_is_clipped(figure)
    graph = nx.from_numpy_array(links, create_using=nx.DiGraph)
    nx.set_node_attributes(graph, {n: str(n % 3) for n in graph}, "class")
    assert arcs_through_nodes(network_diagram(graph, None, True).draw()) == 0


def test_roles_stand_in_layers_under_their_names(fit):
    figure = fit.coarsen(3).name_classes("role").plot("graph")
    height = {text.get_text(): text.get_position()[1] for text in written(figure)}
    assert height["$x_0^$"] > height["$x_1^$"] > height["$x_2^$"]


def test_the_matrix_follows_the_tree_and_names_its_nodes(fit):
    order, figure = node_order(fit._posterior, "node"), fit.plot("matrix")
    for count in range(1, fit.summary["classes"]["node"] + 1):
        assert (
            np.count_nonzero(np.diff(fit.coarsen(count)._posterior.partition[order])) == count - 1
        )
    names = fit.data.domains["node"][order].tolist()
    assert [t.get_text() for t in written(figure) if t.get_text() in names] == 2 * names
    dark = figure.axes[0].images[0].get_array()[..., 0] < 100
    assert (dark == nx.to_numpy_array(fit.to_networkx(), names)).all() and parts(figure, "tree")


@pytest.mark.parametrize("kind", ["overview", "graph", "matrix", "network", "counts"])
def test_a_picture_goes_into_the_axes_given(fit, kind):
    figure = Figure()
    other, axes = figure.subplots(1, 2)
    assert fit.plot(kind, ax=axes) is figure and len(figure.axes) == 2
    assert len(axes.get_children()) > len(other.get_children())
    assert_nothing_is_clipped(figure)


def test_the_network_is_coloured_by_an_attribute(fit):
    figure = fit.plot("network", color="role")
    (dots,) = [c for c in figure.axes[0].collections if len(c.get_offsets()) == 48]
    assert np.unique(dots.get_facecolors(), axis=0, return_counts=True)[1].tolist() == [16] * 3
    assert "role: $x_0^$" in [text.get_text() for text in written(figure)]
    with pytest.raises(irm.InputError, match="attributes: 'role'"):
        fit.plot("network", color="diet")


@pytest.mark.parametrize("relations", [2, 11])
def test_no_title_is_clipped_or_covers_another(relations):
    rows = [
        (a, (a + r + 1) % 12, f"{r} " + "long " * 30) for a in range(12) for r in range(relations)
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "relation"])
    figure = irm.fit(table, directed=True, seed=0, draws=3, chains=1).plot("matrix")
    assert_nothing_is_clipped(figure)
    titles = [text.get_window_extent() for text in written(figure) if "long" in text.get_text()]
    assert len(titles) == relations and all(box.count_overlaps(titles) == 1 for box in titles)


def test_very_many_classes_add_no_outlines_to_a_file(fit, monkeypatch):
    def outlines():
        buffer = io.BytesIO()
        fit.plot("matrix").savefig(buffer, format="svg")
        return buffer.getvalue().count(b"<path")

    whole, classes = outlines(), fit.summary["classes"]["node"]
    monkeypatch.setattr("irm.plots.matrix._MOST_OUTLINES", 1)
    assert outlines() <= whole - classes


def smallest_text(figure):
    """In points, with the figure at most 6.5 inches wide."""
    assert_nothing_is_clipped(figure)
    return min(t.get_fontsize() for t in written(figure)) * min(1, 6.5 / figure.get_figwidth())


@pytest.fixture(scope="module")
def two_modes():
    rates = np.kron(np.eye(3), np.ones((12, 30))) * 0.8 + 0.05
    cells = np.random.default_rng(0).random(rates.shape) < rates
    rows = [(f"a long animal {a}", f"a long feature {f}") for a, f in np.argwhere(cells)]
    return irm.fit(pd.DataFrame(rows, columns=["animal", "feature"]), seed=0, draws=5, chains=1)


@pytest.mark.parametrize("kind", ["overview", "graph", "matrix", "network"])
def test_text_can_be_read_on_a_page(fit, two_modes, kind):
    assert min(smallest_text(own.plot(kind)) for own in (fit, two_modes)) > 6.99


def test_text_can_be_read_in_very_large_graphs():
    rng = np.random.default_rng(0)
    links = np.triu(rng.random((40, 40)) < 0.15)
    classes = tuple(NodeClass(f"class number {n}", size=1 + 9 * n) for n in range(40))
    schema = ClassGraph("", classes, POSSIBLE * links.astype(np.int8), 0.5 * links)
    graph = nx.from_numpy_array(np.triu(rng.random((100, 100)) < 0.05, 1), create_using=nx.DiGraph)
    network = network_diagram(nx.relabel_nodes(graph, "variable {}".format), None, True).draw()
    assert min(smallest_text(irm.plot_schema(schema)), smallest_text(network)) > 6.99


@pytest.mark.parametrize(
    ("links", "name"),
    [
        (np.triu(np.random.default_rng(0).random((100, 100)) < 0.04, 1), "variable number {}"),
        (np.eye(100, k=1), "x{}"),
    ],
    ids=["long names", "a chain"],
)
def test_a_hundred_variables_fit_on_a_page(links, name):
    graph = nx.relabel_nodes(nx.from_numpy_array(links, create_using=nx.DiGraph), name.format)
    figure = network_diagram(graph, None, True).draw()
    shrunk = min(6.5 / figure.get_figwidth(), 9 / figure.get_figheight())
    assert min(text.get_fontsize() for text in written(figure)) * shrunk > 6.99
    assert " ".join(text.get_text() for text in written(figure)) == " ".join(graph)


@pytest.mark.parametrize("name", ["figure3", "figure12", "figure13", "table1"])
def test_text_can_be_read_in_an_experiments_figure(name):
    figure = irm.reproduce(name, seed=0, jobs=1).figure
    figure.draw_without_rendering()
    sizes = [text.get_fontsize() for text in figure.findobj(Text) if text.get_text()]
    assert min(sizes) > 6.99 and figure.get_figwidth() <= 6.5


def test_two_kinds_of_node_share_no_colour_mark_or_shape(two_modes):
    figure = two_modes.plot("graph")
    nodes = parts(figure, "node")
    assert len({node.get_edgecolor() for node in nodes}) == len(nodes) == 6
    assert [type(node).__name__ for node in nodes] == ["Circle"] * 3 + ["Rectangle"] * 3
    assert {"A1", "F1"} <= {text.get_text() for text in written(figure)}


def test_a_class_with_sparse_links_to_all_others_is_seen_to_have_them():
    rates = np.kron(np.eye(5), np.ones((20, 20))) * 0.9
    rates[:20, 20:] = 0.04
    links = np.random.default_rng(0).random(rates.shape) < rates
    found = irm.fit(links * ~np.eye(100, dtype=bool), degree_corrected=False, seed=0, draws=5)
    figure = found.coarsen(5).plot("graph")
    assert len(parts(figure, "arcs")[0].get_segments()) == 5 + 4
    texts = [text.get_text() for text in written(figure)]
    assert "a few stray links" in texts and not any(re.search(r"\d, \d", text) for text in texts)


def test_panels_of_counts_share_one_colour_bar():
    rows = [(a, (a + r + 1) % 9, f"r{r}", 1 + a * r) for a in range(9) for r in range(4)]
    table = pd.DataFrame(rows, columns=["source", "target", "relation", "count"])
    figure = irm.fit(table, likelihood="poisson", directed=True, seed=0, draws=2, chains=1).plot(
        "matrix"
    )
    assert len(figure.axes[0].images) == 4 + 1 and smallest_text(figure) > 6.99
