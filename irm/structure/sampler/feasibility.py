"""Classes and edges that break no rule, for when sampling finds none. The search is complete."""

from collections.abc import Sequence
from itertools import product

import networkx as nx
import numpy as np

from irm.arrays import Ints
from irm.chains import Draw
from irm.errors import InputError
from irm.integer_program import IntegerProgram, Undecided
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED
from irm.structure.priors.placement import NOT_COUNTED
from irm.structure.problem import Problem

_SECONDS = 120


def lawful_start(problems: Sequence[Problem], near: Draw) -> list[Draw]:
    """For each graph the fewest edges, with classes as like those of the snapshot as can be."""
    prior = problems[0].prior
    edges = [problem.rule == REQUIRED for problem in problems]
    if not prior.binding:
        return [_in_order(problems) | {"edge": edge} for edge in edges]
    of = _solve(problems, near["of"], limit_parents=True)
    if of is None:
        if _solve(problems, near["of"], limit_parents=False) is not None:
            raise InputError(
                f"Every graph that fits the schema gives a variable more than "
                f"{problems[0].max_parents} parents. Raise --max-parents."
            )
        raise InputError(
            "There is no acyclic graph that fits the schema together with the assigned classes "
            "and attributes, and the required and forbidden edges. If the schema has cycles and "
            "the rows are steps in time, use --lags."
        )
    for problem, edge in zip(problems, edges, strict=True):
        layer, labels = problem.placement.layer, of[problem.placement.variable]
        edge |= (prior.extra[layer, 1, labels[:, None], labels] == 0) & (layer != NOT_COUNTED)
    return [{"of": of, "edge": edge} for edge in edges]


def _in_order(problems: Sequence[Problem]) -> Draw:
    """For the ordered prior: classes by their depth among the required edges."""
    count = len(problems[0].prior.affinity)
    graph = nx.empty_graph(count, nx.DiGraph)
    for problem in problems:
        ends = problem.placement.variable[np.argwhere(problem.rule == REQUIRED)]
        graph.add_edges_from((source, target) for source, target in ends if source != target)
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("The required edges allow no order of classes. Use another prior.")
    of = np.zeros(count, np.int64)
    for depth, variables in enumerate(nx.topological_generations(graph)):
        of[variables] = depth
    return {"of": of, "position": np.linspace(0, 1, count + 3)[1:-1]}


def _solve(problems: Sequence[Problem], near: Ints, limit_parents: bool) -> Ints | None:
    prior, program = problems[0].prior, IntegerProgram()
    member = program.unknowns(prior.affinity[:, :-1] > IMPOSSIBLE / 2)
    for row in member:
        program.between(1, 1, (1, row))
    for column, scores in zip(member.T, prior.size_prior, strict=True):
        sizes = np.flatnonzero(scores > IMPOSSIBLE / 2)
        program.between(sizes[0], sizes[-1], (1, column))
    for problem in problems:
        _constrain(program, problem, member, limit_parents)
    try:
        kept = member[np.arange(len(near)), near]
        found = program.solve(kept, time_limit=_SECONDS, mip_rel_gap=0.2)
    except Undecided:
        raise InputError(
            "Gave up the search for a graph that fits the schema and the constraints, though "
            "there may be one. Assign more of the variables to classes (--classes)."
        ) from None
    return None if found is None else found[member].argmax(axis=1)


def _constrain(
    program: IntegerProgram, problem: Problem, member: Ints, limit_parents: bool
) -> None:
    """An edge is 1 if the classes or the rule demand it, and then goes to a greater depth."""
    nodes, placement = problem.nodes, problem.placement
    absent, necessary = (problem.prior.extra[:, shape] == 0 for shape in (0, 1))
    edge = program.unknowns(problem.rule != FORBIDDEN, whole=False)
    depth, of = program.unknowns(np.full(nodes, nodes), whole=False), member[placement.variable]
    for source, target in product(range(nodes), repeat=2):
        layer, cell = placement.layer[source, target], [edge[source, target]]
        if required := problem.rule[source, target] == REQUIRED:
            program.between(1, 1, (1, cell))
        for label in range(problem.prior.known * (layer != NOT_COUNTED)):
            cause = [of[source, label]]
            if required:
                program.between(0, 1, (1, cause), (1, of[target, absent[layer, label]]))
            elif len(effects := of[target, necessary[layer, label]]):
                program.between(-1, 1, (1, cause), (1, effects), (-1, cell))
        if placement.lag[source] == 0 and source != target:
            deeper = (1, [depth[target]]), (-1, [depth[source]])
            program.between(1 - nodes, np.inf, *deeper, (-nodes, cell))
    for parents in edge.T if limit_parents else ():
        program.between(0, problem.max_parents, (1, parents))
