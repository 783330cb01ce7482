"""The three phases of learning with a limited k (the end of the paper's Section V C)."""

from itertools import pairwise
from typing import Any

import numpy as np

from qrl_qiskit import theory
from qrl_qiskit.automaton import Ints
from qrl_qiskit.config import Config
from qrl_qiskit.experiments.bounds import bounds
from qrl_qiskit.experiments.rewarded import Rewarded
from qrl_qiskit.experiments.statistics import estimate, speed_up

PHASES = ("linear", "quadratic", "classical")
BINS_PER_OCTAVE, LEAST_BIN = 2, 20


def phases(config: Config, k_max: int, hybrid: Rewarded, classical: Rewarded) -> dict[str, Any]:
    """Each phase's epochs and speed-up, and both arms' mean wait for a reward against Q.

    Q is constant from one reward to the next, so each wait lies in one phase.
    """
    edges = (0.0, theory.q_k_max(k_max), theory.q_max(config.environment.alpha_o), 1.0)
    results = {}
    for name, q_range in zip(PHASES, pairwise(edges), strict=True):
        fast, slow = _costs(hybrid, *q_range), _costs(classical, *q_range)
        results[name] = {
            "q": list(q_range),
            "epochs": fast["epochs"],
            "classical_epochs": slow["epochs"],
            "speed_up": speed_up(slow, fast, "epochs"),
            "bounds": bounds(config, q_range, slow),
        }
    return {"phases": results, "waits": {"hybrid": _waits_by_q(hybrid), "classical": _waits_by_q(classical)}}


def _waits(arm: Rewarded) -> Ints:
    first = np.diff(arm.rounds["agent"], prepend=-1) > 0
    return np.where(first, arm.rounds["epoch"], np.diff(arm.rounds["epoch"], prepend=0))


def _costs(arm: Rewarded, low: float, high: float) -> dict[str, Any]:
    inside = (low < arm.rounds["q"]) & (arm.rounds["q"] <= high)
    epochs, rewards = (np.bincount(arm.rounds["agent"], cost * inside, arm.agents) for cost in (_waits(arm), 1))
    return {"agents": arm.agents, "unfinished": 0, "epochs": estimate(epochs), "rewards": estimate(rewards)}


def _waits_by_q(arm: Rewarded) -> list[dict[str, Any]]:
    """A bin's Q is the harmonic mean, so that a classical agent's wait is 1/Q whatever the bin's width."""
    q, waits = arm.rounds["q"], _waits(arm)
    bins = np.round(BINS_PER_OCTAVE * np.log2(q))
    members = (bins == value for value in np.unique(bins))
    return [{"q": 1 / float(np.mean(1 / q[m]))} | estimate(waits[m]) for m in members if m.sum() >= LEAST_BIN]
