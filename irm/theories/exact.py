"""The posterior by enumerating every hypothesis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Floats
from irm.theories.space import Estimate, Space, TrialEffect

#: In array elements touched: about two seconds' worth, and a minute's.
EASY_WORK = 4e8
MAX_WORK = 2e10
_ELEMENTS_AT_ONCE = 2**20


def open_choices(space: Space) -> int:
    """There are 2 to this power hypotheses."""
    return len(space.fact_entries) + len(space.uncertain_links)


def work(space: Space, stops: int) -> float:
    if open_choices(space) > 60:
        return math.inf
    rows = len(space.form_grid)
    each = sum(len(outcome.links) / 4 + rows + 1 for trial in space.trials for outcome in trial)
    for asked in space.questions.values():
        each += sum(len(question.links) / 4 + 3 * rows for question in asked.values())
    each += sum(1 + len(needs) / 4 for clauses in space.clauses for _, needs in clauses)
    each += 6 * len(space.prior_grid) + space.log_prior.shape[1] + 3 * open_choices(space)
    each += stops * (4 * rows + (len(space.clauses) + len(space.prior_grid)) / 4)
    return 2.0 ** open_choices(space) * each


@dataclass
class _Sum:
    """Weighted sums over hypotheses, in units of exp(scale)."""

    scale: float = -np.inf
    totals: Floats | float = 0.0

    def add(self, scale: float, totals: Floats) -> None:
        top = max(self.scale, scale)
        self.totals = self.totals * np.exp(self.scale - top) + totals * np.exp(scale - top)
        self.scale = top


def enumerate_posterior(
    space: Space, stops: Sequence[int]
) -> tuple[dict[int, Estimate], int | None]:
    """The posterior after each of these numbers of trials, and the first impossible trial."""
    sums = {stop: _Sum() for stop in stops}
    survived = 0
    for facts, links, prior in _hypotheses(space):
        peak = prior.max(axis=1, keepdims=True)
        prior = np.exp(prior - peak)
        total = prior.sum(axis=1, keepdims=True)
        features = np.hstack([facts.T, links.T]).astype(np.float64)
        prior /= total
        joint = peak + np.log(total) + space.form_grid.log_weights
        for done in range(len(space.trials) + 1):
            for outcome, count in space.trials[done - 1].items() if done else ():
                joint += count * _log_probability(space, outcome, links)
            if (scale := joint.max()) == -np.inf:
                break
            survived = max(survived, done)
            if done in sums:
                weights = np.exp(joint - scale)
                by_hypothesis = weights.sum(axis=1)
                answers = [
                    (weights * np.exp(_log_probability(space, question, links))).sum()
                    for question in space.asked_after(done).values()
                ]
                by_point = [weights.sum(axis=0), by_hypothesis @ prior]
                sums[done].add(scale, np.hstack([*by_point, by_hypothesis @ features, answers]))
    estimates = {stop: _estimate(space, found) for stop, found in sums.items() if stop <= survived}
    return estimates, survived + 1 if survived < len(space.trials) else None


def _log_probability(space: Space, outcome: TrialEffect, links: Bools) -> Floats:
    """Hypotheses by grid points."""
    entries = np.full(links.shape[1], outcome.base)
    for link in outcome.links:
        entries += links[link] * space.strides[link]
    return space.log_likelihood.T[entries]


def _hypotheses(space: Space) -> Iterator[tuple[Bools, Bools, Floats]]:
    """Blocks of facts and links (a column each), with the log prior at each grid point."""
    count, choices, width = len(space.fact_entries), open_choices(space), space.log_prior.shape[1]
    uncertain = space.uncertain_links
    widest = max(len(space.prior_grid), len(space.form_grid), len(space.clauses) + choices, width)
    block = max(1, _ELEMENTS_AT_ONCE // widest)
    forbidden = np.isinf(space.log_prior)
    for first in range(0, 2**choices, block):
        numbers = np.arange(first, min(2**choices, first + block))
        bits = (numbers >> np.arange(choices)[:, None] & 1).astype(bool)
        masks = np.zeros((len(space.clauses), len(numbers)), np.uint8)
        for mask, clauses in zip(masks, space.clauses, strict=True):
            for bit, needs in clauses:
                holds = np.ones(len(numbers), bool)
                for fact, wanted in needs:
                    holds &= bits[fact] == wanted
                mask |= holds * np.uint8(bit)
        links = masks > 0
        links[uncertain] = bits[count:]
        entries = bits.astype(np.int64)
        entries[:count] += space.fact_entries[:, None]
        entries[count:] += 2 * masks[uncertain].astype(np.int64)
        cells = (entries + width * np.arange(len(numbers))).ravel()
        used = np.bincount(cells, minlength=width * len(numbers)).reshape(-1, width).astype(float)
        prior = used @ np.where(forbidden, 0, space.log_prior).T + space.prior_grid.log_weights
        prior[used @ forbidden.T > 0] = -np.inf
        possible = prior.max(axis=1) > -np.inf
        if possible.any():
            yield bits[:count, possible], np.ascontiguousarray(links[:, possible]), prior[possible]


def _estimate(space: Space, found: _Sum) -> Estimate:
    rows = np.cumsum([len(space.form_grid), len(space.prior_grid)])
    forms, priors, values = np.split(np.asarray(found.totals), rows)
    total = forms.sum()
    parameters = space.prior_grid.marginals(priors / total) + space.form_grid.marginals(
        forms / total
    )
    return Estimate(float(found.scale + np.log(total)), np.minimum(values / total, 1), parameters)
