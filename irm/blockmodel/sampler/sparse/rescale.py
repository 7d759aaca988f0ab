"""New masses for each class in turn."""

import numpy as np

from irm.blockmodel.model.arrays import count_proposal
from irm.blockmodel.sampler.sparse import pairs
from irm.blockmodel.sampler.sparse.arrays import TOP, SparseScratch, SparseState
from irm.blockmodel.sampler.sparse.counts import facing
from irm.blockmodel.sampler.sparse.pairs import FIRST
from irm.compiled.jit import kernel
from irm.compiled.random import accept


@kernel
def rescale(net: SparseState, work: SparseScratch, rng: np.random.Generator) -> None:
    pairs.tabulate(net, work)
    for k in range(net.marks[TOP]):
        if net.sizes[k] == 0:
            continue
        before = net.mass[0, k], net.mass[facing(net, 0), k]
        pairs.copy_class(net, work, FIRST, k, k)
        pairs.lift_mass(net, work, k, FIRST)
        pairs.note_outside(net, work, 1)
        pairs.aim(net, work, FIRST)
        log_ratio = -pairs.class_score(net, work, FIRST)
        pairs.propose_mass(net, work, FIRST, rng)
        accepted = accept(log_ratio + pairs.class_score(net, work, FIRST), rng)
        pairs.set_mass(net, work, k, FIRST)
        if not accepted:
            net.mass[0, k], net.mass[facing(net, 0), k] = before
        count_proposal(net.tally, 0, accepted)
        pairs.clear_pair(net, work)
