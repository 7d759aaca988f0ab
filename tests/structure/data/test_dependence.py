"""Time, groups, and what is asked about."""

import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.data.lags import deepened
from irm.structure.data.systems import read_system
from irm.structure.networks.variables import Variables
from irm.structure.posterior.storage import pack_observations, unpack_observations
from irm.tables.questions import Question

KEPT = np.delete(np.arange(40), [7, 20, 21])


def noise(rows=300, columns=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns)).round(2)
    return pd.DataFrame(values).add_prefix("v")


def dates(step, form=None):
    found = pd.date_range("2021-01-01", periods=40, freq=step)
    return found.strftime(form) if form else found


@pytest.mark.parametrize(
    "times",
    [
        *(dates("D", form) for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%Y%m%d", "%d %b %Y")),
        *(dates("MS", form) for form in ("%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%Y-%m", "%b %Y")),
        *(dates(step) for step in ("B", "W", "ME", "YE", "15min")),
        dates("h") + pd.to_timedelta(np.arange(40) * 7 % 60, "s"),
        dates("QS").to_period("Q").astype(str),
        np.arange(1900, 2100, 5),
        np.array([f"week {n}" for n in range(40)]),
    ],
    ids=lambda times: str(times[1]),
)
def test_times_order_and_space_the_rows(times):
    rows = noise(40, 2)
    expected = read_system(rows.iloc[KEPT].reindex(range(40)), 1)
    found = read_system(rows.assign(time=times).iloc[KEPT].sample(frac=1, random_state=0), 1)
    assert found.names == expected.names and len(found.codes) == 39
    assert np.array_equal(found.numbers, expected.numbers, equal_nan=True)


def test_an_index_of_dates_orders_the_rows():
    rows = noise(40).set_index(dates("D"))
    assert np.array_equal(read_system(rows[::-1], 1).numbers, read_system(rows, 1).numbers)


def test_a_reaction_time_is_no_step():
    rows = noise(40).assign(time=np.random.default_rng(0).permutation(np.arange(300, 900, 7))[:40])
    rows["time"] += np.arange(40) % 5
    assert "time[t]" in read_system(rows, 1).names


@pytest.mark.parametrize(
    ("times", "message"),
    [([1, 2, 2, 3], "row 2: 't' is '2' again"), ([1, None, 3, 4], "row 1: 't' gives no time")],
)
def test_a_mistake_in_the_times_is_named(times, message):
    with pytest.raises(irm.InputError, match=message):
        read_system(noise(4).assign(t=times), 1, time="t")


def test_a_stored_series_without_steps_looks_back_as_far():
    data = read_system(noise(60).assign(id=np.arange(6).repeat(10)), 1, "id")
    stored = unpack_observations(pack_observations(data.only(np.arange(54))))
    found, expected = (deepened(one, 1, 3).numbers for one in (stored, data))
    assert np.array_equal(found, expected, equal_nan=True)
    assert np.isnan(found[:, -1]).sum() == 12 and found[2, -1] == data.numbers[0, 5]


@pytest.mark.parametrize(
    "shape", [lambda t: t / 50, lambda t: np.sin(t / 60) * 2, lambda t: 3.0 * (t % 7 > 4)]
)
def test_trends_and_seasons_are_taken_out(shape):
    rows = noise(400).add(shape(np.arange(400)), axis=0)
    rows["v2"] = np.where(rows["v2"] > rows["v2"].median(), "yes", "no")
    data = read_system(rows, 1)
    assert np.abs(np.corrcoef(data.numbers.T) - np.eye(6)).max() < 0.17
    assert data.recorded.states[2] == ("no", "yes")
    assert Variables(data, {}, 1, {}).settings("v2=yes") == {2: 1}


def test_nothing_is_taken_out_of_a_series_that_only_remembers():
    for seed in range(10):
        rows = noise(200, seed=seed).ewm(alpha=0.3).mean()[20:]
        assert read_system(rows, 1).recorded is None
        assert read_system(rows.assign(id=np.arange(30).repeat(6)), 1, "id").recorded is None


def test_categories_with_levels_of_their_own_are_not_joined():
    rng, unit = np.random.default_rng(0), np.arange(20).repeat(30)
    rows = pd.DataFrame({"unit": unit})
    for name in "xy":
        own = np.where(
            rng.random(600) < 0.6, rng.integers(3, size=20)[unit], rng.integers(3, size=600)
        )
        rows[name] = np.array([*"abc"])[own]
    with pytest.raises(irm.InputError, match="x, y differ from unit to unit.*--system"):
        read_system(rows, group="unit")


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.cumsum(),
        lambda rows: rows.ewm(alpha=0.35).mean(),
        lambda rows: rows + noise(15, seed=1).to_numpy().repeat(20, axis=0) * 1.5,
        lambda rows: (rows + rows.to_numpy()[np.arange(300) % 150]).assign(
            family=[*range(150)] * 2
        ),
        lambda rows: pd.concat([rows, rows]),
        lambda rows: pd.concat([rows.round()] * 3),
        lambda rows: rows.sample(900, replace=True, random_state=0),
    ],
)
def test_dependent_rows_are_asked_about(change):
    with pytest.raises(Question, match="--independent-rows"):
        read_system(change(noise()))
    assert read_system(change(noise()), independent_rows=True)


@pytest.mark.parametrize("keys", [[], ["v0"], ["v3"], ["kind", "v1"], ["dose", "kind", "v2"]])
@pytest.mark.parametrize("rows", [40, 2000])
def test_an_ordinary_table_is_not_asked_about_however_it_is_sorted(keys, rows):
    table = noise(rows, 6).cumsum(axis=1)
    table = table.assign(
        v1=table["v0"] ** 2 + noise(rows, 1, 1)["v0"] / 5, dose=(table["v4"] + table["v5"]).round()
    )
    table["kind"] = np.array([*"bca"])[np.digitize(table["v5"], [-1, 1])]
    data = read_system(table.sort_values(keys))
    assert data.recorded is None and data.categorical.tolist() == [0] * 7 + [1]


def test_real_tables_are_not_asked_about(real_data):
    names = "abalone airfoil auto-mpg college-plans pima red-wine sachs-continuous"
    for name in [*names.split(), "student-performance"]:
        assert read_system(real_data / "tables" / f"{name}.txt").recorded is None
    assert not read_system(real_data / "effects" / "nsw_cps.csv").categorical.any()
    with pytest.raises(Question, match="--lags 1"):
        read_system(real_data / "tables" / "chickenpox.txt")


@pytest.mark.parametrize(
    "twin", [lambda x: (x * 2.2046).round(1), lambda x: np.log(x).round(3), lambda x: 100 / x]
)
def test_one_measure_twice(twin):
    rows = noise().assign(v0=lambda rows: 70 + 10 * rows["v0"])
    with pytest.raises(Question, match="one measure"):
        read_system(rows.assign(twin=twin(rows["v0"])))
    assert read_system(rows.assign(near=rows["v0"] + noise(seed=1)["v0"] / 250))


@pytest.mark.parametrize("count", [8, 30, 90])
def test_codes_that_act_in_no_order_are_categories(count):
    rng = np.random.default_rng(0)
    code = rng.integers(count, size=1500)
    rows = noise(1500).add(rng.normal(size=count)[code], axis=0).assign(area=100 + code)
    if count > 64:
        with pytest.raises(Question, match="--group area"):
            read_system(rows)
    else:
        assert read_system(rows).categorical[3] and read_system(rows).sizes[3] == count
    assert read_system(rows, continuous="area").continuous[3]
    for smooth in (np.sin(6 * code / count), code > count / 2):
        assert not read_system(noise(1500).add(3 * smooth, axis=0).assign(a=code)).categorical[3]


@pytest.mark.parametrize("fill", ["-999.9", "9999.99", "-32768", "1e+20", "9.96921e36", "-9"])
def test_fill_values(fill):
    rows = (noise() + 10).astype(str)
    rows.loc[::25, "v1"] = fill
    with pytest.raises(Question, match="may mark a missing cell"):
        read_system(rows)


def test_variables_in_rows_and_covariances(tmp_path):
    rows = noise(30)
    rows.T.rename_axis("gene").to_csv(path := tmp_path / "genes.csv")
    for source in (path, rows.T, rows.T.reset_index()):
        assert np.array_equal(read_system(source, transpose=True).numbers, rows)
    for labelled in (True, False):
        rows.corr().round(3).to_csv(path, index=labelled)
        with pytest.raises(irm.InputError, match="covariances or correlations"):
            read_system(path)
