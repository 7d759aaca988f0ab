"""Rival theories on the same trials: their posterior, and answers averaged over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.errors import InputError
from irm.theories.counts import Count
from irm.theories.model import Atom
from irm.theories.posterior import Posterior
from irm.theories.trials import Trial

Row = tuple[Any, ...]


def is_question(key: Any) -> bool:
    return not isinstance(key, Atom | Count) and not isinstance(key[0], Atom)


def check_same_data(posteriors: dict[str, Posterior]) -> None:
    """Evidence is comparable only when every theory has to explain the same outcomes."""
    (first, one), *others = posteriors.items()
    for name, other in others:
        if _outcome_counts(one) != _outcome_counts(other):
            raise InputError(f"{first} and {name} read different effects from these trials.")


def _outcome_counts(posterior: Posterior) -> list[int]:
    return [trial.total() for trial in posterior.space.trials]


@dataclass(frozen=True, eq=False)
class Rivals:
    #: By the theory's name.
    posteriors: dict[str, Posterior]
    prior: Sequence[float]

    @cached_property
    def observed(self) -> list[str]:
        """What each trial showed, after a line for the prior."""
        return ["prior", *(trial.text for trial in self.trials)]

    @property
    def last(self) -> int:
        return len(self.observed) - 1

    @property
    def possible(self) -> bool:
        return any(posterior.impossible is None for posterior in self.posteriors.values())

    @property
    def refutations(self) -> list[str]:
        return [
            f"Trial {number} ({p.trials[number - 1].text}; {p.trials[number - 1].where}) is "
            f"impossible under the theory {name}{' after the trials before it' * (number > 1)}."
            for name, p in self.posteriors.items()
            if (number := p.impossible)
        ]

    @property
    def trials(self) -> Sequence[Trial]:
        return next(iter(self.posteriors.values())).trials

    @property
    def stops(self) -> list[int]:
        """The numbers of trials after which every theory has an answer or is refuted."""
        posteriors = self.posteriors.values()
        return [
            stop
            for stop in sorted({stop for p in posteriors for stop in p.estimates})
            if all(stop in p.estimates or stop >= (p.impossible or np.inf) for p in posteriors)
        ]

    def log_evidences(self, stop: int) -> Floats:
        found = (posterior.estimates.get(stop) for posterior in self.posteriors.values())
        return np.array([estimate.log_evidence if estimate else -np.inf for estimate in found])

    def weights(self, stop: int) -> Floats:
        joint = np.log(self.prior) + self.log_evidences(stop)
        return np.exp(joint - np.logaddexp.reduce(joint))

    def _average(self, stop: int, values: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """Over the first axis, with the error that the weights add."""
        found = (posterior.estimates.get(stop) for posterior in self.posteriors.values())
        evidence_errors = np.array(
            [estimate.evidence_error if estimate else 0 for estimate in found]
        )
        weights = self.weights(stop)
        mean = np.minimum(weights @ values, 1)
        return mean, np.sqrt(
            weights**2 @ (errors**2 + ((values - mean) * evidence_errors[:, None]) ** 2)
        )

    def statements(self, stop: int) -> list[Row]:
        """Key, probability and standard error. A link that a theory lacks has probability 0
        under it; a fact or count that one lacks has no average, and is left out."""
        posteriors = self.posteriors.values()
        found = [p.statements(stop) if stop in p.estimates else {} for p in posteriors]
        keys = [
            key
            for key in dict.fromkeys(key for answers in found for key in answers)
            if not isinstance(key, Atom | Count)
            or all(key in answers for answers in found if answers)
        ]
        table = np.array([[answers.get(key, (0.0, 0.0)) for key in keys] for answers in found])
        values, errors = table.reshape(len(found), len(keys), 2).transpose(2, 0, 1)
        return list(zip(keys, *self._average(stop, values, errors), strict=True))

    def predictions(self) -> list[Row]:
        """Trial, effect, probability and standard error, for as long as any theory stands."""
        asked = {stop for p in self.posteriors.values() for stop in p.space.questions}
        return [
            (*key, *estimate)
            for stop in self.stops
            if stop in asked
            for key, *estimate in self.statements(stop)
            if is_question(key)
        ]

    def theories(self, stop: int) -> list[Row]:
        """Name, probability and standard error."""
        each = np.eye(len(self.prior))
        return list(zip(self.posteriors, *self._average(stop, each, 0 * each), strict=True))
