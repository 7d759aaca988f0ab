"""Sums that need no sampling: over all partitions of a few nodes, and the null model."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SQUARES, SUM
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.terms import Term
from irm.blockmodel.posterior.distinct import distinct_rows
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.selection.evidence.quadrature import log_partition_prior, log_term_marginals
from irm.probability.restaurant import log_class

#: Nine nodes in one domain have 21,147.
MOST_PARTITIONS = 25_000


def _partitions(nodes: int) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = [(0,)]
    for _ in range(nodes - 1):
        found = [(*classes, k) for classes in found for k in range(max(classes) + 2)]
    return found


def is_enumerable(layout: Layout) -> bool:
    sizes = layout.sizes
    return max(sizes) <= 9 and math.prod(len(_partitions(n)) for n in sizes) <= MOST_PARTITIONS


def exact_log_marginal(layout: Layout, pause: Callable[[], None]) -> float:
    every = list(itertools.product(*map(_partitions, layout.sizes)))
    partition = Partition(layout, np.zeros(layout.nodes))
    blocks: list[list[Floats]] = [[] for _ in layout.terms]
    counts, logs = [], np.zeros(len(every))
    for number, classes in enumerate(every):
        pause()
        partition.assign(np.concatenate(classes))
        counts.append(partition.counts)
        logs[number] = _log_classes(partition)
        for t, found in enumerate(blocks):
            stats = partition.block_stats(t)
            found.append(stats[stats[..., EXPOSURE] > 0])
    for domain, own in zip(layout.domains, np.transpose(counts), strict=True):
        logs += log_partition_prior(domain, own)
    for term, found in zip(layout.terms, blocks, strict=True):
        stats, which = distinct_rows(np.concatenate(found).round(12))
        starts = np.cumsum([0, *map(len, found)])
        uses = csr_array((np.ones(len(which)), which, starts), (len(every), len(stats)))
        logs += log_term_marginals(term, stats, uses)
    return float(logsumexp(logs)) + layout.constant


def log_joint(partition: Partition) -> float:
    """Of the data and this one partition, with the hyperparameters integrated out."""
    layout = partition.layout
    total = layout.constant + _log_classes(partition)
    for domain, count in zip(layout.domains, partition.counts, strict=True):
        total += float(log_partition_prior(domain, np.array([count]))[0])
    for t, term in enumerate(layout.terms):
        stats, which = distinct_rows(partition.block_stats(t).reshape(-1, term["statistics"]))
        total += float(log_term_marginals(term, stats, csr_array(np.bincount(which)[None]))[0])
    return total


def _log_classes(partition: Partition) -> float:
    sizes = partition.state.sizes
    return sum(map(log_class, sizes[sizes > 0].tolist()))


def null_log_marginal(layout: Layout, terms: list[Term]) -> float:
    """Each cell is a block of its own, observed once in each network that holds it."""
    total = layout.constant
    for record, term in zip(layout.terms, terms, strict=True):
        stored, layers_alone = _stored_cells(term)
        stats, which = distinct_rows(stored)
        bare = _cells_by_observations(term)
        bare.subtract(dict(zip(*np.unique(layers_alone, return_counts=True), strict=True)))
        stats = np.vstack(
            [stats, *(observations * np.eye(1, term.statistics) for observations in bare)]
        )
        counts = np.append(np.bincount(which), list(bare.values())).astype(np.float64)
        total += float(log_term_marginals(record, stats, csr_array(counts[None]))[0])
    return total


def _stored_cells(term: Term) -> tuple[Floats, Floats]:
    """The statistics of each cell that some list holds, and the layers' part of its exposure."""
    lists = term.cells, term.missing, term.listed
    cells, which = distinct_rows(np.concatenate(lists))
    valued, missing, listed = np.split(which, np.cumsum([len(part) for part in lists[:2]]))
    layers = np.zeros(len(cells))
    for masks, copies in term.layers:
        layers += copies * np.prod([masks[d][cells[:, p]] for p, d in enumerate(term.domains)], 0)

    def tally(rows: np.ndarray, amounts: Floats | None = None) -> Floats:
        return np.bincount(rows, amounts, len(cells)).astype(np.float64)

    stats = np.zeros((len(cells), term.statistics))
    stats[:, EXPOSURE] = layers + tally(listed) - tally(missing)
    amounts = np.ones(len(valued)) if term.values is None else term.values
    entries: Any = valued, SUM if term.adds_to is None else term.adds_to
    np.add.at(stats, entries, amounts)
    if term.squared:
        stats[:, SQUARES] = tally(valued, amounts**2)
    return stats, layers


def _cells_by_observations(term: Term) -> Counter[float]:
    """How many cells the layers observe once, twice and so on."""
    if not term.layers:
        return Counter()
    # Nodes that the same layers hold are alike. A set of layers is an integer's bits.
    alike: dict[int, Counter[int]] = {}
    for d in set(term.domains):
        held = np.packbits([masks[d] for masks, _ in term.layers], axis=0, bitorder="little")
        alike[d] = Counter(int.from_bytes(column.tobytes(), "little") for column in held.T)
    cells: Counter[float] = Counter()
    for groups in itertools.product(*(alike[d] for d in term.domains)):
        chosen = list(zip(term.domains, groups, strict=True))
        ways = math.prod(alike[d][g] - chosen[:p].count((d, g)) for p, (d, g) in enumerate(chosen))
        shared = (all(g >> layer & 1 for g in groups) for layer in range(len(term.layers)))
        observations = sum(n for (_, n), holds in zip(term.layers, shared, strict=True) if holds)
        cells[observations] += ways / (2 if term.symmetric else 1)  # type: ignore[assignment]
    return cells
