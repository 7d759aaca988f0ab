"""What the report's script needs to show any class at any level, and to find a node."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.convergence import STABLE
from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.captions import are_bare_ids, by_category, look_of
from irm.plots.pixels import places_of
from irm.relations.categories import scores_of
from irm.relations.data import Relation
from irm.relations.listing import NODE
from irm.relations.summary import is_one_mode
from irm.relations.tally import BlockTally, tally
from irm.relations.unclustering import unclustered

#: Bytes for the nodes of all domains, and the blocks of one level.
_NODE_BYTES, _MOST_BLOCKS = 2_000_000, 40_000
_LONGEST_NAME = 200

Cuts = dict[str, Cut]


class LevelBlocks:
    """The links between classes at any level, from one pass over the data."""

    def __init__(self, fit: TreePosterior) -> None:
        self.fit = fit
        given = [r for r in unclustered(fit.data) if len(r.domains) > 1]
        #: Each category is a relation of its own, and ratings are their numbers.
        self.relations = [own for relation in given for own in by_category(_scored(relation))]
        self._links = {relation.name for relation in given if relation.holds.links}
        self._fine = [self._tally(relation, False) for relation in self.relations]

    def kind_of(self, relation: Relation) -> str:
        return (
            "links"
            if relation.name in self._links
            else "category"
            if relation.holds.links
            else "real"
        )

    def _tally(self, relation: Relation, self_links: bool) -> BlockTally:
        fine = {domain: tree.fine for domain, tree in self.fit.trees.items()}
        binary = relation.holds.links
        return tally(
            self.fit.data, relation, fine, binary=binary, self_links=self_links, positions=2
        )

    def linked(self, cuts: Cuts) -> Floats:
        """Rows of relation, two classes, sum and observed cells. The largest come first."""
        from scipy.sparse import csr_array

        found = [np.empty((0, 5))]
        for number, (relation, fine) in enumerate(zip(self.relations, self._fine, strict=True)):
            holders = [cuts[end].holders for end in relation.domains[:2]]
            left, right = (csr_array((np.ones(len(h)), (h, np.arange(len(h))))) for h in holders)
            sums, cells = (left @ part @ right.T for part in fine)
            shown = sums if relation.holds.links else cells  # a mean may be 0
            at = np.nonzero(shown if relation.directed else np.triu(shown))
            twice = 1 + (at[0] == at[1]) * (not relation.directed)
            amounts = sums[at] / twice, cells[at] / twice
            found.append(np.column_stack(np.broadcast_arrays(number, *at, *amounts)))
        blocks = np.concatenate(found)
        return blocks[np.argsort(-np.abs(blocks[:, 3]), kind="stable")]

    def share_within(self, cuts: Cuts) -> float | None:
        """Of the links among nodes of one kind, if there is one relation of them."""
        own = [n for n, r in enumerate(self.relations) if is_one_mode(r) and r.name in self._links]
        blocks = self.linked(cuts)
        _, source, target, links, _ = blocks[np.isin(blocks[:, 0], own)].T
        return (
            float(links[source == target].sum() / links.sum())
            if len(links) and len(own) == 1
            else None
        )

    @cached_property
    def _loops(self) -> list[tuple[Relation, Floats]]:
        return [
            (relation, (np.array(self._tally(relation, True)) - fine).diagonal(axis1=1, axis2=2))
            for relation, fine in zip(self.relations, self._fine, strict=True)
            if is_one_mode(relation) and relation.name in self._links
        ]

    def self_links(self, cuts: Cuts) -> pd.DataFrame:
        """For each class that has some: its members with a link to themselves."""
        rows = []
        for relation, loops in self._loops:
            links, cells = (np.bincount(cuts[relation.domains[0]].holders, own) for own in loops)
            rows += [
                (relation.name, int(k) + 1, round(links[k]), round(cells[k]), links[k] / cells[k])
                for k in np.flatnonzero(links)
            ]
        table = pd.DataFrame(rows, columns=["relation", "class", "self-links", "of", "share"])
        return table if len(self.relations) > 1 else table.drop(columns="relation")


def _scored(relation: Relation) -> Relation:
    if not (relation.holds.categories and relation.holds.ordered):
        return relation
    scores = scores_of(relation)
    networks = tuple(replace(own, values=scores[places_of(own)]) for own in relation.networks)
    return replace(relation, networks=networks)


def explorer_data(
    blocks: LevelBlocks, levels: Sequence[Cuts], recurs: Sequence[bool], opening: int
) -> dict[str, Any]:
    fit, domains = blocks.fit, list(blocks.fit.trees)
    return {
        "opening": opening,
        "stable": STABLE,
        "domains": [_domain(fit, domain) for domain in domains],
        "relations": [
            {
                "name": relation.name,
                "kind": blocks.kind_of(relation),
                "directed": relation.directed,
                "ends": list(map(domains.index, relation.domains[:2])),
            }
            for relation in blocks.relations
        ],
        "views": [
            {
                "levels": [cut.tree.counts.index(len(cut)) for cut in cuts.values()],
                # The stability of joined classes counts only if the joining itself comes again.
                "holds": [again or len(cut) == cut.tree.joins.leaves for cut in cuts.values()],
                "blocks": [
                    [int(value) if value % 1 == 0 else value for value in row]
                    for row in linked[:_MOST_BLOCKS].tolist()
                ],
                "omitted": len(linked[_MOST_BLOCKS:]),
            }
            for cuts, again, linked in zip(levels, recurs, map(blocks.linked, levels), strict=True)
        ],
    }


def _domain(fit: TreePosterior, domain: str) -> dict[str, Any]:
    tree, listed = fit.trees[domain], _listed(fit, domain)
    return {
        "title": f"{domain} " * (len(fit.trees) > 1 and domain != NODE)
        + f"class {look_of(fit, domain).letter}",
        "bare": are_bare_ids(fit.data.domains[domain][:1000].tolist()),
        "size": len(tree.fine),
        "nodes": [node[:_LONGEST_NAME] for node in fit.data.domains[domain][listed]],
        "fine": tree.fine[listed].tolist(),
        "levels": [
            {
                "holder": cut.holders.tolist(),
                "sizes": cut.sizes.tolist(),
                "sure": (np.bincount(cut.labels, cut.probability) / cut.sizes).round(2).tolist(),
                "stability": cut.stability.round(2).tolist(),
                "stable": (cut.stability >= STABLE).tolist(),
                "names": cut.names,
                "traits": ["; ".join(own) for own in fit.traits_of(domain, cut)],
                "percent": np.rint(100 * cut.probability[listed]).astype(int).tolist(),
            }
            for cut in map(tree.cut, tree.counts)
        ],
    }


def _listed(fit: TreePosterior, domain: str) -> Ints:
    """The best linked first. If they do not all fit, every fine class keeps its leading nodes."""
    tree, degree = fit.trees[domain], fit.degrees[domain]
    by_degree = np.argsort(-degree, kind="stable")
    rank = pd.Series(by_degree).groupby(tree.fine[by_degree]).cumcount().to_numpy()
    room, besides = _NODE_BYTES // len(fit.trees), 5 + 4 * len(tree.counts)
    turns = np.argsort(rank, kind="stable")[: room // besides]
    names = fit.data.domains[domain][by_degree[turns]]
    taken = np.cumsum([len(json.dumps(name[:_LONGEST_NAME])) + besides for name in names])
    return by_degree[np.sort(turns[taken <= room])]
