"""The unknown count of a type that no trial can name, under its power law.

The type gets all the entities that it may have, in a row. Each has a coin, and exists if its own
coin and all the earlier ones are true. The coins are independent, like facts, so both engines
sum over the count as they stand.
"""

from dataclasses import dataclass

from scipy.special import zeta

from irm.theories.entities import Entities
from irm.theories.model import LogicalTheory

#: Facts by their numbers, each with the value that it must have.
Needs = tuple[tuple[int, bool], ...]
#: So many counts are reported, and the last stands for all larger ones too.
LISTED = 10


@dataclass(frozen=True)
class Count:
    """The statement that a type has so many entities."""

    kind: str
    number: int
    or_more: bool

    def __str__(self) -> str:
        return f"{self.number}{' or more' * self.or_more} of {self.kind}"


def add_unseen(theory: LogicalTheory, entities: Entities) -> dict[str, list[str]]:
    """By type, the nameless entities that it gains. Those that given facts name come first."""
    return {
        kind: entities.add_nameless(kind, theory.ontology.types[kind].most)
        for kind in theory.unseen_types
        if kind not in entities.closed
    }


class Coins:
    """Numbered from `first`, which is where the facts end."""

    def __init__(self, entities: Entities, nameless: dict[str, list[str]], first: int) -> None:
        self.chances: list[float] = []
        #: For each nameless entity to exist, and for each count to be the true one.
        self.existence: dict[str, Needs] = {}
        self.counts: dict[Count, Needs] = {}
        for kind, names in nameless.items():
            exponent = entities.ontology.types[kind].exponent
            needs: Needs = ()
            total = len(entities.of(kind))
            named = total - len(names)
            last = min(total, named + LISTED)
            for number, name in enumerate(names, named + 1):
                if number > 1:  # a power law has no count of 0
                    coin = first + len(self.chances)
                    # P(at least this many | at least one fewer). A steep law's tail underflows.
                    tail = zeta(exponent, number)
                    self.chances.append(float(tail and tail / zeta(exponent, number - 1)))
                    if number <= last:
                        self.counts[Count(kind, number - 1, False)] = (*needs, (coin, False))
                    needs += ((coin, True),)
                self.existence[name] = needs
                if number == last:
                    self.counts[Count(kind, last, True)] = needs
