import json
import pickle
import subprocess
import sys

import pytest

import irm
from irm.api import experiments

TOY = '''"""A toy experiment.

More words."""
from typing import Annotated, Literal
import pandas as pd
import irm
from irm.plots.style import new_figure

def run(
    seed: int, workers, *,
    link_probability: Annotated[float, "Chance of a link."] = 0.5,
    beta: tuple[float, float] = (1.0, 1.0),
    objects: tuple[int, ...] = (3, 6),
    exact: bool = True,
    label: str = "<b>x</b>",
    alpha: float | None = None,
    panel: Literal["a", "b"] = "a",
):
    table = pd.DataFrame({"label": label, "objects": objects})
    claims = [irm.Claim("Links are likely.", link_probability > 0.4)]
    return irm.Finding(label, table, new_figure(1, 1), claims, ["A note."], {"more": table})
'''
OFFLINE = '''"""Needs a download."""
import irm
def run(seed, workers):
    raise irm.InputError("No copy of the data set.")
'''


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    folder = tmp_path / "scripts"
    folder.mkdir()
    for name, text in {"toy_one": TOY, "toy_two": TOY, "offline": OFFLINE}.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.setattr(experiments, "__path__", [str(folder)])
    return folder


def settings(folder, name):
    return json.loads((folder / f"{name}.json").read_text())["settings"]


def test_annotations_become_options(scripts, tmp_path, run_irm):
    text = run_irm("reproduce", "toy-one", "--help").stdout
    assert "Chance of a link." in text and "3,6" in text and "--no-exact" in text
    line = "--seed 3 --link-probability 0.1 --beta 2 3 --objects 4,5 --no-exact --panel b"
    result = run_irm("reproduce", "toy-one", "-o", tmp_path, *line.split())
    assert "DID NOT HOLD: Links are likely." in result.stdout
    assert settings(tmp_path, "toy-one") == {
        **{"seed": 3, "link_probability": 0.1, "beta": [2, 3], "objects": [4, 5]},
        **{"exact": False, "label": "<b>x</b>", "alpha": None, "panel": "b"},
    }
    assert (tmp_path / "toy-one.csv").read_text() == "label,objects\n<b>x</b>,4\n<b>x</b>,5\n"
    for file in ("toy-one.png", "toy-one.pdf", "toy-one-more.csv"):
        assert (tmp_path / file).stat().st_size


def test_the_index_keeps_earlier_items_and_text_stays_text(scripts, tmp_path, run_irm):
    (tmp_path / "notes.json").write_text("not JSON")
    irm.reproduce("toy_one", tmp_path)
    assert run_irm("reproduce", "-o", tmp_path, "toy-two").exit_code == 0
    page = (tmp_path / "index.html").read_text()
    assert 'id="toy-one"' in page and 'id="toy-two"' in page
    assert "<b>x" not in page and "&lt;b&gt;x" in page
    assert isinstance(settings(tmp_path, "toy-one")["seed"], int)


def test_all_skips_what_cannot_get_its_data(scripts, tmp_path, run_irm):
    result = run_irm("reproduce", "all", "-o", tmp_path)
    assert result.exit_code == 0 and "offline: skipped. No copy" in result.stdout
    assert "No copy of the data set." in (tmp_path / "index.html").read_text()
    assert (tmp_path / "toy-two.csv").exists()
    assert run_irm("reproduce", "offline", "-o", tmp_path).exit_code == 2


def test_mistakes_are_named(scripts, tmp_path, run_irm):
    result = run_irm("reproduce", "toy", "-o", tmp_path)
    assert result.exit_code == 2 and "offline, toy-one, toy-two" in result.stderr
    assert run_irm("reproduce", "toy-one", "-o", tmp_path, "--objects", "3,x").exit_code == 2
    with pytest.raises(irm.InputError, match="no option 'gamma'"):
        irm.reproduce("toy-one", gamma=1)


def test_another_process_can_unpickle_a_script_function():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).__name__)"
    sent = pickle.dumps(experiments.load("table1"))
    done = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True)
    assert done.stdout.strip() == b"run"


def test_an_item_replaces_only_itself_and_the_index(scripts, tmp_path, run_irm):
    irm.reproduce("toy_one", tmp_path)
    (tmp_path / "toy-one.csv").write_text("edited")
    assert run_irm("reproduce", "toy-two", "-o", tmp_path).exit_code == 0
    for name in ("toy-one", "all"):
        result = run_irm("reproduce", name, "-o", tmp_path)
        assert result.exit_code == 2 and "Running" not in result.stderr
    assert (tmp_path / "toy-one.csv").read_text() == "edited"
    assert run_irm("reproduce", "all", "-o", tmp_path, "--overwrite").exit_code == 0
