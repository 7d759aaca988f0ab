"""A file's bytes, within the size limit, and its text as UTF-8."""

import gzip
import io
import tomllib
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

from irm.errors import InputError
from irm.tables.encoding import as_utf8

MAX_BYTES = 2 * 2**30
_BLOCK = 2**24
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
    too_large = InputError(f"{path} is larger than the limit of {limit // 2**20:,} MiB.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = _unpack(content, limit, too_large)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error
    if not content or content.isspace():
        raise InputError(f"{path} is empty.")
    return content


def _unpack(packed: bytes, limit: int, too_large: InputError) -> bytes:
    unpacked = io.BytesIO()
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
        while block := stream.read(_BLOCK):
            unpacked.write(block)
            if unpacked.tell() > limit:
                raise too_large
    return unpacked.getvalue()


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return as_utf8(read_bytes(path, limit), str(path)).decode()


def read_toml(path: Path, limit: int) -> dict[str, Any]:
    text = read_text(path, limit)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
