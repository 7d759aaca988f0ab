""".npy and .npz files, of dense or sparse arrays. No pickle is loaded."""

import io
import zipfile
from typing import Any

import numpy as np

from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.arrays import variables_listing
from irm.tables.files import MAX_BYTES, parsed_as


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    with parsed_as("a numpy file", source):
        variables = _numpy_variables(content)
    return variables_listing(source, variables, part, 0, reading)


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
