"""A fit's data, settings and chains, and the one file that stores them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.model.layout import Layout, lay_out
from irm.blockmodel.model.terms import Model
from irm.blockmodel.model.units import ViewOptions, units_of
from irm.blockmodel.sampler.views.sampler import upgraded
from irm.blockmodel.sampler.views.subsets import Whole
from irm.chains import Chain, Draw
from irm.chains.archive import Archive, open_archive
from irm.chains.plan import Plan
from irm.relations.data import RelationalData
from irm.relations.packing import pack_data, unpack_data

FORMAT_VERSION = 5


@dataclass(frozen=True)
class ModelChoice:
    """How the data decided on degree correction."""

    degree_corrected: bool
    statement: str
    #: If both were tried: each model's log loss on hidden cells, and the error of the difference.
    plain: float | None = None
    corrected: float | None = None
    error: float | None = None


@dataclass(frozen=True, eq=False)
class Job:
    data: RelationalData
    model: Model
    plan: Plan
    #: None if the user named the model.
    choice: ModelChoice | None = None
    #: None for one partition of the relations alone.
    sorting: ViewOptions | None = None
    #: A draw that the choice of model left for the first chain to begin from. It is not stored.
    pilot: Draw | None = None

    @cached_property
    def whole(self) -> Whole:
        """What a job with a `sorting` samples."""
        return Whole(units_of(self.data, self.sorting or ViewOptions()), self.model)

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.data, self.model)

    def is_same(self, other: "Job") -> bool:
        """In its data and model, whatever its plan."""
        if (self.model, self.sorting) != (other.model, other.sorting):
            return False
        titles = self.sorting.attributes if self.sorting else ()
        used = [
            [t.filter(titles).to_csv() for t in j.data.attributes.values()] for j in (self, other)
        ]
        return (not titles or used[0] == used[1]) and is_same_data(self.data, other.data)


@dataclass(frozen=True, eq=False)
class Stored:
    job: Job
    chains: Sequence[Chain]
    #: What a finished fit adds: plain facts, and arrays.
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def to_archive(self) -> Archive:
        job = self.job
        header = {"format": FORMAT_VERSION, "model": asdict(job.model), "plan": asdict(job.plan)}
        header["choice"] = job.choice and asdict(job.choice)
        header["sorting"] = job.sorting and asdict(job.sorting)
        results = {f"result/{name}": array for name, array in self.arrays.items()}
        return Archive({**header, "facts": self.facts}, results | pack_data(job.data), self.chains)


def read_stored(path: Path, with_chains: bool = True) -> Stored:
    with open_archive(path, FORMAT_VERSION, "a saved fit", with_chains=with_chains) as archive:
        header, arrays = archive.header, archive.arrays
        choice = ModelChoice(**header["choice"]) if header.get("choice") else None
        model = Model(**{"robust": False, "rounded": False, **header["model"]})  # older formats
        asked = header.get("sorting")
        sorting = ViewOptions(asked["views"], tuple(asked["attributes"])) if asked else None
        job = Job(unpack_data(arrays), model, Plan(**header["plan"]), choice, sorting)
        results = {key[7:]: arrays[key] for key in arrays if key.startswith("result/")}
        if header["format"] == 4 and sorting and not job.whole.units.is_anchored:
            everything = job.whole.of_units(np.arange(len(job.whole.units)))
            for chain in archive.chains:
                chain.draws.update({s: upgraded(everything, d) for s, d in chain.draws.items()})
        return Stored(job, archive.chains, header["facts"], results)


def is_same_data(first: RelationalData, second: RelationalData) -> bool:
    packed = [pack_data(RelationalData(data.domains, data.relations)) for data in (first, second)]
    return packed[0].keys() == packed[1].keys() and all(
        np.array_equal(array, packed[1][key]) for key, array in packed[0].items()
    )
