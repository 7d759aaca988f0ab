"""What continuous parents add to a discrete child's table score, by Laplace's method.

`likelihoods/mixed.py` has the model. Logits are taken against the first state. Each group of
rows, one configuration of the discrete parents, has its own intercepts, and all share the
slopes. So Newton's method eliminates one group at a time, and is linear in rows and groups.
"""

import math
from dataclasses import dataclass
from typing import Any

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper
from irm.compiled.lanes import LANES, larger, load, spread, store, total
from irm.compiled.special import exp, log
from irm.structure.arrays import Families

#: The prior variance of each state's slope on each continuous parent.
SLOPE_VARIANCE = 2.0
_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Logistic(Families):
    """Scratch. An unknown's number is feature * (states - 1) + state - 1; feature 0 is the 1."""

    #: By row, its configuration; by configuration, its rows and then its group; by group, where
    #: its rows start and the next free place among them.
    configuration: Ints
    group: Ints
    starts: Ints
    ends: Ints
    #: By place, group after group: each feature, the weight, and each later state's probability.
    features: Floats
    weight: Floats
    chances: Floats
    #: The slopes and then every group's intercepts: their values, the last step, and the sum of
    #: each one's feature over the rows in its state.
    point: Floats
    step: Floats
    observed: Floats
    #: Upper triangles with the gradient as a last column: one group's, and the slopes'.
    local: Floats
    shared: Floats
    #: Each group's rows of `local` for its intercepts, once eliminated.
    solved: Floats


@helper
def _gather(data: Any, child: int, discrete: int, parents: int) -> int:
    """Sort the rows into groups, start at the mode without slopes, and count the groups."""
    rows, states = data.design.shape[1], data.first[child + 1] - data.first[child]
    later, configurations, slopes = states - 1, 1, (states - 1) * (parents - discrete)
    for row in range(rows):
        data.configuration[row] = 0
    for place in range(discrete):
        parent = data.family[place]
        size = data.first[parent + 1] - data.first[parent]
        configurations *= size
        for row in range(rows):
            data.configuration[row] = data.configuration[row] * size + data.codes[parent, row]
    for number in range(configurations):
        data.group[number] = 0
    for row in range(rows):
        data.group[data.configuration[row]] += data.unset[child, row]
    groups, prior = 0, data.shapes[0] / (configurations * states)
    for number in range(configurations):
        count = data.group[number]
        if count:
            # The Dirichlet prior is one more row, at 0, with a share in every state.
            start, data.group[number] = data.starts[groups], groups
            data.ends[groups] = start
            data.starts[groups + 1] = start + (count // LANES + 1) * LANES
            for place in range(start + count, data.starts[groups + 1]):
                data.weight[place] = prior * states if place == start + count else 0.0
                for feature in range(parents - discrete + 1):
                    data.features[feature, place] = feature == 0
            groups += 1
    for unknown in range(slopes + groups * later):
        data.observed[unknown] = 0.0 if unknown < slopes else prior
        data.point[unknown] = data.step[unknown] = 0.0
    for row in range(rows):
        if data.unset[child, row]:
            group, state = data.group[data.configuration[row]], data.codes[child, row] - 1
            place = data.ends[group]
            data.ends[group] += 1
            data.weight[place] = data.features[0, place] = 1.0
            data.observed[slopes + group * later + max(state, 0)] += state >= 0
            for feature in range(parents - discrete):
                value = data.design[data.span[data.family[discrete + feature]], row]
                data.features[feature + 1, place] = value
                data.observed[feature * later + max(state, 0)] += value * (state >= 0)
    for group in range(groups):
        own, first = slopes + group * later, data.ends[group] - data.starts[group] + prior * states
        for state in range(later):
            first -= data.observed[own + state]
        for state in range(later):
            data.point[own + state] = math.log(data.observed[own + state] / first)
    return groups


@helper
def _curve(data: Any, group: int, later: int, measures: int) -> float:
    """Fill `local` with one group's curvature and expected sums. Returns its log normaliser."""
    features, chances, width = data.features, data.chances, data.features.shape[1]
    start, end, own = data.starts[group], data.starts[group + 1], later * (measures + group)
    normaliser, unknowns = spread(0.0), later * (measures + 1)
    for at in range(start, end, LANES):
        top = spread(0.0)
        for state in range(later):
            logit = spread(data.point[own + state])
            for feature in range(measures):
                slope = data.point[feature * later + state]
                logit = logit + load(features, (feature + 1) * width + at) * slope
            store(chances, state * width + at, logit)
            top = larger(top, logit)
        mass = exp(0.0 - top)
        for state in range(later):
            odds = exp(load(chances, state * width + at) - top)
            store(chances, state * width + at, odds)
            mass = mass + odds
        normaliser = normaliser + load(data.weight, at) * (top + log(mass))
        share = 1.0 / mass
        for state in range(later):
            store(chances, state * width + at, load(chances, state * width + at) * share)
    for one in range(unknowns):
        own_state = state = one % later
        feature = one // later
        weighted, expected = chances[later], spread(0.0)
        for at in range(start, end, LANES):
            term = load(data.weight, at) * load(chances, state * width + at)
            term = term * load(features, feature * width + at)
            store(weighted, at, term)
            expected = expected + term
        data.local[one, unknowns] = -total(expected)
        for other in range(one, unknowns):
            same, curve = 1.0 * (state == own_state), spread(0.0)
            for at in range(start, end, LANES):
                term = load(weighted, at) * load(features, feature * width + at)
                curve = curve + term * (same - load(chances, state * width + at))
            data.local[one, other] = total(curve)
            state += 1
            if state == later:
                state, feature = 0, feature + 1
    return total(normaliser)


@helper
def _eliminate(matrix: Floats, pivots: int, size: int) -> float:
    """Gauss on an upper triangle and the column after it. Returns the pivots' log product."""
    volume = 0.0
    for pivot in range(pivots):
        matrix[pivot, pivot] = max(matrix[pivot, pivot], 1e-12)
        volume += math.log(matrix[pivot, pivot])
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] / matrix[pivot, pivot]
            for column in range(row, size + 1):
                matrix[row, column] -= factor * matrix[pivot, column]
    return volume


@helper
def _evaluate(data: Any, groups: int, later: int, measures: int) -> tuple[float, float, float]:
    """The log posterior at `point`, and the log determinants of intercepts and of slopes."""
    local, shared, slopes = data.local, data.shared, later * measures
    height = volume = 0.0
    for one in range(slopes):
        first, pull = one - one % later, data.point[one]
        for other in range(first, first + later):
            pull -= data.point[other] / (later + 1)
        for other in range(one, slopes):
            shared[one, other] = (other == one) - (other < first + later) / (later + 1)
            shared[one, other] /= SLOPE_VARIANCE
        shared[one, slopes] = data.observed[one] - pull / SLOPE_VARIANCE
        height += data.point[one] * (data.observed[one] - pull / (2 * SLOPE_VARIANCE))
    for group in range(groups):
        height -= _curve(data, group, later, measures)
        for state in range(later):
            own = slopes + group * later + state
            height += data.point[own] * data.observed[own]
            local[state, later + slopes] += data.observed[own]
        volume += _eliminate(local, later, later + slopes)
        for one in range(later + slopes):
            for other in range(one, later + slopes + 1):
                if one < later:
                    data.solved[group * later + one, other] = local[one, other]
                else:
                    shared[one - later, other - later] += local[one, other]
    return height, volume, _eliminate(shared, slopes, slopes)


@helper
def _solve(data: Any, groups: int, later: int, slopes: int) -> float:
    """Fill `step` with Newton's step, and return twice the gain that it promises."""
    step, promise = data.step, 0.0
    for one in range(slopes - 1, -1, -1):
        value = data.shared[one, slopes]
        promise += value * value / data.shared[one, one]
        for other in range(one + 1, slopes):
            value -= data.shared[one, other] * step[other]
        step[one] = value / data.shared[one, one]
    for group in range(groups):
        own = slopes + group * later
        for state in range(later - 1, -1, -1):
            row = data.solved[group * later + state]
            value = row[later + slopes]
            promise += value * value / row[state]
            for other in range(state + 1, later + slopes):
                value -= row[other] * step[own + other if other < later else other - later]
            step[own + state] = value / row[state]
    return promise


@helper
def slope_gain(data: Any, child: int, discrete: int, parents: int) -> float:
    """The log Bayes factor of the continuous parents, which follow the discrete ones in
    `data.family`. It leaves the mode in `point`, and the slopes' precision factored in `shared`.

    Laplace's method serves above and below the line, so its error in sparse cells cancels.
    """
    later, measures = data.first[child + 1] - data.first[child] - 1, parents - discrete
    groups, slopes = _gather(data, child, discrete, parents), later * measures
    best = without = with_slopes = 0.0
    for attempt in range(_MOST_STEPS):
        height, volume, slope_volume = _evaluate(data, groups, later, measures)
        if attempt == 0:
            best, without = height, height - volume / 2
        if height >= best - 1e-9:
            best, with_slopes = height, height - (volume + slope_volume) / 2
            if _solve(data, groups, later, slopes) < 1e-5:
                break
            longest = 4.0
            for unknown in range(slopes + groups * later):
                longest = max(longest, abs(data.step[unknown]))
            for unknown in range(slopes + groups * later):
                data.step[unknown] *= 4.0 / longest
                data.point[unknown] += data.step[unknown]
        else:  # too far: go half the way back
            for unknown in range(slopes + groups * later):
                data.step[unknown] /= 2
                data.point[unknown] -= data.step[unknown]
    spread_out = slopes * math.log(SLOPE_VARIANCE) + measures * math.log(later + 1)
    return with_slopes - without - spread_out / 2
