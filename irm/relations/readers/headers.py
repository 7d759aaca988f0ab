"""What column names mean, and whether a first row is a header."""

import re
from collections.abc import Sequence

import numpy as np

from irm.errors import InputError
from irm.relations.listing import some
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import is_number, is_value
from irm.tables.table import header_key

SAMPLE_ROWS = 200


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In order of preference. The first few may also begin or end a longer name: `from_id`.
_ENDS = tuple(
    tuple(pair.split("/"))
    for pair in _words(
        "source/target from/to src/dst src/dest src/tgt src/trg source/destination pre/post "
        "start/end out/in source/dest origin/destination origin/dest sender/receiver "
        "sender/recipient head/tail subject/object cause/effect parent/child ego/alter "
        "regulator/target tf/target citing/cited predator/prey resource/consumer "
        "follower/followee follower/followed winner/loser exporter/importer"
    )
)
_NUMBERED_ENDS = (("1", "2"), ("a", "b"), ("i", "j"), ("x", "y"), ("0", "1"))
VALUE = _words("value weight count counts weights values rating strength score sign link linked")
RELATION = _words("relation predicate relationship relationtype rel relations")
NOT_VALUE = _words("id key index time timestamp date year month day edgeid unnamed0 x")
NODE_NAME = _words("node id nodeid name nodes names nodename vertex vertices ids")
# Things that are linked to, and whose numbers are not those of the first column.
SECOND_MODE = _words(
    "item movie film product book song artist feature attribute property event group club "
    "organization organisation company board paper document word term tag topic question "
    "course project skill place location venue site disease symptom bill"
)
_NOUNS = frozenset(
    _words(
        "person people user member student teacher employee manager actor author customer friend "
        "gene protein drug species plant pollinator host animal country city team player neuron "
        "object entity variable participant subject respondent label page account character"
    )
    + NODE_NAME
    + SECOND_MODE
    + VALUE
    + RELATION
)


def noun_of(text: str) -> str:
    """`UserID` and `user_name` are both "user"."""
    key = header_key(text)
    return re.sub(r"(?<=..)(id|name)$", "", key)


def is_column_noun(text: str) -> bool:
    return noun_of(text) in _NOUNS or noun_of(text).removesuffix("s") in _NOUNS


def find_column(header: Sequence[str], words: Sequence[str]) -> int | None:
    keys = [header_key(text) for text in header]
    return next((keys.index(word) for word in words if word in keys), None)


def named_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, if the header has names such as `from` and `to`."""
    return _paired_columns(header, _ENDS, bare=True) or _paired_columns(header, _ENDS[:9])


def numbered_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """Columns such as `gene1` and `gene2`. Two nodes may be so named too."""
    return _paired_columns(header[:6], _NUMBERED_ENDS, suffix_only=True)


def _paired_columns(
    header: Sequence[str],
    pairs: Sequence[tuple[str, ...]],
    bare: bool = False,
    suffix_only: bool = False,
) -> tuple[int, int] | None:
    keys = [header_key(text) for text in header[:100]]
    for first, second in pairs:
        for column, key in enumerate(keys):
            partners = []
            if bare and key == first:
                partners.append(second)
            if not bare and key != first:
                if key.endswith(first):
                    partners.append(key.removesuffix(first) + second)
                if key.startswith(first) and not suffix_only:
                    partners.append(second + key.removeprefix(first))
            for partner in partners:
                if partner in keys:
                    return column, keys.index(partner)
    return None


def value_share(grid: Grid) -> float:
    """The share of cells, in the top rows, that could be values."""
    codes, counts = np.unique(grid.codes[:SAMPLE_ROWS, :SAMPLE_ROWS], return_counts=True)
    fits = [is_value(text) for text in grid.texts[codes]]
    return float(counts[fits].sum() / counts.sum()) if len(codes) else 1.0


def holds_values(grid: Grid, column: int) -> bool:
    """Whether a column is of values. One bad cell does not make it a column of names."""
    top = grid.rows(slice(SAMPLE_ROWS)).columns([column])
    return value_share(top) > 0.6 and set(top.column(0)) != {"x"}


def has_header(grid: Grid) -> bool:
    """Whether an edge list's first row names its columns."""
    first, body = grid.row(0), grid.rows(slice(1, None))
    if named_ends(first) or (not first[0] and all(first[1:])):
        return True
    if not len(body):
        return all(map(is_column_noun, first)) or [*map(noun_of, first)] == ["node1", "node2"]
    numeric = [holds_values(body, column) for column in range(grid.width)]
    if any(map(is_number, first)):
        # pandas numbers the columns that have no names.
        return first == [str(n) for n in range(grid.width)] and not any(numeric[:2])
    names = [code for code in grid.codes[0] if code != BLANK]
    if any((body.codes == code).any() for code in names[:3]):
        return False
    if any(
        is_numeric and not is_value(text) for is_numeric, text in zip(numeric, first, strict=True)
    ):
        return True
    if all(map(is_column_noun, first[:2])):
        return True
    shapes = {_shape(text) for text in body.texts[body.codes[:SAMPLE_ROWS, :2].ravel()]}
    if any(_shape(text) in shapes for text in first[:2]):
        return False
    if numbered_ends(first) or (len(body) > 4 and all("0" in shape for shape in shapes)):
        return True
    raise InputError(
        f"{grid.where(0)}: cannot tell whether {some(first)} is a header or a link, as neither "
        "name comes again. Add --header or --no-header, or head the columns source,target."
    )


def _shape(text: str) -> str:
    """n1 looks like n25, and a like b."""
    return "a" if len(text) == 1 and text.isalpha() else re.sub(r"\d+", "0", text)
