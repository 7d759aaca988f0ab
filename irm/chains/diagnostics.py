"""Whether chains agree: rank-normalised R-hat and bulk effective sample size.

Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.chains.schedule import MIN_DRAWS

MAX_R_HAT = 1.05
MIN_ESS = 100


@dataclass(frozen=True)
class TraceDiagnostic:
    r_hat: float
    ess: float
    #: The same constant in every chain.
    constant: bool = False

    @property
    def passed(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS


def diagnose_trace(trace: Floats) -> TraceDiagnostic:
    """`trace` has one row per chain."""
    if trace.shape[1] < 4:
        return TraceDiagnostic(math.nan, math.nan)
    # A sum taken in another order is the same value, not a second one to rank.
    rounding = 1e-11 * max(1.0, float(np.abs(trace).max()))
    if np.ptp(trace) <= rounding:
        return TraceDiagnostic(1.0, float(trace.size), constant=True)
    if np.ptp(trace, axis=1).max() <= rounding:
        return TraceDiagnostic(math.inf, float(len(trace)))

    from arviz_stats.base import array_stats

    # A lone chain is compared with itself, half against half.
    half = trace.shape[1] // 2
    rows = trace if len(trace) > 1 else trace[0, -2 * half :].reshape(2, half)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The folded form is NaN for a trace of two values; the plain form then stands alone.
        r_hat = np.fmax(*(array_stats.rhat(rows, method=form) for form in ("z_scale", "folded")))
        return TraceDiagnostic(float(r_hat), float(array_stats.ess(trace, method="bulk")))


@dataclass(frozen=True)
class Diagnostics:
    """Convergence of a run. Also readable by key, as in `diagnostics["converged"]`."""

    traces: dict[str, TraceDiagnostic]
    chains: int
    #: Kept draws in the shortest chain.
    draws: int
    sweeps: int
    interrupted: bool = False

    @classmethod
    def of(
        cls, traces: Mapping[str, Floats], sweeps: int, interrupted: bool = False
    ) -> "Diagnostics":
        chains, draws = next(iter(traces.values())).shape
        found = {name: diagnose_trace(trace) for name, trace in traces.items()}
        return cls(found, chains, draws, sweeps, interrupted)

    @property
    def converged(self) -> bool:
        return self.draws >= MIN_DRAWS and all(trace.passed for trace in self.traces.values())

    @property
    def statement(self) -> str:
        """The verdict in plain words, with what to do about it."""
        size = f"{self.chains} chain{'s' * (self.chains != 1)} of {self.draws} draws"
        opening = "Interrupted. " if self.interrupted else ""
        if self.converged:
            return f"{opening}Converged: {size} pass the R-hat and sample-size checks."
        if self.draws < MIN_DRAWS:
            return f"{opening}Not converged: {size} are too few to judge; {MIN_DRAWS} are needed."
        apart = [
            f"{name.replace('_', ' ')} (R-hat {trace.r_hat:.2f})"
            for name, trace in self.traces.items()
            if not trace.r_hat <= MAX_R_HAT
        ]
        if apart:
            return (
                f"{opening}Not converged: after {self.sweeps:,} sweeps the chains disagree on "
                f"{' and '.join(apart)}. The result pools their different answers, so treat "
                "its probabilities as rough. Run longer (--max-sweeps)."
            )
        least = min(trace.ess for trace in self.traces.values())
        return (
            f"{opening}Not converged: the chains agree but move slowly ({least:.0f} effective "
            f"draws; {MIN_ESS} are needed). Run longer (--max-sweeps)."
        )

    @property
    def table(self) -> pd.DataFrame:
        rows = [{"quantity": name, **asdict(trace)} for name, trace in self.traces.items()]
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        return {"converged": self.converged, "statement": self.statement, **asdict(self)}

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        return f"{self.statement}\n{self.table.round(3).to_string(index=False)}"
