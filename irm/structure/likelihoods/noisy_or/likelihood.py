"""Noisy-OR as the sampler and the enumeration see it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import ClassVar

import numpy as np

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.errors import InputError
from irm.structure.arrays import Graph, padded
from irm.structure.likelihoods import discrete
from irm.structure.likelihoods.base import ROWS_FOR_HINTS, Likelihood, Pause
from irm.structure.likelihoods.mechanisms import Nodes, NoisyOr
from irm.structure.likelihoods.noisy_or.proposals import close_powers, open_powers
from irm.structure.likelihoods.noisy_or.quadrature import integrate
from irm.structure.likelihoods.noisy_or.score import (
    MARGIN,
    MOST_ROWS,
    SHAPES,
    Powers,
)
from irm.structure.likelihoods.noisy_or.updates import impute, update_powers
from irm.structure.priors.graph_prior import doublings

MAX_EXACT_VARIABLES, MAX_EXACT_ROWS = 4, 100
_GRID = np.array(list(product(*map(doublings, SHAPES))))


@dataclass(frozen=True, eq=False)
class NoisyOrLikelihood(Likelihood):
    most_odds: float = SHAPES[4, 1]

    name: ClassVar[str] = "noisy-or"
    pool_size: ClassVar[int] = 3
    integrates: ClassVar[bool] = False
    score_equivalent: ClassVar[bool] = False

    def for_dense_graphs(self) -> "NoisyOrLikelihood":
        """Edges that only the prior asks for would cancel each other, and vouch for high odds."""
        return replace(self, most_odds=SHAPES[4, 0])

    def associations(self) -> Floats:
        return discrete.mutual_information(self.observations)

    @cached_property
    def likely_powers(self) -> Floats:
        """By child and parent, two standard errors around Cheng's estimate of the power."""
        codes = self.observations.codes[:ROWS_FOR_HINTS]
        on, off = (codes == 1).astype(np.float32), (codes == 0).astype(np.float32)
        natural = ~self.observations.intervened[:ROWS_FOR_HINTS]
        silent, rows = (off * natural).T, ((on + off) * natural).T
        absent = np.array([(silent @ side + 1) / (rows @ side + 2) for side in (on, off)], float)
        # A preventive cause is to presence what a generative one is to absence.
        prevents = absent[0] > absent[1]
        with_cause, without = np.where(prevents, 1 - absent, absent)
        spread = (1 - with_cause) / (with_cause * (rows @ on + 2))
        spread += (1 - without) / (without * (rows @ off + 2))
        failure = with_cause / without
        margin = np.maximum(2 * failure * np.sqrt(spread), 1e-3)
        ends = np.clip(np.stack([1 - failure - margin, 1 - failure + margin], -1), 1e-9, 1 - 1e-9)
        return np.where(prevents[..., None], -ends[..., ::-1], ends)

    def blank(self, rng: np.random.Generator) -> Draw:
        nodes = len(self.observations.names)
        return {
            "shapes": np.array([1.0, 2, 2, 1, 1 / 4]),
            "powers": np.full((nodes, nodes), 0.5),
            "backgrounds": np.array([shares[-1] for shares in self.observations.frequencies]),
            "filled": discrete.guess_missing(self.observations, rng),
        }

    def restore(self, snapshot: Draw, cache: Ints) -> Powers:
        codes, unset = discrete.padded_columns(self.observations, snapshot["filled"])
        nodes, rows = len(codes), len(self.observations.codes)
        return Powers(
            family=np.zeros(nodes + 1, np.int64),
            shapes=np.minimum(snapshot["shapes"], [*SHAPES[:4, 1], self.most_odds]),
            most_odds=np.array([self.most_odds]),
            codes=codes,
            unset=unset,
            backgrounds=snapshot["backgrounds"].clip(2 * MARGIN, 1 - 2 * MARGIN),
            powers=snapshot["powers"].copy(),
            bonus=np.zeros((nodes, nodes)),
            offset=np.zeros(nodes),
            unblocked=np.zeros(padded(rows)),
            idle=np.zeros(padded(rows)),
            by_row=np.zeros((rows * (rows <= MOST_ROWS), padded(nodes))),
            sizes=np.zeros((2, padded(nodes))),
        )

    def snapshot(self, data: Powers) -> Draw:
        kept = {name: getattr(data, name).copy() for name in ("shapes", "powers", "backgrounds")}
        return kept | {"filled": discrete.filled_cells(self.observations, data.codes)}

    def record(self, graph: Graph, data: Powers) -> Draw:
        return {"shapes": data.shapes.copy()}

    def parameters(self, graph: Graph, data: Powers) -> Floats:
        """The shapes, the backgrounds, and the edges' powers by child and parent, padded."""
        powers = np.zeros(graph.parents.size)
        powers[: graph.degree.sum()] = data.powers[graph.edge.T]
        return np.concatenate([data.shapes, data.backgrounds, powers])

    def adopt(self, graph: Graph, data: Powers, parameters: Floats) -> None:
        data.shapes[:], rest = np.split(parameters.astype(float), [len(data.shapes)])
        rest = rest.clip(MARGIN - 1, 1 - MARGIN)  # they were stored in single precision
        ends = len(data.backgrounds) + np.array([0, graph.degree.sum()])
        data.backgrounds[:], data.powers[graph.edge.T], _ = np.split(rest, ends)

    def mechanism(
        self, data: Powers, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> NoisyOr:
        return NoisyOr(parents, data.powers[child, list(parents)], data.backgrounds[child])

    @contextmanager
    def scoring(self, graph: Graph, data: Powers, rng: np.random.Generator) -> Iterator[None]:
        open_powers(graph, data, self.likely_powers, rng)
        try:
            yield
        finally:
            close_powers(graph, data)

    def impute(self, graph: Graph, data: Powers, rng: np.random.Generator, pause: Pause) -> None:
        for node, rows in self.gaps.items():
            pause()
            impute(graph, data, node, rows, rng)

    def update(self, graph: Graph, data: Powers, rng: np.random.Generator, tally: Tally) -> float:
        counts = np.zeros((2, 2), np.int64)
        fit = update_powers(graph, data, counts, rng)
        tally.add("sign", *counts[0])
        tally.add("powers", *counts[1])
        return fit

    def check_exact(self) -> None:
        rows, variables = self.observations.codes.shape
        if variables > MAX_EXACT_VARIABLES or rows > MAX_EXACT_ROWS:
            raise InputError(
                f"Exact inference under noisy-OR takes at most {MAX_EXACT_VARIABLES} variables "
                f"and {MAX_EXACT_ROWS} rows. Leave out --exact to sample instead."
            )

    @property
    def grid(self) -> Floats:
        return _GRID[_GRID[:, 4] <= self.most_odds]

    def exact_family(self, child: int, parents: Ints) -> Floats:
        return integrate(self.observations.counts(child, parents))[_GRID[:, 4] <= self.most_odds]
