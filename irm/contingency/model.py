"""Counts, functional forms and priors for one candidate cause and one effect."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irm.arrays import Floats, Ints
from irm.errors import InputError

#: Rounding in the log-gamma terms stays below 1e-6 up to here.
MAX_TRIALS = 10_000_000
MIN_SHAPE, MAX_SHAPE = 0.05, 10_000.0
FORMS = ("noisy-or", "noisy-and-not", "linear")
COUNT_NAMES = ("e_with_c", "n_with_c", "e_without_c", "n_without_c")

#: The last axis holds a, b, c, d: the effect present and absent with the cause, then without it.
Shapes = tuple[float, float]


@dataclass(frozen=True)
class SupportModel:
    linear: bool = False
    preventive: bool = False
    strength_prior: Shapes = (1.0, 1.0)
    background_prior: Shapes = (1.0, 1.0)

    @classmethod
    def of(
        cls, form: str | None, preventive: bool, strength_prior: Any, background_prior: Any
    ) -> "SupportModel":
        spelled = form and str(form).lower().replace("_", "-")
        if spelled is not None and spelled not in FORMS:
            raise InputError(f"The form must be one of {', '.join(FORMS)}, not {form!r}.")
        if spelled == "noisy-or" and preventive:
            raise InputError("A noisy-OR cause cannot prevent. Use noisy-and-not or linear.")
        return cls(
            spelled == "linear",
            preventive or spelled == "noisy-and-not",
            _shapes(strength_prior, "strength"),
            _shapes(background_prior, "background"),
        )

    @property
    def form(self) -> str:
        return "linear" if self.linear else "noisy-and-not" if self.preventive else "noisy-or"

    def as_generative(self, cells: Ints) -> tuple["SupportModel", Ints]:
        """To prevent an effect is to generate its absence."""
        if not self.preventive:
            return self, cells
        mirrored = replace(self, preventive=False, background_prior=self.background_prior[::-1])
        return mirrored, cells[..., [1, 0, 3, 2]]


def _shapes(prior: Any, name: str) -> Shapes:
    try:
        first, second = map(float, prior)
    except (TypeError, ValueError):
        first = second = np.nan
    if not (MIN_SHAPE <= first <= MAX_SHAPE and MIN_SHAPE <= second <= MAX_SHAPE):
        raise InputError(
            f"The {name} prior must be the two parameters of a Beta distribution, each from "
            f"{MIN_SHAPE} to {MAX_SHAPE:,.0f}, not {prior!r}."
        )
    return first, second


def first_fault(counts: Floats) -> tuple[int, str] | None:
    """The first bad row of an array whose columns are `COUNT_NAMES`, and what is wrong."""
    whole = np.all(np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts)), axis=1)
    possible = np.all(counts[:, ::2] <= counts[:, 1::2], axis=1)
    small = counts[:, 1] + counts[:, 3] <= MAX_TRIALS
    if (whole & possible & small).all():
        return None
    row = int((whole & possible & small).argmin())
    shown = "{:.12g}/{:.12g} and {:.12g}/{:.12g}".format(*counts[row])
    if not whole[row]:
        return row, f"{shown}: counts must be whole numbers, 0 or more."
    if not possible[row]:
        return row, f"{shown}: the effect cannot occur more often than there are trials."
    return row, f"{shown}: more than the limit of {MAX_TRIALS:,} trials."


def cells_of(counts: Floats) -> Ints:
    cells = counts.astype(np.int64)
    cells[:, 1::2] -= cells[:, ::2]
    return cells
