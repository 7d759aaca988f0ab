"""Which columns of a table are continuous measures, and their numbers."""

import re

import numpy as np
from numpy.typing import NDArray

from irm.errors import InputError
from irm.tables import Table
from irm.tables.numbers import UNOBSERVED, NotANumber, is_number, parse_numbers

#: A column with more distinct numbers than this is continuous.
MOST_LEVELS = 10
_CODE = re.compile(r"0\d+")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(subj(ect)?|participant|patient|respondent|case|row|record)"
    r"[\W_]?(id|no|nr|num|number)?\.?)|.*[a-z]I[Dd]"
)


def read_measure(
    table: Table, name: str, texts: list[str], places: NDArray[np.intp], declared: bool
) -> NDArray[np.float64] | None:
    """The column's numbers, NaN where missing, or None if it is discrete.

    Row r holds `texts[places[r]]`. A `declared` column is continuous whatever it holds.
    """
    if not declared and (len(texts) <= MOST_LEVELS or any(map(_CODE.fullmatch, texts))):
        return None
    try:
        distinct = parse_numbers(texts, table.body.separator == ";")
    except NotANumber as error:
        numbers = sum(map(is_number, texts))
        words = sum(text.lower() not in UNOBSERVED for text in texts) - numbers
        if not declared and numbers <= max(MOST_LEVELS, 2 * words):
            return None
        raise InputError(
            f"{table.where(int(np.argmax(places == error.position)))}: {name!r} holds numbers, "
            f"but {error} Mend the cell, or say that it is missing (--missing) or that these "
            "are states (--discrete)."
        ) from None
    values = distinct[places]
    seen = values[~np.isnan(values)]
    if not declared and len(np.unique(seen)) <= MOST_LEVELS:
        return None
    if not declared and _are_ids(name, seen):
        raise InputError(
            f"{table.name}: the column {name!r} has {len(np.unique(seen)):,} different whole "
            f"numbers in {len(places):,} rows, and looks like row ids. Leave it out (--ignore) "
            "or, if it is a measure, say so (--continuous)."
        )
    return values


def _are_ids(name: str, seen: NDArray[np.float64]) -> bool:
    """Whole numbers that are called so, or that never repeat and rise or leave few gaps."""
    if (seen != np.round(seen)).any():
        return False
    if _ID_NAME.fullmatch(name):
        return True
    # Measures spread over so narrow a range would have repeated by now.
    crowded = len(seen) ** 2 > 14 * np.ptp(seen) or np.ptp(seen) < len(seen)
    rising = len(seen) >= 20 and (np.diff(seen) > 0).all()
    return bool(len(np.unique(seen)) == len(seen) and (crowded or rising))
