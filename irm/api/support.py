"""Causal support and its rivals, for one contingency or a table of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from irm.bundled import bundled
from irm.contingency.input import read_contingencies
from irm.contingency.measures import MEASURES, measure
from irm.contingency.model import COUNT_NAMES, SupportModel, cells_of, first_fault
from irm.contingency.quadrature import StrengthPosterior, strength_posterior
from irm.contingency.ratings import correlate
from irm.errors import InputError
from irm.remarks import remark
from irm.tables.table import Table, TableSource, read_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PUBLISHED = ("blicket-children", "buehner-2003", "lober-shanks-2000", "rats")


@dataclass(frozen=True, repr=False)
class Support:
    """The measures of one contingency. None means undefined. Also readable by key."""

    delta_p: float | None
    power: float | None
    chi_square: float | None
    #: The log Bayes factor for a link from the cause to the effect, in natural logs.
    support: float
    #: Effects and trials with the cause, then without it.
    counts: tuple[int, ...]
    model: SupportModel

    @property
    def probability(self) -> float:
        """That the link exists, from even prior odds."""
        return float(np.exp(-np.logaddexp(0, -self.support)))

    @cached_property
    def strength(self) -> StrengthPosterior:
        """The posterior over the cause's strength, given that the link exists."""
        return strength_posterior(cells_of(np.array([self.counts]))[0], self.model)

    @property
    def label(self) -> str:
        return "{}/{}, {}/{}".format(*self.counts)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        from irm.plots.support import plot_strengths

        return plot_strengths({f"{self.label}: support {self.support:.2f}": self.strength}, ax)

    def to_dict(self) -> dict[str, Any]:
        low, high = self.strength.interval()
        return {name: getattr(self, name) for name in (*MEASURES, "probability")} | {
            "strength": {"mean": self.strength.mean, "low": low, "high": high},
            **dict(zip(COUNT_NAMES, self.counts, strict=True)),
            "form": self.model.form,
            "preventive": self.model.preventive,
            "strength_prior": self.model.strength_prior,
            "background_prior": self.model.background_prior,
        }

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key) if key in MEASURES else self.to_dict()[key]

    def __float__(self) -> float:
        return self.support

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in MEASURES}
        lines = {name: "undefined" if x is None else f"{x:z.6f}" for name, x in values.items()}
        lines["support"] += (
            f"  ({self.model.form}; P(link) = {self.probability:.4f} from even odds)"
        )
        lines["strength"] = f"{self.strength}, if the link exists"
        return "\n".join(f"{name:<11} {text}" for name, text in lines.items())


@overload
def causal_support(
    e_with_c: int, n_with_c: int, e_without_c: int, n_without_c: int, **options: Any
) -> Support: ...
@overload
def causal_support(e_with_c: Any, *others: Any, **options: Any) -> pd.DataFrame: ...
def causal_support(  # type: ignore[misc]
    e_with_c: Any,
    n_with_c: Any = None,
    e_without_c: Any = None,
    n_without_c: Any = None,
    *,
    preventive: bool = False,
    form: str | None = None,
    strength_prior: tuple[float, float] = (1, 1),
    background_prior: tuple[float, float] = (1, 1),
) -> Support | pd.DataFrame:
    """Delta P, causal power, chi-square and causal support.

    `causal_support(40, 100, 0, 100)` is for 40 effects in 100 trials with the cause and 0 in
    100 without. Four arrays, or one DataFrame or file, give a DataFrame with a row for each.
    `form` is "noisy-or" (the default), "noisy-and-not" (the default when `preventive`) or
    "linear". The priors are the parameters of Beta distributions.
    """
    model = SupportModel.of(form, preventive, strength_prior, background_prior)
    given = (e_with_c, n_with_c, e_without_c, n_without_c)
    if isinstance(e_with_c, str | PathLike | pd.DataFrame) and all(x is None for x in given[1:]):
        return _of_table(e_with_c, model, form)[1]
    try:
        arrays = np.broadcast_arrays(*(np.asarray(count, dtype=np.float64) for count in given))
    except (TypeError, ValueError, OverflowError):
        arrays = None
    if arrays is None or any(count is None for count in given):
        raise InputError("Give four counts, as in causal_support(40, 100, 0, 100), or one table.")
    counts = np.stack(arrays, axis=-1).reshape(-1, 4)
    if fault := first_fault(counts):
        raise InputError(f"Row {fault[0]}: {fault[1]}" if arrays[0].ndim else fault[1])
    found = measure(cells_of(counts), model)
    if arrays[0].ndim:
        return pd.DataFrame(counts.astype(np.int64), columns=COUNT_NAMES).assign(**found)
    delta_p, power, chi_square = (
        None if np.isnan(found[name][0]) else float(found[name][0]) for name in MEASURES[:3]
    )
    whole = tuple(map(int, counts[0]))
    return Support(delta_p, power, chi_square, float(found["support"][0]), whole, model)


def _of_table(
    source: TableSource, model: SupportModel, form: str | None
) -> tuple[Table, pd.DataFrame, np.ndarray]:
    """The table as read, the same with its measures, and which rows are preventive."""
    table = read_table(source)
    read = read_contingencies(table)
    preventive = np.full(len(read.cells), model.preventive)
    if read.preventive is not None:
        if not model.preventive and (form is None or model.linear):
            preventive = read.preventive
        elif (read.preventive != preventive).any():
            remark(f"Every row is taken as {model.form}, whatever its framing column says.")
    values = np.empty((len(preventive), len(MEASURES)))
    for side in np.unique(preventive):
        found = measure(read.cells[preventive == side], replace(model, preventive=bool(side)))
        values[preventive == side] = np.column_stack(list(found.values()))
    if isinstance(source, pd.DataFrame) and len(source) == len(values):
        frame = source
    else:
        counts = {name: table.numbers(name).astype(np.int64) for name in read.count_columns}
        frame = table.frame.assign(**counts)
    # A column of the user's with a measure's name, such as their own "power", is kept.
    frame = frame.rename(columns={name: f"{name}_given" for name in MEASURES})
    frame = frame.assign(**dict(zip(MEASURES, values.T, strict=True)))
    return table, frame, preventive


@dataclass(frozen=True, eq=False, repr=False)
class RatingComparison:
    #: framing, model, rows, r, r_rescaled, gamma.
    correlations: pd.DataFrame
    #: framing, rating and the measures. Delta P is negated where the framing is preventive.
    predictions: pd.DataFrame

    def plot(self) -> "Figure":
        from irm.plots.support import plot_ratings

        return plot_ratings(self.predictions, self.correlations)

    def __repr__(self) -> str:
        return self.correlations.round(3).to_string(index=False, na_rep="undefined")


def compare_ratings(
    table: TableSource,
    ratings: str = "rating",
    *,
    preventive: bool = False,
    form: str | None = None,
    strength_prior: tuple[float, float] = (1, 1),
    background_prior: tuple[float, float] = (1, 1),
) -> RatingComparison:
    """Correlate each measure with the column `ratings`, raw and after the best rescaling.

    Generative and preventive rows are compared apart. The options are `causal_support`'s.
    """
    model = SupportModel.of(form, preventive, strength_prior, background_prior)
    read, frame, prevents = _of_table(table, model, form)
    predictions = frame[list(MEASURES)].reset_index(drop=True)
    predictions.loc[prevents, "delta_p"] *= -1
    predictions.insert(0, "rating", read.numbers(ratings, allow_missing=True))
    predictions.insert(0, "framing", np.where(prevents, "preventive", "generative"))
    if predictions["rating"].count() < 3:
        raise InputError(f"{read.name}: a correlation needs at least 3 ratings in {ratings!r}.")
    rows = [
        (framing, name, *correlate(group[name].to_numpy(), group["rating"].to_numpy()))
        for framing, group in predictions.groupby("framing")
        for name in MEASURES
    ]
    columns = ["framing", "model", "rows", "r", "r_rescaled", "gamma"]
    return RatingComparison(pd.DataFrame(rows, columns=columns), predictions)


def published_ratings(name: str) -> pd.DataFrame:
    """A bundled table of published human judgments. `.attrs["credit"]` says whose they are."""
    if name not in _PUBLISHED:
        raise InputError(f"No published ratings are named {name!r}: {', '.join(_PUBLISHED)}.")
    path = bundled("datasets") / f"ratings-{name}.csv"
    frame = pd.read_csv(path, comment="#")
    lines = path.read_text(encoding="utf-8").splitlines()
    frame.attrs["credit"] = " ".join(line[2:] for line in lines if line.startswith("# "))
    return frame
