"""Reversible logic as plain lists of gates on numbered qubits, which are quick to build, count and invert.

Whatever is computed and later undone by its exact inverse may carry any phase. That halves the cost of an AND.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from qrl_qiskit.automaton import Floats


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


def multi_controlled_phase(
    qubits: Sequence[int], work: Sequence[int], phase: float = math.pi, ladder: bool = False
) -> list[Gate]:
    """Multiplies |1…1⟩ of `qubits` by exp(i·phase), and leaves the clean `work` qubits clean.

    The ANDs form a balanced tree, or with `ladder` a chain in the order given. With n − 2 work qubits every gate
    joins an AND to one of its inputs, and there are 6n − 11 for a sign. Each one fewer doubles the last step.
    """
    pending, compute = list(qubits), []
    for target in work[: max(0, len(pending) - 2)]:
        compute += and_into(pending[1], pending[0], target)
        del pending[:2]
        pending.insert(0 if ladder else len(pending), target)
    if len(pending) == 2 and phase == math.pi:
        return conjugated(compute, [Gate("cz", tuple(pending))])
    return conjugated(compute, phase_on(pending, [2 ** len(pending) - 1], phase))


def phase_on(qubits: Sequence[int], values: ArrayLike, phase: float) -> list[Gate]:
    """Multiplies the given values of n qubits by exp(i·phase) in at most 2^n − 2 CX, with no work qubit.

    The first qubit is the lowest bit. |0…0⟩ stays as it is, so if it is among the values, a global phase is left over.
    """
    spectrum, gates = walsh_spectrum(values, len(qubits)), []
    for top, target in enumerate(qubits):  # this qubit holds in turn each parity of which it is the highest bit
        for weight, controls in gray_walk(spectrum[2**top : 2 ** (top + 1)]):
            gates += [Gate("p", (target,), -2 * phase * weight)] * bool(weight)
            gates += [cx(qubits[bit], target) for bit in controls]
    return gates


def walsh_spectrum(values: ArrayLike, width: int) -> Floats:
    """The weights w for which the sum over s of w[s]·(−1)^(s·x) is 1 where x is among `values`, and 0 elsewhere."""
    spectrum = np.zeros(2**width)
    spectrum[np.asarray(values, np.int64)] = 0.5**width
    for _ in range(width):
        even, odd = spectrum[::2], spectrum[1::2]
        spectrum = np.concatenate([even + odd, even - odd])
    return spectrum


def gray_walk(weights: Floats) -> list[tuple[float, list[int]]]:
    """A round trip from 0 through each index with a weight, in Gray-code order: its weight, then the bits to flip."""
    stops = np.arange(len(weights)) ^ np.arange(len(weights)) >> 1
    stops = stops[(weights[stops] != 0) | (stops == 0)]
    return list(zip(weights[stops].tolist(), map(set_bits, (stops ^ np.roll(stops, -1)).tolist()), strict=True))


def set_bits(word: int) -> list[int]:
    bits = []
    while word:
        bits.append((word & -word).bit_length() - 1)
        word &= word - 1
    return bits
