import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector

from qrl_qiskit.compiler import logic


def test_an_and_is_a_toffoli_gate_up_to_a_sign():
    toffoli = QuantumCircuit(3)
    toffoli.ccx(0, 1, 2)
    matrix = Operator(logic.append_gates(QuantumCircuit(3), logic.and_into(0, 1, 2))).data
    assert np.allclose(abs(matrix), Operator(toffoli).data)
    assert np.allclose(matrix[:, :4], Operator(toffoli).data[:, :4])


@pytest.mark.parametrize("width", range(1, 6))
def test_a_phase_on_any_set_of_values(width):
    marked = np.random.default_rng(width).random(2**width) < 0.5
    gates = logic.phase_on(range(width), np.flatnonzero(marked), 0.7)
    expected = np.exp(0.7j * (marked * 1 - marked[0]))
    assert np.allclose(Operator(logic.append_gates(QuantumCircuit(width), gates)).data, np.diag(expected))
    assert logic.two_qubit_count(gates) <= 2**width - 2


@pytest.mark.parametrize(("size", "spare"), [(1, 0), (2, 1), (3, 0), (3, 1), (4, 0), (5, 1), (6, 2), (6, 4), (7, 1)])
@pytest.mark.parametrize(("phase", "ladder"), [(math.pi, False), (0.7, True)])
def test_multi_controlled_phase_marks_only_all_ones(size, spare, phase, ladder):
    circuit = QuantumCircuit(size + spare)
    circuit.h(range(size))
    logic.append_gates(circuit, logic.multi_controlled_phase(range(size), range(size, size + spare), phase, ladder))
    expected = np.ones(2**size, complex)
    expected[-1] = np.exp(1j * phase)
    assert np.allclose(Statevector(circuit).data[: 2**size] * 2 ** (size / 2), expected)


@pytest.mark.parametrize(("spare", "gates"), [(12, 61), (10, 61), (9, 60), (8, 62)])
def test_multi_controlled_phase_costs_six_gates_a_qubit(spare, gates):
    assert logic.two_qubit_count(logic.multi_controlled_phase(range(12), range(12, 12 + spare))) == gates


def test_appended_gates_each_keep_their_own_angle():
    gates = [logic.ry(0.25, 1), logic.cx(1, 0), logic.ry(np.float64(-0.5), 0), logic.Gate("p", (1,), 1)]
    circuit = logic.append_gates(QuantumCircuit(2), gates)
    assert [item.operation.params for item in circuit.data] == [[0.25], [], [-0.5], [1.0]]
    assert [tuple(circuit.find_bit(q).index for q in item.qubits) for item in circuit.data] == [g.qubits for g in gates]
