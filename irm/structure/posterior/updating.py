"""The schema after learning: the given one, if any, with what the systems have shown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.schemas.from_blocks import learn_schema, read_arcs
from irm.schemas.model import POSSIBLE, NodeClass
from irm.schemas.schema import Schema
from irm.structure.data.observations import folded
from irm.structure.posterior.learned_rates import RateSums, with_rates
from irm.structure.posterior.summary import Beliefs, variable_classes
from irm.structure.priors.attributes import Attributes
from irm.structure.priors.schema_prior import WRITTEN_WEIGHT
from irm.structure.problem import Problem
from irm.tables.table import header_key

System = tuple[Problem, Beliefs]


def updated_schema(systems: Sequence[System], given: Schema | None) -> Schema:
    """In a time series, its arcs are those of lag 1."""
    first, beliefs = systems[0]
    classes = variable_classes(first, beliefs.labels, given).drop(columns="domain")
    here = np.unique(np.concatenate([problem.placement.variable for problem, _ in systems]))
    if given is None:
        alpha, a, b = beliefs.settings
        unseen = pd.DataFrame(columns=["source_class", "target_class", "links", "pairs"])
        given = learn_schema("learned", classes.iloc[here], unseen, (a, b), alpha)
    names = list(dict.fromkeys([*given.names, *classes["class"].iloc[here]]))
    onehot = (classes["class"].to_numpy()[:, None] == np.array(names, dtype=object)).astype(float)
    links, pairs = np.zeros((2, len(names), len(names)))
    found = RateSums(np.zeros((4, len(names))), np.zeros((4, len(names), len(names))))
    for problem, own in systems:
        member, counted = onehot[problem.placement.variable], problem.placement.layer == 0
        links += member.T @ (own.edges * counted) @ member
        pairs += member.T @ counted @ member
        if own.moments:
            found.backgrounds[:] += (
                own.moments.backgrounds * (problem.placement.lag == 0)
            ) @ member
            found.powers[:] += member.T @ (own.moments.powers * counted) @ member
    schema = _with_links(given, np.minimum(links.round(3), pairs), pairs)
    updated = _with_members(given, classes.iloc[here], names)
    attributes, placements = first.prior.attributes, first.prior.placements
    for number, known in enumerate(updated):
        members = classes.iloc[here][onehot[here, number] > 0]
        updated[number] = _with_attributes(known, given, attributes, members)
        if known.hidden and not given.learned:  # only a learned schema counts its members
            updated[number] = given.classes[number]
        elif (members.index >= placements.recorded).any():
            updated[number] = replace(known, hidden=True)
    return with_rates(replace(schema, classes=tuple(updated)), given, found)


def _with_links(given: Schema, links: Floats, pairs: Floats) -> Schema:
    if given.counts is None:
        mean = (WRITTEN_WEIGHT * given.probability + links) / (WRITTEN_WEIGHT + pairs)
        return replace(
            given, probability=np.where(given.status == POSSIBLE, mean, given.probability)
        )
    old = slice(len(given.classes))
    links[old, old] += given.counts.links
    pairs[old, old] += given.counts.pairs
    counts = replace(given.counts, links=links, pairs=pairs)
    status, probability = read_arcs(counts)
    return replace(given, status=status, probability=probability, counts=counts)


def _with_members(given: Schema, classes: pd.DataFrame, names: list[str]) -> list[NodeClass]:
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
    return updated


def _with_attributes(
    known: NodeClass, given: Schema, attributes: Attributes, members: pd.DataFrame
) -> NodeClass:
    """A written schema keeps what it states, and gains probabilities that rule nothing out."""
    updated = dict(known.attributes)
    spelling = {header_key(name): name for name in updated}
    for attribute, name in enumerate(attributes.names):
        codes, places = attributes.codes[members.index, attribute], attributes.owner == attribute
        before = updated.get(name := spelling.get(header_key(name), name), {})
        if before and not given.learned:
            continue
        if before:  # a variable that the schema has met was counted then
            codes = codes[~members["node"].isin(given.memberships).to_numpy()]
        counts = np.bincount(codes[codes >= 0], minlength=len(places))[places]
        values = np.array(attributes.values, dtype=object)[places]
        if not given.learned:
            shares = counts + attributes.plain_shapes[places]
            counts = np.floor(shares / (shares.sum() + 0.5) * 1e4) / 1e4
        earlier = {folded(value): count for value, count in before.items()}
        updated[name] = {
            value: earlier.get(folded(value), 0) + count
            for value, count in zip(values, counts.tolist(), strict=True)
        }
    return replace(known, attributes=updated)
