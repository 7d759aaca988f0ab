"""A rectangle of text cells, each stored as a number in one vocabulary.

Cleaning and parsing then cost once per distinct text, not once per cell.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.errors import InputError
from irm.tables.encoding import COLOUR_CODE
from irm.tables.numbers import NotANumber, parse_numbers
from irm.tables.questions import Answer, Question

MAX_CELLS = 400_000_000
BLANK = 0
# Also soft hyphens, spaces of no width and marks of direction. Joiners stay: they change a word.
_UNSEEN = re.compile(COLOUR_CODE.pattern + r"|[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True, eq=False)
class Grid:
    name: str
    #: Rows by columns, indexing `texts`.
    codes: NDArray[np.int32]
    #: Distinct texts. The first is "".
    texts: NDArray[np.object_]
    #: Each row's line in the file, or its position in the DataFrame.
    lines: NDArray[np.integer]
    unit: str = "line"
    separator: str = ""
    #: The comment lines above the table, with their marks.
    comments: tuple[str, ...] = ()
    #: What was left out, for the user to know.
    notes: tuple[str, ...] = ()
    #: If rows differ in length, the error for a layout that does not allow it.
    ragged: str = ""
    #: The lines below the first that were left out because all their cells are blank.
    blank_lines: tuple[int, ...] = ()
    #: From a DataFrame: each column's distinct values, indexed by their text.
    originals: tuple[pd.Series, ...] = ()
    #: From a statistics program's file: the states of its labelled columns, by name.
    labelled: Mapping[str, pd.CategoricalDtype] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    def where(self, row: int) -> str:
        line = self.lines[row]
        return f"{self.name}, {self.unit} {line}" if line >= 0 else f"{self.name}, header"

    def row(self, row: int) -> list[str]:
        return list(self.texts[self.codes[row]])

    def column(self, column: int) -> NDArray[np.object_]:
        return self.texts[self.codes[:, column]]

    def rows(self, which: slice | NDArray[Any]) -> "Grid":
        return replace(self, codes=self.codes[which], lines=self.lines[which])

    def columns(self, which: slice | list[int] | NDArray[Any]) -> "Grid":
        kept = np.arange(self.width)[which] if self.originals else ()
        originals = tuple(self.originals[column] for column in kept)
        return replace(self, codes=self.codes[:, which], originals=originals)

    def noting(self, note: str) -> "Grid":
        return replace(self, notes=(*self.notes, note))

    def question(self, doubt: str, *answers: Answer) -> Question:
        """About the layout, with the first rows to judge it by."""
        rows = (" ".join(self.row(row)[:8])[:60] for row in range(min(len(self), 3)))
        return Question(f"{self.name}{doubt}. It begins {' / '.join(rows)}", *answers)

    def used(self) -> NDArray[np.intp]:
        """The codes that occur."""
        occurs = np.zeros(len(self.texts), bool)
        occurs[self.codes] = True
        return np.flatnonzero(occurs)

    def numbers(self, truth: bool = False, comma: bool | None = None) -> Floats:
        """Every cell as a number: NaN where blank or `NA`. With `truth`, `yes` is 1."""
        used = self.used()
        values = np.empty(len(self.texts))
        try:
            values[used] = parse_numbers(self.texts[used], self.separator == ";", truth, comma)
        except NotANumber as fault:
            row = int((self.codes == used[fault.position]).any(axis=1).argmax())
            raise InputError(f"{self.where(row)}: {fault}") from None
        return values[self.codes]


def text_of(value: Any) -> str:
    """A Python value as a cell. A whole number reads the same as an integer or a float."""
    if isinstance(value, str):
        return str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    if type(value) is tuple:  # numpy's numbers would show their type
        return str(tuple(item.item() if isinstance(item, np.generic) else item for item in value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def texts_of(values: Any) -> tuple[str, ...]:
    """An option's values as cells, whether there is none, one or several."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = () if values is None else (values,)
    return tuple(clean(text_of(value)) for value in values)


def clean(text: str) -> str:
    """Without padding or colours, with plain spaces, and with accents in their composed form."""
    if text.isascii() and "\x1b" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text).replace("\xa0", " ").strip())


def loosely(name: str) -> str:
    """The same for spellings that differ by a slip: letter case, or a full stop at the end."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def vocabulary(texts: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[np.object_]]:
    """Each text's code, and the distinct texts with the blank first."""
    codes, distinct = pd.factorize(np.array(["", *texts], dtype=object))
    return codes[1:].astype(np.int32), distinct


def check_cells(name: str, cells: int, most: int | None = None) -> None:
    if cells > (most := most or MAX_CELLS):
        raise InputError(f"{name} has more than the limit of {most:,} cells.")


def grid_of_frame(frame: pd.DataFrame, name: str = "the DataFrame") -> Grid:
    """The column names as the first row, then the cells. The index is left out."""
    check_cells(name, frame.size)
    texts = [text_of(label) for label in frame.columns]
    codes = np.empty((len(frame) + 1, frame.shape[1]), np.int32)
    codes[0] = np.arange(len(texts))
    originals = []
    for position, (label, column) in enumerate(frame.items()):
        try:
            local, distinct = pd.factorize(np.asarray(column.array))
        except TypeError as error:
            raise InputError(f"{name}: column {label!r} holds more than plain values.") from error
        # A missing value's code is -1, which lands on this blank.
        texts.append("")
        codes[1:, position] = local + len(texts)
        if distinct.dtype.kind in "mM":
            distinct = pd.Index(distinct).to_numpy(object)
        texts += map(str if distinct.dtype.kind in "iu" else text_of, distinct.tolist())
        originals.append((len(texts) - len(distinct), distinct))
    merged, distinct = vocabulary(map(clean, texts))
    by_text = []
    for start, values in originals:
        own, first = np.unique(merged[start : start + len(values)], return_index=True)
        by_text.append(pd.Series(values[first], pd.Index(distinct[own], object), values.dtype))
    lines = np.arange(-1, len(frame))
    return Grid(name, merged[codes], distinct, lines, unit="row", originals=tuple(by_text))
