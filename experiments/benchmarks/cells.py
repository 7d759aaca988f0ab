"""Categories and ratings: noise, planted classes, a real questionnaire, and cost.

    python experiments/benchmarks/cells.py [noise] [planted] [blurred] [bfi] [cost] [--seeds 3]

Every fit has default settings but for its likelihood. `bfi` is read from the folder in IRM_DATA.
"""

import argparse
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtr, ndtri

import irm
from irm.blockmodel.posterior.agreement import adjusted_mutual_information, overlap
from irm.remarks import quietly

Row = dict[str, Any]
LOPSIDED = np.array([0.02, 0.03, 0.05, 0.15, 0.75])


def fit(cells: Any, likelihood: Any, seed: int, **options: Any) -> tuple[irm.Fit, float]:
    data, began = irm.read(cells, likelihood=likelihood), time.process_time()
    return irm.fit(data, seed=seed, jobs=1, **options), time.process_time() - began


def counts(found: irm.Fit) -> str:
    return " x ".join(map(str, found.summary["classes"].values()))


def with_gaps(cells: Any, rng: np.random.Generator) -> Any:
    return np.where(rng.random(cells.shape) < 0.1, np.nan, cells)


def rated(means: Any, shares: Any, styles: bool, rng: np.random.Generator) -> Any:
    """Ratings from 1. With `styles`, each row has a level and a range of its own."""
    latent = means + rng.standard_normal(means.shape)
    if styles:
        latent = latent * np.exp(rng.normal(0, 0.3, (len(latent), 1)))
        latent += rng.normal(0, 0.7, (len(latent), 1))
    return 1 + np.searchsorted(latent.std() * ndtri(np.cumsum(shares)[:-1]), latent)


def noise(seeds: range) -> Iterator[Row]:
    shapes = {"3 even": np.full(3, 1 / 3), "5 lopsided": LOPSIDED, "12 even": np.full(12, 1 / 12)}
    shapes["40 even"] = np.full(40, 1 / 40)
    cases = [("categorical", name, False) for name in shapes]
    cases += [("ordinal", "3 even", False), ("ordinal", "5 lopsided", False)]
    cases += [("ordinal", "5 lopsided", True), ("normal", "5 lopsided", False)]
    for likelihood, name, styles in cases:
        for seed in seeds:
            rng = np.random.default_rng(seed)
            cells = with_gaps(rated(np.zeros((80, 30)), shapes[name], styles, rng), rng)
            found, seconds = fit(cells, likelihood, seed)
            case = {"likelihood": likelihood, "cells": name + ", styles" * styles, "seed": seed}
            yield case | {"classes": counts(found), "state": found.state, "cpu": seconds}


def planted_categories(shape: tuple[int, int], categories: int, rng: np.random.Generator) -> Any:
    rows, columns = rng.integers(4, size=shape[0]), rng.integers(3, size=shape[1])
    chances = rng.dirichlet(np.full(categories, 0.7), (4, 3))[np.ix_(rows, columns)]
    return (chances.cumsum(axis=2) < rng.random((*shape, 1))).sum(axis=2), rows, columns


def planted(seeds: range) -> Iterator[Row]:
    for case in "4 categories", "10 categories", "ratings", "ratings, styles", "ratings, levels":
        for seed in seeds:
            rng = np.random.default_rng(seed)
            likelihood = "categorical" if "categories" in case else "ordinal"
            cells, rows, columns = planted_categories((120, 45), 10 if "10" in case else 4, rng)
            if likelihood == "ordinal":
                # Three classes of rows each like a class of columns; the fourth is their opposite.
                means = np.vstack([2 * np.eye(3) - 0.7, [0.7, -1.3, 0.7]])
                if "levels" in case:  # the classes differ only in how high they rate
                    means = np.add.outer([-2.1, -0.7, 0.7, 2.1], [-1, 0, 1])
                shares = np.array([0.1, 0.15, 0.2, 0.3, 0.25])
                cells = rated(means[np.ix_(rows, columns)], shares, "styles" in case, rng)
            found, seconds = fit(with_gaps(cells, rng), likelihood, seed)
            truth = {"row": rows, "column": columns}
            scores = {d: next(iter(found.compare(own, d).values())) for d, own in truth.items()}
            facts = {"classes": counts(found), "state": found.state, "cpu": seconds}
            yield {"case": case, "seed": seed, **scores, **facts}


def blurred(seeds: range) -> Iterator[Row]:
    """Ratings with styles and random block means, which may hardly tell the classes apart.

    The oracle knows all but the rows' classes and styles, and gives each row its likeliest class.
    """
    grid = np.linspace(-3.5, 3.5, 29)
    shifts, stretches = (
        own[..., None, None, None] for own in np.ix_(0.7 * grid, np.exp(0.3 * grid))
    )
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows, columns = rng.integers(3, size=90), rng.integers(3, size=30)
        means = rng.normal(0, 1.2, (3, 3))
        latent = rng.normal(means[np.ix_(rows, columns)]) * np.exp(rng.normal(0, 0.3, (90, 1)))
        latent += rng.normal(0, 0.7, (90, 1))
        ends = latent.std() * ndtri([0, 0.1, 0.25, 0.45, 0.75, 1])
        cells = with_gaps(np.searchsorted(ends, latent), rng)
        chances = np.diff(ndtr((ends - shifts) / stretches - means[..., None]))
        given = np.einsum("ijr,jc->icr", cells[..., None] == np.arange(1, 6), np.eye(3)[columns])
        logs = np.einsum("abkcr,icr->ikab", np.log(chances + 1e-300), given)
        best = logsumexp(logs - np.add.outer(grid**2, grid**2) / 2, axis=(2, 3)).argmax(axis=1)
        found = fit(cells, "ordinal", seed)[0]
        yield {
            "seed": seed,
            "fit": next(iter(found.compare(rows, "row").values())),
            "oracle": adjusted_mutual_information(overlap(best, rows)),
            "classes": counts(found),
        }


def bfi(seeds: range) -> Iterator[Row]:
    """A tenth of the answers are hidden from the fit."""
    table = pd.read_csv(Path(os.environ["IRM_DATA"], "bfi", "answers.csv"), index_col=0)
    for seed in seeds[:1]:
        hidden = (np.random.default_rng(seed).random(table.shape) < 0.1) & table.notna().to_numpy()
        rest, (rows, columns) = table.mask(hidden), np.nonzero(hidden)
        answers = table.to_numpy()[hidden].astype(int)
        pairs = pd.DataFrame({"row": table.index[rows], "column": table.columns[columns]})
        shares = rest.apply(lambda item: item.value_counts(normalize=True)).sort_index().to_numpy()
        yield {
            "model": "each item's frequencies",
            "loss": -np.log(shares[answers - 1, columns]).mean(),
        }
        for likelihood in "categorical", "ordinal":
            found, seconds = fit(rest, likelihood, seed)
            chances = found.predict(pairs).filter(like="probability_").to_numpy()
            items = found.classes[found.classes["domain"] == "column"].groupby("class")["node"]
            mixed = [" ".join(own) for _, own in items if own.str[0].nunique() > 1]
            yield {
                "model": likelihood,
                "loss": -np.log(chances[np.arange(len(answers)), answers - 1]).mean(),
                "classes": counts(found),
                "classes that mix traits": "; ".join(mixed) or "none",
                "state": found.state,
                "cpu": seconds,
            }


def cost(seeds: range) -> Iterator[Row]:
    """Against the same cells as links, where the upper half of the categories are links."""
    for categories in 2, 3, 5, 12:
        seconds, alike, peaks = np.zeros((3, 2))
        for seed in seeds:
            rng = np.random.default_rng(seed)
            cells = with_gaps(planted_categories((600, 150), categories, rng)[0], rng)
            links = np.where(np.isnan(cells), np.nan, cells >= categories / 2)
            seconds += fit(cells, "categorical", seed)[1], fit(links, "bernoulli", seed)[1]
            both: list[tuple[Any, str]] = [(cells, "categorical"), (links, "bernoulli")]
            alike += [fit(x, name, seed, degree_corrected=False, draws=100)[1] for x, name in both]
        for place, (values, name) in enumerate(both):
            tracemalloc.start()
            fit(values, name, 0, draws=5)
            peaks[place] = tracemalloc.get_traced_memory()[1] / np.isfinite(cells).sum()
            tracemalloc.stop()
        yield {
            "categories": categories,
            "cpu": seconds[0] / len(seeds),
            "over binary": seconds[0] / seconds[1],
            "with 100 draws, both plain": alike[0] / alike[1],
            "bytes a cell": peaks[0],
            "binary bytes a cell": peaks[1],
        }


PARTS: dict[str, Callable[[range], Iterator[Row]]] = {
    part.__name__: part for part in (noise, planted, blurred, bfi, cost)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    with quietly():
        warm = np.random.default_rng(0).integers(3, size=(60, 8))
        for likelihood in (
            "ordinal",
            "categorical",
            "bernoulli",
        ):  # so that no fit is charged for compiling
            fit(warm, likelihood, 0, draws=5)
        for name in options.parts:
            rows = PARTS[name](range(options.first, options.first + options.seeds))
            print(
                name, pd.DataFrame(rows).round(3).to_string(index=False), "", sep="\n", flush=True
            )


if __name__ == "__main__":
    main()
