"""MATLAB files up to version 7."""

import io
from typing import Any

from irm.errors import InputError
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.arrays import variables_listing
from irm.tables.files import parsed_as


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    if content[124:128] in (b"\0\2IM", b"\2\0MI"):
        raise InputError(f"{source} is a MATLAB 7.3 file. Save it again with '-v7'.")
    with parsed_as("a MATLAB file", source):
        variables = matlab_variables(content)
    return variables_listing(source, variables, part, 1, reading)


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
