"""Applies a matrix on a few qubits to a list of non-zero amplitudes.

A basis state is a column of `keys`: bit b of the state is bit b % 64 of word b // 64. Its local value is what the
matrix's own bits spell, the first being the least significant.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.automaton import Ints
from qrl_qiskit.simulation.gates import NEGLIGIBLE, Complexes

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / φ: multiplying by it spreads nearby keys over the top bits


@njit(cache=True)
def apply_matrix(
    keys: Ints, amplitudes: Complexes, bits: Ints, matrix: Complexes, limit: int
) -> tuple[Ints, Complexes]:
    """The new keys and amplitudes, on at most 6 bits. Raises MemoryError before it allocates more than `limit`."""
    values = local_values(keys, bits)
    spread = np.zeros((len(keys), len(matrix)), np.int64)  # each local value as a key
    for j, bit in enumerate(bits):
        for value in range(len(matrix)):
            spread[bit >> 6, value] |= (value >> j & 1) << (bit & 63)
    leaders, counts, outputs, columns = _mixing_groups(matrix)
    permutes = True
    for value in range(len(matrix)):
        permutes &= leaders[value] == value and counts[value] == 1
    if permutes:
        moved = np.empty_like(amplitudes)
        for i, value in enumerate(values):
            moved[i] = amplitudes[i] * columns[value, 0]
        return _rewritten(keys, values, spread, outputs[:, 0].copy()), moved

    # States that can interfere share a row of sums: they differ only in local values of one group.
    rows, firsts = find_rows(_rewritten(keys, values, spread, leaders))
    starts = np.zeros(len(firsts) + 1, np.uint64)
    for row, first in enumerate(firsts):
        starts[row + 1] = starts[row] + counts[values[first]]
    if starts[-1] > limit:
        raise MemoryError
    sums = np.zeros(np.int64(starts[-1]), np.complex128)
    for i, value in enumerate(values):
        start, amplitude = starts[rows[i]], amplitudes[i]
        for j in range(counts[value]):
            sums[start + j] += amplitude * columns[value, j]

    sources, flips, kept = np.empty(len(sums), np.uint32), np.empty(len(sums), np.uint8), np.uint64(0)
    for row, first in enumerate(firsts):
        start, value = starts[row], values[first]
        for j in range(counts[value]):
            total = sums[start + j]
            sums[kept], sources[kept], flips[kept] = total, first, value ^ outputs[value, j]
            kept += np.uint64(total.real**2 + total.imag**2 > NEGLIGIBLE)
    after = np.empty((len(keys), np.int64(kept)), np.int64)
    for word in range(len(keys)):
        for i in range(kept):
            after[word, i] = keys[word, sources[i]] ^ spread[word, flips[i]]
    return after, sums[:kept]


@njit(cache=True)
def local_values(keys: Ints, bits: Ints) -> NDArray[np.uint64]:
    """What these bits, at most 63 of them, spell in each key."""
    values = np.zeros(keys.shape[1], np.uint64)
    for j, bit in enumerate(bits):
        word, shift = keys[bit >> 6], bit & 63
        for i in range(len(values)):
            values[i] |= np.uint64((np.uint64(word[i]) >> np.uint64(shift) & np.uint64(1)) << np.uint64(j))
    return values


@njit(cache=True)
def find_rows(keys: Ints) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Numbers the distinct keys with a hash table: each key's number, and where each number first occurs."""
    count, depth = keys.shape[1], 2
    while 1 << depth < 3 * count:
        depth += 1
    digests = hashes(keys)
    table, mask = np.zeros(1 << depth, np.uint32), np.uint64((1 << depth) - 1)  # holds 1 + a first occurrence
    rows, firsts, found = np.empty(count, np.uint32), np.empty(count, np.uint32), 0
    for i in range(count):
        slot = digests[i] >> np.uint64(64 - depth)
        while table[slot]:
            first = np.uint32(table[slot] - 1)
            same = digests[first] == digests[i]  # for the last word, that is proof
            for word in range(len(keys) - 1):
                same &= keys[word, first] == keys[word, i]
            if same:
                rows[i] = rows[first]
                break
            slot = slot + np.uint64(1) & mask
        else:
            table[slot], rows[i], firsts[found] = i + 1, found, i
            found += 1
    return rows, firsts[:found]


@njit(cache=True)
def hashes(keys: Ints) -> NDArray[np.uint64]:
    """One word per key, best in its top bits. Keys that differ only in their last word never share it."""
    digests = np.zeros(keys.shape[1], np.uint64)
    for word in range(len(keys)):
        for i in range(len(digests)):
            mixed = (digests[i] ^ np.uint64(keys[word, i])) * GOLDEN
            digests[i] = (mixed ^ mixed >> np.uint64(32)) * GOLDEN
    return digests


@njit(cache=True)
def _rewritten(keys: Ints, values: NDArray[np.uint64], spread: Ints, replacements: Ints) -> Ints:
    """The keys with each local value v changed to `replacements[v]`."""
    after, flips = np.empty_like(keys), np.empty_like(replacements)
    for word in range(len(keys)):
        for value in range(len(flips)):
            flips[value] = spread[word, value ^ replacements[value]]
        for i in range(len(values)):
            after[word, i] = keys[word, i] ^ flips[values[i]]
    return after


@njit(cache=True)
def _mixing_groups(matrix: Complexes) -> tuple[Ints, NDArray[np.uint64], Ints, Complexes]:
    """Splits the matrix into the smallest blocks that share no row and no column.

    For each column: its block's first column, how many rows the block has, those rows, and its entries in them.
    """
    size = len(matrix)
    reach, leaders = np.zeros(size, np.int64), np.empty(size, np.int64)
    for row in range(size):
        leaders[row] = -1
        for column in range(size):
            reach[column] |= (matrix[row, column].real ** 2 + matrix[row, column].imag ** 2 > NEGLIGIBLE) << row
    for leader in range(size):
        growing = leaders[leader] < 0
        if growing:
            leaders[leader] = leader
        while growing:
            growing = False
            for column in range(leader + 1, size):
                if leaders[column] < 0 and reach[column] & reach[leader]:
                    leaders[column], growing = leader, True
                    reach[leader] |= reach[column]
    counts, outputs, columns = np.zeros(size, np.uint64), np.empty((size, size), np.int64), np.empty_like(matrix)
    for column in range(size):
        count = 0
        for row in range(size):
            if reach[leaders[column]] >> row & 1:
                outputs[column, count], columns[column, count] = row, matrix[row, column]
                count += 1
        counts[column] = count
    return leaders, counts, outputs, columns
