"""A problem for each number of hidden causes, and the prior on that number."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count as counting
from itertools import islice

import numpy as np

from irm.arrays import Bools
from irm.errors import InputError
from irm.structure.arrays import FORBIDDEN
from irm.structure.hidden.binary import BinaryCompletion
from irm.structure.hidden.completion import Completion, Hints
from irm.structure.hidden.factors import FactorCompletion
from irm.structure.hidden.powers import NoisyOrCompletion
from irm.structure.hidden.witnesses import Witnesses
from irm.structure.priors.graph_prior import GraphPrior
from irm.structure.priors.placement import Placements
from irm.structure.problem import Problem
from irm.structure.sampler.job import LearningJob

MAX_HIDDEN = 32
_COMPLETIONS: dict[str, type[Completion]] = {
    "table": BinaryCompletion,
    "noisy-or": NoisyOrCompletion,
    "additive": FactorCompletion,
}


@dataclass(frozen=True, eq=False)
class HiddenSpace:
    #: Over the recorded variables alone.
    base: Problem
    prior_over: Callable[[Placements], GraphPrior]
    #: The fewest and most hidden causes.
    least: int
    most: int
    #: The size of a star that is a witness.
    star: int
    #: What each hidden cause adds to the log prior.
    log_rate: float = 0.0
    #: Names that a hidden cause may not have, besides the variables'.
    taken: Collection[str] = ()
    _problems: dict[int, Problem] = field(default_factory=dict, init=False)

    @cached_property
    def completion(self) -> Completion:
        return _COMPLETIONS[self.base.likelihood.name](self.base.likelihood)

    @cached_property
    def hints(self) -> Hints:
        """Of the recorded variables, with any gaps filled in the same way for every seed."""
        likelihood = self.base.likelihood
        data = likelihood.restore(likelihood.blank(np.random.default_rng(0)), np.zeros((1, 2), int))
        return self.completion.hints(self.completion.values(data))

    @cached_property
    def witnesses(self) -> Witnesses:
        return Witnesses.of(self.star, self.hints.correlations, self.hints.rows)

    @cached_property
    def names(self) -> list[str]:
        taken = {name.casefold() for name in (*self.base.observations.names, *self.taken)}
        names = (f"hidden_{number}" for number in counting(1))
        return list(islice((name for name in names if name not in taken), self.most))

    @property
    def is_expected(self) -> bool:
        """Whether a schema has a hidden class."""
        return self.star <= 2

    def problem(self, count: int) -> Problem:
        if count and count not in self._problems:
            self._problems[count] = self._widened(count)
        return self._problems[count] if count else self.base

    def _widened(self, count: int) -> Problem:
        base, data = self.base, self.base.observations
        likelihood = self.completion.widened(self.names[:count])
        placements = replace(Placements.of([likelihood.observations.names]), hidden=count)
        rule, constant = np.pad(base.rule, (0, count)), data.constant
        np.fill_diagonal(rule, FORBIDDEN)
        # A variable that may not cause some other may not do so by way of a hidden cause either.
        barred = (base.rule == FORBIDDEN) & ~np.eye(base.nodes, dtype=bool) & ~constant
        rule[: base.nodes, base.nodes :][barred.any(axis=1) | constant] = FORBIDDEN
        fixed = constant if data.barred is None else constant | data.barred.any(axis=0)
        rule[base.nodes :, : base.nodes][:, fixed] = FORBIDDEN
        return Problem(likelihood, self.prior_over(placements), rule, base.max_parents)

    def log_prior(self, edge: Bools) -> float:
        """What the hidden causes of this graph add to the prior on graphs and classes."""
        recorded, count = self.base.nodes, len(edge) - self.base.nodes
        total = count * self.log_rate - math.lgamma(count + 1)
        if self.base.prior.flat:  # a node more about doubles the graphs for each other node
            total -= math.log(2) * sum(range(recorded, len(edge)))
        return total + self.witnesses.log_weight(edge)


def check_limit(most: int | None, is_plain: bool) -> None:
    """`is_plain` says that one system is sampled, and is no time series."""
    if most is not None and not 0 <= most <= MAX_HIDDEN:
        raise InputError(f"The limit on hidden causes lies from 0 to {MAX_HIDDEN}, not {most:,}.")
    if most and not is_plain:
        raise InputError(
            "Hidden causes are looked for in one system at a time, and not with --lags or "
            "--exact. Leave out --hidden."
        )


def space_of(job: LearningJob) -> HiddenSpace | None:
    """None if the job can have no hidden cause."""
    base, schema, limit = job.problems[0], job.schema, job.settings.get("hidden", 0)
    most = min(MAX_HIDDEN, base.nodes // 2) if limit is None else limit
    star, least = _COMPLETIONS[base.likelihood.name].star, 0
    sizes = [known.size for known in schema.classes if known.hidden] if schema else []
    if schema and sizes:
        # The schema is then what tells a hidden cause from an edge.
        star, least = 2, sum(filter(None, sizes))
        if least > most or (least and base.nodes < 2):
            raise InputError(
                f"The schema {schema.name} has {least} hidden cause{'s' * (least > 1)}, but "
                f"{most} may be looked for. Raise --hidden, and learn one system without --lags "
                "or --exact."
            )
        most = least if all(sizes) else most
    elif base.prior.binding:
        most = 0
    if not most or base.nodes < star:
        return None
    taken = list(schema.memberships) if schema else []
    return HiddenSpace(base, job.prior_over, least, most, star, taken=taken)
