"""KONECT's `out.*` files: two comments that describe the network, then node, node, weight, time."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.listing import NODE, Listing, numbered_names
from irm.relations.options import Reading
from irm.relations.readers.table.data import listing_by_plan
from irm.relations.readers.table.plan import ListPlan
from irm.relations.readers.table.roles import chosen_column
from irm.tables.delimited import split_records
from irm.tables.encoding import as_utf8
from irm.tables.grid import BLANK, Grid, vocabulary
from irm.tables.margins import lay_out

_VALUE, _TIME = 2, 3


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    grid = lay_out(
        split_records(as_utf8(content, source).replace(b"\t", b" "), source), source, False
    )
    structure, weights = [*re.findall(r"\w+", grid.comments[0].lower()), ""][:2]
    if grid.width < 2:
        raise InputError(f"{source}: a link needs two nodes.")
    if grid.width > _VALUE and not grid.codes[:, _VALUE].all():
        codes, texts = vocabulary([*grid.texts, "1"])
        grid.codes[grid.codes[:, _VALUE] == BLANK, _VALUE] = codes[-1]  # a weight may be left out
        grid = replace(grid, texts=texts)
    value: int | None = _VALUE if grid.width > _VALUE else None
    if weights == "dynamic" and value:
        grid = _final_state(grid, structure == "sym")
    if reading.value_column:
        value = None if reading.without_values else chosen_column(grid, False, reading.value_column)
    two_mode = structure == "bip" if reading.separate_modes is None else reading.separate_modes
    plan = ListPlan(False, (0, 1), ("row", "column") if two_mode else (NODE, NODE), value)
    listing = listing_by_plan(grid, plan, replace(reading, missing=reading.missing or ("none",)))
    listing = replace(listing, form="KONECT", directed={"sym": False, "asym": True}.get(structure))
    if weights == "dynamic":
        listing = replace(listing, unlisted=reading.unlisted or "zero")
    counts = re.fullmatch(r"%\s*\d+\s+(\d{1,18})(?:\s+(\d{1,18}))?\s*", "".join(grid.comments[1:2]))
    return (
        _with_all_nodes(listing, int(counts[1]), int(counts[2] or counts[1])) if counts else listing
    )


def _final_state(grid: Grid, undirected: bool) -> Grid:
    """Each pair's last event. A removal becomes a 0, so that its nodes stay."""
    if grid.width > _TIME:
        grid = grid.rows(np.argsort(grid.columns([_TIME]).numbers()[:, 0], kind="stable"))
    pairs = np.sort(grid.codes[:, :2], axis=1) if undirected else grid.codes[:, :2]
    last = ~pd.DataFrame(pairs).duplicated(keep="last").to_numpy()
    grid = grid.rows(last)
    codes, texts = vocabulary([*grid.texts, "0"])
    grid.codes[grid.columns([_VALUE]).numbers()[:, 0] < 0, _VALUE] = codes[-1]
    return replace(grid, texts=texts).noting("links that were removed again are left out")


def _with_all_nodes(listing: Listing, *counts: int) -> Listing:
    """Nodes are numbered from 1 up to the count, whether or not they have links."""
    nodes, cells = dict(listing.nodes), listing.cells.copy()
    for position, (domain, count) in enumerate(zip(listing.domains, counts, strict=True)):
        everyone = numbered_names(max(counts) if listing.one_mode else count, listing.source, 1)
        numbers = pd.Index(everyone, dtype=object).get_indexer(listing.nodes[domain])
        if (numbers < 0).any():
            return listing
        nodes[domain], cells[:, position] = everyone, numbers[cells[:, position]]
    return replace(listing, nodes=nodes, cells=cells)
