import itertools

import pandas as pd
import pytest

import irm
from irm import InputError
from irm.output import csv_text
from irm.relations.summary import summarize

CHAIN = {"ann bob": 1, "bob cy": 1, "ann cy": 1}
NUMBERS = {"1 2": 1, "2 3": 1, "1 3": 1, "3 4": 1}


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nann,bob\nbob,cy\nann,cy\n",
        "ann,bob\nbob,cy\nann,cy\n",
        "ann  bob\n bob\tcy \nann cy",
        "ann bob {}\nbob cy {}\nann cy {}\n",
        "ann bob {'weight': 2}\nbob cy {}\nann cy {'weight': 0.5, 'c': 'x y'}\n",
        "TO;FROM\nbob;ann\ncy;bob\ncy;ann\n",
        "id,to_node,from_node\n1,bob,ann\n2,cy,bob\n3,cy,ann\n",
        "manager,employee\nann,bob\nbob,cy\nann,cy\n",
        "gene1,gene2,confidence\nann,bob,3\nbob,cy,0.5\nann,cy,1\n",
        "who,whom,times\nann,bob,3\nbob,cy,2\nann,cy,1\n",
        ",who,whom\n0,ann,bob\n1,bob,cy\n2,ann,cy\n",
        '"","V1","V2"\n"1","ann","bob"\n"2","bob","cy"\n"3","ann","cy"\n',
        "0,1\nann,bob\nbob,cy\nann,cy\n",
        "ann,bob,2\nbob,cy,1.5\nann,cy,7\n",
        "Friends, 2024\nsource,target\nann,bob\nbob,cy\nann,cy\n",
        "source,target\nann,bob\nsource,target\nbob,cy\nann,cy\n",
        "source,target\n" + "ann,bob\nbob,cy\nann,cy\n" * 3,
        "source,target,year,note\nann,bob,0,x y\nbob,cy,1999,\nann,cy,2001,z\n",
        "source,target,weight\nann,bob,\nbob,cy,\nann,cy,\n",
        "when,from,to\nMay,ann,bob\nJune,bob,cy\nMay,ann,cy\n",
        "# to,from\nbob,ann\ncy,bob\ncy,ann\n",
    ],
)
def test_lists_of_names(read_text, cells, text):
    data = read_text(text)
    assert list(data.domains) == ["node"] and list(data.domains["node"]) == ["ann", "bob", "cy"]
    assert cells(data) == CHAIN
    assert data.relations[0].networks[0].unlisted == "zero"
    assert "DIRECTED" in data.description and "\n" not in data.description


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n1 3\n3 4\n",
        "u,v\n1,2\n2,3\n1,3\n3,4\n",
        "node_1,node_2\n1,2\n2,3\n1,3\n3,4\n",
        "1.0,2.0\n2.0,3.0\n1.0,3.0\n3.0,4.0\n",
        "1.000000e+00 2.000000e+00\n2 3\n1 3\n3 4\n",
        "1 2 0.5\n2 3 4\n1 3 1\n3 4 1\n",
        "% asym positive\n% 4 4 4\n1 2 1 99\n2 3 1\t100\n1 3 1 101\n3 4 1 102\n",
        ",0,1\n0,1,2\n1,2,3\n2,1,3\n3,3,4\n",
        ",source,target\n0,1,2\n1,2,3\n2,1,3\n3,3,4\n",
        "# Nodes: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n1\t3\n3\t4\n",
    ],
)
def test_lists_of_numbers(read_text, cells, text):
    assert cells(read_text(text)) == NUMBERS


def test_names_are_spelled_as_given(read_text):
    names = ["NA", "null", "007", "7", "C#", "polar bear", "GO:0001", "Søren", "東京", "#tag"]
    names += ["<b>x</b>", 'a"b', "=1+1", "'s-Hertogenbosch", "7.0", "x, y", "target"]
    frame = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    for data in (read_text(csv_text(frame)), irm.read(frame)):
        assert sorted(data.domains["node"]) == sorted(names)
    assert list(read_text("007,7\n7,10\n10,9\n").domains["node"]) == ["007", "7", "9", "10"]


def test_names_that_differ_in_case_are_pointed_out(read_text):
    assert "'Bob' and 'bob' are two nodes" in read_text("from,to\nBob,a\nbob,a\n").description


def test_row_order_does_not_change_node_order(read_text):
    rows = ["n10,n2", "n2,n1", "n1,m3"]
    for order in itertools.permutations(rows):
        assert list(read_text("\n".join(order)).domains["node"]) == ["m3", "n1", "n2", "n10"]


def test_a_first_row_that_may_be_either_is_asked_about(read_text, cells):
    text = "boss,underling\nann,bob\nbob,cy\nann,cy\n"
    with pytest.raises(InputError, match="line 1: cannot tell whether 'boss', 'underling'"):
        read_text(text)
    assert cells(read_text(text, header=True)) == CHAIN
    assert cells(read_text(text, header=False)) == CHAIN | {"boss underling": 1}
    assert cells(read_text("n1,n2\nn3,n4\n")) == {"n1 n2": 1, "n3 n4": 1}
    assert cells(read_text("a,b\n")) == {"a b": 1}


@pytest.mark.parametrize(
    ("text", "directed", "links"),
    [
        ("a,b\nb,a\nb,c\nc,b\nc,c\n", False, 3),
        ("a,b\nb,a\nb,c\n", True, 3),
        ("Source,Target,Type\na,b,Undirected\nb,c,Undirected\n", False, 2),
        ("Source,Target,Type\na,b,Directed\nb,a,Directed\n", True, 2),
        ("Source,Target,Type\na,b,Undirected\nb,c,Directed\n", True, 3),
        ("% sym unweighted\n1 2\n2 3\n", False, 2),
        ("# directed\na,b\nb,a\n", True, 2),
        ("source,target,value\na,b,1\na,c,0\nb,c,1\n", False, 2),
    ],
)
def test_direction(read_text, text, directed, links):
    summary = summarize(read_text(text))
    assert (summary["directed"], summary["links"]) == (directed, links)


def test_undirected_conflict_names_the_pair_and_both_lines(read_text):
    with pytest.raises(InputError, match=r"line 3: \(b, a\) is 0, but \(a, b\) is 1 at line 2"):
        read_text("source,target,value\na,b,1\nb,a,0\n", directed=False)


def test_zeros_in_a_list(read_text, cells):
    most = "source,target,value\na,b,1\nb,a,0\na,c,0\nc,a,NA\nb,c,1\n"
    data = read_text(most)
    assert data.relations[0].networks[0].unlisted == "missing"
    assert cells(data) == {"a b": 1, "b a": 0, "a c": 0, "b c": 1}
    assert cells(read_text(most, unlisted="zero")) == {"a b": 1, "b c": 1, "c a": None}
    few = "source,target,value\na,b,1\nc,d,0\ne,f,1\n"
    with pytest.raises(InputError, match="--unlisted"):
        read_text(few)
    assert cells(read_text(few, unlisted="missing")) == {"a b": 1, "c d": 0, "e f": 1}
    assert cells(read_text(few, value_column="none")) == {"a b": 1, "c d": 1, "e f": 1}


def test_counts_add_up_but_a_mirror_image_does_not(read_text, cells):
    options = {"likelihood": "poisson"}
    assert cells(read_text("a,b\na,b\nb,c\n", **options)) == {"a b": 2, "b c": 1}
    assert cells(read_text("a,b,2\na,b,3\nb,c,0\nc,d,NA\n", **options)) == {"a b": 5, "c d": None}
    assert cells(read_text("a,b,3\nb,a,3\n", **options)) == {"a b": 3}
    assert cells(read_text("a,b,3\nb,a,2\n", directed=False, **options)) == {"a b": 5}


def test_real_values_leave_unlisted_pairs_unobserved(read_text, cells):
    text = "a,b,-0.5\nb,c,0\nc,d,2\n"
    data = read_text(text, likelihood="normal")
    assert data.relations[0].networks[0].unlisted == "missing"
    assert cells(data) == {"a b": -0.5, "b c": 0, "c d": 2}
    assert cells(read_text(text, threshold=0)) == {"c d": 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,1\nb,c,-2\n", {}, r"line 2: \(b, c\) has the value -2.*--likelihood normal"),
        ("a,b,1\nb,c,1.5\n", {"likelihood": "poisson"}, "line 2.*not a count"),
        ("a,b,1\na,b,2\n", {"likelihood": "normal"}, "line 2.*is 1 at line 1"),
        ("a,b\nb,c\n", {"likelihood": "normal"}, "has no values"),
        ("a,b,1\nb,c,2\nc,a,lots\n", {}, "line 3: 'lots' is not a number"),
        ("source,target\na,b\n,c\n", {}, "line 3: a node's name is blank"),
        ("source,target\na,b\nc\n", {}, "line 3: 1 cell"),
        ("source,weight\na,1\nb,2\n", {}, "lacks a column"),
        ("target,weight\na,1\nb,2\n", {}, "lacks a column"),
        ("source,target\n", {}, "no links, and so no nodes"),
        ("ann\nbob\n", {}, "has 1 column"),
        ("source,target,p,q\na,b,0,1\nb,c,2,3\n", {}, "--value-column"),
        ("a,b\n", {"likelihood": "gauss"}, "likelihood must be one of"),
        ("a,b\n", {"columns": ["x", "y"]}, "no column 'x'"),
    ],
)
def test_faults(read_text, text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


@pytest.mark.parametrize(
    "text",
    [
        "a likes b\nb fears c\na likes c\n",
        "a,b,likes\nb,c,fears\na,c,likes\n",
        "head,relation,tail\na,likes,b\nb,fears,c\na,likes,c\n",
        "Relation,Subject,Object\nlikes,a,b\nfears,b,c\nlikes,a,c\n",
    ],
)
def test_triples(read_text, cells, text):
    data = read_text(text)
    assert [relation.name for relation in data.relations] == ["fears", "likes"]
    assert (cells(data, 0), cells(data, 1)) == ({"b c": 1}, {"a b": 1, "a c": 1})


@pytest.mark.parametrize(
    ("text", "domains"),
    [
        ("person,club\nann,go\nbob,go\n", {"person": 2, "club": 1}),
        ("userId,movieId,rating\n1,1,4\n1,2,5\n2,1,3\n3,2,1\n", {"userId": 3, "movieId": 2}),
        ("% bip unweighted\n1 1\n1 2\n2 3\n", {"row": 2, "column": 3}),
        ("source,target\nann,go\nbob,go\n", {"node": 3}),
        ("cause,effect\nflu,fever\n", {"node": 2}),
        ("person,item,place\nann,tea,home\nbob,tea,work\n", {"person": 2, "item": 1, "place": 2}),
    ],
)
def test_domains(read_text, text, domains):
    assert summarize(read_text(text))["domains"] == domains


@pytest.mark.parametrize(
    "text",
    [
        "node\nann\nbob\ncy\npolar bear\n",
        "ann\nbob\ncy\npolar bear\n",
        "pupil,home\nann,x\nbob,y\ncy,x\npolar bear,y\n",
        "Label,Id\nA,ann\nB,bob\nC,cy\nD,polar bear\n",
        '"","x"\n"1","ann"\n"2","bob"\n"3","cy"\n"4","polar bear"\n',
    ],
)
def test_listed_nodes_without_links(read_text, write, cells, text):
    data = read_text("cy,ann\nann,bob\n", nodes=write(text, "nodes.csv"))
    assert list(data.domains["node"]) == ["ann", "bob", "cy", "polar bear"]
    assert cells(data) == {"cy ann": 1, "ann bob": 1}


def test_the_smallest_networks(read_text):
    assert summarize(read_text("source,target\n", nodes=["a"]))["nodes"] == 1
    assert summarize(read_text("source,target\n", nodes=["a", "b"]))["links"] == 0
    assert summarize(read_text("source,target\na,a\n"))["links"] == 1
    assert "1 node NOT in the list" in read_text("a,b\n", nodes=["a", "c"]).description
