"""The one kind of file in which any sampler's chains are saved, finished or not."""

import itertools
import json
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.chains.chain import Chain
from irm.chains.storage import pack_chains, unpack_chains
from irm.errors import InputError
from irm.output import holds_finished, replacing
from irm.remarks import remark

CHECKPOINT_FILE = "checkpoint.npz"
#: Whether the run in this file has the same data and model. A shared seed does not show that.
SameJob = Callable[[Path], bool]
_DAMAGE = (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Archive:
    #: Plain data, with the sampler's own version number as `format`, the seed under `plan` and,
    #: unless it is fit, the `command`.
    header: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    chains: Sequence[Chain]

    def write(self, path: Path, compress: bool = True) -> None:
        header = np.array(json.dumps(self.header, default=np.generic.item))
        # As `np.savez_compressed`, at a level that is several times quicker.
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(path, "w", method, compresslevel=1) as file:
            own = {"header": header, **self.arrays}
            for name, array in itertools.chain(own.items(), pack_chains(self.chains)):
                with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def open_archive(
    path: Path, newest_format: int, what: str, command: str = "fit", with_chains: bool = True
) -> Iterator[Archive]:
    """Its arrays are read on demand. A missing or ill-formed entry counts as damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if (maker := header.get("command", "fit")) != command:
                raise InputError(f"{path} is from `irm {maker}`, and is not {what}.")
            if header["format"] > newest_format:
                raise InputError(f"{path} was written by a newer irm. Upgrade irm to open it.")
            yield Archive(header, arrays, unpack_chains(arrays) if with_chains else [])
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not {what}.") from error


def command_of(path: Path) -> str | None:
    """None for a file that is no archive."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return str(json.loads(str(arrays["header"])).get("command", "fit"))
    except _DAMAGE:
        return None


def checkpointer(
    folder: Path, seconds: float, archive_of: Callable[[Sequence[Chain]], Archive]
) -> Callable[[Sequence[Chain]], None]:
    """For `run_chains`: saves the chains in `folder` every so many seconds."""
    due = time.monotonic() + seconds

    def offer(chains: Sequence[Chain]) -> None:
        nonlocal due
        began = time.monotonic()
        if began >= due:
            _write_checkpoint(folder, archive_of(chains))
            # On a slow disk, checkpoints take at most a tenth of the time.
            due = time.monotonic() + max(seconds, 9 * (time.monotonic() - began))

    return offer


def _write_checkpoint(folder: Path, archive: Archive) -> None:
    with replacing(folder / CHECKPOINT_FILE) as draft:
        archive.write(draft, compress=False)


def set_aside(
    folder: Path, names: Iterable[str], archive: Archive, same_job: SameJob, overwrite: bool
) -> bool:
    """Keep an interrupted run as a checkpoint, if its files would replace finished ones."""
    if not holds_finished(folder, names):
        return False
    path = folder / CHECKPOINT_FILE
    if path.exists() and not (overwrite or has_passed(archive, path, same_job)):
        raise InputError(f"{folder} holds a finished run and an unfinished one. Choose another.")
    _write_checkpoint(folder, archive)
    remark(f"The finished result in {folder} stays. This run's draws are in {path}.")
    return True


def clear_checkpoint(folder: Path, archive: Archive, same_job: SameJob) -> None:
    """Once a run is saved, its checkpoint has served. Another run's stays."""
    if has_passed(archive, folder / CHECKPOINT_FILE, same_job):
        (folder / CHECKPOINT_FILE).unlink()


def has_passed(archive: Archive, checkpoint: Path, same_job: SameJob) -> bool:
    def run_of(header: dict[str, Any]) -> tuple[str, int]:
        return header.get("command", "fit"), header["plan"]["seed"]

    try:
        with checkpoint.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header, chains = (json.loads(str(arrays[name])) for name in ("header", "chains"))
        return (
            run_of(header) == run_of(archive.header)
            and all(
                then["sweeps"] <= now.sweeps
                for then, now in zip(chains, archive.chains, strict=True)
            )
            and same_job(checkpoint)
        )
    except (InputError, *_DAMAGE):
        return False
