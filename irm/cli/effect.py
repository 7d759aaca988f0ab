"""irm effect"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, options


@click.command("effect")
@fit_options.folder
@click.option("--do", multiple=True, required=True, metavar="X=V", help="Set this. Repeatable.")
@click.option("--versus", multiple=True, metavar="X=W", help="Rather than this [than nothing].")
@click.option(
    "--on",
    required=True,
    metavar="Y[=STATE]",
    help="The outcome: its mean, or a state's chance.",
)
@click.option(
    "--among",
    multiple=True,
    metavar="Z=V",
    help="Only for these rows: also Z>V or Z!=V. Repeatable.",
)
@click.option("--level", default=0.95, show_default=True, help="Of the interval.")
@click.option("--draws", default=1000, show_default=True, help="Graphs to average over.")
@click.option("--seed", type=click.IntRange(min=0), help="For the choice among them [the run's].")
@options.as_json
def command(folder: Path, as_json: bool, **question: Any) -> None:
    """Estimate what an intervention would change, from the network learned in FOLDER."""
    from irm.api.structure.saved import load_system
    from irm.output import json_text
    from irm.remarks import remark

    effect = load_system(folder).effect(**question)
    click.echo(json_text(effect.to_dict()) if as_json else f"{effect}\n", nl=False)
    remark("This assumes that no common cause of two variables is missing from the table.")
