"""The generative side of a theory: entities, facts, a network, and trials."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.theories.entities import Entities
from irm.theories.grounding import atoms_of, ground
from irm.theories.model import TRIAL, Atom, LogicalTheory, Predicate
from irm.theories.parameters import ParameterGrid
from irm.theories.space import MAX_OUTCOMES
from irm.theories.trials import MAX_TRIALS

#: A power law is cut off here.
MAX_SAMPLED_COUNT = 100


@dataclass(frozen=True, eq=False)
class World:
    """One sample from a theory."""

    seed: int
    parameters: dict[str, float]
    entities: dict[str, list[str]]
    #: The truth of each structural statement.
    facts: dict[str, bool]
    #: The causal network, as (cause, effect).
    links: list[tuple[str, str]]
    #: In the layout that `infer` reads.
    trials: pd.DataFrame


def simulate(
    theory: LogicalTheory, given: Mapping[str, Any] | None, trials: int | None, seed: int
) -> World:
    rng, ontology = np.random.default_rng(seed), theory.ontology

    def count(name: str) -> int:
        if name == TRIAL and ontology.types[name].entities:
            return len(ontology.types[name].entities or ())
        weights = np.arange(1.0, MAX_SAMPLED_COUNT + 1) ** -ontology.types[name].exponent
        return 1 + int(rng.choice(MAX_SAMPLED_COUNT, p=weights / weights.sum()))

    closed = Entities(ontology, given).closed
    unset = [t for t in ontology.types if ontology.leaves(t) == [t] and t not in (TRIAL, *closed)]
    entities = Entities(ontology, closed | {name: count(name) for name in unset})
    trials = count(TRIAL) if trials is None else trials
    if not isinstance(trials, int | np.integer) or not 0 <= trials <= MAX_TRIALS:
        raise InputError(f"The number of trials must be from 0 to {MAX_TRIALS:,}, not {trials}.")

    values = {name: parameter.draw(rng) for name, parameter in theory.parameters.items()}
    grounding = ground(theory, entities, {})
    truths = [
        bool(rng.random() < theory.structural[atom.predicate].chance.at(values))
        for atom in grounding.facts
    ]
    links = []
    for link, clauses in grounding.links.items():
        laws = {law for law, needs in clauses if all(truths[f] == wanted for f, wanted in needs)}
        if any(rng.random() < theory.laws[law].chance.at(values) for law in sorted(laws)):
            links.append(link)
    facts = dict(zip(grounding.facts, truths, strict=True)) | grounding.settled
    return World(
        seed,
        values,
        entities.by_type,
        {str(atom): truth for atom, truth in facts.items()},
        [(str(cause), str(effect)) for cause, effect in links],
        _trials(theory, entities, links, ParameterGrid({}, values, np.zeros(1)), trials, rng),
    )


def _trials(
    theory: LogicalTheory,
    entities: Entities,
    links: list[tuple[Atom, Atom]],
    point: ParameterGrid,
    trials: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    causes = defaultdict(list)
    for cause, effect in links:
        causes[effect].append(cause)
    states: dict[Atom, Any] = {}
    columns = {}
    for name, predicate in theory.causal.items():
        atoms = atoms_of(predicate, entities)
        if len(atoms) * trials > 4 * MAX_OUTCOMES:
            raise InputError(f"{trials:,} trials of {len(atoms):,} {name} variables are too many.")
        for atom in atoms:
            chance = predicate.chance.at(point.values)
            if predicate.form:
                counts: dict[str, Any] = defaultdict(int)
                for cause in causes[atom]:
                    counts[cause.predicate] += states[cause].astype(np.int64)
                chance = -np.expm1(predicate.form.log_silent(counts, trials, point)[0])
            states[atom] = rng.random(trials) < chance
        table = np.array([states[atom] for atom in atoms], bool).reshape(len(atoms), trials)
        columns[name] = _cells(predicate, atoms, table.T, entities)
    return pd.DataFrame(columns)


def _cells(predicate: Predicate, atoms: list[Atom], rows: Any, entities: Entities) -> list[str]:
    said = [place for place, kind in enumerate(predicate.types) if not entities.implied(kind)]
    if not said:
        return ["yes" if row.any() else "no" for row in rows]
    names = np.array([" ".join(atom.arguments[place] for place in said) for atom in atoms], object)
    return [" + ".join(names[row]) or "none" for row in rows]
