"""The types of arrays, for annotations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
#: Unsigned, so that compiled code indexes with them without testing for a negative.
Indices = NDArray[np.uint32]
Bytes = NDArray[np.int8]
Bools = NDArray[np.bool_]
