"""Bytes as UTF-8 text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from irm.errors import InputError
from irm.remarks import remark

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A few accented names are too little to tell the older encodings apart.
_USUAL = "cp1252"
_stated: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def encoded_as(encoding: str | None) -> Iterator[None]:
    """Within this, a file that is not Unicode has this encoding."""
    token = _stated.set(encoding or _stated.get())
    try:
        yield
    finally:
        _stated.reset(token)


def stated_encoding() -> str | None:
    return _stated.get()


def as_utf8(content: bytes, name: str) -> bytes:
    """The text in UTF-8 with Unix line ends, whatever it was saved in."""
    if not content.isascii() or b"\0" in content[:4]:
        import chardet

        older = _stated.get() or _USUAL
        try:
            found = chardet.detect(
                content,
                max_bytes=len(content),
                include_encodings=(*_UNICODE, older),
                no_match_encoding=older,
            )
            encoding = str(found["encoding"])
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (ValueError, LookupError) as error:
            raise InputError(
                f"{name} is not text in Unicode or {older!r}. Save it as UTF-8, or name its "
                "encoding with --encoding, such as cp1250, cp1251, mac-roman or shift-jis."
            ) from error
        if not _stated.get() and not encoding.lower().startswith("utf"):
            remark(
                f"{name} is not Unicode, so its encoding is a guess: Western European "
                f"(Windows-1252, {_USUAL}). If names look wrong, add --encoding."
            )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.replace(b"\0", b"")
