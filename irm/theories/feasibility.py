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
        program = _Program(facts + links)
        _add_prior(program, space, np.isfinite(space.log_prior[prior_row]))
        _add_outcomes(program, space, outcomes, np.isfinite(space.log_likelihood[form_row]))
        if (bits := program.solve()) is not None:
            return Witness(bits[:facts], bits[facts : facts + links], prior_row, form_row)
    return None


def first_impossible(space: Space) -> int:
    """The number of the trial after which no hypothesis is left. There must be one."""
    counts = range(len(space.trials) + 1)
    return bisect_left(counts, True, key=lambda trials: find_witness(space, trials) is None)


class _Program:
    """Linear constraints on bits: the facts, then the links, then helpers."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.rows: list[tuple[dict[int, int], float, float]] = []

    def new_bit(self) -> int:
        self.bits += 1
        return self.bits - 1

    def require(self, terms: dict[int, int], low: float = -np.inf, high: float = np.inf) -> None:
        self.rows.append((terms, low, high))

    def solve(self) -> Bytes | None:
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        self.require({self.new_bit(): 1}, 0, 0)  # the solver refuses an empty program
        terms, low, high = zip(*self.rows, strict=True)
        matrix = csr_array(
            (
                np.array([weight for row in terms for weight in row.values()], np.float64),
                np.array([bit for row in terms for bit in row], np.int32),
                np.cumsum([0, *map(len, terms)], dtype=np.int32),
            ),
            shape=(len(terms), self.bits),
        )
        found = milp(
            np.zeros(self.bits),
            constraints=LinearConstraint(matrix, low, high),
            integrality=1,
            bounds=Bounds(0, 1),
            options={"node_limit": _MAX_NODES},
        )
        if found.status not in (0, 2):
            raise InputError(
                "It is too hard to decide whether this deterministic theory allows the trials. "
                "Give the theory some noise, or use fewer entities."
            )
        return found.x.round().astype(np.int8) if found.status == 0 else None


def _add_prior(program: _Program, space: Space, allowed: Bools) -> None:
    for fact, entry in enumerate(space.fact_entries):
        program.require({fact: 1}, int(not allowed[entry]), int(allowed[entry + 1]))
    for link, clauses in enumerate(space.clauses, len(space.fact_entries)):
        reasons = {link: -1}
        for bit, needs in clauses:
            holds = program.new_bit()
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
    program: _Program, space: Space, outcomes: Counter[TrialEffect], allowed: Bools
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
            choices = {program.new_bit(): -int(total) for total in reachable[good]}
            program.require(terms | choices, 0, 0)
            program.require(dict.fromkeys(choices, 1), 1, 1)
