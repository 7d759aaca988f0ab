"""Opening and resuming a saved result of either kind: a fit or a learned network."""

from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from irm.chains.archive import CHECKPOINT_FILE, command_of

if TYPE_CHECKING:
    from irm.api.blockmodel.result import Fit
    from irm.api.structure.joint import JointPosterior
    from irm.api.structure.result import StructurePosterior

Folder = str | PathLike[str]


def is_learned(folder: Folder, resuming: bool = False) -> bool:
    """Whether it is from `irm learn`. A checkpoint comes first only for `resuming`."""
    names = [CHECKPOINT_FILE] * resuming + ["fit.npz", "draws.npz", CHECKPOINT_FILE, ""]
    stored = next((path for name in names if (path := Path(folder, name)).is_file()), None)
    if stored is None:
        return Path(folder, "graph.csv").exists()
    return stored.name == "draws.npz" or command_of(stored) == "learn"


def load(folder: Folder) -> Any:
    """The result that `save`, `irm fit` or `irm learn` wrote."""
    if is_learned(folder):
        from irm.api.structure.saved import load_learned

        return load_learned(folder)
    from irm.api.blockmodel.run import load as load_fit

    return load_fit(folder)


@overload
def resume(source: "Fit", **options: Any) -> "Fit": ...
@overload
def resume(source: "StructurePosterior", **options: Any) -> "StructurePosterior": ...
@overload
def resume(source: "JointPosterior", **options: Any) -> "JointPosterior": ...
@overload
def resume(source: Folder, **options: Any) -> Any: ...
def resume(  # type: ignore[misc]
    source: Any,
    *,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float = 30.0,
) -> Any:
    """Go on with a result or a folder: `draws` more a chain, or up to `max_sweeps` more sweeps.

    With neither, a killed or interrupted run goes to its planned end, and a finished one
    runs on under the stopping rule. The result is not saved until you save it.
    """
    from irm.api.blockmodel.result import Fit

    go_on: Any
    if isinstance(source, Fit) or (
        isinstance(source, str | PathLike) and not is_learned(source, resuming=True)
    ):
        from irm.api.blockmodel.run import resume as go_on
    else:
        from irm.api.structure.saved import resume_learned as go_on
    return go_on(
        source,
        draws=draws,
        max_sweeps=max_sweeps,
        jobs=jobs,
        executor=executor,
        scheduler=scheduler,
        checkpoint_seconds=checkpoint_seconds,
    )
