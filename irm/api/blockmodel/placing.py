"""New nodes of a fit: reading them, and the table of their classes."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.units import expanded, with_relations
from irm.blockmodel.posterior import placing
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.draws import BlockPosterior, draws_by_domain
from irm.blockmodel.posterior.views import ViewPosterior
from irm.chains import Workers, map_seeded
from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.listing import some
from irm.relations.queries.newcomers import read_new_nodes, read_unlinked_nodes
from irm.relations.sampling import has_degrees
from irm.remarks import remark


def with_new_nodes(
    old: RelationalData, used: list[str], links: Any, relation: str | None, reading: dict[str, Any]
) -> RelationalData:
    """The fit's data with the nodes that `links` or `nodes=` add. It `used` these attributes."""
    if reading.get("nodes") is not None and (used or links is None):
        nodes, data = reading.pop("nodes"), old
        if links is not None:
            data = read_new_nodes(links, data, relation, may_add_none=True, **reading)
            remark(data.description)
        data = read_unlinked_nodes(nodes, data)
        if links is None:
            check_attributes(data, used)
        if not any(map(len, newcomers_of(old, data).values())):
            raise InputError("There is no node here that the fit lacks.")
    elif links is not None:
        data = read_new_nodes(links, old, relation, **reading)
    else:
        raise InputError("Give the new nodes' links, or their attributes with --nodes.")
    remark(data.description)
    return data


def check_attributes(data: RelationalData, used: list[str]) -> None:
    """New nodes without links need some of those that the fit `used`."""
    if not used:
        raise InputError("This fit used no attributes. Fit again with --use-attributes.")
    if not any(title in table for table in data.attributes.values() for title in used):
        raise InputError(f"The new nodes have none of the fit's attributes: {some(used, 10)}.")


def newcomers_of(old: RelationalData, data: RelationalData) -> dict[str, pd.DataFrame]:
    """By domain, a row of attributes for each node that only `data` has."""
    return {
        domain: data.attributes.get(domain, pd.DataFrame())
        .reindex(data.domains[domain][len(nodes) :])
        .astype(object)
        for domain, nodes in old.domains.items()
    }


def in_view(
    fit: ViewPosterior, data: RelationalData, view: int | None
) -> tuple[RelationalData, Layout]:
    """A view's relations and attributes. `data` is the fit's with new nodes; views count from 1."""
    units, old, chosen = fit.units, fit.job.data, view or 1
    tables = {
        domain: pd.concat([table, newcomers_of(old, data)[domain]]).reindex(columns=table.columns)
        for domain, table in old.attributes.items()
    }
    whole = expanded(data, units.sources, units.trees, tables)
    view_of, main = fit.view_of[units.unit_of] + 1, fit.job.whole.of_units(fit.members(chosen - 1))
    if view is None and fit.has_views and fit.view_of.any():
        _check_first_view(old, whole, view_of)
    for domain, nodes in old.domains.items():
        if domain not in main.data.domains and len(data.domains[domain]) > len(nodes):
            raise InputError(
                f"{data.domains[domain][len(nodes)]!r} cannot be placed: view {chosen} has no "
                f"classes of {domain!r}."
            )
    kept = [
        r
        for r, relation in enumerate(whole.relations)
        if view_of[r] == chosen and relation.domains[0] in main.data.domains
    ]
    own = with_relations(whole, [whole.relations[r] for r in kept])
    return own, units.lay_out(kept, own, main.model)


def _check_first_view(old: RelationalData, whole: RelationalData, view_of: Ints) -> None:
    """Links of one view say nothing of another's classes, so a guess would pass for an answer."""
    named = {d: _named(whole, d, len(old.domains[d]), view_of) for d in whole.domains}
    by_view = np.hstack(list(named.values()))
    if by_view.any() and not by_view[1].any():
        view = by_view.sum(axis=1).argmax()
        raise InputError(
            "What is given of the new nodes belongs to other views, and says nothing of the "
            f"classes of view 1. Choose a view, as with --view {view} (in Python, view={view})."
        )
    remark(f"These are the classes of view 1, of {view_of.max()}. --view chooses another.")
    for domain, own in named.items():
        if (elsewhere := own.any(axis=0) & ~own[1]).any():
            nodes = whole.domains[domain][-len(elsewhere) :][elsewhere]
            remark(f"All that is given of {some(nodes)} belongs to other views.")


def _named(whole: RelationalData, domain: str, first: int, view_of: Ints) -> Bools:
    """By view, whether a cell names each node from `first` on. A network's non-links do not."""
    named = np.zeros((view_of.max() + 1, len(whole.domains[domain]) - first), bool)
    for relation, view in zip(whole.relations, view_of, strict=True):
        own = [position for position, each in enumerate(relation.domains) if each == domain]
        for network in relation.networks:
            linked = has_degrees(relation) and network.values is not None
            nodes = network.cells[network.values != 0 if linked else slice(None)][:, own] - first
            named[view, nodes[nodes >= 0]] = True
    return named


def class_shares(fit: BlockPosterior, layout: Layout, seed: int) -> list[Floats]:
    """By domain, each new node's probability for each class and, last, for none."""
    draws = list(zip(*draws_by_domain(fit.job, fit.run), strict=True))
    draws = spaced(draws, placing.affordable_draws(fit.job.layout))
    task = partial(placing.place, layout, list(fit.labels.values()))
    return map_seeded(task, [draws], seed, Workers(1))[0]


def placed_table(data: RelationalData, shares: list[Floats]) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "domain": domain,
                "node": nodes[len(nodes) - len(share) :],
                "class": share[:, :-1].argmax(axis=1) + 1,
                "probability": share[:, :-1].max(axis=1),
                "outside": share[:, -1],
            }
        )
        for (domain, nodes), share in zip(data.ids.items(), shares, strict=True)
        if len(share)
    ]
    return pd.concat(parts, ignore_index=True)
