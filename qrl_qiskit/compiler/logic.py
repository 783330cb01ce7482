"""Reversible logic as plain lists of gates on numbered qubits, which are quick to build, count and invert.

Whatever is computed and later undone by its exact inverse may carry any phase. That halves the cost of an AND.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction


class Gate(NamedTuple):
    """A standard gate that is its own inverse (x, h, cx, cz), or a rotation (rx, ry, rz, p) by `angle`."""

    name: str
    qubits: tuple[int, ...]
    angle: float | None = None


def x(qubit: int) -> Gate:
    return Gate("x", (qubit,))


def cx(control: int, target: int) -> Gate:
    return Gate("cx", (control, target))


def ry(angle: float, qubit: int) -> Gate:
    return Gate("ry", (qubit,), angle)


def inverse(gates: Sequence[Gate]) -> list[Gate]:
    return [gate if gate.angle is None else Gate(gate.name, gate.qubits, -gate.angle) for gate in reversed(gates)]


def conjugated(outer: Sequence[Gate], inner: Sequence[Gate]) -> list[Gate]:
    """`outer`, then `inner`, then `outer` undone."""
    return [*outer, *inner, *inverse(outer)]


def two_qubit_count(gates: Iterable[Gate]) -> int:
    return sum(len(gate.qubits) == 2 for gate in gates)


def append_gates(circuit: QuantumCircuit, gates: Iterable[Gate]) -> QuantumCircuit:
    """Appends in place, and returns the circuit."""
    wires = circuit.qubits
    for name, qubits, angle in gates:  # by Qiskit's documented fast path, which checks nothing
        params = () if angle is None else (float(angle),)
        circuit._append(_template(name, len(qubits), len(params)).replace(None, [wires[q] for q in qubits], (), params))
    return circuit


@cache
def _template(name: str, qubits: int, params: int) -> CircuitInstruction:
    """From a circuit: one made from a gate object would keep that object's angle in all its copies."""
    circuit = QuantumCircuit(qubits)
    getattr(circuit, name)(*[0.0] * params, *range(qubits))
    return circuit.data[0]


def and_into(outer: int, inner: int, target: int) -> list[Gate]:
    """target ^= outer·inner up to a sign, and exactly if the target is |0⟩. Two CX from `outer`, one from `inner`."""
    return conjugated([ry(math.pi / 4, target), cx(outer, target), ry(math.pi / 4, target)], [cx(inner, target)])


def and3_into(outer: int, first: int, second: int, target: int) -> list[Gate]:
    """target ^= outer·first·second up to a phase, in 6 CX."""
    h, t, t_dagger = Gate("h", (target,)), Gate("p", (target,), math.pi / 4), Gate("p", (target,), -math.pi / 4)
    both = [cx(first, target), t, cx(second, target), t_dagger] * 2
    return conjugated([h, t, cx(outer, target), t_dagger, h], both)


def multi_controlled_phase(
    qubits: Sequence[int], work: Sequence[int], phase: float = math.pi, ladder: bool = False
) -> list[Gate]:
    """Multiplies |1…1⟩ of `qubits` by exp(i·phase), and leaves the clean `work` qubits clean.

    The ANDs form a balanced tree, or with `ladder` a chain in the order given. With n − 2 work qubits every gate
    joins an AND to one of its inputs, and there are 6n − 11 for a sign. From ⌈(n − 3) / 2⌉ to n − 3 work qubits give
    6n − 12. Each one fewer than that makes the cost of the last step four times larger.
    """
    pending, compute = list(qubits), []
    for used, target in enumerate(work):
        if len(pending) <= 2:
            break
        if len(pending) - 3 > 2 * (len(work) - used) - 1:
            compute += and3_into(pending[2], pending[1], pending[0], target)
            del pending[:3]
        else:
            compute += and_into(pending[1], pending[0], target)
            del pending[:2]
        pending.insert(0 if ladder else len(pending), target)
    return conjugated(compute, _phase_without_work(pending, phase))


def _phase_without_work(qubits: Sequence[int], phase: float) -> list[Gate]:
    """The product of n bits is a signed sum of their 2^n − 1 parities, which a Gray code visits in 2^n − 2 CX."""
    if len(qubits) == 2 and phase == math.pi:
        return [Gate("cz", tuple(qubits))]
    gates, angle = [], phase / 2 ** (len(qubits) - 1)
    for top, target in enumerate(qubits):
        for step in range(1, 2**top + 1):
            gates.append(Gate("p", (target,), angle if step % 2 else -angle))
            if top:
                gates.append(cx(qubits[min((step & -step).bit_length(), top) - 1], target))
    return gates
