"""The schema of a fitted block model: from one relation, or from several kept apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irm.blockmodel.model.layout import lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.posterior.blocks import BlockTables
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.relations.combine import pool_relations
from irm.relations.data import Relation, RelationalData
from irm.relations.listing import some
from irm.relations.summary import is_one_mode
from irm.relations.tally import Groups, tally
from irm.relations.unclustering import unclustered
from irm.schemas.from_blocks import learn_schema, read_arcs
from irm.schemas.model import ClassGraph, Counts, NodeClass
from irm.schemas.schema import Schema


def schema_relations(data: RelationalData) -> dict[str, Relation]:
    """Those that a schema can be made of: links or counts between two nodes."""
    return {
        relation.name: relation
        for relation in unclustered(data)
        if len(relation.domains) == 2 and relation.holds.links
    }


def schema_of(
    posterior: TreePosterior, relations: str | Sequence[str] | None, name: str, pooled: bool = False
) -> Schema:
    """By default, of all the relations over the same domains as the first."""
    chosen = choose_relations(posterior.data, relations)
    domains, data = list(dict.fromkeys(chosen[0].domains)), posterior.data
    if not pooled and list(data.relations) == chosen:
        tables = posterior.tables
    else:
        links = tuple(replace(relation, likelihood="bernoulli") for relation in chosen)
        data = RelationalData({domain: data.domains[domain] for domain in domains}, links)
        data = pool_relations(data) if pooled else data
        classes = np.concatenate([posterior.labels[domain] for domain in domains])
        model = Model(alpha=posterior.job.model.alpha, beta=posterior.job.model.beta)
        tables = BlockTables(data, model, lay_out(data, model), classes)
    members = posterior.classes[posterior.classes["domain"].isin(domains)]
    members = members.sort_values("domain", key=lambda own: own != domains[0], kind="stable")
    blocks = tables.table(self_links=False)
    self_links = tables.table(self_links=True).rename(columns={"source_class": "class"})
    names, layers = [posterior.names_of(domain) for domain in domains], {}
    for number, relation in enumerate(data.relations):
        layer = learn_schema(
            name,
            members,
            blocks[blocks["relation"] == relation.name],
            tables.beta(number),
            tables.alpha(domains[0]),
            relation.directed,
            self_links[self_links["relation"] == relation.name],
        )
        layers[relation.name] = _named(layer, names)
    return Schema.typed(layers) if len(layers) > 1 else layers.popitem()[1]


def _named(schema: Schema, by_domain: list[list[str]]) -> Schema:
    """A name that both domains use goes with its domain, as their numbers do."""
    names = [name for own in by_domain for name in own]
    uses = Counter([*names, *schema.names])
    classes = [
        replace(known, name=name if uses[name] == 1 else f"{known.domain}:{name}")
        if name
        else known
        for known, name in zip(schema.classes, names, strict=True)
    ]
    return replace(schema, classes=tuple(classes))


def outline_of(data: RelationalData, relations: Sequence[Relation], labels: Groups) -> ClassGraph:
    """The arcs that a schema of these classes would have, without its members or its prior."""
    layers = {relation.name: _outline(data, relation, labels) for relation in relations}
    return ClassGraph.typed(layers) if len(layers) > 1 else layers.popitem()[1]


def _outline(data: RelationalData, relation: Relation, labels: Groups) -> ClassGraph:
    seen = np.array(tally(data, relation, labels, binary=True))
    if not relation.directed:
        seen *= 1 - np.eye(len(seen[0])) / 2
    if not is_one_mode(relation):
        seen = np.pad(seen, ((0, 0), (0, seen.shape[2]), (seen.shape[1], 0)))
    counts = Counts(seen[0], seen[1], (1.0, 1.0), 1.0)
    classes = tuple(NodeClass(str(number + 1)) for number in range(len(seen[0])))
    return ClassGraph("", classes, *read_arcs(counts), relation.directed, counts=counts)


def choose_relations(data: RelationalData, names: str | Sequence[str] | None) -> list[Relation]:
    known = schema_relations(data)
    if not known:
        raise InputError("A schema needs a relation of links or counts between pairs of nodes.")
    if not names:
        first = next(iter(known.values()))
        return [relation for relation in known.values() if relation.domains == first.domains]
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in names:
        if name not in known:
            raise InputError(f"No schema can be made of {name!r}; choose from {some(known, 10)}.")
    if len({known[name].domains for name in names}) > 1:
        raise InputError("Only relations over the same domains can share a schema.")
    return [known[name] for name in names]
