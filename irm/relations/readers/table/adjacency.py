"""Recognise rows of a node and those that it names: adjacency lists and nomination surveys."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irm.relations.listing import LINK, NODE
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
    if (
        grid.width < 3
        or titles.named_ends(grid.row(0))
        or not grid.row(0)[-1]
        and not grid.row(0)[0]
    ):
        return "no"
    if reading.likelihood == "normal" or reading.threshold is not None:
        return "no"
    if not any(facts.is_distinct(column) for column in grid.codes[1 : titles.SAMPLE_ROWS, :9].T):
        return "no"
    header, owner, named = _columns(grid, reading)
    body = facts.below(grid, header)
    owners, columns = body.codes[:, owner], [c for own in named.values() for c in own]
    if len(columns) < 2 or not facts.is_distinct(owners) or facts.only_marks(body.columns(columns)):
        return "no"
    top = body.codes[:_TOP_ROWS]
    gaps = _gaps(body, owner, named, reading, asking=False)
    filled = ~np.isin(top, gaps)
    names = top[:, columns][filled[:, columns]]
    repeats = max(_repeated(top[:, own], gaps).any(axis=1).mean() for own in named.values())
    if repeats > 0.1 or not len(names):
        return "no"
    known = _known(body, owner, reading)
    own_kind, reached = known[names].mean(), np.isin(owners, body.codes[:, columns]).mean()
    numeric = all(map(is_number, grid.texts[names[: titles.SAMPLE_ROWS]]))
    uneven = len(set(filled[:, columns].sum(axis=1))) > 1
    stems = [stem for stem in titles.series(grid.row(0)) if header and stem in named]
    if not numeric:
        every = all(
            known[top[filled[:, c], c]].mean() >= 0.5 for c in columns if filled[:, c].any()
        )
        if stems:
            return "surely" if every or len(columns) > 2 else "no"
        if every or (not header and uneven and known[names].any() and grid.width > 3):
            return "perhaps" if header and not uneven else "surely"
        return "no"
    if own_kind < (0.2 if stems else 0.5) or not all(map(str.isdecimal, grid.texts[names])):
        return "no"
    likely = own_kind >= 0.5 and (reached >= 0.5 or bool(reading.known)) and repeats <= 0.03
    if stems and len(columns) == 2 and not uneven:  # perhaps links, each with an id
        return "no" if stems[0] in titles.NODE_NAME or not likely else "perhaps"
    if stems:
        return "surely" if likely else "perhaps"
    if grid.ragged or (uneven and not body.codes.all() and not header):
        return "surely" if likely and (grid.width > 3 or not filled[:, 1].all()) else "no"
    selves = (top[:, columns] == top[:, [owner]]).any(axis=1).mean()
    varied = all(len(set(top[:, c])) > len(top) / 4 for c in columns[:2])
    return (
        "perhaps"
        if likely and own_kind > 0.8 and selves < 0.1 and varied and len(top) > 3
        else "no"
    )


def adjacency_plan(grid: Grid, reading: Reading) -> AdjacencyPlan:
    header, owner, named = _columns(grid, reading)
    body = facts.below(grid, header)
    gaps = _gaps(body, owner, named, reading, asking=True)
    two_mode = reading.separate_modes
    if two_mode is None:
        names = body.codes[:, [c for own in named.values() for c in own]]
        names = names[~np.isin(names, gaps)]
        two_mode = header and len(names) > 0 and not _known(body, owner, reading)[names].any()
    domains = (NODE, NODE)
    if two_mode:
        domains = (grid.row(0)[owner], next(iter(named))) if header else ("row", "column")
        domains = domains if all(domains) and len(set(domains)) == 2 else ("row", "column")
    return AdjacencyPlan(header, owner, named, reading.domains or domains, tuple(gaps))


def _columns(grid: Grid, reading: Reading) -> tuple[bool, int, dict[str, tuple[int, ...]]]:
    """Whether there is a header, the column of nodes, and each relation's columns."""
    first, top = grid.row(0), grid.codes[1:_TOP_ROWS]
    header = reading.header
    if header is None:
        # A header's cells do not come again, and nodes' names do.
        again = np.isin(grid.codes[0][grid.codes[0] != BLANK], grid.codes[1:])
        full = np.count_nonzero(grid.codes[0]) > 1 and len(grid) > 1
        unlike = not again.any() and reading.known.isdisjoint(first) and not is_number(first[0])
        header = bool(
            full
            and unlike
            and (not grid.ragged or bool(titles.series(first)) or titles.is_column_noun(first[0]))
        )
    if reading.columns:
        stated = [chosen_column(grid, header, name) for name in reading.columns]
        return header, stated[0], {LINK: tuple(stated[1:])}
    if not header:
        return False, 0, {LINK: tuple(range(1, grid.width))}
    series = titles.series(first)
    others = [c for c in range(grid.width) if not any(c in own for own in series.values())]
    body = facts.below(grid)

    def naming(owner: int, columns: tuple[int, ...]) -> float:
        cells = top[:, columns][top[:, columns] != BLANK]
        known = _known(body, owner, reading)
        return len(set(cells[known[cells]])) if len(cells) else 0

    candidates = [c for c in others[:9] if facts.is_distinct(top[:, c])] or [0]
    owner = max(
        candidates,
        key=lambda c: (naming(c, tuple(o for o in range(grid.width) if o != c)), bool(first[c])),
    )
    groups = series or {
        first[c]: (c,) for c in range(grid.width) if c != owner and (first[c] or c > owner)
    }
    reach = {stem: naming(owner, columns) for stem, columns in groups.items()}
    # Ages and ratings reach few of the nodes.
    named = {stem: own for stem, own in groups.items() if 2 * reach[stem] >= max(reach.values())}
    return True, owner, named if series else {LINK: tuple(own[0] for own in named.values())}


def _known(body: Grid, owner: int, reading: Reading) -> NDArray[np.bool_]:
    """By code, whether it surely names a node."""
    known = np.zeros(len(body.texts), bool)
    if reading.known:
        known[:] = [text in reading.known for text in body.texts]
    known[body.codes[:, owner]] = True
    known[BLANK] = False
    return known


def _repeated(cells: NDArray[np.int32], gaps: list[int]) -> NDArray[np.int32]:
    """The codes that stand twice in their row, and blanks elsewhere."""
    ordered = np.sort(cells, axis=1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & ~np.isin(ordered[:, 1:], gaps)
    return ordered[:, 1:] * twice


def _gaps(
    body: Grid, owner: int, named: dict[str, tuple[int, ...]], reading: Reading, asking: bool
) -> list[int]:
    """The codes that stand for nobody. A node with a row is never one, unless the user says so."""
    known, gaps = _known(body, owner, reading), [BLANK]
    twice = np.zeros(len(body.texts), int)
    for own in named.values():
        twice[np.unique(_repeated(body.codes[:_TOP_ROWS, own], gaps))] = 1
    # In a list whose rows just end, 0 is a node like any other.
    padded = not body.ragged and (
        reading.layout is None or body.codes.all() or len(named) > 1 or LINK not in named
    )
    for code in body.columns([c for own in named.values() for c in own]).used().tolist():
        text = body.texts[code]
        if text in (*reading.missing, *reading.zero):
            gaps.append(code)
        elif known[code] or not padded or "none" in reading.missing:
            continue
        elif (
            text.lower() in UNOBSERVED
            or _GAP.fullmatch(text)
            or twice[code]
            and (_PERHAPS_GAP.fullmatch(text) or not is_number(text))
        ):
            gaps.append(code)
        elif _PERHAPS_GAP.fullmatch(text) and asking and not reading.missing:
            raise Question(
                f"{body.name}: {text!r} is named, but has no row.",
                ("it marks a gap", {"missing": [text]}),
                ("it is a node", {"missing": ["none"]}),
            )
    return gaps
