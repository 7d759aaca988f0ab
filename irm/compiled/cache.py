"""Where compiled kernels are kept: a folder for each module, installed copy and state of source."""

import hashlib
import json
import os
import platform
import re
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir

from irm.version import __version__

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (irm[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
#: Says whose a folder is. A folder without it is never deleted.
_OWNER_FILE = "irm-owner.json"


@cache
def _source(module: str) -> bytes:
    path = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def _imports(module: str) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module).decode()):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in found if _source(name)]


@cache
def source_key(module: str) -> str:
    """A digest of the module, and of the compiled code that its imports reach."""
    reached, waiting = {module}, [module]
    while waiting:
        waiting += (new := set(_imports(waiting.pop())) - reached)
        reached |= new
    digest = hashlib.sha256((__version__ + os.environ.get("NUMBA_BOUNDSCHECK", "")).encode())
    for name in sorted(reached):
        if name.startswith("irm.compiled") or b"irm.compiled" in _source(name):
            digest.update(_source(name))
    return digest.hexdigest()[:16]


def cache_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("irm")) / "kernels"


def _installation() -> dict[str, str]:
    # Hosts and containers can share a home folder without seeing each other's installations.
    machine = f"{platform.node()} {os.stat(os.sep).st_dev}"
    checks = os.environ.get("NUMBA_BOUNDSCHECK", "")
    return {"machine": machine, "package": str(_PACKAGE), "boundscheck": checks}


@cache
def cache_folder(module: str) -> Path | None:
    """Numba notices only edits to a kernel's own file, so key on its callees' files too.

    None if the folder cannot be written.
    """
    folder = cache_root() / _folder_name(module)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if not (owner := folder / _OWNER_FILE).exists():
            owner.write_text(json.dumps({**_installation(), "module": module}), encoding="utf-8")
    except OSError:
        return None
    return folder


def _folder_name(module: str) -> str:
    return f"{hashlib.sha256(os.fsencode(_PACKAGE)).hexdigest()[:8]}-{source_key(module)}"


def prune(spared_seconds: float = 0.0) -> int:
    """Delete the folders of this copy's earlier sources, and of copies that are gone.

    Folders younger than `spared_seconds` stay. Returns how many were deleted.
    """
    here, deleted = _installation(), 0
    for path in cache_root().glob(f"*/{_OWNER_FILE}"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            owner, age = json.loads(path.read_bytes()), time.time() - path.stat().st_mtime
            if owner["machine"] != here["machine"] or age < spared_seconds:
                continue
            ours = here.items() <= owner.items()
            outdated = ours and path.parent.name != _folder_name(owner["module"])
            if outdated or not Path(owner["package"], "__init__.py").exists():
                shutil.rmtree(path.parent)
                deleted += 1
    return deleted
