"""Files of arrays: Matrix Market, MATLAB, .npy and .npz."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.relations.listing import Listing, Names, check_node_count, first_repeat, name_array, some
from irm.relations.options import Reading
from irm.relations.readers.matrices import Labels, array_listing, sparse_listing
from irm.relations.readers.tabular import frame_listing
from irm.tables.files import MAX_BYTES, as_utf8, read_bytes, suffix_of
from irm.tables.grid import check_cells, clean, text_of

SUFFIXES = (".mtx", ".mat", ".npy", ".npz")
_USUAL_NAMES = ("a", "adj", "adjacency", "network", "w", "r", "rs", "data")


def ndarray_listing(source: str, array: NDArray[Any], labels: Labels, reading: Reading) -> Listing:
    """A matrix; or an edge list, if it holds names or is two columns of node numbers."""
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(float), np.nan)
    array = np.asarray(array)
    if array.ndim == 2 and array.size and reading.layout != "matrix":
        if array.dtype.kind in "OUS" or reading.layout == "list":
            return frame_listing(pd.DataFrame(array), reading, source)
        may_be_list = labels.rows is None and reading.likelihood != "normal"
        if may_be_list and _holds_node_numbers(array):
            if array.shape[1] == 2:
                return frame_listing(pd.DataFrame(array), replace(reading, layout="list"), source)
            if not reading.separate_modes:
                raise InputError(
                    f"{source} has shape {array.shape}, so it could be a matrix or a list of links "
                    "(one a row). Set layout to 'matrix' or 'list'."
                )
    return array_listing(source, array, labels, reading)


def _holds_node_numbers(array: NDArray[Any]) -> bool:
    """Whether it is long and narrow, and its first two columns could be the ends of links."""
    tall = array.shape[1] in (2, 3) and len(array) > array.shape[1]
    if array.dtype.kind not in "iuf" or not (tall or (len(array) == 2 and array.shape[1] > 10)):
        return False
    ends = array[:, :2] if tall else array
    return bool((ends == np.floor(ends)).all() and ends.min() >= 0 and ends.max() > 1)


def array_file_listing(path: Path, variable: str | None, reading: Reading) -> Listing:
    suffix, source = suffix_of(path), str(path)
    content = read_bytes(path)
    try:
        if suffix == ".mtx":
            matrix, symmetric = _matrix_market(content, source)
            variables = {"matrix": matrix}
        else:
            variables = matlab_variables(content) if suffix == ".mat" else _numpy_variables(content)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{path} is a MATLAB 7.3 file. Save it again with '-v7'.") from error
    except Exception as error:  # scipy and numpy raise whatever a malformed file leads to
        raise InputError(f"{path} cannot be read as a {suffix} file: {error}") from error
    chosen = _choose(source, variables, variable)
    matrix = variables[chosen]
    labels = _labels(variables, matrix.shape, first=int(suffix in (".mtx", ".mat")))
    read = ndarray_listing if isinstance(matrix, np.ndarray) else sparse_listing
    listing = read(source, matrix, labels, reading)
    if suffix == ".mtx" and symmetric and listing.one_mode and listing.directed is None:
        upper = np.flatnonzero(listing.cells[:, 0] <= listing.cells[:, 1])
        listing = replace(listing.take(upper), directed=False, zeros_stated=False)
    return listing.noting(f"variable {chosen!r}") if len(variables) > 1 else listing


def _matrix_market(content: bytes, source: str) -> tuple[Any, bool]:
    from scipy.io import mminfo, mmread

    # Network Repository's files begin with one % in place of two.
    content = re.sub(rb"\A\s*%+", b"%%", as_utf8(content, source)) + b"\n"
    rows, columns, entries, _, _, symmetry = mminfo(io.BytesIO(content))
    check_node_count(max(rows, columns), source)
    check_cells(source, entries)
    return mmread(io.BytesIO(content)), symmetry == "symmetric"


def matlab_variables(content: bytes) -> dict[str, Any]:
    """By name, with a struct's fields as `Problem.A`."""
    from scipy.io import loadmat

    variables = {}
    for name, value in loadmat(io.BytesIO(content), simplify_cells=True).items():
        if isinstance(value, dict):
            variables.update({f"{name}.{field}": item for field, item in value.items()})
        elif not name.startswith("__"):
            variables[name] = value
    return variables


def _numpy_variables(content: bytes) -> dict[str, Any]:
    if not content.startswith(b"PK"):
        return {"array": np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)}
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB.")
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    if {"format", "shape", "data"} <= set(archive):
        from scipy.sparse import load_npz

        return {"matrix": load_npz(io.BytesIO(content))}
    return dict(archive)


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
