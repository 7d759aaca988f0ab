import numpy as np
import pandas as pd
import pytest

import irm
from irm.structure.data.observations import read_observations


def read(tmp_path, text, **options):
    (tmp_path / "rows.csv").write_text(text)
    return read_observations(tmp_path / "rows.csv", **options)


def test_declared_states_count_even_if_unseen(tmp_path):
    frame = pd.DataFrame({"x": pd.Categorical(["low", "high", None], ["low", "mid", "high"])})
    assert read_observations(frame).states == (("low", "mid", "high"),)
    assert read_observations(frame).codes.ravel().tolist() == [0, 2, -1]
    assert read(tmp_path, "x,y\n1,a\n2,b\n", states={"x": [1, 2, 3]}).sizes.tolist() == [3, 2]
    with pytest.raises(irm.InputError, match="line 3: '2' is not among the declared states"):
        read(tmp_path, "x,y\n1,a\n2,b\n", states={"x": [0, 1]})


def test_none_and_an_interval_are_states_and_na_is_not(tmp_path):
    found = read(tmp_path, 'x,y\nNone,"(0, 1]"\nMild,"(1, 2]"\nNA,\n')
    assert found.states == (("Mild", "None"), ("(0, 1]", "(1, 2]"))
    assert found.codes.tolist() == [[1, 0], [0, 1], [-1, -1]]


def test_spellings_of_one_state_merge_but_genotypes_do_not(tmp_path):
    found = read(tmp_path, "x,y,z\nYes,1,AA\nyes,1.0,Aa\nNO,10,aa\nno,2,aa\n")
    assert found.states == (("no", "yes"), ("1", "2", "10"), ("AA", "Aa", "aa"))


def test_noisy_or_knows_the_usual_pairs_and_asks_about_others(tmp_path):
    text = "a,b,c,d\nyes,TRUE,1,sick\nno,FALSE,0,well\n"
    with pytest.raises(irm.InputError, match="which state of 'd' means present"):
        read(tmp_path, text, binary=True)
    found = read(tmp_path, text, binary=True, present={"d": "sick"})
    assert found.codes.tolist() == [[1] * 4, [0] * 4]
    with pytest.raises(irm.InputError, match="never 'ill'"):
        read(tmp_path, text, binary=True, present={"d": "ill"})
    with pytest.raises(irm.InputError, match="needs two states, but 'a' has 3"):
        read(tmp_path, text + "maybe,TRUE,1,sick\n", binary=True)


@pytest.mark.parametrize(
    "column",
    [range(50), [f"p{n}" for n in range(50)], np.arange(50) * 37 % 50, np.arange(50) ** 3],
    ids=range(4),
)
def test_ids_are_named(column):
    frame = pd.DataFrame({"x": [0, 1] * 25, "odd": column})
    with pytest.raises(irm.InputError, match="'odd' has .* row ids.*--ignore"):
        read_observations(frame)
    assert read_observations(frame, ignore=["odd"]).names == ("x",)


@pytest.mark.parametrize("name", ["id", "Patient ID", "userId", "subject", "case_no"])
def test_repeated_ids_are_known_by_name(name):
    frame = pd.DataFrame({"paid": np.arange(60) // 2, "lipid": np.arange(60) // 3})
    assert read_observations(frame).continuous.all()
    frame[name] = frame["paid"]
    with pytest.raises(irm.InputError, match="row ids"):
        read_observations(frame)
    assert read_observations(frame, continuous=[name]).continuous.all()


def test_more_than_ten_numbers_are_continuous(tmp_path):
    lines = [f"{n % 10};{n % 11};{n / 4}".replace(".", ",") for n in range(40)]
    text = "\n".join(["ten;eleven;dose", *lines, "NA;1;"])
    found = read(tmp_path, text)
    assert found.sizes.tolist() == [10, 0, 0] and found.codes[-1].tolist() == [-1, 0, -1]
    assert np.array_equal(found.measured(2), [*np.arange(40) / 4, np.nan], equal_nan=True)
    assert "2 continuous (eleven, dose) and 1 discrete" in found.description
    assert read(tmp_path, text, continuous="ten", discrete=["eleven"]).sizes.tolist() == [0, 11, 0]
    with pytest.raises(irm.InputError, match="line 43: 'dose' holds numbers, but '<1' is not"):
        read(tmp_path, text + "\n1;1;<1")
    with pytest.raises(irm.InputError, match="both continuous and discrete"):
        read(tmp_path, text, continuous=["ten"], discrete=["ten"])


def test_interventions_name_variables(tmp_path):
    text = "a,b,Intervened\n0,1,\n1,1,a\n0,0,A; b\n1,0,none\n"
    assert read(tmp_path, text).intervened.astype(int).tolist() == [[0, 0], [1, 0], [1, 1], [0, 0]]
    with pytest.raises(irm.InputError, match="line 6: 'Intervened' holds 'q'"):
        read(tmp_path, text + "1,1,q\n", interventions="intervened")


def test_a_file_without_names_is_not_read_as_if_it_had_them(tmp_path):
    with pytest.raises(irm.InputError, match="first row looks like data"):
        read(tmp_path, "0,1\n1,1\n0,0\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\nmg,\n0,a\n1,b\n", "line 2: 'x' holds numbers, but here 'mg'"),
        ("x,y\n0,a\n1,b\n#REF!,a\n#REF!,b\n", "line 4: 'x' holds numbers"),
        ("x,y\na,1\nb,0\na,1\nTotal,2\n", "line 5: a row of totals"),
    ],
)
def test_cells_that_are_no_observations_are_named(tmp_path, text, message):
    with pytest.raises(irm.InputError, match=message):
        read(tmp_path, text)


def test_ordered_states_are_ordinal():
    frame = pd.DataFrame({"dose": [10, 2, 1], "two": [0, 1, 1], "word": ["b", "c", "a"]})
    frame = frame.assign(
        ordered=pd.Categorical(frame["word"], [*"cab"], ordered=True),
        unordered=pd.Categorical(frame["dose"]),
        code=["01", "02", "03"],
    )
    assert read_observations(frame).ordinal.tolist() == [1, 0, 0, 1, 0, 0]
    found = read_observations(frame, discrete="dose", ordinal="word", states={"word": [*"cba"]})
    assert found.ordinal.tolist() == [0, 0, 1, 1, 0, 0]
    assert found.codes[:, 2:4].tolist() == [[1, 2], [0, 0], [2, 1]]
    with pytest.raises(irm.InputError, match="order of the states of 'word'.*--states"):
        read_observations(frame, ordinal="word")


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Somewhat agree|Agree strongly",
        "never|Rarely|sometimes|often|always",
        "very_low|low|medium|high",
        "none|mild|moderate|severe",
        "Poor|Fair|Good|Very good|Excellent",
        "<18|18-24|25-100|>100",
        "(-1.5, 2.0]|(2.0, 10.0]|(10.0, 11.0]",
    ],
)
def test_rating_scales_are_put_in_order(scale):
    states = scale.split("|")
    frame = pd.DataFrame({"x": [*states[::-1] * 3, None]})
    found = read_observations(frame)
    assert found.states == (tuple(states),) and found.ordinal.all()
    assert found.codes[-3:, 0].tolist() == [1, 0, -1]
