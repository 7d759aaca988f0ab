"""Other tools' ways with a table of observations: marks, ticks, counts and a second header row.

Each has an option. Without it, a table that seems to follow one is asked about.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.structure.data.measures import MOST_LEVELS
from irm.tables import Table
from irm.tables.grid import BLANK, texts_of, vocabulary
from irm.tables.numbers import NotANumber, is_number, parse_numbers
from irm.tables.questions import Question
from irm.tables.table import header_key

# `None` and `null` are left out: they name states in many published networks.
UNOBSERVED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "?"})
#: Absent and present.
BINARY = [
    *[("0", "1"), ("no", "yes"), ("false", "true"), ("absent", "present")],
    *[("n", "y"), ("f", "t"), ("off", "on")],
]
_MARK = re.compile(
    r"[-–—*._?]+|\\N|\.[a-z]|NULL|#NULL!|(?i:n\.[ad]\.?|[(<\[]?missing[)>\]]?|\(blank\))"
)
#: Survey codes, then instruments' fill values: runs of nines, the ends of a type, and netCDF's.
_NUMBER_CODE = re.compile(
    r"(-[1-9]|-?(9+[789]?|88+|77+|3276[78]|65535|214748364[78]))([.,]0*)?"
    r"|-?99+[.,]9+0*|-?\d([.,]\d+)?[eE]\+?[2-9]\d|-?\d{21,}"
)
_PLAIN_NUMBER = re.compile(r"-?\d+([.,]\d*)?([eE][+-]?\d+)?")
_COUNT_NAME = re.compile(r"n|counts?|freq(uency)?|weight|n?cases|nobs|total|num(ber)?")
#: With fewer rows, a column may well show one state by chance.
_ENOUGH_ROWS = 10
_MOST_HEADER_ROWS = 4


def column_of(table: Table, name: str) -> tuple[list[str], NDArray[np.intp]]:
    """The column's distinct texts in the order met, and each row's place among them."""
    places, used = pd.factorize(table.body.codes[:, table.header.index(name)])
    return table.body.texts[used].tolist(), places


def check_one_header_row(table: Table) -> None:
    """Questions or units below the names are words that their columns never hold again."""
    codes, texts = table.body.codes[:2_000], table.body.texts
    rest, rows = codes[_MOST_HEADER_ROWS - 1 :], 1
    if len(rest) < _ENOUGH_ROWS // 2:
        return
    regular = [
        3 * len(used) <= len(rest) + 1 or 2 * sum(map(is_number, texts[used[:20]])) > len(used[:20])
        for used in map(pd.unique, rest.T)
    ]
    for row in codes[: _MOST_HEADER_ROWS - 1]:
        judged = [c for c in np.flatnonzero(regular) if texts[row[c]].lower() not in UNOBSERVED]
        odd = [c for c in judged if row[c] not in rest[:, c] and not is_number(texts[row[c]])]
        if len(odd) < 2 or 3 * len(odd) < 2 * len(judged):
            break
        rows, example = rows + 1, texts[row[odd[0]]]
    if rows > 1:
        raise Question(
            f"{table.where(rows - 2)} is unlike the rows below it, with cells such as {example!r}.",
            (f"the header has {rows} rows", {"header_rows": rows}),
            ("it is an observation", {"header_rows": 1}),
        )


def with_counts(table: Table, name: str, most_rows: int) -> Table:
    """Each row as often as its count says."""
    counts = table.numbers(name)
    if (bad := (counts < 0) | (counts % 1 != 0)).any():
        row = int(bad.argmax())
        raise InputError(f"{table.where(row)}: {name!r} is {counts[row]:g}, which is no count.")
    if counts.sum() > most_rows:
        raise InputError(
            f"{table.name} counts {counts.sum():,.0f} cases; the limit is {most_rows:,}."
        )
    return replace(
        table, body=table.body.rows(np.repeat(np.arange(len(counts)), counts.astype(int)))
    )


def check_uncounted(table: Table, names: Sequence[str], ignored: Collection[str]) -> None:
    """In a table of counts, the other columns show each combination of their states once."""
    sizes = {t: len(pd.unique(c)) for t, c in zip(table.header, table.body.codes.T, strict=True)}
    header = [title for title in sizes if title not in ignored or sizes[title] < len(table.body)]
    codes, levels = (
        table.body.codes[:, np.isin(table.header, header)],
        list(map(sizes.__getitem__, header)),
    )
    for name in names if len(codes) >= 3 else ():
        place, named = header.index(name), _COUNT_NAME.fullmatch(header_key(name))
        others = levels[:place] + levels[place + 1 :]
        if not (
            named or (len(others) > 1 and len(codes) <= math.prod(others) <= 1.25 * len(codes))
        ):
            continue
        texts = column_of(table, name)[0]
        if not all(re.fullmatch(r"\d+([.,]0*|([., ]\d{3})+)?", text) for text in texts):
            continue
        most = max(float(re.sub(r"[.,]0{0,2}$|[., ]", "", text)) for text in texts)
        few_states = all(count <= max(MOST_LEVELS, min(len(codes) / 2, 50)) for count in others)
        if most < (2 if named else 5) or not others or not few_states:
            continue
        distinct = len(pd.DataFrame(np.delete(codes, place, axis=1)).drop_duplicates())
        if distinct >= (0.9 if named else 1) * len(codes):
            kind = "continuous" if len(texts) > MOST_LEVELS else "ordinal"
            raise Question(
                f"{table.name}: {name!r} may say how often each row was seen.",
                ("it counts the cases", {"counts": name}),
                ("it is a variable", {kind: [name]}),
            )


@dataclass(frozen=True)
class Marks:
    """The user's marks for a missing cell: `-99`, or `age=-99` for one column.

    The empty mark says that there are no others, not even the usual ones.
    """

    everywhere: frozenset[str]
    by_column: dict[str, set[str]]

    @staticmethod
    def given(table: Table, missing: Any) -> "Marks":
        if isinstance(missing, Mapping):
            missing = [f"{name}={mark}" for name in missing for mark in texts_of(missing[name])]
        everywhere, by_column = set(), dict[str, set[str]]()
        for mark in texts_of(missing):
            title, _, own = mark.rpartition("=")
            if name := title and table.find(title):
                by_column.setdefault(name, set()).add(_key(own.strip()))
            else:
                everywhere.add(_key(mark))
        return Marks(frozenset(everywhere), by_column)

    def of(self, name: str) -> frozenset[str]:
        own = frozenset(self.by_column.get(name, ()))
        return own if "" in own else own | self.everywhere

    def unobserved(self, name: str) -> frozenset[str]:
        """In lower case, what is missing in this column without the user's saying so."""
        return frozenset({""}) if "" in self.of(name) else UNOBSERVED


def _key(text: str) -> str:
    """`-99`, `-99.0` and `-9.9e1` are one mark."""
    if _PLAIN_NUMBER.fullmatch(text) and (value := float(text.replace(",", "."))).is_integer():
        return str(int(value))
    return text.casefold()


def with_marks(
    table: Table, names: Sequence[str], marks: Marks, ticks: Collection[str], asked: Collection[str]
) -> tuple[Table, dict[str, str]]:
    """With blanks for the marks and a state for unticked cells; and each unusual tick.

    Only the columns in `asked` raise questions.
    """
    if marks.everywhere or marks.by_column:
        keys = pd.Index([_key(text) for text in table.body.texts])
        codes = table.body.codes.copy()
        for name in names:
            column = codes[:, table.header.index(name)]
            column[keys.isin(marks.of(name))[column]] = BLANK
        marked = replace(table, body=replace(table.body, codes=codes))
    else:
        marked = table
    held = {name: column_of(marked, name)[0] for name in names}
    unsettled = [n for n in names if n in asked and n not in ticks and "" not in marks.of(n)]
    for name in unsettled:
        _check_na(table, name, held[name])
    _check_marks(table, held, unsettled)
    _check_ticks(table, held, unsettled, marks)
    found = {}
    for name in ticks:
        marked, tick = _with_ticks(table, marked, name)
        if not any(_key(tick) in pair for pair in BINARY):
            found[name] = tick
    return marked, found


def _states(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if text.lower() not in UNOBSERVED]


def _suspects(texts: Sequence[str]) -> list[str]:
    """What another program would have written for a missing cell."""
    states = _states(texts)
    found = [] if "+" in states else [text for text in states if _MARK.fullmatch(text)]
    states = [text for text in states if text not in found]
    plain = {_key(text) for text in states[:30]} - {"null", "none", "nil"}
    if plain in map(set, BINARY):
        found += [text for text in states if _key(text) not in plain]
    elif all(map(is_number, plain)):
        found += [text for text in states if text == "null" and plain]
    codes = [text for text in states if _NUMBER_CODE.fullmatch(text)]
    try:
        usual = parse_numbers([t for t in states if t not in (*codes, *found)] if codes else [])
    except NotANumber:  # among words, a number such as -99 is no state
        words = not any(is_number(text) for text in states if text not in codes)
        return found + [code for code in codes if words and len(_key(code)) > 1]
    if len(usual) < 2:
        return found
    low, high = np.min(usual), np.max(usual)
    values = {float(code.replace(",", ".")): code for code in codes}
    scale = -1 in values and (-2 in values or high == 1) and low <= 1
    lowest = -10 if {-4, -5, -6} & values.keys() else -7
    for value, code in values.items():
        far = max(low - value, value - high) > high - low or (value == 9 and high <= 5)
        # A small number is an ordinary value of a measure that has fractions and is negative too.
        ordinary = abs(value) < 10 and low < 0 and (usual % 1).any()
        if (far or value < 0 <= low) and not (ordinary or scale and lowest < value < 0):
            found.append(code)
    return found


def _check_marks(table: Table, held: dict[str, list[str]], names: list[str]) -> None:
    suspects = {name: found for name in names if (found := _suspects(held[name]))}
    if not suspects:
        return
    options = []
    for mark in dict.fromkeys(mark for found in suspects.values() for mark in found):
        doubted = [name for name in suspects if mark in suspects[name]]
        elsewhere = any(mark in held[name] for name in held if name not in doubted)
        options += [f"{name}={mark}" for name in doubted] if elsewhere else [mark]
    name, (mark, *_) = next(iter(suspects.items()))
    row = int(np.argmax(table.body.column(table.header.index(name)) == mark))
    raise Question(
        f"{table.where(row)}: {name!r} holds {mark!r}, which may mark a missing cell.",
        ("such cells are missing", {"missing": options}),
        ("they are values like the others", {"missing": _no_other_marks(held)}),
    )


def _no_other_marks(held: dict[str, list[str]]) -> list[str]:
    return [
        "",
        *sorted({t for own in held.values() for t in own if t.lower() in UNOBSERVED} - {""}),
    ]


def _check_na(table: Table, name: str, texts: list[str]) -> None:
    """Among codes such as EU, it may be North America."""
    states = _states(texts) if "NA" in texts else []
    coded = all(re.fullmatch(r"[A-Z]{2,5}", text) for text in states) and "YES" not in states
    if coded and any(len(text) == 2 for text in states):
        raise Question(
            f"{table.name}: beside {', '.join(states[:4])} in {name!r}, NA may be a state.",
            ("it is a state", {"missing": [f"{name}="]}),
            ("it is missing", {"missing": [f"{name}=NA"]}),
        )


def _check_ticks(table: Table, held: dict[str, list[str]], names: list[str], marks: Marks) -> None:
    keys = {name: {_key(text) for text in _states(own[:30])} for name, own in held.items()}
    # Where another column has 0, 1 and blanks, a blank is no 0.
    spelled = {key for n, own in keys.items() if len(own) == 2 and "" in held[n] for key in own}
    ticked = [
        name
        for name in names
        if len(keys[name]) == 1
        and keys[name].isdisjoint(spelled)
        and UNOBSERVED.intersection(map(_key, column_of(table, name)[0])) - marks.of(name)
    ]
    if ticked and len(table.body) >= _ENOUGH_ROWS:
        raise Question(
            f"{table.name}: {ticked[0]!r} holds only {_states(held[ticked[0]])[0]!r} and gaps.",
            ("a gap means no", {"ticks": ticked}),
            ("a gap is missing", {"missing": _no_other_marks(held)}),
        )


def _with_ticks(table: Table, marked: Table, name: str) -> tuple[Table, str]:
    """Blank cells of `table` are the unticked ones or, if it has none, those such as `NA`."""
    place, (texts, places) = table.header.index(name), column_of(marked, name)
    states = _states(texts)
    if len(set(map(_key, states))) > 1:
        raise InputError(f"{table.name}: {name!r} holds more than ticks: {', '.join(states[:5])}.")
    tick = min(states, key=len, default="1")
    opposite = {pair[side]: pair[1 - side] for pair in BINARY for side in (0, 1)}
    merged, words = vocabulary([*marked.body.texts, opposite.get(_key(tick), f"not {tick}"), tick])
    unticked = table.body.codes[:, place] == BLANK
    if not unticked.any():
        unticked = np.array([bool(text) and text not in states for text in texts], bool)[places]
    codes = marked.body.codes.copy()
    codes[np.isin(texts, states)[places], place], codes[unticked, place] = merged[-1], merged[-2]
    return replace(marked, body=replace(marked.body, codes=codes, texts=words)), tick
