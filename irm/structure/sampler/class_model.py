"""One chain's classes and block probabilities, shared by any number of graphs."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.special import gammaln

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.probability.beta_binomial import log_marginal, new_memo
from irm.structure.arrays import IMPOSSIBLE, REQUIRED, Classes, padded
from irm.structure.priors import schema_mixture
from irm.structure.priors.classes import (
    BLOCKS,
    GIBBS,
    SCORE,
    SETTINGS,
    SPLIT_MERGE,
    Census,
    move_classes,
)
from irm.structure.priors.graph_prior import Doubtful, GraphPrior, doublings
from irm.structure.sampler.members import Member, jump_together
from irm.structure.sampler.rates import Rates

#: How often a round makes each move. Split-merge is dear, and adds little to Gibbs at these sizes.
EFFORT = {GIBBS: 8, SPLIT_MERGE: 1, SETTINGS: 16}


def random_classes(prior: GraphPrior, rng: np.random.Generator) -> Draw:
    """The class model's part of a snapshot."""
    nodes = len(prior.affinity)
    if prior.known:
        of = np.argmax(prior.affinity[:, :-1] + rng.gumbel(size=(nodes, prior.known)), axis=1)
    else:
        of = rng.integers(min(nodes, 3), size=nodes)
    return {
        "of": of,
        "position": rng.random(prior.known + (nodes + 1) * prior.can_open),
        "settings": np.array([grid[len(grid) // 2] for grid in map(doublings, prior.bounds)]),
    }


class ClassModel:
    """Each graph's round makes its moves within `lending`, and then calls `move`."""

    def __init__(self, prior: GraphPrior, snapshot: Draw) -> None:
        self.prior = prior
        self.members: list[Member] = []
        #: log P(graphs, classes | settings), after `move`.
        self.log_prior = 0.0
        #: By `schema_mixture.KINDS`, the share of a learned schema's statements that are wrong.
        self.doubts = np.zeros(len(schema_mixture.KINDS))
        #: By variable and class: `affinity`, with the attributes under drawn distributions.
        self.affinity = prior.affinity
        self.rates = None if prior.rates is None else Rates(prior.rates, prior.known)
        self._rounds_left, self._jumps, self._rested = 0, False, False
        self.moves = {"class": GIBBS} if prior.sorts else {}
        self.moves |= {"split_merge": SPLIT_MERGE} if prior.can_open else {}
        #: Without a schema the classes mix more slowly than the edges, and their moves are cheap.
        self.effort = dict.fromkeys(EFFORT, 1) if prior.known else EFFORT
        of, labels, layers = snapshot["of"], len(snapshot["position"]), len(prior.extra)
        first, incidence = prior.placements.incidence
        link, gap = np.zeros((2, layers, labels, labels))
        link[:, 0, 0] = gap[:, 0, 0] = np.log(0.5)
        self.census = Census(
            can_open=np.array([prior.can_open]),
            ordered=np.array([prior.ordered]),
            of=of.astype(np.int64),
            size=np.bincount(of, minlength=labels),
            settings=np.append(snapshot["settings"], IMPOSSIBLE),
            size_prior=prior.size_prior.copy(),
            affinity=prior.affinity.copy(),
            position=snapshot["position"].copy(),
            extra_links=prior.extra[:, 0].copy(),
            extra_gaps=prior.extra[:, 1].copy(),
            edge=np.zeros(prior.placements.starts[-1], dtype=bool),
            first=first,
            incidence=incidence,
            link=link,
            gap=gap,
            links=np.zeros((layers, labels, labels), np.int64),
            pairs=np.zeros((layers, labels, labels), np.int64),
            tally=np.zeros((2 * layers, labels, 2), np.int64),
            values=np.ascontiguousarray(prior.attributes.codes, np.int64),
            value_shapes=(shapes := self._with_totals(prior.attribute_shapes).copy()),
            value_counts=np.zeros((labels, shapes.shape[1]), np.int64),
            weights=np.zeros(labels),
            offered=np.zeros(labels + 1, np.int64),
            gains=np.zeros(padded(labels)),
            urns=np.zeros((4, padded(1))),
            members=np.zeros((2, len(of) + 1), np.int64),
            memo=new_memo(),
        )

    def snapshot(self) -> Draw:
        return {
            "of": self.census.of.copy(),
            "position": self.census.position.copy(),
            "settings": self.census.settings[:3].copy(),
        }

    def record(self) -> Draw:
        return {
            "classes": np.count_nonzero(self.census.size),
            "of": self.census.of.astype(np.int16),
            "settings": self.census.settings[:3].copy(),
        } | ({"doubt": self.doubts.copy()} if self.prior.doubtful else {})

    def join(self, member: Member) -> Classes:
        """Count the next graph from now on. Returns the prior as its moves see it."""
        self.members.append(member)
        # A reinsertion moves one variable in one graph, which these may not allow.
        tied = (member.graph.rule == REQUIRED).any() or not self.prior.extra[:, 1].all()
        self._jumps |= self.prior.binding and (tied or self.prior.placements.appearances.max() > 1)
        return member.open_view(self.prior, self.census)

    @contextmanager
    def lending(self, system: int, rng: np.random.Generator) -> Iterator[None]:
        """Within it the prior is a product over edges, and the graph's moves may change classes."""
        member = self.members[system]
        if not self._rounds_left:
            self.draw_blocks(rng)
        if self.rates:
            self.rates.brief(member, self.census.of)
        member.borrow(self.prior, self.census, self.affinity, rng)
        try:
            yield
        finally:
            member.give_back(self.census)

    def draw_blocks(self, rng: np.random.Generator) -> None:
        """Draw all that the class moves integrate out. It serves one round of each graph."""
        self._rounds_left = len(self.members)
        if self.prior.flat:
            return
        self._read_graphs()
        if self.prior.doubtful and not self._rested:
            self._draw_doubts(self.prior.doubtful, rng)
        top = self._apply({BLOCKS: 1}, rng)[0]
        self.affinity = self.census.affinity
        if self.prior.attributes.names:
            rows = np.minimum(np.arange(top), self.prior.known)
            self.affinity = self.affinity[:, rows] + self._draw_attributes(top, rng)
        if self._jumps:
            if self.rates:
                for member in self.members:
                    self.rates.brief(member, self.census.of)
            jump_together(self.members, self.census, self.affinity, rng)

    def move(self, rng: np.random.Generator, tally: Tally, rest: bool = False) -> None:
        """The moves on classes, once for as many calls as there are graphs. With `rest` they are
        left out, `log_prior` goes stale, and the doubts stay as drawn for the next round."""
        self._rounds_left, self._rested = self._rounds_left - 1, rest
        if not (self._rounds_left or rest):
            self.move_now(rng, tally)

    def move_now(self, rng: np.random.Generator, tally: Tally) -> None:
        if self.prior.flat:
            return
        self._read_graphs()
        tilt, effort = 0.0, {move: self.effort[move] for move in (*self.moves.values(), SETTINGS)}
        if self.rates:
            moved, tilt = self.rates.move_classes(self.members, self.census, rng)
            tally.add("class", len(self.census.of), moved)
            effort[GIBBS] = 0
        _, log_prior, changes = self._apply(effort, rng)
        self.log_prior = tilt + log_prior
        for name, move in self.moves.items():
            tally.add(
                name, effort[move] * (len(self.census.of) if move == GIBBS else 1), changes[move]
            )

    def score(self, rng: np.random.Generator) -> float:
        """`log_prior` as things stand, given the drawn doubts."""
        if self.prior.flat:
            return 0.0
        self._read_graphs()
        rates, of = self.rates, self.census.of
        tilt = rates.tilt(rates.values(self.members, of), of) if rates else 0.0
        return tilt + self._apply({SCORE: 1}, rng)[1]

    def take_doubts(self, other: "ClassModel") -> None:
        """From a model that differs only in its hidden variables."""
        if (said := self.prior.doubtful) and other.doubts.any():
            ours, theirs = self.census, other.census
            ours.affinity[:] = self.prior.affinity
            ours.affinity[:] += schema_mixture.tempered(said.recalled, other.doubts[0])
            holds = np.array_equal(theirs.size_prior, other.prior.size_prior)
            ours.size_prior[:] = self.prior.size_prior if holds else said.plain_sizes
            ours.extra_links[:], ours.extra_gaps[:] = theirs.extra_links, theirs.extra_gaps
            ours.value_shapes[:] = theirs.value_shapes
            self.doubts[:] = other.doubts
        if self.rates and other.rates:
            self.rates.trust[:] = other.rates.trust

    def _apply(self, effort: dict[int, int], rng: np.random.Generator) -> tuple[int, float, Ints]:
        turns, changes = np.zeros((2, BLOCKS + 1), np.int64)
        turns[list(effort)] = list(effort.values())
        return *move_classes(turns, self.census, self.prior.bounds, changes, rng), changes

    def _read_graphs(self) -> None:
        np.concatenate([member.graph.edge.ravel() for member in self.members], out=self.census.edge)

    def _with_totals(self, shapes: Floats) -> Floats:
        return np.hstack([shapes, self.prior.attributes.totals(shapes)])

    def _draw_attributes(self, top: int, rng: np.random.Generator) -> Floats:
        attributes, values = self.prior.attributes, len(self.prior.attributes.values)
        shapes = self.census.value_shapes[np.minimum(np.arange(top), self.prior.known), :values]
        drawn = rng.standard_gamma(shapes + self.census.value_counts[:top, :values]) + 1e-300
        chances = drawn / attributes.totals(drawn)[:, attributes.owner]
        return attributes.score(np.log(chances) * (shapes > 0))

    def _draw_doubts(self, said: Doubtful, rng: np.random.Generator) -> None:
        """Gibbs on the shares of doubt, and then on which statements hold."""
        prior, census, known = self.prior, self.census, self.prior.known
        self._apply({}, rng)  # to count the links
        evidence = said.recalled[np.arange(len(census.of)), np.minimum(census.of, known)]
        self.doubts[0] = schema_mixture.draw_share(said.doubt, evidence, rng)
        census.affinity[:] = prior.affinity + schema_mixture.tempered(said.recalled, self.doubts[0])

        extra, (a, b) = prior.extra[0], census.settings[1:3]
        links, pairs = census.links[0, :known, :known], census.pairs[0, :known, :known]
        blocks = log_marginal(a + extra[0], b + extra[1], links, pairs - links)
        blocks -= log_marginal(a, b, links, pairs - links)
        sizes = (prior.size_prior - said.plain_sizes)[np.arange(known), census.size[:known]].sum()
        plain, shapes = prior.attribute_shapes[-1:], prior.attribute_shapes[:-1]
        values = self._attribute_evidence(shapes) - self._attribute_evidence(plain)
        evidence = np.concatenate([[sizes], blocks.ravel(), values.ravel()])
        self.doubts[1] = schema_mixture.draw_share(said.doubt, evidence, rng)
        holds = schema_mixture.draw_trust(self.doubts[1], evidence, rng)

        census.size_prior[:] = prior.size_prior if holds[0] else said.plain_sizes
        by_block = holds[1 : 1 + known**2].reshape(known, known)
        census.extra_links[0], census.extra_gaps[0] = extra * by_block
        by_value = holds[1 + known**2 :].reshape(values.shape)[:, prior.attributes.owner]
        census.value_shapes[:-1] = self._with_totals(np.where(by_value, shapes, plain))

        if self.rates:
            self.doubts[2] = self.rates.draw_doubt(said.doubt, self.members, census.of, rng)
            self.rates.set_doubt(self.doubts[2])

    def _attribute_evidence(self, shapes: Floats) -> Floats:
        """By schema class and attribute, the log probability of its members' values."""
        attributes = self.prior.attributes
        counts = self.census.value_counts[: self.prior.known, : len(attributes.values)]
        weight = np.maximum(attributes.totals(shapes), 1e-300)
        total = attributes.totals(gammaln(shapes + counts) - gammaln(shapes))
        return total + gammaln(weight) - gammaln(weight + attributes.totals(counts))
