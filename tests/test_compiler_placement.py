"""The two searches on random graphs, against the gates that they stand for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import CZGate, Measure
from qiskit.quantum_info import Statevector, random_statevector
from qiskit.transpiler import CouplingMap, InstructionProperties, Target

from qrl_qiskit.compiler.logic import Gate, and_into, append_gates, conjugated, cx, ry, two_qubit_count, x
from qrl_qiskit.compiler.placement.conjunction import Conjunction
from qrl_qiskit.compiler.placement.graph import device_graph
from qrl_qiskit.compiler.placement.rows import good_rows
from qrl_qiskit.compiler.placement.skeleton import gates_of
from qrl_qiskit.compiler.placement.wiring import Wiring
from qrl_qiskit.compiler.reflection import zero_phase

SEEDS = st.integers(0, 2**32)
SIZE = 10


def graph_of(edges, errors):
    target = Target()
    target.add_instruction(CZGate(), {e: InstructionProperties(error=r) for e, r in zip(edges, errors, strict=True)})
    target.add_instruction(Measure(), {(qubit,): None for qubit in range(target.num_qubits)})
    return device_graph(target)


def random_graph(rng):
    edges = {(int(rng.integers(max(0, qubit - 3), qubit)), qubit) for qubit in range(1, SIZE)}
    edges |= {tuple(sorted(rng.choice(SIZE, 2, replace=False).tolist())) for _ in range(rng.integers(3))}
    return graph_of(sorted(edges), np.exp(rng.uniform(-7, -4, len(edges))))


def state_on(amplitudes, layout):
    state, values = np.zeros(2**SIZE, complex), np.arange(len(amplitudes))
    state[sum((values >> bit & 1) << qubit for bit, qubit in enumerate(layout))] = amplitudes
    return Statevector(state)


def run(gates, amplitudes, layout):
    return state_on(amplitudes, layout).evolve(append_gates(QuantumCircuit(SIZE), gates))


def assert_coupled(gates, graph):
    assert all(graph.cost[gate.qubits] < np.inf for gate in gates if len(gate.qubits) == 2)


def random_gates(rng, qubits, count):
    gates = []
    for _ in range(count):
        a, b = rng.choice(qubits, 2, replace=False).tolist()
        choices = [cx(a, b), cx(a, b), Gate("cz", (a, b)), x(a), ry(rng.random(), a), Gate("p", (a,), rng.random())]
        gates.append(choices[rng.integers(len(choices))])
    return gates


def random_oracle(rng, actions):
    """Computes into work qubits and back. Some gates of the way out have no partner on the way back."""
    out, back, qubits = random_gates(rng, actions, 2), [], actions + int(rng.integers(1, 4))
    outer = list(out)
    for target in range(actions, qubits):
        a, b, c = rng.choice(target, 3, replace=False).tolist()
        lookup = [x(a), *and_into(a, b, target), *[cx(c, target)] * int(rng.integers(2))]
        out += lookup + [Gate("cz", (a, c))] * int(rng.integers(2))
        outer += lookup
    back = conjugated(outer, [])[len(outer) :]
    return [*out, Gate("cz", (qubits - 1, int(rng.integers(qubits - 1)))), Gate("p", (qubits - 1,), 0.3), *back]


@given(SEEDS)
@settings(max_examples=80)
def test_a_routed_block_does_what_its_gates_do(seed):
    rng, actions = np.random.default_rng(seed), 4
    graph, closed = random_graph(rng), seed % 4 > 0
    mirror = conjugated(random_gates(rng, actions, 12), random_gates(rng, actions, 3))
    gates = [random_gates(rng, actions, 25), mirror, random_oracle(rng, actions)][rng.integers(3)]
    wiring, layout = Wiring.of(gates, actions, closed), tuple(rng.choice(SIZE, actions, replace=False).tolist())
    routed, end = wiring.walk(wiring.route(graph, layout, int(rng.integers(1, 9))))
    start = random_statevector(2**actions, seed).data
    expected = run(gates, start, range(actions)).data[: 2**actions]
    assert abs(state_on(expected, end).inner(run(routed, start, layout))) == pytest.approx(1)
    assert end == layout or not closed
    assert_coupled(routed, graph)


@given(SEEDS)
@settings(max_examples=40)
def test_a_conjunction_turns_one_value_and_nothing_else(seed):
    rng = np.random.default_rng(seed)
    graph, actions, phase = random_graph(rng), int(rng.integers(1, 8)), rng.choice([np.pi, 0.7])
    layout = tuple(rng.choice(SIZE, actions, replace=False).tolist())
    bits = tuple((bit, int(rng.integers(2))) for bit in range(actions) if not bit or rng.random() < 0.85)
    start, values = random_statevector(2**actions, seed).data, np.arange(2**actions)
    expected = start * np.exp(1j * phase * np.all([values >> bit & 1 == value for bit, value in bits], axis=0))
    for shape in (Conjunction(bits, phase), Conjunction(bits, phase).ladder(actions)):
        gates = shape.route(graph, layout, 16).gates()
        assert abs(state_on(expected, layout).inner(run(gates, start, layout))) == pytest.approx(1)
        assert_coupled(gates, graph)


@pytest.mark.parametrize("qubits", range(1, 10))
def test_the_reflections_phase_needs_one_clean_qubit(qubits):
    gates, start = zero_phase(qubits, 0.7), random_statevector(2**qubits, 0).data
    expected = start * np.exp(0.7j * (np.arange(2**qubits) == 0))
    assert run(gates, start, range(qubits)) == state_on(expected, range(qubits))
    assert two_qubit_count(gates) == max(6 * qubits - 12, 2 * qubits - 2, 6 * (qubits == 3))


def test_a_phase_along_a_heavy_hex_row_costs_about_seven_gates_a_qubit():
    edges = CouplingMap.from_heavy_hex(9, bidirectional=False).get_edges()
    graph = graph_of(edges, [1e-3] * len(edges))
    phase = Conjunction(tuple((bit, 0) for bit in range(16)))
    routes = [phase.route(graph, row, 32) for row in good_rows(graph, 16)[::40]]
    assert min(two_qubit_count(route.gates()) for route in routes) <= 7 * 16


def test_any_one_qubit_gate_can_be_read():
    circuit = QuantumCircuit(2)
    circuit.u(0.3, 0.5, 0.9, 0)
    circuit.sx(1)
    circuit.cz(0, 1)
    circuit.t(1)
    assert Statevector(append_gates(QuantumCircuit(2), gates_of(circuit, 2))).equiv(Statevector(circuit))
