"""What is left of an attribute's bearing on links once the classes are known.

Blocks share no evidence, so those of small classes mostly predict the prior's one rate, whether or
not two nodes are alike. Here a link's rate is its block's times a factor for each attribute, which
depends on how far the two values agree. The factors have standard log-normal priors. They are
fitted given the draws, with the blocks' rates integrated out, and do not act back on the classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import EXPOSURE
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.views.subsets import Subset
from irm.chains import Draw
from irm.relations.data import Relation

#: The factors are fitted on so many draws, and on at most so many blocks without links in each.
FITTED_DRAWS, _EMPTY_BLOCKS = 8, 5000
#: An attribute takes part if its agreement across links is so many deviations from chance.
_DEVIATIONS = 3.0


def homophily_of(subset: Subset, draws: Sequence[Draw]) -> "Homophily | None":
    """Of one relation, given its own draws. None unless it has links between nodes of one kind, and
    some attribute agrees across them more or less often than by chance."""
    relation, units = subset.data.relations[0], subset.whole.units
    if not (relation.holds.binary and relation.domains == relation.domains[:1] * 2):
        return None
    links, groupings = _links(relation), {}
    for number, tree in enumerate(units.trees):
        if tree.domain == relation.domains[0]:
            rows = tree.groupings(units.data.attributes[tree.domain])
            agreement = _agreement(rows, links)
            if (agreement.sum(axis=1) ** 2 > _DEVIATIONS**2 * (agreement**2).sum(axis=1)).any():
                groupings[number] = rows
    return Homophily(subset, groupings, draws) if groupings else None


@dataclass(frozen=True)
class _Blocks:
    """Some blocks of one draw."""

    #: The observed cells, and the prior's events and cells.
    exposure: Floats
    a: float
    b: float
    #: By attribute: by grouping and block, the mean of `Homophily.agreement` over its cells.
    agreement: list[Floats]


class Homophily:
    def __init__(self, subset: Subset, groupings: dict[int, Ints], draws: Sequence[Draw]) -> None:
        """`groupings` are those of `AttributeTree`, by the attribute's number."""
        self.subset, self.attributes = subset, list(groupings)
        self.groupings = list(groupings.values())
        self.chance = [_by_chance(rows) for rows in self.groupings]
        self._bounds = np.cumsum([len(rows) for rows in self.groupings])
        self._partition = Partition(subset.layout, draws[0]["partition"], draws[0])
        self.logs = self._fit(spaced(draws, FITTED_DRAWS))

    @property
    def ratios(self) -> dict[int, float]:
        """By attribute: in one block, the rate of links between like nodes over the least alike."""
        parts = np.split(self.logs, self._bounds)[:-1]
        return {n: float(np.exp(own.sum())) for n, own in zip(self.attributes, parts, strict=True)}

    def agreement(self, cells: Any) -> list[Floats]:
        return [_agreement(rows, cells) for rows in self.groupings]

    def factors(self, cells: Any, draws: Sequence[Draw]) -> Iterator[Floats]:
        """By draw, the factor on the odds of a link in each cell."""
        own = self._factor(self.logs, self.agreement(cells))
        for draw in draws:
            classes = draw["partition"][cells].astype(np.int64)
            keys, places = np.unique(classes @ [1 << 16, 1], return_inverse=True)
            blocks = self._blocks(draw, np.column_stack([keys >> 16, keys & 0xFFFF]))
            mean = self._factor(self.logs, blocks.agreement)
            yield own * ((blocks.b + blocks.exposure) / (blocks.b + blocks.exposure * mean))[places]

    def _factor(self, logs: Floats, agreement: list[Floats]) -> Floats:
        """Linear in each attribute's agreement, so that it also gives a block's mean."""
        *parts, common = np.split(logs, self._bounds)
        factor = np.exp(common)
        for part, own, chance in zip(parts, agreement, self.chance, strict=True):
            steps = np.diff(np.exp(np.append(0, part.cumsum())))
            factor = factor * (1 + steps @ own / (1 + steps @ chance))
        return factor

    def _blocks(self, draw: Draw, pairs: Ints) -> _Blocks:
        partition, origin = self._partition, self.subset.layout.origins[0]
        partition.assign(draw["partition"], draw)
        classes, term = draw["partition"].astype(np.int64), partition.state.terms[0]
        pairs, count = np.sort(pairs) if origin.symmetric else pairs, partition.counts[0]
        weights = [partition.weights_at(0, p) if origin.corrected else None for p in range(2)]
        agreement = []
        for rows, chances in zip(self.groupings, self.chance, strict=True):
            agreement.append(np.zeros((len(rows), len(pairs))))
            for out, row, chance in zip(agreement[-1], rows, chances, strict=True):
                width = row.max() + 2
                sums = [np.bincount(classes * width + row + 1, w, count * width) for w in weights]
                sums = [own.reshape(count, width) for own in sums]
                first, second = ((s[:, 1:] / s.sum(axis=1)[:, None]) for s in sums)
                out += (first @ (second - chance * second.sum(axis=1)[:, None]).T)[tuple(pairs.T)]
        exposure = np.maximum(partition.block_stats(0)[..., EXPOSURE][tuple(pairs.T)], 0.0)
        return _Blocks(
            exposure, term["a"], term["b"] + term["a"] * (not origin.corrected), agreement
        )

    def _sample(self, draw: Draw, links: Any) -> tuple[_Blocks, Floats]:
        """Blocks that stand for all, with the sum of their rates' posterior shapes."""
        count, ends = int(draw["partition"].max()) + 1, draw["partition"][links].astype(np.int64)
        empty = np.ones((count, count), bool)
        if not self.subset.data.relations[0].directed:
            empty, ends = np.triu(empty), np.sort(ends)
        full, events = np.unique(ends @ [count, 1], return_counts=True)
        empty.flat[full] = False
        step = 1 + int(empty.sum()) // _EMPTY_BLOCKS
        some = np.flatnonzero(empty)[::step]
        blocks = self._blocks(draw, np.column_stack(np.divmod(np.append(full, some), count)))
        return blocks, np.append(blocks.a + events, np.full(len(some), blocks.a * step))

    def _fit(self, draws: Sequence[Draw]) -> Floats:
        """The posterior mode of each grouping's log factor, and last of a common one."""
        from scipy.optimize import minimize

        links = _links(self.subset.data.relations[0])
        samples = [self._sample(draw, links) for draw in draws]
        kinds, counts = np.unique(np.vstack(self.agreement(links)), axis=1, return_counts=True)
        linked = np.split(kinds, self._bounds[:-1])

        def loss(logs: Floats) -> float:
            total = float(logs @ logs / 2 - counts @ np.log(self._factor(logs, linked)))
            for blocks, shapes in samples:
                exposure = blocks.exposure * self._factor(logs, blocks.agreement)
                total += float(shapes @ np.log1p(exposure / blocks.b)) / len(samples)
            return total / len(links)

        start = np.zeros(len(kinds) + 1)
        return minimize(loss, start, method="L-BFGS-B", bounds=[(-5, 5)] * len(start)).x


def _links(relation: Relation) -> Any:
    parts = [n.cells if n.values is None else n.cells[n.values != 0] for n in relation.networks]
    links = np.vstack(parts)
    return links[links[:, 0] != links[:, 1]]


def _by_chance(groupings: Ints) -> Floats:
    """That two nodes without blanks share a group."""
    sizes = [np.bincount(row[row >= 0]) for row in groupings]
    return np.array([own @ own / own.sum() ** 2 for own in sizes])


def _agreement(groupings: Ints, cells: Any) -> Floats:
    """By grouping and cell: whether the two share a group, less the chance of it. 0 for blanks."""
    first, second = groupings[:, cells[:, 0]], groupings[:, cells[:, 1]]
    return ((first == second) - _by_chance(groupings)[:, None]) * ((first >= 0) & (second >= 0))
