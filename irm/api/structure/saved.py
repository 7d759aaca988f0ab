"""Running a learning job with checkpoints, opening its saved result, and going on with one."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from irm.api.structure.result import StructurePosterior
from irm.chains import Chain, Run, Workers, run_chains
from irm.chains.archive import CHECKPOINT_FILE, checkpointer
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import versions
from irm.remarks import quietly, remark
from irm.structure.job import Job
from irm.structure.sampler import StructureSampler
from irm.structure.storage import DRAWS_FILE, Stored, is_same_job, read_stored

Folder = str | PathLike[str]


def take_up(job: Job, folder: Path, any_seed: bool) -> tuple[Job, Sequence[Chain] | None]:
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
    job: Job,
    chains: Sequence[Chain] | None,
    workers: Workers,
    clock: CpuClock,
    folder: Path | None,
    seconds: float,
) -> StructurePosterior:
    """Sample, from these chains or from new ones, with checkpoints in `folder`."""
    sampler, plan = StructureSampler(job.problem), job.plan
    schedule = sampler.schedule(plan.draws, plan.max_sweeps)
    save = None
    if folder is not None:
        save = checkpointer(folder, seconds, lambda now: Stored(job, now).to_archive())
    with clock.phase("compile"):
        import_module("arviz_stats.base")
    with clock.phase("fit", all_threads=False):
        start = plan.chains if chains is None else chains
        run = run_chains(sampler, schedule, plan.seed, start, workers, save, plan.after)
    with clock.phase("fit"):
        return StructurePosterior(job, run, clock, versions())


def load_learned(folder: Folder) -> StructurePosterior:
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
        return StructurePosterior(stored.job, run, CpuClock(facts["seconds"]), facts["versions"])


def resume_learned(
    source: StructurePosterior | Folder,
    *,
    draws: int | None,
    max_sweeps: int | None,
    checkpoint_seconds: float,
    **workers: Any,
) -> StructurePosterior:
    folder = None if isinstance(source, StructurePosterior) else Path(source)
    if folder is not None and (folder / CHECKPOINT_FILE).exists():
        stored = read_stored(folder / CHECKPOINT_FILE)
        job, chains, unfinished, clock = stored.job, stored.chains, True, CpuClock()
    else:
        earlier = source if isinstance(source, StructurePosterior) else load_learned(source)
        if earlier.run is None:
            raise InputError("This posterior is exact, so there is nothing to resume.")
        job, chains, unfinished = earlier.job, earlier.run.chains, earlier.run.interrupted
        clock = CpuClock(dict(earlier.clock.seconds))
    job = replace(job, plan=job.plan.resumed(chains, unfinished, draws, max_sweeps))
    folder = folder if folder is not None and folder.is_dir() else None
    return finish(job, chains, Workers(**workers), clock, folder, checkpoint_seconds)
