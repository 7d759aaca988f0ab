"""A draw's entries for a table's columns, as one array for each name.

An entry for each column would cost hundreds of bytes in every draw, more than its cells take.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from irm.arrays import Bools, Ints
from irm.blockmodel.model.weights.latent import prefix_of
from irm.chains import Draw

_POOLED, _BOUNDS = "columns/", "bounds/"


def parted(name: str) -> tuple[str, str]:
    head, slash, rest = name.partition("/")
    return head + slash, rest


def pooled(draw: Draw, columns: Bools) -> Draw:
    """`columns` marks the terms to pool. Their entries are numbers, flat arrays or bytes."""
    terms = {prefix_of(t): t for t in np.flatnonzero(columns).tolist()}
    kept: Draw = {}
    pools: dict[str, dict[int, Any]] = defaultdict(dict)
    for name, value in draw.items():
        prefix, rest = parted(name)
        if prefix in terms:
            pools[rest][terms[prefix]] = value
        else:
            kept[name] = value
    for name, pool in pools.items():
        owners = sorted(pool)
        parts, bounds = [pool[t] for t in owners], np.zeros(len(columns) + 1, np.uint32)
        if isinstance(parts[0], bytes):
            kept[_POOLED + name] = np.bytes_(b"".join(parts))
        else:
            parts = parts if np.ndim(parts[0]) else list(np.array(parts)[:, None])
            kept[_POOLED + name] = np.concatenate(parts)
        bounds[1:][owners] = list(map(len, parts))
        kept[_BOUNDS + name] = bounds.cumsum(dtype=np.uint32)
    return kept


def unpooled(draw: Draw, terms: Ints) -> Draw:
    """The pooled entries of these terms, which are numbered afresh."""
    own = {}
    for name, value in draw.items():
        prefix, rest = parted(name)
        for number, t in enumerate(terms if prefix == _POOLED else ()):
            first, stop = draw[_BOUNDS + rest][t : t + 2]
            single = stop - first == 1 and not isinstance(value, bytes)
            own[prefix_of(number) + rest] = value[first] if single else value[first:stop]
    return own


def without_pools(draw: Draw) -> Draw:
    return {name: value for name, value in draw.items() if not name.startswith((_POOLED, _BOUNDS))}
