"""Which data sets there are, and where their files are."""

import csv
import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_dir

from irm.bundled import bundled
from irm.errors import InputError
from irm.remarks import remark
from irm.tables.files import read_bytes

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Entry:
    name: str
    description: str
    credit: str
    #: Its place under `IRM_DATA` or the cache. Empty for a set that needs no file.
    file: str
    url: str
    sha256: str


@cache
def entries() -> dict[str, Entry]:
    with (bundled("datasets") / "registry.csv").open(encoding="utf-8", newline="") as stream:
        return {row["name"]: Entry(**row) for row in csv.DictReader(stream)}


def names() -> list[str]:
    return list(entries())


def catalogue() -> pd.DataFrame:
    """Each data set's `name`, `availability` (offline, on disk or download) and `credit`."""
    rows = [
        (entry.name, _availability(entry), entry.description, entry.credit)
        for entry in entries().values()
    ]
    return pd.DataFrame(rows, columns=["name", "availability", "description", "credit"])


def _availability(entry: Entry) -> str:
    if not entry.file:
        return "offline"
    return "on disk" if any(path.is_file() for path in _places(entry)) else "download"


def _places(entry: Entry) -> list[Path]:
    """Where the file may be. The last is the cache."""
    own = [Path(os.environ["IRM_DATA"]).expanduser()] if os.environ.get("IRM_DATA") else []
    return [folder / entry.file for folder in (*own, Path(user_cache_dir("irm")) / "datasets")]


def fetch(entry: Entry) -> Path:
    """The data set's file, checked against its checksum and downloaded if need be."""
    *own, cached = places = _places(entry)
    for path in places:
        if path.is_file() and hashlib.sha256(read_bytes(path)).hexdigest() == entry.sha256:
            return path
        if path.is_file() and path in own:
            raise InputError(
                f"{path} is not the published {entry.name} file: its checksum differs."
            )
    import pooch

    remark(f"Downloading {entry.name} from {entry.url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(entry.url, entry.sha256, cached.name, cached.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "no connection"
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code}"
        elif isinstance(error, ValueError):
            cause = "what arrived has the wrong checksum"
        elif isinstance(error, OSError) and error.strerror:
            cause = str(error.strerror)
        raise InputError(
            f"Cannot download {entry.name} ({cause}). Get {entry.url} and save it as {places[0]}."
        ) from error
    return cached
