"""Scoring and adopting a whole other graph, for moves that are proposed outside the kernels."""

from irm.arrays import Bools
from irm.compiled.jit import helper, kernel
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family
from irm.structure.sampler.kernels.graphs import descends, toggle


@helper
def _likelihood_gain(graph: Graph, data: Families, wanted: Bools) -> float:
    gain = 0.0
    for child in range(len(wanted)):
        count, changed = 0, False
        for parent in range(len(wanted)):
            present = wanted[parent, child]
            changed |= present != graph.edge[parent, child]
            if graph.rule[parent, child] == (FORBIDDEN if present else REQUIRED):
                return 100 * IMPOSSIBLE
            if present:
                if count == graph.parents.shape[1]:
                    return 100 * IMPOSSIBLE
                data.family[count] = parent
                count += 1
        if changed:
            gain += family_score(data, child, count)
            gain -= family_score(data, child, load_family(data, graph, child, child))
    return gain


@helper
def _become(graph: Graph, wanted: Bools) -> None:
    """Take on the wanted edges, and leave the former ones in their place."""
    for child in range(len(wanted)):
        for parent in range(len(wanted)):
            wanted[parent, child] ^= graph.edge[parent, child]
            if wanted[parent, child] and graph.edge[parent, child]:
                toggle(graph, parent, child)
                graph.seen[parent] = True
        for parent in range(len(wanted)):
            if wanted[parent, child] and not graph.seen[parent]:
                toggle(graph, parent, child)
            graph.seen[parent] = False
            wanted[parent, child] ^= graph.edge[parent, child]


@helper
def _has_cycle(graph: Graph) -> bool:
    found = False
    for node in range(len(graph.degree)):
        found = found or descends(graph, node, node, node) != 0
    return found


@kernel
def weigh(graph: Graph, data: Families, wanted: Bools, adopt: bool) -> float:
    """What these edges would add to the log likelihood, if they are allowed; or adopt them."""
    gain = 0.0 if adopt else _likelihood_gain(graph, data, wanted)
    if gain > 50 * IMPOSSIBLE:
        _become(graph, wanted)
        if not adopt:
            gain += 100 * IMPOSSIBLE * _has_cycle(graph)
            _become(graph, wanted)
    return gain
