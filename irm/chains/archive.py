"""The one kind of file in which any sampler's chains are saved, finished or not."""

import json
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.chains.chain import Chain
from irm.chains.storage import pack_chains, unpack_chains
from irm.errors import InputError
from irm.output import replacing

CHECKPOINT_FILE = "checkpoint.npz"
_DAMAGE = (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Archive:
    #: Plain data, with the sampler's own version number as `format`.
    header: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    chains: Sequence[Chain]

    def write(self, path: Path, compress: bool = True) -> None:
        header = np.array(json.dumps(self.header, default=np.generic.item))
        # As `np.savez_compressed`, at a level that is several times quicker.
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(path, "w", method, compresslevel=1) as file:
            for name, array in {
                "header": header,
                **self.arrays,
                **pack_chains(self.chains),
            }.items():
                with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def open_archive(path: Path, newest_format: int, what: str) -> Iterator[Archive]:
    """Its arrays are read on demand. A missing or ill-formed entry counts as damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] > newest_format:
                raise InputError(f"{path} was written by a newer irm. Upgrade irm to open it.")
            yield Archive(header, arrays, unpack_chains(arrays))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not {what}.") from error


def checkpointer(
    folder: Path, seconds: float, archive_of: Callable[[Sequence[Chain]], Archive]
) -> Callable[[Sequence[Chain]], None]:
    """For `run_chains`: saves the chains in `folder` every so many seconds."""
    due = time.monotonic() + seconds

    def offer(chains: Sequence[Chain]) -> None:
        nonlocal due
        began = time.monotonic()
        if began >= due:
            with replacing(folder / CHECKPOINT_FILE) as draft:
                archive_of(chains).write(draft, compress=False)
            # On a slow disk, checkpoints take at most a tenth of the time.
            due = time.monotonic() + max(seconds, 9 * (time.monotonic() - began))

    return offer
