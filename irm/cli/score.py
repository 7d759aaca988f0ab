"""irm score"""

from typing import Any

import click

from irm.cli import fit_options, options
from irm.cli.input_options import reading


@click.command("score")
@fit_options.data
@click.option("--degree-corrected/--plain", default=None, help="Score one model [both].")
@click.option("--fraction", default=0.1, show_default=True, help="Share of cells hidden in a fold.")
@click.option("--folds", type=click.IntRange(1, 1000), default=1, show_default=True)
@fit_options.priors
@reading
@options.seed
@options.chains
@options.length
@options.workers
@options.as_json
def command(data: tuple[str, ...], as_json: bool, **chosen: Any) -> None:
    """Score each model on hidden cells of DATA, by log loss and AUC."""
    from irm.api.blockmodel.heldout import score
    from irm.output import json_text

    table = score(list(data), **fit_options.reading_keywords(chosen))
    if as_json:
        click.echo(json_text(table.to_dict("records")), nl=False)
        return
    click.echo(table.round({"classes": 1}).to_string(index=False, float_format="{:.4g}".format))
    losses = table.groupby("model")["log_loss"].mean()
    if len(losses) > 1:
        margin = 1 - losses.min() / losses.max()
        click.echo(f"\nThe {losses.idxmin()} model predicts better: {margin:.1%} lower log loss.")
