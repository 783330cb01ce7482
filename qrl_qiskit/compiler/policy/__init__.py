"""Compiles a policy into the circuit that prepares its state."""

from qiskit import QuantumCircuit, QuantumRegister

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.logic import Gate, append_gates, two_qubit_count
from qrl_qiskit.compiler.policy.bitwise import bitwise, site_tensors
from qrl_qiskit.compiler.policy.dense import dense_cost, dense_ladder
from qrl_qiskit.compiler.policy.gates import merge_rotations
from qrl_qiskit.compiler.policy.staircase import Staircase
from qrl_qiskit.compiler.policy.tracking import Tracker

# A register this small may be simulated as a dense vector, whose memory must not grow as the agent learns.
SMALL_REGISTER = 20
LINE_OVERHEAD = 8  # work qubits must be routed, and may not fit on the device at all


def prepare_policy(policy: Automaton, line: bool = False) -> QuantumCircuit:
    """|0⟩ → Σ √Π(a) |a⟩, up to a global sign. Action t is bits t·b … t·b + b − 1 of `action`, lowest first.

    Any `work` qubits end clean whatever the state of `action`, so the inverse can be used in a reflection. `line`
    says that the circuit will be routed, and so favours gates between neighbours in `action`.
    """
    choices = bitwise(policy)
    gates, width = _cheapest(choices, line)
    circuit = QuantumCircuit(QuantumRegister(choices.length, "action"))
    if width > choices.length:
        circuit.add_register(QuantumRegister(width - choices.length, "work"))
    return append_gates(circuit, merge_rotations(gates))


def _cheapest(choices: Automaton, line: bool) -> tuple[list[Gate], int]:
    """The gates, and the number of qubits that they use."""
    small = choices.length <= SMALL_REGISTER
    tensors = site_tensors(choices, max_bond=256 if small else 64)  # 65,000 and 4,000 gates a qubit
    staircase = Staircase(tensors) if tensors else None
    if staircase and small:
        dense_is_cheaper = dense_cost(choices.length) < staircase.cost
        return dense_ladder(choices) if dense_is_cheaper else staircase.gates(), choices.length
    tracker = Tracker(choices.merged())
    if staircase and staircase.cost <= two_qubit_count(tracker.gates) * (LINE_OVERHEAD if line else 1):
        return staircase.gates(), choices.length
    return tracker.gates, tracker.width
