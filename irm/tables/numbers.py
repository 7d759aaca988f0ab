"""Numbers as people write them."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats

UNOBSERVED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"})
_TRUTH = dict.fromkeys(["true", "yes", "x", "✓"], 1.0) | dict.fromkeys(["false", "no"], 0.0)
_EXPONENT = r"(?:e[+-]?\d+)?"
_POINT = re.compile(rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}")
_COMMA = re.compile(rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?{_EXPONENT}")
_NOT_SIMPLE = re.compile(r"[^-+.0-9eE]")
_GROUP_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")


class NotANumber(ValueError):
    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return _GROUP_GAP.sub("", text).lower()


def is_number(text: str) -> bool:
    plain = _plain(text)
    return bool(_POINT.fullmatch(plain) or _COMMA.fullmatch(plain))


def is_value(text: str) -> bool:
    """Whether it can be a relation's value: a number, a truth value, or unobserved."""
    return is_number(text) or text.lower() in UNOBSERVED or text.lower() in _TRUTH


def parse_numbers(
    texts: Sequence[str] | NDArray[np.object_],
    prefer_comma: bool = False,
    truth: bool = False,
    comma: bool | None = None,
) -> Floats:
    """Finite numbers, or NaN for what is unobserved. One decimal mark holds for all.

    `comma` states whether that is the comma.
    """
    if not comma and not _NOT_SIMPLE.search("".join(texts)):
        with contextlib.suppress(ValueError):
            simple = np.array([float(text or "nan") for text in texts], dtype=np.float64)
            if not np.isinf(simple).any():
                return simple
    plain = [_plain(text) for text in texts]
    words = dict.fromkeys(UNOBSERVED, math.nan) | (_TRUTH if truth else {})
    if comma is None:
        marked = any("," in text or text.count(".") > 1 for text in plain)
        comma = marked and _has_decimal_comma(plain, prefer_comma)
    pattern = _COMMA if comma else _POINT
    values = []
    for position, text in enumerate(plain):
        if text in words:
            values.append(words[text])
            continue
        if not pattern.fullmatch(text):
            cause = "mixes decimal marks with other cells" if is_number(text) else "is not a number"
            raise NotANumber(position, f"{texts[position]!r} {cause}.")
        value = float(text.replace(".", "").replace(",", ".") if comma else text.replace(",", ""))
        if math.isinf(value):
            raise NotANumber(position, f"{texts[position]!r} is too large.")
        values.append(value)
    return np.array(values, dtype=np.float64)


def _has_decimal_comma(texts: list[str], prefer_comma: bool) -> bool:
    readings = {(bool(_POINT.fullmatch(text)), bool(_COMMA.fullmatch(text))) for text in texts}
    if (False, True) in readings:
        return True
    if (True, False) in readings or not any("," in text and is_number(text) for text in texts):
        return False
    if prefer_comma:
        return True
    position = next(place for place, text in enumerate(texts) if "," in text)
    raise NotANumber(
        position,
        f"the comma in {texts[position]!r} may mark thousands or decimals. "
        "Write numbers with a decimal point and no thousands mark.",
    )
