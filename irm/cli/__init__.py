"""The command line. Commands import what they need when they run, so `--help` is instant."""

import gc
import os
import sys
from importlib import import_module

import click

from irm.errors import InputError
from irm.version import __version__

# Each command is the function `command` of the module of its name.
_SECTIONS = {
    "Relations": {
        "fit": "Find the classes in a network, and the links between them.",
        "inspect": "Show how a file is read, without fitting it.",
        "predict": "Give the probability of links, under a fit.",
        "place": "Sort new nodes into the classes of a fit.",
        "score": "Compare models by how well they predict held-out links.",
        "evidence": "Give the Bayes factor for classes, against none.",
        "datasets": "List the named data sets, or fetch one.",
    },
    "Causal networks": {
        "learn": "Learn a causal network from a table of observations.",
        "effect": "Estimate what an intervention would change.",
        "schema": "Show, sample and score schemas: priors on networks.",
    },
    "Theories and experiments": {
        "infer": "Infer hidden properties from trials, under a causal theory.",
        "support": "Give delta P, causal power and causal support for counts.",
        "follow": "Learn trial by trial, as a participant would.",
        "next": "Rank the tests to make next, by expected information.",
        "reproduce": "Regenerate the figures and tables of the papers.",
    },
    "Results": {
        "resume": "Go on sampling a fit or a learned network.",
        "coarsen": "Join the classes of a fit into fewer.",
        "name": "Give names to the classes of a fit.",
        "compare": "Compare the classes of a fit with known labels.",
        "export": "Write a fit as a network, a schema or a picture.",
    },
    "Setting up": {"compile": "Compile every sampler now, instead of on its first use."},
}
_COMMANDS = [name for section in _SECTIONS.values() for name in section]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"irm.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, summaries in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in summaries.items()])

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
