"""One learner's course through one run of trials."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from irm.arrays import Floats, Ints
from irm.following.settings import Assumptions
from irm.following.sorting import Sorting
from irm.following.trials import ASKED, UNSEEN, TrialRun


class Learning(Protocol):
    """What `learner.Learner` does."""

    @property
    def objects(self) -> int: ...
    @property
    def evidence(self) -> float: ...
    @property
    def noise(self) -> float: ...
    def sort(self) -> Sorting: ...
    def forecast(self, pairs: ArrayLike) -> tuple[Floats, Floats]: ...
    def predict(self, source: int, target: int) -> float: ...
    def observe(self, source: int, target: int, lit: int) -> float: ...


@dataclass(frozen=True, eq=False)
class Course:
    #: For each trial, the probability of a positive result given the earlier trials.
    probability: Floats
    #: After each trial.
    evidence: Floats
    noise: Floats
    sortings: list[Sorting]
    #: After the last trial: every pair (with one unseen object), its probability of a positive
    #: result, and that result's entropy given a particle, averaged over particles.
    pairs: Ints
    chances: Floats
    entropies: Floats


@dataclass(frozen=True)
class Follower:
    kind: Callable[[Assumptions, np.random.Generator, float, Callable[[], None]], Learning]
    assumed: Assumptions
    seed: int
    effort: float

    def __call__(self, run: TrialRun, _: np.random.Generator, pause: Callable[[], None]) -> Course:
        """Every run has the same random stream, so its result depends on its own trials alone."""

        def start(assumed: Assumptions) -> Learning:
            return self.kind(assumed, np.random.default_rng(self.seed), self.effort, pause)

        learner, tests = start(self.assumed), run.tests.tolist()
        sorting = Sorting(np.zeros(0, np.int64), np.zeros(0), 0.0)
        sortings, numbers, before = [], [], []
        for trial, (source, target, lit) in enumerate(tests):
            if run.paired and trial % 2 == 0:
                before.append(learner.predict(*tests[trial + 1][:2]))
            if lit == ASKED:
                chance = learner.predict(source, target)
            elif self.assumed.noise == 0 and run.conflict and trial == run.conflict[1]:
                # Allow for noise only from here on: doing so earlier would use a later trial.
                chance = learner.predict(source, target)
                learner = start(replace(self.assumed, noise=None))
                for earlier in tests[: trial + 1]:
                    if earlier[2] != ASKED:
                        learner.observe(*earlier)
            else:
                chance = learner.observe(source, target, lit)
            sorting = sorting if lit == ASKED else learner.sort()
            sortings.append(sorting)
            numbers.append((chance, learner.evidence, learner.noise))
        pairs = all_pairs(learner.objects, self.assumed.directed)
        probability, evidence, noise = np.array(numbers).T
        if run.paired:
            probability[1::2] = before
        return Course(probability, evidence, noise, sortings, pairs, *learner.forecast(pairs))


def all_pairs(objects: int, directed: bool) -> Ints:
    nodes = [*range(objects), UNSEEN]
    pairs = [
        (source, target)
        for i, source in enumerate(nodes)
        for j, target in enumerate(nodes)
        if i < j or (directed and i > j)
    ]
    return np.array([*pairs, (UNSEEN, UNSEEN)], np.int64)
