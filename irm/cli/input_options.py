"""The options that say how input is read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irm.cli.options import group, together
from irm.relations.cell_types import CELL_TYPES

if TYPE_CHECKING:
    from irm.relations.data import RelationalData

_OPTIONS = {
    "directed": click.option(
        "--directed/--undirected", default=None, help="Whether links have a direction [as read]."
    ),
    "nodes": click.option(
        "--nodes",
        type=click.Path(path_type=Path),
        metavar="FILE",
        multiple=True,
        help="All nodes, those without links too. Once, or once for each network.",
    ),
    "unlisted": click.option(
        "--unlisted",
        type=click.Choice(["zero", "missing"], case_sensitive=False),
        help="Whether unlisted pairs and blank cells are non-links or unobserved.",
    ),
    "likelihood": click.option(
        "--likelihood",
        type=click.Choice(list(CELL_TYPES), case_sensitive=False),
        help="Links, counts, real values, categories or ratings [links; words are categories].",
    ),
    "categories": click.option(
        "--categories", metavar="A,B", help="All the categories; for ratings, from the lowest."
    ),
    "threshold": click.option(
        "--threshold", type=float, metavar="T", help="Values above T are links."
    ),
    "cluster_relations": click.option(
        "--cluster-relations", is_flag=True, help="Sort the relations into classes too."
    ),
    "pool_relations": click.option(
        "--pool-relations", is_flag=True, help="Make one network of all kinds of link."
    ),
    "layout": click.option(
        "--layout",
        type=click.Choice(["list", "matrix", "adjacency"], case_sensitive=False),
        help="What a table is, if that is unclear.",
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether a table's first row names its columns."
    ),
    "two_mode": click.option(
        "--two-mode/--one-mode", default=None, help="Whether links join two sorts of thing."
    ),
    "columns": click.option(
        "--columns", metavar="A,B", help="A list's columns of nodes, by name or number."
    ),
    "value_column": click.option(
        "--value-column", metavar="NAME", help="A list's column of values, or 'none'."
    ),
    "relation_column": click.option(
        "--relation-column", metavar="NAME", help="A list's column of kinds of link."
    ),
    "missing": click.option(
        "--missing", metavar="MARK", multiple=True, help="A mark for unobserved, or 'none'."
    ),
    "zero": click.option("--zero", metavar="MARK", multiple=True, help="A mark for no link."),
    "decimal": click.option(
        "--decimal",
        type=click.Choice(["point", "comma"], case_sensitive=False),
        help="The decimal mark, if that is unclear.",
    ),
}
_FIXED_BY_A_FIT = (
    "directed",
    "nodes",
    "likelihood",
    "categories",
    "cluster_relations",
    "pool_relations",
    "two_mode",
)


def _set_encoding(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        from irm.tables.encoding import encoded_as

        context.with_resource(encoded_as(name))


encoding = click.option(
    "--encoding",
    metavar="NAME",
    callback=_set_encoding,
    expose_value=False,
    help="Of text that is not Unicode [guessed].",
)
_MEANING = (*_FIXED_BY_A_FIT, "unlisted", "threshold")
reading = together(
    group("What the data means", *(_OPTIONS[name] for name in _OPTIONS if name in _MEANING)),
    group(
        "How a table is laid out",
        *(_OPTIONS[name] for name in _OPTIONS if name not in _MEANING),
        encoding,
    ),
)
reading_after_a_fit = together(
    *(option for name, option in _OPTIONS.items() if name not in _FIXED_BY_A_FIT), encoding
)


def read_input(paths: str | Sequence[str | Path], options: dict[str, Any]) -> "RelationalData":
    """Read the networks, taking the `reading` options out of `options`, and say how."""
    from irm.api.read import read
    from irm.remarks import remark

    chosen = {name: options.pop(name) for name in _OPTIONS if name in options}
    chosen["nodes"] = list(chosen.get("nodes") or ()) or None
    data = read(paths, **chosen)
    remark(data.description)
    return data
