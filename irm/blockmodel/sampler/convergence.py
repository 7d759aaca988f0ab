"""Whether chains are still on their way, or have settled."""

import numpy as np

from irm.arrays import Floats
from irm.chains import Run
from irm.chains.schedule import MIN_DRAWS

CONVERGED, MODES, DRIFTING = "converged", "modes", "drifting"
#: A shift between the halves of the kept draws is too small to matter below these. Chains near
#: their end at a rate of about 1 / sweeps, so a run twenty times as long shifts six times as far.
LEAST_CLASSES, LEAST_SHARE, LEAST_LOG_JOINT = 0.5, 0.02, 3.0
#: And it counts only beyond so many deviations of a draw, over the root of the number of chains.
DEVIATIONS = 2.5


def state_of(run: Run) -> str:
    if run.diagnostics.converged:
        return CONVERGED
    if run.diagnostics.draws < MIN_DRAWS:
        return DRIFTING
    classes, log_joint = run.trace("classes"), run.trace("log_joint")
    least = max(LEAST_CLASSES, LEAST_SHARE * classes.mean())
    together = np.ones(len(classes))
    # Chains from below that rise and chains from above that fall would cancel in the mean.
    inwards = np.resize([1.0, -1.0], len(classes))
    moving = (
        _shifts(classes, together, least)
        or _shifts(classes, inwards, least)
        or _shifts(log_joint, together, LEAST_LOG_JOINT)
    )
    return DRIFTING if moving else MODES


def class_count_error(run: Run) -> float:
    """The Monte Carlo error of the mean number of classes, from the spread between chains."""
    trace = run.trace("classes")
    means = (trace if len(trace) > 1 else np.vstack(halves(trace))).mean(axis=1)
    return float(means.std(ddof=1) / np.sqrt(len(means)))


def halves(trace: Floats) -> tuple[Floats, Floats]:
    half = trace.shape[1] // 2
    return trace[:, :half], trace[:, -half:]


def _shifts(trace: Floats, signs: Floats, least: float) -> bool:
    early, late = halves(trace)
    shift = abs(np.mean(signs * (late.mean(axis=1) - early.mean(axis=1))))
    deviation = np.sqrt(np.mean([early.var(axis=1), late.var(axis=1)]))
    return bool(shift > max(least, DEVIATIONS * deviation / np.sqrt(len(trace))))
