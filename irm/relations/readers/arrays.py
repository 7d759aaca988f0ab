"""numpy arrays, and the choice among the arrays of a file."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.relations.listing import Listing, Names, first_repeat, name_array, some
from irm.relations.options import Reading
from irm.relations.readers.matrices import Labels, array_listing, sparse_listing
from irm.relations.readers.table.steps import frame_listing
from irm.tables.grid import clean, text_of
from irm.tables.questions import Question

_USUAL_NAMES = ("a", "adj", "adjacency", "network", "w", "r", "rs", "data")


def ndarray_listing(source: str, array: NDArray[Any], labels: Labels, reading: Reading) -> Listing:
    """A matrix; or an edge list, if it holds names or is two columns of node numbers."""
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(float), np.nan)
    array = np.asarray(array)
    if array.dtype.kind in "iuf" and reading.layout != "list":
        for marks, meaning in ((reading.missing, np.nan), (reading.zero, 0)):
            codes = [float(mark) for mark in marks if re.fullmatch(r"-?\d+(\.\d+)?", mark)]
            array = np.where(np.isin(array, codes), meaning, array) if codes else array
    if array.ndim == 2 and array.size and reading.layout != "matrix":
        if array.dtype.kind in "OUS" or reading.layout is not None:
            return frame_listing(pd.DataFrame(array), reading, source)
        may_be_list = labels.rows is None and reading.holds.links
        if may_be_list and _holds_node_numbers(array):
            if array.shape[1] == 2:
                return frame_listing(pd.DataFrame(array), replace(reading, layout="list"), source)
            if not reading.separate_modes:
                raise Question(
                    f"{source} has shape {array.shape}, so it could be a matrix or a list.",
                    ("each cell is the value of a pair", {"layout": "matrix"}),
                    ("each row is one link", {"layout": "list"}),
                )
    return array_listing(source, array, labels, reading)


def _holds_node_numbers(array: NDArray[Any]) -> bool:
    """Whether it is long and narrow, and its first two columns could be the ends of links."""
    tall = array.shape[1] in (2, 3) and len(array) > array.shape[1]
    if array.dtype.kind not in "iuf" or not (tall or (len(array) == 2 and array.shape[1] > 10)):
        return False
    ends = array[:, :2] if tall else array
    return bool((ends == np.floor(ends)).all() and ends.min() >= 0 and ends.max() > 1)


def variables_listing(
    source: str, variables: dict[str, Any], variable: str | None, first: int, reading: Reading
) -> Listing:
    """One of a file's arrays, with nodes numbered from `first` unless another array names them."""
    chosen = _choose(source, variables, variable)
    matrix = variables[chosen]
    read = ndarray_listing if isinstance(matrix, np.ndarray) else sparse_listing
    listing = read(source, matrix, _labels(variables, matrix.shape, first), reading)
    return listing.noting(f"variable {chosen!r}") if len(variables) > 1 else listing


def _choose(source: str, variables: dict[str, Any], variable: str | None) -> str:
    matrices = [name for name, value in variables.items() if getattr(value, "ndim", 0) > 1]
    if variable is not None:
        if variable not in matrices:
            raise InputError(f"{source} has no matrix {variable!r}. It has {some(matrices, 20)}.")
        return variable
    if not matrices:
        raise InputError(f"{source} holds no matrix.")
    square = [name for name in matrices if len(set(variables[name].shape[:2])) == 1]
    usual = [name for name in square if name.rpartition(".")[2].lower() in _USUAL_NAMES]
    for candidates in (matrices, square, usual):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        f"{source} holds several matrices: {some(matrices, 20)}. "
        f"Name one, as in '{source}#{matrices[0]}'."
    )


def _labels(variables: dict[str, Any], shape: tuple[int, ...], first: int) -> Labels:
    """An axis is named by the only list of distinct texts that has its length."""
    lists = [
        name_array(clean(text_of(item)) for item in value)
        for value in variables.values()
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "OUS"
    ]

    def names(length: int) -> Names | None:
        fitting = [n for n in lists if len(n) == length and all(n) and first_repeat(n) is None]
        return fitting[0] if len(fitting) == 1 else None

    if len(shape) == 3 and shape[0] != shape[1] == shape[2]:
        shape = (*shape[1:], shape[0])
    layers = names(shape[2]) if len(shape) == 3 and shape[2] != shape[0] else None
    return Labels(names(shape[0]), names(shape[1]), layers, first=first)
