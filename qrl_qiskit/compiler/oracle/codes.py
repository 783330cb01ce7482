"""The ways in which qubits may hold an automaton's node between two layers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton, Ints
from qrl_qiskit.compiler.oracle.lookup import Bools

ONE_HOT = 56  # nodes, so that a word holds them and an action


class Code(NamedTuple):
    """`bits[i][node]` is the value of the i-th qubit. The first `shown` depend on the percept alone, and name it."""

    bits: list[Bools]
    shown: int = 0


def _binary(numbers: Ints) -> list[Bools]:
    return [numbers >> bit & 1 == 1 for bit in range(int(numbers.max()).bit_length())]


def _gray(numbers: Ints) -> list[Bools]:
    return _binary(numbers ^ numbers >> 1)


def _ranks(numbers: Ints) -> Ints:
    return np.unique(numbers, return_inverse=True)[1]


def _separating(bits: Iterable[Bools]) -> list[Bools]:
    """Those that tell apart some nodes that the earlier ones do not."""
    kept, words, distinct = [], 0, 1
    for bit in bits:
        longer = words << 1 | bit
        if (count := len(set(longer.tolist()))) > distinct:
            kept.append(bit)
            words, distinct = longer, count
    return kept


def _distinct(codes: Iterable[Code]) -> list[Code]:
    return list({frozenset((bit ^ bit[0]).tobytes() for bit in code.bits): code for code in codes}.values())


def node_codes(hopeful: Bools) -> list[Code]:
    """Binary, and a qubit for each hopeful node, which makes the next layer linear in these qubits."""
    nodes = np.arange(len(hopeful))
    codes = [Code(_binary(nodes))]
    if len(nodes) <= ONE_HOT:
        codes.append(Code([nodes == node for node in nodes[1:]]))
    return _distinct(codes)


def percept_codes(epoch: EpochAutomaton) -> list[list[Code]]:
    """For the end of each step. Where nodes share a percept, further bits tell them apart."""
    steps = zip(epoch.percepts, epoch.successors, epoch.percepts[1:], strict=False)
    jumps = np.concatenate([abs(after[onward] - before[:, None]).ravel() for before, onward, after in steps])
    sizes, counts = np.unique(jumps[jumps > 1], return_counts=True)
    stride = int(sizes[counts.argmax()]) if len(sizes) else 1
    rows, columns = np.divmod(np.concatenate(epoch.percepts), stride)
    codes = []
    for t, percepts in enumerate(epoch.percepts[1:], 1):
        order = np.argsort(percepts, kind="stable")
        sibling = np.empty_like(order)
        sibling[order] = np.arange(len(order)) - np.searchsorted(percepts[order], percepts[order])
        hidden = [epoch.won[t]] if _decides(percepts, epoch.won[t]) and sibling.any() else _binary(sibling)
        stuck = np.zeros(len(percepts), bool)
        if t < epoch.length:
            moves = (epoch.percepts[t + 1][epoch.successors[t]] != percepts[:, None]).any(1)
            stuck = ~np.isin(percepts, percepts[moves])
        shown = _percept_bits(percepts, percepts // stride - rows.min(), percepts % stride - columns.min(), stuck)
        codes.append(_distinct(Code(bits + hidden, len(bits)) for bits in shown))
    return codes


def _decides(percepts: Ints, won: Bools) -> bool:
    return len(np.unique(2 * percepts + won)) == len(won)


def _percept_bits(percepts: Ints, row: Ints, column: Ints, stuck: Bools) -> Iterator[list[Bools]]:
    fewest = _binary(_ranks(percepts))
    yield fewest
    colour = (row + column) % 2 == 1
    for bits in (
        [*_gray(row), *_gray(column)],
        [*_binary(row), *_binary(column)],
        [colour, *_binary(row), *_binary(column)],
    ):
        bits = _separating(bits)
        if len(bits) <= len(fewest) + 2:
            yield bits
            if stuck.any() and not stuck.all():
                yield [*bits, stuck]
