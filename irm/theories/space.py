"""A grounded theory and its trials as plain tables, shared by the exact and the sampled engine.

A hypothesis sets each open fact and each link. Its log prior is a sum of entries from one row
of `log_prior`, and its log likelihood a sum of entries from one row of `log_likelihood`. The
rows are the grid points of the learned parameters.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.probability import noisy_or
from irm.theories.grounding import Grounding, atoms_of
from irm.theories.model import Atom
from irm.theories.parameters import ParameterGrid
from irm.theories.trials import Pattern, Trial

Question = tuple[int, Atom]
MAX_OUTCOMES = 5_000_000
MAX_TABLE = 30_000_000


class TrialEffect(NamedTuple):
    """One effect on one trial. Its entry is `base` plus the strides of those links that exist."""

    base: int
    #: The links into the effect whose cause was present.
    links: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Space:
    #: A fact's entry in the prior is this, plus 1 if it is true. The counts' coins come last.
    fact_entries: Ints
    #: By link, its clauses: the law's bit, and the (fact, wanted value) pairs. Bit 1 is shared
    #: by all certain laws. With the bits of its true clauses as `mask`, a link's entry in the
    #: prior is 2 * mask, plus 1 if it exists. Each count comes last, as a link that no trial tests.
    clauses: list[list[tuple[int, tuple[tuple[int, bool], ...]]]]
    prior_grid: ParameterGrid
    log_prior: Floats
    strides: Ints
    form_grid: ParameterGrid
    log_likelihood: Floats
    trials: list[Counter[TrialEffect]]
    #: Outcomes to predict, by their trial's number and their effect. Each stands under the
    #: number of trials that it is predicted from.
    questions: dict[int, dict[Question, TrialEffect]]

    def asked_after(self, trials: int) -> dict[Question, TrialEffect]:
        return self.questions.get(trials, {})

    def outcomes(self, trials: int) -> Counter[TrialEffect]:
        """Pooled over the first so many trials."""
        pooled: Counter[TrialEffect] = Counter()
        for trial in self.trials[:trials]:
            pooled.update(trial)
        return pooled

    @property
    def uncertain_links(self) -> list[int]:
        """Those that the facts alone do not decide."""
        return [n for n, clauses in enumerate(self.clauses) if any(c[0] > 1 for c in clauses)]


@dataclass(frozen=True, eq=False)
class Estimate:
    """The posterior after some number of trials."""

    log_evidence: float
    #: The probability of each open fact, coin, link and count, then each question asked then.
    values: Floats
    #: For each learned parameter, the mass at its nodes. Those of the prior come first.
    parameters: list[Floats]
    #: Monte Carlo standard errors; None when exact.
    errors: Floats | None = None
    evidence_error: float = 0.0


def build_space(grounding: Grounding, trials: Sequence[Trial], hindsight: bool = False) -> Space:
    theory = grounding.theory
    uncertain = [n for n, law in enumerate(theory.laws) if law.chance.fixed(theory.parameters) != 1]
    bits = {law: 2 << place for place, law in enumerate(uncertain)}
    clauses = [[(bits.get(n, 1), needs) for n, needs in ways] for ways in grounding.links.values()]
    degree = len(grounding.facts) + len(grounding.given) + len(clauses) * len(uncertain) + 1
    grid = ParameterGrid.over(theory.structure_chances, theory.parameters, degree)

    absent = np.tile([0.0, -np.inf], (len(grid), 1))
    for law in uncertain:
        fails = noisy_or.log_failure(grid.column(theory.laws[law].chance))
        absent = np.hstack([absent, absent + fails[:, None]])
    entries = {name: 2 * (absent.shape[1] + place) for place, name in enumerate(theory.structural)}
    false = [noisy_or.log_failure(grid.column(p.chance)) for p in theory.structural.values()]
    coins = grounding.coins
    first_coin = absent.shape[1] + len(false)
    false += [np.full(len(grid), np.log1p(-chance)) for chance in coins.chances]
    log_prior = _both_outcomes(np.column_stack([absent, *false]))

    weights = grid.log_weights.copy()
    for atom, truth in grounding.given.items():
        weights += log_prior[:, entries[atom.predicate] + truth]
        if weights.max() == -np.inf:
            raise InputError(f"The theory {theory.name} rules out the given value of {atom}.")
    grid = replace(grid, log_weights=weights - np.logaddexp.reduce(weights))
    of_facts = [entries[atom.predicate] for atom in grounding.facts]
    fact_entries = np.array([*of_facts, *range(2 * first_coin, log_prior.shape[1], 2)], np.int64)
    strides, form_grid, log_likelihood, seen, asked = _likelihood(grounding, trials)
    clauses += [[(1, needs)] for needs in coins.counts.values()]
    strides = np.pad(strides, (0, len(coins.counts)))
    questions = {len(trials): asked} if hindsight else _before_their_trials(asked, seen)
    return Space(
        fact_entries, clauses, grid, log_prior, strides, form_grid, log_likelihood, seen, questions
    )


def _before_their_trials(
    asked: dict[Question, TrialEffect], seen: list[Counter[TrialEffect]]
) -> dict[int, dict[Question, TrialEffect]]:
    """Group the questions that no observed outcome separates, so that they share a posterior."""
    stops = [done for done, trial in enumerate(seen) if trial] + [len(seen)]
    questions: dict[int, dict[Question, TrialEffect]] = {}
    for question, outcome in asked.items():
        questions.setdefault(stops[bisect_left(stops, question[0] - 1)], {})[question] = outcome
    return questions


def _both_outcomes(log_false: Floats) -> Floats:
    """Each column becomes two: false, then true."""
    both = np.stack([log_false, noisy_or.log_complement(log_false)], axis=-1)
    return both.reshape(len(log_false), -1)


#: The trial's number, the effect, its value (None if asked for), and the links that bear on it.
_Record = tuple[int, Atom, bool | None, tuple[int, ...]]


def _records(grounding: Grounding, trials: Sequence[Trial]) -> list[_Record]:
    leaving = defaultdict(list)
    for number, (cause, effect) in enumerate(grounding.links):
        leaving[cause].append((number, effect))

    @cache
    def effects(pattern: Pattern) -> list[Atom]:
        return atoms_of(grounding.theory.causal[pattern[0]], grounding.entities, pattern[1])

    records: list[_Record] = []
    for number, trial in enumerate(trials):
        reaching = defaultdict(list)
        for link, effect in sorted(pair for cause in trial.present for pair in leaving[cause]):
            reaching[effect].append(link)
        values: dict[Atom, bool | None] = {e: None for asked in trial.asked for e in effects(asked)}
        values |= {e: e in trial.present for watched in trial.watched for e in effects(watched)}
        records += [(number, e, value, tuple(reaching.get(e, ()))) for e, value in values.items()]
        if len(records) > MAX_OUTCOMES:
            raise InputError(f"{trial.where}: more than the limit of {MAX_OUTCOMES:,} outcomes.")
    return records


def _likelihood(
    grounding: Grounding, trials: Sequence[Trial]
) -> tuple[Ints, ParameterGrid, Floats, list[Counter[TrialEffect]], dict[Question, TrialEffect]]:
    """A form needs only the count of present, linked causes of each predicate, so tabulate it."""
    theory, records = grounding.theory, _records(grounding, trials)
    kinds = [(cause.predicate, effect.predicate) for cause, effect in grounding.links]
    most = dict.fromkeys(kinds, 0)
    for links in {record[3] for record in records}:
        for kind, count in Counter(kinds[link] for link in links).items():
            most[kind] = max(most[kind], count)
    degree = sum(1 + len(record[3]) for record in records) + 1
    grid = ParameterGrid.over(theory.form_chances, theory.parameters, degree)

    tables: list[Floats] = []
    bases, strides = {}, {}
    for name, predicate in theory.causal.items():
        if predicate.form is None:
            continue
        sizes = {cause: count + 1 for (cause, effect), count in most.items() if effect == name}
        cases = math.prod(sizes.values())
        if 2 * cases * len(grid) > MAX_TABLE:
            raise InputError(f"{name} has too many combinations of causes and parameter values.")
        counts, stride = {}, 1
        for cause, size in sizes.items():
            counts[cause] = np.arange(cases) // stride % size
            strides[cause, name] = 2 * stride
            stride *= size
        bases[name] = sum(table.shape[1] for table in tables)
        tables.append(_both_outcomes(predicate.form.log_silent(counts, cases, grid)))

    seen: list[Counter[TrialEffect]] = [Counter() for _ in trials]
    questions = {}
    for number, effect, value, links in records:
        outcome = TrialEffect(bases[effect.predicate] + (value is not False), links)
        if value is None:
            questions[number + 1, effect] = outcome
        else:
            seen[number][outcome] += 1
    by_link = np.array([strides[kind] for kind in kinds], np.int64)
    return by_link, grid, np.hstack(tables), seen, questions
