"""Links gathered line by line, as Pajek and UCINET files give them."""

from dataclasses import dataclass, field, replace

import numpy as np

from irm.relations.listing import Listing, Names, name_array, number_names
from irm.relations.options import Reading


@dataclass
class ListedLinks:
    source: str
    form: str
    #: Two node numbers, the value, the relation and the line.
    rows: list[tuple[int, int, float, str, int]] = field(default_factory=list)

    def listing(
        self,
        domains: tuple[str, str],
        nodes: dict[str, Names],
        relations: list[str],
        reading: Reading,
    ) -> Listing:
        """`relations` are those declared, which may have no links."""
        sources, targets, values, kinds, lines = list(zip(*self.rows, strict=True)) or [()] * 5
        listing = Listing(
            self.source,
            self.form,
            domains,
            nodes,
            np.array([sources, targets], np.int32).T,
            None if reading.without_values else np.array(values, np.float64),
            locate=lambda row: f"{self.source}, line {lines[row]}",
        )
        if len({*relations, *kinds}) < 2:
            return listing
        names, codes = number_names(["kind"], [name_array([*kinds, *relations])])
        return replace(listing, kinds=codes[: len(kinds), 0], kind_names=tuple(names["kind"]))
