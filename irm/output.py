"""Writing results so that text stays text and a failed write damages nothing."""

import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.version import __version__

_LEDGER = ".irm-files"

# Apostrophes before a formula count too, so that guarding can always be undone.
_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z"
_NEEDS_GUARD = re.compile(f"(?!{_PLAIN_NUMBER}){_FORMULA}")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`, and leave every other leading apostrophe alone."""
    return text[1:] if text.startswith("'") and _NEEDS_GUARD.match(text[1:]) else text


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index, safe to open in a spreadsheet."""

    def guard(value: Any) -> Any:
        return guard_formula(value) if isinstance(value, str) else value

    safe = table.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(guard)
    )
    return safe.rename(columns=guard).to_csv(index=False, lineterminator="\n")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text; the file changes only once all of it is written."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def json_text(content: Any) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    return json.dumps(_plain(content), indent=2, ensure_ascii=False) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_version = cache(version)  # each look-up parses a package's metadata


def versions() -> dict[str, str]:
    """What a result should record in order to be repeated."""
    return {"irm": __version__} | {name: _version(name) for name in ("numpy", "scipy", "numba")}


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".irm-draft-", dir=folder))
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block ends well."""
    with _draft_in(path.parent) as draft:
        yield draft / path.name
        os.replace(draft / path.name, path)


@contextmanager
def replacing_files(folder: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written.

    They replace only what irm wrote there before. Other files stay, except those of ours
    named in `stale`: parts of an earlier result that the new one lacks.
    """
    with _draft_in(folder) as draft:
        yield draft
        names = {path.name for path in draft.iterdir()}
        ours = _claim(folder, names)
        dropped = (ours & set(stale)) - names
        (draft / _LEDGER).write_text("\n".join(sorted((ours | names) - dropped)), encoding="utf-8")
        for name in (_LEDGER, *sorted(names)):
            os.replace(draft / name, folder / name)
        for name in dropped:
            (folder / name).unlink(missing_ok=True)


def _claim(folder: Path, names: Iterable[str]) -> set[str]:
    """The files that irm has written in the folder. A user's own `edges.csv` is not among them."""
    ledger = folder / _LEDGER
    ours = set(ledger.read_text(encoding="utf-8").splitlines()) if ledger.exists() else set()
    for name in sorted(names):
        if (folder / name).is_dir() or (name not in ours and (folder / name).exists()):
            raise InputError(
                f"{folder / name} is in the way, and is not from an earlier result. "
                "Move it, or choose another folder."
            )
    return ours


def check_writable(folder: Path, names: Iterable[str] = ()) -> None:
    """Fail before a long run instead of after it."""
    with _draft_in(folder):
        _claim(folder, names)
