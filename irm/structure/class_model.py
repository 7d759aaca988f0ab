"""One chain's classes and block probabilities, shared by any number of graphs."""

import numpy as np
from numpy.typing import NDArray

from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.structure.kernels.arrays import IMPOSSIBLE, Classes
from irm.structure.kernels.classes import BLOCKS, GIBBS, SETTINGS, SPLIT_MERGE, Census, move_classes
from irm.structure.priors import GraphPrior, doublings


def random_classes(prior: GraphPrior, rng: np.random.Generator) -> Draw:
    """The class model's part of a snapshot."""
    nodes = len(prior.affinity)
    if prior.known:
        of = np.argmax(prior.affinity[:, :-1] + rng.gumbel(size=(nodes, prior.known)), axis=1)
    else:
        of = rng.integers(min(nodes, 3), size=nodes)
    return {
        "of": of,
        "position": rng.random(prior.known + (nodes + 1) * prior.can_open),
        "settings": np.array([grid[len(grid) // 2] for grid in map(doublings, prior.bounds)]),
    }


class ClassModel:
    """A round calls `draw_blocks`, lets each graph move, and calls `move`."""

    def __init__(self, prior: GraphPrior, snapshot: Draw) -> None:
        self.prior = prior
        #: Each graph's matrix, which its moves change in place.
        self.edges: dict[int, NDArray[np.bool_]] = {}
        #: log P(graphs, classes | settings), after `move`.
        self.log_prior = 0.0
        self.moves = {"class": GIBBS} if prior.sorts else {}
        self.moves |= {"split_merge": SPLIT_MERGE} if prior.can_open else {}
        of, labels, layers = snapshot["of"], len(snapshot["position"]), len(prior.extra)
        first, incidence = prior.placements.incidence
        link, gap = np.zeros((2, layers, labels, labels))
        link[:, 0, 0] = gap[:, 0, 0] = np.log(0.5)
        self.census = Census(
            can_open=prior.can_open,
            ordered=prior.ordered,
            of=of.copy(),
            size=np.bincount(of, minlength=labels),
            settings=np.append(snapshot["settings"], IMPOSSIBLE),
            size_prior=prior.size_prior.copy(),
            affinity=prior.affinity.copy(),
            position=snapshot["position"].copy(),
            extra=prior.extra.copy(),
            edge=np.zeros(prior.placements.starts[-1], dtype=bool),
            first=first,
            incidence=incidence,
            link=link,
            gap=gap,
            counts=np.zeros((layers, labels, labels, 2), np.int64),
            tally=np.zeros((2 * layers, labels, 2), np.int64),
            weights=np.zeros(labels),
            members=np.zeros((2, len(of) + 1), np.int64),
        )

    def snapshot(self) -> Draw:
        return {
            "of": self.census.of.copy(),
            "position": self.census.position.copy(),
            "settings": self.census.settings[:3].copy(),
        }

    def record(self) -> Draw:
        return {
            "classes": np.count_nonzero(self.census.size),
            "of": self.census.of.astype(np.int16),
            "settings": self.census.settings[:3].copy(),
        }

    def join(self, system: int, edge: NDArray[np.bool_]) -> Classes:
        """Count this graph from now on. Returns the prior as its moves see it."""
        census = self.census
        self.edges[system] = edge
        return Classes(
            census.of,
            census.size,
            census.link[0],
            census.gap[0],
            census.settings,
            census.size_prior,
            census.affinity,
            census.extra[0],
            census.weights,
            census.members,
        )

    def draw_blocks(self, rng: np.random.Generator) -> None:
        if not self.prior.flat:
            self._read_graphs()
            move_classes(BLOCKS, self.census, self.prior.bounds, rng)

    def move(self, rng: np.random.Generator, tally: Tally) -> None:
        if not self.prior.flat:
            self._read_graphs()
            for name, move in self.moves.items():
                changes = move_classes(move, self.census, self.prior.bounds, rng)
                tally.add(name, len(self.census.of) if move == GIBBS else 1, int(changes))
            self.log_prior = move_classes(SETTINGS, self.census, self.prior.bounds, rng)

    def soften(self, stray: float) -> None:
        """For a start: let links that the prior rules out, or nearly, occur at this rate."""
        self.census.settings[3] = np.log(stray) if stray else IMPOSSIBLE
        if not self.prior.binding:
            extra = self.prior.extra
            self.census.extra[:] = extra + stray * extra.sum(axis=1, keepdims=True)

    def _read_graphs(self) -> None:
        starts = self.prior.placements.starts
        for system, edge in self.edges.items():
            self.census.edge[starts[system] : starts[system + 1]] = edge.ravel()
