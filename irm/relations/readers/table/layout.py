"""Step two: one decision on a table's layout and on each column's role, or else a question."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.listing import counted
from irm.relations.options import Reading
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.adjacency import adjacency_plan, fits_adjacency
from irm.relations.readers.table.facts import below, beside, holds_values, only_marks
from irm.relations.readers.table.plan import MatrixPlan, Plan
from irm.relations.readers.table.roles import list_plan
from irm.relations.readers.table.unheaded import with_columns_settled
from irm.relations.readers.table.words import WIDEST_LIST, worded_matrix
from irm.tables.grid import Grid, text_of
from irm.tables.numbers import is_number, is_value
from irm.tables.questions import Question
from irm.tables.table import header_key

_MEANINGS = {
    "list": "each row is one link",
    "matrix": "each cell is the value of a pair",
    "adjacency": "each row is a node, then the nodes that it links to",
}


def decide(grid: Grid, reading: Reading) -> Plan:
    reading = with_columns_settled(grid, _as_earlier(grid, reading))
    if grid.width < (reading.arity or 2) and reading.layout in (None, "list"):
        raise InputError(
            f"{grid.name} has {counted(grid.width, 'column')}, and a link needs "
            f"{reading.arity or 2}. Separate cells with commas, semicolons, tabs, bars or spaces."
        )
    if plan := worded_plan(grid, reading):
        return plan
    layouts = [reading.layout] if reading.layout else _layouts(grid, reading)
    if grid.ragged and "adjacency" not in layouts:
        if facts.is_distinct(grid.codes[:, 0]):
            raise Question(grid.ragged, (_MEANINGS["adjacency"], {"layout": "adjacency"}))
        raise InputError(grid.ragged)
    if len(layouts) > 1:
        answers = ((_MEANINGS[layout], {"layout": layout}) for layout in layouts)
        raise grid.question(" can be read in more than one way", *answers)
    if layouts == ["matrix"]:
        return _named_square(grid) or _matrix_plan(grid, reading)
    return (list_plan if layouts == ["list"] else adjacency_plan)(grid, reading)


def worded_plan(grid: Grid, reading: Reading) -> MatrixPlan | None:
    if reading.names_columns or reading.layout not in (None, "matrix") or (reading.arity or 2) != 2:
        return None
    plan, asked = worded_matrix(grid, reading), reading.layout or reading.holds.categories
    return plan if plan and (asked or fits_adjacency(grid, reading) != "surely") else None


def _as_earlier(grid: Grid, reading: Reading) -> Reading:
    """Columns are found as in a fit's table by name, and by position if it was as wide."""
    earlier, first = dict(reading.earlier), grid.row(0)
    alike, titled = earlier.pop("width", None) == grid.width, titles.named_ends(first)
    for option, value in list(earlier.items()):
        if option == "layout":
            holds = (alike or value == "adjacency") and not titled
        elif option == "header":
            holds = alike and not titled and reading.known.isdisjoint(first)
        else:
            holds = all(
                name.lower() == "none"
                or titles.find_column(first, [header_key(name)]) is not None
                or (alike and name.isdecimal())
                for name in (value if option == "columns" else [value])
            )
        if not holds or getattr(reading, option) is not None:
            del earlier[option]
    return replace(reading, **earlier)


def _layouts(grid: Grid, reading: Reading) -> list[str]:
    """The plausible ones."""
    if reading.names_columns or reading.arity not in (None, 2):
        return ["list"]
    if not grid.ragged and _named_square(grid):
        return ["matrix"]
    adjacency = fits_adjacency(grid, reading)
    if adjacency == "surely" or grid.ragged:
        return ["adjacency"] if adjacency == "surely" else []
    return _rectangular_layouts(grid, reading) + ["adjacency"] * (adjacency == "perhaps")


def _rectangular_layouts(grid: Grid, reading: Reading) -> list[str]:
    first, body = grid.row(0), below(grid)
    if not len(body) or not holds_values(body, 1) or facts.value_share(beside(body)) < 0.7:
        return ["list"]
    text_rows = not holds_values(body, 0)
    if ends := titles.named_ends(first):  # an animal may have a head and a tail
        return ["matrix" if 0 not in ends and text_rows and only_marks(beside(body)) else "list"]
    plan = _matrix_plan(grid, reading, asking=False)
    cells = beside(below(grid, plan.header), plan.names is not None)
    header = first[plan.cells[0] :] if plan.header else []
    valued = titles.find_column(header, titles.VALUE + titles.RELATION)
    if text_rows:
        distinct = facts.is_distinct(body.codes[:, 0])
        headed = plan.header and grid.width > 2 and valued in (None, 0)
        wide = not first[0] or grid.width > WIDEST_LIST
        return ["matrix" if wide or (distinct and (headed or only_marks(cells))) else "list"]
    if cells.width == 1:
        return ["matrix"]
    if valued not in (None, 0, 1):
        return ["list"]
    ends_of = cells.columns(slice(2))
    few = not plan.header and len(cells) < 4 and len(cells) != cells.width
    if only_marks(ends_of) and (not few or (only_marks(cells) and cells.width > 2)):
        return ["matrix"]
    if not facts.only_node_numbers(ends_of):
        gappy = cells.width == 2 and not plan.header and "" in facts.top_texts(ends_of)
        return ["list" if gappy else "matrix"]
    if cells.width > 2 and facts.is_one_mode_matrix(cells):
        return ["matrix"]
    if any(len(columns) == cells.width > 2 for columns in titles.series(header).values()):
        # R calls the columns of any table V1, V2 and so on.
        if cells.width > WIDEST_LIST or header[0] not in ("V1", "X1", "0"):
            return ["matrix"]
    elif titles.numbered_ends(header[:2]):
        return ["list"]
    if cells.width > WIDEST_LIST:
        return ["matrix"]
    # Counts, taken for links, would join many nodes to themselves.
    top = ends_of.codes[: titles.SAMPLE_ROWS]
    loops = np.count_nonzero(top[:, 0] == top[:, 1])
    shaped = len(cells) == cells.width or facts.counts_up(first[plan.cells[0] :], 0)
    odd = loops > (0 if shaped else max(1, len(top) / 8)) and grid.width > 2
    labels = list(body.rows(slice(titles.SAMPLE_ROWS)).column(0))
    counted_rows = plan.header and any(facts.counts_up(labels, start) for start in (0, 1))
    return ["list", "matrix"] if odd or (plan.names is not None and not counted_rows) else ["list"]


def _named_square(grid: Grid) -> MatrixPlan | None:
    """A matrix whose row names, in any column, also head its columns. Others are remarks."""
    if not 1 < len(grid) <= grid.width <= len(grid) + 10:
        return None
    body, heads = below(grid), grid.codes[0]
    for column in map(int, np.flatnonzero(np.isin(grid.codes[1], heads))):
        own = np.isin(heads, body.codes[:, column]) & (np.arange(grid.width) != column)
        if own.sum() != len(body) or not facts.is_distinct(body.codes[:, column]):
            continue
        remarks = [other for other in map(int, np.flatnonzero(~own)) if other != column]
        if holds_values(body, column) and (column or remarks or is_number(grid.row(0)[0])):
            continue
        plan = MatrixPlan(True, column, tuple(map(int, np.flatnonzero(own))))
        numeric = any(holds_values(body, c) and body.codes[:, c].all() for c in remarks)
        cells = body.columns(list(plan.cells))
        naming = any(not is_value(text) for text in facts.top_texts(cells) & set(grid.row(0)))
        if not (numeric or naming) and facts.value_share(cells) >= 0.7:
            return plan
    return None


def _matrix_plan(grid: Grid, reading: Reading, asking: bool = True) -> MatrixPlan:
    """Whether the first row and the first column are labels, which may be numbers too."""
    first, corner = grid.row(0), grid.row(0)[0]
    text_rows = len(grid) > 1 and not holds_values(below(grid), 0)
    header = reading.header
    if header is None and not all(is_value(text) or text in facts.DASHES for text in first[1:]):
        header = True
    elif header is None and not corner:  # a blank diagonal also leaves the corner blank
        filled = len(grid) != grid.width or grid.codes.diagonal().any()
        header = bool(filled) and facts.is_distinct(grid.codes[0, 1:])
    elif header is None and text_rows:
        header = grid.width > 3 and (
            titles.is_column_noun(corner) or _are_labels(beside(grid), by_counting=False)
        )
    elif header is None:
        header = not is_value(corner) or _are_labels(grid)
    heads = first[text_rows:]
    counting = len(grid) != len(heads) > 2 and facts.counts_up(heads)
    if asking and counting and not header and reading.header is None:
        raise Question(
            f"{grid.where(0)} may name the columns, or hold values.",
            ("it names the columns", {"header": True}),
            ("it holds values", {"header": False}),
        )
    body = below(grid, header)
    if text_rows or (header and header_key(corner) in ("", "unnamed0")):
        named = True
    elif body.width < 3 or facts.is_one_mode_matrix(body) or (header and is_number(corner)):
        named = False
    elif header and (
        titles.is_key(corner)
        or header_key(corner) in titles.NODE_NAME
        or (titles.is_column_noun(corner) and grid.width > WIDEST_LIST)
        or all(map(is_number, first[1:]))
    ):
        named = facts.is_distinct(body.codes[:, 0])
    else:
        named = len(body) != body.width and _are_labels(replace(body, codes=body.codes.T))
    return MatrixPlan(header, 0 if named else None, tuple(range(named, grid.width)))


def _are_labels(grid: Grid, by_counting: bool = True) -> bool:
    """Whether a first row of numbers is too unlike the other rows to be one of them."""
    if grid.width < 3 or len(grid) < 3 or not facts.is_distinct(grid.codes[0]):
        return False
    if only_marks(below(grid)) or facts.is_one_mode_matrix(below(grid)):
        return True
    first = grid.row(0)[: titles.SAMPLE_ROWS]
    rising = all(map(str.isdecimal, first)) and first == sorted(first, key=float)
    unlikely = grid.width > (WIDEST_LIST if facts.counts_up(first) else 6)
    return by_counting and rising and unlikely and 3 < len(grid) != grid.width


def index_names_rows(frame: pd.DataFrame, reading: Reading) -> bool:
    """Whether a DataFrame's index names a matrix's rows, rather than counting a list's."""
    if reading.layout not in (None, "matrix") or reading.columns:
        return False
    if len(frame) == frame.shape[1]:
        labels = {text_of(label) for label in frame.columns}
        if labels == {text_of(label) for label in frame.index}:
            return all(dtype.kind in "biuf" for dtype in frame.dtypes) or "0" not in labels
    if frame.index.dtype.kind in "iu":
        return frame.columns.name is not None
    ends = titles.named_ends([text_of(label) for label in frame.columns])
    return len(frame) > 0 and not (ends and frame.shape[1] <= WIDEST_LIST)
