"""What has been decided about a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ListPlan:
    """A row is a link."""

    header: bool
    nodes: tuple[int, ...]
    domains: tuple[str, ...]
    value: int | None = None
    relation: int | None = None
    #: The column that says whether each row is directed.
    direction: int | None = None


@dataclass(frozen=True)
class MatrixPlan:
    """A cell is a link."""

    header: bool
    #: The column of row names.
    names: int | None
    cells: tuple[int, ...]


@dataclass(frozen=True)
class AdjacencyPlan:
    """A row is a node and those that it names."""

    header: bool
    owner: int
    #: The columns of each relation.
    named: dict[str, tuple[int, ...]]
    domains: tuple[str, ...] = ()
    #: The codes that stand where nobody is named.
    gaps: tuple[int, ...] = ()


Plan = ListPlan | MatrixPlan | AdjacencyPlan
