"""irm export"""

from pathlib import Path

import click

from irm.cli import fit_options, options

_PICTURES = (".png", ".pdf", ".svg")


@click.command("export")
@fit_options.folder
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--relation",
    "relations",
    metavar="NAME",
    multiple=True,
    help="For a schema or a picture [all].",
)
@click.option("--pool-relations", is_flag=True, help="For a schema: one arc for all relations.")
@click.option(
    "--picture",
    type=click.Choice(
        ["overview", "graph", "matrix", "network", "traces", "counts", "views", "attributes"],
        case_sensitive=False,
    ),
    default="overview",
    show_default=True,
)
@click.option("--level", type=int, metavar="L", help="[1; for a picture, the summary's]")
@click.option(
    "--color", "--colour", metavar="ATTRIBUTE", help="Colour the network by it [by class]."
)
@options.overwrite
def command(
    folder: Path,
    target: Path,
    relations: tuple[str, ...],
    pool_relations: bool,
    picture: str,
    level: int | None,
    color: str | None,
    overwrite: bool,
) -> None:
    """Write the fit in FOLDER as a network, a schema or a picture.

    TARGET's ending decides: .graphml (with the classes attached), .toml, .png, .pdf or .svg.
    """
    from irm import InputError
    from irm.api.blockmodel.run import load
    from irm.output import check_free_file, saving_file

    ending = target.suffix.lower()
    if ending not in (".graphml", ".toml", *_PICTURES):
        raise InputError(f"{target} must end in .graphml, .toml, {', '.join(_PICTURES)}.")
    if pool_relations and ending != ".toml":
        raise InputError("--pool-relations is for a schema, which ends in .toml.")
    check_free_file(target, "export", overwrite)
    fit = load(folder)
    if level is not None and ending not in _PICTURES:
        fit = fit.coarsen(level=level)
    if ending == ".graphml":
        fit.to_graphml(target, overwrite)
    elif ending == ".toml":
        fit.to_schema(relations, pool_relations=pool_relations).save(target, overwrite)
    else:
        from irm.plots.style import save_figure

        with saving_file(target, "export", overwrite) as draft:
            save_figure(
                fit.plot(picture, relations, level=level, color=color), draft, format=ending[1:]
            )
