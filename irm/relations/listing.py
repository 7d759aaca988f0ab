"""What every reader yields: one network's cells as its source gives them, not yet checked."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools, Floats
from irm.errors import InputError
from irm.relations.data import Unlisted

NODE, LINK, RELATION = "node", "link", "relation"
MAX_NODES = 10_000_000
MAX_RELATIONS = 10_000

Names = NDArray[np.object_]
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, eq=False)
class Listing:
    source: str
    #: Such as "edge list".
    form: str
    domains: tuple[str, ...]
    #: By domain, the unique names that `cells` index, isolated nodes included.
    nodes: dict[str, Names]
    cells: NDArray[np.int32]
    #: NaN is unobserved. None when the source gives no values.
    values: Floats | None = None
    #: If the source has words for values, each value is a place among these from 1, or 0 for none.
    words: tuple[str, ...] = ()
    #: The order that the source declares for its words, if any.
    scale: tuple[str, ...] = ()
    #: What the source calls its values.
    value_title: str = ""
    #: Each cell's relation, as an index into `kind_names`.
    kinds: NDArray[np.int32] | None = None
    kind_names: tuple[str, ...] = ()
    #: What the source itself states.
    directed: bool | None = None
    unlisted: Unlisted | None = None
    #: Whether the two ends have different roles, as `cause` and `effect` have.
    oriented: bool = False
    #: Whether the source says that the values are probabilities.
    probabilities: bool = False
    #: Unused columns that may tell a pair's rows apart.
    spare: tuple[str, ...] = ()
    #: A table's width and layout, as `Reading.earlier` takes them.
    shape: dict[str, Any] = field(default_factory=dict)
    #: A matrix says nothing of nodes that it lacks; a list implies that they have no links.
    is_matrix: bool = False
    #: Whether unlisted cells stood in the source as zeros.
    zeros_stated: bool = False
    #: Whether the names are only row numbers.
    numbered: bool = False
    locate: Callable[[int], str] | None = None
    notes: tuple[str, ...] = ()
    #: By domain, each indexed by name. Where two disagree, the earlier counts.
    ids: tuple[tuple[str, pd.Series], ...] = ()
    attributes: tuple[tuple[str, pd.DataFrame], ...] = ()
    #: As in `RelationalData`.
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def one_mode(self) -> bool:
        return len(self.domains) > 1 and self.domains[0] == self.domains[1]

    def where(self, row: int) -> str:
        return self.locate(row) if self.locate else self.source

    def cell_text(self, row: int) -> str:
        pairs = zip(self.domains, self.cells[row], strict=True)
        return "(" + ", ".join(self.nodes[domain][node] for domain, node in pairs) + ")"

    def noting(self, *notes: str) -> "Listing":
        return replace(self, notes=(*self.notes, *notes))

    def take(self, rows: NDArray[np.intp]) -> "Listing":
        return replace(
            self,
            cells=self.cells[rows],
            values=None if self.values is None else self.values[rows],
            kinds=None if self.kinds is None else self.kinds[rows],
            locate=lambda row: self.where(rows[row]),
        )

    def mirrored(self, which: Bools | bool = True) -> "Listing":
        """Directed, with the undirected rows `which` listed both ways."""
        rows = np.flatnonzero(which & (self.cells[:, 0] != self.cells[:, 1]))
        both = self.take(np.concatenate([np.arange(len(self.cells)), rows]))
        both.cells[len(self.cells) :, :2] = self.cells[rows, 1::-1]
        return replace(both, directed=True)

    def with_directions(self, undirected: Bools) -> "Listing":
        """For a source that states each row's direction."""
        if undirected.all():
            return replace(self, directed=False) if len(undirected) else self
        return self.mirrored(undirected)

    def in_domains(self, domains: tuple[str, ...]) -> "Listing":
        """The same cells, with the positions given to other domains."""
        if len(domains) != len(self.domains):
            raise InputError(
                f"{self.source} was read as a {self.form} with {len(self.domains)} positions, "
                f"but its domains are {', '.join(domains)}."
            )
        renamed = dict.fromkeys(zip(self.domains, domains, strict=True))
        moved = replace(
            self,
            domains=domains,
            ids=tuple((b, x) for d, x in self.ids for a, b in renamed if a == d),
            attributes=tuple((b, x) for d, x in self.attributes for a, b in renamed if a == d),
        )
        if len(renamed) == len(set(domains)) == len(self.nodes):
            return replace(moved, nodes={b: self.nodes[a] for a, b in renamed})
        columns = [self.nodes[old][self.cells[:, p]] for p, old in enumerate(self.domains)]
        nodes, cells = number_names(domains, columns)
        return replace(moved, nodes=nodes, cells=cells)


def name_array(names: Iterable[str]) -> Names:
    return np.array(list(names), dtype=object)


def numbered_names(count: int, source: str, first: int = 0) -> Names:
    check_node_count(count, source)
    return name_array(map(str, range(first, first + count)))


def check_node_count(count: int, source: str) -> None:
    if count > MAX_NODES:
        raise InputError(f"{source} has {count:,} nodes; the limit is {MAX_NODES:,} in a domain.")


def natural_order(names: Names) -> NDArray[np.intp]:
    """The order in which n2 comes before n10. It does not depend on the order of the rows."""
    stem = names[0].rstrip("0123456789") if len(names) else ""
    tails = [name.removeprefix(stem) for name in names if name.startswith(stem)]
    if len(tails) == len(names) and all(tail.isdecimal() and len(tail) < 13 for tail in tails):
        numbers = np.fromiter(map(int, tails), np.int64, len(tails))
        order = np.argsort(numbers)
        if np.diff(numbers[order]).all():
            return order
    keys = [f"{_DIGITS.sub(_padded, name)}\0{name}" for name in names]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(12)


def number_codes(
    domains: Sequence[str], codes: NDArray[Any], texts: Names
) -> tuple[dict[str, Names], NDArray[np.int32]]:
    """Each domain's names and the cells, from one column of codes into `texts` per position."""
    nodes = {}
    cells = np.empty(codes.shape, np.int32)
    for domain in dict.fromkeys(domains):
        positions = [position for position, name in enumerate(domains) if name == domain]
        occurs = np.zeros(len(texts), bool)
        for position in positions:
            occurs[codes[:, position]] = True
        used = np.flatnonzero(occurs)
        used = used[natural_order(texts[used])]
        number = np.zeros(len(texts), np.int32)
        number[used] = np.arange(len(used))
        nodes[domain] = texts[used]
        for position in positions:
            cells[:, position] = number[codes[:, position]]
    return nodes, cells


def number_names(
    domains: Sequence[str], columns: Sequence[Names]
) -> tuple[dict[str, Names], NDArray[np.int32]]:
    codes, texts = pd.factorize(np.concatenate(columns))
    return number_codes(domains, codes.reshape(len(columns), -1).T, texts)


def first_repeat(names: Sequence[str] | Names) -> int | None:
    repeated = pd.Index(names, dtype=object).duplicated()
    return int(repeated.argmax()) if repeated.any() else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ", ".join(map(repr, names[:limit])) + (", ..." if len(names) > limit else "")
