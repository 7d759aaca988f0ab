"""What is sorted into views. A *unit* is a relation, a table's column, or an attribute."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from irm.arrays import Bools, Ints
from irm.blockmodel.model.attributes import FORK_PRIORS, AttributeTree, attribute_trees
from irm.blockmodel.model.layout import Layout, lay_out
from irm.blockmodel.model.terms import Model, can_correct_degrees
from irm.errors import InputError
from irm.relations.data import Relation, RelationalData
from irm.relations.summary import is_relation_domain
from irm.relations.unclustering import sliced

#: Every draw holds each unit's view and prior.
MOST_UNITS = 20_000


@dataclass(frozen=True)
class ViewOptions:
    """What the user asked for."""

    #: Whether relations may part. If not, they are one unit, and only attributes leave its view.
    views: bool = False
    #: The titles of the attributes that take part.
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Units:
    """The data with a relation for each column of a table, and then one for each fork."""

    data: RelationalData
    #: By relation: its unit; and the relation and column that it was in the user's data, or -1.
    unit_of: Ints
    sources: Ints
    #: By unit. Attributes come last.
    names: list[str]
    trees: list[AttributeTree]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def relations(self) -> int:
        """How many of the units are not attributes."""
        return len(self.names) - len(self.trees)

    @property
    def is_anchored(self) -> bool:
        """Whether only attributes move, beside one unit of relations."""
        return self.relations == 1 and bool(self.trees)

    @cached_property
    def is_fork(self) -> Bools:
        """By relation."""
        return self.sources[:, 0] < 0

    def lay_out(
        self, relations: Sequence[int] | Ints, data: RelationalData, model: Model
    ) -> Layout:
        """`data` holds these relations alone."""
        layout = lay_out(data, model_for(data, model))
        forks = self.is_fork[relations][[term.relation for term in layout.origins]]
        terms = layout.terms
        terms["prior_mean"][forks], terms["prior_deviation"][forks] = np.transpose(FORK_PRIORS)
        terms["infer"][forks], terms["a"][forks], terms["b"][forks] = True, 1.0, 1.0
        return layout


def model_for(data: RelationalData, model: Model) -> Model:
    """Part of the data may have no degrees to correct."""
    return replace(model, degree_corrected=model.degree_corrected and can_correct_degrees(data))


def units_of(data: RelationalData, sorting: ViewOptions) -> Units:
    trees = attribute_trees(data, sorting.attributes)
    tables = _tables(data, trees) if sorting.views else []
    count = len(data.relations) + len(trees)
    count += sum(len(data.domains[data.relations[r].domains[-1]]) - 1 for r in tables)
    if count > MOST_UNITS and (sorting.views or len(trees) > MOST_UNITS):
        raise InputError(
            f"There are {count:,} relations, columns and attributes to sort into views, and the "
            f"limit is {MOST_UNITS:,}. Choose some, or fit one partition."
        )
    sources = [
        (r, column)
        for r, relation in enumerate(data.relations)
        for column in (range(len(data.domains[relation.domains[-1]])) if r in tables else [-1])
    ]
    names, unit_of = [each.name for each in _relations(data, sources)], list(range(len(sources)))
    if not sorting.views:
        names, unit_of = [", ".join(names)], [0] * len(sources)
    titles = Counter([*names, *(tree.name for tree in trees)])
    for tree in trees:
        unit_of += [len(names)] * len(tree.forks)
        sources += [(-1, -1)] * len(tree.forks)
        names.append(tree.name if titles[tree.name] == 1 else f"{tree.domain}: {tree.name}")
    whole = expanded(data, np.array(sources), trees, data.attributes)
    return Units(whole, np.array(unit_of), np.array(sources), names, trees)


def expanded(
    data: RelationalData,
    sources: Ints,
    trees: Sequence[AttributeTree],
    attributes: Mapping[str, pd.DataFrame],
) -> RelationalData:
    """The user's data, perhaps with new nodes, as `Units.data` has it."""
    relations = list(_relations(data, sources[sources[:, 0] >= 0].tolist()))
    relations += [fork for tree in trees for fork in tree.relations(attributes[tree.domain])]
    return with_relations(data, relations)


def with_relations(data: RelationalData, relations: Sequence[Relation]) -> RelationalData:
    """With no other relations, and no domains but theirs."""
    used = {domain for relation in relations for domain in relation.domains}
    return replace(
        data,
        relations=tuple(relations),
        domains={domain: nodes for domain, nodes in data.domains.items() if domain in used},
        ids={domain: ids for domain, ids in data.ids.items() if domain in used},
        attributes={domain: table for domain, table in data.attributes.items() if domain in used},
    )


def _tables(data: RelationalData, trees: Sequence[AttributeTree]) -> list[int]:
    """The relations whose last domain stands nowhere else, so that its nodes are mere columns."""
    uses = Counter(domain for relation in data.relations for domain in relation.domains)
    uses.update(tree.domain for tree in trees)
    return [
        number
        for number, relation in enumerate(data.relations)
        if len(relation.domains) > 1
        and (uses[relation.domains[-1]] == 1 or is_relation_domain(relation.domains[-1]))
        and all(tree.domain != relation.domains[-1] for tree in trees)
    ]


def _relations(data: RelationalData, sources: Sequence[Sequence[int]]) -> Iterator[Relation]:
    tables = {r: list(sliced(data, data.relations[r])) for r, column in sources if column == 0}
    own = [data.relations[r] if column < 0 else tables[r][column] for r, column in sources]
    names = Counter(relation.name for relation in own)
    for relation, (r, column) in zip(own, sources, strict=True):
        shared = column >= 0 and names[relation.name] > 1
        yield replace(relation, name=f"{data.relations[r].name}: " * shared + relation.name)
