"""How the learning loop's kernels are compiled.

They allocate nothing, so Numba can leave out its reference counts, which cost more than the work in a short loop.
Numba's cache does not notice a change to a helper in another file: delete the `__pycache__` folders after one.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

kernel = njit(cache=True, **_OPTIONS)
helper = register_jitable(forceinline=True, **_OPTIONS)
unsigned = np.uint64  # as an index it skips the test for counting from the end, a quarter of the hottest loops
