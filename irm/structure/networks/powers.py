"""The signs and strengths of noisy-OR's edges."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from irm.structure.networks.draws import Draws

_DRAWS = 400


def edge_powers(
    draws: Draws, edges: Sequence[tuple[int, int]], rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """Each edge's power among the draws that hold it, and the chance that a new edge prevents."""
    sources, targets = np.array(edges, np.intp).reshape(-1, 2).T
    picks, powers, odds = draws.spread(_DRAWS), [], []
    for data in draws.states(picks.tolist(), rng):
        powers.append(data.powers[targets, sources])
        odds.append(data.shapes[-1])
    held = (draws.graphs[picks][:, targets] == sources[:, None]).any(axis=2)
    found = pd.DataFrame(np.array(powers)).where(held)
    columns = {
        "preventive": (found < 0).sum() / found.count(),
        "power": found.mean(),
        "low": found.quantile(0.025),
        "high": found.quantile(0.975),
    }
    return pd.DataFrame(columns), float(np.mean(np.divide(odds, np.add(odds, 1))))
