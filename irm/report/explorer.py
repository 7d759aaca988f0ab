"""What the report's script needs to show any class at any level, and to find a node."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.relations.data import Relation
from irm.relations.listing import NODE
from irm.relations.summary import is_one_mode
from irm.relations.tally import BlockTally, tally
from irm.relations.unclustering import unclustered

#: Bytes for the nodes of all domains, and rows for the links of one level's classes.
_NODE_BYTES, _LINK_ROWS = 2_000_000, 16_000
_MOST_LINKS, _LONGEST_NAME = 24, 200
#: How a class takes part in a block. The script has the words.
_TO, _FROM, _WITH = range(3)

View = dict[str, Cut]


def explorer_data(fit: TreePosterior, views: Sequence[View]) -> dict[str, Any]:
    relations = [relation for relation in unclustered(fit.data) if len(relation.domains) > 1]
    fine = {domain: tree.fine for domain, tree in fit.trees.items()}
    blocks = [[np.empty((0, 8))] for _ in views]
    for number, relation in enumerate(relations):
        binary = relation.likelihood != "normal"
        counted = tally(fit.data, relation, fine, binary=binary, positions=2)
        for view, own in zip(views, blocks, strict=True):
            own.append(_largest(_blocks(view, number, relation, counted), _MOST_LINKS))
    return {
        "domains": [_domain(fit, domain) for domain in fit.trees],
        "relations": [
            {"name": relation.name, "real": relation.likelihood == "normal"}
            for relation in relations
        ],
        "views": [
            {
                "levels": [cut.tree.counts.index(len(cut)) for cut in view.values()],
                "links": _by_class(view, np.concatenate(own)),
            }
            for view, own in zip(views, blocks, strict=True)
        ],
    }


def _domain(fit: TreePosterior, domain: str) -> dict[str, Any]:
    tree, listed = fit.trees[domain], _listed(fit, domain)
    return {
        "name": "" if domain == NODE else domain,
        "size": len(tree.fine),
        "nodes": [node[:_LONGEST_NAME] for node in fit.data.domains[domain][listed]],
        "fine": tree.fine[listed].tolist(),
        "levels": [
            {
                "holder": cut.holders.tolist(),
                "sizes": cut.sizes.tolist(),
                "sure": (np.bincount(cut.labels, cut.probability) / cut.sizes).round(2).tolist(),
                "stability": fit.stability_at(domain, cut).round(2).tolist(),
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


def _blocks(view: View, number: int, relation: Relation, fine: BlockTally) -> Floats:
    """For each end of each block with links: its domain and class, the relation, the way, the
    other end's domain and class, the sum, and the observed cells."""
    from scipy.sparse import csr_array

    ends = relation.domains[:2]
    holders = [view[end].holders for end in ends]
    left, right = (csr_array((np.ones(len(own)), (own, np.arange(len(own))))) for own in holders)
    sums, cells = (left @ part @ right.T for part in fine)
    rows, columns = np.nonzero(sums)
    within = (rows == columns) & is_one_mode(relation)
    twice = 1 + within * (not relation.directed)
    amounts = sums[rows, columns] / twice, cells[rows, columns] / twice
    source, target = (list(view).index(ends[0]), rows), (list(view).index(ends[1]), columns)
    way = np.where(within | (not relation.directed), _WITH, _TO)
    forth = np.column_stack(np.broadcast_arrays(*source, number, way, *target, *amounts))
    back = np.column_stack(np.broadcast_arrays(*target, number, _FROM, *source, *amounts))
    return np.concatenate([forth, back[~within & relation.directed]])


def _largest(blocks: Floats, most: int) -> Floats:
    """So many for each class."""
    blocks = blocks[np.argsort(-np.abs(blocks[:, 6]), kind="stable")]
    return blocks[pd.DataFrame(blocks[:, :2]).groupby([0, 1]).cumcount().to_numpy() < most]


def _by_class(view: View, blocks: Floats) -> list[list[list[Any]]]:
    most = int(np.clip(_LINK_ROWS // sum(map(len, view.values())), 4, _MOST_LINKS))
    links: list[list[list[Any]]] = [[[] for _ in range(len(cut))] for cut in view.values()]
    for row in _largest(blocks, most).tolist():
        domain, own, *rest = (int(value) if value % 1 == 0 else value for value in row)
        links[int(domain)][int(own)].append(rest)
    return links
