"""Bytes as UTF-8 text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from irm.errors import InputError
from irm.remarks import remark

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A few accented names are too little to tell the Latin code pages apart, so only the usual one
# is offered. Other scripts score above the confidence, and Western names about 0.02 as any of them.
_WESTERN, _CONFIDENCE = "cp1252", 0.05
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874")
_EAST_ASIAN = ("cp932", "cp949", "gb18030", "big5")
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
    if not content.isascii() or b"\0" in content[:20]:
        import chardet

        offered = (*_UNICODE, _WESTERN, *_OTHER_SCRIPTS, *_EAST_ASIAN)
        found = chardet.detect(content, max_bytes=len(content), include_encodings=offered)
        if found["encoding"] is None:
            kind = found.get("mime_type")
            raise InputError(
                f"{name} is a binary file ({kind}), which is not read. Save it as CSV."
            )
        encoding = found["encoding"]
        if older := not encoding.lower().startswith("utf"):
            encoding = _stated.get() or (
                encoding if found["confidence"] > _CONFIDENCE else _WESTERN
            )
        try:
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (ValueError, LookupError) as error:
            raise InputError(
                f"{name} is not text in Unicode or {encoding!r}. Save it as UTF-8, or name its "
                "encoding with --encoding, such as cp1250, cp1251, mac-roman or shift-jis."
            ) from error
        if older and not _stated.get():
            remark(
                f"{name} is not Unicode, so its encoding is a guess: "
                f"{encoding.replace(_WESTERN, 'Windows-1252 (cp1252)')}. "
                "If names look wrong, add --encoding."
            )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.replace(b"\0", b"")
