"""Follows many basis states through a block of any width, each as a product of small groups of qubits.

Reversible logic leaves the qubits of a basis state unentangled, whichever bases a device's gates turn them to. A
preparation run backwards entangles only a window, if each qubit is measured as soon as its last gate is done.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.verification.checks import Fault
from qrl_qiskit.compiler.verification.links import SEPARABLE, Link, Linked
from qrl_qiskit.simulation.gates import Complexes
from qrl_qiskit.simulation.state import Bits

MOST_AMPLITUDES = 2**21  # in one group, over all the inputs that run together
BATCHES = (2048, 256, 32)  # inputs that run together: fewer where the groups are larger
TINY = 1e-300


class Outcomes(NamedTuple):
    """One basis state for each input, and the logarithm of its amplitude, up to a phase that is common to all."""

    bits: Bits
    logs: Complexes

    def leaks(self) -> Floats:
        """The norm of each input's other terms."""
        return np.sqrt(-np.expm1(2 * self.logs.real))


class _Crowded(Exception):
    pass


def follow(block: Linked, inputs: Bits, outputs: Bits | None = None) -> Outcomes:
    """The amplitudes of the given `outputs`, or else of outputs drawn as a measurement would."""
    rng = np.random.default_rng(0)
    for size in BATCHES:
        parts = [slice(start, start + size) for start in range(0, len(inputs), size)]
        try:
            done = [_Batch(inputs[part], None if outputs is None else outputs[part], rng).run(block) for part in parts]
        except _Crowded:
            continue
        return Outcomes(*map(np.concatenate, zip(*done, strict=True)))
    most = (MOST_AMPLITUDES // BATCHES[-1]).bit_length() - 1
    raise Fault(f"it entangles more than {most} qubits of a basis state, which is too many to follow")


@dataclass
class _Group:
    """`state` has an axis for each qubit, and a last one for the inputs."""

    qubits: list[int]
    state: Complexes

    def leading(self, *qubits: int) -> Complexes:
        """Puts these qubits first, and returns the state with the axes (their value, the others' value, input)."""
        order = [*qubits, *(qubit for qubit in self.qubits if qubit not in qubits)]
        if order != self.qubits:
            self.state = self.state.transpose(*map(self.qubits.index, order), -1).copy()
            self.qubits = order
        return self.state.reshape(2 ** len(qubits), -1, self.state.shape[-1])

    def drop_first(self, rest: Complexes) -> None:
        self.qubits, self.state = self.qubits[1:], rest.reshape(self.state.shape[1:])


class _Batch:
    def __init__(self, inputs: Bits, outputs: Bits | None, rng: np.random.Generator) -> None:
        self.inputs, self.wanted, self.rng = inputs, outputs, rng
        self.groups: dict[int, _Group] = {}
        self.outcomes = Outcomes(np.empty_like(inputs), np.zeros(len(inputs), complex))

    def run(self, block: Linked) -> Outcomes:
        ends = {qubit: index for index, link in enumerate(block.links) for qubit in (link.low, link.high)}
        for index, link in enumerate(block.links):
            self._apply(link)
            for qubit in (link.low, link.high):
                if ends[qubit] == index:
                    self._measure(qubit, block.last[qubit])
        for qubit, matrix in enumerate(block.last):
            if qubit not in ends:
                self._measure(qubit, matrix)
        return self.outcomes

    def _group(self, qubit: int) -> _Group:
        if qubit not in self.groups:
            bit = self.inputs[:, qubit]
            self.groups[qubit] = _Group([qubit], np.array([~bit, bit], complex))
        return self.groups[qubit]

    def _apply(self, link: Link) -> None:
        group, other = self._group(link.high), self._group(link.low)
        if other is not group:
            if group.state.size << len(other.qubits) > MOST_AMPLITUDES:
                raise _Crowded
            spread = group.state.reshape(*[2] * len(group.qubits), *[1] * len(other.qubits), -1)
            group.qubits, group.state = group.qubits + other.qubits, spread * other.state
            self.groups |= dict.fromkeys(other.qubits, group)
        group.state = (link.matrix @ group.leading(link.high, link.low).reshape(4, -1)).reshape(group.state.shape)
        self._separate(link.high)
        self._separate(link.low)

    def _separate(self, qubit: int) -> None:
        """Gives the qubit a group of its own, if no input has entangled it."""
        group = self.groups[qubit]
        if len(group.qubits) == 1:
            return
        zero, one = group.leading(qubit)
        weight, coherence = _squares(zero), (one * zero.conj()).sum(0)
        other = _squares(one)
        own = np.where(weight > other, [weight, coherence], [coherence.conj(), other])  # of the density matrix
        own *= _squares(own) ** -0.5
        if _squares(own[0] * one - own[1] * zero).max() < SEPARABLE**2:
            group.drop_first(own[0].conj() * zero + own[1].conj() * one)
            self.groups[qubit] = _Group([qubit], own)

    def _measure(self, qubit: int, matrix: Complexes) -> None:
        group = self._group(qubit)
        zero, one = np.tensordot(matrix, group.leading(qubit), 1)
        weights = _squares(zero) + TINY, _squares(one) + TINY
        if self.wanted is None:
            bit = self.rng.random(len(self.inputs)) * sum(weights) < weights[1]
        else:
            bit = self.wanted[:, qubit]
        kept, lost = np.where(bit, weights[::-1], weights)
        group.drop_first(np.where(bit, one, zero) / np.sqrt(kept))
        self.outcomes.bits[:, qubit] = bit
        self.outcomes.logs[:] -= np.log1p(lost / kept) / 2  # exact even where very little is lost
        if not group.qubits:
            self.outcomes.logs[:] += 1j * np.angle(group.state)
        del self.groups[qubit]


def _squares(rows: Complexes) -> Floats:
    return (rows.real**2 + rows.imag**2).sum(0) + TINY
