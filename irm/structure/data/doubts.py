"""Signs that a table's rows are not independent, or that its columns are not what they seem."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import compress, product

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.linalg import eigh, orth
from scipy.special import fdtrc, ndtri

from irm.arrays import Floats, Ints
from irm.remarks import remark
from irm.structure.data.conventions import column_of
from irm.structure.data.levels import centred, features, unit_means
from irm.structure.data.measures import ID_NAME
from irm.structure.data.observations import MAX_STATES, MISSING, Observations
from irm.tables import Table
from irm.tables.numbers import is_number
from irm.tables.questions import Answer, Question
from irm.tables.table import header_key

_UNIT_NAME = re.compile(
    r"(unit|cluster|group|site|cent(er|re)|clinic|hospital|school|class(room)?|family|household|"
    r"firm|company|country|village|store|batch|animal|mouse|rat|user|student|child|pid|ppt)"
    r"(no|nr|num|number|name|code)?"
)
_INDEPENDENT: Answer = ("the rows are independent all the same", {"independent_rows": True})
#: So many rows show whatever is plain.
_ROWS_TO_JUDGE = 5_000
#: The correlation of neighbouring rows, in what a column does not share with the others. Two such
#: columns make their chance correlation 1.2 times as large, and two walks make it 10 times.
_SERIAL = 0.4


def is_named_as_unit(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name) or _UNIT_NAME.fullmatch(header_key(name)))


def _scores(data: Observations, nodes: Ints, rows: slice | Ints) -> Floats:
    """Normal scores with variance 1, and 0 where missing."""
    cells = [np.zeros((len(data.codes[rows]), 0)), *(data.column(node)[rows] for node in nodes)]
    ranks = pd.DataFrame(np.column_stack(cells), dtype=float).rank()
    scores = centred(ndtri((ranks - 0.5) / ranks.count()).to_numpy())
    return scores / (scores.std(axis=0) + 1e-300)


def _spread_rows(data: Observations) -> Ints:
    rows = len(data.codes)
    return np.sort(np.random.default_rng(0).permutation(rows)[:_ROWS_TO_JUDGE])


def check_copies(data: Observations) -> None:
    """Rows that come again far more often than their cells would agree by chance."""
    columns = [data.column(node) for node in range(len(data.names))]

    def counts(columns: list[Floats]) -> Ints:
        keys = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
        return np.unique(keys[(data.codes != MISSING).any(axis=1)], return_counts=True)[1]

    found, rng = counts(columns), np.random.default_rng(0)
    rows, again = found.sum(), found.sum() - len(found)
    if (found > 1).sum() < 15 or (found == 1).sum() > 0.4 * rows:
        return
    by_chance = rows - len(counts([rng.permutation(column) for column in columns]))
    if np.gcd.reduce(found) > 1 or (data.continuous.sum() > 1 and again > 5 * by_chance):
        raise Question(
            f"{data.source}: {again:,} of its {rows:,} rows are copies of others, and would count "
            "as new evidence. Keep one of each, as pandas' drop_duplicates does.",
            _INDEPENDENT,
        )


def check_serial(data: Observations, order: Ints) -> None:
    """Two columns in which rows resemble their neighbours, beyond what sorting explains."""
    rows = order[:_ROWS_TO_JUDGE]
    if len(rows) < 30:
        return
    keys, free = [np.ones((len(rows), 1))], []
    for node in np.flatnonzero(~data.constant).tolist():
        moves = np.diff(pd.Series(data.column(node)[rows]).dropna())
        if not len(moves):
            continue
        if (moves == 0).mean() > 0.5 or max((moves >= 0).mean(), (moves <= 0).mean()) > 0.85:
            ranks = pd.Series(data.column(node)[rows]).rank(pct=True).fillna(0.5).to_numpy()
            smooth = legvander(2 * ranks - 1, min(12, len(rows) // 15))
            keys.append(centred(features(data, node)[rows]) if data.categorical[node] else smooth)
        elif not data.categorical[node]:
            free.append(node)
    if len(free) < 2:
        return
    sorting, left = orth(np.hstack(keys), 1e-9), _scores(data, np.array(free), rows)
    left -= sorting @ (sorting.T @ left)
    # The most autocorrelated columns are judged, and few enough for the rows.
    serial = (left[1:] * left[:-1]).mean(axis=0)
    picked = [n for n in np.argsort(-serial)[: min(30, len(rows) // 10)] if left[:, n].var() > 0.05]
    if len(picked) < 2:
        return
    left, names = left[:, picked], [data.names[free[n]] for n in picked]
    square, lagged = left.T @ left + 1e-6 * len(left) * np.eye(len(picked)), left[1:].T @ left[:-1]
    own = left @ np.linalg.inv(square)
    serial = (own[1:] * own[:-1]).sum(axis=0) / (own**2).sum(axis=0)
    slow = eigh((lagged + lagged.T) / 2, square, eigvals_only=True)
    line = orth(legvander(np.linspace(-1, 1, len(left)), 2))
    drift = ((line.T @ left) ** 2).sum(axis=0) / (left**2).sum(axis=0)
    if (
        np.sort(serial)[-2] > max(_SERIAL, 3.5 / np.sqrt(len(left)))
        or slow[-2] > 0.8
        or (slow > max(0.5, 2 * np.sqrt(len(slow) / len(left)))).sum() > 4
        or np.sort(drift)[-2] > 0.4
    ):
        grouped: Answer = ("they come in groups, which a column names", {"group": "COLUMN"})
        raise Question(
            f"{data.source}: in {names[0]!r} and {names[1]!r}, each row resembles the one before, "
            "so chance alone would make edges.",
            ("the rows are steps in time", {"lags": 1}),
            *[grouped] * (data.units is None),
            _INDEPENDENT,
        )


def check_one_series(
    table: Table, ignored: Collection[str], declared: Collection[str], lags: int
) -> None:
    """A column that is called an id, or whose words come in long runs, may divide the series."""
    for name in table.header:
        texts, places = column_of(table, name)
        if name in declared or not 2 <= len(texts) <= len(places) / (lags + 1):
            continue
        in_runs = np.count_nonzero(np.diff(places)) < len(texts)
        in_turn = (places[len(texts) :] == places[: -len(texts)]).all()
        worded = len(texts) > 2 and not any(map(is_number, texts))
        named = is_named_as_unit(name)
        if (
            (named or worded)
            and (in_runs or in_turn and named)
            or ID_NAME.fullmatch(name)
            or (named and name in ignored)
        ):
            raise Question(
                f"{table.name}: {name!r} may say which series each row belongs to.",
                ("it does", {"series": name}),
                ("all rows are one series", {"independent_rows": True}),
            )


def check_units(
    data: Observations, table: Table, ignored: set[str], declared: set[str], lags: int
) -> None:
    """Columns that were left out or taken for measures, but name units with levels of their own."""
    measures = filter(is_named_as_unit, compress(data.names, data.continuous))
    for name in sorted(ignored | (set(measures) - declared)):
        nodes = np.flatnonzero(~data.categorical & ~data.constant & (np.array(data.names) != name))
        texts, units = column_of(table, name)
        count, named = len(texts), is_named_as_unit(name)
        in_runs = np.count_nonzero(np.diff(units)) < count
        if count > len(units) / 1.5 or len(units) != len(data.codes):
            continue
        if count < 5 or not (named or (count >= 8 and (in_runs or not texts[0][:1].isdigit()))):
            continue
        if _have_levels(_scores(data, nodes, slice(None)), units) > 1:
            raise Question(
                f"{data.source}: rows with the same {name!r} resemble each other, so chance alone "
                "would make edges.",
                (
                    "they share a unit, which has its own level",
                    {"series" if lags else "group": name},
                ),
                _INDEPENDENT,
            )


def _have_levels(scores: Floats, units: Ints) -> int:
    """The number of columns in which the units differ enough to matter."""
    count = len(np.unique(units))
    between = (unit_means(scores, units) ** 2).sum(axis=0)
    ratio = between / (count - 1) / (np.maximum(len(units) - between, 1e-9) / (len(units) - count))
    return int(((fdtrc(count - 1, len(units) - count, ratio) < 1e-4) & (ratio > 2)).sum())


def check_twins(data: Observations, declared: Collection[str]) -> None:
    """One measure in two units, or beside its logarithm or a power. Each would hide the other."""
    nodes, rows = np.flatnonzero(data.continuous & ~data.constant), _spread_rows(data)
    if len(nodes) < 2:
        return
    scores = _scores(data, nodes, rows)
    seen = (scores != 0).astype(float)
    shared = (scores**2).T @ seen
    alike = np.abs(scores.T @ scores) > 0.97 * np.sqrt(shared * shared.T)
    for pair in nodes[np.argwhere(np.triu(alike, 1))].tolist():
        one, other = (data.names[node] for node in pair)
        values = np.column_stack([data.measured(node)[rows] for node in pair])
        values = values[~np.isnan(values).any(axis=1)]
        if len(values) > 10 and not {one, other} <= set(declared) and _agree(*values.T):
            raise Question(
                f"{data.source}: {one!r} and {other!r} are one measure, up to rounding, so no data "
                "can tell their effects apart.",
                (f"keep {one}", {"ignore": [other]}),
                (f"keep {other}", {"ignore": [one]}),
                ("they are two variables all the same", {"continuous": [one, other]}),
            )


def _agree(one: Floats, other: Floats) -> bool:
    """No two rows are in opposite orders, and a line fits to within the last digits."""
    if all(
        (np.diff((sign * other)[np.lexsort((sign * other, one))]) < 0).any() for sign in (1, -1)
    ):
        return False

    def forms(values: Floats) -> list[tuple[Floats, Floats]]:
        digits = 10.0 ** np.arange(0, -13, -1)
        fits = (d for d in digits if np.allclose(values / d, np.round(values / d), 0, 1e-4))
        error = np.maximum(next(fits, 0.0), 1e-7 * np.abs(values))
        logs = [(np.log(values), error / values)] if values.min() > 0 else []
        return [(values, error), *logs]

    for (x, x_error), (y, y_error) in product(forms(one), forms(other)):
        x_error = x_error * y.std() / x.std()
        error = x_error + y_error + 1e-12 * y.std()
        line = np.c_[np.ones(len(x)), (x - x.mean()) / x.std()] / error[:, None]
        misses = np.abs(line @ np.linalg.lstsq(line, y / error)[0] - y / error)
        # Noise far below one column's rounding and above the other's is no rounding.
        if 0.25 < misses.max() <= 0.75 or (misses * error <= np.minimum(x_error, y_error)).all():
            return True
    return False


def with_codes_as_categories(data: Observations, declared: Collection[str]) -> Observations:
    """Whole numbers that go with another column in no order, as the codes of regions do."""
    rows, others = _spread_rows(data), np.flatnonzero(~data.categorical & ~data.constant)
    if len(others) < 2 or len(rows) < 30:
        return data
    scores = _scores(data, others, rows)
    squares = scores**2
    for node in np.flatnonzero(data.continuous | data.ordinal).tolist():
        values, name = data.column(node), data.names[node]
        levels, counts = np.unique(values[rows][~np.isnan(values[rows])], return_counts=True)
        numbered = all(map(is_number, data.states[node])) and not (levels % 1).any()
        # A count has most of its rows in a few levels, between which anything jumps.
        spread = counts.sum() ** 2 > 5 * counts @ counts and 5 * len(levels) <= counts.sum()
        if name in declared or not (numbered and spread):
            continue
        member = 1.0 * (levels[:, None] == values[rows])
        totals = member @ scores, member.sum(axis=0) @ squares
        if not _is_jagged(counts, *(total[..., others != node] for total in totals)):
            continue
        levels, places = np.unique(values, return_inverse=True)
        states = tuple(str(int(level)) for level in levels[~np.isnan(levels)])
        if len(states) > MAX_STATES:
            raise Question(
                f"{data.source}: the {len(states):,} numbers in {name!r} go with other columns in "
                "no order, as codes do.",
                ("they name the units, such as people or sites, that rows share", {"group": name}),
                ("it is a measure", {"continuous": [name]}),
            )
        remark(f"The numbers in {name} go with other columns in no order: read as categories.")
        codes, own = data.codes.copy(), np.arange(len(data.names)) == node
        codes[:, node] = np.where(np.isnan(values), MISSING, places)
        every = (*data.states[:node], states, *data.states[node + 1 :])
        measures = data.numbers is not None and not all(every)
        numbers = np.where(own, np.nan, np.asarray(data.numbers)) if measures else None
        data = replace(
            data, states=every, codes=codes, numbers=numbers, ordinal=data.ordinal & ~own
        )
    return data


def _is_jagged(counts: Ints, sums: Floats, squares: Floats) -> bool:
    """Whether the columns' means by level defy a cubic, and jump from each level to the next."""
    rows, means, root = counts.sum(), sums / counts[:, None], np.sqrt(counts)[:, None]
    cubic = orth(root * legvander((2 * counts.cumsum() - counts) / rows - 1, 3))
    rough = ((root * means - cubic @ (cubic.T @ (root * means))) ** 2).sum(axis=0)
    noise = np.maximum(squares - counts @ means**2, 1e-9) / (rows - len(counts))
    gained = len(counts) - 4
    real = fdtrc(gained, rows - len(counts), rough / gained / noise) * len(squares) < 1e-5
    matters = rough - gained * noise > 0.02 * rows
    # Von Neumann's ratio, which is 2 in a random order. The largest jump may be a threshold.
    pairs = 1 / (1 / counts[1:] + 1 / counts[:-1])
    steps = pairs[:, None] * np.diff(means, axis=0) ** 2 - noise
    jumps = (steps.sum(axis=0) - steps.max(axis=0)) / pairs.sum()
    spread = (counts @ (means - counts @ means / rows) ** 2 - (len(counts) - 1) * noise) / rows
    least = np.interp(len(counts), [6, 36], [0.45, 1.3])
    return bool((real & matters).any() and jumps[real].sum() > least * spread[real].sum())
