"""Tables and JSON as text, in which a user's names stay text."""

import json
import math
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.version import __version__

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

    def guarded(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column):
            return column
        # Few columns need it, and looking is several times quicker than mapping.
        texts = [value for value in column.tolist() if isinstance(value, str)]
        return column.map(guard) if any(map(_NEEDS_GUARD.match, texts)) else column

    safe = table.apply(guarded)
    return safe.rename(columns=guard).to_csv(index=False, lineterminator="\n")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text in a draft, such as `saving` gives."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def write_csv_parts(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Tables with the same columns, one below the other, never all in memory."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(parts):
            text = csv_text(part)
            file.write(text.partition("\n")[2] if number else text)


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
