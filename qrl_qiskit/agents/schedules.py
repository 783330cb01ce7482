"""How many Grover iterations to ask for. A schedule serves a whole block of agents."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.kernels import kernel
from qrl_qiskit.rounds import Requests
from qrl_qiskit.streams import K_DRAW, uniform
from qrl_qiskit.theory import BBHT_GROWTH, amplified, best_k, fixed_point_iterations


class Hints(NamedTuple):
    """What a schedule is told about each agent's current policy. Index the arrays by [agent, `Requests.short`]."""

    actions: int
    epochs_per_iteration: int
    q_min: Floats  # the probability of the rewarded prefixes found so far, or |A|^−L before the first
    k_max: Ints
    base: Floats  # with `per_iteration`, the predicted Fidelity
    per_iteration: Floats
    q: Floats  # true Q, for the schedules that are `told_q`; NaN for all others


class Wins(NamedTuple):
    """The agents whose last round was rewarded, and what the update did to their policies."""

    agents: Ints
    size: Ints  # the actions up to and including the rewarded one
    new: NDArray[np.bool_]  # whether the agent had not found this prefix before
    shared: Ints  # the first actions on which all found prefixes agree, this one included
    before: Floats  # [i, t]: the old policy's probability of the first t + 1 actions, for t < size[i]
    after: Floats  # the same under the updated policy
    known_before: Floats  # the old policy's probability of the prefixes found earlier; 0 at the first reward
    known_after: Floats  # the updated policy's probability of all found prefixes, this one included


class Schedule:
    """Sees only the agents that still search. The k of a round must not depend on how many were drawn with it."""

    told_q = False

    def __init__(self, hints: Hints) -> None:
        self.hints = hints

    def choose(self, requests: Requests) -> None:
        """Fills in `requests.k`, at most `hints.k_max`, and remembers nothing: the rounds may never be played."""
        raise NotImplementedError

    def observe(self, played: Requests, wins: Wins) -> None:
        """Every round failed but the last of each agent in `wins`. `hints` still describes the old policies.

        A round's k may have been lowered to 0 since it was chosen.
        """

    def restart(self, agents: Ints) -> None:
        """The search length of these agents has doubled."""


class BbhtSchedule(Schedule):
    """The paper's steps 2(a) to 2(e), after Boyer, Brassard, Høyer and Tapp."""

    def __init__(self, hints: Hints) -> None:
        super().__init__(hints)
        self.m = np.ones(len(hints.q_min))

    def choose(self, requests: Requests) -> None:
        _fail_bbht_rounds(requests, self.hints, self.m.copy(), True)

    def observe(self, played: Requests, wins: Wins) -> None:
        _fail_bbht_rounds(played, self.hints, self.m, False)
        self.restart(wins.agents)

    def restart(self, agents: Ints) -> None:
        self.m[agents] = 1


@kernel
def _fail_bbht_rounds(requests: Requests, hints: Hints, m: Floats, choosing: bool) -> None:
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            short = requests.short[r]
            if choosing:  # rounding must not add a choice where 1/√Q_min is whole
                choices = min(np.ceil(m[agent] - 1e-9), hints.k_max[agent, short] + 1)
                requests.k[r] = int(uniform(requests.seed[r], K_DRAW) * choices)
            m[agent] = min(BBHT_GROWTH * m[agent], 1 / math.sqrt(hints.q_min[agent, short]))


class MemorylessSchedule(Schedule):
    """Its k depends on the hints alone."""

    def choose(self, requests: Requests) -> None:
        k = np.zeros_like(self.hints.k_max)
        columns = slice(0, 1 + requests.short.any())
        k[requests.agents, columns] = self.iterations((requests.agents, columns))
        _spread(requests, k)

    def iterations(self, index: tuple[Ints, slice]) -> Ints:
        """The k for some entries of the hints."""
        raise NotImplementedError


@kernel
def _spread(requests: Requests, k: Ints) -> None:
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            requests.k[r] = k[agent, requests.short[r]]


class FixedSchedule(MemorylessSchedule):
    """Always `k`, but classical while that wins at least as often per epoch (Eq. A6)."""

    told_q = True

    def __init__(self, hints: Hints, k: int) -> None:
        super().__init__(hints)
        self.k = k

    def iterations(self, index: tuple[Ints, slice]) -> Ints:
        q, k = self.hints.q[index], np.minimum(self.k, self.hints.k_max[index])
        return np.where(amplified(q, k) > q * (self.hints.epochs_per_iteration * k + 1), k, 0)


class KnownSchedule(MemorylessSchedule):
    """The most wins per epoch that any schedule of Grover rounds can reach."""

    told_q = True

    def iterations(self, index: tuple[Ints, slice]) -> Ints:
        return best_k(self.hints.q[index], self.hints.epochs_per_iteration, self.hints.k_max[index])


class FixedPointSchedule(MemorylessSchedule):
    """Enough of Yoder, Low and Chuang's iterations to reach `success` for every Q ≥ Q_min."""

    def __init__(self, hints: Hints, success: float) -> None:
        super().__init__(hints)
        self.success = success

    def iterations(self, index: tuple[Ints, slice]) -> Ints:
        k = fixed_point_iterations(self.hints.q_min[index], self.success)
        return np.minimum(k, self.hints.k_max[index]).astype(np.int64)
