"""What a fit's chains agree on, and so what can be claimed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.posterior.agreement import Labels, adjusted_rand, overlap, shared_nodes
from irm.blockmodel.posterior.consensus import elect, spaced
from irm.blockmodel.sampler.convergence import CONVERGED, DRIFTING, MODES, halves
from irm.chains import Diagnostics, Run
from irm.chains.schedule import MIN_DRAWS

#: From this stability on, a class is said to recur.
STABLE = 0.75
_CANDIDATES, _VOTERS, _WITNESSES = 6, 40, 48


def agreement_of(run: Run, spans: Sequence[tuple[int, int]]) -> float | None:
    """The adjusted Rand index of the chains from below with those from above, over all domains."""
    sides = [[d for chain in run.chains[n::2] for d in chain.draws.values()] for n in range(2)]
    if not all(sides):
        return None
    indices = []
    for first, stop in spans:
        draws = ([draw["partition"][first:stop] for draw in side] for side in sides)
        indices.append(adjusted_rand(overlap(*(elect(own, _CANDIDATES, _VOTERS) for own in draws))))
    return float(np.average(indices, weights=np.diff(spans)[:, 0]))


def stability_of(classes: Labels, draws: Sequence[Labels], coarse: bool = False) -> Floats:
    """Each class's Jaccard index with the most like it in a draw, averaged over draws.

    For `coarse` classes, a draw's own are first joined by where most of their members are.
    """
    sizes, witnesses = np.bincount(classes), spaced(draws, _WITNESSES)
    best = np.zeros((len(witnesses), len(sizes)))
    for row, draw in zip(best, witnesses, strict=True):
        if coarse:
            draw = overlap(draw, classes).argmax(axis=1)[draw]
        own, theirs, shared = shared_nodes(classes, draw)
        np.maximum.at(row, own, shared / (sizes[own] + np.bincount(draw)[theirs] - shared))
    return best.mean(axis=0)


def classes_by_chain(run: Run) -> tuple[float, ...]:
    """Each chain's mean number of classes, in the later half of its draws."""
    trace = run.trace("classes")
    return tuple((halves(trace)[1] if trace.shape[1] > 1 else trace).mean(axis=1).tolist())


@dataclass(frozen=True, repr=False, kw_only=True)
class FitDiagnostics(Diagnostics):
    state: str
    agreement: float | None
    classes_by_chain: tuple[float, ...]
    #: The representative classes, those that recur, and the share of the nodes in those.
    classes: int
    stable_classes: int
    stable_share: float

    @property
    def statement(self) -> str:
        if self.draws < MIN_DRAWS:
            return super().statement
        if self.state == CONVERGED:
            return f"{super().statement} {self._recurring}".rstrip()
        opening = (
            "Interrupted. " * self.interrupted + f"Not converged: after {self.sweeps:,} sweeps"
        )
        if self.state == MODES and self.classes == 1:
            return (
                f"{opening} the chains differ only in stray classes, which come and go. You can "
                "report that there is one class."
            )
        if self.state == DRIFTING:
            return (
                f"{opening} the chains are still drifting, with {self._range} classes so far. Do "
                "not report the classes or their number yet. Go on with `irm resume` and "
                f"--max-sweeps {4 * self.sweeps}."
            )
        return (
            f"{opening} the chains have settled in different modes, with {self._range} classes on "
            f"average. {self._recurring} You can report that range, the predictions and the stable "
            "classes; the other classes are one of several good answers. More --chains would "
            "average over more of them."
        )

    @property
    def _range(self) -> str:
        low, high = (f"{end(self.classes_by_chain):,.0f}" for end in (min, max))
        return low if low == high else f"{low} to {high}"

    @property
    def _recurring(self) -> str:
        if self.classes == 1:
            return ""
        stable = (
            f"{self.stable_classes:,} of the {self.classes:,} classes, with "
            f"{self.stable_share:.0%} of the nodes, are stable."
        )
        if self.agreement is None:
            return stable
        return (
            f"Chains from below and above agree at {self.agreement:.2f} (adjusted Rand); {stable}"
        )
