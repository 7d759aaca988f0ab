"""Tell a file's format by how it begins or, failing that, by its ending."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from irm.errors import InputError
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers.formats import (
    dl,
    gexf,
    gml,
    graphml,
    konect,
    matlab,
    matrix_market,
    numpy_files,
    pajek,
)
from irm.tables.files import MAX_BYTES

# A graph with attributes needs about twenty times its file's size in memory.
_MAX_GRAPH_BYTES = 256 * 2**20
_XML = r"(?:<[?!][^<]*)*<(?:\w+:)?"


@dataclass(frozen=True)
class Format:
    #: From the content, the source's name and the part that follows a `#` in it.
    read: Callable[[bytes, str, str | None, Reading], Listing]
    opening: str
    endings: tuple[str, ...] = ()
    limit: int = _MAX_GRAPH_BYTES


FORMATS = (
    Format(graphml.read, _XML + r"graphml\b", (".graphml", ".xml")),
    Format(gexf.read, _XML + r"gexf\b", (".gexf",)),
    Format(
        gml.read, r'(?:(?:#.*\n|(?:creator|version)\s+(?:"[^"]*"|[\d.]+))\s*)*graph\s*\[', (".gml",)
    ),
    Format(
        pajek.read,
        r"(?:%.*\n\s*)*\*(?:vertices\s+\d|(?:network|partition|vector)\s)",
        (".net", ".paj", ".pajek"),
    ),
    Format(dl.read, r"dl[\s,]+(?:n[rcm]?\s*=\s*\d|n[rcm]?\s+\d+\s+[a-z]|format\b)", (".dl",)),
    Format(matrix_market.read, r"%+\s*matrixmarket\b", (".mtx",), MAX_BYTES),
    Format(
        konect.read,
        r"% *(?:sym|asym|bip)(?:[ \t]+\w+)?[ \t]*[\r\n]+(?:%.*\n)*\d+[ \t]",
        (),
        MAX_BYTES,
    ),
    Format(matlab.read, r"matlab \d\.\d mat-file", (".mat",), MAX_BYTES),
    Format(numpy_files.read, r"\x93numpy", (".npy", ".npz"), MAX_BYTES),
)


def format_of(content: bytes, source: str, ending: str) -> Format | None:
    """None for a table."""
    # Without its zero bytes and its byte order mark, UTF-16 begins as ASCII does.
    head = (
        content[:20_000].replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xff\xfe \t\r\n")
    )
    head = re.sub("\r\n?", "\n", head).replace("\xc2\xa0", " ")
    announced = (each for each in FORMATS if re.match(each.opening, head, re.IGNORECASE))
    found = next(announced, None) or next(
        (each for each in FORMATS if ending in each.endings), None
    )
    if found is not None and len(content) > found.limit:
        raise InputError(f"{source} is larger than the limit of {found.limit // 2**20:,} MiB.")
    return found
