"""One HTML template for every report. All text is escaped, and pictures are embedded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from irm.report.pictures import Pictures
from irm.version import __version__

MAX_ROWS, MAX_PICKED_ROWS = 300, 10_000


@dataclass(frozen=True)
class Explorer:
    """What lets the reader of a fit's page choose a level, a class or a node."""

    #: The text of each level's button.
    levels: Sequence[str]
    opening: int
    data: Mapping[str, Any]
    #: For a reader without scripts.
    table: pd.DataFrame


@dataclass(frozen=True)
class Pick:
    """A page's one menu. Tables that have its columns keep only the picked option's rows."""

    label: str
    options: Sequence[str]
    columns: Sequence[str]
    offers_all: bool = True

    def of_rows(self, table: pd.DataFrame) -> list[int]:
        if not set(self.columns) <= set(table):
            return []
        places = {option: place for place, option in enumerate(self.options)}
        rows = table[list(self.columns)].head(MAX_PICKED_ROWS).to_numpy(object)
        return [places[", ".join(map(str, row))] for row in rows]


@dataclass(frozen=True)
class Section:
    """In this order: lead, warning, level's part, widget, paragraphs, menu, figures, tables, notes.

    A figure's label, if it has one, is its caption.
    """

    title: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[pd.DataFrame] = ()
    warning: str = ""
    #: What was found, in a sentence or two.
    lead: str = ""
    #: Definitions and keys, in small print.
    notes: Sequence[str] = ()
    #: The decimals of its tables' fractions. Unset, they have four significant digits.
    digits: int | None = None
    pick: Pick | None = None
    #: One for each of the explorer's levels, of which the chosen one shows.
    by_level: Sequence["Section"] = ()
    #: The template of a part that the explorer's script fills in.
    widget: str = ""


def render_page(
    title: str,
    sections: Sequence[Section],
    fragment: bool = False,
    explorer: Explorer | None = None,
) -> str:
    """A whole page or, with `fragment`, a piece for a notebook."""
    environment = Environment(
        loader=PackageLoader("irm.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters.update(cell=_cell)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests["numeric"] = lambda value: pd.api.types.is_number(value)
    pick = None if fragment else next((s.pick for s in sections if s.pick), None)
    return environment.get_template("page.html").render(
        title=title,
        sections=sections,
        fragment=fragment,
        explorer=explorer,
        pictures=Pictures(),
        picks_of=pick.of_rows if pick else lambda _: [],
        max_rows=MAX_ROWS,
        max_picked_rows=MAX_PICKED_ROWS,
        version=__version__,
    )


def captioned(figure: Figure, caption: str) -> Figure:
    figure.set_label(caption)
    return figure


def short_name(source: str) -> str:
    """Of a file, for a title: with its folder only if its own name says nothing."""
    path = PurePath(source)
    generic = path.name.lower().split(".")[0] in ("edges", "links", "data", "network", "trials")
    return "/".join(path.parts[-1 - generic :]).lstrip("/")


def _cell(value: Any, digits: int | None = None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value):
        return "–"
    if isinstance(value, float) and digits is not None:
        return f"{value:,.{digits}f}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
