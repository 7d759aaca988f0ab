"""The order of a column's states, where their names show one."""

import re
from collections.abc import Sequence
from contextlib import suppress

from irm.errors import InputError
from irm.tables.numbers import is_number

#: Lowest first. Words joined by a bar are of one rank.
_SCALES = (
    "never, almost never|very rarely, rarely|seldom, occasionally, sometimes, often|frequently, "
    "very often|very frequently, usually|most of the time, almost always, always",
    "never, yearly, monthly, weekly, daily",
    "none|no|absent|normal, minimal|trace, mild|light|slight|minor, moderate, "
    "severe|heavy|major, very severe|extreme|critical",
    "not at all|none, a little|a little bit|slightly|little|few, somewhat|some, moderately, "
    "quite a bit|quite|much|many, very|a lot|very much, extremely|a great deal|completely",
    "terrible|very poor|very bad, poor|bad, below average, fair|average|ok|okay, above average, "
    "good, very good, excellent",
    "xs, s|small, m|medium, l|large, xl, xxl",
    "child, adolescent|teen, young, adult|middle|middle aged, old|senior|elderly",
    "none, primary, secondary|high school, some college, bachelor|bachelors|tertiary|college, "
    "master|masters, doctorate|phd",
)
_POLES = (
    "disagree agree, dissatisfied satisfied, unsatisfied satisfied, unlikely likely, low high, "
    "unhappy happy, unimportant important, difficult easy, negative positive, worse better, "
    "weak strong, cold hot, short long, small large, oppose support, disapprove approve"
)
_DEGREES = {
    **dict.fromkeys(("slightly", "mildly", "a little", "tend to"), 1),
    **dict.fromkeys(("somewhat", "moderately", "fairly", "rather"), 2),
    "": 3,
    **dict.fromkeys(("very", "strongly", "much"), 4),
    **dict.fromkeys(("extremely", "completely", "totally"), 5),
}
_MIDDLE = re.compile(r"neutral|neither.*|undecided|medium|med|mid|middle|moderate|normal|average")
#: Such as `18-24`, `(0, 1]`, `<5`, `65+` and `1 - never`.
_NUMBERED = re.compile(
    r"(?P<below><=?|≤|under|below|less than)?(?P<above>>=?|≥|over|above|more than)?"
    r"[\s(\[$€£]*(?P<number>-?inf|-?(?!0\d)\d+(?:,\d{3})*(?:\.\d+)?)(?![a-z]*\d).*"
)


def state_order(
    source: str, name: str, states: Sequence[str], declared: bool, ordinal: bool
) -> list[int]:
    """The states' places from lowest to highest, or none if they have no order.

    States that were `declared` stay in the order given. An `ordinal` column must have one.
    """
    padded = any(re.match(r"0\d", state) for state in states)
    known = _in_order(states)
    if all(map(is_number, states)) and (ordinal or not padded):
        with suppress(ValueError):
            known = sorted(states, key=lambda state: float(state.replace(",", ".")))
    if declared:
        return list(range(len(states))) if ordinal or known == list(states) else []
    if ordinal and known is None:
        raise InputError(
            f"{source}: the order of the states of {name!r} is not plain. Give them from "
            f"lowest to highest, as in --states '{name}={','.join(states)}'."
        )
    return list(map(states.index, known or ()))


def _in_order(states: Sequence[str]) -> list[str] | None:
    """The states from lowest to highest, if they are numbered ranges or a usual rating scale."""
    words = [re.sub(r"[\W_]+", " ", state.casefold().replace("'", "")).strip() for state in states]
    rankings = [
        [_by_number(state.casefold()) for state in states],
        *([_on_scale(word, scale) for word in words] for scale in _SCALES),
        *([_between(word, *pair.split()) for word in words] for pair in _POLES.split(", ")),
    ]
    for ranks in rankings:
        if len(set(ranks) - {None}) == len(states):
            return [state for _, state in sorted(zip(ranks, states, strict=True))]
    return None


def _by_number(state: str) -> tuple[float, int] | None:
    if not (found := _NUMBERED.fullmatch(state)):
        return None
    return float(found["number"].replace(",", "")), bool(found["above"]) - bool(found["below"])


def _on_scale(word: str, scale: str) -> tuple[float, int] | None:
    ranks = enumerate(scale.split(", "))
    return next(((rank, 0) for rank, alike in ranks if word in alike.split("|")), None)


def _between(word: str, low: str, high: str) -> tuple[float, int] | None:
    if _MIDDLE.fullmatch(word):
        return 0, 0
    for sign, pole in ((-1, low), (1, high)):
        rest = " ".join(part for part in word.split() if part != pole)
        if rest != word and rest in _DEGREES:
            return sign * _DEGREES[rest], 0
    return None
