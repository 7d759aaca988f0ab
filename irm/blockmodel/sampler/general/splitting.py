"""Two ways in which an initialisation splits every class at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from irm.arrays import Ints
from irm.blockmodel.model.arrays import Record, is_sum
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general.kernels.spectral import power_step
from irm.blockmodel.sampler.general.partition import Partition

FEWEST_NODES, FEWEST_FOLLOWERS = 50, 3
CELLS_PER_NODE = 3
CHANCE = 1e-4


def is_sparse(nodes: int, cells: int) -> bool:
    return nodes >= FEWEST_NODES and cells < CELLS_PER_NODE * nodes


class Splitter:
    """It reads the cells from a partition's state, whose classes it overwrites."""

    def __init__(
        self, partition: Partition, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        self.partition, self.rng, self.pause, layout = partition, rng, pause, partition.layout
        self.spans = [self.partition.nodes_of(d) for d in range(len(layout.domains))]
        degrees = np.zeros(layout.nodes)
        for _, span, _, starts in self._links():
            degrees[span] += np.diff(starts)
        self.links = int(degrees.sum()) // 2
        for span in self.spans:
            degrees[span] += degrees[span].mean() + 1
        # Single precision, because a large network's time goes on cache misses.
        self.scale = (1 / degrees).astype(np.float32)

    def halves(self, classes: NDArray[Any]) -> Ints:
        """Each class in two, along the direction in which its nodes' links differ most."""
        state, nodes = self.partition.state, len(classes)
        state.classes[:] = classes
        vector, scratch = self.rng.standard_normal(nodes, np.float32), np.empty((2, nodes), "f4")
        sums = np.empty((int(classes.max()) + 1, 2))
        for d in range(len(self.spans)):
            for _ in range(efforts.POWER_STEPS):
                self.pause()
                power_step(state, d, vector, self.scale, scratch, sums)
        return self.numbered(2 * classes.astype(np.int64) + (vector > 0))

    def around_hubs(self, classes: NDArray[Any], hubs: float) -> Ints | None:
        """In a sparse network, one more class for each of some hubs, and one for its followers.

        Those raise the posterior only together, and only once the block prior expects most
        blocks to be empty, so splits in two miss them. None if there are no hubs.
        `hubs` is how many to take, over the root of the nodes.
        """
        layout, nodes = self.partition.layout, len(classes)
        if not (hubs and is_sparse(nodes, self.links)):
            return None
        # A hub has a role for each side of its links: the role is side * nodes + hub.
        (roles, pull), beyond_chance = np.zeros((2, nodes), np.int64), False
        for s, span, view, starts in self._links():
            term = layout.terms[layout.sides["term"][s]]
            if term["arity"] != 2:
                continue
            owners = np.repeat(np.arange(span.start, span.stop), np.diff(starts))
            others = layout.others[view["others"] + starts[0] : view["others"] + starts[-1]]
            degrees = np.bincount(others)[others]
            candidates = layout.sizes[term["domain"][1 - layout.sides["position"][s]]]
            chance = candidates * pdtrc(degrees.max(initial=1) - 1, len(others) / candidates)
            beyond_chance |= chance < CHANCE
            np.maximum.at(pull, owners, degrees)
            best = degrees == pull[owners]
            roles[owners[best]] = s * nodes + others[best].astype(np.int64)
        if not beyond_chance:
            return None
        most = round(hubs * nodes**0.5)
        found, followers = np.unique(roles[pull > 0], return_counts=True)
        order = np.argsort(-followers, kind="stable")[: min(most, efforts.MOST_HUBS)]
        chosen = found[order[followers[order] >= FEWEST_FOLLOWERS]]
        labels = np.where(np.isin(roles, chosen) & (pull > 0), 2 * nodes + roles, classes)
        labels[chosen % nodes] = nodes + chosen % nodes
        return self.numbered(labels)

    def numbered(self, labels: Ints) -> Ints:
        """From 0 in each domain, without gaps."""
        parts = [labels[span] for span in self.spans]
        return np.concatenate([np.cumsum(np.bincount(own) > 0)[own] - 1 for own in parts])

    def _links(self) -> Iterator[tuple[int, slice, Record, Ints]]:
        """Each side that has cells with values: its nodes, its view, and their starts."""
        layout = self.partition.layout
        for s, side in enumerate(layout.sides):
            span = self.spans[layout.terms["domain"][side["term"], side["position"]]]
            for view in layout.views[side["first_view"] : side["stop_view"]]:
                if is_sum(layout.terms[side["term"]], view):
                    first = view["start"] + span.start
                    yield s, span, view, layout.starts[first : first + span.stop - span.start + 1]
