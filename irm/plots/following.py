"""A learner's course through an experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from irm.plots.style import COLOURS, colour, new_figure, number_trials, plain, tidy

_MAX_NAMES = 40
_MAX_LINES, _MAX_KEYED = 500, 36


def plot_following(
    history: pd.DataFrame, classes: pd.DataFrame | None, names: Sequence[str]
) -> Figure:
    """With the `classes` of a single run, or else the named runs' curves and their mean."""
    objects = 0 if classes is None else min(classes["node"].nunique(), _MAX_NAMES)
    heights = [2.3, 2.0, max(2.0, 0.6 + 0.15 * objects)]
    figure = new_figure(6.5, sum(heights))
    top, middle, bottom = figure.subplots(3, 1, sharex=True, height_ratios=heights)
    if classes is None:
        right = (1 - history["value"] - history["probability"]).abs()
        _curves(top, history, right, "Probability given to what happened", names, lasts=False)
        _curves(
            bottom, history, history["mean_classes"], "Number of classes (posterior mean)", names
        )
    else:
        _outcomes(top, history)
        _classes(bottom, classes)
    top.set_ylim(-0.05, 1.05)
    _curves(middle, history, history["evidence"], "Evidence for classes (log Bayes factor)", names)
    middle.axhline(0, color="#BBBBBB", linewidth=0.8, zorder=0)
    if classes is None:
        lines = [line for line in middle.lines if line.get_gid()]
        lines = lines[-1:] if len(names) > _MAX_KEYED else lines
        labels = [*(plain(name[:24]) for name in names[: len(lines) - 1]), f"mean of {len(names)}"]
        figure.legend(lines, labels, frameon=False, fontsize=8, loc="outside right upper")
    elif top.get_legend_handles_labels()[0]:
        top.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    number_trials(bottom)
    for axes in (top, middle, bottom):
        tidy(axes)
    return figure


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10)


def _curves(
    axes: Axes,
    history: pd.DataFrame,
    values: pd.Series,
    title: str,
    names: Sequence[str],
    lasts: bool = True,
) -> None:
    """A belief `lasts`: a run that has ended stays in the mean with its last value."""
    run = (history["trial"] == 1).cumsum() - 1
    table = pd.DataFrame({"trial": history["trial"], "run": run, "y": values})
    table = table.pivot(index="trial", columns="run", values="y")
    for number in range(min(len(names), _MAX_LINES) * (len(names) > 1)):
        dashes = ("-", "--", ":")[number // len(COLOURS) % 3]
        axes.plot(
            table[number].dropna(),
            dashes,
            color=colour(number),
            lw=0.9,
            alpha=0.75,
            gid=f"run-{number}",
        )
    mean = (table.ffill() if lasts else table).mean(axis=1).dropna()
    axes.plot(mean, color="black", linewidth=2, marker="." if len(mean) < 40 else "", gid="mean")
    if not lasts and run.value_counts().nunique() > 1:
        title += " (mean of those still going)"
    _title(axes, title)


def _outcomes(axes: Axes, history: pd.DataFrame) -> None:
    value, size = history["value"], 6 if len(history) < 100 else 3
    for rows, label, style in (
        (value == 1, "lit up", {"marker": "o", "color": colour(1)}),
        (value == 0, "stayed dark", {"marker": "s", "color": colour(0), "markerfacecolor": "none"}),
        (value.isna(), "only asked", {"marker": "x", "color": "#666666"}),
    ):
        if rows.any():
            x, y = history["trial"][rows], history["probability"][rows]
            axes.plot(x, y, linestyle="none", markersize=size, label=label)[0].set(**style)
    _title(axes, "Predicted chance of lighting up")


def _classes(axes: Axes, classes: pd.DataFrame) -> None:
    _title(axes, "Classes (fainter where unsure)")
    if not len(classes):
        return
    nodes, names = pd.factorize(classes["node"])
    found = np.full((len(names), classes["trial"].max()), np.nan)
    sure = np.zeros_like(found)
    cells = nodes, classes["trial"].to_numpy() - 1
    found[cells], sure[cells] = classes["class"], classes["probability"]
    count = int(classes["class"].max())
    axes.imshow(
        found,
        ListedColormap([colour(number + 2) for number in range(count)]),
        vmin=0.5,
        vmax=count + 0.5,
        alpha=sure.clip(0.15, 1),
        extent=(0.5, found.shape[1] + 0.5, len(names) - 0.5, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    shown = range(0, len(names), 1 + (len(names) - 1) // _MAX_NAMES)
    axes.set_yticks(shown, [plain(names[row])[:30] for row in shown], fontsize=8)
