"""Finding a chain's starting point. Nothing here needs to leave the posterior invariant.

A strong prior on classes freezes whatever arrangement it meets first. So the graph is found
under the sparse prior, classes come in next, and a schema or an order last, softly at first.
"""

from dataclasses import replace

import numpy as np

from irm.chains import Draw
from irm.errors import InputError
from irm.structure.class_model import random_classes
from irm.structure.kernels.arrays import IMPOSSIBLE, REQUIRED, Ints
from irm.structure.moves import Moves, Pause
from irm.structure.priors import plain_prior
from irm.structure.problem import Problem
from irm.structure.state import State, snapshot_of, state_of

ROUNDS = 60
_ATTEMPTS = 4
_LABELLINGS = 16
#: Annealing begins with the likelihood worth so many rows.
_FIRST_ROWS = 50


def find_start(problem: Problem, cache: Ints, rng: np.random.Generator, pause: Pause) -> Draw:
    for _ in range(_ATTEMPTS):
        found = _anneal(problem, cache, rng, pause)
        if not problem.prior.sorts:
            return found | random_classes(problem.prior, rng)
        blocks = problem
        if problem.prior.strong:
            blocks = replace(problem, prior=plain_prior("blocks", problem.nodes))
        state, moves = _label(blocks, found, cache, rng), Moves(blocks)
        for _ in range(ROUNDS // 2 if problem.prior.known else ROUNDS):
            moves.round(state, rng, pause)
        if blocks is not problem:
            state = _label(problem, snapshot_of(blocks, state), cache, rng)
            _harden(problem, state, rng, pause)
        if state.model.log_prior > IMPOSSIBLE / 2:
            return snapshot_of(problem, state)
    raise InputError(
        "Found no acyclic graph that fits the schema together with the assigned classes, "
        "the required and forbidden edges, and the limit on parents (--max-parents)."
    )


def blank(problem: Problem, rng: np.random.Generator) -> Draw:
    """A snapshot with only the required edges."""
    data = problem.likelihood.blank(rng)
    return random_classes(problem.prior, rng) | data | {"edge": problem.rule == REQUIRED}


def _anneal(problem: Problem, cache: Ints, rng: np.random.Generator, pause: Pause) -> Draw:
    sparse = replace(problem, prior=plain_prior("sparse", problem.nodes))
    state, moves = state_of(sparse, blank(sparse, rng), cache), Moves(sparse)
    first = min(1.0, _FIRST_ROWS / max(len(problem.observations.codes), 1))
    for heat in np.geomspace(first, 1, ROUNDS if first == 1 else 2 * ROUNDS).tolist():
        moves.round(state, rng, pause, heat)
    return snapshot_of(sparse, state)


def _label(problem: Problem, found: Draw, cache: Ints, rng: np.random.Generator) -> State:
    """The found graph, with the best of several short runs over the classes alone."""

    def attempt(_: int) -> State:
        state = state_of(problem, found | random_classes(problem.prior, rng), cache)
        state.model.soften(0.03)
        for _ in range(8):
            state.model.move(rng, state.tally)
        return state

    attempts = range(_LABELLINGS if problem.prior.strong else 2)
    return max(map(attempt, attempts), key=lambda state: state.model.log_prior)


def _harden(problem: Problem, state: State, rng: np.random.Generator, pause: Pause) -> None:
    """Stray links start at twice the graph's density. The more variables a schema does not
    know, the more slowly they are phased out."""
    prior, moves = problem.prior, Moves(problem)
    unknown = float((~prior.affinity.any(axis=1)).mean()) if prior.known else 0.0
    first = float(np.clip(2 * state.graph.edge.mean(), 0.01, 0.2))
    slowly = np.geomspace(first, first / 30, round(ROUNDS * (1 + 4 * unknown)))
    for stray in [*slowly, *np.geomspace(first / 30, 1e-6, 15), *[1e-200] * 5, *[0] * 5]:
        state.model.soften(stray)
        moves.round(state, rng, pause)
