"""Learning a causal network from observations."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from irm.api.structure.hidden import SchemaSource, as_schema
from irm.api.structure.result import StructurePosterior
from irm.chains import Workers, choose_seed, run_chains
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.relations.queries.labels import read_labels
from irm.remarks import remark
from irm.structure import summary
from irm.structure.exact import check_size, enumerate_posterior
from irm.structure.kernels.arrays import FORBIDDEN, FREE
from irm.structure.likelihoods.choice import LIKELIHOODS, choose_likelihood
from irm.structure.observations import Observations, read_observations
from irm.structure.priors import edge_rules, plain_prior, schema_prior
from irm.structure.problem import MAX_PARENTS, Problem
from irm.structure.sampler import StructureSampler
from irm.tables import read_table

Edges: TypeAlias = Iterable[tuple[Any, Any]] | pd.DataFrame | str | os.PathLike[str]


def learn_structure(
    observations: Any,
    *,
    schema: SchemaSource | None = None,
    prior: str | None = None,
    likelihood: str = "table",
    interventions: str | None = None,
    required: Edges = (),
    forbidden: Edges = (),
    classes: Any = None,
    states: Mapping[str, Sequence[Any]] | None = None,
    present: Mapping[str, Any] | None = None,
    ignore: Sequence[str] = (),
    exact: bool = False,
    alpha: float | None = None,
    beta: tuple[float, float] | None = None,
    sample_size: float | None = None,
    max_parents: int = MAX_PARENTS,
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> StructurePosterior:
    """The posterior over acyclic graphs, from a table with one column for each variable.

    The prior is a `schema`, in which `classes` may place variables, or else `prior`: blocks
    (the default), ordered, sparse or uniform. `likelihood` is table or noisy-or.
    `interventions` is the column that names the variables set in each row. `required` and
    `forbidden` are pairs, or tables with the columns source and target. `alpha`, `beta` and
    `sample_size` fix what is otherwise inferred. docs/structure.md has the model.
    """
    if likelihood not in LIKELIHOODS:
        raise InputError(f"The likelihood is {' or '.join(LIKELIHOODS)}, not {likelihood!r}.")
    noisy, clock, seed = likelihood == "noisy-or", CpuClock(), choose_seed(seed)
    if schema is not None and not (prior is None and alpha is None and beta is None):
        raise InputError("A schema is itself the prior: leave out prior, alpha and beta.")
    if schema is None and classes is not None:
        raise InputError("Variables can be assigned to classes only in a schema.")
    if not 1 <= max_parents <= 64:
        raise InputError(f"max_parents must lie from 1 to 64, not {max_parents}.")
    workers = Workers(jobs, executor, scheduler)

    with clock.phase("read"):
        data = read_observations(
            observations,
            binary=noisy,
            interventions=interventions,
            states=states,
            present=present,
            ignore=ignore,
            measures=False,
        )
        remark(data.description)
        if exact:
            check_size(len(data.names))
        given = None if schema is None else as_schema(schema)
        assigned = None if classes is None else read_labels(classes, nodes=data.names).to_dict()
        if given is None:
            graph_prior = plain_prior(prior or "blocks", len(data.names), alpha, beta)
        else:
            graph_prior = schema_prior(given, data.names, assigned)
        required, forbidden = edge_pairs(required), edge_pairs(forbidden)
        rule = edge_rules(data.names, required, forbidden, max_parents)
        if not graph_prior.binding:
            _isolate_constants(data, rule)
        model = choose_likelihood(data, likelihood, sample_size)
        problem = Problem(model, graph_prior, rule, max_parents)

    settings: dict[str, Any] = {
        "prior": "schema" if given else prior or "blocks",
        "schema": given and given.name,
        "likelihood": likelihood,
        "interventions": data.targets,
        "required": [list(map(str, edge)) for edge in required],
        "forbidden": [list(map(str, edge)) for edge in forbidden],
        "classes": assigned,
        "exact": exact,
        "alpha": alpha,
        "beta": beta,
        "sample_size": sample_size,
        "max_parents": max_parents,
    }
    if exact:
        with clock.phase("fit"):
            beliefs = summary.beliefs_of_enumeration(problem, enumerate_posterior(problem))
        return StructurePosterior(problem, beliefs, None, given, settings, seed, clock)
    sampler = StructureSampler(problem)
    schedule = sampler.schedule(draws, max_sweeps)
    settings |= {"chains": chains, "draws": draws, "max_sweeps": schedule.max_sweeps}
    with clock.phase("compile"):
        import_module("arviz_stats.base")
    with clock.phase("fit", all_threads=False):
        run = run_chains(sampler, schedule, seed, chains, workers)
        beliefs = summary.beliefs_of_run(problem, run)
    return StructurePosterior(problem, beliefs, run, given, settings, seed, clock)


def edge_pairs(edges: Edges) -> list[tuple[Any, Any]]:
    if not isinstance(edges, pd.DataFrame | str | os.PathLike):
        return list(getattr(edges, "edges", edges))
    table = read_table(edges)
    ends = table.require("source", "from", "cause"), table.require("target", "to", "effect")
    return list(zip(*(table.frame[end] for end in ends), strict=True))


def _isolate_constants(data: Observations, rule: np.ndarray) -> None:
    """Data say nothing about a constant's edges, and the prior alone would invent some."""
    constant = data.constant
    rule[(rule == FREE) & (constant[:, None] | constant)] = FORBIDDEN
    if constant.any():
        names = ", ".join(name for name, fixed in zip(data.names, constant, strict=True) if fixed)
        remark(f"Never varies, and so gets no edges: {names}.")
