"""A theory's beliefs as text for a terminal."""

import unicodedata
from collections.abc import Sequence

import pandas as pd

_WIDTH = 100
_BAR = 20
_TITLES = {"theory": "Theories", "count": "Counts", "fact": "Facts", "link": "Links"}
_MAX_UNASKED_ROWS = 30


def beliefs_text(
    history: pd.DataFrame,
    parameters: pd.DataFrame,
    predictions: pd.DataFrame,
    all_links: bool,
    by_trial: bool,
) -> str:
    """The tables are those of an `Inference`."""
    by = [role for role in ("participant", "condition") if role in history]
    if not by:
        return _group_text(history, parameters, predictions, all_links, by_trial)
    tables = history, parameters, predictions
    parts = [dict(iter(table.groupby(by, sort=False))) for table in tables]
    blocks = []
    for key in dict.fromkeys(key for part in parts for key in part):
        beliefs, learned, asked = (p.get(key, t[:0]) for p, t in zip(parts, tables, strict=True))
        text = _group_text(beliefs, learned, asked, all_links, by_trial)
        blocks.append(f"== {', '.join(key)} ==\n{text}")
    return "\n\n".join(blocks)


def _group_text(
    history: pd.DataFrame,
    parameters: pd.DataFrame,
    predictions: pd.DataFrame,
    all_links: bool,
    by_trial: bool,
) -> str:
    last = history["trial"].max() if len(history) else 0
    final = history[history["trial"] == last]
    blocks, hidden = [], 0
    if not all_links and (final["kind"] == "link").sum() > _MAX_UNASKED_ROWS:
        hidden = (final["kind"] == "link").sum()
        history, final = history[history["kind"] != "link"], final[final["kind"] != "link"]
    if history["trial"].nunique() > 1:
        lines = _history_lines(history)
        if by_trial or (last <= _MAX_UNASKED_ROWS and max(map(len, lines)) <= _WIDTH):
            blocks.append(lines)
    for kind, title in _TITLES.items():
        rows = final[final["kind"] == kind]
        if len(rows):
            when = f"after {last} trial{'s' * int(last != 1)}" if last else "before any trial"
            blocks.append([f"{title} {when}", *_bars(rows["statement"], rows)])
    if hidden:
        blocks.append([f"--links lists the {hidden:,} links."])
    if len(parameters):
        several = bool((final["kind"] == "theory").any())
        cells = [
            [
                f"  {p.parameter}{f' in {p.theory}' * several}",
                f"{p.mean:.4f}",
                f"{p.low:.3f} to {p.high:.3f}",
            ]
            for p in parameters.itertuples()
        ]
        blocks.append(["Parameters (mean, 95% interval)", *_aligned(cells)])
    if len(predictions):
        labels = [f"trial {row.trial}: {row.effect}" for row in predictions.itertuples()]
        blocks.append(["Predictions", *_bars(labels, predictions)])
    return "\n\n".join(map("\n".join, blocks)) or "The theory leaves nothing open here."


def _history_lines(history: pd.DataFrame) -> list[str]:
    names = list(dict.fromkeys(history["statement"]))
    cells = [["trial", "observed", *names]]
    for (trial, observed), rows in history.groupby(["trial", "observed"]):
        values = dict(zip(rows["statement"], rows["probability"], strict=True))
        numbers = [f"{values[name]:.4f}" if name in values else "" for name in names]
        cells.append([str(trial), observed, *numbers])
    return _aligned(cells)


def _bars(labels: Sequence[str], rows: pd.DataFrame) -> list[str]:
    errors = rows["standard_error"] if "standard_error" in rows else [None] * len(rows)
    return _aligned(
        [
            [f"  {label}", f"{p:.4f}" if e is None else f"{p:.3f} ± {e:.3f}", "█" * round(p * _BAR)]
            for label, p, e in zip(labels, rows["probability"], errors, strict=True)
        ]
    )


def _aligned(cells: list[list[str]]) -> list[str]:
    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)

    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(t + " " * (w - width(t)) for t, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
