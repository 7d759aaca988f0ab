"""What to adjust for, in one graph, to find what setting some variables does to another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from irm.arrays import Bools
from irm.structure.networks.network import upstream

Nodes = frozenset[int]


@dataclass(frozen=True)
class Stage:
    """Treatments that are as good as random, given the covariates and all earlier stages."""

    treatments: tuple[int, ...]
    #: Without these the estimate would be confounded.
    needed: Nodes
    #: These may be added: they make it more precise, or guard against an edge that was missed.
    optional: Nodes


@dataclass(frozen=True)
class Strategy:
    """With no stages, the outcome does not depend on the settings."""

    stages: tuple[Stage, ...]
    #: A row in which one of these was set says nothing of the effect.
    mechanisms: Nodes
    #: A row in which one of these was set does not stand for the population.
    background: Nodes


def identify(
    families: Sequence[Collection[int]],
    outcome: int,
    known_before: Bools,
    tied: Collection[int],
    candidates: Collection[int],
    treatments: Collection[int],
) -> Strategy:
    """The parents of the outcome and its mediators are the set that gives the least variance
    (Henckel, Perković and Maathuis 2022). Any superset without descendants is valid too. Where a
    mediator affects another treatment no one set is, and the treatments are taken in turn.

    `known_before[a, b]` says that a may cause b but not the reverse. The `tied` nodes have causes
    in common that the graph does not show. The `candidates` are added where they may be.
    """
    parents = [set(family) for family in families]

    def ancestors(nodes: Collection[int]) -> list[int]:
        return upstream(nodes, parents.__getitem__)

    acting = [t for t in sorted(treatments) if outcome not in ancestors([t])]
    # A graph leaves out weak edges, so the treatments are given every edge that they may have.
    for treatment in acting:
        causes = ancestors([treatment])
        for node in ancestors([outcome]):
            if node not in causes and (node == outcome or known_before[treatment, node]):
                parents[node].add(treatment)
    order = ancestors([outcome, *candidates])
    acting = [node for node in order if node in acting]

    def descendants(nodes: Collection[int]) -> set[int]:
        found = set(nodes)
        for node in order:
            if parents[node] & found:
                found.add(node)
        return found

    reaching = set(upstream([outcome], lambda n: () if n in acting else parents[n])) - set(acting)
    background = frozenset(ancestors([outcome])) - set(acting)
    mediators = frozenset(descendants(acting) & reaching)
    direct = set[int]().union(*(parents[node] for node in mediators)) - mediators - set(acting)
    if not acting:
        return Strategy((), background, background)
    if descendants(mediators).isdisjoint(acting):
        others = {*direct, *candidates} - descendants(acting)
        needed = direct & _linked(parents, ancestors([*others, *acting]), acting, tied)
        stage = Stage(tuple(acting), frozenset(needed), frozenset(others - needed))
        return Strategy((stage,), mediators, background)
    stages = []
    for place, treatment in enumerate(acting):
        needed = set[int]().union(*(parents[t] for t in acting[: place + 1])) - set(acting)
        optional = {*direct, *candidates} - descendants(acting[place:]) - needed - set(acting)
        stages.append(Stage((treatment,), frozenset(needed), frozenset(optional)))
    return Strategy(tuple(stages), background, background)


def _linked(
    parents: Sequence[set[int]], nodes: list[int], start: Collection[int], tied: Collection[int]
) -> set[int]:
    """Those of the nodes that edges among them join to `start`, whatever their directions."""
    groups, found = [{node, *parents[node]} for node in nodes] + [{*tied} & {*nodes}], set(start)
    while more := [group for group in groups if group & found and group - found]:
        found.update(*more)
    return found
