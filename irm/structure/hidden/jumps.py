"""The birth and death of a hidden cause, as a reversible jump.

A birth climbs from two effects to the best graph near them, in which the hidden cause stands for
the edges among its neighbours (Elidan and others 2000). A death puts the best edges back. Each then
flips a few edges at random, so that it can be undone by the other (Hubin and Storvik 2018). The
hidden column is drawn from about its posterior, so the ratio is nearly that with it summed out.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED
from irm.structure.hidden.completion import LOOSENESS
from irm.structure.hidden.guide import Guide, climb, dissolve
from irm.structure.hidden.sites import Site, grown
from irm.structure.hidden.space import HiddenSpace
from irm.structure.priors.rules import cycle_in
from irm.structure.sampler.state import GraphState

#: About how many edges a proposal flips: it is one of these, at random.
_FLIPS = (0.3, 3.0)
#: A jump that the guide puts this many nats behind is weighed ever more seldom.
_BENEFIT = 6.0


@dataclass(frozen=True, eq=False)
class Noise:
    """What a birth and its death share besides the two graphs."""

    flips: float
    wide: bool

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Noise":
        return cls(_FLIPS[rng.integers(len(_FLIPS))], bool(rng.integers(2)))

    def own(self, size: int) -> Floats:
        """The chance that each edge of the hidden cause flips."""
        chances = np.zeros((size, size))
        chances[-1, :-1] = chances[:-1, -1] = min(self.flips / (2 * size), 0.25)
        return chances

    def around(self, edge: Bools, best: Bools) -> Floats:
        """The same for the other edges into its neighbours in `edge`."""
        neighbours = edge[-1] | edge[:, -1]
        near = neighbours | best[:, neighbours].any(axis=1)
        chance = min(self.flips / (near.sum() * neighbours.sum() + 1), 0.3)
        chances = np.outer(np.where(near, chance, chance / len(edge)), neighbours)
        chances[-1] = chances[np.diag_indices(len(edge))] = 0
        return chances


def _flipped(edge: Bools, chances: Floats, rng: np.random.Generator) -> Bools:
    return edge ^ (rng.random(edge.shape) < chances)


def _log_flips(one: Bools, other: Bools, chances: Floats) -> float:
    free = chances > 0
    return float(np.log(np.where(one != other, chances, 1 - chances)[free]).sum())


def dissolved(guide: Guide, edge: Bools, pair: tuple[int, int]) -> Bools:
    """With edges in the hidden cause's place, beginning with one from the pair's first."""
    plain, others = edge.copy(), np.setdiff1d(np.flatnonzero(edge[-1]), pair)
    dissolve(guide, plain, np.append(pair, others))
    return plain


def is_lawful(space: HiddenSpace, edge: Bools) -> bool:
    problem = space.problem(len(edge) - space.base.nodes)
    if (problem.rule == np.where(edge, FORBIDDEN, REQUIRED)).any():
        return False
    if edge.sum(axis=0).max() > problem.max_parents or space.log_prior(edge) == -math.inf:
        return False
    return not cycle_in(edge)


def gain_of(guide: Guide, edge: Bools) -> float:
    return max(climb(guide, edge, np.zeros(0, np.int64), 0)[0], IMPOSSIBLE)


def _log_proposals(
    site: Site,
    guide: Guide,
    label: int,
    pair: tuple[int, int],
    noise: Noise,
    edge: Bools,
    best: Bools,
) -> float:
    """log q(death) - log q(birth), but for the column. `best` is where the birth's climb ends."""
    seeds, (labels, chances), effects = site.seeds(guide), site.labels, int(edge[-1].sum())
    birth = np.log(seeds[pair] / seeds.sum()) + np.log(chances[labels == label][0])
    birth += _log_flips(edge, best, noise.own(len(edge)) + noise.around(edge, best))
    plain = dissolved(guide, edge, pair)
    death = _log_flips(guide.plain, plain, noise.around(edge, plain))
    gain = gain_of(guide, edge)
    screening = min(_BENEFIT - gain, 0) - min(_BENEFIT + gain, 0)
    return float(death - math.log(effects * (effects - 1)) + screening - birth)


def birth(site: Site, rng: np.random.Generator) -> GraphState:
    """The chain's next state. The site is that of a new hidden cause."""
    noise, label = Noise.draw(rng), int(rng.choice(site.labels[0], p=site.labels[1]))
    guide = site.guide(site.edge, label)
    if not (seeds := site.seeds(guide)).any():
        return site.state
    pair = divmod(int(rng.choice(seeds.size, p=seeds.ravel() / seeds.sum())), len(seeds))
    best = grown(guide, pair, noise.wide)[0]
    edge = _flipped(best, noise.own(len(best)), rng)
    edge = _flipped(edge, noise.around(edge, best), rng)
    apart = np.flatnonzero(~(edge[-1] | edge[:, -1]))[:-1]
    edge[:, apart] = guide.plain[:, apart]
    if not (edge[-1, list(pair)].all() and is_lawful(site.space, edge)):
        return site.state
    if -rng.exponential() > _BENEFIT + gain_of(guide, edge):
        return site.state
    column, density = site.proposal(guide, edge).draw(int(rng.choice(3, p=LOOSENESS)), rng)
    new = site.moved(edge, rng, label, column)
    ratio = site.log_weight(new, edge, rng) - site.log_weight(site.state, edge, rng) - density
    ratio += _log_proposals(site, guide, label, pair, noise, edge, best)
    return new if -rng.exponential() < ratio else site.state


def death(site: Site, rng: np.random.Generator) -> GraphState:
    """The same, from the site of the hidden cause that is to go."""
    noise, edge, label = Noise.draw(rng), site.edge, site.label
    first, second = rng.choice(np.flatnonzero(edge[-1]), 2, replace=False).tolist()
    plain = dissolved(site.guide(edge[:-1, :-1], label), edge, (first, second))
    plain = _flipped(plain, noise.around(edge, plain), rng)[:-1, :-1]
    guide = site.guide(plain, label)
    if not is_lawful(site.space, plain) or -rng.exponential() > _BENEFIT - gain_of(guide, edge):
        return site.state
    new, density = site.moved(plain, rng), site.proposal(guide, edge).log_density(site.column, rng)
    ratio = site.log_weight(new, edge, rng) - site.log_weight(site.state, edge, rng) + density
    best = grown(guide, (first, second), noise.wide)[0]
    ratio -= _log_proposals(site, guide, label, (first, second), noise, edge, best)
    return new if -rng.exponential() < ratio else site.state


def jump(
    space: HiddenSpace, state: GraphState, cache: Ints, rng: np.random.Generator
) -> GraphState:
    """A birth or a death, with even chances."""
    recorded, nodes = space.base.nodes, len(state.graph.edge)
    born = bool(rng.integers(2))
    if not space.least <= nodes - recorded + (1 if born else -1) <= space.most:
        return state
    if state.model.prior.doubtful:
        state.model.draw_blocks(rng)
    if born:
        new = birth(Site(space, state, cache), rng)
    else:
        new = death(Site(space, state, cache, int(rng.integers(recorded, nodes))), rng)
    new.tally.add("hidden_birth" if born else "hidden_death", 1, new is not state)
    return new
