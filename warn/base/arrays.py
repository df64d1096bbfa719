"""Short names for the types of NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
AnyFloats = NDArray[np.floating[Any]]
"""For code that also works in single precision."""
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
