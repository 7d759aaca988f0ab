"""Split plain delimited text with array operations, making no Python object for a repeated cell.

With a million names, looking each cell up in a dict takes several times as long as all the rest.
"""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.tables.grid import check_cells

#: Each cell's code, the texts, and each row's width and line.
Tokens = tuple[NDArray[np.int32], list[str], NDArray[np.int32], NDArray[np.int32]]

_BLOCK = 2**18
_LONGEST_CELL = 1000
_NEWLINE = ord("\n")
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
# Odd, so multiplying keeps keys distinct; it spreads text's few byte values over the hash table.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_SIMPLY_QUOTED = re.compile(r' *"([^"]*)"')


def split_plain(content: bytes, name: str, separator: str) -> Tokens | None:
    """None if the text needs a full CSV parser, as when a quoted cell holds the separator."""
    if separator == " " and (b"  " in content or b"\n " in content or content.startswith(b" ")):
        return None
    if not 8 <= len(content) < 2**32 - 1:
        return None
    bounds, row_ends = _cell_bounds(content, name, ord(separator))
    starts, lengths = bounds[:-1], np.diff(bounds) - 1
    if lengths.max() > _LONGEST_CELL:
        return None
    lengths = lengths.astype(np.int16)
    codes, examples = _factorize(content, starts, lengths)
    spans = zip(starts[examples].tolist(), lengths[examples].tolist(), strict=True)
    texts = [content[start : start + length].decode() for start, length in spans]
    if b'"' in content:
        for code, text in enumerate(texts):
            if text.lstrip(" ").startswith('"'):
                if not (quoted := _SIMPLY_QUOTED.fullmatch(text)):
                    return None
                texts[code] = quoted[1]
    widths = np.diff(row_ends, prepend=np.int32(-1))
    return codes, texts, widths, np.arange(1, len(widths) + 1, dtype=np.int32)


def _cell_bounds(
    content: bytes, name: str, separator: int
) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Where each cell starts (and one more would), and which cells end their rows."""
    text = np.frombuffer(content, np.uint8)[: len(content) - content.endswith(b"\n")]
    bounds, row_ends, cells = [np.zeros(1, np.uint32)], [], 0
    for start in range(0, len(text), _BLOCK):
        block = text[start : start + _BLOCK]
        marks = np.flatnonzero((block == separator) | (block == _NEWLINE))
        bounds.append((marks + start + 1).astype(np.uint32))
        row_ends.append((np.flatnonzero(block[marks] == _NEWLINE) + cells).astype(np.int32))
        cells += len(marks)
        check_cells(name, cells)
    bounds.append(np.array([len(text) + 1], np.uint32))
    return np.concatenate(bounds), np.concatenate([*row_ends, np.array([cells], np.int32)])


def _words(
    content: bytes, starts: NDArray[np.uint32], lengths: NDArray[np.int16], skip: int, size: int
) -> NDArray[np.uint64]:
    """Up to `size` bytes of each cell, from `skip` on, as one number."""
    windows = np.ndarray((len(content) - 7,), "<u8", content, strides=(1,))
    words = np.empty(len(starts), np.uint64)
    for first in range(0, len(starts), _BLOCK):
        block = slice(first, first + _BLOCK)
        wanted = starts[block].astype(np.intp) + skip
        reached = np.minimum(wanted, len(windows) - 1)
        shifts = (8 * (wanted - reached)).astype(np.uint64)
        words[block] = (windows[reached] >> shifts) & _MASKS[
            np.minimum(lengths[block] - skip, size)
        ]
    return words


def _number(keys: NDArray[np.uint64]) -> tuple[NDArray[np.int32], int]:
    keys *= _SPREAD
    codes, distinct = pd.factorize(keys, size_hint=1024)
    return codes.astype(np.int32), len(distinct)


def _factorize(
    content: bytes, starts: NDArray[np.uint32], lengths: NDArray[np.int16]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Equal codes for equal cells, and one cell that has each code.

    A cell's first eight bytes get a code, then that code with the next four bytes, and so on.
    """
    codes, count = _number(_words(content, starts, lengths, 0, 8))
    cells = np.arange(len(codes), dtype=np.int32)
    longer, done = cells[lengths > 8], 8
    while len(longer):
        keys = _words(content, starts[longer], lengths[longer], done, 4)
        keys.view(np.int32)[int(np.little_endian) :: 2] = codes[longer]
        refined, added = _number(keys)
        codes[longer] = refined + count
        count, done = count + added, done + 4
        longer = longer[lengths[longer] > done]
    examples = np.full(count, -1, np.int32)
    examples[codes] = cells
    if done == 8:
        return codes, examples
    used = examples >= 0
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], examples[used]
