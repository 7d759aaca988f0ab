"""The role of each column in a list of links."""

import re
from string import ascii_lowercase

import numpy as np

from irm.errors import InputError
from irm.relations.listing import NODE, some
from irm.relations.options import Reading
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.facts import below, holds_values, names_in, shared
from irm.relations.readers.table.plan import ListPlan
from irm.relations.readers.table.words import are_words
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import UNOBSERVED, is_number, is_value
from irm.tables.questions import Question
from irm.tables.table import header_key

#: By a column's name, whether each of its words means undirected.
UNDIRECTED = {
    "type": {"undirected": True, "mutual": True, "directed": False},
    "direction": {"undirected": True, "directed": False},
    "directed": {"false": True, "no": True, "0": True, "true": False, "yes": False, "1": False},
}
_NEVER_NODES = ("", "unnamed0", "weight", "value", "count", "relation")
_ZEROS = {"0", "0.0", "no", "false"}
_TIME = re.compile(r"\d{9,}(\.\d+)?|(19|20)\d\d([01]\d[0-3]\d)?")


def list_plan(grid: Grid, reading: Reading) -> ListPlan:
    headed = _has_header(grid, reading)
    header, body = grid.row(0) if headed else [], below(grid, headed)
    plain = reading.without_values
    value, relation = (
        None if name is None else chosen_column(grid, headed, name)
        for name in (None if plain else reading.value_column, reading.relation_column)
    )
    ends = titles.named_ends(header) or titles.numbered_ends(header)
    nodes = (
        [chosen_column(grid, headed, name) for name in reading.columns or ()]
        or (reading.domains and titles.domain_columns(header, reading.domains))
        or list(ends if ends and reading.arity in (None, 2) else ())
    )
    direction = next((c for c in range(len(header)) if _states_direction(header, body, c)), None)
    taken = {*nodes, value, relation, direction}
    if body.width > (reading.arity or 2):
        untaken = ["" if column in taken else title for column, title in enumerate(header)]
        value = titles.find_column(untaken, titles.VALUE) if value is None else value
        relation = titles.find_column(untaken, titles.RELATION) if relation is None else relation
    free = [column for column in range(body.width) if column not in {*taken, value, relation}]
    if not nodes:
        nodes, relation = _by_position(header, body, free, relation, reading)
    if value is None and not plain:
        spare = [column for column in free if column not in (*nodes, relation)]
        value = _worded_value(header, body, len(nodes), spare, reading)
        value = _spare_value(header, body, nodes, spare, reading) if value is None else value
    if value is None and reading.holds.categories and not reading.relation_column:
        value, relation = relation, None  # the kind of each link is its category
    if plain or (value is not None and len(body) and _is_empty(body, value)):
        value = None
    alike = set(nodes[:2]) == set(ends or ())
    domains = reading.domains or _domains(header, body, nodes, alike, reading)
    return ListPlan(headed, tuple(nodes), domains, value, relation, direction)


def chosen_column(grid: Grid, headed: bool, name: str) -> int:
    header = grid.row(0) if headed else []
    column = titles.find_column(header, [header_key(name)])
    if column is None and name.isdecimal() and 1 <= int(name) <= grid.width:
        column = int(name) - 1
    if column is None:
        known = f"Its columns: {some(header, 20)}" if header else "It has no header: give a number"
        raise InputError(f"{grid.name} has no column {name!r}. {known}.")
    return column


def _has_header(grid: Grid, reading: Reading) -> bool:
    first, body = grid.row(0), below(grid)
    if reading.header is not None:
        return reading.header
    if titles.named_ends(first) or not reading.known.isdisjoint(first):
        return titles.named_ends(first) is not None
    stated = (
        *(reading.columns or reading.domains or ()),
        reading.value_column,
        reading.relation_column,
    )
    names = [header_key(name) for name in stated if name and not name.isdecimal()]
    if titles.find_column(first, names) is not None or (not first[0] and all(first[1:])):
        return True
    if not len(body):
        return all(map(titles.is_column_noun, first)) or "node" in titles.series(first)
    numeric = [holds_values(body, column) for column in range(grid.width)]
    sizes = len(body) > 3 and first[-1] == str(len(body)) and first[0].isdecimal()
    if sizes and 0.8 <= len(body.columns(slice(2)).used()) / max(float(first[0]), 1) <= 1:
        raise _header_question(grid, "it may count the nodes and links")
    if any(map(is_number, first)):  # pandas numbers the columns that have no names
        return facts.counts_up(first, 0) and not any(numeric[:2])
    if any(code != BLANK and (body.codes == code).any() for code in grid.codes[0, :3]):
        return False
    above_numbers = any(n and not is_value(text) for n, text in zip(numeric, first, strict=True))
    if above_numbers or all(map(titles.is_column_noun, first[:2])):
        return True
    shapes = set(map(_shape, facts.top_texts(body.columns(slice(2)))))
    if any(_shape(text) in shapes for text in first[:2]):
        return False
    if titles.numbered_ends(first) or (len(body) > 4 and all("0" in shape for shape in shapes)):
        return True
    raise _header_question(grid, "neither name comes again")


def _header_question(grid: Grid, cause: str) -> Question:
    return Question(
        f"{grid.where(0)}: cannot tell whether {some(grid.row(0))} is a header or a link, "
        f"as {cause}.",
        ("it is a header", {"header": True}),
        ("it is a link", {"header": False}),
    )


def _shape(text: str) -> str:
    """n1 looks like n25, and a like b."""
    return "a" if len(text) == 1 and text.isalpha() else re.sub(r"\d+", "0", text)


def _states_direction(header: list[str], body: Grid, column: int) -> bool:
    """Whether it is Gephi's `Type` column, or one like it."""
    meanings = UNDIRECTED.get(header_key(header[column]))
    words = {text.lower() for text in body.texts[names_in(body, column)]} if meanings else set()
    return bool(meanings and (words <= set(meanings) or words & {"directed", "undirected"}))


def _is_empty(body: Grid, column: int) -> bool:
    return all(body.texts[code].lower() in UNOBSERVED for code in names_in(body, column))


def _name(header: list[str], *columns: int) -> str:
    """As an option names these columns."""
    return ",".join((header and header[column]) or str(column + 1) for column in columns)


def _by_position(
    header: list[str], body: Grid, free: list[int], relation: int | None, reading: Reading
) -> tuple[list[int], int | None]:
    """The columns of nodes, and of relations, where their names do not tell."""
    arity = reading.arity or 2
    free = [c for c in free if not header or header_key(header[c]) not in _NEVER_NODES]
    if len(free) < arity:
        raise InputError(f"{body.name} lacks a column of nodes. Its columns: {some(header)}.")
    if arity != 2 or len(free) == 2:
        return free[:arity], relation
    text = [column for column in free if not holds_values(body, column)]
    if len(text) == 2 and text[0] == free[1]:
        return text, relation
    first, second, third = free[:3]
    top = body.rows(slice(100_000))
    pairs = [(first, second), (first, third), (second, third)]
    common = [len(shared(top, *pair)) for pair in pairs]
    if text[:3] != free[:3] or relation is not None:
        worded = [c for c in (second, third) if not facts.value_share(body, c)]
        lone = not header and relation is None and text == worded and len(text) == 1
        if lone and (text == [third] or common[1]):
            return [first, second + third - text[0]], text[0]
        # An id or a time may come before the two ends.
        alike = [
            n / len(top.columns(list(pair)).used()) for n, pair in zip(common, pairs, strict=True)
        ]
        later = (common[2] >= 8 or not common[0]) and alike[2] >= max(0.5, 1.5 * alike[0])
        named = [(text[0], text[1])] if len(text) == 2 and text[0] != first else []
        if not later and not (named and (common[0] or common[2])):
            return [*(named or pairs)[0]], relation
        pairs = [pairs[0], pairs[2], *named]
    elif not header and len(text) > 3 and body.separator == " ":
        raise Question(
            f"{body.name} has {len(text)} columns of words, so names may hold spaces. "
            "If they do, separate the cells with commas or tabs.",
            ("links join the first two words", {"columns": "1,2"}),
        )
    elif common[2] and not (common[0] or common[1]):
        return [second, third], None if header else first
    elif common[1] > common[0]:
        return [first, third], second
    elif header:
        nouns = reading.arity is None and all(map(titles.is_column_noun, header[:3]))
        nouns &= len(free) > 3 or not reading.holds.categories
        return (free[:3] if nouns and not common[0] else free[:2]), None
    else:
        varied = len(names_in(body, second)) - len(names_in(body, third))
        if common[0] or varied:
            return ([first, second], third) if common[0] or varied > 0 else ([first, third], second)
        answers = ((f"column {c + 1} does", {"relation_column": c + 1}) for c in (second, third))
        raise body.question(": cannot tell which column names the relation", *answers)
    ends = ((f"columns {a + 1} and {b + 1} do", {"columns": _name(header, a, b)}) for a, b in pairs)
    raise body.question(": cannot tell which columns hold the two ends of a link", *ends)


def _worded_value(
    header: list[str], body: Grid, arity: int, spare: list[int], reading: Reading
) -> int | None:
    """Unasked, words are values under a title such as `vote`, or beside one column of nodes."""
    if not reading.holds.categories and (reading.likelihood or reading.threshold is not None):
        return None
    spare = [c for c in spare if not (header and titles.is_key(header[c]))]
    answers = [c for c in spare if header and header_key(header[c]) in titles.ANSWER]
    worded = [c for c in answers or spare if are_words(body.columns([c]), reading)]
    if len(worded) > 1 and reading.holds.categories:
        raise _value_question(header, body, worded, "could hold the categories", reading)
    if len(worded) != 1:
        return None
    repeats = 1 < len(names_in(body, worded[0])) < len(body)
    return worded[0] if answers or reading.holds.categories or (arity == 1 and repeats) else None


def _spare_value(
    header: list[str], body: Grid, nodes: list[int], spare: list[int], reading: Reading
) -> int | None:
    """A column that is not called a value is one only where that can do no harm."""
    if header:
        spare = [c for c in spare if not titles.is_key(header[c]) and holds_values(body, c)]
    spare = [c for c in spare if facts.value_share(body, c) > 0 and not _is_empty(body, c)]
    spare = spare if header else spare[:1]
    if not spare:
        return None
    texts = {text.lower() for text in facts.top_texts(body.columns(spare))}
    if not reading.links_only:
        times = reading.holds.counts and all(map(_TIME.fullmatch, texts))
        if len(spare) == 1 and not times:
            return spare[0]
        doubt = "looks like times, not counts" if times else "could be the links' value"
    elif not header and (len(texts - {""}) > 1 or "" not in texts):
        return spare[0]
    else:
        texts = {text.lower() for text in body.texts[body.columns(spare).used()]}
        if texts.isdisjoint(UNOBSERVED | _ZEROS):
            return spare[0] if len(spare) == 1 else None
        # A table of all the pairs needs a value to tell its links.
        ends = [len(names_in(body, column)) for column in nodes]
        full = len(body) > 0.4 * np.prod(ends, dtype=float) and not texts.isdisjoint(_ZEROS)
        if len(spare) == 1 and (full or titles.is_probability(_name(header, *spare))):
            return spare[0]
        doubt = "could be the links' value, and then some rows would be no links"
    raise _value_question(header, body, spare, doubt, reading)


def _value_question(
    header: list[str], body: Grid, columns: list[int], doubt: str, reading: Reading
) -> Question:
    names = [_name(header, column) for column in columns]
    plain = [] if reading.zero_is_a_value else [("each row is one link", {"value_column": "none"})]
    answers = ((f"column {name} is the value", {"value_column": name}) for name in names)
    return body.question(f": column {' or '.join(names)} {doubt}", *plain, *answers)


def _domains(
    header: list[str], body: Grid, nodes: list[int], alike: bool, reading: Reading
) -> tuple[str, ...]:
    if len(nodes) > 2:
        names = [header[c] if header else f"mode{place + 1}" for place, c in enumerate(nodes)]
        for later, column in enumerate(nodes):
            same = (p for p in range(later) if _same_sort(header, body, nodes[p], column, reading))
            names[later] = names[next(same, later)]
        return tuple(names)
    two_mode = reading.two_mode
    if two_mode is None and len(nodes) == 2 and header and len(body) and not alike:
        two_mode = not _same_sort(header, body, nodes[0], nodes[1], reading)
    if not two_mode:
        return (NODE,) * len(nodes)
    names = [header[column] for column in nodes] if header else []
    return tuple(names) if len(set(names)) == 2 else ("row", "column")


def _same_sort(header: list[str], body: Grid, first: int, second: int, reading: Reading) -> bool:
    """Whether two columns name the same things. User 1 is not item 1."""
    pair = [header[first], header[second]] if header else ["", ""]
    nouns = list(map(titles.noun_of, pair))
    if header and (nouns[0] == nouns[1] or titles.named_ends(pair) or titles.numbered_ends(pair)):
        return True
    lettered = max(map(len, nouns)) == 1 and "".join(nouns) in ascii_lowercase  # as u,v
    if reading.two_mode or lettered or all(map(is_number, pair)):
        return not reading.two_mode
    common = body.texts[shared(body, first, second)]
    if not len(common) or not header or reading.two_mode is False:
        return len(common) > 0
    fewer = min(len(names_in(body, first)), len(names_in(body, second)))
    numbered = all(re.search(r"\d|^[A-Z]$", name) for name in common[: titles.SAMPLE_ROWS])
    if not numbered and 4 * len(common) >= fewer:
        return True
    if any(noun in titles.SECOND_MODE for noun in nouns):
        return False
    raise Question(
        f"{body.name}: {pair[0]!r} and {pair[1]!r} both hold {common[0]!r}.",
        ("that is one node", {"two_mode": False}),
        ("those are two nodes, of different kinds", {"two_mode": True}),
    )
