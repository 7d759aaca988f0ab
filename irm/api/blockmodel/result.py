"""The fitted block model that a user holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from irm.api.blockmodel.comparing import known_labels
from irm.api.blockmodel.next_tests import next_tests
from irm.api.keywords import suggesting_methods
from irm.arrays import Floats
from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.posterior import placing
from irm.blockmodel.posterior.agreement import agreement
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.draws import draws_by_domain
from irm.blockmodel.posterior.predictive import Query, predict
from irm.blockmodel.posterior.tree.naming import commonest_values, with_names
from irm.blockmodel.posterior.tree.pooling import pack_trees
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.sampler.job import FORMAT_VERSION, Stored
from irm.chains import Workers, map_seeded
from irm.chains.archive import Archive, clear_checkpoint, set_aside
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import json_text, saving, saving_file, write_csv, write_csv_parts, write_text
from irm.relations.attributes import attribute_named
from irm.relations.data import RelationalData
from irm.relations.export import to_networkx, write_graphml
from irm.relations.listing import some
from irm.relations.queries.newcomers import read_new_nodes
from irm.relations.queries.pairs import read_pairs
from irm.remarks import remark
from irm.report.fit_text import fit_text
from irm.schemas.from_fit import schema_of, schema_relations
from irm.schemas.schema import Schema

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIT_FILE = "fit.npz"
RESULT_FILES = (
    *(FIT_FILE, "classes.csv", "levels.csv", "links.csv", "self_links.csv"),
    *("schema.toml", "summary.json", "report.html"),
)


@suggesting_methods
@dataclass(frozen=True, eq=False, repr=False)
class Fit(TreePosterior):
    """Made by `irm.fit`, `irm.load` and `irm.resume`."""

    clock: CpuClock
    versions: dict[str, str]
    _command: ClassVar[str] = "fit"

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        made = {"versions": self.versions, "cpu_seconds": self.clock.with_chains(self.run)}
        return {"format": FORMAT_VERSION, **self.describe(), **made}

    def predict(self, pairs: Any, relation: str | None = None, new: Any = ()) -> pd.DataFrame:
        """The rows of `pairs`, with each link's probability averaged over draws.

        For counts and real values, `probability` is of a value above zero, and `mean` follows.
        A node that the fit has not seen gets its class from the prior. A name that looks like a
        slip for a known one is refused, unless `new` lists it.
        """
        asked, relations = read_pairs(pairs, self.data, relation, new or ()), self.data.relations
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
        shares = self._placed(data, self.seed if seed is None else seed)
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

    def _placed(self, data: RelationalData, seed: int) -> list[Floats]:
        draws = spaced(list(zip(*draws_by_domain(self.job, self.run), strict=True)), placing.DRAWS)
        task = partial(placing.place, lay_out(data, self.job.model), list(self.labels.values()))
        return map_seeded(task, [draws], seed, Workers(1))[0]

    def coarsen(
        self,
        classes: int | Mapping[str, int] | None = None,
        *,
        level: int | None = None,
        domain: str | None = None,
    ) -> "Fit":
        """This fit with its classes joined into so many, or into those of a `level`.

        A number applies to each domain that has more, or to `domain` alone. A mapping gives each
        domain its own. With neither, it is the level that the summary opens on.
        """
        own = {name: tree.counts[0] for name, tree in self.trees.items()}
        chosen = list(own) if domain is None else [self.domain_named(domain)]
        if classes is None:
            return Coarse.of(self, own | {d: len(self.cuts(level)[d]) for d in chosen})
        if level is not None:
            raise InputError("Give either a number of classes or a level.")
        asked = dict(classes) if isinstance(classes, Mapping) else dict.fromkeys(chosen, classes)
        for name, count in asked.items():
            each = [self.domain_named(name)] if isinstance(classes, Mapping) else chosen
            most = max(own[d] for d in each)
            if not (isinstance(count, Integral) and 1 <= count <= most):
                raise InputError(f"classes must be from 1 to the fit's own {most}, not {count!r}.")
        return Coarse.of(self, own | {d: min(int(count), own[d]) for d, count in asked.items()})

    def name_classes(
        self, names: Mapping[Any, str] | str, *, level: int | None = None, domain: str | None = None
    ) -> "Fit":
        """This fit with names for its classes: by number, or after an attribute's commonest value.

        The names go into the tables, the schema and the pictures, and are saved.
        """
        if not isinstance(names, Mapping | str):
            raise InputError("Give names by class, as in {1: 'plants'}, or an attribute's name.")
        known = attribute_named(self.data, names) if isinstance(names, str) else {}
        domains = [self.domain_named(domain)] if domain else list(known or self.trees)
        if len(domains) > 1:
            raise InputError(f"Say which domain's classes are meant: {some(domains)}.")
        domain, tree = domains[0], self.trees[domains[0]]
        if level is None and tree.opening > 1:
            raise InputError(
                f"Say which level's classes are meant: the summary shows level {tree.opening}, "
                "and classes.csv level 1."
            )
        cut = self.cuts(level)[domain]
        if isinstance(names, str):
            if domain not in known:
                raise InputError(f"The nodes of {domain!r} have no attribute {names!r}.")
            names = commonest_values(cut, known[domain])
        return self._with_names(domain, with_names(cut, names).names)

    def _with_names(self, domain: str, names: Mapping[int, str]) -> "Fit":
        named = replace(self.trees[domain], names=names)
        return replace(self, known_trees=self.trees | {domain: named})

    def crosstab(
        self, labels: Any, domain: str | None = None, column: str | None = None, *, level: int = 1
    ) -> pd.DataFrame:
        """How many nodes of each class have each known label. Unlabelled nodes are left out."""
        domain, found = known_labels(self, labels, domain, column, level)
        classes = self.labels[domain] if level == 1 else self.cuts(level)[domain].labels
        return pd.crosstab(classes + 1, found, rownames=["class"], colnames=["label"])

    def compare(
        self, labels: Any, domain: str | None = None, column: str | None = None, *, level: int = 1
    ) -> dict[str, float]:
        """Agreement with known labels, adjusted mutual information first.

        `labels` is an attribute's name, a list in the order of `classes`, a mapping or Series by
        node, a table, a file, or another fit, which is taken at the same level.
        """
        shared = self.crosstab(labels, domain, column, level=level).to_numpy()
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

    def plot(
        self,
        kind: str = "overview",
        relations: Sequence[str] | None = None,
        *,
        level: int | None = None,
        color: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """One of overview, graph, matrix, network, traces and counts, in `ax` if one is given.

        The level is by default the one that the summary opens on. `color` names an attribute
        by which to colour the network.
        """
        from irm.plots.fit import plot_fit

        return plot_fit(self, kind, relations, level, color, ax)

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the results. Only an unedited fit is replaced, unless `overwrite` insists."""
        with self.clock.phase("write"):
            archive = self._archive()
        folder, finished = Path(folder), not self.run.interrupted
        if not finished and set_aside(folder, RESULT_FILES, archive, overwrite):
            return
        with saving(folder, self._command, overwrite, finished) as draft:
            with self.clock.phase("write"):
                schema = self._default_schema()
                write_csv(draft / "classes.csv", self.classes_by_name)
                write_csv_parts(draft / "levels.csv", self.level_tables(self.data.domains))
                write_csv(draft / "links.csv", self.links)
                if len(self.self_links):
                    write_csv(draft / "self_links.csv", self.self_links)
                if schema is not None:
                    write_text(draft / "schema.toml", schema.to_toml())
                if report:
                    from irm.report.fit import fit_page

                    write_text(draft / "report.html", fit_page(self))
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
        arrays |= pack_trees(self.trees)
        return Stored(self.job, self.run.chains, facts, arrays).to_archive()

    def _default_schema(self) -> Schema | None:
        return self.to_schema() if schema_relations(self.data) else None

    def __repr__(self) -> str:
        return fit_text(self)

    def _repr_html_(self) -> str:
        from irm.report.fit import fit_fragment

        return fit_fragment(self)


@dataclass(frozen=True, eq=False, repr=False)
class Coarse(Fit):
    """A fit seen at a cut of its tree. The draws, and so the predictions, are the fit's own."""

    source: Fit
    _command: ClassVar[str] = "coarsen"
    _coarse: ClassVar[bool] = True

    @classmethod
    def of(cls, fit: Fit, counts: Mapping[str, int]) -> "Coarse":
        source = fit.source if isinstance(fit, Coarse) else fit
        cuts = [tree.cut(counts[domain]) for domain, tree in source.trees.items()]
        return cls(
            source.job,
            source.run,
            np.concatenate([cut.labels for cut in cuts]),
            np.concatenate([cut.probability for cut in cuts]),
            source.clock,
            source.versions,
            source,
            known_trees={d: tree.above(counts[d]) for d, tree in source.trees.items()},
        )

    @property
    def _counts(self) -> dict[str, int]:
        return {domain: tree.counts[0] for domain, tree in self.trees.items()}

    def describe(self) -> dict[str, Any]:
        joined = {domain: tree.joins.leaves for domain, tree in self.trees.items()}
        return {**super().describe(), "coarsened_from": joined}

    def _placed(self, data: RelationalData, seed: int) -> list[Floats]:
        joined = []
        for tree, shares in zip(self.trees.values(), self.source._placed(data, seed), strict=True):
            count = tree.counts[0]
            holder = np.append(tree.cut(count).holders, count)  # the last is for no class at all
            joined.append(shares @ np.eye(count + 1)[holder])
        return joined

    def _with_names(self, domain: str, names: Mapping[int, str]) -> Fit:
        return Coarse.of(self.source._with_names(domain, names), self._counts)

    def _archive(self) -> Archive:
        archive = self.source._archive()
        archive.header["facts"]["coarsened"] = self._counts
        return archive
