"""How much work the samplers do, and where. No number here changes the posterior.

docs/benchmarks.md says which networks they were set on, and what happens without each.
"""

from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats, Singles


@dataclass(frozen=True)
class Start:
    """Where a chain begins."""

    #: Whether the classes that the search found are split again.
    above: bool
    #: In a sparse network, the hubs that get classes of their own, over the root of the nodes.
    hubs: float
    #: The search gives up once classes are smaller on average, and hurries on large data.
    fewest_members: int = 0


BELOW, ABOVE = Start(False, 0.3), Start(True, 0.7)
#: For the choice of model: classes around hubs would not dissolve within its few sweeps.
NO_HUBS = Start(False, 0.0)

# Initialisation.
#: From so many stored cells on, chains share searches that differ in under this share of nodes.
LARGE, STRAYS = 20_000, 0.03
#: Among three positions, the search's first rounds raise the likelihood to these powers.
POWERS = tuple(np.geomspace(0.06, 1, 17))
#: Rounds of splitting and merging end after so many in which the classes grew by under a share.
STALLS, GROWTH, MOST_ROUNDS = 2, 0.05, 20
#: With few stored cells the general search allows twice the stalls. With many it splits by
#: direction alone, since a round of sequential allocation then costs as much as four others.
FEW_CELLS, MANY_CELLS = 10**5, 10**6
#: No merges are tried below so many classes: one cut through many true ones gains little.
FEWEST_PIECES = 8
#: Power iterations for a split, and the Gibbs sweeps that follow it.
POWER_STEPS, SEARCH_SWEEPS = 8, 2
#: The partners that each class is offered for a merge.
MERGE_PARTNERS = 8
#: The sparse sampler's merges weigh the probability of the reverse split by this power. At 0 they
#: seek the mode, which has too few classes; at 1 they undo too few of the forced splits.
FROM_BELOW, FROM_ABOVE = 0.75, 0.95
#: The most hubs that get classes of their own.
MOST_HUBS = 100
#: Rounds of merges with which the general sampler's chains from above begin to come down.
DESCENT_ROUNDS = 10

# Sweeps.
#: Sweeps at the end of the initialisation that measure how unsure each node is of its class.
TUNING_SWEEPS = 4
#: A node this likely to move is visited in every sweep. None is visited less than `RAREST`.
UNSURE, RAREST = 0.1, 1 / 16
#: Among fewer stored cells than this, or than blocks, skipping nodes saves nothing.
FEWEST_VISITED = 2000
#: Of the sparse sampler's visits, the shares that offer a new class, and a split or merge.
OFFERS, ANCHORS = 0.3, 0.25
#: A split or merge of more nodes than this is proposed less often, in proportion.
USUAL_SIZE = 20.0

# Stopping. Work is counted in units of about 50 ns, for each chain.
WARMUP, MOST_SWEEPS = 20, 12_800
#: The work of a sweep on no data, and a chain's budget: a part for any data, and one by the cell.
OVERHEAD, BUDGET, BUDGET_PER_CELL = 2000, 5_000_000, 400
#: The budget is so many times larger while chains drift, or are on course to converge within it.
PATIENCE = 3
#: Nothing can be reported of drifting chains, so they get so many sweeps whatever those cost.
DRIFTING_SWEEPS = 200
#: The Monte Carlo error, in classes and as a share, at which their mean number is precise.
CLASS_ERROR, CLASS_SHARE = 0.5, 0.03


def visits_for(unsure: Floats, cells: int, blocks: int = 0) -> Singles:
    """The share of sweeps that visit each node, given its chance of moving in a visit.

    It is fixed before the first kept sweep, so each sweep is still exact. Where many nodes are
    unsure the classes go on changing, and so the sure ones are visited more as well.
    """
    shares = np.sqrt(np.maximum(unsure / UNSURE + unsure.mean(), 0.0))
    least = min(1.0, max(RAREST, max(FEWEST_VISITED, blocks) / max(cells, 1)))
    return np.clip(shares, least, 1.0).astype(np.float32)
