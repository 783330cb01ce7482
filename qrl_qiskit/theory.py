"""The formulas of Hamann and Wölk (equation numbers are theirs), and of the fixed-point search that they cite."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from qrl_qiskit.automaton import Floats

BBHT_GROWTH = 6 / 5  # λ of step 2(a)
BBHT_CONSTANT = 9 / 4  # α_s where Q is unknown


@register_jitable
def amplified(q: Any, k: Any) -> Any:
    """G(Q, k) = sin²((2k + 1)·arcsin √Q), the success of a round (Eq. 11). Takes numbers or arrays."""
    return np.sin((2 * k + 1) * np.arcsin(np.sqrt(q))) ** 2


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


@register_jitable
def fixed_point_iterations(q_min: float, success: float) -> float:
    """The fewest fixed-point iterations that reach `success` for every Q ≥ `q_min`. A float, as it can be huge."""
    if q_min >= success:
        return 0.0
    queries = math.acosh(1 / math.sqrt(1 - success)) / math.atanh(math.sqrt(max(q_min, 1e-300)))
    return np.ceil((queries - 1) / 2)


@register_jitable
def fixed_point_phases(k: int, success: float) -> Floats:
    """The reflections' phases in Yoder, Low and Chuang's search. The oracles take them in reverse order."""
    queries = 2 * k + 1
    width = math.tanh(math.acosh(1 / math.sqrt(1 - success)) / queries)
    return -2 * np.arctan2(1.0, np.tan(2 * np.pi * np.arange(1, k + 1) / queries) * width)
