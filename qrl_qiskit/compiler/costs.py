"""What a circuit costs: its qubits, and the count and depth of its two-qubit gates."""

from typing import NamedTuple

from qiskit import QuantumCircuit

from qrl_qiskit.compiler.program import Program


class Cost(NamedTuple):
    """`qubits` counts those that a gate or a measurement touches."""

    block: str
    qubits: int
    two_qubit_gates: int
    two_qubit_depth: int


def circuit_cost(name: str, circuit: QuantumCircuit) -> Cost:
    """The cost of a circuit of one- and two-qubit gates. A barrier adds no depth, but everything waits for it."""
    depths = dict.fromkeys(circuit.qubits, 0)
    busy, gates = set(), 0
    for item in circuit.data:
        qubits, is_gate = item.qubits, item.name not in ("barrier", "delay")
        if is_gate:
            busy.update(qubits)
        if len(qubits) > 1:
            gates += is_gate
            depths.update(dict.fromkeys(qubits, max(map(depths.__getitem__, qubits)) + is_gate))
    return Cost(name, len(busy), gates, max(depths.values(), default=0))


def block_costs(program: Program, alternating: bool = False) -> list[Cost]:
    """The preparation, the last iteration's oracle and reflection (if k ≥ 1), and the whole round."""
    blocks = {"prepare": program.prepare}
    if alternating:
        blocks["short oracle"] = program.steps[0].oracle
    if program.steps:
        blocks |= program.steps[-1]._asdict()
    return [circuit_cost(name, block) for name, block in (blocks | {"full": program.circuit()}).items()]
