"""Inference with logical theories."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import Any

from irm.api.theories.result import Inference
from irm.api.theories.theory import Theory
from irm.errors import InputError
from irm.remarks import remark
from irm.tables import Table
from irm.tables.groups import group_rows
from irm.theories import exact
from irm.theories.averaging import Rivals, check_same_data
from irm.theories.columns import grouping_columns
from irm.theories.entities import Entities
from irm.theories.grounding import ground, read_given
from irm.theories.parameters import shares
from irm.theories.posterior import METHODS, Posterior
from irm.theories.trials import read_trials, trials_table

TheorySource = str | PathLike[str] | Theory
#: Unless it is asked for, a history with more rows than this is left out.
_MAX_UNASKED_HISTORY = 100_000


class ImpossibleTrials(InputError):
    """No hypothesis of any of the theories allows the trials."""

    def __init__(self, message: str, trial: int = 0) -> None:
        super().__init__(message)
        #: The number, from 1, of the trial that left no hypothesis.
        self.trial = trial


def infer(
    theory: TheorySource | Sequence[TheorySource],
    trials: Any = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    entities: Mapping[str, Any] | None = None,
    given: str | Sequence[str] = (),
    theory_prior: Sequence[float] | None = None,
    method: str = "auto",
    by_trial: bool | None = None,
    hindsight: bool = False,
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> Inference:
    """The posterior of each structural fact and causal link.

    `theory` is a name, a file or a `Theory`; a list of them is compared and averaged over.
    `trials` is a file, a DataFrame, or shorthand such as "ab+ ab+ a-"; None gives the prior.
    `parameters` fixes or frees parameters, as in {"beta": "1/6", "epsilon": "Beta(1, 9)"}.
    `entities` names those of a type, or counts them: {"Block": ["a", "b"], "Power": 3}.
    With {"Power": "?"} the count of a type that cannot be seen is inferred.
    `given` holds known facts, such as "not Has(blicket, b)". `method` is "auto", "exact" or
    "sampled". `by_trial` keeps the posterior after every trial; by default, where that is quick.
    An outcome marked "?" is predicted from the earlier trials, or with `hindsight` from all.
    """
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    theories = _theories(theory, parameters or {})
    prior = shares(theory_prior, len(theories), "The prior over theories")
    first = next(iter(theories.values()))
    table = None if trials is None else trials_table(trials, first)
    by = {} if table is None else grouping_columns(table, first)
    parts: Mapping[tuple[str, ...], Table | None] = {(): None}
    if table is not None:
        rows = group_rows(table, list(by.values()))
        parts = {key: Table(table.header, table.body.rows(own)) for key, own in rows.items()}

    groups = {}
    for key, part in parts.items():
        posteriors = {}
        for name, each in theories.items():
            cast = Entities(each.ontology, entities)
            read = read_trials(part, each, cast, table) if part and table else []
            known = read_given([given] if isinstance(given, str) else given, each, cast)
            cast.sort()
            unknown = [kind for kind in each.unseen_types if kind not in cast.closed]
            listed = "; ".join(
                filter(None, [str(cast), *(f"the count of {k} is inferred" for k in unknown)])
            )
            posteriors[name] = Posterior(ground(each, cast, known), read, hindsight)
        check_same_data(posteriors)
        groups[key] = Rivals(posteriors, prior)
        opening = f"{', '.join(key)}: read" if key else "Read"
        remark(f"{opening} {len(read)} trial{'s' * (len(read) != 1)}. Entities: {listed}.")
    if read and read[0].carried:
        remark(f"Not analysed, but listed with the predictions: {', '.join(read[0].carried)}.")

    everything = [p for rivals in groups.values() for p in rivals.posteriors.values()]
    if by_trial is None:
        by_trial = method != "sampled" and all(map(_history_is_quick, everything))
    settings: dict[str, Any] = {"given": given, "entities": entities or {}, "by_trial": by_trial}
    settings["hindsight"] = hindsight
    for posterior in everything:
        last = len(posterior.trials)
        asked = {stop for stop, questions in posterior.space.questions.items() if questions}
        stops = range(last + 1) if by_trial else sorted({*asked, last})
        if posterior.needs_sampling(method, len(stops)):
            from irm.chains import Workers, choose_seed

            seed = choose_seed(seed)
            sampling = {"seed": seed, "chains": chains, "draws": draws, "max_sweeps": max_sweeps}
            settings |= sampling
            posterior.sample(stops, sampling | {"workers": Workers(jobs, executor, scheduler)})
        else:
            posterior.enumerate(stops)

    if not any(rivals.possible for rivals in groups.values()):
        refutations = [text for rivals in groups.values() for text in rivals.refutations]
        advice = "No causal network fits; a theory with some noise (epsilon above 0) may."
        trial = max(posterior.impossible or 0 for posterior in everything)
        raise ImpossibleTrials(" ".join([*refutations, advice]), trial)
    return Inference(tuple(by), groups, theories, settings)


def _history_is_quick(posterior: Posterior) -> bool:
    stops, grounding = len(posterior.trials) + 1, posterior.grounding
    rows = stops * (len(grounding.facts) + len(grounding.links))
    return rows <= _MAX_UNASKED_HISTORY and exact.work(posterior.space, stops) <= exact.EASY_WORK


def _theories(
    sources: TheorySource | Sequence[TheorySource], parameters: Mapping[str, Any]
) -> dict[str, Theory]:
    """By distinct names. A parameter is set in every theory that has it."""
    listed = [sources] if isinstance(sources, str | PathLike | Theory) else list(sources)
    loaded = list(map(Theory.load, listed))
    if not loaded:
        raise InputError("Give at least one theory.")
    unknown = {k: v for k, v in parameters.items() if all(k not in t.parameters for t in loaded)}
    loaded[0].with_parameters(**unknown)
    theories = {}
    for number, theory in enumerate(loaded, 1):
        twin = sum(other.name == theory.name for other in loaded) > 1
        own = {key: value for key, value in parameters.items() if key in theory.parameters}
        theories[f"{theory.name} ({number})" if twin else theory.name] = theory.with_parameters(
            **own
        )
    return theories
