"""The user's say in how input is read."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from irm.errors import InputError
from irm.relations.data import Likelihood, Unlisted

TableLayout = Literal["list", "matrix"]


@dataclass(frozen=True)
class Reading:
    """None leaves the choice to the input."""

    directed: bool | None = None
    unlisted: Unlisted | None = None
    likelihood: Likelihood | None = None
    #: Values above it are links.
    threshold: float | None = None
    layout: TableLayout | None = None
    header: bool | None = None
    two_mode: bool | None = None
    #: The columns of node names, by header or by number from 1.
    columns: tuple[str, ...] | None = None
    value_column: str | None = None
    relation_column: str | None = None
    #: The domain of each position, where a manifest or a fit fixes them.
    domains: tuple[str, ...] | None = None
    #: Names that are nodes for sure, so that a row which holds one is no header.
    known: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        for name, kind in (
            ("unlisted", Unlisted),
            ("likelihood", Likelihood),
            ("layout", TableLayout),
        ):
            if getattr(self, name) not in (None, *get_args(kind)):
                choices = ", ".join(get_args(kind))
                raise InputError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        for name in ("directed", "header", "two_mode"):
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if self.threshold is not None:
            if not isinstance(self.threshold, Real) or not math.isfinite(self.threshold):
                raise InputError(f"threshold must be a finite number, not {self.threshold!r}.")
            if self.likelihood not in (None, "bernoulli"):
                raise InputError(f"A threshold makes links, which {self.likelihood} does not fit.")

    @property
    def arity(self) -> int | None:
        stated = self.domains or self.columns
        return len(stated) if stated else None

    @property
    def separate_modes(self) -> bool | None:
        """Whether the first two positions are known to be different domains."""
        if self.domains and len(self.domains) > 1:
            return self.domains[0] != self.domains[1]
        return self.two_mode
