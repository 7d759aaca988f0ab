"""irm compare"""

from pathlib import Path

import click

from irm.cli import fit_options, input_options, options

_WIDEST_TABLE = 12


@click.command("compare")
@fit_options.folder
@click.argument("labels")
@click.option("--column", metavar="NAME", help="The column of LABELS to use.")
@click.option("--domain", metavar="NAME", help="[the one that LABELS covers best]")
@options.as_json
@input_options.encoding
def command(
    folder: Path, labels: str, column: str | None, domain: str | None, as_json: bool
) -> None:
    """Compare the classes in FOLDER with known LABELS: a file, or a data set's name."""
    from irm import InputError, datasets
    from irm.api.blockmodel.run import load
    from irm.output import json_text

    fit = load(folder)
    named = not Path(labels).is_file() and labels.lower() in datasets.names()
    known = datasets.load(labels).labels if named else labels
    if known is None:
        raise InputError(f"The data set {labels} has no labels.")
    scores = fit.compare(known, domain, column)
    if as_json:
        click.echo(json_text(scores), nl=False)
        return
    fit_options.show_facts(scores.items())
    if scores["labels"] <= _WIDEST_TABLE:
        click.echo(f"\n{fit.crosstab(known, domain, column).to_string(max_rows=40)}")
