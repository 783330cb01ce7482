"""Lets a user's plain-Python learner or schedule, written for one agent, stand in for a whole block."""

import copy
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from qrl_qiskit.agents.maps import Epochs, Maps
from qrl_qiskit.agents.schedules import Hints, Schedule, Wins
from qrl_qiskit.automaton import Ints
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Requests

ROW_TYPES = (list, np.ndarray, Sequence)  # every node is checked at every update, and the abstract class is slow


class OwnLearner(Protocol):
    """Built as `Class(actions, **options)`. A node is a number, 0 for the start. The first policy is uniform."""

    def update(self, steps: list[tuple[int, int]], reward: float) -> None:
        """Learns from one epoch's (node, action) pairs, which end at the rewarded step."""

    def probabilities(self, node: int) -> Sequence[float]:
        """One weight per action. They need not add up to 1."""


class Situation(NamedTuple):
    """What a user's schedule is told before a round."""

    actions: int
    length: int
    epochs_per_iteration: int
    q_min: float
    k_max: int
    rng: random.Random  # seeded for this round: draw from it alone, so that runs repeat


class OwnSchedule(Protocol):
    """Built as `Class(**options)`. It is copied to plan ahead, so it should hold little."""

    def choose(self, situation: Situation) -> int: ...

    def observe(self, k: int, won: bool) -> None: ...


class CustomLearner:
    def __init__(self, build: Callable[[], OwnLearner], agents: int) -> None:
        self._learners = [build() for _ in range(agents)]

    def update(self, maps: Maps, epochs: Epochs) -> None:
        for agent, first, size, reward in zip(*(column.tolist() for column in epochs[:4]), strict=True):
            learner, span, known = self._learners[agent], slice(first, first + size), int(maps.sizes[agent])
            if not size:
                continue
            learner.update(list(zip(epochs.nodes[span].tolist(), epochs.actions[span].tolist(), strict=True)), reward)
            rows = [learner.probabilities(node) for node in range(known)]
            maps.edges["probability"][agent, :known] = _normalised(rows, maps.edges.shape[2], type(learner).__name__)


def _normalised(rows: list[Sequence[float]], actions: int, name: str) -> np.ndarray:
    for node, row in enumerate(rows):
        if not isinstance(row, ROW_TYPES):
            raise InputError(f"{name}.probabilities({node}) returned {row!r}: it must give a list of {actions} weights")
        if len(row) != actions or not (min(row) >= 0 and 0 < sum(row) < np.inf):
            raise InputError(
                f"{name}.probabilities({node}) returned {list(row)}: "
                f"it must give {actions} finite weights, none negative and not all 0"
            )
    weights = np.array(rows, np.float64)
    return weights / weights.sum(1, keepdims=True)


class CustomSchedule(Schedule):
    def __init__(self, hints: Hints, build: Callable[[], OwnSchedule]) -> None:
        super().__init__(hints)
        self._build = build
        self._schedules = [build() for _ in hints.q_min]

    def choose(self, requests: Requests) -> None:
        for agent, first, stop in zip(*(column.tolist() for column in requests[:3]), strict=True):
            schedule = copy.deepcopy(self._schedules[agent])
            for r in range(first, stop):
                requests.k[r] = k = self._ask(schedule, requests, agent, r)
                schedule.observe(k, False)

    def observe(self, played: Requests, wins: Wins) -> None:
        winners = set(wins.agents.tolist())
        for agent, first, stop in zip(*(column.tolist() for column in played[:3]), strict=True):
            for r in range(first, stop):
                self._ask(self._schedules[agent], played, agent, r)  # choosing may change its state too
                self._schedules[agent].observe(int(played.k[r]), r + 1 == stop and agent in winners)

    def restart(self, agents: Ints) -> None:
        for agent in agents:
            self._schedules[agent] = self._build()

    def _ask(self, schedule: OwnSchedule, requests: Requests, agent: int, r: int) -> int:
        hints, index = self.hints, (agent, requests.short[r])
        k_max, rng = int(hints.k_max[index]), random.Random(int(requests.seed[r]))
        length, q_min = int(requests.length[r]), float(hints.q_min[index])
        k = schedule.choose(Situation(hints.actions, length, hints.epochs_per_iteration, q_min, k_max, rng))
        if not isinstance(k, int | np.integer) or k < 0:
            raise InputError(f"{type(schedule).__name__}.choose returned {k!r}: it must give a whole number, 0 or more")
        return min(int(k), k_max)
