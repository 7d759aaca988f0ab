"""Which likelihood a table gets."""

import numpy as np

from irm.errors import InputError
from irm.remarks import remark
from irm.structure.data.observations import Observations
from irm.structure.likelihoods.additive import AdditiveLikelihood
from irm.structure.likelihoods.base import Likelihood
from irm.structure.likelihoods.noisy_or.likelihood import NoisyOrLikelihood
from irm.structure.likelihoods.table import SAMPLE_SIZES, STEPS, TableLikelihood

#: Those that can be asked for. Unasked, the kinds of the columns decide.
LIKELIHOODS = ("table", "noisy-or")
#: An ordinal variable with at least so many states counts as a rating scale.
RATING_STATES = 4


def choose_likelihood(
    observations: Observations,
    name: str | None = None,
    sample_size: float | None = None,
    steps: int = STEPS,
) -> Likelihood:
    if sample_size is not None and (name == "noisy-or" or not 1e-3 <= sample_size <= 1e6):
        raise InputError("sample_size is for the likelihood table, and lies from 0.001 to 1e6.")
    if name == "noisy-or":
        return NoisyOrLikelihood(observations)
    sizes = SAMPLE_SIZES if sample_size is None else (float(sample_size), float(sample_size))
    measured = observations.continuous
    ratings = observations.ordinal & (observations.sizes >= RATING_STATES)
    # Tables see any interaction among states, but have too many cells for rating scales.
    if not measured.any() and (name == "table" or sample_size or ratings.mean() <= 0.5):
        return TableLikelihood(observations, sizes, steps)
    if sample_size is not None and measured.all():
        raise InputError("sample_size is for tables, and every variable is continuous.")
    if sample_size is not None:
        remark("sample_size has no effect: with a continuous column, there are no tables.")
    likelihood = AdditiveLikelihood.of(observations)
    design, nodes = likelihood.design, np.arange(len(observations.names))
    ranked = np.isin(nodes, [node for node, scale in design.scales.items() if scale.by_rank])
    for which, how in ((ranked, "Taken by rank"), (design.curved, "Acting along a curve")):
        if which.any():
            remark(f"{how}: {observations.listed(which)}.")
    if design.dispersion > 1.05:
        remark(
            "The rows do not quite follow additive regressions, so graphs are averaged over "
            f"subsamples of {round(len(observations.codes) / design.dispersion):,} rows."
        )
    return likelihood
