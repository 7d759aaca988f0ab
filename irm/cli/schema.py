"""`irm schema` and its subcommands."""

from pathlib import Path
from typing import Any

import click

from irm.cli import input_options, options
from irm.cli.learn import assignments, reading
from irm.errors import InputError

_TABLE_OPTIONS = ("interventions", "ignore", "missing", "ticks", "counts", "header_rows")
_schema = options.together(
    click.argument("schema"),
    click.option("--relation", metavar="NAME", help="Take only this relation's arcs and edges."),
)
_graph = options.together(
    click.argument("graph"),
    click.option("--nodes", metavar="FILE", help="All the nodes, those without links included."),
    click.option("--classes", metavar="FILE", help="Each node's class, if they are known."),
)
_noisy_or = options.together(
    click.option(
        "--power", multiple=True, metavar="[CLASS=]P", help="Of all causes, or one class's [0.8]."
    ),
    click.option("--background", multiple=True, metavar="[CLASS=]P", help="Likewise [0.05]."),
)


@click.group("schema")
def command() -> None:
    """Work with a graph schema: a built-in one by name, or a file."""


@command.command("list")
def list_schemas() -> None:
    """The built-in schemas."""
    from irm.schemas.schema import Schema

    for name in Schema.built_in():
        click.echo(f"{name:<14}{Schema.load(name).description}")


@command.command()
@_schema
@click.option("--toml", is_flag=True, help="Print the file, to copy and edit.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the class graph in this PNG, PDF or SVG file.",
)
@options.overwrite
def show(schema: str, relation: str | None, toml: bool, plot: Path | None, overwrite: bool) -> None:
    """A schema's classes and arcs."""
    from irm.output import saving_file

    loaded = _schema_of(schema, relation)
    if plot:
        from irm.plots.class_graph import plot_schema
        from irm.plots.style import save_figure

        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"--plot writes PNG, PDF or SVG, and {plot} is none of them.")
        with saving_file(plot, "schema show", overwrite) as draft:
            save_figure(plot_schema(loaded), draft)
    click.echo(loaded.to_toml() if toml else f"{loaded}\n", nl=False)


@command.command()
@_schema
@click.option("--size", multiple=True, metavar="CLASS=N", help="Fix a class's size.")
@click.option("--link-probability", type=float, help="Replace that of the possible arcs.")
@click.option("--rows", type=click.IntRange(min=1), help="Also sample so many observations.")
@_noisy_or
@click.option("--steps", type=int, help="Unroll in time for so many steps [3 if cyclic].")
@options.seed
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@options.overwrite
def sample(schema: str, size: tuple[str, ...], output: Path | None, **given: Any) -> None:
    """Sample a graph, as CSV on stdout.

    With -o, write edges.csv, nodes.csv (with the classes) and, with --rows, observations.csv.
    """
    import numpy as np
    import pandas as pd

    from irm.chains.workers import choose_seed
    from irm.output import check_free, csv_text, saving, write_csv
    from irm.remarks import remark
    from irm.schemas.simulation import sample_observations

    if given["rows"] and output is None:
        raise InputError("--rows writes several files, so it needs a folder (-o).")
    if output is not None:
        names = ["edges.csv", "nodes.csv", *["observations.csv"] * bool(given["rows"])]
        check_free(output, "schema sample", names, given["overwrite"])
    loaded, seed = _schema_of(schema, given["relation"]), choose_seed(given["seed"])
    loaded = loaded.only() if given["rows"] else loaded
    sizes: dict[str, Any] = {
        name: int(text) if text.isdecimal() else text
        for name, text in assignments(size, "--size").items()
    }
    rng = np.random.default_rng(seed)
    graph = loaded.sample(sizes, rng, given["link_probability"])
    remark(f"Sampled {len(graph):,} nodes and {len(graph.edges):,} edges (seed {seed}).")
    edges = pd.DataFrame(
        list(graph.edges(data="relation")), columns=["source", "target", "relation"]
    )
    edges = edges if loaded.relations else edges.drop(columns="relation")
    tables = {
        "edges": edges.assign(type="Directed" if loaded.directed else "Undirected"),
        "nodes": pd.DataFrame(list(graph.nodes(data="class")), columns=["node", "class"]),
    }
    if output is None:
        click.echo(csv_text(tables["edges"]), nl=False)
        if alone := sum(degree == 0 for _, degree in graph.degree):
            remark(f"{alone:,} of the nodes have no edge; -o lists them too.")
        return
    if given["rows"]:
        model = _parameters(loaded, given) | {"steps": given["steps"]}
        tables["observations"] = sample_observations(graph, given["rows"], seed=rng, **model)
    with saving(output, "schema sample", given["overwrite"]) as draft:
        for name, table in tables.items():
            write_csv(draft / f"{name}.csv", table)


@command.command()
@_schema
@_graph
@click.option("--shared-labels", is_flag=True, help="With --classes: a term of the sum over them.")
@options.as_json
@input_options.encoding
def score(schema: str, shared_labels: bool, as_json: bool, **source: Any) -> None:
    """log P(graph | schema), summed over the nodes' classes unless they are given."""
    from irm.output import json_text

    loaded, graph, classes = _load(schema, **source)
    value = loaded.score(graph, classes, shared_labels)
    possible, error = value > float("-inf"), value.standard_error
    if as_json:
        fields = {"log_probability": float(value), "standard_error": error, "grammatical": possible}
        click.echo(json_text(fields), nl=False)
    else:
        note = f" (standard error {error:.2g})" if error else ""
        why = "" if possible else " (ungrammatical; `irm schema parse` says why)"
        click.echo(f"log P(graph | {loaded.name}) = {value:.4f}{note}{why}")


@command.command()
@_schema
@_graph
@options.as_json
@input_options.encoding
def parse(schema: str, as_json: bool, **source: Any) -> None:
    """The nodes' classes, or the edges that make a graph ungrammatical."""
    from irm.output import json_text

    loaded, graph, classes = _load(schema, **source)
    found = loaded.parse(graph, classes)
    fields = {"grammatical": found.grammatical, **vars(found)}
    click.echo(json_text(fields) if as_json else f"{found}\n", nl=False)


@command.command(cls=options.GroupedCommand)
@click.argument("graphs", nargs=-1)
@click.option("--schema", "schemas", multiple=True, help="A candidate [built-in ones].")
@options.group(
    "Observations",
    click.option("--observations", metavar="FILE", help="A table that could pass for a graph."),
    click.option("--likelihood", type=click.Choice(["table", "noisy-or"], case_sensitive=False)),
    options.seed,
    reading,
)
def compare(
    graphs: tuple[str, ...], schemas: tuple[str, ...], observations: str | None, **given: Any
) -> None:
    """The posterior of each schema given these graphs, or one table of observations, as CSV."""
    from irm.api.structure.hidden import compare_schemas
    from irm.api.structure.prequential import holds_observations
    from irm.output import csv_text
    from irm.schemas.schema import Schema

    if len(graphs) == 1 and observations is None and holds_observations(graphs[0]):
        observations, graphs = graphs[0], ()
    # On a graph, every node is seen.
    visible = [name for name in Schema.built_in() if not name.startswith("hidden-")]
    usual = ("G3", "hidden-disease", "prototype", "hidden-essence") if observations else visible
    given["present"] = assignments(given["present"], "--present")
    given = {name: value for name, value in given.items() if value or value == 0}
    table = compare_schemas(schemas or usual, graphs or None, observations=observations, **given)
    click.echo(csv_text(table.sort_values("posterior", ascending=False)), nl=False)


@command.command()
@_schema
@_graph
@click.argument("observations")
@_noisy_or
@reading
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True)
def explain(schema: str, observations: str, top: int, **given: Any) -> None:
    """Rank the single changes to GRAPH that would explain the observations, as CSV.

    Nodes without a column are hidden, and a change may add one.
    """
    import networkx as nx

    from irm.api.structure.hidden import rank_changes
    from irm.output import csv_text

    loaded, graph, classes = _load(
        schema, **{key: given[key] for key in ("relation", "graph", "nodes", "classes")}
    )
    nx.set_node_attributes(graph, classes or {}, "class")
    table = rank_changes(
        graph,
        loaded,
        observations,
        present=assignments(given["present"], "--present"),
        **{name: given[name] for name in _TABLE_OPTIONS},
        **_parameters(loaded, given),
    )
    click.echo(csv_text(table.head(top)), nl=False)


def _schema_of(source: str, relation: str | None) -> Any:
    from irm.schemas.schema import Schema

    loaded = Schema.load(source)
    return loaded if relation is None else loaded.only(relation)


def _load(
    schema: str, relation: str | None, graph: str, nodes: str | None, classes: str | None
) -> tuple[Any, Any, Any]:
    import networkx as nx

    from irm.api.structure.hidden import read_graph
    from irm.relations.queries.labels import read_labels

    loaded = _schema_of(schema, relation)
    typed = bool(loaded.relations or relation)
    network = read_graph(graph, loaded.directed, nodes or classes, typed)
    if relation is not None:
        kinds = nx.get_edge_attributes(network, "relation")
        network.remove_edges_from(edge for edge, kind in kinds.items() if kind != relation)
    return loaded, network, classes and read_labels(classes, nodes=network).to_dict()


def _parameters(schema: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The powers and backgrounds by class. A bare number stands for every class."""
    from irm.schemas.simulation import BACKGROUND, POWER

    parameters = {}
    for option, default in (("power", POWER), ("background", BACKGROUND)):
        values = dict.fromkeys(schema.names, default)
        for text in sorted(given[option], key=lambda text: "=" in text):
            name, _, number = text.rpartition("=")
            names = [schema.names[schema.class_number(name)]] if name else schema.names
            try:
                values |= dict.fromkeys(names, float(number))
            except ValueError:
                raise InputError(f"--{option} takes P or CLASS=P, not {text!r}.") from None
        parameters[option] = values
    return parameters
