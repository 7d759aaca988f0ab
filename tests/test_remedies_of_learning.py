"""The remedies that the structure learner advises, each followed to the right reading."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.arrays import REQUIRED
from irm.structure.data.systems import read_system, read_systems
from irm.structure.priors.attributes import UNKNOWN, read_attributes
from irm.structure.priors.tiers import read_tiers
from irm.structure.sampler.feasibility import lawful_start

QUICK = {"seed": 0, "chains": 1, "draws": 1, "jobs": 1}
RNG = np.random.default_rng(0)
ROWS = 60
BITS = pd.DataFrame(RNG.integers(2, size=(ROWS, 2)), columns=["x", "y"])
MEASURES = pd.DataFrame(RNG.normal(size=(ROWS, 2)).round(2), columns=["x", "y"])
DAYS = pd.date_range("2020-01-01", periods=ROWS).astype(str)
UNITS = np.arange(ROWS) // 4


def cycled(*cells):
    return np.resize(np.array(cells, object), ROWS)


def slipped(column, cell):
    return [cell, *column[1:]]


def reading(table, **options):
    """Each variable's states, or None for a measure; the rows; and the missing cells."""
    data = irm.learn_structure(table, **options, **QUICK).problem.observations
    states = {name: list(own) or None for name, own in zip(data.names, data.states, strict=True)}
    return states, len(data.codes), int((data.codes < 0).sum())


TWO, LAGGED = ["0", "1"], ["x[t]", "y[t]", "x[t-1]", "y[t-1]"]
IDS = MEASURES.assign(id=np.arange(ROWS) + 1)
TIMED, DAILY = MEASURES.assign(day=DAYS), {"lags": 1, "time": "day"}
WORD = MEASURES.assign(x=slipped(MEASURES["x"], "refused"))
STRAY = BITS.assign(x=slipped(cycled(1, 2, 3), "many"))
WIDE = pd.DataFrame({f"{v}[{t}]": RNG.integers(2, size=ROWS) for t in (0, 1) for v in "xy"})
NOISY = {"likelihood": "noisy-or"}
GRADES = BITS.assign(x=cycled("ash", "oak", "elm"))


@pytest.mark.parametrize(
    ("table", "options", "advice", "remedy", "expected"),
    [
        (IDS, {}, "--ignore", {"ignore": ["id"]}, ({"x": None, "y": None}, ROWS, 0)),
        (IDS, {}, "--time", {"time": "id"}, ({"x": None, "y": None}, ROWS, 0)),
        (IDS, {}, "--continuous", {"continuous": ["id"]}, (dict.fromkeys(IDS), ROWS, 0)),
        (WORD, {}, "--missing", {"missing": "refused"}, ({"x": None, "y": None}, ROWS, 1)),
        (STRAY, {}, "--missing", {"missing": "many"}, ({"x": list("123"), "y": TWO}, ROWS, 1)),
        (
            STRAY,
            {},
            "--states",
            {"states": {"x": [1, 2, 3, "many"]}},
            ({"x": [*"123", "many"], "y": TWO}, ROWS, 0),
        ),
        (
            WIDE.assign(who=[f"p{n}" for n in range(ROWS)]),
            {"lags": 1},
            "--ignore",
            {"ignore": ["who"]},
            (dict.fromkeys(LAGGED, TWO), ROWS, 0),
        ),
        (
            GRADES,
            NOISY,
            "the likelihood table",
            {"likelihood": "table"},
            ({"x": ["ash", "elm", "oak"], "y": TWO}, ROWS, 0),
        ),
        (
            BITS.assign(x=cycled("well", "ill")),
            NOISY,
            "--present",
            {"present": {"x": "ill"}},
            ({"x": ["well", "ill"], "y": TWO}, ROWS, 0),
        ),
        (
            GRADES,
            {"ordinal": ["x"]},
            "--states",
            {"states": {"x": ["oak", "ash", "elm"]}},
            ({"x": ["oak", "ash", "elm"], "y": TWO}, ROWS, 0),
        ),
        (
            MEASURES,
            {"likelihood": "table", "continuous": ["x"]},
            "Leave out --likelihood",
            {"likelihood": None},
            ({"x": None, "y": None}, ROWS, 0),
        ),
        (
            MEASURES.assign(site=UNITS),
            {"series": "site"},
            "give the lags too",
            {"lags": 1},
            (dict.fromkeys(LAGGED), ROWS * 3 // 4, 0),
        ),
        (
            MEASURES.assign(site=UNITS),
            {"series": "site"},
            "--group",
            {"series": None, "group": "site"},
            ({"x": None, "y": None}, ROWS, 0),
        ),
        (
            BITS.assign(x=slipped(BITS["x"], "")),
            {"exact": True},
            "Leave out --exact",
            {"exact": False},
            ({"x": TWO, "y": TWO}, ROWS, 1),
        ),
    ],
)
def test_an_option(table, options, advice, remedy, expected):
    with pytest.raises(irm.InputError, match=advice):
        irm.learn_structure(table, **options, **QUICK)
    assert reading(table, **options | remedy) == expected


@pytest.mark.parametrize(
    ("table", "options", "variables"),
    [
        (MEASURES.assign(day=DAYS), {}, [LAGGED, ["x", "y"], ["x", "y"]]),
        (MEASURES.assign(sent=DAYS, paid=DAYS), {"lags": 1}, [LAGGED, LAGGED]),
        (MEASURES.assign(day=DAYS[np.arange(ROWS) % 4], site=UNITS), {"lags": 1}, [LAGGED]),
        (MEASURES.assign(id=UNITS + 100), {}, [["x", "y"], ["x", "y", "id"]]),
        (MEASURES.assign(z=2 * MEASURES["x"]), {}, [["x", "y"], ["y", "z"], ["x", "y", "z"]]),
        (pd.concat([MEASURES] * 3), {}, [["x", "y"]]),
        (MEASURES.cumsum(), {}, [LAGGED, ["x", "y"]]),
    ],
)
def test_every_answer_to_a_question(table, options, variables):
    with pytest.raises(irm.InputError) as raised:
        irm.learn_structure(table, **options, **QUICK)
    answers = [given for _, given in raised.value.answers if given.get("group") != "COLUMN"]
    assert [list(reading(table, **options | given)[0]) for given in answers] == variables


def test_parents_that_are_required_need_room():
    table, required = BITS.assign(z=cycled(0, 1, 1)), [("x", "z"), ("y", "z")]
    with pytest.raises(irm.InputError, match="raise --max-parents"):
        irm.learn_structure(table, required=required, max_parents=1, exact=True)
    found = irm.learn_structure(table, required=required, max_parents=2, exact=True)
    assert found.matrix.loc[["x", "y"], "z"].tolist() == pytest.approx([1, 1])


def test_a_schema_with_cycles_takes_lags():
    options = {"schema": "G2", "classes": {"x": "A", "y": "B"}, **QUICK}
    with pytest.raises(irm.InputError, match="use --lags"):
        irm.learn_structure(BITS, **options)
    matrix = irm.learn_structure(BITS, lags=1, **options).matrix
    assert matrix.loc["x[t-1]", "y[t]"] == matrix.loc["y[t-1]", "x[t]"] == 1


def test_an_undirected_schema_is_fitted_again_as_directed():
    links, quick = [("a", "b"), ("a", "c")], {"degree_corrected": False, **QUICK}
    with pytest.raises(irm.InputError, match="--directed"):
        irm.learn_structure(BITS, schema=irm.fit(links, directed=False, **quick).to_schema())
    schema = irm.fit(links, directed=True, **quick).to_schema()
    assert irm.learn_structure(BITS, schema=schema, exact=True).variables == ["x", "y"]


def test_probabilities_of_edges_take_a_threshold(run_irm, tmp_path):
    BITS.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "edges.csv").write_text("source,target,probability\nx,y,0.9\ny,x,0.1\n")
    words = ["learn", tmp_path / "rows.csv", "--require-file", tmp_path / "edges.csv", "--exact"]
    words += ["-o", tmp_path / "out", "--no-report"]
    assert "--threshold 0.5" in run_irm(*words).stderr
    assert run_irm(*words, "--threshold", 0.5).exit_code == 0
    edges = pd.read_csv(tmp_path / "out" / "edges.csv").set_index(["source", "target"])
    assert edges.loc[("x", "y"), "probability"] == 1


class Posed(Exception):
    """Carries the job out of `learn_structure`, before any chain is run."""


@pytest.fixture
def posed(monkeypatch):
    """The problems that the sampler would be given."""

    def stop(job, *_):
        raise Posed(job)

    def problems(table, **options):
        with pytest.raises(Posed) as raised:
            irm.learn_structure(table, **options, **QUICK)
        return raised.value.args[0].problems

    monkeypatch.setattr("irm.api.structure.run.finish", stop)
    return problems


THREE = BITS.assign(z=cycled(0, 1, 1))


@pytest.mark.parametrize(
    ("tables", "options", "advice"),
    [
        ([THREE.join(THREE.add_suffix("2"))], {}, "at most 5 variables"),
        ([THREE.join(BITS.add_suffix("2"))], NOISY, "under noisy-OR"),
        ([pd.concat([BITS] * 2)], NOISY | {"independent_rows": True}, "under noisy-OR"),
        ([THREE, THREE.add_suffix("2"), BITS.add_suffix("3")], {}, "on several systems"),
        ([THREE], {"schema": "G1"}, "assignments of variables"),
    ],
)
def test_what_is_too_large_to_enumerate_is_sampled(posed, monkeypatch, tables, options, advice):
    monkeypatch.setattr("irm.structure.exact.enumeration.MAX_ASSIGNMENTS", 7)
    source = tables if len(tables) > 1 else tables[0]
    with pytest.raises(irm.InputError, match=f"{advice}.*Leave out --exact"):
        irm.learn_structure(source, exact=True, **options)
    for table, problem in zip(tables, posed(source, **options), strict=True):
        assert list(problem.observations.names) == list(table)
        assert problem.observations.codes.tolist() == table.to_numpy().tolist()


def test_too_many_states_are_binned_or_declared(posed):
    table = BITS.assign(x=np.random.default_rng(0).permutation(ROWS) // 2 / 4)
    with pytest.raises(irm.InputError, match=r"pandas.qcut.*--discrete takes up to 64"):
        posed(table, likelihood="table")
    (declared,) = posed(table, likelihood="table", discrete=["x"])
    assert declared.observations.codes[:, 0].tolist() == (4 * table["x"]).tolist()
    bins = pd.qcut(table["x"], 3)
    (binned,) = posed(table.assign(x=bins), likelihood="table")
    assert binned.observations.codes[:, 0].tolist() == bins.cat.codes.tolist()


def test_too_many_moments_take_fewer_interventions_or_states(posed, monkeypatch):
    monkeypatch.setattr("irm.structure.likelihoods.design._MAX_MOMENTS", 100)
    trees = np.random.default_rng(0).choice(["ash", "oak", "elm", "fir", "yew"], ROWS)
    table = MEASURES.assign(tree=trees, do=cycled("", "", "x", "y"))
    with pytest.raises(irm.InputError, match="fewer kinds of intervention, or merge rare states"):
        posed(table, interventions="do")
    (fewer,) = posed(table[table["do"] != "y"], interventions="do")
    assert fewer.observations.intervened.sum(axis=0).tolist() == [ROWS // 4, 0, 0]
    (merged,) = posed(table.replace(["elm", "fir", "yew"], "other"), interventions="do")
    assert merged.observations.states[2] == ("ash", "oak", "other")
    assert merged.observations.intervened.sum(axis=0).tolist() == [ROWS // 4, ROWS // 4, 0]


def habits():
    """In each unit x and y are independent, but both lean to the unit's favourite state."""
    rng, unit = np.random.default_rng(0), np.arange(12).repeat(40)
    codes = np.where(rng.random((2, 480)) < 0.6, unit % 3, rng.integers(3, size=(2, 480)))
    return pd.DataFrame(np.array([*"abc"])[codes.T], columns=["x", "y"]).assign(unit=unit)


HABITS = habits()
ORDERED = {"ordinal": ["x", "y"], "states": dict.fromkeys("xy", list("abc"))}
MARKED = HABITS.assign(**{name: (HABITS[name] == "a") * 1 for name in "xy"})


@pytest.mark.parametrize(
    ("table", "options", "advice", "mended", "remedy"),
    [
        (HABITS, {}, "--ordinal", HABITS, ORDERED),
        (HABITS, {}, "a 0/1 column", MARKED, {}),
        (MARKED, {"likelihood": "table"}, "Leave out --likelihood", MARKED, {}),
        (MARKED, NOISY, "Leave out --likelihood", MARKED, {}),
        (HABITS, {"likelihood": "table"}, "Leave out --likelihood.*--ordinal", HABITS, ORDERED),
    ],
)
@pytest.mark.parametrize(("role", "what"), [("group", "differ from unit"), ("time", "drift")])
def test_states_are_freed_of_levels(posed, table, options, advice, mended, remedy, role, what):
    with pytest.raises(irm.InputError, match=f"x, y {what}.*{advice}"):
        posed(table, **{role: "unit"}, **options)
    data = posed(mended, **{role: "unit"}, **remedy)[0].observations
    assert list(data.names) == ["x", "y"]
    assert np.corrcoef(data.recorded.codes.T)[0, 1] > 0.25
    assert abs(np.corrcoef(data.numbers.T)[0, 1]) < 0.1


@pytest.mark.parametrize("kept", [{}, {"group": "unit"}])
def test_units_with_levels_take_a_graph_each(kept):
    with pytest.raises(irm.InputError, match="differ from unit to unit.*--system"):
        read_system(HABITS, group="unit")
    systems = read_systems(HABITS, "unit", **kept)
    for data, (_, rows) in zip(systems.values(), HABITS.groupby("unit"), strict=True):
        assert list(data.names) == ["x", "y"]
        for name, states, codes in zip(data.names, data.states, data.codes.T, strict=True):
            assert np.array(states)[codes].tolist() == rows[name].tolist()


AMOUNTS = [350, 2500, 12000, 980, 1250, 4100, 7300, 640, 2500, 15750, 3020, 8800, 1100, 350]


@pytest.mark.parametrize(
    ("separator", "written", "unit"),
    [
        (";", str, 1),
        (";", lambda amount: f"{amount:_},00".replace("_", "."), 1),
        (";", lambda amount: f"{amount / 1000:.3f}", 1000),
        ("\t", str, 1),
        ("\t", lambda amount: f"{amount:_},00".replace("_", "."), 1),
        ("\t", lambda amount: f"{amount / 1000:.3f}", 1000),
    ],
)
def test_a_mark_of_thousands_is_left_out_or_given_decimals(tmp_path, separator, written, unit):
    def read(cells):
        BITS[: len(cells)].assign(x=cells).to_csv(tmp_path / "rows.csv", sep=separator, index=False)
        return read_system(tmp_path / "rows.csv").column(0)

    with pytest.raises(
        irm.InputError, match="without a thousands mark, or all with their decimals"
    ):
        read([f"{amount:_}".replace("_", ".") for amount in AMOUNTS])
    assert read(list(map(written, AMOUNTS))) * unit == pytest.approx(AMOUNTS)


SIZES = "name,size\nw,1\nx,2\ny,1\nz,{}\n"
KINDS = "name,size,kind\nw,1,ash\nx,2,{}\ny,1,fir\nz,2,{}\n"


@pytest.mark.parametrize(
    ("text", "advice", "mended", "expected"),
    [
        (SIZES.format("big"), "Mend or blank", SIZES.format(2), {"size": "1 2 1 2"}),
        (SIZES.format("big"), "Mend or blank", SIZES.format(""), {"size": "1 2 1 ?"}),
        (KINDS.format("oak", "yew"), "Remove the column", SIZES.format(2), {"size": "1 2 1 2"}),
        (
            KINDS.format("oak", "yew"),
            "group its values",
            KINDS.format("ash", "fir"),
            {"size": "1 2 1 2", "kind": "ash ash fir fir"},
        ),
        (
            "w,a\nx,b\ny,a\n",
            "Add a row of names",
            "name,kind\nw,a\nx,b\ny,a\n",
            {"kind": "a b a ?"},
        ),
        ("w,x,y,z\n1,2,1,2\n", "a row for each variable", SIZES.format(2), {"size": "1 2 1 2"}),
        ("name\nw\nx\n", "1 to 100 of attributes", SIZES.format(2), {"size": "1 2 1 2"}),
    ],
)
def test_a_file_of_attributes(tmp_path, monkeypatch, text, advice, mended, expected):
    monkeypatch.setattr("irm.structure.priors.attributes.MAX_VALUES", 3)
    (path := tmp_path / "attributes.csv").write_text(text)
    with pytest.raises(irm.InputError, match=advice):
        read_attributes(path, list("wxyz"))
    path.write_text(mended)
    found = read_attributes(path, list("wxyz"))
    cells = np.where(found.codes == UNKNOWN, "?", np.array(found.values)[found.codes])
    assert dict(zip(found.names, map(" ".join, cells.T), strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "advice", "mended"),
    [
        ("name,tier\nx,early\ny,late\n", "Number the tiers", "name,tier\nx,9\ny,10\n"),
        ("name,tier\nx,wave 1\ny,2\n", "Number the tiers", "name,tier\nx,wave 1\ny,wave 2\n"),
        ("x,early\ny,late\n", "Number the tiers", "x,1\ny,2\n"),
        ("/knowledge\n1 x\n2 y\n", "such as addtemporal", "/knowledge\naddtemporal\n1 x\n2 y\n"),
        ("addtemporal\nx\ny\n", "its number, and then its variables", "addtemporal\n1 x\n2 y\n"),
        ("forbiddirect\ny -> x\n", "a cause and an effect", "forbiddirect\ny x\n"),
        ("forbiddengroup\ny x\n", "a line of causes and one of effects", "forbiddengroup\ny\nx\n"),
    ],
)
def test_a_file_of_tiers(tmp_path, text, advice, mended):
    (path := tmp_path / "tiers.txt").write_text(text)
    with pytest.raises(irm.InputError, match=advice):
        read_tiers(path, ["x", "y"])
    path.write_text(mended)
    said = read_tiers(path, ["x", "y"])
    edges = [(a, b, one.required) for one in said for a in one.sources for b in one.targets]
    assert edges == [("y", "x", False)]


def start_of(problems):
    """The edges that a chain starts from when sampling finds no lawful graph."""
    names = np.array(problems[0].observations.names)
    (start,) = lawful_start(problems, {"of": np.zeros(len(names), int)})
    return {"".join(ends) for ends in names[np.argwhere(start["edge"])]}


FAN = {"schema": "G1", "classes": {"x": "A", "y": "A", "z": "B"}}


def test_parents_that_a_schema_demands_need_room(posed):
    with pytest.raises(irm.InputError, match="Raise --max-parents"):
        start_of(posed(THREE, max_parents=1, **FAN))
    assert start_of(posed(THREE, max_parents=2, **FAN)) == {"xz", "yz"}


def test_a_search_that_gave_up_takes_classes(posed, monkeypatch):
    with monkeypatch.context() as hurried:
        hurried.setattr("irm.structure.sampler.feasibility._SECONDS", 0)
        with pytest.raises(irm.InputError, match="Gave up.*--classes"):
            start_of(posed(THREE, schema="G1"))
    assert start_of(posed(THREE, **FAN)) == {"xz", "yz"}


def test_required_edges_that_allow_no_order_take_another_prior(posed):
    options = {"lags": 1, "required": [("x[t-1]", "y[t]"), ("y[t-1]", "x[t]")]}
    with pytest.raises(irm.InputError, match="Use another prior"):
        start_of(posed(BITS, prior="ordered", **options))
    for prior in ("blocks", "sparse", "uniform"):
        (problem,) = posed(BITS, prior=prior, **options)
        assert np.argwhere(problem.rule == REQUIRED).tolist() == [[2, 1], [3, 0]]


@pytest.mark.parametrize(
    ("table", "options", "advice", "mended", "remedy", "rows"),
    [
        (TIMED.assign(day=slipped(DAYS, "")), DAILY, "Fill it in", TIMED, {}, ROWS - 1),
        (TIMED.assign(day=slipped(DAYS, "")), DAILY, "delete the row", TIMED[1:], {}, ROWS - 2),
        (TIMED.iloc[[0, *range(ROWS)]], DAILY, "one row for each step", TIMED, {}, ROWS - 1),
        (
            MEASURES.assign(site=UNITS, town=UNITS // 2),
            {"lags": 1, "series": "site", "group": "town"},
            "only one of the two",
            MEASURES.assign(site=UNITS),
            {"group": None},
            ROWS * 3 // 4,
        ),
        (
            BITS.assign(n=2),
            {"lags": 1, "counts": "n"},
            "one row for each",
            BITS,
            {"counts": None},
            ROWS - 1,
        ),
    ],
)
def test_steps_in_time(table, options, advice, mended, remedy, rows):
    with pytest.raises(irm.InputError, match=advice):
        read_system(table, **options)
    data = read_system(mended, **options | remedy)
    assert (list(data.names), len(data.codes)) == (LAGGED, rows)


def test_a_table_without_names_gets_a_row_of_them(tmp_path):
    rows = "yes,no\nno,no\nyes,yes\nno,yes\n"
    (path := tmp_path / "rows.csv").write_text(rows)
    with pytest.raises(irm.InputError, match="Add a row of names"):
        read_system(path)
    path.write_text("x,y\n" + rows)
    assert read_system(path).codes.T.tolist() == [[1, 0, 1, 0], [0, 0, 1, 1]]


def test_systems_come_as_tables_or_as_a_column():
    whole = BITS.assign(site=cycled("a", "b"))
    parts = {site: rows.drop(columns="site") for site, rows in whole.groupby("site")}
    expected = {site: rows.to_numpy().tolist() for site, rows in parts.items()}
    with pytest.raises(irm.InputError, match="either several tables, or one with a column"):
        read_systems(parts, "site")
    with pytest.raises(irm.InputError, match="give a table for each"):
        read_systems(whole.T, "site", transpose=True)
    turned = {site: rows.T.reset_index() for site, rows in parts.items()}
    for systems in (
        read_systems(parts, None),
        read_systems(whole, "site"),
        read_systems(turned, None, transpose=True),
    ):
        assert {site: data.codes.tolist() for site, data in systems.items()} == expected


def written(folder, text):
    (path := folder / "schema.toml").write_text(text)
    return path


SCHEMA = """kind = "schema"
format = 3
name = "fan"
[[arcs]]
source = "A"
target = "B"
status = "necessary"
{arc}
[[classes]]
name = "A"
{cause}
[[classes]]
name = "B"
"""


def test_a_schemas_rates_are_sampled_or_deleted(tmp_path, posed):
    options = NOISY | {"classes": {"x": "A", "y": "B"}}
    rated = SCHEMA.format(arc='strength = 0.8\nsign = "generative"', cause="base_rate = 0.3")
    with pytest.raises(
        irm.InputError, match="Leave out --exact.*delete base_rate, strength and sign"
    ):
        irm.learn_structure(BITS[:12], schema=written(tmp_path, rated), exact=True, **options)
    assert posed(BITS[:12], schema=written(tmp_path, rated), **options)[0].prior.rates is not None
    deleted = re.sub(r"(base_rate|strength|sign) = .*", "", rated)
    found = irm.learn_structure(BITS[:12], schema=written(tmp_path, deleted), exact=True, **options)
    assert found.matrix.to_numpy().tolist() == [[0, 1], [0, 0]]


def test_a_hidden_class_has_no_column(tmp_path, posed):
    options = {"classes": {"x": "A", "y": "B", "z": "B"}}
    hidden = SCHEMA.format(arc="", cause="hidden = true")
    with pytest.raises(irm.InputError, match=r"\(--ignore\), or take `hidden = true` out"):
        posed(THREE, schema=written(tmp_path, hidden), **options)
    (problem,) = posed(THREE, schema=written(tmp_path, hidden), ignore=["x"], **options)
    assert list(problem.observations.names) == ["y", "z"]
    seen = written(tmp_path, hidden.replace("hidden = true", ""))
    assert start_of(posed(THREE, schema=seen, **options)) == {"xy", "xz"}


@pytest.mark.parametrize("mistake", [{"hidden": 0}, {"exact": True}, {"lags": 1}])
def test_a_schemas_hidden_cause_must_be_looked_for(mistake):
    options = {"schema": "hidden-essence", **QUICK}
    with pytest.raises(irm.InputError, match="Raise --hidden, and .* without --lags or --exact"):
        irm.learn_structure(THREE, **options | mistake)
    assert len(irm.learn_structure(THREE, hidden=1, **options).hidden_causes) == 1


def test_a_schema_stands_alone_and_with_one_relation(tmp_path, posed):
    with pytest.raises(irm.InputError, match="leave out prior, alpha and beta"):
        posed(THREE, prior="sparse", alpha=1, **FAN)
    back = '[[arcs]]\nsource = "B"\ntarget = "A"\nstatus = "necessary"\nrelation = "back"'
    typed = FAN | {
        "schema": written(tmp_path, SCHEMA.format(arc=f'relation = "on"\n{back}', cause=""))
    }
    with pytest.raises(irm.InputError, match="Say which with --relation"):
        posed(THREE, **typed)
    assert start_of(posed(THREE, relation="back", **typed)) == {"zx", "zy"}


def test_a_schema_with_cycles_takes_lags_in_the_search_too(posed):
    options = {"schema": "G2", "classes": {"x": "A", "y": "B"}}
    with pytest.raises(irm.InputError, match="use --lags"):
        start_of(posed(BITS, **options))
    (problem,) = problems = posed(BITS, lags=1, **options)
    (start,) = lawful_start(problems, {"of": np.zeros(2, int)})
    names = np.array(problem.observations.names)
    assert sorted(map("".join, names[np.argwhere(start["edge"])])) == ["x[t-1]y[t]", "y[t-1]x[t]"]


@pytest.fixture(scope="module")
def dosed():
    """A dose raises the level by 2, in either group."""
    rng = np.random.default_rng(0)
    dose, group = rng.integers(2, size=400), rng.choice(["ash", "oak", "elm"], 400)
    table = pd.DataFrame(
        {"dose": dose, "group": group, "level": 2 * dose + rng.normal(size=400) / 4}
    )
    table["later"] = table["level"] + rng.normal(size=400) / 4
    required = [("dose", "level"), ("level", "later")]
    return irm.learn_structure(table, required=required, hidden=0, **QUICK | {"draws": 20})


@pytest.mark.parametrize(
    ("mistake", "advice", "remedy"),
    [
        ({"on": None}, 'as in on="Y"', {}),
        ({"do": "dose"}, "as in dose=VALUE", {}),
        ({"versus": "dose=1"}, "another value", {}),
        ({"on": "later=1"}, "name it alone", {}),
        ({"among": "group"}, "as in group=VALUE", {"among": "group=oak"}),
        ({"among": "group>ash"}, "use = or !=", {"among": "group!=ash"}),
        ({"among": "level>1"}, "something that came before", {"among": "group=elm"}),
    ],
)
def test_a_question_about_an_effect(dosed, mistake, advice, remedy):
    asked = {"do": "dose=1", "versus": "dose=0", "on": "later", "seed": 0}
    with pytest.raises(irm.InputError, match=advice):
        dosed.effect(**asked | mistake)
    assert dosed.effect(**asked | remedy).effect == pytest.approx(2, abs=0.2)


def test_results_go_beside_their_input_and_a_system_is_named(run_irm, tmp_path):
    tables = [tmp_path / "first.csv", tmp_path / "edges.csv"]
    for path in tables:
        BITS.assign(y=(BITS["x"] + (np.arange(ROWS) < 5)) % 2).to_csv(path, index=False)
    options = ["--require", "x", "y", "--exact", "--no-report", "-o"]
    assert "Choose another folder" in run_irm("learn", tables[1], *options, tmp_path).stderr
    assert run_irm("learn", *tables, *options, tmp_path / "out").exit_code == 0
    ask = ["--do", "x=1", "--versus", "x=0", "--on", "y=1", "--json"]
    folder = run_irm("effect", tmp_path / "out", *ask).stderr.split("such as ")[1].rstrip(".\n")
    assert json.loads(run_irm("effect", folder, *ask).stdout)["effect"] == pytest.approx(
        0.8, abs=0.1
    )
