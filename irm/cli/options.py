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


seed = click.option(
    "--seed", type=click.IntRange(min=0), help="Fixes the result. A fresh one is recorded if none."
)
workers = together(
    click.option("--jobs", type=click.IntRange(min=1), help="Worker threads [one per core]."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster."),
)
chains = click.option("--chains", type=click.IntRange(min=1), default=4, show_default=True)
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
