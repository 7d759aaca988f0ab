"""A logical theory, as users hold it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from irm.errors import InputError
from irm.screen import ShortRepr
from irm.theories.model import TRIAL, LogicalTheory, Predicate
from irm.theories.parameters import Parameter
from irm.theories.parser import built_in_theories, read_theory
from irm.theories.simulation import World, simulate


@dataclass(frozen=True, repr=False)
class Theory(ShortRepr, LogicalTheory):
    """Types, structural and causal predicates, laws and functional forms."""

    @classmethod
    def load(cls, source: "str | PathLike[str] | Theory", /, **parameters: Any) -> "Theory":
        """A built-in theory by name, or a TOML file. Keywords are as in `with_parameters`."""
        theory = source if isinstance(source, Theory) else cls(**vars(read_theory(source)))
        return theory.with_parameters(**parameters)

    @staticmethod
    def built_in() -> list[str]:
        return list(built_in_theories())

    def with_parameters(self, /, **parameters: Any) -> "Theory":
        """A copy. A number such as 0.1 or "1/6" fixes a parameter; a prior such as "uniform",
        "Beta(1, 9)" or [0, 0.1] has it learned."""
        if unknown := parameters.keys() - self.parameters.keys():
            known = ", ".join(self.parameters) or "none"
            raise InputError(f"{self.name} has no parameter {min(unknown)!r}. It has {known}.")
        parsed = {name: Parameter.parse(value, name) for name, value in parameters.items()}
        theory = replace(self, parameters=self.parameters | parsed)
        theory.check_parameters()
        return theory

    def sample(
        self,
        entities: Mapping[str, Any] | None = None,
        trials: int | None = None,
        seed: int | None = None,
    ) -> World:
        """Facts, a causal network and trials. Counts that are not given follow the theory."""
        from irm.chains import choose_seed

        return simulate(self, entities, trials, choose_seed(seed))

    @property
    def settings(self) -> dict[str, str]:
        """The parameters that inference uses."""
        used = {chance.parameter for chance in (*self.structure_chances, *self.form_chances)}
        return {name: str(value) for name, value in self.parameters.items() if name in used}

    def __str__(self) -> str:
        types = [
            " < ".join(self.ontology.lineage(name))
            + (f": {', '.join(kind.entities)}" if kind.entities and name != TRIAL else "")
            + ": its count is inferred" * (not kind.entities and name in self.unseen_types)
            for name, kind in self.ontology.types.items()
        ]
        parts = {
            "Parameters": [f"{name} = {value}" for name, value in self.parameters.items()],
            "Types": types,
            "Structural predicates": [f"{p} ~ {p.chance}" for p in self.structural.values()],
            "Causal predicates, on each trial": list(map(_form_text, self.causal.values())),
            "Laws": list(map(str, self.laws)),
        }
        blocks = ["\n  ".join([title, *lines]) for title, lines in parts.items() if lines]
        return "\n".join([f"{self.name}: {self.description}".removesuffix(": "), *blocks])


def _form_text(predicate: Predicate) -> str:
    form = predicate.form
    if form is None:
        return f"{predicate} ~ {predicate.chance}"
    if form.by_count:
        return f"{predicate} ~ by count of causes: {', '.join(map(str, form.by_count))}"
    terms = [f"background {form.background}", *(f"{c} {w}" for c, w in form.strengths.items())]
    terms += [f"prevented by {cause} {strength}" for cause, strength in form.preventers.items()]
    return f"{predicate} ~ noisy-OR: {', '.join(terms)}"
