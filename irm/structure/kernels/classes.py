"""Moves on the classes given the graph, with the block probabilities integrated out."""

import math

import numpy as np

from irm.compiled.jit import helper
from irm.compiled.random import accept, below, choose, exponentiate, log_gamma_draw, log_sum
from irm.structure.kernels.arrays import Classes, Floats, Graph, log_rising


@helper
def size_score(classes: Classes, label: int, size: int) -> float:
    if label < len(classes.size_prior):
        return classes.size_prior[label, size]
    return math.log(classes.settings[0]) + math.lgamma(size) if size else 0.0


@helper
def membership(classes: Classes, node: int, label: int) -> float:
    return classes.affinity[node, min(label, len(classes.size_prior))]


@helper
def _shapes(classes: Classes, source: int, target: int) -> tuple[float, float]:
    """A block's Beta prior. A first shape of 0 forbids links, and a second of 0 demands them."""
    a, b = classes.settings[1], classes.settings[2]
    if max(source, target) < len(classes.size_prior):
        return a + classes.extra[0, source, target], b + classes.extra[1, source, target]
    if classes.ordered and classes.position[source] >= classes.position[target]:
        return 0.0, b
    return a, b


@helper
def _predict(
    classes: Classes, source: int, target: int, links: int, pairs: int, new: int, more: int
) -> float:
    """log P(`new` links in `more` pairs | so many links in so many pairs) in one block."""
    a, b = _shapes(classes, source, target)
    if a == 0.0 or b == 0.0:
        return classes.settings[3] * (new if a == 0.0 else more - new)
    a, b = a + links, b + (pairs - links)
    return log_rising(a, new) + log_rising(b, more - new) - log_rising(a + b, more)


@helper
def _recount(graph: Graph, classes: Classes) -> int:
    """Fill the sizes and links, and return a bound on the labels in use."""
    top = len(classes.size_prior)
    for label in range(len(classes.size)):
        classes.size[label] = 0
        for other in range(len(classes.size)):
            classes.links[label, other] = 0
    for node in range(len(graph.degree)):
        label = classes.of[node]
        top = max(top, label + 1)
        classes.size[label] += 1
        for place in range(graph.degree[node]):
            classes.links[classes.of[graph.parents[node, place]], label] += 1
    return top


@helper
def _tally(graph: Graph, classes: Classes, node: int, top: int) -> None:
    """The node's links with each class. A node without a class counts for nothing."""
    for label in range(top):
        classes.tally[0, label], classes.tally[1, label] = 0, 0
    for other in range(len(graph.degree)):
        if classes.of[other] >= 0:
            classes.tally[0, classes.of[other]] += graph.edge[node, other]
            classes.tally[1, classes.of[other]] += graph.edge[other, node]


@helper
def _shift(classes: Classes, node: int, label: int, step: int, top: int) -> None:
    """Put the tallied node into a class (step 1) or take it out (step -1)."""
    for other in range(top):
        classes.links[label, other] += step * classes.tally[0, other]
        classes.links[other, label] += step * classes.tally[1, other]
    classes.size[label] += step
    classes.of[node] = label if step > 0 else -1


@helper
def _gain(classes: Classes, node: int, label: int, top: int) -> float:
    """What putting the tallied node into this class adds to the log prior."""
    size = classes.size[label]
    total = membership(classes, node, label) + size_score(classes, label, size + 1)
    total -= size_score(classes, label, size)
    for other in range(top):
        count = classes.size[other]
        if count == 0:
            continue
        out, into = classes.tally[0, other], classes.tally[1, other]
        links, back = classes.links[label, other], classes.links[other, label]
        if other == label:
            total += _predict(classes, label, label, links, size * (size - 1), out + into, 2 * size)
        else:
            total += _predict(classes, label, other, links, size * count, out, count)
            total += _predict(classes, other, label, back, size * count, into, count)
    return total


@helper
def _spare_label(classes: Classes, rng: np.random.Generator) -> int:
    label = len(classes.size_prior)
    while classes.size[label] > 0:
        label += 1
    classes.position[label] = rng.random()
    return label


@helper
def update_classes(graph: Graph, classes: Classes, rng: np.random.Generator) -> None:
    """Gibbs on each variable's class (Neal 2000, algorithm 8 with one spare class)."""
    known, top = len(classes.size_prior), _recount(graph, classes)
    weights = classes.weights
    for node in range(len(graph.degree)):
        old = spare = classes.of[node]
        if classes.can_open and (old < known or classes.size[old] > 1):
            spare = _spare_label(classes, rng)
            top = max(top, spare + 1)
        _tally(graph, classes, node, top)
        _shift(classes, node, old, -1, top)
        for label in range(top):
            offered = label < known or label == spare or classes.size[label] > 0
            weights[label] = _gain(classes, node, label, top) if offered else -np.inf
        exponentiate(weights, top)
        _shift(classes, node, choose(weights, top, rng), 1, top)


@helper
def split_or_merge(graph: Graph, classes: Classes, rng: np.random.Generator) -> None:
    """One sequentially allocated split or merge (Dahl 2003), among classes not the schema's."""
    nodes, top = len(graph.degree), _recount(graph, classes)
    one, other = below(nodes, rng), below(nodes, rng)
    kept, second = classes.of[one], classes.of[other]
    if one == other or min(kept, second) < len(classes.size_prior):
        return
    members, split = classes.members[0], classes.members[1]
    members[0], members[1], count = one, other, 2
    for node in range(nodes):
        split[node] = classes.of[node]
        if node != one and node != other and (split[node] == kept or split[node] == second):
            place = 2 + below(count - 1, rng)
            members[count] = members[place]
            members[place] = node
            count += 1
    splitting = kept == second
    if splitting:
        split[other] = second = _spare_label(classes, rng)
        top = max(top, second + 1)

    # Seat the members twice: all together, and then apart.
    log_ratio = 0.0
    for apart in range(2):
        for node in members[:count]:
            _tally(graph, classes, node, top)
            _shift(classes, node, classes.of[node], -1, top)
        for place in range(count):
            node = members[place]
            _tally(graph, classes, node, top)
            gain = _gain(classes, node, second if apart and place == 1 else kept, top)
            if apart and place > 1:
                rival = _gain(classes, node, second, top)
                either = log_sum(gain, rival)
                if splitting:
                    split[node] = kept if accept(gain - either, rng) else second
                gain = either
            log_ratio += gain if apart else -gain
            _shift(classes, node, split[node] if apart else kept, 1, top)
    if accept(log_ratio if splitting else -log_ratio, rng) != splitting:
        for node in members[:count]:
            classes.of[node] = kept


@helper
def _log_prior(classes: Classes, top: int) -> float:
    total = 0.0
    for label in range(top):
        size = classes.size[label]
        total += size_score(classes, label, size)
        for other in range(top if size else 0):
            pairs = size * (classes.size[other] - (other == label))
            total += _predict(classes, label, other, 0, 0, classes.links[label, other], pairs)
    if classes.can_open and len(classes.size_prior) == 0:
        total -= log_rising(classes.settings[0], len(classes.of))
    return total


@helper
def update_settings(
    graph: Graph, classes: Classes, bounds: Floats, rng: np.random.Generator
) -> float:
    """Metropolis on alpha and the Beta shapes, doubled or halved within their bounds, and on
    the order of the classes. Returns log P(graph, classes | settings)."""
    top = _recount(graph, classes)
    current = _log_prior(classes, top)
    for step in range(3 + (top if classes.ordered else 0)):
        if step < 3:
            values, place = classes.settings, step
            proposed = values[place] * (2.0 if rng.random() < 0.5 else 0.5)
            if not bounds[step, 0] <= proposed <= bounds[step, 1]:
                continue
        else:
            values, place, proposed = classes.position, step - 3, rng.random()
        old, values[place] = values[place], proposed
        score = _log_prior(classes, top)
        if accept(score - current, rng):
            current = score
        else:
            values[place] = old
    for node in range(len(classes.of)):
        current += membership(classes, node, classes.of[node])
    return current


@helper
def draw_blocks(graph: Graph, classes: Classes, rng: np.random.Generator) -> None:
    """Draw each block's link probability. Given those, the prior is a product over edges."""
    known, top = len(classes.size_prior), _recount(graph, classes)
    for source in range(top):
        for target in range(top):
            rows, columns = classes.size[source], classes.size[target]
            if (source >= known and rows == 0) or (target >= known and columns == 0):
                continue
            a, b = _shapes(classes, source, target)
            if a == 0.0 or b == 0.0:
                link, gap = classes.settings[3] * (a == 0.0), classes.settings[3] * (b == 0.0)
            else:
                links, pairs = classes.links[source, target], rows * (columns - (source == target))
                link = log_gamma_draw(a + links, rng)
                gap = log_gamma_draw(b + (pairs - links), rng)
                both = log_sum(link, gap)
                link, gap = link - both, gap - both
            classes.link[source, target], classes.gap[source, target] = link, gap
