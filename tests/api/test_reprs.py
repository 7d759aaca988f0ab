import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm

RNG = np.random.default_rng(0)
SHORT = {"seed": 0, "chains": 1, "draws": 5}


def many_participants():
    rows = [(f"p{number}", trial) for number in range(108) for trial in ("ab+", "a-")]
    table = pd.DataFrame(rows, columns=["participant", "trial"])
    table = table.assign(a=1, b=table.pop("trial").eq("ab+").astype(int))
    return irm.infer("blicket", table.assign(detector=table["b"]))


def many_classes():
    return irm.fit(nx.ring_of_cliques(50, 8), degree_corrected=False, **SHORT)


def many_domains():
    tables = [
        pd.DataFrame(RNG.integers(2, size=(6, 5)))
        .rename(index=f"r{n} {{}}".format, columns=f"c{n} {{}}".format)
        .rename_axis(index=f"rows{n}", columns=f"columns{n}")
        for n in range(4)
    ]
    relations = {
        f"table{n}": {"data": table, "domains": [f"rows{n}", f"columns{n}"]}
        for n, table in enumerate(tables)
    }
    return irm.fit({"relations": relations}, **SHORT)


def many_relations():
    rows = [(*RNG.integers(20, size=2), f"kind {number % 200}") for number in range(2000)]
    return irm.read(pd.DataFrame(rows, columns=["source", "target", "relation"]), directed=True)


def many_variables():
    common = RNG.integers(2, size=(200, 1))
    table = pd.DataFrame(common ^ (RNG.random((200, 50)) < 0.1)).add_prefix("v")
    return irm.learn_structure(table, **SHORT)


LONG = {
    "inference": many_participants,
    "fit": many_domains,
    "data": many_relations,
    "schema": lambda: many_classes().to_schema(),
    "parse": lambda: irm.Schema.load("G3").parse(nx.complete_graph(12, nx.DiGraph)),
}
OTHERS = {
    "karate": lambda: irm.read("karate"),
    "data set": lambda: irm.datasets.load("karate"),
    "network": many_variables,
    "theory": lambda: irm.Theory.load("blicket"),
    "finding": lambda: irm.reproduce("figure9", seed=0),
}


@pytest.mark.parametrize("name", LONG | OTHERS)
def test_a_repr_fits_on_a_screen_and_print_shows_all(name):
    result = (LONG | OTHERS)[name]()
    shown, whole = repr(result), str(result)
    assert len(shown) < 3000 and shown.count("\n") < 30 and shown[:40] == whole[:40]
    if name in LONG:
        assert "more lines" in shown and len(whole) > len(shown) and shown[-20:] == whole[-20:]
