"""Noisy-OR with preventive causes: a signed power for each edge, a background for each variable.

    P(present) = (1 - (1 - background) * product of (1 - power) over present generative parents)
                 * product of (1 - |power|) over present preventive ones, whose power is negative

A draw's "shapes" holds a and b of the backgrounds' Beta prior, then those of |power|, and last the
odds that an edge is preventive.

An absent edge has a power too, drawn from a proposal density (Carlin and Chib 1995). A graph
move then only switches powers on and off, and can treat noisy-OR like any other local score.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product
from typing import ClassVar

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from irm.arrays import Bytes, Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES, larger, load, load_bytes, spread, store, total
from irm.compiled.random import accept, below, choose, exponentiate, gamma_in_parts
from irm.compiled.special import log
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE, Graph
from irm.structure.likelihoods import discrete
from irm.structure.likelihoods.base import ROWS_FOR_HINTS, Likelihood, Pause
from irm.structure.likelihoods.families import load_family, scores
from irm.structure.likelihoods.mechanisms import Nodes, NoisyOr
from irm.structure.likelihoods.schema_rates import (
    SIGN,
    Rated,
    background_shapes,
    edge_tilt,
    is_shared,
    rate_tilt,
    typical_power,
)
from irm.structure.priors.graph_prior import doublings

#: The least and greatest of each shape.
SHAPES = np.array([(1.0, 2.0), (1.0, 32.0), (1.0, 8.0), (1.0, 4.0), (1 / 1024, 4.0)])
MAX_EXACT_VARIABLES, MAX_EXACT_ROWS = 4, 100
_QUADRATURE_POINTS = 40
_EDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Powers(Rated):
    #: See `discrete.padded_columns`.
    codes: Bytes
    unset: Bytes
    backgrounds: Floats
    #: By child and parent: each power, and its log prior over its proposal density.
    powers: Floats
    bonus: Floats
    #: By child: its background's odds over those of the estimate, which graph moves hold fixed.
    offset: Floats
    #: Scratch, by row and padded to lanes: the chance that no cause prevents, and that none acts.
    unblocked: Floats
    idle: Floats


@helper
def estimate_background(data: Powers, child: int, parents: int) -> float:
    """Fill the scratch for the causes in `data.family`, and return the odds of a rough posterior
    mean of the background: the method of moments, shrunk toward the prior mean.

    A row in which the child was set gets 0, and does not count.
    """
    a, b = background_shapes(data, child)
    mean, rows = a / (a + b), data.codes.shape[1]
    excess, idles, variances = spread(0.0), spread(0.0), spread(0.0)
    for start in range(0, len(data.idle), LANES):
        unblocked = unset = load_bytes(data.unset, child * rows + start)
        failing = spread(1.0)
        for place in range(parents):
            power = data.powers[child, data.family[place]]
            fails = 1.0 - abs(power) * load_bytes(data.codes, data.family[place] * rows + start)
            if power < 0:
                unblocked = unblocked * fails
            else:
                failing = failing * fails
        idle = failing * unblocked
        store(data.unblocked, start, unblocked)
        store(data.idle, start, idle)
        chance = unblocked - (1.0 - mean) * idle
        excess = excess + (load_bytes(data.codes, child * rows + start) * unset - chance)
        idles, variances = idles + idle, variances + chance * (1.0 - chance)
    room, prior = total(idles), mean * (1.0 - mean) / (a + b + 1.0)
    estimate = mean + prior * room * total(excess) / (prior * room * room + total(variances) + 1e-9)
    least = a / (a + b + room)
    estimate = min(max(estimate, least), 1.0 - b / (a + b + room))
    return estimate / (1.0 - estimate)


@helper
def log_likelihood(data: Powers, child: int, background: float) -> float:
    """After `estimate_background`."""
    logs, product, first = 0.0, spread(1.0), child * data.codes.shape[1]
    for start in range(0, len(data.idle), LANES):
        seen = load_bytes(data.codes, first + start) * load_bytes(data.unset, first + start)
        chance = load(data.unblocked, start) - (1.0 - background) * load(data.idle, start)
        product = product * ((1.0 - seen) + (2.0 * seen - 1.0) * chance)
        if start & 127 == 120:  # one logarithm for many rows, before they can underflow
            logs, product = logs + total(log(larger(product, 1e-300))), spread(1.0)
    return logs + total(log(larger(product, 1e-300)))


@helper
def _fit(data: Powers, child: int, odds: float) -> float:
    """The log likelihood, and the log prior density of the background's logit."""
    background = odds / (1.0 + odds)
    if not _EDGE < background < 1.0 - _EDGE:
        return IMPOSSIBLE
    present, absent = math.log(background), math.log(1.0 - background)
    prior = data.shapes[0] * present + data.shapes[1] * absent
    return log_likelihood(data, child, background) + prior + rate_tilt(data, child, present, absent)


@scores(Powers)
@helper
def _score(data: Powers, child: int, parents: int) -> float:
    """The background follows its estimate, which shifts its logit and so needs no Jacobian."""
    score = _fit(data, child, data.offset[child] * estimate_background(data, child, parents))
    for place in range(parents):
        parent = data.family[place]
        score += data.bonus[child, parent] + edge_tilt(
            data, child, parent, data.powers[child, parent]
        )
    return score


@helper
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@helper
def _log_kernel(value: float, a: float, b: float) -> float:
    return (a - 1.0) * math.log(value) + (b - 1.0) * math.log(1.0 - value)


@helper
def _gamma(shape: float, rng: np.random.Generator) -> float:
    draw, boost = gamma_in_parts(shape, rng)
    return draw * math.exp(boost) if boost else draw


@kernel
def _open_powers(graph: Graph, data: Powers, likely: Floats, rng: np.random.Generator) -> None:
    """Ready the graph moves. A proposed power is uniform on its `likely` range by the data, or has
    the typical prior. The nearer that is to the posterior, the less a present edge is held by its
    luck, so from few rows it is nearly always the prior, slightly widened."""
    a, b, preventive = data.shapes[2], data.shapes[3], data.shapes[4] / (1.0 + data.shapes[4])
    mean, weight, proposed = typical_power(data, a, b, preventive)
    first, second = 0.3 + 0.7 * mean * weight, 0.3 + 0.7 * (1.0 - mean) * weight
    scale, typical_scale = _log_beta(a, b), _log_beta(first, second)
    by_data = 0.4 * min(1.0, len(data.idle) / 200) ** 2
    for child in range(len(data.backgrounds)):
        for parent in range(len(data.backgrounds)):
            low, high = likely[child, parent, 0], likely[child, parent, 1]
            if not graph.edge[parent, child]:
                if rng.random() < by_data:
                    draw = low + rng.random() * (high - low)
                else:
                    draw = _gamma(first, rng)
                    draw = min(max(draw / (draw + _gamma(second, rng)), _EDGE), 1.0 - _EDGE)
                    draw *= -1.0 if rng.random() < proposed else 1.0
                data.powers[child, parent] = draw
            power = data.powers[child, parent]
            works, fails = math.log(abs(power)), math.log(1.0 - abs(power))
            density = math.exp((first - 1.0) * works + (second - 1.0) * fails - typical_scale)
            density *= (1.0 - by_data) * (proposed if power < 0 else 1.0 - proposed)
            density += by_data / (high - low) * (low <= power <= high) + 1e-300
            density /= preventive if power < 0 else 1.0 - preventive
            prior = (a - 1.0) * works + (b - 1.0) * fails - scale
            data.bonus[child, parent] = prior - math.log(density)
        _hold_offset(data, child, load_family(data, graph, child, child))


@helper
def _hold_offset(data: Powers, child: int, parents: int) -> None:
    odds = data.backgrounds[child] / (1.0 - data.backgrounds[child])
    data.offset[child] = odds / estimate_background(data, child, parents)


@helper
def _follow_offset(data: Powers, child: int, parents: int) -> None:
    odds = data.offset[child] * estimate_background(data, child, parents)
    data.backgrounds[child] = min(max(odds / (1.0 + odds), 2 * _EDGE), 1.0 - 2 * _EDGE)


@kernel
def _close_powers(graph: Graph, data: Powers) -> None:
    """Recover the backgrounds that the graph moves implied."""
    for child in range(len(data.backgrounds)):
        _follow_offset(data, child, load_family(data, graph, child, child))


@helper
def _update_family(
    data: Powers, child: int, parents: int, counts: Ints, rng: np.random.Generator
) -> None:
    """Metropolis-Hastings: one edge takes the other sign with a fresh power, and then each power
    and the background take steps in their logits. `counts` has a row for each of the two kinds."""
    a, b, powers = data.shapes[2], data.shapes[3], data.powers[child]
    _hold_offset(data, child, parents)
    current = _fit(data, child, data.offset[child] * estimate_background(data, child, parents))
    for step in range(-min(parents, 1), parents + 2):
        # Strides from 4 down to the posterior's width, whatever the number of rows.
        stride = math.exp(
            8.0 * (rng.random() - 0.5) * (16.0 / len(data.idle)) ** (rng.random() / 2)
        )
        offset, gain = data.offset[child], 0.0
        parent = (
            child if step >= parents else data.family[step if step >= 0 else below(parents, rng)]
        )
        old = powers[parent]
        if step >= parents:
            offset *= stride
        else:
            size = rng.random() if step < 0 else abs(old) / (abs(old) + (1.0 - abs(old)) * stride)
            if not _EDGE < size < 1.0 - _EDGE:
                continue
            new = powers[parent] = math.copysign(size, -old if step < 0 else old)
            walk = 1.0 * (step >= 0)  # the Jacobian of a logit
            gain = _log_kernel(size, a + walk, b + walk) - _log_kernel(abs(old), a + walk, b + walk)
            gain += edge_tilt(data, child, parent, new) - edge_tilt(data, child, parent, old)
            gain += (1.0 * (new < 0) - 1.0 * (old < 0)) * math.log(data.shapes[4])
        score = _fit(data, child, offset * estimate_background(data, child, parents))
        counts[int(step >= 0), 0] += 1
        if accept(score - current + gain, rng):
            current, data.offset[child] = score, offset
            counts[int(step >= 0), 1] += 1
        else:
            powers[parent] = old
    _follow_offset(data, child, parents)


@helper
def _update_sign_odds(graph: Graph, data: Powers, rng: np.random.Generator) -> None:
    odds, edges, preventive = data.shapes[4], 0, 0
    for child in range(len(data.backgrounds)):
        for parent in graph.parents[child, : graph.degree[child]]:
            if is_shared(data, SIGN, child, parent, data.powers[child, parent], rng):
                edges, preventive = edges + 1, preventive + (data.powers[child, parent] < 0)
    for _ in range(3):
        new = odds * (2.0 if rng.random() < 0.5 else 0.5)
        gain = preventive * math.log(new / odds) - edges * math.log((1.0 + new) / (1.0 + odds))
        if SHAPES[4, 0] <= new <= SHAPES[4, 1] and accept(gain, rng):
            data.shapes[4] = odds = new


@kernel
def _update_powers(graph: Graph, data: Powers, counts: Ints, rng: np.random.Generator) -> float:
    """Each family's parameters, and then Metropolis on the shapes of their priors. Returns the
    log likelihood."""
    shapes, bounds, fit = data.shapes, SHAPES, 0.0
    for child in range(len(data.backgrounds)):
        _update_family(data, child, load_family(data, graph, child, child), counts, rng)
        fit += log_likelihood(data, child, data.backgrounds[child])
    _update_sign_odds(graph, data, rng)
    for first in (0, 2):
        count, logs, complements = 0, 0.0, 0.0
        for child in range(len(data.backgrounds)):
            for place in range(graph.degree[child] if first else 1):
                parent = graph.parents[child, place] if first else child
                value = abs(data.powers[child, parent]) if first else data.backgrounds[child]
                if not is_shared(data, first // 2, child, parent, value, rng):
                    continue
                count += 1
                logs += math.log(value)
                complements += math.log(1.0 - value)
        for _ in range(3):
            a, b = shapes[first], shapes[first + 1]
            new_a = a * 2.0 ** (below(3, rng) - 1.0)
            new_b = b * 2.0 ** (below(3, rng) - 1.0)
            gain = (new_a - a) * logs + (new_b - b) * complements
            gain -= count * (_log_beta(new_a, new_b) - _log_beta(a, b))
            inside = bounds[first, 0] <= new_a <= bounds[first, 1]
            inside = inside and bounds[first + 1, 0] <= new_b <= bounds[first + 1, 1]
            if inside and accept(gain, rng):
                shapes[first], shapes[first + 1] = new_a, new_b
    return fit


@helper
def _log_chance(graph: Graph, data: Powers, node: int, row: int) -> float:
    silent, unblocked = 1.0 - data.backgrounds[node], 1.0
    for parent in graph.parents[node, : graph.degree[node]]:
        power = data.powers[node, parent] * data.codes[parent, row]
        silent *= 1.0 - max(power, 0.0)
        unblocked *= 1.0 + min(power, 0.0)
    if data.codes[node, row]:
        return math.log((1.0 - silent) * unblocked)
    return math.log(1.0 - unblocked + silent * unblocked)


@kernel
def _impute(graph: Graph, data: Powers, node: int, rows: Ints, rng: np.random.Generator) -> None:
    weights = np.empty(2)
    for row in rows:
        for state in range(2):
            data.codes[node, row], weights[state] = state, 0.0
            for other in range(len(graph.degree)):
                if (other == node or graph.edge[node, other]) and data.unset[other, row]:
                    weights[state] += _log_chance(graph, data, other, row)
        exponentiate(weights, 2)
        data.codes[node, row] = choose(weights, 2, rng)


@dataclass(frozen=True, eq=False)
class NoisyOrLikelihood(Likelihood):
    name: ClassVar[str] = "noisy-or"
    pool_size: ClassVar[int] = 3
    integrates: ClassVar[bool] = False
    score_equivalent: ClassVar[bool] = False

    def associations(self) -> Floats:
        return discrete.mutual_information(self.observations)

    @cached_property
    def likely_powers(self) -> Floats:
        """By child and parent, two standard errors around Cheng's estimate of the power."""
        codes = self.observations.codes[:ROWS_FOR_HINTS]
        on, off = (codes == 1).astype(np.float32), (codes == 0).astype(np.float32)
        natural = ~self.observations.intervened[:ROWS_FOR_HINTS]
        silent, rows = (off * natural).T, ((on + off) * natural).T
        absent = np.array([(silent @ side + 1) / (rows @ side + 2) for side in (on, off)], float)
        # A preventive cause is to presence what a generative one is to absence.
        prevents = absent[0] > absent[1]
        with_cause, without = np.where(prevents, 1 - absent, absent)
        spread = (1 - with_cause) / (with_cause * (rows @ on + 2))
        spread += (1 - without) / (without * (rows @ off + 2))
        failure = with_cause / without
        margin = np.maximum(2 * failure * np.sqrt(spread), 1e-3)
        ends = np.clip(np.stack([1 - failure - margin, 1 - failure + margin], -1), 1e-9, 1 - 1e-9)
        return np.where(prevents[..., None], -ends[..., ::-1], ends)

    def blank(self, rng: np.random.Generator) -> Draw:
        nodes = len(self.observations.names)
        return {
            "shapes": np.array([1.0, 2, 2, 1, 1 / 4]),
            "powers": np.full((nodes, nodes), 0.5),
            "backgrounds": np.array([shares[-1] for shares in self.observations.frequencies]),
            "filled": discrete.guess_missing(self.observations, rng),
        }

    def restore(self, snapshot: Draw, cache: Ints) -> Powers:
        codes, unset = discrete.padded_columns(self.observations, snapshot["filled"])
        nodes, rows = len(codes), LANES * max(1, -(-len(self.observations.codes) // LANES))
        return Powers(
            family=np.zeros(nodes + 1, np.int64),
            shapes=snapshot["shapes"].copy(),
            codes=codes,
            unset=unset,
            backgrounds=snapshot["backgrounds"].clip(2 * _EDGE, 1 - 2 * _EDGE),
            powers=snapshot["powers"].copy(),
            bonus=np.zeros((nodes, nodes)),
            offset=np.zeros(nodes),
            unblocked=np.zeros(rows),
            idle=np.zeros(rows),
        )

    def snapshot(self, data: Powers) -> Draw:
        kept = {name: getattr(data, name).copy() for name in ("shapes", "powers", "backgrounds")}
        return kept | {"filled": discrete.filled_cells(self.observations, data.codes)}

    def record(self, graph: Graph, data: Powers) -> Draw:
        return {"shapes": data.shapes.copy()}

    def parameters(self, graph: Graph, data: Powers) -> Floats:
        """The shapes, the backgrounds, and the edges' powers by child and parent, padded."""
        powers = np.zeros(graph.parents.size)
        powers[: graph.degree.sum()] = data.powers[graph.edge.T]
        return np.concatenate([data.shapes, data.backgrounds, powers])

    def adopt(self, graph: Graph, data: Powers, parameters: Floats) -> None:
        data.shapes[:], rest = np.split(parameters.astype(float), [len(data.shapes)])
        rest = rest.clip(_EDGE - 1, 1 - _EDGE)  # they were stored in single precision
        ends = len(data.backgrounds) + np.array([0, graph.degree.sum()])
        data.backgrounds[:], data.powers[graph.edge.T], _ = np.split(rest, ends)

    def mechanism(
        self, data: Powers, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> NoisyOr:
        return NoisyOr(parents, data.powers[child, list(parents)], data.backgrounds[child])

    @contextmanager
    def scoring(self, graph: Graph, data: Powers, rng: np.random.Generator) -> Iterator[None]:
        _open_powers(graph, data, self.likely_powers, rng)
        try:
            yield
        finally:
            _close_powers(graph, data)

    def impute(self, graph: Graph, data: Powers, rng: np.random.Generator, pause: Pause) -> None:
        for node, rows in self.gaps.items():
            pause()
            _impute(graph, data, node, rows, rng)

    def update(self, graph: Graph, data: Powers, rng: np.random.Generator, tally: Tally) -> float:
        counts = np.zeros((2, 2), np.int64)
        fit = _update_powers(graph, data, counts, rng)
        tally.add("sign", *counts[0])
        tally.add("powers", *counts[1])
        return fit

    def check_exact(self) -> None:
        rows, variables = self.observations.codes.shape
        if variables > MAX_EXACT_VARIABLES or rows > MAX_EXACT_ROWS:
            raise InputError(
                f"Exact inference under noisy-OR takes at most {MAX_EXACT_VARIABLES} variables "
                f"and {MAX_EXACT_ROWS} rows. Leave out --exact to sample instead."
            )

    @property
    def grid(self) -> Floats:
        return np.array(list(product(*map(doublings, SHAPES))))

    def exact_family(self, child: int, parents: Ints) -> Floats:
        return _integrate(self.observations.counts(child, parents))


def _integrate(counts: Ints) -> Floats:
    """Gauss-Legendre. The integrand is a polynomial, so up to 47 rows this is exact."""
    parents, grids = len(counts).bit_length() - 1, [doublings(b) for b in SHAPES]
    rules = []
    for a_values, b_values in [grids[:2], *[grids[2:4]] * parents]:
        degree = counts.sum() + a_values[-1] + b_values[-1] - 2
        points, weights = np.polynomial.legendre.leggauss(
            min(_QUADRATURE_POINTS, int(degree) // 2 + 1)
        )
        x, (a, b) = (points[:, None] + 1) / 2, np.array(list(product(a_values, b_values))).T
        density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b))
        rules.append((1 - x[:, 0], density * weights[:, None] / 2))
    background, *failures = np.meshgrid(*(rule[0] for rule in rules), indexing="ij", sparse=True)
    evidence, odds = np.full(1, -np.inf), grids[4]
    for prevents in product((False, True), repeat=parents):
        likelihood = np.zeros(1)
        for causes, (absent, present) in zip(product((0, 1), repeat=parents), counts, strict=True):
            silent, unblocked = background, np.ones(1)
            for failure, blocks in compress(zip(failures, prevents, strict=True), causes):
                if blocks:
                    unblocked = unblocked * failure
                else:
                    silent = silent * failure
            chance = (1 - silent) * unblocked
            likelihood = likelihood + (xlogy(present, chance) + xlog1py(absent, -chance))
        top = likelihood.max()
        mass = np.tensordot(rules[0][1], np.exp(likelihood - top), (0, 0))[..., None]
        mass = mass * np.ones(len(grids[2]) * len(grids[3]))
        for _, weights in rules[1:]:
            mass = (mass * weights).sum(axis=-2)
        signs = sum(prevents) * np.log(odds) - parents * np.log1p(odds)
        evidence = np.logaddexp(evidence, top + np.log(mass).reshape(-1, 1) + signs)
    return evidence.ravel()
