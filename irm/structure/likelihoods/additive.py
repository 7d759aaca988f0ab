"""Additive regressions among variables of any kind, integrated out.

Each variable stands for a few columns (`expansion.py`), and all columns are scored as if jointly
normal, by BGe (Kuipers, Moffa and Heckerman 2014), as in the basis-function scores of Andrews and
Ramsey. So equivalent graphs score the same, and no shape of a distribution orients an edge.
A child's columns are regressed in turn. For one column y on k columns x:

    y ~ Normal(intercept + weights . x, variance)
    variance ~ InverseGamma((freedom + k) / 2, ridge / 2)
    weights ~ Normal(0, variance / ridge), each
    intercept ~ Normal(0, variance)

A draw's "shapes" are `freedom` and `ridge / freedom`. Where the rows do not follow this model, the
posterior is bagged (Huggins and Miller): it is the mean of the posteriors of many subsamples, each
as large as the rows are worth (`misfit.py`).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.jit import helper
from irm.compiled.lanes import LANES, larger, load, store
from irm.compiled.random import accept, below
from irm.compiled.special import log
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE, Families, Graph, padded
from irm.structure.data.observations import Observations
from irm.structure.data.scales import Scale
from irm.structure.likelihoods import imputation, regressions
from irm.structure.likelihoods.base import ROWS_FOR_HINTS, Likelihood, Pause
from irm.structure.likelihoods.design import Design
from irm.structure.likelihoods.families import extend_family, graph_score, scores, serves
from irm.structure.likelihoods.mechanisms import Mechanism, Nodes
from irm.structure.priors.graph_prior import doublings

#: The least and greatest `freedom`, and `ridge / freedom`. Each is uniform on a geometric grid.
SHAPES = np.array([(1.0, 32.0), (1 / 64, 1.0)])
#: The most columns that one variable and its parents may have.
MAX_COLUMNS = 256
_MOST_EXTENDED = 32


@dataclass(frozen=True, eq=False)
class Moments(Families):
    #: These are as in `Design`, with this chain's missing cells filled in.
    values: Floats
    span: Ints
    pattern: Ints
    coincidences: Floats
    #: `Design.moments` of all rows, from which parameters are drawn.
    rows: Floats
    sums: Floats
    products: Floats
    #: The number of the subsample that graphs are scored on, and its rows and products.
    subsample: Ints
    scored_rows: Floats
    scored_products: Floats
    #: By pattern and number of regressors, the part of a score that needs no more of the data.
    constants: Floats
    #: Scratch: a family's columns, and the factors of their products.
    columns: Ints
    factors: Floats
    #: Scratch, by column and padded to lanes: its products with what each of the family's columns
    #: leaves; and in the last two rows, its own residual and its gain.
    crossings: Floats


@scores(Moments)
@helper
def regression_score(data: Moments, child: int, parents: int) -> float:
    columns, factors, count, given, score = data.columns, data.factors, 0, 0, 0.0
    for place in range(parents + 1):
        node, given = data.family[place] if place < parents else child, count
        if place < parents:
            score -= data.coincidences[child, node]
        for column in range(data.span[node], data.span[node + 1]):
            if count == len(columns):
                return IMPOSSIBLE
            columns[count] = column
            count += 1
    pattern, freedom = data.pattern[child], data.shapes[0]
    products, ridge = data.scored_products[pattern], freedom * data.shapes[1]
    log_volume, volume = 0.0, 1.0
    # L D L': L below the diagonal, L D above it, and 1 / D on it. A pivot is a residual.
    for row in range(count):
        pivot = products[columns[row], columns[row]] + ridge
        for left in range(row):
            value = products[columns[row], columns[left]]
            for inner in range(left):
                value -= factors[inner, row] * factors[left, inner]
            factors[left, row], factors[row, left] = value, value * factors[left, left]
            pivot -= value * factors[row, left]
        pivot = max(pivot, ridge)  # less is rounding
        if row >= given or volume > 1e200:
            log_volume, volume = log_volume + math.log(volume), 1.0
        if row >= given:
            fit = (freedom + row + data.scored_rows[pattern]) * math.log(pivot)
            score += data.constants[pattern, row] - (log_volume + fit) / 2
        factors[row, row] = 1.0 / pivot
        volume *= pivot / ridge
    return score


@serves(extend_family, Moments)
@helper
def _extend(data: Moments, child: int, parents: int, gains: Floats) -> bool:
    """Each column in turn as one more regressor. A variable with several columns is left out."""
    count = own = data.span[child + 1] - data.span[child]
    for place in range(parents):
        count += data.span[data.family[place] + 1] - data.span[data.family[place]]
    if count >= min(len(data.columns), len(data.crossings) - 2):
        return False
    regression_score(data, child, parents)  # for its factors
    pattern, crossings, width = data.pattern[child], data.crossings, data.crossings.shape[1]
    products, ridge = data.scored_products[pattern], data.shapes[0] * data.shapes[1]
    left, gained = len(crossings) - 2, len(crossings) - 1
    for column in range(len(products)):
        crossings[left, column], crossings[gained, column] = products[column, column] + ridge, 0.0
    for row in range(count):
        for column in range(len(products)):
            crossings[row, column] = products[data.columns[row], column]
        inverse, half = (
            data.factors[row, row],
            (data.shapes[0] + row + data.scored_rows[pattern]) / 2,
        )
        for start in range(0, width, LANES):
            value = load(crossings, row * width + start)
            for inner in range(row):
                value = value - data.factors[row, inner] * load(crossings, inner * width + start)
            store(crossings, row * width + start, value)
            residual = larger(load(crossings, left * width + start), ridge)
            store(crossings, left * width + start, residual - value * value * inverse)
            if row >= count - own:
                pivot = larger(1.0 / inverse - value * value / residual, ridge)
                gain = data.constants[pattern, row + 1] - data.constants[pattern, row]
                gain -= half * math.log(inverse)
                change = gain - 0.5 * log(residual / ridge) - (half + 0.5) * log(pivot)
                store(
                    crossings,
                    gained * width + start,
                    load(crossings, gained * width + start) + change,
                )
    for node in range(len(data.span) - 1):
        gain = crossings[gained, data.span[node]] - data.coincidences[child, node]
        gains[node] = gain if data.span[node + 1] - data.span[node] == 1 else np.nan
    return True


@dataclass(frozen=True, eq=False)
class AdditiveLikelihood(Likelihood):
    design: Design
    #: The one that `exact_family` scores.
    subsample: int = 0
    #: Of the grid, to each doubling.
    steps: int = 1

    name: ClassVar[str] = "additive"
    most_parents: ClassVar[int] = 40

    @classmethod
    def of(cls, observations: Observations) -> "AdditiveLikelihood":
        """Many variables pin the shapes down. Each point of a coarse grid would then hold a graph
        of its own, and a chain would seldom pass between them."""
        steps = math.ceil(math.sqrt(len(observations.names)) / 2.5)
        return cls(observations, Design.of(observations), steps=steps)

    @cached_property
    def scales(self) -> dict[int, Scale]:
        return self.design.scales

    @property
    def dispersion(self) -> float:
        return self.design.dispersion

    @property
    def slowness_of_cooling(self) -> float:
        """Measures downstream of a hub are nearly collinear. Cooled fast, a large graph freezes
        with them in the wrong order, and no later move mends that."""
        return float(np.clip(len(self.observations.names) / 20, 1, 4))

    def associations(self) -> Floats:
        """Squared correlations, plain and given all the rest, less what chance would give."""
        values, widths = self.design.values[:, :ROWS_FOR_HINTS], np.diff(self.design.span)
        products, rows = values @ values.T + 1e-6 * np.eye(len(values)), values.shape[1]
        owner = np.repeat(np.eye(len(widths)), widths, axis=0)
        strength = -np.outer(widths, widths).astype(float)
        for matrix in (products, np.linalg.inv(products + len(values) / 20 * np.eye(len(values)))):
            whiten = np.linalg.inv(np.linalg.cholesky(matrix * (owner @ owner.T)))
            strength += rows / 2 * owner.T @ (whiten @ matrix @ whiten.T) ** 2 @ owner
        return strength.round(6)

    def check_required(self, required: Bools) -> None:
        widths = np.diff(self.design.span)
        for child in np.flatnonzero(widths + widths @ required > MAX_COLUMNS):
            name = self.observations.names[child]
            raise InputError(f"{name} and its required parents have over {MAX_COLUMNS} states.")

    @cached_property
    def _first_filling(self) -> Floats:
        return imputation.first_filling(self.design)

    def blank(self, rng: np.random.Generator) -> Draw:
        subsample = rng.integers(self.design.subsamples, size=1)
        return {
            "shapes": np.array([4.0, 0.25]),
            "imputed": self._first_filling,
            "subsample": subsample,
        }

    def restore(self, snapshot: Draw, cache: Ints) -> Moments:
        design, values = self.design, self.design.values
        if self.gaps:
            values = values.copy()
            values[design.holes] = snapshot["imputed"]
        rows, sums, products = design.moments_of(values, None)
        width = min(design.span[-1], MAX_COLUMNS)
        data = Moments(
            family=np.zeros(len(design.span), np.int64),
            shapes=snapshot["shapes"].copy(),
            values=values,
            span=design.span,
            pattern=design.pattern,
            coincidences=design.coincidences,
            rows=rows,
            sums=sums,
            products=products,
            subsample=snapshot["subsample"].copy(),
            scored_rows=rows.copy() if design.subsamples > 1 else rows,
            scored_products=products.copy() if design.subsamples > 1 else products,
            constants=np.zeros((len(rows), width)),
            columns=np.zeros(width, np.int64),
            factors=np.zeros((width, width)),
            crossings=np.zeros((min(width, _MOST_EXTENDED) + 2, padded(design.span[-1]))),
        )
        self._take_subsample(data)
        return data

    def _take_subsample(self, data: Moments) -> None:
        if self.design.subsamples > 1:
            moments = self.design.moments_of(data.values, int(data.subsample[0]))
            data.scored_rows[:], _, data.scored_products[:] = moments
        self._set_shapes(data, data.shapes)

    def _set_shapes(self, data: Moments, shapes: Floats) -> None:
        half, rows = (shapes[0] + np.arange(len(data.columns))) / 2, data.scored_rows[:, None]
        total = gammaln(half + rows / 2) - gammaln(half) + half * np.log(shapes[0] * shapes[1])
        data.constants[:] = total - (rows * np.log(np.pi) + np.log1p(rows)) / 2
        data.shapes[:] = shapes

    def resample(self, data: Moments, rng: np.random.Generator) -> bool:
        seldom = self.gaps and rng.random() > 10 * imputation.share_of_rounds(self.design)
        if self.design.subsamples == 1 or seldom:
            return False
        data.subsample[0] = rng.integers(self.design.subsamples)
        self._take_subsample(data)
        return True

    def replicates(self) -> list[Likelihood]:
        return [replace(self, subsample=n) for n in range(self.design.subsamples)]

    def snapshot(self, data: Moments) -> Draw:
        imputed = data.values[self.design.holes]
        return {
            "shapes": data.shapes.copy(),
            "imputed": imputed,
            "subsample": data.subsample.copy(),
        }

    def record(self, graph: Graph, data: Moments) -> Draw:
        return {"shapes": data.shapes.copy()}

    def adopt(self, graph: Graph, data: Moments, parameters: Floats) -> None:
        self._set_shapes(data, parameters)

    @cached_property
    def _softmax_fits(self) -> dict[tuple[int, Nodes], Any]:
        return {}

    def mechanism(
        self, data: Moments, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> Mechanism:
        if child in self.scales:
            return regressions.linear(self.design, data, child, parents, rng)
        if (child, parents) not in self._softmax_fits:
            fit = regressions.SoftmaxFit.of(self.design, self.observations, child, parents)
            self._softmax_fits[child, parents] = fit
        return self._softmax_fits[child, parents].mechanism(rng)

    def impute(self, graph: Graph, data: Moments, rng: np.random.Generator, pause: Pause) -> None:
        if self.gaps and rng.random() < imputation.share_of_rounds(self.design):
            pause()
            imputation.redraw(graph.edge, data, self.design.missing, self.design.was_set, rng)
            _, data.sums[:], data.products[:] = self.design.moments(data.values)
            self._take_subsample(data)

    def _own_columns(self, nodes: Ints, rows: Any, freedom: Any, ratio: Any) -> Floats:
        """By column, what these variables' further columns add given their earlier ones. They are
        uncorrelated by construction, so this is taken out: it would vouch for a large ridge."""
        design, ridge = self.design, freedom * ratio
        widths = np.diff(design.span)[nodes] - 1
        before = np.array([n for width in widths for n in range(1, width + 1)])
        rows = np.repeat(np.broadcast_to(rows, len(nodes)), widths)
        pivot, half = (
            ridge + rows * np.repeat(design.deviations[nodes], widths) ** 2,
            (freedom + before) / 2,
        )
        total = gammaln(half + rows / 2) - gammaln(half) + half * np.log(ridge)
        return total - before / 2 * np.log(pivot / ridge) - (half + rows / 2) * np.log(pivot)

    def _score(self, graph: Graph, data: Moments) -> float:
        nodes = np.flatnonzero(np.diff(data.span) > 1)
        if not len(nodes):
            return graph_score(graph, data)
        own = self._own_columns(nodes, data.scored_rows[data.pattern[nodes]], *data.shapes)
        return graph_score(graph, data) - float(own.sum())

    def update(self, graph: Graph, data: Moments, rng: np.random.Generator, tally: Tally) -> float:
        """Metropolis on the two shapes, each by a step or, now and then, by a whole doubling."""
        current, before = data.shapes.copy(), self._score(graph, data)
        stride = self.steps if self.steps > 1 and rng.random() < 0.25 else 1
        strides = stride * np.array([below(3, rng) - 1, below(3, rng) - 1])
        proposed = 2.0 ** ((np.round(self.steps * np.log2(current)) + strides) / self.steps)
        if not strides.any() or (proposed != proposed.clip(*SHAPES.T)).any():
            return before
        constants = data.constants.copy()
        self._set_shapes(data, proposed)
        after = self._score(graph, data)
        tally.add("regression_prior", 1, accepted := accept(after - before, rng))
        if not accepted:
            data.shapes[:], data.constants[:] = current, constants
        return after if accepted else before

    @property
    def grid(self) -> Floats:
        return np.array(list(product(*(doublings(bounds, self.steps) for bounds in SHAPES))))

    def exact_family(self, child: int, parents: Ints) -> Floats:
        """The normal-Wishart evidence of the family's columns, less that of the parents'."""
        design = self.design
        values = design.values[:, ~design.was_set[child] & design.subsample(self.subsample)]
        rows, (freedom, ratio) = values.shape[1], self.grid.T[:, :, None]

        def evidence(nodes: Ints) -> Floats:
            own, ridge = values[design.columns_of(nodes)], freedom * ratio
            centre = np.outer(own.sum(axis=1), own.sum(axis=1)) / (rows + 1)
            spectrum = np.linalg.eigvalsh(own @ own.T - centre).clip(0)
            halves, half = (freedom + np.arange(len(own))) / 2, (freedom + len(own) - 1) / 2
            total = gammaln(halves + rows / 2) - gammaln(halves) + half * np.log(ridge)
            total -= (half + rows / 2) * np.log(ridge + spectrum)
            return (total - (rows * np.log(np.pi) + np.log1p(rows)) / 2).sum(axis=1)

        discount = design.coincidences[child, parents].sum()
        discount += self._own_columns(np.array([child]), rows, freedom, ratio).sum(axis=1)
        return evidence(np.append(parents, child)) - evidence(parents) - discount
