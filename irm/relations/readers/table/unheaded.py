"""Lists without a header whose ends may not be their first two columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from irm.relations.options import Reading
from irm.relations.readers.table import facts
from irm.tables.grid import Grid
from irm.tables.margins import COUNT_NOTE
from irm.tables.numbers import is_number
from irm.tables.questions import Answer

_TOP_ROWS, _FEWEST_NODES, _MOST_CODES = 100_000, 8, 2_000


def with_columns_settled(grid: Grid, reading: Reading) -> Reading:
    """Numbered triples, multiplex lists and rows that open with a value get one question."""
    stated = reading.names_columns or reading.header or reading.domains
    if stated or reading.layout not in (None, "list"):
        return reading
    if grid.ragged or not 3 <= grid.width <= 5 or not is_number(grid.row(0)[0]):
        return reading
    top = grid.rows(slice(_TOP_ROWS))
    rival = _value_first(top) or _numbered_relations(top, reading)
    if rival is None:
        return reading
    if COUNT_NOTE in grid.notes and grid.width == 3:  # knowledge graphs' triples are kept so
        return replace(reading, **rival[1])
    answers: list[Answer] = [rival]
    if rival[1].get("relation_column") == 3:
        answers.append(("column 3 holds values, and 0 is no link", {"value_column": 3}))
    else:
        answers.append(("links join the first two columns", {"columns": "1,2"}))
    if grid.width == 5 and reading.layout is None:
        answers.append(("each cell is the value of a pair", {"layout": "matrix"}))
    raise grid.question(" can be read in more than one way", *answers)


def _value_first(top: Grid) -> Answer | None:
    worded = not any(facts.holds_values(top, column) for column in range(1, top.width))
    if top.width < 4 or not worded or facts.is_distinct(top.codes[:, 0]):
        return None
    nodes = ",".join(map(str, range(3, top.width + 1)))
    keywords: dict[str, Any] = {"value_column": 1, "relation_column": 2, "columns": nodes}
    if top.width == 4 and not len(facts.shared(top, 2, 3)):
        keywords["two_mode"] = True
    return "a row is a value, a relation and its nodes", keywords


def _numbered_relations(top: Grid, reading: Reading) -> Answer | None:
    """The ends hold the same many numbers, and the relation far fewer."""
    if not all(map(str.isdecimal, facts.top_texts(top.columns(slice(3))))):
        return None
    counts = [len(facts.names_in(top, column)) for column in range(3)]
    relation = min(range(3), key=lambda column: (counts[column], -column))
    ends = [column for column in range(3) if column != relation]
    fewer, more = sorted(counts[end] for end in ends)
    alike, kinds = 2 * len(facts.shared(top, *ends)) >= more, counts[relation]
    if not alike or fewer < max(_FEWEST_NODES, 2 * kinds) or kinds > _MOST_CODES:
        return None
    keywords: dict[str, Any] = {"relation_column": relation + 1}
    if relation == 2:
        # Weights stand there too. They seldom start at 0, or give one pair several.
        pairs, triples = (len(np.unique(top.codes[:, :width], axis=0)) for width in (2, 3))
        from_zero = counts[2] > 2 and "0" in top.texts[facts.names_in(top, 2)]
        sparse = 2 * len(top) < counts[0] * counts[1]
        if (
            top.width > 3
            or not reading.links_only
            or not (pairs < triples or (from_zero and sparse))
        ):
            return None
    elif top.width > 3:
        keywords["columns"] = f"{ends[0] + 1},{ends[1] + 1}"
        layers = top.width == 4 and relation == 1 and (top.codes[:, 1] == top.codes[:, 3]).all()
        keywords["value_column"] = "none" if layers else top.width
    return f"column {relation + 1} numbers the relations, or layers", keywords
