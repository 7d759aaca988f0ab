"""The fitted block model that a user holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from irm.api.blockmodel.next_tests import next_tests
from irm.blockmodel import placing
from irm.blockmodel.agreement import agreement
from irm.blockmodel.consensus import spaced
from irm.blockmodel.job import FORMAT_VERSION, Stored
from irm.blockmodel.layout import lay_out
from irm.blockmodel.posterior import BlockPosterior, draws_by_domain
from irm.blockmodel.predictive import Query, predict
from irm.chains import Workers, map_seeded
from irm.chains.archive import Archive, clear_checkpoint, set_aside
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import json_text, saving, saving_file, write_csv, write_text
from irm.relations.export import to_networkx, write_graphml
from irm.relations.queries.labels import read_labels
from irm.relations.queries.newcomers import read_new_nodes
from irm.relations.queries.pairs import read_pairs
from irm.remarks import remark
from irm.report.fit_text import fit_text
from irm.schemas.from_fit import schema_of, schema_relations
from irm.schemas.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIT_FILE = "fit.npz"
RESULT_FILES = (
    *(FIT_FILE, "classes.csv", "links.csv", "self_links.csv"),
    *("schema.toml", "summary.json", "report.html"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(BlockPosterior):
    """Made by `irm.fit`, `irm.load` and `irm.resume`."""

    clock: CpuClock
    versions: dict[str, str]

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        made = {"versions": self.versions, "cpu_seconds": self.clock.with_chains(self.run)}
        return {"format": FORMAT_VERSION, **self.describe(), **made}

    def predict(self, pairs: Any, relation: str | None = None) -> pd.DataFrame:
        """The rows of `pairs`, with each link's probability averaged over draws.

        For counts and real values, `probability` is of a value above zero, and `mean` follows.
        """
        asked, relations = read_pairs(pairs, self.data, relation), self.data.relations
        numbers = np.unique(asked.relations).tolist()
        queries = [
            Query(r, asked.cells[asked.relations == r, : len(relations[r].domains)])
            for r in numbers
        ]
        probability, mean = np.zeros((2, len(asked.frame)))
        answers = predict(self.data, self.job.layout, self.run.draws, queries)
        for number, answer in zip(numbers, answers, strict=True):
            rows = asked.relations == number
            probability[rows], mean[rows] = answer.probability, answer.mean
        added = {"probability": probability}
        if any(relations[number].likelihood != "bernoulli" for number in numbers):
            added["mean"] = mean
        taken = {name: f"given_{name}" for name in added}
        return asked.frame.rename(columns=taken).assign(**added)

    def next_tests(self, pairs: Any = None, relation: str | None = None) -> pd.DataFrame:
        """The untested pairs, or `pairs`, by what an outcome would tell about the classes.

        `bits` is the expected information. The best test comes first.
        """
        return next_tests(self, pairs, relation)

    def place(
        self, links: Any, relation: str | None = None, *, seed: int | None = None, **reading: Any
    ) -> pd.DataFrame:
        """The most probable class of each new node that `links` names, without refitting.

        `outside` is the probability that it is in none of the fit's classes. The seed is by
        default the fit's.
        """
        data = read_new_nodes(links, self.data, relation, **reading)
        remark(data.description)
        draws = spaced(list(zip(*draws_by_domain(self.job, self.run), strict=True)), placing.DRAWS)
        task = partial(placing.place, lay_out(data, self.job.model), list(self.labels.values()))
        shares = map_seeded(task, [draws], self.seed if seed is None else seed, Workers(1))[0]
        parts = [
            pd.DataFrame(
                {
                    "domain": domain,
                    "node": nodes[len(nodes) - len(share) :],
                    "class": share[:, :-1].argmax(axis=1) + 1,
                    "probability": share[:, :-1].max(axis=1),
                    "outside": share[:, -1],
                }
            )
            for (domain, nodes), share in zip(data.ids.items(), shares, strict=True)
            if len(share)
        ]
        return pd.concat(parts, ignore_index=True)

    def crosstab(
        self, labels: Any, domain: str | None = None, column: str | None = None
    ) -> pd.DataFrame:
        """How many nodes of each class have each known label. Unlabelled nodes are left out."""
        domains = self.data.domains if domain is None else [self.domain_named(domain)]
        known = read_labels(labels, column, (n for d in domains for n in self.data.domains[d]))
        domain = max(domains, key=lambda d: self.data.domains[d].isin(known.index).sum())
        found = known.reindex(self.data.domains[domain]).to_numpy(object)
        if pd.isna(found).all():
            raise InputError("The labels name none of the fit's nodes.")
        return pd.crosstab(self.labels[domain] + 1, found, rownames=["class"], colnames=["label"])

    def compare(
        self, labels: Any, domain: str | None = None, column: str | None = None
    ) -> dict[str, float]:
        """Agreement with known labels: a file, a DataFrame, a Series or a mapping by node."""
        shared = self.crosstab(labels, domain, column).to_numpy()
        sizes = {"nodes": int(shared.sum()), "classes": len(shared), "labels": shared.shape[1]}
        return {**agreement(shared), **sizes}

    def to_schema(
        self, relation: str | Sequence[str] | None = None, name: str = "learned"
    ) -> Schema:
        """The classes and class graph of one relation, or of several pooled (by default, all)."""
        return schema_of(self, relation, name)

    def to_networkx(self) -> Any:
        """The network with its ids and attributes, and each node's `class` and `probability`."""
        return to_networkx(self.data, self.classes_by_name)

    def to_graphml(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        with saving_file(path, "export", overwrite) as draft:
            write_graphml(draft, self.data, self.classes_by_name)

    def plot(self, kind: str = "overview", relations: Sequence[str] | None = None) -> "Figure":
        """One of overview, graph, matrix, traces and counts."""
        from irm.plots.fit import plot_fit

        return plot_fit(self, kind, relations)

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the results. Only an unedited fit is replaced, unless `overwrite` insists."""
        folder, archive, finished = Path(folder), self._archive(), not self.run.interrupted
        if not finished and set_aside(folder, RESULT_FILES, archive, overwrite):
            return
        with saving(folder, "fit", overwrite, finished) as draft:
            with self.clock.phase("write"):
                schema = self._default_schema()
                write_csv(draft / "classes.csv", self.classes_by_name)
                write_csv(draft / "links.csv", self.links)
                if len(self.self_links):
                    write_csv(draft / "self_links.csv", self.self_links)
                if schema is not None:
                    write_text(draft / "schema.toml", schema.to_toml())
                if report:
                    from irm.report.fit import fit_page

                    write_text(draft / "report.html", fit_page(self, schema))
                archive.write(draft / FIT_FILE)
            write_text(draft / "summary.json", json_text(self.summary))
        clear_checkpoint(folder, archive)

    def _archive(self) -> Archive:
        facts = {
            "interrupted": self.run.interrupted,
            "seconds": self.clock.seconds,
            "versions": self.versions,
        }
        arrays = {"partition": self.partition, "confidence": self.confidence}
        return Stored(self.job, self.run.chains, facts, arrays).to_archive()

    def _default_schema(self) -> Schema | None:
        return self.to_schema() if schema_relations(self.data) else None

    def __repr__(self) -> str:
        return fit_text(self)

    def _repr_html_(self) -> str:
        from irm.report.fit import fit_fragment

        return fit_fragment(self)
