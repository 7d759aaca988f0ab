"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def group(title: str, *options: Decorator) -> Decorator:
    """Options that a `GroupedCommand` lists under one heading."""

    def decorate(function: Any) -> Any:
        earlier = len(getattr(function, "__click_params__", ()))
        function = together(*options)(function)
        for option in function.__click_params__[earlier:]:
            option.heading = title
        return function

    return decorate


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "heading", "Options"), []).append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


seed = click.option(
    "--seed", type=click.IntRange(min=0), help="Fixes the result. A fresh one is recorded if none."
)
workers = together(
    click.option("--jobs", type=click.IntRange(min=1), help="Worker threads [one per core]."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster."),
)
chains = click.option(
    "--chains", type=click.IntRange(min=1), default=4, help="Independent Markov chains [4]."
)
length = together(
    click.option("--draws", type=click.IntRange(min=1), help="Exactly so many draws per chain."),
    click.option(
        "--max-sweeps", type=click.IntRange(min=1), help="Stop unconverged chains after so many."
    ),
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace even files that are edited, or not this command's."
)
output = together(
    click.option(
        "-o",
        "--output",
        type=click.Path(file_okay=False, path_type=Path),
        required=True,
        help="Folder for the results.",
    ),
    overwrite,
)
report = click.option("--no-report", is_flag=True, help="Do not write report.html.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
