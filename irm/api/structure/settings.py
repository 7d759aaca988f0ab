"""What the functions that learn a network put in a job, given the user's options."""

from typing import Any

from irm.errors import InputError
from irm.schemas.schema import Schema
from irm.structure.likelihoods.choice import LIKELIHOODS
from irm.structure.likelihoods.table import STEPS


def column_kinds(likelihood: str | None) -> dict[str, Any]:
    """The keywords with which observations are read for this likelihood."""
    if likelihood is not None and likelihood not in LIKELIHOODS:
        raise InputError(f"The likelihood is {' or '.join(LIKELIHOODS)}, not {likelihood!r}.")
    return {"binary": likelihood == "noisy-or", "measures": likelihood is None}


def default_settings(
    schema: Schema | None, prior: str | None, likelihood: str | None
) -> dict[str, Any]:
    """Those of a job that states nothing else: no rules, and all that can be is inferred."""
    return {
        "prior": "schema" if schema else prior or "blocks",
        "schema": schema and schema.name,
        "likelihood": likelihood,
        "required": [],
        "forbidden": [],
        **dict.fromkeys(("classes", "hidden", "alpha", "beta", "sample_size", "max_parents")),
        "sample_size_steps": STEPS,
    }
