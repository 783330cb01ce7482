"""What the backends that run circuits share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from qrl_qiskit.automaton import Automaton, Ints
from qrl_qiskit.rounds import Fidelity, Round, RoundForm

if TYPE_CHECKING:
    from qrl_qiskit.compiler.program import Compiler
    from qrl_qiskit.devices.noise import Noise

Shots = Mapping[Round, NDArray[np.uint64]]

POLICIES = 8192  # whose fidelities are kept


class CircuitBackend(ABC):
    """Agents with the same round share its circuit, and each takes its own shot."""

    name: str
    lookahead = 1  # how many amplified rounds of one agent are worth sending together

    def __init__(self, compiler: Compiler, form: RoundForm, noise: Noise | None) -> None:
        self.compiler, self.form, self.noise = compiler, form, noise
        self._fidelities: LRUCache = LRUCache(POLICIES)

    @abstractmethod
    def measure(self, shots: Shots) -> dict[Round, Ints]:
        """One row of measured action codes per seed, for rounds with k ≥ 1.

        A seed is 64 random bits from one round of one agent, so it also names that shot. Seeds come in the order of
        their agents. A simulator's row may depend on the round, its seed and the seeds before it, and on nothing else.
        """

    def fidelity(self, policy: Automaton) -> Fidelity:
        """What the agent may be told about the noise on its rounds."""
        if not self.noise:
            return Fidelity()
        if policy.key not in self._fidelities:
            self._fidelities[policy.key] = self.noise.fidelity(self.compiler.program(Round(policy, 1, self.form)))
        return self._fidelities[policy.key]
