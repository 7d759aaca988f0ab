import numpy as np
import pandas as pd
import pytest

import irm
from irm.schemas.from_blocks import learn_schema

AWKWARD = ["NA", "007", 'a"b', "<b>x</b>", "$a_1$", "=1+1", "東京", "back\\slash", "del\x7f", "😀"]


def blocks(rows):
    return pd.DataFrame(rows, columns=["source_class", "target_class", "links", "pairs"])


def from_counts(links, pairs, **options):
    names = [str(number) for number in range(1, len(links) + 1)]
    members = pd.DataFrame({"node": names, "class": names, "probability": 1.0})
    rows = [
        (names[i], names[j], links[i][j], pairs[i][j])
        for i, j in np.ndindex(len(names), len(names))
    ]
    return learn_schema("x", members, blocks(rows), (0.5, 2), 1.0, **options)


def arcs(schema):
    return {(row.source, row.target): row.status for row in schema.arcs.itertuples()}


def test_the_chapters_nine_load_and_survive_saving(tmp_path):
    names = irm.Schema.built_in()
    assert set(names) == {"disease", "essentialist", "magnetism", "agent", "prototype"} | {
        f"G{number}" for number in range(1, 5)
    } | {"hidden-disease", "hidden-essence"}
    for name in names:
        irm.Schema.load(name).save(tmp_path / "schema.toml")
        assert irm.Schema.load(tmp_path).to_toml() == irm.Schema.load(name.upper()).to_toml()
    assert arcs(irm.Schema.load("essentialist")) == {
        ("E", "F"): "necessary",
        ("E", "L"): "necessary",
        ("F", "F"): "possible",
    }


def test_a_hidden_class_is_saved_shown_and_drawn_apart(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'arcs = [{ source = "D", target = "S" }]\n'
        'classes = [{ name = "D", hidden = true }, { name = "S" }]'
    )
    irm.Schema.load(tmp_path / "mine.toml").save(tmp_path / "schema.toml")
    schema = irm.Schema.load(tmp_path)
    assert [known.hidden for known in schema.classes] == [True, False]
    assert "class D: open, hidden\n  class S: open\n" in str(schema)
    graph = schema.sample({"D": 2, "S": 2}, seed=0)
    assert list(irm.sample_observations(graph, 5, seed=0)) == ["S1", "S2"]
    circles = irm.plot_schema(schema).findobj(lambda artist: artist.get_gid() == "node")
    assert [circle.get_linestyle() == "-" for circle in circles] == [False, True]


def test_a_learned_schema_keeps_names_counts_and_memberships(tmp_path):
    members = pd.DataFrame({"node": AWKWARD, "class": ["1", "2"] * 5, "probability": 0.75})
    links = blocks([("1", "1", 0, 20), ("1", "2", 12.5, 25), ("2", "2", 20, 20)])
    self_links = pd.DataFrame({"class": ["1"], "links": [4], "pairs": [5]})
    learn_schema("x", members, links, (0.5, 2), 1.5, False, self_links).save(tmp_path / "s.toml")
    schema = irm.Schema.load(tmp_path / "s.toml")
    assert schema.memberships == {name: (n % 2, 0.75) for n, name in enumerate(AWKWARD)}
    assert schema.counts.links.tolist() == [[0, 12.5], [12.5, 20]]
    assert (schema.counts.beta, schema.counts.alpha, schema.directed) == ((0.5, 2), 1.5, False)
    assert schema.classes[0].self_link == pytest.approx(5 / 7)
    assert arcs(schema) == {("1", "2"): "possible", ("2", "2"): "necessary"}


def test_a_weak_arc_of_a_dense_graph_is_possible_and_a_sparse_networks_strays_are_not():
    dense = from_counts([[0, 25], [0, 3]], [[20, 25], [25, 20]])
    assert arcs(dense) == {("1", "2"): "necessary", ("2", "2"): "possible"}
    links = np.full((10, 10), 40) + 800 * np.roll(np.eye(10, dtype=int), 1, axis=1)
    sparse = from_counts(links, np.full((10, 10), 10**6))
    assert arcs(sparse) == {(str(n), str(n % 10 + 1)): "possible" for n in range(1, 11)}
    assert arcs(from_counts([[5]], [[10**6]])) == {("1", "1"): "possible"}


def test_two_mode_data_links_only_rows_to_columns():
    members = pd.DataFrame(
        {"domain": ["row", "column"], "node": ["x", "x"], "class": "1", "probability": 1.0}
    )
    schema = learn_schema("x", members, blocks([("1", "1", 5, 10)]), (1, 1), 1.0, False)
    graph = schema.sample([6, 6], seed=0)
    ends = {(graph.nodes[a]["class"], graph.nodes[b]["class"]) for a, b in graph.edges}
    assert ends == {("row:1", "column:1")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 3", "format = 4", "newer"),
        ('name = "S"', 'name = "S"\nhidden = "yes"', "hidden must be true or false"),
        ('kind = "schema"', 'kind = "theory"', "kind is 'theory'"),
        ('target = "S"', 'target = "X"', "arcs, entry 2: target must be one of the classes"),
        ("probability = 0.5", "probability = 1.5", "entry 1: probability must be"),
        ("probability = 0.5", "probability = nan", "entry 1: probability must be"),
        ('"possible"', '"necessary"', "makes an arc possible"),
        ('"possible"', '"likely"', "status must be"),
        ("exponent = 2.0", "exponent = 1", "exponent must be a number above 1"),
        ("exponent = 2.0", "exponnent = 2", "Did you mean exponent"),
        ("exponent = 2.0", "size = 0", "size must be"),
        ("exponent = 2.0", 'members = ["x"]', "'x' is in two classes"),
        ('name = "S"', 'name = "D"', "two are named 'D'"),
        ('source = "D", target = "S"', 'source = "B", target = "D"', "listed twice"),
        ("arcs = [", "arcs = ", "line"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    path.write_text(irm.Schema.load("disease").to_toml().replace(old, new))
    with pytest.raises(irm.InputError, match=f"mine.toml.*{message}"):
        irm.Schema.load(path)
