"""The priors on graphs, all in one form, and the user's required and forbidden edges."""

import graphlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from irm.errors import InputError
from irm.remarks import remark
from irm.schemas.model import MAX_LEARNED_MEMBERSHIP, ClassGraph
from irm.structure.kernels.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Floats
from irm.structure.placement import Placement, Placements

PRIORS = ("blocks", "ordered", "sparse", "uniform")
#: A written arc's probability is the mean of a Beta prior that is worth so many pairs.
WRITTEN_WEIGHT = 2.0
MAX_SCHEMA_CLASSES = 64


@dataclass(frozen=True, eq=False)
class GraphPrior:
    """P(classes) P(graphs | classes). The arrays are those of `kernels.classes.Census`."""

    placements: Placements
    #: The least and greatest alpha, a and b. Each is uniform on the doublings between them.
    bounds: Floats
    size_prior: Floats
    affinity: Floats
    extra: Floats
    #: There may be classes besides the known ones.
    can_open: bool = False
    #: Links run only from an earlier class to a later one.
    ordered: bool = False
    #: Every graph is as likely.
    flat: bool = False
    #: A written schema: what it rules out never occurs.
    binding: bool = False
    #: The numbers, in the schema, of the classes that are in play.
    schema_classes: Sequence[int] = field(default_factory=tuple)

    @property
    def known(self) -> int:
        return len(self.size_prior)

    @property
    def sorts(self) -> bool:
        """Whether variables have classes to infer."""
        return self.can_open or self.binding

    @property
    def strong(self) -> bool:
        """Whether it can freeze a poor arrangement, so that a start must bring it in slowly."""
        return self.ordered or bool(self.schema_classes)


def doublings(bounds: Sequence[float] | Floats) -> Floats:
    low, high = bounds
    return low * 2.0 ** np.arange(round(math.log2(high / low)) + 1 if low else 1)


def plain_prior(
    kind: str, nodes: int, alpha: float | None = None, beta: Sequence[float] | None = None
) -> GraphPrior:
    if kind not in PRIORS:
        raise InputError(f"The prior is one of {', '.join(PRIORS)}, not {kind!r}.")
    bounds = np.array([(0.25, 4), (0.125, 2), (0.5, 2 ** math.ceil(math.log2(2 * nodes)))])
    if beta is not None and np.shape(beta) != (2,):
        raise InputError(f"beta is two numbers, not {beta!r}.")
    for row, value in enumerate((alpha, *((None, None) if beta is None else beta))):
        if value is not None:
            if not 1e-6 <= value <= 1e6:
                raise InputError(f"alpha and beta must lie from 1e-6 to 1e6; {value} does not.")
            bounds[row] = value
    known = int(kind in ("sparse", "uniform"))
    if known:
        bounds[0] = 1
    return GraphPrior(
        Placements([Placement.plain(nodes)]),
        bounds,
        np.zeros((known, nodes + 1)),
        np.zeros((nodes, known + 1)),
        np.zeros((1, 2, known, known)),
        can_open=not known,
        ordered=kind == "ordered",
        flat=kind == "uniform",
    )


def schema_prior(
    schema: ClassGraph, names: Sequence[str], assigned: Mapping[str, Any] | None = None
) -> GraphPrior:
    if not schema.directed:
        raise InputError(
            f"The schema {schema.name} is undirected, so it cannot be a prior on causal graphs. "
            "Fit its networks with --directed."
        )
    known = schema.memberships
    beliefs = {number: known[name] for number, name in enumerate(names) if name in known}
    if schema.learned:
        beliefs = {n: (c, min(p, MAX_LEARNED_MEMBERSHIP)) for n, (c, p) in beliefs.items()}
    for name, label in (assigned or {}).items():
        beliefs[variable_number(name, names, "classes")] = schema.class_number(label), 1.0
    remark(f"The schema {schema.name} knows the class of {len(beliefs)} of {len(names)} variables.")

    sizes, used = np.arange(len(names) + 1), np.arange(len(schema.classes))
    if (counts := schema.counts) is None:
        size_prior = np.array([_written_sizes(c.size, c.exponent, sizes) for c in schema.classes])
        _check_closed(schema, [label for label, p in beliefs.values() if p == 1], len(names))
        shares = np.full(len(used) + 1, 1 / len(used))
        bounds = np.array([(1.0, 1.0), (0.0, 0.0), (0.0, 0.0)])
        extra = WRITTEN_WEIGHT * np.array([schema.probability, 1 - schema.probability])
    else:
        seen = np.array([max(len(c.members), 1) for c in schema.classes])
        largest = np.argsort(-seen, kind="stable")[:MAX_SCHEMA_CLASSES]
        used = np.union1d(largest, [label for label, _ in beliefs.values()]).astype(int)
        size_prior = gammaln(seen[used, None] + sizes) - gammaln(seen[used, None])
        shares = seen[used] / (seen[used].sum() + counts.alpha)
        bounds = np.repeat([[counts.alpha], [counts.beta[0]], [counts.beta[1]]], 2, axis=1)
        extra = np.array([counts.links, counts.pairs - counts.links])[:, used[:, None], used]

    # Scaled by the class's share, so that a variable on its own has just the stated probability.
    affinity = np.zeros((len(names), len(used) + 1))
    for number, (label, probability) in beliefs.items():
        place = int(np.searchsorted(used, label))
        affinity[number] = _log((1 - probability) / max(1 - shares[place], 1e-12))
        affinity[number, place] = _log(probability / shares[place])
    return GraphPrior(
        Placements([Placement.plain(len(names))]),
        bounds,
        size_prior,
        affinity,
        np.ascontiguousarray(extra[None]),
        can_open=schema.learned,
        binding=not schema.learned,
        schema_classes=used.tolist(),
    )


def _log(value: float) -> float:
    return math.log(value) if value > 0 else IMPOSSIBLE


def _written_sizes(closed: int | None, exponent: float, sizes: NDArray[np.int64]) -> Floats:
    """The power law, times the ways to share out labels. An open class may have no variable in
    the data, at the weight of one."""
    if closed is not None:
        return IMPOSSIBLE * np.abs(sizes - float(closed))
    return gammaln(sizes + 1) - exponent * np.log(np.maximum(sizes, 1))


def _check_closed(schema: ClassGraph, certain: list[int], nodes: int) -> None:
    places = 0
    for label, known in enumerate(schema.classes):
        if known.size is not None and certain.count(label) > known.size:
            raise InputError(
                f"Class {known.name} is closed at {known.size}, but {certain.count(label)} "
                "variables are assigned to it."
            )
        places += known.size or certain.count(label)
    if places > nodes or (places < nodes and all(known.size for known in schema.classes)):
        raise InputError(
            f"The closed classes of {schema.name} and the assigned variables take {places} "
            f"places, but there are {nodes} variables."
        )


def variable_number(name: Any, names: Sequence[str], where: str) -> int:
    text = str(name).strip()
    found = [number for number, known in enumerate(names) if known.casefold() == text.casefold()]
    if text not in names and len(found) != 1:
        shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise InputError(f"{where}: {text!r} is not a variable. The variables: {shown}.")
    return names.index(text) if text in names else found[0]


def edge_rules(
    names: Sequence[str],
    required: Iterable[tuple[Any, Any]],
    forbidden: Iterable[tuple[Any, Any]],
    max_parents: int,
) -> NDArray[np.int8]:
    rule = np.zeros((len(names), len(names)), np.int8)
    for word, mark, edges in (
        ("forbidden", FORBIDDEN, forbidden),
        ("required", REQUIRED, required),
    ):
        for edge in edges:
            if isinstance(edge, str) or len(edge) != 2:
                raise InputError(f"A {word} edge is a pair (source, target), not {edge!r}.")
            source, target = (variable_number(end, names, f"{word} edges") for end in edge)
            if rule[source, target] not in (0, mark):
                raise InputError(f"{edge[0]} -> {edge[1]} is both required and forbidden.")
            rule[source, target] = mark
    parents = {
        name: [names[source] for source in np.flatnonzero(column == REQUIRED).tolist()]
        for name, column in zip(names, rule.T, strict=True)
    }
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"The required edges form a cycle: {cycle}.") from None
    for name, needed in parents.items():
        if len(needed) > max_parents:
            raise InputError(f"{name} has {len(needed)} required parents: raise --max-parents.")
    np.fill_diagonal(rule, FORBIDDEN)
    return rule
