"""Bytes as UTF-8 text."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from irm.errors import InputError
from irm.remarks import remark

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874")
_OTHER_SCRIPTS = (*_ALPHABETS, "cp932", "cp949", "gb18030", "big5")
# A few accented names are too little to tell one code page from another. So only Windows-1252 is
# offered, unless there is a run of letters beyond ASCII such as Latin words do not have.
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}|(?<![A-Za-z])[\xc0-\xff]{3}")
#: What `grep --color` and the like leave in their output. A terminal does not show it.
COLOUR_CODE = re.compile(r"\x1b(?:\[[\d;:]*[mK]|\(B)")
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
    """The text in UTF-8 with Unix line ends, whatever it was saved in, and without colours."""
    if not content.isascii() or b"\0" in content[:20]:
        import chardet

        offered = (*_UNICODE, "cp1252", *_OTHER_SCRIPTS * bool(_FOREIGN_WORD.search(content)))
        found = chardet.detect(content, max_bytes=len(content), include_encodings=offered)
        if (encoding := found["encoding"]) is None:
            kind = found.get("mime_type")
            raise InputError(
                f"{name} is a binary file ({kind}), which is not read. Save it as CSV."
            )
        if older := not encoding.lower().startswith("utf"):
            encoding = _stated.get() or encoding
        try:
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (ValueError, LookupError) as error:
            raise InputError(
                f"{name} is not text in Unicode or {encoding!r}. Save it as UTF-8, or name its "
                "encoding with --encoding, such as cp1250, cp1251, mac-roman or shift-jis."
            ) from error
        if older and not _stated.get():
            remark(
                f"{name} is not Unicode, so its encoding is a guess: {encoding}. "
                "If names look wrong, add --encoding."
            )
    if b"\x1b" in content:  # before cells are split, since a code may hold a semicolon
        content = COLOUR_CODE.sub("", content.decode()).encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.replace(b"\0", b"")
