"""What `counts.py` does, for the terms of one position. It visits only a node's own marks."""

import math

import numpy as np

from irm.blockmodel.model.arrays import (
    NONE,
    SQUARES,
    SUM,
    Record,
    Scratch,
    State,
    after_row,
    signed,
)
from irm.blockmodel.model.likelihoods.table import chance_of_cell, sum_marginals
from irm.blockmodel.model.marks import amount_of, holds, marks_of, sheet_marks
from irm.compiled.jit import helper, inlined


@helper
def count_marks(state: State, work: Scratch) -> None:
    classes, sizes, counted = state.classes, work.gathered[0], NONE
    for number in range(len(state.runs)):
        run = state.runs[number]
        term, nodes = state.terms[run["term"]], state.marked_nodes[run["first"] : run["stop"]]
        if not (term["active"] and len(nodes)):
            continue
        stats, statistic = state.stats[term["first_block"] :], run["statistic"]
        if nodes[0] >= len(classes):
            domain, sheet = state.domains[term["domain"][0]], signed(nodes[0]) - len(classes)
            if sheet != counted:  # a sheet's runs stand together
                counted, sizes[: domain["count"]] = sheet, 0.0
                for node in range(domain["first_node"], domain["stop_node"]):
                    sizes[classes[node]] += holds(state, sheet, node)
            for k in range(domain["count"]):
                stats[k, statistic] += run["amount"] * sizes[k]
        elif run["cell"] == NONE:
            amount = run["amount"]
            for at in range(len(nodes)):
                stats[classes[nodes[at]], statistic] += amount
        else:
            values, squared = state.values[run["cell"] :], term["squared"] and statistic == SUM
            for at in range(len(nodes)):
                stats[classes[nodes[at]], statistic] += values[at]
                if squared:
                    stats[classes[nodes[at]], SQUARES] += values[at] ** 2


@inlined
def _touch(state: State, work: Scratch, marks: range) -> None:
    for at in marks:
        mark = state.marks[np.uint64(at)]
        t = signed(mark["term"])
        term = state.terms[t]
        if term["active"]:
            if not work.marked[term["first_block"]]:
                work.marked[term["first_block"]] = 1
                work.touched[0] += 1
                work.touched[work.touched[0]] = t
                for statistic in range(term["statistics"]):
                    work.by_term[t, statistic] = 0.0
            amount = amount_of(state, mark)
            work.by_term[t, mark["statistic"]] += amount
            if term["squared"] and mark["statistic"] == SUM:
                work.by_term[t, SQUARES] += amount * amount


@helper
def lift_marks(state: State, work: Scratch, domain: Record, node: int, k: int) -> None:
    """Take them out of class k, and leave in `work` what they add to each term."""
    work.touched[0] = 0
    _touch(state, work, marks_of(state, node))
    for sheet in range(domain["first_sheet"], domain["stop_sheet"]):
        if holds(state, sheet, node):
            _touch(state, work, sheet_marks(state, sheet))
    for at in range(work.touched[0]):
        t = work.touched[1 + at]
        work.marked[state.terms[t]["first_block"]] = 0
    shift_marks(state, work, k, -1.0)


@inlined
def shift_marks(state: State, work: Scratch, k: int, sign: float) -> None:
    """Count the lifted node's marks into class k, or out of it."""
    for at in range(work.touched[0]):
        t = work.touched[1 + at]
        term = state.terms[t]
        for statistic in range(term["statistics"]):
            state.stats[term["first_block"] + k, statistic] += sign * work.by_term[t, statistic]


@helper
def marks_gain(state: State, work: Scratch, k: int) -> float:
    gathered, later, gain, product = work.gathered, after_row(work.gathered), 0.0, 1.0
    for at in range(work.touched[0]):
        t = work.touched[1 + at]
        term, added = state.terms[t], work.by_term[t]
        held = state.stats[term["first_block"] + k]
        chance = chance_of_cell(term, held, added)
        if chance > 0.0:
            product *= chance
            if product < 1e-150:
                gain, product = gain + math.log(product), 1.0
            continue
        for statistic in range(term["statistics"]):
            gathered[statistic, 0] = held[statistic]
            gathered[later + statistic, 0] = held[statistic] + added[statistic]
        gain += sum_marginals(term, gathered, later, 1) - sum_marginals(term, gathered, 0, 1)
    return gain + math.log(product)
