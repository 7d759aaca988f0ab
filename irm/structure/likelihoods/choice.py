"""Which likelihood a table gets."""

import numpy as np

from irm.errors import InputError
from irm.remarks import remark
from irm.structure.data.observations import Observations
from irm.structure.likelihoods.base import Likelihood
from irm.structure.likelihoods.gaussian import GaussianLikelihood
from irm.structure.likelihoods.mixed import MixedLikelihood
from irm.structure.likelihoods.noisy_or import NoisyOrLikelihood
from irm.structure.likelihoods.table import SAMPLE_SIZES, TableLikelihood

#: Those that can be asked for. Unasked, the kinds of the columns decide.
LIKELIHOODS = ("table", "noisy-or")


def choose_likelihood(
    observations: Observations, name: str | None = None, sample_size: float | None = None
) -> Likelihood:
    if sample_size is not None and (name == "noisy-or" or not 1e-3 <= sample_size <= 1e6):
        raise InputError("sample_size is for the likelihood table, and lies from 0.001 to 1e6.")
    if name == "noisy-or":
        return NoisyOrLikelihood(observations)
    sizes = SAMPLE_SIZES if sample_size is None else (float(sample_size), float(sample_size))
    if not observations.continuous.any():
        return TableLikelihood(observations, sizes)
    if observations.continuous.all():
        if sample_size is not None:
            raise InputError("sample_size is for tables, and every variable is continuous.")
        likelihood = GaussianLikelihood(observations)
    else:
        likelihood = MixedLikelihood(observations, sizes)
    ranked = [node for node, scale in likelihood.scales.items() if scale.by_rank]
    if ranked:
        names = observations.listed(np.isin(np.arange(len(observations.names)), ranked))
        remark(f"Skewed or heavy-tailed, and so taken by rank: {names}.")
    return likelihood
