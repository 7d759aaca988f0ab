"""A table's cells as numbers, with the user's marks."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.errors import InputError
from irm.relations.options import Reading
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import is_number
from irm.tables.questions import Question

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_CODE = re.compile(r"(-?[89]+|10)(\.0)?")
# What survey programs and RSiena put among 0s and 1s. Its 11 is a link either way.
_SMALL_CODES, _LARGE_CODES = (8, 9, 10, 11), (-9999, -999, -99, 88, 98, 99, 999, 9999)


def values_of(cells: Grid, reading: Reading) -> Floats:
    """NaN is unobserved."""
    if reading.missing or reading.zero:
        marks = dict.fromkeys(reading.zero, "0") | dict.fromkeys(reading.missing, "NA")
        marks |= {f"{mark}.0": meaning for mark, meaning in marks.items()}
        cells = replace(cells, texts=np.array([marks.get(t, t) for t in cells.texts], object))
    used = cells.used()
    values = cells.numbers(truth=True, comma=_has_decimal_comma(cells, used, reading))
    suspect = len(used) < 30 and any(map(_CODE.fullmatch, cells.texts[used]))
    if suspect and not (reading.missing or reading.zero or reading.holds.categories):
        _check_codes(cells, values, reading)
    return values


def _has_decimal_comma(cells: Grid, used: NDArray[np.intp], reading: Reading) -> bool | None:
    """None leaves it to the cells, where they can tell."""
    if reading.decimal:
        return reading.decimal == "comma"
    marked = []
    for code in used:
        text = cells.texts[code]
        if "." in text or "," in text:
            if not _GROUPED.fullmatch(text):
                return None
            marked.append(code)
    texts = cells.texts[marked]
    marks = {text[-4] for text in texts}
    if len(marks) != 1 or (marks == {","} and cells.separator == ";"):
        return None
    # A program that writes 2.000 for 2 would not write 350 for 350.
    bare = any(is_number(text) and text != "0" for text in cells.texts[np.setdiff1d(used, marked)])
    padded = bare and any(text.endswith("0") for text in texts)
    if reading.links_only or not (marks == {","} or cells.separator == ";" or padded):
        return False
    row, text = int((cells.codes == marked[0]).any(axis=1).argmax()), texts[0]
    whole, small = f"{int(text[:-4] + text[-3:])}", f"{float(text.replace(',', '.')):g}"
    point, comma = (small, whole) if marks == {"."} else (whole, small)
    raise Question(
        f"{cells.where(row)}: the mark in {text!r} may stand for thousands or for decimals.",
        (f"it is {point}", {"decimal": "point"}),
        (f"it is {comma}", {"decimal": "comma"}),
    )


def _check_codes(cells: Grid, values: Floats, reading: Reading) -> None:
    """A value such as 9 among 0s and 1s, or 99 among ratings, may be no weight."""
    found = np.sort(pd.unique(values.ravel()))
    found = found[~np.isnan(found)]
    usual = found[~np.isin(found, _SMALL_CODES + _LARGE_CODES)].tolist()
    binary = reading.links_only and usual == [0, 1]
    codes = [int(v) for v in found if v in _LARGE_CODES or (binary and v in (8, 9, 10))]
    if not codes or not usual or max(map(abs, usual)) > 12:
        return
    answer = {"missing": [code for code in codes if code != 10], "zero": [10] * (10 in codes)}
    siena = " In RSiena, 9 is missing, 10 a fixed 0 and 11 a fixed 1." * (binary and 10 in codes)
    row = int((values == codes[0]).any(axis=1).argmax())
    raise Question(
        f"{cells.where(row)}: {codes[0]} stands far from the other values, as a code would.{siena}",
        ("such values are codes", {option: marks for option, marks in answer.items() if marks}),
        ("they are weights like the others", {"missing": ["none"]}),
    )


def check_no_blanks(grid: Grid, cause: str) -> None:
    if not grid.codes.all():
        hint = " pandas reads the name NA as blank unless keep_default_na=False."
        row = int((grid.codes == BLANK).any(axis=1).argmax())
        raise InputError(f"{grid.where(row)}: {cause}{hint * ('DataFrame' in grid.name)}")
