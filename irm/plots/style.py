"""What all pictures share."""

import io
import warnings
from pathlib import Path
from typing import IO, Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's palette, which survives colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#666666")


class Picture(Figure):
    """A figure that a notebook shows without pyplot, and that holds no global state."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        save_figure(self, buffer, format="png", dpi=110)
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Sizes are in inches."""
    return Picture(figsize=(width, height), layout="constrained")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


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
