import csv
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import irm
from irm import InputError
from irm.relations.export import to_networkx, write_graphml
from irm.relations.summary import summarize


def test_files_as_people_saved_them(real_data):
    with (real_data / "wild" / "expected.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 12
    for row in rows:
        summary = summarize(irm.read(real_data / "wild" / row["file"]))
        assert (summary["nodes"], summary["links"]) == (int(row["nodes"]), int(row["links"])), row
        if row["remark"].startswith(("directed", "undirected")):
            assert summary["directed"] == row["remark"].startswith("directed")


@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf", "net", "GML.gz"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_graph_files(tmp_path, cells, suffix, kind):
    graph = kind()
    graph.add_weighted_edges_from([("a b", "Søren", 2), ("Søren", "a b", 2), ("c", "c", 3)])
    graph.add_node("alone")
    path = tmp_path / f"g.{suffix}"
    writers = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "net": nx.write_pajek}
    writers.get(suffix, nx.write_gml)(graph, path)
    data = irm.read(path, likelihood="poisson")
    assert list(data.domains["node"]) == list(graph)
    assert data.relations[0].directed == graph.is_directed()
    expected = {"Søren a b": 2, "c c": 3} | ({"a b Søren": 2} if graph.is_directed() else {})
    assert cells(data) == expected


def test_pajek_sections(read_text, cells):
    head = '% note\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
    mixed = read_text(head + "*Arcs\n1 2\n*Edges\n2 3 1 c Blue\n", "g.net")
    assert set(cells(mixed)) == {"a b", "b c", "c b"}
    assert set(cells(read_text(head + "*Arcslist\n1 2 3\n", "g.net"))) == {"a b", "a c"}
    assert set(cells(read_text(head + "*Matrix\n0 1 0\n0 0 0\n1 0 0\n", "g.net"))) == {"a b", "c a"}
    two_mode = read_text("*Vertices 3 1\n*Edges\n1 2\n3 1\n", "g.net")
    assert summarize(two_mode)["domains"] == {"row": 1, "column": 2}
    with pytest.raises(InputError, match="line 7: expected vertex numbers up to 3"):
        read_text(head + "*Arcs\n1 4\n", "g.net")


def test_array_files(tmp_path, cells):
    matrix = np.array([[0, 1, 0], [0, 0, 1], [0, 1, 0]])
    np.save(tmp_path / "a.npy", matrix)
    np.savez(tmp_path / "b.npz", matrix)
    scipy.sparse.save_npz(tmp_path / "c.npz", scipy.sparse.csr_array(matrix))
    for name in ("a.npy", "b.npz", "c.npz"):
        assert set(cells(irm.read(tmp_path / name))) == {"0 1", "1 2", "2 1"}
    scipy.io.mmwrite(tmp_path / "d.mtx", scipy.sparse.coo_array(matrix))
    (tmp_path / "d.mtx.gz").write_bytes(gzip.compress((tmp_path / "d.mtx").read_bytes()[1:]))
    for name in ("d.mtx", "d.mtx.gz"):
        assert set(cells(irm.read(tmp_path / name))) == {"1 2", "2 3", "3 2"}
    names = np.array(["x", "y", "z"], object)
    scipy.io.savemat(tmp_path / "e.mat", {"p": matrix, "q": matrix.T, "names": names})
    with pytest.raises(InputError, match="several matrices: 'p', 'q'"):
        irm.read(tmp_path / "e.mat")
    assert set(cells(irm.read(f"{tmp_path}/e.mat#q"))) == {"y x", "z y", "y z"}


def test_no_pickle_is_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]], object))
    with pytest.raises(InputError, match="cannot be read"):
        irm.read(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "suffix", ["gml", "graphml", "gexf", "net", "mtx", "mat", "npy", "npz", "xlsx", "json"]
)
def test_a_file_of_another_format_gets_a_message(read_text, suffix):
    with pytest.raises(InputError, match=f"g.{suffix}"):
        read_text("nonsense\n", f"g.{suffix}")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\nb,a\n", {"directed": True}),
        ("1,2\n2,<3>\n", {"directed": False}),
        ("a,b,2\nb,c,5\n", {"likelihood": "poisson"}),
        ("a,b,likes\na,b,fears\nb,c,likes\n", {}),
        ("person,club\nann,go\nbob,go\n", {}),
    ],
)
def test_an_export_reads_back(read_text, tmp_path, cells, text, options):
    data = read_text(text, **options)
    domain, nodes = next(iter(data.domains.items()))
    classes = pd.DataFrame({"domain": domain, "node": nodes, "class": np.arange(len(nodes))})
    write_graphml(tmp_path / "g.graphml", data, classes)
    again = irm.read(tmp_path / "g.graphml", likelihood=options.get("likelihood"))
    assert summarize(again)["relations"] == summarize(data)["relations"]
    assert all(cells(again, place) == cells(data, place) for place in range(len(data.relations)))
    assert nx.read_graphml(tmp_path / "g.graphml").nodes[nodes[1]]["class"] == 1


def test_names_shared_by_two_domains_stay_apart_in_a_graph():
    graph = to_networkx(irm.read(np.array([[1, 0, 0], [0, 0, 1]])))
    assert set(graph.edges) == {("row:0", "column:0"), ("row:1", "column:2")}
