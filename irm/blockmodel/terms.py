"""Relations taken apart into terms over distinct nodes, with their likelihood's constants."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.kernels.state import MAX_ARITY
from irm.blockmodel.likelihoods.table import BERNOULLI, LIKELIHOODS, NORMAL, POISSON
from irm.errors import InputError
from irm.relations.data import Network, Relation, RelationalData

Cells = NDArray[np.int32]
KINDS = {"bernoulli": BERNOULLI, "poisson": POISSON, "normal": NORMAL}


@dataclass(frozen=True)
class Model:
    """What is assumed. A hyperparameter that is None is inferred."""

    degree_corrected: bool = False
    alpha: float | None = None
    #: Beta(a, b) on link probabilities; Gamma(a, rate b) on the rates of the other models.
    beta: tuple[float, float] | None = None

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
    #: The Poisson counts are unseen; only whether each is above zero is observed.
    latent: bool
    cells: Cells
    #: None when all are 1. Normal values are stored as (value - shift) / scale.
    values: NDArray[np.float64] | None
    #: Cells that a layer holds but that are unobserved, and observed ones outside any layer.
    missing: Cells
    listed: Cells
    #: Each distinct node set with unlisted zeros: a mask by domain number, and how many share it.
    layers: tuple[tuple[dict[int, NDArray[np.bool_]], int], ...]
    shift: float = 0.0
    scale: float = 1.0
    centre: float = 0.0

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
        terms += [_term(data, number, pattern, model) for pattern in patterns]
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


def _term(data: RelationalData, number: int, pattern: tuple[int, ...], model: Model) -> Term:
    relation, names = data.relations[number], list(data.domains)
    positions = tuple(sorted(set(pattern)))
    domains = tuple(names.index(relation.domains[p]) for p in positions)
    whole = len(positions) == len(pattern)

    def select(cells: Cells) -> tuple[Any, Cells]:
        rows = dict(patterns_of(relation.domains, cells)).get(pattern, slice(0))
        return rows, (cells[rows] if whole else cells[rows][:, positions])

    cells, values, missing, listed = [], [], [], []
    layers: dict[bytes, tuple[dict[int, NDArray[np.bool_]], int]] = {}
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

    kind = KINDS[relation.likelihood]
    corrected = model.degree_corrected and whole and len(domains) > 1 and LIKELIHOODS[kind].OF_RATES
    stored, amounts = _join(cells, len(domains)), None
    if any(part is not None for part in values):
        pieces = zip(cells, values, strict=True)
        amounts = np.concatenate([np.ones(len(c)) if v is None else v for c, v in pieces])
    coded = LIKELIHOODS[kind].code(amounts, len(stored), bool(layers))
    return Term(
        relation=number,
        pattern=pattern,
        positions=positions,
        domains=domains,
        symmetric=not relation.directed and pattern[:2] == (0, 1) and domains[0] == domains[1],
        kind=POISSON if corrected else kind,
        corrected=corrected,
        latent=corrected and kind == BERNOULLI,
        cells=stored[coded.kept],
        values=coded.values,
        missing=_join(missing, len(domains)),
        listed=_join(listed, len(domains)),
        layers=tuple(layers.values()),
        shift=coded.shift,
        scale=coded.scale,
        centre=coded.centre,
    )


def _mask(data: RelationalData, network: Network, domain: str) -> NDArray[np.bool_]:
    return network.present.get(domain, np.ones(len(data.domains[domain]), dtype=bool))


def _join(parts: list[Cells], arity: int) -> Cells:
    if len(parts) == 1:
        return np.require(parts[0], np.int32, ["C", "W"])
    return np.concatenate([np.empty((0, arity), np.int32), *parts], dtype=np.int32)
