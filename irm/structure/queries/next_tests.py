"""What one more row, with one variable set, is expected to tell about the graph.

The information is the mean over outcomes of KL(posterior after the row, posterior before).
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from irm.arrays import Floats, Ints
from irm.structure.networks.draws import Draws
from irm.structure.networks.network import upstream
from irm.structure.networks.variables import Variables
from irm.structure.queries.hypotheses import Hypotheses, hypotheses_of

#: The variable that is set, and its value. Node -1 stands for watching without setting.
Test = tuple[int, float]

#: With no more outcomes than this, all are listed.
_LISTED = 2048
#: Otherwise rows are simulated, as many as keep tests times rows times networks to about this.
_WORK, _FEWEST_ROWS, _MOST_ROWS = 150_000_000, 200, 20_000
_CHUNK = 1 << 22
#: A continuous variable is tried at these quantiles of the data.
_ENDS = (0.05, 0.95)


def rank_interventions(
    draws: Draws, nodes: Sequence[int], rng: np.random.Generator
) -> pd.DataFrame:
    """`attrs["passive_bits"]` holds the information of a row in which nothing is set."""
    variables, hypotheses = draws.variables, hypotheses_of(draws, rng)
    tried = [(node, value) for node in nodes for value in _values(variables, node)]
    tests = [(-1, 0.0), *((node, variables.code(node, value)) for node, value in tried)]
    sizes = variables.observations.sizes
    if sizes.all() and sizes.prod(dtype=float) <= _LISTED:
        passive, *found = _by_listing(hypotheses, tests, sizes)
    else:
        passive, *found = _by_simulation(hypotheses, tests, rng)
    table = pd.DataFrame(found, columns=["bits", "error"], dtype=float)
    table.insert(0, "variable", pd.Series([variables.names[n] for n, _ in tried], dtype=object))
    table.insert(1, "value", pd.Series([value for _, value in tried], dtype=object))
    table = table.iloc[np.argsort(-table["bits"].round(12), kind="stable")].reset_index(drop=True)
    table.attrs["passive_bits"] = passive[0]
    return table


def _values(variables: Variables, node: int) -> Sequence[Any]:
    if node not in variables.scales:
        return variables.observations.states[node]
    seen = variables.observations.measured(node)
    seen = seen[~np.isnan(seen)]
    return np.unique(np.quantile(seen, _ENDS, method="nearest")).tolist() if len(seen) else []


def _gains(hypotheses: Hypotheses, values: Floats, set_node: Ints) -> tuple[Floats, Floats]:
    """By row: what it tells, in bits, and its probability."""
    bits, chances = np.empty((2, len(set_node)))
    before = hypotheses.by_graph(hypotheses.weights)[:, None]
    for start in range(0, len(bits), step := max(256, _CHUNK // hypotheses.size)):
        part = slice(start, start + step)
        joint = hypotheses.log_joint(values[:, part], set_node[part])
        after = hypotheses.by_graph(np.exp(joint - (top := joint.max(axis=0))))
        chances[part] = after.sum(axis=0) * np.exp(top.clip(max=0))
        after /= after.sum(axis=0)
        bits[part] = xlogy(after, after / before).sum(axis=0) / np.log(2)
    return bits.round(12).clip(min=0) + 0.0, chances


def _by_listing(
    hypotheses: Hypotheses, tests: Sequence[Test], sizes: Ints
) -> Iterator[tuple[float, float]]:
    every = np.indices(tuple(sizes)).reshape(len(sizes), -1).astype(float)
    for node, value in tests:
        outcomes = every[:, every[node] == value] if node >= 0 else every
        bits, chances = _gains(hypotheses, outcomes, np.full(outcomes.shape[1], node))
        yield float(bits @ chances), 0.0


def _by_simulation(
    hypotheses: Hypotheses, tests: Sequence[Test], rng: np.random.Generator
) -> Iterator[tuple[float, float]]:
    """A row has the same network and luck under every test, which steadies their order."""
    nodes = len(hypotheses.networks[0])
    rows = int(np.clip(_WORK // (len(tests) * hypotheses.size), _FEWEST_ROWS, _MOST_ROWS))
    places = (np.arange(rows) + rng.random(rows)) / rows
    sources = np.searchsorted(hypotheses.weights.cumsum()[:-1], places)
    luck = rng.random((nodes, rows))
    for start in range(0, len(tests), step := max(1, 4 * _CHUNK // (rows * nodes))):
        set_node, set_value = np.array(tests[start : start + step]).T
        worlds = np.empty((nodes, len(set_node), rows))
        for source in np.unique(sources):
            own, network = np.flatnonzero(sources == source), hypotheses.networks[source]
            values = np.empty((nodes, len(set_node), len(own)))
            flat = values.reshape(nodes, -1)
            for node in upstream(range(nodes), [one.parents for one in network].__getitem__):
                flat[node] = network[node].draw(flat, np.tile(luck[node, own], len(set_node)))
                values[node, set_node == node] = set_value[set_node == node, None]
            worlds[:, :, own] = values
        bits = _gains(hypotheses, worlds.reshape(nodes, -1), set_node.astype(int).repeat(rows))[0]
        for each in bits.reshape(-1, rows):
            yield float(each.mean()), float(each.std() / np.sqrt(rows))
