"""Rewrites gates on coupled physical qubits into a device's own."""

from collections.abc import Iterator, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.transpiler import PassManager, Target, passes

from qrl_qiskit.compiler.logic import Gate, append_gates, conjugated
from qrl_qiskit.compiler.placement.skeleton import BARRIER


class Lowering:
    """Neither moves qubits nor assumes that they start in |0⟩, so its blocks can be composed."""

    def __init__(self, target: Target) -> None:
        self._size, pairs = target.num_qubits, {*(target.qargs or ())}
        self._against = {pair[::-1] for pair in pairs if pair and pair[::-1] not in pairs}
        translate = passes.BasisTranslator(SessionEquivalenceLibrary, None, target)
        merge = passes.Optimize1qGatesDecomposition(target=target)
        self._passes = PassManager([passes.InverseCancellation(), translate, merge])

    def __call__(self, name: str, gates: Sequence[Gate]) -> QuantumCircuit:
        busy = sorted({qubit for gate in gates for qubit in gate.qubits})
        circuit, start = QuantumCircuit(self._size, name=name), 0
        for index, gate in enumerate(gates):
            if gate is BARRIER:
                append_gates(circuit, self._directed(gates[start:index])).barrier(busy)
                start = index + 1
        return self._passes.run(append_gates(circuit, self._directed(gates[start:])))

    def _directed(self, gates: Sequence[Gate]) -> Iterator[Gate]:
        """Turns the gates that run against a one-way coupler. Qiskit's pass fails where a device mixes CX and ECR."""
        for gate in gates:
            if gate.qubits in self._against:
                turn = [Gate("h", (qubit,)) for qubit in gate.qubits if gate.name == "cx"]
                yield from conjugated(turn, [Gate(gate.name, gate.qubits[::-1])])
            else:
                yield gate
