"""One partition's tree: classes join in the order that loses least about who links to whom.

This is Ward's method on each class's row and column of block means. Rates of links stand under a
square root, which makes a cost nearly the log likelihood that the join loses.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.blockmodel.posterior.tree.joins import Joins, by_cost
from irm.relations.data import Relation, RelationalData
from irm.relations.tally import Groups, tally

#: Added to each class's degree, as a share of the mean, so that one without links has weight.
_SPARE_DEGREE = 0.1
#: Above so many classes, up to this share of them join before the costs are worked out again.
_ONE_AT_A_TIME, _AT_ONCE = 30, 0.15


@dataclass
class _Blocks:
    """Relations of one kind over the same domains. The last axis runs over them."""

    domains: tuple[str, ...]
    directed: bool
    counted: bool
    sums: Floats
    exposure: Floats
    #: By domain, each class's size, times its degree if the blocks count links.
    masses: dict[str, Floats]

    def profiles(self) -> NDArray[np.float32]:
        """Block means, each weighted by the root of its relation's observed share."""
        whole = tuple(range(len(self.domains)))
        exposed = self.exposure.sum(axis=whole)
        usual = self.sums.sum(axis=whole) / np.maximum(exposed, 1e-9)
        # The trace of the usual value decides only blocks that were never observed.
        means = ((self.sums + 1e-6 * usual) / (self.exposure + 1e-6)).astype(np.float32)
        share = exposed / np.prod([self.masses[domain].sum() for domain in self.domains])
        return (np.sqrt(means) if self.counted else means / 2) * np.sqrt(share, dtype=np.float32)

    def costs(self, domain: str) -> Any:
        profiles, mass = self.profiles(), self.masses[domain].astype(np.float32)
        squares: Any = 0.0
        for position, own in enumerate(self.domains):
            if own == domain and (self.directed or position != 1):
                others = [self.masses[d] for p, d in enumerate(self.domains) if p != position]
                weights = reduce(np.multiply.outer, [*map(np.sqrt, others), np.ones(1)])
                rows = np.moveaxis(profiles, position, 0) * weights.astype(np.float32)
                rows = rows.reshape(len(mass), -1)
                rows -= rows.mean(axis=0)
                products = rows @ rows.T
                squares += np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        return 2 * np.maximum(squares, 0) / np.add.outer(1 / mass, 1 / mass)

    def join(self, domain: str, kept: NDArray[np.intp], gone: NDArray[np.intp]) -> None:
        self.masses[domain] = _added(self.masses[domain], 0, kept, gone)
        for position, own in enumerate(self.domains):
            if own == domain:
                self.sums = _added(self.sums, position, kept, gone)
                self.exposure = _added(self.exposure, position, kept, gone)


def _added(array: Floats, axis: int, kept: NDArray[np.intp], gone: NDArray[np.intp]) -> Floats:
    along = array.swapaxes(0, axis)
    along[kept] += along[gone]
    return np.delete(array, gone, axis)


def _blocks(data: RelationalData, relations: list[Relation], groups: Groups) -> _Blocks:
    first = relations[0]
    domains, counted = first.domains, first.holds.links
    tallies = [tally(data, relation, groups) for relation in relations]
    sums, exposure = (np.stack(parts, axis=-1) for parts in zip(*tallies, strict=True))
    masses = {domain: np.bincount(groups[domain]).astype(float) for domain in domains}
    if not counted:
        sums /= [_spread(data, relation) for relation in relations]
        # Centred, or single precision would lose small differences between large values.
        whole = tuple(range(len(domains)))
        sums -= exposure * sums.sum(axis=whole) / np.maximum(exposure.sum(axis=whole), 1)
    elif len(domains) > 1 and sums.any():
        # One degree for all positions: with one for each, a class that only sends links could
        # join one that only receives them at no cost.
        degree = {domain: _degree(domains, domain, sums, exposure) for domain in masses}
        exposure *= reduce(np.multiply.outer, [*(degree[d] for d in domains), np.ones(1)])
        masses = {domain: size * degree[domain] for domain, size in masses.items()}
    return _Blocks(domains, first.directed, counted, sums, exposure, masses)


def _degree(domains: tuple[str, ...], domain: str, sums: Floats, observed: Floats) -> Floats:
    """Each class's links for each observed cell, where the mean is about 1."""
    axes = [tuple(set(range(sums.ndim)) - {p}) for p, own in enumerate(domains) if own == domain]
    links, cells = (sum(array.sum(axis=other) for other in axes) for array in (sums, observed))
    relative = links / np.maximum(cells, 1) * observed.sum() / sums.sum()
    return (relative + _SPARE_DEGREE) / (1 + _SPARE_DEGREE)


def _spread(data: RelationalData, relation: Relation) -> float:
    """The standard deviation of its observed values, unlisted zeros included."""
    whole = {domain: np.zeros(len(data.domains[domain]), np.intp) for domain in relation.domains}
    squared = [n if n.values is None else replace(n, values=n.values**2) for n in relation.networks]
    total, cells = (float(part.sum()) for part in tally(data, relation, whole))
    squares = float(tally(data, replace(relation, networks=tuple(squared)), whole).sums.sum())
    return max(squares / max(cells, 1) - (total / max(cells, 1)) ** 2, 0.0) ** 0.5 or 1.0


def merge_classes(data: RelationalData, groups: Groups) -> dict[str, tuple[Joins, Floats]]:
    """By domain, the joins and what each costs. The domain with the most classes goes next."""
    alike: dict[Any, list[Relation]] = {}
    for relation in data.relations:
        kind = relation.domains, relation.directed, relation.holds.links
        alike.setdefault(kind, []).append(relation)
    tables = [_blocks(data, relations, groups) for relations in alike.values()]
    branches = {domain: np.arange(int(own.max()) + 1) for domain, own in groups.items()}
    leaves = {domain: len(own) for domain, own in branches.items()}
    pairs: dict[str, list[tuple[int, int]]] = {domain: [] for domain in groups}
    paid: dict[str, list[float]] = {domain: [] for domain in groups}
    while (most := max(map(len, branches.values()))) > 1:
        # Domains in step choose before either joins: after its partners, a join costs nothing.
        chosen = {
            domain: _cheapest(domain, len(own), tables)
            for domain, own in branches.items()
            if len(own) == most or len(own) > max(_ONE_AT_A_TIME, (1 - _AT_ONCE) * most)
        }
        for domain, (kept, gone, prices) in chosen.items():
            own, made = branches[domain], leaves[domain] + len(pairs[domain])
            if len(own) <= _ONE_AT_A_TIME:  # so that `by_cost` keeps their order
                prices = np.maximum(prices, max(paid[domain], default=0.0))
            pairs[domain] += zip(own[kept].tolist(), own[gone].tolist(), strict=True)
            paid[domain] += prices.tolist()
            own[kept] = made + np.arange(len(kept))
            branches[domain] = np.delete(own, gone)
            for table in tables:
                if domain in table.domains:
                    table.join(domain, kept, gone)
    return {domain: by_cost(pairs[domain], paid[domain]) for domain in groups}


def _cheapest(
    domain: str, count: int, tables: list[_Blocks]
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Pairs of classes that are each other's cheapest partners, and their costs."""
    every, costs = np.arange(count), np.zeros((count, count), np.float32)
    for table in tables:
        if domain in table.domains:
            costs += table.costs(domain)
    np.fill_diagonal(costs, np.inf)
    partner = costs.argmin(axis=1)
    price = costs[every, partner]
    partner[partner[price.argmin()]] = price.argmin()  # whatever the ties and the rounding
    kept = np.flatnonzero((partner[partner] == every) & (partner > every))
    most = int(_AT_ONCE * count) if count > _ONE_AT_A_TIME else 1
    kept = kept[np.argsort(price[kept], kind="stable")[:most]]
    return kept, partner[kept], price[kept].astype(float)
