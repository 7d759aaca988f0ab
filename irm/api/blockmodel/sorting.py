"""What `views=` and `use_attributes=` ask for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irm.blockmodel.model.attributes import usable_attributes
from irm.blockmodel.model.units import ViewOptions, units_of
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
    """Degrees are judged without attributes, and in the relations that tables become.

    So a close call falls the same way with attributes as without.
    """
    if job.sorting is None:
        return choose_model(job)
    relations = job.whole.of_units(np.arange(job.whole.units.relations))
    chosen = choose_model(Job(relations.data, job.model, job.plan))
    return replace(job, model=chosen.model, choice=chosen.choice)
