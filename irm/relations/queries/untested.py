"""The cells of relational data that no network has observed."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools
from irm.errors import InputError
from irm.relations.data import Relation, RelationalData
from irm.relations.listing import RELATION, some
from irm.relations.queries.pairs import NamedRelation, Pairs, relation_choices
from irm.relations.summary import held_masks

MAX_CELLS = 10_000_000


def untested_pairs(data: RelationalData, relation: str | None = None) -> Pairs:
    """Of one relation or of all, without self-links. An undirected pair stands once."""
    choices = relation_choices(data)
    if relation is not None and relation not in choices:
        raise InputError(f"There is no relation {relation!r}, only {some(choices, 10)}.")
    chosen = choices if relation is None else {relation: choices[relation]}
    places = {choice.place for choice in chosen.values()}
    unobserved = {place: _unobserved(data, data.relations[place]) for place in places}
    widest = max(len(each.domains) for each in data.relations)
    frames, numbers, padded = [], [], []
    for name, choice in chosen.items():
        cells = unobserved[choice.place]
        if choice.kind is not None:
            cells = cells[cells[:, -1] == choice.kind]
        frame = _named(data, choice, cells)
        if len(choices) > 1:
            frame.insert(0, RELATION, name)
        frames.append(frame)
        numbers.append(np.full(len(cells), choice.place, np.int32))
        padded.append(np.pad(cells, ((0, 0), (0, widest - cells.shape[1])), constant_values=-1))
    table = pd.concat(frames, ignore_index=True)
    return Pairs(table, np.concatenate(numbers), np.concatenate(padded))


def _named(data: RelationalData, choice: NamedRelation, cells: NDArray[np.int32]) -> pd.DataFrame:
    titles = ["source", "target", *(f"node {n + 1}" for n in range(2, len(choice.domains)))]
    return pd.DataFrame(
        {
            titles[position]: data.domains[domain].to_numpy(object)[cells[:, position]]
            for position, domain in enumerate(choice.domains)
        },
        dtype=object,
    )


def _unobserved(data: RelationalData, relation: Relation) -> NDArray[np.int32]:
    shape = [len(data.domains[domain]) for domain in relation.domains]
    whole = [n for n in relation.networks if n.unlisted == "zero" and not n.present]
    if whole:
        cells = whole[0].missing
    elif math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{relation.name!r} has {math.prod(shape):,} pairs, more than the {MAX_CELLS:,} that "
            "can all be ranked. List the tests that you could make, with --pairs."
        )
    else:
        cells = np.indices(shape, np.int32).reshape(len(shape), -1).T
    for later, domain in enumerate(relation.domains):
        for earlier in range(later):
            if relation.domains[earlier] == domain:
                cells = cells[cells[:, earlier] != cells[:, later]]
    if not relation.directed and relation.domains[1:2] == relation.domains[:1]:
        cells = cells[cells[:, 0] < cells[:, 1]]

    def among(listed: NDArray[np.int32]) -> Bools:
        return np.isin(*(np.ravel_multi_index(tuple(rows.T), shape) for rows in (cells, listed)))

    for network in relation.networks:
        if network.unlisted == "missing":
            cells = cells[~among(network.cells)]
        else:
            masks = held_masks(data, relation, network)
            held = np.all([mask[nodes] for mask, nodes in zip(masks, cells.T, strict=True)], axis=0)
            cells = cells[~held | among(network.missing)]
    return cells
