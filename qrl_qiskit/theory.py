"""The formulas of Hamann and Wölk (equation numbers are theirs), and of the fixed-point search that they cite."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from qrl_qiskit import limits

BBHT_GROWTH = 6 / 5  # λ of step 2(a)
BBHT_CONSTANT = 9 / 4  # α_s where Q is unknown


@register_jitable
def amplified(q: Any, k: Any) -> Any:
    """G(Q, k) = sin²((2k + 1)·arcsin √Q), the success of a round (Eq. 11). Takes numbers or arrays."""
    return np.sin((2 * k + 1) * np.arcsin(np.sqrt(q))) ** 2


def best_k(q: Any, alpha_o: int, k_max: Any = limits.K) -> Any:
    """The k with the most wins per epoch, G(Q, k) / (α_o·k + 1); 0 where Q = 0. Takes numbers or arrays."""
    angle = np.arcsin(np.sqrt(np.maximum(q, 1e-300)))
    # For α_o = 2 the optimum has (2k + 1)·angle = x with tan x = 2x. For α_o = 1 it lies less than half a step further.
    below = np.floor((1.1655611852072114 / angle - 1) / 2)
    k = np.clip(below[..., None] + np.arange(3), 0, np.asarray(k_max)[..., None])
    k = np.concatenate([np.zeros_like(k[..., :1]), k], axis=-1)
    rate = amplified(np.asarray(q)[..., None], k) / (alpha_o * k + 1)
    return np.take_along_axis(k, rate.argmax(-1)[..., None], -1)[..., 0].astype(np.int64)


def q_max(alpha_o: int) -> float:
    """The Q above which classical play wins more often per epoch than any round (Eq. A6 at k = 1)."""
    return (3 - math.sqrt(alpha_o + 1)) / 4


def q_k_max(k_max: int) -> float:
    """The Q below which k_max iterations fall short of certain success (Eq. 21)."""
    return math.sin(math.pi / (2 * (2 * k_max + 1))) ** 2


def theorem_2_bound(classical_time: float, rewards: float, alpha_o: int, alpha_s: float = BBHT_CONSTANT) -> float:
    """α_s·α_o·√(⟨T⟩_c·⟨J⟩), the bound on the hybrid learning time for thresholds below Q_max (Eq. 12)."""
    return alpha_s * alpha_o * math.sqrt(classical_time * rewards)


def theorem_3_bound(classical_time: float, k_max: int, alpha_o: int) -> float:
    """α_o·π²·⟨T⟩_c / (16·k_max), for k = k_max in every round and thresholds below `q_k_max` (Eq. 22)."""
    return alpha_o * math.pi**2 * classical_time / (16 * k_max)


def limited_time(classical_time: float, k_max: int, alpha_o: int) -> float:
    """α_o·⟨T⟩_c / (4·k_max), the hybrid learning time where 1 ≪ k_max ≪ 1/√Q (Eq. 27)."""
    return alpha_o * classical_time / (4 * k_max)


def fixed_point_iterations(q_min: Any, success: float) -> Any:
    """The fewest fixed-point iterations that reach `success` for every Q ≥ `q_min`. Floats, as they can be huge."""
    queries = math.acosh(1 / math.sqrt(1 - success)) / np.arctanh(np.sqrt(np.clip(q_min, 1e-300, success)))
    return np.where(q_min >= success, 0.0, np.ceil((queries - 1) / 2))


@register_jitable
def fixed_point_phase(j: int, k: int, success: float) -> float:
    """The phase of reflection j (from 0) of k in Yoder, Low and Chuang's search. The oracles take them in reverse."""
    queries = 2 * k + 1
    width = math.tanh(math.acosh(1 / math.sqrt(1 - success)) / queries)
    return -2 * math.atan2(1.0, math.tan(2 * math.pi * (j + 1) / queries) * width)
