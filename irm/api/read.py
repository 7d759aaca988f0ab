"""Read relational data from whatever the user has."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from irm import datasets
from irm.errors import InputError
from irm.relations import combine
from irm.relations.cell_types import Likelihood
from irm.relations.data import RelationalData, Unlisted
from irm.relations.options import Decimal, Reading, TableLayout
from irm.relations.readers.direction import check_settled
from irm.relations.readers.manifest import read_manifest, read_manifest_file
from irm.relations.readers.networks import read_again, read_networks
from irm.relations.readers.sources import is_rows
from irm.tables.encoding import encoded_as
from irm.tables.files import split_part, suffix_of


def read(
    data: Any,
    *,
    directed: bool | None = None,
    nodes: Any = None,
    unlisted: Unlisted | None = None,
    likelihood: Likelihood | None = None,
    cluster_relations: bool = False,
    pool_relations: bool = False,
    threshold: float | None = None,
    layout: TableLayout | None = None,
    header: bool | None = None,
    two_mode: bool | None = None,
    columns: Sequence[str | int] | None = None,
    value_column: str | int | None = None,
    relation_column: str | int | None = None,
    missing: Any = None,
    zero: Any = None,
    decimal: Decimal | None = None,
    categories: Sequence[Any] | None = None,
    encoding: str | None = None,
) -> RelationalData:
    """Read and check relational data. The result's `description` says how it was read.

    `data` is a path, a data set or its name, a DataFrame, an array, a sparse matrix, a networkx
    graph, a list of pairs, a manifest (a TOML path or a dict), or a list of networks.
    `nodes` adds nodes without links: a file or a list of names, or one such for each network.
    An option left at None is decided by the input; docs/input.md has the rules.
    """
    if cluster_relations and pool_relations:
        raise InputError("Relations can be clustered or pooled, but not both.")
    reading = Reading(
        directed=directed,
        unlisted=unlisted,
        likelihood=likelihood,
        threshold=threshold,
        layout=layout,
        header=header,
        two_mode=two_mode,
        columns=columns,  # type: ignore[arg-type]
        value_column=None if value_column is None else str(value_column),
        relation_column=None if relation_column is None else str(relation_column),
        missing=missing,
        zero=zero,
        decimal=decimal,
        categories=categories,  # type: ignore[arg-type]
    )
    with encoded_as(encoding):
        result = _read(data, reading, nodes)
    if pool_relations:
        return combine.pool_relations(result)
    return combine.cluster_relations(result) if cluster_relations else result


def read_settled(data: Any, **reading: Any) -> RelationalData:
    """`read`, for a model whose result would rest on a direction that is only assumed."""
    result = read(data, **reading)
    check_settled(result)
    return result


def _read(data: Any, reading: Reading, nodes: Any) -> RelationalData:
    if isinstance(data, list | tuple) and not is_rows(data):
        if len(data) > 1:
            return read_networks([_as_network(_resolved(each)) for each in data], reading, nodes)
        data = data[0]
    data = _resolved(data)
    as_it_is = reading == Reading() and nodes is None
    if isinstance(data, datasets.Dataset):
        if as_it_is:
            return data.data
        chosen = data.data if reading.links_only else data.weighted or data.data
        return read_again(chosen, reading, nodes, data.name)
    if isinstance(data, RelationalData):
        return data if as_it_is else read_again(data, reading, nodes, "the data")
    if not _is_manifest(data):
        return read_networks(data, reading, nodes)
    if nodes is not None:
        raise InputError("A manifest lists its own nodes, under [domains].")
    if isinstance(data, Mapping):
        return read_manifest(data, reading)
    return read_manifest_file(Path(data), reading)


def _is_manifest(data: Any) -> bool:
    if isinstance(data, str | PathLike):
        return suffix_of(Path(data)) == ".toml"
    return isinstance(data, Mapping)


def _as_network(source: Any) -> Any:
    if _is_manifest(source):
        raise InputError("A manifest stands alone. List the other networks in it.")
    return source.data if isinstance(source, datasets.Dataset) else source


def _resolved(source: Any) -> Any:
    """A name that is not a file's is a data set's."""
    if not isinstance(source, str | PathLike):
        return source
    name = os.fspath(source)
    if not os.path.isdir(name) and os.path.exists(split_part(name)[0]):
        return source
    if name.lower() in datasets.names():
        return datasets.load(name)
    if os.path.isdir(name):
        raise InputError(f"{name} is a folder. Name a file in it.")
    hint = "" if Path(name).suffix else " `irm datasets` lists the data sets."
    raise InputError(f"{name}: no such file or data set.{hint}")
