"""Drawing a graph from a schema."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.schemas.model import POSSIBLE, ClassGraph

MAX_NODES = 2_000_000
MAX_LINKS = 20_000_000


def sample_graph(
    schema: ClassGraph,
    sizes: Mapping[str, int] | Sequence[int] | None,
    rng: np.random.Generator,
    link_probability: float | None = None,
) -> nx.Graph:
    counts = _class_sizes(schema, sizes, rng)
    blocks = [_block_links(own, counts, link_probability, rng) for own in schema.layers.values()]
    if sum(links.sum() for links, _ in blocks) > MAX_LINKS:
        raise InputError(f"That graph has over {MAX_LINKS:,} links. Give smaller class sizes.")

    joint = "" if all(name.isalpha() for name in schema.names) else "."
    nodes = [
        [f"{name}{joint}{number}" for number in range(1, count + 1)]
        for name, count in zip(schema.names, counts, strict=True)
    ]
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if schema.relations else (nx.Graph, nx.DiGraph)
    graph = kinds[schema.directed]()
    for known, names in zip(schema.classes, nodes, strict=True):
        marks = {"hidden": True} if known.hidden else {}
        graph.add_nodes_from(names, **{"class": known.name}, **marks)
    for (relation, layer), (links, pairs) in zip(schema.layers.items(), blocks, strict=True):
        edges = list(_edges(layer, nodes, links, pairs, rng))
        if schema.directed and not layer.directed:
            edges += [(target, source) for source, target in edges if source != target]
        graph.add_edges_from(edges, **{"relation": relation} if schema.relations else {})
    return graph


def _block_links(
    layer: ClassGraph, counts: Ints, link_probability: float | None, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The number of links in each block, and of pairs."""
    probability = _block_probabilities(layer, link_probability, rng)
    pairs = np.outer(counts, counts) - np.diag(counts)
    if not layer.directed:
        pairs = np.triu(pairs, 1) + np.diag(np.diag(pairs) // 2)
    return rng.binomial(pairs, probability), pairs


def _edges(
    layer: ClassGraph, nodes: list[list[str]], links: Ints, pairs: Ints, rng: np.random.Generator
) -> Iterator[tuple[str, str]]:
    for known, names in zip(layer.classes, nodes, strict=True):
        if known.self_link:
            yield from ((name, name) for name in names if rng.random() < known.self_link)
    for source, target in np.argwhere(links):
        chosen = np.sort(rng.choice(pairs[source, target], links[source, target], replace=False))
        if source != target:
            rows, columns = np.divmod(chosen, len(nodes[target]))
        else:
            # Each node, and how far ahead its partner is: the nearer half covers undirected pairs.
            ahead, rows = np.divmod(chosen, len(nodes[source]))
            columns = (rows + ahead + 1) % len(nodes[source])
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            yield nodes[source][row], nodes[target][column]


def _class_sizes(
    schema: ClassGraph, sizes: Mapping[str, int] | Sequence[int] | None, rng: np.random.Generator
) -> Ints:
    given: dict[int, Any] = {}
    if isinstance(sizes, Mapping):
        given = {schema.class_number(name): size for name, size in sizes.items()}
    elif sizes is not None:
        if len(sizes) != len(schema.classes):
            raise InputError(f"Give {len(schema.classes)} class sizes, not {len(sizes)}.")
        given = dict(enumerate(sizes))
    counts = []
    for number, known in enumerate(schema.classes):
        usual = known.size or (len(known.members) if schema.learned else 0)
        size = given[number] if number in given else usual or rng.zipf(known.exponent)
        if not isinstance(size, int | np.integer) or size < 0:
            raise InputError(f"The size of class {known.name} must be 0 or more, not {size!r}.")
        if known.size not in (None, size):
            raise InputError(f"Class {known.name} is closed: its size is {known.size}, not {size}.")
        counts.append(int(size))
    if sum(counts) > MAX_NODES:
        raise InputError(f"That graph has over {MAX_NODES:,} nodes. Give smaller class sizes.")
    return np.array(counts, dtype=np.int64)


def _block_probabilities(
    schema: ClassGraph, replacement: float | None, rng: np.random.Generator
) -> Floats:
    probability = schema.probability
    if schema.counts is not None:
        probability = rng.beta(*schema.counts.shapes) * schema.comparable
    if replacement is None:
        return probability
    if not 0 <= replacement <= 1:
        raise InputError(f"A link probability lies from 0 to 1; {replacement} does not.")
    return np.where(schema.status == POSSIBLE, replacement, probability)
