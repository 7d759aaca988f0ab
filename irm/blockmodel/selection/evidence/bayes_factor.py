"""Choosing among the ways to sum over partitions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from irm.blockmodel.model.layout import Layout, lay_out
from irm.blockmodel.model.terms import Model, split_into_terms
from irm.blockmodel.selection.evidence import annealing, chib, exact, sequential
from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.tables.questions import Question

METHODS = ("exact", "sequential", "pinning", "annealing")

#: Runs `task(item, rng, pause)` for each item, wherever the caller wants them run.
Mapper = Callable[[Callable[..., Any], Sequence[Any]], list[Any]]


@dataclass(frozen=True)
class Evidence:
    """In natural logs. Also readable by key, as in `result["evidence"]`."""

    #: Of the data, with the classes unknown.
    log_marginal: float
    #: Of the data, with each node a class of its own.
    log_null: float
    evidence: float
    standard_error: float
    method: str
    seed: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __float__(self) -> float:
        return self.evidence


def bayes_factor(
    data: RelationalData, model: Model, method: str | None, effort: float, seed: int, run: Mapper
) -> Evidence:
    """`effort` multiplies the particles, the sweeps of a stage, or the annealing steps."""
    if method not in (None, *METHODS):
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    if not 0 < effort <= 1000:
        raise InputError(f"The effort must be above 0 and at most 1,000, not {effort}.")
    if any(own.holds.categories and own.holds.ordered for own in data.relations):
        raise Question(
            "The evidence cannot be computed for ratings, whose thresholds are latent.",
            ("take the ratings as unordered categories", {"likelihood": "categorical"}),
        )
    layout, terms = lay_out(data, model), split_into_terms(data, model)
    layout.terms["free_shares"] = False  # the sums over hyperparameters take only a and b
    small = len(data.domains) == 1 and data.relations[0].holds.binary
    small = small and sequential.fits_particles(terms, model, layout.nodes)
    if method is None and (small or exact.is_enumerable(layout)):
        method = "sequential" if small else "exact"
    if method == "sequential":
        if not small:
            raise InputError(
                f"The sequential method takes one network of up to {sequential.MOST_NODES} "
                "nodes, with alpha and beta fixed."
            )
        particles = [max(10, round(sequential.PARTICLES * effort))] * sequential.RUNS
        runs = run(sequential.ParticleFilter.of(terms, model, layout.nodes), particles)
        found, method = sequential.join_runs(runs), "exact" if runs[0][1] else method
    elif method == "exact":
        if not exact.is_enumerable(layout):
            raise InputError(
                f"The exact sum takes up to {exact.MOST_PARTITIONS:,} partitions: 9 nodes."
            )
        found = run(_enumerate, [layout])[0], 0.0
    elif method != "annealing" and (by_chib := _by_chib(layout, effort, method == "pinning", run)):
        found, method = by_chib, "pinning"
    else:
        steps = max(5, round(annealing.default_steps(layout) * effort))
        runs = run(annealing.Annealer(layout, steps), [True, False] * annealing.RUNS)
        found, method = annealing.join_runs(np.array(runs[::2]), np.array(runs[1::2])), "annealing"
    (log_marginal, error), log_null = found, exact.null_log_marginal(layout, terms)
    return Evidence(log_marginal, log_null, log_marginal - log_null, error, method, seed)


def _by_chib(
    layout: Layout, effort: float, insist: bool, run: Mapper
) -> tuple[float, float] | None:
    """None if it takes too long. Using only the runs that finished would favour tidy modes."""
    stages = run(chib.plan_stages, [layout])[0]
    if not (stages.affordable or insist):
        return None
    estimator = chib.ChibEstimator(layout, math.inf if insist else 3 * stages.expected + 10)
    runs = run(estimator, [max(20, round(stages.sweeps * effort))] * chib.RUNS)
    return None if None in runs else chib.join_runs(runs)


def _enumerate(layout: Layout, _: np.random.Generator, pause: Callable[[], None]) -> float:
    return exact.exact_log_marginal(layout, pause)
