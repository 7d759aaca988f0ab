"""Letting the data choose: the plain model, degree correction, or degrees and no classes at all.

Each gets a short pilot chain on the data without some of its cells, and predicts those. Where
two predict alike, the one with fewer classes is the answer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from irm.blockmodel.model.terms import Model, can_correct_degrees
from irm.blockmodel.posterior.agreement import match_classes
from irm.blockmodel.posterior.predictive import predict
from irm.blockmodel.sampler.efforts import BELOW, NO_HUBS, Start
from irm.blockmodel.sampler.general.splitting import is_sparse
from irm.blockmodel.sampler.job import Job, ModelChoice
from irm.blockmodel.sampler.running import samplers_of
from irm.blockmodel.selection.degrees import only_sorts_degrees, variation
from irm.blockmodel.selection.heldout import trials_of
from irm.chains import Draw, Workers, map_seeded
from irm.chains.chain import TypedGenerator
from irm.relations.data import RelationalData
from irm.relations.sampling import around_random_walks, linked_cells

#: With fewer links, no difference could be clear.
FEWEST_LINKS = 100
#: Degrees' coefficient of variation beyond that of chance, below which there is nothing to
#: correct: among all nodes, and within large classes that hardly a node ever leaves.
LEAST_VARIATION, LEAST_WITHIN, LARGE_CLASS = 0.15, 0.1, 25
#: Classes are crisp if under this share of the nodes, and so many more, move in a pilot.
RESTLESS, STRAYS = 0.01, 3
#: Beyond this coefficient, a few classes will not explain the degrees of a large network.
HEAVY_TAILS = 1.0
#: A network of twice so many links is judged on a part of about so many.
PART = 6000
#: Folds are added until the outcome is clear, or so many links have been hidden.
FOLDS, ENOUGH_HIDDEN = 6, 1500
#: A pilot's sweeps, and the most that are kept.
SWEEPS, KEPT = 20, 20
#: A difference in log loss counts from so many standard errors. More classes must also gain
#: this share of it, which is about how far one short chain can mislead.
ERRORS, MARGIN = 2.0, 0.02
#: Correction has fewer classes if it has under this share of the plain model's. Its pilots find
#: only about four fifths of their own.
FEWER = 2 / 3
_UNTRIED = ModelChoice(False, f"With under {FEWEST_LINKS} links, degree correction was not tried.")
_EVEN = ModelChoice(False, "Degrees vary little more than by chance, so they need no correction.")
_EXPLAINED = ModelChoice(False, "The classes explain the degrees, which need no correction.")
_ONE_CLASS = (
    "Degree correction won, with one class: further classes only sorted the nodes by degree. "
    "To see those, ask for degree correction."
)


def choose_model(job: Job) -> Job:
    """The job with the model that won, and a record of how."""
    if not can_correct_degrees(job.data):
        return job
    # On this machine's threads, where the fit's clock sees it. The fit's seed plays no part, so
    # that fits with different seeds are of one model even where it is a close call.
    ((choice, pilot),) = map_seeded(_choose, [job], 0, Workers(1), "choosing the model")
    corrected, one_class = choice.degree_corrected, choice.statement == _ONE_CLASS
    model = replace(job.model, degree_corrected=corrected, one_class=one_class)
    return replace(job, model=model, choice=choice, pilot=pilot)


@dataclass(frozen=True)
class _Comparison:
    """Of two models: their log losses, the error of the difference, and their last pilots."""

    first: float
    second: float
    error: float
    #: Whether the second has fewer classes.
    has_fewer: bool
    folds: int
    pilots: list[list[Draw]]

    @property
    def lead(self) -> float:
        """Of the second model, with the margin that it has if its classes are fewer."""
        return self.first - self.second + self.has_fewer * MARGIN * abs(self.first)


@dataclass(frozen=True)
class _Pilots:
    job: Job
    rng: np.random.Generator
    pause: Callable[[], None]

    def run(self, job: Job, sweeps: int, origin: Start = NO_HUBS) -> list[Draw]:
        sampler, draws = samplers_of(job, [origin])[0], []
        state = sampler.start(self.rng, self.pause)
        for sweep in range(sweeps):
            self.pause()
            sampler.sweep(state, self.rng, self.pause)
            if (sweep + 1) % max(2, sweeps // KEPT) == 0:
                draws.append(sampler.record(state))
        return draws

    def compare(
        self, data: RelationalData, rivals: list[tuple[Model, Start]], sweeps: int, has_fewer: bool
    ) -> _Comparison:
        """`has_fewer` says that the second is known to need fewer classes."""
        losses, classes = np.empty((3, 0)), np.zeros(2)
        several = [len(relation.domains) for relation in data.relations] != [2]
        for fold, trial in enumerate(trials_of(data, FOLDS, self.rng), 1):
            pilots, rows = [], []
            for model, origin in rivals:
                job = Job(trial.rest, model, self.job.plan)
                pilots.append(self.run(job, sweeps, origin))
                rows.append(trial.losses(predict(job.data, job.layout, pilots[-1], trial.queries)))
            classes += [sum(draw["classes"] for draw in draws) for draws in pilots]
            losses = np.hstack([losses, np.array([*rows, np.ones(len(rows[0]))]) * trial.weights])
            means = losses[:2].sum(axis=1) / losses[2].sum()
            error = np.std(losses[0] - losses[1]) * math.sqrt(losses.shape[1]) / losses[2].sum()
            fewer = bool(has_fewer or classes[1] < FEWER * classes[0])
            found = _Comparison(float(means[0]), float(means[1]), float(error), fewer, fold, pilots)
            # One pilot can sit in a poor mode. So fewer classes never lose on one fold, and among
            # several relations, whose modes lie far apart, the second model never wins on one.
            won = found.lead > ERRORS * error and fold > several
            lost = found.lead < -(ERRORS if found.has_fewer else 1) * error
            enough = fold > 1 and fold * _links(data) >= FOLDS * ENOUGH_HIDDEN
            if won or enough or (lost and fold > found.has_fewer):
                break
        return found


def _choose(
    job: Job, rng: np.random.Generator, pause: Callable[[], None]
) -> tuple[ModelChoice, Draw | None]:
    """And a draw of the chosen model on the whole data, if a pilot made one."""
    data, links = job.data, _links(job.data)
    if links < FEWEST_LINKS:
        return _UNTRIED, None
    if (uneven := variation(data)) < LEAST_VARIATION:
        return _EVEN, None
    pilots = _Pilots(job, TypedGenerator(np.random.PCG64(rng.integers(2**63, size=2))), pause)
    # Only the whole can show this: a part has blurred classes and uneven degrees.
    if uneven < HEAVY_TAILS or links <= 2 * PART:
        draws = pilots.run(job, 4, replace(NO_HUBS, fewest_members=LARGE_CLASS))
        if _explains_degrees(data, draws):
            return _EXPLAINED, draws[-1]
    return _compare_models(pilots), None


def _compare_models(pilots: _Pilots) -> ModelChoice:
    job, data, links, where = pilots.job, pilots.job.data, _links(pilots.job.data), ""
    if large := links > 2 * PART:
        data = around_random_walks(data, PART, pilots.rng)
        where = f" among {sum(map(len, data.domains.values())):,} of the nodes"
    # On a part, or without their hubs, the pilots' classes cannot be counted. The plain model
    # needs more there, since degrees vary within its classes.
    unknown = large or is_sparse(sum(map(len, data.domains.values())), links)
    corrected = replace(job.model, degree_corrected=True)
    found = pilots.compare(data, [(job.model, NO_HUBS), (corrected, NO_HUBS)], SWEEPS, unknown)
    choice = _verdict(found, where)
    if (
        only_sorts_degrees(data, found.pilots[1][-1]["partition"])
        and not _is_crisp(found.pilots[0])
        and _one_class_will_do(pilots, corrected)
    ):
        return replace(choice, degree_corrected=True, statement=_ONE_CLASS)
    return choice


def _links(data: RelationalData) -> int:
    return sum(len(network.cells) for _, network in linked_cells(data))


def _verdict(found: _Comparison, where: str) -> ModelChoice:
    plain, corrected, error, fewer = found.first, found.second, found.error, found.has_fewer
    # Where every link has been hidden, only the pilots' own noise is left to allow for.
    doubt = error if found.folds == FOLDS else ERRORS * error
    wins = found.lead > (-doubt if fewer else ERRORS * error)
    gap = f"{abs((plain - corrected) / plain):.1%} (± {error / abs(plain):.1%})"
    reason = f"it predicted hidden cells{where} {gap} better"
    if wins != (corrected < plain) or abs(plain - corrected) < ERRORS * error:
        needs = "fewer" if fewer else "about as few"
        reason = f"it needs {needs} classes, and predicted hidden cells{where} alike, within {gap}"
    statement = f"{'Degree correction' if wins else 'The plain model'} won: {reason}."
    return ModelChoice(wins, statement, plain, corrected, error)


def _one_class_will_do(pilots: _Pilots, corrected: Model) -> bool:
    """On the whole network. Classes around hubs gain in the sample even where links are random,
    so they are judged on hidden cells, by longer pilots."""
    job = replace(pilots.job, model=corrected)
    if not only_sorts_degrees(job.data, pilots.run(job, 2)[-1]["partition"]):
        return False
    if not is_sparse(job.layout.nodes, _links(job.data)):
        return True
    if _links(job.data) < PART // 3:  # too few to tell
        return False
    found = pilots.compare(job.data, [(corrected, BELOW), (corrected, NO_HUBS)], 5 * SWEEPS, True)
    return found.lead > ERRORS * found.error


def _is_crisp(draws: list[Draw]) -> bool:
    """Nodes keep crossing the borders of classes that only sort them by degree."""
    first, last = draws[0]["partition"], draws[-1]["partition"]
    return bool(np.sum(match_classes(first, last)[first] != last) < RESTLESS * len(last) + STRAYS)


def _explains_degrees(data: RelationalData, draws: list[Draw]) -> bool:
    last = draws[-1]["partition"]
    large = len(last) >= LARGE_CLASS * draws[-1]["classes"]
    return bool(large and _is_crisp(draws)) and variation(data, last) < LEAST_WITHIN
