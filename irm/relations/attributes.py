"""Finding a node attribute by its name."""

import pandas as pd

from irm.errors import InputError
from irm.relations.data import RelationalData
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
