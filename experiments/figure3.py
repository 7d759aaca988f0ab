"""Figure 3: networks sampled from the disease schema, and from the chapter's other schemas."""

from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd

import irm
from irm.chains import Workers
from irm.plots.network import draw_network
from irm.plots.style import new_figure

SCHEMAS = ("disease", "essentialist", "magnetism", "agent", "prototype")
#: Nodes in a network that is worth drawing.
SMALLEST, LARGEST = 6, 13


def run(
    seed: int,
    workers: Workers,
    *,
    samples: Annotated[int, "Networks drawn from each schema."] = 3,
) -> irm.Finding:
    if not 1 <= samples <= 12:
        raise irm.InputError(f"samples must lie from 1 to 12, not {samples}.")
    rng, rows = np.random.default_rng(seed), []
    figure = new_figure(2.75 + 1.25 * samples, 2.3 * len(SCHEMAS))
    grid = figure.subplots(len(SCHEMAS), samples + 1, width_ratios=[2.75] + [1.25] * samples)
    for name, panels in zip(SCHEMAS, grid, strict=True):
        schema = irm.Schema.load(name)
        irm.plot_schema(schema, panels[0])
        panels[0].set_title(name.capitalize(), fontweight="bold", fontsize=11)
        for number, axes in enumerate(panels[1:], 1):
            graph = schema.sample(legible_sizes(schema, rng), rng)
            draw_network(graph, axes, schema.names)
            rows.append(
                {
                    "schema": name,
                    "sample": number,
                    "nodes": len(graph),
                    "edges": len(graph.edges),
                    "log_probability": float(schema.score(graph, "class")),
                    "acyclic": nx.is_directed_acyclic_graph(graph),
                    "grammatical": schema.parse(graph).grammatical,
                    "rejected_by": " ".join(
                        other for other in SCHEMAS if irm.Schema.load(other).score(graph) == -np.inf
                    ),
                }
            )
    table = pd.DataFrame(rows)
    claims = [
        irm.Claim(
            "Every sampled network can be parsed by its schema without knowing the classes.",
            bool(table["grammatical"].all()),
        ),
        irm.Claim(
            "No schema parses everything: each rejects a network sampled from another.",
            set(table["rejected_by"].str.split().sum()) == set(SCHEMAS),
        ),
        irm.Claim(
            "The disease schema generates only acyclic networks.",
            bool(table.loc[table["schema"] == "disease", "acyclic"].all()),
        ),
    ]
    notes = [
        "Each row shows a class graph (solid arcs are necessary, dashed ones possible) and "
        "networks sampled from it. Open classes follow a power law with exponent 2, and possible "
        "links have probability 1/2, as in the chapter's Figure 3; for the other schemas both are "
        "assumed.",
        f"Sizes are redrawn until a network has {SMALLEST} to {LARGEST} nodes, since the power law "
        "mostly gives networks too small to show anything.",
    ]
    return irm.Finding(
        "Figure 3: networks sampled from graph schemas", table, figure, claims, notes
    )


def legible_sizes(schema: irm.Schema, rng: np.random.Generator) -> list[int]:
    while True:
        sizes = [known.size or int(rng.zipf(known.exponent)) for known in schema.classes]
        if SMALLEST <= sum(sizes) <= LARGEST:
            return sizes
