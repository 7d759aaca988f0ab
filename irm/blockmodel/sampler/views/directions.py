"""The directions in which the rows of a table differ most, for the search to split along.

One column of a sparse table says nothing of most rows, and two share few. So neither Gibbs sweeps
nor sequential allocation can get a split going, but power iteration can.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from irm.arrays import Bools, Ints, Singles
from irm.blockmodel.model.arrays import EXPOSURE, NONE, SUM
from irm.blockmodel.sampler.general.partition import Partition

#: A step that takes a column to those that vary with it needs so many rows that two have in common.
SHARED_ROWS = 20


class Directions:
    def __init__(self, partition: Partition, unit_of_term: Ints) -> None:
        """The partition has one class in each domain, and all its terms are active."""
        layout, state, width = partition.layout, partition.state, partition.state.stats.shape[1]
        marks = layout.marks[: layout.first_marks[layout.nodes]]
        amounts, valued = marks["amount"].copy(), marks["cell"] != NONE
        amounts[valued] = state.values[marks["cell"][valued]]
        places = (marks["term"] * width + marks["statistic"]).astype(np.int32)
        starts = layout.first_marks[: layout.nodes + 1].astype(np.int32)
        raw = csr_array(
            (amounts, places, starts), (layout.nodes, len(layout.terms) * width)
        ).tocsc()
        sums = layout.terms["sums"] * (layout.terms["arity"] == 1)
        terms, statistics = np.nonzero(np.arange(width) < sums[:, None])
        totals = state.stats[state.terms["first_block"]]
        means = totals[terms, SUM + statistics] / np.maximum(totals[terms, EXPOSURE], 1.0)
        expected = raw[:, terms * width + EXPOSURE] @ diags_array(means.astype(np.float32))
        table = raw[:, terms * width + SUM + statistics] - expected
        #: A column for each sum of each term of one position. Its mean is taken out where cells
        #: are listed or missing; on a sheet that is left to the centring of each step.
        self.table = table @ diags_array(1 / (np.sqrt(table.power(2).sum(axis=0)) + 1e-9))
        self.unit_of = unit_of_term[terms]
        self.is_thin = self.table.nnz**2 < SHARED_ROWS * layout.nodes * len(terms) ** 2

    def of_unit(self, unit: int) -> Singles:
        """By node, the unit's first sum."""
        return self.table[:, [np.argmax(self.unit_of == unit)]].toarray()[:, 0]

    def follow(
        self, values: Singles, groups: Any, units: Bools, steps: int, sharp: bool = False
    ) -> Bools:
        """Which nodes end above their group's mean, after so many steps over the units' columns.

        With `sharp`, weak columns count less, which keeps to the system that `values` began in.
        """
        table, sizes = self.table[:, np.flatnonzero(units[self.unit_of])], np.bincount(groups)

        def centred(own: Singles) -> Singles:
            return (own - (np.bincount(groups, own) / np.maximum(sizes, 1))[groups]).astype("f4")

        for _ in range(steps):
            weights = centred(values) @ table
            if not weights.any():
                break
            weights /= np.abs(weights).max()
            values = table @ (weights * np.abs(weights) if sharp else weights)
        return centred(values) > 0
