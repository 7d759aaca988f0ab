"""Whatever a fit's classes are compared with, as one label for each node."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from irm.api.read import read
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.relations.attributes import attribute_named
from irm.relations.data import RelationalData
from irm.relations.queries.labels import read_labels
from irm.tables.files import split_part, suffix_of
from irm.tables.grid import text_of

_GRAPH_FILES = (".gml", ".graphml", ".gexf", ".net", ".paj")


def known_labels(
    fit: TreePosterior, labels: Any, domain: str | None, column: str | None, level: int
) -> tuple[str, NDArray[Any]]:
    """The domain that the labels cover best, and its nodes' labels, with gaps."""
    domains = list(fit.data.domains) if domain is None else [fit.domain_named(domain)]
    known = _by_domain(fit, labels, domains, column, level)
    found = {
        d: known[d].reindex(fit.data.domains[d]).to_numpy(object) for d in domains if d in known
    }
    found = {d: own for d, own in found.items() if pd.notna(own).any()}
    if not found:
        raise InputError("The labels name none of the fit's nodes.")
    best = max(found, key=lambda d: pd.notna(found[d]).sum())
    return best, found[best]


def _by_domain(
    fit: TreePosterior, labels: Any, domains: list[str], column: str | None, level: int
) -> dict[str, pd.Series]:
    data = fit.data
    if isinstance(labels, TreePosterior):
        theirs = {
            d: pd.Series(tree.level(level).labels + 1, labels.data.domains[d], object)
            for d, tree in labels.trees.items()
        }
        return {d: theirs.get(d, next(iter(theirs.values()))) for d in domains}
    if labels is None or (isinstance(labels, str) and not _is_file(labels)):
        return _texts(data, labels or column)
    if isinstance(labels, str | PathLike) and suffix_of(Path(labels)) in _GRAPH_FILES:
        return dict.fromkeys(domains, pd.concat(_texts(read(labels), column).values()))
    if isinstance(labels, str | PathLike | Mapping | pd.Series | pd.DataFrame):
        nodes = (node for domain in domains for node in data.domains[domain])
        return dict.fromkeys(domains, read_labels(labels, column, nodes))
    if not hasattr(labels, "__len__") or isinstance(labels, set | frozenset):
        raise InputError("Labels must be an attribute's name, a list, a table, a mapping or a fit.")
    texts = [text_of(label) or None for label in labels]
    fitting = [domain for domain in domains if len(data.domains[domain]) == len(texts)]
    if len(fitting) != 1:
        sizes = ", ".join(f"{len(data.domains[d]):,} in {d!r}" for d in domains)
        advice = "Say which with `domain`" if fitting else "Give one for each, as in `fit.classes`"
        raise InputError(f"There are {len(texts):,} labels, and the nodes are {sizes}. {advice}.")
    return {fitting[0]: pd.Series(texts, data.domains[fitting[0]], object)}


def _is_file(text: str) -> bool:
    return split_part(text)[0].is_file()


def _texts(data: RelationalData, name: str | None) -> dict[str, pd.Series]:
    found = attribute_named(data, name, "file or attribute")
    return {domain: own.dropna().astype(object).map(text_of) for domain, own in found.items()}
