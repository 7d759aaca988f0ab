import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.relations.export import to_networkx
from irm.relations.packing import pack_data, unpack_data

DAY = datetime.date(2020, 1, 2)


@pytest.mark.parametrize(
    ("source", "options", "ids"),
    [
        (nx.path_graph(3), {}, [0, 1, 2]),
        (nx.grid_2d_graph(1, 2), {}, [(0, 0), (0, 1)]),
        (nx.Graph([(1.5, "a"), (DAY, frozenset({1}))]), {}, [1.5, "a", DAY, frozenset({1})]),
        ([(10, 2), (2, 3)], {"nodes": [3, 2, 10, 7]}, [3, 2, 10, 7]),
        ([((0, 0), (0, 1))], {"nodes": [(0, 0), (0, 1), (1, 1)]}, [(0, 0), (0, 1), (1, 1)]),
        (pd.DataFrame({"weight": [1.0, 2.0], "from": [1, 2], "to": [2, 5]}), {}, [1, 2, 5]),
        (pd.DataFrame({"from": ["1", "2"], "to": ["2", "5"]}), {}, ["1", "2", "5"]),
        (pd.DataFrame(1 - np.eye(2), [7, 9], [7, 9]), {}, [7, 9]),
        (1 - np.eye(3), {}, [0, 1, 2]),
        (1 - np.eye(3), {"nodes": ["1", "b", "c"]}, ["1", "b", "c"]),
        ([nx.path_graph(2), nx.path_graph(3)], {}, [0, 1, 2]),
    ],
)
def test_ids_come_back_as_they_came(source, options, ids):
    data = irm.read(source, **options)
    for each in (data, unpack_data(pack_data(data)), irm.read(data, directed=True)):
        for found in (each.ids["node"].tolist(), list(to_networkx(each))):
            assert found == ids and list(map(type, found)) == list(map(type, ids))


def test_a_table_of_nodes_gives_attributes(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,age,zip,team\nb,30,007,red\na,,120,\nc,41,120,NA\n")
    data = irm.read([("a", "b"), ("b", "d")], nodes=tmp_path / "nodes.csv")
    for each in (data, unpack_data(pack_data(data))):
        assert dict(to_networkx(each).nodes(data=True)) == {
            "b": {"age": 30, "zip": "007", "team": "red"},
            "a": {"zip": "120"},
            "c": {"age": 41, "zip": "120", "team": "NA"},
            "d": {},
        }
        assert list(each.attributes["node"].index) == ["b", "a", "c", "d"]


def test_a_fit_labels_the_graph_that_it_came_from(tmp_path):
    graph = nx.karate_club_graph()
    graph.nodes[0].update({"pos": [0.5, 1], "class": "first"})
    irm.fit(graph, seed=1, chains=1, draws=5, jobs=1).save(tmp_path, report=False)
    fit = irm.load(tmp_path)
    back = fit.to_networkx()
    assert back.graph == graph.graph and nx.utils.edges_equal(back.edges.data(), graph.edges.data())
    assert back.nodes[33]["club"] == "Officer" and back.nodes[0]["pos"] == [0.5, 1]
    assert back.nodes[0]["given_class"] == "first"
    nx.set_node_attributes(graph, fit.classes.set_index("node")["class"].to_dict(), "found")
    assert len(nx.get_node_attributes(graph, "found")) == 34
    assert list(fit.coassignment(["3", 4]).index) == [3, 4]
    assert fit.predict([("3", 4)]).iloc[0, :2].tolist() == [3, 4]
    assert fit.place([(40, 0), (40, 1)])["node"].tolist() == [40]
    fit.to_graphml(tmp_path / "out.graphml")
    assert nx.read_graphml(tmp_path / "out.graphml").nodes["33"]["club"] == "Officer"
