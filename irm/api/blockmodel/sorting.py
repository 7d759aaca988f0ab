"""What `views=` and `use_attributes=` ask for, and new nodes in such a fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from irm.blockmodel.model.attributes import usable_attributes
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.units import ViewOptions, expanded, units_of, with_relations
from irm.blockmodel.posterior.views import ViewPosterior
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.selection.model_choice import choose_model
from irm.errors import InputError
from irm.relations.attributes import with_unary_attributes
from irm.relations.data import RelationalData

UseAttributes = bool | str | Sequence[str] | None


def sorting_of(
    data: RelationalData, views: bool, use_attributes: UseAttributes
) -> tuple[RelationalData, ViewOptions | None]:
    """With attributes, the data has its relations of one position among them."""
    titles: tuple[str, ...] = ()
    asked = use_attributes if isinstance(use_attributes, bool | str | None) else [*use_attributes]
    if asked:
        data = with_unary_attributes(data)
        if not (titles := usable_attributes(data, asked)):
            raise InputError(
                "The nodes have no attributes to use. Give a table with a row for each node and a "
                "column for each attribute: --nodes FILE (in Python, nodes=)."
            )
    if not (views or titles):
        return data, None
    units_of(data, sorting := ViewOptions(bool(views), titles))  # refuses too many at once
    return data, sorting


def with_chosen_model(job: Job) -> Job:
    """Under views, degrees are judged in the relations that the tables become."""
    if job.sorting is None or not job.sorting.views:
        return choose_model(job)
    relations = job.whole.of_units(np.arange(job.whole.units.relations))
    chosen = choose_model(Job(relations.data, job.model, job.plan))
    return replace(job, model=chosen.model, choice=chosen.choice)


def placing_data(fit: ViewPosterior, data: RelationalData) -> tuple[RelationalData, Layout]:
    """The first view, with its attributes. `data` is the fit's with new nodes."""
    units, old = fit.units, fit.job.data
    main = fit.job.whole.of_units(fit.members(0))
    for domain, nodes in old.domains.items():
        if domain not in main.data.domains and len(data.domains[domain]) > len(nodes):
            raise InputError(
                f"{data.domains[domain][len(nodes)]!r} cannot be placed: the first view has no "
                f"classes of {domain!r}."
            )
    tables = {
        domain: pd.concat([table, newcomers_of(old, data)[domain]]).reindex(columns=table.columns)
        for domain, table in old.attributes.items()
    }
    whole = expanded(data, units.sources, units.trees, tables)
    kept = [
        r
        for r, relation in enumerate(whole.relations)
        if fit.view_of[units.unit_of[r]] == 0 and relation.domains[0] in main.data.domains
    ]
    own = with_relations(whole, [whole.relations[r] for r in kept])
    return own, units.lay_out(kept, own, main.model)


def newcomers_of(old: RelationalData, data: RelationalData) -> dict[str, pd.DataFrame]:
    """By domain, a row of attributes for each node that only `data` has."""
    return {
        domain: data.attributes.get(domain, pd.DataFrame())
        .reindex(data.domains[domain][len(nodes) :])
        .astype(object)
        for domain, nodes in old.domains.items()
    }
