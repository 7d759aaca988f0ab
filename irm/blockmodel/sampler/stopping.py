"""How long a fit's chains run. A sweep's *size* is its work, at about 50 ns a unit."""

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.convergence import DRIFTING, sides_differ, state_of
from irm.chains import Run, Schedule
from irm.chains.plan import Plan
from irm.chains.schedule import MIN_DRAWS
from irm.errors import InputError

WARMUP = 20
FEWEST_SWEEPS, MOST_SWEEPS = 150, 12_800
#: A network with larger sweeps stops at the first check, if it has settled.
COSTLY = 10**6
#: What a chain may spend once it has settled, and while more sweeps promise a change.
SETTLED_BUDGET, HOPEFUL_BUDGET = 10**7, 4 * 10**7
#: Drifting chains get so many sweeps, if that costs no more than this.
DRIFTING_SWEEPS, DRIFTING_BUDGET = 600, 3 * 10**8
#: Below this R-hat, chains that have not converged soon may.
NEARLY_AGREED = 1.2
MAX_DRAW_BYTES = 16 * 10**9
_OVERHEAD = 3000


def schedule_of(layout: Layout, plan: Plan) -> Schedule:
    each = layout.nodes + 4 * layout.weights + int(layout.latent.sum()) + 1000
    each += sum(2 * len(own) for own in layout.weighted if len(own.strengths))
    if plan.chains * (plan.draws or 200) * each > MAX_DRAW_BYTES:
        raise InputError(
            f"The draws would take more than {MAX_DRAW_BYTES // 10**9} GB. Ask for fewer "
            "chains or --draws; --max-sweeps runs longer without keeping more."
        )
    size = layout.cells + 3 * len(layout.values) + 10 * layout.nodes
    cap = default_cap if plan.max_sweeps is None else plan.max_sweeps
    return Schedule(WARMUP, cap, min(400, max(10, 10**7 // size)), plan.draws)


def default_cap(run: Run) -> int:
    """Chains that have settled apart stay apart, so they stop early."""
    sizes = [int(chain.snapshot["size"]) for chain in run.chains if chain.snapshot]
    size, drifting = _OVERHEAD + sum(sizes) // len(sizes), state_of(run) == DRIFTING
    near = all(trace.r_hat < NEARLY_AGREED for trace in run.diagnostics.traces.values())
    sweeps = (HOPEFUL_BUDGET if drifting or near or sides_differ(run) else SETTLED_BUDGET) // size
    if drifting and size > HOPEFUL_BUDGET // DRIFTING_SWEEPS:
        sweeps = min(DRIFTING_SWEEPS, DRIFTING_BUDGET // size)
    return min(MOST_SWEEPS, max(MIN_DRAWS if size > COSTLY else FEWEST_SWEEPS, sweeps))
