"""The manual's commands and code run as written, in order, and say what it says they do."""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, run_irm):
    printed = {}
    text = (DOCS / page).read_text(encoding="utf-8")
    for language, name, body in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", text, re.S | re.M):
        if name:
            Path(name).write_text(body)
        elif language == "python":
            exec(body, {})
        else:
            for line in body.splitlines():
                _, command, *arguments = shlex.split(line)
                result = run_irm(command, *arguments)
                assert result.exit_code == 0, f"{line}\n{result.stderr}"
                printed[command] = result.stdout
    return printed


def test_tutorial(tmp_path, monkeypatch, run_irm):
    monkeypatch.chdir(tmp_path)
    printed = follow("tutorial.md", run_irm)
    assert re.search(r"nodes +13\nlinks +36", printed["inspect"])
    assert "3 classes" in printed["fit"] and "Converged" in printed["fit"]
    assert {"necessary", "possible"} <= set(
        re.findall(r'status = "(\w+)"', Path("pond/schema.toml").read_text())
    )
    pike = re.search(r"pike,(\d)", Path("pond/classes.csv").read_text())[1]
    assert f"kingfisher,{pike}," in printed["place"]


@pytest.mark.parametrize(
    "page",
    [
        "fitting.md",
        "categories.md",
        "evidence.md",
        "following.md",
        "levels.md",
        "systems.md",
        "views.md",
    ],
)
def test_reference_pages(page, tmp_path, monkeypatch, run_irm):
    monkeypatch.chdir(tmp_path)
    assert follow(page, run_irm)


def test_hidden_causes(tmp_path, monkeypatch, run_irm):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("irm.api.structure.prequential._GROWTH", 3.5)  # fewer fits
    printed = follow("hidden.md", run_irm)
    found = re.search(r"hidden_1 .* affects (.*), and is affected by (.*)\.", printed["learn"])
    assert [sorted(names.split(", ")) for names in found.groups()] == [
        ["S1", "S2", "S3", "S4"],
        ["B1", "B2"],
    ]
    assert (
        "path has probability 0.00.\nA shared hidden cause has probability 1.00"
        in printed["effect"]
    )
    name, *_, belief = printed["schema"].splitlines()[1].split(",")
    assert name == "hidden-disease" and float(belief) > 0.9


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
