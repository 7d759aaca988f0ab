"""Running a learning job with checkpoints, opening its saved result, and going on with one."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, cast

from irm.api.compiling import Rehearsal, compiling_ahead
from irm.api.structure.joint import JointPosterior, result_files
from irm.api.structure.result import RESULT_FILES, StructurePosterior
from irm.chains import Chain, Run, Workers, run_chains
from irm.chains.archive import CHECKPOINT_FILE, checkpointer
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import versions
from irm.remarks import quietly, remark
from irm.structure.data.systems import folder_names
from irm.structure.hidden.sampler import HiddenSampler
from irm.structure.hidden.space import space_of
from irm.structure.posterior.storage import DRAWS_FILE, StoredLearning, is_same_job, read_stored
from irm.structure.sampler.job import LearningJob
from irm.structure.sampler.joint import JointSampler
from irm.structure.sampler.single import StructureSampler

Folder = str | PathLike[str]
Posterior = StructurePosterior | JointPosterior


def posterior_of(
    job: LearningJob,
    run: Run | None,
    clock: CpuClock,
    made_with: dict[str, str],
    system: int | None = None,
) -> Posterior:
    if not job.is_joint:
        return StructurePosterior(job, run, clock, made_with)
    joint = JointPosterior(job, run, clock, made_with)
    return joint if system is None else list(joint.values())[system]


def take_up(
    job: LearningJob, folder: Path, any_seed: bool
) -> tuple[LearningJob, Sequence[Chain] | None]:
    """The job and chains of the folder's checkpoint, if it has one."""
    if not (folder / CHECKPOINT_FILE).exists():
        return job, None
    stored = read_stored(folder / CHECKPOINT_FILE)
    if any_seed:
        job = replace(job, plan=replace(job.plan, seed=stored.job.plan.seed))
    if not is_same_job(job, stored.job):
        raise InputError(
            f"{folder} holds an unfinished run with other data or settings. Finish it with "
            "`irm resume`, discard it with --overwrite, or choose another folder."
        )
    remark(f"Going on from {folder / CHECKPOINT_FILE}.")
    return job, stored.chains


def finish(
    job: LearningJob,
    chains: Sequence[Chain] | None,
    workers: Workers,
    clock: CpuClock,
    folder: Path | None,
    seconds: float,
    system: int | None = None,
) -> Posterior:
    """Sample, from these chains or from new ones, with checkpoints in `folder`."""
    problems, plan = job.problems, job.plan
    sampler: Any = JointSampler(problems) if job.is_joint else StructureSampler(problems[0])
    if space := space_of(job):
        sampler = HiddenSampler(space)
    schedule = sampler.schedule(plan.draws, plan.max_sweeps)
    save = None
    if folder is not None:
        save = checkpointer(
            folder, seconds, lambda now: StoredLearning(job, now, {}, system).to_archive()
        )
    with clock.phase("compile"):
        import_module("arviz_stats.base")
    with clock.phase("fit", all_threads=False), compiling_ahead(workers, _rehearsal(job)):
        start = plan.chains if chains is None else chains
        run = run_chains(sampler, schedule, plan.seed, start, workers, save, plan.after)
    with clock.phase("fit"):
        return posterior_of(job, run, clock, versions(), system)


def _rehearsal(job: LearningJob) -> Rehearsal:
    continuous = next(iter(job.systems.values())).continuous
    kinds = {"discrete": not continuous.all(), "continuous": bool(continuous.any())}
    return "learn", kinds | {"likelihood": job.settings["likelihood"]}


def _joint_folder(folder: Folder) -> Path | None:
    """The folder above, if this is one system's and the draws of all are there."""
    own = Path(folder).resolve()
    has_draws = any((own / name).exists() for name in (DRAWS_FILE, CHECKPOINT_FILE))
    if has_draws or not (own / "graph.csv").exists() or not (own.parent / DRAWS_FILE).exists():
        return None
    job = read_stored(own.parent / DRAWS_FILE).job
    return own.parent if job.is_joint and own.name in folder_names(list(job.systems)) else None


def files_to_resume(folder: Path) -> Sequence[str]:
    """Those that going on with the run in this folder will write."""
    if above := _joint_folder(folder):
        raise InputError(f"{folder} was learned with other systems. Resume them all: {above}.")
    for path in (folder / CHECKPOINT_FILE, folder / DRAWS_FILE):
        if path.exists() and (stored := read_stored(path)).system is None:
            return result_files(stored.job)
    return RESULT_FILES


def load_learned(folder: Folder) -> Posterior:
    if above := _joint_folder(folder):
        return cast(JointPosterior, load_learned(above)).part_in(Path(folder).resolve().name)
    path = Path(folder) if Path(folder).is_file() else Path(folder, DRAWS_FILE)
    if not path.exists() and not Path(folder, CHECKPOINT_FILE).exists():
        raise InputError(
            f"{folder} holds no draws of a learned network: there is no {DRAWS_FILE} there. "
            "Run `irm learn` first, or again if irm 0.1.0 wrote the folder."
        )
    if not path.exists() or not (stored := read_stored(path)).facts:
        raise InputError(f"The run in {folder} is unfinished. Finish it with `irm resume`.")
    facts, run = stored.facts, None
    if stored.chains:
        run = Run(list(stored.chains), StructureSampler.monitored, facts["interrupted"])
    with quietly():
        clock = CpuClock(facts["seconds"])
        return posterior_of(stored.job, run, clock, facts["versions"], stored.system)


def load_system(folder: Folder) -> StructurePosterior:
    """For the questions that only one network can answer."""
    found = load_learned(folder)
    if isinstance(found, JointPosterior):
        first = Path(folder, found.table["folder"][0])
        raise InputError(f"{folder} holds several systems. Name one's folder, such as {first}.")
    return found


def resume_learned(
    source: Posterior | Folder,
    *,
    draws: int | None,
    max_sweeps: int | None,
    checkpoint_seconds: float,
    **workers: Any,
) -> Posterior:
    """One of several systems goes on with all the others."""
    folder = None if isinstance(source, Posterior) else Path(source)
    if folder is not None and (folder / CHECKPOINT_FILE).exists():
        stored = read_stored(folder / CHECKPOINT_FILE)
        job, chains, unfinished, clock = stored.job, stored.chains, True, CpuClock()
        system = stored.system
    else:
        earlier = source if isinstance(source, Posterior) else load_learned(source)
        run, system = earlier.run, None
        if isinstance(earlier, StructurePosterior) and earlier.joint is not None:
            run, system = earlier.joint.run, earlier.system
        if run is None:
            raise InputError("This posterior is exact, so there is nothing to resume.")
        job, chains, unfinished = earlier.job, run.chains, run.interrupted
        clock = CpuClock(dict(earlier.clock.seconds))
    job = replace(job, plan=job.plan.resumed(chains, unfinished, draws, max_sweeps))
    folder = folder if folder and folder.is_dir() and not _joint_folder(folder) else None
    settings, plan = dict(job.settings), job.plan
    if replaced := settings.pop("sampled_under", None):
        remark(
            f"The {replaced} likelihood has been replaced, so the stored data are sampled afresh."
        )
        plan = replace(plan, draws=plan.draws and plan.after + plan.draws, after=0)
        job = replace(job, settings=settings, plan=plan)
    return finish(
        job,
        None if replaced else chains,
        Workers(**workers),
        clock,
        folder,
        checkpoint_seconds,
        system,
    )
