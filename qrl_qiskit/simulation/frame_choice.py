"""Picks the bases in which two qubits leave the fewest amplitudes after a gate.

A row is the four amplitudes of the pair for one value of all the other qubits. A frame is a 2×2 unitary whose columns
are the basis; the true state is the frames times the stored state.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.automaton import Ints
from qrl_qiskit.simulation.gates import NEGLIGIBLE, Complexes
from qrl_qiskit.simulation.kernel import find_rows, hashes, local_values

SAMPLE = 64  # about as many amplitudes stand for the state
CANDIDATES = 5


@njit(cache=True)
def choose_frames(
    keys: Ints, amplitudes: Complexes, bits: Ints, gate: Complexes, frames: Complexes, free: NDArray[np.bool_]
) -> tuple[Complexes, Complexes, bool]:
    """The new frames, the gate as it acts on the stored state, and whether that state grows.

    A qubit that is not `free` goes back to the computational basis.
    """
    rows, count = _sample_rows(keys, amplitudes, bits)
    columns = np.zeros((4, 4), np.complex128)  # row v is what the gate makes of the stored value v
    for v in range(4):
        for w in range(4):
            for u in range(4):
                columns[v, w] += gate[w, u] * frames[0, u & 1, v & 1] * frames[1, u >> 1, v >> 1]
    after, heaviest, most = np.zeros_like(rows), 0, 0.0
    for r in range(len(rows)):
        for v in range(4):
            for w in range(4):
                after[r, w] += rows[r, v] * columns[v, w]
            if _weight(rows[r, v]) > most:
                heaviest, most = r, _weight(rows[r, v])

    options = np.zeros((2, CANDIDATES, 2, 2), np.complex128)
    _set_frame(options[0, 0], 1 + 0j, 0j)
    _set_frame(options[1, 0], 1 + 0j, 0j)
    for index, row in enumerate((columns[0], after[heaviest], after[0], after[-1])):
        _schmidt_frames(row, options[0, index + 1], options[1, index + 1])
    fewest, low, high, scratch = math.inf, 0, 0, np.empty((len(rows) + 4, 4), np.complex128)
    for i in range(CANDIDATES if free[0] else 1):
        for j in range(CANDIDATES if free[1] else 1):
            # Between frames that suit the sample alike, the sparser gate suits other states better.
            score = _turn(after, options[0, i], options[1, j], scratch)
            score += _turn(columns, options[0, i], options[1, j], scratch) / 32
            if score < fewest:
                fewest, low, high = score, i, j
    _turn(columns, options[0, low], options[1, high], scratch)
    chosen, framed = np.empty_like(frames), np.empty_like(gate)
    for v in range(4):
        chosen[0, v >> 1, v & 1] = options[0, low, v >> 1, v & 1]
        chosen[1, v >> 1, v & 1] = options[1, high, v >> 1, v & 1]
        for w in range(4):
            framed[w, v] = scratch[v, w]
    return chosen, framed, fewest >= count + 1


@njit(cache=True)
def _sample_rows(keys: Ints, amplitudes: Complexes, bits: Ints) -> tuple[Complexes, int]:
    """Some whole rows, picked by a hash of the other qubits, and how many amplitudes they hold."""
    others, values = keys.copy(), local_values(keys, bits)
    for bit in bits:
        for i in range(len(values)):
            others[bit >> 6, i] &= ~(1 << (bit & 63))
    digests = hashes(others)
    highest = np.uint64(2**64 - 1) // np.uint64(len(values) // SAMPLE + 1)
    picked, count = np.empty(len(values), np.int64), 0
    for i in range(len(values)):
        if digests[i] <= highest or digests[i] == digests[0]:
            picked[count] = i
            count += 1
    sample = np.empty((len(keys), count), np.int64)
    for word in range(len(keys)):
        for j in range(count):
            sample[word, j] = others[word, picked[j]]
    numbers, firsts = find_rows(sample)
    rows = np.zeros((len(firsts), 4), np.complex128)
    for j in range(count):
        rows[numbers[j], values[picked[j]]] = amplitudes[picked[j]]
    return rows, count


@njit(cache=True)
def _schmidt_frames(row: Complexes, low: Complexes, high: Complexes) -> None:
    """Sets the frames in which this row has two amplitudes at most, and one if it is a product."""
    coherence = row[1] * row[0].conjugate() + row[3] * row[2].conjugate()
    balance = (_weight(row[0]) + _weight(row[2]) - _weight(row[1]) - _weight(row[3])) / 2
    radius = math.sqrt(balance**2 + _weight(coherence))
    if balance >= 0:  # the low qubit's leading eigenvector, in the form that does not cancel
        _set_frame(low, radius + balance + 0j, coherence)
    else:
        _set_frame(low, coherence.conjugate(), radius - balance + 0j)
    zero, one = low[0, 0].conjugate(), low[1, 0].conjugate()
    _set_frame(high, zero * row[0] + one * row[1], zero * row[2] + one * row[3])


@njit(cache=True)
def _set_frame(frame: Complexes, zero: complex, one: complex) -> None:
    """Sets the frame whose first basis vector is along (`zero`, `one`)."""
    norm = math.sqrt(_weight(zero) + _weight(one))
    zero, one = (zero * (1 / norm), one * (1 / norm)) if norm > NEGLIGIBLE**2 else (1 + 0j, 0j)
    frame[0, 0], frame[0, 1], frame[1, 0], frame[1, 1] = zero, -one.conjugate(), one, zero.conjugate()


@njit(cache=True)
def _turn(rows: Complexes, low: Complexes, high: Complexes, out: Complexes) -> float:
    """Writes the rows as these frames store them, and counts their amplitudes."""
    count = 0.0
    for r in range(len(rows)):
        for i in range(2):
            zero = low[0, i].conjugate() * rows[r, 0] + low[1, i].conjugate() * rows[r, 1]
            one = low[0, i].conjugate() * rows[r, 2] + low[1, i].conjugate() * rows[r, 3]
            for j in range(2):
                out[r, i + 2 * j] = amplitude = high[0, j].conjugate() * zero + high[1, j].conjugate() * one
                count += _weight(amplitude) > NEGLIGIBLE
    return count


@njit(cache=True)
def _weight(amplitude: complex) -> float:
    return amplitude.real**2 + amplitude.imag**2
