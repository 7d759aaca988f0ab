"""Users' ids and attributes as JSON, from which they come back with their types."""

import datetime
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

# A subclass stands before its base.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "uuid": (uuid.UUID, uuid.UUID),
    "decimal": (Decimal, Decimal),
    "fraction": (Fraction, Fraction),
}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "frozenset": frozenset, "set": set, "bytes": bytes}


def encoded(value: Any) -> Any:
    """An object of another type than those named here becomes its text."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, np.number | np.bool_):
        return encoded(value.item())
    if isinstance(value, list):
        return [encoded(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"array": encoded(value.tolist())}
    if isinstance(value, Mapping):
        return {"dict": [[encoded(key), encoded(item)] for key, item in value.items()]}
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {tag: [encoded(item) for item in value]}  # type: ignore[attr-defined]
    tags = (tag for tag, (kind, _) in _AS_TEXT.items() if isinstance(value, kind))
    return next(({tag: str(value)} for tag in tags), str(value))


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in _AS_TEXT:
        return _AS_TEXT[tag][1](content)
    makers: dict[str, Any] = {**_COLLECTIONS, "dict": dict, "array": np.array}
    return makers[tag](decoded(content))
