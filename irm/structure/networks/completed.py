"""Networks with hidden causes, from states of the chains in which those have values."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from irm.arrays import Bools
from irm.chains.acceptance import Tally
from irm.chains.chain import TypedGenerator
from irm.structure.hidden.draws import HiddenDraws
from irm.structure.likelihoods.mechanisms import Mechanism, Nodes, average
from irm.structure.networks.network import Network
from irm.structure.networks.variables import Variables
from irm.structure.sampler.state import new_graph

#: Networks share so many states, each with parameters of its own.
_STATES = 20
#: A fit averages so many fillings, with so many passes of Gibbs before each.
_FILLINGS, _PASSES = 6, 10


def _families(edge: Bools) -> list[Nodes]:
    return [tuple(np.flatnonzero(causes).tolist()) for causes in edge.T]


def names_in(hidden: HiddenDraws, edge: Bools) -> list[str]:
    """Of this graph's hidden causes. One that most draws lack is numbered after the others."""
    nodes = hidden.space.base.nodes
    known = dict(zip(hidden.nodes_in(edge)[nodes:].tolist(), hidden.names, strict=True))
    spare = (f"unnamed_hidden_{number}" for number in range(1, len(edge)))
    return [known.get(node) or next(spare) for node in range(nodes, len(edge))]


def drawn_networks(
    hidden: HiddenDraws, variables: Variables, count: int, rng: np.random.Generator
) -> Iterator[Network]:
    space, states = hidden.space, min(count, _STATES)
    for number, state in enumerate(hidden.onward(states, rng)):
        edge = state.graph.edge
        names, families = tuple(names_in(hidden, edge)), _families(edge)
        draw = space.completion.filled(space.problem(len(names)).likelihood, state.data).mechanism
        for _ in range(number, count, states):
            mechanisms = {n: draw(state.data, n, own, rng) for n, own in enumerate(families)}
            yield Network(variables, mechanisms, names)


def fitted_network(
    hidden: HiddenDraws, variables: Variables, edges: Sequence[tuple[int, int]], seed: int
) -> Network:
    """The graph with these edges, among the recorded variables and the named hidden causes."""
    space, rng = hidden.space, TypedGenerator(np.random.PCG64(seed))
    problem, completion = space.problem(len(hidden.names)), space.completion
    edge, likelihood = np.zeros(problem.rule.shape, bool), problem.likelihood
    edge[*np.array(edges, np.intp).reshape(-1, 2).T] = True
    graph = new_graph(replace(problem, max_parents=problem.nodes), edge)

    def fit() -> list[list[Mechanism]]:
        states = list(hidden.onward(len(hidden.run.chains), rng))
        state = max(states, key=lambda one: (hidden.nodes_in(one.graph.edge) >= 0).sum())
        kept, values = hidden.nodes_in(state.graph.edge), completion.values(state.data)
        recorded, own = np.split(values, [len(values) - len(state.graph.edge) + space.base.nodes])
        # One that even this state lacks starts at 0.
        own = np.pad(own, ((0, 1), (0, 0)))[
            np.maximum(kept[space.base.nodes :] - space.base.nodes, -1)
        ]
        snapshot = completion.snapshot(
            likelihood, state.data, np.vstack([recorded, own]), kept, rng
        )
        data, fits = likelihood.restore(snapshot, likelihood.new_cache()), []
        for _ in range(1 + _FILLINGS):
            for _ in range(_PASSES):
                likelihood.impute(graph, data, rng, lambda: None)
                likelihood.update(graph, data, rng, Tally([]))
            mechanism = completion.filled(likelihood, data).mechanism
            fits.append([mechanism(data, n, own, None) for n, own in enumerate(_families(edge))])
        return fits[1:]

    with ThreadPoolExecutor(1) as worker:
        fits = worker.submit(fit).result()
    mechanisms = [average(alike, [1.0] * _FILLINGS) for alike in zip(*fits, strict=True)]
    return Network(variables, dict(enumerate(mechanisms)), tuple(hidden.names))
