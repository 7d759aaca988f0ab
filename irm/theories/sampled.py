"""The posterior by sampling, on the chain driver. Each chain tunes its own temperatures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from irm.arrays import Floats, Ints
from irm.chains import Draw, Run, Schedule, Workers, run_chains
from irm.theories.feasibility import Witness
from irm.theories.kernels import PassSums, Replicas, SpaceArrays, run_passes
from irm.theories.space import Estimate, Space

MAX_SWEEPS = 1600
MAX_RUNGS = 200
_TUNING_PASSES = (24, 48, 96, 192)
#: In innermost steps, each of a few nanoseconds.
_WORK_PER_SWEEP = 1e6
_WORK_PER_CALL = 1e7


@dataclass(frozen=True)
class Sampling:
    seed: int
    chains: int
    draws: int | None
    max_sweeps: int | None
    workers: Workers

    @property
    def schedule(self) -> Schedule:
        cap = MAX_SWEEPS if self.max_sweeps is None else self.max_sweeps
        return Schedule(warmup=10, max_sweeps=cap, segment=25, draws=self.draws)


def _runs(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return starts, np.array([item for items in lists for item in items], np.int64)


def pack(space: Space, trials: int) -> SpaceArrays:
    seen, questions = space.outcomes(trials), space.asked_after(trials).values()
    outcomes = [*questions, *seen]
    bears_on: list[list[int]] = [[] for _ in space.clauses]
    for number, outcome in enumerate(outcomes):
        for link in outcome.links:
            bears_on[link].append(number)
    tested = [link for link, borne in enumerate(bears_on) if borne]
    touched: list[list[int]] = [[] for _ in space.fact_entries]
    for link in tested:
        for fact in {fact for _, needs in space.clauses[link] for fact, _ in needs}:
            touched[fact].append(link)
    return SpaceArrays(
        space.fact_entries,
        *_runs(touched),
        np.array(tested, np.int64),
        *_runs([[bit for bit, _ in clauses] for clauses in space.clauses]),
        *_runs([[2 * f + x for f, x in needs] for ways in space.clauses for _, needs in ways]),
        space.strides,
        *_runs(bears_on),
        np.array([outcome.base for outcome in outcomes], np.int64),
        np.array([0] * len(questions) + list(seen.values()), np.float64),
        len(questions),
        np.ascontiguousarray(space.log_prior),
        space.prior_grid.log_weights,
        np.array(space.prior_grid.shape, np.int64),
        np.ascontiguousarray(space.log_likelihood),
        space.form_grid.log_weights,
        np.array(space.form_grid.shape, np.int64),
    )


@dataclass
class _TheoryState:
    replicas: Replicas
    #: Means over the latest sweep.
    tally: PassSums | None = None


class TheorySampler:
    """A draw is the mean over one sweep's passes, so a few hundred draws are precise."""

    #: `pattern` is a fixed projection of all the probabilities, so R-hat sees equally good modes.
    monitored: tuple[str, ...] = ("log_joint", "pattern")

    def __init__(self, space: Space, trials: int, witness: Witness, effort: float = 1.0) -> None:
        self.problem = p = pack(space, trials)
        self.grids = space.prior_grid, space.form_grid
        self.witness = witness
        self.size = len(p.fact_entries) + len(p.strides) + p.questions
        self.mixture = np.sin(np.arange(1, self.size + 1) ** 2)
        per_link = 4 + np.diff(p.bear_starts) + np.diff(p.need_starts[p.clause_starts])
        self.work = 30 + 10 * len(p.fact_entries) + len(p.strides) // 2
        self.work += int(per_link[p.touched].sum() + per_link[p.tested].sum())
        self.work += len(p.counts) + 4 * len(p.form_shape) * p.log_likelihood.shape[1]
        self.effort = effort
        self.witness_masks = np.array(
            [
                sum({bit for bit, needs in ways if all(witness.facts[f] == x for f, x in needs)})
                for ways in space.clauses
            ],
            np.int64,
        )

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> _TheoryState:
        """The untempered replica starts at a feasible hypothesis, and so never leaves them."""
        p, witness = self.problem, self.witness
        entries = p.bases.copy()
        np.add.at(entries, p.bears_on, np.repeat(p.strides * witness.links, np.diff(p.bear_starts)))
        top = np.inf if np.isinf(p.log_likelihood).any() else 1.0
        lowest = 0.1 / (1 + p.counts.sum())
        inverse_temperatures = np.array([0, *np.geomspace(lowest, min(top, 8), 16)[:-1], top])
        points = np.array([witness.prior_row, witness.form_row], np.int64)
        rows = (witness.facts, witness.links, self.witness_masks, entries, points)
        copies = (np.tile(row, (len(inverse_temperatures), 1)) for row in rows)
        replicas = Replicas._make(
            [*copies, np.arange(len(inverse_temperatures)), inverse_temperatures]
        )
        # One pass under the prior gives every rung but the top an independent start.
        self._run(
            replicas._replace(inverse_temperatures=np.where(inverse_temperatures < top, 0, top)),
            1,
            rng,
            pause,
        )
        for passes in _TUNING_PASSES:
            replicas = _respaced(replicas, self._run(replicas, passes, rng, pause).refusals)
        return _TheoryState(replicas)

    def sweep(
        self, state: _TheoryState, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        # The same in all chains, whatever their ladders, so that their draws are alike.
        pairs = np.clip(_WORK_PER_SWEEP / (24 * self.work), 4, 50) * self.effort
        state.tally = self._run(state.replicas, 2 * int(np.ceil(pairs)), rng, pause)

    def _run(
        self, replicas: Replicas, passes: int, rng: np.random.Generator, pause: Callable[[], None]
    ) -> PassSums:
        gaps = len(replicas.inverse_temperatures) - 1
        sums = [np.zeros(size) for size in (self.size, *map(len, self.grids), 1, gaps)]
        tally = PassSums._make([*sums, np.full(gaps, -np.inf)])
        step = max(1, int(_WORK_PER_CALL / (self.work * gaps)))
        for first in range(0, passes, step):
            pause()
            run_passes(self.problem, replicas, tally, first, min(step, passes - first), rng)
        for total in sums:
            total /= passes
        tally.log_ratios[:] -= np.log(passes)
        return tally

    def record(self, state: _TheoryState) -> Draw:
        tally = state.tally
        assert tally is not None
        masses = self.grids[0].marginals(tally.prior_mass) + self.grids[1].marginals(
            tally.form_mass
        )
        return {
            "log_joint": tally.log_joint[0],
            "pattern": tally.values @ self.mixture,
            "values": tally.values,
            "log_ratios": tally.log_ratios,
        } | {f"parameter{number}": mass for number, mass in enumerate(masses)}

    def snapshot(self, state: _TheoryState) -> Draw:
        return {name: array.copy() for name, array in state.replicas._asdict().items()}

    def restore(self, snapshot: Draw) -> _TheoryState:
        return _TheoryState(Replicas(**{name: np.array(array) for name, array in snapshot.items()}))


def _respaced(replicas: Replicas, refusals: Floats) -> Replicas:
    """A ladder on which every swap is refused about equally often, a third of the time."""
    barrier = np.concatenate([[0], np.cumsum(refusals + 1e-4)])
    marks = np.linspace(0, barrier[-1], int(min(MAX_RUNGS, 3 + 3 * barrier[-1])))
    # Interpolating in t / (1 + t) lets the top inverse temperature t be infinite.
    share = np.interp(marks[:-1], barrier, 1 - 1 / (1 + replicas.inverse_temperatures))
    inverse_temperatures = np.append(share / (1 - share), replicas.inverse_temperatures[-1])
    nearest = replicas.at_rung[np.interp(marks, barrier, range(len(barrier))).round().astype(int)]
    rows = (array[nearest] for array in replicas[:-2])
    return Replicas._make([*rows, np.arange(len(inverse_temperatures)), inverse_temperatures])


def sample_posterior(
    space: Space, trials: int, witness: Witness, sampling: Sampling, effort: float = 1.0
) -> tuple[Estimate, Run]:
    """After the first so many trials. `effort` scales the passes in a sweep."""
    sampler = TheorySampler(space, trials, witness, effort)
    run = run_chains(sampler, sampling.schedule, sampling.seed, sampling.chains, sampling.workers)
    chains = [list(chain.draws.values()) for chain in run.chains if chain.draws]
    values = [np.array([draw["values"] for draw in draws]) for draws in chains]

    # Stepping stones: the evidence is the product of the mean likelihood ratios between rungs.
    evidences, influences = [], []
    for draws in chains:
        ratios = np.array([draw["log_ratios"] for draw in draws])
        means = logsumexp(ratios, axis=0) - np.log(len(draws))
        evidences.append(means.sum())
        influences.append(means.sum() + np.exp(ratios - means).sum(axis=1) - len(means))
    axes = len(space.prior_grid.axes) + len(space.form_grid.axes)
    masses = [np.mean([d[f"parameter{n}"] for d in run.draws], axis=0) for n in range(axes)]
    estimate = Estimate(
        float(np.mean(evidences)),
        np.concatenate(values).mean(axis=0),
        masses,
        _standard_error(values),
        float(_standard_error(influences)),
    )
    return estimate, run


def _standard_error(chains: Sequence[Floats]) -> Floats:
    """Of the mean, from five batches a chain. Disagreement between chains counts in full."""
    batches = [b.mean(axis=0) for chain in chains for b in np.array_split(chain, 5) if len(b)]
    groups = [np.array(batches), np.array([chain.mean(axis=0) for chain in chains])]
    errors = [g.std(axis=0, ddof=1) / np.sqrt(len(g)) for g in groups if len(g) > 1]
    return np.max(errors, axis=0) if errors else np.full_like(batches[0], 0.5)
