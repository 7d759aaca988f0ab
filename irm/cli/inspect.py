"""irm inspect"""

from typing import Any

import click

from irm.cli import options
from irm.cli.input_options import read_input, reading

_SHOWN_NAMES = 5
_SHOWN_RELATIONS = 12


@click.command("inspect", cls=options.GroupedCommand)
@click.argument("data", nargs=-1, required=True)
@reading
@options.as_json
def command(data: tuple[str, ...], as_json: bool, **chosen: Any) -> None:
    """Show how DATA is read: a file, a manifest, a data set's name, or several networks."""
    from irm.output import json_text
    from irm.relations.listing import counted, some
    from irm.relations.summary import summarize

    read = read_input(data, chosen)
    summary = summarize(read)
    if as_json:
        click.echo(json_text(summary), nl=False)
        return
    for key in ("nodes", "links", "missing"):
        click.echo(f"{key:9}{summary[key]}")
    directed = "yes" if summary["directed"] else "no"
    if read.open_direction:
        directed = "open: a fit needs --directed or --undirected"
    click.echo(f"directed {directed}\n")
    for domain, nodes in read.domains.items():
        first = some(nodes[: _SHOWN_NAMES + 1], _SHOWN_NAMES)
        click.echo(f"domain {domain}: {counted(len(nodes), 'node')}: {first}")
    for relation in summary["relations"][:_SHOWN_RELATIONS]:
        facts = [relation["likelihood"], counted(relation["links"], "link")]
        if names := relation.get("categories"):
            cells = counted(relation["links"], "cell")
            facts[1] = f"{cells} in {len(names)} categories ({some(names, 8)})"
        for key, noun in (("self_links", "self-link"), ("missing", "unobserved cell")):
            facts += [counted(relation[key], noun)] if relation[key] else []
        domains = " x ".join(relation["domains"])
        click.echo(f"relation {relation['name']} ({domains}): {', '.join(facts)}")
    if len(read.relations) > _SHOWN_RELATIONS:
        click.echo(f"and {len(read.relations) - _SHOWN_RELATIONS} more, which --json lists")
