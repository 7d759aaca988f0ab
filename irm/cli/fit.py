"""irm fit"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fitting, options
from irm.cli.reading import reading


@click.command("fit")
@fitting.data
@options.output
@click.option("--degree-corrected", is_flag=True, help="Let nodes of one class differ in degree.")
@fitting.priors
@reading
@options.seed
@options.chains
@options.length
@options.workers
@fitting.checkpoints
@options.report
def command(data: tuple[str, ...], output: Path, no_report: bool, **chosen: Any) -> None:
    """Find the classes in DATA, and the class graph between them.

    DATA is a file, a manifest, a data set's name, or several networks that share their classes.
    """
    from irm.api.fitting import fit

    result = fit(list(data), checkpoint=output, **fitting.reading_keywords(chosen))
    fitting.save_and_show(result, output, not no_report)
