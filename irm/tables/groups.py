"""Tables that hold several runs of an experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.errors import InputError
from irm.remarks import remark
from irm.tables.grid import loosely
from irm.tables.table import Table

#: Names for the column that tells people apart.
PARTICIPANT = (
    *("participant", "participant id", "participant number", "participants"),
    *("subject", "subject id", "subject number", "subject nr", "subj", "subj id", "pid"),
)


def group_rows(table: Table, columns: Sequence[str]) -> dict[tuple[str, ...], NDArray[np.intp]]:
    """The rows of each combination of these columns' values, in the order of first appearance.

    Letter case and a final stop do not matter. People name a run once, so a blank continues the
    cell above.
    """
    if not columns or not len(table.frame):
        return {(): np.arange(len(table.frame))}
    names = table.frame[list(columns)]
    names = names.mask(names == "").ffill()
    for column in columns:
        if pd.isna(names[column].iloc[0]):
            raise InputError(f"{table.where(0)}: {column!r} is blank.")
        names[column] = names[column].groupby(names[column].map(loosely)).transform("first")
    groups = names.groupby(list(columns), sort=False).indices.values()
    return {tuple(names.iloc[rows[0]]): rows for rows in sorted(groups, key=min)}


def filler_rows(table: Table, columns: Sequence[str]) -> Bools:
    """A log's rows for instructions and pauses, which are blank in all these columns."""
    return np.array(table.frame[list(columns)].isin(["", "null", "NA"]).all(axis=1))


def remark_on_fillers(table: Table, fillers: Bools) -> None:
    if count := int(fillers.sum()):
        remark(
            f"Passed over {count:,} row{'s' * (count > 1)} with no objects and no outcome, from "
            f"{table.where(int(fillers.argmax()))} on."
        )
