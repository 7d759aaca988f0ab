"""What one partition implies about each block: its counts, and its parameter's posterior.

That posterior is a mixture over the hyperparameters, which few blocks leave very uncertain.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, cast

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record
from irm.blockmodel.model.layout import Layout, lay_out
from irm.blockmodel.model.likelihoods.common import Averaged
from irm.blockmodel.model.likelihoods.table import CONJUGATE
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.distinct import distinct_rows
from irm.blockmodel.posterior.hyperposterior import Hyperposterior, block_prior_given, typical_alpha
from irm.blockmodel.posterior.mixtures import Beta, quantile
from irm.blockmodel.posterior.weight_means import block_means
from irm.blockmodel.sampler.general.partition import Partition
from irm.relations.categories import chance_columns, scores_of
from irm.relations.data import Relation, RelationalData

INTERVAL = (0.025, 0.975)
LINK_COLUMNS = ["probability", "low", "high", "links", "pairs"]
MEAN_COLUMNS = ["mean", "mean_low", "mean_high"]


def class_columns(arity: int) -> list[str]:
    return ["source_class", "target_class", *(f"class_{p + 1}" for p in range(2, arity))][:arity]


class _Blocks:
    """One term's blocks, an undirected one once. Those with the same statistics share a row."""

    def __init__(self, partition: Partition, t: int) -> None:
        self.origin, self.term = partition.layout.origins[t], partition.layout.terms[t]
        stats = partition.block_stats(t)
        self.listed = np.ones(stats.shape[:-1], bool)
        if self.origin.symmetric:
            self.listed[np.tril_indices(len(stats), -1)] = False
        self.stats, self.rows = distinct_rows(stats[self.listed])

    @cached_property
    def prior(self) -> Hyperposterior:
        return block_prior_given(self.term, self.stats, np.bincount(self.rows).astype(np.float64))

    def counts(self, statistic: int) -> Any:
        return np.rint(self.stats[:, statistic]).astype(np.int64)[self.rows]

    def estimates(self, posterior: Callable[[Record, Floats], Any]) -> list[Floats]:
        """Each block's mean and interval, from its `posterior` given the hyperparameters."""
        terms, weights, stats = self.prior.terms, self.prior.weights, self.stats.T
        typical = self.term.copy()
        typical["a"], typical["b"] = self.prior.typical
        ends = [posterior(typical, stats).ppf(level) for level in INTERVAL]
        if len(weights) > 1:
            ends = [
                quantile(lambda rows: posterior(terms, stats[:, rows]), weights, level, guess)
                for level, guess in zip(INTERVAL, ends, strict=True)
            ]
        means = weights @ posterior(terms, stats).mean()
        if posterior is not _link_probability:
            # With no cell to bound it, the mean would come from the far tail of the prior.
            means = np.where(stats[EXPOSURE] > 0, means, posterior(typical, stats).mean())
        return [column[self.rows] for column in (means, *ends)]

    def chances(self) -> Floats:
        """By block, each category's probability."""
        forecast, terms = CONJUGATE[self.origin.kind].forecast, self.prior.terms[:, 0]
        each: Any = (forecast(self.origin, own, self.stats.T, 1.0, None).chances for own in terms)
        return sum(map(np.multiply, self.prior.weights, each), np.zeros(1))[self.rows]


def _category_columns(relation: Relation, blocks: _Blocks) -> dict[str, Any]:
    chances = blocks.chances()
    if not relation.holds.ordered:
        return chance_columns(relation, chances)
    scores = scores_of(relation)
    mean, cells = chances @ scores, blocks.counts(EXPOSURE) + sum(blocks.prior.typical)
    error = np.sqrt(np.maximum(chances @ scores**2 - mean**2, 0.0) / (cells + 1))
    ends = (mean + NormalDist().inv_cdf(level) * error for level in INTERVAL)
    means = mean, *(np.clip(end, scores.min(), scores.max()) for end in ends)
    return dict(zip(MEAN_COLUMNS, means, strict=True)) | chance_columns(relation, chances)


def _blocks_of(layout: Layout, classes: Any) -> list[_Blocks]:
    partition = Partition(layout, classes)
    return [_Blocks(partition, t) for t in range(len(layout.terms))]


def _link_probability(term: Record, stats: Floats) -> Beta:
    return Beta(term["a"] + stats[SUM], term["b"] + (stats[EXPOSURE] - stats[SUM]))


class BlockTables:
    """Always of the plain model, so that a block's probability is its density of links."""

    def __init__(self, data: RelationalData, model: Model, layout: Layout, classes: Any) -> None:
        self.data, self.domains, self.classes = data, layout.domains, classes
        self.plain = replace(model, degree_corrected=False)
        if not all(relation.holds.binary for relation in data.relations):
            as_links = tuple(
                replace(r, likelihood="bernoulli", categories=()) for r in data.relations
            )
            counted = any(relation.holds.counts for relation in data.relations)
            of_links = Model(alpha=model.alpha, beta=None if counted else model.beta)
            layout = lay_out(replace(data, relations=as_links), of_links)
        elif model.degree_corrected:
            layout = lay_out(data, self.plain)
        self.linked = _blocks_of(layout, classes)

    @cached_property
    def _exact_blocks(self) -> list[_Blocks]:
        """Ratings are counted as categories, so that the table shows what the cells hold."""
        counted = tuple(
            replace(own, likelihood="categorical") if own.holds.categories else own
            for own in self.data.relations
        )
        layout = lay_out(replace(self.data, relations=counted), replace(self.plain, robust=False))
        return _blocks_of(layout, self.classes)

    @cached_property
    def _robust_means(self) -> dict[Any, Floats]:
        return block_means(
            lay_out(self.data, replace(self.plain, rounded=False)), self.classes, INTERVAL
        )

    def beta(self, relation: int) -> tuple[float, float]:
        """The Beta prior of a relation's blocks, as this partition suggests it."""
        a, b = next(own for own in self.linked if own.origin.relation == relation).prior.typical
        return float(a), float(b)

    def alpha(self, domain: str) -> float:
        record = self.domains[list(self.data.domains).index(domain)]
        own = self.classes[record["first_node"] : record["stop_node"]]
        return typical_alpha(record, int(own.max()) + 1)

    def table(self, self_links: bool) -> pd.DataFrame:
        """One row for each block, an undirected one once. Classes count from 1."""
        origins = [blocks.origin for blocks in self.linked]
        chosen = [t for t, origin in enumerate(origins) if origin.is_self_link == self_links]
        arity = max([2, *(len(origins[t].pattern) for t in chosen)])
        columns = ["relation", *class_columns(2), *LINK_COLUMNS]
        if not chosen:
            return pd.DataFrame(columns=columns)
        parts = [self._rows(t) for t in chosen]
        table = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
        if list(table) != columns:
            table = table.reindex(columns=[*columns, *(c for c in table if c not in columns)])
        gappy = [name for name in [*class_columns(arity), "links"] if table[name].hasnans]
        return table.astype(dict.fromkeys(gappy, "Int64")) if gappy else table

    def _rows(self, t: int) -> pd.DataFrame:
        linked = self.linked[t]
        origin, classes = linked.origin, np.nonzero(linked.listed)
        relation = self.data.relations[origin.relation]
        rows: dict[str, Any] = {"relation": relation.name}
        for name, first in zip(class_columns(len(origin.pattern)), origin.pattern, strict=True):
            rows[name] = classes[origin.positions.index(first)] + 1
        if not relation.holds.links:
            rows |= {**dict.fromkeys(LINK_COLUMNS, np.nan), "pairs": linked.counts(EXPOSURE)}
        else:
            columns = [*linked.estimates(_link_probability), *map(linked.counts, (SUM, EXPOSURE))]
            rows |= dict(zip(LINK_COLUMNS, columns, strict=True))
        if relation.holds.categories:
            rows |= _category_columns(relation, self._exact_blocks[t])
        elif self.plain.is_robust(relation.likelihood):
            rows |= zip(MEAN_COLUMNS, self._robust_means[origin.key][:, linked.listed], strict=True)
        elif not relation.holds.binary:
            valued = self._exact_blocks[t]
            means = valued.estimates(cast(Averaged, CONJUGATE[valued.origin.kind]).block_mean)
            rows |= zip(MEAN_COLUMNS, means, strict=True)
        return pd.DataFrame(rows, copy=False)
