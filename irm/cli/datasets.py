"""irm datasets"""

from pathlib import Path

import click

from irm.cli import options


@click.command("datasets")
@click.argument("name", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the data set here, as data.graphml and labels.csv.",
)
@options.overwrite
def command(name: str | None, output: Path | None, overwrite: bool) -> None:
    """List the data sets, or fetch and describe the one called NAME.

    A data set's name works wherever a path does.
    """
    from irm import datasets
    from irm.output import check_free, saving, write_csv

    if name is None:
        if output is not None:
            raise click.UsageError("Name the data set to write.")
        for entry in datasets.catalogue().itertuples():
            click.echo(f"{entry.name:20}{entry.availability:10}{entry.description}")
        return
    if output is not None:
        check_free(output, "datasets", ("data.graphml", "labels.csv"), overwrite)
    dataset = datasets.load(name)
    click.echo(f"{dataset.name}: {dataset.description}\n{dataset.data.description}")
    if dataset.labels is not None:
        click.echo(f"Labels: {dataset.labels.nunique()} groups.")
    click.echo(f"Credit: {dataset.credit}")
    if output is not None:
        from irm.relations.export import write_graphml

        with saving(output, "datasets", overwrite) as draft:
            write_graphml(draft / "data.graphml", dataset.weighted or dataset.data)
            if dataset.labels is not None:
                write_csv(draft / "labels.csv", dataset.labels.reset_index())
