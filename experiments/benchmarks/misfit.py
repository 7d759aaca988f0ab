"""The structure learner on data that do not follow its model, with default settings.

    IRM_DATA=... python experiments/benchmarks/misfit.py [worlds] [order] [long]

`worlds` needs no data. `order` reads tables/known_order.csv and the tables that it names.
"""

import argparse
import logging
import os
import resource
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import irm

FAMILIES = ("linear", "skewed", "curved", "ordinal", "mixed", "precise")
CURVES = (
    np.square,
    np.abs,
    np.tanh,
    lambda x: np.sin(1.5 * x),
    lambda x: np.exp(x.clip(-3, 3) / 2),
)
SURE = 0.9


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def world(
    family: str, rng: np.random.Generator, nodes: int = 10, rows: int = 800
) -> tuple[pd.DataFrame, np.ndarray]:
    """A table with shuffled columns, and its graph by source and target."""
    edge = np.triu(rng.random((nodes, nodes)) < 2.7 / (nodes - 1), 1)
    acts, shown = np.zeros((nodes, rows)), []
    # Ratings are cut from a hidden measure. In half the worlds that measure is what acts.
    rating_acts = rng.random() < 0.5
    for child in range(nodes):
        parents, noise = np.flatnonzero(edge[:, child]), rng.normal(size=rows)
        terms = acts[parents]
        if family == "curved":
            terms = np.array([standard(CURVES[rng.integers(len(CURVES))](x)) for x in terms])
        weights = rng.choice([-1, 1], len(parents)) * rng.uniform(0.4, 1, len(parents))
        signal = weights @ terms.reshape(-1, rows)
        if family == "skewed":
            noise = standard(rng.exponential(size=rows) if rng.random() < 0.5 else np.exp(noise))
        elif family == "precise" and len(parents) and rng.random() < 0.5:
            noise *= 1e-3 * signal.std()
        elif family == "mixed" and len(parents):
            noise *= np.where(terms[0] > 0, 1.5, 0.5)
        value: Any = standard(signal + noise)
        acts[child] = value
        kind = rng.choice(["number", "binary", "category", "zeros"], p=[0.4, 0.2, 0.2, 0.2])
        if family == "ordinal":
            value = 1 + np.digitize(
                value, np.array([-1.2, -0.4, 0.4, 1.2]) + rng.uniform(-0.5, 0.5)
            )
            acts[child] = standard(value) if rating_acts else acts[child]
        elif family == "mixed" and kind == "binary":
            value = (value > rng.uniform(-0.8, 0.8)) * 1
            acts[child] = standard(value)
        elif family == "mixed" and kind == "category":
            state = np.digitize(value, [-0.5, 0.5])
            acts[child] = standard(rng.permutation(3)[state])
            value = rng.permutation(list("abc"))[state]
        elif family == "mixed" and kind == "zeros":
            value = np.expm1(np.maximum(value, 0))
            acts[child] = standard(value)
        shown.append(value)
    order = rng.permutation(nodes)
    return pd.DataFrame({f"x{n}": shown[o] for n, o in enumerate(order)}), edge[order][:, order]


def worlds(rng: np.random.Generator, options: argparse.Namespace, **settings: Any) -> None:
    counts = []
    for family in FAMILIES:
        for own in rng.spawn(options.worlds):
            table, edge = world(family, own)
            found = irm.learn_structure(table, seed=0, jobs=1, **settings)
            chance, linked = found.matrix.to_numpy(), edge | edge.T
            arrows, pairs = chance > SURE, np.triu(chance + chance.T > SURE)
            sums = arrows, arrows & edge, pairs, pairs & linked, edge
            counts.append([family, *(int(cells.sum()) for cells in sums)])
    names = ["family", "arrows", "right", "pairs", "adjacent", "edges"]
    table = pd.DataFrame(counts, columns=names).groupby("family", sort=False).sum()
    shares = {
        "arrows_right": table["right"] / table["arrows"],
        "pairs_adjacent": table["adjacent"] / table["pairs"],
        "pairs_found": table["adjacent"] / table["edges"],
    }
    print(table[["arrows", "pairs", "edges"]].assign(**shares).round(2).to_string())


def order(rng: np.random.Generator, options: argparse.Namespace, **settings: Any) -> None:
    """The learner gets the columns that have a tier, and not the tiers."""
    folder, counts = Path(os.environ["IRM_DATA"], "tables"), {}
    for name, known in pd.read_csv(folder / "known_order.csv").groupby("table"):
        tier = known.set_index("variable")["tier"]
        table = pd.read_csv(folder / f"{name}.txt", sep="\t", na_values=["*", "?"])
        table = table[tier.index] if options.tiered or name.startswith("student") else table
        found = irm.learn_structure(table, seed=options.seed, jobs=1, **settings)
        sure = found.edges[found.edges["probability"] > SURE]
        step = tier.reindex(sure["target"]).to_numpy() - tier.reindex(sure["source"]).to_numpy()
        counts[name] = {"against": (step < 0).sum(), "along": (step > 0).sum()}
        counts[name]["dispersion"] = found.summary.get("dispersion", 1)
    table = pd.DataFrame(counts).T
    print(table.round(1).to_string(), "\nIn all:", table[["against", "along"]].sum().to_dict())


def long(rng: np.random.Generator, options: argparse.Namespace) -> None:
    complete = world("linear", rng, 30, 50_000)[0]
    tables = {"continuous": complete, "mixed": world("mixed", rng, 30, 50_000)[0]}
    tables["5% missing"] = complete.mask(rng.random(complete.shape) < 0.05)
    irm.learn_structure(complete[:100], seed=0, draws=5)
    for name, table in tables.items():
        began = time.process_time()
        found = irm.learn_structure(table, seed=0, jobs=1)
        print(f"{name}: {time.process_time() - began:.1f} CPU s. {found.statement}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (worlds, order, long)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--tiered", action="store_true", help="only the columns that have a tier")
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    for name in options.parts or parts:
        parts[name](np.random.default_rng(options.seed), options)


if __name__ == "__main__":
    main()
