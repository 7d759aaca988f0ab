"""Network formats, against their specifications and against igraph's readers."""

import random
from collections import Counter

import igraph
import pytest

import irm
from irm import InputError
from irm.relations.queries.labels import read_labels
from irm.relations.summary import summarize

ABC = '<node id="a"/><node id="b"/><node id="c"/>'
VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
WEIGHT = '<key id="w" for="edge" attr.name="weight" attr.type="double">{}</key>'


def graphml(body, keys="", default="directed"):
    return (
        f'<?xml version="1.0"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        f'<graph edgedefault="{default}">{body}</graph></graphml>'
    )


def gexf(edges, graph='defaultedgetype="directed"', attributes=""):
    return (
        f'<gexf xmlns="http://www.gexf.net/1.3"><graph {graph}>{attributes}'
        f"<nodes>{ABC}</nodes><edges>{edges}</edges></graph></gexf>"
    )


def edge(pair, more="", inner=""):
    return f'<edge source="{pair[0]}" target="{pair[1]}" {more}>{inner}</edge>'


def weighted(pair, weight):
    return edge(pair, inner=f'<data key="w">{weight}</data>')


def as_igraph_reads(path, form):
    graph = igraph.Graph.Read_DL(str(path)) if form == "dl" else igraph.load(path, form)
    key = next(key for key in ("name", "id") if key in graph.vs.attributes())
    weights = graph.es["weight"] if "weight" in graph.es.attributes() else [1] * graph.ecount()
    links = Counter()
    for ends, weight in zip(graph.get_edgelist(), weights, strict=True):
        names = [graph.vs[end][key] for end in ends]
        links[" ".join(names if graph.is_directed() else sorted(names))] += weight
    return graph.vs[key], graph.is_directed(), dict(links)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("form", ["gml", "graphml", "pajek"])
@pytest.mark.parametrize("directed", [False, True])
def test_what_igraph_writes(tmp_path, cells, form, directed):
    rng = random.Random(1)
    graph = igraph.Graph(12, [rng.choices(range(11), k=2) for _ in range(40)], directed)
    graph.vs["name"] = graph.vs["id"] = [f"R&D <{number}>" for number in range(12)]
    graph.es["weight"] = [rng.choice([1, 7, 2e15]) for _ in graph.es]
    path = tmp_path / "no-ending"
    graph.write(str(path), form)
    data = irm.read(path, likelihood="poisson")
    found = list(data.domains["node"]), data.relations[0].directed, cells(data)
    assert found == as_igraph_reads(path, form)


@pytest.mark.parametrize(
    ("form", "text"),
    [
        (
            "graphml",
            graphml(ABC + weighted("ab", 2) + edge("bc"), WEIGHT.format("<default>5</default>")),
        ),
        (
            "gml",
            '# x\ngraph [ directed 1 node [ id 4 name "a" ] node [ id 2 name "b&amp;" ]\n'
            "edge [ source 4 target 2 weight 2E+1 ] edge [ source 2 target 2 weight 1e2 ] ]",
        ),
        ("pajek", VERTICES + "*Arcslist\n1 -2 3\n"),
        ("pajek", VERTICES + "*Matrix\n0 2 0\n0 0 1\n3 0 0\n"),
        ("dl", "DL n=3\nlabels:\na,b,c\ndata:\n0 1 1\n1 0 0\n0 1 0\n"),
        ("dl", "DL n=3\nlabels embedded\ndata:\na b c\na 0 1 1\nb 1 0 0\nc 0 1 0\n"),
        ("dl", "DL n=3\nformat = edgelist1\nlabels:\na,b,c\ndata:\n1 2 4\n2 3 2\n"),
        ("dl", "DL n=3\nformat = nodelist1\nlabels embedded:\ndata:\na b c\nb a\n"),
    ],
)
def test_what_igraph_reads(write, cells, form, text):
    path = write(text, "g.txt")
    data = irm.read(path, likelihood="poisson")
    found = list(data.domains["node"]), data.relations[0].directed, cells(data)
    assert found == as_igraph_reads(path, form)


TIMED = '<attvalues><attvalue for="w" value="2" end="1"/><attvalue for="w" value="0"/></attvalues>'
CHANGING = '<attributes class="edge"><attribute id="w" title="Weight" type="float"/></attributes>'


@pytest.mark.parametrize(
    ("text", "nodes", "relations"),
    [
        (graphml(ABC + edge("ab") + edge("bc", 'directed="false"')), 3, ["a b,b c,c b"]),
        (graphml(ABC + edge("ba", 'directed="true"'), default="undirected"), 3, ["b a"]),
        (
            graphml(f'<node id="t"><graph>{ABC}{edge("ab")}</graph></node>{edge("tc")}'),
            4,
            ["a b,t c"],
        ),
        (
            graphml(ABC + weighted("ab", "nan") + weighted("bc", "NaN"), WEIGHT.format("")),
            3,
            ["a b,b c"],
        ),
        (
            graphml(ABC + weighted("ab", "nan") + weighted("bc", "0x1p+1"), WEIGHT.format("")),
            3,
            ["a b,b c"],
        ),
        (
            graphml(
                '<node id="a"><data key="p">0, 1</data></node>' + edge("aa"),
                '<key id="p" for="node" attr.name="pos" attr.type="vector_float"/>',
            ),
            1,
            ["a a"],
        ),
        (gexf(edge("ab") + edge("bc", 'type="mutual"')), 3, ["a b,b c,c b"]),
        (gexf(edge("ba", 'start="2000"'), 'mode="dynamic"'), 3, ["a b"]),
        (
            gexf(edge("ab", 'kind="x"') + edge("ab", 'kind="y"') + edge("bc", 'kind="x"')),
            3,
            ["a b,b c", "a b"],
        ),
        (gexf(edge("ab", inner=TIMED), attributes=CHANGING), 3, ["a b"]),
        (f"*Partition p\n*Vertices 3\n1\n1\n2\n*Network n\n{VERTICES}*Arcs\n1 2\n", 3, ["a b"]),
        (
            VERTICES + '*Edges :1 "kin"\n1 2\n*Matrix :2 "talk"\n0 0 0\n0 0 1\n0 0 0\n',
            3,
            ["a b,b a", "b c"],
        ),
        (
            VERTICES + '*Arcs :1 "x"\n*Arcs :2 "y"\n*Arcs\n2: 1 2 1 [3-5]\n1: 2 3\n',
            3,
            ["b c", "a b"],
        ),
        (
            "dl n=3 format=lowerhalf diagonal absent\nlabels:\na b c\ndata:\n1\n0 1\n",
            3,
            ["a b,b c"],
        ),
        (
            "DL N=2 NM=2\nROW LABELS:\np q\nr\nCOLUMN LABELS:\np q\nr\nLEVEL LABELS:\nx\ny\nDATA:\n"
            "0 1 0 0\n0 0 1 0\n",
            2,
            ["p q r", "r p q"],
        ),
        ("dl nr=2, nc=3 format=el2\ndata:\n1 3\n2 1\n", 5, ["1 3,2 1"]),
        ("dl n=3 nm=2 format=edgelist1\nlabels embedded\ndata:\na b\n!\nB c\n", 3, ["a b", "b c"]),
        (
            "%%MatrixMarket matrix array integer general\n3 2\n3\n0\n2\n0\n5\n0\n",
            5,
            ["1 1,2 2,3 1"],
        ),
        ("%%MatrixMarket matrix coordinate pattern general\n5 5 1\n2 1\n", 5, ["2 1"]),
        ("% asym posweighted\n1\t2 0.5\n2\t3 1e-05\n3\t1\n", 3, ["1 2,2 3,3 1"]),
        ("% sym unweighted\n% 2 5 5\n2 1\n4 5\n", 5, ["1 2,4 5"]),
        ("% sym unweighted\r% 1 3 3\r2 1\r", 3, ["1 2"]),
        ("% bip unweighted\n% 1 2 3\n1 1\n", 5, ["1 1"]),
        ("% asym dynamic\n1 2 -1 30\n1 2 +1 10\n2 3 +1 20\n", 3, ["2 3"]),
    ],
)
def test_formats_by_their_first_line(read_text, cells, text, nodes, relations):
    data = read_text(text, "g.txt")
    assert summarize(data)["nodes"] == nodes
    assert [",".join(sorted(cells(data, r))) for r in range(len(data.relations))] == relations


@pytest.mark.parametrize(
    "text",
    [
        'graph [ node [ id 0 label "a" team 1 ] node [ id 1 label "b" team 2 ] '
        'node [ id 2 label "c" team 1 ] ]',
        graphml(
            '<node id="a"/><node id="b"><data key="k">2</data></node><node id="c"/>',
            '<key id="k" attr.name="team" attr.type="int"><default>1</default></key>',
        ),
        gexf(
            "",
            attributes='<attributes class="node"><attribute id="0" title="team" type="integer">'
            "<default>1</default></attribute></attributes>",
        ).replace('"b"/>', '"b"><attvalues><attvalue for="0" value="2"/></attvalues></node>'),
        f"*Network n\n{VERTICES}*Partition team.clu\n*Vertices 3\n1\n2\n1\n",
    ],
)
def test_node_attributes(write, text):
    path = write(text, "g.txt")
    assert irm.read(path).attributes["node"].to_dict() == {"team": {"a": 1, "b": 2, "c": 1}}
    assert read_labels(path, "team").to_dict() == {"a": "1", "b": "2", "c": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('*Vertices 2\n1 "a"\n1 "b"\n', "line 3: vertex 1 is repeated from line 2"),
        (VERTICES + "*Matrix\n0 1 0\n0 0\n", "line 5: expected 3 rows of 3"),
        ("graph [ node [ id 1 ]\nnode [ id 1 ] ]", "two nodes have the id '1'"),
        ("graph [ node [ id 1 ]\nnode [ id ] ]", "line 2"),
        (graphml(ABC + "<hyperedge/>"), "hyperedges"),
        (graphml(ABC + "</graph><graph>"), "holds 2 graphs"),
        ("dl n=2\ndata:\n0 1 1\n", "ends before"),
        ("dl n=2 format=edgelist1\ndata:\n1 3\n", "line 3: '3' is none of the 2 nodes"),
    ],
)
def test_faults(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, "g.txt")


def test_one_network_of_a_project(write, cells):
    path = write(f"*Network x\n{VERTICES}*Arcs\n1 2\n*Network y\n{VERTICES}*Arcs\n2 3\n", "all.paj")
    with pytest.raises(InputError, match="networks 'x', 'y'.*all.paj#1"):
        irm.read(path)
    assert [list(cells(irm.read(f"{path}#{part}"))) for part in "1y"] == [["a b"], ["b c"]]
