"""MATLAB files up to version 7."""

import io
from typing import Any

from irm.errors import InputError
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.arrays import variables_listing


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    try:
        variables = matlab_variables(content)
    except NotImplementedError as error:
        raise InputError(f"{source} is a MATLAB 7.3 file. Save it again with '-v7'.") from error
    except Exception as error:  # scipy raises whatever a malformed file leads to
        raise InputError(f"{source} cannot be read as a MATLAB file: {error}") from error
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
