"""The sampler of several systems, each with its own graph and parameters, and shared classes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Ints
from irm.chains import Draw, Run, Schedule
from irm.structure.problem import Problem
from irm.structure.sampler.initialisation import find_starts
from irm.structure.sampler.moves import Pause
from irm.structure.sampler.single import SEGMENT, WARMUP, StructureSampler, edges_agree
from irm.structure.sampler.state import GraphState, states_of

_SUMMED = ("edges", "forward_edges")
#: The class model's part of a draw or a snapshot.
_SHARED = ("classes", "of", "position", "settings", "doubt")


class JointSampler:
    """A sweep is one of each system's. A draw or snapshot holds theirs, under their numbers."""

    monitored = StructureSampler.monitored

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems
        self.samplers = [StructureSampler(problem) for problem in problems]
        # The classes move once in as many rounds as there are systems, and so at each sweep's end.
        rounds = min(sampler.rounds for sampler in self.samplers)
        for sampler in self.samplers:
            sampler.rounds, sampler.spacing = rounds, 1

    def default_cap(self, run: Run) -> int:
        runs = runs_of_systems(run, len(self.samplers))
        largest = max(self.samplers, key=lambda sampler: sampler.problem.nodes)
        return max(map(largest.default_cap, runs))

    def schedule(self, draws: int | None = None, max_sweeps: int | None = None) -> Schedule:
        cap = self.default_cap if max_sweeps is None else max_sweeps
        return Schedule(WARMUP, cap, SEGMENT, draws, self._edges_agree)

    def _edges_agree(self, run: Run) -> bool:
        return all(map(edges_agree, runs_of_systems(run, len(self.samplers))))

    @cached_property
    def caches(self) -> list[Ints]:
        """Together they use about as much memory as one system's would."""
        halvings = (len(self.problems) - 1).bit_length()
        caches = (problem.likelihood.new_cache() for problem in self.problems)
        return [np.zeros_like(cache[: max(len(cache) >> halvings, 1)]) for cache in caches]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "caches"}

    def start(self, rng: np.random.Generator, pause: Pause) -> list[GraphState]:
        return self._states(find_starts(self.problems, self.caches, rng, pause))

    def sweep(self, states: list[GraphState], rng: np.random.Generator, pause: Pause) -> None:
        for sampler, state in zip(self.samplers, states, strict=True):
            sampler.sweep(state, rng, pause)

    def record(self, states: list[GraphState]) -> Draw:
        draws = [s.record(state) for s, state in zip(self.samplers, states, strict=True)]
        likelihood = sum(state.log_likelihood for state in states)
        return (
            _together(draws)
            | {name: sum(draw[name] for draw in draws) for name in _SUMMED}
            | {"log_joint": likelihood + states[0].model.log_prior}
        )

    def snapshot(self, states: list[GraphState]) -> Draw:
        return _together([s.snapshot(one) for s, one in zip(self.samplers, states, strict=True)])

    def restore(self, snapshot: Draw) -> list[GraphState]:
        return self._states(_parts(snapshot, len(self.samplers)))

    def _states(self, snapshots: Sequence[Draw]) -> list[GraphState]:
        return states_of(self.problems, snapshots, self.caches, self.samplers[0].rounds)


def _together(parts: Sequence[Draw]) -> Draw:
    return {
        name if name in _SHARED else f"{number}/{name}": value
        for number, part in enumerate(parts)
        for name, value in part.items()
    }


def _parts(whole: Draw, count: int) -> list[Draw]:
    parts = [{name: whole[name] for name in _SHARED if name in whole} for _ in range(count)]
    for key, value in whole.items():
        number, own, name = key.partition("/")
        if own:
            parts[int(number)][name] = value
    return parts


def runs_of_systems(run: Run, count: int) -> list[Run]:
    """Each as if the system had been learned alone."""
    runs = [replace(run, chains=[]) for _ in range(count)]
    for chain in run.chains:
        snapshots = _parts(chain.snapshot or {}, count)
        draws = {sweep: _parts(draw, count) for sweep, draw in chain.draws.items()}
        for number, own in enumerate(runs):
            kept = {sweep: parts[number] for sweep, parts in draws.items()}
            own.chains.append(replace(chain, snapshot=snapshots[number] or None, draws=kept))
    return runs
