"""What many draws say: edge probabilities, one acyclic graph, classes and the updated schema."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd

from irm.blockmodel.consensus import consensus
from irm.chains import Run
from irm.schemas.from_blocks import learn_schema, read_arcs
from irm.schemas.model import POSSIBLE, Counts, NodeClass
from irm.schemas.schema import Schema
from irm.structure.exact import Enumeration, by_hyperparameters
from irm.structure.kernels.arrays import Floats, Ints
from irm.structure.priors import WRITTEN_WEIGHT
from irm.structure.problem import Problem

_EXACT_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Beliefs:
    #: By source and target.
    edges: Floats
    #: Each variable's class in each draw.
    labels: Ints
    #: alpha and the two Beta shapes.
    settings: Floats
    #: The likelihood's typical hyperparameters.
    shapes: Floats
    #: The number of edges on which two chains differ by more than one half.
    disputed: int = 0


def beliefs_of_run(problem: Problem, run: Run) -> Beliefs:
    nodes, shares, weights = problem.nodes, [], []
    for chain in run.chains:
        if chain.draws:
            graphs = np.concatenate([draw["graphs"] for draw in chain.draws.values()])
            cells = (graphs.astype(np.int32) + 1) * nodes + np.arange(nodes, dtype=np.int32)[
                :, None
            ]
            counts = np.bincount(cells.ravel(), minlength=(nodes + 1) * nodes)[nodes:]
            shares.append(counts.reshape(nodes, nodes) / len(graphs))
            weights.append(len(graphs))
    labels, settings, shapes = (
        np.array([draw[name] for draw in run.draws]) for name in ("of", "settings", "shapes")
    )
    return Beliefs(
        np.average(shares, axis=0, weights=weights),
        labels.astype(np.int64),
        np.median(settings, axis=0),
        np.median(shapes, axis=0),
        int((np.ptp(shares, axis=0) > 0.5).sum()),
    )


def beliefs_of_enumeration(problem: Problem, found: Enumeration) -> Beliefs:
    """Classes are summarised from evenly spaced quantiles of their exact distribution."""
    joint = found.probabilities
    quantiles = (np.arange(_EXACT_DRAWS) + 0.5) / _EXACT_DRAWS
    labels = found.assignments[np.searchsorted(joint.sum(axis=1).cumsum(), quantiles)]
    best = found.graphs[[joint.sum(axis=0).argmax()]]
    shapes = problem.likelihood.grid[by_hyperparameters(problem, best).argmax()]
    edges = np.minimum(np.tensordot(joint.sum(axis=0), found.graphs, 1), 1)
    return Beliefs(edges, labels, np.sqrt(problem.prior.bounds.prod(axis=1)), shapes)


def summary_edges(probability: Floats) -> list[tuple[int, int]]:
    """The pairs whose two directions together pass one half, each in its likelier direction.

    The surest directions are placed first. An edge that would close a cycle is turned round,
    or left out if no draw had it that way.
    """
    rounded, graph = probability.round(9), nx.DiGraph()
    graph.add_nodes_from(range(len(probability)))
    ahead = (rounded > rounded.T) | np.triu(rounded == rounded.T, 1)
    pairs = np.argwhere(ahead & (rounded + rounded.T > 0.5)).tolist()
    pairs.sort(key=lambda p: (rounded[p[1], p[0]] > 0, rounded[p[1], p[0]] - rounded[p[0], p[1]]))
    for source, target in pairs:
        if not nx.has_path(graph, target, source):
            graph.add_edge(source, target)
        elif rounded[target, source] > 0:
            graph.add_edge(target, source)
    return sorted(graph.edges)


def summary_classes(problem: Problem, labels: Ints, schema: Schema | None) -> pd.DataFrame:
    """A schema's classes keep their names. Others are numbered from the largest."""
    named = [schema.names[number] for number in problem.prior.schema_classes] if schema else []
    choice, probability = np.full(problem.nodes, len(named)), np.zeros(problem.nodes)
    if named:
        capped = np.minimum(labels, len(named))
        votes = np.array([np.bincount(column, minlength=len(named) + 1) for column in capped.T])
        choice, probability = votes.argmax(axis=1), votes.max(axis=1) / len(labels)
    if (new := choice == len(named)).any():
        compact = [np.unique(draw, return_inverse=True)[1] for draw in labels[:, new]]
        numbers, agreement = consensus(compact)
        choice[new] += numbers
        probability[new] = agreement * (probability[new] if named else 1)
    taken = set(schema.names if schema else ())
    spare = [str(n) for n in range(1, problem.nodes + len(taken) + 1) if str(n) not in taken]
    columns = {
        "node": pd.Series(problem.observations.names, dtype=object),
        "class": np.array(named + spare, dtype=object)[choice],
    }
    return pd.DataFrame({"domain": "variable", **columns, "probability": probability})


def updated_schema(beliefs: Beliefs, classes: pd.DataFrame, given: Schema | None) -> Schema:
    """The given schema, if any, with this system's classes and expected links added."""
    names = list(dict.fromkeys([*(given.names if given else ()), *classes["class"]]))
    onehot = (classes["class"].to_numpy()[:, None] == np.array(names, dtype=object)).astype(float)
    sizes = onehot.sum(axis=0)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    links = np.minimum((onehot.T @ beliefs.edges @ onehot).round(3), pairs)
    if given is None:
        blocks = pd.MultiIndex.from_product([names, names], names=["source_class", "target_class"])
        table = blocks.to_frame(index=False).assign(links=links.ravel(), pairs=pairs.ravel())
        alpha, a, b = beliefs.settings
        return learn_schema("learned", classes.drop(columns="domain"), table, (a, b), alpha)

    updated = _with_members(given, classes, names)
    if given.counts is None:
        mean = (WRITTEN_WEIGHT * given.probability + links) / (WRITTEN_WEIGHT + pairs)
        probability = np.where(given.status == POSSIBLE, mean, given.probability)
        return replace(given, classes=updated, probability=probability)
    old = slice(len(given.classes))
    links[old, old] += given.counts.links
    pairs[old, old] += given.counts.pairs
    counts = Counts(links, pairs, given.counts.beta, given.counts.alpha)
    status, probability = read_arcs(counts)
    return replace(given, classes=updated, status=status, probability=probability, counts=counts)


def _with_members(given: Schema, classes: pd.DataFrame, names: list[str]) -> tuple[NodeClass, ...]:
    here, updated = set(classes["node"]), []
    for known in [*given.classes, *map(NodeClass, names[len(given.classes) :])]:
        members = dict(zip(known.members, known.probabilities, strict=True))
        members = {name: sure for name, sure in members.items() if name not in here}
        rows = classes[classes["class"] == known.name]
        members |= dict(zip(rows["node"], rows["probability"].round(3).tolist(), strict=True))
        probabilities = tuple(members.values())
        updated.append(
            replace(known, domain="", members=tuple(members), probabilities=probabilities)
        )
    return tuple(updated)
