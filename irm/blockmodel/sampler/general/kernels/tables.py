"""Block parameters laid out in rows, with an entry for each class.

A node's score for every class is a sum of rows: one for each stored cell, and two for all the
cells that are not stored, which are the *background*.
"""

from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats, Indices, Ints
from irm.blockmodel.model.arrays import NONE, SEVERAL, Scratch, State, signed
from irm.blockmodel.model.columns import list_blocks, list_exposure, weight_of
from irm.blockmodel.model.likelihoods.table import draw_parameters
from irm.blockmodel.model.marks import amount_of, sheet_marks
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import LANES, load, spread, store
from irm.probability.restaurant import log_pull

# The table's first rows. Each side's follow: a row per statistic and column; a row of its
# own for degree correction; then for each layer the background's sum, and its parts by class.
# Each sheet's sum comes last.
SCORES, LOG_SIZES, FIXED_ROWS = 0, 1, 2

# Where the parameters come from. DRAW_THE_REST keeps those that an earlier domain drew, which
# holds only while no move has integrated them out.
DRAW, DRAW_THE_REST = 0, 1


@dataclass(frozen=True, eq=False)
class Tables(Bundle):
    #: By block and statistic.
    parameters: Floats
    table: Floats
    #: The rows to add up for one node, and their coefficients.
    rows: Indices
    coefficients: Floats
    #: Each node that moved, and its former class.
    moves: Ints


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
    state: State, work: Scratch, tables: Tables, d: int, parameters: int, rng: np.random.Generator
) -> None:
    """Set the parameters of every block that touches the domain, and lay them out in rows."""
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
            log_pull(state.sizes[d, k]) if k < count and state.sizes[d, k] else -1e300
        )
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term, position, partner = state.terms[side["term"]], side["position"], side["partner"]
        drawn = s > domain["first_side"] and state.sides[s - 1]["term"] == side["term"]
        for other in range(term["arity"] if parameters == DRAW_THE_REST else 0):
            drawn |= term["domain"][other] < d
        if not drawn:
            pairs = state.domains[term["domain"][0]]["count"] if term["symmetric"] else 1
            for at in range(list_blocks(state, term, NONE, NONE, blocks)):
                if pairs == 1 or at % pairs <= at // pairs % pairs:
                    draw_parameters(term, state.stats, blocks[at], tables.parameters, rng)
        statistics = term["statistics"]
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
    domain["sheet_row"] = row
    for sheet in range(domain["first_sheet"], domain["stop_sheet"]):
        table[row * width : (row + 1) * width] = 0.0
        for at in sheet_marks(state, sheet):
            mark = state.marks[np.uint64(at)]
            term = state.terms[mark["term"]]
            if term["active"]:
                source = state.sides[term["side"][0]]["table_row"]
                _add_row(table, width, row, source, amount_of(state, mark))
        row += 1


@helper
def shift_background(state: State, table: Floats, d: int, node: int, k: int, sign: float) -> None:
    """Count the node into class k of every layer's background, or out of it."""
    domain = state.domains[d]
    count = domain["count"]
    for s in range(domain["first_side"], domain["first_marked"]):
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
