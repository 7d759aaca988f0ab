"""irm score"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from irm.cli import fit_options, options
from irm.cli.input_options import reading
from irm.errors import InputError


@click.command("score", cls=fit_options.SortingCommand)
@fit_options.data
@click.option(
    "--degree-corrected/--no-degree-corrected",
    " /--plain",
    default=None,
    help="Score one model [both].",
)
@click.option("--fraction", default=0.1, show_default=True, help="Share of cells hidden in a fold.")
@click.option("--folds", type=click.IntRange(1, 1000), default=1, show_default=True)
@fit_options.sorting
@fit_options.robust
@fit_options.priors
@reading
@options.seed
@options.chains
@options.length
@options.workers
@options.as_json
def command(data: tuple[str, ...], as_json: bool, **chosen: Any) -> None:
    """Score each model on hidden cells of DATA, by log loss, AUC and AUPRC.

    DATA may be the folder of a fit. Given the folder of a learned network and a table, it scores
    that table's rows instead.
    """
    from irm.api.saved import is_learned
    from irm.output import json_text

    if Path(data[0]).is_dir() and is_learned(data[0]):
        _score_rows(data, as_json, chosen)
        return
    if len(data) > 1 and Path(data[0], "fit.npz").is_file():
        raise InputError(
            f"A fit is scored on its own data: irm score {data[0]}. For other cells, use "
            f"irm predict {data[0]} TABLE."
        )
    from irm.api.blockmodel.heldout import score

    table = score(list(data), **fit_options.reading_keywords(chosen))
    if as_json:
        click.echo(json_text(table.to_dict("records")), nl=False)
        return
    marks = {"default": "*", "fitted": "+"}
    shown = table.drop(columns=list(marks), errors="ignore").round({"classes": 1})
    shown["model"] += " "
    for column in filter(table.__contains__, marks):
        shown["model"] += table[column].map({True: marks[column], False: " "})
    click.echo(shown.to_string(index=False, float_format="{:.4g}".format))
    legend = ["* The model that irm fit would choose."] * bool(table["default"].any())
    legend = legend or ["irm fit would choose another model."]
    click.echo(
        "\n".join(
            [
                "",
                *legend,
                *["+ The fit's own."] * ("fitted" in table and bool(table["fitted"].any())),
            ]
        )
    )
    losses = table.groupby("model")["log_loss"].mean()
    if len(losses) > 1:
        margin = 1 - losses.min() / losses.max()
        click.echo(f"The {losses.idxmin()} model predicts better: {margin:.1%} lower log loss.")


def _score_rows(data: tuple[str, ...], as_json: bool, chosen: dict[str, Any]) -> None:
    from irm.api.structure.saved import load_system
    from irm.output import json_text

    source = click.get_current_context().get_parameter_source
    given = {name: v for name, v in chosen.items() if source(name) != ParameterSource.DEFAULT}
    if len(data) != 2 or given.keys() - {"draws", "seed"}:
        raise InputError(
            f"A learned network scores one table of new rows: irm score {data[0]} TABLE "
            "[--draws N] [--seed N] [--json]."
        )
    logs = load_system(data[0]).score(data[1], **given)
    if not len(logs):
        raise InputError(f"{data[1]} has no rows to score.")
    facts = {"rows": len(logs), "log_likelihood": logs.sum(), "per_row": logs.mean()}
    facts["standard_error"] = logs.std() / max(1, len(logs) - 1) ** 0.5
    if as_json:
        click.echo(json_text(facts), nl=False)
    else:
        fit_options.show_facts((name.replace("_", " "), value) for name, value in facts.items())
