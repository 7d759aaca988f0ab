"""`irm support`."""

from pathlib import Path
from typing import Any

import click

from irm.cli import input_options, options
from irm.errors import InputError

_PICTURES = (".png", ".pdf", ".svg")


def _prior(name: str) -> options.Decorator:
    return click.option(
        f"--{name}-prior",
        type=(float, float),
        default=(1, 1),
        metavar="A B",
        help=f"A Beta prior on the {name} [uniform].",
    )


@click.command("support")
@click.argument("data", nargs=-1, required=True, metavar="WITH WITHOUT | TABLE")
@click.option("--preventive", is_flag=True, help="Ask whether the cause prevents the effect.")
@click.option(
    "--form",
    type=click.Choice(["noisy-or", "noisy-and-not", "linear"], case_sensitive=False),
    help="How cause and background combine [noisy-or, or noisy-and-not if preventive].",
)
@_prior("strength")
@_prior("background")
@click.option("--ratings", metavar="COLUMN", help="Correlate each model with this column.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the strength's posterior, or the ratings, in this PNG, PDF or SVG file.",
)
@options.overwrite
@options.as_json
@input_options.encoding
def command(
    data: tuple[str, ...],
    ratings: str | None,
    plot: Path | None,
    as_json: bool,
    overwrite: bool,
    **model: Any,
) -> None:
    """Delta P, causal power, chi-square and causal support.

    `irm support 40/100 0/100` is for 40 effects in 100 trials with the cause, and 0 in 100
    without it. A TABLE has such fractions in the columns with_cause and without_cause, or
    counts in e_with_c, n_with_c, e_without_c and n_without_c, or in a, b, c and d.
    """
    from irm.api.support import causal_support, compare_ratings
    from irm.contingency.input import is_fraction, parse_fraction
    from irm.output import check_free_file, csv_text, json_text, saving_file
    from irm.remarks import remark

    if len(data) > 2 or (len(data) == 1 and is_fraction(data[0]) and not Path(data[0]).exists()):
        raise InputError("Give two fractions, as in `irm support 40/100 0/100`, or one table.")
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot needs a file that ends in one of {', '.join(_PICTURES)}.")
    if plot:
        check_free_file(plot, "support", overwrite)
    result: Any
    if len(data) == 2:
        if ratings:
            raise InputError("--ratings needs a table of contingencies.")
        result = causal_support(*parse_fraction(data[0]), *parse_fraction(data[1]), **model)
        text = json_text(result.to_dict()) if as_json else f"{result}\n"
        if (result.power or 0) < 0:
            hint = "without" if result.model.preventive else "with"
            remark(f"The data point the other way; you may want to ask {hint} --preventive.")
    elif ratings:
        result = compare_ratings(data[0], ratings, **model)
        text = json_text(result.correlations.to_dict("records")) if as_json else f"{result}\n"
    elif plot:
        raise InputError("--plot draws one contingency, or a table with --ratings.")
    else:
        result = causal_support(data[0], **model)
        text = json_text(result.to_dict("records")) if as_json else csv_text(result)
        if undefined := int(result["power"].isna().sum()):
            blank = "null" if as_json else "left blank"
            remark(f"Power is undefined, and {blank}, in {undefined} of {len(result)} rows.")
    if plot:
        from irm.plots.style import save_figure

        with saving_file(plot, "support", overwrite) as draft:
            save_figure(result.plot(), draft)
    click.echo(text, nl=False)
