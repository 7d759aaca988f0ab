"""One theory on one sequence of trials, by whichever engine suits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from irm.arrays import Floats
from irm.errors import InputError
from irm.remarks import remark
from irm.theories import exact
from irm.theories.grounding import Grounding
from irm.theories.space import Estimate, Space, build_space
from irm.theories.trials import Trial

if TYPE_CHECKING:
    from irm.chains import Run

METHODS = ("auto", "exact", "sampled")
#: The share of a full run's passes that each trial before the last one gets.
_EFFORT_ON_THE_WAY = 0.2


@dataclass(eq=False)
class Posterior:
    grounding: Grounding
    trials: Sequence[Trial]
    #: Whether questions are answered from all the trials, and not from the earlier ones.
    hindsight: bool = False
    #: By the number of trials seen. None are there from the impossible trial on.
    estimates: dict[int, Estimate] = field(default_factory=dict)
    #: The number of the first trial that no hypothesis allows.
    impossible: int | None = None
    #: By the number of trials seen; empty when exact.
    runs: dict[int, "Run"] = field(default_factory=dict)
    sampled: bool = False

    @cached_property
    def space(self) -> Space:
        return build_space(self.grounding, self.trials, self.hindsight)

    def needs_sampling(self, method: str, stops: int) -> bool:
        work = exact.work(self.space, stops)
        if method == "exact" and work > exact.MAX_WORK:
            raise InputError(
                f"{self.grounding.theory.name} has 2^{exact.open_choices(self.space)} hypotheses "
                "here, too many to enumerate over these trials (the limit is about 2^26 for "
                "a few trials). Use the method auto or sampled."
            )
        easy = min(exact.EASY_WORK * (1 + _EFFORT_ON_THE_WAY * (stops - 1)), exact.MAX_WORK)
        return method == "sampled" or (method == "auto" and work > easy)

    def enumerate(self, stops: Sequence[int]) -> None:
        self.estimates, self.impossible = exact.enumerate_posterior(self.space, stops)

    def sample(self, stops: Sequence[int], sampling: dict[str, Any]) -> None:
        # Imported here, so that exact inference never loads the compiler.
        from irm.theories.feasibility import find_witness, first_impossible
        from irm.theories.sampled import Sampling, sample_posterior

        self.sampled = True
        witness = find_witness(self.space, len(self.trials))
        if witness is None:
            self.impossible = first_impossible(self.space)
            stops = [stop for stop in stops if stop < self.impossible] if len(stops) > 1 else []
            witness = find_witness(self.space, self.impossible - 1) if stops else None
        # Sample the final posterior first, so that it survives an interrupt.
        for stop in sorted(stops, reverse=True):
            assert witness is not None
            effort = 1.0 if stop == len(self.trials) else _EFFORT_ON_THE_WAY
            try:
                found = sample_posterior(self.space, stop, witness, Sampling(**sampling), effort)
            except KeyboardInterrupt:
                if not self.estimates:
                    raise
                found = None
            if found is not None:
                self.estimates[stop], self.runs[stop] = found
            if found is None or found[1].interrupted:
                remark("Interrupted: keeping the draws so far.")
                break

    def statements(self, stop: int) -> dict[Any, tuple[float, float]]:
        """Probability and standard error by fact (an `Atom`), link (a pair of them), `Count` or
        question. Facts about nameless entities, which may not exist, are left out."""
        estimate, grounding = self.estimates[stop], self.grounding
        coins = grounding.coins
        keys: list[Any] = [*grounding.facts, *[None] * len(coins.chances), *grounding.links]
        keys += [*coins.counts, *self.space.asked_after(stop)]
        errors = np.zeros(len(keys)) if estimate.errors is None else estimate.errors
        pairs = zip(estimate.values.tolist(), errors.tolist(), strict=True)
        settled = {atom: (float(truth), 0.0) for atom, truth in grounding.settled.items()}
        found = dict(zip(keys, pairs, strict=True)) | settled
        for atom in (*grounding.facts, *settled) if coins.existence else ():
            if not coins.existence.keys().isdisjoint(atom.arguments):
                del found[atom]
        found.pop(None, None)
        return found

    def learned(self, stop: int) -> dict[str, "LearnedParameter"]:
        axes = self.space.prior_grid.axes | self.space.form_grid.axes
        masses, parameters = self.estimates[stop].parameters, self.grounding.theory.parameters
        found = {}
        for (name, (nodes, weights)), mass in zip(axes.items(), masses, strict=True):
            prior = parameters[name].density(nodes) if parameters[name].shapes else weights
            continuous = parameters[name].shapes is not None
            found[name] = LearnedParameter(nodes, mass, prior, prior * mass / weights, continuous)
        return found


@dataclass(frozen=True, eq=False)
class LearnedParameter:
    """A parameter's posterior at its nodes."""

    values: Floats
    mass: Floats
    #: Densities when `continuous`, and otherwise probabilities.
    prior: Floats
    posterior: Floats
    continuous: bool

    @property
    def mean(self) -> float:
        return float(self.values @ self.mass)

    def quantile(self, probability: float) -> float:
        below = self.mass.cumsum()
        if self.continuous:
            return float(np.interp(probability, below - self.mass / 2, self.values))
        return float(self.values[np.searchsorted(below[:-1], probability)])
