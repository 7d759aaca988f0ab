"""A file's bytes, within the size limit, and its text as UTF-8."""

import gzip
import io
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from irm.errors import InputError
from irm.tables.encoding import as_utf8

MAX_BYTES = 2 * 2**30
_HAVE_PARTS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".mat", ".npz", ".paj", ".rda", ".rdata")


def suffix_of(path: Path) -> str:
    """The extension that says the format: lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def split_part(source: str | PathLike[str]) -> tuple[Path, str | None]:
    """`book.xlsx#Links` names a sheet, `data.mat#A` a variable, and `all.paj#kin` a network."""
    whole, _, part = str(source).rpartition("#")
    if suffix_of(Path(whole)) in _HAVE_PARTS and not Path(source).exists():
        return Path(whole), part
    return Path(source), None


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content, unpacked if it is gzip. `limit` holds for the unpacked size."""
    try:
        content = b"" if (size := path.stat().st_size) > limit else path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error
    if max(size, len(content)) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20:,} MiB.")
    if not content or content.isspace():
        raise InputError(f"{path} is empty.")
    return content


@contextmanager
def parsed_as(kind: str, name: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")[:200] or "it is cut short"
        raise InputError(f"{name} cannot be read as {kind}: {cause}.") from error


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return as_utf8(read_bytes(path, limit), str(path)).decode()


def read_toml(path: Path, limit: int) -> dict[str, Any]:
    text = read_text(path, limit)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
