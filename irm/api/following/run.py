"""`irm.follow`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any

from irm.api.compiling import compiling_ahead
from irm.api.following.refitting import Refitter
from irm.api.following.result import Following
from irm.blockmodel.model.terms import Model
from irm.chains import Workers, choose_seed, map_seeded
from irm.errors import InputError
from irm.following.course import Follower
from irm.following.learner import Learner
from irm.following.settings import Assumptions
from irm.following.trials import Trials, read_trials
from irm.remarks import quietly, remark
from irm.tables.encoding import encoded_as


def follow(
    trials: Any,
    *,
    noise: float | str | None = None,
    degree_corrected: bool | None = None,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    directed: bool = True,
    columns: str | Sequence[str] | None = None,
    value_column: str | None = None,
    back_column: str | None = None,
    by: str | Sequence[str] | None = None,
    encoding: str | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> Following:
    """Predict each trial from the earlier ones alone, and sort the objects after each.

    `trials` is a file, a DataFrame or a list of (source, target, value), in order. A value is 1,
    0, or "?" to ask for a prediction only. A `participant` column, and those that `by` names,
    tell runs apart. `columns` and `value_column` name the three columns, if need be.
    `back_column` says whether the same touch lit up the source; both are predicted before it.
    `noise` is the chance that a test shows the wrong result, or "infer"; unset, there is none
    until a pair's results conflict. `alpha` and `beta` fix what is otherwise inferred.
    `degree_corrected` lets the objects of a class differ in how often they link; it is slower,
    and takes no noise. `effort` scales the number of particles or draws.
    """
    Model(degree_corrected=False, alpha=alpha, beta=beta)
    if not (isinstance(effort, Real) and 0.01 <= effort <= 100):
        raise InputError(f"effort must lie from 0.01 to 100, not {effort!r}.")
    shapes = None if beta is None else (float(beta[0]), float(beta[1]))
    assumed = Assumptions(alpha, shapes, _noise(noise), directed is None or bool(directed))
    seed, workers = choose_seed(seed), Workers(jobs, executor, scheduler)
    with encoded_as(encoding):
        read = read_trials(trials, assumed.directed, columns, value_column, by, back_column)
    remark(read.description)
    if degree_corrected and (assumed.noise != 0 or any(run.conflict for run in read.runs)):
        raise InputError(
            "The degree-corrected learner takes neither noise nor a pair whose results conflict. "
            "Leave out --degree-corrected."
        )
    if assumed.noise == 0:
        _mind_conflicts(read, refuse=noise is not None)
    # Participants often get the same trials.
    distinct = {run.tests.tobytes(): run for run in read.runs}
    follower = Follower(Refitter if degree_corrected else Learner, assumed, seed, effort)
    with quietly() if degree_corrected else compiling_ahead(workers, ("follow", {})):
        found = map_seeded(follower, list(distinct.values()), seed, workers, "runs")
    courses = dict(zip(distinct, found, strict=True))
    settings = {"noise": noise, "alpha": alpha, "beta": beta, "directed": assumed.directed}
    settings |= {"degree_corrected": bool(degree_corrected), "by": read.by, "effort": effort}
    return Following(read, [courses[run.tests.tobytes()] for run in read.runs], settings, seed)


def _noise(noise: Any) -> float | None:
    if isinstance(noise, str) and noise.lower() == "infer":
        return None
    try:
        if 0 <= float(0 if noise is None else noise) < 0.5:
            return float(noise or 0)
    except (TypeError, ValueError):
        pass
    raise InputError(f"noise must be 'infer', or at least 0 and below 0.5, not {noise!r}.")


def _mind_conflicts(trials: Trials, refuse: bool) -> None:
    conflicts = [run.rows[list(run.conflict)] for run in trials.runs if run.conflict]
    if not conflicts:
        return
    first, second = map(trials.rows.table.where, conflicts[0])
    source, target = trials.rows.names[conflicts[0][1]]
    fault = f"{second}: {source!r} on {target!r} gave another result than before ({first})"
    if refuse:
        raise InputError(f"{fault}, which takes noise above 0. Try --noise infer.")
    others = f", as in {len(conflicts) - 1} more runs" * (len(conflicts) > 1)
    remark(
        f"{fault}{others}. The learner, which was certain, infers the noise from there on. "
        "--noise infer allows for it from the start."
    )
