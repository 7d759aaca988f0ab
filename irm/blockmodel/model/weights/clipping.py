"""Copies of weights with their extremes clipped, for the initialisation and the tree."""

from dataclasses import replace

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.likelihoods import scaled_normal
from irm.blockmodel.model.likelihoods.common import Given
from irm.blockmodel.model.terms import Model
from irm.relations.categories import as_numbers
from irm.relations.data import ObservedNetwork, RelationalData


def clipped_data(data: RelationalData, model: Model) -> RelationalData:
    """Also with categories as links, and ratings as real values."""
    relations = (
        replace(own, networks=tuple(_clipped_network(n, own.holds.counts) for n in own.networks))
        if model.is_robust(own.likelihood)
        else own
        for own in data.relations
    )
    return replace(data, relations=tuple(each for own in relations for each in as_numbers(own)))


def _clipped_network(network: ObservedNetwork, counts: bool) -> ObservedNetwork:
    if network.values is None or not network.values.any():
        return network
    values, given = network.values.astype(np.float64), network.values != 0
    if counts:
        values[given] = clipped_counts(values[given], np.ones(1))
    else:
        coded, _ = scaled_normal.code(Given(values[given]))
        assert coded.values is not None
        own = coded.shift + coded.scale * clipped_reals(coded.values)
        values[given] = np.exp(own) if coded.logged else own
    return replace(network, values=values)


def clipped_reals(values: Floats) -> Floats:
    """In the same order, but with tails no heavier than a normal distribution's."""
    limits = np.sqrt(_halvings(np.abs(values)))
    return np.clip(values, -limits, limits)


def clipped_counts(counts: Floats, weights: Floats) -> Floats:
    """With a tail no heavier than a geometric distribution's, once the weights are divided out."""
    ratios = counts / weights
    typical = np.median(ratios) + 1 if len(ratios) else 1.0
    return np.minimum(counts, np.ceil(2 * typical * weights * _halvings(ratios)))


def _halvings(sizes: Floats) -> Floats:
    """How often to keep the larger half until each is the median; at least once."""
    _, level, ties = np.unique(sizes, return_inverse=True, return_counts=True)
    above = len(sizes) - ties.cumsum() + ties / 2
    return np.maximum(1.0, np.log2(len(sizes) / above))[level]
