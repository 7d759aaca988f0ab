"""A way to split a sparse network: hubs apart, and the other nodes by the hub that they follow.

Classes for a hub and for its followers raise the posterior only together, and only once
the block prior expects most
blocks to be empty. Splits in two therefore miss them.
"""

import numpy as np
from scipy.special import pdtrc

from irm.arrays import Ints
from irm.blockmodel.model.arrays import SUM
from irm.blockmodel.sampler.general.partition import Partition

FEWEST_NODES, FEWEST_FOLLOWERS = 50, 3
CELLS_PER_NODE = 3
CHANCE = 1e-4


def is_sparse(nodes: int, cells: int) -> bool:
    return nodes >= FEWEST_NODES and cells < CELLS_PER_NODE * nodes


def classes_around_hubs(partition: Partition, most: int) -> Ints | None:
    """Today's classes, with two more for each of at most so many hubs. None if no node has more
    links than chance would give it."""
    state, nodes = partition.state, partition.layout.nodes
    # A hub has a role for each side of its links: the role is side * nodes + hub.
    roles, pull = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    beyond_chance = False
    for s, side in enumerate(state.sides):
        term = state.terms[side["term"]]
        span = partition.nodes_of(term["domain"][side["position"]])
        for view in state.views[side["first_view"] : side["stop_view"]]:
            if term["arity"] != 2 or view["statistic"] != SUM:
                continue
            starts = state.starts[view["start"] + span.start :][: span.stop - span.start + 1]
            owners = np.repeat(np.arange(span.start, span.stop), np.diff(starts))
            others = state.others[view["others"] + starts[0] : view["others"] + starts[-1]]
            degrees = np.bincount(others)[others]
            candidates = partition.layout.sizes[term["domain"][1 - side["position"]]]
            chance = candidates * pdtrc(degrees.max(initial=1) - 1, len(others) / candidates)
            beyond_chance |= chance < CHANCE
            np.maximum.at(pull, owners, degrees)
            best = degrees == pull[owners]
            roles[owners[best]] = s * nodes + others[best].astype(np.int64)
    if not beyond_chance:
        return None
    found, followers = np.unique(roles[pull > 0], return_counts=True)
    order = np.argsort(-followers, kind="stable")[:most]
    chosen = found[order[followers[order] >= FEWEST_FOLLOWERS]]
    labels = np.where(np.isin(roles, chosen) & (pull > 0), 2 * nodes + roles, state.classes)
    labels[chosen % nodes] = nodes + chosen % nodes
    spans = map(partition.nodes_of, range(len(partition.counts)))
    return np.concatenate([np.unique(labels[span], return_inverse=True)[1] for span in spans])
