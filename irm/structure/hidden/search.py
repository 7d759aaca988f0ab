"""Hidden causes for a chain to start with. Nothing here needs to leave the posterior invariant.

With many rows, a jump seldom proposes just the edges that its reverse would need. So a start makes
every promising birth and death, and keeps those whose estimated Bayes factor is above 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from irm.arrays import Bools, Ints
from irm.structure.arrays import FREE
from irm.structure.hidden.completion import CLOSEST
from irm.structure.hidden.guide import PRICE, ROWS, Guide, climb
from irm.structure.hidden.jumps import dissolved, gain_of, is_lawful
from irm.structure.hidden.sites import PASSES, Site, grown, grown_both_ways
from irm.structure.hidden.space import HiddenSpace
from irm.structure.likelihoods.base import Pause
from irm.structure.sampler.state import GraphState

#: Passes over all the seeds. Between two, the chain's own moves settle the graph.
_PASSES = 8
#: One weak edge of a draw can spoil a birth, so a promising one is tried on so many draws.
_PATIENCE = 3
#: A pass tries the pairs whose seed has at least this weight, up to so many for each variable.
_LEAST_SEED, _SEEDS_EACH = 0.4, 2
#: Under the ordered prior, a new class tries so many places.
_PLACES = 32
#: A Bayes factor is estimated from so many columns, or from two that put it beyond this.
_COLUMNS, CLEAR = 4, 12.0


@dataclass(frozen=True, eq=False)
class HiddenSearch:
    space: HiddenSpace
    cache: Ints
    #: Some sweeps with the hidden causes that the state has.
    settle: Callable[[GraphState], None]
    rng: np.random.Generator
    pause: Pause

    def run(self, state: GraphState) -> GraphState:
        state = self._found(state)
        while (site := Site(self.space, state, self.cache)).count < self.space.least:
            state = self._forced(site)
        return state

    def _found(self, state: GraphState, hopeful: bool = True) -> GraphState:
        """If `hopeful`, a birth is credited with what it may yet gain."""
        idle, refuted = 0, np.zeros((self.space.base.nodes + self.space.most,) * 2, bool)
        for _ in range(_PASSES):
            before = state
            state, promising = self._births(self._revisions(state), hopeful, refuted)
            idle = idle + 1 if state is before else 0
            if idle >= (_PATIENCE if promising else 1):
                break
            self.settle(state)
        return state

    def _weighed(
        self, site: Site, guide: Guide, edge: Bools, around: Bools, rival: float
    ) -> tuple[float, GraphState]:
        """The log joint with the hidden cause summed out, by importance sampling; and a state."""
        proposal, weights, labels = site.proposal(guide, edge), list[float](), site.labels[0]
        while len(weights) < (2 if abs(max(weights, default=0) - rival) > CLEAR else _COLUMNS):
            column, density = proposal.draw(CLOSEST, self.rng)
            state = site.moved(edge, self.rng, labels[-1], column)
            classes = self._best_class(state)
            weights.append(site.log_weight(state, around, self.rng) - density + classes)
        bias = self.space.completion.shortfall(edge, guide.settings[ROWS])
        return float(logsumexp(weights)) - math.log(len(weights)) + bias, state

    def _best_class(self, state: GraphState) -> float:
        """Put the last node there. Returns what the other classes add to its log prior."""
        census, scores = state.model.census, []
        if state.model.prior.ordered:  # its own class needs a place between its causes and effects
            places, own = np.linspace(0, 1, _PLACES), census.of[-1]
            for census.position[own] in places:
                scores.append(state.model.score(self.rng))
            census.position[own], scores = places[np.argmax(scores)], []
        labels = np.union1d(census.of, np.arange(state.model.prior.known))
        for census.of[-1] in labels:
            scores.append(state.model.score(self.rng))
        census.of[-1] = labels[np.argmax(scores)]
        return float(logsumexp(scores) - max(scores))

    def _births(self, state: GraphState, hopeful: bool, refuted: Bools) -> tuple[GraphState, bool]:
        """The next state, and whether the guide saw a gain anywhere. A pair that fails by more than
        a weak edge could explain is `refuted`, until a cause is born beside it."""
        site, promising = Site(self.space, state, self.cache), False
        if site.count == self.space.most:
            return state, promising
        seeds = site.seeds(guide := site.guide(site.edge, site.labels[0][-1]))
        seeds, tried = np.triu(np.maximum(seeds, seeds.T)), dict[bytes, bool]()
        pairs = np.argwhere(seeds >= _LEAST_SEED)
        pairs = pairs[np.argsort(-abs(guide.covariance[*pairs.T]))][: _SEEDS_EACH * len(seeds)]
        covered = np.zeros(seeds.shape, bool)
        # Where three neighbours can tell, it is by what correlations do not show.
        least = guide.settings[PRICE] * (0.2 if self.space.star > 3 else -0.5)
        for one, other in pairs.tolist():
            self.pause()
            if covered[one, other] or refuted[one, other] or site.count == self.space.most:
                continue
            found = grown_both_ways(guide, (one, other))
            if self.space.base.likelihood.score_equivalent and (
                turned := _inward(guide, one, other)
            ):
                found.append(grown(turned, (one, other), False))
            promising |= max(gain for _, gain in found) > guide.settings[PRICE] / 2
            edge, gain = self._best(found, least)
            if gain < least or (key := edge.tobytes()) in tried:
                refuted[one, other] = gain >= least and tried[key]
                continue
            # The climb also prunes the weak edges that any draw has, which plain edges could too.
            gain = min(gain, self._plainest(site, edge, site.labels[0][-1])[0])
            refuted[one, other] = tried[key] = gain < least - guide.settings[PRICE] / 2
            if gain < least:
                continue
            rival = site.log_weight(site.state, edge, self.rng)
            weight, new = self._weighed(site, guide, edge, edge, rival)
            weight += hopeful * self.space.completion.hope(site.state, new, gain)
            refuted[one, other] = tried[key] = weight < rival - CLEAR
            if weight > rival:
                near = np.flatnonzero((edge[-1] | edge[:, -1])[: len(seeds)])
                covered[np.ix_(near, near)], refuted[near], refuted[:, near] = True, False, False
                site = Site(self.space, new, self.cache)
                if site.count < self.space.most:
                    guide = site.guide(site.edge, site.labels[0][-1])
        return site.state, promising

    def _best(
        self, found: list[tuple[Bools, float]], least: float = -math.inf
    ) -> tuple[Bools, float]:
        """The lawful graph that gains the most, if any gains so much."""
        for edge, gain in sorted(found, key=lambda each: -each[1]):
            if gain >= least and is_lawful(self.space, edge):
                return edge, gain
        return edge, -math.inf

    def _plainest(
        self, site: Site, edge: Bools, label: int
    ) -> tuple[float, Guide, tuple[int, int]]:
        """The hidden cause's gain over the best edges in its place; their guide; two effects."""
        effects, rivals = np.flatnonzero(edge[-1]).tolist(), []
        for pair in (effects[0], effects[-1]), (effects[-1], effects[0]):
            plain = dissolved(site.guide(edge[:-1, :-1], label), edge, pair)
            guide = site.guide(plain[:-1, :-1], label)
            rivals.append((gain_of(guide, edge), guide, pair))
        return min(rivals, key=lambda rival: rival[0])

    def _revisions(self, state: GraphState) -> GraphState:
        """Each hidden cause in turn gets the best edges near its own, or else goes."""
        for node in range(len(state.graph.edge) - 1, self.space.base.nodes - 1, -1):
            self.pause()
            site = Site(self.space, state, self.cache, node)
            edge = site.edge
            gain, guide, pair = self._plainest(site, edge, site.label)
            plain = guide.plain[:-1, :-1].copy()
            near = edge.copy()
            found = [(near, climb(guide, near, np.zeros(0, np.int64), PASSES)[0])]
            found += grown_both_ways(guide, pair)
            better, reached = self._best(found)
            improves = reached > gain + guide.settings[PRICE] / 2
            may_go = site.count >= self.space.least and is_lawful(self.space, plain)
            if not improves and not (may_go and gain < 4 * CLEAR):
                continue
            around = edge | better
            best = self._weighed(site, guide, edge, around, math.inf)[0] + 2, state
            if improves:
                weight, new = self._weighed(site, guide, better, around, best[0])
                best = max(best, (weight + (reached - gain) / 2, new), key=_first)
            if may_go:
                without = site.moved(plain, self.rng)
                best = max(best, (site.log_weight(without, around, self.rng), without), key=_first)
            state = best[1]
        return state

    def _forced(self, site: Site) -> GraphState:
        """One that a schema demands: the best that the guide finds, or else one over any pair."""
        guide = site.guide(site.edge, site.labels[0][-1])
        seeds = site.seeds(guide) + abs(guide.covariance[:-1, :-1])
        pair = divmod(int(np.triu(seeds, 1).argmax()), len(seeds))
        edge = grown(guide, pair, True)[0]
        if not is_lawful(self.space, edge):
            edge = guide.plain.copy()
            edge[-1, list(pair)] = True
        return self._weighed(site, guide, edge, edge, math.inf)[1]


def _inward(guide: Guide, *pair: int) -> Guide | None:
    """For an equivalent graph in which more edges point at the pair, as a path needs, if any."""
    plain = guide.plain.copy()
    for node in pair:
        for effect in np.setdiff1d(np.flatnonzero(plain[node]), pair):
            is_free = guide.rule[node, effect] == guide.rule[effect, node] == FREE
            if is_free and (plain[:, node] != plain[:, effect]).sum() == 1:
                plain[node, effect], plain[effect, node] = False, True
    return replace(guide, plain=plain) if (plain != guide.plain).any() else None


def _first(pair: tuple[float, GraphState]) -> float:
    return pair[0]
