"""Views and attributes, beside one partition and beside hirm. docs/views.md has the method.

Usage: python views.py [--splits N] [attributes] [planted] [animals] [nations]
The real data are read from the folder that IRM_DATA names. `animals` and `nations` need
`pip install --no-deps hirm`.
"""

import argparse
import logging
import os
import random
import time
from collections.abc import Iterator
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


def crossed(kind: str, rng: np.random.Generator) -> tuple[pd.DataFrame, list[Any]]:
    """200 nodes, in 3 classes and in 4: three networks for each system, or 20 columns."""
    systems = [rng.integers(count, size=200) for count in (3, 4)]
    if kind == "table":
        chances = np.hstack([rng.choice([0.1, 0.9], (z.max() + 1, 20))[z] for z in systems])
        table = pd.DataFrame(rng.random(chances.shape) < chances).add_prefix("f")
        return table.rename(index=str), systems
    rows = [
        (*pair, f"r{view}{number}")
        for view, z in enumerate(systems)
        for number in range(3)
        for pair in np.argwhere(rng.random((200, 200)) < np.where(z[:, None] == z, 0.1, 0.02))
    ]
    return pd.DataFrame(rows, columns=["source", "target", "relation"]), systems


def planted(splits: int) -> Iterator[Row]:
    for kind in "networks", "table":
        for seed in range(splits):
            table, systems = crossed(kind, np.random.default_rng(seed))
            data, marks = irm.read(table), [time.process_time()]
            fit = irm.fit(data, views=True, seed=seed, jobs=1)
            marks.append(time.process_time())
            irm.fit(data, seed=seed, jobs=1)
            views = [own for _, own in fit.view_classes.groupby("view")]
            found = [(own["class"].to_numpy() - 1, own["node"].astype(int)) for own in views]
            worst = min(
                max(adjusted_mutual_information(overlap(c, z[nodes])) for c, nodes in found)
                for z in systems
            )
            cost = (marks[1] - marks[0]) / (time.process_time() - marks[1])
            yield {"fit": kind, "found": len(views), "lower_ami": worst, "cpu_ratio": cost}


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
    "planted": planted,
    "animals": lambda splits: real("animals/matrix.csv", splits),
    "nations": lambda splits: real("nations/edges.csv", splits),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    # So that no timed fit compiles or loads a kernel.
    for table, _ in (crossed(kind, np.random.default_rng(0)) for kind in ("networks", "table")):
        irm.fit(table, views=True, degree_corrected=len(table) > 200, chains=2, draws=10, jobs=1)
    irm.fit("karate", degree_corrected=True, draws=10, jobs=1)
    for name in options.cases:
        table = pd.DataFrame(CASES[name](options.splits))
        means = table.groupby("fit", sort=False).mean(numeric_only=True)
        print(name, table.to_string(index=False), "means", means.to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
