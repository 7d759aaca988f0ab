"""Pairs, labels and new nodes for fitted data, and saving it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm import InputError
from irm.relations.packing import pack_data, unpack_data
from irm.relations.queries.labels import read_labels
from irm.relations.queries.newcomers import read_new_nodes
from irm.relations.queries.pairs import read_pairs
from irm.relations.summary import summarize

LINKS = [("ann", "bob"), ("bob", "cy")]
KINDS = [("ann", "bob", "likes"), ("bob", "cy", "fears")]


@pytest.mark.parametrize(
    "source",
    [
        "source,target\ncy,ann\nann,bob\ncy,ann\n",
        "cy ann\nann bob\ncy ann\n",
        ",Target,note,Source\n0,ann,x,cy\n1,bob,y,ann\n2,ann,z,cy\n",
        [("cy", "ann"), ("ann", "bob"), ("cy", "ann")],
        pd.DataFrame({"p": ["cy", "ann", "cy"], "q": ["ann", "bob", "ann"]}),
    ],
)
def test_pairs_keep_their_order(write, source):
    pairs = read_pairs(write(source) if isinstance(source, str) else source, irm.read(LINKS))
    assert pairs.cells.tolist() == [[2, 0], [0, 1], [2, 0]]
    assert len(pairs.frame) == 3


def test_pairs_in_several_relations(write):
    asked = write("source,target,relation\ncy,ann,likes\nann,bob,fears\n")
    pairs = read_pairs(asked, irm.read(KINDS))
    assert (pairs.relations.tolist(), pairs.cells.tolist()) == ([1, 0], [[2, 0], [0, 1]])
    clustered = irm.read(KINDS, cluster_relations=True)
    assert read_pairs(asked, clustered).cells.tolist() == [[2, 0, 1], [0, 1, 0]]
    assert read_pairs([("cy", "likes", "ann")], clustered).cells.tolist() == [[2, 0, 1]]
    assert read_pairs([("cy", "ann")], clustered, "fears").cells.tolist() == [[2, 0, 0]]
    assert read_pairs(asked, irm.read(KINDS, pool_relations=True)).relations.tolist() == [0, 0]
    with pytest.raises(InputError, match="needs a column 'relation'"):
        read_pairs([("cy", "ann")], clustered)


def test_unknown_names_in_pairs(write):
    with pytest.raises(InputError, match="line 3: the fit has no node 'bobb'. Did you mean 'bob'"):
        read_pairs(write("source,target\nann,cy\nann,bobb\n"), irm.read(LINKS))
    with pytest.raises(InputError, match="line 1: the fit has no node 'yan'"):
        read_pairs(write("yan,zed\nann,cy\n"), irm.read(LINKS))
    assert read_pairs([], irm.read(LINKS)).cells.shape == (0, 2)


@pytest.mark.parametrize(
    "source",
    [
        "node,label\n7,x\nNA,y\nz,\n",
        "7,x\nNA,y\n7,x\n",
        "7 x\nNA y\n",
        "Group;Age;Name\nx;3;7\ny;4;NA\n",
        {7: "x", "NA": "y"},
        pd.DataFrame({"party": ["x", "y"]}, ["7", "NA"]),
    ],
)
def test_labels(write, source):
    labels = read_labels(write(source) if isinstance(source, str) else source)
    assert labels.to_dict() == {"7": "x", "NA": "y"}


def test_two_labels_for_a_node(write):
    with pytest.raises(InputError, match="line 3: 'a' has another label"):
        read_labels(write("node,label\na,x\na,y\n"))


def test_new_nodes_come_last(write, cells):
    data = read_new_nodes(write("al,ann\nbob,al\nal,zed\nann,cy\n"), irm.read(LINKS))
    assert list(data.domains["node"]) == ["ann", "bob", "cy", "al", "zed"]
    assert set(cells(data)) == {"ann bob", "bob cy", "al ann", "bob al", "al zed"}
    assert summarize(data)["missing"] == 0
    with pytest.raises(InputError, match="no node that the fit lacks"):
        read_new_nodes([("ann", "cy")], irm.read(LINKS))


def test_a_matrix_of_new_nodes_speaks_only_of_its_cells(write, cells):
    path = write(",ann,bob\nal,1,0\n")
    data = read_new_nodes(path, irm.read(LINKS))
    assert data.relations[0].networks[0].present["node"].tolist() == [True, True, True, False]
    assert cells(data, 0, 1) == {"al ann": 1, "al bob": 0}
    undirected = read_new_nodes(path, irm.read(LINKS, directed=False))
    assert cells(undirected, 0, 1) == {"al ann": 1, "al bob": 0}


def test_new_nodes_beside_several_networks(cells):
    data = read_new_nodes([("al", "ann")], irm.read([LINKS[:1], LINKS[1:]], directed=False))
    assert cells(data, 0, 2) == {"al ann": 1, "al bob": 0, "al cy": 0, "al al": 0}


def test_new_nodes_in_several_relations(cells):
    new = [("al", "ann", "likes"), ("bob", "al", "likes")]
    data = read_new_nodes(new, irm.read(KINDS, cluster_relations=True))
    assert set(cells(data)) == {"ann bob likes", "bob cy fears", "al ann likes", "bob al likes"}
    data = read_new_nodes([("al", "ann")], irm.read(KINDS), "likes")
    assert [entry["missing"] for entry in summarize(data)["relations"]] == [7, 0]


def test_new_rows_of_features_find_their_relation(cells):
    features = pd.DataFrame([[1, 0], [0, 1]], ["ann", "bob"], ["tall", "old"])
    data = irm.read([LINKS, features])
    extended = read_new_nodes(pd.DataFrame([[0, 1]], ["al"], ["tall", "old"]), data)
    assert list(extended.domains["node"]) == ["ann", "bob", "cy", "al"]
    assert cells(extended, 1, 1) == {"al tall": 0, "al old": 1}


def test_packed_data_survives_a_file(tmp_path, cells):
    odd = nx.DiGraph([("東京 ", "a\0"), ("a\0", "\ud800"), ("", "x\ny")])
    data = irm.read([odd, [("p", "q", 3), ("q", "p", None)]], likelihood="poisson")
    np.savez(tmp_path / "d.npz", **pack_data(data))
    arrays = dict(np.load(tmp_path / "d.npz", allow_pickle=False))
    again = unpack_data(arrays)
    assert summarize(again) == summarize(data)
    assert again.domains["node"].equals(data.domains["node"])
    assert [cells(again, 0, n) for n in (0, 1)] == [cells(data, 0, n) for n in (0, 1)]
    with pytest.raises(InputError, match="damaged"):
        unpack_data(arrays | {"data_0_cells": arrays["data_0_cells"] + 99})
    newer = arrays["data_outline"].tobytes().replace(b'"version":1', b'"version":2')
    with pytest.raises(InputError, match="newer irm"):
        unpack_data(arrays | {"data_outline": np.frombuffer(newer, np.uint8)})
