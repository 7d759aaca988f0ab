"""Finding a node attribute by its name, or among the relations."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.data import Relation, RelationalData
from irm.relations.listing import some
from irm.tables.table import header_key


def attribute_named(
    data: RelationalData, name: str | None, what: str = "attribute"
) -> dict[str, pd.Series]:
    """For each domain that has it, by node. Letter case counts only where it must."""
    every = [(d, str(title), own) for d, t in data.attributes.items() for title, own in t.items()]
    chosen = [each for each in every if each[1] == name] or [
        each for each in every if name and header_key(each[1]) == header_key(name)
    ]
    if not chosen:
        titles = some(dict.fromkeys(title for _, title, _ in every), 20)
        have = f"The nodes' attributes: {titles}." if every else "The nodes have no attributes."
        fault = f"There is no {what} {name!r}." if name else "Name an attribute."
        raise InputError(f"{fault} {have}")
    return {domain: own for domain, _, own in chosen}


def with_unary_attributes(data: RelationalData) -> RelationalData:
    """Relations of one position become attributes, if their domain has other relations."""
    linked = {domain for own in data.relations if len(own.domains) > 1 for domain in own.domains}
    tables, kept = dict(data.attributes), []
    for relation in data.relations:
        domain, nodes = relation.domains[0], data.domains[relation.domains[0]]
        if len(relation.domains) == len(relation.networks) == 1 and domain in linked:
            table = tables.get(domain, pd.DataFrame(index=nodes))
            tables[domain] = table.assign(**{relation.name: _column(relation, nodes)})
        else:
            kept.append(relation)
    return replace(data, relations=tuple(kept), attributes=tables)


def _column(relation: Relation, nodes: pd.Index) -> pd.Series:
    (network,), domain = relation.networks, relation.domains[0]
    values = np.full(len(nodes), 0.0 if network.unlisted == "zero" else np.nan)
    values[network.cells[:, 0]] = 1.0 if network.values is None else network.values
    values[network.missing[:, 0]] = np.nan
    values[~network.present.get(domain, np.ones(len(nodes), bool))] = np.nan
    if not relation.categories:
        return pd.Series(values, nodes)
    names = np.array([*relation.categories, None], object)
    return pd.Series(names[np.nan_to_num(values, nan=-1).astype(int)], nodes, object)
