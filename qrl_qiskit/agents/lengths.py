"""How many actions a round spans: the poster's strategies."""

import math

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Ints
from qrl_qiskit.kernels import kernel
from qrl_qiskit.rounds import Requests
from qrl_qiskit.streams import DOUBLING_DRAW, LENGTH_DRAW, uniform
from qrl_qiskit.theory import BBHT_GROWTH


class Lengths:
    """The `fixed` strategy. `alternating` uses it too, since its register always spans the whole length."""

    def __init__(self, agents: int, length: int, short: int = 0) -> None:
        self.current = np.full(agents, length)
        self.short = short

    def choose(self, requests: Requests) -> None:
        """Changes the rounds' lengths from `current`, or drops the rounds that would follow a change of it."""

    def observe(self, played: Requests, rewarded: Ints) -> Ints:
        """Returns the agents whose `current` length has changed."""
        return rewarded[:0]


class StochasticLengths(Lengths):
    def choose(self, requests: Requests) -> None:
        _toss(requests, self.short)


@kernel
def _toss(requests: Requests, short: int) -> None:
    for r, seed in enumerate(requests.seed):
        if uniform(seed, LENGTH_DRAW) < 0.5:
            requests.length[r], requests.short[r] = short, 1


class DoublingLengths(Lengths):
    """After the n-th failure in a row at length ℓ, doubles it with probability 2n·ln 1.2 / (ℓ·ln |A|)."""

    def __init__(self, agents: int, length: int, short: int, actions: int) -> None:
        super().__init__(agents, short)  # it starts short, and has no second length to draw
        self._longest = length
        self._rate = 2 * math.log(BBHT_GROWTH) / math.log(actions) if actions > 1 else math.inf
        self._failures = np.zeros(agents, np.int64)

    def choose(self, requests: Requests) -> None:
        self._doubles(requests)

    def observe(self, played: Requests, rewarded: Ints) -> Ints:
        doubles = self._doubles(played)
        doubles[rewarded] = False
        self._failures[played.agents] += played.stop - played.first
        self._failures[rewarded] = self._failures[doubles] = 0
        self.current[doubles] = np.minimum(2 * self.current[doubles], self._longest)
        return np.flatnonzero(doubles)

    def _doubles(self, requests: Requests) -> NDArray[np.bool_]:
        doubles = np.zeros(len(self.current), np.bool_)
        _stop_at_doubling(requests, self._failures, self._rate, self._longest, doubles)
        return doubles


@kernel
def _stop_at_doubling(
    requests: Requests, failures: Ints, rate: float, longest: int, doubles: NDArray[np.bool_]
) -> None:
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            if requests.length[r] == longest:
                break
            failure = failures[agent] + r - requests.first[i] + 1
            if uniform(requests.seed[r], DOUBLING_DRAW) * requests.length[r] < rate * failure:
                requests.stop[i], doubles[agent] = r + 1, True
                break
