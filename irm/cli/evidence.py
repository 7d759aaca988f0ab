"""irm evidence"""

from typing import Any

import click

from irm.cli import fit_options, options
from irm.cli.input_options import reading


@click.command("evidence", cls=options.GroupedCommand)
@fit_options.data
@fit_options.priors
@click.option("--effort", default=1.0, show_default=True, help="More lowers the standard error.")
@click.option(
    "--method",
    type=click.Choice(["exact", "sequential", "pinning", "annealing"], case_sensitive=False),
    help="[chosen by size]",
)
@reading
@options.seed
@options.workers
@options.as_json
def command(data: tuple[str, ...], as_json: bool, **chosen: Any) -> None:
    """Give the log Bayes factor for classes in DATA, against none."""
    from irm.api.evidence import evidence
    from irm.output import json_text

    result = evidence(list(data), **fit_options.reading_keywords(chosen)).to_dict()
    if as_json:
        click.echo(json_text(result), nl=False)
    else:
        fit_options.show_facts(result.items())
