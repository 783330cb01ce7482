"""Compiles a policy into the circuit that prepares its state."""

from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.policy.bitwise import bitwise, site_tensors
from qrl_qiskit.compiler.policy.gates import to_circuit
from qrl_qiskit.compiler.policy.staircase import staircase


def prepare_policy(policy: Automaton, line: bool = False) -> QuantumCircuit:
    """|0⟩ → Σ √Π(a) |a⟩, up to a global sign."""
    choices = bitwise(policy)
    return to_circuit(staircase(site_tensors(choices)), choices.length)
