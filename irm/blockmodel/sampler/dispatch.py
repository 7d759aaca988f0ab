"""One degree-corrected network: each chain takes the sampler that suits what its search found.

The sparse sampler holds a class's mass fixed while nodes move. Where the degrees within a class
are alike, kappa is large and ties the mass to the class's size, so that nodes can hardly move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general.sampler import MONITORED, BlockSampler, Walker
from irm.blockmodel.sampler.sparse.sampler import SparseSampler
from irm.chains import Draw, Sampler


@dataclass(frozen=True)
class EitherSampler:
    sparse: SparseSampler
    general: BlockSampler
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Any:
        state = self.sparse.start(rng, pause)
        net = state.partition.net
        rigid = net.kappa.max() > efforts.RIGID_KAPPA and net.unsure.mean() < efforts.RESTLESS
        return self.general.start(rng, pause) if rigid else state

    def sweep(self, state: Any, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        self._owner(state).sweep(state, rng, pause)

    def record(self, state: Any) -> Draw:
        return self._owner(state).record(state)

    def snapshot(self, state: Any) -> Draw:
        return self._owner(state).snapshot(state) | {"general": isinstance(state, Walker)}

    def restore(self, snapshot: Draw) -> Any:
        return (self.general if snapshot.get("general") else self.sparse).restore(snapshot)

    def _owner(self, state: Any) -> Sampler:
        return self.general if isinstance(state, Walker) else self.sparse
