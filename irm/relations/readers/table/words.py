"""Tables whose cells are words, such as members by votes."""

from collections import Counter

import numpy as np

from irm.arrays import Floats
from irm.relations.categories import NONE
from irm.relations.options import Reading
from irm.relations.readers.categories import coded_words
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.plan import MatrixPlan
from irm.relations.readers.table.values import values_of
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import UNOBSERVED, is_number, is_value

WIDEST_LIST = 4


def are_words(cells: Grid, reading: Reading) -> bool:
    """Whether the values are words. A slip among numbers, or among yes and no, is not enough."""
    if reading.holds.categories:
        texts = set(cells.texts[cells.used()]) - {*reading.missing, *reading.zero, *facts.DASHES}
        known = [text for text in texts if text.lower() not in UNOBSERVED]
        if not all(map(is_number, reading.categories)):
            return True
        if not reading.holds.ordered:
            return not all(map(is_number, known))
    top = Counter(cells.texts[cells.codes[: titles.SAMPLE_ROWS].ravel()])
    marks = "0", *reading.missing, *reading.zero
    counts = {t: n for t, n in top.items() if t.lower() not in UNOBSERVED and t not in marks}
    words = sum(n for text, n in counts.items() if not (is_value(text) or text in facts.DASHES))
    numbers, whole = sum(n for text, n in counts.items() if is_number(text)), sum(counts.values())
    return 2 * numbers < whole and (words > max(1, whole / 200) or reading.holds.categories)


def values_and_words(cells: Grid, reading: Reading) -> tuple[Floats, tuple[str, ...]]:
    """As a listing holds them. "None" is an answer here, and so is a minus beside a plus."""
    if not are_words(cells, reading):
        return values_of(cells, reading), ()
    used = cells.used()
    texts = cells.texts[used].tolist()
    marks = {*facts.DASHES} - ({"-", "--"} if "+" in texts else set()) - {*reading.categories}
    gaps = UNOBSERVED - {NONE, *map(str.lower, reading.categories)}
    marks |= {*reading.missing} - {NONE}
    zeros = np.isin(texts, reading.zero)
    absent = zeros | [text in marks or text.lower() in gaps for text in texts]
    values = np.zeros(len(cells.texts))
    values[used], words = coded_words(texts, absent.tolist())
    values[used[zeros]] = 0.0
    return values[cells.codes], words


def worded_matrix(grid: Grid, reading: Reading) -> MatrixPlan | None:
    """A plan, if most columns draw on a few words that name no row."""
    first, stated = grid.row(0), reading.layout == "matrix"
    if grid.ragged or len(grid) < 2 or grid.width < 3 - stated:
        return None
    top = grid.rows(slice(titles.SAMPLE_ROWS + 1))
    if not are_words(facts.beside(facts.below(top)), reading):
        return None
    inner = top.codes[1:, 1:]
    heads = top.codes[0, 1:]
    header = reading.header
    if header is None:
        header = 2 * np.isin(heads, inner).sum() < len(heads) and facts.is_distinct(heads)
    body = top.codes[int(header) :]
    # One repeat among the rows' names is an error to report, and no sign of a column of answers.
    named = len(np.unique(body[:, 0])) > 0.9 * len(body) - (len(body) > 9)
    named &= not first[0] or 2 * int(np.isin(body[:, 0], body[:, 1:]).sum()) < len(body)
    plan = MatrixPlan(bool(header), 0 if named else None, tuple(range(named, grid.width)))
    if stated:
        return plan
    listed = header and titles.find_column(first[2:], titles.VALUE + titles.RELATION) is not None
    ends = titles.named_ends(first) or (header and titles.is_column_noun(first[1]))
    if (listed or ends) and (grid.width <= WIDEST_LIST or titles.named_ends(first)):
        return None
    cells = facts.beside(facts.below(top, header), named)
    return plan if _are_answers(cells, named, bool(header), reading) else None


def _are_answers(cells: Grid, named: bool, headed: bool, reading: Reading) -> bool:
    """Rows of a list name different nodes, where rows of answers repeat themselves."""
    others = [
        c for c in cells.used() if (t := cells.texts[c]).lower() in UNOBSERVED or is_number(t)
    ]
    codes = np.sort(np.where(np.isin(cells.codes, others), BLANK, cells.codes), axis=1)
    repeating = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] != BLANK)).any(axis=1).mean()
    if not named:
        return bool(repeating > 0.5) or (reading.holds.categories and cells.width > WIDEST_LIST)
    few = np.array([len(np.unique(column)) <= max(2, len(cells) / 3) for column in cells.codes.T])
    if repeating > 0.1 and (cells.width > 2 or reading.holds.categories or few.all()):
        return True
    return headed and (
        reading.holds.categories or (cells.width >= WIDEST_LIST and few.mean() > 0.7)
    )
