"""What the backends that run circuits share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Automaton, Ints
from qrl_qiskit.rounds import Fidelity, Round

Shots = Mapping[Round, NDArray[np.uint64]]


class CircuitBackend(ABC):
    """Agents with the same round share its circuit, and each takes its own shot."""

    name: str
    lookahead = 1  # how many amplified rounds of one agent are worth sending together

    @abstractmethod
    def measure(self, shots: Shots) -> dict[Round, Ints]:
        """One row of measured action codes per seed, for rounds with k ≥ 1.

        A seed is 64 random bits from one round of one agent, so it also names that shot. Seeds come in the order of
        their agents. A simulator's row may depend on the round, its seed and the seeds before it, and on nothing else.
        """

    def fidelity(self, policy: Automaton) -> Fidelity:
        """What the agent may be told about the noise on its rounds."""
        return Fidelity()
