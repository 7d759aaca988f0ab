"""Moves on the classes given any number of graphs, with the block probabilities integrated out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import accept, below, choose, exponentiate, log_gamma_draw, log_sum
from irm.probability.beta_binomial import log_block
from irm.probability.restaurant import log_class, log_count, log_opening, log_pull
from irm.structure.arrays import Classes

GIBBS, SPLIT_MERGE, SETTINGS, BLOCKS = range(4)
#: The columns of `Census.incidence`.
OTHER, WAY, CELL = 0, 1, 2
LINKS, PAIRS = 0, 1


class Census(NamedTuple):
    """Variables in classes, and their links. The first `len(size_prior)` classes are a schema's.

    A layer is a set of blocks: there is one, or in a time series one for each lag.
    """

    can_open: bool
    ordered: bool
    #: These five are as in `Classes`.
    of: Ints
    size: Ints
    settings: Floats
    size_prior: Floats
    affinity: Floats
    #: Classes are ordered by independent uniform numbers, which makes every order as likely.
    position: Floats
    #: By layer, what a schema adds to the two Beta shapes of its blocks.
    extra: Floats
    #: The matrices of all the graphs, flat and end to end.
    edge: Bools
    #: Rows `first[u]` to `first[u + 1]` are variable u's possible edges: the other end, twice
    #: the layer plus 1 if u is the target, and the place in `edge`.
    first: Ints
    incidence: NDArray[np.int32]
    #: By layer and block, the drawn log probability of a link, and of none.
    link: Floats
    gap: Floats
    #: By layer and block, LINKS and PAIRS. The same for one variable, by way and other class.
    counts: Ints
    tally: Ints
    #: By variable and attribute, a value or -1. By class, each value's Dirichlet shape and its
    #: count, and in the last columns their totals by attribute.
    values: Ints
    value_shapes: Floats
    value_counts: Ints
    #: Scratch: a number for each class, and two rows of variables.
    weights: Floats
    members: Ints
    memo: Floats


@helper
def size_score(classes: Classes | Census, label: int, size: int) -> float:
    if label < len(classes.size_prior):
        return classes.size_prior[label, size]
    return log_opening(classes.settings[0]) + log_class(size) if size else 0.0


@inlined
def membership(classes: Classes | Census, node: int, label: int) -> float:
    return classes.affinity[node, min(label, classes.affinity.shape[1] - 1)]


@inlined
def _shapes(census: Census, layer: int, source: int, target: int) -> tuple[float, float]:
    """A block's Beta prior. A first shape of 0 forbids links, and a second of 0 demands them."""
    a, b, extra = census.settings[1], census.settings[2], census.extra
    if max(source, target) < len(census.size_prior):
        return a + extra[layer, 0, source, target], b + extra[layer, 1, source, target]
    if census.ordered and census.position[source] >= census.position[target]:
        return 0.0, b
    return a, b


@inlined
def _predict(
    census: Census, layer: int, source: int, target: int, seen: bool, new: int, more: int
) -> float:
    """log P(`new` links in `more` pairs) in one block: alone, or given its counts if `seen`."""
    a, b = _shapes(census, layer, source, target)
    if a == 0.0 or b == 0.0:
        return census.settings[3] * (new if a == 0.0 else more - new)
    if seen:
        links = census.counts[layer, source, target, LINKS]
        a, b = a + links, b + (census.counts[layer, source, target, PAIRS] - links)
    return log_block(census.memo, a, b, new, more - new)


@helper
def _count_values(census: Census, node: int, label: int, step: int) -> None:
    for attribute in range(census.values.shape[1]):
        if census.values[node, attribute] >= 0:
            census.value_counts[label, census.values[node, attribute]] += step
            census.value_counts[label, attribute - census.values.shape[1]] += step


@inlined
def _predict_values(census: Census, node: int, label: int) -> float:
    """log P(the node's attributes | those of the class's members)."""
    total, row = 0.0, min(label, len(census.size_prior))
    shapes, counts = census.value_shapes, census.value_counts
    for attribute in range(census.values.shape[1]):
        value, every = census.values[node, attribute], attribute - census.values.shape[1]
        if value >= 0 and shapes[row, value] > 0.0:
            alike = shapes[row, value] + counts[label, value]
            total += math.log(alike / (shapes[row, every] + counts[label, every]))
    return total


@helper
def _widen(census: Census, top: int, wanted: int) -> int:
    """Raise the bound on the labels in use. Counts beyond it are stale."""
    for label in range(top, wanted):
        for value in range(census.value_counts.shape[1]):
            census.value_counts[label, value] = 0
        for layer in range(len(census.counts)):
            for other in range(label + 1):
                for kind in range(2):
                    census.counts[layer, label, other, kind] = 0
                    census.counts[layer, other, label, kind] = 0
    return max(top, wanted)


@helper
def recount(census: Census) -> int:
    """Fill the sizes and counts, and return a bound on the labels in use."""
    top, of, incidence = len(census.size_prior), census.of, census.incidence
    for label in range(len(census.size)):
        census.size[label] = 0
    for label in of:
        top = max(top, label + 1)
        census.size[label] += 1
    _widen(census, 0, top)
    for node in range(len(of)):
        _count_values(census, node, of[node], 1)
        for row in range(census.first[node], census.first[node + 1]):
            if incidence[row, WAY] & 1:  # outgoing pairs come first
                break
            layer, other = incidence[row, WAY] >> 1, of[incidence[row, OTHER]]
            census.counts[layer, of[node], other, LINKS] += census.edge[incidence[row, CELL]]
            census.counts[layer, of[node], other, PAIRS] += 1
    return top


@helper
def _tally(census: Census, node: int, top: int) -> None:
    """The node's links with each class. A node without a class counts for nothing."""
    tally, incidence = census.tally, census.incidence
    for way in range(len(tally)):
        for label in range(top):
            tally[way, label, LINKS], tally[way, label, PAIRS] = 0, 0
    for row in range(census.first[node], census.first[node + 1]):
        label = census.of[incidence[row, OTHER]]
        if label >= 0:
            tally[incidence[row, WAY], label, LINKS] += census.edge[incidence[row, CELL]]
            tally[incidence[row, WAY], label, PAIRS] += 1


@helper
def put(census: Census, node: int, label: int, step: int, top: int) -> None:
    """Put the tallied node into a class (step 1) or take it out (step -1)."""
    counts, tally = census.counts, census.tally
    for layer in range(len(counts)):
        for other in range(top):
            for kind in range(2):
                counts[layer, label, other, kind] += step * tally[2 * layer, other, kind]
                counts[layer, other, label, kind] += step * tally[2 * layer + 1, other, kind]
    _count_values(census, node, label, step)
    census.size[label] += step
    census.of[node] = label if step > 0 else -1


@helper
def lift(census: Census, node: int, top: int) -> None:
    """Tally the node, and take it out of its class if it has one."""
    _tally(census, node, top)
    if census.of[node] >= 0:
        put(census, node, census.of[node], -1, top)


@helper
def _gain(census: Census, node: int, label: int, top: int) -> float:
    """What putting the tallied node into this class adds to the log prior."""
    size, tally = census.size[label], census.tally
    total = membership(census, node, label) + _predict_values(census, node, label)
    if label < len(census.size_prior):
        total += census.size_prior[label, size + 1] - census.size_prior[label, size]
    else:
        total += log_pull(size) if size else log_opening(census.settings[0])
    for layer in range(len(census.counts)):
        for other in range(top):
            if census.size[other] == 0:
                continue
            out, targets = tally[2 * layer, other, LINKS], tally[2 * layer, other, PAIRS]
            into, sources = tally[2 * layer + 1, other, LINKS], tally[2 * layer + 1, other, PAIRS]
            if other == label:
                total += _predict(census, layer, label, label, True, out + into, targets + sources)
            else:
                total += _predict(census, layer, label, other, True, out, targets)
                total += _predict(census, layer, other, label, True, into, sources)
    return total


@helper
def _spare_label(census: Census, rng: np.random.Generator) -> int:
    label = len(census.size_prior)
    while census.size[label] > 0:
        label += 1
    census.position[label] = rng.random()
    return label


@helper
def weigh_classes(
    census: Census, node: int, top: int, rng: np.random.Generator
) -> tuple[float, int]:
    """Lift the node, and fill `weights` for the classes that it may join (Neal 2000, algorithm 8
    with one spare class). Returns their log total, and the new `top`."""
    known, weights, spare = len(census.size_prior), census.weights, census.of[node]
    if census.can_open and (spare < known or census.size[spare] > 1):
        spare = _spare_label(census, rng)
        top = _widen(census, top, spare + 1)
    lift(census, node, top)
    for label in range(top):
        offered = label < known or label == spare or census.size[label] > 0
        weights[label] = _gain(census, node, label, top) if offered else -np.inf
    scale, total = exponentiate(weights, top), 0.0
    for label in range(top):
        total += weights[label]
    return scale + math.log(total), top


@helper
def _update_classes(census: Census, top: int, rng: np.random.Generator) -> int:
    """Gibbs on each variable's class. Returns the number of variables that moved."""
    moved = 0
    for node in range(len(census.of)):
        old = census.of[node]
        top = weigh_classes(census, node, top, rng)[1]
        put(census, node, choose(census.weights, top, rng), 1, top)
        moved += census.of[node] != old
    return moved


@helper
def _split_or_merge(census: Census, top: int, rng: np.random.Generator) -> bool:
    """One sequentially allocated split or merge (Dahl 2003), among classes not the schema's."""
    nodes = len(census.of)
    one, other = below(nodes, rng), below(nodes, rng)
    kept, second = census.of[one], census.of[other]
    if one == other or min(kept, second) < len(census.size_prior):
        return False
    members, split = census.members[0], census.members[1]
    members[0], members[1], count = one, other, 2
    for node in range(nodes):
        split[node] = census.of[node]
        if node != one and node != other and (split[node] == kept or split[node] == second):
            place = 2 + below(count - 1, rng)
            members[count] = members[place]
            members[place] = node
            count += 1
    splitting = kept == second
    if splitting:
        split[other] = second = _spare_label(census, rng)
        top = _widen(census, top, second + 1)

    # Seat the members twice: all together, and then apart.
    log_ratio = 0.0
    for apart in range(2):
        for node in members[:count]:
            lift(census, node, top)
        for place in range(count):
            node = members[place]
            _tally(census, node, top)
            gain = _gain(census, node, second if apart and place == 1 else kept, top)
            if apart and place > 1:
                rival = _gain(census, node, second, top)
                either = log_sum(gain, rival)
                if splitting:
                    split[node] = kept if accept(gain - either, rng) else second
                gain = either
            log_ratio += gain if apart else -gain
            put(census, node, split[node] if apart else kept, 1, top)
    accepted = accept(log_ratio if splitting else -log_ratio, rng)
    if accepted != splitting:
        for node in members[:count]:
            census.of[node] = kept
    return accepted


@helper
def _log_prior(census: Census, top: int) -> float:
    total, counts = 0.0, census.counts
    for label in range(top):
        total += size_score(census, label, census.size[label])
        for layer in range(len(counts)):
            for other in range(top if census.size[label] else 0):
                links, pairs = (
                    counts[layer, label, other, LINKS],
                    counts[layer, label, other, PAIRS],
                )
                total += _predict(census, layer, label, other, False, links, pairs)
    if census.can_open and len(census.size_prior) == 0:
        total += log_count(math.log(census.settings[0]), len(census.of), 0)
    return total


@helper
def _update_settings(census: Census, top: int, bounds: Floats, rng: np.random.Generator) -> float:
    """Metropolis on alpha and the Beta shapes, doubled or halved within their bounds, and on
    the order of the classes. Returns log P(graphs, classes | settings)."""
    current = _log_prior(census, top)
    for step in range(3 + (top if census.ordered else 0)):
        if step < 3:
            values, place = census.settings, step
            proposed = values[place] * (2.0 if rng.random() < 0.5 else 0.5)
            if not bounds[step, 0] <= proposed <= bounds[step, 1]:
                continue
        else:
            values, place, proposed = census.position, step - 3, rng.random()
        old, values[place] = values[place], proposed
        score = _log_prior(census, top)
        if accept(score - current, rng):
            current = score
        else:
            values[place] = old
    for node in range(len(census.of)):
        current += membership(census, node, census.of[node])
        _count_values(census, node, census.of[node], -1)
        current += _predict_values(census, node, census.of[node])
    for node in range(len(census.of)):
        _count_values(census, node, census.of[node], 1)
    return current


@helper
def _draw_block(
    census: Census, layer: int, source: int, target: int, rng: np.random.Generator
) -> None:
    a, b = _shapes(census, layer, source, target)
    if a == 0.0 or b == 0.0:
        link, gap = census.settings[3] * (a == 0.0), census.settings[3] * (b == 0.0)
    else:
        links = census.counts[layer, source, target, LINKS]
        link = log_gamma_draw(a + links, rng)
        gap = log_gamma_draw(b + (census.counts[layer, source, target, PAIRS] - links), rng)
        both = log_sum(link, gap)
        link, gap = link - both, gap - both
    census.link[layer, source, target], census.gap[layer, source, target] = link, gap


@helper
def _draw_blocks(census: Census, top: int, rng: np.random.Generator) -> None:
    """Draw each block's link probability. Given those, the prior is a product over edges."""
    known = len(census.size_prior)
    for source in range(top):
        for target in range(top if source < known or census.size[source] else 0):
            for layer in range(len(census.counts) if target < known or census.size[target] else 0):
                _draw_block(census, layer, source, target, rng)


@kernel
def move_classes(
    effort: Ints, census: Census, bounds: Floats, changes: Ints, rng: np.random.Generator
) -> tuple[int, float]:
    """Each move as often as `effort` says, in turns. They share a kernel so that their helpers are
    compiled once. Returns a bound on the labels in use and, after SETTINGS, the log prior."""
    top, log_prior = recount(census), 0.0
    turns = max(effort[GIBBS], effort[SPLIT_MERGE], effort[SETTINGS])
    for turn in range(turns):
        # Each move's turns are spread evenly, and end together.
        if (turn + 1) * effort[GIBBS] // turns > turn * effort[GIBBS] // turns:
            changes[GIBBS] += _update_classes(census, top, rng)
            top = recount(census)
        if (turn + 1) * effort[SPLIT_MERGE] // turns > turn * effort[SPLIT_MERGE] // turns:
            changes[SPLIT_MERGE] += _split_or_merge(census, top, rng)
            top = recount(census)
        if (turn + 1) * effort[SETTINGS] // turns > turn * effort[SETTINGS] // turns:
            log_prior = _update_settings(census, top, bounds, rng)
    if effort[BLOCKS]:
        _draw_blocks(census, top, rng)
    return top, log_prior
