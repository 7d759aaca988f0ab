"""Recognise rows of a node and those that it names: adjacency lists and nomination surveys."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.errors import InputError
from irm.relations.listing import LINK, NODE, some
from irm.relations.options import Reading
from irm.relations.readers.table import facts, titles
from irm.relations.readers.table.plan import AdjacencyPlan
from irm.relations.readers.table.roles import chosen_column
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import UNOBSERVED, is_number
from irm.tables.questions import Question

_GAP = re.compile(r"-\d+|0|[.*–—-]+")
_PERHAPS_GAP = re.compile(r"9+|88+|98|77+|x|X")
_TOP_ROWS = 2_000


def fits_adjacency(grid: Grid, reading: Reading) -> Literal["surely", "perhaps", "no"]:
    """Each node has one row, the other cells name such nodes, and no row names one twice."""
    first, real = grid.row(0), reading.zero_is_a_value
    if real or grid.width < 3 or titles.named_ends(first) or not (first[0] or first[-1]):
        return "no"
    long_series = any(len(own) > 2 for own in titles.series(first).values())
    if not (long_series or any(map(facts.is_distinct, grid.codes[1 : titles.SAMPLE_ROWS, :9].T))):
        return "no"
    plan, top, known, filled = _survey(grid, reading)
    columns = [column for own in plan.named.values() for column in own]
    once = facts.is_distinct(grid.codes[plan.header :, plan.owner])
    if len(columns) < 2 or plan.owner in columns or not (once or (long_series and plan.header)):
        return "no"
    names = top.codes[:, columns][filled[:, columns]]
    twice = [_repeated((top.codes * filled)[:, own]).any(axis=1) for own in plan.named.values()]
    if not len(names) or facts.only_marks(top.columns(columns)) or np.mean(twice) > 0.1:
        return "no"
    series = plan.header and not titles.series(first).keys().isdisjoint(plan.named)
    worded = not all(map(is_number, grid.texts[names[: titles.SAMPLE_ROWS]]))
    counts = filled[:, columns].sum(axis=1)
    # Two columns that are always filled may as well be the ends of a link with an id.
    wide = len(columns) > 2 or counts.min() < (2 if plan.header else 1)
    naming = _naming(top, known, filled, columns)
    if not once:  # someone answered twice, or there are several waves
        return "perhaps" if naming else "no"
    if series and (naming or worded) and wide:
        return "surely"
    if not naming or (series and next(iter(plan.named)) in titles.NODE_NAME):
        return "perhaps" if series and wide and known[names].mean() > 0.2 else "no"
    if worded and (series or not plan.header or np.ptp(counts)):
        return "surely" if plan.header or wide or known[names].all() else "no"
    if np.ptp(counts) and not plan.header and not top.codes.all():
        return "surely" if wide else "no"
    return "perhaps" if len(top) > 4 else "no"


def adjacency_plan(grid: Grid, reading: Reading) -> AdjacencyPlan:
    plan, top, known, filled = _survey(grid, reading)
    body, gaps, two_mode = facts.below(grid, plan.header), [BLANK], reading.separate_modes
    twice = {c for own in plan.named.values() for c in np.unique(_repeated(body.codes[:, own]))}
    used = body.columns([column for own in plan.named.values() for column in own]).used()
    # In a list whose rows just end, 0 is a node like any other.
    padded = (plan.header or body.codes.all()) and "none" not in reading.missing
    for code, text in zip(used.tolist(), body.texts[used], strict=True):
        stray = padded and not known[code]
        repeats = code in twice and (_PERHAPS_GAP.fullmatch(text) or not is_number(text))
        if text in (*reading.missing, *reading.zero) or (stray and (_is_gap(text) or repeats)):
            gaps.append(code)
        elif stray and _PERHAPS_GAP.fullmatch(text) and not reading.missing:
            raise Question(
                f"{body.name}: {text!r} is named, but has no row.",
                ("it marks a gap", {"missing": [text]}),
                ("it is a node", {"missing": ["none"]}),
            )
    if plan.header and len(top) > 4 and len(top) == len(body):
        _check_margins(top, plan, known, filled)
    if two_mode is None:
        two_mode = plan.header and bool(set(used) - set(gaps)) and not known[used].any()
    domains = (grid.row(0)[plan.owner], next(iter(plan.named))) if plan.header else ("", "")
    domains = domains if all(domains) and len(set(domains)) == 2 else ("row", "column")
    return replace(
        plan, domains=reading.domains or (domains if two_mode else (NODE, NODE)), gaps=tuple(gaps)
    )


def _check_margins(top: Grid, plan: AdjacencyPlan, known: Bools, filled: Bools) -> None:
    """Where all others name respondents, a first or last row of questions or totals stands out."""
    columns = [column for own in plan.named.values() for column in own]
    names, filled = top.codes[:, columns], filled[:, columns]
    for row in (0, len(top) - 1):
        apart = filled[row].all() and not known[names[row]].any()
        usual = known[np.delete(names, row, 0)[np.delete(filled, row, 0)]]
        if apart and top.codes[row, plan.owner] not in names and usual.sum() > 0.9 * len(usual):
            raise InputError(
                f"{top.where(row)} names nobody who has a row: {some(top.row(row))}. Remove it if "
                "it is a second header or a total, or else give those whom it names a row."
            )


def _survey(grid: Grid, reading: Reading) -> tuple[AdjacencyPlan, Grid, Bools, Bools]:
    """The columns' roles, the top rows, which codes are surely nodes, and which cells no gaps."""
    first, header = grid.row(0), reading.header
    if header is None:  # A header's cells do not come again, and nodes' names do.
        heads = grid.codes[0][grid.codes[0] != BLANK]
        again = np.isin(heads, grid.codes[1:100_000]).any() or not reading.known.isdisjoint(first)
        titled = not grid.ragged or bool(titles.series(first)) or titles.is_column_noun(first[0])
        header = titled and min(len(heads), len(grid)) > 1 and not (again or is_number(first[0]))
    body = facts.below(grid, header)
    top = body.rows(slice(_TOP_ROWS))
    stated = [chosen_column(grid, header, name) for name in reading.columns or ()]
    series = titles.series(first) if header else {}
    single = [c for c in range(min(grid.width, 9)) if not any(c in s for s in series.values())]
    owner = max(
        stated[:1] or (single if header else []) or [0],
        key=lambda c: (
            facts.is_distinct(top.codes[:, c]),
            len(np.intersect1d(top.codes[:, c], np.delete(top.codes, c, 1))),
            bool(first[c]),
        ),
    )
    known = np.zeros(len(grid.texts), bool)
    known[body.codes[:, owner]] = True
    if reading.known:
        known |= [text in reading.known for text in grid.texts]
    known[BLANK] = False
    named = known.copy()
    for code in top.used()[~known[top.used()]]:
        named[code] = not (_is_gap(grid.texts[code]) or _PERHAPS_GAP.fullmatch(grid.texts[code]))
    filled, others = named[top.codes], [c for c in range(grid.width) if c != owner]
    if header and not stated:
        series = {s: own for s, own in series.items() if _naming(top, known, filled, own)} or series
        others = [c for c in others if _naming(top, known, filled, [c])] or others
    groups = series if series and not stated else {LINK: tuple(stated[1:] or others)}
    return AdjacencyPlan(header, owner, groups), top, known, filled


def _naming(top: Grid, known: Bools, filled: Bools, columns: Sequence[int]) -> bool:
    """Whether most cells name nodes. Ages and ratings may too, but reach few of them."""
    cells = top.codes[:, columns].T, filled[:, columns].T
    parts = [column[kept] for column, kept in zip(*cells, strict=True) if kept.any()]
    varied = all(4 * len(set(p)) >= len(p) or not is_number(top.texts[p[0]]) for p in parts[:2])
    return bool(parts) and varied and all(known[part].mean() >= 0.5 for part in parts[:2])


def _is_gap(text: str) -> bool:
    return text.lower() in UNOBSERVED or bool(_GAP.fullmatch(text))


def _repeated(cells: NDArray[np.int32]) -> NDArray[np.int32]:
    """The codes that stand twice in their row, and blanks elsewhere."""
    ordered = np.sort(cells[:_TOP_ROWS], axis=1)
    return ordered[:, 1:] * (ordered[:, 1:] == ordered[:, :-1])
