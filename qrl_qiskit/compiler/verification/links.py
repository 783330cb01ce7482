"""Multiplies gates into one matrix per run on a pair of qubits. Gates that undo each other vanish on the way."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qrl_qiskit.simulation.gates import NO_QUBIT, Complexes, Gates

SEPARABLE = 1e-10  # entanglement, as an amplitude, that is put down to rounding
EXCHANGED = np.ix_([0, 2, 1, 3], [0, 2, 1, 3])


class Link(NamedTuple):
    """`low` is the matrix's least significant qubit. `follows` holds the earlier links that it waits for."""

    low: int
    high: int
    matrix: Complexes
    follows: tuple[int, ...]


class Linked(NamedTuple):
    """The same unitary as the gates, up to a global phase: `links` in order, and then each qubit's `last` matrix."""

    links: list[Link]
    last: list[Complexes]


def undone(gates: Gates) -> Gates:
    return Gates(gates.qubits[::-1], gates.matrices[::-1].conj().transpose(0, 2, 1))


def linked(gates: Gates, width: int) -> Linked:
    pending = [np.eye(2, dtype=complex)] * width
    links: dict[int, Link] = {}
    stacks: list[list[int]] = [[] for _ in range(width)]
    for index, ((low, high), matrix) in enumerate(zip(gates.qubits.tolist(), gates.matrices, strict=True)):
        if high == NO_QUBIT:
            pending[low] = matrix[:2, :2] @ pending[low]
            continue
        matrix = matrix @ (pending[high][:, None, :, None] * pending[low][None, :, None, :]).reshape(4, 4)
        if stacks[low] and stacks[low][-1:] == stacks[high][-1:]:
            stacks[high].pop()
            earlier = links.pop(stacks[low].pop())
            matrix = matrix @ (earlier.matrix if earlier.low == low else earlier.matrix[EXCHANGED])
            if factors := _factors(matrix):
                pending[high], pending[low] = factors
                continue
        pending[low] = pending[high] = np.eye(2, dtype=complex)
        links[index] = Link(low, high, matrix, (*stacks[low][-1:], *stacks[high][-1:]))
        stacks[low].append(index)
        stacks[high].append(index)
    return Linked(_finishing_early(links, [stack[-1] for stack in stacks if stack]), pending)


def _factors(matrix: Complexes) -> tuple[Complexes, Complexes] | None:
    """The high and the low qubit's own unitaries, if the matrix is their tensor product."""
    left, sizes, right = np.linalg.svd(matrix.reshape(2, 2, 2, 2).transpose(0, 2, 1, 3).reshape(4, 4))
    if sizes[1] > SEPARABLE:
        return None
    return left[:, 0].reshape(2, 2) * np.sqrt(2), right[0].reshape(2, 2) * np.sqrt(2)


def _finishing_early(links: dict[int, Link], ends: list[int]) -> list[Link]:
    """An order that does only what the next qubit needs to reach its end, so that few are entangled at once."""
    depths: dict[int, int] = {}
    for index, link in links.items():
        depths[index] = 1 + max((depths[earlier] for earlier in link.follows), default=0)
    order, left = [], set(links)
    for end in sorted(ends, key=depths.__getitem__):
        needed, todo = [], [end]
        while todo:
            if (index := todo.pop()) in left:
                left.remove(index)
                needed.append(index)
                todo += links[index].follows
        order += sorted(needed)
    return [links[index] for index in order]
