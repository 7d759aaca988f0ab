"""Updates of the block prior, of kappa and of alpha, and the log joint."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import signed
from irm.blockmodel.model.likelihoods import bernoulli, poisson
from irm.blockmodel.sampler.general.kernels.hyperparameters import (
    KAPPA_PRIOR,
    LEAST_KAPPA,
    prior_of,
)
from irm.blockmodel.sampler.sparse.arrays import (
    ABSENT,
    FREE,
    LINKS,
    PRESENT,
    SELF_LINKS,
    TOP,
    SparseScratch,
    SparseState,
)
from irm.blockmodel.sampler.sparse.counts import facing, list_linked, own_share, sides_of
from irm.blockmodel.sampler.sparse.log_sums import log_gamma, sum_log1p, whole_lanes
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES, load, spread, total
from irm.compiled.slicing import log_normal_prior, shrink
from irm.compiled.special import log
from irm.probability.restaurant import ALPHA_PRIOR, log_class, log_count, update_alpha

#: Rows of `work.listed`: each block's count and exposure; distinct counts and their repeats.
_COUNT, _EXPOSURE, _VALUE, _REPEATS = 0, 1, 2, 3
#: Counts below this are tallied by value.
SMALL = 128


@helper
def _tally(work: SparseScratch, counts: Floats) -> int:
    """List the counts as values and repeats. Returns how many values."""
    listed, repeats, values = work.listed, work.scores, 0
    repeats[: 4 * SMALL] = 0.0
    for at in range(len(counts)):
        if counts[at] < SMALL:
            # Four tallies in turn, so that a run of equal counts does not wait on one of them.
            repeats[np.uint32(counts[at]) + (at & 3) * SMALL] += 1.0
        else:
            listed[_VALUE, values], listed[_REPEATS, values] = counts[at], 1.0
            values += 1
    for value in range(SMALL, 4 * SMALL):
        repeats[value % SMALL] += repeats[value]
    for value in range(1, SMALL):
        if repeats[value] > 0.0:
            listed[_VALUE, values], listed[_REPEATS, values] = value, repeats[value]
            values += 1
    return values


@helper
def _log_risen(x: float, work: SparseScratch, values: int) -> float:
    result, start = 0.0, log_gamma(x)
    for at in range(values):
        result += work.listed[_REPEATS, at] * (log_gamma(x + work.listed[_VALUE, at]) - start)
    return result


@helper
def _list_blocks(net: SparseState, work: SparseScratch, observed: bool) -> int:
    """Those with counts, with the exposure of their observed cells or of all."""
    count, last = 0, facing(net, 0)
    for k in range(net.marks[TOP]):
        for at in range(list_linked(net, work, 0, k)):
            other = signed(work.candidates[at])
            if last or other >= k:
                whole = (
                    net.mass[0, k] * net.mass[last, other] * (own_share(net) if k == other else 1)
                )
                work.listed[_COUNT, count] = net.counts[0, k, other]
                work.listed[_EXPOSURE, count] = net.exposure[k, other] if observed else whole
                count += 1
    for at in range(count, whole_lanes(count)):
        work.listed[_COUNT, at] = work.listed[_EXPOSURE, at] = 0.0
    return count


@helper
def _log_divisor(b: float, work: SparseScratch, count: int) -> float:
    logs, second = spread(0.0), work.listed.shape[1]
    for at in range(0, count, LANES):
        logs = logs + load(work.listed, at) * log(b + load(work.listed, second + at))
    return total(logs)


@helper
def _log_of_no_counts(b: float, net: SparseState) -> float:
    """Divided by a."""
    logs, first, last = 0.0, facing(net, 0) * len(net.sizes), facing(net, 0)
    for k in range(net.marks[TOP]):
        factor = net.mass[0, k] / b
        logs += sum_log1p(factor, net.mass, first, first + net.marks[TOP])
        if not last:  # each block twice, but for a class's own, which has half the exposure
            within = factor * net.mass[0, k]
            logs += math.log((1.0 + within / 2) ** 2 / (1.0 + within))
    return -own_share(net) * logs


@helper
def _log_prior(net: SparseState, t: int) -> float:
    term = net.terms[t]
    if not term["infer"]:
        return 0.0
    first, second = poisson.to_coordinates(term["a"], term["b"])
    if t == SELF_LINKS:
        first, second = bernoulli.to_coordinates(term["a"], term["b"])
    return log_normal_prior(first, prior_of(term, 0)) + log_normal_prior(second, prior_of(term, 1))


@helper
def _self_link_score(net: SparseState) -> float:
    a, b, score = net.terms[SELF_LINKS]["a"], net.terms[SELF_LINKS]["b"], 0.0
    empty = log_gamma(a) + log_gamma(b) - log_gamma(a + b)
    for k in range(net.marks[TOP]):
        present, absent = a + net.selves[PRESENT, k], b + net.selves[ABSENT, k]
        score += log_gamma(present) + log_gamma(absent) - log_gamma(present + absent) - empty
    return score + _log_prior(net, SELF_LINKS)


@helper
def _kappa_score(net: SparseState, work: SparseScratch, side: int, values: int) -> float:
    """Without the masses' own prior. The degrees must be tallied."""
    kappa = net.kappa[side]
    score = _log_risen(kappa, work, values)
    for k in range(net.marks[TOP]):
        if net.sizes[k] > 0:
            score -= log_gamma(net.sizes[k] * kappa + net.totals[side, k])
    return score + log_normal_prior(math.log(kappa - LEAST_KAPPA), KAPPA_PRIOR)


# What `_density` can vary: the rates' prior along three lines, then two for each of the others.
_A, _B, _BOTH, _SELF_MEAN, _SELF_STRENGTH, _KAPPA = range(6)


@helper
def _density(
    x: float, what: int, held: float, net: SparseState, work: SparseScratch, count: int, values: int
) -> float:
    """It also sets the hyperparameter, whose logarithm is x. `held` is what stays as it is."""
    term = net.terms[LINKS]
    if what >= _KAPPA:
        side = what - _KAPPA
        kappa = net.kappa[side] = LEAST_KAPPA + math.exp(x)
        return _kappa_score(net, work, side, values) + kappa * (
            len(net.classes) * math.log(kappa) + held
        )
    if what >= _SELF_MEAN:
        term = net.terms[SELF_LINKS]
        first, second = (x, held) if what == _SELF_MEAN else (held, x)
        term["a"], term["b"] = bernoulli.from_coordinates(first, second)
        return _self_link_score(net)
    if what == _A:
        term["a"] = math.exp(x)
        return term["a"] * held + _log_risen(term["a"], work, values) + _log_prior(net, LINKS)
    term["b"] = math.exp(x)
    if what == _BOTH:
        term["a"] = held * term["b"]
    score = term["a"] * _log_of_no_counts(term["b"], net) - _log_divisor(term["b"], work, count)
    return score + _log_risen(term["a"], work, values) + _log_prior(net, LINKS)


@helper
def _slice(
    x: float,
    given: tuple[int, float, SparseState, SparseScratch, int, int],
    evidence: int,
    rng: np.random.Generator,
) -> None:
    """A width that varies at random suits flat priors and far starts alike."""
    level = _density(x, *given) - rng.standard_exponential()
    width = 8.0 * 10.0 ** rng.random() / math.sqrt(1.0 + evidence)
    low = x - width * rng.random()
    shrink(_density, given, x, level, (low, low + width), rng)


@kernel
def update_hyperparameters(net: SparseState, work: SparseScratch, rng: np.random.Generator) -> None:
    """Given the masses, and the counts of all cells."""
    term, classes = net.terms[LINKS], len(net.sizes) - net.marks[FREE]
    if term["infer"]:
        count = _list_blocks(net, work, False)
        values = _tally(work, work.listed[_COUNT, :count])
        what, held = (_B, 0.0) if rng.random() < 0.5 else (_BOTH, term["a"] / term["b"])
        _slice(math.log(term["b"]), (what, held, net, work, count, values), count, rng)
        held = _log_of_no_counts(term["b"], net)
        _slice(math.log(term["a"]), (_A, held, net, work, count, values), count, rng)
    for which in range(2 if len(net.terms) > SELF_LINKS and term["infer"] else 0):
        own = net.terms[SELF_LINKS]
        pair = bernoulli.to_coordinates(own["a"], own["b"])
        _slice(pair[which], (_SELF_MEAN + which, pair[1 - which], net, work, 0, 0), classes, rng)
    for side in range(sides_of(net)):
        held, values = 0.0, _tally(work, net.degrees[side])
        for k in range(net.marks[TOP]):
            if net.sizes[k] > 0:
                held += net.sizes[k] * math.log(net.mass[side, k]) - net.mass[side, k]
        x = math.log(net.kappa[side] - LEAST_KAPPA)
        _slice(x, (_KAPPA + side, held, net, work, 0, values), len(net.classes) // 16, rng)
    net.domains[0]["count"] = classes
    update_alpha(net.domains[0], rng)


@kernel
def log_joint(net: SparseState, work: SparseScratch) -> float:
    """Of the observed cells, as the general sampler defines it."""
    a, b, domain = net.terms[LINKS]["a"], net.terms[LINKS]["b"], net.domains[0]
    classes, slots, count = net.marks[TOP], len(net.sizes), _list_blocks(net, work, True)
    result = _log_risen(a, work, _tally(work, work.listed[_COUNT, :count])) - _log_divisor(
        b, work, count
    )
    result += _log_prior(net, LINKS) + (_self_link_score(net) if len(net.terms) > 1 else 0.0)
    for k in range(classes):
        result -= a * sum_log1p(1.0 / b, net.exposure, k * slots, k * slots + classes)
        result += log_class(net.sizes[k])
    for side in range(sides_of(net)):
        result += _kappa_score(net, work, side, _tally(work, net.degrees[side]))
        for k in range(classes):
            result += log_gamma(net.sizes[k] * net.kappa[side])
            result += net.totals[side, k] * math.log(net.mass[side, k])
    result -= _log_risen(1.0, work, _tally(work, net.link_counts))
    log_alpha = math.log(domain["alpha"])
    result += log_count(log_alpha, len(net.classes), classes)
    return result + (log_normal_prior(log_alpha, ALPHA_PRIOR) if domain["infer"] else 0.0)
