"""The file that holds a learning job and its chains, finished or not."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.chains import Chain, Draw, Run
from irm.chains.archive import Archive, open_archive
from irm.chains.clock import CpuClock
from irm.chains.plan import Plan
from irm.schemas.parser import parse_schema
from irm.schemas.schema import Schema
from irm.structure.data.observations import Observations
from irm.structure.priors.attributes import Attributes
from irm.structure.priors.tiers import Statement
from irm.structure.sampler.job import LearningJob

FORMAT = 2
DRAWS_FILE = "draws.npz"


@dataclass(frozen=True, eq=False)
class StoredLearning:
    job: LearningJob
    #: Empty when the posterior is exact.
    chains: Sequence[Chain]
    #: What a finished run adds.
    facts: dict[str, Any] = field(default_factory=dict)
    #: The one that is meant, of several systems that were learned together.
    system: int | None = None

    @classmethod
    def of(
        cls, job: LearningJob, run: Run | None, clock: CpuClock, versions: dict[str, str]
    ) -> "StoredLearning":
        interrupted = run is not None and run.interrupted
        facts = {"interrupted": interrupted, "seconds": clock.seconds, "versions": versions}
        return cls(job, run.chains if run else [], facts)

    def to_archive(self) -> Archive:
        job, arrays = self.job, dict[str, NDArray[Any]]()
        header = {
            "command": "learn",
            "format": FORMAT,
            "plan": asdict(job.plan),
            "settings": job.settings,
            "schema": None if job.schema is None else job.schema.to_toml(),
            "systems": list(job.systems),
            "system": self.system,
            "tiers": list(map(asdict, job.tiers)),
            "attributes": job.attributes and job.attributes.to_plain(),
            "facts": self.facts,
        }
        for number, data in enumerate(job.systems.values()):
            arrays |= pack_observations(data, _prefix(number))
        return Archive(header, arrays, self.chains)


def _prefix(system: int) -> str:
    return f"data{system or ''}/"


def read_stored(path: Path) -> StoredLearning:
    with open_archive(path, FORMAT, "a learned network", "learn") as archive:
        header, text = archive.header, archive.header["schema"]
        job = LearningJob(
            {
                name: unpack_observations(archive.arrays, _prefix(number))
                for number, name in enumerate(header["systems"])
            },
            None if text is None else Schema(**vars(parse_schema(text))),
            header["settings"],
            Plan(**header["plan"]),
            [Statement(**said) for said in header["tiers"]],
            header["attributes"] and Attributes.from_plain(header["attributes"]),
        )
        stored = StoredLearning(job, archive.chains, header["facts"], header["system"])
        return _from_format_1(stored) if header["format"] == 1 else stored


def _from_format_1(stored: StoredLearning) -> StoredLearning:
    """Its likelihoods for continuous columns are gone. Their graphs stay, with the two
    hyperparameters that the additive likelihood shares, and `sampled_under` says so."""
    job = stored.job
    measured = {
        f"{number}/" if job.is_joint else "": data.continuous.all()
        for number, data in enumerate(job.systems.values())
        if data.continuous.any()
    }
    if not measured or not stored.chains:
        return stored
    shortened = {system + name for system in measured for name in ("shapes", "parameters")}
    dropped = {system + "imputed" for system in measured}

    def migrated(draw: Draw) -> Draw:
        return {
            k: v[..., -2:] if k in shortened else v for k, v in draw.items() if k not in dropped
        }

    chains = [
        replace(
            chain,
            snapshot=chain.snapshot and migrated(chain.snapshot),
            draws={sweep: migrated(draw) for sweep, draw in chain.draws.items()},
        )
        for chain in stored.chains
    ]
    settings = job.settings | {"sampled_under": "gaussian" if all(measured.values()) else "mixed"}
    return replace(stored, job=replace(job, settings=settings), chains=chains)


def pack_observations(data: Observations, prefix: str = "data/") -> dict[str, NDArray[Any]]:
    """Field by field. One that is added later needs a default."""
    values = {entry.name: getattr(data, entry.name) for entry in fields(data)}
    recorded = values.pop("recorded")
    arrays = {prefix + name: v for name, v in values.items() if isinstance(v, np.ndarray)}
    plain = {name: value for name, value in values.items() if prefix + name not in arrays}
    if recorded is not None:
        arrays |= pack_observations(replace(recorded, source=""), f"recorded-{prefix}")
    return arrays | {f"{prefix}plain": np.array(json.dumps(plain))}


def unpack_observations(arrays: Mapping[str, NDArray[Any]], prefix: str = "data/") -> Observations:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    values: dict[str, Any] = {
        key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)
    }
    plain = json.loads(str(values.pop("plain")))
    given: dict[str, Any] = {name: frozen(value) for name, value in plain.items()}
    if f"recorded-{prefix}plain" in arrays:
        recorded = unpack_observations(arrays, f"recorded-{prefix}")
        given["recorded"] = replace(recorded, source=given["source"])
    return Observations(**given, **values)


def is_same_job(first: LearningJob, second: LearningJob) -> bool:
    """Whatever the table's file is called."""

    def parts(job: LearningJob) -> tuple[Any, dict[str, NDArray[Any]]]:
        systems = {name: replace(data, source="") for name, data in job.systems.items()}
        tiers = [replace(said, where="") for said in job.tiers]
        archive = StoredLearning(replace(job, systems=systems, tiers=tiers), []).to_archive()
        arrays = dict(archive.arrays)
        plain = [str(arrays.pop(key)) for key in sorted(arrays) if key.endswith("/plain")]
        return (json.dumps(archive.header, default=np.generic.item), plain, sorted(arrays)), arrays

    (one, ours), (other, theirs) = parts(first), parts(second)
    return one == other and all(np.array_equal(ours[k], theirs[k], equal_nan=True) for k in ours)
