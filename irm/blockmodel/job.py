"""A fit's data, settings and chains, and the one file that stores them."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.layout import Layout, lay_out
from irm.blockmodel.terms import Model
from irm.chains import Chain
from irm.chains.storage import pack_chains, unpack_chains
from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.packing import pack_data, unpack_data

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Plan:
    seed: int
    chains: int = 4
    #: `draws` and `max_sweeps` count from sweep `after`, which is above 0 in a resumed fit.
    draws: int | None = None
    max_sweeps: int | None = None
    after: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    data: RelationalData
    model: Model
    plan: Plan

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.data, self.model)


@dataclass(frozen=True, eq=False)
class Stored:
    job: Job
    chains: Sequence[Chain]
    #: What a finished fit adds: plain facts, and arrays.
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


def write_stored(path: Path, stored: Stored, compress: bool = True) -> None:
    job = stored.job
    header = {"format": FORMAT_VERSION, "model": asdict(job.model), "plan": asdict(job.plan)}
    arrays = {
        "header": np.array(json.dumps({**header, "facts": stored.facts}, default=np.generic.item)),
        **{f"result/{name}": array for name, array in stored.arrays.items()},
        **pack_data(job.data),
        **pack_chains(stored.chains),
    }
    # As `np.savez_compressed`, at a level that is several times quicker.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_stored(path: Path) -> Stored:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer irm. Upgrade irm to open it.")
            job = Job(unpack_data(arrays), Model(**header["model"]), Plan(**header["plan"]))
            results = {key[7:]: arrays[key] for key in arrays if key.startswith("result/")}
            return Stored(job, unpack_chains(arrays), header["facts"], results)
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is damaged, or is not a saved fit.") from error


def is_same_data(first: RelationalData, second: RelationalData) -> bool:
    packed = [pack_data(RelationalData(data.domains, data.relations)) for data in (first, second)]
    return packed[0].keys() == packed[1].keys() and all(
        np.array_equal(array, packed[1][key]) for key, array in packed[0].items()
    )
