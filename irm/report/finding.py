"""What a script in `experiments/` returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Claim:
    """A claim in our own words, and whether it held in this run."""

    text: str
    held: bool


@dataclass(frozen=True)
class Finding:
    title: str
    #: Written as NAME.csv.
    table: pd.DataFrame
    #: Written as NAME.png and NAME.pdf.
    figure: Figure
    claims: Sequence[Claim] = ()
    #: Method, assumptions and credit, a paragraph each.
    notes: Sequence[str] = ()
