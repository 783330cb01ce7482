"""The ways in which qubits may hold an automaton's node between two layers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton, Ints
from qrl_qiskit.compiler.oracle.layers import Bools

UNARY = 48  # classes, up to which a code may spend a qubit on each
THERMOMETER = 12  # and up to which a thermometer is worth trying
SPARE_BITS = 2  # that a percept's coordinates may need beyond the shortest code


class Code(NamedTuple):
    """`bits[i][node]` is the value of the i-th qubit. The first `shown` depend on the percept alone, and name it."""

    bits: list[Bools]
    shown: int = 0


def class_codes(classes: Ints) -> list[Code]:
    """A Gray code, a thermometer, and a qubit for each class but the first.

    Classes with near numbers have similar prospects and so tend to move alike, which suits the first two.
    After the last two, the next layer is linear in the code's qubits.
    """
    codes, others = [_gray(classes)], range(1, classes.max() + 1)
    if len(others) < UNARY:
        codes += [[classes == number for number in others]]
    if len(others) < THERMOMETER:
        codes += [[classes >= number for number in others]]
    return distinct(map(Code, codes))


def percept_codes(epoch: EpochAutomaton) -> list[list[Code]]:
    """For the end of each step. Where nodes share a percept, further bits tell them apart."""
    stride = _stride(epoch)
    top, left = np.min(np.divmod(np.concatenate(epoch.percepts), stride), axis=1)
    codes = []
    for t, percepts in enumerate(epoch.percepts[1:], 1):
        shortest = _binary(np.unique(percepts, return_inverse=True)[1])
        options = _coordinate_bits(percepts // stride - top, percepts % stride - left)
        options = [bits for bits in options if len(bits) <= len(shortest) + SPARE_BITS]
        if t < epoch.length:  # a bit for holes and goals lowers the degree of every other bit of the next step
            moves = (epoch.percepts[t + 1][epoch.successors[t]] != percepts[:, None]).any(1)
            stuck = ~np.isin(percepts, percepts[moves])
            options += [[*bits, stuck] for bits in options if stuck.any() and not stuck.all()]
        hidden = _hidden_bits(percepts, epoch.won[t])
        codes.append(distinct(Code(bits + hidden, len(bits)) for bits in (shortest, *options)))
    return codes


def distinct(codes: Iterable[Code]) -> list[Code]:
    """Without those that only negate an earlier one's bits, or reorder them."""
    kept: dict[frozenset[bytes], Code] = {}
    for code in codes:
        kept.setdefault(frozenset((bit ^ bit[0]).tobytes() for bit in code.bits), code)
    return list(kept.values())


def _stride(epoch: EpochAutomaton) -> int:
    """The most common change of percept above 1. In a grid numbered row by row, that is a row's length."""
    steps = zip(epoch.percepts, epoch.successors, epoch.percepts[1:], strict=False)
    jumps = np.concatenate([abs(after[onward] - before[:, None]).ravel() for before, onward, after in steps])
    sizes, counts = np.unique(jumps[jumps > 1], return_counts=True)
    return int(sizes[counts.argmax()]) if len(sizes) else 1


def _coordinate_bits(row: Ints, column: Ints) -> list[list[Bools]]:
    """Every move changes the chessboard colour. So only that bit need know the walls: the rest can follow from it."""
    binary, colour = [*_binary(row), *_binary(column)], (row + column) % 2 == 1
    return [_separating(bits) for bits in ([*_gray(row), *_gray(column)], binary, [colour, *binary])]


def _hidden_bits(percepts: Ints, won: Bools) -> list[Bools]:
    if len(np.unique(percepts)) < len(np.unique(2 * percepts + won)) == len(won):
        return [won]
    order = np.argsort(percepts, kind="stable")
    return _binary(np.argsort(order) - np.searchsorted(percepts[order], percepts))


def _binary(numbers: Ints) -> list[Bools]:
    return [numbers >> bit & 1 == 1 for bit in range(int(numbers.max()).bit_length())]


def _gray(numbers: Ints) -> list[Bools]:
    return _binary(numbers ^ numbers >> 1)


def _separating(bits: list[Bools]) -> list[Bools]:
    """Those that tell apart some nodes that the earlier ones do not."""
    kept, words, parts = [], np.zeros(1, np.int64), 1
    for bit in bits:
        longer = words << 1 | bit
        if (count := len(set(longer.tolist()))) > parts:
            kept.append(bit)
            words, parts = longer, count
    return kept
