"""The structure sampler, with jumps between the problems of more and fewer hidden causes.

A draw holds the graphs over the recorded variables, as any other does, and beside them:

    hidden               their number
    hidden_parents       by round and node, a bit for each hidden cause of the node
    hidden_children      by round and recorded variable, a bit for each hidden cause that it causes
    hidden_of            their classes
    hidden_correlations  with the recorded variables
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat

import numpy as np

from irm.arrays import Bools, Ints
from irm.chains import Draw, Run, Schedule
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE
from irm.structure.hidden.factoring import FactorSearch
from irm.structure.hidden.jumps import jump
from irm.structure.hidden.search import HiddenSearch
from irm.structure.hidden.space import HiddenSpace
from irm.structure.priors.graph_prior import plain_prior
from irm.structure.sampler.initialisation import find_starts
from irm.structure.sampler.moves import Pause
from irm.structure.sampler.single import StructureSampler
from irm.structure.sampler.state import GraphState, snapshot_of, state_of

#: Jumps that are tried in a sweep, without and with a schema that has a hidden class.
_JUMPS = (0.25, 1.0)
#: Beyond so many cells a jump costs more than a sweep, and is tried less often.
_CHEAP_CELLS = 100_000
_SETTLING_SWEEPS = 8
#: Before a schema's classes are in place, a hidden cause is given these nats in their stead.
_EXPECTED = 3.0


@dataclass(eq=False)
class HiddenState:
    """A jump replaces the whole of the state."""

    now: GraphState


class HiddenSampler:
    monitored = StructureSampler.monitored

    def __init__(self, space: HiddenSpace) -> None:
        self.space, self.problem, self.plain = space, space.base, StructureSampler(space.base)
        self._samplers = {0: self.plain}
        cells = self.problem.observations.codes.size
        self.jumps = _JUMPS[space.is_expected] * min(1, _CHEAP_CELLS / max(cells, 1))

    def default_cap(self, run: Run) -> int:
        """Chains that never meet on a number of hidden causes gain nothing by the full length."""
        counts = run.trace("hidden")
        if counts.min(axis=1).max() > counts.max(axis=1).min():
            return self.plain.usual_sweeps // 3
        return self.plain.default_cap(run)

    def schedule(self, draws: int | None = None, max_sweeps: int | None = None) -> Schedule:
        return self.plain.schedule(draws, self.default_cap if max_sweeps is None else max_sweeps)

    def _sampler(self, state: GraphState) -> StructureSampler:
        count = len(state.graph.edge) - self.problem.nodes
        if count not in self._samplers:
            self._samplers[count] = StructureSampler(self.space.problem(count))
        return self._samplers[count]

    def start(self, rng: np.random.Generator, pause: Pause) -> HiddenState:
        space = self.space
        if not space.is_expected:
            return HiddenState(self._searched(self.plain.start(rng, pause), rng, pause))
        try:
            found = self._sorted(space.most, rng, pause)
        except InputError:  # those that were found cannot have the classes that were assigned
            found = self._sorted(space.least, rng, pause)
        found["of"] = _exposed(space, found)
        return HiddenState(self._searched(self.restore(found).now, rng, pause))

    def _sorted(self, most: int, rng: np.random.Generator, pause: Pause) -> Draw:
        """A schema may forbid the very edges that show where a hidden cause is. So up to `most`
        are found without it, and then all nodes are sorted into its classes."""
        space, sparse, nodes = self.space, partial(plain_prior, "sparse"), self.problem.nodes
        base = replace(space.base, prior=sparse(space.base.prior.placements))
        unsorted = HiddenSampler(
            replace(space, base=base, prior_over=sparse, most=most, star=3, log_rate=_EXPECTED)
        )
        state = unsorted.start(rng, pause).now
        problem, edge = space.problem(len(state.graph.edge) - nodes), state.graph.edge.copy()
        # The schema is likelier to allow recorded effects than hidden ones.
        edge[nodes:, nodes:] &= edge[nodes:, :nodes].sum(axis=1, keepdims=True) < 2
        space.witnesses.hold(edge, rule := problem.rule.copy(), rng)
        found = [snapshot_of(unsorted._sampler(state).problem, state)]
        return find_starts([replace(problem, rule=rule)], [self.plain.cache], rng, pause, found)[0]

    def _searched(self, state: GraphState, rng: np.random.Generator, pause: Pause) -> GraphState:
        def settle(state: GraphState) -> None:
            for _ in range(_SETTLING_SWEEPS):
                self._sweep(state, rng, pause)

        search = FactorSearch if self.space.completion.is_linear else HiddenSearch
        return search(self.space, self.plain.cache, settle, rng, pause).run(state)

    def sweep(self, state: HiddenState, rng: np.random.Generator, pause: Pause) -> None:
        for _ in range(int(self.jumps + rng.random())):
            state.now = jump(self.space, state.now, self.plain.cache, rng)
        self._sweep(state.now, rng, pause)

    def _sweep(self, state: GraphState, rng: np.random.Generator, pause: Pause) -> None:
        sampler, graph = self._sampler(state), state.graph
        graph.rule[:] = sampler.problem.rule
        self.space.witnesses.hold(graph.edge, graph.rule, rng)
        self.space.witnesses.thin(graph.edge, graph.rule, rng)
        sampler.sweep(state, rng, pause)

    @cached_property
    def _none(self) -> Draw:
        """Draws without a hidden cause share these arrays."""
        nodes, most = self.problem.nodes, self.space.most
        return {
            "hidden": 0,
            "hidden_parents": np.zeros((self.plain.rounds, nodes + most), np.int64),
            "hidden_children": np.zeros((self.plain.rounds, nodes), np.int64),
            "hidden_of": np.zeros(most, np.int16),
            "hidden_correlations": np.zeros((most, nodes), np.float16),
        }

    def record(self, state: HiddenState) -> Draw:
        now, nodes, completion = state.now, self.problem.nodes, self.space.completion
        draw, count = self._sampler(now).record(now), len(now.graph.edge) - nodes
        if not count:
            return draw | self._none
        draw |= {name: np.copy(value) for name, value in self._none.items()}
        edges, bits = edges_of(draw["graphs"]), 1 << np.arange(count)
        draw["hidden_parents"][:, : nodes + count] = bits @ edges[:, nodes:]
        draw["hidden_children"][:] = edges[:, :nodes, nodes:] @ bits
        draw["hidden_of"][:count], values = draw["of"][nodes:], completion.values(now.data)
        scores = completion.scores(values[:, : _CHEAP_CELLS // 20])
        scores = scores - scores.mean(axis=1, keepdims=True)
        scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
        draw["hidden_correlations"][:count] = scores[nodes:] @ scores[:nodes].T
        graphs = np.where(draw["graphs"] < nodes, draw["graphs"], -1)[:, :nodes]
        width = max(1, min(self.problem.max_parents, nodes - 1))
        parameters = map(completion.recorded_parameters, draw["parameters"], edges, repeat(width))
        return draw | {
            "hidden": count,
            "log_joint": draw["log_joint"] + completion.entropy(values, count),
            "graphs": -np.sort(-graphs, axis=2)[:, :, :width],
            "parameters": np.array(list(parameters)),
            "of": draw["of"][:nodes],
            # The numbering of hidden causes must not show in what is monitored.
            "forward_edges": np.count_nonzero(np.triu(now.graph.edge[:nodes, :nodes])),
        }

    def snapshot(self, state: HiddenState) -> Draw:
        return self._sampler(state.now).snapshot(state.now)

    def restore(self, snapshot: Draw) -> HiddenState:
        problem = self.space.problem(len(snapshot["edge"]) - self.problem.nodes)
        return HiddenState(state_of(problem, snapshot, self.plain.cache, self.plain.rounds))


def _exposed(space: HiddenSpace, snapshot: Draw) -> Ints:
    """The classes, with variables that have no edge put where a hidden cause could reach them."""
    prior, edge, of = space.problem(max(space.least, 1)).prior, snapshot["edge"], snapshot["of"]
    if not prior.binding:
        return np.asarray(of)
    sources = prior.affinity[-1, :-1] > IMPOSSIBLE / 2
    label = int((prior.extra[0, 0][sources].sum(axis=0) * ~sources).argmax())
    is_open = prior.size_prior.min(axis=1) > IMPOSSIBLE / 2
    if not (is_open[label] and prior.extra[0, 1].all()):
        return np.asarray(of)
    affinity = space.problem(len(of) - space.base.nodes).prior.affinity
    free = ~(edge | edge.T).any(axis=0) & is_open[of] & (affinity[:, label] > IMPOSSIBLE / 2)
    return np.where(free, label, of)


def edges_of(graphs: np.ndarray) -> Bools:
    """From rows of parents padded with -1, matrices by source and target."""
    count, nodes, _ = graphs.shape
    edges = np.zeros((count, nodes + 1, nodes), bool)
    edges[np.arange(count)[:, None, None], graphs, np.arange(nodes)[:, None]] = True
    return edges[:, :-1]
