"""Which columns of a table are continuous measures, and their numbers."""

import re

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.errors import InputError
from irm.tables import Table
from irm.tables.numbers import UNOBSERVED, NotANumber, is_number, parse_numbers
from irm.tables.questions import Question

#: A column with more distinct numbers than this is continuous.
MOST_LEVELS = 10
_CODE = re.compile(r"0\d+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]+,(\d{1,2}|\d{4,})")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(subj(ect)?|participant|patient|respondent|person|case|row|record)"
    r"[\W_]?(id|no|nr|num|number)?\.?)|.*[a-z]I[Dd]"
)


def read_measure(
    table: Table, name: str, texts: list[str], places: NDArray[np.intp], declared: bool
) -> Floats | None:
    """The column's numbers, NaN where missing, or None if it is discrete.

    Row r holds `texts[places[r]]`. A `declared` column is continuous whatever it holds.
    """
    if not declared and (len(texts) <= MOST_LEVELS or any(map(_CODE.fullmatch, texts))):
        return None
    try:
        distinct = parse_numbers(
            texts, table.body.separator == ";", comma=_groups(table, name, texts)
        )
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
        count = len(np.unique(seen))
        doubt = (
            f"{table.name}: the column {name!r} has {count:,} different whole numbers in "
            f"{len(places):,} rows, and looks like row ids."
        )
        if count < len(seen):
            raise Question(
                doubt,
                ("it numbers the units, such as people, that rows share", {"group": name}),
                ("it is a measure", {"continuous": [name]}),
            )
        raise InputError(
            f"{doubt} If it only numbers the rows, leave it out (--ignore). If it counts steps in "
            "time (--time) or is a measure (--continuous), say so."
        )
    return values


def _groups(table: Table, name: str, texts: list[str]) -> bool | None:
    """True if the points in `2.500` and `12.000` mark thousands."""
    pointed = [text for text in texts if "." in text]
    if table.body.separator in ("", ",") or not (pointed and all(map(_GROUPED.fullmatch, pointed))):
        return None
    if any(map(_DECIMAL_COMMA.fullmatch, table.body.texts)):
        return True
    # A program that writes 2.000 for 2 would not write 350 for 350.
    if any(t.endswith("0") for t in pointed) and any(t.isdecimal() and t != "0" for t in texts):
        raise InputError(
            f"{table.name}: the point in {pointed[0]!r} in {name!r} may mark thousands or "
            "decimals. Write numbers without a thousands mark, or all with their decimals."
        )
    return None


def _are_ids(name: str, seen: Floats) -> bool:
    """Whole numbers that are called so, or that never repeat and rise or leave few gaps."""
    if (seen != np.round(seen)).any():
        return False
    if ID_NAME.fullmatch(name):
        return True
    # Measures spread over so narrow a range would have repeated by now.
    crowded = len(seen) ** 2 > 14 * np.ptp(seen) or np.ptp(seen) < len(seen)
    rising = len(seen) >= 20 and (np.diff(seen) > 0).all()
    return bool(len(np.unique(seen)) == len(seen) and (crowded or rising))
