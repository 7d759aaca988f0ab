"""The evidence that data has classes."""

from concurrent.futures import Executor
from functools import partial
from typing import Any

from irm.api.read import read_settled
from irm.blockmodel.model.terms import Model
from irm.blockmodel.selection.evidence.bayes_factor import Evidence, bayes_factor
from irm.chains import Workers, choose_seed, map_seeded
from irm.remarks import remark


def evidence(
    data: Any,
    *,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    method: str | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Evidence:
    """The log Bayes factor for unknown classes, against each node being a class of its own.

    It is exact for small inputs. Beyond that it has a standard error, which more `effort`
    lowers. `method` (exact, sequential, pinning or annealing) overrides the choice.
    """
    model, seed = Model(alpha=alpha, beta=beta, robust=False), choose_seed(seed)
    run = partial(
        map_seeded, seed=seed, workers=Workers(jobs, executor, scheduler), label="evidence"
    )
    data = read_settled(data, **reading)
    remark(data.description)
    return bayes_factor(data, model, method, effort, seed, run)
