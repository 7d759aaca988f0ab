"""Relations taken apart into terms over distinct nodes, with their likelihood's constants."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.blockmodel.model.arrays import MAX_ARITY
from irm.blockmodel.model.likelihoods.common import Coded, Given
from irm.blockmodel.model.likelihoods.ordinal import grid_of
from irm.blockmodel.model.likelihoods.table import FAMILIES, LIKELIHOODS, LINKS, Family
from irm.errors import InputError
from irm.relations.cell_types import MAX_CATEGORIES
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.sampling import has_degrees

CellRows = NDArray[np.int32]


@dataclass(frozen=True)
class Model:
    """What is assumed. A hyperparameter that is None is inferred."""

    degree_corrected: bool = False
    alpha: float | None = None
    #: Beta(a, b) on link probabilities; Gamma(a, rate b) on the rates of the other models.
    beta: tuple[float, float] | None = None
    #: Counts and real values may be spread out, have wild cells, and have zeros of their own.
    robust: bool = True
    #: The nodes of a domain differ in degree alone. Only the choice of model sets it.
    one_class: bool = False
    #: Robust real values on a few evenly spaced points are ratings. Not so in older fits.
    rounded: bool = True

    def is_robust(self, likelihood: str) -> bool:
        """For counts, `beta` names the prior of Poisson's rates, and so asks for that model."""
        family = FAMILIES[likelihood]
        exact = self.beta and LIKELIHOODS[family.exact].OF_RATES
        return self.robust and family.robust is not None and not exact

    def __post_init__(self) -> None:
        if self.beta is not None and (np.ndim(self.beta) != 1 or len(self.beta) != 2):
            raise InputError(f"beta must be two numbers, as in (1, 1), not {self.beta!r}.")
        if self.beta is not None:
            object.__setattr__(self, "beta", tuple(map(float, self.beta)))
        fixed = {"alpha": () if self.alpha is None else (self.alpha,), "beta": self.beta}
        for name, values in fixed.items():
            if values is not None and not all(1e-8 <= value <= 1e8 for value in values):
                raise InputError(
                    f"{name} must be from 1e-8 to 1e8, not {', '.join(map(str, values))}."
                )


@dataclass(frozen=True, eq=False)
class Term(Coded):
    relation: int
    #: For each of the relation's positions, the first that holds the same node.
    pattern: tuple[int, ...]
    #: The relation's positions that remain, and the numbers of their domains.
    positions: tuple[int, ...]
    domains: tuple[int, ...]
    symmetric: bool
    kind: int
    corrected: bool
    #: The Poisson counts are latent; only whether each is above zero is observed.
    latent: bool
    cells: CellRows
    #: Cells that a layer holds but that are unobserved, and observed ones outside any layer.
    missing: CellRows
    listed: CellRows
    #: Each distinct node set with unlisted zeros: a mask by domain number, and how many share it.
    layers: tuple[tuple[dict[int, Bools], int], ...]
    #: A term of weights: all its cells are listed, and any may be wild. If the relation has
    #: zeros, they belong to a term of links just before it.
    robust: bool = False
    #: Whether nodes' strengths multiply the mean of such a count.
    strengths: bool = False
    #: Whether each node at the first position uses a scale of ratings in its own way.
    styles: bool = False

    @property
    def key(self) -> tuple[int, tuple[int, ...]]:
        """The same for the terms that share their cells."""
        return self.relation, self.pattern

    @property
    def is_self_link(self) -> bool:
        return len(self.positions) < len(self.pattern)

    def without_cells(self) -> "Term":
        empty = self.cells[:0].copy()
        lists: dict[str, Any] = dict.fromkeys(("cells", "missing", "listed"), empty)
        return replace(self, values=None, adds_to=None, ratings=None, layers=(), **lists)


def patterns_of(domains: tuple[Any, ...], cells: NDArray[Any]) -> Iterator[tuple[Any, Any]]:
    """Each way in which the cells repeat a node, with an index of those cells."""
    distinct = tuple(range(len(domains)))
    pairs = [(p, q) for p, q in combinations(distinct, 2) if domains[p] == domains[q]]
    repeating = np.zeros(len(cells), dtype=bool)
    for p, q in pairs:
        repeating |= cells[:, p] == cells[:, q]
    rows = np.flatnonzero(repeating)
    yield distinct, (~repeating if len(rows) else slice(None))
    if len(rows):
        firsts = np.tile(distinct, (len(rows), 1))
        for p, q in reversed(pairs):
            firsts[cells[rows, p] == cells[rows, q], q] = p
        found, which = np.unique(firsts, axis=0, return_inverse=True)
        for number, pattern in enumerate(found):
            yield tuple(pattern.tolist()), rows[which == number]


def split_into_terms(data: RelationalData, model: Model) -> list[Term]:
    """Self-links get a term only where some are not zero; otherwise they are left unmodelled."""
    if model.degree_corrected and not can_correct_degrees(data):
        raise InputError(
            "Degree correction needs links or counts between nodes, in relations that use no "
            "domain more than twice."
        )
    terms = []
    for number, relation in enumerate(data.relations):
        _check(relation)
        patterns = {tuple(range(len(relation.domains))): None}
        for network in relation.networks:
            for pattern, rows in patterns_of(relation.domains, network.cells):
                if network.values is None or network.values[rows].any():
                    patterns[pattern] = None
        for pattern in patterns:
            terms += _terms_of(_gather(data, number, pattern), data, model)
    return terms


def can_correct_degrees(data: RelationalData) -> bool:
    counted = [r.domains for r in data.relations if has_degrees(r)]
    return bool(counted) and all(own.count(domain) <= 2 for own in counted for domain in own)


def _check(relation: Relation) -> None:
    name, domains = relation.name, relation.domains
    if len(domains) > MAX_ARITY:
        raise InputError(
            f"Relation {name!r} has {len(domains)} positions; the limit is {MAX_ARITY}."
        )
    if relation.holds.categories and not 2 <= len(relation.categories) <= MAX_CATEGORIES:
        raise InputError(f"Relation {name!r} must name from 2 to {MAX_CATEGORIES} categories.")
    if not relation.directed and domains.count(domains[0]) > 2:
        raise InputError(f"Relation {name!r} uses a domain three times, so it must be directed.")


def _terms_of(raw: Term, data: RelationalData, model: Model) -> list[Term]:
    relation = data.relations[raw.relation]
    family, layered = FAMILIES[relation.likelihood], bool(raw.layers)
    correct = model.degree_corrected and not raw.is_self_link and has_degrees(relation)
    values = np.broadcast_to(1.0, len(raw.cells)) if raw.values is None else raw.values
    given = Given(values, layered, len(relation.categories))
    if relation.holds.categories and relation.holds.ordered:
        if layered:
            raise InputError(
                f"Relation {relation.name!r} holds ratings, so it must list its zeros."
            )
        styles = len(raw.domains) > 1 and not raw.symmetric
        return [_mostly_full(replace(_coded(raw, family.exact, given), styles=styles), data)]
    if family.robust is None or not model.is_robust(relation.likelihood):
        term = _conjugate(raw, family, given, correct)
        return [_mostly_full(term, data) if term.adds_to is not None else term]
    if family.rounded is not None and model.rounded and not layered and len(grid_of(values)):
        return [_mostly_full(_coded(raw, family.rounded, given), data)]
    cells = raw.cells[values != 0]
    has_zeros = _observed_cells(raw) > len(cells)
    listed = replace(raw.without_cells(), cells=cells, listed=cells)
    weights = _coded(listed, family.robust, Given(values[values != 0], has_zeros))
    weights = replace(weights, robust=True, strengths=correct)
    return [_conjugate(raw, LINKS, given, correct), weights] if has_zeros else [weights]


def _conjugate(raw: Term, family: Family, given: Given, corrected: bool) -> Term:
    term = _coded(raw, family.exact, given)
    if not corrected or family.corrected is None:
        return term
    return replace(term, kind=family.corrected, corrected=True, latent=family is LINKS)


def _coded(raw: Term, kind: int, given: Given) -> Term:
    coded, kept = LIKELIHOODS[kind].code(given)
    return replace(raw, kind=kind, cells=raw.cells[kept], **vars(coded))


def _mostly_full(term: Term, data: RelationalData) -> Term:
    """Where most cells are observed once, a layer and its gaps are fewer to visit."""
    sizes = [len(nodes) for nodes in data.domains.values()]
    shape = [sizes[d] for d in term.domains]
    one_network = len(data.relations[term.relation].networks) == 1
    if not one_network or math.prod(shape) >= 2 * (1 + term.symmetric) * len(term.listed):
        return term
    unseen = np.ones(shape, bool)
    unseen[tuple(term.listed.T)] = False
    gaps = np.argwhere(unseen)
    gaps = gaps[gaps[:, 0] < gaps[:, 1]] if term.symmetric else gaps
    missing = _join([gaps[next(patterns_of(term.domains, gaps))[1]].astype(np.int32)], len(shape))
    layer = {d: np.ones(sizes[d], bool) for d in term.domains}, 1
    return replace(term, missing=missing, listed=term.listed[:0], layers=(layer,))


def _observed_cells(term: Term) -> int:
    held = sum(
        copies * math.prod(math.perm(int(masks[d].sum()), term.domains.count(d)) for d in masks)
        for masks, copies in term.layers
    )
    return held // (1 + term.symmetric) - len(term.missing) + len(term.listed)


def _gather(data: RelationalData, number: int, pattern: tuple[int, ...]) -> Term:
    """The cells of one pattern, with their values as given."""
    relation, names = data.relations[number], list(data.domains)
    positions = tuple(sorted(set(pattern)))
    domains = tuple(names.index(relation.domains[p]) for p in positions)
    whole = len(positions) == len(pattern)

    def select(cells: CellRows) -> tuple[Any, CellRows]:
        rows = dict(patterns_of(relation.domains, cells)).get(pattern, slice(0))
        return rows, (cells[rows] if whole else cells[rows][:, positions])

    cells, values, missing, listed = [], [], [], []
    layers: dict[bytes, tuple[dict[int, Bools], int]] = {}
    for network in relation.networks:
        rows, own = select(network.cells)
        cells.append(own)
        values.append(None if network.values is None else network.values[rows])
        if network.unlisted == "missing":
            listed.append(own)
            continue
        missing.append(select(network.missing)[1])
        masks = {d: _mask(data, network, names[d]) for d in domains}
        key = b"".join(np.packbits(mask).tobytes() for mask in masks.values())
        layers[key] = (masks, layers.get(key, (masks, 0))[1] + 1)

    amounts = None
    if any(part is not None for part in values):
        pieces = zip(cells, values, strict=True)
        amounts = np.concatenate([np.ones(len(c)) if v is None else v for c, v in pieces])
    return Term(
        relation=number,
        pattern=pattern,
        positions=positions,
        domains=domains,
        symmetric=not relation.directed and pattern[:2] == (0, 1) and domains[0] == domains[1],
        kind=FAMILIES[relation.likelihood].exact,
        corrected=False,
        latent=False,
        cells=_join(cells, len(domains)),
        values=amounts,
        missing=_join(missing, len(domains)),
        listed=_join(listed, len(domains)),
        layers=tuple(layers.values()),
    )


def _mask(data: RelationalData, network: ObservedNetwork, domain: str) -> Bools:
    """A full one takes no memory, since each column of a table may have one."""
    return network.present.get(domain, np.broadcast_to(True, len(data.domains[domain])))


def _join(parts: list[CellRows], arity: int) -> CellRows:
    if len(parts) == 1:
        return np.require(parts[0], np.int32, ["C", "W"])
    return np.concatenate([np.empty((0, arity), np.int32), *parts], dtype=np.int32)
