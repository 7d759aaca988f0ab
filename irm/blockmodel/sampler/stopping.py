"""How long a fit's chains run: until they converge, or more sweeps would change little."""

from functools import partial

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.convergence import DRIFTING, class_count_error, state_of
from irm.chains import Run, Schedule
from irm.chains.diagnostics import MIN_ESS
from irm.chains.plan import Plan
from irm.chains.schedule import next_check
from irm.errors import InputError

MAX_DRAW_BYTES = 16 * 10**9


def schedule_of(layout: Layout, plan: Plan) -> Schedule:
    each = layout.nodes + 4 * layout.weights + int(layout.latent.sum()) + 1000
    each += sum(2 * len(own) for own in layout.weighted if len(own.strengths))
    each += sum(8 * own.styles for own in layout.rated)
    if plan.chains * (plan.draws or 200) * each > MAX_DRAW_BYTES:
        raise InputError(
            f"The draws would take more than {MAX_DRAW_BYTES // 10**9} GB. Ask for fewer "
            "chains or --draws; --max-sweeps runs longer without keeping more."
        )
    size = layout.cells + 3 * len(layout.values) + 10 * layout.nodes
    cap = partial(default_cap, layout.cells) if plan.max_sweeps is None else plan.max_sweeps
    return Schedule(efforts.WARMUP, cap, min(400, max(20, 4 * 10**7 // size)), plan.draws)


def default_cap(cells: int, run: Run) -> int:
    """The sweeps that chains which have not converged may have. Work is counted, not timed."""
    sizes = [int(chain.snapshot["size"]) for chain in run.chains if chain.snapshot]
    size, found = efforts.OVERHEAD + sum(sizes) // len(sizes), run.diagnostics
    usual = (efforts.BUDGET + efforts.BUDGET_PER_CELL * cells) // size
    most = min(efforts.MOST_SWEEPS, efforts.PATIENCE * usual)
    needed = found.sweeps * MIN_ESS / min(trace.ess for trace in found.traces.values())
    if state_of(run) == DRIFTING:
        needed, most = 0, max(most, efforts.DRIFTING_SWEEPS)
    if next_check(found.sweeps) > most:
        return 0
    if needed <= most:
        return most
    precise = max(efforts.CLASS_ERROR, efforts.CLASS_SHARE * run.trace("classes").mean())
    return 0 if class_count_error(run) <= precise else min(most, usual)
