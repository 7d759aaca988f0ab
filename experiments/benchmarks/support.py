"""Causal support on 10,000 small tables, beside the usual ways to compute it."""

import time
from collections.abc import Callable

import numpy as np
from scipy.integrate import dblquad
from scipy.special import betaln

import irm

TABLES = 10_000
PEER_TABLES = 50
SAMPLES = 100_000


def likelihood(background, strength, e, n, f, m):
    with_cause = 1 - (1 - background) * (1 - strength)
    return with_cause**e * (1 - with_cause) ** (n - e) * background**f * (1 - background) ** (m - f)


def timed(task: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    began = time.process_time()
    return task(), time.process_time() - began


def main() -> None:
    rng = np.random.default_rng(0)
    n, m = rng.integers(1, 101, (2, TABLES))
    counts = np.column_stack([rng.integers(n + 1), n, rng.integers(m + 1), m])
    irm.causal_support(1, 2, 1, 2)
    ours, seconds = timed(lambda: irm.causal_support(*counts.T)["support"].to_numpy())
    print(f"irm: {seconds:.3f} CPU s for {TABLES:,} tables of up to 100 + 100 trials")

    few = counts[:PEER_TABLES]
    effects = few[:, 0] + few[:, 2]
    unlinked = betaln(effects + 1, few[:, 1] + few[:, 3] - effects + 1)
    peers = {
        f"Monte Carlo, {SAMPLES:,} samples": lambda row: likelihood(
            *rng.random((2, SAMPLES)), *row
        ).mean(),
        "scipy dblquad": lambda row: dblquad(likelihood, 0, 1, 0, 1, row, epsabs=0, epsrel=1e-7)[0],
    }
    for name, marginal in peers.items():
        found, spent = timed(lambda marginal=marginal: np.log(list(map(marginal, few.tolist()))))
        ratio = spent / PEER_TABLES / (seconds / TABLES)
        gap = np.abs(found - unlinked - ours[:PEER_TABLES]).max()
        print(f"{name}: {ratio:,.0f} times slower a table; largest difference {gap:.1e}")

    _, seconds = timed(
        lambda: np.array(irm.causal_support(260_000, 500_000, 250_000, 500_000).support)
    )
    print(f"irm: {seconds:.3f} CPU s for one table of a million trials")


if __name__ == "__main__":
    main()
