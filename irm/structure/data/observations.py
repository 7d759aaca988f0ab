"""A table of discrete and continuous observations, checked and coded."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.errors import InputError
from irm.structure.data import conventions
from irm.structure.data.conventions import BINARY, UNOBSERVED, Marks, column_of
from irm.structure.data.measures import read_measure
from irm.structure.data.ordinal import state_order
from irm.tables import Table, read_table
from irm.tables.delimited import CellLimit
from irm.tables.grid import texts_of
from irm.tables.table import TableSource, header_key

MAX_VARIABLES = 500
MAX_CELLS = 100_000_000
MAX_STATES = 64
MAX_NUMBERS = 20
MISSING = -1
_MOST_NAMED = 40

_NO_TARGET = UNOBSERVED | {"none", "-", "0", "no", "obs", "observational"}
_TARGET_GAP = re.compile(r"\s*[;,|+]\s*")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Observations:
    source: str
    names: tuple[str, ...]
    #: Under noisy-OR, each variable's absent state and its present one. A continuous one has none.
    states: tuple[tuple[str, ...], ...]
    #: By row and variable, the number of the state (0 if continuous), or MISSING.
    codes: Bytes
    #: By row and variable, whether an experimenter set the value.
    intervened: Bools
    #: The column that said so.
    targets: str | None = None
    #: By row and variable, in the user's units: NaN where missing or discrete. None if all are.
    numbers: Floats | None = None
    #: By variable, whether it has three or more states whose codes count up in their order.
    ordinal: Bools = field(default_factory=lambda: np.zeros(0, bool))
    #: By row, the number of the unit or series that it belongs to, and its step in time.
    units: Ints | None = None
    steps: Ints | None = None
    #: Whether units differ in their levels.
    has_levels: bool = False
    #: By row, the functions of time that some variable follows.
    trends: Floats | None = None
    #: The table as it was read, if this one has those levels and trends taken out.
    recorded: "Observations | None" = None
    #: By source and target, the edges that the grouping of the rows rules out.
    barred: Bools | None = None

    def __post_init__(self) -> None:
        if not len(self.ordinal):
            object.__setattr__(self, "ordinal", np.zeros(len(self.names), bool))

    @cached_property
    def continuous(self) -> Bools:
        return self.sizes == 0

    def measured(self, node: int) -> Floats:
        """A continuous variable's numbers, NaN where missing."""
        assert self.numbers is not None
        return self.numbers[:, node]

    def state_numbers(self, node: int) -> Floats:
        """An ordinal variable's states if they are numbers, or else the codes."""
        states = self.states[node]
        if self.ordinal[node] and all(map(_NUMBER.fullmatch, states)):
            return np.array([float(state.replace(",", ".")) for state in states])
        return np.arange(len(states), dtype=np.float64)

    def column(self, node: int) -> Floats:
        """Any variable as numbers, NaN where missing."""
        if self.continuous[node]:
            return self.measured(node)
        return np.r_[self.state_numbers(node), np.nan][self.codes[:, node]]

    @cached_property
    def categorical(self) -> Bools:
        """The variables with three or more states that have no order."""
        return (self.sizes > 2) & ~self.ordinal

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(states) for states in self.states], dtype=np.int64)

    @cached_property
    def frequencies(self) -> list[Floats]:
        """Each state's share of a variable's observed cells, with one more cell for each."""
        counts = [
            np.bincount(column + 1, minlength=size + 1)[1:] + 1.0
            for column, size in zip(self.codes.T, self.sizes, strict=True)
        ]
        return [count / count.sum() for count in counts]

    @property
    def constant(self) -> Bools:
        """The variables with one state, or with the same one in each of ten or more rows."""
        seen = [column[column != MISSING] for column in self.codes.T]
        same = np.array([len(column) >= 10 and np.ptp(column) == 0 for column in seen])
        for node in np.flatnonzero(self.continuous):
            same[node] = (
                len(np.unique(self.measured(int(node))[self.codes[:, node] != MISSING])) < 2
            )
        return same | (self.sizes == 1)

    @property
    def is_grouped(self) -> bool:
        return self.units is not None and 1 < len(np.unique(self.units)) < len(self.units)

    def is_fixed(self, node: int) -> bool:
        """Whether it has only one value in each unit."""
        units = np.zeros(len(self.codes)) if self.units is None else self.units
        return bool(pd.Series(self.column(node)).groupby(units).nunique().max() <= 1)

    def only(self, rows: Ints | Bools) -> "Observations":
        """These rows, as if they were independent."""
        cells = self.codes[rows], self.intervened[rows], self.targets
        numbers = None if self.numbers is None else self.numbers[rows]
        return Observations(self.source, self.names, self.states, *cells, numbers, self.ordinal)

    def family_rows(self, child: int, parents: Iterable[int]) -> Bytes:
        """The parents' states and then the child's, where all are seen and the child not set."""
        rows = self.codes[:, [*parents, child]]
        return rows[(rows != MISSING).all(axis=1) & ~self.intervened[:, child]]

    def counts(self, child: int, parents: Iterable[int]) -> Ints:
        """Those rows counted by the parents' configuration, the last parent changing fastest."""
        shape = self.sizes[[*parents, child]]
        cells = np.ravel_multi_index(tuple(self.family_rows(child, parents).T), shape)
        return np.bincount(cells, minlength=shape.prod()).reshape(-1, shape[-1])

    @property
    def description(self) -> str:
        if self.recorded is not None:
            return replace(self.recorded, source=self.source).description
        missing, set_rows = (self.codes == MISSING).sum(), self.intervened.any(axis=1).sum()
        sizes = self.sizes[~self.continuous]
        kinds = f"{len(self.names)} continuous variables"
        if len(sizes):
            low, high = sizes.min(), sizes.max()
            states = f"with {low if low == high else f'{low} to {high}'} states"
            kinds = f"{len(self.names)} variables {states}"
            if self.continuous.any():
                kinds = (
                    f"{self.continuous.sum()} continuous ({self.listed(self.continuous)}) and "
                    f"{len(sizes)} discrete variables {states} ({self.listed(~self.continuous)})"
                )
        return f"Read {self.source}: {len(self.codes):,} rows of {kinds}, " + (
            f"{missing:,} missing cells"
            + (f", {set_rows:,} rows with interventions." if set_rows else ".")
        )

    def listed(self, which: Bools) -> str:
        names = [self.names[node] for node in np.flatnonzero(which)]
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def read_observations(
    source: TableSource | Table,
    *,
    binary: bool = False,
    interventions: str | None = None,
    states: Mapping[str, Sequence[Any]] | None = None,
    present: Mapping[str, Any] | None = None,
    ignore: Sequence[str] = (),
    continuous: Sequence[str] = (),
    discrete: Sequence[str] = (),
    ordinal: Sequence[str] = (),
    measures: bool = True,
    missing: Any = None,
    ticks: Sequence[str] = (),
    counts: str | None = None,
    header_rows: int | None = None,
) -> Observations:
    """One column a variable. `binary` asks for an absent and a present state in each.

    Numbers with many values are continuous, unless `measures` is off or `discrete` names them.
    """
    kinds: dict[str, pd.CategoricalDtype] = {}
    if isinstance(source, np.ndarray):
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        source = source.reset_index(drop=True)
        kinds = {
            str(name).strip(): kind
            for name, kind in source.dtypes.items()
            if isinstance(kind, pd.CategoricalDtype)
        }
    declared: dict[str, Sequence[Any]] = {n: list(kind.categories) for n, kind in kinds.items()}
    table = read_table(source, header_rows=header_rows or 1, limit=cell_limit(ignore))
    declared |= {name: list(kind.categories) for name, kind in table.body.labelled.items()}
    # A file that does not call its labels ordered may still hold a scale.
    kinds |= {name: kind for name, kind in table.body.labelled.items() if kind.ordered}
    if header_rows is None:
        conventions.check_one_header_row(table)
    declared |= {table.require(str(name)): given for name, given in (states or {}).items()}
    meaning = {table.require(str(name)): state for name, state in (present or {}).items()}
    if meaning and not binary:
        raise InputError("Which state is present matters only with the likelihood noisy-or.")
    ignored, measured, leveled = (_named(table, given) for given in (ignore, continuous, discrete))
    ranked = _named(table, ordinal) | {n for n in kinds if kinds[n].ordered and n not in leveled}
    for name in ranked & leveled:
        raise InputError(f"{name!r} is declared both ordinal and discrete, which has no order.")
    unranked, leveled = (leveled | set(kinds)) - ranked, leveled | _named(table, ordinal)
    if measured and (binary or not measures):
        raise InputError("That likelihood has no continuous variables. Leave out --likelihood.")
    for name in measured & (leveled | {table.require(str(name)) for name in states or ()}):
        raise InputError(f"{name!r} is declared both continuous and discrete.")
    targets = table.require(interventions) if interventions else _target_column(table, ignored)
    counts = None if counts is None else table.require(str(counts))
    names = tuple(name for name in table.header if name not in {*ignored, targets, counts})
    rows = len(table.body.codes)
    if not 1 <= len(names) <= MAX_VARIABLES or rows * len(names) > MAX_CELLS:
        raise InputError(
            f"{table.name} has {len(names):,} variables and {rows:,} rows. The learner takes 1 to "
            f"{MAX_VARIABLES} variables, one a column, and at most {MAX_CELLS:,} cells."
        )
    if not isinstance(source, pd.DataFrame) and len(names) > 1:
        _check_first_and_last(table, names)
    if counts is None:
        stated = {*measured, *leveled, *declared}
        conventions.check_uncounted(table, [name for name in names if name not in stated], ignored)
    marks, ticked = Marks.given(table, missing), _named(table, ticks) & set(names)
    table, on = conventions.with_marks(table, names, marks, ticked, set(names) - set(declared))
    if counts is not None:
        table = conventions.with_counts(table, counts, MAX_CELLS // len(names))
        rows = len(table.body)

    codes, found = np.empty((rows, len(names)), np.int8), []
    numbers, ordered = None, np.zeros(len(names), bool)
    for number, name in enumerate(names):
        values, free = None, measures and not (binary or name in leveled or name in declared)
        if free or name in measured:
            values = read_measure(table, name, *column_of(table, name), name in measured)
        if values is not None:
            numbers = np.full(codes.shape, np.nan) if numbers is None else numbers
            numbers[:, number], codes[:, number] = values, MISSING * np.isnan(values)
            found.append(tuple[str, ...]())
            continue
        labels, codes[:, number] = _code(
            table, name, declared.get(name), name in leveled, marks.unobserved(name)
        )
        if binary:
            labels, order = _as_binary(table, name, labels, meaning.get(name, on.get(name)))
            codes[:, number] = np.array([*order, MISSING])[codes[:, number]]
        elif len(labels) > 2 and name not in unranked:
            order = state_order(table.name, name, labels, name in declared, name in ranked)
            if order:
                ordered[number], labels = True, tuple(labels[place] for place in order)
                codes[:, number] = np.array([*np.argsort(order), MISSING])[codes[:, number]]
        found.append(labels)
    intervened = _intervened(table, targets, names, ignored)
    return Observations(
        table.name, names, tuple(found), codes, intervened, targets, numbers, ordered
    )


def cell_limit(ignore: Any) -> CellLimit:
    """One column more may say who was set, or how often."""
    return CellLimit(MAX_CELLS, 1 + len(texts_of(ignore)))


def _named(table: Table, columns: Sequence[str]) -> set[str]:
    return {table.require(str(c)) for c in ([columns] if isinstance(columns, str) else columns)}


def _check_first_and_last(table: Table, names: Sequence[str]) -> None:
    if all(name in column_of(table, name)[0] for name in names):
        raise InputError(f"{table.name}: the first row looks like data. Add a row of names.")
    texts, places = column_of(table, table.header[0])
    if texts and header_key(texts[-1]) in ("total", "sum") and places.argmax() == len(places) - 1:
        raise InputError(f"{table.where(len(places) - 1)}: a row of totals is no observation.")


def _plain_number(text: str) -> str:
    """1, 1.0 and 1,00 are one state; 007 is a code, and stays."""
    plain = unicodedata.normalize("NFKC", text)
    return re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", plain) if _NUMBER.fullmatch(plain) else text


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _plain_number(text)).casefold().removesuffix(".")


def _spellings(texts: Sequence[str]) -> dict[str, str]:
    """One spelling for each state. Case may matter in short codes, such as AA, Aa and aa."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(folded(text), []).append(text)
    spelling: dict[str, str] = {}
    for key, group in groups.items():
        worded = len(set(key)) > 2 or any(key in pair for pair in BINARY)
        usual = max(group, key=lambda text: (-len(text.encode()), text))
        spelling |= {text: _plain_number(usual if worded else text) for text in group}
    return spelling


def _code(
    table: Table, name: str, declared: Sequence[Any] | None, leveled: bool, gaps: frozenset[str]
) -> tuple[tuple[str, ...], Bytes]:
    texts, places = column_of(table, name)
    given = [_plain_number(str(state).strip()) for state in declared or ()]
    seen = [text for text in texts if text and (text in given or text.lower() not in gaps)]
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
        words = [text for text in seen if not (leveled or _NUMBER.fullmatch(spelling[text]))]
        _check_strays(table, name, words, labels)
    numeric = all(map(_NUMBER.fullmatch, labels))
    filled = int(np.array([text in spelling for text in texts], dtype=bool)[places].sum())
    unique = len(labels) >= 6 and len(set(spelling.values())) > 0.8 * filled
    if len(labels) > MAX_STATES or (
        not (given or leveled) and (unique or numeric and len(labels) > MAX_NUMBERS)
    ):
        raise _too_many_states(table, name, labels, unique)
    if numeric and not given:
        labels.sort(key=lambda label: float(label.replace(",", ".")))
    numbers = [labels.index(spelling[text]) if text in spelling else MISSING for text in texts]
    return tuple(labels) or ("0", "1"), np.array(numbers, dtype=np.int8)[places]


def _too_many_states(table: Table, name: str, labels: list[str], unique: bool) -> InputError:
    role = "only names the rows, leave it out (--ignore)"
    if not unique:
        role = "names the units, such as people or sites, that rows share, say so (--group)"
    word = next((label for label in labels if not _NUMBER.fullmatch(label)), None)
    remedy = f"write plain numbers, not {word!r}" if word else "cut it into bins (pandas.qcut)"
    return InputError(
        f"{table.name}: the column {name!r} has {len(labels):,} different values in "
        f"{len(table.body):,} rows, so it looks like row ids. If it {role}. If it is a measure, "
        f"{remedy}. --discrete takes up to {MAX_STATES} values as states."
    )


def _check_strays(table: Table, name: str, words: list[str], labels: list[str]) -> None:
    """One word among numbers is a unit, a second header or a slip, and not a state."""
    if len(words) == 1 and len(labels) > 2:
        texts, places = column_of(table, name)
        rows = np.flatnonzero(places == texts.index(words[0]))
        if len(rows) == 1 or words[0].startswith("#"):
            raise InputError(
                f"{table.where(int(rows[0]))}: {name!r} holds numbers, but here {words[0]!r}. "
                "Mend the cell, call it missing (--missing) or declare the states (--states)."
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
        pair = next((pair for pair in BINARY if set(keys) <= set(pair)), None)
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
        texts = column_of(table, name)[0]
        if texts == [""] or any(table.find(_TARGET_GAP.split(text)[0]) for text in texts if text):
            return name
    return None


def _intervened(
    table: Table, column: str | None, names: tuple[str, ...], ignored: set[str]
) -> Bools:
    if column is None:
        return np.zeros((len(table.body.codes), len(names)), dtype=bool)
    texts, places = column_of(table, column)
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
