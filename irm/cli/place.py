"""irm place"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options
from irm.cli.input_options import reading_after_a_fit


@click.command("place")
@fit_options.folder
@click.argument("links", type=click.Path(path_type=Path), required=False)
@click.option("--relation", metavar="NAME", help="The relation, if LINKS has no column for it.")
@click.option("--nodes", type=click.Path(path_type=Path), help="New nodes, and their attributes.")
@click.option("--view", type=click.IntRange(min=1), help="Of several views, whose classes. [1]")
@reading_after_a_fit
@click.option("--seed", type=click.IntRange(min=0), help="[the fit's seed]")
def command(folder: Path, links: Path | None, **chosen: Any) -> None:
    """Place the new nodes of LINKS among the classes of the fit in FOLDER.

    LINKS is read as the fit's data was, unless an option says otherwise. Without it, the
    attributes in --nodes place them.
    """
    from irm.api.blockmodel.run import load
    from irm.output import csv_text

    click.echo(csv_text(load(folder).place(links, **chosen)), nl=False)
