"""`irm learn`."""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, input_options, options
from irm.errors import InputError


def assignments(texts: tuple[str, ...], option: str) -> dict[str, str]:
    """NAME=VALUE, as given several times."""
    for text in texts:
        if "=" not in text:
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in texts)}


reading = options.together(
    click.option("--interventions", metavar="COLUMN", help="Names the variables set in each row."),
    click.option(
        "--present", multiple=True, metavar="NAME=STATE", help="Noisy-OR: the state that is on."
    ),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out."),
    click.option(
        "--missing",
        multiple=True,
        metavar="[COLUMN=]MARK",
        help="Marks a missing cell. With '', only blanks and the marks given do.",
    ),
    click.option("--ticks", multiple=True, metavar="COLUMN", help="A blank here means no."),
    click.option("--counts", metavar="COLUMN", help="Says how often each row was seen."),
    click.option("--header-rows", type=int, metavar="N", help="The rows above the data [1]."),
    input_options.encoding,
)


def _edges(name: str) -> options.Decorator:
    return options.together(
        click.option(
            f"--{name}",
            nargs=2,
            multiple=True,
            metavar="SOURCE TARGET",
            help=f"{name.title()} an edge.",
        ),
        click.option(f"--{name}-file", metavar="FILE", help="The same, for a table of edges."),
    )


@click.command("learn", cls=options.GroupedCommand)
@click.argument("observations", nargs=-1, required=True)
@options.output
@options.report
@options.group(
    "Reading the table",
    reading,
    click.option("--transpose", is_flag=True, help="Each row is a variable."),
)
@options.group(
    "Variables",
    click.option(
        "--likelihood",
        type=click.Choice(["table", "noisy-or"], case_sensitive=False),
        help="Take every variable as discrete, with tables or noisy-OR [by the columns' kinds].",
    ),
    click.option(
        "--states", multiple=True, metavar="NAME=A,B,C", help="Declare a variable's states."
    ),
    click.option("--continuous", multiple=True, metavar="COLUMN", help="Take it as a measurement."),
    click.option("--discrete", multiple=True, metavar="COLUMN", help="Take its values as states."),
    click.option("--ordinal", multiple=True, metavar="COLUMN", help="Take them as ordered states."),
)
@options.group(
    "Time, groups and several systems",
    click.option("--lags", type=int, default=0, metavar="N", help="Rows are steps: look N back."),
    click.option("--series", metavar="COLUMN", help="With --lags: names each row's time series."),
    click.option(
        "--time", metavar="COLUMN", help="Dates or steps, which order and space the rows."
    ),
    click.option("--group", metavar="COLUMN", help="Names the unit that rows share."),
    click.option("--independent-rows", is_flag=True, help="Do not ask whether they are."),
    click.option("--system", metavar="COLUMN", help="Names each row's system; each gets a graph."),
)
@options.group(
    "What you know already",
    click.option(
        "--schema", metavar="FILE", help="A schema as the prior: a file or a built-in name."
    ),
    click.option("--relation", metavar="NAME", help="Of a schema with several, the causal one."),
    click.option("--classes", metavar="FILE", help="Variables and their classes in the schema."),
    click.option(
        "--attributes", metavar="FILE", help="Known features, with a row for each variable."
    ),
    click.option(
        "--tiers", metavar="FILE", help="Variables and their tiers, or Tetrad's knowledge."
    ),
    _edges("require"),
    _edges("forbid"),
    click.option("--threshold", type=float, metavar="T", help="Take those files' rows above T."),
)
@options.group(
    "The model",
    click.option(
        "--prior",
        type=click.Choice(["blocks", "ordered", "sparse", "uniform"], case_sensitive=False),
        help="The prior on graphs, if there is no schema [blocks].",
    ),
    click.option(
        "--hidden",
        type=int,
        metavar="N",
        help="At most N hidden causes; 0 assumes none [inferred].",
    ),
    click.option("--alpha", type=float, help="Fix the concentration of the classes."),
    click.option("--beta", type=(float, float), metavar="A B", help="Fix the Beta prior on links."),
    click.option("--sample-size", type=float, help="Fix the sample size of the tables' prior."),
    click.option(
        "--max-parents", type=int, help="The most parents of a variable [12; for measures, 40]."
    ),
)
@options.group(
    "Sampling",
    click.option("--exact", is_flag=True, help="List every graph, for up to 5 variables."),
)
@fit_options.sampling
def command(
    observations: tuple[str, ...], output: Path, overwrite: bool, no_report: bool, **settings: Any
) -> None:
    """Learn a causal network from a table with one column for each variable.

    Several tables are several systems: each gets its own graph, and all share one schema.
    """
    import csv

    from irm.api.structure.result import RESULT_FILES
    from irm.api.structure.run import edge_pairs, learn_structure
    from irm.output import check_free

    inputs = ("schema", "classes", "attributes", "tiers", "require_file", "forbid_file")
    # A schema that its own update replaced would also count this system twice on a rerun.
    read = [Path(source) for source in (*observations, *map(settings.get, inputs)) if source]
    read += [source / "schema.toml" for source in read]
    alone = len(observations) == 1 and settings["system"] is None
    check_free(output, "learn", RESULT_FILES if alone else ["schema.toml"], overwrite, read)
    for option, key in (("require", "required"), ("forbid", "forbidden")):
        listed = edge_pairs(settings.pop(f"{option}_file") or (), settings["threshold"])
        settings[key] = [*settings.pop(option), *listed]
    del settings["threshold"]
    settings["present"] = assignments(settings["present"], "--present")
    settings["states"] = {
        name: next(csv.reader([listed], skipinitialspace=True), [])
        for name, listed in assignments(settings["states"], "--states").items()
    }
    tables: Any = observations if len(observations) > 1 else observations[0]
    posterior = learn_structure(tables, checkpoint=output, overwrite=overwrite, **settings)
    fit_options.save_and_show(posterior, output, not no_report, overwrite)
