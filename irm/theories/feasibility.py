"""Whether any hypothesis allows the trials, decided exactly by integer programming.

A sampler that finds no such hypothesis proves nothing, so it cannot be the judge of that.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np

from irm.arrays import Bools, Bytes
from irm.errors import InputError
from irm.integer_program import IntegerProgram, Undecided
from irm.theories.space import Space, TrialEffect

_MAX_NODES = 200_000


@dataclass(frozen=True, eq=False)
class Witness:
    """A hypothesis of positive probability."""

    facts: Bytes
    links: Bytes
    prior_row: int
    form_row: int


def find_witness(space: Space, trials: int) -> Witness | None:
    """For the first so many trials. Grid points that forbid the same things are tried once."""
    outcomes = space.outcomes(trials)
    live = np.flatnonzero(space.prior_grid.log_weights > -np.inf)
    prior_rows = live[np.unique(np.isinf(space.log_prior[live]), axis=0, return_index=True)[1]]
    form_rows = np.unique(np.isinf(space.log_likelihood), axis=0, return_index=True)[1]
    facts, links = len(space.fact_entries), len(space.clauses)
    for prior_row, form_row in product(prior_rows.tolist(), form_rows.tolist()):
        program = IntegerProgram()
        program.unknowns(np.ones(facts + links))
        _add_prior(program, space, np.isfinite(space.log_prior[prior_row]))
        _add_outcomes(program, space, outcomes, np.isfinite(space.log_likelihood[form_row]))
        if (bits := _solve(program)) is not None:
            return Witness(bits[:facts], bits[facts : facts + links], prior_row, form_row)
    return None


def first_impossible(space: Space) -> int:
    """The number of the trial after which no hypothesis is left. There must be one."""
    counts = range(len(space.trials) + 1)
    return bisect_left(counts, True, key=lambda trials: find_witness(space, trials) is None)


def _solve(program: IntegerProgram) -> Bytes | None:
    try:
        found = program.solve(node_limit=_MAX_NODES)
    except Undecided:
        raise InputError(
            "It is too hard to decide whether this deterministic theory allows the trials. "
            "Give the theory some noise, or use fewer entities."
        ) from None
    return None if found is None else found.round().astype(np.int8)


def _add_prior(program: IntegerProgram, space: Space, allowed: Bools) -> None:
    for fact, entry in enumerate(space.fact_entries):
        program.require({fact: 1}, int(not allowed[entry]), int(allowed[entry + 1]))
    for link, clauses in enumerate(space.clauses, len(space.fact_entries)):
        reasons = {link: -1}
        for bit, needs in clauses:
            holds = int(program.unknowns())
            signs = {fact: 1 if wanted else -1 for fact, wanted in needs}
            negated = sum(not wanted for _, wanted in needs)
            program.require(signs | {holds: -1}, high=len(needs) - negated - 1)
            for fact, wanted in needs:
                program.require({holds: 1, fact: -signs[fact]}, high=int(not wanted))
            if not allowed[2 * bit]:
                program.require({link: 1, holds: -1}, low=0)
            if allowed[2 * bit + 1]:
                reasons[holds] = 1
        program.require(reasons, low=0)


def _add_outcomes(
    program: IntegerProgram, space: Space, outcomes: Counter[TrialEffect], allowed: Bools
) -> None:
    for base, links in outcomes:
        terms = {len(space.fact_entries) + link: int(space.strides[link]) for link in links}
        reachable = np.zeros(1, np.int64)
        for stride, count in Counter(terms.values()).items():
            reachable = np.unique(reachable[:, None] + stride * np.arange(count + 1))
        good = np.flatnonzero(allowed[base + reachable])
        if len(good) == len(reachable):
            continue
        if len(good) and good[-1] - good[0] == len(good) - 1:
            program.require(terms, reachable[good[0]], reachable[good[-1]])
        else:
            choices = {int(program.unknowns()): -int(total) for total in reachable[good]}
            program.require(terms | choices, 0, 0)
            program.require(dict.fromkeys(choices, 1), 1, 1)
