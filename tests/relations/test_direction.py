import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.relations.packing import pack_data, unpack_data
from irm.relations.queries.newcomers import read_new_nodes
from irm.relations.queries.pairs import read_pairs

GRAPH = nx.gnm_random_graph(30, 70, seed=1)
NAMES = [f"p{number}" for number in np.random.default_rng(1).permutation(30)]
PAIRS = np.array(GRAPH.edges)
RENAMED = np.array(NAMES)[PAIRS]
SHUFFLE = np.random.default_rng(2).permutation(70)


def listed(rows, header="source,target"):
    return pd.DataFrame(rows, columns=header.split(","))


@pytest.mark.parametrize(
    "source",
    [
        listed(PAIRS),
        listed(PAIRS[SHUFFLE, ::-1]),
        listed([sorted(pair) for pair in RENAMED[SHUFFLE]]),
        listed(RENAMED),
        listed(RENAMED[:, ::-1]),
        np.triu(nx.to_numpy_array(GRAPH)),
    ],
)
def test_links_that_follow_an_order_are_asked_about(source):
    data = irm.read(source)
    assert "OPEN" in data.description
    for function in (irm.fit, irm.score, irm.evidence):
        with pytest.raises(irm.InputError, match="(?s)add --undirected.*add --directed"):
            function(data)
    assert irm.read(data, likelihood="poisson").open_direction
    assert not any(irm.read(x, directed=d).open_direction for x in (source, data) for d in (0, 1))


@pytest.mark.parametrize(
    "source",
    [
        listed(PAIRS, "cause,effect"),
        listed(PAIRS, "parent_id,child_id"),
        listed([*PAIRS, PAIRS[0, ::-1]]),
        listed([*PAIRS, PAIRS[0, ::-1]]).assign(relation=["likes"] * 70 + ["fears"]),
        listed(PAIRS[:6]),
        nx.DiGraph(list(GRAPH.edges)),
    ],
)
def test_what_settles_the_direction(source):
    data = irm.read(source)
    assert data.relations[0].directed and not data.open_direction


def test_links_turned_at_random_are_seldom_asked_about():
    rng, asked = np.random.default_rng(3), 0
    for number in range(100):
        pairs = rng.permuted(np.array(nx.gnm_random_graph(20, 12 + number, number).edges), axis=1)
        asked += bool(irm.read(listed(sorted(map(tuple, pairs)))).open_direction)
    assert asked <= 1


def test_the_commands(run_irm, write, tmp_path):
    path = write(listed(PAIRS).to_csv(index=False))
    assert "directed open" in run_irm("inspect", path).stdout
    result = run_irm("fit", path, "-o", tmp_path / "out")
    assert result.exit_code == 2 and "--undirected" in result.stderr
    assert not list(tmp_path.glob("out/*"))


def test_new_nodes_and_pairs_are_read_as_the_fit_was(read_text, write, cells):
    header = "note,got,gave,w,n\n"
    options = {"columns": "gave,got", "value_column": "w", "threshold": 2, "missing": -1}
    options["directed"] = True
    data = read_text(header + "x,a,b,5,1\ny,b,c,1,1\nz,c,a,3,1\n", unlisted="missing", **options)
    data = unpack_data(pack_data(data))
    probe = write(header + "x,a,new,3,0\nx,b,new,2,9\nx,c,new,-1,1\n", "probe.csv")
    found = cells(read_new_nodes(probe, data))
    assert {pair: value for pair, value in found.items() if "new" in pair} == {
        "new a": 1,
        "new b": 0,
    }
    assert cells(read_new_nodes([("new", "a")], data))["new a"] == 1
    assert cells(read_new_nodes(probe, data, threshold=1))["new b"] == 1
    assert read_pairs(write(header + "x,a,c,0,0\n", "ask.csv"), data).cells.tolist() == [[2, 0]]


def test_pairs_that_a_fit_found_unobserved_stay_so_for_new_nodes(read_text, cells):
    data = read_text("from,to,value\na,b,1\nb,a,0\na,c,0\nc,a,0\nb,c,1\n")
    assert read_new_nodes([("new", "a", 1)], data).relations[0].networks[-1].unlisted == "missing"
    assert len(cells(read_new_nodes([("new", "a", 1)], data))) == 6
