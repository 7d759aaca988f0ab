"""A table of discrete observations, checked and coded."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.tables import Table, read_table
from irm.tables.table import TableSource, header_key

MAX_VARIABLES = 500
MAX_CELLS = 100_000_000
MAX_STATES = 64
MAX_NUMBERS = 20
MISSING = -1

# `None` and `null` are left out: they name states in many published networks.
_UNOBSERVED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "?"})
_NO_TARGET = _UNOBSERVED | {"none", "-", "0", "no", "obs", "observational"}
_BINARY = [
    *[("0", "1"), ("no", "yes"), ("false", "true"), ("absent", "present")],
    *[("n", "y"), ("f", "t"), ("off", "on")],
]
_TARGET_GAP = re.compile(r"\s*[;,|+]\s*")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Observations:
    source: str
    names: tuple[str, ...]
    #: Under noisy-OR, each variable's states are its absent one and its present one.
    states: tuple[tuple[str, ...], ...]
    #: By row and variable, the number of the state, or MISSING.
    codes: NDArray[np.int8]
    #: By row and variable, whether an experimenter set the value.
    intervened: NDArray[np.bool_]
    #: The column that said so.
    targets: str | None = None

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.array([len(states) for states in self.states], dtype=np.int64)

    @cached_property
    def frequencies(self) -> list[NDArray[np.float64]]:
        """Each state's share of a variable's observed cells, with one more cell for each."""
        counts = [
            np.bincount(column + 1, minlength=size + 1)[1:] + 1.0
            for column, size in zip(self.codes.T, self.sizes, strict=True)
        ]
        return [count / count.sum() for count in counts]

    @property
    def constant(self) -> NDArray[np.bool_]:
        """The variables with one state, or with the same one in each of ten or more rows."""
        seen = [column[column != MISSING] for column in self.codes.T]
        same = np.array([len(column) >= 10 and np.ptp(column) == 0 for column in seen])
        return same | (self.sizes == 1)

    def family_rows(self, child: int, parents: Iterable[int]) -> NDArray[np.int8]:
        """The parents' states and then the child's, where all are seen and the child not set."""
        rows = self.codes[:, [*parents, child]]
        return rows[(rows != MISSING).all(axis=1) & ~self.intervened[:, child]]

    def counts(self, child: int, parents: Iterable[int]) -> NDArray[np.int64]:
        """Those rows counted by the parents' configuration, the last parent changing fastest."""
        shape = self.sizes[[*parents, child]]
        cells = np.ravel_multi_index(tuple(self.family_rows(child, parents).T), shape)
        return np.bincount(cells, minlength=shape.prod()).reshape(-1, shape[-1])

    @property
    def description(self) -> str:
        missing, set_rows = (self.codes == MISSING).sum(), self.intervened.any(axis=1).sum()
        low, high = self.sizes.min(), self.sizes.max()
        return (
            f"Read {self.source}: {len(self.codes):,} rows of {len(self.names)} variables with "
            f"{low if low == high else f'{low} to {high}'} states, {missing:,} missing cells"
            + (f", {set_rows:,} rows with interventions." if set_rows else ".")
        )


def read_observations(
    source: TableSource,
    *,
    binary: bool = False,
    interventions: str | None = None,
    states: Mapping[str, Sequence[Any]] | None = None,
    present: Mapping[str, Any] | None = None,
    ignore: Sequence[str] = (),
) -> Observations:
    """One column a variable. `binary` asks for an absent and a present state in each."""
    declared: dict[str, Sequence[Any]] = {}
    if isinstance(source, np.ndarray):
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        source = source.reset_index(drop=True)
        declared = {
            str(name).strip(): list(kind.categories)
            for name, kind in source.dtypes.items()
            if isinstance(kind, pd.CategoricalDtype)
        }
    table = read_table(source)
    declared |= {table.require(str(name)): given for name, given in (states or {}).items()}
    meaning = {table.require(str(name)): state for name, state in (present or {}).items()}
    if meaning and not binary:
        raise InputError("Which state is present matters only with the likelihood noisy-or.")
    ignored = {
        table.require(str(name)) for name in ([ignore] if isinstance(ignore, str) else ignore)
    }
    targets = table.require(interventions) if interventions else _target_column(table, ignored)
    names = tuple(name for name in table.header if name not in ignored and name != targets)
    rows = len(table.body.codes)
    if not 1 <= len(names) <= MAX_VARIABLES or rows * len(names) > MAX_CELLS:
        raise InputError(
            f"{table.name} has {len(names):,} variables and {rows:,} rows. The learner takes 1 to "
            f"{MAX_VARIABLES} variables, one a column, and at most {MAX_CELLS:,} cells."
        )
    if not isinstance(source, pd.DataFrame) and len(names) > 1:
        _check_first_and_last(table, names)

    codes, found = np.empty((rows, len(names)), np.int8), []
    for number, name in enumerate(names):
        labels, codes[:, number] = _code(table, name, declared.get(name))
        if binary:
            labels, order = _as_binary(table, name, labels, meaning.get(name))
            codes[:, number] = np.array([*order, MISSING])[codes[:, number]]
        found.append(labels)
    intervened = _intervened(table, targets, names, ignored)
    return Observations(table.name, names, tuple(found), codes, intervened, targets)


def _column(table: Table, name: str) -> tuple[list[str], NDArray[np.intp]]:
    """The column's distinct texts in the order met, and each row's place among them."""
    places, used = pd.factorize(table.body.codes[:, table.header.index(name)])
    return table.body.texts[used].tolist(), places


def _check_first_and_last(table: Table, names: Sequence[str]) -> None:
    if all(name in _column(table, name)[0] for name in names):
        raise InputError(f"{table.name}: the first row looks like data. Add a row of names.")
    texts, places = _column(table, table.header[0])
    if texts and header_key(texts[-1]) in ("total", "sum") and places.argmax() == len(places) - 1:
        raise InputError(f"{table.where(len(places) - 1)}: a row of totals is no observation.")


def _plain_number(text: str) -> str:
    """1, 1.0 and 1,00 are one state; 007 is a code, and stays."""
    plain = unicodedata.normalize("NFKC", text)
    return re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", plain) if _NUMBER.fullmatch(plain) else text


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _plain_number(text)).casefold().removesuffix(".")


def _spellings(texts: Sequence[str]) -> dict[str, str]:
    """One spelling for each state. Case may matter in short codes, such as AA, Aa and aa."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(_folded(text), []).append(text)
    spelling: dict[str, str] = {}
    for key, group in groups.items():
        worded = len(set(key)) > 2 or any(key in pair for pair in _BINARY)
        usual = max(group, key=lambda text: (-len(text.encode()), text))
        spelling |= {text: _plain_number(usual if worded else text) for text in group}
    return spelling


def _code(
    table: Table, name: str, declared: Sequence[Any] | None
) -> tuple[tuple[str, ...], NDArray[np.int8]]:
    texts, places = _column(table, name)
    given = [_plain_number(str(state).strip()) for state in declared or ()]
    seen = [text for text in texts if text and (text in given or text.lower() not in _UNOBSERVED)]
    spelling = {text: _plain_number(text) for text in seen}
    if not given or not set(spelling.values()) <= set(given):
        spelling = _spellings(seen)
    if given:
        labels = list(dict.fromkeys(given))
        folded = {label.casefold(): label for label in labels}
        for text, state in spelling.items():
            spelling[text] = state if state in labels else folded.get(state.casefold(), "")
            if not spelling[text]:
                raise InputError(
                    f"{table.where(int(np.argmax(places == texts.index(text))))}: {text!r} is not "
                    f"among the declared states of {name!r} ({', '.join(labels[:20])})."
                )
    else:
        labels = sorted(set(spelling.values()))
        _check_strays(
            table, name, [text for text in seen if not _NUMBER.fullmatch(spelling[text])], labels
        )
    numeric = all(map(_NUMBER.fullmatch, labels))
    filled = int(np.array([text in spelling for text in texts], dtype=bool)[places].sum())
    unique = len(labels) >= 6 and len(set(spelling.values())) > 0.8 * filled
    if len(labels) > MAX_STATES or (
        not given and (unique or numeric and len(labels) > MAX_NUMBERS)
    ):
        raise InputError(
            f"{table.name}: the column {name!r} has {len(labels):,} different values in "
            f"{len(places):,} rows, so it looks like row ids or a continuous measure. Leave it "
            "out (--ignore), cut it into a few bins (pandas.qcut), or declare its states "
            f"(--states; at most {MAX_STATES})."
        )
    if numeric and not given:
        labels.sort(key=lambda label: float(label.replace(",", ".")))
    numbers = [labels.index(spelling[text]) if text in spelling else MISSING for text in texts]
    return tuple(labels) or ("0", "1"), np.array(numbers, dtype=np.int8)[places]


def _check_strays(table: Table, name: str, words: list[str], labels: list[str]) -> None:
    """One word among numbers is a unit, a second header or a slip, and not a state."""
    if len(words) == 1 and len(labels) > 2:
        texts, places = _column(table, name)
        rows = np.flatnonzero(places == texts.index(words[0]))
        if len(rows) == 1 or words[0].startswith("#"):
            raise InputError(
                f"{table.where(int(rows[0]))}: {name!r} holds numbers, but here {words[0]!r}. "
                "Mend or blank the cell or, if it is a state, declare the states (--states)."
            )


def _as_binary(
    table: Table, name: str, labels: tuple[str, ...], present: Any
) -> tuple[tuple[str, ...], list[int]]:
    """The absent and present states, and which of the two each label is."""
    keys = [label.casefold() for label in labels]
    if len(labels) > 2:
        raise InputError(
            f"{table.name}: noisy-OR needs two states, but {name!r} has {len(labels)} "
            f"({', '.join(labels[:8])}). Recode it, or use the likelihood table."
        )
    if present is None:
        pair = next((pair for pair in _BINARY if set(keys) <= set(pair)), None)
        if pair is None:
            raise InputError(
                f"{table.name}: noisy-OR needs to know which state of {name!r} means present "
                f"({' or '.join(labels)}). Say so with --present '{name}={labels[-1]}'."
            )
        order = [pair.index(key) for key in keys]
    else:
        wanted = _plain_number(str(present).strip())
        pair = (f"not {wanted}", wanted)
        order = [int(key == wanted.casefold()) for key in keys]
        if wanted in labels:
            order = [int(label == wanted) for label in labels]
        if len(set(order)) < len(labels):
            raise InputError(f"{table.name}: {name!r} is {' or '.join(labels)}, never {wanted!r}.")
    return tuple(labels[order.index(on)] if on in order else pair[on] for on in (0, 1)), order


def _target_column(table: Table, ignored: set[str]) -> str | None:
    """A column that is called so, and that names variables, is not itself a variable."""
    for name in table.header:
        if not header_key(name).startswith("interven") or name in ignored:
            continue
        texts = _column(table, name)[0]
        if texts == [""] or any(table.find(_TARGET_GAP.split(text)[0]) for text in texts if text):
            return name
    return None


def _intervened(
    table: Table, column: str | None, names: tuple[str, ...], ignored: set[str]
) -> NDArray[np.bool_]:
    if column is None:
        return np.zeros((len(table.body.codes), len(names)), dtype=bool)
    texts, places = _column(table, column)
    patterns = np.zeros((len(texts), len(names)), dtype=bool)
    for number, text in enumerate(texts):
        if text not in names and text.lower() in _NO_TARGET:
            continue
        for part in [text] if text in table.header else _TARGET_GAP.split(text):
            target = table.find(part)
            if target in names:
                patterns[number, names.index(target)] = True
            elif part and target not in ignored:
                raise InputError(
                    f"{table.where(int(np.argmax(places == number)))}: {column!r} holds {part!r}, "
                    "which is not a variable. It should name the variables that were set in "
                    "that row, separated by semicolons, or be blank."
                )
    return patterns[places]
