"""irm coarsen"""

from pathlib import Path

import click

from irm.cli import fit_options, options


@click.command("coarsen")
@fit_options.folder
@click.option("--classes", type=int, metavar="K", help="From 1 to the fit's own number.")
@click.option("--level", type=int, metavar="L", help="Instead, the classes of this level.")
@click.option("--domain", metavar="NAME", help="Join only this domain's classes [every domain's].")
@options.output
@options.report
def command(
    folder: Path,
    classes: int | None,
    level: int | None,
    domain: str | None,
    output: Path,
    overwrite: bool,
    no_report: bool,
) -> None:
    """Join the classes of the fit in FOLDER into fewer, and write them as a full result."""
    from irm.api.blockmodel.files import RESULT_FILES
    from irm.api.blockmodel.run import load
    from irm.output import check_free

    if (classes is None) == (level is None):
        raise click.UsageError("Give either --classes or --level.")
    coarse = load(folder).coarsen(classes, level=level, domain=domain)
    check_free(output, "coarsen", RESULT_FILES, overwrite)
    fit_options.save_and_show(coarse, output, not no_report, overwrite)
