"""The fitted block model that a user holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.api.blockmodel import placing
from irm.api.blockmodel.comparing import known_labels
from irm.api.blockmodel.files import FIT_FILE, RESULT_FILES, check_names_stay, write_tables
from irm.api.blockmodel.levels import asked_counts, asked_names
from irm.api.blockmodel.predicting import next_tests, predictions
from irm.arrays import Floats
from irm.blockmodel.model.layout import Layout, lay_out
from irm.blockmodel.posterior.agreement import agreement
from irm.blockmodel.posterior.convergence import FitDiagnostics
from irm.blockmodel.posterior.draws import represent
from irm.blockmodel.posterior.tree.class_tree import ClassTree
from irm.blockmodel.posterior.tree.pooling import pack_trees
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.views import ViewPosterior
from irm.blockmodel.sampler.job import FORMAT_VERSION, Stored, read_stored
from irm.chains.archive import CHECKPOINT_FILE, Archive, has_passed, set_aside
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import json_text, saving, saving_file, write_text
from irm.relations.data import RelationalData
from irm.relations.export import to_networkx, write_graphml
from irm.relations.identity import id_index
from irm.relations.listing import some
from irm.relations.queries.newcomers import read_unlinked_nodes
from irm.relations.queries.pairs import read_pairs
from irm.report.fit_text import fit_text
from irm.report.views_text import views_facts
from irm.schemas.from_fit import schema_of
from irm.schemas.schema import Schema
from irm.screen import ShortRepr

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from irm.report.views import ViewsReport

Value = TypeVar("Value")


class NotFitted(InputError, AttributeError):
    """A table that only another kind of fit has."""


class _FromPosterior(Generic[Value]):
    """Shows the posterior's attribute of the same name, with its docstring."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.__doc__ = name, getattr(TreePosterior, name).__doc__

    def __get__(self, fit: "Fit | None", owner: type) -> Value:
        return self if fit is None else getattr(fit._posterior, self.name)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Fit(ShortRepr):
    """Made by `irm.fit`, `irm.load` and `irm.resume`."""

    _posterior: TreePosterior
    _clock: CpuClock
    _versions: dict[str, str]
    #: The names that its classes had before they were last named.
    _former_names: frozenset[str] = field(default=frozenset(), kw_only=True)
    #: With views or attributes, all the draws. `_posterior` is then that of the first view.
    _sorted: ViewPosterior | None = field(default=None, kw_only=True)
    _command: ClassVar[str] = "fit"

    seed = _FromPosterior[int]()
    classes = _FromPosterior[pd.DataFrame]()
    levels = _FromPosterior[pd.DataFrame]()
    links = _FromPosterior[pd.DataFrame]()
    self_links = _FromPosterior[pd.DataFrame]()
    class_counts = _FromPosterior[pd.DataFrame]()
    stability = _FromPosterior[pd.DataFrame]()
    draws = _FromPosterior[dict[str, NDArray[Any]]]()
    diagnostics = _FromPosterior[FitDiagnostics]()
    converged = _FromPosterior[bool]()
    state = _FromPosterior[str]()
    agreement = _FromPosterior[float | None]()

    @property
    def _all(self) -> TreePosterior | ViewPosterior:
        """Its job and run are those that were sampled."""
        return self._sorted or self._posterior

    @property
    def data(self) -> RelationalData:
        return self._all.job.data

    @property
    def views(self) -> pd.DataFrame:
        """`relation, view, probability`, with a row for each relation, column and attribute."""
        return self._with_views.views

    @property
    def view_classes(self) -> pd.DataFrame:
        """`view, domain, node, class, probability`. Those of view 1 are `classes`."""
        table = self._with_views.view_classes
        ids = [
            self.data.ids[str(domain)].to_numpy(object)
            for (_, domain), _ in table.groupby(["view", "domain"], sort=False)
        ]
        return table.assign(node=id_index(np.concatenate(ids)))

    @property
    def attributes(self) -> pd.DataFrame:
        """`domain, attribute, probability, explained, homophily`: whether each informs the classes,
        the share of it that they explain, and how much more often like nodes link beyond that."""
        if self._sorted is None:
            raise NotFitted("This fit used no attributes. Fit with use_attributes=True.")
        return self._sorted.attributes

    @property
    def _with_views(self) -> ViewPosterior:
        if self._sorted is None or not self._sorted.has_views:
            raise NotFitted("This fit has one partition. Fit with views=True.")
        return self._sorted

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        made = {
            "versions": self._versions,
            "cpu_seconds": self._clock.with_chains(self._posterior.run),
        }
        sorting = self._sorted.describe() if self._sorted else {}
        return {"format": FORMAT_VERSION, **self._posterior.describe(), **sorting, **made}

    def members(self, most: int = 8, level: int | None = 1) -> pd.DataFrame:
        """A row for each class: its size, mean probability, surest members and stability.

        `name` and `traits`, the attributes that set it apart, follow if any class has them.
        """
        return self._posterior.members(most, level)

    def coassignment(
        self, nodes: Iterable[Any] | None = None, domain: str | None = None
    ) -> pd.DataFrame:
        """The probability that two nodes share a class, for these nodes or a whole domain."""
        return self._posterior.coassignment(nodes, domain)

    def predict(
        self, pairs: Any, relation: str | None = None, new: Any = (), *, nodes: Any = None
    ) -> pd.DataFrame:
        """The rows of `pairs`, with each link's probability averaged over draws.

        For counts and real values, `probability` is of a value above zero, and `mean` follows.
        For categories and ratings it is of the likeliest `category`, and `probability_NAME` follows
        for each.
        A node that the fit has not seen gets its class from the prior. A name that looks like a
        slip for a known one is refused, unless `new` lists it. `nodes` is a table of new nodes'
        attributes, for a fit that used them.
        """
        data, newcomers = self.data, None
        if nodes is not None:
            data = read_unlinked_nodes(nodes, data)
            placing.check_attributes(data, self._used_attributes)
            newcomers = placing.newcomers_of(self.data, data)
        asked = read_pairs(pairs, data, relation, new or ())
        return predictions(self._all.job, self._all.run, asked, newcomers)

    @property
    def _used_attributes(self) -> list[str]:
        return [tree.name for tree in self._sorted.units.trees] if self._sorted else []

    def next_tests(self, pairs: Any = None, relation: str | None = None) -> pd.DataFrame:
        """The untested pairs, or `pairs`, by what an outcome would tell about the classes.

        `bits` is the expected information. The best test comes first.
        """
        return next_tests(self._all.job, self._all.run, pairs, relation)

    def place(
        self,
        links: Any = None,
        relation: str | None = None,
        *,
        view: int | None = None,
        seed: int | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """The most probable class of each new node that `links` names, without refitting.

        `outside` is the probability that it is in none of the fit's classes. The seed is by
        default the fit's. If it used attributes, `nodes=` gives theirs, and those alone place a
        node that `links` does not name. Of several views, `view` says whose classes are meant.
        By default it is the first, and links that all belong to others are refused.
        """
        if view is not None:
            views = int(self.views["view"].max())
            if not (isinstance(view, Integral) and 1 <= view <= views):
                raise InputError(f"view must be from 1 to the fit's {views}, not {view!r}.")
        data = placing.with_new_nodes(self.data, self._used_attributes, links, relation, reading)
        if self._sorted is None:
            layout = lay_out(data, self._posterior.job.model)
        else:
            data, layout = placing.in_view(self._sorted, data, view)
        seed = self.seed if seed is None else seed
        if view in (None, 1):
            return placing.placed_table(data, self._placed(layout, seed))
        return placing.placed_table(data, placing.class_shares(self._view(view), layout, seed))

    def _placed(self, layout: Layout, seed: int) -> list[Floats]:
        return placing.class_shares(self._posterior, layout, seed)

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
        return Coarse._of(self, asked_counts(self._posterior, classes, level, domain))

    def name_classes(
        self, names: Mapping[Any, str] | str, *, level: int | None = None, domain: str | None = None
    ) -> "Fit":
        """This fit with names for its classes: by number, or after an attribute's commonest value.

        The names go into the tables, the schema and the pictures, and are saved.
        """
        return self._with_names(*asked_names(self._posterior, names, level, domain))

    def _with_names(self, domain: str, names: Mapping[int, str]) -> "Fit":
        named = replace(self._posterior.trees[domain], names=names)
        return self._with_trees(self._posterior.trees | {domain: named})

    def _with_trees(self, trees: Mapping[str, ClassTree]) -> "Fit":
        named = replace(self._posterior, known_trees=trees)
        return replace(
            self, _posterior=named, _former_names=self._former_names | self._posterior.names
        )

    def crosstab(
        self, labels: Any, domain: str | None = None, column: str | None = None, *, level: int = 1
    ) -> pd.DataFrame:
        """How many nodes of each class have each known label. Unlabelled nodes are left out."""
        labels = labels._posterior if isinstance(labels, Fit) else labels
        domain, found = known_labels(self._posterior, labels, domain, column, level)
        classes = (
            self._posterior.labels[domain]
            if level == 1
            else self._posterior.cuts(level)[domain].labels
        )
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
        self,
        relation: str | Sequence[str] | None = None,
        name: str = "learned",
        *,
        pool_relations: bool = False,
    ) -> Schema:
        """The classes and class graph of one relation, or of several (by default, all).

        Each arc of several names its relation, unless `pool_relations` makes one of them all.
        Of several views it takes the one that holds the relations, and by default the first.
        """
        return schema_of(self._view_holding(relation), relation, name, pool_relations)

    def to_networkx(self) -> Any:
        """The network with its ids and attributes, and each node's `class` and `probability`."""
        return to_networkx(self.data, self._posterior.classes_by_name)

    def to_graphml(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        with saving_file(path, "export", overwrite) as draft:
            write_graphml(draft, self.data, self._posterior.classes_by_name)

    def plot(
        self,
        kind: str = "overview",
        relations: Sequence[str] | None = None,
        *,
        level: int | None = None,
        color: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """One of overview, graph, matrix, network, traces, counts, views and attributes.

        It goes into `ax` if one is given. Of several views, it shows that of `relations`, or else
        the first; their overview shows all.
        The level is by default the one that the summary opens on. `color` names an attribute
        by which to colour the network.
        """
        from irm.plots.fit import plot_fit

        several = self._sorted and self._sorted.has_views and self._sorted.view_of.any()
        if kind == "overview" and several and not (relations or level or color):
            kind = "views"
        if kind not in ("views", "attributes"):
            return plot_fit(self._view_holding(relations), kind, relations, level, color, ax)
        from irm.plots.views import attributes_diagram, views_diagram

        if kind == "views":
            total, sorting = self.views["view"].max(), self._sorting()
            return views_diagram(sorting.views if sorting else {}, total).draw(ax)
        cuts = self._posterior.cuts(level)
        if (diagram := attributes_diagram(self.attributes, self._posterior, cuts)) is None:
            raise InputError("This fit used no attributes. Fit with use_attributes=True.")
        return diagram.draw(ax)

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the results. Only an unedited fit is replaced, unless `overwrite` insists."""
        with self._clock.phase("write"):
            archive = self._archive()
        folder, finished = Path(folder), not self._posterior.run.interrupted
        if not finished and set_aside(folder, RESULT_FILES, archive, self._same_job, overwrite):
            return
        if not overwrite:
            check_names_stay(folder, self._former_names | self._posterior.names)
        # Before the tables take their memory, since it reads the checkpoint's data.
        served = has_passed(archive, folder / CHECKPOINT_FILE, self._same_job)
        with saving(folder, self._command, overwrite, finished) as draft:
            with self._clock.phase("write"):
                write_tables(draft, self._posterior, self._sorted)
                if report:
                    from irm.report.fit import fit_page

                    write_text(draft / "report.html", fit_page(self._posterior, self._sorting()))
                archive.write(draft / FIT_FILE)
            write_text(draft / "summary.json", json_text(self.summary))
        if served:
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)

    def _same_job(self, path: Path) -> bool:
        ours, theirs = self._all.job, read_stored(path, with_chains=False).job
        return ours.is_same(theirs)

    def _archive(self) -> Archive:
        facts = {
            "interrupted": self._posterior.run.interrupted,
            "seconds": self._clock.seconds,
            "versions": self._versions,
        }
        arrays = {"partition": self._posterior.partition, "confidence": self._posterior.confidence}
        arrays |= pack_trees(self._posterior.trees)
        return Stored(self._all.job, self._all.run.chains, facts, arrays).to_archive()

    def _view(self, view: int) -> TreePosterior:
        """From 1. The first has the user's names and cut."""
        if view == 1:
            return self._posterior
        job, run = self._with_views.alone(view - 1)
        return TreePosterior(job, run, *represent(job, run))

    def _view_holding(self, relations: str | Sequence[str] | None) -> TreePosterior:
        if not (relations and self._sorted and self._sorted.has_views):
            return self._posterior
        names = [relations] if isinstance(relations, str) else list(relations)
        views = self.views.loc[self.views["relation"].isin(names), "view"].unique()
        if len(views) > 1:
            raise InputError(
                f"{some(names)} are in different views, which have different classes. "
                "Choose relations of one view; views.csv lists them."
            )
        return self._view(int(views[0]) if len(views) else 1)

    def _sorting(self) -> "ViewsReport | None":
        from irm.plots.views import MOST_VIEWS
        from irm.report.views import ViewsReport

        if (every := self._sorted) is None:
            return None
        # A view of attributes alone has no relation to draw.
        held: Any = np.unique(every.view_of[: every.units.relations]) + 1 if every.has_views else []
        return ViewsReport(every, {int(view): self._view(view) for view in held[:MOST_VIEWS]})

    def __str__(self) -> str:
        more = ["", *views_facts(self._sorted)] if self._sorted else []
        return "\n".join([fit_text(self._posterior), *more])

    def _repr_html_(self) -> str:
        from irm.report.fit import fit_fragment

        return fit_fragment(self._posterior, self._sorting())


class _CoarsePosterior(TreePosterior):
    _coarse = True

    def describe(self) -> dict[str, Any]:
        joined = {domain: tree.joins.leaves for domain, tree in self.trees.items()}
        return {**super().describe(), "coarsened_from": joined}


@dataclass(frozen=True, eq=False, repr=False)
class Coarse(Fit):
    """A fit seen at a cut of its tree. The draws, and so the predictions, are the fit's own."""

    _source: Fit
    _command: ClassVar[str] = "coarsen"

    @classmethod
    def _of(cls, fit: Fit, counts: Mapping[str, int]) -> "Coarse":
        source = fit._source if isinstance(fit, Coarse) else fit
        cuts = [tree.cut(counts[domain]) for domain, tree in source._posterior.trees.items()]
        posterior = _CoarsePosterior(
            source._posterior.job,
            source._posterior.run,
            np.concatenate([cut.labels for cut in cuts]),
            np.concatenate([cut.probability for cut in cuts]),
            known_trees={d: tree.above(counts[d]) for d, tree in source._posterior.trees.items()},
        )
        kept: dict[str, Any] = {"_former_names": source._former_names, "_sorted": source._sorted}
        return cls(posterior, source._clock, source._versions, source, **kept)

    @property
    def _counts(self) -> dict[str, int]:
        return {domain: tree.counts[0] for domain, tree in self._posterior.trees.items()}

    def _placed(self, layout: Layout, seed: int) -> list[Floats]:
        joined = []
        for tree, shares in zip(
            self._posterior.trees.values(), self._source._placed(layout, seed), strict=True
        ):
            count = tree.counts[0]
            holder = np.append(tree.cut(count).holders, count)  # the last is for no class at all
            joined.append(shares @ np.eye(count + 1)[holder])
        return joined

    def _with_names(self, domain: str, names: Mapping[int, str]) -> Fit:
        return Coarse._of(self._source._with_names(domain, names), self._counts)

    def _archive(self) -> Archive:
        archive = self._source._archive()
        archive.header["facts"]["coarsened"] = self._counts
        return archive
