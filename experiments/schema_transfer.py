"""Schema transfer: errors in a new causal network against sample size, for each prior."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import irm
from irm.chains import Workers
from irm.chains.workers import progress_bar
from irm.plots.style import colour, new_figure, small_print, tidy

from . import _systems
from ._systems import disease_network, observe

PRIORS = ("uniform", "sparse", "blocks", "ordered")
SCHEMAS = ("knows all", "knows half", "knows none", "wrong")
HARMLESS = 0.1
LABELS = {
    "blocks": "classes inferred",
    "ordered": "ordered classes",
    "knows all": "schema, all variables known",
    "knows half": "schema, half known",
    "knows none": "schema, none known",
    "wrong": "wrong schema",
}


def run(
    seed: int,
    workers: Workers,
    *,
    worlds: Annotated[int, "Disease worlds to average over."] = 3,
    rows: Annotated[tuple[int, ...], "Sample sizes."] = (25, 50),
    sweeps: Annotated[int, "Sweeps of each chain; 0 for the learner's own stopping rule."] = 0,
    chains: Annotated[int, "Chains for each network."] = 4,
) -> irm.Finding:
    if worlds < 1 or not rows or min(rows) < 1:
        raise irm.InputError("worlds and rows must each be at least 1.")
    settings = {
        "likelihood": "noisy-or",
        "hidden": 0,
        "chains": chains,
        "draws": sweeps or None,
        **vars(workers),
    }
    learned: list[_systems.Result] = []
    sizes, found, logger = sorted(set(rows)), [], logging.getLogger("irm")
    level = logger.level
    with progress_bar(
        worlds * (len(sizes) * len(PRIORS + SCHEMAS) + 12), "learning", "network"
    ) as bar:
        logger.setLevel("WARNING")  # hundreds of runs would each say what they read
        try:
            for rng in np.random.default_rng(seed).spawn(worlds):
                for result in one_world(rng, sizes, workers, settings):
                    found.append(result)
                    bar.update()
                for conditions in (_systems.one_world, _systems.alarm_parts):
                    for own in conditions(rng, settings):
                        learned.append(own)
                        bar.update()
        finally:
            logger.setLevel(level)
    errors = pd.DataFrame(found, columns=["prior", "rows", "errors"])
    groups = errors.groupby(["prior", "rows"], sort=False)["errors"]
    table = groups.agg(errors="mean", standard_error="sem").reset_index()
    mean = table.set_index(["prior", "rows"])["errors"]

    comparisons = [
        (
            "blocks",
            "sparse",
            50,
            0.7,
            "inferred classes make at most 0.7 of the sparse prior's errors",
        ),
        *[
            (
                "knows all",
                "blocks",
                size,
                0.7,
                "a fitted schema cuts errors by a further 30% or more",
            )
            for size in (25, 50)
        ],
    ]
    claims = [
        irm.Claim(
            f"At {size} rows, {text} (ratio {mean[one, size] / mean[other, size]:.2f}).",
            bool(mean[one, size] <= limit * mean[other, size]),
        )
        for one, other, size, limit, text in comparisons
        if size in rows
    ]
    by_world = errors.assign(world=groups.cumcount()).pivot_table("errors", "world", "prior")
    claims.append(no_harm(by_world["knows none"], by_world["blocks"]))
    systems, more = _systems.summarise(learned)
    systems = systems.drop(columns="cpu_seconds")
    notes = [
        "Each world has 10 behaviors, 10 diseases and 20 symptoms, with links between adjacent "
        "layers at probability 0.25, noisy-OR powers from 0.5 to 0.9, and base rates of 0.2 for "
        "behaviors and 0.05 otherwise. An error is a wrong, missing or reversed edge of the "
        "summary graph; a world has about 75 edges. Bands are one standard error over "
        f"{worlds} worlds.",
        "The schema is fitted to three other networks over the same variables. Half or all of its "
        "names are then replaced by strange ones or, for the wrong schema, shuffled.",
        "In (c) the schema is learned from three systems of 300 rows. The new variables have other "
        "names; for wrong classes the names are shuffled; the attribute names the class rightly "
        "four times in five. ALARM's graph (Beinlich et al. 1989) came from no schema. It is cut "
        "into breathing and circulation, and its rows are simulated by the same noisy-OR.",
        f"Each network gets {chains} chains, of {sweeps} sweeps."
        if sweeps
        else f"Each network gets {chains} chains, which stop by the learner's default rule.",
    ]
    title, figure = "Carrying a schema to a new system", draw(table, systems)
    return irm.Finding(title, table, figure, claims + more, notes, {"systems": systems})


def no_harm(errors: pd.Series, baseline: pd.Series) -> irm.Claim:
    """The cost's upper bound is held to a fixed margin, so noise counts against the claim."""
    cost = (errors - baseline) / baseline.mean()
    bound = cost.mean() + stats.t.ppf(0.95, len(cost) - 1) * cost.sem()
    measured = f"at most {bound:+.0%}" if len(cost) > 1 else "one world gives no bound"
    return irm.Claim(
        "A schema that knows none of the variables does no harm: with 95% confidence it adds at "
        f"most {HARMLESS:.0%} to the errors of inferred classes ({cost.mean():+.0%}; {measured}).",
        bool(bound <= HARMLESS),
    )


def priors_for(truth: nx.DiGraph, rng: np.random.Generator, workers: Workers) -> dict[str, Any]:
    """Keyword arguments of `learn_structure`, by name. The true network lends only its names."""
    others, seed = [disease_network(rng) for _ in range(3)], int(rng.integers(2**31))
    fit = irm.fit(others, seed=seed, directed=True, **vars(workers))
    if fit.diagnostics.interrupted:
        raise KeyboardInterrupt
    schema = fit.to_schema()
    names = rng.permutation(list(truth)).tolist()
    renamings = [
        {},
        {name: f"other {name}" for name in names[::2]},
        {name: f"other {name}" for name in names},
        dict(zip(truth, names, strict=True)),
    ]
    priors: dict[str, dict[str, Any]] = {name: {"prior": name} for name in PRIORS}
    for name, renaming in zip(SCHEMAS, renamings, strict=True):
        classes = [
            replace(known, members=tuple(renaming.get(node, node) for node in known.members))
            for known in schema.classes
        ]
        priors[name] = {"schema": replace(schema, classes=tuple(classes))}
    return priors


def one_world(
    rng: np.random.Generator, sizes: list[int], workers: Workers, settings: dict[str, Any]
) -> Iterator[tuple[str, int, int]]:
    truth = disease_network(rng)
    observations, seed = observe(truth, max(sizes), rng), int(rng.integers(2**31))
    for name, prior in priors_for(truth, rng, workers).items():
        for size in sizes:
            posterior = irm.learn_structure(observations[:size], seed=seed, **prior, **settings)
            if posterior.diagnostics.interrupted:
                raise KeyboardInterrupt
            yield name, size, irm.structural_errors(posterior.to_networkx(), truth)


@small_print
def draw(table: pd.DataFrame, systems: pd.DataFrame) -> Figure:
    figure = new_figure(6.5, 6.4)
    top, bottom = figure.subfigures(2, 1, height_ratios=[1.9, 1])
    panels, bars = top.subplots(1, 2), bottom.subplots()
    panels[1].sharey(panels[0])
    labels = systems["condition"] + " (" + systems["rows"].astype(str) + " rows)"
    bars.barh(labels, systems["errors"], xerr=systems["standard_error"], color=colour(0))
    bars.invert_yaxis()
    bars.set(xlabel="errors in one system", title="(c) Learned from observations")
    tidy(bars)
    shades = dict(zip((*PRIORS, *SCHEMAS), map(colour, (7, 4, 0, 5, 2, 6, 3, 1)), strict=True))
    for axes, names, title in (
        (panels[0], PRIORS, "(a) Without a schema"),
        (panels[1], ("wrong", "blocks", *SCHEMAS[2::-1]), "(b) With a schema from other networks"),
    ):
        for name in names:
            _, rows, errors, spread = table[table["prior"] == name].to_numpy().T.tolist()
            low, high = np.subtract(errors, spread), np.add(errors, spread)
            axes.plot(rows, errors, "o-", color=shades[name], ms=4, label=LABELS.get(name, name))
            axes.fill_between(rows, low, high, color=shades[name], alpha=0.18, linewidth=0)
        axes.set(xscale="log", xlabel="rows of observations", title=title)
        axes.set_xticks(rows, map(str, rows))
        axes.minorticks_off()
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2))
        tidy(axes)
    # The uniform prior's hundreds of errors would flatten the rest on a linear scale.
    panels[0].set_yscale("symlog", linthresh=5, linscale=0.3)
    ticks = [
        tick for tick in (0, 5, 10, 20, 50, 100, 200, 500) if tick < 2.5 * table["errors"].max()
    ]
    panels[0].set_yticks(ticks, map(str, ticks))
    panels[0].set(
        ylabel="wrong, missing or reversed edges", ylim=(0.6 * table["errors"].min(), None)
    )
    return figure
