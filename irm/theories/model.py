"""The parts of a logical theory (Griffiths and Tenenbaum, Figure 10)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from irm.arrays import Ints
from irm.errors import InputError
from irm.probability import noisy_or
from irm.theories.parameters import Chance, Parameter, ParameterGrid

#: Every causal predicate ends in this type. Links hold on all trials, so atoms leave it out.
TRIAL = "Trial"
_ATOM = re.compile(r"([^\W\d]\w*)\s*(?:\((.*)\))?")


class Atom(NamedTuple):
    predicate: str
    arguments: tuple[str, ...]

    @classmethod
    def parse(cls, text: Any) -> "Atom | None":
        match = _ATOM.fullmatch(text.strip()) if isinstance(text, str) else None
        if not match:
            return None
        inside = (match[2] or "").strip()
        arguments = tuple(part.strip() for part in re.split("[,;]", inside)) if inside else ()
        return cls(match[1], arguments) if all(arguments) else None

    def __str__(self) -> str:
        return (
            f"{self.predicate}({', '.join(self.arguments)})" if self.arguments else self.predicate
        )


@dataclass(frozen=True)
class EntityType:
    parent: str | None = None
    #: None leaves the type open: its entities are those that the trials name.
    entities: tuple[str, ...] | None = None
    #: Of the power law from which an open type's count is sampled.
    exponent: float = 2.0
    #: Where its count is inferred, a larger one is computed as this.
    most: int = 20


@dataclass(frozen=True)
class Form:
    """How an effect depends on its linked causes that are present."""

    background: Chance = Chance()
    #: By cause predicate.
    strengths: dict[str, Chance] = field(default_factory=dict)
    preventers: dict[str, Chance] = field(default_factory=dict)
    #: In place of noisy-OR: the probability with 0, 1, 2 ... causes. The last holds for more.
    by_count: tuple[Chance, ...] = ()

    @property
    def chances(self) -> list[Chance]:
        return [
            self.background,
            *self.strengths.values(),
            *self.preventers.values(),
            *self.by_count,
        ]

    def log_silent(self, counts: Mapping[str, Ints], cases: int, grid: ParameterGrid) -> Any:
        """log P(no effect), grid points by cases, from each cause predicate's count by case."""
        if self.by_count:
            table = np.column_stack([grid.column(chance) for chance in self.by_count])
            total = sum(counts.values(), np.zeros(cases, np.int64))
            return noisy_or.log_failure(table[:, np.minimum(total, len(self.by_count) - 1)])

        def all_fail(strengths: dict[str, Chance]) -> Any:
            terms = (
                noisy_or.times(counts.get(name, 0), noisy_or.log_failure(grid.column(w))[:, None])
                for name, w in strengths.items()
            )
            return sum(terms, np.zeros((len(grid), cases)))

        silent = (
            all_fail(self.strengths) + noisy_or.log_failure(grid.column(self.background))[:, None]
        )
        if not self.preventers:
            return silent
        prevented = noisy_or.log_complement(all_fail(self.preventers))
        return np.minimum(np.logaddexp(silent, noisy_or.log_complement(silent) + prevented), 0)


@dataclass(frozen=True)
class Predicate:
    name: str
    #: The type of each argument, without the trial.
    types: tuple[str, ...]
    #: The prior of a structural predicate, or the rate of a causal one that has no causes.
    chance: Chance = Chance()
    #: Only an effect has one.
    form: Form | None = None
    #: Whether the order of the first two arguments means nothing.
    symmetric: bool = False
    #: Other names for its column in a table of trials.
    columns: tuple[str, ...] = ()

    def atom(self, arguments: Sequence[str]) -> Atom | None:
        """In its one standard spelling. An atom that names an entity twice does not exist."""
        if len(set(arguments)) < len(arguments):
            return None
        if self.symmetric:
            arguments = [*sorted(arguments[:2]), *arguments[2:]]
        return Atom(self.name, tuple(arguments))

    def __str__(self) -> str:
        return str(Atom(self.name, self.types))


@dataclass(frozen=True)
class Law:
    #: Structural atoms, each with the truth value that it must have.
    conditions: tuple[tuple[Atom, bool], ...]
    #: Pairs of variables that must differ.
    distinct: tuple[tuple[str, str], ...]
    cause: Atom
    effect: Atom
    chance: Chance
    #: Each variable's type. Any other argument is an entity.
    variables: dict[str, str]

    def __str__(self) -> str:
        parts = [f"{'' if wanted else 'not '}{atom}" for atom, wanted in self.conditions]
        parts += [f"{first} != {second}" for first, second in self.distinct]
        condition = f"if {' and '.join(parts)}: " if parts else ""
        return f"{condition}{self.cause} -> {self.effect}, with probability {self.chance}"


@dataclass(frozen=True)
class Ontology:
    types: dict[str, EntityType]

    def lineage(self, name: str | None) -> Iterator[str]:
        while name is not None:
            yield name
            name = self.types[name].parent

    def leaves(self, name: str) -> list[str]:
        """The types at or below this one that have no subtypes. Only these hold entities."""
        parents = {kind.parent for kind in self.types.values()}
        return [leaf for leaf in self.types if leaf not in parents and name in self.lineage(leaf)]

    def members(self, name: str, entities: Mapping[str, Sequence[str]]) -> list[str]:
        return [entity for leaf in self.leaves(name) for entity in entities.get(leaf, ())]

    def declared(self) -> dict[str, tuple[str, ...]]:
        """The entities of the closed types."""
        return {name: t.entities for name, t in self.types.items() if t.entities is not None}


@dataclass(frozen=True)
class LogicalTheory:
    name: str
    description: str
    parameters: dict[str, Parameter]
    ontology: Ontology
    structural: dict[str, Predicate]
    #: Causes come before their effects.
    causal: dict[str, Predicate]
    laws: tuple[Law, ...]

    @property
    def structure_chances(self) -> list[Chance]:
        return [p.chance for p in self.structural.values()] + [law.chance for law in self.laws]

    @property
    def form_chances(self) -> list[Chance]:
        return [chance for p in self.causal.values() if p.form for chance in p.form.chances]

    @property
    def unseen_types(self) -> list[str]:
        """Those that laws speak of and no trial can name, for no causal predicate takes them."""
        leaves = self.ontology.leaves
        seen = {leaf for p in self.causal.values() for kind in p.types for leaf in leaves(kind)}
        used = {
            leaf for law in self.laws for kind in law.variables.values() for leaf in leaves(kind)
        }
        return [name for name in self.ontology.types if name in used - seen]

    def check_parameters(self) -> None:
        """The prior over networks and the likelihood each sum out their own parameters."""
        in_forms = {chance.parameter for chance in self.form_chances}
        for chance in self.structure_chances:
            if chance.fixed(self.parameters) is None and chance.parameter in in_forms:
                raise InputError(
                    f"parameters.{chance.parameter} is learned, so it cannot stand both in a "
                    "functional form and in a structural prior or law. Use two parameters."
                )
