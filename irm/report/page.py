"""One HTML template for every report. All text is escaped, and pictures are embedded."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from irm.plots.style import save_figure
from irm.version import __version__

MAX_ROWS = 300


@dataclass(frozen=True)
class Explorer:
    """The part of a fit's page in which the reader chooses a level, a class or a node."""

    #: By the text of each level's button.
    pictures: Mapping[str, Figure]
    opening: int
    data: Mapping[str, Any]
    #: For a reader without scripts.
    table: pd.DataFrame


@dataclass(frozen=True)
class Section:
    """Shown in this order: title, warning, explorer, paragraphs, figures, tables."""

    title: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[pd.DataFrame] = ()
    warning: str = ""
    explorer: Explorer | None = None


def render_page(title: str, sections: Sequence[Section], fragment: bool = False) -> str:
    """A whole page or, with `fragment`, a piece for a notebook."""
    environment = Environment(
        loader=PackageLoader("irm.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters.update(picture=_data_url, cell=_cell)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests["numeric"] = lambda value: pd.api.types.is_number(value)
    return environment.get_template("page.html").render(
        title=title, sections=sections, fragment=fragment, max_rows=MAX_ROWS, version=__version__
    )


def _data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    save_figure(figure, buffer, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
