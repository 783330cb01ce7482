"""Real circuits as plain lists of Ry and CZ, which are far quicker to build and invert than Qiskit's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister
from scipy.linalg import hadamard

from qrl_qiskit.automaton import Floats

NEGLIGIBLE = 1e-11  # an amplitude or an angle


class Ry(NamedTuple):
    qubit: int
    angle: float


class Cz(NamedTuple):
    first: int
    second: int


Gates = list[Ry | Cz]


def inverse(gates: Gates) -> Gates:
    return [Ry(gate.qubit, -gate.angle) if isinstance(gate, Ry) else gate for gate in reversed(gates)]


def multiplexed_ry(angles: Floats, controls: Sequence[int], target: int) -> Gates:
    """Ry(angles[c]) where the controls hold c. The last gate is a CZ with the last control, if there is one."""
    size = len(angles)
    terms = (hadamard(size) @ angles / size).tolist()
    gates: Gates = []
    for i in range(size):
        gates.append(Ry(target, terms[i ^ i >> 1]))
        if controls:
            changed = ((i + 1) & -(i + 1)).bit_length() - 1  # the bit in which the next Gray code differs
            gates.append(Cz(controls[min(changed, len(controls) - 1)], target))
    return gates


def to_circuit(gates: Gates, action_qubits: int, work_qubits: int = 0) -> QuantumCircuit:
    """Neighbouring rotations are merged, and each waits until its qubit is next used."""
    circuit = QuantumCircuit(QuantumRegister(action_qubits, "action"))
    if work_qubits:
        circuit.add_register(QuantumRegister(work_qubits, "work"))
    qubits, waiting = circuit.qubits, [0.0] * circuit.num_qubits

    def rotate(index: int) -> None:
        angle, waiting[index] = (waiting[index] + 2 * np.pi) % (4 * np.pi) - 2 * np.pi, 0.0
        if abs(angle) > NEGLIGIBLE:
            circuit.ry(angle, qubits[index])

    for gate in gates:
        if isinstance(gate, Ry):
            waiting[gate.qubit] += gate.angle
        else:
            rotate(gate.first)
            rotate(gate.second)
            circuit.cz(qubits[gate.first], qubits[gate.second])
    for index in range(len(qubits)):
        rotate(index)
    return circuit
