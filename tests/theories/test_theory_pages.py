import re
import shlex
import shutil
from pathlib import Path

import pytest

import irm

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["theories.md", "support.md", "reproduce.md"])
def test_the_examples_print_what_the_page_shows(page, run_irm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "datasets", "datasets")
    manual = (ROOT / "docs" / page).read_text(encoding="utf-8")
    session, outputs = {}, []
    for language, body in re.findall(r"^```(\w+)\n(.*?)^```", manual, re.S | re.M):
        if language == "sh":
            outputs += [run_irm(*shlex.split(line)[1:]) for line in body.splitlines()]
        elif language == "text":
            assert outputs[-1].stdout == body
        elif language == "toml":
            Path("mine.toml").write_text(body)
            assert irm.infer("mine.toml", "ab+ a-").facts.equals(
                irm.infer("blicket", "ab+ a-").facts
            )
        else:
            exec(body, session)
    assert {output.exit_code for output in outputs} == {0}
