"""When chains are checked, and which of their sweeps are kept. The clock plays no part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from irm.errors import InputError

MIN_DRAWS = 100


@dataclass(frozen=True)
class Schedule:
    """All counts are per chain; all but `warmup` count sweeps after the warm-up."""

    warmup: int
    #: Stop here even if the chains still disagree. A function gets the `Run` at each check.
    max_sweeps: int | Callable[[Any], int]
    #: Sweeps in one task. Workers swap chains, and checkpoints are possible, between tasks.
    segment: int
    #: Keep exactly this many more draws, one a sweep, in place of the stopping rule.
    draws: int | None = None
    #: What else the `Run` must show, beside its diagnostics, to stop before the cap.
    agrees: Callable[[Any], bool] = lambda run: True

    def __post_init__(self) -> None:
        if self.draws is not None and self.draws < 1:
            raise InputError(f"draws must be at least 1, not {self.draws}.")
        if not callable(self.max_sweeps) and self.max_sweeps < 1:
            raise InputError(f"max_sweeps must be at least 1, not {self.max_sweeps}.")


def next_check(done: int) -> int:
    """The first of 100, 150, 200, 300, 400, 600, 800 ... that is above `done`."""
    base = MIN_DRAWS
    while 2 * base <= done:
        base *= 2
    return next(check for check in (base, base * 3 // 2, base * 2) if check > done)


def kept_sweeps(done: int) -> range:
    """The last two thirds of the sweeps, thinned to between 100 and 200 draws.

    The first third goes as further warm-up, and thinning bounds the memory of a long run.
    """
    window = min(done, max(MIN_DRAWS, 2 * done // 3))
    stride = 1
    while window // (2 * stride) >= MIN_DRAWS:
        stride *= 2
    return range(((done - window) // stride + 1) * stride, done + 1, stride)
