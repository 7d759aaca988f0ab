import re
import shlex
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["input.md", "datasets.md"])
def test_the_examples_run(page, run_irm, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert len(blocks) == 3
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                assert run_irm(*shlex.split(line)[1:]).exit_code == 0, line
