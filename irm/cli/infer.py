"""`irm infer`."""

from pathlib import Path
from typing import Any

import click

from irm.cli import input_options, options
from irm.errors import InputError


def _assignments(texts: tuple[str, ...], flag: str) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    for name, sign, _ in pairs:
        if not sign:
            raise InputError(f"{flag} needs NAME=VALUE, not {name!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


@click.command("infer")
@click.argument("theory", required=False)
@click.argument("trials", nargs=-1)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help='Fix a parameter (beta=1/6), or learn it (beta=uniform, "epsilon=Beta(1,9)").',
)
@click.option(
    "--entities",
    multiple=True,
    metavar="TYPE=NAMES",
    help="Name all of a type (Block=a,b,c), count them (Power=3), or infer the count (Power=?).",
)
@click.option("--given", multiple=True, metavar="FACT", help='Known, as in "not Has(blicket, b)".')
@click.option(
    "--versus", multiple=True, metavar="THEORY", help="A rival to weigh and average over."
)
@click.option("--theory-prior", metavar="P,Q,...", help="For the theory and its rivals [equal].")
@click.option("--method", type=click.Choice(["auto", "exact", "sampled"]), default="auto")
@click.option("--by-trial", is_flag=True, help="The posterior after every trial, even if slow.")
@click.option("--hindsight", is_flag=True, help="Predict each ? from the later trials too.")
@click.option("--links", is_flag=True, help="List every causal link too.")
@click.option("--simulate", type=int, metavar="N", help="Print N trials from a sampled world.")
@click.option("--toml", is_flag=True, help="Print the theory's file, to copy and edit.")
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="Save here.")
@options.overwrite
@options.together(
    options.report, options.as_json, options.seed, options.chains, options.length, options.workers
)
@input_options.encoding
def command(
    theory: str | None,
    trials: tuple[str, ...],
    settings: tuple[str, ...],
    entities: tuple[str, ...],
    versus: tuple[str, ...],
    theory_prior: str | None,
    by_trial: bool,
    links: bool,
    simulate: int | None,
    toml: bool,
    output: Path | None,
    overwrite: bool,
    no_report: bool,
    as_json: bool,
    **run: Any,
) -> None:
    """Infer hidden properties and causal links from trials, under a logical theory.

    THEORY is a built-in name or a TOML file. TRIALS is a table, or shorthand in which each
    letter is a block and + means that the detector activated:

    \b
        irm infer blicket ab+ ab+ a+
        irm infer blicket trials.csv --set beta=uniform

    Without TRIALS it describes the theory, and without THEORY it lists the built-in ones.
    """
    from irm.api.theories.result import RESULT_FILES
    from irm.api.theories.run import infer
    from irm.api.theories.theory import Theory
    from irm.output import check_free, csv_text, json_text
    from irm.remarks import remark
    from irm.tables.files import read_text
    from irm.theories.parser import theory_path

    parameters = _assignments(settings, "--set")
    cast: dict[str, Any] = {
        kind: int(names) if names.isdecimal() and len(names) < 10 else names
        for kind, names in _assignments(entities, "--entities").items()
    }
    if (toml or simulate is not None) and (theory is None or trials or output or as_json):
        raise InputError("--toml and --simulate take a THEORY and no trials, and print to stdout.")
    if theory is None:
        for name in Theory.built_in():
            click.echo(f"{name:<23}{Theory.load(name).description}")
    elif toml:
        click.echo(read_text(theory_path(theory)), nl=False)
    elif simulate is not None:
        world = Theory.load(theory, **parameters).sample(cast, simulate, run["seed"])
        true = ", ".join(fact for fact, truth in world.facts.items() if truth) or "nothing"
        remark(f"Seed {world.seed}. True in this world: {true}.")
        click.echo(csv_text(world.trials), nl=False)
    elif not (trials or cast or run["given"] or versus or output or as_json):
        click.echo(Theory.load(theory, **parameters))
    else:
        if len(trials) > 1 and any(Path(word).is_file() for word in trials):
            raise InputError("Give one table of trials; a condition column can hold several runs.")
        if output:
            check_free(output, "infer", RESULT_FILES, overwrite, inputs=trials)
        result = infer(
            [theory, *versus],
            " ".join(trials) or None,
            parameters=parameters,
            entities=cast,
            theory_prior=theory_prior.split(",") if theory_prior else None,  # type: ignore[arg-type]
            by_trial=by_trial or None,
            **run,
        )
        if output:
            result.save(output, not no_report, overwrite)
        click.echo(
            json_text(result.to_dict()).rstrip() if as_json else result.to_text(links, by_trial)
        )
