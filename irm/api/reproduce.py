"""Running the bundled experiments, and writing what they find."""

import os
import time
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from irm.api import experiments
from irm.chains import Workers, choose_seed
from irm.chains.driver import whole_runs_only
from irm.errors import InputError
from irm.remarks import remark
from irm.report.finding import Finding
from irm.report.gallery import check_item, save_finding, save_skipped, write_index


def reproduce(
    name: str,
    output: str | os.PathLike[str] | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Finding:
    """Run one experiment, such as "table1", with its own `options`.

    With `output`, write NAME.csv, NAME.png, NAME.pdf and NAME.json there, and rebuild
    index.html from all the items in that folder.
    """
    if name == "all":
        raise InputError("Use irm.reproduce_all(folder) to run every experiment.")
    name = experiments.canonical(name)
    defaults = {option.name: option.default for option in experiments.options(name)}
    if unknown := options.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise InputError(f"{name} has no option {min(unknown)!r}. Its options: {known}.")
    seed, workers = choose_seed(seed), Workers(jobs, executor, scheduler)
    if output is not None:
        check_item(Path(output), name, overwrite)
    finding, seconds = _run(name, seed, workers, defaults | options)
    if output is not None:
        save_finding(Path(output), name, finding, seconds, overwrite)
        write_index(Path(output), experiments.in_order, overwrite)
    return finding


def reproduce_all(
    output: str | os.PathLike[str],
    *,
    seed: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> dict[str, Finding | str]:
    """Run every experiment with its defaults. One that was skipped maps to the reason."""
    folder, seed, workers = Path(output), choose_seed(seed), Workers(jobs, executor, scheduler)
    for name in experiments.names():
        check_item(folder, name, overwrite)
    with workers.open():
        pass  # An unreachable scheduler is an error, not a reason to skip each item in turn.
    results: dict[str, Finding | str] = {}
    for name in experiments.names():
        defaults = {option.name: option.default for option in experiments.options(name)}
        try:
            finding, seconds = _run(name, seed, workers, defaults)
        except InputError as error:
            remark(f"Skipped {name}: {error}")
            results[name] = str(error)
            save_skipped(folder, name, experiments.summary(name), str(error), overwrite)
        else:
            results[name] = finding
            save_finding(folder, name, finding, seconds, overwrite)
        write_index(folder, experiments.in_order, overwrite)
    return results


def _run(name: str, seed: int, workers: Workers, options: dict[str, Any]) -> tuple[Finding, float]:
    remark(f"Running {name} with seed {seed}.")
    began = time.perf_counter()
    with whole_runs_only():
        finding = experiments.load(name)(seed, workers, **options)
    return replace(finding, settings={"seed": seed, **options}), time.perf_counter() - began
