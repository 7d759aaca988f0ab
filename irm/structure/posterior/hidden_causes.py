"""The hidden causes that most draws have: as tables, and as nodes beside the recorded ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.structure.hidden.draws import HiddenDraws
from irm.structure.posterior.learned_rates import RateSums
from irm.structure.posterior.summary import Beliefs

#: A less probable role is not listed.
_LISTED = 0.01


def with_hidden(beliefs: Beliefs, hidden: HiddenDraws) -> Beliefs:
    """Outside a schema's classes, a class is divided by its side of the named hidden causes: they
    themselves, the variables that only cause them, and the rest."""
    named, nodes, count = hidden.named, len(beliefs.edges), len(hidden.names)
    edges = named.edges.copy()
    edges[:nodes, :nodes] = beliefs.edges
    # Where a draw lacks one, it has the class that it most often has.
    usual = [np.bincount(column[column >= 0]).argmax() for column in named.labels.T]
    labels = np.hstack([beliefs.labels, np.where(named.labels < 0, usual, named.labels)])
    causing = (edges[:, nodes:] > 0.5).any(axis=1) & (edges[nodes:] < 0.5).all(axis=0)
    side = np.where(np.arange(len(edges)) < nodes, causing, 2)
    known = len(hidden.space.base.prior.schema_classes)
    labels = np.where(labels < known, labels, labels + side * (labels.max() + 1))
    if moments := beliefs.moments:
        more = (0, 0), (0, count), (0, count)
        moments = RateSums(np.pad(moments.backgrounds, more[:2]), np.pad(moments.powers, more))
    return replace(beliefs, edges=edges, labels=labels, moments=moments)


def roles(hidden: HiddenDraws | None) -> pd.DataFrame:
    """Most probable first and, among equals, the most correlated. Of two hidden causes, the one
    is listed as a cause of the other."""
    rows = []
    if hidden and hidden.names:
        names, named = [*hidden.space.base.observations.names, *hidden.names], hidden.named
        for own, name in enumerate(hidden.names):
            nodes = hidden.space.base.nodes
            ends = {
                "cause": named.edges[:, nodes + own],
                "effect": named.edges[nodes + own, :nodes],
            }
            correlations = np.pad(named.correlations[own], (0, len(hidden.names)))
            for role, chances in ends.items():
                for node in np.flatnonzero(chances >= _LISTED):
                    rows.append((name, names[node], role, chances[node], correlations[node]))
    table = pd.DataFrame(rows, columns=["hidden", "variable", "role", "probability", "correlation"])
    table = table.astype(dict(zip(table, [object] * 3 + [float] * 2, strict=True)))
    table["probability"] = table["probability"].round(9)
    return table.sort_values(["probability", "correlation"], ascending=False, ignore_index=True)


def describe(table: pd.DataFrame, name: str, probability: float) -> str:
    """One hidden cause in words, from `roles`."""
    own = table[table["hidden"] == name]
    # An edge between two hidden causes may run either way.
    sure = own[own["probability"] > 0.5].sort_values("correlation", ascending=False)
    effects, causes = (", ".join(sure["variable"][sure["role"] == r]) for r in ("effect", "cause"))
    words = f"{name} (probability {probability:.2f}) affects {effects or 'other hidden causes'}"
    return f"{words}, and is affected by {causes}." if causes else f"{words}."
