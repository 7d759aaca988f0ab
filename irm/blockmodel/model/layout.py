"""The data as the kernels read it: descriptors, and each node's cells. Built once per fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model import arrays as arrays
from irm.blockmodel.model.arrays import EXPOSURE, NONE, SEVERAL, SQUARES, SUM
from irm.blockmodel.model.incidence import index_cells
from irm.blockmodel.model.likelihoods.table import LIKELIHOODS
from irm.blockmodel.model.marks import MarkRun, index_marks
from irm.blockmodel.model.ratings.observed import ObservedRatings
from irm.blockmodel.model.terms import Model, Term, split_into_terms
from irm.blockmodel.model.weights.observed import Observed, observe
from irm.relations.data import RelationalData


@dataclass(frozen=True, eq=False)
class Layout:
    """The fields are those of `arrays.State`; the records are every chain's template."""

    #: What each term stands for, without its cells.
    origins: tuple[Term, ...]
    domains: NDArray[Any]
    terms: NDArray[Any]
    sides: NDArray[Any]
    views: NDArray[Any]
    layers: NDArray[Any]
    starts: Ints
    others: NDArray[np.uint32]
    cell_of: NDArray[np.uint32]
    present: NDArray[np.uint8]
    first_marks: Ints
    marks: NDArray[Any]
    runs: NDArray[Any]
    marked_nodes: NDArray[np.uint32]
    values: Floats
    #: Which of `values` are latent counts.
    latent: Bools
    weights: int
    slots: int
    #: Stored cells, and the most that any one node has.
    cells: int
    most_cells: int
    #: The part of the log likelihood that no parameter touches.
    constant: float
    #: The terms of weights, whose cells each chain revalues.
    weighted: tuple[Observed, ...]
    #: The terms of ratings, likewise.
    rated: tuple[ObservedRatings, ...]

    @property
    def nodes(self) -> int:
        return int(self.domains["stop_node"][-1])

    @property
    def is_free(self) -> bool:
        """Whether any node may change its class."""
        return bool((self.domains["first_free"] < self.domains["stop_node"]).any())

    @property
    def sizes(self) -> list[int]:
        """The number of nodes in each domain."""
        return (self.domains["stop_node"] - self.domains["first_node"]).tolist()

    @cached_property
    def drawn_sides(self) -> tuple[Ints, Ints]:
        """Each side's term and position, in a draw's order: by domain, and then by term."""
        terms, positions = self.sides["term"], self.sides["position"]
        order = np.lexsort((positions, terms, self.terms["domain"][terms, positions]))
        return terms[order], positions[order]


def lay_out(data: RelationalData, model: Model) -> Layout:
    terms = split_into_terms(data, model)
    domains = np.zeros(len(data.domains), arrays.DOMAIN)
    sizes = np.array([len(names) for names in data.domains.values()])
    domains["stop_node"] = np.cumsum(sizes)
    domains["first_node"] = domains["first_free"] = domains["stop_node"] - sizes
    if model.one_class:
        domains["first_free"] = domains["stop_node"]
    domains["infer"], domains["alpha"] = model.alpha is None, model.alpha or 1.0
    records = _describe_terms(terms, model)
    layers, present, marked = _describe_layers(terms, records, domains)
    sides, weights, slots = _describe_sides(terms, records, domains)

    values = [_first_values(term) for term in terms]
    lengths = [0 if part is None else len(part) for part in values]
    first_values = np.cumsum([0, *lengths])
    plans: list[Any] = []
    for side in sides:
        number = side["term"]
        term, first_value = terms[number], NONE if values[number] is None else first_values[number]
        side["first_view"] = len(plans)
        for cells, statistic, sign, value in _views_of(term, first_value):
            if len(term.domains) == 1:
                rows = cells[:, 0] + int(domains["first_node"][term.domains[0]])
                marked.append(MarkRun(rows, number, statistic, sign, int(value)))
            elif len(cells):
                plans.append((term, int(side["position"]), cells, statistic, sign, int(value)))
        side["stop_view"] = len(plans)
    views, starts, others, cell_of, load = _index(plans, domains)
    first_marks, marks, runs, marked_nodes = index_marks(marked, len(load) + len(layers))
    return Layout(
        tuple(term.without_cells() for term in terms),
        *(domains, records, sides, views, layers, starts, others, cell_of, present),
        *(first_marks, marks, runs, marked_nodes),
        values=np.concatenate([np.empty(0), *(part for part in values if part is not None)]),
        latent=np.repeat(np.array([term.latent for term in terms], dtype=bool), lengths),
        weights=weights,
        slots=slots,
        cells=sum(len(term.cells) + len(term.missing) + len(term.listed) for term in terms),
        most_cells=int((load + np.diff(first_marks)[: len(load)]).max()),
        constant=sum(map(_log_constant, terms)),
        weighted=tuple(
            observe(term, t, int(first_values[t]), domains)
            for t, term in enumerate(terms)
            if term.robust
        ),
        rated=tuple(
            ObservedRatings.of(term, t, int(first_values[t]), domains)
            for t, term in enumerate(terms)
            if term.thresholds
        ),
    )


def _first_values(term: Term) -> Floats | None:
    """A term of weights has a row for each statistic, which a chain fills."""
    if term.robust:
        return np.zeros(term.statistics * len(term.cells))
    return np.ones(len(term.cells)) if term.latent else term.values


def _views_of(term: Term, first_value: int) -> list[tuple[NDArray[np.int32], int, float, int]]:
    """Each view's cells, statistic, sign and first value. The sums come first."""
    if term.robust:
        order = SUM, EXPOSURE, *range(SQUARES, term.statistics)
        return [(term.cells, row, 1.0, first_value + row * len(term.cells)) for row in order]
    sums = [(term.cells, SUM, 1.0, first_value)]
    if term.adds_to is not None:
        rows = range(SUM, SUM + term.sums)
        sums = [(term.cells[term.adds_to == row], row, 1.0, NONE) for row in rows]
    return [
        *sums,
        (term.missing, EXPOSURE, -1.0, NONE),
        (term.listed, EXPOSURE, 1.0, NONE),
    ]


def _log_constant(term: Term) -> float:
    if term.values is None:
        return 0.0
    jacobian = -float((term.shift + term.scale * term.values).sum()) if term.logged else 0.0
    return LIKELIHOODS[term.kind].log_constant(term.values, term.scale) + jacobian


def _describe_terms(terms: list[Term], model: Model) -> NDArray[Any]:
    records = np.zeros(len(terms), arrays.TERM)
    records["active"] = True
    for record, term in zip(records, terms, strict=True):
        record["kind"], record["arity"] = term.kind, len(term.domains)
        record["symmetric"], record["latent"] = term.symmetric, term.latent
        record["domain"][: len(term.domains)] = term.domains
        likelihood = LIKELIHOODS[term.kind]
        for name in ("statistics", "sums", "real", "squared", "shift", "scale"):
            record[name] = getattr(term, name)
        record["shares"][: len(term.shares)] = term.shares
        record["free_shares"] = term.sums > 1
        record["inverse_temperature"] = record["shape"] = 1.0
        record["prior_mean"], record["prior_deviation"] = np.transpose(
            likelihood.priors(term.centre)
        )
        fixed = model.beta if likelihood.OF_RATES else None
        record["infer"] = fixed is None
        record["a"], record["b"] = fixed or (1.0, np.exp(-term.centre))
    return records


def _describe_layers(
    terms: list[Term], records: NDArray[Any], domains: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.uint8], list[MarkRun]]:
    """The terms' layers and then the domains' sheets, their masks, and the sheets' marks."""
    layers: list[tuple[int, int]] = []
    masks: dict[bytes, int] = {}
    sheets: list[dict[int, list[tuple[int, int]]]] = [{} for _ in domains]
    nodes, marked = int(domains["stop_node"][-1]), []
    for t, (record, term) in enumerate(zip(records, terms, strict=True)):
        record["first_layer"] = len(layers)
        for by_domain, copies in term.layers:
            mask = np.ones(nodes, np.uint8)
            for d, held in by_domain.items():
                mask[domains["first_node"][d] : domains["stop_node"][d]] = held
            first = masks.setdefault(mask.tobytes(), len(masks)) * nodes
            if len(term.domains) == 1:
                sheets[term.domains[0]].setdefault(first, []).append((t, copies))
            else:
                layers.append((first, copies))
        record["stop_layer"] = len(layers)
    for domain, own in zip(domains, sheets, strict=True):
        domain["first_sheet"], domain["stop_sheet"] = len(layers), len(layers) + len(own)
        for first, sharing in own.items():
            row = np.array([nodes + len(layers)])
            marked += [MarkRun(row, t, EXPOSURE, copies) for t, copies in sharing]
            layers.append((first, 1))
    present = np.frombuffer(b"".join(masks), np.uint8).copy()
    return np.array(layers, arrays.LAYER), present, marked


def _describe_sides(
    terms: list[Term], records: NDArray[Any], domains: NDArray[Any]
) -> tuple[NDArray[Any], int, int]:
    """Ordered by domain, with those of marks last, and then by term."""
    places = sorted(
        (2 * d + (len(term.domains) == 1), number, position)
        for number, term in enumerate(terms)
        for position, d in enumerate(term.domains)
        if not (term.symmetric and position == 1)
    )
    groups = [group for group, _, _ in places]
    for offset, name in enumerate(("first_side", "first_marked", "stop_side")):
        domains[name] = np.searchsorted(groups, 2 * np.arange(len(domains)) + offset)
    sides, weights, slots = np.zeros(len(places), arrays.SIDE), 0, 0
    for s, (side, (group, number, position)) in enumerate(zip(sides, places, strict=True)):
        term, d = terms[number], group // 2
        records["side"][number, position] = s
        if term.symmetric and position == 0:
            records["side"][number, 1] = s
        partners = [p for p, other in enumerate(term.domains) if other == d and p != position]
        side["term"], side["position"] = number, position
        side["partner"] = SEVERAL if len(partners) > 1 else partners[0] if partners else NONE
        side["corrected"], side["kappa"], side["slot"] = term.corrected, 1.0, slots
        side["weights"] = weights - domains["first_node"][d]
        slots += 1 + int(records["stop_layer"][number] - records["first_layer"][number])
        if term.corrected:
            weights += int(domains["stop_node"][d] - domains["first_node"][d])
    return sides, weights, slots


def _index(plans: list[Any], domains: NDArray[Any]) -> tuple[Any, Any, Any, Any, Ints]:
    """The views and their arrays, and how many entries each node has."""
    shapes = []
    for term, position, cells, _, _, first_value in plans:
        domain = domains[term.domains[position]]
        entries = len(cells) * (2 if term.symmetric and position == 0 else 1)
        nodes = domain["stop_node"] - domain["first_node"]
        shapes.append((nodes + 1, entries * (cells.shape[1] - 1), entries * (first_value != NONE)))
    bounds = np.cumsum([(0, 0, 0), *shapes], axis=0)
    starts = np.zeros(bounds[-1, 0], np.int64)
    others, cell_of = np.empty(bounds[-1, 1], np.uint32), np.empty(bounds[-1, 2], np.uint32)
    views, load = np.zeros(len(plans), arrays.VIEW), np.zeros(domains["stop_node"][-1], np.int64)
    for v, (term, position, cells, statistic, sign, first_value) in enumerate(plans):
        first_nodes = domains["first_node"][list(term.domains)]
        own = [slice(*bounds[v : v + 2, which]) for which in range(3)]
        mirrored = bool(term.symmetric and position == 0)
        parts = starts[own[0]], others[own[1]], cell_of[own[2]]
        index_cells(cells, first_nodes, position, mirrored, *parts, first_value)
        first = first_nodes[position]
        valued = NONE if first_value == NONE else bounds[v, 2]
        views[v] = (statistic, bounds[v, 0] - first, bounds[v, 1], valued, sign)
        load[first : first + len(parts[0]) - 1] += np.diff(parts[0])
    return views, starts, others, cell_of, load
