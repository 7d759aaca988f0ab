"""Where a hidden cause would fit, by linear models of one column for each node.

This only guides proposals, so it serves every likelihood: a common cause of any kind shows in the
correlations. The hidden cause is the last node of a matrix, and is summed out by EM.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, kernel
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED

ROWS, PRICE, MOST_PARENTS, FEWEST_NEIGHBOURS = range(4)
_APART, _EFFECT, _CAUSE, _LINKED_EFFECT, _ROLES = range(5)
#: How many further nodes a pass of the climb tries, the most correlated first.
_NEWCOMERS = 6
#: In nats. Of a cause and an effect that fit alike, the prior prefers the effect.
_DEARER_CAUSE = 1.0
#: EM stops after so many steps, or when one gains less than so many nats.
_STEPS, _SETTLED = 60, 0.01


@dataclass(frozen=True, eq=False)
class Guide(Bundle):
    #: The last row and column are scratch for the hidden cause.
    covariance: Floats
    rule: Bytes
    #: The graph without the hidden cause.
    plain: Bools
    #: ROWS, the PRICE of an edge in nats, MOST_PARENTS and FEWEST_NEIGHBOURS.
    settings: Floats
    #: Scratch: a family, its regression, the next E-step's sums, and a count for each node.
    family: Ints
    work: Floats
    sums: Floats
    waiting: Ints

    @classmethod
    def of(cls, correlations: Floats, rule: Bytes, plain: Bools, settings: Floats) -> "Guide":
        size = len(plain) + 1
        return cls(
            np.pad(correlations, (0, 1)),
            np.ascontiguousarray(rule),
            np.pad(plain, (0, 1)),
            settings,
            np.zeros(size + 1, np.int64),
            np.zeros((size + 1, size + 1)),
            np.zeros(size),
            np.zeros(size, np.int64),
        )


@helper
def _regress(guide: Guide, edge: Bools, child: int) -> tuple[int, float]:
    """The number of parents and the residual variance. The weights go in that row of `work`."""
    family, work, count = guide.family, guide.work, 0
    for node in range(len(edge)):
        if edge[node, child]:
            family[count] = node
            count += 1
    family[count] = child
    for row in range(count + 1):
        for column in range(row + 1):
            value = guide.covariance[family[row], family[column]]
            for inner in range(column):
                value -= work[row, inner] * work[column, inner]
            if column < row:
                work[row, column] = value / work[column, column]
            else:
                work[row, row] = math.sqrt(max(value, 1e-12))
    for row in range(count - 1, -1, -1):
        for later in range(row + 1, count):
            work[count, row] -= work[later, row] * work[count, later]
        work[count, row] /= work[row, row]
    return count, work[count, count] ** 2


@helper
def _family_fit(guide: Guide, edge: Bools, child: int) -> float:
    count, variance = _regress(guide, edge, child)
    return -guide.settings[ROWS] / 2 * math.log(variance) - guide.settings[PRICE] * count


@helper
def _expect(guide: Guide, weights: Floats) -> None:
    """The hidden cause's covariances, if its mean has these weights and its variance the last."""
    covariance, hidden = guide.covariance, len(weights) - 1
    for node in range(hidden):
        covariance[hidden, node] = 0.0
    for source in range(hidden):
        for node in range(hidden if weights[source] else 0):
            covariance[hidden, node] += weights[source] * covariance[source, node]
    covariance[hidden, hidden] = weights[hidden]
    for node in range(hidden):
        covariance[node, hidden] = covariance[hidden, node]
        covariance[hidden, hidden] += weights[node] * covariance[hidden, node]


@helper
def _step(guide: Guide, edge: Bools, weights: Floats) -> float:
    """One of EM. Returns the bound on the log likelihood that it had reached."""
    hidden, sums, precision = len(edge) - 1, guide.sums, 0.0
    _expect(guide, weights)
    logs = math.log(weights[hidden])
    for node in range(hidden):
        sums[node] = 0.0
    for child in range(hidden + 1):
        if child == hidden or edge[hidden, child]:
            count, variance = _regress(guide, edge, child)
            slope = -1.0 if child == hidden else guide.work[count, count - 1]
            sums[child] += slope / variance
            for place in range(count):
                sums[guide.family[place]] -= slope * guide.work[count, place] / variance
            precision += slope**2 / variance
            logs -= math.log(variance)
    for node in range(hidden):
        weights[node] = sums[node] / precision
    weights[hidden] = 1.0 / precision
    return guide.settings[ROWS] / 2 * logs


@helper
def _shortfall(guide: Guide, edge: Bools) -> float:
    """Up to three neighbours fit no better than edges do, so the climb is drawn on to more."""
    lacking, hidden = guide.settings[FEWEST_NEIGHBOURS], len(edge) - 1
    for node in range(hidden):
        lacking -= edge[hidden, node] or edge[node, hidden]
    return guide.settings[PRICE] / 3 * max(lacking, 0.0)


@helper
def _gain(guide: Guide, edge: Bools, weights: Floats, rival: float) -> float:
    """Over the plain graph, with the edges paid for. It gives up if far behind the `rival`."""
    hidden, price, fixed, effects, neighbours = len(edge) - 1, guide.settings[PRICE], 0.0, 0, 0
    for node in range(hidden + 1):
        if node < hidden and not (edge[hidden, node] or edge[node, hidden]):
            continue
        count = 0
        for source in range(hidden + 1):
            count += edge[source, node]
            if guide.rule[source, node] == (FORBIDDEN if edge[source, node] else REQUIRED):
                return IMPOSSIBLE
        if count > guide.settings[MOST_PARENTS]:
            return IMPOSSIBLE
        if node == hidden or edge[hidden, node]:
            fixed -= (price + _DEARER_CAUSE * (node == hidden)) * count
        else:
            fixed += _family_fit(guide, edge, node)
        if node < hidden:
            fixed -= _family_fit(guide, guide.plain, node)
            effects, neighbours = effects + edge[hidden, node], neighbours + 1
    if effects < 2:
        return IMPOSSIBLE
    # Two effects show only the product of their weights.
    fixed += price * (neighbours == 2) - _shortfall(guide, edge)
    reached = IMPOSSIBLE
    for step in range(_STEPS):
        before, reached = reached, fixed + _step(guide, edge, weights)
        if reached - before < _SETTLED or (step > 1 and reached + 30 * (reached - before) < rival):
            break
    return reached


@helper
def _is_acyclic(guide: Guide, edge: Bools) -> bool:
    waiting, ready, done, count = guide.waiting, guide.family, 0, 0
    for node in range(len(edge)):
        waiting[node] = 0
        for source in range(len(edge)):
            waiting[node] += edge[source, node]
        ready[count] = node
        count += waiting[node] == 0
    while done < count:
        for node in range(len(edge)):
            if edge[ready[done], node]:
                waiting[node] -= 1
                ready[count] = node
                count += waiting[node] == 0
        done += 1
    return count == len(edge)


@helper
def _cast(guide: Guide, edge: Bools, node: int, role: int) -> None:
    """Give the node this role, and take away the edges that the hidden cause then stands for."""
    hidden = len(edge) - 1
    edge[hidden, node], edge[node, hidden] = role == _EFFECT, role == _CAUSE
    for other in range(hidden):
        through = role != _APART and edge[hidden, other]
        through = through or (role == _EFFECT and edge[other, hidden])
        for source, target in ((other, node), (node, other)):
            kept = not through or guide.rule[source, target] == REQUIRED
            edge[source, target] = guide.plain[source, target] and kept


@helper
def _cast_linked(guide: Guide, edge: Bools, node: int) -> bool:
    """As an effect that keeps its strongest edge with another effect, if it has one."""
    hidden, plain, closest, closeness = len(edge) - 1, guide.plain, -1, 0.0
    for other in range(hidden):
        is_joined = edge[hidden, other] and (plain[node, other] or plain[other, node])
        if is_joined and abs(guide.covariance[node, other]) > closeness:
            closest, closeness = other, abs(guide.covariance[node, other])
    if closest >= 0:
        _cast(guide, edge, node, _EFFECT)
        edge[node, closest], edge[closest, node] = plain[node, closest], plain[closest, node]
    return closest >= 0


@helper
def _make_way(guide: Guide, edge: Bools, cause: int) -> None:
    """The roles that a new cause changes, which one step at a time would not reach."""
    hidden, covariance = len(edge) - 1, guide.covariance
    for node in range(hidden):
        shared = covariance[cause, node] ** 2
        if edge[hidden, node] and shared * guide.settings[ROWS] < guide.settings[PRICE]:
            _cast(guide, edge, node, _CAUSE)  # it is independent of this one, so no effect
        elif guide.plain[cause, node] and (edge[node, hidden] or edge[hidden, node]):
            # It stood in for this cause, and belongs to whichever it follows more closely.
            if covariance[hidden, node] ** 2 < shared * covariance[hidden, hidden]:
                _cast(guide, edge, node, _APART)
            else:
                _cast(guide, edge, node, _EFFECT)


@helper
def _copy(source: Bools, target: Bools) -> None:
    for row in range(len(source)):
        for column in range(len(source)):
            target[row, column] = source[row, column]


@kernel
def climb(guide: Guide, edge: Bools, effects: Ints, passes: int) -> tuple[float, Floats]:
    """Give the hidden cause these further effects, and improve the edges around it, in place.

    Returns its gain, and the weights of its mean given the other nodes, and last its variance.
    """
    hidden, covariance = len(edge) - 1, guide.covariance
    weights, other_weights = np.zeros(hidden + 1), np.zeros(hidden + 1)
    trial, tried, first = np.empty_like(edge), np.zeros(hidden, np.bool_), -1
    for node in effects:
        _cast(guide, edge, node, _EFFECT)
    for node in range(hidden):
        if edge[hidden, node]:
            first = node if first < 0 else first
            weights[node] = math.copysign(0.3, covariance[first, node])
    weights[hidden] = 0.3
    best = _gain(guide, edge, weights, IMPOSSIBLE)
    for _ in range(passes):
        _expect(guide, weights)
        for node in range(hidden):
            shared = 0
            for other in range(hidden):
                shared += edge[hidden, other] and (edge[node, other] or edge[other, node])
            tried[node] = edge[hidden, node] or edge[node, hidden] or shared > 1
        for _ in range(_NEWCOMERS):
            nearest, closeness = 0, -1.0
            for node in range(hidden):
                if not tried[node] and abs(covariance[hidden, node]) > closeness:
                    nearest, closeness = node, abs(covariance[hidden, node])
            tried[nearest] = True
        before = best
        for node in range(hidden):
            # First each other role for the node, and then each of its edges in the plain graph.
            for change in range(-_ROLES, hidden if tried[node] else -_ROLES):
                role, wanted = (
                    _EFFECT * edge[hidden, node] + _CAUSE * edge[node, hidden],
                    change + _ROLES,
                )
                if wanted == role or (change >= 0 and not (role and guide.plain[change, node])):
                    continue
                _copy(edge, trial)
                if change >= 0:
                    trial[change, node] = not trial[change, node]
                elif wanted == _LINKED_EFFECT:
                    if role == _EFFECT or not _cast_linked(guide, trial, node):
                        continue
                else:
                    _cast(guide, trial, node, wanted)
                if wanted == _CAUSE:
                    _expect(guide, weights)
                    _make_way(guide, trial, node)
                for place in range(hidden + 1):
                    other_weights[place] = weights[place]
                gain = _gain(guide, trial, other_weights, best)
                if gain > best + 10 * _SETTLED and _is_acyclic(guide, trial):
                    best, weights, other_weights = gain, other_weights, weights
                    _copy(trial, edge)
        if best == before:
            break
    return best + _shortfall(guide, edge), weights


@kernel
def dissolve(guide: Guide, edge: Bools, effects: Ints) -> None:
    """Put edges in the hidden cause's place. Its `effects`, in turn, may take as causes its own,
    the earlier effects and theirs, and then give up those that do not pay."""
    hidden = len(edge) - 1
    offered = np.zeros(hidden, np.bool_)
    for node in range(hidden):
        offered[node], edge[node, hidden], edge[hidden, node] = edge[node, hidden], False, False
    for child in effects:
        for node in range(hidden):
            if offered[node] and not edge[node, child] and guide.rule[node, child] != FORBIDDEN:
                edge[node, child] = True
                edge[node, child] = _is_acyclic(guide, edge)
        while True:
            weakest, best, count = -1, -np.inf, 0
            for node in range(hidden):
                count += edge[node, child]
                if edge[node, child] and guide.rule[node, child] != REQUIRED:
                    edge[node, child] = False
                    fit = _family_fit(guide, edge, child)
                    edge[node, child] = True
                    if fit > best:
                        weakest, best = node, fit
            room = count <= guide.settings[MOST_PARENTS]
            if weakest < 0 or (room and best < _family_fit(guide, edge, child)):
                break
            edge[weakest, child] = False
        for node in range(hidden):
            offered[node] = offered[node] or edge[node, child] or node == child


@kernel
def residual_weights(guide: Guide) -> Floats:
    """By node, its standardised residual in the plain graph as a sum over the nodes."""
    nodes = len(guide.plain) - 1
    weights = np.zeros((nodes, nodes))
    for child in range(nodes):
        count, variance = _regress(guide, guide.plain, child)
        weights[child, child] = 1 / math.sqrt(variance)
        for place in range(count):
            weights[child, guide.family[place]] = -guide.work[count, place] / math.sqrt(variance)
    return weights
