"""Held-out scores, for choosing between models."""

from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.api.blockmodel.files import FIT_FILE
from irm.api.blockmodel.result import Fit
from irm.api.blockmodel.run import load
from irm.api.blockmodel.sorting import UseAttributes, sorting_of, with_chosen_model
from irm.api.read import read_settled
from irm.blockmodel.model.terms import Model, can_correct_degrees
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.predictive import Query
from irm.blockmodel.posterior.view_predictions import predict_cells
from irm.blockmodel.posterior.weight_means import states_given
from irm.blockmodel.sampler.job import Job, Plan
from irm.blockmodel.sampler.running import sample
from irm.blockmodel.selection.heldout import hide_cells, measure
from irm.chains import Workers, choose_seed
from irm.remarks import remark

#: Draws times hidden cells. Further draws would take longer than the fit, and change little.
_PREDICTIONS, _FEWEST_DRAWS = 10**7, 100


def score(
    data: Any,
    *,
    fraction: float = 0.1,
    folds: int = 1,
    degree_corrected: bool | None = None,
    views: bool = False,
    use_attributes: UseAttributes = None,
    robust: bool | None = None,
    seed: int | None = None,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Hide a random `fraction` of the cells, fit the rest, and score the predictions.

    `data` may be a fit or its folder, which then gives the data and any settings not given here.
    The plain and degree-corrected models get the same folds, unless `degree_corrected`
    picks one. A row for each model and fold gives the log loss (natural logs, per cell) and the
    areas under the ROC and precision-recall curves, beside the log loss of a model with a single
    class. `default` marks the model that `irm.fit` would choose, and `fitted` a fit's own.
    """
    fitted, workers = _job_of(data), Workers(jobs, executor, scheduler)
    data, earlier = read_settled(fitted.data if fitted else data, **reading), Model()
    if fitted:
        seed, earlier = fitted.plan.seed if seed is None else seed, fitted.model
    seed = choose_seed(seed)
    remark(data.description)
    given: dict[str, Any] = {"alpha": alpha, "beta": beta, "robust": robust}
    given = {name: value for name, value in given.items() if value is not None}
    plain = replace(earlier, degree_corrected=False, one_class=False, **given)
    data, sorting = sorting_of(data, views, use_attributes)
    sorting = sorting or (fitted.sorting if fitted else None)
    whole = Job(data, plain, Plan(seed, chains, draws, max_sweeps), None, sorting)
    unchanged = fitted and not given and fitted.is_same(replace(whole, model=fitted.model))
    own = earlier if unchanged else None
    decided = fitted and own and fitted.choice and fitted.plan.seed == seed
    default = own if own and decided else plain if plain.beta else with_chosen_model(whole).model
    has_degrees = can_correct_degrees(whole.whole.units.data if sorting else data)
    both = (False, True) if has_degrees else (False,)
    models = [
        replace(plain, degree_corrected=d)
        for d in (both if degree_corrected is None else [degree_corrected])
    ]
    if degree_corrected is None:
        models = list(dict.fromkeys([*models, default, own or default]))
    rows = []
    splits = hide_cells(data, fraction, folds, np.random.default_rng(seed))
    for fold, (rest, queries) in enumerate(splits, 1):
        baseline = None
        for model in models:
            job = replace(whole, data=rest, model=model)
            run = sample(job, workers)
            if run.interrupted:
                raise KeyboardInterrupt
            if baseline is None:
                baseline = _one_class_loss(Job(rest, plain, job.plan), queries)
            rows.append(
                {
                    "model": _name(model),
                    "default": model == default,
                    **({"fitted": model == own} if fitted else {}),
                    "fold": fold,
                    **_measure(job, run.draws, queries),
                    "one_class_log_loss": baseline,
                    "classes": float(run.trace("classes").mean()),
                    "converged": run.diagnostics.converged,
                    "seed": seed,
                }
            )
    return pd.DataFrame(rows)


def _job_of(source: Any) -> Job | None:
    """That of a fit, or of a saved one."""
    source = source[0] if isinstance(source, list) and len(source) == 1 else source
    if isinstance(source, str | PathLike):
        path = Path(source)
        source = load(path) if path.name == FIT_FILE or (path / FIT_FILE).is_file() else None
    return source._all.job if isinstance(source, Fit) else None


def _name(model: Model) -> str:
    if model.one_class:
        return "degrees alone"
    return "degree-corrected" if model.degree_corrected else "plain"


def _one_class_loss(job: Job, queries: list[Query]) -> float:
    layout = job.layout
    if layout.weighted or layout.rated:
        draws = [own.to_draw(compact=True) for own in states_given(layout, np.zeros(layout.nodes))]
        return _measure(job, draws[::5], queries)["log_loss"]
    draw = {"partition": np.zeros(layout.nodes), "alpha": 1.0, **{p: layout.terms[p] for p in "ab"}}
    return _measure(job, [draw], queries)["log_loss"]


def _measure(job: Job, draws: list[Any], queries: list[Query]) -> dict[str, float]:
    most = max(_FEWEST_DRAWS, _PREDICTIONS // sum(len(query.cells) for query in queries))
    return measure(queries, predict_cells(job, spaced(draws, most), queries))
