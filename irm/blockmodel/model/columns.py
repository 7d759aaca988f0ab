"""Index arithmetic for terms of any arity. Columns count with the first position fastest."""

from irm.arrays import Floats, Indices
from irm.blockmodel.model.arrays import EXPOSURE, NONE, Record, State, signed
from irm.compiled.jit import helper, inlined


@helper
def list_blocks(state: State, term: Record, position: int, k: int, out: Indices) -> int:
    """Class k's block in each column; all the term's blocks if `position` is NONE."""
    domains, stride = state.domains, term["stride"]
    mirrored = term["symmetric"] and position == 0
    out[0] = term["first_block"] + (0 if mirrored or position == NONE else k * stride[position])
    columns = 1
    for other in range(term["arity"]):
        if other == position:
            continue
        count = domains[term["domain"][other]]["count"]
        if columns == 1:
            first, own, step = signed(out[0]), stride[0], stride[other]
            if mirrored and other == 1:
                for c in range(count):
                    out[c] = first + min(k, c) * own + max(k, c) * step
            else:
                for c in range(count):
                    out[c] = first + c * step
        else:
            for c in range(1, count):
                later, step = out[c * columns :], c * stride[other]
                for column in range(columns):
                    later[column] = out[column] + step
        columns *= count
    return columns


@helper
def list_exposure(
    state: State,
    term: Record,
    layer: int,
    position: int,
    unweighed: int,
    out: Floats,
) -> int:
    """How many cells of the layer a node at `position` has in each column.

    With `position` NONE, each block's cells. Position `unweighed` counts as one node a class.
    """
    domains, sides, mass = state.domains, state.sides, state.mass
    out[0] = 1.0
    columns = 1
    row = 1 + layer - term["first_layer"]
    for other in range(term["arity"]):
        if other == position:
            continue
        domain = term["domain"][other]
        count = domains[domain]["count"]
        slot = sides[term["side"][other]]["slot"] + row
        repeats = False
        for earlier in range(other):
            repeats |= earlier != position and term["domain"][earlier] == domain
        for c in range(count - 1, -1, -1):
            size = 1.0 if other == unweighed else mass[slot, c, 0]
            if columns == 1 and not repeats:
                out[c] = out[0] * size
                continue
            if not repeats:
                scaled = out[c * columns :]
                for column in range(columns):
                    scaled[column] = out[column] * size
                continue
            for column in range(columns):
                free, radix = size, 1
                for earlier in range(other):
                    if earlier == position:
                        continue
                    # No node stands twice in a cell.
                    if term["domain"][earlier] == domain and column // radix % count == c:
                        taken = mass[sides[term["side"][earlier]]["slot"] + row, c, 0]
                        free -= mass[slot, c, 1] / taken if taken > 0.0 else 0.0
                    radix *= domains[term["domain"][earlier]]["count"]
                if term["symmetric"] and other == 1 and column >= c:
                    free *= 0.5 if column == c else 0.0
                out[c * columns + column] = out[column] * free
        columns *= count
    return columns


@inlined
def weight_of(weights: Floats, side: Record, node: int) -> float:
    return weights[side["weights"] + node, 0] if side["corrected"] else 1.0


@helper
def list_cells(
    state: State, side: Record, view: Record, node: int, columns: Indices, amounts: Floats
) -> int:
    """The column of each of the node's cells in a view, and what it adds to the statistic.

    Exposure carries the other nodes' weights, but not this node's.
    """
    term = state.terms[side["term"]]
    first = state.starts[view["start"] + node]
    count = state.starts[view["start"] + node + 1] - first
    width = term["arity"] - 1
    others = state.others[view["others"] + first * width :]
    if view["cells"] == NONE:
        amounts[:count] = view["sign"]
    else:
        for entry in range(count):
            amounts[entry] = state.values[state.cell_of[view["cells"] + first + entry]]
    columns[:count] = 0
    radix, place = 1, 0
    for other in range(term["arity"]):
        if other == side["position"]:
            continue
        for entry in range(count):
            columns[entry] += radix * signed(state.classes[others[entry * width + place]])
        if side["corrected"] and view["statistic"] == EXPOSURE:
            weights = state.sides[term["side"][other]]["weights"]
            for entry in range(count):
                amounts[entry] *= state.weights[weights + others[entry * width + place], 0]
        classes = state.domains[term["domain"][other]]["count"]
        if term["symmetric"] and other == 1 and place == 1:
            for entry in range(count):
                c, d = columns[entry] % classes, columns[entry] // classes
                columns[entry] = min(c, d) + max(c, d) * classes
        radix *= classes
        place += 1
    return count
