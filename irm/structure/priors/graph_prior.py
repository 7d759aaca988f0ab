"""The priors on graphs, all in one form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats
from irm.errors import InputError
from irm.structure.priors.attributes import Attributes
from irm.structure.priors.placement import Placements

PRIORS = ("blocks", "ordered", "sparse", "uniform")


@dataclass(frozen=True, eq=False)
class Doubtful:
    """What a learned schema says, where it differs from its being wrong."""

    #: The expected share of wrong statements.
    doubt: float
    #: By variable and class, as `affinity`: the classes that it recalls.
    recalled: Floats
    #: `size_prior`, had it seen one member of each class.
    plain_sizes: Floats


@dataclass(frozen=True, eq=False)
class GraphPrior:
    """P(classes) P(graphs | classes). The arrays are those of `kernels.classes.Census`."""

    placements: Placements
    #: The least and greatest alpha, a and b. Each is uniform on the doublings between them.
    bounds: Floats
    size_prior: Floats
    affinity: Floats
    extra: Floats
    attributes: Attributes
    #: By class, as in `affinity`, and value: the attributes' Dirichlet priors.
    #: They are 0 where a written schema states probabilities, which are part of `affinity`.
    attribute_shapes: Floats
    #: There may be classes besides the known ones.
    can_open: bool = False
    #: Links run only from an earlier class to a later one.
    ordered: bool = False
    #: Every graph is as likely.
    flat: bool = False
    #: A written schema: what it rules out never occurs.
    binding: bool = False
    #: The numbers, in the schema, of the classes that are in play.
    schema_classes: Sequence[int] = ()
    doubtful: Doubtful | None = None
    #: Under noisy-OR, a schema's base rates, strengths and signs, as `kernels.rates` has them.
    rates: Floats | None = None

    @property
    def known(self) -> int:
        return len(self.size_prior)

    @property
    def sorts(self) -> bool:
        """Whether variables have classes to infer."""
        return self.can_open or self.binding


def doublings(bounds: Sequence[float] | Floats, steps: int = 1) -> Floats:
    """From the lower bound to the upper, with so many steps to each doubling."""
    low, high = bounds
    return low * 2.0 ** (np.arange(round(steps * math.log2(high / low)) + 1 if low else 1) / steps)


def plain_prior(
    kind: str,
    placements: Placements,
    alpha: float | None = None,
    beta: Sequence[float] | None = None,
    attributes: Attributes | None = None,
) -> GraphPrior:
    if kind not in PRIORS:
        raise InputError(f"The prior is one of {', '.join(PRIORS)}, not {kind!r}.")
    count, widest = len(placements.variables), max(len(g.variable) for g in placements.graphs)
    bounds = np.array([(0.25, 4), (0.125, 2), (0.5, 2 ** math.ceil(math.log2(2 * widest)))])
    if beta is not None and np.shape(beta) != (2,):
        raise InputError(f"beta is two numbers, not {beta!r}.")
    for row, value in enumerate((alpha, *((None, None) if beta is None else beta))):
        if value is not None:
            if not 1e-6 <= value <= 1e6:
                raise InputError(f"alpha and beta must lie from 1e-6 to 1e6; {value} does not.")
            bounds[row] = value
    known = int(kind in ("sparse", "uniform"))
    if known:
        bounds[0] = 1
    if known and attributes:
        raise InputError(f"Attributes tell classes apart, and the {kind} prior has none.")
    attributes = attributes or Attributes.none(count)
    return GraphPrior(
        placements,
        bounds,
        np.zeros((known, count + 1)),
        np.zeros((count, known + 1)),
        np.zeros((placements.lags + 1, 2, known, known)),
        attributes,
        np.tile(attributes.plain_shapes, (known + 1, 1)),
        can_open=not known,
        ordered=kind == "ordered",
        flat=kind == "uniform",
    )
