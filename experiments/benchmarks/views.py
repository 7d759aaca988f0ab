"""Views and attributes, beside one partition and beside hirm. docs/views.md has the method.

Usage: python views.py [--splits N] [attributes] [planted] [animals] [nations] [dense] [sparse]
The real data are read from the folder that IRM_DATA names. `animals` and `nations` need
`pip install --no-deps hirm`.
"""

import argparse
import logging
import os
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import irm
from irm.blockmodel.posterior.agreement import adjusted_mutual_information, overlap
from irm.blockmodel.posterior.predictive import Query
from irm.blockmodel.posterior.view_predictions import predict_cells
from irm.blockmodel.selection.heldout import hide_cells
from irm.relations.data import RelationalData

Row = dict[str, Any]
#: The kind of planted data, its nodes, a table's columns, and a sparse one's cells in each row.
Shape = tuple[str, int, int, int]
SMALL = [("networks", 200, 0, 0), ("dense", 60, 24, 0), ("dense", 200, 40, 0)]
DENSE = [("dense", 2000, 100, 0), ("dense", 20_000, 100, 0)]
SPARSE = [
    *(("mostly zeros", *size, 30) for size in [(2000, 200), (10_000, 200), (10_000, 2000)]),
    ("mostly zeros", 50_000, 2000, 30),
    *(("mostly missing", *size, 30) for size in [(2000, 200), (10_000, 200), (10_000, 1000)]),
]
#: hirm runs for so many times the CPU time of irm's fit.
PEER_TIME = 10


def splits_of(data: RelationalData, count: int) -> Iterator[tuple[RelationalData, list[Query]]]:
    return hide_cells(data, 0.1, count, np.random.default_rng(0))


def ours(rest: RelationalData, queries: list[Query], seed: int, **options: Any) -> Row:
    began = time.process_time()
    fit = irm.fit(rest, seed=seed, jobs=1, **options)
    seconds = time.process_time() - began
    answers = predict_cells(fit._all.job, fit._all.run.draws, queries)
    loss = -np.concatenate([answer.log_density for answer in answers]).mean()
    row = {"log_loss": loss, "cpu_s": seconds, "state": fit.state}
    if options.get("views"):
        row["found"] = fit.views["view"].max()
    if options.get("use_attributes"):
        row["found"] = " ".join(fit.attributes.query("probability > 0.5")["attribute"])
    return row


def attributes(splits: int) -> Iterator[Row]:
    """The noise is five numbers and five categories, or ten copies of one, a tenth redrawn."""
    folder, rng = Path(os.environ["IRM_DATA"], "add_health"), np.random.default_rng(0)
    nodes = pd.read_csv(folder / "nodes.csv")
    real, size, letters = list(nodes.columns[1:]), len(nodes), np.array(list("abcd"))
    common = rng.choice(letters, size)
    for j in range(10):
        nodes[f"noise{j}"] = rng.normal(size=size) if j % 2 else rng.choice(letters, size)
        nodes[f"copy{j}"] = np.where(rng.random(size) < 0.1, rng.choice(letters, size), common)
    noise, copies = ([f"{name}{j}" for j in range(10)] for name in ("noise", "copy"))
    cases = {
        "links alone": [],
        "attributes": real,
        "attributes and noise": real + noise,
        "attributes and agreeing noise": real + copies,
    }
    data = irm.read(folder / "edges.csv", nodes=nodes, directed=False)
    for seed, (rest, queries) in enumerate(splits_of(data, splits)):
        for name, columns in cases.items():
            yield {"fit": name, **ours(rest, queries, seed, use_attributes=columns)}


def crossed(shape: Shape, seed: int) -> tuple[RelationalData, list[Any]]:
    """Nodes in 3 classes and in 4. Each system has three networks, or half a table's columns."""
    (kind, nodes, columns, cells), rng = shape, np.random.default_rng(seed)
    systems = [rng.integers(count, size=nodes) for count in (3, 4)]
    if kind == "dense":
        chances = np.hstack([rng.choice([0.1, 0.9], (4, columns // 2))[z] for z in systems])
        table = pd.DataFrame(rng.random(chances.shape) < chances).add_prefix("f")
        return irm.read(table.rename(index=str)), systems
    if kind != "networks":
        return sparse_table(kind, systems, columns, cells, rng), systems
    rows = [
        (*pair, f"r{view}{number}")
        for view, z in enumerate(systems)
        for number in range(3)
        for pair in np.argwhere(rng.random((nodes, nodes)) < np.where(z[:, None] == z, 0.1, 0.02))
    ]
    return irm.read(pd.DataFrame(rows, columns=["source", "target", "relation"])), systems


def sparse_table(
    kind: str, systems: list[Any], columns: int, cells: int, rng: np.random.Generator
) -> RelationalData:
    """About so many cells for each row: links among zeros, or ratings among missing cells."""
    nodes, links = len(systems[0]), kind == "mostly zeros"
    drawn = np.unique(rng.integers(nodes * columns, size=nodes * cells * (3 if links else 1)))
    row, column = np.divmod(drawn, columns)
    liked = rng.random((4, columns)) < (0.3 if links else 0.5)
    high = liked[np.array(systems)[column % 2, row], column]
    table = pd.DataFrame({"user": row, "item": np.char.add("i", column.astype(str))})
    if links:
        return irm.read(table[high | (rng.random(len(high)) < 0.05)], two_mode=True)
    table["rating"] = 1 + np.searchsorted([-1.5, -0.5, 0.5, 1.5], rng.normal(2.4 * high - 1.2))
    return irm.read(table, two_mode=True, likelihood="ordinal", unlisted="missing")


def planted(shapes: list[Shape], splits: int) -> Iterator[Row]:
    """Each fit has a process of its own, so that its peak memory can be told."""
    for shape in shapes:
        for seed in range(100, 100 + splits):  # the search was designed on lower ones
            data, systems = crossed(shape, seed)
            with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
                row, one = pool.map(measured, [data] * 2, [seed] * 2, [systems, None])
            cells = sum(len(relation.networks[0].cells) for relation in data.relations)
            yield {
                "fit": "{}, {} x {}".format(*shape),
                **row,
                "cpu_ratio": row["cpu_s"] / one["cpu_s"],
                "cells": cells,
                "bytes_a_cell": 1e6 * row["megabytes"] / cells,
                "megabytes_of_one": one["megabytes"],
            }


def measured(data: RelationalData, seed: int, systems: list[Any] | None) -> Row:
    """With `systems` to find, a fit with views. Memory is what fitting and saving add."""
    with tempfile.TemporaryDirectory() as folder:
        warm_up().save(folder, report=False)
        before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        fit = irm.fit(data, views=bool(systems), seed=seed, jobs=1)
        row: Row = {"cpu_s": time.process_time() - began, "state": fit.state}
        fit.save(folder, report=False)
    row["megabytes"] = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / 1e6
    if systems:
        views = [own for _, own in fit.view_classes.groupby("view")]
        found = [(own["class"].to_numpy() - 1, own["node"].astype(int)) for own in views]
        row["found"] = len(views)
        row["lower_ami"] = min(
            max(adjusted_mutual_information(overlap(c, z[nodes])) for c, nodes in found)
            for z in systems
        )
    return row


def warm_up() -> irm.Fit:
    """So that no timed fit compiles or loads a kernel."""
    logging.getLogger("irm").setLevel("WARNING")
    short: dict[str, Any] = {"chains": 2, "draws": 10, "jobs": 1, "seed": 0}
    irm.fit("karate", degree_corrected=True, **short)
    for kind in "networks", "mostly zeros", "mostly missing":
        data = crossed((kind, 40, 8, 5), 0)[0]
        irm.fit(data, **short)
        fit = irm.fit(data, views=True, degree_corrected=kind == "networks", **short)
    return fit


def cells_for_peer(data: RelationalData, relation: int, cells: Any) -> list[tuple[str, tuple]]:
    """A table's columns are relations there too."""
    own = data.relations[relation]
    if own.domains[0] == own.domains[1]:
        return [(own.name, tuple(cell)) for cell in cells.tolist()]
    return [(f"column {column}", (row,)) for row, column in cells.tolist()]


def peer(rest: RelationalData, queries: list[Query], seed: int, seconds: float) -> Row:
    """One chain of all its moves. Predictions are averaged over the second half of its time."""
    from hirm import HIRM

    observed: list[Any] = []
    for number, relation in enumerate(rest.relations):
        (network,), shape = relation.networks, [len(rest.domains[d]) for d in relation.domains]
        dense = np.full(shape, 0.0 if network.unlisted == "zero" else np.nan)
        dense[tuple(network.cells.T)] = 1 if network.values is None else network.values
        dense[tuple(network.missing.T)] = np.nan
        cells = np.argwhere(~np.isnan(dense))
        values = dense[tuple(cells.T)].astype(int).tolist()
        observed += zip(cells_for_peer(rest, number, cells), values, strict=True)
    asked = [
        (*cell, int(value))
        for query in queries
        for cell, value in zip(
            cells_for_peer(rest, query.relation, query.cells), np.asarray(query.values), strict=True
        )
    ]
    model = HIRM({name: ("node",) * len(at) for (name, at), _ in observed}, random.Random(seed))
    for (name, cell), value in observed:
        model.incorporate(name, cell, value)
    spent, sweeps, chances = 0.0, 0, []
    while spent < seconds:
        began = time.process_time()
        model.transition_cluster_assignments()
        model.transition_crp_alpha()
        for view in model.irms.values():
            view.transition_cluster_assignments()
            view.transition_crp_alphas()
        spent, sweeps = spent + time.process_time() - began, sweeps + 1
        if spent > seconds / 2:
            chances.append(np.exp([model.relation(r).logp(at, value) for r, at, value in asked]))
    loss = -np.log(np.mean(chances, axis=0)).mean()
    return {"log_loss": loss, "cpu_s": spent, "found": len(model.irms), "state": f"{sweeps} sweeps"}


def real(file: str, splits: int) -> Iterator[Row]:
    data = irm.read(Path(os.environ["IRM_DATA"], file))
    for seed, (rest, queries) in enumerate(splits_of(data, splits)):
        yield {"fit": "one partition", **ours(rest, queries, seed)}
        yield {"fit": "views", **(row := ours(rest, queries, seed, views=True))}
        yield {"fit": "hirm", **peer(rest, queries, seed, PEER_TIME * row["cpu_s"])}


CASES = {
    "attributes": attributes,
    "planted": lambda splits: planted(SMALL, splits),
    "dense": lambda splits: planted(DENSE, splits),
    "sparse": lambda splits: planted(SPARSE, splits),
    "animals": lambda splits: real("animals/matrix.csv", splits),
    "nations": lambda splits: real("nations/edges.csv", splits),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    warm_up()
    for name in options.cases:
        table = pd.DataFrame(CASES[name](options.splits))
        means = table.groupby("fit", sort=False).mean(numeric_only=True)
        print(name, table.to_string(index=False), "means", means.to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
