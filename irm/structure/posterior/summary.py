"""What many draws say: edge probabilities, one acyclic graph and classes."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.consensus import consensus
from irm.chains import Run
from irm.schemas.schema import Schema
from irm.structure.exact.enumeration import Enumeration, by_hyperparameters
from irm.structure.posterior.learned_rates import RateSums
from irm.structure.problem import Problem
from irm.structure.sampler.monte_carlo_error import EdgeEstimates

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
    #: None when the posterior is exact.
    estimates: EdgeEstimates | None = None
    #: The mean shares of doubt in a learned schema, in the order of `doubt.KINDS`.
    doubt: Floats | None = None
    #: Of noisy-OR's sampled parameters.
    moments: RateSums | None = None

    @property
    def disputed(self) -> int:
        return self.estimates.disputed if self.estimates else 0

    @property
    def errors(self) -> Floats:
        return self.estimates.error if self.estimates else np.zeros_like(self.edges)


def beliefs_of_run(problem: Problem, run: Run) -> Beliefs:
    estimates = EdgeEstimates.of(run)
    labels, settings, shapes = (
        np.array([draw[name] for draw in run.draws]) for name in ("of", "settings", "shapes")
    )
    return Beliefs(
        estimates.probability,
        labels.astype(np.int64),
        np.median(settings, axis=0),
        np.median(shapes, axis=0),
        estimates,
        np.mean([draw["doubt"] for draw in run.draws], axis=0) if problem.prior.doubtful else None,
        RateSums.of_draws(run.draws) if problem.likelihood.name == "noisy-or" else None,
    )


def beliefs_of_enumeration(problem: Problem, found: Enumeration) -> Beliefs:
    """Classes are summarised from evenly spaced quantiles of their exact distribution."""
    joint = found.probabilities
    quantiles = (np.arange(_EXACT_DRAWS) + 0.5) / _EXACT_DRAWS
    labels = found.assignments[np.searchsorted(joint.sum(axis=1).cumsum(), quantiles)]
    best = found.graphs[[joint.sum(axis=0).argmax()]]
    shapes = problem.likelihood.grid[by_hyperparameters(problem, best).argmax()]
    edges = np.minimum(np.tensordot(joint.sum(axis=0), found.graphs, 1), 1)
    settings = np.sqrt(problem.prior.bounds.prod(axis=1))
    return Beliefs(
        edges, labels, settings, shapes, None, found.doubt if problem.prior.doubtful else None
    )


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
    """By node."""
    classes = variable_classes(problem, labels, schema).iloc[problem.placement.variable]
    nodes = pd.Series(problem.observations.names, dtype=object)
    return classes.reset_index(drop=True).assign(node=nodes)


def variable_classes(problem: Problem, labels: Ints, schema: Schema | None) -> pd.DataFrame:
    """Of all systems. A schema's classes keep their names; others are numbered from the largest."""
    variables = problem.prior.placements.variables
    named = [schema.names[number] for number in problem.prior.schema_classes] if schema else []
    choice, probability = np.full(len(variables), len(named)), np.zeros(len(variables))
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
    spare = [str(n) for n in range(1, len(variables) + len(taken) + 1) if str(n) not in taken]
    columns = {
        "node": pd.Series(variables, dtype=object),
        "class": np.array(named + spare, dtype=object)[choice],
    }
    return pd.DataFrame({"domain": "variable", **columns, "probability": probability})
