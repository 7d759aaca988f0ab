"""Reading a fitted block model as a schema."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.arrays import Bytes, Floats
from irm.schemas.model import ABSENT, NECESSARY, POSSIBLE, Counts, NodeClass
from irm.schemas.schema import Schema

NECESSARY_RATE = 0.95
STRAY_RATE = 0.1
STRAY_SHARE = 0.05
ARC_RULE = (
    "An arc is necessary when at least 95% of its observed pairs are linked. It is absent when "
    "it has no links, or only stray ones: under 10% of its pairs are linked, and it is either "
    "sparser than the network as a whole or holds under 5% of the links of both its classes. "
    "Any other arc is possible."
)


def read_arcs(counts: Counts) -> tuple[Bytes, Floats]:
    """The status of each pair of classes, by `ARC_RULE`, and its link probability."""
    links, pairs, (a, b) = counts.links, counts.pairs, counts.shapes
    rate = links / np.maximum(pairs, 1e-300)
    sparser = links * pairs.sum() < pairs * links.sum()
    smaller_total = np.minimum.outer(links.sum(axis=1), links.sum(axis=0))
    stray = (rate < STRAY_RATE) & (sparser | (links < STRAY_SHARE * smaller_total))
    status = np.where(rate >= NECESSARY_RATE, NECESSARY, POSSIBLE)
    status = np.where(stray | (links == 0), ABSENT, status).astype(np.int8)
    return status, np.where(status == POSSIBLE, a / (a + b), status == NECESSARY)


def learn_schema(
    name: str,
    members: pd.DataFrame,
    links: pd.DataFrame,
    beta: tuple[float, float],
    alpha: float,
    directed: bool = True,
    self_links: pd.DataFrame | None = None,
) -> Schema:
    """The schema of one partition, with its Beta counts and its nodes' classes.

    `members` has the columns node, class, probability and, for two-mode data, domain.
    `links` has source_class, target_class, links and pairs; `self_links` has class, links
    and pairs.
    """
    sources, targets = (links[end].astype(str) for end in ("source_class", "target_class"))
    classes = _classes(members, set(sources))
    two_mode = bool(classes[0].domain)
    if len({known.name for known in classes}) < len(classes):
        sources, targets = f"{classes[0].domain}:" + sources, f"{classes[-1].domain}:" + targets
        classes = [replace(known, name=f"{known.domain}:{known.name}") for known in classes]
    names = pd.Index([known.name for known in classes])
    cells = names.get_indexer(sources), names.get_indexer(targets)
    if min(cells[0].min(initial=0), cells[1].min(initial=0)) < 0:
        raise ValueError("links names a class that has no members")

    directed = bool(directed or two_mode)
    linked, observed = np.zeros((2, len(names), len(names)))
    for matrix, column in ((linked, "links"), (observed, "pairs")):
        matrix[cells] = links[column]
        if not directed:
            matrix[cells[::-1]] = links[column]
    if self_links is not None:
        for known, seen, total in self_links[["class", "links", "pairs"]].itertuples(index=False):
            number = names.get_loc(str(known))
            classes[number] = replace(classes[number], self_link=(seen + 1) / (total + 2))
    counts = Counts(linked, observed, (float(beta[0]), float(beta[1])), float(alpha))
    return Schema(name, tuple(classes), *read_arcs(counts), directed, counts=counts)


def _classes(members: pd.DataFrame, sources: set[str]) -> list[NodeClass]:
    """Classes in their natural order; in two-mode data, the sources' domain first."""
    two_mode = "domain" in members and members["domain"].nunique() > 1
    sides = []
    for domain, side in members.groupby("domain", sort=False) if two_mode else [("", members)]:
        classes = [
            NodeClass(
                str(name),
                domain=str(domain),
                members=tuple(rows["node"].astype(str).tolist()),
                probabilities=tuple(rows["probability"].astype(float).round(3).tolist()),
            )
            for name, rows in side.groupby("class", sort=False, observed=True)
        ]
        sides.append(sorted(classes, key=lambda known: (len(known.name), known.name)))
    sides.sort(key=lambda side: {known.name for known in side} != sources)
    return [known for side in sides for known in side]
