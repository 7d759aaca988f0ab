"""The draws of a fit with views or attributes, and their label-free summaries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from irm.arrays import Floats, Ints
from irm.blockmodel.model.units import Units
from irm.blockmodel.posterior.agreement import match_classes
from irm.blockmodel.posterior.consensus import consensus, spaced
from irm.blockmodel.posterior.homophily import FITTED_DRAWS, homophily_of
from irm.blockmodel.posterior.representative import representative
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.views.pooling import without_pools
from irm.blockmodel.sampler.views.sampler import classes_of
from irm.blockmodel.sampler.views.subsets import Subset
from irm.chains import Draw, Run
from irm.probability.beta_binomial import log_marginal
from irm.relations.summary import summarize

#: The draws on which an attribute is weighed.
_WEIGHED = 200


def seen_by(subset: Subset, units: Ints | Sequence[int], draw: Draw) -> Draw:
    """A draw for these relations alone, with the classes of the view that has most of `units`."""
    view = np.bincount(draw["view_of"][units]).argmax()
    classes, alpha = classes_of(draw)[view], draw["view_alpha"][np.argmax(draw["view_of"] == view)]
    narrow = classes.astype(np.uint8) if classes.max() < 256 else classes
    return subset.take(draw | {"partition": narrow, "alpha": alpha})


@dataclass(frozen=True, eq=False, repr=False)
class ViewPosterior:
    job: Job
    run: Run

    @property
    def units(self) -> Units:
        return self.job.whole.units

    @property
    def has_views(self) -> bool:
        """Whether the user asked for them, and not for attributes alone."""
        return bool(self.job.sorting and self.job.sorting.views)

    @cached_property
    def view_of(self) -> Ints:
        """The representative sorting. View 0 has the most relations."""
        labels = consensus([draw["view_of"] for draw in self.run.draws])[0]
        counted = labels[: self.units.relations]
        order = np.argsort(-np.bincount(counted, minlength=labels.max() + 1), kind="stable")
        return order.argsort()[labels]

    def members(self, view: int) -> Ints:
        """The view's relations, or its attributes if it has none."""
        own = np.flatnonzero(self.view_of == view)
        return own[own < self.units.relations] if own[0] < self.units.relations else own

    def alone(self, view: int = 0) -> tuple[Job, Run]:
        """The view as a fit of its own members, whose diagnostics are those of the whole."""
        units = self.members(view)
        subset = self.job.whole.of_units(units)
        chains = [
            replace(
                chain,
                draws={s: seen_by(subset, units, without_pools(d)) for s, d in chain.draws.items()},
            )
            for chain in self.run.chains
        ]
        job = Job(subset.data, subset.model, self.job.plan, self.job.choice)
        return job, replace(self.run, chains=chains)

    @cached_property
    def views(self) -> pd.DataFrame:
        """`relation, view, probability`, with a row for each relation, column and attribute."""
        sortings = [draw["view_of"] for draw in self.run.draws]
        agrees = [match_classes(own, self.view_of)[own] == self.view_of for own in sortings]
        table = {"view": self.view_of + 1, "probability": np.mean(agrees, axis=0)}
        rows = pd.DataFrame({"relation": self.units.names, **table})
        return rows.sort_values("view", kind="stable", ignore_index=True)

    @cached_property
    def view_classes(self) -> pd.DataFrame:
        """`view, domain, node, class, probability`, for the domains that a view speaks of."""
        parts, data, draws = [], self.units.data, self.run.draws
        domains = self.job.whole.layout.domains
        spans = domains[["first_node", "stop_node"]].tolist()
        unpacked = [classes_of(draw) for draw in draws]
        for view in range(self.view_of.max() + 1):
            units = self.members(view)
            rows = [np.bincount(draw["view_of"][units]).argmax() for draw in draws]
            subset = self.job.whole.of_units(units)
            for d in subset.domains:
                own = [
                    each[row, slice(*spans[d])] for each, row in zip(unpacked, rows, strict=True)
                ]
                classes, probability = representative(subset.data, self.run, domains[d], own)
                domain = list(data.domains)[d]
                table = {"view": view + 1, "domain": domain, "node": data.domains[domain]}
                parts.append(
                    pd.DataFrame(table | {"class": classes + 1, "probability": probability})
                )
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def view_counts(self) -> dict[int, float]:
        """The posterior over the number of views."""
        counts = pd.Series([int(draw["view_of"].max()) + 1 for draw in self.run.draws])
        return counts.value_counts(normalize=True).sort_index().to_dict()

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """`domain, attribute, probability, explained, homophily`.

        `probability` is that it shares the classes of some relation and that they describe it
        better than one class. `explained` is the mean share of its entropy that they account for.
        `homophily` is how many times as often like nodes link as unlike ones of the same classes.
        """
        draws, rows = spaced(self.run.draws, _WEIGHED), []
        unpacked, ratios = [classes_of(draw) for draw in draws], self._homophily()
        for unit, tree in enumerate(self.units.trees, self.units.relations):
            shares = self._explained(unit, draws, unpacked)
            ratio = ratios.get(unit - self.units.relations, 1.0)
            rows.append((tree.domain, tree.name, (shares > 0).mean(), shares.mean(), ratio))
        columns = ["domain", "attribute", "probability", "explained", "homophily"]
        return pd.DataFrame(rows, columns=columns)

    def _homophily(self) -> dict[int, float]:
        """By attribute, in the relation in which it is furthest from 1."""
        ratios: list[tuple[int, float]] = []
        for relation in np.flatnonzero(~self.units.is_fork) if self.units.trees else ():
            subset, unit = (
                Subset(self.job.whole, np.array([relation])),
                self.units.unit_of[[relation]],
            )
            seen = [seen_by(subset, unit, draw) for draw in spaced(self.run.draws, FITTED_DRAWS)]
            if found := homophily_of(subset, seen):
                ratios += found.ratios.items()
        return dict(sorted(ratios, key=lambda each: abs(np.log(each[1]))))

    def _explained(self, unit: int, draws: list[Draw], unpacked: list[Any]) -> Floats:
        subset = self.job.whole.of_units([unit])
        views = [draw["view_of"][unit] for draw in draws]
        beside = [
            number
            for number, (draw, view) in enumerate(zip(draws, views, strict=True))
            if view in draw["view_of"][: self.units.relations]
        ]
        entropy, logs = 0.0, np.zeros(len(beside))
        for t, fork in zip(subset.terms, subset.data.relations, strict=True):
            nodes, values = subset.nodes[fork.networks[0].cells[:, 0]], fork.networks[0].values
            counts = np.bincount(np.asarray(values, np.int64))
            entropy -= xlogy(counts, counts / len(nodes)).sum()
            for row, number in enumerate(beside):
                classes, draw = unpacked[number][views[number], nodes], draws[number]
                ones, all_of = np.bincount(classes, values), np.bincount(classes)
                logs[row] += log_marginal(draw["a"][t], draw["b"][t], ones, all_of - ones).sum()
        shares = np.zeros(len(draws))
        shares[beside] = np.maximum(0.0, 1 + logs / entropy)
        return shares

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that are saved, by name."""
        names = ["views", "view_classes"] * self.has_views + ["attributes"] * bool(self.units.trees)
        return {name: getattr(self, name) for name in names}

    def describe(self) -> dict[str, Any]:
        """What `summary.json` adds."""
        facts: dict[str, Any] = {"data": summarize(self.job.data)}
        if self.has_views:
            members = self.views.groupby("view")["relation"]
            facts |= {"views": [own.tolist() for _, own in members]}
            facts |= {"view_count_posterior": self.view_counts}
        if self.units.trees:
            facts["attributes"] = self.attributes.to_dict("records")
        return facts
