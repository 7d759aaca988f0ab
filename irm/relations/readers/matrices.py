"""Matrices and arrays, dense or sparse."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.errors import InputError
from irm.relations.categories import NONE
from irm.relations.listing import NODE, Listing, Names, first_repeat, numbered_names, some
from irm.relations.options import Reading
from irm.relations.readers.categories import ask_about_ratings, coded_words
from irm.tables.grid import check_cells, clean, text_of
from irm.tables.numbers import UNOBSERVED, is_value
from irm.tables.questions import Question

_TWO_MODE = ("row", "column")


@dataclass(frozen=True)
class Labels:
    """A matrix's names. An axis without any is numbered from `first`."""

    rows: Names | None = None
    columns: Names | None = None
    layers: Names | None = None
    domains: tuple[str, str] = _TWO_MODE
    first: int = 0


def matrix_listing(
    source: str,
    values: NDArray[Any],
    labels: Labels,
    reading: Reading,
    blank: Bools | None = None,
    where: Callable[[int], str] | None = None,
) -> Listing:
    """A matrix, or a stack of them along a third axis. NaN is unobserved, unless `blank`."""
    if not values.size:
        raise InputError(f"{source} has no cells.")
    check_cells(source, values.size)
    if blank is None:
        blank = np.zeros(values.shape, bool)
    domains, nodes, row_of, column_of = _match_axes(source, values.shape[:2], labels, reading)
    one_mode = domains[0] == domains[1]
    size = len(nodes[domains[0]])
    if one_mode and not (len(row_of) == size and np.array_equal(row_of, column_of)):
        check_cells(source, size * size)
        values = _spread(values.astype(float), np.nan, size, row_of, column_of)
        blank = _spread(blank, True, size, row_of, column_of)
    off_diagonal = np.ones(values.shape, bool)
    if one_mode:
        off_diagonal[np.arange(size), np.arange(size)] = False
    has_zero = bool(((values == 0) & off_diagonal).any())
    notes, directed = [], None
    if one_mode and values.ndim == 2 and not reading.directed:
        void = _blank_triangle(values, blank, has_zero)
        if void is not None:
            values, blank = np.where(void, values.T, values), np.where(void, blank.T, blank)
            directed = False
            notes.append("one triangle is blank")
    given = off_diagonal & ~blank
    # A network's blanks are mostly non-links. Two modes with blanks are as often raters and items.
    if reading.links_only and (not one_mode or 2 * given.sum() > off_diagonal.sum()):
        ask_about_ratings(source, values[given], bool(given.sum() == off_diagonal.sum()), reading)
    if not has_zero and reading.links_only:
        known, cells = values[given & np.isfinite(values)], off_diagonal.sum()
        if (
            given.sum() >= (0.9 * cells if (known % 1).any() else cells)
            and (known != known[:1]).any()
        ):
            raise no_zeros_error(source)
    real = reading.zero_is_a_value
    unobserved = reading.unlisted == "missing" if reading.unlisted else has_zero or real
    if blank.any():
        notes.append(f"blank cells are {'unobserved' if unobserved else 'zeros'}")
        values = values if unobserved else np.where(blank, 0, values)
    listed = np.ones(values.shape, bool) if real else values != 0
    if real and one_mode and size > 1 and np.ptp(values[~off_diagonal].astype(float)) == 0:
        listed &= off_diagonal
        notes.append("the constant diagonal is left out")
    if directed is False:
        listed = np.triu(listed)
    index = np.nonzero(listed)
    source_row = np.zeros(size, np.intp)
    source_row[row_of] = np.arange(len(row_of))
    listing = Listing(
        source,
        " x ".join(map(str, values.shape)) + " matrix",
        domains,
        nodes,
        np.stack(index[:2], axis=1, dtype=np.int32),
        values[index].astype(np.float64),
        directed=directed,
        unlisted=reading.unlisted_by_default,
        is_matrix=True,
        zeros_stated=has_zero and directed is None,
        numbered=labels.rows is None and labels.columns is None,
        locate=(lambda cell: where(source_row[index[0][cell]])) if where else None,
        notes=tuple(notes),
    )
    if values.ndim == 2:
        return listing
    numbers = numbered_names(values.shape[2], source, labels.first)
    layers = numbers if labels.layers is None else labels.layers
    return replace(listing, kinds=index[2].astype(np.int32), kind_names=tuple(layers))


def _spread(
    cells: NDArray[Any], fill: float, size: int, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> NDArray[Any]:
    square = np.full((size, size, *cells.shape[2:]), fill, cells.dtype)
    square[np.ix_(rows, columns)] = cells
    return square


def _blank_triangle(values: NDArray[Any], blank: Bools, has_zero: bool) -> Bools | None:
    """The triangle that is left blank, if the other is filled."""
    unknown = np.isnan(values)
    if len(values) < 2 or not unknown.any():
        return None
    lower = np.tri(len(values), k=-1, dtype=bool)
    for void in (lower, lower.T):
        # A few marks on one side, and no zeros, may as well be an acyclic network.
        filled = has_zero or not blank[void.T].any()
        if filled and unknown[void].all() and not unknown[void.T].all():
            return void
    return None


def no_zeros_error(source: str) -> InputError:
    return InputError(
        f"{source} holds weights and no zeros, so every pair would be a link. Use --likelihood "
        "normal for real values, --likelihood poisson for counts, or --threshold T to make links."
    )


def _match_axes(
    source: str, shape: tuple[int, ...], labels: Labels, reading: Reading
) -> tuple[tuple[str, ...], dict[str, Names], NDArray[np.intp], NDArray[np.intp]]:
    """The domains and their nodes, and the node of each row and of each column."""
    rows, columns, two_mode = labels.rows, labels.columns, reading.separate_modes
    for names, axis in ((rows, "rows"), (columns, "columns")):
        if names is not None and (repeat := first_repeat(names)) is not None:
            raise InputError(f"{source}: two {axis} are named {names[repeat]!r}.")
    if shape[0] == shape[1] and not two_mode:
        rows, columns = _same_names(rows, columns)
    rows = numbered_names(shape[0], source, labels.first) if rows is None else rows
    columns = numbered_names(shape[1], source, labels.first) if columns is None else columns
    column_of = np.arange(len(columns))
    if not np.array_equal(rows, columns):
        column_of = pd.Index(rows, dtype=object).get_indexer(columns)
        if two_mode is None:
            two_mode = _is_two_mode(source, rows, columns, column_of)
    if two_mode:
        nodes = dict(zip(labels.domains, (rows, columns), strict=True))
        return labels.domains, nodes, np.arange(len(rows)), np.arange(len(columns))
    extra = column_of < 0
    column_of[extra] = len(rows) + np.arange(extra.sum())
    names = np.concatenate([rows, columns[extra]])
    return (NODE, NODE), {NODE: names}, np.arange(len(rows)), column_of


def _same_names(rows: Names | None, columns: Names | None) -> tuple[Names | None, Names | None]:
    """In a square matrix, an axis that is only numbered, or renamed by R, has the other's names."""
    if rows is None or columns is None:
        named = columns if rows is None else rows
        return named, named
    if set(rows) == set(columns):
        return rows, columns
    by_loose_name = {_loose(row): row for row in rows}
    if len(by_loose_name) == len(rows) and set(by_loose_name) == set(map(_loose, columns)):
        return rows, np.array([by_loose_name[_loose(column)] for column in columns], dtype=object)
    if _is_counting(columns, ("", "V", "X")):
        return rows, rows
    return (columns, columns) if _is_counting(rows, ("",)) else (rows, columns)


def _loose(name: str) -> str:
    """The name in lower case, as R would write it in a header."""
    return re.sub(r"^(?=[\d_])", "x", re.sub(r"\W", ".", name.casefold()))


def _is_counting(names: Names, prefixes: tuple[str, ...]) -> bool:
    return any(
        all(name == f"{prefix}{number}" for number, name in enumerate(names, first))
        for prefix in prefixes
        for first in (0, 1)
    )


def _is_two_mode(source: str, rows: Names, columns: Names, column_of: NDArray[np.intp]) -> bool:
    shared, fewer = int((column_of >= 0).sum()), min(len(rows), len(columns))
    if shared == len(rows) == len(columns):
        return False
    if all(name.isdecimal() for name in (*rows, *columns)):
        return True
    if shared == fewer:
        return False
    alike = len({name.casefold() for name in rows} & {name.casefold() for name in columns})
    if 2 * alike < fewer:
        return True
    raise Question(
        f"{source}: rows and columns have mostly the same names, but "
        f"{some(sorted(set(rows) - set(columns)))} has no column and "
        f"{some(columns[column_of < 0])} has no row. Correct the names, or choose.",
        ("they are one set of nodes", {"two_mode": False}),
        ("they are two sets", {"two_mode": True}),
    )


def sparse_listing(source: str, matrix: Any, labels: Labels, reading: Reading) -> Listing:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise InputError(f"{source} must have rows and columns of real numbers.")
    domains, nodes, _, column_of = _match_axes(source, matrix.shape, labels, reading)
    entries = matrix.tocoo()
    if not getattr(matrix, "has_canonical_format", False):
        entries = entries.tocsr().tocoo()  # repeated entries add up, as they do in scipy
    cells = np.stack([entries.row, column_of[entries.col]], axis=1, dtype=np.int32)
    return Listing(
        source,
        "sparse matrix",
        domains,
        nodes,
        cells,
        entries.data.astype(np.float64),
        unlisted=reading.unlisted or reading.unlisted_by_default,
        is_matrix=True,
        numbered=labels.rows is None and labels.columns is None,
    )


def array_listing(source: str, array: NDArray[Any], labels: Labels, reading: Reading) -> Listing:
    """An array of numbers or of words, with any number of axes."""
    if array.dtype.kind in "OUS" and array.ndim and array.size:
        codes, texts = pd.factorize(array.ravel(), use_na_sentinel=False)
        texts = [clean(text_of(text)) for text in texts]
        if not all(map(is_value, texts)):
            gaps = [t.lower() in UNOBSERVED - {NONE} or t in reading.missing for t in texts]
            values, words = coded_words(texts, gaps)
            as_words = replace(reading, likelihood="categorical", threshold=None)
            coded = array_listing(source, values[codes].reshape(array.shape), labels, as_words)
            return replace(coded, words=words)
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise InputError(f"{source} must be an array of real numbers or of words.")
    layered = array.ndim == 3 and reading.arity in (None, 2)
    if layered and array.shape[0] != array.shape[1] == array.shape[2]:
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 2 or (layered and (array.shape[0] == array.shape[1] or reading.arity == 2)):
        return matrix_listing(source, array, labels, reading)
    check_cells(source, array.size)
    domains = reading.domains or tuple(f"mode{axis + 1}" for axis in range(array.ndim))
    sizes = dict(zip(domains, array.shape, strict=False))
    if tuple(sizes.get(domain) for domain in domains) != array.shape:
        raise InputError(f"{source} has shape {array.shape}, which does not fit {some(domains)}.")
    real = reading.zero_is_a_value
    if array.ndim > 1:
        ask_about_ratings(source, array.ravel(), True, reading)
    index = np.nonzero(np.ones(array.shape, bool) if real else array != 0)
    return Listing(
        source,
        " x ".join(map(str, array.shape)) + " array",
        domains,
        {domain: numbered_names(size, source, labels.first) for domain, size in sizes.items()},
        np.stack(index, axis=1, dtype=np.int32),
        array[index].astype(np.float64),
        unlisted=reading.unlisted_by_default,
        is_matrix=True,
        numbered=True,
    )
