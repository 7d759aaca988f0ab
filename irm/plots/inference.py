"""Beliefs under a logical theory."""

from collections.abc import Iterator, Mapping
from functools import partial
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irm.plots.style import COLOURS, colour, new_figure, number_trials, plain, tidy
from irm.theories.posterior import LearnedParameter

MAX_BARS = 60
MAX_PANELS = 16
_MAX_LABELLED_TRIALS = 12
_MAX_PARTICIPANTS = 4
_MARKERS = "os^Dv<>p"
_LEGEND: dict[str, Any] = {
    "frameon": False,
    "fontsize": 9,
    "loc": "center left",
    "bbox_to_anchor": (1, 0.5),
}
_TITLES = {
    "theory": "Theories",
    "count": "Counts",
    "fact": "Facts",
    "link": "Links",
    "prediction": "Predictions",
}


def plot_inference(
    history: pd.DataFrame, predictions: pd.DataFrame, learned: Mapping[str, LearnedParameter]
) -> Figure:
    """A panel for each kind of belief in each run, and for each learned parameter."""
    panels: list[tuple[str, float, partial[None]]] = []
    asked = predictions.iloc[:, : predictions.columns.get_loc("probability") + 1]
    asked = asked.rename(columns={"effect": "statement"}).assign(kind="prediction", observed="")
    for run, beliefs in _runs(pd.concat([history, asked]) if len(asked) else history):
        for kind, title in _TITLES.items():
            rows = beliefs[beliefs["kind"] == kind]
            count = rows["statement"].nunique()
            title = f"{title}: {run}" if run else title
            if kind == "prediction":
                title = title.replace("mean of", "mean of those asked, among", 1)
            over_time = rows["trial"].nunique() > 1 or kind == "prediction"
            if count and over_time and count <= len(COLOURS):
                points = partial(_predictions, last=max(beliefs["trial"].max(), 1))
                draw = points if kind == "prediction" else partial(draw_history)
                panels.append((title, 3.0, partial(draw, rows=rows)))
            elif count:
                title += f" (the {MAX_BARS} likeliest of {count:,})" * (count > MAX_BARS)
                height = 0.9 + 0.17 * min(count, MAX_BARS)
                panels.append((title, height, partial(_shades if over_time else _bars, rows=rows)))
    for name, parameter in learned.items():
        panels.append((f"Parameter {name}", 2.2, partial(draw_parameter, parameter=parameter)))

    heights = [height for _, height, _ in panels[:MAX_PANELS]] or [1]
    figure = new_figure(6.5, sum(heights))
    if len(panels) > MAX_PANELS:
        figure.suptitle(f"The first {MAX_PANELS} of {len(panels)} panels", fontsize=10)
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    # The long labels of bars would narrow all the panels of a shared layout.
    apart = any(draw.func in (_bars, _shades) for *_, draw in panels)
    for row, (title, _, draw) in enumerate(panels[:MAX_PANELS]):
        axes = (
            figure.add_subfigure(grid[row]).subplots() if apart else figure.add_subplot(grid[row])
        )
        draw(axes)
        axes.set_title(plain(title), loc="left", fontsize=11)
        tidy(axes)
    return figure


def _runs(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each run with its name. Many participants give one mean for each condition."""
    conditions = rows.groupby("condition", sort=False) if "condition" in rows else [("", rows)]
    for condition, own in conditions:
        people = own.groupby("participant", sort=False) if "participant" in own else [("", own)]
        if len(people) > _MAX_PARTICIPANTS:
            people = [(f"mean of {len(people)} participants", _mean(own))]
        for person, beliefs in people:
            yield ", ".join(filter(None, [person, condition])), beliefs


def _mean(rows: pd.DataFrame) -> pd.DataFrame:
    """Those who finished early keep their last beliefs. A prediction is of those who were asked."""
    parts = []
    for (kind, statement), own in rows.groupby(["kind", "statement"], sort=False):
        table = own.pivot_table("probability", "trial", "participant")
        if kind != "prediction":
            trials = np.unique(rows["trial"][rows["kind"] == kind])
            # Without a history there is only each participant's last trial.
            table = table.reindex(trials).ffill().iloc[0 if trials[0] == 0 else -1 :]
        mean = table.mean(axis=1).dropna().rename("probability").rename_axis("trial").reset_index()
        parts.append(mean.assign(kind=kind, statement=statement, observed=""))
    return pd.concat(parts).sort_values("trial", kind="stable")


def draw_history(axes: Axes, rows: pd.DataFrame) -> None:
    """A line for each statement in these rows of an `Inference.history`."""
    observed = rows.drop_duplicates("trial")
    few = len(observed) <= _MAX_LABELLED_TRIALS + 1
    groups = rows.groupby("statement", sort=False)
    lines = []
    for number, (_, line) in enumerate(groups):
        # Hollow markers of different shapes keep equal beliefs visible.
        marker = _MARKERS[number % 8] if few else ""
        x, y = line["trial"], line["probability"]
        lines += axes.plot(x, y, color=colour(number), marker=marker, markerfacecolor="none")
    labels = [plain(name) for name, _ in groups]
    axes.legend(lines, labels, **_LEGEND)
    axes.set(ylim=(-0.04, 1.04), ylabel="Probability")
    if few and observed["observed"].ne("").all():
        texts = [
            plain(shorten(t, 34, placeholder="…").replace("->", "→")) for t in observed["observed"]
        ]
        axes.set_xticks(observed["trial"], texts, fontsize=8, rotation=25, ha="right")
    else:
        number_trials(axes)


def _predictions(axes: Axes, rows: pd.DataFrame, last: int) -> None:
    """As points, since the trials between them asked nothing."""
    draw_history(axes, rows)
    for number, line in enumerate(axes.lines):
        line.set(linestyle="none", marker=_MARKERS[number], markersize=7)
    axes.set_xlim(-0.05 * last, 1.05 * last)
    axes.legend(axes.lines, [plain(s) for s in rows["statement"].unique()], **_LEGEND)


def _shades(axes: Axes, rows: pd.DataFrame) -> None:
    """A row for each statement and a column for each trial, where lines would be too many."""
    table = rows.pivot(index="statement", columns="trial", values="probability")
    table = table.loc[rows["statement"].unique()].astype(float)
    kept = table.ffill(axis=1).iloc[:, -1].nlargest(MAX_BARS).index
    last = int(rows["trial"].max())
    table = table[table.index.isin(kept)].reindex(columns=range(last + 1))
    extent = -0.5, last + 0.5, len(table) - 0.5, -0.5
    image = axes.imshow(
        table, "viridis", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest"
    )
    axes.set_yticks(range(len(table)), [plain(s.replace("->", "→")) for s in table.index], size=8)
    axes.figure.colorbar(image, ax=axes, label="Probability")
    number_trials(axes)


def _bars(axes: Axes, rows: pd.DataFrame) -> None:
    final = rows[rows["trial"] == rows["trial"].max()]
    final = final.nlargest(MAX_BARS, "probability").sort_index()
    errors = 2 * final["standard_error"].astype(float) if "standard_error" in final else None
    places = range(len(final))
    axes.barh(places, final["probability"], xerr=errors, color=colour(0), error_kw={"lw": 0.8})
    axes.set_yticks(places, [plain(s.replace("->", "→")) for s in final["statement"]], fontsize=8)
    label = "Posterior probability" + " (± 2 standard errors)" * (errors is not None)
    axes.set(xlim=(0, 1), ylim=(len(final) - 0.4, -0.6), xlabel=label)


def draw_parameter(axes: Axes, parameter: LearnedParameter) -> None:
    values = parameter.values
    if parameter.continuous:
        axes.plot(values, parameter.prior, color="#888888", linestyle="--", label="prior")
        axes.plot(values, parameter.posterior, color=colour(0), label="posterior")
        # A pole at 0 or 1 must not set the height.
        inside = (values > 0.002) & (values < 0.998)
        tallest = max(
            parameter.posterior[inside].max(initial=1), parameter.prior[inside].max(initial=1)
        )
        axes.set(xlim=(0, 1), ylim=(0, 1.1 * tallest), ylabel="Density")
    else:
        places = range(len(values))
        axes.bar(places, parameter.prior, -0.35, align="edge", color="#BBBBBB", label="prior")
        axes.bar(
            places, parameter.posterior, 0.35, align="edge", color=colour(0), label="posterior"
        )
        axes.set_xticks(places, [f"{value:.3g}" for value in values])
        axes.set(ylim=(0, 1), ylabel="Probability")
    axes.legend(**_LEGEND)
