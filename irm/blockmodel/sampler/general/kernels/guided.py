"""Single-node moves with the block parameters integrated out, steered by a cheap guess.

Drawn parameters have been fitted to the node itself, which holds it in a small class. The
integrals do not, but they cost too much to take for every class. So a table of parameters
proposes one class, and the integrals accept or refuse it. The table is made without any of the
nodes that may move, so it is the same before and after their moves.
"""

import math

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.arrays import Scratch, State, count_proposal, signed
from irm.blockmodel.sampler.general.kernels.counts import drop, joining_gain, lift
from irm.blockmodel.sampler.general.kernels.tables import (
    LOG_SIZES,
    SCORES,
    Tables,
    add_rows,
    row_width,
)
from irm.compiled.jit import inlined, kernel
from irm.probability.restaurant import pull

#: A class whose guessed score is this far below the best is proposed a sixteenth as often.
TAIL_SCALE = 6.0


@inlined
def _guess(state: State, work: Scratch, tables: Tables, d: int, width: int) -> None:
    """The lifted node's score for every class."""
    rows, coefficients = tables.rows, tables.coefficients
    rows[0], coefficients[0], listed, first = LOG_SIZES * width, 1.0, 1, 0
    for s in range(state.domains[d]["first_side"], state.domains[d]["stop_side"]):
        side = state.sides[s]
        columns = side["columns"]
        for statistic in range(state.terms[side["term"]]["statistics"]):
            row = side["table_row"] + statistic * columns
            for column in range(columns):
                amount = work.profile[first + column, statistic]
                rows[listed], coefficients[listed] = (row + column) * width, amount
                listed += amount != 0.0
        first += columns
    add_rows(tables, width, 0, listed, SCORES)


@kernel
def guided_moves(
    state: State, work: Scratch, tables: Tables, d: int, nodes: Ints, rng: np.random.Generator
) -> None:
    """One proposal for each node. The domain's last class is where they waited, and is empty."""
    count, odds = state.domains[d]["count"] - 1, tables.table
    width = row_width(count + 1)
    for at in range(len(nodes)):
        node = nodes[at]
        own = signed(state.classes[node])
        if tables.table[LOG_SIZES * width + own] < 0.0:  # no fixed member keeps the class open
            continue
        lift(state, work, d, node)
        _guess(state, work, tables, d, width)
        best, together = -math.inf, 0.0
        for k in range(count):
            best = max(best, odds[k])
        for k in range(count):
            # The guess is rough, so its odds fall off as a power and not exponentially.
            root = 1.0 / (1.0 + (best - odds[k]) / TAIL_SCALE)
            odds[k] = root * root * root * root
            together += odds[k]
        left, choice = rng.random() * together, own
        for k in range(count):
            if odds[k] > 0.0 and left >= 0.0:
                choice = k
            left -= odds[k]
        if choice != own:
            log_ratio = joining_gain(state, work, d, choice) - joining_gain(state, work, d, own)
            prior = pull(state.sizes[d, choice]) / pull(state.sizes[d, own])
            log_ratio += math.log(prior * odds[own] / odds[choice])
            if not math.log(1.0 - rng.random()) < log_ratio:
                choice = own
            count_proposal(state.tally, 0, choice != own)
        drop(state, work, d, node, choice)
