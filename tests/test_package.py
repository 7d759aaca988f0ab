import ast
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irm
from irm.output import guard_formula, unguard_formula

PACKAGE = Path(irm.__file__).parent
LAYERS = [
    {
        "version",
        "arrays",
        "errors",
        "remarks",
        "screen",
        "bundled",
        "information",
        "integer_program",
    },
    {"compiled", "output"},
    {"probability", "tables", "chains"},
    {"relations"},
    {"blockmodel", "datasets"},
    {"schemas"},
    {"structure", "theories", "following", "contingency"},
    {"plots"},
    {"report"},
    {"api"},
    {"__init__"},
    {"rehearsals"},
    {"cli"},
    {"__main__"},
]
LEVEL = {name: number for number, names in enumerate(LAYERS) for name in names}


# Within the two large packages, each folder imports only from those before it.
FOLDERS = {
    "blockmodel": ["model", "sampler", "posterior", "selection"],
    "structure": [
        *("arrays", "data", "priors", "likelihoods", "problem", "sampler", "hidden"),
        *("exact", "networks", "posterior", "queries"),
    ],
}


def names_imported(source):
    """Wherever the import stands: in a function, or for types alone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, *parts in (f"{module}.__init__".split(".") for module in modules):
            if top == "irm":
                yield parts


def layers_imported(source):
    return [first if first in LEVEL else "__init__" for first, *_ in names_imported(source)]


@pytest.mark.parametrize("package", FOLDERS)
def test_imports_flow_one_way_among_a_package_s_folders(package):
    order = FOLDERS[package]
    for path in set((PACKAGE / package).rglob("*.py")) - {PACKAGE / package / "__init__.py"}:
        own = path.relative_to(PACKAGE / package).parts[0].removesuffix(".py")
        assert own in order
        for first, *rest in names_imported(path.read_bytes()):
            if first == package:
                assert order.index(rest[0]) <= order.index(own), f"{path} imports {rest[0]}"


def test_imports_flow_one_way():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in layers_imported(path.read_bytes()):
            assert LEVEL[other] <= LEVEL[own], f"{path} imports {other}"


@pytest.mark.parametrize(
    ("source", "layer"),
    [
        ("from irm import api", "api"),
        ("from irm import fit", "__init__"),
        ("import irm", "__init__"),
        ("import irm.cli.fit", "cli"),
        ("if TYPE_CHECKING:\n    from irm.api.read import read", "api"),
    ],
)
def test_the_layering_test_sees_every_kind_of_import(source, layer):
    assert list(layers_imported(source)) == [layer]


def test_a_public_class_name_means_one_thing():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path.relative_to(PACKAGE).as_posix())
    assert "Fit" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_every_folder_of_code_is_packaged(monkeypatch):
    from setuptools import Distribution

    monkeypatch.chdir(PACKAGE.parent)
    distribution = Distribution()
    distribution.parse_config_files(["setup.cfg"])
    distribution.set_defaults()
    listed = distribution.packages
    assert {"irm._data.datasets", "irm._data.experiments", "irm._data.schemas"} <= set(listed)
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
        "import irm; from irm.blockmodel.model.layout import lay_out, Model;"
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
