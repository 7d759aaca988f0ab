"""Noisy-OR: each present cause, and the background, produces the effect independently.

    P(no effect) = (1 - background) * product of (1 - strength) over the present causes

A negative strength prevents: it is the chance that its cause blocks all that would produce.

Everything works on the log of that, which is a sum. Strengths of exactly 0 and 1 are
allowed: an impossible outcome scores -inf, never NaN. Arguments broadcast.
"""

import numpy as np
from numpy.typing import ArrayLike

from irm.arrays import Floats


def log_failure(strength: ArrayLike) -> Floats:
    """log(1 - strength): what one present cause adds to log P(no effect)."""
    with np.errstate(divide="ignore"):
        return np.log1p(-np.asarray(strength, dtype=np.float64))


def log_complement(log_probability: ArrayLike) -> Floats:
    """log(1 - p) from log p, accurate at both ends (Mächler 2012)."""
    value = np.asarray(log_probability, dtype=np.float64)
    with np.errstate(divide="ignore"):
        return np.where(value > -np.log(2), np.log(-np.expm1(value)), np.log1p(-np.exp(value)))


def times(count: ArrayLike, log_probability: ArrayLike) -> Floats:
    """count * log_probability, where what never happens costs nothing even at -inf."""
    return np.where(np.equal(count, 0), 0.0, log_probability) * np.asarray(count)


def log_silent(causes: ArrayLike, strengths: ArrayLike, background: ArrayLike) -> Floats:
    """log P(no effect). The last axis of `causes` (0 or 1) and `strengths` runs over causes."""
    failures, prevents = times(causes, log_failure(np.abs(strengths))), np.less(strengths, 0)
    silent = log_failure(background) + np.where(prevents, 0, failures).sum(axis=-1)
    return block(silent, np.where(prevents, failures, 0).sum(axis=-1)) if prevents.any() else silent


def block(silent: ArrayLike, unblocked: ArrayLike) -> Floats:
    """log P(no effect), from that without preventive causes and log P(they all fail)."""
    return np.logaddexp(log_complement(unblocked), np.add(silent, unblocked))


def probability(causes: ArrayLike, strengths: ArrayLike, background: ArrayLike) -> Floats:
    """P(effect), with the arguments of `log_silent`."""
    return 0.0 - np.expm1(log_silent(causes, strengths, background))


def log_likelihood(silent: ArrayLike, present: ArrayLike, absent: ArrayLike) -> Floats:
    """Of an effect seen `present` times and missed `absent` times, given log P(no effect)."""
    return times(present, log_complement(silent)) + times(absent, silent)
