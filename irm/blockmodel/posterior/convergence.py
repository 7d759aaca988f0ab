"""What a fit's chains agree on, and so what can be claimed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.posterior.agreement import Labels, adjusted_rand, overlap, shared_nodes
from irm.blockmodel.posterior.consensus import elect, spaced
from irm.blockmodel.posterior.predictive import Query, by_draw
from irm.blockmodel.sampler.convergence import CONVERGED, DRIFTING, MODES, halves
from irm.blockmodel.sampler.job import Job
from irm.chains import Diagnostics, Run
from irm.chains.schedule import MIN_DRAWS
from irm.relations.sampling import linked_cells

#: From this stability on, a class is said to recur.
STABLE = 0.75
#: A level can be reported if single draws agree with it on this share of the nodes.
REPORTABLE = 0.9
#: The links, and the draws of each chain, that show how far predictions depend on the seed.
_LINKS, _DRAWS = 2000, 12
_CANDIDATES, _VOTERS, WITNESSES = 6, 40, 48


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
    sizes, witnesses = np.bincount(classes), spaced(draws, WITNESSES)
    best = np.zeros((len(witnesses), len(sizes)))
    for row, draw in zip(best, witnesses, strict=True):
        if coarse:
            draw = overlap(draw, classes).argmax(axis=1)[draw]
        own, theirs, shared = shared_nodes(classes, draw)
        np.maximum.at(row, own, shared / (sizes[own] + np.bincount(draw)[theirs] - shared))
    return best.mean(axis=0)


def prediction_shift(job: Job, run: Run) -> tuple[float, float] | None:
    """The mean predicted probability of observed links, and the root mean square by which one
    would change under another seed. None without links, or without two chains of several draws."""
    chains = [spaced(list(chain.draws.values()), _DRAWS) for chain in run.chains]
    links = [(r, n.cells) for r, n in linked_cells(job.data) if len(n.cells)]
    if len(chains) < 2 or min(map(len, chains)) < _DRAWS or not links:
        return None
    step = 1 + sum(len(cells) for _, cells in links) // _LINKS
    names = [relation.name for relation in job.data.relations]
    queries = [Query(names.index(relation.name), cells[::step]) for relation, cells in links]
    each = by_draw(job.data, job.layout, [draw for own in chains for draw in own], queries)
    chances = np.array([np.concatenate([a.probability for a in answers]) for answers in each])
    chances = chances.reshape(len(chains), _DRAWS, -1)
    # A fit averages over many more draws, so most of their own noise is taken out.
    noise = chances.var(axis=1, ddof=1).mean() * (1 / _DRAWS - 1 / run.diagnostics.draws)
    between = max(0.0, chances.mean(axis=1).var(axis=0, ddof=1).mean() - noise)
    return float(chances.mean()), float(np.sqrt(2 * between / len(chains)))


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
    #: In `modes`: the finest level that can be reported, with its classes; and `prediction_shift`.
    reportable: tuple[int, int] | None = None
    predictions: tuple[float, float] | None = None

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
        level, shift = "No whole level recurs. You can report the stable classes", ""
        if self.reportable:
            number, count = self.reportable
            level = f"You can report level {number} ({count:,} classes) and any finer stable class"
        if self.predictions:
            shift = (
                " Another seed would move a link's predicted probability, "
                f"{self.predictions[0]:.2g} on average, by about {self.predictions[1]:.1g}."
            )
        return (
            f"{opening} the chains have settled in different modes, with {self._range} classes on "
            f"average. {self._recurring} {level}; the others are one of several good answers."
            f"{shift} More --chains would average over more modes."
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
