"""Noise models, in the two forms that the simulators take. docs/backends.md describes them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.program import Program
from qrl_qiskit.devices.fidelity import coherence_times, predicted_fidelity, readout_errors, uniform_fidelity
from qrl_qiskit.devices.schedule import WAIT, schedule
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Fidelity
from qrl_qiskit.simulation.gates import NO_QUBIT, Gates, read_gates

if TYPE_CHECKING:
    from qiskit_aer.noise import NoiseModel

MAX_ERROR_RATE = 0.75  # such a gate leaves its qubits wholly random


class NoisyGates(NamedTuple):
    """After gate i comes Pauli p + 4·q with probability `paulis[i, p + 4·q]`: p on its first qubit, q on its second."""

    gates: Gates
    paulis: Floats


class Noise(ABC):
    @abstractmethod
    def twirled(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        """A block under Pauli errors. `held` are the qubits that enter it with data."""

    @abstractmethod
    def readout(self, measured: Sequence[int]) -> Floats:
        """The chance that each of these qubits is misread."""

    @abstractmethod
    def for_aer(self, circuit: QuantumCircuit) -> tuple[QuantumCircuit, NoiseModel]:
        """A whole round as Aer should run it, and its model."""

    @abstractmethod
    def fidelity(self, program: Program) -> Fidelity: ...


class UniformNoise(Noise):
    """Every two-qubit gate depolarises, with `error_rate` as its average gate error. All else is perfect."""

    def __init__(self, error_rate: float) -> None:
        if not 0 <= error_rate <= MAX_ERROR_RATE:
            raise InputError(f"error_rate = {error_rate} must be from 0 to {MAX_ERROR_RATE}")
        self.error_rate = error_rate

    def twirled(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        gates = read_gates(block)
        errors = np.where(gates.qubits[:, 1] == NO_QUBIT, 0.0, self.error_rate)
        return NoisyGates(gates, _with_depolarising(gates, np.tile(np.eye(16)[0], (len(errors), 1)), errors))

    def readout(self, measured: Sequence[int]) -> Floats:
        return np.zeros(len(measured))

    def for_aer(self, circuit: QuantumCircuit) -> tuple[QuantumCircuit, NoiseModel]:
        from qrl_qiskit.devices.aer_models import uniform_model

        return uniform_model(circuit, self.error_rate)

    def fidelity(self, program: Program) -> Fidelity:
        return uniform_fidelity(program, self.error_rate)


class DeviceNoise(Noise):
    """A device's calibration, read as Aer reads it.

    Qubits relax during gates and waits, a gate depolarises by what that leaves of its reported error, and measured
    bits flip.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self._t1, self._t2 = np.array([*coherence_times(target), (math.inf, math.inf)]).T  # the last is NO_QUBIT's

    def twirled(self, block: QuantumCircuit, held: Sequence[int]) -> NoisyGates:
        slots = schedule(block, self.target, held).slots
        gates, waiting = read_gates(block), np.array([slot.position == WAIT for slot in slots], bool)
        waits = Gates.idle([slot.qubits[0] for slot in slots if slot.position == WAIT])
        gates = gates.then(waits).take(np.argsort(np.argsort(waiting, kind="stable")))
        seconds, errors = np.array([(slot.seconds, slot.error) for slot in slots]).reshape(-1, 2).T
        flip = -np.expm1(-seconds[:, None] / self._t1[gates.qubits]) / 4
        phase = -np.expm1(-seconds[:, None] / self._t2[gates.qubits]) / 2 - flip
        each = np.stack([1 - 2 * flip - phase, flip, flip, phase], axis=2)
        relaxation = (each[:, 1, :, None] * each[:, 0, None, :]).reshape(-1, 16)
        return NoisyGates(gates, _with_depolarising(gates, relaxation, errors))

    def readout(self, measured: Sequence[int]) -> Floats:
        return np.array(readout_errors(self.target, measured))

    def for_aer(self, circuit: QuantumCircuit) -> tuple[QuantumCircuit, NoiseModel]:
        from qrl_qiskit.devices.aer_models import device_model

        return device_model(circuit, self.target)

    def fidelity(self, program: Program) -> Fidelity:
        return predicted_fidelity(program, self.target)


def _with_depolarising(gates: Gates, paulis: Floats, errors: Floats) -> Floats:
    """Adds as much depolarising as brings each gate up to its average error."""
    dimension = np.where(gates.qubits[:, 1] == NO_QUBIT, 2, 4)
    unharmed = np.maximum(0.0, 1 - errors * (dimension + 1) / dimension)
    strength = np.maximum(0.0, paulis[:, 0] - unharmed) / np.maximum(paulis[:, 0] - 1 / dimension**2, 1e-12)
    uniform = (np.arange(16) < dimension[:, None] ** 2) / dimension[:, None] ** 2
    return np.maximum(0.0, paulis + strength[:, None] * (uniform - paulis))
