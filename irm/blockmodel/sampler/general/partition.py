"""One chain's state, with the moves as methods."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import SEVERAL, State
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.ratings.latent import LatentRatings
from irm.blockmodel.model.ratings.levels import split_by_level
from irm.blockmodel.model.weights.latent import LatentCells, prefix_of
from irm.blockmodel.sampler.general.kernels import degrees, split_merge
from irm.blockmodel.sampler.general.kernels.counts import recount
from irm.blockmodel.sampler.general.kernels.gibbs import gibbs_sweep
from irm.blockmodel.sampler.general.kernels.hyperparameters import update_hyperparameters
from irm.blockmodel.sampler.general.kernels.single_node import open_close, relocate
from irm.blockmodel.sampler.general.kernels.tables import DRAW, DRAW_THE_REST, draw_tables
from irm.blockmodel.sampler.general.memory import allocate
from irm.chains import Draw

#: Proposals, and how many were accepted.
Score = tuple[int, int]

_NOBODY = np.empty((0, 2), np.int64)
#: Updates of the weights' cells that settle their spread and the nodes' strengths from a guess.
_SETTLING = 15


class Partition:
    """Classes numbered from 0 in each domain, with the counts that follow from them."""

    def __init__(self, layout: Layout, classes: NDArray[Any], draw: Draw | None = None) -> None:
        """`draw` supplies the hyperparameters, weights, latent counts and wild cells."""
        revalued = layout.latent.any() or layout.weighted or layout.rated
        #: By term of weights, or of ratings.
        self.latent_cells: dict[int, Any] = {own.term: LatentCells(own) for own in layout.weighted}
        self.latent_cells |= {own.term: LatentRatings(own) for own in layout.rated}
        self.layout, self.log_joint = layout, math.nan
        self.state = State(
            views=layout.views,
            layers=layout.layers,
            starts=layout.starts,
            others=layout.others,
            cell_of=layout.cell_of,
            present=layout.present,
            first_marks=layout.first_marks,
            marks=layout.marks,
            runs=layout.runs,
            marked_nodes=layout.marked_nodes,
            domains=layout.domains.copy(),
            terms=layout.terms.copy(),
            sides=layout.sides.copy(),
            values=layout.values.copy() if revalued else layout.values,
            classes=np.zeros(layout.nodes, np.uint16),
            visits=np.ones(layout.nodes, np.float32),
            unsure=np.zeros(layout.nodes, np.uint8),
            weights=np.ones((layout.weights, 2)),
            sizes=np.empty((0, 0), np.int64),
            mass=np.empty((0, 0, 2)),
            stats=np.empty((0, 0)),
            tally=np.zeros((2, 2), np.int64),
        )
        self.assign(classes, draw)
        if draw is None and self.latent_cells:
            self._restart_cells(searching=False)

    def assign(self, classes: NDArray[Any], draw: Draw | None = None) -> None:
        state = self.state
        state.classes[:] = classes
        highest = np.maximum.reduceat(state.classes, state.domains["first_node"])
        state.domains["count"] = highest.astype(np.int64) + 1
        if draw is not None:
            state.domains["alpha"] = draw["alpha"]
            state.terms["a"], state.terms["b"] = draw["a"], draw["b"]
            if len(state.weights):
                state.sides["kappa"][state.terms["side"][self.layout.drawn_sides]] = draw["kappa"]
                state.weights[:, 0] = draw["weights"]
                state.values[self.layout.latent] = draw["counts"]
            for cells in self.latent_cells.values():
                cells.restore(state, draw)
            for name, shares in self._shares():
                shares[:] = draw.get(name, shares)
        if (state.domains["count"] + split_merge.SPARE_CLASSES > state.domains["capacity"]).any():
            self._allocate()
        recount(self.state, self.work)

    def to_draw(self, compact: bool) -> Draw:
        state, counts = self.state, self.counts
        draw = {
            "log_joint": self.log_joint,
            "classes": sum(counts),
            "partition": state.classes.astype(np.uint8 if max(counts) <= 256 else np.uint16),
            "alpha": state.domains["alpha"].copy(),
            "a": state.terms["a"].copy(),
            "b": state.terms["b"].copy(),
        }
        if len(state.weights):
            latent = state.values[self.layout.latent]
            draw["kappa"] = state.sides["kappa"][state.terms["side"][self.layout.drawn_sides]]
            draw["weights"] = state.weights[:, 0].astype(np.float32 if compact else np.float64)
            draw["counts"] = latent.astype(np.min_scalar_type(int(latent.max(initial=0))))
        for cells in self.latent_cells.values():
            draw |= cells.to_draw(state, compact)
        return draw | {name: shares.copy() for name, shares in self._shares()}

    def _shares(self) -> Iterator[tuple[str, Floats]]:
        """The inferred shares of each term of categories, under their name in a draw."""
        terms = self.state.terms
        shares, statistics = terms["shares"], terms["statistics"]
        for t in np.flatnonzero(terms["free_shares"] & terms["active"]).tolist():
            yield prefix_of(t) + "shares", shares[t, : statistics[t]]

    @property
    def counts(self) -> list[int]:
        """The number of classes in each domain."""
        return self.state.domains["count"].tolist()

    @property
    def blocks(self) -> int:
        counts = self.state.domains["count"]
        return sum(
            math.ceil(counts[term["domain"][: term["arity"]]].prod() / (1 + term["symmetric"]))
            for term in self.state.terms
        )

    def nodes_of(self, d: int) -> slice:
        domain = self.state.domains[d]
        return slice(int(domain["first_node"]), int(domain["stop_node"]))

    def block_stats(self, t: int, spare: int = 0) -> Floats:
        """A view with one axis per position, then the statistic; with `spare` empty classes."""
        term = self.state.terms[t]
        domains = self.state.domains[term["domain"][: term["arity"]]]
        room = self.state.stats[term["first_block"] :][: domains["capacity"].prod()]
        used = map(slice, (*domains["count"] + spare, term["statistics"]))
        return room.reshape(*domains["capacity"], -1)[tuple(used)]

    def weights_at(self, t: int, position: int) -> Floats:
        """Under degree correction, the weight of each node of that position's domain."""
        term = self.state.terms[t]
        first, nodes = (
            self.state.sides["weights"][term["side"][position]],
            self.nodes_of(term["domain"][position]),
        )
        return self.state.weights[first + nodes.start : first + nodes.stop, 0]

    def gibbs_everywhere(
        self, rng: np.random.Generator, pause: Callable[[], None], redraw_counts: bool = True
    ) -> list[int]:
        """Each domain in turn, on one draw of the parameters. Returns how many nodes moved."""
        moved = []
        for d in range(len(self.state.domains)):
            moved.append(self.gibbs(d, rng, redraw_counts, DRAW_THE_REST))
            pause()
        return moved

    def gibbs(
        self, d: int, rng: np.random.Generator, redraw_counts: bool = True, parameters: int = DRAW
    ) -> int:
        """Returns how many nodes moved."""
        state, tables = self.state, self.tables
        draw_tables(state, self.work, tables, d, parameters, rng)
        sizes, mass = state.sizes.copy(), state.mass.copy() if self._deep else None
        moved = gibbs_sweep(state, tables, d, rng)
        if redraw_counts and len(state.weights):
            degrees.redraw_counts(state, tables.parameters, d, rng)
        if len(state.weights) or moved > self._few_moves:
            recount(state, self.work)
        elif moved:
            # Take the moves back and make them again, this time with their counts.
            moves = tables.moves[:moved]
            nodes = moves[:, 0]
            state.classes[nodes], moves[:, 1] = moves[:, 1], state.classes[nodes]
            state.sizes[:] = sizes
            if mass is not None:
                state.mass[:] = mass
            relocate(state, self.work, d, moves)
        return moved

    def open_close(
        self, d: int, picks: int, thorough: float, rng: np.random.Generator, by_class: float = 0.0
    ) -> list[Score]:
        def go_on(done: int) -> int:
            return open_close(self.state, self.work, d, picks - done, thorough, by_class, rng)

        self._with_room(picks, go_on)
        return self._scores()

    def split_merge(
        self, d: int, proposals: int, split_share: float, rng: np.random.Generator
    ) -> list[Score]:
        self._propose(d, split_merge.SAMPLE, _NOBODY, proposals, split_share, rng)
        return self._scores()

    def force(self, d: int, mode: int, pairs: Ints, rng: np.random.Generator) -> Floats:
        """The search's splits and merges, on the classes of these pairs of nodes."""
        gains = self._propose(d, mode, np.ascontiguousarray(pairs), len(pairs), 0.5, rng)
        self.state.tally[:] = 0
        return gains

    def rescale(self, d: int, rng: np.random.Generator) -> Score:
        if len(self.state.weights):
            degrees.rescale_classes(self.state, self.work, d, rng)
        return self._scores()[0]

    def update_hyperparameters(self, rng: np.random.Generator) -> None:
        """And the latent variables of weights and ratings."""
        outside_blocks = self.layout.constant + self._redraw_cells(rng)
        self.log_joint = update_hyperparameters(self.state, self.work, rng) + outside_blocks
        if len(self.state.weights):
            self.log_joint += degrees.log_degree_term(self.state)

    @contextmanager
    def clipped(self, rng: np.random.Generator) -> Iterator[None]:
        """For the initialisation: extreme weights are clipped, and none is wild.

        Otherwise a small class of extreme weights would be set aside before it was found.
        """
        self._settle_cells(True, rng)
        yield
        for own in self.layout.rated if self.layout.is_free else ():
            ratings = self.latent_cells[own.term]
            self.assign(split_by_level(self.state, ratings, lambda: self._redraw_cells(rng)))
        self._settle_cells(False, rng)

    def _settle_cells(self, searching: bool, rng: np.random.Generator) -> None:
        if self.latent_cells:
            self._restart_cells(searching)
            for _ in range(_SETTLING):
                self._redraw_cells(rng)

    def _restart_cells(self, searching: bool) -> None:
        for cells in self.latent_cells.values():
            cells.restart(self.state, searching)
        recount(self.state, self.work)

    def _redraw_cells(self, rng: np.random.Generator) -> float:
        # Redrawn from an annealed search's blurred parameters, cells would lose their signal.
        if not self.latent_cells or self.state.terms["inverse_temperature"].min() < 1:
            return 0.0
        given = self.state, self.work, self.tables.parameters, rng
        outside_blocks = sum(cells.redraw(*given) for cells in self.latent_cells.values())
        recount(self.state, self.work)
        return outside_blocks

    def _propose(
        self,
        d: int,
        mode: int,
        pairs: Ints,
        proposals: int,
        split_share: float,
        rng: np.random.Generator,
    ) -> Floats:
        gains = np.zeros(proposals)
        self._with_room(
            proposals,
            lambda done: split_merge.split_merge(
                self.state, self.work, d, mode, pairs[done:], gains[done:], split_share, rng
            ),
        )
        return gains

    def _scores(self) -> list[Score]:
        scores = self.state.tally.tolist()
        self.state.tally.fill(0)
        return scores

    def _with_room(self, proposals: int, go_on: Callable[[int], int]) -> None:
        done = go_on(0)
        while done < proposals:
            self._allocate()
            recount(self.state, self.work)
            done += go_on(done)

    def _allocate(self) -> None:
        layout = self.layout
        self.state, self.work, self.tables = allocate(layout, self.state)
        self._deep = bool((layout.sides["partner"] == SEVERAL).any())
        # A move costs its node's cells and columns; a recount costs all cells.
        each = 2 * layout.cells // layout.nodes + 4 * len(self.work.profile) + 50
        self._few_moves = layout.cells // each
