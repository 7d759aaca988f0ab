"""Finding a chain's starting point. Nothing here needs to leave the posterior invariant.

The likelihood is annealed, from the worth of a few rows to that of all. So classes sort themselves
while edges are still loose, and edges find their directions before they harden.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.structure.arrays import IMPOSSIBLE, REQUIRED
from irm.structure.priors.graph_prior import GraphPrior, plain_prior
from irm.structure.problem import Problem
from irm.structure.sampler.class_model import random_classes
from irm.structure.sampler.feasibility import lawful_start
from irm.structure.sampler.moves import Moves, Pause
from irm.structure.sampler.state import snapshot_of, states_of

ROUNDS = 60
#: Classes find their places while the likelihood is worth between so many rows.
_FEW_ROWS, _SOME_ROWS = 15, 50
_LABELLINGS, _STRAY_LINKS = 16, 0.03


def find_starts(
    problems: Sequence[Problem],
    caches: Sequence[Ints],
    rng: np.random.Generator,
    pause: Pause,
    unsorted: Sequence[Draw] = (),
) -> list[Draw]:
    """A snapshot for each of the systems that share a prior. Those in `unsorted` lack only
    classes, and are gone on from."""
    prior, rows = problems[0].prior, max(1, *(len(p.observations.codes) for p in problems))
    few, some = min(1.0, _FEW_ROWS / rows), min(1.0, _SOME_ROWS / rows)
    blanks = [p.likelihood.blank(rng) | {"edge": p.rule == REQUIRED} for p in problems]

    def run(
        under: GraphPrior, snapshots: Sequence[Draw], steps: Floats, soft: bool = False
    ) -> tuple[list[Draw], bool]:
        """The snapshots after a round at each inverse temperature, and whether they are lawful.
        If `soft`, links that the prior rules out are phased out in the first two thirds."""
        own = [replace(problem, prior=under) for problem in problems]
        states, moves = states_of(own, snapshots, caches), list(map(Moves, own))
        for step, inverse_temperature in enumerate(steps.tolist()):
            hardness = 1.5 * step / len(steps) if soft else 1
            stray = np.log(_STRAY_LINKS) * 30**hardness if hardness < 1 else IMPOSSIBLE
            states[0].model.census.settings[3] = stray
            for system, state in zip(moves, states, strict=True):
                system.round(state, rng, pause, inverse_temperature)
        return list(map(snapshot_of, own, states)), states[0].model.log_prior > IMPOSSIBLE / 2

    def with_classes(snapshots: Sequence[Draw], under: GraphPrior) -> list[Draw]:
        classes = random_classes(under, rng)
        return [snapshot | classes for snapshot in snapshots]

    cooling = np.geomspace(some, 1, ROUNDS if some == 1 else 2 * ROUNDS)
    if prior.schema_classes and prior.placements.appearances.max() == 1 and not unsorted:
        sorting = np.geomspace(few, some, 3 * ROUNDS)
        found = run(_at_its_word(prior), with_classes(blanks, prior), sorting)[0]
        found, lawful = run(prior, found, cooling[:: 2 if some == 1 else 1])
    else:
        # Classes that are free to form would gather around whatever edges came first, and a
        # variable with several nodes cannot be reinserted. So the edges are found without classes.
        sparse = plain_prior("sparse", prior.placements)
        slowness = max(p.likelihood.slowness_of_cooling for p in problems) if some < 1 else 1
        slowly = np.geomspace(some, 1, round(slowness * len(cooling)))
        found = list(unsorted) or run(sparse, with_classes(blanks, sparse), slowly)[0]
        labellings = range(_LABELLINGS if prior.schema_classes or prior.ordered else 1)
        tried = (_label(problems, with_classes(found, prior), caches, rng) for _ in labellings)
        found, strict = max(tried, key=lambda one: one[0])[1], len(labellings) > 1
        found, lawful = run(prior, found, np.ones(2 * ROUNDS if strict else ROUNDS // 2), strict)
    if lawful:
        return found
    given = lawful_start(problems, found[0])
    found = [old | blank | own for old, blank, own in zip(found, blanks, given, strict=True)]
    return run(prior, found, cooling)[0]


def _label(
    problems: Sequence[Problem],
    snapshots: Sequence[Draw],
    caches: Sequence[Ints],
    rng: np.random.Generator,
) -> tuple[float, list[Draw]]:
    """A short run over the classes alone, in which links that the prior rules out are merely rare.
    Returns its log prior, and the snapshots."""
    states = states_of(problems, snapshots, caches)
    model = states[0].model
    model.census.settings[3] = np.log(_STRAY_LINKS)
    for _ in range(8):
        model.move_now(rng, states[0].tally)
    return model.log_prior, list(map(snapshot_of, problems, states))


def _at_its_word(prior: GraphPrior) -> GraphPrior:
    """A schema without doubt, and with no pull toward open classes of unequal sizes. While the
    data say little, either would let the classes wander off to where the data cannot follow."""
    sizes = prior.size_prior
    if prior.binding:
        sizes = np.where(sizes.min(axis=1, keepdims=True) > IMPOSSIBLE / 2, 0, sizes)
    affinity = prior.affinity + (prior.doubtful.recalled if prior.doubtful else 0)
    return replace(prior, size_prior=sizes, affinity=affinity, doubtful=None)
