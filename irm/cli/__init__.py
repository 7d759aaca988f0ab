"""The command line. Commands import what they need when they run, so `--help` is instant."""

import gc
import os
import sys
from importlib import import_module

import click

from irm.errors import InputError
from irm.version import __version__

# Each command is the function `command` of the module of its name.
_COMMANDS = (
    "inspect",
    "fit",
    "predict",
    "place",
    "follow",
    "next",
    "resume",
    "score",
    "coarsen",
    "name",
    "compare",
    "export",
    "evidence",
    "datasets",
    "schema",
    "learn",
    "effect",
    "infer",
    "support",
    "reproduce",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"irm.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.stdout.flush()
            os._exit(130)  # an ordinary exit would wait for a worker that is still compiling


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="irm")
def cli() -> None:
    """Learn the abstract structure behind relational and causal data."""


def main() -> None:
    # Importing and compiling make millions of lasting objects, which the collector would rescan.
    gc.set_threshold(100_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    cli(prog_name="irm")
