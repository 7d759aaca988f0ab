"""The user's options for reading input."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, get_args

from irm.errors import InputError
from irm.relations.cell_types import CELL_TYPES, CellType, Likelihood
from irm.relations.data import Unlisted
from irm.tables.grid import texts_of

TableLayout = Literal["list", "matrix", "adjacency"]
Decimal = Literal["point", "comma"]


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
    #: Marks in a table for what is unobserved, and for no link. "none" says that there are none.
    missing: tuple[str, ...] = ()
    zero: tuple[str, ...] = ()
    decimal: Decimal | None = None
    #: All the categories that a cell may hold. Ratings rise in this order.
    categories: tuple[str, ...] = ()
    #: The domain of each position, where a manifest or a fit fixes them.
    domains: tuple[str, ...] | None = None
    #: Names that are nodes for sure, so that a row which holds one is no header.
    known: frozenset[str] = frozenset()
    #: How a fit's own table was laid out, to hold for another as far as that is like it.
    earlier: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Users give one value or several, as numbers or as text.
        for name in ("columns", "categories"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, getattr(self, name).split(","))
        for name in ("columns", "missing", "zero", "categories"):
            object.__setattr__(self, name, texts_of(getattr(self, name)) or getattr(Reading, name))
        for name in ("value_column", "relation_column"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        for name, kind in (
            ("unlisted", Unlisted),
            ("likelihood", Likelihood),
            ("layout", TableLayout),
            ("decimal", Decimal),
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
            if not self.holds.binary:
                raise InputError(f"A threshold makes links, which {self.likelihood} does not fit.")
        if self.categories and not self.holds.categories:
            raise InputError("--categories needs --likelihood categorical or ordinal.")

    @property
    def holds(self) -> CellType:
        return CELL_TYPES[self.likelihood or "bernoulli"]

    @property
    def zero_is_a_value(self) -> bool:
        """Whether a 0 is data like any other value, so that it must be listed."""
        return not self.holds.links or self.threshold is not None

    @property
    def unlisted_by_default(self) -> Unlisted:
        return "zero" if self.holds.links else "missing"

    @property
    def stated(self) -> dict[str, Any]:
        """The options that the user gave."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in values.items() if value not in (None, ())}

    @property
    def links_only(self) -> bool:
        """Whether all that matters of a value is whether it is above 0."""
        return self.holds.binary and self.threshold is None

    @property
    def without_values(self) -> bool:
        return (self.value_column or "").lower() == "none"

    @property
    def names_columns(self) -> bool:
        """Whether a column's role is stated, which only a list's can be."""
        return bool(self.columns or self.value_column or self.relation_column)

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


OPTIONS = tuple(each.name for each in fields(Reading) if each.name not in ("known", "earlier"))
