"""What column names mean."""

import re
from collections.abc import Sequence

from irm.tables.table import header_key

SAMPLE_ROWS = 200


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _pairs(text: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(pair.split("/")) for pair in text.split())


# These may also begin or end a longer name: `from_id`.
_PLAIN_ENDS = _pairs(
    "source/target from/to src/dst src/dest src/tgt src/trg source/destination pre/post start/end"
)
# Their links may well all follow one order, where those of the other roles would not.
_RANKS = _pairs(
    "cause/effect parent/child regulator/target tf/target citing/cited predator/prey "
    "resource/consumer winner/loser"
)
_ROLES = _RANKS + _pairs(
    "origin/destination origin/dest sender/receiver sender/recipient subject/object "
    "follower/followee follower/followed exporter/importer pre/post"
)
_ENDS = (*_PLAIN_ENDS, *_pairs("out/in source/dest head/tail ego/alter"), *_ROLES)
_NUMBERED_ENDS = (("1", "2"), ("a", "b"), ("i", "j"), ("x", "y"), ("0", "1"))
_LAST_NUMBER = re.compile(r"\d+(st|nd|rd|th)?(?=\D*$)")
VALUE = _words("value weight count counts weights values rating strength score sign link linked")
#: Of values that are no weights of links, and may be words.
ANSWER = _words("rating ratings stars answer response vote category grade")
AMOUNT = _words("weight weights count counts strength n times frequency freq visits")
RELATION = _words("relation predicate relationship relationtype rel relations") + _words(
    "layer layerid layerfrom sourcelayer"
)
_NOT_VALUE = frozenset(
    _words("id key index edgeid unnamed x time timestamp date year month week day")
    + _words("wave period round session step trial timepoint t")
)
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
    return _paired_columns(header, _ENDS, bare=True) or _paired_columns(
        header, _PLAIN_ENDS + _ROLES
    )


def names_ranks(header: Sequence[str]) -> bool:
    """Whether one end ranks above the other, so that links in one order are no sign of a fault."""
    return bool(_paired_columns(header, _RANKS, bare=True) or _paired_columns(header, _RANKS))


def is_key(text: str) -> bool:
    """Whether a column holds ids or dates, which are no values."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return not text or bool(words) and words[-1] in _NOT_VALUE


def series(header: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Columns that differ only in a number, such as friend1, friend2 and friend3, by stem."""
    found: dict[str, list[int]] = {}
    for column, text in enumerate(header):
        stem, numbers = _LAST_NUMBER.subn("", text.casefold())
        if numbers:
            found.setdefault(re.sub(r"[\W_]+", " ", stem).strip(), []).append(column)
    return {stem: tuple(columns) for stem, columns in found.items() if len(columns) > 1}


def domain_columns(header: Sequence[str], domains: tuple[str, ...]) -> list[int] | None:
    """The columns named after the domains, if each position has its own."""
    nouns, wanted = list(map(noun_of, header)), list(map(noun_of, domains))
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(nouns):
        return None
    return [nouns.index(noun) for noun in wanted]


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


def is_probability(text: str) -> bool:
    return bool(re.search(r"prob|posterior|^p(val(ue)?)?$", header_key(text)))
