"""One degree-corrected network: each chain takes the sampler that suits what its search found.

The sparse sampler holds a class's mass fixed while nodes move, so they hardly can if the class's
degrees are alike. It cannot split two classes at once, which some networks need. Both show
as nodes
that stay put, and there the general sampler is fast.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.blockmodel.sampler.general.initialisation import RESTLESS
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
        return state if state.load.unsure >= RESTLESS else self.general.start(rng, pause)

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
