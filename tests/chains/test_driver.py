from dataclasses import dataclass

import numpy as np
import pytest

from irm.chains import Diagnostics, Schedule, Workers, run_chains
from irm.chains.schedule import kept_sweeps, next_check
from irm.chains.storage import pack_chains, unpack_chains


@dataclass(frozen=True)
class Autoregression:
    memory: float
    monitored = ("x",)

    def start(self, rng, pause):
        return rng.normal(size=1)

    def sweep(self, state, rng, pause):
        state[0] = self.memory * state[0] + np.sqrt(1 - self.memory**2) * rng.normal()

    def record(self, state):
        return {"x": state[0], "labels": np.array([state[0] > 0, 7], np.uint8)}

    snapshot = record

    def restore(self, snapshot):
        return np.array([snapshot["x"]])


def test_slow_chains_run_longer_and_stuck_ones_stop_at_the_cap():
    runs = [run_chains(Autoregression(m), Schedule(5, 3000, 50), 0) for m in (0.0, 0.95, 1.0)]
    quick, slow, stuck = (run.diagnostics for run in runs)
    assert quick.converged and (quick.sweeps, quick.draws) == (100, 100)
    assert slow.converged and 400 < slow.sweeps <= 3000
    assert not stuck.converged and stuck.sweeps == 3000 and "--max-sweeps" in stuck.statement


def test_checks_keep_only_draws_that_were_recorded():
    done, held = 0, set()
    while done < 10**6:
        keep = kept_sweeps(next_check(done))
        held |= {sweep for sweep in keep if sweep > done}
        assert set(keep) <= held and 100 <= len(keep) <= 200
        done, held = next_check(done), set(keep)


def test_one_result_whatever_the_workers_and_after_storage():
    sampler, schedule, offered = Autoregression(0.9), Schedule(5, 800, 30), []
    whole = run_chains(
        sampler, schedule, 1, 3, Workers(1), lambda c: offered.append(dict(pack_chains(c)))
    )
    again = [run_chains(sampler, schedule, 1, 3, Workers(3))]
    again += [run_chains(sampler, schedule, 1, unpack_chains(packed)) for packed in offered[::4]]
    for run in again:
        np.testing.assert_equal(run.draws, whole.draws)


def test_an_interrupt_keeps_the_draws_so_far():
    def interrupt(chains):
        if min(chain.sweeps for chain in chains) >= 40:
            raise KeyboardInterrupt

    run = run_chains(
        Autoregression(0), Schedule(5, 1, 20, draws=10**6), 0, 4, Workers(1), interrupt
    )
    assert run.interrupted and run.diagnostics.draws >= 40
    assert run.diagnostics.statement.startswith("Interrupted")


@pytest.mark.parametrize(
    ("levels", "draws", "converged"),
    [([3, 3, 3], 100, True), ([3, 3, 4], 100, False), ([3, 3, 3], 99, False)],
)
def test_constant_traces(levels, draws, converged):
    found = Diagnostics.of({"k": np.outer(levels, np.ones(draws))}, draws)
    assert found.converged == converged
    assert found.traces["k"].constant == (len(set(levels)) == 1)


def test_chains_that_settle_apart_are_named():
    traces = np.random.default_rng(0).normal(size=(4, 200)) + [[0], [0], [0], [5]]
    found = Diagnostics.of({"log_joint": traces}, 200)
    assert not found.converged and "disagree on log joint" in found.statement
