"""What an agent asks of a quantum backend: a round of amplitude amplification."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Automaton, Ints
from qrl_qiskit.streams import Seeds
from qrl_qiskit.theory import fixed_point_phase


class Iteration(NamedTuple):
    """One Grover iteration, up to a global phase.

    The oracle multiplies the sequences that win within `length` steps by exp(i·`oracle_phase`). The reflection then
    multiplies the policy state by exp(i·`reflection_phase`).
    """

    length: int
    oracle_phase: float = math.pi
    reflection_phase: float = math.pi


class RoundForm(NamedTuple):
    """What all the rounds of an experiment have in common."""

    epochs_per_iteration: int
    short_length: int = 0  # if not 0, the first ⌊k/2⌋ iterations call the oracle for this length
    fixed_point_success: float = 0.0  # if not 0, the phases are Yoder, Low and Chuang's for this success


@dataclass(frozen=True)
class Round:
    """k iterations about a policy's state, and a measurement. The register's length is the policy's."""

    policy: Automaton
    k: int
    form: RoundForm

    @property
    def epochs(self) -> int:
        """The cost, with the test epoch."""
        return self.form.epochs_per_iteration * self.k + 1

    @property
    def key(self) -> str:
        """Names the round in the same way in every process."""
        return "/".join(map(str, (self.policy.key, self.k, *self.form)))

    def iterations(self) -> list[Iteration]:
        short = self.k // 2 if self.form.short_length else 0
        lengths = [self.form.short_length] * short + [self.policy.length] * (self.k - short)
        if not self.form.fixed_point_success:
            return [Iteration(length) for length in lengths]
        phases = [fixed_point_phase(j, self.k, self.form.fixed_point_success) for j in range(self.k)]
        return [Iteration(*values) for values in zip(lengths, phases[::-1], phases, strict=True)]


class Fidelity(NamedTuple):
    """A device's prediction that a round of k iterations is unharmed: `base`·`per_iteration`^k."""

    base: float = 1.0
    per_iteration: float = 1.0

    def useful_k(self, epochs_per_iteration: int, limit: int) -> int:
        """The k beyond which noise takes more wins per epoch than amplification adds, however small Q is."""
        if self.per_iteration >= 1:
            return limit
        k = np.arange(min(limit, math.ceil(2 / (1 - self.per_iteration))) + 1)
        gain = self.base * self.per_iteration**k * (2 * k + 1) ** 2 / (epochs_per_iteration * k + 1)
        gain[0] = 1  # classical play needs no device
        return int(gain.argmax())


class Requests(NamedTuple):
    """The next rounds of many agents, drawn in advance: each round assumes that the agent's earlier ones fail.

    Agent `agents[i]` of the block has the rounds from `first[i]` up to `stop[i]`, which index the other arrays.
    `stop` shrinks as rounds are dropped, until it marks those that were played.
    """

    agents: Ints
    first: Ints
    stop: Ints
    seed: Seeds
    length: Ints
    short: NDArray[np.int8]  # 1 where the `stochastic` strategy drew the short length
    k: Ints

    def of(self, chosen: NDArray[np.bool_]) -> "Requests":
        """The part for some of the agents. It shares the rounds' arrays."""
        return self._replace(agents=self.agents[chosen], first=self.first[chosen], stop=self.stop[chosen])

    def flat(self) -> tuple[Ints, Ints]:
        """The agent and the index of every round."""
        counts = self.stop - self.first
        return self.agents.repeat(counts), np.arange(counts.sum()) + (self.stop - counts.cumsum()).repeat(counts)
