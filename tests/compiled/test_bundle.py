from dataclasses import dataclass

import numpy as np
import pytest

from irm.compiled.bundle import Bundle


@dataclass(frozen=True, eq=False)
class Box(Bundle):
    numbers: np.ndarray


@pytest.mark.parametrize(
    "wrong",
    [np.zeros((2, 2), np.float32), np.zeros(4), np.zeros((4, 4))[:, :2], np.zeros((2, 3)).T, [[0]]],
)
def test_an_array_that_kernels_would_misread_is_refused(wrong):
    Box(np.zeros((3, 3)))
    with pytest.raises(TypeError, match=r"Box\.numbers"):
        Box(wrong)
