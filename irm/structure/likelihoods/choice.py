"""Which likelihood a table gets."""

from irm.errors import InputError
from irm.structure.likelihoods.base import Likelihood
from irm.structure.likelihoods.noisy_or import NoisyOrLikelihood
from irm.structure.likelihoods.table import SAMPLE_SIZES, TableLikelihood
from irm.structure.observations import Observations

LIKELIHOODS = ("table", "noisy-or")


def choose_likelihood(
    observations: Observations, name: str | None = None, sample_size: float | None = None
) -> Likelihood:
    if sample_size is not None and (name == "noisy-or" or not 1e-3 <= sample_size <= 1e6):
        raise InputError("sample_size is for the likelihood table, and lies from 0.001 to 1e6.")
    if name == "noisy-or":
        return NoisyOrLikelihood(observations)
    sizes = SAMPLE_SIZES if sample_size is None else (float(sample_size), float(sample_size))
    return TableLikelihood(observations, sizes)
