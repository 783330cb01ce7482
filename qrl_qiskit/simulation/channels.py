"""Gates with the noise that follows each: as Pauli errors for the sparse simulator, and as Kraus operators for Aer.

Pauli p + 4·q is p on a gate's first qubit and q on its second, with I, X, Y and Z as 0 to 3.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.simulation.gates import NO_QUBIT, Complexes, Gates
from qrl_qiskit.simulation.pairs import pair_up

_SINGLE = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
PAULIS = np.array([np.kron(second, first) for second in _SINGLE for first in _SINGLE])

_TO_ENTRIES = PAULIS.reshape(16, 16).T / 2  # from a density matrix's Pauli coefficients to its entries
_SIGNS = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_COMMUTE = np.kron(_SIGNS, _SIGNS)  # 1 where two Paulis commute, and −1 where they do not
_SWAPPED = np.arange(16).reshape(4, 4).T.ravel()  # each Pauli with its qubits exchanged
_ROUNDING = 1e-13  # of a channel's weights


class NoisyGates(NamedTuple):
    """After gate i its qubits depolarise, as far as brings its average gate error up to `errors[i]`, and then relax.

    Its j-th qubit loses `decay[i, j]` = 1 − exp(−t/T1) of its excitation, and `dephasing[i, j]` = 1 − exp(−t/T2) of
    its coherence. A wait is a gate that does nothing.
    """

    gates: Gates
    errors: Floats
    decay: Floats
    dephasing: Floats

    def twirled(self) -> Floats:
        """The probability of each Pauli after each gate, once the noise is averaged over Pauli frames."""
        transfer = np.einsum("gii->gi", self._relaxation()) * self._depolarising()
        probabilities = transfer @ _COMMUTE / 16
        return np.where(probabilities > _ROUNDING, probabilities, 0.0)

    def kraus(self) -> Iterator[tuple[list[int], list[Complexes]]]:
        """The same gates and noise, exactly, as a channel per pair: its qubits and its operators, likeliest first."""
        single = (self.gates.qubits[:, 1] == NO_QUBIT)[:, None, None]
        unitaries = np.where(single, np.kron(np.eye(2), self.gates.matrices[:, :2, :2]), self.gates.matrices)
        on_entries = np.einsum("gij,gkl->gikjl", unitaries, unitaries.conj()).reshape(-1, 16, 16)
        ideal = (_TO_ENTRIES.conj().T @ on_entries @ _TO_ENTRIES).real
        transfers = self._relaxation() * self._depolarising()[:, None, :] @ ideal
        pairs = pair_up(self.gates)
        turned = [gate for pair in pairs for gate in pair.gates if self.gates.qubits[gate, 0] != pair.qubits[0]]
        transfers[turned] = transfers[turned][:, _SWAPPED][:, :, _SWAPPED]
        for pair in pairs:
            total = _TO_ENTRIES @ reduce(np.matmul, transfers[pair.gates[::-1]]) @ _TO_ENTRIES.conj().T
            weights, vectors = np.linalg.eigh(total.reshape(4, 4, 4, 4).transpose(0, 2, 1, 3).reshape(16, 16))
            kept = np.flatnonzero(weights > _ROUNDING)[::-1]
            operators = (vectors[:, kept] * np.sqrt(weights[kept])).T.reshape(-1, 4, 4)
            qubits = [qubit for qubit in pair.qubits if qubit != NO_QUBIT]
            yield qubits, list(operators[:, : 2 ** len(qubits), : 2 ** len(qubits)].copy())

    def _relaxation(self) -> Floats:
        """Each gate's relaxation, as a matrix on Pauli coefficients."""
        each = np.tile(np.eye(4), (*self.decay.shape, 1, 1))
        each[..., 1, 1] = each[..., 2, 2] = 1 - self.dephasing
        each[..., 3, 3], each[..., 3, 0] = 1 - self.decay, self.decay
        return np.einsum("gij,gkl->gikjl", each[:, 1], each[:, 0]).reshape(-1, 16, 16)

    def _depolarising(self) -> Floats:
        """The factor on each Pauli coefficient. A gate that relaxation alone makes worse than reported gets none."""
        single = self.gates.qubits[:, 1] == NO_QUBIT
        dimension = np.where(single, 2, 4)
        relaxed = (1 - self.dephasing / 2 - self.decay / 4).prod(1)  # process fidelities
        reported = np.maximum(0.0, 1 - self.errors * (dimension + 1) / dimension)
        strength = np.maximum(0.0, relaxed - reported) / np.maximum(relaxed - 1 / dimension**2, _ROUNDING)
        touched = np.arange(16) % np.where(single, 4, 16)[:, None] > 0
        return 1 - strength[:, None] * touched
