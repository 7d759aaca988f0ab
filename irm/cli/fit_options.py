"""What the commands on block models share."""

from collections.abc import Iterable
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irm.cli.options import GroupedCommand, chains, group, length, seed, together, workers

if TYPE_CHECKING:
    from irm.api.blockmodel.result import Fit
    from irm.api.structure.saved import Posterior

data = click.argument("data", nargs=-1, required=True)
folder = click.argument("folder", type=click.Path(path_type=Path))
priors = together(
    click.option("--alpha", type=float, metavar="A", help="Fix the concentration [inferred]."),
    click.option(
        "--beta", type=(float, float), metavar="A B", help="Fix the Beta prior [inferred]."
    ),
)
robust = click.option(
    "--robust/--no-robust",
    default=None,
    help="Infer the spread, tails and zeros of counts and real values [robust].",
)
sorting = together(
    click.option(
        "--use-attributes",
        metavar="[A,B]",
        is_flag=False,
        flag_value="",
        multiple=True,
        help="Let the nodes' attributes, or these, inform the classes.",
    ),
    click.option("--views", is_flag=True, help="Sort relations into views, each with its classes."),
)
new = click.option(
    "--new", metavar="NAME", multiple=True, help="This name is a new node, and no typing error."
)
checkpoints = click.option(
    "--checkpoint-seconds",
    type=click.FloatRange(min=0),
    default=30.0,
    show_default=True,
    help="How often a long run saves its progress.",
)
sampling = group("Sampling", seed, chains, length, workers, checkpoints)


class SortingCommand(GroupedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A bare --use-attributes must not take the data that follows it for a column."""
        followed = zip(args, [*args[1:], "-"], strict=True)
        bare = "--use-attributes"
        args = [f"{bare}=" if word == bare and isfile(after) else word for word, after in followed]
        return super().parse_args(ctx, args)


def reading_keywords(chosen: dict[str, Any]) -> dict[str, Any]:
    """The options as the Python interface takes them."""
    if asked := chosen.get("use_attributes"):
        titles = [title.strip() for each in asked for title in each.split(",") if title.strip()]
        chosen = chosen | {"use_attributes": titles or True}
    return {**chosen, "nodes": list(chosen["nodes"]) or None}


def save_and_show(fit: "Fit | Posterior", output: Path, report: bool, overwrite: bool) -> None:
    from irm.remarks import remark

    fit.save(output, report, overwrite)
    click.echo(fit)
    if fit.diagnostics is not None and fit.diagnostics.interrupted:
        remark(f"`irm resume {output}` goes on from here.")
    elif report:
        remark(f"Wrote {output / 'report.html'} and the tables beside it.")
    else:
        remark(f"Wrote {output}.")


def show_facts(facts: Iterable[tuple[str, Any]]) -> None:
    rows = [(name, f"{value:.4f}" if isinstance(value, float) else value) for name, value in facts]
    width = max(len(name) for name, _ in rows)
    click.echo("\n".join(f"{name:{width}}  {value}" for name, value in rows))
