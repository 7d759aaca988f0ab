"""Weighing schemas against graphs, and networks with hidden causes against data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import softmax

from irm.api.read import read
from irm.arrays import Floats
from irm.chains.workers import progress_bar
from irm.errors import InputError
from irm.relations.export import to_networkx
from irm.relations.listing import LINK
from irm.remarks import remark
from irm.schemas.schema import Schema
from irm.schemas.scoring import compare, posterior_table, prior_weights
from irm.schemas.simulation import BACKGROUND, POWER, ByClass, with_parameters

MAX_NODES_TO_CHANGE = 60
SchemaSource = Schema | str | Path


def as_schema(schema: SchemaSource) -> Schema:
    if not isinstance(schema, Schema | str | Path):
        raise InputError(f"A schema is a Schema, a name or a path, not a {type(schema).__name__}.")
    return schema if isinstance(schema, Schema) else Schema.load(schema)


def read_graph(
    source: Any, directed: bool = True, nodes: Any = None, typed: bool = False
) -> nx.Graph:
    """A networkx graph as it is; anything else through `irm.read`, pooled unless `typed`."""
    if isinstance(source, nx.Graph):
        return source
    data = read(source, directed=directed, nodes=nodes, pool_relations=not typed)
    remark(data.description)
    graph = to_networkx(data)
    if typed and len(data.relations) == 1 and data.relations[0].name != LINK:
        nx.set_edge_attributes(graph, data.relations[0].name, "relation")
    return graph


def compare_schemas(
    schemas: Sequence[SchemaSource],
    graphs: Any = None,
    prior: Sequence[float] | None = None,
    *,
    observations: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Each schema's posterior, given one graph or a list of independent ones, or else given a table
    of `observations`. For that, `options` may hold `likelihood`, `seed`, `jobs` and
    `learn_structure`'s options for reading a table."""
    from irm.api.structure.prequential import holds_observations, running_evidence

    loaded = [as_schema(schema) for schema in schemas]
    if (graphs is None) == (observations is None):
        raise InputError("Compare schemas either on graphs or on observations.")
    if graphs is None or holds_observations(graphs):
        weights, table = (
            prior_weights(len(loaded), prior),
            observations if graphs is None else graphs,
        )
        runs = running_evidence([schema.only() for schema in loaded], table, **options)[1][:, :, -1]
        errors = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        return posterior_table(loaded, weights, runs.mean(axis=0), errors)
    if options:
        raise InputError(f"{min(options)} is for a table of observations, and these are graphs.")
    if len({schema.directed for schema in loaded}) != 1:
        raise InputError("Compare one or more schemas, all directed or all undirected.")
    sources = graphs if isinstance(graphs, list | tuple) else [graphs]
    directed, typed = loaded[0].directed, bool(loaded[0].relations)
    return compare(loaded, [read_graph(graph, directed, typed=typed) for graph in sources], prior)


def log_likelihoods(
    network: Any,
    observations: Any,
    *,
    power: ByClass = POWER,
    background: ByClass = BACKGROUND,
    **reading: Any,
) -> Floats:
    """Each row's log probability under noisy-OR. Nodes without a column are summed out.

    The attributes "power" and "background" outrank the arguments. `reading` may hold
    `learn_structure`'s options for a table, such as `present`, `ignore` and `missing`.
    """
    network = with_parameters(read_graph(network), power, background)
    return _likelihood(observations, reading).by_row(network)


def score_networks(
    networks: Mapping[str, Any],
    schema: SchemaSource,
    observations: Any,
    *,
    power: ByClass = POWER,
    background: ByClass = BACKGROUND,
    **reading: Any,
) -> pd.DataFrame:
    """The posterior over named candidate networks, with the schema as the prior."""
    schema, likelihood, rows = as_schema(schema).only(), _likelihood(observations, reading), []
    for name, source in networks.items():
        network = with_parameters(_classified(source, schema), power, background)
        rows.append((name, likelihood.total(network), float(schema.score(network, "class"))))
    return _with_posterior(pd.DataFrame(rows, columns=["network", "log_likelihood", "log_prior"]))


def rank_changes(
    network: Any,
    schema: SchemaSource,
    observations: Any,
    *,
    power: ByClass = POWER,
    background: ByClass = BACKGROUND,
    **reading: Any,
) -> pd.DataFrame:
    """Every single change to the network, a new hidden node among them, most probable first.

    A change that the schema rules out keeps its likelihood, and has probability 0.
    """
    from irm.structure.queries.changes import apply_change, single_changes

    schema, likelihood, rows = as_schema(schema).only(), _likelihood(observations, reading), []
    network = with_parameters(_classified(network, schema), power, background)
    if len(network) > MAX_NODES_TO_CHANGE:
        raise InputError(f"Changes are ranked for up to {MAX_NODES_TO_CHANGE} nodes.")
    changes = list(single_changes(network, schema))
    with progress_bar(len(changes), "changes", "change") as bar:
        for change in changes:
            changed = apply_change(network, change)
            if change.kind == "none" or nx.is_directed_acyclic_graph(changed):
                scores = likelihood.total(changed), float(schema.score(changed, "class"))
                rows.append((change.kind, str(change), *scores))
            bar.update()
    table = pd.DataFrame(rows, columns=["change", "edges", "log_likelihood", "log_prior"])
    ranked = _with_posterior(table).assign(joint=table["log_likelihood"] + table["log_prior"])
    ranked = ranked.sort_values(["joint", "log_likelihood"], ascending=False, ignore_index=True)
    return ranked.drop(columns="joint")


def _likelihood(observations: Any, reading: dict[str, Any]) -> Any:
    from irm.structure.data.observations import read_observations
    from irm.structure.queries.hidden import HiddenNodeScorer

    return HiddenNodeScorer(read_observations(observations, binary=True, **reading))


def _classified(source: Any, schema: Schema) -> nx.DiGraph:
    """A copy whose nodes have the schema's classes: their own, or else those of its parse."""
    if not schema.directed:
        raise InputError(f"The schema {schema.name} is undirected, and a causal network is not.")
    network = read_graph(source).copy()
    given = len(nx.get_node_attributes(network, "class")) == len(network)
    nx.set_node_attributes(
        network, schema.parse(network, "class" if given else None).classes, "class"
    )
    return network


def _with_posterior(table: pd.DataFrame) -> pd.DataFrame:
    joint = (table["log_likelihood"] + table["log_prior"]).to_numpy(dtype=float)
    if not np.isfinite(joint).any():
        raise InputError(
            "Every candidate is ungrammatical, or makes the data impossible. Parse the network, "
            "and check for powers of 1 and backgrounds of 0."
        )
    return table.assign(probability=softmax(joint))
