"""How many chains a user asked for, and how long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from irm.chains.chain import Chain


@dataclass(frozen=True)
class Plan:
    seed: int
    chains: int = 4
    #: `draws` and `max_sweeps` count from sweep `after`, which is above 0 in a resumed run.
    draws: int | None = None
    max_sweeps: int | None = None
    after: int = 0

    def resumed(
        self, chains: Sequence[Chain], unfinished: bool, draws: int | None, max_sweeps: int | None
    ) -> "Plan":
        """An unfinished run keeps its planned end, unless it is given another."""
        if unfinished and draws is None and max_sweeps is None:
            return self
        done = max(0, *(chain.sweeps for chain in chains))
        return replace(self, draws=draws, max_sweeps=max_sweeps, after=done)
