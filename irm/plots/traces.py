"""The traces on which convergence is judged."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from irm.chains import Run
from irm.plots.style import colour, panels_in, tidy


def plot_traces(run: Run, ax: Any = None) -> Figure:
    figure, panels = panels_in(ax, len(run.monitored), 9, 2.8)
    for axes, name in zip(panels, run.monitored, strict=True):
        whole = True
        for number, chain in enumerate(run.chains):
            values = [draw[name] for draw in chain.draws.values()]
            whole &= all(value == round(value) for value in values)
            axes.plot(list(chain.draws), values, color=colour(number), linewidth=0.8, alpha=0.8)
        found = run.diagnostics.traces[name]
        verdict = "constant" if found.constant else f"R-hat {found.r_hat:.2f}, ESS {found.ess:.0f}"
        axes.set_title(verdict, fontsize=10)
        axes.set(xlabel="sweep (one line per chain)", ylabel=name.replace("_", " "))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1))
        axes.ticklabel_format(axis="y", useOffset=False, style="plain")
        tidy(axes)
    return figure
