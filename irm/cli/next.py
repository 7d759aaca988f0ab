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
    "--pairs", type=click.Path(path_type=Path), metavar="FILE", help="Rank only these pairs."
)
@click.option("--relation", metavar="NAME", help="For a fit: rank only this relation's pairs.")
@click.option(
    "--variable", multiple=True, metavar="NAME", help="For a learned network: set only these."
)
@fit_options.new
@options.as_json
@input_options.encoding
def command(
    folder: Path,
    top: int,
    pairs: Path | None,
    relation: str | None,
    variable: tuple[str, ...],
    new: tuple[str, ...],
    as_json: bool,
) -> None:
    """Rank the tests to make next by their expected information, in bits.

    FOLDER holds a fit or a followed experiment, whose untested pairs are ranked, or a learned
    network, for which interventions are.
    """
    from irm.api.following.forecasts import Forecasts
    from irm.output import csv_text, json_text
    from irm.remarks import remark

    if Forecasts.are_in(folder):
        forecasts = Forecasts.load(folder)
        tests = forecasts.ranked(pairs, new)
        shown = forecasts.best(tests, top)
    else:
        tests = _ranked(folder, pairs, relation, variable)
        shown = tests.head(top or len(tests))
    if len(shown) < len(tests):
        remark(f"The best {len(shown):,} of {len(tests):,} tests; --top 0 prints all.")
    click.echo(json_text(shown.to_dict("records")) if as_json else csv_text(shown), nl=False)


def _ranked(
    folder: Path, pairs: Path | None, relation: str | None, variables: tuple[str, ...]
) -> "pd.DataFrame":
    """By the kind of result in the folder: a row for each test, with `bits`, the best first."""
    from irm.api.blockmodel.run import load
    from irm.api.saved import is_learned
    from irm.api.structure.saved import load_system
    from irm.errors import InputError
    from irm.remarks import remark

    learned = is_learned(folder)
    if (pairs or relation) if learned else variables:
        raise InputError("--pairs and --relation are for a fit; --variable is for a network.")
    if not learned:
        return load(folder).next_tests(pairs, relation)
    tests = load_system(folder).next_tests(variables or None)
    remark(f"A row in which nothing is set tells {tests.attrs['passive_bits']:.3g} bits.")
    return tests
