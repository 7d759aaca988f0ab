"""irm name"""

from pathlib import Path

import click

from irm.cli import fit_options, options


@click.command("name")
@fit_options.folder
@click.argument("names", nargs=-1, metavar="[CLASS=NAME]...")
@click.option("--by", metavar="ATTRIBUTE", help="Name each class after its commonest value.")
@click.option("--level", type=int, metavar="L", help="The level whose classes are meant.")
@click.option("--domain", metavar="NAME", help="Needed if the fit has several.")
@options.overwrite
def command(
    folder: Path,
    names: tuple[str, ...],
    by: str | None,
    level: int | None,
    domain: str | None,
    overwrite: bool,
) -> None:
    """Name classes of the fit in FOLDER, as in 1=plants "2=top predators".

    The tables, the schema and the report are written again with the names. CLASS= removes one.
    """
    from irm.api.blockmodel.run import load

    if not (names or by) or not all("=" in name for name in names):
        raise click.UsageError("Give names as CLASS=NAME, as in 1=plants, or --by ATTRIBUTE.")
    fit = load(folder)
    if by:
        fit = fit.name_classes(by, level=level, domain=domain)
    fit = (
        fit.name_classes(dict(name.split("=", 1) for name in names), level=level, domain=domain)
        if names
        else fit
    )
    folder = folder.parent if folder.is_file() else folder
    fit_options.save_and_show(fit, folder, (folder / "report.html").exists(), overwrite)
