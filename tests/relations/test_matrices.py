import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import irm
from irm import InputError
from irm.relations.summary import summarize

LINKS = {"a b": 1, "a c": 1, "b a": 1}


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,1\nb,1,0,0\nc,0,0,0\n",
        "name,c,a,b\na,1,0,1\nb,0,1,0\nc,0,0,0\n",
        ",a,b,c\na,,x,X\nb,x,,\nc,,,\n",
        ",a,b,c\na,0,2.5,7\nb,1,0,0\nc,0,0,0\n",
        ",a,b,c\na,FALSE,TRUE,TRUE\nb,TRUE,FALSE,FALSE\nc,FALSE,FALSE,FALSE\n",
        "NAME,A,B,C\na,0,1,1\nb,1,0,0\nc,0,0,0\n",
        "c,b,a,name\n1,1,0,a\n0,0,1,b\n0,0,0,c\n",
        "name,role,a,b,c\na,boss,0,1,1\nb,aide,1,0,0\nc,aide,0,0,0\n",
        "a,b,c\n0,1,1\n1,0,0\n0,0,0\n",
        "a,0,1,1\nb,1,0,0\nc,0,0,0\n",
        '"a" "b" "c"\n"a" 0 1 1\n"b" 1 0 0\n"c" 0 0 0\n',
        "   a  b  c\na  0  1  1\nb  1  0  0\nc  0  0  0\n",
        '"","a","b","c"\n"1",0,1,1\n"2",1,0,0\n"3",0,0,0\n',
        ",V1,V2,V3\na,0,1,1\nb,1,0,0\nc,0,0,0\n",
        ",a,b,c,Total\na,0,1,1,2\nb,1,0,0,1\nc,0,0,0,0\nTotal,1,1,1,3\n",
        "Who likes whom,,,\n,,,\n,a,b,c\n,,,\na,0,1,1\nb,1,0,0\nc,0,0,0\n",
    ],
)
def test_one_mode_matrices(read_text, cells, text):
    data = read_text(text)
    assert list(data.domains["node"]) == ["a", "b", "c"]
    assert cells(data) == LINKS


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("0,1,1\n1,0,0\n0,0,0\n", {"0 1", "0 2", "1 0"}),
        ("0 5 2\n3 0 0\n0 0 0\n", {"0 1", "0 2", "1 0"}),
        ("0,1\n0,0\n", {"0 1"}),
        (",0,1,2\n0,0,1,1\n1,1,0,0\n2,0,0,0\n", {"0 1", "0 2", "1 0"}),
        (",0,1\n0,0,1\n1,0,0\n", {"0 1"}),
        ("id,7,8\n7,0,1\n8,0,0\n", {"7 8"}),
        (",X7,a.b\n7,0,1\na b,0,0\n", {"7 a b"}),
        (",source,target\nsource,0,1\ntarget,0,0\n", {"source target"}),
        ("1 2 5\n2 3 1\n3 1 2\n", {"1 2", "2 3", "3 1"}),
        ("animal,furry,big\ncat,1,0\nox,1,1\n", {"cat furry", "ox furry", "ox big"}),
        ("animal,head,tail\ncat,1,1\nape,1,0\n", {"cat head", "cat tail", "ape head"}),
        ("id,f,g\n11,1,0\n12,0,1\n13,0,0\n14,0,0\n", {"11 f", "12 g"}),
        (",f,g\n0,1,0\n1,0,1\n2,0,0\n", {"0 f", "1 g"}),
        ("f,g,h\n1,0,0\n0,1,0\n0,0,0\n0,0,1\n", {"0 f", "1 g", "3 h"}),
    ],
)
def test_matrices_that_look_like_lists(read_text, cells, text, links):
    assert set(cells(read_text(text))) == links


def test_a_corner_named_relation_is_not_taken_for_clustered_relations(read_text):
    assert summarize(read_text("relation,f,g\na,1,0\nb,0,1\n"))["nodes"] == 4


def test_blank_cells(read_text, cells):
    assert cells(read_text(",a,b,c\na,0,1,1\nb,1,0,\nc,0,0,0\n")) == LINKS | {"b c": None}
    assert cells(read_text(",a,b,c\na,0,1,1\nb,1,0,NA\nc,,,0\n")) == LINKS | {"b c": None}
    assert cells(read_text(",a,b,c\na,0,1,1\nb,1,0,\nc,0,0,0\n", unlisted="zero")) == LINKS


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n",
        ",a,b,c\na,0,1,0\nb,,0,1\nc,,,0\n",
        ",a,b,c\na,0,NA,NA\nb,1,0,NA\nc,0,1,0\n",
        ",a,b,c\na,0\nb,1,0\nc,0,1,0\n",
    ],
)
def test_symmetric_or_one_triangle_is_undirected(read_text, cells, text):
    data = read_text(text)
    assert not data.relations[0].directed
    assert cells(data) == {"a b": 1, "b c": 1}


def test_an_acyclic_matrix_is_directed_unless_told(read_text, cells):
    for text in (",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0\n", ",a,b,c\na,,1,\nb,,,1\nc,,,\n"):
        assert read_text(text).relations[0].directed
        assert cells(read_text(text, directed=False)) == {"a b": 1, "b c": 1}


def test_correlations(read_text, cells):
    text = ",a,b,c\na,1,0.8,0.1\nb,0.8,1,0.3\nc,0.1,0.3,1\n"
    with pytest.raises(InputError, match="no zeros.*--likelihood normal.*--threshold"):
        read_text(text)
    assert cells(read_text(text, threshold=0.5)) == {"a b": 1}
    assert cells(read_text(text, likelihood="normal")) == {"a b": 0.8, "a c": 0.1, "b c": 0.3}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (",a,b,c\na,0,1,1\nb,1,0,o\nc,0,0,0\n", {}, "line 3: 'o' is not a number"),
        (",a,b,c\na,0,1,1\nb,1,0\nc,0,0,0\n", {}, "line 3: 3 cells"),
        (",a,b,c\na,0,1,1\na,1,0,0\nc,0,0,0\n", {}, "line 3: an earlier row is also named 'a'"),
        (",a,b,b\na,0,1,1\nb,1,0,0\nc,0,0,0\n", {}, "two columns are named 'b'"),
        (",a,b,k\na,0,1,1\nb,1,0,0\nc,0,0,0\n", {}, "'c' has no column and 'k' has no row"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,0,0,0\n", {"directed": False}, r"line 2: \(a, c\)"),
        ("2,2,1\n1,3,4\n0,2,5\n", {}, "--layout"),
    ],
)
def test_faults(read_text, text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


@given(st.integers(1, 6).flatmap(lambda n: arrays(np.int8, (n, n), elements=st.integers(0, 1))))
def test_every_form_of_a_matrix_reads_the_same(tmp_path_factory, cells, matrix):
    path = tmp_path_factory.mktemp("forms") / "m.csv"
    names = [str(number) for number in range(len(matrix))]
    frame = pd.DataFrame(matrix, names, names)
    frame.to_csv(path)
    pairs = pd.DataFrame(np.argwhere(matrix), columns=["source", "target"])
    expected = {f"{a} {b}": 1 for a, b in np.argwhere(matrix)}
    forms = [matrix, matrix.astype(bool), pd.DataFrame(matrix), frame, frame.iloc[:, ::-1], path]
    forms += [scipy.sparse.coo_array(matrix), nx.DiGraph(matrix), pairs]
    for form in forms:
        data = irm.read(form, directed=True, nodes=names)
        assert list(data.domains["node"]) == names
        assert cells(data) == expected


def test_dataframes(cells):
    pairs = pd.DataFrame({"who": [1, 1, 2], "what": [1, 2, 3]})
    assert summarize(irm.read(pd.crosstab(pairs.who, pairs.what)))["domains"] == {
        "who": 2,
        "what": 3,
    }
    links = pd.DataFrame({"source": ["a", "x", "a", "b"], "target": ["b", "y", "c", "a"]})
    assert cells(irm.read(links.drop(index=1))) == LINKS
    assert cells(irm.read(links.drop(index=1).value_counts())) == LINKS
    assert cells(irm.read([("a", "b"), ("a", "c"), ("b", "a")])) == LINKS
    with pytest.raises(InputError, match="row 1: a node's name is blank.*keep_default_na"):
        irm.read(links.replace("x", None))


def test_arrays(cells):
    matrix = np.array([[0, 1, 1], [1, 0, np.nan], [0, 0, 0]])
    assert cells(irm.read(matrix, nodes=["a", "b", "c"])) == LINKS | {"b c": None}
    assert len(cells(irm.read(np.array([[0, 5], [5, 2], [2, 7]])))) == 3
    stack = np.zeros((3, 3, 2))
    stack[0, 1, 1] = 1
    for array in (stack, np.moveaxis(stack, 2, 0)):
        assert [cells(irm.read(array), kind) for kind in (0, 1)] == [{}, {"0 1": 1}]
    assert irm.read(np.zeros((2, 3, 4))).relations[0].domains == ("mode1", "mode2", "mode3")
    with pytest.raises(InputError, match="could be a matrix or a list"):
        irm.read(np.arange(12).reshape(4, 3))
    with pytest.raises(InputError, match="not finite"):
        irm.read(np.array([[0, np.inf], [1, 0]]))


def test_too_many_nodes_are_refused_before_they_are_named():
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        irm.read(scipy.sparse.coo_array((10**9, 10**9)))


def test_pair_numbers_do_not_overflow(cells):
    last = 69_999
    matrix = scipy.sparse.coo_array(([1, 1], ([last, last - 1], [last - 1, last])))
    assert cells(irm.read(matrix)) == {f"{last - 1} {last}": 1}
