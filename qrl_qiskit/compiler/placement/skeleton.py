"""A block as the router sees it: two-qubit gates, the one-qubit gates that lead up to each, and its mirror symmetry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.synthesis import OneQubitEulerDecomposer

from qrl_qiskit.automaton import Ints
from qrl_qiskit.compiler.logic import Gate, x

BARRIER = Gate("barrier", ())
PLAIN = {"x", "h", "rx", "ry", "rz", "p", "cx", "cz"}
DIAGONAL = {"rz", "p"}


class Link(NamedTuple):
    """A CX or CZ, with the gates on each of its qubits since their last link."""

    gate: Gate
    leading: tuple[list[Gate], list[Gate]]
    after_barrier: bool


@dataclass(frozen=True, eq=False)
class Skeleton:
    """What a route depends on. Blocks that differ only in their angles have equal skeletons, and share a route.

    `pairs` is the way out. Of a closed block, the way back repeats those that are `mirrored`, in reverse.
    """

    actions: int
    pairs: Ints
    mirrored: NDArray[np.bool_]
    steady_from: Ints  # for each qubit, the first pair from which it keeps its value until the way back passes there

    @cached_property
    def key(self) -> tuple:
        return self.actions, *(array.tobytes() for array in (self.pairs, self.mirrored, self.steady_from))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skeleton) and self.key == other.key


class Block(NamedTuple):
    """Qubits from `skeleton.actions` on start and end in |0⟩. Only a closed block puts the actions back in place."""

    links: list[Link]
    trailing: list[list[Gate]]
    closed: bool
    skeleton: Skeleton


def gates_of(circuit: QuantumCircuit, actions: int) -> list[Gate]:
    """The gates, with room for `actions` qubits before those that follow the circuit's own action register."""
    own = circuit.qregs[0].size
    number = {qubit: index if index < own else index - own + actions for index, qubit in enumerate(circuit.qubits)}
    gates = []
    for item in circuit.data:
        qubits = tuple([number[qubit] for qubit in item.qubits])
        if item.name in PLAIN:
            gates.append(Gate(item.name, qubits, *item.params))
        elif item.name == "barrier":
            gates.append(BARRIER)
        else:
            theta, phi, lam = OneQubitEulerDecomposer().angles(item.matrix)
            gates += [Gate("rz", qubits, lam), Gate("ry", qubits, theta), Gate("rz", qubits, phi)]
    return gates


def block_of(gates: Sequence[Gate], actions: int, closed: bool) -> Block:
    qubits = max([actions, *(qubit + 1 for gate in gates for qubit in gate.qubits)])
    waiting: list[list[Gate]] = [[] for _ in range(qubits)]
    links, after_barrier = [], False
    for gate in _with_flips_deferred(gates):
        if len(gate.qubits) == 2:
            first, second = gate.qubits
            links.append(Link(gate, (waiting[first], waiting[second]), after_barrier))
            waiting[first], waiting[second], after_barrier = [], [], False
        elif gate.qubits:
            waiting[gate.qubits[0]].append(gate)
        else:
            after_barrier = True
    pairs = np.array([link.gate.qubits for link in links], np.int64).reshape(-1, 2)
    if not closed:
        never = np.full(qubits, len(pairs))
        skeleton = Skeleton(actions, pairs, np.ones(len(pairs), bool), never)
        return Block(links, waiting, closed, skeleton)
    mirrored = _mirrored(pairs.tolist())
    return Block(
        links,
        waiting,
        closed,
        Skeleton(actions, pairs[: len(mirrored)], mirrored, _steady_from(links, mirrored, qubits)),
    )


def _with_flips_deferred(gates: Sequence[Gate]) -> list[Gate]:
    """The same block up to a global phase, with each X as late as it can be. Controls then keep their values."""
    flipped: set[int] = set()
    result = []
    for gate in gates:
        name, qubits, angle = gate
        if name == "x":
            flipped ^= {qubits[0]}
        elif flipped.isdisjoint(qubits):
            result.append(gate)
        elif name == "cx":
            result.append(gate)
            flipped ^= {qubits[1]} if qubits[0] in flipped else set()
        elif name == "cz":
            result += [gate, *(Gate("p", (b,), math.pi) for a, b in (qubits, qubits[::-1]) if a in flipped)]
        elif name in DIAGONAL and angle is not None:
            result.append(Gate(name, qubits, -angle))
        else:
            result += [x(qubits[0]), gate]
            flipped.remove(qubits[0])
    return result + [x(qubit) for qubit in sorted(flipped)]


def _mirrored(pairs: list[list[int]]) -> NDArray[np.bool_]:
    """Splits the pairs where the rest is a reversed subsequence of the start, and marks that subsequence."""
    marks: list[bool] = []
    end = len(pairs) - 1
    while len(marks) <= end:
        marks.append(len(marks) < end and pairs[len(marks)] == pairs[end])
        end -= marks[-1]
    return np.array(marks, bool)


def _steady_from(links: list[Link], mirrored: NDArray[np.bool_], qubits: int) -> Ints:
    """Follows the block outwards from its middle, until each qubit meets a gate that may change its value."""
    steady_from = np.zeros(qubits, np.int64)
    unsettled: dict[int, bool] = {}  # whether gates that lead up to a qubit's first link inside may change it
    back = len(mirrored)

    def changes(link: Link, side: int) -> bool:
        return any(gate.name not in DIAGONAL for gate in link.leading[side])

    for index in reversed(range(len(mirrored))):
        link = links[index]
        for side, qubit in enumerate(link.gate.qubits):
            changed = unsettled.get(qubit, False) or (link.gate.name == "cx" and side == 1)
            unsettled[qubit] = changes(link, side)
            if mirrored[index]:
                changed |= changes(links[back], side) or (links[back].gate.name == "cx" and side == 1)
            if changed and not steady_from[qubit]:
                steady_from[qubit] = index + 1
        back += mirrored[index]
    return steady_from
