import numpy as np
import pytest
from scipy import stats

from irm.compiled.random import positive_poisson


@pytest.mark.parametrize("rate", [0.3, 5.0, 40.0, 700.5])
def test_positive_poisson_has_its_distribution(rate):
    rng = np.random.default_rng(0)
    draws = np.array([positive_poisson(rate, rng) for _ in range(5000)])
    law = stats.poisson(rate)
    uniform = (law.cdf(draws) - law.pmf(draws) * rng.random(5000) - law.pmf(0)) / law.sf(0)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3
