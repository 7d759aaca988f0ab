"""How often `effect`'s 95% intervals cover the truth in ordinary studies, and how wide they are.

    python experiments/benchmarks/effects.py [FAMILY ...] [--seed 100] [--worlds 100]
    python experiments/benchmarks/effects.py real

A study has one to four confounders of any kind, an idle column, a treatment and an outcome. irm is
given their order and default settings. Its width is set against that of a regression that is told
the true terms and link, with a sandwich variance. The worlds share no code with irm, and their
true effects come from 200,000 rows. `real` needs IRM_DATA.
"""

import argparse
import logging
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import irm

FAMILIES = ("linear", "skew", "curves", "zeros", "modifiers", "binary", "gaps", "panel")
COVARIATES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.uniform(-1.7, 1.7, n),
    "binary": lambda rng, n: 2.0 * (rng.random(n) < 0.4) - 0.8,
    "rating": lambda rng, n: np.clip(np.round(1.2 * rng.normal(size=n)), -2, 2),
    "skewed": lambda rng, n: np.minimum(rng.lognormal(0, 0.7, n), 12) - 1.28,
    "zeros": lambda rng, n: (rng.random(n) < 0.5) * rng.gamma(2, 0.8, n) - 0.8,
}
CURVES = (
    lambda z: 0.7 * (z**2 - 1),
    lambda z: 1.6 * np.abs(z) - 1.3,
    lambda z: 1.3 * np.tanh(2 * z),
    lambda z: 1.4 * np.sin(2 * z),
    lambda z: 2.0 * (z > 0.3) - 0.8,
)
DOSES = (lambda x: x + 0.4 * x**2, lambda x: 2 * np.tanh(x), lambda x: np.maximum(x, 0) * 2)


class World:
    """The outcome's mean is a product of parts, each a linear model under a link."""

    def __init__(self, family: str, rng: np.random.Generator) -> None:
        self.family, count = family, rng.integers(1, 5)
        plain = family in ("linear", "binary", "gaps")
        self.kinds = rng.choice(list(COVARIATES)[: 4 if plain or family == "curves" else 6], count)
        if family == "skew":
            self.kinds[0] = "skewed"
        curved = family == "curves"
        self.forms = [CURVES[rng.integers(5)] if curved else np.asarray for _ in self.kinds]
        self.treatment = rng.choice(["random", "binary", "binary", "dose", "dose", "rating"])
        self.dose = DOSES[rng.integers(3)] if curved else np.asarray
        self.modifier = (np.asarray, CURVES[0], CURVES[4])[rng.choice(3)]
        self.assignment = rng.choice([-1, 1], count) * rng.uniform(0.4, 1, count) / count**0.25
        self.links = {"zeros": ["logit", "log"], "binary": ["logit"]}.get(family, ["identity"])
        if family == "skew" and rng.random() < 0.5:
            self.links = ["log"]
        size = count + 1 + (family == "modifiers")
        self.weights = [
            rng.choice([-1, 1], size) * rng.uniform(0.4, 1, size) * (0.3 if link == "log" else 1)
            for link in self.links
        ]
        self.arms = (1, rng.choice([0, -1]) if self.treatment in ("dose", "rating") else 0)

    def covariates(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return np.column_stack([COVARIATES[kind](rng, rows) for kind in self.kinds])

    def shaped(self, z: np.ndarray) -> np.ndarray:
        return np.column_stack([form(own) for form, own in zip(self.forms, z.T, strict=True)])

    def terms(self, x: Any, z: np.ndarray) -> np.ndarray:
        x = np.broadcast_to(x, len(z))
        modified = [x * self.modifier(z[:, 0])] * (self.family == "modifiers")
        return np.column_stack([self.dose(x), self.shaped(z), *modified])

    def means(self, x: Any, z: np.ndarray) -> list[np.ndarray]:
        terms = self.terms(x, z)
        return [MEANS[link](terms @ w) for link, w in zip(self.links, self.weights, strict=True)]

    def truth(self, rng: np.random.Generator) -> float:
        z = self.covariates(200_000, rng)
        return np.subtract(*(np.prod(self.means(x, z), axis=0).mean() for x in self.arms))

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        z = self.covariates(rows, rng)
        push = self.shaped(z) @ self.assignment * (self.treatment != "random")
        x = 0.7 * push + rng.normal(size=rows)
        if self.treatment == "rating":
            x = np.clip(np.round(x), -2, 2)
        elif self.treatment != "dose":
            x = 1.0 * (rng.random(rows) < expit(push))
        y = np.ones(rows)
        for link, mean in zip(self.links, self.means(x, z), strict=True):
            skewed = rng.lognormal(-0.32, 0.8, rows)
            noise = skewed - 1 if self.family == "skew" else rng.normal(size=rows)
            parts = {
                "logit": rng.random(rows) < mean,
                "log": mean * skewed,
                "identity": mean + noise,
            }
            y = y * parts[link]
        return x, z, y

    def known_form(self, x: np.ndarray, z: np.ndarray, y: np.ndarray) -> float:
        """The standard error of a regression that is told the form."""
        design, *arms = (np.c_[np.ones(len(z)), self.terms(own, z)] for own in (x, *self.arms))
        fits = [fit_glm(design, y, link, len(self.links) > 1) for link in self.links]
        influence = np.zeros(len(y))
        for sign, arm in zip((1, -1), arms, strict=True):
            means = [MEANS[link](arm @ fit[0]) for link, fit in zip(self.links, fits, strict=True)]
            whole = np.prod(means, axis=0)
            influence += sign * (whole - whole.mean()) / len(y)
            for link, (_, scores), mean in zip(self.links, fits, means, strict=True):
                slope = {"identity": 1 + 0 * mean, "log": whole, "logit": whole * (1 - mean)}[link]
                influence += sign * scores @ (slope @ arm) / len(y)
        return float(np.linalg.norm(influence))


MEANS = {"identity": np.asarray, "log": np.exp, "logit": expit}


def fit_glm(design: np.ndarray, y: np.ndarray, link: str, hurdle: bool) -> tuple[np.ndarray, ...]:
    """Least squares, gamma or logistic regression: the slopes, and each row's influence on them."""
    used = y > 0 if hurdle and link == "log" else np.ones(len(y), bool)
    y, slopes = (y > 0) if link == "logit" else y, np.zeros(design.shape[1])
    for _ in range(30):
        mean = MEANS[link](design @ slopes)
        left = used * (y - mean) / (mean if link == "log" else 1)
        weights = mean * (1 - mean) if link == "logit" else used
        scores = (design * left[:, None]) @ np.linalg.pinv(design.T * weights @ design)
        slopes = slopes + np.clip(scores.sum(axis=0), -5, 5)
    return slopes, scores


def study(family: str, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    world = World(family, rng)
    x, z, y = world.sample(rows, rng)
    table = pd.DataFrame(z).add_prefix("z").assign(idle=rng.normal(size=rows), x=x, y=y)
    if family == "gaps":  # a confounder is missing by the outcome, and others at random
        table.loc[rng.random(rows) < expit(y / y.std() - 1.5), "z0"] = np.nan
        others = table.columns.drop(["z0", "y"])
        table[others] = table[others].mask(rng.random((rows, len(others))) < 0.05)
    return {
        "table": table,
        "options": {"tiers": [list(table.columns[:-2]), ["x"], ["y"]]},
        "question": ({"x": world.arms[0]}, {"x": world.arms[1]}, "y"),
        "truth": world.truth(rng),
        "error": world.known_form(x, z, y),
        "treatment": world.treatment,
    }


def panel(rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """Two series that feed each other, with units' own levels and perhaps a trend."""
    steps = rng.choice([5, 10, 40, rows])
    slopes = np.array([[rng.uniform(0, 0.6), rng.uniform(-0.3, 0.3)], rng.uniform(0, 0.5, 2)])
    values = np.zeros((steps + 50, rows // steps, 2))
    for step in range(1, len(values)):
        values[step] = values[step - 1] @ slopes.T + rng.normal(size=values.shape[1:])
    values, time = values[50:], np.arange(steps)
    before = (values[:-1] - values[:-1].mean(axis=0)).reshape(-1, 2)
    levels = rng.normal(size=(rows // steps, 1)) + rng.normal(size=(rows // steps, 2))
    drift = rng.integers(2) * np.linspace(0, 1, steps)[:, None, None] * rng.uniform(2, 5, 2)
    table = pd.DataFrame((values + levels + drift).reshape(-1, 2), columns=["x", "y"])
    table = table.assign(unit=np.tile(range(rows // steps), steps), step=time.repeat(rows // steps))
    high, low = table["x"].quantile([0.8, rng.choice([0.2, 0.5])])
    return {
        "table": table,
        "options": {"lags": 1, "series": "unit"},
        "question": ({"x[t-1]": high}, {"x[t-1]": low}, "y"),
        "truth": slopes[1, 0] * (high - low),
        "error": np.sqrt(np.linalg.inv(before.T @ before)[0, 0]) * (high - low),
        "treatment": f"{steps} steps",
    }


def trial(family: str, rows: int, rng: np.random.Generator, **settings: Any) -> dict[str, Any]:
    case = panel(rows, rng) if family == "panel" else study(family, rows, rng)
    found = irm.learn_structure(case["table"], seed=0, jobs=1, **case["options"], **settings)
    effect = found.effect(*case["question"])
    return {
        "family": family,
        "treatment": case["treatment"],
        "covered": effect.low <= case["truth"] <= effect.high,
        "width": (effect.high - effect.low) / (2 * 1.96 * case["error"]),
    }


def summarise(results: list[dict[str, Any]], by: str | list[str] = "family") -> None:
    table = pd.DataFrame(results)
    summary = (
        pd.concat([table, table.assign(family="all")])
        .groupby(by, sort=False)
        .agg(
            worlds=("covered", "size"),
            covered=("covered", "mean"),
            median_width=("width", "median"),
            within_twice=("width", lambda widths: (widths <= 2).mean()),
        )
    )
    print(summary.round(2).to_string())


def real_studies() -> None:
    folder = Path(os.environ["IRM_DATA"], "effects")
    for name, cause, outcome, among in [
        ("nsw", "treat", "re78", None),
        ("nsw_cps", "treat", "re78", "treat=1"),
        ("nsw_cps", "treat", "re78", None),
        ("nhefs", "qsmk", "wt82_71", None),
    ]:
        tiers, start = folder / f"{name.removesuffix('_cps')}_tiers.csv", time.process_time()
        found = irm.learn_structure(folder / f"{name}.csv", tiers=tiers, seed=0, jobs=1)
        middle = time.process_time()
        print(f"\n{name}\n{found.effect({cause: 1}, {cause: 0}, outcome, among=among)}")
        print(f"CPU seconds: learn {middle - start:.1f}, effect {time.process_time() - middle:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    for name, default in {"seed": 100, "worlds": 100, "rows": 800}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    if options.families == ["real"]:
        return real_studies()
    summarise(
        [
            trial(
                family,
                options.rows,
                np.random.default_rng([options.seed, FAMILIES.index(family), n]),
            )
            for family in options.families
            for n in range(options.worlds)
        ]
    )


if __name__ == "__main__":
    main()
