"""Several networks, several relations, and manifests."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm import InputError
from irm.relations.summary import summarize

KINDS = "source,target,relation,value\na,b,likes,1\na,b,fears,NA\nb,c,fears,NA\nc,a,fears,1\n"
MANIFEST = """
[domains]
person = ["ann", "bob", "cy", "dee"]

[relations.friend]
file = "friends.csv"
domains = ["person", "person"]
directed = false

[relations.eats]
file = "eats.csv"
domains = ["person", "food"]
likelihood = "poisson"

[relations.smokes]
file = "smokes.csv"
domains = ["person"]

[relations.gave]
file = "gave.csv"
domains = ["person", "person", "food"]
"""


def test_networks_share_nodes_by_name(cells):
    data = irm.read([[("a", "b")], nx.Graph([("b", "c")]), [("c", "b"), ("b", "c"), ("c", "d")]])
    networks = data.relations[0].networks
    assert [n.present["node"].tolist() for n in networks] == [
        [1, 1, 0, 0],
        [0, 1, 1, 0],
        [0, 1, 1, 1],
    ]
    assert data.relations[0].directed
    assert cells(data, 0, 1) == {"b c": 1, "c b": 1}
    assert summarize(data)["missing"] == 4  # a with c and with d, both ways


def test_nodes_for_all_networks_or_for_each():
    pairs = [[("a", "b")], [("b", "c")]]
    assert not irm.read(pairs, nodes=["a", "b", "c"]).relations[0].networks[0].present
    data = irm.read(pairs, nodes=[["a", "b", "z"], ["b", "c"]], directed=False)
    assert list(data.domains["node"]) == ["a", "b", "z", "c"]
    assert summarize(data)["missing"] == 2
    with pytest.raises(InputError, match="3 lists of nodes for 2 networks"):
        irm.read(pairs, nodes=[["a"], ["b"], ["c"]])


def test_features_join_the_domain_of_their_nodes():
    features = pd.DataFrame([[1, 0], [0, 1]], ["a", "b"], ["tall", "old"])
    data = irm.read([features, [("a", "b"), ("b", "c")]])
    assert [r.domains for r in data.relations] == [("node", "column"), ("node", "node")]
    assert summarize(data)["missing"] == 2


def test_clustered_and_pooled_relations(read_text, cells):
    clustered = read_text(KINDS, cluster_relations=True)
    assert clustered.relations[0].domains == ("node", "node", "relation")
    assert cells(clustered) == {
        "a b likes": 1,
        "c a fears": 1,
        "a b fears": None,
        "b c fears": None,
    }
    assert cells(read_text(KINDS, pool_relations=True)) == {"a b": 1, "c a": 1, "b c": None}
    assert irm.read(clustered, cluster_relations=True) is clustered
    with pytest.raises(InputError, match="needs several relations"):
        read_text("a,b\n", cluster_relations=True)


def test_clustering_keeps_what_each_relation_observed():
    some = {"data": [("a", "b", 1), ("b", "c", 0)], "unlisted": "missing"}
    manifest = {"relations": {"some": some, "all": [("a", "c")]}}
    apart, together = (irm.read(manifest, cluster_relations=c) for c in (False, True))
    assert summarize(together)["missing"] == summarize(apart)["missing"] == 7


def test_checked_data_under_other_options(read_text, cells):
    data = read_text("a,b\nb,a\nb,c\n")
    assert irm.read(data) is data
    assert cells(irm.read(data, directed=False)) == {"a b": 1, "b c": 1}


@pytest.fixture
def study(write):
    write("ann,bob\ncy,bob\n", "friends.csv")
    write(",tea,jam\nann,2,0\nbob,0,1\n", "eats.csv")
    write("person\nbob\n", "smokes.csv")
    write("giver,taker,food\nann,cy,jam\n", "gave.csv")


def test_manifest(study, read_text, cells):
    data = read_text(MANIFEST, "study.toml")
    assert summarize(data)["domains"] == {"person": 4, "food": 2}
    assert [cells(data, place) for place in range(4)] == [
        {"ann bob": 1, "bob cy": 1},
        {"ann tea": 2, "bob jam": 1},
        {"bob": 1},
        {"ann cy jam": 1},
    ]
    assert [entry["missing"] for entry in summarize(data)["relations"]] == [0, 4, 0, 0]


def test_manifest_from_python(cells):
    smokes = pd.DataFrame({"person": ["a", "b"], "smokes": [True, False]})
    eats = pd.DataFrame({"food": ["tea"], "person": ["b"]})
    relations = {
        "smokes": {"data": smokes, "domains": ["person"]},
        "eats": {"data": eats, "domains": ["person", "food"]},
        "knows": {"data": np.array([[0, 1], [0, 0]]), "domains": ["person", "person"]},
    }
    data = irm.read({"domains": {"person": ["a", "b"]}, "relations": relations})
    assert [cells(data, place) for place in range(3)] == [
        {"a": 1, "b": 0},
        {"b tea": 1},
        {"a b": 1},
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("directed", "directd", "relations.friend: unknown key 'directd'"),
        ("false", '"no"', "relations.friend: directed must be true or false"),
        ("eats.csv", "eat.csv", "relations.eats: Cannot read .*eat.csv"),
        ("person = ", "persons = ", "domains.persons: no relation has this domain"),
        ('["person"]', "3", "domains must be a list"),
        ("[domains]", "version = 2\n[domains]", "version 2"),
        ("[domains]", "[domains", "not valid TOML.*line 2"),
    ],
)
def test_manifest_faults(study, read_text, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(MANIFEST.replace(old, new), "study.toml")
