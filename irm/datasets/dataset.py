"""A data set, ready to fit."""

from dataclasses import dataclass

import pandas as pd

from irm.relations.data import RelationalData
from irm.relations.summary import size_text


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    name: str
    data: RelationalData
    #: Known groups by node name. They are metadata, and no fit sees them.
    labels: pd.Series | None
    credit: str
    description: str = ""
    #: The same with its counts, where the links have any.
    weighted: RelationalData | None = None

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {size_text(self.data)}. {self.credit}>"
