"""When an agent gives up amplification for good (the end of the paper's Section IV)."""

import math

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.schedules import Wins
from qrl_qiskit.automaton import Ints


class Switch:
    """By Q_min, by the number of rewards, or by the share of rewarded test epochs among the last `window`."""

    def __init__(self, agents: int, bound: float, rewards: int | None, frequency: float | None, window: int) -> None:
        self.bound, self._rewards, self._window = bound, rewards or math.inf, window
        self._counts = np.zeros(agents, np.int64)
        needed = math.ceil(frequency * window - 1e-9) if frequency else 0
        self._rewarded_rounds = np.full((agents, needed), -window)  # a ring, so the next slot holds the oldest

    def due(self, wins: Wins, rounds: Ints) -> NDArray[np.bool_]:
        """For each of the wins, whether its agent switches. `rounds` counts the rounds that each has played."""
        self._counts[wins.agents] += 1
        counts = self._counts[wins.agents]
        due = (wins.known_after >= self.bound) | (counts >= self._rewards)
        if needed := self._rewarded_rounds.shape[1]:
            self._rewarded_rounds[wins.agents, counts % needed] = rounds
            due |= self._rewarded_rounds[wins.agents, (counts + 1) % needed] > rounds - self._window
        return due
