"""irm compare"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, input_options, options

_WIDEST_TABLE = 12


@click.command("compare")
@fit_options.folder
@click.argument("labels", required=False)
@click.option("--column", metavar="NAME", help="The column or attribute of LABELS to use.")
@click.option("--domain", metavar="NAME", help="[the one that LABELS covers best]")
@click.option("--level", type=int, default=1, metavar="L", help="Compare this level's classes [1].")
@click.option("--classes", type=int, metavar="K", help="First join the classes into K.")
@options.as_json
@input_options.encoding
def command(
    folder: Path,
    labels: str | None,
    column: str | None,
    domain: str | None,
    level: int,
    classes: int | None,
    as_json: bool,
) -> None:
    """Compare the classes in FOLDER with known LABELS.

    LABELS is a file, an attribute of the fit's nodes, another fit's folder or a data set's name.
    """
    from irm import InputError, datasets
    from irm.api.blockmodel.run import load
    from irm.output import json_text

    fit = load(folder)
    fit = fit if classes is None else fit.coarsen(classes, domain=domain)
    known: Any = labels
    attributes = {name for table in fit.data.attributes.values() for name in table}
    if labels and labels not in attributes and not Path(labels).is_file():
        if labels.lower() in datasets.names() and not Path(labels, "fit.npz").exists():
            known = datasets.load(labels).labels
            if known is None:
                raise InputError(f"The data set {labels} has no labels.")
        elif Path(labels).is_dir():
            known = load(labels)
            known = known if classes is None else known.coarsen(classes, domain=domain)
    scores = fit.compare(known, domain, column, level=level)
    if as_json:
        click.echo(json_text(scores), nl=False)
        return
    fit_options.show_facts(scores.items())
    if scores["labels"] <= _WIDEST_TABLE:
        table = fit.crosstab(known, domain, column, level=level)
        click.echo(f"\n{table.to_string(max_rows=40)}")
    if scores["classes"] > 2 * scores["labels"]:
        click.echo(
            "\nPurity rises with the number of classes, whatever they are. "
            f"--classes {scores['labels']} compares as many classes as there are labels."
        )
