"""A variable leaves the graph, and comes back in another class with its edges summed out.

From few rows most edges are unsure, yet together they hold a variable in its class. Given the rest
of the graph, its children are independent, so they are summed exactly. Its parents are dealt one at
a time, each by its conditional odds, and the product of the normalisers weighs them (sequential
importance sampling). The old parents are replayed for the way back. A variable that stands above a
parent cannot be a child, so no cycle is ever proposed.

Two associated variables may also leave together, and come back one by one in each other's classes.
A cause and its near copy can change places in no smaller steps.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, load, spread, store
from irm.compiled.random import accept, below, choose, exponentiate
from irm.probability.restaurant import log_pull
from irm.structure.arrays import (
    FORBIDDEN,
    IMPOSSIBLE,
    REQUIRED,
    Classes,
    Families,
    Graph,
    log_sums,
    padded,
)
from irm.structure.priors.classes import membership, size_score
from irm.structure.sampler.kernels.gains import Gains, forget, gain_at, retie, score_at, slot_of
from irm.structure.sampler.kernels.graphs import associate

APART, PARENT, CHILD = range(3)
#: An edge with lower log odds is not offered, which saves its score.
_LEAST_ODDS = -8.0
#: The share of tries that are exchanges.
_PAIRS = 0.4
#: A change of class with log prior odds beyond this, either way, is not tried.
_HOPELESS = 7.0
#: While a closed class has the wrong size, each variable too many or too few costs so many nats.
_SIZE_PENALTY = 1.0
#: Such an excursion is undone if it has not ended after so many steps for each variable.
_LONGEST_EXCURSION = 8


@dataclass(frozen=True, eq=False)
class Blanket(Bundle):
    """Scratch, by variable."""

    #: As a possible child: the log weight of its edge over none, and of either over none.
    #: Both are padded to lanes.
    odds: Floats
    stakes: Floats
    #: Whether it stands above one of the parents dealt so far.
    above: Bools
    #: Whether it has been lifted, and is not yet back.
    absent: Bools
    #: How it was tied to the first and the second of the lifted variables, and a spare row.
    ties: Ints
    #: The state before an excursion.
    edge: Bools
    of: Ints


def new_blanket(nodes: int) -> Blanket:
    numbers, flags = np.zeros((4, nodes), np.int64), np.zeros((nodes + 2, nodes), bool)
    odds, stakes = np.zeros((2, padded(nodes)))
    return Blanket(odds, stakes, flags[0], flags[1], numbers[:3], flags[2:], numbers[3])


@inlined
def _cast(data: Families, classes: Classes, node: int, label: int) -> None:
    if len(data.roles):
        data.roles[node] = min(label, len(classes.size_prior))


@helper
def _lift(graph: Graph, gains: Gains, node: int, ties: Ints) -> None:
    for other in range(len(graph.degree)):
        ties[other] = PARENT * graph.edge[other, node] + CHILD * graph.edge[node, other]
        if ties[other] == PARENT:
            retie(graph, gains, other, node)
        elif ties[other] == CHILD:
            retie(graph, gains, node, other)


@inlined
def _prior_terms(
    graph: Graph, link: float, gap: float, source: int, target: int
) -> tuple[float, float]:
    """The log weights of an edge and of none. The first is -inf if the edge is not offered."""
    rule = graph.rule[source, target]
    gap = link + 100 * IMPOSSIBLE if rule == REQUIRED else gap  # worse than a broken schema
    full = graph.degree[target] == graph.parents.shape[1]
    return -np.inf if rule == FORBIDDEN or full or link - gap < _LEAST_ODDS else link, gap


@helper
def _climb(graph: Graph, blanket: Blanket, parent: int, mark: bool) -> float:
    """What is lost because the parent and its ancestors can no longer be children."""
    count, lost = 0, 0.0
    if not blanket.above[parent]:
        graph.queue[0], blanket.above[parent], count = parent, True, 1
    done = 0
    while done < count:
        current = graph.queue[done]
        done, lost = done + 1, lost + blanket.stakes[current]
        for place in range(graph.degree[current]):
            if not blanket.above[graph.parents[current, place]]:
                graph.queue[count] = graph.parents[current, place]
                blanket.above[graph.queue[count]], count = True, count + 1
    for place in range(count):
        blanket.above[graph.queue[place]] = mark
    return lost


@helper
def _deal(
    graph: Graph,
    data: Families,
    classes: Classes,
    blanket: Blanket,
    gains: Gains,
    inverse_temperature: float,
    node: int,
    ties: Ints,
    replay: bool,
    rng: np.random.Generator,
) -> float:
    """Give the lifted node parents, and return its log weight in its class. That is NaN if the
    old ties are replayed and one of them would not have been offered."""
    label = classes.of[node]
    _cast(data, classes, node, label)
    weight, others = 0.0, graph.nearest[node, : len(graph.degree) - 1]
    for other in range(len(graph.degree)):
        blanket.odds[other], blanket.above[other] = -np.inf, False
        if other == node or blanket.absent[other]:
            continue
        block = label, classes.of[other]
        link, gap = _prior_terms(graph, classes.link[block], classes.gap[block], node, other)
        if link > -np.inf:
            slot = slot_of(graph, data, gains, other, gains.eager[0])
            gain = gain_at(graph, data, gains, other, slot, node)
            blanket.odds[other] = link - gap + inverse_temperature * gain
        elif replay and ties[other] == CHILD:
            return np.nan
        weight += gap
    for start in range(0, len(graph.degree), LANES):
        store(blanket.stakes, start, log_sums(load(blanket.odds, start), spread(0.0)))
    slot, normaliser = slot_of(graph, data, gains, node, True), 1.0
    weight += inverse_temperature * score_at(graph, data, gains, node, slot)
    for other in others:
        if blanket.absent[other]:
            continue
        block = classes.of[other], label
        link, gap = _prior_terms(graph, classes.link[block], classes.gap[block], other, node)
        weight += gap + blanket.stakes[other]
        if link == -np.inf:
            if replay and ties[other] == PARENT:
                return np.nan
            continue
        odds = link - gap + inverse_temperature * gain_at(graph, data, gains, node, slot, other)
        foreseen = _climb(graph, blanket, other, False) if odds > -3.0 else 0.0
        # The weights of the edge and of none, over the greater of them.
        lesser = math.exp(-abs(odds - foreseen))
        weight, normaliser = weight + max(odds - foreseen, 0.0), normaliser * (1.0 + lesser)
        tied = 1.0 if odds > foreseen else lesser
        if ties[other] == PARENT if replay else rng.random() * (1.0 + lesser) < tied:
            retie(graph, gains, other, node)
            slot = slot_of(graph, data, gains, node, True)
            weight += foreseen - _climb(graph, blanket, other, True)
    return weight + math.log(normaliser)


@helper
def _settle(
    graph: Graph,
    gains: Gains,
    blanket: Blanket,
    node: int,
    ties: Ints,
    anew: bool,
    rng: np.random.Generator,
) -> None:
    """Draw the children that go with the dealt parents, or else bring back the old edges."""
    for other in range(len(graph.degree)):
        is_child = ties[other] == CHILD
        if anew:
            is_free = other != node and not blanket.above[other] and blanket.odds[other] > -np.inf
            is_child = is_free and rng.standard_exponential() < blanket.stakes[other]
        elif ties[other] == PARENT:
            retie(graph, gains, other, node)
        if is_child:
            retie(graph, gains, node, other)


@helper
def _orphan(graph: Graph, gains: Gains, node: int) -> None:
    while graph.degree[node]:
        retie(graph, gains, graph.parents[node, 0], node)


@inlined
def _soft_size(classes: Classes, label: int, size: int) -> float:
    """A closed class's prior is IMPOSSIBLE for each variable too many or too few."""
    score = size_score(classes, label, size)
    return score if score > IMPOSSIBLE / 2 else -_SIZE_PENALTY * score / IMPOSSIBLE


@helper
def _is_lawful(classes: Classes) -> bool:
    total = 0.0
    for label in range(len(classes.size_prior)):
        total += classes.size_prior[label, classes.size[label]]
    return total > IMPOSSIBLE / 2


@helper
def _propose_class(
    classes: Classes, node: int, top: int, rng: np.random.Generator
) -> tuple[int, float]:
    """Another class by its prior, and the log of the prior ratio over the proposal ratio. No class
    opens or empties. Returns the node's own class if there is no other."""
    old, weights, known = classes.of[node], classes.weights, len(classes.size_prior)
    if old >= known and classes.size[old] == 1:
        return old, 0.0
    for label in range(top):
        size = classes.size[label] - (label == old)
        weights[label] = membership(classes, node, label) if label < known or size else -np.inf
        if label < known:
            weights[label] += _soft_size(classes, label, size + 1) - _soft_size(
                classes, label, size
            )
        elif size:
            weights[label] += log_pull(size)
    exponentiate(weights, top)
    own, weights[old], rest = weights[old], 0.0, 0.0
    for label in range(top):
        rest += weights[label]
    # A class that is known for sure is not worth trying to leave.
    if rest < math.exp(-_HOPELESS) * own:
        return old, 0.0
    new = choose(weights, top, rng)
    back = rest - weights[new] + own
    return (
        (new, math.log(rest / back))
        if back >= math.exp(-_HOPELESS) * weights[new] or own == 0.0
        else (old, 0.0)
    )


@helper
def _reinsert(
    graph: Graph,
    data: Families,
    classes: Classes,
    blanket: Blanket,
    gains: Gains,
    inverse_temperature: float,
    top: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    first = second = below(len(graph.degree), rng)
    if len(graph.degree) > 1 and rng.random() < _PAIRS:
        second = graph.nearest[first, associate(graph, rng)]
        label, own = classes.of[second], classes.of[first]
        gain = membership(classes, first, label) - membership(classes, first, own)
        gain += membership(classes, second, own) - membership(classes, second, label)
    else:
        label, gain = _propose_class(classes, first, top, rng)
    if label == classes.of[first] or (first != second and abs(gain) > _HOPELESS):
        return
    nodes, old, new = (first, second), (classes.of[first], label), (label, classes.of[first])
    count = 1 + (first != second)
    # The old state is taken apart, first to last, and then the new one is built, last to first.
    for step in range(2 * count):
        replay = step < count
        place = step if replay else 2 * count - 1 - step
        node, ties = nodes[place], blanket.ties[place]
        if replay:
            _lift(graph, gains, node, ties)
        else:
            classes.of[node] = new[place]
        if not np.isnan(gain):
            weight = _deal(
                graph, data, classes, blanket, gains, inverse_temperature, node, ties, replay, rng
            )
            gain += -weight if replay else weight
        blanket.absent[node] = replay
        if replay:
            _orphan(graph, gains, node)
        elif not np.isnan(gain) and (place > 0 or accept(min(gain, 0.0), rng)):
            _settle(graph, gains, blanket, node, ties, True, rng)
        else:
            gain = np.nan
    counts[0] += 1
    if np.isnan(gain):
        for place in range(count):
            _lift(graph, gains, nodes[place], blanket.ties[2])
            classes.of[nodes[place]] = old[place]
            _cast(data, classes, nodes[place], old[place])
        for place in range(count - 1, -1, -1):
            _settle(graph, gains, blanket, nodes[place], blanket.ties[place], False, rng)
    else:
        counts[1] += 1
        classes.size[old[0]] -= count == 1
        classes.size[label] += count == 1


@helper
def _remember(graph: Graph, classes: Classes, blanket: Blanket) -> None:
    for source in range(len(graph.degree)):
        blanket.of[source] = classes.of[source]
        for target in range(len(graph.degree)):
            blanket.edge[source, target] = graph.edge[source, target]


@helper
def _go_back(
    graph: Graph, data: Families, classes: Classes, blanket: Blanket, gains: Gains
) -> None:
    for node in range(len(graph.degree)):
        classes.size[classes.of[node]] -= 1
        classes.of[node] = blanket.of[node]
        classes.size[classes.of[node]] += 1
        _cast(data, classes, node, classes.of[node])
        _orphan(graph, gains, node)
        for source in range(len(graph.degree)):
            if blanket.edge[source, node]:
                retie(graph, gains, source, node)


@helper
def reinsert(
    graph: Graph,
    data: Families,
    classes: Classes,
    blanket: Blanket,
    gains: Gains,
    inverse_temperature: float,
    tries: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """So many tries, on random variables.

    With closed classes no variable can move alone. So a try may break their sizes at a price, and
    goes on until they hold again. The chain that is seen only at lawful states is still reversible.
    """
    nodes, top, closed = len(graph.degree), len(classes.size_prior), False
    for label in range(top):
        closed |= min(classes.size_prior[label, 0], classes.size_prior[label, 1]) < IMPOSSIBLE / 2
    for label in range(top, len(classes.size)):
        top = label + 1 if classes.size[label] else top
    if tries:
        forget(graph, gains, 4 * tries >= nodes)
    stale, changes = False, -1
    for _ in range(tries):
        returns = closed and _is_lawful(classes)
        if returns and changes != counts[1]:
            _remember(graph, classes, blanket)
            changes = counts[1]
        for _step in range(_LONGEST_EXCURSION * nodes):
            _reinsert(graph, data, classes, blanket, gains, inverse_temperature, top, counts, rng)
            stale = returns and not _is_lawful(classes)
            if not stale:
                break
        if stale:
            _go_back(graph, data, classes, blanket, gains)
