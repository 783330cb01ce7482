"""A quantum state of any width, as its non-zero amplitudes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.memory import ALWAYS_FITS, TooLarge, memory_budget
from qrl_qiskit.simulation.fusion import Run
from qrl_qiskit.simulation.gates import Complexes
from qrl_qiskit.simulation.kernel import apply_matrix, local_values

Bits = NDArray[np.bool_]

UNPLACED = -1
MAX_AMPLITUDES = 2**31  # the kernel counts them in 32 bits
BYTES_PER_AMPLITUDE, BYTES_PER_WORD = 96, 24  # at the kernel's peak: input, hash table, sums and output


def working_bytes(amplitudes: int, qubits: int) -> int:
    """The memory that it takes to apply gates to such a state."""
    return amplitudes * (BYTES_PER_AMPLITUDE + BYTES_PER_WORD * _words(qubits))


def _words(qubits: int) -> int:
    return max(1, -(-qubits // 64))


class SparseState(NamedTuple):
    """Column i of `keys` is the basis state with amplitude i, in 64-bit words. No method changes a state.

    Qubit q is bit `places[q]` of a key. A qubit with no place is |0⟩, so a device's unused qubits take no room.
    """

    keys: Ints
    amplitudes: Complexes
    places: Ints

    @staticmethod
    def zero() -> SparseState:
        return SparseState(np.zeros((1, 1), np.int64), np.ones(1, complex), np.zeros(0, np.int64))

    @staticmethod
    def of(bits: Bits, amplitudes: Complexes) -> SparseState:
        """From distinct rows of bits, column q being qubit q."""
        qubits = np.flatnonzero(bits.any(0))
        padded = np.zeros((len(bits), 64 * _words(len(qubits))), bool)
        padded[:, : len(qubits)] = bits[:, qubits]
        keys = np.packbits(padded, axis=1, bitorder="little").view("<i8").T.astype(np.int64, order="C")
        return SparseState(keys, np.array(amplitudes, complex), SparseState.zero().including(qubits).places)

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.amplitudes.nbytes + self.places.nbytes

    def including(self, qubits: Ints) -> SparseState:
        """The same state, with a place for each of these distinct qubits."""
        places = np.full(max(len(self.places), qubits.max(initial=0) + 1), UNPLACED)
        places[: len(self.places)] = self.places
        new, taken = qubits[places[qubits] == UNPLACED], places.max() + 1
        places[new] = taken + np.arange(len(new))
        keys, missing = self.keys, _words(taken + len(new)) - len(self.keys)
        return SparseState(np.pad(keys, ((0, missing), (0, 0))) if missing else keys, self.amplitudes, places)

    def after(self, qubits: Ints, matrix: Complexes) -> SparseState:
        """Applies a matrix to qubits that have places, the first being the least significant."""
        each = working_bytes(1, 64 * len(self.keys))
        limit = len(self.amplitudes) * len(matrix)
        if limit * each > ALWAYS_FITS:
            limit = min(memory_budget() // each, MAX_AMPLITUDES)
        try:
            keys, amplitudes = apply_matrix(self.keys, self.amplitudes, self.places[qubits], matrix, limit)
        except MemoryError:
            raise TooLarge(f"the state would grow past {limit:,} amplitudes, more than fit in memory") from None
        return SparseState(keys, amplitudes, self.places)

    def after_runs(self, runs: Iterable[Run]) -> SparseState:
        state = self
        for run in runs:
            state = state.after(run.qubits, run.matrix)
        return state

    def probabilities(self) -> Floats:
        return self.amplitudes.real**2 + self.amplitudes.imag**2

    def values(self, qubits: Ints) -> Ints:
        """What these qubits, at most 63 of them, spell in each basis state. The first is the least significant."""
        placed = self.including(qubits)
        return local_values(placed.keys, placed.places[qubits]).view(np.int64)

    def bits(self, width: int) -> Bits:
        """Each basis state as a row, column q being qubit q."""
        placed = self.including(np.arange(width))
        packed = placed.keys.T.astype("<i8", order="C").view(np.uint8)
        return np.unpackbits(packed, axis=1, bitorder="little").view(bool)[:, placed.places[:width]]
