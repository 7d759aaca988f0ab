"""Choosing each variable's basis from the data, before any graph is sampled.

A variable starts with one column, and gains another only where some other variable clearly follows
a further function of it. So linear data pay nothing for the curves that they might have had. No
step looks at the direction of an edge.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from irm.arrays import Bools, Floats, Ints
from irm.structure.data.observations import MISSING, Observations
from irm.structure.data.scales import Scale, is_far_from_normal
from irm.structure.likelihoods.bases import Basis, RecordedValues
from irm.structure.likelihoods.linearity import peel_sums
from irm.structure.likelihoods.neighbours import residuals, select

#: The chance that a table with no curve in it gets one.
FALSE_CURVES = 0.02
MOST_CURVES = 3
#: In nats: what a scale must gain over the one that the column's shape suggests.
_CLEARLY_BETTER = 5.0
#: The choice looks at no more rows than this many cells make.
_MOST_CELLS = 2_000_000
_FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that the choice looks at, as the variables' bases see them."""

    #: By column and row, with 0 where a cell is missing.
    design: Floats
    owner: Ints
    #: The columns that are no curves.
    responses: Ints
    #: By response, the columns that predict it, from best to worst and padded with -1.
    regressors: Ints
    #: By variable and row.
    seen: Bools

    @classmethod
    def of(
        cls, spaces: list[Floats], widths: Ints, plain: Ints, stages: Floats, seen: Bools
    ) -> "Sample":
        """No variable is regressed on one of an earlier stage of `peel_sums`."""
        design = np.vstack([space[:width] for space, width in zip(spaces, widths, strict=True)])
        owner = np.repeat(np.arange(len(widths)), widths)
        responses = np.flatnonzero(np.concatenate(list(map(np.arange, widths))) < plain[owner])
        allowed = (owner[responses, None] != owner) & (
            stages[owner[responses, None]] <= stages[owner]
        )
        regressors = select(design @ design.T, responses, allowed, design.shape[1])[0]
        return cls(design, owner, responses, regressors, seen)

    def neighbours(self, number: int) -> Ints:
        """The variables that predict a response, from best to worst."""
        own = self.regressors[number]
        return np.array(list(dict.fromkeys(self.owner[own[own >= 0]])), np.int64)

    def regression(self, number: int, variables: Ints) -> tuple[Bools, Floats, Floats]:
        """The rows in which all is seen, and there the variables' columns and the response."""
        response = self.responses[number]
        rows = np.logical_and.reduce(self.seen[np.append(variables, self.owner[response])])
        columns = self.design[np.isin(self.owner, variables)]
        return rows, columns.compress(rows, axis=1), self.design[response, rows]


@dataclass(frozen=True, eq=False)
class Expansion:
    #: Of the continuous variables.
    scales: dict[int, Scale]
    #: Over a continuous variable's standard scale, or over the numbers of states.
    bases: list[Basis]
    #: By variable, the number of its columns that are no curves.
    plain: Ints
    #: With each variable regressed on its possible causes, and on all the others.
    sample: Sample
    whole: Sample
    #: By variable, the functions of it that the basis leaves out, in the sample's rows.
    unused: list[Floats]


def expand(observations: Observations) -> Expansion:
    columns = [RecordedValues.of(observations, node) for node in range(len(observations.names))]
    rows = _usual_rows(observations)
    rivals = [column.scales() for column in columns]
    seen = (observations.codes[rows] != MISSING).T
    spaces = [c.space(own, own[0]) for c, own in zip(columns, rivals, strict=True)]
    plain = np.array([1 if c.ordered else len(s) for c, s in zip(columns, spaces, strict=True)])
    values = [space(column.values[rows]) for space, column in zip(spaces, columns, strict=True)]
    stages, straight = peel_sums(values, plain.tolist(), seen)
    scales = _choose_scales(
        columns, [own[:1] if s else own for own, s in zip(rivals, straight, strict=True)], rows
    )
    for node in [node for node, scale in enumerate(scales) if scale.by_rank]:
        spaces[node] = columns[node].space(rivals[node], scales[node])
        values[node] = spaces[node](columns[node].values[rows])
    widths, served = plain.copy(), np.eye(len(columns), dtype=bool)
    for left in range(2 * MOST_CURVES, -1, -1):
        sample = Sample.of(values, widths, plain, stages, seen)
        unused = [own[width:] for own, width in zip(values, widths, strict=True)]
        barred = (
            served | (widths > MOST_CURVES) | np.isfinite(stages) | np.isfinite(stages)[:, None]
        )
        curves = _find_curves(sample, unused, barred) if left else []
        if not curves:
            break
        for effect, cause, weights in curves:
            turn, width = np.eye(len(values[cause])), widths[cause]
            turn[width:, width:] = np.linalg.qr(weights[:, None], mode="complete")[0].T
            spaces[cause], values[cause] = spaces[cause].combined(turn), turn @ values[cause]
            widths[cause] += 1
            served[cause, effect] = True
    bases = [
        replace(space, table=space.table[:width])
        if column.states
        else Basis(scale.forward(space.points), space.table[:width])
        for column, space, scale, width in zip(columns, spaces, scales, widths, strict=True)
    ]
    measures = {node: scales[node] for node, column in enumerate(columns) if not column.states}
    whole = Sample.of(values, widths, plain, np.zeros(len(stages)), seen)
    return Expansion(measures, bases, plain, sample, whole, unused)


def _usual_rows(observations: Observations) -> Ints:
    """Rows with unlike interventions are a mixture, which would pass for a curve."""
    rows = np.flatnonzero(~observations.intervened.any(axis=1))
    if len(rows) < max(_FEWEST_ROWS, len(observations.codes) / 10):
        rows = np.arange(len(observations.codes))
    most = max(2000, _MOST_CELLS // len(observations.names))
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _choose_scales(
    columns: list[RecordedValues], rivals: list[list[Scale]], rows: Ints
) -> list[Scale]:
    """A sum of skewed causes is linear in its own units, and a skewed measure of something normal
    is linear by rank. The scale that the other variables predict better tells which this is."""
    blocks = [
        np.nan_to_num([scale.forward(column.values[rows]) for scale in scales])
        if column.ordered
        else column.space(scales, scales[0])(column.values[rows])
        for column, scales in zip(columns, rivals, strict=True)
    ]
    owner, design = np.repeat(np.arange(len(blocks)), list(map(len, blocks))), np.vstack(blocks)
    design -= design.sum(axis=1, keepdims=True) / max(len(rows), 1)
    left = select(design @ design.T, np.arange(len(owner)), owner[:, None] != owner, len(rows))[1]
    chosen = []
    for node, (scales, block) in enumerate(zip(rivals, blocks, strict=True)):
        if len(scales) > 1:
            linear, ranked = len(rows) / 2 * np.log(left[owner == node])
            lead = _CLEARLY_BETTER if is_far_from_normal(block[0]) else -_CLEARLY_BETTER
            scales = scales[1:] if linear - ranked + lead > 0 else scales
        chosen.append(scales[0])
    return chosen


def _find_curves(
    sample: Sample, unused: list[Floats], barred: Bools
) -> list[tuple[int, int, Floats]]:
    """Each as the variable that follows it, the one that it is a function of, and the weights of
    that one's unused functions. `barred` goes by those two variables."""
    owner = np.repeat(np.arange(len(unused)), list(map(len, unused)))
    if not len(owner) or sample.design.shape[1] < _FEWEST_ROWS:
        return []
    spare, sizes = np.vstack(unused), np.bincount(owner, minlength=len(unused))
    gram, across = sample.design @ sample.design.T, sample.design @ spare.T
    level, found = FALSE_CURVES / (len(sample.responses) * np.count_nonzero(sizes)), []
    for number, response in enumerate(sample.responses):
        effect, near = sample.owner[response], sample.neighbours(number)
        if barred[effect].all():
            continue
        # A rough test of every variable picks the few that get the careful one.
        used = np.flatnonzero(np.isin(sample.owner, near))
        weights = np.linalg.lstsq(gram[used][:, used], gram[used, response], rcond=1e-13)[0]
        left = max(gram[response, response] - weights @ gram[used, response], 1e-10)
        scores = (across[response] - weights @ across[used]) ** 2 / left
        rough = chdtrc(np.maximum(sizes, 1), np.bincount(owner, scores, len(unused)))
        rough[barred[effect]] = 1
        for cause in np.argsort(rough, kind="stable")[:3]:
            if rough[cause] < np.sqrt(level):
                rows, columns, y = sample.regression(number, np.union1d(near, [cause]))
                chance, gain, weights = _test_curve(columns, y, unused[cause][:, rows])
                if chance < level:
                    own = sample.design[sample.owner == cause][:, rows]
                    weights = _sharpen(
                        weights, unused[cause][:, rows], own, np.vstack([columns, y])
                    )
                    found.append((gain, effect, cause, weights))
    curves, busy = [], set[int]()
    for _, effect, cause, weights in sorted(found, key=lambda curve: -curve[0]):
        if not busy & {effect, cause}:
            curves.append((effect, cause, weights))
            busy |= {effect, cause}
    return curves


def _test_curve(columns: Floats, y: Floats, functions: Floats) -> tuple[float, float, Floats]:
    """A score test that allows unequal variances: its p-value, the share of the residual variance
    that the functions explain, and their weights."""
    if len(y) < max(_FEWEST_ROWS, 2 * len(columns)):
        return 1.0, 0.0, y
    left = residuals(columns, np.vstack([y, functions]))
    y, functions = left[0], left[1:]
    terms = functions * y
    totals = terms.sum(axis=1)
    statistic = totals @ np.linalg.lstsq(terms @ terms.T, totals, rcond=1e-10)[0]
    weights = np.linalg.lstsq(functions @ functions.T, totals, rcond=1e-10)[0]
    return float(chdtrc(len(functions), statistic)), weights @ totals / (y @ y + 1e-300), weights


def _sharpen(weights: Floats, functions: Floats, own: Floats, others: Floats) -> Floats:
    """The curve that best fits what all the neighbours predict of this one. Estimated beside its
    other effects, a curve is noisy, and they would all seem to share that noise."""
    functions = residuals(own, functions)
    predicted = weights @ functions - residuals(others, weights @ functions)
    return np.linalg.pinv(functions @ functions.T, 1e-10) @ (functions @ predicted)
