"""log P(graph | schema), parsing, and the comparison of schemas."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, softmax, zeta

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.relations.listing import some
from irm.schemas.assignments import BlockTerms, Terms, search
from irm.schemas.model import ABSENT, MAX_LEARNED_MEMBERSHIP, NECESSARY, ClassGraph
from irm.screen import ShortRepr

Assignment = Mapping[Any, Any] | str
#: Source and target and, if arcs are typed, the relation.
Edge = tuple[Hashable, ...]
_REPEATS = 4
#: The log penalty for each broken rule, which no difference in probability can outweigh.
_FAULT = -1e7


class LogProbability(float):
    """A natural log, with a standard error that is 0 when it is exact."""

    standard_error: float = 0.0


@dataclass(frozen=True, repr=False)
class Parse(ShortRepr):
    """The classes that break the fewest rules and, among those, are the most probable."""

    classes: dict[Hashable, str]
    #: Edges that the schema does not allow.
    ungrammatical: list[Edge]
    #: Edges that a necessary arc demands, and the graph lacks.
    missing: list[Edge]
    #: Classes whose size the schema does not allow.
    wrong_sizes: list[str]
    #: False if the graph was too large to try every parse, so that a better one may exist.
    exhaustive: bool = True

    @property
    def grammatical(self) -> bool:
        return not (self.ungrammatical or self.missing or self.wrong_sizes)

    def __str__(self) -> str:
        lines = ["Grammatical." if self.grammatical else "Ungrammatical."]
        for fault, edges in (
            ("not allowed", self.ungrammatical),
            ("necessary, but missing", self.missing),
        ):
            lines += [
                f"  {fault}: {source} -> {target}" + "".join(f" ({name})" for name in relation)
                for source, target, *relation in edges
            ]
        lines += [f"  wrong size: class {name}" for name in self.wrong_sizes]
        for name in dict.fromkeys(self.classes.values()):
            members = (str(node) for node, label in self.classes.items() if label == name)
            lines.append(f"{name}: {', '.join(members)}")
        if not self.exhaustive and not self.grammatical:
            lines.append("This is the best parse that a limited search found.")
        return "\n".join(lines)


def score_graph(
    schema: ClassGraph, graph: Any, classes: Assignment | None = None, shared_labels: bool = False
) -> LogProbability:
    graphs = as_graphs(schema, graph)
    terms, numbered = _terms(schema, graphs), list(map(_numbered, graphs))
    if classes is not None:
        labels = class_numbers(schema, graphs[0], classes)
        total = terms.score(numbered, labels)
        if not (shared_labels or schema.learned):
            total += gammaln(len(labels) + 1) - gammaln(np.bincount(labels) + 1).sum()
        return LogProbability(total)
    rng = np.random.default_rng(0)
    first = search(numbered, terms, rng)
    if first.exact:
        return LogProbability(first.log_total)
    totals = [
        first.log_total,
        *(search(numbered, terms, rng).log_total for _ in range(_REPEATS - 1)),
    ]
    result = LogProbability(logsumexp(totals) - np.log(_REPEATS))
    spread = np.std(totals, ddof=1) if np.isfinite(totals).all() else np.inf
    result.standard_error = float(spread / np.sqrt(_REPEATS))
    return result


def parse_graph(schema: ClassGraph, graph: Any, classes: Assignment | None = None) -> Parse:
    graphs = as_graphs(schema, graph)
    terms, exhaustive = _terms(schema, graphs), True
    if classes is not None:
        labels = class_numbers(schema, graphs[0], classes)
    else:
        numbered = list(map(_numbered, graphs))
        found = search(numbered, terms, None)
        if found.log_total == -np.inf:
            found = search(numbered, _lenient(schema, terms), None)
        labels, exhaustive = found.labels, found.exact
    of = dict(zip(graphs[0], labels.tolist(), strict=True))
    ungrammatical: list[Edge] = []
    missing: list[Edge] = []
    for (relation, layer), own in zip(schema.layers.items(), graphs, strict=True):
        for faults, edges in zip((ungrammatical, missing), _faults(layer, own, of), strict=True):
            faults += [(*edge, relation) if schema.relations else edge for edge in edges]
    wrong = [
        name
        for label, name in enumerate(schema.names)
        if terms.sizes[label, (labels == label).sum()] == -np.inf
    ]
    names = schema.names
    return Parse(
        {n: names[label] for n, label in of.items()}, ungrammatical, missing, wrong, exhaustive
    )


def _faults(
    schema: ClassGraph, graph: nx.Graph, of: Mapping[Hashable, int]
) -> tuple[Sequence[Edge], Sequence[Edge]]:
    """The edges of one relation that are not allowed, and the necessary ones that it lacks."""
    ungrammatical = [
        (source, target)
        for source, target in graph.edges
        if (source != target and schema.status[of[source], of[target]] == ABSENT)
        or (source == target and not schema.classes[of[source]].self_link)
    ]
    members = [[node for node in of if of[node] == label] for label in range(len(schema.classes))]
    missing = [
        (source, target)
        for one, other in np.argwhere(schema.status == NECESSARY)
        for place, source in enumerate(members[one] if schema.directed or one <= other else ())
        for target in members[other][(place + 1) * (one == other and not schema.directed) :]
        if source != target and not graph.has_edge(source, target)
    ]
    missing += [(n, n) for n in of if schema.classes[of[n]].self_link == 1 and n not in graph[n]]
    return ungrammatical, missing


def compare(
    schemas: Sequence[ClassGraph], graphs: Sequence[Any], prior: Sequence[float] | None = None
) -> pd.DataFrame:
    weights = prior_weights(len(schemas), prior)
    if len({frozenset(schema.relations) for schema in schemas}) > 1:
        raise InputError("Schemas can be compared only if their arcs have the same relations.")
    scores = [[score_graph(schema, graph) for graph in graphs] for schema in schemas]
    totals = np.array([sum(row) for row in scores], dtype=float)
    errors = np.array([np.linalg.norm([s.standard_error for s in row]) for row in scores])
    return posterior_table(schemas, weights, totals, errors)


def prior_weights(count: int, prior: Sequence[float] | None) -> Floats:
    weights = np.ones(count) if prior is None else np.asarray(prior, dtype=float)
    if weights.shape != (count,) or not (weights >= 0).all() or not weights.sum() > 0:
        raise InputError(f"The prior needs a weight of 0 or more for each of {count} schemas.")
    return weights


def posterior_table(
    schemas: Sequence[ClassGraph], weights: Floats, totals: Floats, errors: Floats
) -> pd.DataFrame:
    with np.errstate(divide="ignore"):
        joint = totals + np.log(weights)
    if not np.isfinite(joint).any():
        raise InputError("None of these schemas can generate all the graphs; `parse` says why.")
    return pd.DataFrame(
        {
            "schema": [schema.name for schema in schemas],
            "log_probability": totals,
            "standard_error": errors,
            "posterior": softmax(joint),
        }
    )


def as_graphs(schema: ClassGraph, graph: Any) -> list[nx.Graph]:
    """For each relation, a simple graph of all the nodes. An undirected link runs both ways."""
    if not isinstance(graph, nx.Graph | list | tuple):
        raise InputError(f"A graph is a networkx graph or a list of edges, not {graph!r:.60}.")
    if not graph:
        raise InputError("The graph has no nodes.")
    parts = _by_relation(schema, graph) if schema.relations else [graph]
    return [
        nx.DiGraph(part) if layer.directed else nx.Graph(part)
        for layer, part in zip(schema.layers.values(), parts, strict=True)
    ]


def _by_relation(schema: ClassGraph, graph: Any) -> list[nx.Graph]:
    if not isinstance(graph, nx.Graph):
        edges, graph = graph, nx.MultiDiGraph()
        for source, target, *rest in edges:
            said = rest[0] if rest else {}
            graph.add_edge(source, target, **said if isinstance(said, dict) else {"relation": said})
    parts = {name: nx.DiGraph() if graph.is_directed() else nx.Graph() for name in schema.relations}
    for part in parts.values():
        part.add_nodes_from(graph.nodes(data=True))
    sole = next(iter(parts)) if len(parts) == 1 else None
    for source, target, relation in graph.edges(data="relation", default=sole):
        if relation is None or str(relation) not in parts:
            has = "names no relation" if relation is None else f"has the relation {relation!r}"
            raise InputError(
                f"The edge from {source!r} to {target!r} {has}. Each edge needs a column or "
                f"attribute 'relation' with one of the schema's: {some(parts, 10)}."
            )
        parts[str(relation)].add_edge(source, target)
    return list(parts.values())


def class_numbers(schema: ClassGraph, graph: nx.Graph, classes: Assignment) -> Ints:
    """`classes` maps nodes to classes, or names the node attribute that holds them."""
    given = nx.get_node_attributes(graph, classes) if isinstance(classes, str) else dict(classes)
    for node in graph:
        if node not in given:
            raise InputError(f"No class is given for the node {node!r}.")
    numbers = {name: schema.class_number(name) for name in {given[node] for node in graph}}
    return np.array([numbers[given[node]] for node in graph], dtype=np.int64)


def _numbered(graph: nx.Graph) -> nx.Graph:
    numbered = nx.convert_node_labels_to_integers(graph)
    numbered.remove_edges_from(list(nx.selfloop_edges(numbered)))
    return numbered


@np.errstate(divide="ignore")
def _terms(schema: ClassGraph, graphs: Sequence[nx.Graph]) -> Terms:
    count, total = len(schema.classes), len(graphs[0])
    shares: Floats = np.ones(count)
    if not schema.learned:
        size = np.arange(total + 1)
        sizes = np.array(
            [
                np.log(size == known.size)
                if known.size
                else np.log(np.r_[0, size[1:] ** -known.exponent] / zeta(known.exponent))
                for known in schema.classes
            ]
        )
        sizes += gammaln(size + 1) - gammaln(total + 1) / count
    else:
        shares = np.array([max(len(known.members), 1) for known in schema.classes], dtype=float)
        shares /= shares.sum()
        sizes = np.full((count, total + 1), -np.log(total**2 * zeta(2)) / count)

    nodes, memberships = np.tile(shares, (total, 1)), schema.memberships
    for row, node in zip(nodes, graphs[0], strict=True):
        if str(node) in memberships and count > 1:
            label, sure = memberships[str(node)]
            sure = min(sure, MAX_LEARNED_MEMBERSHIP) if schema.learned else sure
            row *= (1 - sure) / (row.sum() - row[label])
            row[label] = sure
    nodes, blocks = np.log(nodes), []
    for layer, graph in zip(schema.layers.values(), graphs, strict=True):
        self_link = np.array([known.self_link for known in layer.classes])
        looped = np.array([[graph.has_edge(node, node)] for node in graph])
        nodes += np.log(np.where(looped, self_link, 1 - self_link))
        if layer.counts is None:
            link, gap, shapes = np.log(layer.probability), np.log1p(-layer.probability), None
        else:
            link, gap, shapes = np.log(layer.comparable * 1.0), np.zeros(1), layer.counts.shapes
        blocks.append(BlockTerms(layer.directed, link, gap, shapes))
    return Terms(sizes, nodes, blocks)


def _lenient(schema: ClassGraph, terms: Terms) -> Terms:
    """Replace each log probability of -inf by a penalty, largest for a known member's class."""
    distance = np.abs(
        np.arange(terms.sizes.shape[1]) - np.c_[[c.size or 1 for c in schema.classes]]
    )
    return replace(
        terms,
        sizes=np.where(np.isfinite(terms.sizes), terms.sizes, 1.5 * _FAULT * distance),
        nodes=np.maximum(terms.nodes, 100 * _FAULT),
        relations=[
            replace(own, link=np.maximum(own.link, _FAULT), gap=np.maximum(own.gap, _FAULT))
            for own in terms.relations
        ],
    )
