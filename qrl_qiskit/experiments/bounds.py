"""Where Theorems 2 and 3 apply, and what they promise there."""

from collections.abc import Callable
from typing import Any

from qrl_qiskit import theory
from qrl_qiskit.config import Config

NAMES = {"theorem_2": "Theorem 2", "theorem_3": "Theorem 3", "equation_27": "Eq. 27"}
FULL_SEARCH = ("bbht", "adaptive", "known")
ALWAYS_K_MAX = ("fixed", "known")  # below Q_kmax `known` takes k_max, or a k that is better still


def history_decides_stop(config: Config) -> bool:
    """Whether the rewarded history alone says when an agent has learned."""
    return config.stop.consecutive_rewards is None and bool(config.stop.win_probability or config.stop.rewards)


def comparable(config: Config, hybrid: dict[str, Any], classical: dict[str, Any]) -> bool:
    """Whether both means are learning times of the paper's agents, with no early switch to classical play."""
    search = config.search
    switches = (search.classical_above_bound, search.classical_after_rewards, search.classical_above_frequency)
    gaps = (hybrid["outside_the_theorems"], hybrid["unfinished"], classical["unfinished"], config.agents < 2)
    return history_decides_stop(config) and search.schedule in FULL_SEARCH + ALWAYS_K_MAX and not any(switches + gaps)


def k_limit(config: Config) -> int | None:
    """The most iterations in a round, if there is a limit."""
    search = config.search
    limits = [k for k in (search.k_max, search.k if search.schedule == "fixed" else None) if isinstance(k, int)]
    return min(limits, default=None)


def bounds(config: Config, q_range: tuple[float, float], classical: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What is promised for the hybrid epochs spent with Q in this range, given the classical epochs and rewards."""
    if not classical["epochs"]["mean"]:
        return {}
    (low, high), k_max = q_range, k_limit(config)
    schedule, alpha_o = config.search.schedule, config.environment.alpha_o
    formulas: dict[str, Callable[[float, float], float]] = {}
    unlimited = k_max is None or low >= theory.q_k_max(k_max)
    if schedule in FULL_SEARCH and unlimited and high <= theory.q_max(alpha_o):
        formulas["theorem_2"] = lambda time, rewards: theory.theorem_2_bound(time, rewards, alpha_o)
    if schedule in ALWAYS_K_MAX and k_max and high <= theory.q_k_max(k_max):
        formulas["theorem_3"] = lambda time, _: theory.theorem_3_bound(time, k_max, alpha_o)
        formulas["equation_27"] = lambda time, _: theory.limited_time(time, k_max, alpha_o)
    epochs, rewards = classical["epochs"], classical["rewards"]
    ends = [(max(time, 0), max(count, 0)) for time, count in zip(epochs["interval"], rewards["interval"], strict=True)]
    return {
        name: {
            "epochs": formula(epochs["mean"], rewards["mean"]),
            "interval": [formula(*end) for end in ends],
            "proved": schedule != "adaptive",
        }
        for name, formula in formulas.items()
    }
