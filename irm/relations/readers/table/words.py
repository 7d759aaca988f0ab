"""Tables whose cells are words, such as members by votes."""

from dataclasses import replace

import numpy as np

from irm.arrays import Floats
from irm.relations.categories import NONE
from irm.relations.options import Reading
from irm.relations.readers.categories import coded_words
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.plan import MatrixPlan
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import UNOBSERVED, is_number, is_value

_WIDEST_LIST = 4


def _is_word(text: str) -> bool:
    return not is_value(text) and text not in facts.DASHES


def are_words(cells: Grid, reading: Reading) -> bool:
    """Whether the values are words. A slip among numbers, or among yes and no, is not enough."""
    if reading.holds.categories:
        texts = set(cells.texts[cells.used()]) - {*reading.missing, *reading.zero, *facts.DASHES}
        known = [text for text in texts if text.lower() not in UNOBSERVED]
        if not all(map(is_number, reading.categories)):
            return True
        if not reading.holds.ordered:
            return not all(map(is_number, known))
    codes, counts = np.unique(cells.codes[: titles.SAMPLE_ROWS], return_counts=True)
    kinds = [
        (text, count)
        for text, count in zip(cells.texts[codes], counts.tolist(), strict=True)
        if text.lower() not in UNOBSERVED and text not in ("0", *reading.missing, *reading.zero)
    ]
    words = sum(count for text, count in kinds if _is_word(text))
    numbers = sum(count for text, count in kinds if is_number(text))
    whole = sum(count for _, count in kinds)
    return 2 * numbers < whole and (words > max(1, whole / 200) or reading.holds.categories)


def words_of(cells: Grid, reading: Reading) -> tuple[Floats, tuple[str, ...]]:
    """As a listing holds them. "None" is an answer here, and so is a minus beside a plus."""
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
    if (listed or ends) and (grid.width <= _WIDEST_LIST or titles.named_ends(first)):
        return None
    cells = replace(top, codes=body[:, int(named) :], lines=top.lines[int(header) :], originals=())
    return plan if _are_answers(cells, named, bool(header), reading) else None


def _are_answers(cells: Grid, named: bool, headed: bool, reading: Reading) -> bool:
    """Rows of a list name different nodes, where rows of answers repeat themselves."""
    answers = np.zeros(len(cells.texts), bool)
    used = cells.used()
    answers[used] = [
        text.lower() not in UNOBSERVED and not is_number(text) for text in cells.texts[used]
    ]
    codes = np.sort(np.where(answers[cells.codes], cells.codes, BLANK), axis=1)
    repeating = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] != BLANK)).any(axis=1).mean()
    if not named:
        return bool(repeating > 0.5) or (reading.holds.categories and cells.width > _WIDEST_LIST)
    few = np.array([len(np.unique(column)) <= max(2, len(cells) / 3) for column in cells.codes.T])
    if repeating > 0.1 and (cells.width > 2 or reading.holds.categories or few.all()):
        return True
    return headed and (
        reading.holds.categories or (cells.width >= _WIDEST_LIST and few.mean() > 0.7)
    )
