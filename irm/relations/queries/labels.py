"""Tables of known labels for nodes."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.listing import first_repeat, some
from irm.relations.nodes import LABEL_TITLES, node_table, spellings
from irm.relations.readers.table import titles
from irm.relations.readers.table.values import check_no_blanks
from irm.tables.table import header_key


def read_labels(source: Any, column: str | None = None, nodes: Iterable[str] = ()) -> pd.Series:
    """Labels as text, by node name. Nodes with a blank or `NA` label are left out.

    `source` is a file or DataFrame of nodes and labels, a Series or a mapping.
    Giving the fitted `nodes` helps to tell a header from a first row.
    """
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(
            list(source.items()), columns=["node", column or "label"], dtype=object
        )
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError("Labels must be a file, a DataFrame, a Series or a mapping from names.")
    header, body, node = node_table(source, known := set(nodes))
    if body.width == 1 and not isinstance(source, pd.DataFrame):
        header, body, node = node_table(source, {t.partition(" ")[0] for t in body.column(0)})
    others = [place for place in range(body.width) if place != node]
    heads = ["" if place == node else title for place, title in enumerate(header or [])]
    label = titles.find_column(heads, [header_key(column)] if column else LABEL_TITLES)
    if label is None and (column or len(others) != 1):
        raise InputError(
            f"{body.name} needs a column of nodes and one named {column or 'label'!r}. "
            f"Its columns: {some(header or body.row(0), 20)}."
        )
    body = body.columns([node, others[0] if label is None else label])
    body = body.rows(~np.isin(body.column(1), ["", "NA"]))
    check_no_blanks(body, "a node's name is blank.")
    body = body.rows(~pd.DataFrame(body.codes).duplicated().to_numpy())
    names = body.column(0)
    if (repeat := first_repeat(names)) is not None:
        raise InputError(f"{body.where(repeat)}: {names[repeat]!r} has another label above.")
    labels = pd.Series(body.column(1), pd.Index(names, dtype=object, name="node"), object, "label")
    return labels.rename(index=spelled) if (spelled := spellings(map(str, known))) else labels
