"""A circuit as arrays that kernels can read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Ints
from qrl_qiskit.errors import InputError

Complexes = NDArray[np.complex128]

NO_QUBIT = -1
NEGLIGIBLE = 1e-20  # a probability: what rounding leaves of an amplitude that has cancelled


class Gates(NamedTuple):
    """Gate i applies `matrices[i]` to `qubits[i]`, whose first qubit is the least significant.

    A one-qubit gate has NO_QUBIT second, and fills only the top left quarter of its matrix.
    """

    qubits: Ints
    matrices: Complexes

    @staticmethod
    def idle(qubits: list[int] | Ints) -> Gates:
        """A gate that does nothing on each of these qubits."""
        on, matrices = np.full((len(qubits), 2), NO_QUBIT), np.zeros((len(qubits), 4, 4), complex)
        on[:, 0], matrices[:, :2, :2] = qubits, np.eye(2)
        return Gates(on, matrices)

    def then(self, later: Gates) -> Gates:
        return Gates(np.concatenate([self.qubits, later.qubits]), np.concatenate([self.matrices, later.matrices]))

    def take(self, indices: Ints | list[int]) -> Gates:
        return Gates(self.qubits[indices], self.matrices[indices])

    def busy(self) -> Ints:
        """The qubits that have a gate, in order."""
        return np.flatnonzero(np.bincount(self.qubits.ravel() + 1)[1:])


def read_gates(circuit: QuantumCircuit) -> Gates:
    """The circuit's gates in order, without its barriers, its delays and its global phase."""
    number = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    qubits: list[int] = []
    singles, pairs = [], []
    for item in circuit.data:
        matrix, on = item.matrix, item.qubits
        if matrix is not None and len(on) == 1:
            qubits += number[on[0]], NO_QUBIT
            singles.append(matrix)
        elif matrix is not None and len(on) == 2:
            qubits += number[on[0]], number[on[1]]
            pairs.append(matrix)
        elif item.name not in ("barrier", "delay"):
            raise InputError(
                f"cannot simulate {item.name!r}: the sparse simulator runs one- and two-qubit gates with bound angles. "
                "Decompose larger gates and remove measurements first"
            )
    matrices = np.zeros((len(qubits) // 2, 4, 4), np.complex128)
    gates = Gates(np.array(qubits, np.int64).reshape(-1, 2), matrices)
    single = gates.qubits[:, 1] == NO_QUBIT
    gates.matrices[single, :2, :2] = np.array(singles).reshape(-1, 2, 2)
    gates.matrices[~single] = np.array(pairs).reshape(-1, 4, 4)
    return gates
