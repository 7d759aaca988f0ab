"""What all pictures share."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import IO, Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from irm.errors import InputError

P = ParamSpec("P")
# Okabe and Ito's palette, which survives colour blindness, and then four of Paul Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#666666"),
    *("#332288", "#999933", "#882255", "#44AA99"),
)
#: For two kinds of node, which share no colour.
COOL = ("#0072B2", "#009E73", "#332288", "#56B4E9", "#117733", "#7B68C8", "#44AA99", "#4D6478")
WARM = ("#D55E00", "#CC79A7", "#E69F00", "#882255", "#8C6D31", "#EE6677", "#B0A000", "#A01A1A")


class Picture(Figure):
    """A figure that a notebook shows without pyplot, and that holds no global state."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        save_figure(self, buffer, format="png", dpi=110)
        return buffer.getvalue()


def new_figure(width: float, height: float, layout: Any = "constrained") -> Figure:
    """Sizes are in inches."""
    return Picture(figsize=(width, height), layout=layout)


def small_print(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorates a function that fills a page's width with many panels: text of 7 to 9 points."""

    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> Figure:
        sizes: Any = {"font.size": 8, "legend.fontsize": 7.5, "axes.titlesize": 8.5}
        with matplotlib.rc_context(sizes | {"figure.titlesize": 9}):
            figure = draw(*arguments, **options)
        for axes in figure.axes:  # ticks are made later, when the figure is drawn
            axes.tick_params(labelsize=7)
        return figure

    return drawn


def panels_in(ax: Any, count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """The user's axes, or those of a new figure."""
    if ax is None:
        figure = new_figure(width, height)
        return figure, list(figure.subplots(1, count, squeeze=False)[0])
    panels = list(np.ravel(ax))
    if len(panels) != count:
        raise InputError(f"This picture has {count} panels, so `ax` must hold {count} axes.")
    return panels[0].figure.figure, panels


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def tint(shade: str, strength: float = 0.2) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - part) for part in to_rgb(shade))


def plain(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def number_trials(axes: Axes) -> None:
    axes.set_xlabel("Trial")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def save_figure(figure: Figure, target: Path | IO[bytes], **options: Any) -> None:
    # In SVG, text stays text, so the browser draws the scripts that our font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):  # noqa: SIM117
        with warnings.catch_warnings():
            if options.get("format") == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure.savefig(target, **{"dpi": 200, **options})
