"""The values of Q and of k that the `adaptive` schedule considers, and its prior.

Cell i of a belief says that the odds Q / (1 − Q) are 2^(i / CELLS_PER_OCTAVE) times those of the agent's Q_min, so
cell 0 is "no other winner". The cells are then a stretch of one fixed ladder of odds, or of a shifted copy of it,
and one table of G(Q, k) serves every agent.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from qrl_qiskit import limits
from qrl_qiskit.automaton import Ints
from qrl_qiskit.theory import amplified

Weights = NDArray[np.float32]

# As in `kernels`, but sums over cells may be reordered, so that they run as vectors.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "fastmath": True}
vector_kernel = njit(cache=True, **_OPTIONS)
vector_helper = register_jitable(forceinline=True, **_OPTIONS)

OCTAVES = 64
LEAST_Q = 2.0**-OCTAVES  # it asks for more than `limits.K` iterations, like every smaller Q
MOST_Q_MIN = 0.75  # it asks for none, like every larger Q
CELLS_PER_OCTAVE = 3
CELLS = (OCTAVES + 5) * CELLS_PER_OCTAVE  # up to Q = 0.96
HIGH_CELL = (OCTAVES - 1) * CELLS_PER_OCTAVE  # Q = 1/3, about Q_max
SHIFTS = 4  # copies of the ladder, which place Q_min within 3%
K_SPACING = 1.08  # a k that is 4% off loses 0.2%


class Grid(NamedTuple):
    k: Ints  # the candidates, rising from 0
    success: Weights  # [candidate, shift, cell]: G(Q, k), so Q itself for the first candidate
    prior: Weights  # [shift, cell]
    flat: Weights  # [shift, cell]: uniform in log Q


@cache
def grid(epochs_per_iteration: int) -> Grid:
    powers = np.arange(math.ceil(math.log(limits.K, K_SPACING)) + 1)
    k = np.unique(np.append(0, np.rint(K_SPACING**powers))).astype(np.int64)
    cells = np.arange(CELLS) + np.arange(SHIFTS)[:, None] / SHIFTS
    below, angle, above = (np.arctan(np.sqrt(LEAST_Q * 2 ** ((cells + d) / CELLS_PER_OCTAVE))) for d in (-1, 0, 1))
    q, amplifying = np.sin(angle) ** 2, k[1:, None, None]
    # G is averaged from the cell below to the one above: where it swings many times in between, a sample is noise.
    contrast = np.sinc((2 * amplifying + 1) * (above - below) / np.pi)
    success = np.concatenate([q[None], 0.5 + contrast * (amplified(q, amplifying) - 0.5)])
    # Per unit of log Q: level from 0.004 to about 0.1, above which few tasks start. The √Q below holds the growth of k
    # to about 1.6 a failure; any faster, and the cost of a search has a heavy tail.
    falloff = 8 if epochs_per_iteration == 1 else 4.5  # a dearer iteration makes overshooting dearer
    prior = np.sqrt(q / (q + 0.004)) * ((1 - q) ** falloff + 0.08 * (1 - q) ** 0.7)
    return Grid(k, success.astype(np.float32), prior.astype(np.float32), (1 - q).astype(np.float32))


@vector_helper
def bounded(q_min: float) -> float:
    return min(max(q_min, LEAST_Q), MOST_Q_MIN)


@vector_helper
def place(q_min: float) -> tuple[int, int]:
    """The copy of the ladder, and the cell of it, at which a belief with this Q_min starts."""
    q = bounded(q_min)
    step = int(math.log2(q / (1 - q) / LEAST_Q) * CELLS_PER_OCTAVE * SHIFTS + 0.5)
    return step % SHIFTS, step // SHIFTS


@vector_helper
def candidate_of(table: Grid, k: int) -> int:
    """The first candidate that is at least k. It stands in for a `k_max` that lies between two."""
    candidate = 0
    while table.k[candidate] < k:
        candidate += 1
    return candidate
