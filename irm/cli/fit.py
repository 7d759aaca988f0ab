"""irm fit"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, options
from irm.cli.input_options import reading


@click.command("fit", cls=fit_options.SortingCommand)
@fit_options.data
@options.output
@options.report
@options.group(
    "The model",
    click.option(
        "--degree-corrected/--no-degree-corrected",
        default=None,
        help="Let nodes of one class differ in degree [the data decides].",
    ),
    fit_options.sorting,
    fit_options.robust,
    fit_options.priors,
)
@reading
@fit_options.sampling
def command(data: tuple[str, ...], output: Path, no_report: bool, **chosen: Any) -> None:
    """Find the classes in DATA, and the class graph between them.

    DATA is a file, a manifest, a data set's name, or several networks that share their classes.
    """
    from irm.api.blockmodel.files import check_names_stay
    from irm.api.blockmodel.run import fit

    if not chosen["overwrite"]:
        check_names_stay(output)
    result = fit(list(data), checkpoint=output, **fit_options.reading_keywords(chosen))
    fit_options.save_and_show(result, output, not no_report, chosen["overwrite"])
