"""Changes to whole classes, and a journal that scores and undoes them."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Scratch, State
from irm.blockmodel.model.columns import list_blocks
from irm.blockmodel.model.likelihoods.table import sum_marginals
from irm.compiled.jit import helper, inlined
from irm.probability.restaurant import log_class, log_opening


@helper
def pour(state: State, work: Scratch, d: int, source: int, target: int) -> None:
    """Move all of one class's counts into another. The nodes keep their labels."""
    domain, sources, targets = state.domains[d], work.blocks[0], work.blocks[1]
    state.sizes[d, target] += state.sizes[d, source]
    state.sizes[d, source] = 0
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        for slot in range(
            side["slot"], side["slot"] + 1 + term["stop_layer"] - term["first_layer"]
        ):
            for which in range(2):
                state.mass[slot, target, which] += state.mass[slot, source, which]
                state.mass[slot, source, which] = 0.0
        columns = list_blocks(state, term, side["position"], source, sources)
        list_blocks(state, term, side["position"], target, targets)
        # An undirected (source, source) goes by way of (source, target).
        for _ in range(2 if term["symmetric"] and side["position"] == 0 else 1):
            for statistic in range(term["statistics"]):
                for column in range(columns):
                    moved = state.stats[sources[column], statistic]
                    state.stats[sources[column], statistic] = 0.0
                    state.stats[targets[column], statistic] += moved


@helper
def remove_class(state: State, work: Scratch, d: int, empty: int) -> None:
    """The last class takes the empty one's number."""
    domain = state.domains[d]
    last = domain["count"] - 1
    if empty != last:
        pour(state, work, d, last, empty)
        for node in range(domain["first_node"], domain["stop_node"]):
            if state.classes[node] == last:
                state.classes[node] = empty
    domain["count"] = last


@helper
def scale_class(state: State, work: Scratch, s: int, k: int, factor: float) -> None:
    """The counts that follow if class k's weights on side s grow by a factor."""
    side, blocks = state.sides[s], work.blocks[0]
    term = state.terms[side["term"]]
    mirrored = term["symmetric"] and side["position"] == 0
    count = state.domains[term["domain"][0]]["count"]
    for column in range(list_blocks(state, term, side["position"], k, blocks)):
        twice = mirrored and column % count == k
        state.stats[blocks[column], EXPOSURE] *= factor * factor if twice else factor
    state.mass[side["slot"], k, 0] *= factor
    for row in range(1, 1 + term["stop_layer"] - term["first_layer"]):
        state.mass[side["slot"] + row, k, 0] *= factor
        state.mass[side["slot"] + row, k, 1] *= factor
        if side["partner"] >= 0:
            state.mass[state.sides[term["side"][side["partner"]]]["slot"] + row, k, 1] *= factor


@inlined
def _copy_block(source: Floats, row: int, target: Floats, place: int) -> None:
    """Most blocks have two statistics, and a loop over so few is slow."""
    target[place, EXPOSURE], target[place, SUM] = source[row, EXPOSURE], source[row, SUM]
    for statistic in range(SUM + 1, source.shape[1]):
        target[place, statistic] = source[row, statistic]


@helper
def open_journal(state: State, work: Scratch, d: int, a: int, b: int) -> None:
    """Remember the counts of classes a and b."""
    domain, blocks, length = state.domains[d], work.blocks[0], 0
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        for k in (a, b):
            for column in range(list_blocks(state, term, side["position"], k, blocks)):
                block = blocks[column]
                if not work.marked[block]:
                    work.marked[block] = 1
                    work.journal[np.uint32(length)] = block
                    length += 1
        term["journal_stop"] = length
    for at in range(length):
        block = work.journal[at]
        work.marked[block] = 0
        _copy_block(state.stats, block, work.saved, at)
    for slot in range(len(state.mass)):
        for which in range(2):
            work.saved_mass[slot, 0, which] = state.mass[slot, a, which]
            work.saved_mass[slot, 1, which] = state.mass[slot, b, which]


@helper
def undo_journal(state: State, work: Scratch, d: int, a: int, b: int) -> None:
    """Restore statistics and masses. Sizes and labels are the caller's to restore."""
    domain = state.domains[d]
    if domain["stop_side"] > domain["first_side"]:
        last_term = state.terms[state.sides[domain["stop_side"] - 1]["term"]]
        for at in range(last_term["journal_stop"]):
            _copy_block(work.saved, at, state.stats, work.journal[at])
    for slot in range(len(state.mass)):
        for which in range(2):
            state.mass[slot, a, which] = work.saved_mass[slot, 0, which]
            state.mass[slot, b, which] = work.saved_mass[slot, 1, which]


@helper
def journal_score(state: State, work: Scratch, d: int, a: int, b: int) -> float:
    """The part of the log joint that depends on classes a and b, up to a constant.

    Under degree correction it is the joint divided by the density of the weights under
    the proposal that the class moves use: a class's total weight from its prior, shared out
    by Dirichlet(kappa + degree).
    """
    domain, score, first = state.domains[d], 0.0, 0
    for s in range(domain["first_side"], domain["stop_side"]):
        term = state.terms[state.sides[s]["term"]]
        count = term["journal_stop"] - first
        journal = work.journal[first:]
        for statistic in range(term["statistics"]):
            for at in range(count):
                work.gathered[statistic, at] = state.stats[journal[at], statistic]
        if count:
            score += sum_marginals(term, work.gathered, 0, count)
        first += count
    for which in range(1 if a == b else 2):
        k = b if which else a
        size = state.sizes[d, k]
        if size == 0:
            continue
        score += log_opening(domain["alpha"]) + log_class(size)
        for s in range(domain["first_side"], domain["stop_side"]):
            side = state.sides[s]
            if side["corrected"]:
                shape = size * side["kappa"]
                degree = (
                    state.terms[side["term"]]["inverse_temperature"]
                    * state.mass[side["slot"], k, 1]
                )
                score += math.lgamma(shape) - math.lgamma(shape + degree)
                score += degree * math.log(state.mass[side["slot"], k, 0])
    return score
