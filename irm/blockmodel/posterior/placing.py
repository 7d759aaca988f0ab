"""Placing new nodes among a fit's classes. The old nodes stay where each draw had them."""

from collections.abc import Callable, Sequence

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.posterior.agreement import Labels, match_classes
from irm.blockmodel.sampler.general.partition import Partition

_FIRST_BURN, _BURN, _KEPT = 40, 5, 10


def affordable_draws(layout: Layout) -> int:
    """Each step passes over all the cells, so a large network takes fewer draws."""
    return int(np.clip(10**6 // (layout.cells + 1), 32, 100))


def place(
    layout: Layout,
    reference: Sequence[Labels],
    draws: Sequence[Sequence[Labels]],
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> list[Floats]:
    """By domain, each new node's probability for each reference class and, last, for none.

    `layout` is of the extended data; `reference` and each draw hold the old nodes' classes.
    """
    sizes = layout.sizes
    new = [size - len(old) for size, old in zip(sizes, reference, strict=True)]
    tallies = [np.zeros((count, old.max() + 2)) for count, old in zip(new, reference, strict=True)]
    partition = Partition(layout, _with_new(draws[0], new))
    partition.state.domains["first_free"] = layout.domains["stop_node"] - new
    for number, draw in enumerate(draws):
        partition.assign(_with_new(draw, new))
        matches = [
            np.append(match_classes(*pair), -1) for pair in zip(draw, reference, strict=True)
        ]
        for step in range(-(_BURN if number else _FIRST_BURN), _KEPT):
            pause()
            for d, count in enumerate(new):
                partition.gibbs(d, rng)
                partition.open_close(d, count, 1.0, rng)
                partition.rescale(d, rng)
                if step >= 0:
                    classes = partition.state.classes[partition.nodes_of(d)][sizes[d] - count :]
                    tallies[d][np.arange(count), matches[d].take(classes, mode="clip")] += 1
            partition.update_hyperparameters(rng)
    return [tally / (len(draws) * _KEPT) for tally in tallies]


def _with_new(draw: Sequence[Labels], new: Sequence[int]) -> Labels:
    """New nodes start in the largest class."""
    starts = [
        np.append(old, np.full(count, np.bincount(old).argmax()))
        for old, count in zip(draw, new, strict=True)
    ]
    return np.concatenate(starts)
