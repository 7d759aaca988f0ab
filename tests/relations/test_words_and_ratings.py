"""Tables of categories and ratings."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import irm
from irm.errors import InputError
from irm.tables.questions import Question

FAULTS = Path(__file__).parents[1] / "faults"
NAMES = [f"p{i}" for i in range(30)], list("abcdef")
CODES = pd.DataFrame(np.random.default_rng(0).integers(3, size=(30, 6)), *NAMES)


def worded(*words):
    return CODES.map(words.__getitem__)


def as_list(table, title):
    return table.stack().rename_axis(["member", "bill"]).rename(title).reset_index()


def table_of(data):
    (relation,) = data.relations
    (network,) = relation.networks
    table = np.full([len(data.domains[domain]) for domain in relation.domains], "", object)
    table[tuple(network.cells.T)] = np.array(relation.categories)[network.values.astype(int)]
    return table.tolist()


def test_the_faults():
    votes = irm.read(FAULTS / "votes.csv")
    assert votes.relations[0].likelihood == "categorical"
    assert table_of(votes)[0] == ["yea", "nay", "abstain"] and len(votes.domains["member"]) == 3
    with pytest.raises(Question, match="1 to 5 and no zeros.*\n.*--likelihood ordinal"):
        irm.read(FAULTS / "likert.csv")
    ratings = irm.read(FAULTS / "likert.csv", likelihood="ordinal")
    assert table_of(ratings)[1] == ["2", "4", "", "1", "5"]
    race = irm.read(FAULTS / "attr.toml", header=True).relations[1]
    assert (race.domains, race.categories) == (("person",), ("black", "white"))


@pytest.mark.parametrize(
    "words",
    [
        ("y", "n", "?"),
        ("yes", "no", "maybe"),
        ("+", "-", "0"),
        ("AA", "Aa", "aa"),
        ("none", "a", ""),
    ],
)
@pytest.mark.parametrize("form", ["named", "no names", "no header", "list", "frame", "array"])
def test_a_table_of_words_is_categorical_unasked(words, form, read_text):
    table = worded(*words)
    if form in ("frame", "array"):
        data = irm.read(table if form == "frame" else table.to_numpy())
    elif form == "list":
        data = read_text(as_list(table, "vote").to_csv(index=False))
    else:
        data = read_text(table.to_csv(index=form != "no names", header=form != "no header"))
    assert table_of(data) == table.replace("?", "").to_numpy().tolist()


def test_slips_of_spelling_are_one_category():
    table = worded("yea", "nay", "abstain")
    expected, table.iloc[0, 0] = table.to_numpy().tolist(), table.iloc[0, 0].title() + "."
    assert table_of(irm.read(table)) == expected


def test_a_slip_among_numbers_is_no_category(read_text):
    table = (CODES // 2).astype(str)
    table.iloc[7, 2] = "1o"
    with pytest.raises(InputError, match="'1o' is not a number"):
        read_text(table.to_csv())


@pytest.mark.parametrize(
    "source",
    [CODES + 1, CODES, CODES - 1, (CODES + 1).where(CODES > 0), as_list(CODES + 1, "rating")[::3]],
    ids=["from 1", "from 0", "signs", "with blanks", "a sparse list"],
)
def test_small_whole_numbers_are_asked_about_and_each_answer_works(source):
    with pytest.raises(Question, match="whole numbers") as asked:
        irm.read(source)
    for _, keywords in asked.value.answers:
        assert irm.read(source, **keywords).relations[0].likelihood == keywords.get(
            "likelihood", "bernoulli"
        )


def test_the_order_of_ratings():
    def order(table, **options):
        return irm.read(table, likelihood="ordinal", **options).relations[0].categories

    assert order(worded(1, 10, 5)) == tuple(map(str, range(1, 11)))
    assert order(worded("Agree", "Disagree", "Neutral")) == ("Disagree", "Neutral", "Agree")
    assert order(worded("10 best", "2 poor", "5 fair")) == ("2 poor", "5 fair", "10 best")
    metals, scale = worded("gold", "bronze", "silver"), ("tin", "bronze", "silver", "gold")
    with pytest.raises(Question, match="cannot tell the order"):
        order(metals)
    assert order(metals, categories=",".join(scale)) == scale
    assert order(metals.astype(pd.CategoricalDtype(scale, ordered=True))) == scale
    assert order(irm.read(metals), categories=scale) == scale
    with pytest.raises(InputError, match="'gold' is not among"):
        order(metals, categories=scale[:3])
    with pytest.raises(Question, match="--missing 9"):
        order(worded(1, 2, 9))


@pytest.mark.parametrize(
    ("table", "likelihood"), [(worded("y", "n", "m"), None), (CODES + 1, "ordinal")]
)
def test_a_column_of_ids_or_text_is_refused_by_name(table, likelihood):
    columns = {"id": np.arange(100, 130), "age": 20 + np.arange(30) // 2}
    if likelihood is None:
        columns["remark"] = [f"said {number}" for number in range(30)]
    for title, column in columns.items():
        with pytest.raises(InputError, match=f"column '{title}' has .* values of its own"):
            irm.read(table.assign(**{title: column}), likelihood=likelihood)


def test_a_column_of_text_among_ratings_is_refused_by_name(read_text):
    with pytest.raises(InputError, match="column 'remark' holds text"):
        read_text((CODES + 1).assign(remark="none given").to_csv(), likelihood="ordinal")


def test_the_limit_on_categories():
    cells = np.arange(6 * 130).reshape(-1, 6)
    assert len(irm.read(cells // 6 % 64, likelihood="categorical").relations[0].categories) == 64
    with pytest.raises(InputError, match="65 categories; the limit is 64"):
        irm.read(cells // 6 % 65, likelihood="categorical")
    answers = as_list(CODES, "answer").assign(answer=[f"text {number}" for number in range(180)])
    with pytest.raises(InputError, match="column 'answer'"):
        irm.read(answers)


def test_kinds_of_link_can_be_categories():
    graph = nx.path_graph(4)
    nx.set_edge_attributes(graph, {(0, 1): "kin", (1, 2): "foe", (2, 3): "kin"}, "category")
    for source in graph, irm.fit(graph, likelihood="categorical", seed=0, draws=2).to_networkx():
        data = irm.read(source, likelihood="categorical")
        assert [row[at + 1] for at, row in enumerate(table_of(data)[:3])] == ["kin", "foe", "kin"]
    for source in FAULTS / "signed.csv", irm.read(FAULTS / "signed.csv"):
        (signs,) = irm.read(source, likelihood="categorical", unlisted="zero").relations
        assert signs.categories == ("none", "dislikes", "likes")


def test_unlisted_ratings_can_be_zeros():
    rows = [("a", "b", 2), ("b", "c", 1), ("c", "b", 1)]
    data = irm.read(rows, likelihood="ordinal", unlisted="zero", directed=True)
    assert table_of(data) == [["", "2", "0"], ["0", "", "1"], ["0", "1", ""]]


def test_words_are_refused_where_numbers_are_needed():
    with pytest.raises(InputError, match="holds words"):
        irm.read(FAULTS / "votes.csv", likelihood="poisson")
