import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irm
from irm.output import guard_formula, unguard_formula

PACKAGE = Path(irm.__file__).parent
LAYERS = [
    {"version", "errors", "remarks", "bundled", "noisy_or"},
    {"jit", "output"},
    {"tables", "chains"},
    {"relations"},
    {"blockmodel", "datasets"},
    {"schemas"},
    {"structure", "theories", "contingency"},
    {"plots"},
    {"report"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]


def test_imports_flow_one_way():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        tree = ast.parse(path.read_bytes())
        tree.body = [part for part in tree.body if not ast.unparse(part).startswith("if TYPE_CH")]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("irm."):
                other = node.module.split(".")[1]
                assert other == own or level[other] <= level[own], f"{path} imports {node.module}"


def test_every_folder_of_code_is_packaged():
    listed = (PACKAGE.parent / "setup.cfg").read_text().split()
    for path in PACKAGE.rglob("__init__.py"):
        assert ".".join(path.parent.relative_to(PACKAGE.parent).parts) in listed


def python(code, **environment):
    command, settings = [sys.executable, "-c", code], {**os.environ, **environment}
    return subprocess.run(command, env=settings, capture_output=True, text=True, check=True).stdout


def test_help_loads_nothing_heavy():
    printed = python(
        "import sys; from irm.cli import cli; cli(['--help'], standalone_mode=False);"
        "print({'numba', 'pandas', 'numpy', 'matplotlib'} & set(sys.modules))"
    )
    assert "reproduce" in printed and printed.endswith("set()\n")


def test_kernels_run_with_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = (
        "import irm; from irm.blockmodel.layout import lay_out, Model;"
        "print(len(lay_out(irm.read([(1, 2), (2, 3)]), Model()).others))"
    )
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "4\n"


@pytest.mark.parametrize("name", irm.__all__)
def test_public_names_exist_and_are_documented(name):
    assert getattr(irm, name) is not None
    assert f"irm.{name}" in (PACKAGE.parent / "docs" / "api.md").read_text(encoding="utf-8")


@given(st.text("'=+-@a1\t."))
def test_the_spreadsheet_guard_can_be_undone(text):
    assert unguard_formula(guard_formula(text)) == text
    assert not guard_formula(text).startswith(("=", "@", "\t"))
