"""A node attribute as a binary tree over its values: a Pólya tree, or Dirichlet tree.

Each *fork* of the tree is a relation of one position, observed for the nodes whose value reaches
it. So categories and numbers share one model, and neither units nor outliers matter to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from irm.arrays import Ints
from irm.errors import InputError
from irm.relations.attributes import attribute_named
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.remarks import remark
from irm.tables.grid import text_of

MOST_CATEGORIES = 100
#: Numbers fall into about so many quantiles, unless they may be the codes of categories: at most
#: so many distinct ones, with so many nodes to each.
QUANTILES, MOST_CODES, NODES_PER_CODE = 8, 50, 10
#: The mean and deviation of the normal priors on a fork's log odds and log strength. Forks are
#: about even, and a great strength lets one have nothing to do with the classes.
FORK_PRIORS = (0.0, 2.0), (0.0, 2.0)

#: The ranks of the values that reach a fork begin at the first and stop at the third. It is 1 from
#: the second on.
Fork = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class AttributeTree:
    name: str
    domain: str
    #: Numbers in order, or categories as text from the commonest.
    levels: pd.Index
    forks: tuple[Fork, ...]

    def ranks(self, table: pd.DataFrame) -> Ints:
        """For each row of attributes. A blank, or an unknown category, has -1."""
        if self.name not in table:
            return np.full(len(table), -1)
        column = table[self.name]
        if self.levels.dtype == object:
            return self.levels.get_indexer(_texts(column))
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        if (wrong := np.isnan(numbers) & column.notna().to_numpy()).any():
            raise InputError(f"{self.name!r} holds numbers, and not {column[wrong].iloc[0]!r}.")
        levels = self.levels.to_numpy()
        return np.where(
            np.isnan(numbers), -1, np.searchsorted(levels[1:] + levels[:-1], 2 * numbers)
        )

    def groupings(self, table: pd.DataFrame) -> Ints:
        """A row for categories. For numbers, one for each depth of the tree. A blank has -1."""
        ranks, rows, spans = self.ranks(table), [], {(0, len(self.levels))}
        if self.levels.dtype == object:
            return ranks[None]
        cuts: list[int] = [0]
        while forks := [fork for fork in self.forks if fork[::2] in spans]:
            cuts = sorted(cuts + [middle for _, middle, _ in forks])
            spans = {span for fork in forks for span in (fork[:2], fork[1:])}
            rows.append(np.searchsorted(cuts, ranks, "right") - 1)
        return np.array(rows)

    def relations(self, table: pd.DataFrame) -> Iterator[Relation]:
        ranks = self.ranks(table)
        for number, (first, middle, stop) in enumerate(self.forks, 1):
            cells = np.argwhere((first <= ranks) & (ranks < stop)).astype(np.int32)
            values = (ranks[cells[:, 0]] >= middle).astype(np.float64)
            network = ObservedNetwork(cells, values, cells[:0], "missing")
            yield Relation(f"{self.name}, fork {number}", (self.domain,), (network,))


def usable_attributes(data: RelationalData, asked: bool | str | Sequence[str]) -> tuple[str, ...]:
    """The titles of the columns that were asked for. True asks for all that can inform classes."""
    if not isinstance(asked, bool):
        names = [asked] if isinstance(asked, str) else asked
        columns = [own for name in names for own in attribute_named(data, str(name)).values()]
        for column in columns:
            if fault := _fault(column):
                raise InputError(f"The attribute {column.name!r} {fault}. Leave it out.")
    else:
        columns = [own for table in data.attributes.values() for _, own in table.items()]
        for column in columns:
            if fault := _fault(column):
                remark(f"The attribute {column.name!r} is left out: it {fault}.")
    return tuple(dict.fromkeys(str(column.name) for column in columns if not _fault(column)))


def attribute_trees(data: RelationalData, titles: Sequence[str]) -> list[AttributeTree]:
    trees = []
    for title in titles:
        for domain, table in data.attributes.items():
            if title in table and not _fault(table[title]):
                counts = _counts(table[title])
                total, values = int(counts.sum()), len(counts)
                codes = values <= max(QUANTILES, min(MOST_CODES, total / NODES_PER_CODE))
                finest = 0 if codes or counts.index.dtype == object else 1.5 * total / QUANTILES
                forks = _forks(np.append(0, counts.cumsum()), 0, values, finest)
                trees.append(AttributeTree(title, domain, counts.index, tuple(forks)))
    return trees


def _texts(column: pd.Series) -> pd.Index:
    blank = column.isna().tolist()
    texts = ["" if gap else text_of(value) for value, gap in zip(column, blank, strict=True)]
    return pd.Index([text.strip() for text in texts], dtype=object)


def _counts(column: pd.Series) -> pd.Series:
    """By level."""
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(float, na_value=np.nan)
        levels, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        return pd.Series(counts, pd.Index(levels))
    counted = _texts(column).value_counts().drop("", errors="ignore").sort_index()
    counted = counted.sort_values(ascending=False, kind="stable")
    return counted.set_axis(counted.index.astype(object))


def _fault(column: pd.Series) -> str:
    counts = _counts(column)
    if len(counts) < 2:
        return "does not vary"
    if counts.index.dtype != object:
        return ""
    if len(counts) > max(4, counts.sum() / 2):
        return (
            f"looks like ids or free text, with {len(counts):,} values for {counts.sum():,} nodes"
        )
    if len(counts) > MOST_CATEGORIES:
        return f"has {len(counts):,} categories, and the limit is {MOST_CATEGORIES}"
    return ""


def _forks(below: Ints, first: int, stop: int, finest: float) -> Iterator[Fork]:
    """`below` counts the nodes below each rank. Each fork halves its nodes as nearly as it can."""
    if stop - first > 1 and below[stop] - below[first] > finest:
        gaps = np.abs(2 * below[first + 1 : stop] - below[first] - below[stop])
        middle = first + 1 + int(gaps.argmin())
        yield first, middle, stop
        yield from _forks(below, first, middle, finest)
        yield from _forks(below, middle, stop, finest)
