"""`irm reproduce`: one subcommand per script in `experiments/`, made from its signature."""

from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from irm.api import experiments
from irm.cli import options

_common = options.together(options.output, options.seed, options.workers)


class _CommaList(click.ParamType):
    name = "list"

    def __init__(self, item: click.ParamType) -> None:
        self.item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tuple(self.item.convert(part.strip(), param, ctx) for part in value.split(","))


def _click_type(annotation: Any) -> click.ParamType:
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation))
    return click.types.convert_type(annotation)


def _click_option(option: experiments.Option) -> options.Decorator:
    flag = "--" + option.name.replace("_", "-")
    annotation, default = option.annotation, option.default
    if get_origin(annotation) in (Union, UnionType):
        (annotation,) = (member for member in get_args(annotation) if member is not NoneType)
    members = get_args(annotation)
    settings: dict[str, Any] = {}
    if annotation is bool:
        flag += f"/--no-{flag[2:]}"
    elif get_origin(annotation) is not tuple:
        settings = {"type": _click_type(annotation)}
    elif members[-1] is Ellipsis:
        settings = {"type": _CommaList(_click_type(members[0])), "metavar": "A,B,..."}
        default = ",".join(map(str, default)) if default else None
    else:
        settings = {"type": click.Tuple([_click_type(member) for member in members])}
    return click.option(
        flag, option.name, default=default, show_default=True, help=option.help, **settings
    )


def _one(name: str) -> click.Command:
    def run(output: Path, **settings: Any) -> None:
        from irm.api.reproduce import reproduce

        given = {key: value for key, value in settings.items() if value is not None}
        click.echo(reproduce(name, output, **given))
        click.echo(f"See {output / 'index.html'}")

    own = options.together(*map(_click_option, experiments.options(name)))
    return click.command(name, help=experiments.summary(name))(_common(own(run)))


@click.command("all")
@_common
def _all(output: Path, **settings: Any) -> None:
    """Every experiment with its defaults. One that cannot get its data is skipped."""
    from irm.api.reproduce import reproduce_all

    for name, result in reproduce_all(output, **settings).items():
        click.echo(f"{name}: skipped. {result}" if isinstance(result, str) else result)
    click.echo(f"See {output / 'index.html'}")


class _Experiments(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["all", *experiments.names()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return _all if cmd_name.lower() == "all" else _one(experiments.canonical(cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # As with the other commands, options may come before the name.
        for place, word in enumerate(args):
            if word in self.list_commands(ctx) and args[:place][-1:] not in (["-o"], ["--output"]):
                return super().parse_args(ctx, [word, *args[:place], *args[place + 1 :]])
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # Listing the scripts does not import them.
        rows = [(name, experiments.summary(name)) for name in experiments.names()]
        with formatter.section("Names"):
            formatter.write_dl([("all", _all.help or ""), *rows])


@click.group("reproduce", cls=_Experiments, subcommand_metavar="NAME -o DIR [OPTIONS OF NAME]")
def command() -> None:
    """Regenerate a figure or table of the papers, or all of them.

    Writes NAME.csv, NAME.png, NAME.pdf and index.html. `irm reproduce NAME --help` lists
    the options of one.
    """
