"""Parallel tempering over a theory's hypotheses (Syed, Bouchard-Côté, Deligiannidis, Doucet 2022).

Each rung has an inverse temperature t, from 0 (the prior, drawn afresh) to 1 or infinity (the
posterior). It multiplies log likelihoods by min(t, 1), and gives each impossible outcome a penalty
that grows with t. So a deterministic theory's isolated solutions connect through the lower rungs.
"""

import math
from typing import NamedTuple

import numpy as np

from irm.arrays import Bytes, Floats, Ints
from irm.compiled.jit import helper, kernel

Generator = np.random.Generator

FINE = 4.0
#: So high that no hypothesis with an impossible outcome is ever accepted at the top rung.
TOP_FINE = 1e7


class SpaceArrays(NamedTuple):
    """A `Space` as arrays. Each `*_starts` cuts the array after it into one run per owner."""

    fact_entries: Ints
    touch_starts: Ints
    #: The tested links whose clauses mention the fact.
    touched: Ints
    #: The links that bear on some outcome. The others are summed out.
    tested: Ints
    clause_starts: Ints
    clause_bits: Ints
    need_starts: Ints
    #: 2 * fact + wanted value.
    needs: Ints
    strides: Ints
    bear_starts: Ints
    #: The outcomes that the link bears on.
    bears_on: Ints
    bases: Ints
    #: How often each outcome was seen. The first `questions` have 0.
    counts: Floats
    questions: int
    log_prior: Floats
    prior_weights: Floats
    prior_shape: Ints
    log_likelihood: Floats
    form_weights: Floats
    form_shape: Ints


class Replicas(NamedTuple):
    """One row per replica."""

    facts: Bytes
    links: Bytes
    masks: Ints
    #: Each outcome's entry in the likelihood table.
    entries: Ints
    #: The grid points: of the prior, then of the forms.
    points: Ints
    #: The replica at each rung.
    at_rung: Ints
    inverse_temperatures: Floats


class PassSums(NamedTuple):
    """Sums over passes."""

    #: As in `Estimate`, at the top rung.
    values: Floats
    prior_mass: Floats
    form_mass: Floats
    log_joint: Floats
    #: Between each rung and the next: refused swaps, and the log of summed likelihood ratios.
    refusals: Floats
    log_ratios: Floats


@helper
def _log_add(x: float, y: float) -> float:
    top = max(x, y)
    return (
        top if min(x, y) < top - 37 or top == -np.inf else top + math.log1p(math.exp(-abs(x - y)))
    )


@helper
def _accepts(log_odds: float, rng: Generator) -> bool:
    """Barker's rule. Metropolis would flip a fact with even odds on every pass, periodically."""
    return rng.random() * (1 + math.exp(min(-log_odds, 700.0))) < 1 and log_odds > -700


@helper
def _fine(inverse_temperature: float) -> float:
    return min(FINE * inverse_temperature, TOP_FINE)


@helper
def _tempered(value: float, inverse_temperature: float) -> float:
    return min(inverse_temperature, 1.0) * value if value > -np.inf else -_fine(inverse_temperature)


@helper
def _mask(p: SpaceArrays, r: Replicas, me: int, link: int) -> int:
    mask = 0
    for clause in range(p.clause_starts[link], p.clause_starts[link + 1]):
        holds = 1
        for place in range(p.need_starts[clause], p.need_starts[clause + 1]):
            if r.facts[me, p.needs[place] >> 1] != p.needs[place] & 1:
                holds = 0
                break
        mask |= p.clause_bits[clause] * holds
    return mask


@helper
def _set_link(p: SpaceArrays, r: Replicas, me: int, link: int, value: int) -> None:
    step = (value - r.links[me, link]) * p.strides[link]
    if step:
        r.links[me, link] = value
        for place in range(p.bear_starts[link], p.bear_starts[link + 1]):
            r.entries[me, p.bears_on[place]] += step


@helper
def _log_likelihood_ratio(
    p: SpaceArrays, r: Replicas, me: int, link: int, inverse_temperature: float
) -> float:
    """The tempered log likelihood with this link, less that without it."""
    row, stride, gain = r.points[me, 1], p.strides[link], 0.0
    for place in range(p.bear_starts[link], p.bear_starts[link + 1]):
        outcome = p.bears_on[place]
        without = r.entries[me, outcome] - stride * r.links[me, link]
        gain += p.counts[outcome] * (
            _tempered(p.log_likelihood[row, without + stride], inverse_temperature)
            - _tempered(p.log_likelihood[row, without], inverse_temperature)
        )
    return gain


@helper
def _redraw_link(
    p: SpaceArrays,
    r: Replicas,
    me: int,
    link: int,
    mask: int,
    inverse_temperature: float,
    rng: Generator,
) -> float:
    """Draw it from its conditional. Returns the log normaliser, relative to having no link."""
    off, on = p.log_prior[r.points[me, 0], 2 * mask], p.log_prior[r.points[me, 0], 2 * mask + 1]
    if on > -np.inf and inverse_temperature > 0:
        on += _log_likelihood_ratio(p, r, me, link, inverse_temperature)
    exists = on > -np.inf and (off == -np.inf or _accepts(on - off, rng))
    _set_link(p, r, me, link, int(exists))
    return _log_add(off, on)


@helper
def _flip_fact(
    p: SpaceArrays,
    r: Replicas,
    me: int,
    fact: int,
    inverse_temperature: float,
    saved: Ints,
    rng: Generator,
) -> None:
    """Flip a fact and redraw the links whose prior that changes, as one move.

    The old links are removed and the new ones drawn one at a time, each given the earlier ones.
    The products of the normalisers give the acceptance ratio (Siepmann and Frenkel 1992).
    """
    row, entry, old = r.points[me, 0], p.fact_entries[fact], r.facts[me, fact]
    log_odds = p.log_prior[row, entry + 1 - old] - p.log_prior[row, entry + old]
    r.facts[me, fact] = 1 - old
    changed = 0
    for place in range(p.touch_starts[fact], p.touch_starts[fact + 1]):
        link = p.touched[place]
        mask, earlier = _mask(p, r, me, link), r.masks[me, link]
        if mask != earlier:
            saved[changed, 0], saved[changed, 1], saved[changed, 2] = link, r.links[me, link], mask
            changed += 1
            _set_link(p, r, me, link, 0)
            if earlier:
                on = p.log_prior[row, 2 * earlier + 1] + _log_likelihood_ratio(
                    p, r, me, link, inverse_temperature
                )
                log_odds -= _log_add(p.log_prior[row, 2 * earlier], on)
    for place in range(changed - 1, -1, -1):
        log_odds += _redraw_link(
            p, r, me, saved[place, 0], saved[place, 2], inverse_temperature, rng
        )
    if _accepts(log_odds, rng):
        for place in range(changed):
            r.masks[me, saved[place, 0]] = saved[place, 2]
    else:
        r.facts[me, fact] = old
        for place in range(changed):
            _set_link(p, r, me, saved[place, 0], saved[place, 1])


@helper
def _score(table: Floats, row: int, used: Floats, inverse_temperature: float) -> float:
    total = 0.0
    for entry in range(table.shape[1]):
        if used[entry]:
            total += used[entry] * _tempered(table[row, entry], inverse_temperature)
    return total


@helper
def _count_prior(p: SpaceArrays, r: Replicas, me: int, used: Floats) -> None:
    used[:] = 0
    for fact in range(len(p.fact_entries)):
        used[p.fact_entries[fact] + r.facts[me, fact]] += 1
    for link in p.tested:
        used[2 * r.masks[me, link] + r.links[me, link]] += 1


@helper
def _move_point(
    point: int,
    table: Floats,
    weights: Floats,
    shape: Ints,
    used: Floats,
    inverse_temperature: float,
    rng: Generator,
) -> int:
    """Metropolis steps of all lengths along each axis of a parameter grid."""
    stride, score = len(weights), weights[point] + _score(table, point, used, inverse_temperature)
    for size in shape:
        stride //= size
        for _ in range(4):
            step = int(size ** rng.random()) * (1 if rng.random() < 0.5 else -1)
            if 0 <= point // stride % size + step < size:
                other = point + step * stride
                proposed = weights[other] + _score(table, other, used, inverse_temperature)
                if math.log(1 - rng.random()) < proposed - score:
                    point, score = other, proposed
    return point


@helper
def _pick(log_weights: Floats, rng: Generator) -> int:
    left, last = rng.random(), 0
    for point in range(len(log_weights)):
        if log_weights[point] > -np.inf and left >= 0:
            left -= math.exp(log_weights[point])
            last = point
    return last


@helper
def _draw_from_prior(p: SpaceArrays, r: Replicas, me: int, rng: Generator) -> None:
    r.points[me, 0], r.points[me, 1] = _pick(p.prior_weights, rng), _pick(p.form_weights, rng)
    for fact in range(len(p.fact_entries)):
        chance = math.exp(p.log_prior[r.points[me, 0], p.fact_entries[fact] + 1])
        r.facts[me, fact] = rng.random() < chance
    for link in p.tested:
        r.masks[me, link] = _mask(p, r, me, link)
        _redraw_link(p, r, me, link, r.masks[me, link], 0.0, rng)


@helper
def _update(
    p: SpaceArrays,
    r: Replicas,
    me: int,
    inverse_temperature: float,
    saved: Ints,
    used: Floats,
    rng: Generator,
) -> None:
    for fact in range(len(p.fact_entries)):
        _flip_fact(p, r, me, fact, inverse_temperature, saved, rng)
    for link in p.tested:
        if r.masks[me, link] > 1:
            _redraw_link(p, r, me, link, r.masks[me, link], inverse_temperature, rng)
    if len(p.prior_shape):
        _count_prior(p, r, me, used)
        r.points[me, 0] = _move_point(
            r.points[me, 0], p.log_prior, p.prior_weights, p.prior_shape, used, np.inf, rng
        )
    if len(p.form_shape):
        used[:] = 0
        for outcome in range(len(p.counts)):
            used[r.entries[me, outcome]] += p.counts[outcome]
        r.points[me, 1] = _move_point(
            r.points[me, 1],
            p.log_likelihood,
            p.form_weights,
            p.form_shape,
            used,
            inverse_temperature,
            rng,
        )


@helper
def _log_likelihood(p: SpaceArrays, r: Replicas, me: int) -> tuple[float, float]:
    """The log likelihood of the possible outcomes, and the number of impossible ones."""
    total, impossible = 0.0, 0.0
    for outcome in range(len(p.counts)):
        value = p.log_likelihood[r.points[me, 1], r.entries[me, outcome]]
        if value > -np.inf:
            total += p.counts[outcome] * value
        else:
            impossible += p.counts[outcome]
    return total, impossible


@helper
def _swap(r: Replicas, fits: Floats, parity: int, tally: PassSums, rng: Generator) -> None:
    """Offer swaps to every other pair of neighbours, and note the statistics of all pairs."""
    for first in (1 - parity, parity):
        for rung in range(first, len(r.inverse_temperatures) - 1, 2):
            low, high = r.at_rung[rung], r.at_rung[rung + 1]
            warmer = min(r.inverse_temperatures[rung + 1], 1.0) - min(
                r.inverse_temperatures[rung], 1.0
            )
            dearer = _fine(r.inverse_temperatures[rung + 1]) - _fine(r.inverse_temperatures[rung])
            ratio = warmer * fits[low, 0] - dearer * fits[low, 1]
            chance = math.exp(min(0.0, ratio - warmer * fits[high, 0] + dearer * fits[high, 1]))
            tally.refusals[rung] += 1 - chance
            tally.log_ratios[rung] = _log_add(tally.log_ratios[rung], ratio)
            if first == parity and rng.random() < chance:
                r.at_rung[rung], r.at_rung[rung + 1] = high, low


@helper
def _note_top(p: SpaceArrays, r: Replicas, fits: Floats, used: Floats, tally: PassSums) -> None:
    me, facts, links = r.at_rung[-1], len(p.fact_entries), len(p.strides)
    for fact in range(facts):
        tally.values[fact] += r.facts[me, fact]
    for link in range(links):
        if p.bear_starts[link] < p.bear_starts[link + 1]:
            tally.values[facts + link] += r.links[me, link]
        else:
            entry = 2 * _mask(p, r, me, link) + 1
            tally.values[facts + link] += math.exp(p.log_prior[r.points[me, 0], entry])
    for question in range(p.questions):
        answer = p.log_likelihood[r.points[me, 1], r.entries[me, question]]
        tally.values[facts + links + question] += math.exp(answer)
    tally.prior_mass[r.points[me, 0]] += 1
    tally.form_mass[r.points[me, 1]] += 1
    _count_prior(p, r, me, used)
    tally.log_joint[0] += fits[me, 0] + _score(p.log_prior, r.points[me, 0], used, np.inf)


@kernel
def run_passes(
    p: SpaceArrays, r: Replicas, tally: PassSums, first: int, passes: int, rng: Generator
) -> None:
    """Each pass updates every rung, and then swaps. `first` numbers the first pass."""
    saved = np.empty((len(p.strides), 3), np.int64)
    used = np.empty(max(p.log_prior.shape[1], p.log_likelihood.shape[1]))
    fits = np.empty((len(r.inverse_temperatures), 2))
    for number in range(first, first + passes):
        for rung in range(len(r.inverse_temperatures)):
            me = r.at_rung[rung]
            if r.inverse_temperatures[rung] == 0:
                _draw_from_prior(p, r, me, rng)
            else:
                _update(p, r, me, r.inverse_temperatures[rung], saved, used, rng)
            fits[me, 0], fits[me, 1] = _log_likelihood(p, r, me)
        _swap(r, fits, number % 2, tally, rng)
        _note_top(p, r, fits, used, tally)
