"""XORs a Boolean function onto a target qubit, up to a phase. Inputs that never occur are don't-cares."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.compiler.logic import Gate, conjugated, cx, ry, x
from qrl_qiskit.compiler.oracle import nest_search

Bools = NDArray[np.bool_]

PAIRS = 2**20  # of points, up to which unneeded inputs are looked for
SPARSEST = 64  # a walk's table may have this many entries a point
UNAFFORDABLE = 2**60
SUPPORTS = 6  # sets of inputs that are followed at a time


class Nest(NamedTuple):
    """A tree of frames with Paulis in them: see `nest_search`."""

    frames: Ints
    paulis: Ints

    def gates(self, inputs: Sequence[int], target: int, frame: int = 0) -> list[Gate]:
        *controlled, constant = self.paulis[frame].tolist()
        gates = [(x(target), ry(math.pi, target), Gate("p", (target,), math.pi))[constant - 1]] if constant else []
        for qubit, pauli in zip(inputs, controlled, strict=True):
            if pauli:
                turn = [Gate("p", (target,), math.pi / 2)] * (pauli == 2)
                gates += conjugated(turn, [Gate("cz" if pauli == 3 else "cx", (qubit, target))])
        for child, (parent, selector, kept) in enumerate(self.frames[:, :3].tolist()):
            if child and parent == frame and (inside := self.gates(inputs, target, child)):
                turn = [Gate(("rx", "ry", "p")[kept], (target,), math.pi / 4)]
                exchange = conjugated(turn, [Gate("cx" if kept else "cz", (inputs[selector], target))])
                gates += exchange + inside + exchange
        return gates


class Walk(NamedTuple):
    """A multiplexed Ry: a rotation for each parity in the function's Walsh spectrum, in Gray-code order."""

    angles: Floats
    toggles: Ints

    def gates(self, inputs: Sequence[int], target: int) -> list[Gate]:
        gates, flips = [], [cx(qubit, target) for qubit in inputs]
        for angle, toggled in zip(self.angles.tolist(), self.toggles.tolist(), strict=True):
            gates += [ry(angle, target), *(flips[bit] for bit in set_bits(toggled))]
        return gates


class Lookup(NamedTuple):
    """A circuit that reads the given bits of a point. `pattern` is their only value that gives 1, if there is one."""

    bits: list[int]
    cost: int
    circuit: Nest | Walk
    pattern: int | None


def set_bits(word: int) -> list[int]:
    return [bit for bit in range(word.bit_length()) if word >> bit & 1]


def cheapest_lookup(points: Ints, values: Bools, enough: int, effort: int) -> Lookup:
    """The look-up that takes each of `points` to its value. The lowest `enough` bits tell all points apart."""
    lookups = []
    for support in _supports(points[values], points[~values], enough):
        bits = set_bits(support)
        packed = (points[:, None] >> np.array(bits, np.int64) & 1) @ (2 << np.arange(len(bits))) | values
        lookups.append(Lookup(bits, *_synthesise(np.unique(packed).tobytes(), len(bits), effort)))
    return min(lookups, key=lambda lookup: lookup.cost)


def _supports(ones: Ints, zeros: Ints, enough: int) -> list[int]:
    """A few of the smallest sets of bits that tell `ones` from `zeros`, by a beam search for hitting sets."""
    if len(ones) * len(zeros) > PAIRS:
        return [2**enough - 1]
    differences = (ones[:, None] ^ zeros).ravel()
    forced = int(np.bitwise_or.reduce(differences[differences & (differences - 1) == 0]))
    beam = [(forced, differences[differences & forced == 0])]
    while len(beam[0][1]):
        onward = {}
        for support, missed in beam:
            for bit in set_bits(int(missed[np.bitwise_count(missed).argmin()])):
                onward[support | 1 << bit] = missed[missed & 1 << bit == 0]
        beam = sorted(onward.items(), key=lambda entry: len(entry[1]))[:SUPPORTS]
    return [support for support, missed in beam if not len(missed)]


@lru_cache(maxsize=4096)
def _synthesise(table: bytes, width: int, effort: int) -> tuple[int, Nest | Walk, int | None]:
    """Each word of `table` is a point, shifted left to make room for its value."""
    words = np.frombuffer(table, np.int64)
    ones = words[words & 1 == 1] >> 1
    pattern = int(ones[0]) if len(ones) == 1 else None
    if len(words) <= nest_search.POINTS:
        columns = (words | 2 << width) >> np.arange(width + 2)[:, None] & 1
        tables = columns @ (1 << np.arange(len(words)))
        nest = Nest(np.zeros((nest_search.FRAMES, 6), np.int64), np.zeros((nest_search.FRAMES, width + 1), np.int64))
        size, cost = nest_search.search(tables[1:], tables[0], 2 + effort // len(words), *nest)
        if size:
            return cost, Nest(nest.frames[:size], nest.paulis[:size]), pattern
    if 2**width > SPARSEST * len(words):
        return UNAFFORDABLE, Walk(np.zeros(0), np.zeros(0, np.int64)), pattern
    walk = _walk(ones, width)
    return int(np.bitwise_count(walk.toggles).sum()), walk, pattern


def _walk(ones: Ints, width: int) -> Walk:
    spectrum = np.zeros(2**width, np.int64)
    spectrum[ones] = 1
    for _ in range(width):
        even, odd = spectrum[::2], spectrum[1::2]
        spectrum = np.concatenate([even + odd, even - odd])
    parities = np.arange(2**width) ^ np.arange(2**width) >> 1
    parities = parities[spectrum[parities] != 0]
    return Walk(spectrum[parities] * math.pi / 2**width, parities ^ np.roll(parities, -1))
