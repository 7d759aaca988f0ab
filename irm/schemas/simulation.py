"""Causal networks under noisy-OR: their parameters, unrolling in time, and sampled observations."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.probability import noisy_or

#: One probability for all, or one for each class.
ByClass = float | Mapping[str, float]
POWER, BACKGROUND = 0.8, 0.05
MAX_CELLS = 200_000_000


def with_parameters(
    graph: nx.DiGraph, power: ByClass = POWER, background: ByClass = BACKGROUND
) -> nx.DiGraph:
    """A copy with a "power" on every edge and a "background" on every node.

    Those that the graph already has are kept. A power goes by the class of the cause, and
    a negative one prevents.
    """
    if not isinstance(graph, nx.DiGraph):
        raise InputError("A causal network must be a directed networkx graph.")
    kinds = {kind for *_, kind in graph.edges(data="relation")} if graph.is_multigraph() else ()
    if len(kinds) > 1:
        raise InputError(
            f"A causal network has one relation, and this graph has {len(kinds):,}. "
            "Sample it from schema.only(NAME)."
        )
    network = nx.DiGraph(graph)
    for node, values in network.nodes(data=True):
        label = values.get("class")
        _fill(values, "background", background, label, repr(node))
        for effect, edge in network[node].items():
            _fill(edge, "power", power, label, f"{node!r} -> {effect!r}")
    return network


def _fill(values: dict[str, Any], key: str, default: ByClass, label: Any, where: str) -> None:
    if key not in values:
        if isinstance(default, Mapping) and label not in default:
            raise InputError(f"No {key} is given for {where}, of class {label}.")
        values[key] = default[label] if isinstance(default, Mapping) else default
    least = -1 if key == "power" else 0
    if not isinstance(values[key], int | float | np.number) or not least <= values[key] <= 1:
        raise InputError(f"The {key} of {where} must lie from {least} to 1, not {values[key]!r}.")


def unroll(graph: nx.DiGraph, steps: int, persistence: float = POWER) -> nx.DiGraph:
    """The acyclic graph of `x[0]`, `x[1]` and so on, in which causes act one step later.

    Each variable also causes its own next value, with the power `persistence` unless it has a
    self-link.
    """
    if steps < 2:
        raise InputError(f"Unrolling needs at least 2 steps, not {steps}.")
    unrolled = nx.DiGraph()
    for step in range(steps):
        unrolled.add_nodes_from((f"{node}[{step}]", data) for node, data in graph.nodes(data=True))
    own = [(node, node, {"power": persistence}) for node in graph]
    for step in range(1, steps):
        for cause, effect, data in [*own, *graph.edges(data=True)]:
            unrolled.add_edge(f"{cause}[{step - 1}]", f"{effect}[{step}]", **data)
    return unrolled


def sample_observations(
    graph: nx.DiGraph,
    rows: int,
    *,
    seed: int | np.random.Generator | None = None,
    power: ByClass = POWER,
    background: ByClass = BACKGROUND,
    steps: int | None = None,
    persistence: float = POWER,
) -> pd.DataFrame:
    """Independent rows of 0 and 1 under noisy-OR, with a column for each node not marked "hidden".

    A cyclic graph is unrolled for `steps` steps (3 by default), as is any graph if `steps` is
    given. The attributes "power" and "background" outrank the arguments.
    """
    network = with_parameters(graph, power, background)
    if steps is None and not nx.is_directed_acyclic_graph(network):
        steps = 3
    if not 0 <= rows * len(network) * (steps or 1) <= MAX_CELLS:
        raise InputError(f"Cannot sample {rows:,} rows: a table has 0 to {MAX_CELLS:,} cells.")
    if steps is not None:
        network = with_parameters(unroll(network, steps, persistence))
    rng = np.random.default_rng(seed)
    columns = {node: np.zeros(rows, np.int8) for node in network}
    for node in nx.topological_sort(network):
        causes = network.pred[node]
        chance = noisy_or.probability(
            np.array([columns[cause] for cause in causes]).reshape(len(causes), rows).T,
            [edge["power"] for edge in causes.values()],
            network.nodes[node]["background"],
        )
        columns[node][:] = rng.random(rows) < chance
    recorded = [node for node, hidden in network.nodes(data="hidden") if not hidden]
    return pd.DataFrame({node: columns[node] for node in recorded})
