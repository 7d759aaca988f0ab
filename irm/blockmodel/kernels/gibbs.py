"""A Gibbs sweep among the existing classes, given a draw of the block parameters.

A node's score for every class is then a sum of rows of one table: a row for each stored
cell, and two for all the cells that are not stored. A lone node stays put, so the sweep
conditions on the number of classes; the other moves change that.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.kernels.bundle import Bundle
from irm.blockmodel.kernels.columns import list_blocks, list_cells, list_exposure, weight_of
from irm.blockmodel.kernels.lanes import LANES, larger, largest, load, spread, store, total
from irm.blockmodel.kernels.likelihoods import draw_log_gamma, draw_parameters
from irm.blockmodel.kernels.special import exp, log
from irm.blockmodel.kernels.state import (
    NONE,
    NORMAL,
    SEVERAL,
    SUM,
    Floats,
    Indices,
    Integers,
    Record,
    State,
    Work,
    signed,
)
from irm.jit import helper, inlined, kernel

# The table's first rows. Each side's follow: a row per statistic and column; a row of its
# own for degree correction; then for each layer the background's sum, and its parts by class.
SCORES, LOG_SIZES, FIXED_ROWS = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Tables(Bundle):
    #: By block and statistic.
    parameters: Floats
    table: Floats
    #: The rows to add up for one node, and their coefficients.
    rows: Indices
    coefficients: Floats
    #: Each node that moved, and its former class.
    moves: Integers


@inlined
def row_width(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@inlined
def _add_strip(tables: Tables, first: int, stop: int, at: int, target: int, vectors: int) -> None:
    """`vectors` is a constant where this is inlined, so the sums stay in registers."""
    table, rows, coefficients = tables.table, tables.rows, tables.coefficients
    # Two sets of sums, so that no addition waits for the one before it.
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
    for pair in range((stop - first + 1) // 2):
        even, odd = np.uint64(first + 2 * pair), np.uint64(first + 2 * pair + 1)
        a, b = signed(rows[even]) + at, signed(rows[odd]) + at
        x, y = coefficients[even], coefficients[odd]
        a0, b0 = a0 + x * load(table, a), b0 + y * load(table, b)
        if vectors > 1:
            a1, b1 = a1 + x * load(table, a + LANES), b1 + y * load(table, b + LANES)
        if vectors > 2:
            a2, b2 = a2 + x * load(table, a + 2 * LANES), b2 + y * load(table, b + 2 * LANES)
        if vectors > 3:
            a3, b3 = a3 + x * load(table, a + 3 * LANES), b3 + y * load(table, b + 3 * LANES)
    store(table, target + at, a0 + b0)
    if vectors > 1:
        store(table, target + at + LANES, a1 + b1)
    if vectors > 2:
        store(table, target + at + 2 * LANES, a2 + b2)
    if vectors > 3:
        store(table, target + at + 3 * LANES, a3 + b3)


@helper
def add_rows(tables: Tables, width: int, first: int, stop: int, target: int) -> None:
    """Set row `target` to the weighted sum of the listed rows from `first` to `stop`."""
    tables.rows[stop], tables.coefficients[stop] = LOG_SIZES * width, 0.0  # pads the last pair
    for at in range(0, width, 4 * LANES):
        if width - at >= 4 * LANES:
            _add_strip(tables, first, stop, at, target * width, 4)
        elif width - at == 3 * LANES:
            _add_strip(tables, first, stop, at, target * width, 3)
        elif width - at == 2 * LANES:
            _add_strip(tables, first, stop, at, target * width, 2)
        else:
            _add_strip(tables, first, stop, at, target * width, 1)


@inlined
def _add_row(table: Floats, width: int, target: int, source: int, coefficient: float) -> None:
    for at in range(0, width, LANES):
        added = coefficient * load(table, source * width + at)
        store(table, target * width + at, load(table, target * width + at) + added)


@kernel
def draw_tables(
    state: State, work: Work, tables: Tables, d: int, means: bool, rng: np.random.Generator
) -> None:
    """Draw the parameters of every block that touches the domain, and lay them out in rows."""
    domain, table, blocks, exposure = (
        state.domains[d],
        tables.table,
        work.blocks[0],
        work.gathered[0],
    )
    count = domain["count"]
    width, row = row_width(count), FIXED_ROWS
    for k in range(width):
        table[LOG_SIZES * width + k] = (
            math.log(state.sizes[d, k]) if k < count and state.sizes[d, k] else -1e300
        )
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term, position, partner = state.terms[side["term"]], side["position"], side["partner"]
        if s == domain["first_side"] or state.sides[s - 1]["term"] != side["term"]:
            pairs = state.domains[term["domain"][0]]["count"] if term["symmetric"] else 1
            for at in range(list_blocks(state, term, NONE, NONE, blocks)):
                if pairs == 1 or at % pairs <= at // pairs % pairs:
                    draw_parameters(term, state.stats, blocks[at], tables.parameters, means, rng)
        statistics = 3 if term["kind"] == NORMAL else 2
        columns = list_blocks(state, term, position, 0, blocks)
        side["columns"], side["table_row"] = columns, row
        side["layer_row"] = row + statistics * columns + 1
        row = side["layer_row"] + (term["stop_layer"] - term["first_layer"]) * (count + 1)
        table[side["table_row"] * width : row * width] = 0.0
        for k in range(count):
            list_blocks(state, term, position, k, blocks)
            for statistic in range(statistics):
                first = (side["table_row"] + statistic * columns) * width + k
                for column in range(columns):
                    table[first + column * width] = tables.parameters[blocks[column], statistic]
        if partner == SEVERAL:
            continue
        radix = 1
        for other in range(partner):
            if other != position:
                radix *= state.domains[term["domain"][other]]["count"]
        for layer in range(term["first_layer"], term["stop_layer"]):
            nth = layer - term["first_layer"]
            whole = side["layer_row"] + nth * (count + 1)
            list_exposure(state, term, layer, position, partner, exposure)
            for column in range(columns):
                target = whole if partner == NONE else whole + 1 + column // radix % count
                cells = state.layers[layer]["copies"] * exposure[column]
                _add_row(table, width, target, side["table_row"] + column, cells)
            for k in range(0 if partner == NONE else count):
                slot = state.sides[term["side"][partner]]["slot"] + 1 + nth
                _add_row(table, width, whole, whole + 1 + k, state.mass[slot, k, 0])


@helper
def _list_rows(
    state: State, tables: Tables, side: Record, view: Record, node: int, width: int, listed: int
) -> int:
    """Append the rows of the node's cells in any view."""
    rows, coefficients = tables.rows[listed:], tables.coefficients[listed:]
    count = list_cells(state, side, view, node, rows, coefficients)
    first = side["table_row"] + view["statistic"] * side["columns"]
    for entry in range(count):
        rows[entry] = (first + rows[entry]) * width
    if view["statistic"] == SUM and state.terms[side["term"]]["kind"] == NORMAL:
        for entry in range(count):
            rows[count + entry] = rows[entry] + side["columns"] * width
            coefficients[count + entry] = coefficients[entry] ** 2
        count *= 2
    return listed + count


@helper
def _list_deep_rows(
    state: State, tables: Tables, side: Record, layer: int, own: int, width: int, listed: int
) -> int:
    """A domain that stands three times or more: the background is not linear in class sizes."""
    term, cells = state.terms[side["term"]], tables.coefficients[listed:]
    _shift_layer(state, term, term["domain"][side["position"]], layer, own, -1.0)
    columns = list_exposure(state, term, layer, side["position"], NONE, cells)
    _shift_layer(state, term, term["domain"][side["position"]], layer, own, 1.0)
    for column in range(columns):
        tables.rows[listed + column] = (side["table_row"] + column) * width
        cells[column] *= state.layers[layer]["copies"]
    return listed + columns


@inlined
def _shift_layer(state: State, term: Record, d: int, layer: int, k: int, sign: float) -> None:
    for position in range(term["arity"]):
        if term["domain"][position] == d:
            slot = state.sides[term["side"][position]]["slot"] + 1 + layer - term["first_layer"]
            state.mass[slot, k, 0] += sign
            state.mass[slot, k, 1] += sign


@helper
def _shift_background(state: State, table: Floats, d: int, node: int, k: int, sign: float) -> None:
    """Count the node into class k of every layer's background, or out of it."""
    domain = state.domains[d]
    count = domain["count"]
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        for layer in range(term["first_layer"], term["stop_layer"]):
            if side["partner"] == NONE or not state.present[state.layers[layer]["present"] + node]:
                continue
            nth = layer - term["first_layer"]
            if side["partner"] == SEVERAL:
                state.mass[side["slot"] + 1 + nth, k, 0] += sign
                state.mass[side["slot"] + 1 + nth, k, 1] += sign
            else:
                weight = weight_of(state.weights, state.sides[term["side"][side["partner"]]], node)
                whole = side["layer_row"] + nth * (count + 1)
                _add_row(table, row_width(count), whole, whole + 1 + k, sign * weight)


@inlined
def _leads(table: Floats, width: int, own: int, margin: float) -> bool:
    """Whether the own class's score is the only one within the margin of it, or above."""
    floor, excess = table[own] - margin, spread(0.0)
    for at in range(0, width, LANES):
        excess = excess + larger(load(table, at) - floor, 0.0)
    return total(excess) <= table[own] - floor


@inlined
def _choose(table: Floats, width: int, count: int, own: int, company: int, u: float) -> int:
    """A draw from the scores. They counted the node itself in its class's size."""
    best = load(table, 0)
    for at in range(LANES, width, LANES):
        best = larger(best, load(table, at))
    top, sums = largest(best), spread(0.0)
    for at in range(0, count, LANES):
        odds = exp(load(table, at) - top)
        store(table, at, odds)
        sums = sums + odds
    excess = table[own] / (company + 1)
    left = u * (total(sums) - excess) - (table[own] - excess)
    if left >= 0.0:
        for k in range(count):
            if k != own:
                left -= table[k]
                if left < 0.0:
                    return k
    return own


@kernel
def gibbs_sweep(state: State, tables: Tables, d: int, rng: np.random.Generator) -> int:
    """Redraw each node's class and weights; return how many moved. Block counts go stale."""
    domain, table, rows, coefficients = (
        state.domains[d],
        tables.table,
        tables.rows,
        tables.coefficients,
    )
    count, moved = domain["count"], 0
    # A lead of `margin` gives the own class over 99% of the odds, and the draw tries it first.
    width, margin = row_width(count), math.log(200.0 * count)
    first_node = domain["first_node"] if len(state.weights) else domain["first_free"]
    for node in range(first_node, domain["stop_node"]):
        own = signed(state.classes[node])
        rows[0], coefficients[0], listed, weighted = LOG_SIZES * width, 1.0, 1, False
        for s in range(domain["first_side"], domain["stop_side"]):
            side = state.sides[s]
            term, exposure_rows = state.terms[side["term"]], listed
            for v in range(side["first_view"], side["stop_view"]):
                view = state.views[v]
                if term["arity"] == 2 and view["cells"] == NONE and not side["corrected"]:
                    first = state.starts[view["start"] + node]
                    cells = state.starts[view["start"] + node + 1] - first
                    base = (side["table_row"] + view["statistic"] * side["columns"]) * width
                    sign, source, target = view["sign"], view["others"] + first, listed
                    for entry in range(cells):
                        k = state.classes[state.others[np.uint64(source + entry)]]
                        rows[np.uint64(target + entry)] = base + signed(k) * width
                        coefficients[np.uint64(target + entry)] = sign
                    listed += cells
                else:
                    listed = _list_rows(state, tables, side, view, node, width, listed)
                if view["statistic"] == SUM:  # a side's first view, if it has one
                    exposure_rows = listed
            for layer in range(term["first_layer"], term["stop_layer"]):
                if not state.present[state.layers[layer]["present"] + node]:
                    continue
                if side["partner"] == SEVERAL:
                    listed = _list_deep_rows(state, tables, side, layer, own, width, listed)
                    continue
                whole = side["layer_row"] + (layer - term["first_layer"]) * (count + 1)
                rows[listed], coefficients[listed] = whole * width, 1.0
                listed += 1
                if side["partner"] != NONE:
                    partner = state.sides[term["side"][side["partner"]]]
                    rows[listed] = (whole + 1 + own) * width
                    coefficients[listed] = -weight_of(state.weights, partner, node)
                    listed += 1
            if side["corrected"]:
                # Integrate the weight out: the exposure rows give way to one row of log rates.
                row = side["layer_row"] - 1
                add_rows(tables, width, exposure_rows, listed, row)
                for at in range(row * width, (row + 1) * width, LANES):
                    store(table, at, log(side["kappa"] + larger(0.0 - load(table, at), 0.0)))
                shape = side["kappa"] + term["heat"] * state.weights[side["weights"] + node, 1]
                rows[exposure_rows], coefficients[exposure_rows] = row * width, -shape
                listed, weighted = exposure_rows + 1, True
        choice = own
        if state.sizes[d, own] > 1 and node >= domain["first_free"]:
            add_rows(tables, width, 0, listed, SCORES)
            u = rng.random()
            if u > 0.99 or not _leads(table, width, own, margin):
                choice = _choose(table, width, count, own, state.sizes[d, own] - 1, u)
        if choice == own and not weighted:
            continue
        _shift_background(state, table, d, node, own, -1.0)
        for s in range(domain["first_side"], domain["stop_side"] if weighted else 0):
            side = state.sides[s]
            if side["corrected"]:
                at = side["weights"] + node
                shape = side["kappa"] + state.terms[side["term"]]["heat"] * state.weights[at, 1]
                log_rate = table[(side["layer_row"] - 1) * width + choice]
                state.weights[at, 0] = math.exp(draw_log_gamma(rng, shape) - log_rate)
        _shift_background(state, table, d, node, choice, 1.0)
        if choice != own:
            state.classes[node] = choice
            tables.moves[moved, 0], tables.moves[moved, 1] = node, own
            moved += 1
            for k, change in ((own, -1), (choice, 1)):
                state.sizes[d, k] += change
                table[LOG_SIZES * width + k] = math.log(state.sizes[d, k])
    return moved
