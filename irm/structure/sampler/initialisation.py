"""Finding a chain's starting point. Nothing here needs to leave the posterior invariant.

A strong prior on classes freezes whatever arrangement it meets first. So the graph is found
under the sparse prior, classes come in next, and a schema or an order last, softly at first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.structure.arrays import IMPOSSIBLE, REQUIRED
from irm.structure.priors.graph_prior import plain_prior
from irm.structure.problem import Problem
from irm.structure.sampler.class_model import random_classes
from irm.structure.sampler.feasibility import lawful_start
from irm.structure.sampler.initial_classes import class_scores
from irm.structure.sampler.moves import Moves, Pause
from irm.structure.sampler.state import GraphState, snapshot_of, states_of

ROUNDS = 60
_ATTEMPTS = 3
_LABELLINGS = 16
#: The powers of the guess at the classes, stage by stage.
_HOLDING = (8.0, 3.0, 1.0)
#: Annealing begins with the likelihood worth so many rows.
_FIRST_ROWS = 50


@dataclass(frozen=True, eq=False)
class _Stage:
    """All the systems, under one prior."""

    problems: Sequence[Problem]
    caches: Sequence[Ints]
    rng: np.random.Generator
    pause: Pause

    def under(self, kind: str) -> "_Stage":
        prior = plain_prior(kind, self.problems[0].prior.placements)
        return replace(self, problems=[replace(problem, prior=prior) for problem in self.problems])

    def states(self, snapshots: Sequence[Draw], classes: Draw | None = None) -> list[GraphState]:
        changed = [snapshot | (classes or {}) for snapshot in snapshots]
        return states_of(self.problems, changed, self.caches)

    def snapshots(self, states: Sequence[GraphState]) -> list[Draw]:
        return list(map(snapshot_of, self.problems, states))

    def run(self, states: Sequence[GraphState], inverse_temperatures: Sequence[float]) -> None:
        moves = list(map(Moves, self.problems))
        for inverse_temperature in inverse_temperatures:
            for own, state in zip(moves, states, strict=True):
                own.round(state, self.rng, self.pause, inverse_temperature)

    def typical_log_joint(self, states: Sequence[GraphState]) -> float:
        total = 0.0
        for _ in range(ROUNDS // 2):
            self.run(states, [1.0])
            total += states[0].model.log_prior + sum(state.log_likelihood for state in states)
        return total / (ROUNDS // 2)


def find_starts(
    problems: Sequence[Problem], caches: Sequence[Ints], rng: np.random.Generator, pause: Pause
) -> list[Draw]:
    """A snapshot for each of the systems that share a prior."""
    stage, prior = _Stage(problems, caches, rng, pause), problems[0].prior
    lawful: list[Draw] = []
    for _ in range(_ATTEMPTS):
        found = _anneal(stage.under("sparse"))
        if not prior.sorts:
            return stage.snapshots(stage.states(found, random_classes(prior, rng)))
        blocks = stage.under("blocks") if prior.strong else stage
        states = _label(blocks, found)
        blocks.run(states, [1.0] * (ROUNDS // 2 if prior.known else ROUNDS))
        if prior.strong:
            states = _label(stage, blocks.snapshots(states))
            _harden(stage, states)
        if prior.rates is not None and not prior.binding:
            rivals = states, _from_frequencies(stage, prior.rates)
            states = max(rivals, key=stage.typical_log_joint)
        if states[0].model.log_prior > IMPOSSIBLE / 2:
            return stage.snapshots(states)
        lawful = lawful or lawful_start(problems, states[0].model.snapshot())
    return _anneal(stage, lawful)


def _anneal(stage: _Stage, given: Sequence[Draw] = ()) -> list[Draw]:
    """From the given edges and classes, or else from only the required edges."""
    blanks = [p.likelihood.blank(stage.rng) | {"edge": p.rule == REQUIRED} for p in stage.problems]
    classes = random_classes(stage.problems[0].prior, stage.rng)
    states = stage.states(
        [classes | blank | (given[n] if given else {}) for n, blank in enumerate(blanks)]
    )
    rows = max(len(problem.observations.codes) for problem in stage.problems)
    first = min(1.0, _FIRST_ROWS / max(rows, 1))
    stage.run(states, np.geomspace(first, 1, ROUNDS if first == 1 else 2 * ROUNDS).tolist())
    return stage.snapshots(states)


def _from_frequencies(stage: _Stage, rates: Floats) -> list[GraphState]:
    """The graphs grow under the schema, undoubted and with the guessed classes held at first."""
    prior, scores = stage.problems[0].prior, class_scores(stage.problems, rates)
    blanks = [p.likelihood.blank(stage.rng) | {"edge": p.rule == REQUIRED} for p in stage.problems]
    found: list[Draw] = []
    for weight in _HOLDING:
        affinity = prior.affinity + weight * np.pad(scores, ((0, 0), (0, 1)), constant_values=-3)
        held = replace(prior, affinity=affinity, doubtful=None)
        own = replace(stage, problems=[replace(p, prior=held) for p in stage.problems])
        states = own.states(found) if found else own.states(blanks, random_classes(held, stage.rng))
        own.run(states, [1.0] * (ROUNDS // 2))
        found = own.snapshots(states)
    return stage.states(found)


def _label(stage: _Stage, found: Sequence[Draw]) -> list[GraphState]:
    """The found graphs, with the best of several short runs over the classes alone."""
    prior = stage.problems[0].prior

    def attempt(_: int) -> list[GraphState]:
        stage.pause()
        states = stage.states(found, random_classes(prior, stage.rng))
        model = states[0].model
        model.soften(0.03)
        for _ in range(8):
            if prior.doubtful:
                model.draw_blocks(stage.rng)
            model.move_now(stage.rng, states[0].tally)
        return states

    attempts = range(_LABELLINGS if prior.strong else 2)
    return max(map(attempt, attempts), key=lambda states: states[0].model.log_prior)


def _harden(stage: _Stage, states: Sequence[GraphState]) -> None:
    """Stray links start at twice the graphs' density. The more variables a schema does not
    know for sure, the more slowly they are phased out."""
    prior = stage.problems[0].prior
    unknown = float((~prior.affinity.any(axis=1)).mean()) if prior.known else 0.0
    first = float(np.clip(2 * np.mean([state.graph.edge.mean() for state in states]), 0.01, 0.2))
    slowly = np.geomspace(first, first / 30, round(ROUNDS * (1 + 4 * unknown)))
    for stray in [*slowly, *np.geomspace(first / 30, 1e-6, 15), *[1e-200] * 5, *[0] * 5]:
        states[0].model.soften(stray)
        stage.run(states, [1.0])
