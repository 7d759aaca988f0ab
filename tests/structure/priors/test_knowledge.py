"""Tiers, time series, and schemas that allow few graphs."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.arrays import FORBIDDEN, REQUIRED
from irm.structure.data.observations import read_observations
from irm.structure.exact.enumeration import enumerate_posterior
from irm.structure.priors.rules import edge_statements, stated_rule
from irm.structure.priors.tiers import read_tiers
from irm.structure.sampler.feasibility import lawful_start

QUICK = {"seed": 0, "chains": 1, "draws": 20, "jobs": 1}
NAMES = ["age", "smokes", "lung tar", "cough"]
BACKWARD = {(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)}


def marked(source, mark=FORBIDDEN):
    rule = stated_rule(read_tiers(source, NAMES), NAMES)
    return set(map(tuple, np.argwhere(rule == mark).tolist()))


@pytest.mark.parametrize(
    "text",
    [
        "/knowledge\naddtemporal\n\n1 age\n2 smokes lung.tar\n3 cough\n\nforbiddirect\n",
        '\ufeff/knowledge\r\naddtemporal\r\n3\tCOUGH\r\n1 age\r\n2 smo* "lung tar"\r\n',
        "variable,tier\nage,1\nsmokes,2\nlung tar,2\ncough,10\n",
        "Tier;Variable\nwave 1;Age\nwave 2;smokes\n\nwave 2;lung tar\nwave 3;cough\n",
        "age\t0\nsmokes\t1\nlung tar\t1\ncough\t2\n",
    ],
)
def test_tiers_as_people_write_them(text, tmp_path):
    (tmp_path / "tiers.txt").write_text(text, encoding="utf-8")
    assert marked(tmp_path / "tiers.txt") == BACKWARD == marked([NAMES[:1], NAMES[1:3], NAMES[3:]])


def test_tetrads_marks_and_single_edges(tmp_path):
    path = tmp_path / "knowledge"
    path.write_text(
        "/knowledge\naddtemporal\n1 age\n2* smokes lung.tar\n3 cough\n"
        "forbiddirect\nage cough\nrequiredirect\nsmokes cough\n"
    )
    assert marked(path) == BACKWARD | {(1, 1), (1, 2), (2, 1), (2, 2), (0, 3)}
    assert marked(path, REQUIRED) == {(1, 3)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("addtemporal\n1 age\n2 smoke\n", "line 3: 'smoke' is not a variable"),
        ("addtemporal\n1 age\n2 age\n", "two tiers"),
        ("variable,tier\nage,early\ncough,late\n", "Number the tiers"),
    ],
)
def test_a_mistake_in_the_tiers_is_named(text, message, tmp_path):
    (tmp_path / "tiers.txt").write_text(text)
    with pytest.raises(irm.InputError, match=message):
        marked(tmp_path / "tiers.txt")


def test_in_a_knowledge_file_a_required_edge_overrules_and_other_names_are_passed_over(tmp_path):
    path = tmp_path / "knowledge"
    path.write_text("addtemporal\n1 age height\n2 cough\nrequiredirect\ncough age\nage weight")
    assert marked(path, REQUIRED) == {(3, 0)} and not marked(path)
    forbidden = edge_statements([("cough", "age")], False)
    with pytest.raises(irm.InputError, match="required and forbidden"):
        stated_rule([*read_tiers(path, NAMES), *forbidden], NAMES)


def test_tiers_hold_in_every_draw_against_the_data():
    collider = nx.DiGraph([("a", "c"), ("b", "c")])
    rows = irm.sample_observations(collider, 300, seed=0, background=0.3).assign(id=range(300))
    found = irm.learn_structure(rows, tiers={"id": 0, "c": 1, "a": 2, "b": 2}, ignore="id", **QUICK)
    assert found.matrix["c"].sum() == 0 and found.matrix.loc["c", ["a", "b"]].min() > 0.9


def agent_world(rows, steps):
    world = irm.Schema.load("agent").sample([2, 2, 2, 2], seed=0, link_probability=0.6)
    assert not nx.is_directed_acyclic_graph(world)
    edges = {(f"{cause}[t-1]", f"{effect}[t]") for cause, effect in world.edges}
    edges |= {(f"{node}[t-1]", f"{node}[t]") for node in world}
    options = {"power": 0.35, "persistence": 0.3, "background": 0.1}
    return irm.sample_observations(world, rows, seed=0, steps=steps, **options), edges, world


@pytest.mark.parametrize("options", [{}, {"schema": "agent", "likelihood": "noisy-or"}])
def test_lags_recover_an_unrolled_agent_world(options):
    rows, edges, _ = agent_world(1000, 3)
    found = irm.learn_structure(rows, lags=1, **QUICK, **options)
    learned = set(found.to_networkx().edges)
    assert learned >= edges and len(learned - edges) <= 1  # these rows hold one fluke of z = 3.3


def test_no_step_looks_back_into_another_series():
    wide = agent_world(30, 3)[0]
    steps = [wide.filter(like=f"[{t}]").rename(columns=lambda name: name[:-3]) for t in range(3)]
    long = pd.concat(steps).rename_axis("person").reset_index()
    short = QUICK | {"lags": 1, "draws": 2}
    by_column = irm.learn_structure(long, series="person", **short)
    by_name = irm.learn_structure(wide.assign(id=range(30)), ignore=["id"], **short)
    assert by_column.summary["rows"] == 60 and by_column.edges.equals(by_name.edges)
    with pytest.raises(irm.InputError, match="'id' belongs to none"):
        irm.learn_structure(wide.assign(id=range(30)), **short)


def test_a_schema_whose_best_classes_make_a_cycle_still_finds_its_graphs():
    world = irm.Schema.load("magnetism").sample([2, 2, 1], seed=0)
    rows = irm.sample_observations(world, 300, seed=0, background=0.2).filter(like="[2]")
    exact = irm.learn_structure(rows, schema="magnetism", exact=True)
    found = irm.learn_structure(rows, schema="magnetism", seed=0, jobs=1)
    assert found.graph.equals(exact.graph) and np.allclose(found.matrix, exact.matrix, atol=0.1)


def test_the_search_for_a_lawful_start_agrees_with_enumeration():
    rng, rows, outcomes = np.random.default_rng(0), pd.DataFrame(columns=list("abcd")), set()
    for name in ["magnetism", "essentialist", "disease", "prototype"] * 6:
        job = irm.learn_structure(rows.iloc[:, :2], schema=name, exact=True).job
        pairs = rng.permutation([(x, y) for x in "abcd" for y in "abcd" if x != y]).tolist()
        settings = job.settings | {"required": pairs[:1], "forbidden": pairs[1:8]}
        problems = replace(job, systems={"": read_observations(rows)}, settings=settings).problems
        try:
            found = enumerate_posterior(problems[0])
        except irm.InputError:
            outcomes.add("none")
            with pytest.raises(irm.InputError, match="no acyclic graph"):
                lawful_start(problems, {"of": np.zeros(4, int)})
        else:
            outcomes.add("some")
            (start,) = lawful_start(problems, {"of": np.zeros(4, int)})
            labels = (found.assignments == start["of"]).all(axis=1)
            graph = (found.graphs == start["edge"]).all(axis=(1, 2))
            assert found.probabilities[labels, graph] > 0
    assert outcomes == {"none", "some"}
