"""XORs a Boolean function onto a target qubit, up to a phase. Inputs that never occur are don't-cares."""

import math
from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Ints
from qrl_qiskit.compiler.logic import Gate, conjugated, cx, gray_walk, ry, set_bits, walsh_spectrum, x
from qrl_qiskit.compiler.oracle import nest_search
from qrl_qiskit.compiler.oracle.layers import Bools

SAMPLE = 256  # points of each value from which the inputs are first chosen
SUPPORTS = 6  # sets of inputs that are followed at a time
SPARSEST = 64  # table entries a point, past which a walk is priced at its worst without building the table


class Nest(NamedTuple):
    """A tree of frames with Paulis in them: see `nest_search`."""

    frames: Ints
    paulis: Ints

    def gates(self, inputs: Sequence[int], target: int, shuffler: Random | None = None, frame: int = 0) -> list[Gate]:
        """A frame's parts commute up to a phase, so `shuffler` may put them in another order."""
        parts = []
        for child, (parent, selector, kept) in enumerate(self.frames[:, : nest_search.FLIPS].tolist()):
            if child and parent == frame and (inside := self.gates(inputs, target, shuffler, child)):
                turn = [Gate(("rx", "ry", "p")[kept], (target,), math.pi / 4)]
                exchange = conjugated(turn, [Gate("cx" if kept else "cz", (inputs[selector], target))])
                parts.append(exchange + inside + exchange)
        *controlled, constant = self.paulis[frame].tolist()
        for qubit, pauli in zip(inputs[::-1], controlled[::-1], strict=True):
            if pauli:
                turn = [Gate("p", (target,), math.pi / 2)] * (pauli == 2)
                parts.append(conjugated(turn, [Gate("cz" if pauli == 3 else "cx", (qubit, target))]))
        if shuffler:
            shuffler.shuffle(parts)
        if constant:
            parts.append([(x(target), ry(math.pi, target), Gate("p", (target,), math.pi))[constant - 1]])
        return [gate for part in parts for gate in part]


class Walk(NamedTuple):
    """A multiplexed Ry by π on `ones`: a rotation for each parity in the Walsh spectrum, in Gray-code order."""

    ones: Ints
    width: int

    def gates(self, inputs: Sequence[int], target: int, shuffler: Random | None = None) -> list[Gate]:
        gates, flips = [], [cx(qubit, target) for qubit in inputs]
        for weight, bits in gray_walk(walsh_spectrum(*self)):
            gates += [ry(math.pi * weight, target), *(flips[bit] for bit in bits)]
        return gates


class Lookup(NamedTuple):
    """A circuit that reads the given bits of a point. `ones` are those of their values that give 1."""

    bits: list[int]
    cost: int
    circuit: Nest | Walk
    ones: Ints


def cheapest_lookup(points: Ints, values: Bools, effort: int) -> Lookup:
    """Takes each of the distinct `points` to its value. More `effort` never gives a higher cost."""
    lookups = []
    for support in _supports(points[values], points[~values]):
        bits = set_bits(support)
        packed = (points[:, None] >> np.array(bits, np.int64) & 1) @ (2 << np.arange(len(bits))) | values
        lookups.append(Lookup(bits, *_synthesise(tuple(sorted(set(packed.tolist()))), len(bits), effort)))
    return min(lookups, key=lambda lookup: lookup.cost)


def _supports(ones: Ints, zeros: Ints) -> list[int]:
    """A few small sets of bits that tell `ones` from `zeros`: fitted to a sample of pairs, then to those missed."""
    differences = (ones[:: len(ones) // SAMPLE + 1, None] ^ zeros[:: len(zeros) // SAMPLE + 1]).ravel()
    supports = _hitting_sets(differences)
    if len(differences) == len(ones) * len(zeros):
        return supports
    while len(missed := _confused(ones, zeros, supports[0])):
        supports = _hitting_sets(differences := np.concatenate([differences, missed]))
    return [support for support in supports if not len(_confused(ones, zeros, support))]


def _confused(ones: Ints, zeros: Ints, support: int) -> Ints:
    """The differences of some pairs that agree on `support`, if any do."""
    _, one, zero = np.intersect1d(ones & support, zeros & support, return_indices=True)
    return ones[one] ^ zeros[zero]


def _hitting_sets(words: Ints) -> list[int]:
    """A beam search for the fewest bits of which every word has one."""
    forced = int(np.bitwise_or.reduce(words[words & (words - 1) == 0]))
    beam = [(forced, words[words & forced == 0])]
    while len(beam[0][1]):
        onward = {}
        for chosen, missed in beam:
            for bit in set_bits(int(missed[np.bitwise_count(missed).argmin()])):
                onward[chosen | 1 << bit] = missed[missed & 1 << bit == 0]
        beam = sorted(onward.items(), key=lambda entry: len(entry[1]))[:SUPPORTS]
    return [chosen for chosen, missed in beam if not len(missed)]


@lru_cache(maxsize=2048)
def _synthesise(table: tuple[int, ...], width: int, effort: int) -> tuple[int, Nest | Walk, Ints]:
    """Each word of `table` is a point, shifted left to make room for its value."""
    words = np.array(table)
    ones = words[words & 1 == 1] >> 1
    if len(words) <= nest_search.POINTS:
        columns = (words | 2 << width) >> np.arange(width + 2)[:, None] & 1  # the value, the inputs, and a constant 1
        wanted, *inputs = columns @ (1 << np.arange(len(words)))
        frames, paulis, cost = nest_search.cheapest_nest(np.array(inputs), wanted, 2 + effort // len(words))
        if len(frames):
            return cost, Nest(frames, paulis), ones
    if 2**width > SPARSEST * len(words):
        return 2**width, Walk(ones, width), ones
    return sum(len(bits) for _, bits in gray_walk(walsh_spectrum(ones, width))), Walk(ones, width), ones
