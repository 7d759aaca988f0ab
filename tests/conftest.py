import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from irm.cli import cli

# The tests fill the cores already, so none of them starts processes to compile unless it asks.
os.environ.setdefault("NUMBA_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("IRM_DATA"):
        pytest.skip("IRM_DATA does not name the folder of real data sets")
    return Path(os.environ["IRM_DATA"]).resolve()


@pytest.fixture
def run_irm():
    def run(*arguments):
        return CliRunner().invoke(cli, [str(a) for a in arguments], catch_exceptions=False)

    return run
