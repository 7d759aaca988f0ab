"""The cache, and compiling in other processes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import irm
from irm.api import compiling
from irm.chains import Workers
from irm.compiled import cache, jit

MODULE = "irm.following.kernels"


def python(*arguments, **environment):
    paths = {"PYTHONPATH": str(Path(irm.__file__).parents[1])}
    settings = os.environ | paths | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-P", *arguments], env=settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_rehearsal_compiles_all_that_a_first_fit_runs(tmp_path):
    python("-m", "irm.rehearsals", "ahead", '[["fit", {}]]', NUMBA_CACHE_DIR=tmp_path)
    code = "import irm; print(irm.fit('karate', seed=0).draws['log_joint'].sum())"
    done = python("-c", code, NUMBA_CACHE_DIR=tmp_path)
    assert "Compiling" not in done.stderr
    assert float(done.stdout) == irm.fit("karate", seed=0).draws["log_joint"].sum()


def test_the_rehearsals_of_irm_compile_reach_every_kernel():
    """A new kernel that fails this needs a job that calls it, in irm/rehearsals.py."""
    code = """
import importlib, pathlib, irm
from irm.rehearsals import FAMILIES, run
from irm.compiled.jit import kernels
for family in FAMILIES:
    run(family)
package = pathlib.Path(irm.__file__).parent
for path in package.rglob("*.py"):
    if b"@kernel" in path.read_bytes():
        importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
print([f"{each.__module__}.{each.__name__}" for each in kernels if not each.signatures])
"""
    assert python("-c", code).stdout == "[]\n"


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "import irm\n"
        "from irm.api.compiling import compiling_ahead\n"
        "from irm.chains import Workers\n"
        "from irm.compiled.jit import on_cache_miss\n"
        "import subprocess\n"
        f"print('ran', file=open({str(tmp_path / 'log')!r}, 'a'))\n"
        "wait = subprocess.Popen.wait\n"
        "subprocess.Popen.kill = lambda child: print(wait(child))\n"
        "with compiling_ahead(Workers(2)):\n"
        "    on_cache_miss[0]()\n"
    )
    assert python(tmp_path / "script.py", NUMBA_CACHE_DIR=tmp_path).stdout == "0\n"
    assert (tmp_path / "log").read_text() == "ran\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return cache.cache_root()


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def waiting(command, **settings):
        started.append(start([sys.executable, "-c", "import time; time.sleep(60)"], **settings))
        return started[-1]

    monkeypatch.setattr(compiling.subprocess, "Popen", waiting)
    return started


def miss():
    for listener in jit.on_cache_miss:
        listener()


def test_processes_start_at_a_miss_once_and_end_with_the_run(root, children):
    with pytest.raises(KeyboardInterrupt), compiling.compiling_ahead(Workers(3)):
        assert not children
        with compiling.compiling_ahead(Workers(3)):
            miss()
            miss()
        assert [child.poll() for child in children] == [None, None]
        raise KeyboardInterrupt
    assert all(child.poll() is not None for child in children) and not jit.on_cache_miss


@pytest.mark.parametrize("workers", [Workers(1), Workers(4, scheduler="elsewhere")])
def test_none_start_for_one_job_or_for_a_cluster(root, children, workers):
    with compiling.compiling_ahead(workers):
        miss()
    assert not children


def test_none_start_without_a_writable_cache(root, children, run_irm):
    root.parent.touch()
    with compiling.compiling_ahead(Workers(4)):
        miss()
    refused = run_irm("compile")
    assert not children and refused.exit_code == 2 and "NUMBA_CACHE_DIR" in refused.stderr


def test_pruning_deletes_only_what_no_installed_copy_uses(root, tmp_path):
    current = cache.cache_folder.__wrapped__(MODULE)
    owner = json.loads((current / "irm-owner.json").read_text())
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "__init__.py").touch()
    gone = str(tmp_path / "gone")
    for name, differences in {
        "outdated": {},
        "uninstalled": {"package": gone},
        "other-copy": {"package": str(tmp_path / "other")},
        "other-machine": {"package": gone, "machine": "another"},
        "other-checks": {"boundscheck": "another"},
    }.items():
        copy = shutil.copytree(current, root / name)
        (copy / "irm-owner.json").write_text(json.dumps(owner | differences))
    (root / "foreign").mkdir()
    (shutil.copytree(current, root / "damaged") / "irm-owner.json").write_text("[")
    (root / "link").symlink_to(shutil.copytree(current, tmp_path / "outside"))
    before = set(os.listdir(root))
    assert cache.prune(spared_seconds=3600) == 0 and cache.prune() == 2
    assert before - set(os.listdir(root)) == {"outdated", "uninstalled"}
    assert (tmp_path / "outside" / "irm-owner.json").exists()


def test_a_fit_runs_on_a_release_of_numba_that_is_not_tested(tmp_path):
    code = """
import sys, numba
numba.__version__ = "99.0.0"
import irm
world = irm.datasets.planted(30, 2)
fit = irm.fit(world, degree_corrected=False, seed=0, chains=1, draws=30)
print(fit.compare(world.labels)["adjusted_rand"], "irm.compiled.linking" in sys.modules)
"""
    assert python("-c", code, NUMBA_CACHE_DIR=tmp_path).stdout == "1.0 False\n"
