"""What a schema is worth to the structure learner, with default settings.

    IRM_DATA=... python experiments/benchmarks/schemas.py [worlds] [known] [calibration] [dream4]

`dream4` reads dream4/expression1.csv to gold3.csv, and needs `pip install scikit-learn`.
"""

import argparse
import logging
import os
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import summed_out

import irm
from irm.api import experiments
from irm.chains import Chain, Workers, run_chains
from irm.schemas.model import ArcMechanism, Rate
from irm.structure.hidden.sampler import HiddenSampler
from irm.structure.hidden.space import space_of
from irm.structure.sampler.class_model import random_classes
from irm.structure.sampler.monte_carlo_error import EdgeEstimates
from irm.structure.sampler.single import WARMUP, StructureSampler

experiments.load("schema-transfer")
systems = import_module("irm.api.experiments._systems")
LINK, STRENGTH = 0.25, Rate.about(0.7)


def true_schema(sizes: bool) -> irm.Schema:
    disease = irm.Schema.load("disease")
    classes = [
        replace(
            c,
            base_rate=Rate.about(systems.BACKGROUNDS[c.name]),
            size=systems.SIZES[c.name] if sizes else None,
        )
        for c in disease.classes
    ]
    mechanisms = dict.fromkeys([("B", "D"), ("D", "S")], ArcMechanism(1.0, STRENGTH))
    probability = LINK * (disease.probability > 0)
    return replace(disease, classes=tuple(classes), probability=probability, mechanisms=mechanisms)


def learn(table: Any, **given: Any) -> tuple[Any, float]:
    """The posterior, and its CPU seconds without compilation."""
    began = time.process_time()
    found = irm.learn_structure(table, seed=0, jobs=1, **given)
    return found, time.process_time() - began - found.summary["cpu_seconds"]["compile"]


def links(truth: nx.DiGraph, names: Any) -> np.ndarray:
    return nx.to_numpy_array(truth, list(names), weight=None) > 0


def log_loss(chances: np.ndarray, linked: np.ndarray) -> float:
    """Summed over ordered pairs, with probabilities kept from 0.001 to 0.999."""
    right = np.where(linked, chances, 1 - chances).clip(0.001, 0.999)
    return float(-np.log(right[~np.eye(len(right), dtype=bool)]).sum())


def errors(chances: np.ndarray, linked: np.ndarray) -> int:
    """Of the edges above one half."""
    wrong = (chances > 0.5) != linked
    return int(np.triu(wrong | wrong.T).sum())


def from_the_truth(found: Any, truth: nx.DiGraph, sweeps: int) -> np.ndarray:
    """Edge probabilities from four chains that start at the true graph, classes and parameters."""
    problem, rng = found.problem, np.random.default_rng(1)
    edge, kinds = links(truth, found.variables), nx.get_node_attributes(truth, "class")
    labels = [0, 1, 2]
    if schema := found.given_schema:
        # A learned schema's classes have other names, so they are matched by their members'.
        votes = [
            [sum(f" {kind}" in m for m in c.members) + (c.name == kind) for c in schema.classes]
            for kind in "BDS"
        ]
        labels = [list(problem.prior.schema_classes).index(n) for n in np.argmax(votes, axis=1)]
    of = np.array([labels["BDS".index(kinds[name])] for name in found.variables])
    start = problem.likelihood.blank(rng) | random_classes(problem.prior, rng)
    start["powers"][edge.T] = nx.to_numpy_array(truth, found.variables, weight="power").T[edge.T]
    start["backgrounds"] = np.array([systems.BACKGROUNDS[kinds[name]] for name in found.variables])
    states = (dict(np.random.PCG64(seed).state) for seed in range(4))
    chains = [Chain(state, -WARMUP, start | {"edge": edge, "of": of}) for state in states]
    sampler = HiddenSampler(space) if (space := space_of(found.job)) else StructureSampler(problem)
    run = run_chains(sampler, sampler.schedule(draws=sweeps), 0, chains, Workers(1))
    return EdgeEstimates.of(run).probability


def worlds(rng: np.random.Generator, options: argparse.Namespace) -> None:
    """Disease worlds of new variables, 25 rows."""
    sources = [systems.observe(systems.disease_network(rng), 300, rng) for _ in range(3)]
    learned = learn([table.add_prefix("old ") for table in sources], likelihood="noisy-or")[0]
    priors = {"none": None, "learned": learned.to_schema()}
    priors |= {"written": true_schema(False), "with sizes": true_schema(True)}
    results = []
    for number, own in enumerate(rng.spawn(options.worlds)):
        truth = systems.disease_network(own)
        table = systems.observe(truth, 25, own)
        chances, linked = summed_out.given_sizes(table), links(truth, table)
        results.append({"prior": "summed out", "errors": errors(chances, linked)})
        results[-1]["log_loss"] = log_loss(chances, linked)
        for name, schema in priors.items():
            found, seconds = learn(table, schema=schema, likelihood="noisy-or")
            result = {"prior": name, "errors": irm.structural_errors(found.graph, truth)}
            result["log_loss"] = loss = log_loss(found.matrix.to_numpy(), linked)
            result |= {"seconds": seconds, "converged": found.converged}
            if number < options.long:
                chances = from_the_truth(found, truth, options.sweeps)
                result |= {"same_worlds": loss, "from_truth": log_loss(chances, linked)}
            results.append(result)
            print(result, flush=True)
    print(pd.DataFrame(results).groupby("prior", sort=False).mean().round(2).to_string())


def known(rng: np.random.Generator, options: argparse.Namespace) -> None:
    """A schema fitted to three other networks over the same variables, 50 rows, beside the
    fewest errors that can be expected."""
    results = []
    for own in rng.spawn(options.worlds):
        truth, *others = (systems.disease_network(own) for _ in range(4))
        table, fit = systems.observe(truth, 50, own), irm.fit(others, seed=0, directed=True, jobs=1)
        best = summed_out.given_classes(table, dict(truth.nodes(data="class")), own)
        results.append(("summed out", errors(best, links(truth, table)), np.nan))
        priors = {"none": {}, "knows all": {"schema": fit.to_schema()}}
        for name, given in priors.items():
            found, seconds = learn(table, likelihood="noisy-or", **given)
            results.append((name, irm.structural_errors(found.graph, truth), seconds))
    table = pd.DataFrame(results, columns=["prior", "errors", "seconds"])
    print(table.groupby("prior", sort=False).mean().round(1).to_string())


def calibration(rng: np.random.Generator, options: argparse.Namespace) -> None:
    """Worlds drawn from the true schema with its sizes, parameters and all, 25 rows."""
    schema, pairs = true_schema(True), []
    for own in rng.spawn(options.worlds):
        truth, names = nx.DiGraph(), {}
        for kind in schema.classes:
            names[kind.name] = [f"{kind.name}{number}" for number in range(kind.size)]
            for name in names[kind.name]:
                truth.add_node(name, background=own.beta(*kind.base_rate.shapes))
        for causes, effects in ((names["B"], names["D"]), (names["D"], names["S"])):
            chance = own.beta(2 * LINK, 2 - 2 * LINK)
            linked = own.random((len(causes), len(effects))) < chance
            for cause, effect in np.argwhere(linked):
                truth.add_edge(causes[cause], effects[effect], power=own.beta(*STRENGTH.shapes))
        table = irm.sample_observations(truth, 25, seed=own)[own.permutation(list(truth))]
        found = learn(table, schema=schema, likelihood="noisy-or")[0]
        apart = ~np.eye(len(truth), dtype=bool)
        pairs.append(np.c_[found.matrix.to_numpy()[apart], links(truth, table)[apart]])
    table = pd.DataFrame(np.vstack(pairs), columns=["probability", "true"])
    tenths = table.groupby((table["probability"] * 10).clip(upper=9).astype(int))
    print(tenths.mean().assign(pairs=tenths.size()).round(3).to_string())


def forest(table: pd.DataFrame) -> np.ndarray:
    """In the manner of GENIE3: each gene's causes by their importance in randomised trees."""
    from sklearn.ensemble import ExtraTreesRegressor

    values = ((table - table.mean()) / table.std()).to_numpy()
    importance = np.zeros((values.shape[1],) * 2)
    for gene, others in enumerate(~np.eye(len(importance), dtype=bool)):
        trees = ExtraTreesRegressor(60, max_features="sqrt", random_state=0)
        importance[others, gene] = trees.fit(
            values[:, others], values[:, gene]
        ).feature_importances_
    return importance


def dream4(rng: np.random.Generator, options: argparse.Namespace) -> None:
    """The area under the precision-recall curve, over ordered pairs."""
    from sklearn.metrics import average_precision_score

    folder, golds, results = Path(os.environ["IRM_DATA"], "dream4"), {}, []
    tables = {n: pd.read_csv(folder / f"expression{n}.csv") for n in (1, 2, 3)}
    for number, table in tables.items():
        golds[number] = nx.empty_graph(table.columns, nx.DiGraph)
        golds[number].add_edges_from(pd.read_csv(folder / f"gold{number}.csv").to_numpy())
    for number, table in tables.items():
        others = [nx.relabel_nodes(g, f"{n} {{}}".format) for n, g in golds.items() if n != number]
        schema = irm.fit(others, seed=0, directed=True, degree_corrected=False, jobs=1).to_schema()
        apart, began = ~np.eye(table.shape[1], dtype=bool), time.process_time()
        found = {"forest": (forest(table), time.process_time() - began, None)}
        for name, given in {
            "sparse": {"prior": "sparse"},
            "default": {},
            "schema": {"schema": schema},
            "nothing hidden": {"hidden": 0},
            "schema, nothing hidden": {"schema": schema, "hidden": 0},
        }.items():
            posterior, seconds = learn(table, **given)
            found[name] = posterior.matrix.to_numpy(), seconds, posterior.converged
        for name, (scores, seconds, converged) in found.items():
            area = average_precision_score(links(golds[number], table)[apart], scores[apart])
            results.append((name, number, area, seconds, converged))
            print(results[-1], len(schema.classes), flush=True)
    table = pd.DataFrame(results, columns=["method", "network", "area", "seconds", "converged"])
    print(table.groupby("method", sort=False)[["area", "seconds"]].mean().round(3).to_string())


def main() -> None:
    parts = {part.__name__: part for part in (worlds, known, calibration, dream4)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=10)
    parser.add_argument("--long", type=int, default=0, help="worlds also run from the truth")
    parser.add_argument("--sweeps", type=int, default=1200, help="of each chain from the truth")
    options = parser.parse_args()
    logging.getLogger("irm").setLevel("WARNING")
    for name in options.parts or parts:
        parts[name](np.random.default_rng(options.seed), options)


if __name__ == "__main__":
    main()
