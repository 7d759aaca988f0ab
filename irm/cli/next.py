"""irm next"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from irm.cli import fit_options, input_options, options

if TYPE_CHECKING:
    import pandas as pd


@click.command("next")
@fit_options.folder
@click.option(
    "--top", type=click.IntRange(min=0), default=100, show_default=True, help="0 prints all."
)
@click.option(
    "--pairs", type=click.Path(path_type=Path), metavar="FILE", help="For a fit: rank only these."
)
@click.option("--relation", metavar="NAME", help="For a fit: rank only this relation's pairs.")
@options.as_json
@input_options.encoding
def command(
    folder: Path, top: int, pairs: Path | None, relation: str | None, as_json: bool
) -> None:
    """Rank the tests to make next by their expected information, in bits.

    FOLDER holds a fit, whose untested pairs are ranked.
    """
    from irm.output import csv_text, json_text
    from irm.remarks import remark

    tests = _ranked(folder, pairs, relation)
    shown = tests.head(top or len(tests))
    if len(shown) < len(tests):
        remark(f"The best {len(shown):,} of {len(tests):,} tests; --top 0 prints all.")
    click.echo(json_text(shown.to_dict("records")) if as_json else csv_text(shown), nl=False)


def _ranked(folder: Path, pairs: Path | None, relation: str | None) -> "pd.DataFrame":
    """By the kind of result in the folder: a row for each test, with `bits`, the best first."""
    from irm.api.blockmodel.run import load

    return load(folder).next_tests(pairs, relation)
