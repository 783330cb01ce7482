"""Multiplies runs of gates into matrices on a few qubits, so that the state is visited once per run."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from qrl_qiskit.automaton import Ints
from qrl_qiskit.simulation.gates import NEGLIGIBLE, NO_QUBIT, Complexes, Gates

WIDTH = 5  # qubits in a run


class Run(NamedTuple):
    """The product of the gates from `start` up to `stop`. The first of its qubits is the least significant."""

    start: int
    stop: int
    qubits: Ints
    matrix: Complexes


def fuse(gates: Gates, width: int = WIDTH) -> list[Run]:
    """All the gates, in their order. A run ends where it does the most gates for the time that it takes to apply."""
    runs, start = [], 0
    while start < len(gates.qubits):
        count, qubits, matrix = _multiply(gates.qubits[start:], gates.matrices[start:], width, False)
        runs.append(Run(start, start + count, qubits, matrix))
        start += count
    return runs


def product(gates: Gates) -> tuple[Ints, Complexes]:
    """The qubits and the matrix of gates that fit in one run."""
    return _multiply(gates.qubits, gates.matrices, WIDTH, True)[1:]


@njit(cache=True)
def _multiply(qubits: Ints, matrices: Complexes, width: int, whole: bool) -> tuple[int, Ints, Complexes]:
    """The first run: how many gates it takes, its qubits and its matrix."""
    on, used = np.empty(width + 2, np.int64), 0
    matrix = np.zeros((1 << width, 1 << width), np.complex128)
    matrix[0, 0] = 1
    best, best_count, best_used, best_matrix = 0.0, 0, 0, matrix
    work, masks = 0.0, np.zeros(2, np.int64)
    for index in range(len(qubits)):
        arity, known = 1 if qubits[index, 1] == NO_QUBIT else 2, used
        for side in range(arity):
            on[used], place = qubits[index, side], 0
            while on[place] != on[used]:
                place += 1
            used, masks[side] = max(used, place + 1), 1 << place
        if used > width:
            break
        size, old = 1 << used, 1 << known
        for row in range(old, size):  # a new qubit repeats the matrix along the diagonal
            for column in range(old):
                matrix[row, (row & -old) + column] = matrix[row & old - 1, column]
        _left_multiply(matrix, size, matrices[index], masks[0], masks[1] if arity == 2 else 0)
        work += 1.0 if arity == 2 else 0.05
        if whole and index + 1 < len(qubits):
            continue
        worth = work / _cost(matrix, size)
        if worth >= best:
            best, best_count, best_used, best_matrix = worth, index + 1, used, matrix[:size, :size].copy()
    return best_count, on[:best_used], best_matrix


@njit(cache=True)
def _left_multiply(matrix: Complexes, size: int, gate: Complexes, low: int, high: int) -> None:
    """Applies a gate to the row bits with these masks. `high` is 0 for a one-qubit gate."""
    for r0 in range(size):
        if r0 & (low | high):
            continue
        r1, r2, r3 = r0 | low, r0 | high, r0 | low | high
        for c in range(size):
            a, b = matrix[r0, c], matrix[r1, c]
            if not high:
                matrix[r0, c], matrix[r1, c] = gate[0, 0] * a + gate[0, 1] * b, gate[1, 0] * a + gate[1, 1] * b
                continue
            d, e = matrix[r2, c], matrix[r3, c]
            if a == 0 and b == 0 and d == 0 and e == 0:
                continue
            for j, row in enumerate((r0, r1, r2, r3)):
                matrix[row, c] = gate[j, 0] * a + gate[j, 1] * b + gate[j, 2] * d + gate[j, 3] * e


@njit(cache=True)
def _cost(matrix: Complexes, size: int) -> float:
    """The time to apply a matrix, where a permutation with phases takes 1: only the others need a hash table."""
    entries = 0
    for row in range(size):
        for column in range(size):
            entries += matrix[row, column].real ** 2 + matrix[row, column].imag ** 2 > NEGLIGIBLE
    density = entries / size
    return 1.0 if entries <= size else 2 + math.log2(density) + density / 16
