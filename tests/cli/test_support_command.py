import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import irm


def test_one_contingency(run_irm, tmp_path):
    picture = tmp_path / "strength.png"
    found = json.loads(run_irm("support", "53/100", "46/100", "--json", "--plot", picture).stdout)
    chi_square = chi2_contingency([[53, 47], [46, 54]], correction=False).statistic
    expected = {
        "delta_p": 0.07,
        "power": 0.07 / 0.54,
        "support": -0.827576,
        "chi_square": chi_square,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_preventive_cause_mirrors_a_generative_one(run_irm):
    found = json.loads(run_irm("support", "60/100", "100/100", "--preventive", "--json").stdout)
    assert [found[key] for key in ("delta_p", "power", "support")] == pytest.approx(
        [-0.4, 0.4, 28.718943]
    )
    assert "--preventive" in run_irm("support", "60/100", "90/100").stderr


def test_what_is_undefined_is_called_undefined(run_irm):
    assert "power       undefined" in run_irm("support", "8/8", "8/8").stdout
    assert json.loads(run_irm("support", "8/8", "8/8", "--json").stdout)["power"] is None
    assert irm.causal_support(0, 8, 0, 8, preventive=True).power is None
    empty = irm.causal_support(0, 0, 0, 0)
    assert (empty.delta_p, empty.power, empty.chi_square) == (None, None, None)
    assert empty.support == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "with_cause,without_cause\n40/100,0/100\n8/8,8/8\n",
        "My study\n\nWith cause;Without cause\n40 / 100;0 of 100\n\n8/8;8/8\n",
        "A\tB\tC\tD\n40\t60\t0\t100\n8\t0\t8\t0\n",
        "n_with_c,e_with_c,e_without_c,n_without_c,power\n100,40.0,0,100,x\n8,8,8,8,y\n",
        "a,b,c,d,framing\n60,40,100,0,Preventive\n8,0,8,0,generative\n",
    ],
)
def test_every_layout_gives_the_same_rows(text, tmp_path, run_irm):
    (tmp_path / "t.csv").write_text(text)
    result = run_irm("support", tmp_path / "t.csv")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table["support"].tolist() == pytest.approx([28.718943, 0.309837], abs=1e-6)
    assert table["power"].tolist() == pytest.approx([0.4, np.nan], nan_ok=True)
    assert "undefined" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("with,without\n1/2,1/2\n9/8,1/2\n", "line 3: 9/8 and 1/2: the effect cannot occur more"),
        ("with,without\n1/2,2-Jan\n", "line 2: '2-Jan' is not effects/trials"),
        ("a,b,c,d\n1,2,3,\n", "line 2: 'd' needs a number"),
        ("a,b,c,d\n1,2.5,3,4\n", "whole numbers"),
        ("a,b,c,d,framing\n1,2,3,4,both\n", "line 2: 'framing' must be"),
        ("a,b,c,d\n0,1.000,3,4\n", "line 2: the mark in '1.000'"),
        ("x,a,b,c,d\np,1,1,1,1\nq,1,2,3,4\nTotal,2,3,4,5\n", "line 4: this row is a total"),
        ("x,y\n1,2\n", "needs the columns"),
    ],
)
def test_a_bad_table_is_named_by_line(text, message, tmp_path, run_irm):
    (tmp_path / "t.csv").write_text(text)
    result = run_irm("support", tmp_path / "t.csv")
    assert result.exit_code == 2 and "t.csv" in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("40/100", "two fractions"),
        ("0.4 0", "such as 40/100"),
        ("1/20000000 0/1", "limit of 10,000,000"),
        ("1/2 1/2 --strength-prior 0 1", "strength prior"),
        ("1/2 1/2 --form noisy-or --preventive", "cannot prevent"),
    ],
)
def test_bad_arguments(line, message, run_irm):
    result = run_irm("support", *line.split())
    assert result.exit_code == 2 and message in result.stderr


def test_ratings_recover_a_planted_rescaling(tmp_path, run_irm):
    table = irm.causal_support(irm.published_ratings("lober-shanks-2000"))
    table["mine"] = 3 + table["support"] ** 0.5
    table.loc[0, "mine"] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--ratings", "mine", "--json", "--plot", tmp_path / "r.pdf"]
    support = json.loads(run_irm("support", tmp_path / "t.csv", *options).stdout)[-1]
    assert (support["rows"], support["r_rescaled"]) == (10, pytest.approx(1))
    assert support["gamma"] == pytest.approx(0.5, abs=1e-3) and support["r"] < 0.99
