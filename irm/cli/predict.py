"""irm predict"""

from pathlib import Path

import click

from irm.cli import fit_options, input_options


@click.command("predict")
@fit_options.folder
@click.argument("pairs", type=click.Path(path_type=Path))
@click.option("--relation", metavar="NAME", help="The relation, if PAIRS has no column for it.")
@fit_options.new
@click.option("--nodes", type=click.Path(path_type=Path), help="New nodes' attributes.")
@input_options.encoding
def command(
    folder: Path, pairs: Path, relation: str | None, new: tuple[str, ...], nodes: Path | None
) -> None:
    """Print the rows of PAIRS with their link probabilities under the fit in FOLDER.

    A node that the fit has not seen is predicted as a new one of unknown class.
    """
    from irm.api.blockmodel.run import load
    from irm.output import csv_text

    click.echo(csv_text(load(folder).predict(pairs, relation, new, nodes=nodes)), nl=False)
