"""irm follow"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, input_options, options


@click.command("follow")
@click.argument("trials")
@options.output
@click.option(
    "--noise",
    metavar="P|infer",
    help="The chance that a test shows the wrong result [none, until a pair's results conflict].",
)
@click.option(
    "--degree-corrected/--no-degree-corrected",
    default=None,
    help="Let objects of one class differ in degree, which is slower [no].",
)
@fit_options.priors
@click.option(
    "--directed/--undirected",
    default=True,
    help="Whether a on b and b on a are different tests [they are].",
)
@click.option("--columns", metavar="A,B", help="The columns of the source and the target.")
@click.option("--value-column", metavar="NAME", help="The column that says whether it lit up.")
@click.option("--back-column", metavar="NAME", help="Whether the same touch lit up the source.")
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="Tell runs apart by this, as by participant."
)
@input_options.encoding
@click.option("--effort", type=float, default=1.0, help="Scales the number of particles [1].")
@options.seed
@options.workers
@options.report
def command(trials: str, output: Path, overwrite: bool, no_report: bool, **chosen: Any) -> None:
    """Predict each trial from the earlier ones, and sort the objects after each.

    TRIALS is a table with the columns source, target and value, in the order of the trials. A
    value is 1, 0, or ? to ask for a prediction only. Each participant is run apart.
    """
    from irm.api.following.result import RESULT_FILES
    from irm.api.following.run import follow
    from irm.output import check_free
    from irm.remarks import remark

    check_free(output, "follow", RESULT_FILES, overwrite, inputs=[trials])
    result = follow(trials, **chosen)
    result.save(output, not no_report, overwrite)
    click.echo(result)
    remark(f"Wrote {output}." if no_report else f"Wrote {output / 'report.html'} and the tables.")
