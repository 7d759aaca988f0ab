"""Moves on the classes given any number of graphs, with the block probabilities integrated out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import LANES, load, spread, store
from irm.compiled.random import accept, below, choose, exponentiate, log_gamma_draw, log_sum
from irm.compiled.special import log
from irm.probability.beta_binomial import log_block
from irm.probability.restaurant import log_class, log_count, log_opening, log_pull
from irm.structure.arrays import Classes

GIBBS, SPLIT_MERGE, SETTINGS, SCORE, BLOCKS = range(5)
#: The columns of `Census.incidence`.
OTHER, WAY, CELL = 0, 1, 2
#: The last axis of `Census.tally`.
LINKS, PAIRS = 0, 1
#: So many factors of a product cannot overflow.
_FACTORS = 16


@dataclass(frozen=True, eq=False)
class Census(Bundle):
    """Variables in classes, and their links. The first `len(size_prior)` classes are a schema's.

    A layer is a set of blocks: there is one, or in a time series one for each lag.
    """

    #: One flag each, as in `GraphPrior`.
    can_open: Bools
    ordered: Bools
    #: These five are as in `Classes`.
    of: Ints
    size: Ints
    settings: Floats
    size_prior: Floats
    affinity: Floats
    #: Classes are ordered by independent uniform numbers, which makes every order as likely.
    position: Floats
    #: By layer and block, what a schema adds to the two Beta shapes.
    extra_links: Floats
    extra_gaps: Floats
    #: The matrices of all the graphs, flat and end to end.
    edge: Bools
    #: Rows `first[u]` to `first[u + 1]` are variable u's possible edges: the other end, twice
    #: the layer plus 1 if u is the target, and the place in `edge`.
    first: Ints
    incidence: NDArray[np.int32]
    #: By layer and block, the drawn log probability of a link, and of none.
    link: Floats
    gap: Floats
    #: By layer and block. `tally` has both for one variable, by way and other class.
    links: Ints
    pairs: Ints
    tally: Ints
    #: By variable and attribute, a value or -1. By class, each value's Dirichlet shape and its
    #: count, and in the last columns their totals by attribute.
    values: Ints
    value_shapes: Floats
    value_counts: Ints
    #: Scratch: a number for each class, the classes on offer, what each would gain (padded to
    #: lanes), four sets of lanes, and two rows of variables.
    weights: Floats
    offered: Ints
    gains: Floats
    urns: Floats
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
    a, b, block = census.settings[1], census.settings[2], (layer, source, target)
    if max(source, target) < len(census.size_prior):
        return a + census.extra_links[block], b + census.extra_gaps[block]
    if census.ordered[0] and census.position[source] >= census.position[target]:
        return 0.0, b
    return a, b


@inlined
def _log_block(census: Census, layer: int, source: int, target: int) -> float:
    a, b = _shapes(census, layer, source, target)
    links = census.links[layer, source, target]
    gaps = census.pairs[layer, source, target] - links
    if a == 0.0 or b == 0.0:
        return census.settings[3] * (links if a == 0.0 else gaps)
    return log_block(census.memo, a, b, links, gaps)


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
        for layer in range(len(census.links)):
            for other in range(label + 1):
                census.links[layer, label, other] = census.links[layer, other, label] = 0
                census.pairs[layer, label, other] = census.pairs[layer, other, label] = 0
    return max(top, wanted)


@inlined
def _is_one_graph(census: Census) -> bool:
    """With a node for each variable. Then sizes give the pairs, and only links need counting."""
    nodes = len(census.of)
    return len(census.edge) == nodes * nodes and len(census.incidence) == 2 * nodes * (nodes - 1)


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
    for source in range(top if _is_one_graph(census) else 0):
        for target in range(top):
            census.pairs[0, source, target] = census.size[source] * census.size[target]
        census.pairs[0, source, source] -= census.size[source]
    for node in range(len(of)):
        _count_values(census, node, of[node], 1)
        if _is_one_graph(census):
            for other in range(len(of)):
                if census.edge[node * len(of) + other]:
                    census.links[0, of[node], of[other]] += 1
            continue
        for row in range(census.first[node], census.first[node + 1]):
            if incidence[row, WAY] & 1:  # outgoing pairs come first
                break
            layer, other = incidence[row, WAY] >> 1, of[incidence[row, OTHER]]
            census.links[layer, of[node], other] += census.edge[incidence[row, CELL]]
            census.pairs[layer, of[node], other] += 1
    return top


@helper
def _tally(census: Census, node: int, top: int) -> None:
    """The node's links with each class. A node without a class counts for nothing."""
    tally, incidence = census.tally, census.incidence
    for way in range(len(tally)):
        for label in range(top):
            tally[way, label, LINKS], tally[way, label, PAIRS] = 0, 0
    if _is_one_graph(census):
        of, nodes = census.of, len(census.of)
        for label in range(top):
            tally[0, label, PAIRS] = tally[1, label, PAIRS] = census.size[label] - (
                label == of[node]
            )
        for other in range(nodes):
            out, into = census.edge[node * nodes + other], census.edge[other * nodes + node]
            if out | into and of[other] >= 0:
                tally[0, of[other], LINKS] += out
                tally[1, of[other], LINKS] += into
        return
    for row in range(census.first[node], census.first[node + 1]):
        label = census.of[incidence[row, OTHER]]
        if label >= 0:
            tally[incidence[row, WAY], label, LINKS] += census.edge[incidence[row, CELL]]
            tally[incidence[row, WAY], label, PAIRS] += 1


@helper
def put(census: Census, node: int, label: int, step: int, top: int) -> None:
    """Put the tallied node into a class (step 1) or take it out (step -1)."""
    tally = census.tally
    for layer in range(len(census.links)):
        for other in range(top):
            census.links[layer, label, other] += step * tally[2 * layer, other, LINKS]
            census.pairs[layer, label, other] += step * tally[2 * layer, other, PAIRS]
            census.links[layer, other, label] += step * tally[2 * layer + 1, other, LINKS]
            census.pairs[layer, other, label] += step * tally[2 * layer + 1, other, PAIRS]
    _count_values(census, node, label, step)
    census.size[label] += step
    census.of[node] = label if step > 0 else -1


@helper
def lift(census: Census, node: int, top: int) -> None:
    """Tally the node, and take it out of its class if it has one."""
    _tally(census, node, top)
    if census.of[node] >= 0:
        put(census, node, census.of[node], -1, top)


@inlined
def _fill_urns(census: Census, first: int, count: int, way: int, other: int) -> None:
    """For a set of lanes of the offered classes, their blocks with another class: the two shapes,
    their sum, and what a draw adds. A block that forbids or demands links is charged to `gains`."""
    layer, tally = way >> 1, census.tally
    for lane in range(min(LANES, count - first)):
        label = census.offered[first + lane]
        source, target = (other, label) if way & 1 else (label, other)
        a, b = _shapes(census, layer, source, target)
        links, pairs = census.links[layer, source, target], census.pairs[layer, source, target]
        if way & 1 and label == other:  # the outgoing pairs have just joined this block
            links += tally[way - 1, other, LINKS]
            pairs += tally[way - 1, other, PAIRS]
        urn = a + links, b + (pairs - links), a + b + pairs, 1.0
        if a == 0.0 or b == 0.0:
            new = tally[way, other, LINKS]
            broken = new if a == 0.0 else tally[way, other, PAIRS] - new
            census.gains[first + lane] += census.settings[3] * broken
            urn = 1.0, 1.0, 1.0, 0.0
        for row in range(4):
            census.urns[row, lane] = urn[row]


@helper
def _weigh_offered(census: Census, node: int, count: int, top: int) -> None:
    """Fill `gains` with what putting the tallied node into each offered class adds to the log
    prior. Its pairs are drawn from Polya urns, for a set of lanes of classes at once."""
    for place in range(count):
        label = census.offered[place]
        size = census.size[label]
        gain = membership(census, node, label) + _predict_values(census, node, label)
        if label < len(census.size_prior):
            gain += census.size_prior[label, size + 1] - census.size_prior[label, size]
        else:
            gain += log_pull(size) if size else log_opening(census.settings[0])
        census.gains[place] = gain
    for first in range(0, count, LANES):
        logs, drawn, possible, factors = spread(0.0), spread(1.0), spread(1.0), 0
        for row in range(4):
            store(census.urns, row * LANES, spread(1.0))
        for way in range(len(census.tally)):
            for other in range(top):
                links, pairs = census.tally[way, other, LINKS], census.tally[way, other, PAIRS]
                if pairs == 0:
                    continue
                _fill_urns(census, first, count, way, other)
                alike, every = load(census.urns, 0), load(census.urns, 2 * LANES)
                step = load(census.urns, 3 * LANES)
                for pair in range(pairs):
                    if pair == links:
                        alike = load(census.urns, LANES)
                    drawn, possible = drawn * alike, possible * every
                    alike, every, factors = alike + step, every + step, factors + 1
                    if factors == _FACTORS:
                        logs, drawn = logs + log(drawn / possible), spread(1.0)
                        possible, factors = spread(1.0), 0
        store(census.gains, first, load(census.gains, first) + logs + log(drawn / possible))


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
    if census.can_open[0] and (spare < known or census.size[spare] > 1):
        spare = _spare_label(census, rng)
        top = _widen(census, top, spare + 1)
    lift(census, node, top)
    count = 0
    for label in range(top):
        weights[label], census.offered[count] = -np.inf, label
        count += label < known or label == spare or census.size[label] > 0
    _weigh_offered(census, node, count, top)
    for place in range(count):
        weights[census.offered[place]] = census.gains[place]
    scale, total = exponentiate(weights, top), 0.0
    for label in range(top):
        total += weights[label]
    return scale + math.log(total), top


@helper
def _update_classes(census: Census, top: int, rng: np.random.Generator) -> tuple[int, int]:
    """Gibbs on each variable's class. Returns how many variables moved, and the new `top`."""
    moved = 0
    for node in range(len(census.of)):
        old = census.of[node]
        top = weigh_classes(census, node, top, rng)[1]
        put(census, node, choose(census.weights, top, rng), 1, top)
        moved += census.of[node] != old
    return moved, top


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
    log_ratio, census.offered[0], census.offered[1] = 0.0, kept, second
    for apart in range(2):
        for node in members[:count]:
            lift(census, node, top)
        for place in range(count):
            node = members[place]
            _tally(census, node, top)
            _weigh_offered(census, node, 1 + apart, top)
            gain = census.gains[apart * (place == 1)]
            if apart and place > 1:
                either = log_sum(gain, census.gains[1])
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
    total = 0.0
    for label in range(top):
        total += size_score(census, label, census.size[label])
        for layer in range(len(census.links)):
            for other in range(top if census.size[label] else 0):
                total += _log_block(census, layer, label, other)
    if census.can_open[0] and len(census.size_prior) == 0:
        total += log_count(math.log(census.settings[0]), len(census.of), 0)
    return total


@helper
def _update_settings(census: Census, top: int, bounds: Floats, rng: np.random.Generator) -> float:
    """Metropolis on alpha and the Beta shapes, doubled or halved within their bounds, and on
    the order of the classes. Returns log P(graphs, classes | settings)."""
    current = _log_prior(census, top)
    for step in range(3 + (top if census.ordered[0] else 0)):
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
    return current + _log_memberships(census)


@helper
def _log_memberships(census: Census) -> float:
    total = 0.0
    for node in range(len(census.of)):
        total += membership(census, node, census.of[node])
        _count_values(census, node, census.of[node], -1)
        total += _predict_values(census, node, census.of[node])
    for node in range(len(census.of)):
        _count_values(census, node, census.of[node], 1)
    return total


@helper
def _draw_block(
    census: Census, layer: int, source: int, target: int, rng: np.random.Generator
) -> None:
    a, b = _shapes(census, layer, source, target)
    if a == 0.0 or b == 0.0:
        link, gap = census.settings[3] * (a == 0.0), census.settings[3] * (b == 0.0)
    else:
        links = census.links[layer, source, target]
        link = log_gamma_draw(a + links, rng)
        gap = log_gamma_draw(b + (census.pairs[layer, source, target] - links), rng)
        both = log_sum(link, gap)
        link, gap = link - both, gap - both
    census.link[layer, source, target], census.gap[layer, source, target] = link, gap


@helper
def _draw_blocks(census: Census, top: int, rng: np.random.Generator) -> None:
    """Draw each block's link probability. Given those, the prior is a product over edges."""
    known = len(census.size_prior)
    for source in range(top):
        for target in range(top if source < known or census.size[source] else 0):
            for layer in range(len(census.links) if target < known or census.size[target] else 0):
                _draw_block(census, layer, source, target, rng)


@kernel
def move_classes(
    effort: Ints, census: Census, bounds: Floats, changes: Ints, rng: np.random.Generator
) -> tuple[int, float]:
    """Each move as often as `effort` says, in turns. They share a kernel so that their helpers are
    compiled once. Returns a bound on the labels in use and, after SETTINGS or SCORE, which
    moves nothing, the log prior."""
    top, log_prior = recount(census), 0.0
    turns = max(effort[GIBBS], effort[SPLIT_MERGE], effort[SETTINGS])
    for turn in range(turns):
        # Each move's turns are spread evenly, and end together.
        if (turn + 1) * effort[GIBBS] // turns > turn * effort[GIBBS] // turns:
            moved, top = _update_classes(census, top, rng)
            changes[GIBBS] += moved
        if (turn + 1) * effort[SPLIT_MERGE] // turns > turn * effort[SPLIT_MERGE] // turns:
            changes[SPLIT_MERGE] += _split_or_merge(census, top, rng)
            top = recount(census)
        if (turn + 1) * effort[SETTINGS] // turns > turn * effort[SETTINGS] // turns:
            log_prior = _update_settings(census, top, bounds, rng)
    if effort[SCORE]:
        log_prior = _log_prior(census, top) + _log_memberships(census)
    if effort[BLOCKS]:
        _draw_blocks(census, top, rng)
    return top, log_prior
