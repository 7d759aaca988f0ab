"""Whether links have a direction, and when that has to be asked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.relations.data import RelationalData
from irm.relations.listing import Listing, natural_order
from irm.relations.options import Reading
from irm.relations.readers.cells import Cells, coverage
from irm.tables.questions import Question

Evidence = Literal["directed", "undirected", "mixed", "symmetric", "one way", "none"]

#: Links follow an order if this share of them does, with a sign test below this p-value.
_REGULAR_SHARE, _CHANCE = 0.9, 0.001
_SAMPLED_ROWS, _TOP_ROWS = 2_000, 200_000


@dataclass(frozen=True)
class Direction:
    directed: bool
    note: str = ""
    #: The reason to ask the user, if the direction is unclear.
    doubt: str = ""


def direction_of(networks: list[tuple[Listing, Cells]], reading: Reading) -> Direction:
    """One decision for all the networks of a relation."""
    if not networks[0][0].one_mode:
        return Direction(True)
    if reading.directed is not None:
        return Direction(bool(reading.directed), "directed" if reading.directed else "undirected")
    found = {_evidence(listing, cells, reading) for listing, cells in networks} - {"none"}
    if found & {"directed", "mixed"} or not found:
        return Direction(True, "directed")
    if "undirected" in found:
        return Direction(False, "undirected")
    if found == {"symmetric"}:
        return Direction(False, "undirected, as no pair differs by direction")
    listings = [listing for listing, _ in networks]
    if len(found) > 1 or any(listing.oriented for listing in listings):
        return Direction(True, "directed")
    if order := _order_followed(listings):
        doubt = f"no pair is linked both ways, and the links follow the order of the {order}"
        note = f"direction OPEN: {doubt}; add --directed or --undirected"
        return Direction(True, note, f"{listings[0].source}: {doubt}")
    if any(listing.zeros_stated for listing in listings):
        return Direction(True, "directed")
    note = "taken as DIRECTED, though no pair is linked both ways: add --undirected if it is not"
    return Direction(True, note)


def check_settled(data: RelationalData) -> None:
    if data.open_direction:
        raise Question(
            f"{data.open_direction}, as when an undirected network is saved. "
            "Read as directed, that order alone would make classes.",
            ("the links have no direction", {"directed": False}),
            ("each link runs from its first node to its second", {"directed": True}),
        )


def _evidence(listing: Listing, cells: Cells, reading: Reading) -> Evidence:
    if listing.directed is not None:
        return "directed" if listing.directed else "undirected"
    zeros_matter = "missing" in (listing.unlisted, reading.unlisted) or not reading.holds.links
    has_zeros = cells.values is not None and bool((cells.values == 0).any())
    if (has_zeros or zeros_matter) and not listing.is_matrix:
        enough = 0.8 if len(cells.keys) > 20 else 1
        if not cells.has_reciprocated_pair() and coverage(listing, cells, False) >= enough:
            return "symmetric" if len(cells.keys) > 1 else "one way"  # it fills one triangle
        zeros_matter |= not reading.unlisted and coverage(listing, cells, True) > 0.5
    compared = cells if zeros_matter else cells.without_zeros()
    if not compared.flips().any():
        return "none"
    if compared.is_symmetric():
        return "symmetric"
    if cells.shape[0] > 1:  # a pair also runs both ways if it does so in two relations
        cells = replace(cells, keys=np.unique(cells.keys % math.prod(cells.shape[1:])), values=None)
    return "mixed" if cells.has_reciprocated_pair() else "one way"


def _order_followed(listings: list[Listing]) -> str:
    from scipy.special import bdtr

    tallies: dict[tuple[str, int], NDArray[np.intp]] = {}
    for listing in listings:
        for number, (name, ranks) in enumerate(_ranks(listing)):
            forward = ranks[:, 0] < ranks[:, 1]
            tally = np.bincount(forward[ranks[:, 0] != ranks[:, 1]], minlength=2)
            tallies[name, number] = tallies.get((name, number), 0) + tally
    for (name, _), tally in tallies.items():
        links, against = int(tally.sum()), int(tally.min())
        if links - against >= _REGULAR_SHARE * links and 2 * bdtr(against, links, 0.5) < _CHANCE:
            return name
    return ""


def _ranks(listing: Listing) -> Iterator[tuple[str, NDArray[Any]]]:
    """For each order that a program may have saved the nodes in, the ranks of links' ends."""
    sample = listing.cells[:: 1 + len(listing.cells) // _SAMPLED_ROWS, :2]
    used, ends = np.unique(sample, return_inverse=True)
    names = listing.nodes[listing.domains[0]][used]
    folded = np.array([name.casefold() for name in names], object)
    if not listing.is_matrix:
        for order in (natural_order(names), np.argsort(names), np.argsort(folded)):
            yield "names", np.argsort(order)[ends.reshape(-1, 2)]
    yield "nodes", sample
    if listing.is_matrix:
        return
    top = listing.cells[:_TOP_ROWS, :2]
    for column in top.T:
        # A node that never stands in this column has no place in its order.
        ranks = pd.Index(pd.unique(column)).get_indexer(top.ravel()).reshape(-1, 2)
        yield "rows", ranks[(ranks >= 0).all(axis=1)]
    ranks = pd.factorize(top.ravel())[0].reshape(-1, 2)
    # A link that brings in a node gives that node its rank, and so proves nothing.
    latest = ranks.max(axis=1, initial=0)
    yield "rows", ranks[1:][latest[1:] <= np.maximum.accumulate(latest)[:-1]]
