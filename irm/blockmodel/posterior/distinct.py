"""Many blocks or cells are alike, and each kind need be worked out only once."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Ints


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The distinct rows, and which of them each row is. `np.unique` is many times slower."""
    which = np.zeros(len(rows), np.int64)
    for column in rows.T:
        codes, values = pd.factorize(column)
        if len(values) > 1:
            which = pd.factorize(which * len(values) + codes)[0]
    example = np.empty(which.max(initial=-1) + 1, np.int64)
    example[which] = np.arange(len(rows))
    return rows[example], which
