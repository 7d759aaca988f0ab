"""From a listing's rows to distinct, checked cells."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.relations.data import Unlisted
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.categories import ask_about_ratings
from irm.relations.readers.matrices import no_zeros_error
from irm.relations.readers.table import titles
from irm.tables.questions import Answer, Question
from irm.tables.table import header_key

Keys = Ints
MOST_RATINGS = 20_000_000


@dataclass(frozen=True)
class Cells:
    """Distinct cells, as sorted flat indices into `shape`: the relation, then each position."""

    keys: Keys
    #: NaN is unobserved. None when all are 1.
    values: Floats | None
    shape: tuple[int, ...]

    def flips(self) -> Keys:
        """What to add to a key to exchange its first two positions: positive for a < b."""
        size, step = self.shape[1], math.prod(self.shape[3:])
        pairs = self.keys // step
        rows = pairs // size  # numpy vectorises division by a constant, but not `%`
        return (pairs - rows * (size + 1) + rows // size * size) * ((size - 1) * step)

    def only(self, which: Bools) -> "Cells":
        values = None if self.values is None else self.values[which]
        return Cells(self.keys[which], values, self.shape)

    def without_zeros(self) -> "Cells":
        return self if self.values is None else self.only(self.values != 0)

    def is_symmetric(self) -> bool:
        flips = self.flips()
        if np.count_nonzero(flips > 0) != np.count_nonzero(flips < 0):
            return False
        mirror = self.keys + flips
        if self.values is None:
            return np.array_equal(np.sort(mirror), self.keys)
        order = np.argsort(mirror)
        alike = np.array_equal(self.values[order], self.values, equal_nan=True)
        return alike and np.array_equal(mirror[order], self.keys)

    def has_reciprocated_pair(self) -> bool:
        pairs = np.sort(self.keys + np.minimum(self.flips(), 0))
        return bool((pairs[1:] == pairs[:-1]).any())


def unravel(keys: Keys, shape: tuple[int, ...]) -> NDArray[np.int32]:
    return np.stack(np.unravel_index(keys, shape), axis=1, dtype=np.int32)


def ravel(columns: list[NDArray[Any]], shape: tuple[int, ...]) -> Keys:
    if math.prod(shape) >= 2**63:
        raise InputError(f"A relation of shape {shape} has more than the limit of 2^63 cells.")
    return np.ravel_multi_index(columns, shape).astype(np.int64, copy=False)


def check_values(listing: Listing, reading: Reading) -> None:
    if listing.values is not None:
        _refuse(listing, listing.values, np.isinf(listing.values), "not finite.")
    elif reading.zero_is_a_value:
        needs = "a threshold" if reading.holds.links else f"the {reading.likelihood} likelihood"
        raise InputError(f"{listing.source} has no values, which {needs} needs.")


def _refuse(listing: Listing, values: Floats, bad: Bools, fault: str) -> None:
    if bad.any():
        cell = f"{listing.cell_text(row := int(bad.argmax()))} has the value {values[row]:g}"
        raise InputError(f"{listing.where(row)}: {cell}, which is {fault}")


def model_values(listing: Listing, reading: Reading) -> Floats | None:
    """The values that the likelihood sees."""
    values, holds = listing.values, reading.holds
    if values is None or not holds.links:
        return values
    offer = (
        "Use --likelihood normal for real values, --likelihood categorical for signs or codes, "
        "or --threshold T to make links."
    )
    if listing.shape and (values < 0).any():
        offer += f" If it marks a gap, add --missing {values[(values < 0).argmax()]:g}."
    if reading.threshold is None:
        _refuse(listing, values, values < 0, f"negative. {offer}")
    if holds.counts:
        _refuse(listing, values, values > np.floor(values), f"not a count. {offer}")
        return values
    links = values > (reading.threshold or 0)
    return None if links.all() else np.where(np.isnan(values), np.nan, links)


def distinct_cells(
    listing: Listing, keys: Keys, values: Floats | None, shape: tuple[int, ...], reading: Reading
) -> Cells:
    """Merge repeated rows: counts add up, and other values must agree. A value outweighs NA."""
    adding = reading.holds.counts
    if (keys[1:] > keys[:-1]).all():
        return Cells(keys, values, shape)
    if values is None:
        keys, counts = np.unique(keys, return_counts=True)
        return Cells(keys, counts.astype(float) if adding else None, shape)
    order = np.argsort(keys)
    ordered, sorted_values = keys[order], values[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    merged = np.fmax.reduceat(sorted_values, starts)
    if adding and not listing.is_matrix:
        merged = np.add.reduceat(np.nan_to_num(sorted_values), starts) + 0 * merged
    elif reading.threshold is None:
        differs = np.fmin.reduceat(sorted_values, starts) < merged
        if differs.any():
            rows = np.flatnonzero(keys == ordered[starts[differs.argmax()]])
            raise _conflict(listing, rows, values, reading)
    return Cells(ordered[starts], merged, shape)


def _conflict(
    listing: Listing, rows: NDArray[np.intp], values: Floats, reading: Reading
) -> InputError:
    first, second = sorted(rows[[np.nanargmin(values[rows]), np.nanargmax(values[rows])]])
    given = values if listing.values is None else listing.values

    def shown(row: int) -> str:
        return repr(listing.words[int(given[row])]) if listing.words else f"{given[row]:g}"

    earlier = listing.where(first).removeprefix(listing.source).lstrip(", ")
    reversed_pair = listing.cell_text(first) != listing.cell_text(second)
    doubt = (
        f"{listing.where(second)}: {listing.cell_text(second)} is {shown(second)}, but "
        f"{listing.cell_text(first)} is {shown(first)}{' at ' + earlier if earlier else ''}. "
        + ("An undirected pair has one value." if reversed_pair else "A pair has one value.")
    )
    answers: list[Answer] = [("each way has its own", {"directed": True})] * reversed_pair
    if reading.links_only:
        answers.append(("a pair is linked if any of its values is above 0", {"threshold": 0}))
        if not listing.is_matrix and not (np.nan_to_num(given) % 1).any():
            answers.append(("the values are counts, which add up", {"likelihood": "poisson"}))
    if listing.kinds is None and not reversed_pair:
        answers += [
            (f"each {t!r} is a relation", {"relation_column": t}) for t in listing.spare[:3]
        ]
    return Question(doubt, *answers) if answers else InputError(f"{doubt} Keep one row for it.")


def undirected_cells(
    listing: Listing, keys: Keys, values: Floats | None, cells: Cells, reading: Reading
) -> Cells:
    """Each pair once. `keys` and `values` are the rows that `cells` were merged from."""
    if listing.directed is not False and cells.is_symmetric():
        return cells.only(cells.flips() >= 0)
    if listing.zeros_stated:
        _check_mirror_zeros(listing, keys, values, cells)
    folded = keys + np.minimum(replace(cells, keys=keys).flips(), 0)
    return distinct_cells(listing, folded, values, cells.shape, reading)


def _check_mirror_zeros(listing: Listing, keys: Keys, values: Floats | None, cells: Cells) -> None:
    """A matrix with links on both sides of its diagonal may not have a 0 opposite a link."""
    flips = replace(cells, keys=keys).flips()
    linked = np.ones(len(keys), bool) if values is None else np.nan_to_num(values) != 0
    if not ((flips[linked] > 0).any() and (flips[linked] < 0).any()):
        return
    lone = linked & ~np.isin(keys + flips, keys)
    if lone.any():
        row = int(lone.argmax())
        raise InputError(
            f"{listing.where(row)}: {listing.cell_text(row)} is a link, but the cell opposite "
            "is 0. An undirected pair has one value."
        )


def with_zeros(listing: Listing, cells: Cells, held: list[Bools | None], directed: bool) -> Cells:
    """The unlisted cells too, among the nodes that are `held`, self-pairs aside."""
    if math.prod(cells.shape) > MOST_RATINGS:
        raise InputError(
            f"{listing.source} would have over {MOST_RATINGS:,} ratings with --unlisted zero. "
            "Use --likelihood categorical, which stores no zeros."
        )
    kept = np.ones(cells.shape, bool)
    for position, mask in enumerate(held, 1):
        np.moveaxis(kept, position, 0)[slice(0) if mask is None else ~mask] = False
    if listing.one_mode:
        kept[:, (np.eye if directed else np.tri)(cells.shape[1], dtype=bool)] = False
    values = np.zeros(kept.size)
    kept.flat[cells.keys], values[cells.keys] = True, 1.0 if cells.values is None else cells.values
    return Cells(np.flatnonzero(kept), values[kept.ravel()], cells.shape)


def coverage(listing: Listing, cells: Cells, directed: bool) -> float:
    """The share of its possible pairs that a list mentions, self-pairs aside."""
    sizes = [len(listing.nodes[domain]) for domain in listing.domains]
    possible: float = math.prod(sizes) * max(len(listing.kind_names), 1)
    listed = len(cells.keys)
    if listing.one_mode and possible:
        possible *= (sizes[0] - 1) / sizes[0] / (1 if directed else 2)
        listed = int(np.count_nonzero(cells.flips()))
    return listed / possible if possible else 1.0


def check_weights(listing: Listing, cells: Cells, directed: bool, reading: Reading) -> None:
    """Where nearly every pair has some weight, it takes a threshold to make links."""
    if listing.values is None or not reading.links_only or not len(listing.values):
        return
    low, high = np.fmin.reduce(listing.values), np.fmax.reduce(listing.values)
    shares = high <= 1 and bool((listing.values % 1 > 0).any())
    if not listing.is_matrix and _may_be_ratings(listing, cells, directed):
        full = coverage(listing, cells, directed) == 1
        ask_about_ratings(listing.source, listing.values, full, reading)
    if shares and listing.probabilities:
        raise _threshold_question(f"{listing.source} holds probabilities, not links.")
    if len(cells.keys) <= (10 if shares else 40) or low == high:
        return
    linked = coverage(listing, cells.without_zeros(), directed)
    if linked == 1 and low > 0 and not listing.is_matrix and not reading.unlisted:
        raise no_zeros_error(listing.source)
    if shares and linked > 0.75:
        raise _threshold_question(
            f"{listing.source} has values between 0 and 1 for {linked:.0%} of its pairs, "
            "as probabilities or similarities would be."
        )


def _may_be_ratings(listing: Listing, cells: Cells, directed: bool) -> bool:
    """A sparse list's small weights are mostly strengths of links, unless its title says more."""
    title = header_key(listing.value_title)
    if title in titles.ANSWER or (title and not listing.one_mode and title not in titles.AMOUNT):
        return len(cells.keys) >= 5
    return len(cells.keys) > 40 and coverage(listing, cells, directed) > 0.5


def _threshold_question(doubt: str) -> Question:
    return Question(
        doubt,
        ("values above a threshold, such as one half, are links", {"threshold": 0.5}),
        ("every positive value is a link", {"threshold": 0}),
        ("the values themselves are the data", {"likelihood": "normal"}),
    )


def unlisted_cells(listing: Listing, cells: Cells, directed: bool, reading: Reading) -> Unlisted:
    """What the cells that a listing leaves out are."""
    stated = listing.unlisted or reading.unlisted
    if stated or listing.values is None or not len(listing.values):
        return stated or "zero"
    if not reading.holds.links:
        return "missing"
    if cells.values is None or not (cells.values == 0).any():
        return "zero"
    share = coverage(listing, cells, directed)
    if share > 0.5:
        return "missing"
    known = listing.values[~np.isnan(listing.values)]
    if np.isin(known, (0, 1)).all():
        answers: list[Answer] = [
            ("the other pairs were not observed", {"unlisted": "missing"}),
            ("they are non-links", {"unlisted": "zero"}),
            ("every row is a link", {"value_column": "none"}),
        ]
        if listing.kinds is None and listing.shape.get("width") == 3:
            answers.append(("column 3 numbers two relations", {"relation_column": 3}))
        raise Question(
            f"{listing.source} lists 0s and 1s for only {share:.0%} of its pairs, so the column "
            "may be a sign or a sample.",
            *answers,
        )
    return "zero"
