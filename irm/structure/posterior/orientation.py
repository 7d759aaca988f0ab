"""What gives each edge of the summary graph its direction."""

import networkx as nx

from irm.arrays import Floats
from irm.structure.arrays import FORBIDDEN, REQUIRED
from irm.structure.posterior.equivalence import reversible_edges
from irm.structure.problem import Problem

#: Of the draws that hold an edge, the share that must agree on its direction: where the graph gives
#: a reason, and where only a schema or the likelihood's form does.
WITH_A_REASON, WITHOUT = 0.7, 0.9
Edge = tuple[int, int]


def oriented_by(problem: Problem, edges: list[Edge], probability: Floats) -> list[str]:
    """For each edge: knowledge, intervention, collider, schema or form; blank if it is open.

    A reason also orients the edges that it compels, by the rules of Meek 1995. What equivalent
    graphs leave open stays open, however many of them happen to point one way.
    """
    rule, was_set = problem.rule, problem.observations.intervened
    share = {(a, b): probability[a, b] / (probability[a, b] + probability[b, a]) for a, b in edges}
    firm, sure = ([e for e in edges if share[e] >= least] for least in (WITH_A_REASON, WITHOUT))
    direct = {
        "knowledge": [(a, b) for a, b in firm if rule[a, b] == REQUIRED or rule[b, a] == FORBIDDEN],
        "intervention": [(a, b) for a, b in firm if (was_set[:, a] != was_set[:, b]).any()],
    }
    reasons = {edge: name for name, own in reversed(direct.items()) for edge in own}
    classes = problem.prior.schema_classes
    further = {
        "schema": sure if classes else [],
        "form": [] if problem.likelihood.score_equivalent else sure,
    }
    graph, settled = nx.DiGraph(edges), list[Edge]()
    for name, own in ({"collider": list[Edge]()} | direct | further).items():
        settled += own
        for edge in set(firm) - reversible_edges(graph, settled):
            reasons.setdefault(edge, name)
    return [reasons.get(edge, "") for edge in edges]
