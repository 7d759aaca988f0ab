"""Relations taken apart into terms over distinct nodes, with their likelihood's constants."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats
from irm.blockmodel.model.arrays import MAX_ARITY
from irm.blockmodel.model.likelihoods.common import Coded
from irm.blockmodel.model.likelihoods.table import (
    BERNOULLI,
    LIKELIHOODS,
    NEGATIVE_BINOMIAL,
    NORMAL,
    POISSON,
    SCALED_NORMAL,
)
from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation, RelationalData

CellRows = NDArray[np.int32]
KINDS = {"bernoulli": BERNOULLI, "poisson": POISSON, "normal": NORMAL}
ROBUST_KINDS = {POISSON: NEGATIVE_BINOMIAL, NORMAL: SCALED_NORMAL}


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

    def is_robust(self, likelihood: str) -> bool:
        """For counts, `beta` names the prior of Poisson's rates, and so asks for that model."""
        return self.robust and (
            likelihood == "normal" or (likelihood == "poisson" and not self.beta)
        )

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
class Term:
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
    #: None when all are 1. Normal values are stored as (value - shift) / scale.
    values: Floats | None
    #: Cells that a layer holds but that are unobserved, and observed ones outside any layer.
    missing: CellRows
    listed: CellRows
    #: Each distinct node set with unlisted zeros: a mask by domain number, and how many share it.
    layers: tuple[tuple[dict[int, Bools], int], ...]
    shift: float = 0.0
    scale: float = 1.0
    centre: float = 0.0
    logged: bool = False
    blur: float = 0.0
    #: A term of weights: all its cells are listed, and any may be wild. If the relation has
    #: zeros, they belong to a term of links just before it.
    robust: bool = False
    #: Whether nodes' strengths multiply the mean of such a count.
    strengths: bool = False

    @property
    def key(self) -> tuple[int, tuple[int, ...]]:
        """The same for the terms that share their cells."""
        return self.relation, self.pattern

    @property
    def is_self_link(self) -> bool:
        return len(self.positions) < len(self.pattern)

    def without_cells(self) -> "Term":
        empty = self.cells[:0].copy()
        return replace(self, cells=empty, values=None, missing=empty, listed=empty, layers=())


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
            terms += _terms_of(_gather(data, number, pattern), relation, model)
    return terms


def can_correct_degrees(data: RelationalData) -> bool:
    counted = [r.domains for r in data.relations if r.likelihood != "normal" and len(r.domains) > 1]
    return bool(counted) and all(own.count(domain) <= 2 for own in counted for domain in own)


def _check(relation: Relation) -> None:
    name, domains = relation.name, relation.domains
    if len(domains) > MAX_ARITY:
        raise InputError(
            f"Relation {name!r} has {len(domains)} positions; the limit is {MAX_ARITY}."
        )
    if not relation.directed and domains.count(domains[0]) > 2:
        raise InputError(f"Relation {name!r} uses a domain three times, so it must be directed.")


def _terms_of(raw: Term, relation: Relation, model: Model) -> list[Term]:
    correct = model.degree_corrected and not raw.is_self_link and len(raw.domains) > 1
    correct &= raw.kind != NORMAL
    if not model.is_robust(relation.likelihood):
        return [_conjugate(raw, correct)]
    values = np.ones(len(raw.cells)) if raw.values is None else raw.values
    cells, values = raw.cells[values != 0], values[values != 0]
    has_zeros = _observed_cells(raw) > len(cells)
    kind = ROBUST_KINDS[raw.kind]
    coded = LIKELIHOODS[kind].code(values, len(cells), has_zeros)
    listed = replace(raw.without_cells(), cells=cells, listed=cells, kind=kind)
    weights = replace(_coded(listed, coded), robust=True, strengths=correct)
    return [_conjugate(replace(raw, kind=BERNOULLI), correct), weights] if has_zeros else [weights]


def _conjugate(raw: Term, corrected: bool) -> Term:
    coded = LIKELIHOODS[raw.kind].code(raw.values, len(raw.cells), bool(raw.layers))
    if corrected:
        raw = replace(raw, kind=POISSON, corrected=True, latent=raw.kind == BERNOULLI)
    return _coded(raw, coded)


def _coded(raw: Term, coded: Coded) -> Term:
    fields = {name: value for name, value in vars(coded).items() if name != "kept"}
    return replace(raw, cells=raw.cells[coded.kept], **fields)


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
        kind=KINDS[relation.likelihood],
        corrected=False,
        latent=False,
        cells=_join(cells, len(domains)),
        values=amounts,
        missing=_join(missing, len(domains)),
        listed=_join(listed, len(domains)),
        layers=tuple(layers.values()),
    )


def _mask(data: RelationalData, network: ObservedNetwork, domain: str) -> Bools:
    return network.present.get(domain, np.ones(len(data.domains[domain]), dtype=bool))


def _join(parts: list[CellRows], arity: int) -> CellRows:
    if len(parts) == 1:
        return np.require(parts[0], np.int32, ["C", "W"])
    return np.concatenate([np.empty((0, arity), np.int32), *parts], dtype=np.int32)
