"""A theory applied to entities: its facts, and the links that they can bring about."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from irm.errors import InputError
from irm.theories.counts import Coins, Needs, add_unseen
from irm.theories.entities import Entities
from irm.theories.model import Atom, Law, LogicalTheory, Predicate
from irm.theories.parser import split_negation

MAX_GROUNDINGS = 500_000

#: One way for a law to apply: its number, and the (open fact, wanted value) pairs that it needs.
Clause = tuple[int, Needs]


@dataclass(frozen=True, eq=False)
class Grounding:
    theory: LogicalTheory
    entities: Entities
    #: Ground structural atoms whose truth is open.
    facts: list[Atom]
    #: Those that the theory or the user settles.
    settled: dict[Atom, bool]
    given: dict[Atom, bool]
    #: Each (cause, effect) that some world has.
    links: dict[tuple[Atom, Atom], list[Clause]]
    #: Those that decide the counts of unseen types. They are numbered on from the facts.
    coins: Coins


def _combinations(domains: Sequence[Sequence[str]], what: object) -> "product[tuple[str, ...]]":
    if math.prod(map(len, domains)) > MAX_GROUNDINGS:
        raise InputError(f"{what} applies in more than the limit of {MAX_GROUNDINGS:,} ways.")
    return product(*domains)


def atoms_of(
    predicate: Predicate, entities: Entities, pattern: Sequence[str | None] | None = None
) -> list[Atom]:
    """Its ground atoms, or those that agree with the pattern."""
    pairs = zip(predicate.types, pattern or [None] * len(predicate.types), strict=True)
    domains = [entities.of(kind) if name is None else [name] for kind, name in pairs]
    atoms = map(predicate.atom, _combinations(domains, predicate))
    return [atom for atom in dict.fromkeys(atoms) if atom is not None]


def read_given(given: Sequence[str], theory: LogicalTheory, entities: Entities) -> dict[Atom, bool]:
    """Statements such as "Has(blicket, a)" and "not Has(blicket, b)"."""
    predicates = {name.casefold(): predicate for name, predicate in theory.structural.items()}
    known: dict[Atom, bool] = {}
    for text in given:
        statement, truth = split_negation(text)
        parsed = Atom.parse(statement)
        predicate = parsed and predicates.get(parsed.predicate.casefold())
        try:
            if not parsed or not predicate or len(parsed.arguments) != len(predicate.types):
                forms = ", ".join(map(str, predicates.values())) or "it has none"
                raise InputError(f"it fits no structural predicate of {theory.name} ({forms}).")
            atom = predicate.atom(list(map(entities.resolve, parsed.arguments, predicate.types)))
            if atom is None:
                raise InputError("it names one entity twice.")
            if known.setdefault(atom, truth) != truth:
                raise InputError("its opposite is given too.")
        except InputError as fault:
            raise InputError(f"The given fact {text!r}: {fault}") from None
    return known


def ground(theory: LogicalTheory, entities: Entities, given: dict[Atom, bool]) -> Grounding:
    entities.sort()
    facts, settled, nameless = [], {}, add_unseen(theory, entities)
    for predicate in theory.structural.values():
        prior = predicate.chance.fixed(theory.parameters)
        for atom in atoms_of(predicate, entities):
            if atom in given or prior in (0, 1):
                settled[atom] = given.get(atom, prior == 1)
            else:
                facts.append(atom)
    coins = Coins(entities, nameless, len(facts))
    grounding = Grounding(theory, entities, facts, settled, given, {}, coins)
    numbers = {atom: number for number, atom in enumerate(facts)}
    for number, law in enumerate(theory.laws):
        _apply(grounding, number, law, numbers)
    return grounding


def _apply(grounding: Grounding, number: int, law: Law, numbers: Mapping[Atom, int]) -> None:
    theory, entities = grounding.theory, grounding.entities
    predicates = theory.structural | theory.causal
    named = {}
    for atom in (law.cause, law.effect, *(atom for atom, _ in law.conditions)):
        for name, kind in zip(atom.arguments, predicates[atom.predicate].types, strict=True):
            if name not in law.variables:
                if not entities.is_a(name, kind):
                    raise InputError(f"laws[{number + 1}] needs the {kind} {name!r}.")
                named[name] = entities.resolve(name, kind)

    def bound(atom: Atom) -> Atom | None:
        return predicates[atom.predicate].atom([named[name] for name in atom.arguments])

    domains = [entities.of(kind) for kind in law.variables.values()]
    for values in _combinations(domains, f"laws[{number + 1}]"):
        named.update(zip(law.variables, values, strict=True))
        cause, effect = bound(law.cause), bound(law.effect)
        if not cause or not effect or any(named[x] == named[y] for x, y in law.distinct):
            continue
        needs = dict(need for name in values for need in grounding.coins.existence.get(name, ()))
        for condition, wanted in law.conditions:
            fact = bound(condition)
            if fact is None or grounding.settled.get(fact, wanted) != wanted:
                break
            if fact in numbers and needs.setdefault(numbers[fact], wanted) != wanted:
                break
        else:
            grounding.links.setdefault((cause, effect), []).append((number, tuple(needs.items())))
