"""One driver for every sampler: seeds, workers, progress, stopping and diagnostics."""

from irm.chains.chain import Chain, Draw, Sampler
from irm.chains.diagnostics import Diagnostics
from irm.chains.driver import Run, run_chains
from irm.chains.schedule import Schedule
from irm.chains.workers import Workers, choose_seed, map_seeded

__all__ = [
    "Chain",
    "Diagnostics",
    "Draw",
    "Run",
    "Sampler",
    "Schedule",
    "Workers",
    "choose_seed",
    "map_seeded",
    "run_chains",
]
