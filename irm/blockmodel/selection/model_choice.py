"""Letting the data choose between the plain model and the degree-corrected one.

Each gets a short chain on the data without some of its cells, and predicts those.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats
from irm.blockmodel.model.terms import can_correct_degrees
from irm.blockmodel.posterior.agreement import match_classes
from irm.blockmodel.posterior.predictive import predict
from irm.blockmodel.sampler.job import Job, ModelChoice
from irm.blockmodel.sampler.running import samplers_of
from irm.blockmodel.selection.heldout import HeldOutSplit, trials_of
from irm.chains import Draw, Workers, map_seeded
from irm.chains.chain import TypedGenerator
from irm.relations.data import RelationalData
from irm.relations.sampling import around_random_walks, linked_cells

#: With fewer links, no difference could be clear.
FEWEST_LINKS = 100
#: Degrees' coefficient of variation beyond that of chance, below which there is nothing to
#: correct: among all nodes, and within large classes that hardly a node ever leaves.
LEAST_VARIATION, LEAST_WITHIN, LARGE_CLASS, RESTLESS = 0.15, 0.1, 25, 0.01
#: Beyond this coefficient, a few classes will not explain the degrees of a large network.
HEAVY_TAILS = 1.0
#: A larger network is judged on a part of about so many links.
MOST_LINKS = 12_000
#: Folds are added until the difference is so many standard errors, or so many links are hidden.
FOLDS, DECISIVE, ENOUGH_HIDDEN = 6, 3.0, 6000
BURN_IN, DRAWS = 6, 34
#: Correction must lower the log loss by so many standard errors, and by this share.
ERRORS, MARGIN = 2.0, 0.005
_EXPLAINED = ModelChoice(False, "The classes explain the degrees, which need no correction.")


def choose_model(job: Job) -> Job:
    """The job with the model that won, and a record of how."""
    if not can_correct_degrees(job.data):
        return job
    # On this machine's threads, where the fit's clock sees it.
    (choice,) = map_seeded(_choose, [job], job.plan.seed, Workers(1), "choosing the model")
    model = replace(job.model, degree_corrected=choice.degree_corrected)
    return replace(job, model=model, choice=choice)


def _choose(job: Job, rng: np.random.Generator, pause: Callable[[], None]) -> ModelChoice:
    data, links = job.data, sum(len(network.cells) for _, network in linked_cells(job.data))
    if links < FEWEST_LINKS:
        return ModelChoice(
            False, f"With under {FEWEST_LINKS} links, degree correction was not tried."
        )
    if (variation := _variation(data)) < LEAST_VARIATION:
        return ModelChoice(
            False, "Degrees vary little more than by chance, so they need no correction."
        )
    rng, where = TypedGenerator(np.random.PCG64(rng.integers(2**63, size=2))), ""
    if links > MOST_LINKS * 4 // 3:
        # A part has blurred classes and uneven degrees, so only the whole can show this.
        if variation < HEAVY_TAILS and _explains_degrees(data, _pilot(job, rng, pause, 0, 3)):
            return _EXPLAINED
        data, links = around_random_walks(data, MOST_LINKS, rng), MOST_LINKS
        where = f" among {sum(map(len, data.domains.values())):,} of the nodes"
    losses = np.empty((3, 0))
    for fold, trial in enumerate(trials_of(data, FOLDS, rng), 1):
        plain, corrected = (
            Job(trial.rest, replace(job.model, degree_corrected=d), job.plan) for d in (False, True)
        )
        draws = _pilot(plain, rng, pause)
        if fold == 1 and _explains_degrees(data, draws):
            return _EXPLAINED
        both = (
            _losses(plain, draws, trial),
            _losses(corrected, _pilot(corrected, rng, pause), trial),
        )
        losses = np.hstack([losses, np.array([*both, np.ones(len(both[0]))]) * trial.weights])
        means = losses[:2].sum(axis=1) / losses[2].sum()
        error = float(np.std(losses[0] - losses[1]) * math.sqrt(losses.shape[1]) / losses[2].sum())
        if abs(means[0] - means[1]) > DECISIVE * error or fold * links >= FOLDS * ENOUGH_HIDDEN:
            break
    return _verdict(float(means[0]), float(means[1]), error, where)


def _verdict(plain: float, corrected: float, error: float, where: str) -> ModelChoice:
    wins = plain - corrected > max(ERRORS * error, MARGIN * abs(plain))
    gap = f"{abs((plain - corrected) / plain):.1%} (± {error / abs(plain):.1%})"
    if wins:
        statement = f"Degree correction won: it predicted hidden cells{where} {gap} better."
    elif plain <= corrected:
        statement = f"The plain model won: it predicted hidden cells{where} {gap} better."
    else:
        statement = (
            f"The plain model stays: degree correction predicted hidden cells{where} only "
            f"{gap} better."
        )
    return ModelChoice(wins, statement, plain, corrected, error)


def _pilot(
    job: Job,
    rng: np.random.Generator,
    pause: Callable[[], None],
    burn_in: int = BURN_IN,
    kept: int = DRAWS,
) -> list[Draw]:
    sampler, draws = samplers_of(job)[0], []
    state = sampler.start(rng, pause)
    for sweep in range(burn_in + kept):
        pause()
        sampler.sweep(state, rng, pause)
        if sweep >= burn_in:
            draws.append(sampler.record(state))
    return draws


def _losses(job: Job, draws: list[Draw], trial: HeldOutSplit) -> Floats:
    return trial.losses(predict(job.data, job.layout, draws, trial.queries))


def _explains_degrees(data: RelationalData, draws: list[Draw]) -> bool:
    """Classes that only sort nodes by degree are small, or nodes keep crossing their borders."""
    first, last = draws[0]["partition"], draws[-1]["partition"]
    moved = np.mean(match_classes(first, last)[first] != last)
    large = len(last) >= LARGE_CLASS * draws[-1]["classes"]
    return bool(large and moved < RESTLESS) and _variation(data, last) < LEAST_WITHIN


def _variation(data: RelationalData, partition: NDArray[Any] | None = None) -> float:
    """The highest of any position of any network, in its nodes' links or their total counts."""
    bounds = np.cumsum([len(nodes) for nodes in data.domains.values()])
    classes = np.zeros(bounds[-1], np.uint8) if partition is None else partition
    by_domain, highest = dict(zip(data.domains, np.split(classes, bounds[:-1]), strict=True)), 0.0
    for relation, network in linked_cells(data):
        ends, values = list(network.cells.T), network.values
        if not relation.directed:
            ends[:2] = [network.cells[:, :2].T.ravel()] * 2
        for domain, nodes in zip(relation.domains, ends, strict=True):
            own = by_domain[domain]
            highest = max(highest, _excess(np.bincount(nodes, minlength=len(own)), own, 1.0))
            if values is not None and len(values):
                totals = np.bincount(nodes, np.resize(values, len(nodes)), len(own))
                highest = max(highest, _excess(totals, own, (values**2).sum() / values.sum()))
    return highest


def _excess(degrees: NDArray[Any], classes: NDArray[Any], chance: float) -> float:
    """`chance` is the variance that chance alone gives, over the mean."""
    means = (np.bincount(classes, degrees) / np.maximum(1, np.bincount(classes)))[classes]
    beyond = np.sum((degrees - means) ** 2 - chance * means)
    return math.sqrt(beyond / np.sum(means**2)) if beyond > 0 else 0.0
