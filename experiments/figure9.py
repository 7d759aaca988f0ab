"""Figure 9: how evidence for each of four graph schemas grows with the number of objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers, map_seeded
from irm.plots.network import draw_network
from irm.plots.style import colour, new_figure, small_print, tidy

SCHEMAS = ("G1", "G2", "G3", "G4")
#: G4 again, with one coin for a pair, which lights both ways or not at all.
PAIRED = "G4 pair"
READINGS = {"G4": "a coin for each direction", PAIRED: "one coin for a pair"}
BATCH = 25


def run(
    seed: int,
    workers: Workers,
    *,
    objects: Annotated[tuple[int, ...], "Numbers of objects."] = (3, 6, 9, 12, 15, 18),
    link_probability: Annotated[float, "Of a possible link, in G3 and G4."] = 0.5,
    replicates: Annotated[int, "Worlds for each point of G3 and G4."] = 100,
    alpha: Annotated[float, "The concentration of the prior on classes."] = 1.0,
    beta: Annotated[tuple[float, float], "The Beta prior on link probabilities."] = (1.0, 1.0),
) -> irm.Finding:
    objects = tuple(sorted(set(objects)))
    if not (objects and objects[0] >= 2 and objects[-1] <= 200 and 2 <= replicates <= 100_000):
        raise irm.InputError("Figure 9 takes 2 to 200 objects, and 2 to 100,000 replicates.")
    batches = [min(BATCH, replicates - done) for done in range(0, replicates, BATCH)]
    # G1 and G2 allow one world for given class sizes, so it is scored once, with more care.
    jobs = [(name, n, 1) for name in SCHEMAS[:2] for n in objects]
    jobs += [
        (name, n, count) for name in (*SCHEMAS[2:], PAIRED) for n in objects for count in batches
    ]
    task = partial(score_worlds, link_probability, alpha, beta)
    worlds = pd.concat(map_seeded(task, jobs, seed, workers, "worlds"))
    points = worlds.groupby(["schema", "objects"])
    spread = points["evidence"].std().fillna(0.0)
    error = (spread / np.sqrt(points.size())).where(points.size() > 1, points["error"].first())
    table = pd.DataFrame({"evidence": points["evidence"].mean(), "standard_error": error})

    curves = table["evidence"].unstack("schema")
    last = curves.iloc[-1]
    claims = [
        irm.Claim(
            "Evidence grows with the number of objects under every schema and reading.",
            len(curves) > 1 and bool((curves.diff().iloc[1:] > 0).all(axis=None)),
        ),
    ]
    for name, reading in READINGS.items():
        text = (
            f"By {objects[-1]} objects, with {reading} in G4, the order is that of people's ease "
            "of learning: the necessary laws G1 and G2, then G3, then G4."
        )
        claims.append(irm.Claim(text, bool(min(last["G1"], last["G2"]) > last["G3"] > last[name])))
    notes = [
        "Evidence is the log probability of the links when the classes are unknown, less that "
        f"when each object is its own class. G3 and G4 are means over {replicates} worlds, and "
        "the band is one standard deviation across worlds. G1 and G2 have one world each.",
        f"The original's settings could not be recovered. Assumed here: alpha = {alpha:g}, "
        f"Beta({beta[0]:g}, {beta[1]:g}), possible links with probability {link_probability:g} "
        "and classes as near equal as can be, with G2 as the two-way "
        "necessary law. The schemas are after Tenenbaum and Niyogi 2003.",
        "The source does not settle whether G4 tossed a coin for each direction or one for a pair. "
        "The second reading is scored as an undirected network, which has half as many cells. It "
        "was added after the first had failed to give people's order in the learning curves.",
    ]
    figure = draw(curves, spread.unstack("schema"), link_probability, seed)
    return irm.Finding("Figure 9: evidence for schemas", table.reset_index(), figure, claims, notes)


def class_sizes(objects: int) -> list[int]:
    return [round(objects / 2), objects - round(objects / 2)]


def score_worlds(
    link_probability: float,
    alpha: float,
    beta: tuple[float, float],
    job: tuple[str, int, int],
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> pd.DataFrame:
    name, objects, count = job
    schema, rows = irm.Schema.load(name[:2]), []
    for _ in range(count):
        pause()
        world = schema.sample(class_sizes(objects), rng, link_probability)
        if name == PAIRED:
            place = {node: number for number, node in enumerate(world)}
            world.remove_edges_from([(a, b) for a, b in world.edges if place[a] > place[b]])
            world = nx.Graph(world)
        unannounced = replace(irm.read(world), description="")
        found = irm.evidence(
            unannounced,
            alpha=alpha,
            beta=beta,
            effort=1.0 if name in SCHEMAS[:2] else 0.04,
            seed=int(rng.integers(2**31)),
            jobs=1,
        )
        rows.append((name, objects, found.evidence, found.standard_error))
    return pd.DataFrame(rows, columns=["schema", "objects", "evidence", "error"])


@small_print
def draw(curves: pd.DataFrame, spread: pd.DataFrame, link_probability: float, seed: int) -> Figure:
    figure = new_figure(6.5, 6.4)
    left, right = figure.subfigures(2, 1, height_ratios=[1.15, 1])
    panels, axes, rng = left.subplots(2, 4), right.subplots(), np.random.default_rng(seed)
    for number, name in enumerate(SCHEMAS):
        schema = irm.Schema.load(name)
        irm.plot_schema(schema, panels[0, number])
        draw_network(schema.sample([3, 3], rng, link_probability), panels[1, number], ["A", "B"])
        panels[0, number].set_title(f"$G_{number + 1}$", fontsize=11)
    for number, name in enumerate((*SCHEMAS, PAIRED)):
        mean, band = curves[name], spread[name]
        style = {"marker": "os^Dv"[number], "markersize": (8, 4, 6, 5, 6)[number]}
        line = "--" if name in ("G2", PAIRED) else "-"
        label = f"$G_{name[1]}$" + (f", {READINGS[name]}" if name in READINGS else "")
        axes.plot(mean, line, color=colour(number), label=label, **style)
        axes.fill_between(
            mean.index, mean - band, mean + band, color=colour(number), alpha=0.25, lw=0
        )
    axes.set(xlabel="Number of objects", ylabel="Evidence (log Bayes factor)")
    axes.set_xticks(curves.index[:: 1 + len(curves) // 12])
    axes.legend(frameon=False, loc="upper left")
    tidy(axes)
    left.suptitle("(a) Class graphs, and a network from each", x=0.02, ha="left")
    right.suptitle("(b) Evidence for classes", x=0.02, ha="left")
    return figure
