"""One seed gives one result, wherever the chains run and whatever befalls them."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import irm

IRM = [sys.executable, "-m", "irm"]


@pytest.fixture(scope="module")
def threaded():
    return irm.fit("les_miserables", seed=3, draws=1500, jobs=1)


def test_threads_and_processes(threaded):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        for workers in ({"jobs": 3}, {"executor": executor}):
            fit = irm.fit("les_miserables", seed=3, draws=1500, **workers)
            np.testing.assert_equal(fit._posterior.run.draws, threaded._posterior.run.draws)


def test_a_cluster_that_loses_a_worker(threaded):
    distributed = pytest.importorskip("distributed")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        address, processes, killed = cluster.scheduler_address, client.run(os.getpid), []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                for worker, tasks in client.processing().items():
                    if not killed and any("advance" in str(task) for task in tasks):
                        os.kill(processes[worker], signal.SIGKILL)
                        killed.append(worker)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        fit = irm.fit("les_miserables", seed=3, draws=1500, scheduler=address)
        killer.join()
        assert killed
        np.testing.assert_equal(fit._posterior.run.draws, threaded._posterior.run.draws)
        for call in (
            lambda **where: irm.score("karate", seed=0, folds=2, draws=20, **where),
            lambda **where: (
                irm.reproduce("figure9", seed=0, objects=(4,), replicates=2, **where).table
            ),
        ):
            pd.testing.assert_frame_equal(call(scheduler=address), call())


def started(folder, draws):
    """A fit in another process, once its checkpoint holds draws."""
    arguments = f"fit les_miserables --seed 3 --draws {draws} --checkpoint-seconds 0 --no-report"
    process = subprocess.Popen(
        [*IRM, *arguments.split(), "-o", folder],
        env={**os.environ, "PYTHONHASHSEED": "12345"},
        # A job in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None:
        if (folder / "checkpoint.npz").exists():
            with np.load(folder / "checkpoint.npz") as arrays:
                if "chain3/draws/partition" in arrays:
                    return process
        time.sleep(0.01)
    pytest.fail("the fit ended without a checkpoint")


def test_a_killed_fit_resumes_to_the_same_result(threaded, tmp_path, run_irm):
    with started(tmp_path, 1500) as process:
        process.kill()
    assert not (tmp_path / "fit.npz").exists()
    refused = run_irm("fit", "karate", "-o", tmp_path)
    assert refused.exit_code == 2 and "irm resume" in refused.stderr
    again = irm.fit("les_miserables", draws=1500, checkpoint=tmp_path)
    assert run_irm("resume", tmp_path, "--no-report").exit_code == 0
    for fit in (again, irm.load(tmp_path)):
        np.testing.assert_equal(fit._posterior.run.draws, threaded._posterior.run.draws)
    assert not (tmp_path / "checkpoint.npz").exists()


def test_ctrl_c_keeps_the_draws(tmp_path):
    with started(tmp_path, 50_000) as process:
        process.send_signal(signal.SIGINT)
    fit = irm.load(tmp_path)
    assert fit.diagnostics.interrupted and 0 < fit.diagnostics.draws < 50_000
