"""What a script in `experiments/` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from irm.report.page import Section, render_page
from irm.screen import ShortRepr


@dataclass(frozen=True)
class Claim:
    """A claim in our own words, and whether it held in this run."""

    text: str
    held: bool


@dataclass(frozen=True, repr=False)
class Finding(ShortRepr):
    title: str
    #: Written as NAME.csv.
    table: pd.DataFrame
    #: Written as NAME.png and NAME.pdf.
    figure: Figure
    claims: Sequence[Claim] = ()
    #: Method, assumptions and credit, a paragraph each.
    notes: Sequence[str] = ()
    #: Further tables by a short key such as "correlations", written as NAME-KEY.csv.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: The seed and options of the run. `irm.reproduce` fills this in.
    settings: Mapping[str, object] = field(default_factory=dict)

    def __str__(self) -> str:
        verdicts = [f"  {'held' if c.held else 'DID NOT HOLD'}: {c.text}" for c in self.claims]
        return "\n".join([self.title, *verdicts])

    def _repr_html_(self) -> str:
        verdicts = [f"{'Held' if c.held else 'Did not hold'}: {c.text}" for c in self.claims]
        tables = [self.table, *self.tables.values()]
        section = Section(self.title, [*verdicts, *self.notes], [self.figure], tables)
        return render_page(self.title, [section], fragment=True)
