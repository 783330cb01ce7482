"""Rewrites gates on coupled physical qubits into a device's own."""

from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.transpiler import PassManager, Target, passes

from qrl_qiskit.compiler.logic import Gate, append_gates
from qrl_qiskit.compiler.placement.skeleton import BARRIER


class Lowering:
    """These passes neither move qubits nor assume that they start in |0⟩, so their blocks can be composed."""

    def __init__(self, target: Target) -> None:
        self.size = target.num_qubits
        translate = passes.BasisTranslator(SessionEquivalenceLibrary, None, target)
        merge = passes.Optimize1qGatesDecomposition(target=target)
        cancel = passes.InverseCancellation()
        self.passes = PassManager([cancel, translate, passes.GateDirection(None, target), translate, merge])

    def __call__(self, name: str, gates: Sequence[Gate]) -> QuantumCircuit:
        busy = sorted({qubit for gate in gates for qubit in gate.qubits})
        circuit, start = QuantumCircuit(self.size, name=name), 0
        for index, gate in enumerate(gates):
            if gate is BARRIER:
                append_gates(circuit, gates[start:index]).barrier(busy)
                start = index + 1
        return self.passes.run(append_gates(circuit, gates[start:]))
