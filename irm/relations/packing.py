"""Relational data as plain arrays, for an .npz file without pickle."""

import itertools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.identity import id_index, typed
from irm.relations.plain_values import decoded, encoded

FORMAT_VERSION = 1


def pack_data(data: RelationalData) -> dict[str, NDArray[Any]]:
    """Arrays whose keys all begin with `data_`, so that others can share the file."""
    networks = [network for relation in data.relations for network in relation.networks]
    outline = {
        "version": FORMAT_VERSION,
        "description": data.description,
        "domains": {domain: nodes.tolist() for domain, nodes in data.domains.items()},
        "ids": {
            domain: _listed(ids)
            for domain, ids in data.ids.items()
            if not ids.equals(data.domains[domain])
        },
        "attributes": {
            domain: {key: _listed(column) for key, column in table.items()}
            for domain, table in data.attributes.items()
        },
        "extras": encoded(data.extras),
        "readings": encoded(data.readings),
        "relations": [
            {
                "name": relation.name,
                "domains": relation.domains,
                "likelihood": relation.likelihood,
                "directed": bool(relation.directed),
                **({"categories": relation.categories} if relation.categories else {}),
                "networks": [
                    {"unlisted": network.unlisted, "present": list(network.present)}
                    for network in relation.networks
                ],
            }
            for relation in data.relations
        ],
    }
    text = json.dumps(outline, separators=(",", ":"))
    arrays: dict[str, NDArray[Any]] = {"data_outline": np.frombuffer(text.encode(), np.uint8)}
    for number, network in enumerate(networks):
        parts = {"cells": network.cells, "values": network.values, "missing": network.missing}
        masks = {f"present{place}": mask for place, mask in enumerate(network.present.values())}
        for part, array in {**parts, **masks}.items():
            if array is not None:
                arrays[f"data_{number}_{part}"] = array
    return arrays


def _listed(values: pd.Index | pd.Series) -> Any:
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
    return values.tolist() if plain else encoded(values.tolist())


def unpack_data(arrays: Mapping[str, NDArray[Any]]) -> RelationalData:
    try:
        outline = json.loads(arrays["data_outline"].tobytes())
        if outline["version"] > FORMAT_VERSION:
            raise InputError("The saved data was written by a newer irm. Upgrade irm to open it.")
        domains = {
            name: pd.Index(nodes, dtype=object) for name, nodes in outline["domains"].items()
        }
        numbers = itertools.count()
        relations = tuple(
            Relation(
                entry["name"],
                tuple(entry["domains"]),
                tuple(_network(arrays, next(numbers), each) for each in entry["networks"]),
                entry["likelihood"],
                entry["directed"],
                tuple(entry.get("categories", ())),
            )
            for entry in outline["relations"]
        )
        for relation in relations:
            _check_bounds(relation, domains)
        ids = {name: id_index(decoded(own)) for name, own in outline.get("ids", {}).items()}
        attributes = {
            name: pd.DataFrame({k: typed(decoded(v)) for k, v in own.items()}).set_axis(
                domains[name]
            )
            for name, own in outline.get("attributes", {}).items()
        }
        extras = decoded(outline.get("extras")) or {}
        readings, description = decoded(outline.get("readings")) or {}, outline["description"]
        return RelationalData(domains, relations, description, attributes, ids, extras, readings)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The saved data is damaged: {error}.") from error


def _network(
    arrays: Mapping[str, NDArray[Any]], number: int, entry: dict[str, Any]
) -> ObservedNetwork:
    stem = f"data_{number}_"
    present = {name: arrays[f"{stem}present{place}"] for place, name in enumerate(entry["present"])}
    cells, missing = arrays[f"{stem}cells"], arrays[f"{stem}missing"]
    return ObservedNetwork(cells, arrays.get(f"{stem}values"), missing, entry["unlisted"], present)


def _check_bounds(relation: Relation, domains: dict[str, pd.Index]) -> None:
    """Compiled code indexes by these numbers without checking them."""
    sizes = [len(domains[domain]) for domain in relation.domains]
    for network in relation.networks:
        fits = network.values is None or network.values.shape == (len(network.cells),)
        fits &= all(mask.shape == (len(domains[d]),) for d, mask in network.present.items())
        for cells in (network.cells, network.missing):
            fits &= cells.shape[1:] == (len(sizes),) and not ((cells < 0) | (cells >= sizes)).any()
        if relation.holds.categories and network.values is not None:
            fits &= bool(np.isin(network.values, range(len(relation.categories))).all())
        if not fits:
            raise ValueError(f"the cells of {relation.name!r} do not fit its nodes")
