"""How often each named move was accepted. The counts travel in a chain's snapshot."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from irm.chains.chain import Draw

_PREFIX = "moves/"


class Tally:
    """Counts by name, so a stored chain does not depend on which moves there are."""

    def __init__(self, snapshots: Iterable[Draw] = ()) -> None:
        self.counts: dict[str, tuple[int, int]] = {}
        for snapshot in snapshots:
            for key, counts in snapshot.items():
                if key.startswith(_PREFIX):
                    self.add(key.removeprefix(_PREFIX), *counts)

    def add(self, move: str, proposed: int, accepted: int) -> None:
        before = self.counts.get(move, (0, 0))
        self.counts[move] = before[0] + int(proposed), before[1] + int(accepted)

    def to_snapshot(self) -> Draw:
        return {_PREFIX + move: np.array(counts) for move, counts in self.counts.items()}

    def rates(self) -> dict[str, dict[str, Any]]:
        """What `summary.json` holds under `moves`."""
        return {
            move: {"proposed": proposed, "accepted": accepted, "acceptance": accepted / proposed}
            for move, (proposed, accepted) in self.counts.items()
            if proposed
        }
