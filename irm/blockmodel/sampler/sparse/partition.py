"""One chain's state, with the steps of a sweep as methods."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.partition import Score
from irm.blockmodel.sampler.sparse import (
    hyperparameters,
    latent_counts,
    nodes,
    rescale,
    split_merge,
)
from irm.blockmodel.sampler.sparse.arrays import FREE
from irm.blockmodel.sampler.sparse.counts import recount
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.memory import new_network, new_work, widened
from irm.chains import Draw


class SparsePartition:
    """Between sweeps it holds what a `Partition` does, and its draws are the same."""

    def __init__(
        self, layout: Layout, links: Links, classes: NDArray[Any], draw: Draw | None = None
    ) -> None:
        self.layout = layout
        net = self.net = new_network(layout, links, int(classes.max()) + 1)
        self.work = new_work(net)
        net.classes[:] = classes
        if draw is not None:
            net.domains["alpha"], net.terms["a"], net.terms["b"] = (
                draw[name] for name in ("alpha", "a", "b")
            )
            net.kappa[:] = draw["kappa"][: len(net.kappa)]
            net.weights[:] = draw["weights"].reshape(net.weights.shape)
            net.link_counts[:] = draw["counts"]
            net.amounts[net.entries] = net.link_counts[:, None]
        self._count_observed(afresh=True)

    def assign(self, classes: NDArray[Any]) -> None:
        if classes.max() + 2 >= len(self.net.sizes):
            self._widen(int(classes.max()) + 1)
        self.net.classes[:] = classes
        self._count_observed(afresh=True)

    def heed_attributes(self, codes: NDArray[np.int32], priors: Floats) -> None:
        """From now on the moves weigh these too. The log joint stays that of the links."""
        counts = np.zeros((len(priors), len(self.net.sizes)))
        self.net = replace(self.net, codes=codes, code_priors=priors, code_counts=counts)
        self.work = replace(self.work, pair_codes=np.zeros((2, len(priors))))
        self._count_observed(afresh=False)

    @property
    def count(self) -> int:
        return len(self.net.sizes) - int(self.net.marks[FREE])

    def to_draw(self, compact: bool) -> Draw:
        net = self.net
        counts = net.link_counts
        return {
            "log_joint": hyperparameters.log_joint(net, self.work),
            "classes": self.count,
            "partition": net.classes.astype(np.uint8 if self.count <= 256 else np.uint16),
            "alpha": net.domains["alpha"].copy(),
            "a": net.terms["a"].copy(),
            "b": net.terms["b"].copy(),
            "kappa": np.append(net.kappa, np.ones(len(net.terms) - 1)),
            "weights": net.weights.ravel().astype(np.float32 if compact else np.float64),
            "counts": counts.astype(np.min_scalar_type(int(counts.max()))),
        }

    @contextmanager
    def collapsed(self, rng: np.random.Generator) -> Iterator[None]:
        """The moves are made within it, where every cell has a count and no node a weight."""
        latent_counts.draw_counts(self.net, rng)
        yield
        latent_counts.draw_weights(self.net, self.work, rng)
        self._count_observed(afresh=False)

    def gibbs(self, crowd: int, offers: float, rng: np.random.Generator) -> Score:
        node, stop = 0, self.layout.nodes
        while (node := nodes.move_nodes(self.net, self.work, node, crowd, offers, rng)) < stop:
            self._widen()
        return self._scores()[0]

    def split_merge(
        self, anchors: Ints, usual: float, rng: np.random.Generator, strictness: float = 1.0
    ) -> list[Score]:
        while True:
            made = split_merge.split_merge(self.net, self.work, anchors, usual, strictness, rng)
            if not len(anchors := anchors[made:]):
                return self._scores()
            self._widen()

    def rescale(self, rng: np.random.Generator) -> Score:
        rescale.rescale(self.net, self.work, rng)
        return self._scores()[0]

    def update_hyperparameters(self, rng: np.random.Generator) -> None:
        hyperparameters.update_hyperparameters(self.net, self.work, rng)

    def _count_observed(self, afresh: bool) -> None:
        recount(self.net, self.work, afresh)
        latent_counts.expose(self.net)

    def _scores(self) -> list[Score]:
        scores = self.net.tally.tolist()
        self.net.tally.fill(0)
        return scores

    def _widen(self, classes: int = 0) -> None:
        self.net = widened(self.net, classes)
        self.work = new_work(self.net)
