"""Which categories a relation has, in which order, and each cell's place among them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.errors import InputError
from irm.relations.categories import NONE
from irm.relations.cell_types import MAX_CATEGORIES
from irm.relations.listing import Listing, first_repeat, name_array, natural_order, some
from irm.relations.options import Reading
from irm.tables.grid import loosely, text_of
from irm.tables.questions import Question

#: Whole numbers up to this may be ratings. A column with more values of its own holds no answers.
HIGHEST_RATING = 12
_FEWEST_IDS = 4
_CODES = (-9999, -999, -99, -9, -8, 8, 9, 77, 88, 97, 98, 99, 999, 9999)
#: A scale from 0 to 2 has about a third.
_FEW_ZEROS = 0.4
#: Words that need no stated order. Those joined by a slash are one point of the scale.
_SCALES = (
    "strongly disagree, disagree, somewhat disagree/slightly disagree, "
    "neutral/neither agree nor disagree/undecided, somewhat agree/slightly agree, agree, "
    "strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "never, rarely/seldom, sometimes, often, very often, always",
    "none, very low, low, medium/moderate, high, very high",
    "very poor, poor, fair, good, very good, excellent",
    "none, mild, moderate, severe",
)
_LEADING_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def usual_spellings(names: Iterable[str], shortest: int) -> dict[str, str]:
    """For each name, the first that differs from it only by a slip: `Yea` and `yea.` are `yea`.
    Shorter ones, such as the genotypes `Aa` and `aa`, may differ on purpose."""
    usual: dict[str, str] = {}
    return {n: usual.setdefault(loosely(n), n) if len(n) >= shortest else n for n in names}


def coded_words(texts: Sequence[str], gaps: Sequence[bool]) -> tuple[Floats, tuple[str, ...]]:
    """For a listing: each text's value, and the words."""
    codes, words = pd.factorize(np.where(gaps, np.array(None), name_array(texts)))
    return np.where(codes < 0, np.nan, codes + 1.0), tuple(words)


def with_categories(listings: list[Listing], reading: Reading) -> tuple[list[Listing], Reading]:
    """The values become places among the reading's `categories`, if they are categories at all."""
    worded = next((listing for listing in listings if listing.words), None)
    if worded and reading.likelihood is None and reading.threshold is None:
        reading = replace(reading, likelihood="categorical")
    if not reading.holds.categories:
        if worded:
            raise InputError(
                f"{worded.source} holds words, such as {some(worded.words, 3)}, where numbers are "
                "needed. Use --likelihood categorical, and no threshold."
            )
        return listings, reading
    source, named = listings[0].source, [_named(listing, reading) for listing in listings]
    seen: Counter[str] = Counter()
    for codes, names in named:
        seen.update(dict(zip(names, np.bincount(codes + 1)[1:].tolist(), strict=True)))
    stated = reading.categories or (worded.scale if worded and reading.holds.ordered else ())
    if (repeat := first_repeat(stated)) is not None:
        raise InputError(f"The category {stated[repeat]!r} is given twice.")
    meant = usual_spellings([*stated, *(name for name, _ in seen.most_common())], shortest=3)
    meant = {name: name if name in stated else meant[name] for name in seen}
    zero = NONE if worded else "0"
    implied = [zero] * any("zero" in (own.unlisted, reading.unlisted) for own in listings)
    found = list(dict.fromkeys([*implied, *meant.values()]))
    _check_count(source, stated or found)
    categories = list(stated or _in_order(source, found, bool(worded), reading))
    if implied and not reading.holds.ordered and categories[0] != zero:
        categories = [zero, *(name for name in categories if name != zero)]
    if implied and categories[0] != zero:
        raise InputError(f"{source}: with --unlisted zero, the lowest rating must be {zero!r}.")
    _check_count(source, categories)
    recoded = []
    for listing, (codes, names) in zip(listings, named, strict=True):
        places = pd.Index(categories).get_indexer([meant[name] for name in names])
        if (places < 0).any():
            row = int((codes == places.argmin()).argmax())
            raise InputError(
                f"{listing.where(row)}: {names[places.argmin()]!r} is not among the categories "
                f"{some(categories, 12)}."
            )
        slips = [f"{name!r} taken as {meant[name]!r}" for name in names if meant[name] != name]
        values = np.append(places, np.nan)[codes]
        recoded.append(replace(listing, values=values, words=tuple(categories)).noting(*slips))
    return recoded, replace(reading, categories=tuple(categories))


def _named(listing: Listing, reading: Reading) -> tuple[np.ndarray, list[str]]:
    """Each cell's code, or -1 if it is unobserved, and each code's name."""
    assert listing.values is not None
    codes, values = pd.factorize(listing.values)
    if not reading.categories:
        _check_columns(listing, codes, values)
        if reading.holds.ordered and not listing.words and not reading.missing:
            _check_codes(listing, values)
    _check_count(listing.source, values, fewest=0)
    words = NONE, *listing.words
    return codes, [words[int(value)] if listing.words else text_of(value) for value in values]


def _check_columns(listing: Listing, codes: np.ndarray, values: Floats) -> None:
    """Ids, measures and free text have many values that no other column has."""
    given, by_column = codes >= 0, listing.is_matrix and len(listing.domains) == 2
    if by_column and not listing.one_mode and len(values) > 1:
        titles, column = listing.nodes[listing.domains[1]], listing.cells[given, 1].astype(np.int64)
    elif listing.value_title:
        titles, column = name_array([listing.value_title]), np.zeros(given.sum(), np.int64)
    else:
        return
    holder, value = np.divmod(pd.unique(column * len(values) + codes[given]), max(1, len(values)))
    own = np.bincount(holder, np.bincount(value)[value] == 1, len(titles))
    cells = np.bincount(column, minlength=len(titles))
    odd = (own > MAX_CATEGORIES) | ((own > HIGHEST_RATING) & (own > cells / 2))
    if len(titles) > 2:
        unique = (own == cells) & (cells >= _FEWEST_IDS)
        # Numbers among words are words too, as ages are beside votes.
        words = pd.to_numeric(pd.Series([NONE, *listing.words]), errors="coerce").isna().to_numpy()
        worded = holder[words[values[value].astype(int)]] if listing.words else []
        ranked = (own > HIGHEST_RATING) & ~np.isin(np.arange(len(titles)), worded)
        odd |= (unique | ranked) & (2 * np.count_nonzero(unique | ranked) < len(titles))
    if odd.any() and (2 * odd.sum() <= len(titles) or len(titles) == 1):
        first = " A column that names the rows must come first." * by_column
        raise InputError(
            f"{listing.source}: column {titles[odd][0]!r} has {own[odd][0]:,.0f} values of its "
            f"own, as ids, measures or free text would. Remove {some(titles[odd])}, or group the "
            f"values into a few categories.{first}"
        )


def _check_codes(listing: Listing, values: Floats) -> None:
    """A survey's code for no answer would pass for the highest rating, or the lowest."""
    usual = values[~np.isin(values, _CODES)]
    codes = [int(v) for v in values if v in _CODES and (usual * np.sign(v) < abs(v) - 2).all()]
    if codes and len(usual) > 1:
        row = int(np.argmax(listing.values == codes[0]))
        raise Question(
            f"{listing.where(row)}: {codes[0]} stands far from the ratings, as a code would.",
            ("such values are codes", {"missing": codes}),
            ("they are ratings like the others", {"missing": ["none"]}),
        )


def _check_count(source: str, categories: Sequence[str] | Floats, fewest: int = 2) -> None:
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{source} has {len(categories):,} categories; the limit is {MAX_CATEGORIES}. Group "
            "them into fewer or, if they are measures, use --likelihood normal."
        )
    if len(categories) < fewest:
        held = f"only the category {categories[0]!r}" if len(categories) else "no values"
        raise InputError(f"{source} has {held}, so nothing tells its cells apart.")


def _in_order(source: str, names: list[str], worded: bool, reading: Reading) -> list[str]:
    if not worded:
        numbers = sorted(map(float, names))
        whole = all(number.is_integer() for number in numbers)
        if reading.holds.ordered and whole and numbers[-1] - numbers[0] <= HIGHEST_RATING:
            numbers = list(np.arange(numbers[0], numbers[-1] + 1))  # with those that nobody gave
        return list(map(text_of, numbers))
    if not reading.holds.ordered:
        return [names[place] for place in natural_order(name_array(names))]
    for ranks in _rankings(names):
        if None not in ranks and len(set(ranks)) == len(names):
            return [name for _, name in sorted(zip(ranks, names, strict=True))]
    raise Question(
        f"{source}: cannot tell the order of {some(sorted(names), 12)}.",
        ("they have no order", {"likelihood": "categorical"}),
        ("they rise in an order that you give, such as", {"categories": ",".join(sorted(names))}),
    )


def _rankings(names: list[str]) -> list[list[float | None]]:
    """By the numbers that they begin with, and by each known scale."""
    numbered = [_LEADING_NUMBER.match(name) for name in names]
    rankings: list[list[float | None]] = [[own and float(own[0]) for own in numbered]]
    for scale in _SCALES:
        points = enumerate(scale.split(", "))
        ranks = {word: rank for rank, point in points for word in point.split("/")}
        rankings.append([ranks.get(loosely(name).replace("_", " ")) for name in names])
    return rankings


def ask_about_ratings(source: str, values: Floats, full: bool, reading: Reading) -> None:
    """Small whole numbers, of which few are 0, would all be links. `full`: no cell is blank."""
    if reading.likelihood or not reading.links_only:
        return
    zeros = np.count_nonzero(values == 0)
    if zeros > _FEW_ZEROS * np.count_nonzero(values == values) or (zeros and len(values) < 10):
        return
    found = pd.unique(values).astype(np.float64)
    found = found[np.isfinite(found) & (found != 0)]
    if len(found) < 2 or (found % 1).any() or np.abs(found).max() > HIGHEST_RATING:
        return
    if zeros and 2 * (len(found) + 1) <= np.ptp(np.append(found, 0)):  # no scale has such gaps
        return
    low, high = int(min(found.min(), 0 if zeros else np.inf)), int(found.max())
    raise Question(
        f"{source} holds whole numbers from {low} to {high} and {'few' if zeros else 'no'} zeros, "
        f"so as links {'most' if zeros else 'all'} of them would be the same.",
        ("they are ratings, in order", {"likelihood": "ordinal"}),
        ("they are codes of categories", {"likelihood": "categorical"}),
        *[("they are counts", {"likelihood": "poisson"})] * (low >= 0),
        ("they are measures", {"likelihood": "normal"}),
        ("the higher ones are links", {"threshold": (low + high) // 2}),
        *[("each one above 0 is a link", {"likelihood": "bernoulli"})]
        * bool(low >= 0 and (zeros or not full)),
    )
