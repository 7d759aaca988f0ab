"""A node's score for every class, given the table."""

import numpy as np

from irm.blockmodel.model.arrays import (
    NONE,
    SEVERAL,
    SUM,
    Record,
    State,
    signed,
)
from irm.blockmodel.model.columns import list_cells, list_exposure, weight_of
from irm.blockmodel.model.marks import amount_of, holds, marks_of
from irm.blockmodel.sampler.general.kernels.tables import LOG_SIZES, SCORES, Tables, add_rows
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, larger, load, store
from irm.compiled.special import log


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
    if view["statistic"] == SUM and state.terms[side["term"]]["squared"]:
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


@helper
def _list_marks(
    state: State, tables: Tables, domain: Record, node: int, width: int, listed: int
) -> int:
    """Each row is written, and kept only if it counts: a branch would often be mispredicted."""
    rows, coefficients = tables.rows, tables.coefficients
    for at in marks_of(state, node):
        mark = state.marks[np.uint64(at)]
        term, amount = state.terms[mark["term"]], amount_of(state, mark)
        row = state.sides[term["side"][0]]["table_row"] + signed(mark["statistic"])
        rows[listed], coefficients[listed] = row * width, amount
        listed += term["active"]
        if term["squared"] and mark["statistic"] == SUM:
            rows[listed], coefficients[listed] = (row + 1) * width, amount * amount
            listed += term["active"]
    for sheet in range(domain["first_sheet"], domain["stop_sheet"]):
        row = domain["sheet_row"] + sheet - domain["first_sheet"]
        rows[listed], coefficients[listed] = row * width, 1.0
        listed += holds(state, sheet, node)
    return listed


@inlined
def _shift_layer(state: State, term: Record, d: int, layer: int, k: int, sign: float) -> None:
    for position in range(term["arity"]):
        if term["domain"][position] == d:
            slot = state.sides[term["side"][position]]["slot"] + 1 + layer - term["first_layer"]
            state.mass[slot, k, 0] += sign
            state.mass[slot, k, 1] += sign


@inlined
def score(state: State, tables: Tables, domain: Record, node: int, own: int, width: int) -> None:
    """Fill the row of scores, and each corrected side's row of log rates."""
    table, rows, coefficients, count = (
        tables.table,
        tables.rows,
        tables.coefficients,
        domain["count"],
    )
    rows[0], coefficients[0], listed = LOG_SIZES * width, 1.0, 1
    if domain["first_marked"] < domain["stop_side"]:
        listed = _list_marks(state, tables, domain, node, width, listed)
    for s in range(domain["first_side"], domain["first_marked"]):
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
            shape = (
                side["kappa"]
                + term["inverse_temperature"] * state.weights[side["weights"] + node, 1]
            )
            rows[exposure_rows], coefficients[exposure_rows] = row * width, -shape
            listed = exposure_rows + 1
    add_rows(tables, width, 0, listed, SCORES)
