"""The tree of a fit: many draws' trees, pooled over the representative classes."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.blockmodel.model.weights.clipping import clipped_data
from irm.blockmodel.posterior.agreement import Labels, match_classes
from irm.blockmodel.posterior.consensus import by_size, spaced
from irm.blockmodel.posterior.convergence import REPORTABLE, WITNESSES
from irm.blockmodel.posterior.draws import BlockPosterior, draws_by_domain
from irm.blockmodel.posterior.tree.class_tree import ClassTree, Cut
from irm.blockmodel.posterior.tree.joins import Joins, average_linkage
from irm.blockmodel.posterior.tree.levels import choose_levels
from irm.blockmodel.posterior.tree.merging import merge_classes
from irm.blockmodel.sampler.job import FORMAT_VERSION
from irm.chains.archive import open_archive
from irm.errors import InputError

_FEWEST_DRAWS, _MOST_DRAWS = 8, 32
#: Blocks times draws. A stored cell is a twentieth of a block's work.
_WORK = 10_000_000


def _pooled_draws(fit: BlockPosterior, count: int) -> dict[str, list[Labels]]:
    by_domain = zip(fit.labels, draws_by_domain(fit.job, fit.run), strict=True)
    return {domain: spaced(draws, count) for domain, draws in by_domain}


def _affordable_draws(fit: BlockPosterior) -> int:
    classes = {domain: int(own.max()) + 1 for domain, own in fit.labels.items()}
    work = sum(
        math.prod(classes[domain] for domain in relation.domains)
        + sum(len(network.cells) for network in relation.networks) // 20
        for relation in fit.data.relations
    )
    return int(np.clip(_WORK // work, _FEWEST_DRAWS, _MOST_DRAWS))


def grow_trees(fit: BlockPosterior) -> dict[str, ClassTree]:
    """Two classes are near when the draws' trees join their members cheaply."""
    draws = _pooled_draws(fit, _affordable_draws(fit))
    merged: list[dict[str, tuple[Joins, Floats]]] = []
    last, data = None, clipped_data(fit.data, fit.job.model)
    for classes in zip(*draws.values(), strict=True):
        repeats = last is not None and all(map(np.array_equal, classes, last))
        groups, last = dict(zip(draws, classes, strict=True)), classes
        merged.append(merged[-1] if repeats else merge_classes(data, groups))
    trees, witnesses = {}, _pooled_draws(fit, WITNESSES)
    for domain, fine in fit.labels.items():
        joins, costs = zip(*(each[domain] for each in merged), strict=True)
        own, sizes = tuple(zip(draws[domain], joins, costs, strict=True)), np.bincount(fine)
        pooled = average_linkage(_distances(fine, own), sizes)
        counts = choose_levels(_typical(costs, len(sizes) - 1))
        trees[domain] = ClassTree(fine, _confidence(fit, domain), pooled, counts, witnesses[domain])
    return trees


def reportable_level(fit: BlockPosterior, trees: Mapping[str, ClassTree]) -> tuple[int, int] | None:
    """The finest level that recurs, and its number of classes."""
    numbers = range(1, 1 + max(len(tree.counts) for tree in trees.values()))
    levels = [{domain: tree.level(number) for domain, tree in trees.items()} for number in numbers]
    for number, cuts, found in zip(numbers, levels, recurring(fit, levels), strict=True):
        if found:
            return number, sum(map(len, cuts.values()))
    return None


def recurring(fit: BlockPosterior, levels: Sequence[Mapping[str, Cut]]) -> Iterator[bool]:
    """Whether single draws, each with a tree of its own, find each of these levels again.

    Stability would flatter a coarse level, since it joins a draw's classes to suit that level.
    """
    draws, data = _pooled_draws(fit, _FEWEST_DRAWS // 2), clipped_data(fit.data, fit.job.model)
    groups = [dict(zip(draws, own, strict=True)) for own in zip(*draws.values(), strict=True)]
    merged = [merge_classes(data, own) for own in groups]
    for cuts in levels:
        agreeing = 0
        for (own, joined), (domain, cut) in product(zip(groups, merged, strict=True), cuts.items()):
            joins = joined[domain][0]
            coarse = by_size(joins.cut(min(len(cut), joins.leaves))[own[domain]])
            agreeing += np.sum(match_classes(coarse, cut.labels)[coarse] == cut.labels)
        yield bool(agreeing >= REPORTABLE * len(groups) * len(fit.partition))


def _distances(fine: Ints, draws: Sequence[tuple[Labels, Joins, Floats]]) -> Floats:
    from scipy.sparse import csr_array

    sizes = np.bincount(fine)
    total = np.zeros((len(sizes), len(sizes)))
    for classes, joins, costs in draws:
        cells = fine, joins.places[classes, 0]
        shares = csr_array((1 / sizes[fine], cells), (len(sizes), joins.leaves), np.float32)
        total += shares @ (shares @ joins.heights(costs)).T
    return total + total.T


def _typical(costs: Sequence[Floats], joins: int) -> Floats:
    """The median cost of each of the last joins. A draw with fewer classes has nothing to pay."""
    return np.median([np.append(np.zeros(joins), own)[len(own) :] for own in costs], axis=0)


def _confidence(fit: BlockPosterior, domain: str) -> Floats:
    bounds = np.cumsum([len(own) for own in fit.labels.values()])[:-1]
    return np.split(fit.confidence, bounds)[list(fit.labels).index(domain)]


def pack_trees(trees: Mapping[str, ClassTree]) -> dict[str, NDArray[Any]]:
    """Trees are stored, and not grown again, so that saved classes and their names never move."""
    arrays: dict[str, NDArray[Any]] = {}
    for number, tree in enumerate(trees.values()):
        parts = {
            "joins": tree.joins.pairs,
            "counts": np.array(tree.counts),
            "named": np.array(list(tree.names), np.int64),
            "names": np.array(list(tree.names.values()), str),
        }
        arrays |= {f"tree/{number}/{name}": array for name, array in parts.items()}
    return arrays


def stored_names(path: Path) -> list[str]:
    """The names of a saved fit's classes. None if there is no such fit."""
    opening = open_archive(path, FORMAT_VERSION, "a fit", with_chains=False)
    with suppress(InputError), opening as archive:
        keys = [key for key in archive.arrays if re.fullmatch(r"result/tree/\d+/names", key)]
        return [name for key in keys for name in archive.arrays[key].tolist()]
    return []


def unpack_trees(fit: BlockPosterior, arrays: Mapping[str, Ints]) -> dict[str, ClassTree]:
    """None are in a file of release 0.1.0."""
    if "tree/0/joins" not in arrays:
        return {}
    trees, draws = {}, _pooled_draws(fit, WITNESSES)
    for number, (domain, fine) in enumerate(fit.labels.items()):
        own = {
            key.split("/")[2]: arrays[key] for key in arrays if key.startswith(f"tree/{number}/")
        }
        trees[domain] = ClassTree(
            fine,
            _confidence(fit, domain),
            Joins(own["joins"]),
            tuple(own["counts"].tolist()),
            draws[domain],
            dict(zip(own["named"].tolist(), own["names"].tolist(), strict=True)),
        )
    return trees
