import numpy as np
import pytest

from irm.probability import noisy_or


def test_present_causes_and_the_background_act_independently():
    causes = [[0, 0], [1, 0], [1, 1]]
    assert noisy_or.probability(causes, [0.5, 0.8], 0.1) == pytest.approx([0.1, 0.55, 0.91])


@pytest.mark.filterwarnings("error")
def test_certain_causes_give_minus_infinity_and_never_nan():
    silent = noisy_or.log_silent([[0], [1]], [1.0], 0.0)
    assert noisy_or.log_likelihood(silent, 1, 0).tolist() == [-np.inf, 0]
    assert noisy_or.log_likelihood(silent, 0, 1).tolist() == [0, -np.inf]


def test_the_complement_is_accurate_at_both_ends():
    found = noisy_or.log_complement([-1e-30, -100])
    assert found == pytest.approx([np.log(1e-30), -np.exp(-100)], rel=1e-12, abs=0)
