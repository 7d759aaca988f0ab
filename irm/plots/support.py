"""The posterior over a cause's strength, and models against ratings."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irm.contingency.quadrature import StrengthPosterior
from irm.plots.style import colour, new_figure, panels_in, plain, tidy

MODEL_NAMES = {"delta_p": "ΔP", "power": "Power", "chi_square": "χ²", "support": "Support"}


def draw_strengths(axes: Axes, posteriors: Mapping[str, StrengthPosterior]) -> None:
    """Densities by label. The axis closes in when all of them are very narrow."""
    low = min(posterior.quantile(1e-4) for posterior in posteriors.values())
    high = max(posterior.quantile(1 - 1e-4) for posterior in posteriors.values())
    margin = (high - low) / 2
    low, high = (0, 1) if high - low > 0.05 else (max(0, low - margin), min(1, high + margin))
    tallest = 0.0
    for number, (label, posterior) in enumerate(posteriors.items()):
        # A prior's pole at 0 or 1 must not set the height of the picture.
        edge = (high - low) / 1000
        shown = (posterior.points > low + edge) & (posterior.points < high - edge)
        x, y = posterior.points[shown], posterior.density[shown]
        axes.plot(x, y, color=colour(number), label=plain(label))
        axes.fill_between(x, y, color=colour(number), alpha=0.12, linewidth=0)
        tallest = max(tallest, y.max(initial=1))
    axes.set(xlim=(low, high), ylim=(0, tallest * (1.05 + 0.18 * len(posteriors))))
    axes.set(xlabel="Strength of the cause", ylabel="Posterior density")
    axes.legend(frameon=False, loc="upper right")
    tidy(axes)


def plot_strengths(posteriors: Mapping[str, StrengthPosterior], ax: Axes | None = None) -> Figure:
    figure, (axes,) = panels_in(ax, 1, 5.5, 3.4)
    draw_strengths(axes, posteriors)
    return figure


def plot_ratings(predictions: pd.DataFrame, correlations: pd.DataFrame) -> Figure:
    """One row of scatter plots per framing, one column per model."""
    framings = predictions.groupby("framing")
    figure = new_figure(9.0, 2.6 * framings.ngroups)
    grid = figure.subplots(framings.ngroups, len(MODEL_NAMES), squeeze=False, sharey="row")
    scores = correlations.set_index(["framing", "model"])
    for panels, (framing, rows) in zip(grid, framings, strict=True):
        panels[0].set_ylabel(f"Rating ({framing})")
        for number, (model, name) in enumerate(MODEL_NAMES.items()):
            axes, score = panels[number], scores.loc[framing, model]
            axes.scatter(rows[model], rows["rating"], s=22, color=colour(number), alpha=0.85)
            title = f"r = {score['r']:.2f}, rescaled {score['r_rescaled']:.2f}"
            axes.set_title("r undefined" if pd.isna(score["r"]) else title, fontsize=10)
            axes.set_xlabel(f"−{name}" if (model, framing) == ("delta_p", "preventive") else name)
            tidy(axes)
    return figure
