"""Sizing a chain's arrays for a few more classes than it has."""

import math
from dataclasses import replace

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import MAX_ARITY, SUM, Scratch, State
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.kernels.split_merge import SPARE_CLASSES
from irm.blockmodel.sampler.general.kernels.tables import FIXED_ROWS, Tables, row_width
from irm.compiled.lanes import LANES
from irm.errors import InputError

MAX_BLOCKS = 2**24


def _capacity(counts: Ints) -> Ints:
    return counts + SPARE_CLASSES + 1 + counts // 4


def has_room(layout: Layout, counts: Ints, share: float = 1.0) -> bool:
    """Whether so many classes in each domain need at most a share of the limit."""
    capacity = _capacity(counts)
    used = np.arange(MAX_ARITY) < layout.terms["arity"][:, None]
    blocks = capacity[layout.terms["domain"]].prod(axis=1, dtype=float, where=used).sum()
    labelled = capacity.max() <= np.iinfo(np.uint16).max
    # Each block has room for the most statistics of any. Up to four count as one block.
    weight = max(1.0, layout.terms["statistics"].max(initial=0) / 4)
    return bool(labelled and weight * blocks <= share * MAX_BLOCKS)


def allocate(layout: Layout, state: State) -> tuple[State, Scratch, Tables]:
    """The state's counts come back empty."""
    domains = state.domains
    if not has_room(layout, domains["count"]):
        raise InputError(
            f"The fit needs more than {MAX_BLOCKS:,} blocks ({domains['count'].tolist()} classes). "
            "Use fewer relations, or degree correction, which needs fewer classes."
        )
    capacity = domains["capacity"] = _capacity(domains["count"])
    widest = most_blocks = int(capacity.max())
    columns, rows = np.zeros(len(domains), np.int64), domains["stop_sheet"] - domains["first_sheet"]
    blocks, background_rows = 0, int(rows.max())
    for term in state.terms:
        own = term["domain"][: term["arity"]]
        shape = capacity[own].tolist()
        size, layers = math.prod(shape), term["stop_layer"] - term["first_layer"]
        term["first_block"] = blocks
        term["stride"][: len(own)] = [math.prod(shape[p + 1 :]) for p in range(len(own))]
        blocks += size
        most_blocks = max(most_blocks, size, len(own) * size // min(shape))
        for d, room in zip(own, shape, strict=True):
            columns[d] += size // room
            rows[d] += term["statistics"] * size // room + 1 + layers * (room + 1)
            background_rows += layers * (size // room + 2) + 1
    width = int(state.terms["statistics"].max(initial=SUM + 1))
    state = replace(
        state,
        sizes=np.zeros((len(domains), widest), np.int64),
        mass=np.zeros((layout.slots, widest, 2)),
        stats=np.zeros((blocks, width)),
    )
    journal = 2 * int(columns.max())
    listed = max(2 * layout.most_cells + background_rows, width * int(columns.max())) + 8
    work = Scratch(
        blocks=np.zeros((2, most_blocks), np.uint32),
        gathered=_aligned(2 * width * (most_blocks // LANES + 1) * LANES).reshape(2 * width, -1),
        profile=np.zeros((columns.max(), width)),
        by_term=np.zeros((len(state.terms), width)),
        touched=np.zeros(len(state.terms) + 1, np.int64),
        journal=np.zeros(journal, np.uint32),
        saved=np.zeros((journal, width)),
        marked=np.zeros(blocks, np.uint8),
        saved_mass=np.zeros((layout.slots, 2, 2)),
        members=np.zeros((layout.nodes, 2), np.int64),
        columns=np.zeros(layout.most_cells, np.uint32),
        amounts=np.zeros(layout.most_cells),
        numbers=np.zeros(max(widest, 2 * len(state.sides))),
    )
    tables = Tables(
        parameters=np.zeros((blocks, max(3, width))),  # counts of weights use a third as scratch
        table=_aligned((FIXED_ROWS + int(rows.max())) * row_width(widest)),
        rows=np.zeros(listed, np.uint32),
        coefficients=np.zeros(listed),
        moves=np.zeros((layout.nodes, 2), np.int64),
    )
    return state, work, tables


def _aligned(size: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    spare = np.zeros(size + LANES)
    skip = -spare.ctypes.data % (8 * LANES) // 8
    return spare[skip : skip + size]
