"""Held-out scores, for choosing between models."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from irm.api.read import read_settled
from irm.blockmodel.model.terms import Model, can_correct_degrees
from irm.blockmodel.posterior.predictive import Query, predict
from irm.blockmodel.posterior.weight_means import states_given
from irm.blockmodel.sampler.job import Job, Plan
from irm.blockmodel.sampler.running import sample
from irm.blockmodel.selection.heldout import area_under_curve, hide_cells
from irm.chains import Workers, choose_seed
from irm.remarks import remark


def score(
    data: Any,
    *,
    fraction: float = 0.1,
    folds: int = 1,
    degree_corrected: bool | None = None,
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

    The plain and degree-corrected models get the same folds, unless `degree_corrected`
    picks one. A row for each model and fold gives the log loss (natural logs, per cell) and
    the AUC, beside the log loss of a model with a single class.
    """
    data, seed, workers = (
        read_settled(data, **reading),
        choose_seed(seed),
        Workers(jobs, executor, scheduler),
    )
    remark(data.description)
    both = (False, True) if can_correct_degrees(data) else (False,)
    plain = Model(False, alpha, beta, robust is not False)
    models = [
        replace(plain, degree_corrected=d)
        for d in (both if degree_corrected is None else [degree_corrected])
    ]
    rows = []
    splits = hide_cells(data, fraction, folds, np.random.default_rng(seed))
    for fold, (rest, queries) in enumerate(splits, 1):
        baseline = None
        for model in models:
            job = Job(rest, model, Plan(seed, chains, draws, max_sweeps))
            run = sample(job, workers)
            if run.interrupted:
                raise KeyboardInterrupt
            if baseline is None:
                baseline = _one_class_loss(Job(rest, plain, job.plan), queries)
            rows.append(
                {
                    "model": "degree-corrected" if model.degree_corrected else "plain",
                    "fold": fold,
                    **_measure(job, run.draws, queries),
                    "one_class_log_loss": baseline,
                    "classes": float(run.trace("classes").mean()),
                    "converged": run.diagnostics.converged,
                    "seed": seed,
                }
            )
    return pd.DataFrame(rows)


def _one_class_loss(job: Job, queries: list[Query]) -> float:
    layout = job.layout
    if layout.weighted:
        draws = [own.to_draw(compact=True) for own in states_given(layout, np.zeros(layout.nodes))]
        return _measure(job, draws[::5], queries)["log_loss"]
    draw = {"partition": np.zeros(layout.nodes), "alpha": 1.0, **{p: layout.terms[p] for p in "ab"}}
    return _measure(job, [draw], queries)["log_loss"]


def _measure(job: Job, draws: list[Any], queries: list[Query]) -> dict[str, float]:
    answers = predict(job.data, job.layout, draws, queries)
    linked = np.concatenate([query.values for query in queries]) > 0
    return {
        "cells": len(linked),
        "log_loss": -float(np.concatenate([answer.log_density for answer in answers]).mean()),
        "auc": area_under_curve(np.concatenate([answer.probability for answer in answers]), linked),
    }
