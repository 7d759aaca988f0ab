"""The attributes that set each class apart from the other nodes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from irm.arrays import Ints
from irm.tables.grid import text_of

#: A trait's chance under no difference, times the number of values that were tried for a class.
_CHANCE = 0.05
#: The least share of a class that a value describes, and how far it must exceed the others'.
_SHARE, _EXCESS = 0.2, 0.15
#: The least difference of means, in standard deviations.
_SHIFT = 0.5
_MOST_CODES = 100
_MOST_TRAITS = 3

#: The class, the log of the trait's chance, and its text.
Found = Iterator[tuple[int, float, str]]


def traits(attributes: pd.DataFrame | None, labels: Ints) -> list[list[str]]:
    """For each class, the most telling first."""
    found: list[tuple[int, float, str]] = []
    columns = [] if attributes is None else list(attributes.items())
    for name, column in columns:
        known = column.notna().to_numpy()
        describe = _means if is_quantity(column[known]) else _values
        found += describe(str(name), column[known], labels[known], _CHANCE / len(columns))
    by_class: list[list[str]] = [[] for _ in range(labels.max() + 1)]
    for number, _, text in sorted(found):
        by_class[number].append(text)
    return [own[:_MOST_TRAITS] for own in by_class]


def is_quantity(column: pd.Series) -> bool:
    """Whole numbers that count up from 0 or 1 are taken for codes, such as departments'."""
    if pd.api.types.infer_dtype(column) not in ("integer", "floating", "mixed-integer-float"):
        return False
    values = np.unique(column.to_numpy(float))
    codes = not (values % 1).any() and values[0] in (0, 1) and values[-1] < 1.2 * len(values) + 1
    return len(values) > 2 and not (codes and len(values) <= _MOST_CODES)


def _values(name: str, column: pd.Series, labels: Ints, chance: float) -> Found:
    from scipy.special import bdtrc

    codes, values = pd.factorize(column)
    if len(values) < 2:
        return
    sizes, totals = np.bincount(labels), np.bincount(codes)
    keys, counts = np.unique(labels * len(values) + codes, return_counts=True)
    classes, codes = np.divmod(keys, len(values))
    share = counts / sizes[classes]
    elsewhere = (totals[codes] - counts) / np.maximum(len(labels) - sizes[classes], 1)
    tail = bdtrc(counts - 1, sizes[classes], totals[codes] / len(labels))
    telling = (share >= _SHARE) & (share - elsewhere >= _EXCESS) & (counts > 1)
    for row in np.flatnonzero(telling & (tail * len(values) < chance)):
        text = f"{name}: {text_of(values[codes[row]])} ({share[row]:.0%})"
        yield int(classes[row]), float(np.log(tail[row] + 1e-300) - share[row]), text


def _means(name: str, column: pd.Series, labels: Ints, chance: float) -> Found:
    """Judged on ranks, so that one wild value makes no trait."""
    from scipy.special import log_ndtr

    values = column.astype(float)
    ranks, sizes = values.rank().to_numpy(), np.bincount(labels)
    scores = (ranks - ranks.mean()) / ranks.std()
    shift = np.bincount(labels, scores) / np.maximum(sizes, 1)
    others = np.maximum(1 - sizes / len(labels), 1e-9)
    log_tail = np.log(2) + log_ndtr(-np.abs(shift) * np.sqrt(sizes / others))
    medians = values.groupby(labels).median()
    for number in np.flatnonzero((log_tail < np.log(chance)) & (np.abs(shift) / others >= _SHIFT)):
        median = medians[number]
        shown = f"{median:.0f}" if 100 <= abs(median) < 1e9 else f"{median:.3g}"
        text = f"{'high' if shift[number] > 0 else 'low'} {name} (median {shown})"
        yield int(number), float(log_tail[number]), text
