"""The file that holds a learning job and its chains, finished or not."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.chains import Chain
from irm.chains.archive import Archive, open_archive
from irm.chains.plan import Plan
from irm.schemas.parser import parse_schema
from irm.schemas.schema import Schema
from irm.structure.job import Job
from irm.structure.observations import Observations

FORMAT = 1
DRAWS_FILE = "draws.npz"


@dataclass(frozen=True, eq=False)
class Stored:
    job: Job
    #: Empty when the posterior is exact.
    chains: Sequence[Chain]
    #: What a finished run adds.
    facts: dict[str, Any] = field(default_factory=dict)

    def to_archive(self) -> Archive:
        job = self.job
        header = {
            "command": "learn",
            "format": FORMAT,
            "plan": asdict(job.plan),
            "settings": job.settings,
            "schema": None if job.schema is None else job.schema.to_toml(),
            "facts": self.facts,
        }
        return Archive(header, pack_observations(job.observations), self.chains)


def read_stored(path: Path) -> Stored:
    with open_archive(path, FORMAT, "a learned network", "learn") as archive:
        header, text = archive.header, archive.header["schema"]
        schema = None if text is None else Schema(**vars(parse_schema(text)))
        data = unpack_observations(archive.arrays)
        job = Job(data, schema, header["settings"], Plan(**header["plan"]))
        return Stored(job, archive.chains, header["facts"])


def pack_observations(data: Observations, prefix: str = "data/") -> dict[str, NDArray[Any]]:
    """Field by field. One that is added later needs a default."""
    values = {entry.name: getattr(data, entry.name) for entry in fields(data)}
    arrays = {prefix + name: v for name, v in values.items() if isinstance(v, np.ndarray)}
    plain = {name: value for name, value in values.items() if prefix + name not in arrays}
    return arrays | {f"{prefix}plain": np.array(json.dumps(plain))}


def unpack_observations(arrays: Mapping[str, NDArray[Any]], prefix: str = "data/") -> Observations:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    values = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
    plain = json.loads(str(values.pop("plain")))
    return Observations(**{name: frozen(value) for name, value in plain.items()} | values)


def is_same_job(first: Job, second: Job) -> bool:
    """Whatever the table's file is called."""

    def parts(job: Job) -> tuple[Any, dict[str, NDArray[Any]]]:
        archive = Stored(job, []).to_archive()
        arrays = dict(archive.arrays)
        plain = json.loads(str(arrays.pop("data/plain"))) | {"source": None}
        return (json.dumps(archive.header, default=np.generic.item), plain, sorted(arrays)), arrays

    (one, ours), (other, theirs) = parts(first), parts(second)
    return one == other and all(np.array_equal(ours[k], theirs[k], equal_nan=True) for k in ours)
