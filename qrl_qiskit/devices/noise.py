"""The noise models that the simulators run under."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Floats
from qrl_qiskit.devices.fidelity import coherence_times, predicted_fidelity, readout_errors, uniform_fidelity
from qrl_qiskit.devices.schedule import WAIT, schedule
from qrl_qiskit.rounds import Fidelity
from qrl_qiskit.simulation.channels import NoisyGates
from qrl_qiskit.simulation.gates import NO_QUBIT, Gates, read_gates

if TYPE_CHECKING:
    from qrl_qiskit.compiler.program import Program


class Noise(ABC):
    @abstractmethod
    def gates(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        """A block with its noise. `held` are the qubits that enter it with data."""

    @abstractmethod
    def readout(self, measured: Sequence[int]) -> Floats:
        """The chance that each of these qubits is misread."""

    @abstractmethod
    def fidelity(self, program: Program) -> Fidelity: ...


class UniformNoise(Noise):
    """Every two-qubit gate depolarises, with `error_rate` as its average gate error. All else is perfect."""

    def __init__(self, error_rate: float) -> None:
        self.error_rate = error_rate

    def gates(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        gates = read_gates(block)
        none = np.zeros(gates.qubits.shape)
        return NoisyGates(gates, np.where(gates.qubits[:, 1] == NO_QUBIT, 0.0, self.error_rate), none, none)

    def readout(self, measured: Sequence[int]) -> Floats:
        return np.zeros(len(measured))

    def fidelity(self, program: Program) -> Fidelity:
        return uniform_fidelity(program, self.error_rate)


class DeviceNoise(Noise):
    """A device's calibration, read as Aer's `NoiseModel.from_backend` reads it, but only for the gates in use.

    Qubits relax during gates and waits, gates depolarise, and measured bits flip.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self._t1, self._t2 = np.array([*coherence_times(target), (math.inf, math.inf)]).T  # the last is NO_QUBIT's

    def gates(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        slots = schedule(block, self.target, held).slots
        waits = Gates.idle([slot.qubits[0] for slot in slots if slot.position == WAIT])
        gates_first = np.argsort([slot.position == WAIT for slot in slots], kind="stable")
        gates = read_gates(block).then(waits).take(np.argsort(gates_first))
        seconds, errors = np.array([(slot.seconds, slot.error) for slot in slots]).reshape(-1, 2).T
        decay, dephasing = (-np.expm1(-seconds[:, None] / times[gates.qubits]) for times in (self._t1, self._t2))
        return NoisyGates(gates, errors, decay, dephasing)

    def readout(self, measured: Sequence[int]) -> Floats:
        return np.array(readout_errors(self.target, measured))

    def fidelity(self, program: Program) -> Fidelity:
        return predicted_fidelity(program, self.target)
