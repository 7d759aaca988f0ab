"""From a column of dates or numbers to each row's step in time."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.data.conventions import UNOBSERVED, column_of
from irm.tables import Table
from irm.tables.numbers import NotANumber, parse_numbers
from irm.tables.table import header_key

_STEP_NAME = re.compile(
    r"t|(time|date)(stamp|step|point)?|(step|wave|period|year|quarter|month|week|day|hour|minute|"
    r"trial|session|visit|round|occasion|beep|epoch)(no|nr|num|number|index|id)?"
)
_FORMATS = (
    *("ISO8601", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%b-%y", "%b %Y", "%B %Y"),
    *("%m/%Y", "%YM%m", "%H:%M", "%H:%M:%S"),
)
_QUARTER = re.compile(r"(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4})", re.IGNORECASE)
_NUMBERED = re.compile(r"([^\W\d]+)[\s_-]?(\d+)")
_DAY = 86_400


def holds_dates(table: Table, name: str) -> bool:
    texts = [text for text in column_of(table, name)[0][:50] if text.lower() not in UNOBSERVED]
    return len(texts) > 1 and _dates(texts) is not None


def is_named_as_time(name: str) -> bool:
    return bool(_STEP_NAME.fullmatch(header_key(name)))


def times_of(table: Table, name: str) -> Floats:
    """Each row's time, on a scale on which equal steps are equal: months are, and so are working
    days if no date is on a weekend."""
    texts, places = column_of(table, name)
    for number, text in enumerate(texts):
        if text.lower() in UNOBSERVED:
            raise InputError(
                f"{table.where(int(np.argmax(places == number)))}: {name!r} gives no time. "
                "Fill it in, or delete the row."
            )
    if (dates := _dates(texts)) is not None:
        return dates[places]
    labels = [_NUMBERED.fullmatch(text) for text in texts]
    if all(labels) and len({label[1].casefold() for label in labels if label}) == 1:
        texts = [label[2] for label in labels if label]
    try:
        return parse_numbers(texts, table.body.separator == ";")[places]
    except NotANumber:
        row = int(np.argmax(places == _first_unlike(texts)))
        raise InputError(
            f"{table.where(row)}: {name!r} holds {texts[places[row]]!r}, but a column of times "
            "holds numbers, or dates in one form such as 2021-03-15."
        ) from None


def _first_unlike(texts: list[str]) -> int:
    shapes = pd.Series([re.sub(r"\d+", "0", text) for text in texts])
    return int((shapes != shapes.mode()[0]).argmax())


def _dates(texts: list[str]) -> Floats | None:
    """Where day and month could change places, the reading with the fewest skipped steps."""
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", text) for text in texts):
        texts = [f"{text[:4]}-{text[4:6]}-{text[6:] or '01'}" for text in texts]
    elif re.fullmatch(r"[-+]?[\d,]*\.?\d*(e[-+]?\d+)?|\D*", texts[0], re.IGNORECASE):
        return None
    texts = [
        _QUARTER.sub(lambda q: f"{q[1] or q[4]}-{3 * int(q[2] or q[3]):02}", text) for text in texts
    ]
    with warnings.catch_warnings(action="ignore"):
        guessed = [guess_datetime_format(texts[0], dayfirst=first) for first in (False, True)]
    whole = [form for form in guessed if form and "%Y" in form and not form.startswith("%Y%")]
    readings = []
    for form in dict.fromkeys([_FORMATS[0], *whole, *_FORMATS[1:]]):
        if pd.notna(pd.to_datetime(texts[0], format=form, errors="coerce")):
            dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
            if not dates.hasnans:
                readings.append(_on_even_scale(dates.tz_localize(None)))
    return min(readings, key=_span_in_steps, default=None)


def _on_even_scale(dates: pd.DatetimeIndex) -> Floats:
    seconds = np.asarray((dates - dates.min()).total_seconds())
    gaps = np.diff(np.unique(seconds)) / _DAY
    if len(gaps) and gaps.min() >= 26 and (np.ptp(dates.day) <= 4 or np.median(gaps) > 28):
        return np.asarray(12.0 * dates.year + dates.month)
    if len(gaps) >= 10 and gaps.min() == 1 and dates.day_of_week.max() < 5:
        days = dates.to_numpy().astype("datetime64[D]")
        return np.busday_count(days.min(), days).astype(float)
    return seconds


def _span_in_steps(times: Floats) -> float:
    gaps = np.diff(np.unique(times))
    return float(gaps.sum() / gaps.min()) if len(gaps) else 0.0


def repeated_time(times: Floats, units: Ints) -> int | None:
    """The first row whose unit was seen at that time before."""
    again = pd.DataFrame({"unit": units, "time": times}).duplicated().to_numpy()
    return int(again.argmax()) if again.any() else None


def steps_of(times: Floats, units: Ints, name: str) -> Ints:
    """Whole numbers from 0. A step is the shortest usual gap between a unit's rows."""
    order = np.lexsort((times, units))
    times, first = times[order], np.r_[True, np.diff(units[order]) != 0]
    gaps = np.diff(times)[~first[1:]]
    if not len(gaps):
        return np.zeros(len(times), np.int64)
    shortest = np.quantile(gaps, 0.05, method="lower")
    step = np.median(gaps[gaps < 1.5 * shortest])
    if (np.abs(gaps / step - np.round(gaps / step)) > 0.2).mean() > 0.1:
        step = np.median(gaps)
        remark(f"The gaps in {name} are uneven. Each counts as a whole number of the median one.")
    moves = np.where(first, 0, np.clip(np.round(np.diff(times, prepend=0) / step), 1, 1e9)).cumsum()
    start = np.maximum.accumulate(np.where(first, np.arange(len(times)), 0))
    steps = np.empty(len(times), np.int64)
    steps[order] = np.round((times[start] - times.min()) / step) + moves - moves[start]
    return steps
