"""What one partition implies about each block: its counts, and its parameter's posterior."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.blockmodel.kernels.state import EXPOSURE, SUM
from irm.blockmodel.layout import Layout, lay_out
from irm.blockmodel.likelihoods.table import LIKELIHOODS
from irm.blockmodel.partition import Partition
from irm.blockmodel.terms import Model, Term
from irm.chains import Workers, map_seeded
from irm.relations.data import RelationalData

INTERVAL = (0.025, 0.975)
LINK_COLUMNS = ["probability", "low", "high", "links", "pairs"]
_HYPERPARAMETER_DRAWS = 40


def class_columns(arity: int) -> list[str]:
    return ["source_class", "target_class", *(f"class_{p + 1}" for p in range(2, arity))][:arity]


class BlockTables:
    """Always of the plain model, so that a block's probability is its density of links."""

    def __init__(self, data: RelationalData, model: Model, layout: Layout, classes: Any) -> None:
        self.data = data
        plain = replace(model, degree_corrected=False)
        if model.degree_corrected:
            layout = lay_out(data, plain)
        self.valued = self.linked = _settled(layout, classes)
        if any(relation.likelihood == "poisson" for relation in data.relations):
            as_links = [
                replace(r, likelihood="bernoulli") if r.likelihood == "poisson" else r
                for r in data.relations
            ]
            linked = lay_out(replace(data, relations=tuple(as_links)), Model(alpha=model.alpha))
            self.linked = _settled(linked, classes)

    def beta(self, relation: int) -> tuple[float, float]:
        """The Beta prior of a relation's blocks, as this partition suggests it."""
        origins = self.linked.layout.origins
        term = self.linked.state.terms[[origin.relation for origin in origins].index(relation)]
        return float(term["a"]), float(term["b"])

    def alpha(self, domain: str) -> float:
        return float(self.linked.state.domains["alpha"][list(self.data.domains).index(domain)])

    def table(self, self_links: bool) -> pd.DataFrame:
        """One row for each block, an undirected one once. Classes count from 1."""
        origins = self.valued.layout.origins
        chosen = [t for t, origin in enumerate(origins) if origin.is_self_link == self_links]
        arity = max([2, *(len(origins[t].pattern) for t in chosen)])
        columns = ["relation", *class_columns(2), *LINK_COLUMNS]
        if not chosen:
            return pd.DataFrame(columns=columns)
        parts = [self._rows(t, origins[t]) for t in chosen]
        table = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
        if list(table) != columns:
            table = table.reindex(columns=[*columns, *(c for c in table if c not in columns)])
        gappy = [name for name in [*class_columns(arity), "links"] if table[name].hasnans]
        return table.astype(dict.fromkeys(gappy, "Int64")) if gappy else table

    def _rows(self, t: int, origin: Term) -> pd.DataFrame:
        from scipy.special import betaincinv

        relation = self.data.relations[origin.relation]
        stats = self.linked.block_stats(t)
        blocks = np.indices(stats.shape[:-1]).reshape(len(origin.positions), -1)
        if origin.symmetric:
            blocks = blocks[:, blocks[0] <= blocks[1]]
        links, pairs = (
            np.rint(stats[tuple(blocks)][:, s]).astype(np.int64) for s in (SUM, EXPOSURE)
        )
        rows: dict[str, Any] = {"relation": relation.name}
        for name, first in zip(class_columns(len(origin.pattern)), origin.pattern, strict=True):
            rows[name] = blocks[origin.positions.index(first)] + 1
        if relation.likelihood == "normal":
            rows |= {**dict.fromkeys(LINK_COLUMNS, np.nan), "pairs": pairs}
        else:
            term = self.linked.state.terms[t]
            a, b = term["a"] + links, term["b"] + pairs - links
            low, high = (betaincinv(a, b, level) for level in INTERVAL)
            rows |= dict(zip(LINK_COLUMNS, (a / (a + b), low, high, links, pairs), strict=True))
        if relation.likelihood != "bernoulli":
            stats = self.valued.block_stats(t)[tuple(blocks)]
            means = _means(origin, self.valued.state.terms[t], stats)
            rows |= dict(zip(("mean", "mean_low", "mean_high"), means, strict=True))
        return pd.DataFrame(rows)


def _means(origin: Term, term: Any, stats: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    posterior = LIKELIHOODS[origin.kind].block_mean(term, stats.T)
    return [posterior.mean(), *map(posterior.ppf, INTERVAL)]


def _settled(layout: Layout, classes: NDArray[np.int64]) -> Partition:
    """With its hyperparameters at their posterior medians given these classes."""
    return map_seeded(_settle, [Partition(layout, classes)], 0, Workers(1))[0]


def _settle(partition: Partition, rng: np.random.Generator, pause: Callable[[], None]) -> Partition:
    terms, domains, draws = partition.state.terms, partition.state.domains, []
    for _ in range(2 * _HYPERPARAMETER_DRAWS):
        pause()
        partition.update_hyperparameters(rng)
        draws.append(np.concatenate([terms["a"], terms["b"], domains["alpha"]]))
    medians = np.median(draws[_HYPERPARAMETER_DRAWS:], axis=0)
    terms["a"], terms["b"], domains["alpha"] = np.split(medians, [len(terms), 2 * len(terms)])
    return partition
