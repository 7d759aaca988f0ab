"""Fitting a block model, opening a saved fit, and going on with one."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from irm.api.blockmodel.files import FIT_FILE, RESULT_FILES
from irm.api.blockmodel.result import Fit
from irm.api.blockmodel.sorting import UseAttributes, sorting_of, with_chosen_model
from irm.api.compiling import Rehearsal, compiling_ahead
from irm.api.read import read_settled
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.draws import represent
from irm.blockmodel.posterior.tree.naming import carry_names
from irm.blockmodel.posterior.tree.pooling import unpack_trees
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.views import ViewPosterior
from irm.blockmodel.sampler.general.sampler import MONITORED
from irm.blockmodel.sampler.job import Job, Stored, is_same_data, read_stored
from irm.blockmodel.sampler.running import sample
from irm.chains import Chain, Run, Workers, choose_seed
from irm.chains.archive import CHECKPOINT_FILE, checkpointer
from irm.chains.clock import CpuClock
from irm.chains.plan import Plan
from irm.errors import InputError
from irm.output import check_free, versions
from irm.remarks import remark

Folder = str | PathLike[str]


def fit(
    data: Any,
    *,
    seed: int | None = None,
    degree_corrected: bool | None = None,
    robust: bool | None = None,
    use_attributes: UseAttributes = False,
    views: bool = False,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    checkpoint: Folder | None = None,
    checkpoint_seconds: float = 30.0,
    overwrite: bool = False,
    **reading: Any,
) -> Fit:
    """Fit the infinite relational model. `data` and `reading` are as for `irm.read`.

    Unless `degree_corrected` or `beta` is given, the data decides on degree correction.
    `alpha` and `beta` fix what is otherwise inferred. Chains run until they agree or reach
    `max_sweeps`, unless `draws` gives their length. Ctrl-C returns the draws so far.
    `robust=False` takes counts as exactly Poisson, and real values as exactly normal.
    `use_attributes` lets the nodes' attributes, or those that it lists, inform the classes.
    `views` sorts relations, columns and attributes into views, each with classes of its own.
    With a `checkpoint` folder a long fit saves its progress there, and the same call, or
    `irm.resume`, takes it up again. `overwrite` starts afresh whatever that folder holds.
    """
    model, clock = Model(bool(degree_corrected), alpha, beta, robust is not False), CpuClock()
    workers = Workers(jobs, executor, scheduler)
    undecided = degree_corrected is None and beta is None
    folder, earlier = None if checkpoint is None else Path(checkpoint), None
    if folder is not None:
        check_free(folder, "fit", RESULT_FILES, overwrite)
    with clock.phase("read"):
        data = read_settled(data, **reading)
    remark(data.description)
    data, sorting = sorting_of(data, views, use_attributes)
    job = Job(data, model, Plan(choose_seed(seed), chains, draws, max_sweeps), None, sorting)
    if folder is not None and overwrite:
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    if folder is not None and (folder / CHECKPOINT_FILE).exists():
        stored = read_stored(folder / CHECKPOINT_FILE)
        plan = job.plan if seed is not None else replace(job.plan, seed=stored.job.plan.seed)
        if undecided:
            chosen = stored.job.model
            model = replace(
                model, degree_corrected=chosen.degree_corrected, one_class=chosen.one_class
            )
        model = replace(model, rounded=stored.job.model.rounded)
        if robust is None:
            model = replace(model, robust=stored.job.model.robust)
        job = Job(data, model, plan, stored.job.choice, sorting)
        if plan != stored.job.plan or not job.is_same(stored.job):
            raise InputError(
                f"{folder} holds an unfinished fit with other data or settings. Finish it with "
                "`irm resume`, discard it with --overwrite, or choose another folder."
            )
        remark(f"Going on from {folder / CHECKPOINT_FILE}.")
        earlier = stored.chains
    elif undecided:
        with clock.phase("fit"), compiling_ahead(workers, *_rehearsals(job, False, True)):
            job = with_chosen_model(job)
    return _finish(job, earlier, workers, clock, _checkpointer(job, folder, checkpoint_seconds))


def load(folder: Folder) -> Fit:
    """Open what `Fit.save` or `irm fit` wrote."""
    path = Path(folder) if Path(folder).is_file() else Path(folder, FIT_FILE)
    if not path.exists() and Path(folder, CHECKPOINT_FILE).exists():
        raise InputError(f"The fit in {folder} is unfinished. Finish it with `irm resume`.")
    if not path.exists():
        raise InputError(f"{folder} holds no saved fit: there is no {FIT_FILE} there.")
    stored = read_stored(path)
    if not stored.facts:
        raise InputError(f"{path} is an unfinished fit. Finish it with `irm resume`.")
    run = Run(list(stored.chains), MONITORED, stored.facts["interrupted"])
    partition, confidence = stored.arrays["partition"], stored.arrays["confidence"]
    clock = CpuClock(stored.facts["seconds"])
    job, run, sorted_ = _first_view(stored.job, run)
    posterior = TreePosterior(job, run, partition, confidence)
    posterior = replace(posterior, known_trees=unpack_trees(posterior, stored.arrays))
    found = Fit(posterior, clock, stored.facts["versions"], _sorted=sorted_)
    return found.coarsen(stored.facts["coarsened"]) if "coarsened" in stored.facts else found


def resume(
    source: Fit | Folder,
    *,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float = 30.0,
) -> Fit:
    """`irm.resume`, for a fit."""
    folder = None if isinstance(source, Fit) else Path(source)
    if folder is not None and (folder / CHECKPOINT_FILE).exists():
        stored = read_stored(folder / CHECKPOINT_FILE)
        job, chains, unfinished, clock = stored.job, stored.chains, True, CpuClock()
        earlier = None
        with suppress(InputError):  # it is wanted only for its classes' names
            earlier = load(folder)._posterior
    else:
        shorter = source if isinstance(source, Fit) else load(source)
        earlier, job, run = shorter._posterior, shorter._all.job, shorter._all.run
        chains, unfinished = run.chains, run.interrupted
        clock = CpuClock(dict(shorter._clock.seconds))
    job = replace(job, plan=job.plan.resumed(chains, unfinished, draws, max_sweeps))
    save = _checkpointer(job, folder, checkpoint_seconds)
    longer = _finish(job, chains, Workers(jobs, executor, scheduler), clock, save)
    if earlier is None or not earlier.is_named:
        return longer
    if job.sorting is None and not is_same_data(earlier.data, job.data):
        return longer
    if earlier.trees.keys() != longer._posterior.trees.keys() or any(
        not nodes.equals(job.data.domains[domain]) for domain, nodes in earlier.data.domains.items()
    ):
        return longer
    trees = {d: carry_names(earlier.trees[d], tree) for d, tree in longer._posterior.trees.items()}
    return replace(longer._with_trees(trees), _former_names=earlier.names)


def _finish(
    job: Job,
    chains: Sequence[Chain] | None,
    workers: Workers,
    clock: CpuClock,
    checkpoint: Callable[[Sequence[Chain]], None] | None,
) -> Fit:
    with clock.phase("compile"):
        for library in ("arviz_stats.base", "scipy.optimize"):
            import_module(library)
    ahead = compiling_ahead(workers, *_rehearsals(job, job.model.degree_corrected))
    with clock.phase("fit", all_threads=False), ahead:
        run = sample(job, workers, chains, checkpoint)
    with clock.phase("fit"):
        job, run, sorted_ = _first_view(job, run)
        posterior = TreePosterior(job, run, *represent(job, run))
        return Fit(posterior, clock, versions(), _sorted=sorted_)


def _first_view(job: Job, run: Run) -> tuple[Job, Run, ViewPosterior | None]:
    if job.sorting is None:
        return job, run, None
    every = ViewPosterior(job, run)
    return *every.alone(), every


def _rehearsals(job: Job, *corrected: bool) -> list[Rehearsal]:
    likelihoods = dict.fromkeys(relation.likelihood for relation in job.data.relations)
    fits: list[Rehearsal] = [
        ("fit", {"likelihood": name, "degree_corrected": each})
        for each in corrected
        for name in likelihoods
    ]
    return fits if job.sorting is None else [*fits, ("views", {})]


def _checkpointer(
    job: Job, folder: Path | None, seconds: float
) -> Callable[[Sequence[Chain]], None] | None:
    if folder is None:
        return None
    return checkpointer(folder, seconds, lambda chains: Stored(job, chains).to_archive())
