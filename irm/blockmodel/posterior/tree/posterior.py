"""A block model's posterior, with its classes at every level."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.convergence import FitDiagnostics, prediction_shift
from irm.blockmodel.posterior.draws import BlockPosterior
from irm.blockmodel.posterior.tree.class_tree import ClassTree, Cut
from irm.blockmodel.posterior.tree.pooling import grow_trees, reportable_level
from irm.blockmodel.posterior.tree.traits import traits
from irm.blockmodel.sampler.convergence import MODES
from irm.errors import InputError
from irm.relations.tally import degrees


@dataclass(frozen=True, eq=False, repr=False)
class TreePosterior(BlockPosterior):
    #: Empty until they are stored or named: `trees` grows them when first asked.
    known_trees: Mapping[str, ClassTree] = field(default_factory=dict, kw_only=True)

    @cached_property
    def trees(self) -> dict[str, ClassTree]:
        return dict(self.known_trees) or grow_trees(self)

    @cached_property
    def diagnostics(self) -> FitDiagnostics:
        if self.state != MODES:
            return super().diagnostics
        level, shift = reportable_level(self, self.trees), prediction_shift(self.job, self.run)
        return replace(super().diagnostics, reportable=level, predictions=shift)

    @cached_property
    def degrees(self) -> dict[str, Floats]:
        return {domain: degrees(self.data, domain) for domain in self.data.domains}

    def cuts(self, level: int | None = None) -> dict[str, Cut]:
        """Each domain's classes at a level, by default the one that the summary opens on."""
        top = max(len(tree.counts) for tree in self.trees.values())
        if level is not None and not (isinstance(level, Integral) and 1 <= level <= top):
            raise InputError(f"level must be from 1 to {top} for this fit, not {level!r}.")
        return {domain: tree.level(level) for domain, tree in self.trees.items()}

    def names_of(self, domain: str) -> list[str]:
        """The user's name for each class of `classes`, empty where there is none."""
        tree = self.known_trees.get(domain)
        return tree.level(1).names if tree else [""] * (int(self.labels[domain].max()) + 1)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for tree in self.known_trees.values() for name in tree.names.values())

    @property
    def is_named(self) -> bool:
        return bool(self.names)

    @cached_property
    def classes_by_name(self) -> pd.DataFrame:
        """With `name`, if any of these classes has one."""
        names = {domain: np.array(self.names_of(domain), object) for domain in self.labels}
        table = super().classes_by_name
        if not any(map(any, names.values())):
            return table
        return table.assign(name=np.concatenate([names[d][own] for d, own in self.labels.items()]))

    @cached_property
    def levels(self) -> pd.DataFrame:
        """`domain, node, level, class, probability`. Each level joins classes of the one below."""
        return pd.concat(self.level_tables(self.data.ids), ignore_index=True)

    def level_tables(self, nodes: Mapping[str, pd.Index]) -> Iterator[pd.DataFrame]:
        for domain, tree in self.trees.items():
            for level, cut in enumerate(map(tree.cut, tree.counts), 1):
                table = {"domain": domain, "node": nodes[domain], "level": level}
                table |= {"class": cut.labels + 1, "probability": cut.probability}
                if self.is_named:
                    table["name"] = np.array(cut.names, object)[cut.labels]
                yield pd.DataFrame(table)

    def ranked_members(self, domain: str, cut: Cut) -> list[Ints]:
        """Each class's nodes: the surest first, to one decimal, and then the best linked."""
        order = np.lexsort((-self.degrees[domain], -cut.probability.round(1), cut.labels))
        return np.split(order, cut.sizes.cumsum()[:-1])

    def traits_of(self, domain: str, cut: Cut) -> list[list[str]]:
        return traits(self.data.attributes.get(domain), cut.labels)

    def members(self, most: int = 8, level: int | None = 1) -> pd.DataFrame:
        """A row for each class: its size, its members' mean probability, the surest of them, and
        its stability.

        `name` and `traits`, the attributes that set it apart, follow if any class has them.
        """
        rows = []
        for domain, cut in self.cuts(level).items():
            nodes = self.data.domains[domain].to_numpy(object)
            described = cut.names, self.ranked_members(domain, cut), self.traits_of(domain, cut)
            for number, (name, own, apart) in enumerate(zip(*described, strict=True), 1):
                listed = ", ".join(nodes[own[:most]]) + (", …" if len(own) > most else "")
                facts = len(own), cut.probability[own].mean(), listed, cut.stability[number - 1]
                rows.append((domain, number, *facts, name, "; ".join(apart)))
        columns = [
            "domain",
            "class",
            "size",
            "probability",
            "members",
            "stability",
            "name",
            "traits",
        ]
        table = pd.DataFrame(rows, columns=columns)
        return table.drop(columns=[c for c in ("name", "traits") if (table[c] == "").all()])

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "levels": {domain: list(tree.counts) for domain, tree in self.trees.items()},
            "opening_level": {domain: tree.opening for domain, tree in self.trees.items()},
        }
