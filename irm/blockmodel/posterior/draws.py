"""A block model's draws, and their label-free summaries."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.blocks import BlockTables
from irm.blockmodel.posterior.convergence import (
    STABLE,
    FitDiagnostics,
    agreement_of,
    classes_by_chain,
    stability_of,
)
from irm.blockmodel.posterior.representative import representative
from irm.blockmodel.sampler.convergence import DRIFTING, state_of
from irm.blockmodel.sampler.job import Job
from irm.chains import Run
from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.identity import id_index
from irm.relations.summary import summarize
from irm.tables.grid import text_of

MOST_COASSIGNED = 10_000


def draws_by_domain(job: Job, run: Run) -> list[list[NDArray[Any]]]:
    spans = job.layout.domains[["first_node", "stop_node"]].tolist()
    return [[draw["partition"][first:stop] for draw in run.draws] for first, stop in spans]


def represent(job: Job, run: Run) -> tuple[Ints, Floats]:
    """Each node's class and its probability, domain after domain."""
    found = map(
        partial(representative, job.data, run), job.layout.domains, draws_by_domain(job, run)
    )
    classes, probabilities = zip(*found, strict=True)
    return np.concatenate(classes), np.concatenate(probabilities)


@dataclass(frozen=True, eq=False, repr=False)
class BlockPosterior:
    job: Job
    run: Run
    #: The representative partition, from 0, and each node's probability of its class.
    partition: Ints
    confidence: Floats
    #: Whether these classes join those of the draws.
    _coarse: ClassVar[bool] = False

    @property
    def data(self) -> RelationalData:
        return self.job.data

    @property
    def seed(self) -> int:
        return self.job.plan.seed

    @cached_property
    def diagnostics(self) -> FitDiagnostics:
        stable = self.stability.loc[self.stability["stability"] >= STABLE, "size"]
        return FitDiagnostics(
            **vars(self.run.diagnostics),
            state=self.state,
            agreement=self.agreement,
            classes_by_chain=classes_by_chain(self.run),
            classes=len(self.stability),
            stable_classes=len(stable),
            stable_share=int(stable.sum()) / len(self.partition),
        )

    @property
    def converged(self) -> bool:
        return self.run.diagnostics.converged

    @property
    def state(self) -> str:
        """`converged`, `modes` (settled, but the chains differ) or `drifting`."""
        return state_of(self.run)

    @cached_property
    def agreement(self) -> float | None:
        """The adjusted Rand index between two halves of the chains; None with one chain."""
        return agreement_of(self.run, self.job.layout.domains[["first_node", "stop_node"]].tolist())

    @cached_property
    def stability(self) -> pd.DataFrame:
        """`domain, class, size, stability`: 1 for a class that every draw has just so."""
        parts = []
        for (domain, own), draws in zip(
            self.labels.items(), draws_by_domain(self.job, self.run), strict=True
        ):
            sizes, shares = np.bincount(own), stability_of(own, draws, self._coarse)
            columns = {"class": 1 + np.arange(len(sizes)), "size": sizes, "stability": shares}
            parts.append(pd.DataFrame({"domain": domain, **columns}))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def labels(self) -> dict[str, Ints]:
        """`partition`, by domain."""
        bounds = np.cumsum([len(nodes) for nodes in self.data.domains.values()])
        return dict(zip(self.data.domains, np.split(self.partition, bounds[:-1]), strict=True))

    @cached_property
    def classes(self) -> pd.DataFrame:
        """`domain, node, class, probability`. In each domain class 1 is the largest."""
        ids = np.concatenate([own.to_numpy(object) for own in self.data.ids.values()])
        texts = pd.api.types.infer_dtype(ids) == "string"
        return self.classes_by_name.assign(node=ids if texts else id_index(ids))

    @cached_property
    def classes_by_name(self) -> pd.DataFrame:
        """`classes` with each node as text, as files and pictures show it."""
        domains = self.data.domains
        sizes = [len(nodes) for nodes in domains.values()]
        return pd.DataFrame(
            {
                "domain": np.repeat(np.array(list(domains), object), sizes),
                "node": np.concatenate([nodes.to_numpy(object) for nodes in domains.values()]),
                "class": self.partition + 1,
                "probability": self.confidence,
            }
        )

    @cached_property
    def draws(self) -> dict[str, NDArray[Any]]:
        """Arrays with a row for each kept draw: `chain`, `sweep`, `partition` and the parameters.

        `partition` has a column for each row of `classes`. Its numbers hold within a draw only.
        """
        kept, chains = self.run.draws, self.run.chains
        return {
            "chain": np.repeat(range(len(chains)), [len(chain.draws) for chain in chains]),
            "sweep": np.array([sweep for chain in chains for sweep in chain.draws]),
            **{name: np.stack([draw[name] for draw in kept]) for name in kept[0]},
        }

    @cached_property
    def tables(self) -> BlockTables:
        return BlockTables(self.data, self.job.model, self.job.layout, self.partition)

    @cached_property
    def links(self) -> pd.DataFrame:
        """Each block's link probability and 95% interval, given the representative classes."""
        return self.tables.table(self_links=False)

    @cached_property
    def self_links(self) -> pd.DataFrame:
        """The same for each class's self-links, if the data has any."""
        return self.tables.table(self_links=True)

    @cached_property
    def class_counts(self) -> pd.DataFrame:
        """The posterior over the number of classes: `domain, classes, probability`."""
        rows = []
        for domain, draws in zip(
            self.data.domains, draws_by_domain(self.job, self.run), strict=True
        ):
            counts, seen = np.unique([int(draw.max()) + 1 for draw in draws], return_counts=True)
            rows += [(domain, k, n / len(draws)) for k, n in zip(counts, seen, strict=True)]
        return pd.DataFrame(rows, columns=["domain", "classes", "probability"])

    def domain_named(self, domain: str | None) -> str:
        if domain is not None and domain not in self.data.domains:
            raise InputError(f"There is no domain {domain!r}, only {', '.join(self.data.domains)}.")
        return next(iter(self.data.domains)) if domain is None else domain

    def coassignment(
        self, nodes: Iterable[Any] | None = None, domain: str | None = None
    ) -> pd.DataFrame:
        """The probability that two nodes share a class, for these nodes or a whole domain."""
        domain = self.domain_named(domain)
        known = self.data.domains[domain]
        names = (
            known if nodes is None else pd.Index([text_of(node) for node in nodes], dtype=object)
        )
        if len(names) > MOST_COASSIGNED:
            raise InputError(f"Co-assignment takes up to {MOST_COASSIGNED:,} nodes. Name some.")
        rows = known.get_indexer(names)
        if (rows < 0).any():
            raise InputError(f"There is no node {names[rows.argmin()]!r} in the fit.")
        draws = draws_by_domain(self.job, self.run)[list(self.data.domains).index(domain)]
        together = np.zeros((len(rows), len(rows)), np.uint32)
        for draw in draws:
            together += draw[rows][:, None] == draw[rows]
        ids = self.data.ids[domain][rows]
        return pd.DataFrame(together / len(draws), ids, ids)

    @property
    def advice(self) -> list[str]:
        if len(self.stability) == len(self.labels) and not self._coarse and self.state != DRIFTING:
            return ["The data shows no classes: one class describes all the nodes of a kind."]
        return []

    def describe(self) -> dict[str, Any]:
        """What `summary.json` says of the data, the settings and the result."""
        data, counts = summarize(self.data), self.class_counts
        return {
            "seed": self.seed,
            "settings": {**asdict(self.job.model), **asdict(self.job.plan)},
            "data": data,
            "converged": self.converged,
            "state": self.state,
            "agreement": self.agreement,
            "choice": self.job.choice and asdict(self.job.choice),
            "diagnostics": self.diagnostics.to_dict(),
            "moves": self.run.acceptance,
            "classes": {domain: int(own.max()) + 1 for domain, own in self.labels.items()},
            "stability": {
                domain: part["stability"].round(3).tolist()
                for domain, part in self.stability.groupby("domain", sort=False)
            },
            "class_count_posterior": {
                domain: dict(zip(part["classes"], part["probability"], strict=True))
                for domain, part in counts.groupby("domain", sort=False)
            },
            "alpha": dict(
                zip(self.labels, np.median([d["alpha"] for d in self.run.draws], 0), strict=True)
            ),
            "advice": self.advice,
        }
