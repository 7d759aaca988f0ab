"""Make one relation out of several: by clustering them, or by pooling their links."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.listing import LINK, RELATION
from irm.relations.readers.assemble import network_of
from irm.relations.readers.cells import ravel, unravel
from irm.relations.summary import is_relation_domain


def listed_cells(network: ObservedNetwork) -> tuple[NDArray[np.int32], Floats]:
    """The cells and their values, with the missing ones as NaN."""
    values = np.ones(len(network.cells)) if network.values is None else network.values
    unobserved = np.full(len(network.missing), np.nan)
    return np.concatenate([network.cells, network.missing]), np.concatenate([values, unobserved])


def both_ways(network: ObservedNetwork) -> ObservedNetwork:
    """An undirected network as a directed one."""
    cells, values = listed_cells(network)
    pairs = cells[:, 0] != cells[:, 1]
    mirror = cells[pairs]
    mirror[:, :2] = cells[pairs, 1::-1]
    cells, values = np.concatenate([cells, mirror]), np.concatenate([values, values[pairs]])
    return network_of(cells, values, network.unlisted, network.present)


def _families(data: RelationalData) -> list[list[Relation]]:
    """Relations over the same domains with the same likelihood, all directed if any is."""
    families: dict[object, list[Relation]] = {}
    for relation in data.relations:
        families.setdefault(
            (relation.domains, relation.likelihood, relation.categories), []
        ).append(relation)
    for family in families.values():
        if any(relation.directed for relation in family):
            family[:] = [
                r
                if r.directed
                else replace(r, directed=True, networks=tuple(map(both_ways, r.networks)))
                for r in family
            ]
    return list(families.values())


def _layout(network: ObservedNetwork) -> object:
    return network.unlisted, *sorted((d, mask.tobytes()) for d, mask in network.present.items())


def _free_name(family: list[Relation], taken: set[str]) -> str:
    name = LINK
    while name in taken:
        name = f"{'_'.join(family[0].domains)}_{name}"
    taken.add(name)
    return name


def _with_note(data: RelationalData, note: str) -> str:
    return f"{data.description} {note}".strip()


def cluster_relations(data: RelationalData) -> RelationalData:
    """Relations over the same domains become one, with a last position that names the relation."""
    families, domains, relations = _families(data), dict(data.domains), []
    if all(len(family) == 1 for family in families):
        if any(map(is_relation_domain, domains)):
            return data
        raise InputError("--cluster-relations needs several relations over the same domains.")
    taken = {family[0].name for family in families if len(family) == 1}
    for family in families:
        if len(family) == 1:
            relations.append(family[0])
            continue
        domain = RELATION
        while domain in domains:
            domain = f"{family[0].domains[-1]} {domain}"
        domains[domain] = pd.Index([relation.name for relation in family], dtype=object)
        relations.append(
            replace(
                family[0],
                name=_free_name(family, taken),
                domains=(*family[0].domains, domain),
                networks=_stacked(family, domain),
            )
        )
    description = _with_note(data, "Relations are clustered.")
    return replace(data, domains=domains, relations=tuple(relations), description=description)


def _stacked(family: list[Relation], domain: str) -> tuple[ObservedNetwork, ...]:
    stacks: dict[object, dict[int, ObservedNetwork]] = {}
    for kind, relation in enumerate(family):
        for place, network in enumerate(relation.networks):
            stacks.setdefault((place, _layout(network)), {})[kind] = network
    networks = []
    for stack in stacks.values():
        cells, values = zip(*map(listed_cells, stack.values()), strict=True)
        kinds = np.repeat(np.array(list(stack), np.int32), list(map(len, cells)))
        first = next(iter(stack.values()))
        present = dict(first.present)
        if len(stack) < len(family):
            present[domain] = np.isin(np.arange(len(family)), list(stack))
        stacked = np.column_stack([np.concatenate(cells), kinds])
        networks.append(network_of(stacked, np.concatenate(values), first.unlisted, present))
    return tuple(networks)


def pool_relations(data: RelationalData) -> RelationalData:
    """Relations over the same domains become one, with a link where any has one. Counts add up."""
    families, relations = _families(data), []
    if all(len(family) == 1 for family in families):
        return data
    taken = {family[0].name for family in families if len(family) == 1}
    for family in families:
        first = family[0]
        if len(family) == 1:
            relations.append(first)
            continue
        if not first.holds.links:
            raise InputError(
                f"Relations of {first.holds.plural} cannot be pooled. Use --cluster-relations."
            )
        if len({tuple(map(_layout, relation.networks)) for relation in family}) > 1:
            raise InputError("Only relations that were observed on the same pairs can be pooled.")
        shape = tuple(len(data.domains[domain]) for domain in first.domains)
        networks = tuple(
            _pooled(layers, shape, first.holds.counts)
            for layers in zip(*(relation.networks for relation in family), strict=True)
        )
        relations.append(replace(first, name=_free_name(family, taken), networks=networks))
    description = _with_note(data, "Relations are pooled.")
    return replace(data, relations=tuple(relations), description=description)


def _pooled(
    layers: tuple[ObservedNetwork, ...], shape: tuple[int, ...], counts: bool
) -> ObservedNetwork:
    cells, values = (np.concatenate(part) for part in zip(*map(listed_cells, layers), strict=True))
    keys, cell = np.unique(ravel(list(cells.T), shape), return_inverse=True)
    total = np.bincount(cell, np.nan_to_num(values), len(keys)).astype(float)
    if layers[0].unlisted == "zero":
        partly_known = np.bincount(cell, np.isnan(values), len(keys)) > 0
    else:
        partly_known = np.bincount(cell, minlength=len(keys)) < len(layers)
    # One link settles a pooled link; a total needs every count.
    total[partly_known & (counts | (total == 0))] = np.nan
    pooled = total if counts else np.minimum(total, 1)
    return network_of(unravel(keys, shape), pooled, layers[0].unlisted, layers[0].present)
