"""The hypotheses that the `adaptive` schedule weighs, and their tables.

Cell i of an agent's belief says that the odds Q / (1 − Q) are 2^(i / CELLS_PER_OCTAVE) times the odds of its Q_min. So
cell 0 is "no other winner", and the cells are a stretch of one fixed ladder of odds, or of one of its shifted copies.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit import limits
from qrl_qiskit.automaton import Ints

Weights = NDArray[np.float32]

CELLS_PER_OCTAVE = 3
SHIFTS = 4  # copies of the ladder, which place Q_min within 3%
LEAST_Q = 2.0**-64  # every smaller Q asks for more than `limits.K` iterations too
MOST_Q_MIN = 0.75  # every larger one asks for none
CELLS = (64 + 5) * CELLS_PER_OCTAVE  # up to Q = 0.96
K_SPACING = 1.08  # a k that is 4% off loses 0.2%


class Grid(NamedTuple):
    k: Ints  # the candidates, from 0
    success: Weights  # [candidate, shift, cell]: G(Q, k), averaged over the cell
    prior: Weights  # [shift, cell]
    flat: Weights  # [shift, cell]: uniform in log Q


@cache
def grid() -> Grid:
    steps = np.arange(math.ceil(math.log(limits.K, K_SPACING)) + 1)
    k = np.unique(np.append(0, np.rint(K_SPACING**steps))).astype(np.int64)
    cells = np.arange(CELLS) + np.arange(SHIFTS)[:, None] / SHIFTS
    low, middle, high = (np.arctan(np.sqrt(LEAST_Q * 2 ** ((cells + d) / CELLS_PER_OCTAVE))) for d in (-0.5, 0, 0.5))
    turns = 2 * k[:, None, None] + 1
    # Averaging matters where G swings many times within a cell: a sample of it would be noise.
    contrast = np.sinc(turns * (high - low) / np.pi)
    success = contrast * np.sin(turns * middle) ** 2 + (1 - contrast) / 2
    q = success[0] = np.sin(middle) ** 2
    prior = q**0.25 * ((1 - q) ** 12 + 0.03 * (1 - q))
    return Grid(k, *(table.astype(np.float32) for table in (success, prior, 1 - q)))


@njit(cache=True, inline="always")
def bounded(q_min: float) -> float:
    return min(max(q_min, LEAST_Q), MOST_Q_MIN)


@njit(cache=True, error_model="numpy")
def place(q_min: float) -> tuple[int, int]:
    """The copy of the ladder, and the cell of it, where the belief of an agent with this Q_min starts."""
    q = bounded(q_min)
    step = int(math.log2(q / (1 - q) / LEAST_Q) * CELLS_PER_OCTAVE * SHIFTS + 0.5)
    return step % SHIFTS, step // SHIFTS
