import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Statevector
from qiskit.transpiler import CouplingMap

from qrl_qiskit import memory
from qrl_qiskit.errors import InputError
from qrl_qiskit.simulation import Superposition, simulate, simulate_each, state
from qrl_qiskit.simulation.gates import read_gates
from qrl_qiskit.simulation.state import SparseState
from qrl_qiskit.simulation.trajectory import FusedBlock

seeds = st.integers(0, 2**32 - 1)


def rows(values, width):
    return np.array([[value >> qubit & 1 for qubit in range(width)] for value in values], bool)


def dense(bits, amplitudes):
    vector = np.zeros(2 ** bits.shape[1], complex)
    vector[bits @ (1 << np.arange(bits.shape[1]))] = amplitudes
    return vector


def any_circuit(seed, native):
    qubits = 1 + seed % 7
    circuit = random_circuit(qubits, 6, max_operands=min(2, qubits), seed=seed)
    return transpile(circuit, basis_gates=[native, "sx", "rz"], optimization_level=1) if native else circuit


def ladder(controls):
    """Flips the sign where all the controls are 1, with an ancilla for each AND."""
    compute = QuantumCircuit(2 * controls - 1)
    for step in range(1, controls):
        compute.rccx(step, controls + step - 2 if step > 1 else 0, controls + step - 1)
    circuit = compute.copy()
    circuit.z(2 * controls - 2)
    return circuit.compose(compute.inverse()).decompose(["rccx", "rccx_dg"])


@given(seeds, st.sampled_from([None, "cz", "ecr"]))
def test_amplitudes_and_global_phase_match_the_state_vector(seed, native):
    circuit = any_circuit(seed, native)
    np.testing.assert_allclose(dense(*simulate(circuit)), Statevector(circuit).data, atol=1e-9)


@given(seeds, st.sampled_from([None, "cz"]))
def test_each_basis_state_becomes_its_column(seed, native):
    circuit = any_circuit(seed, native)
    inputs = np.random.default_rng(seed).integers(2**circuit.num_qubits, size=5)  # repeats are allowed
    sources, bits, amplitudes = simulate_each(circuit, rows(inputs, circuit.num_qubits))
    for index, column in enumerate(Operator(circuit).data.T[inputs]):
        np.testing.assert_allclose(dense(bits[sources == index], amplitudes[sources == index]), column, atol=1e-9)


@given(seeds, st.sampled_from([None, "cz"]))
def test_keys_wider_than_a_word(seed, native):
    rng, small = np.random.default_rng(seed), any_circuit(seed, native)
    on = rng.choice([0, 31, 62, 63, 64, 65, 127, 128, 191, 199], small.num_qubits, replace=False)
    start = np.ones((2, 200), bool)  # qubits that are 1 all take room in the key
    start[:, on], start[1, 100] = False, False
    bits, amplitudes = simulate(QuantumCircuit(200).compose(small, on.tolist()), Superposition(start, [0.6, 0.8j]))
    assert np.delete(bits, [*on, 100], axis=1).all()
    for branch, weight in ((bits[:, 100], 0.6), (~bits[:, 100], 0.8j)):
        expected = weight * Statevector(small).data
        np.testing.assert_allclose(dense(bits[branch][:, on], amplitudes[branch]), expected, atol=1e-9)


def test_a_ladder_of_149_qubits_marks_only_all_ones():
    inputs = rows([2**75 - 1, 2**75 - 2, 2**74 - 1, 0], 149)
    sources, bits, amplitudes = simulate_each(ladder(75), inputs, reorder=True)
    np.testing.assert_array_equal(bits, inputs[sources])
    np.testing.assert_allclose(amplitudes[np.argsort(sources)], [-1, 1, 1, 1], atol=1e-9)


@pytest.mark.parametrize("native", ["cz", "ecr"])
def test_a_transpiled_ladder_stays_sparse(native, monkeypatch):
    circuit = QuantumCircuit(19)
    circuit.h(range(10))
    circuit.barrier()
    routed = transpile(
        circuit.compose(ladder(10)),
        basis_gates=[native, "sx", "x", "rz"],
        coupling_map=CouplingMap.from_heavy_hex(5),
        optimization_level=3,
        seed_transpiler=1,
    )
    sizes, apply_matrix = [], state.apply_matrix
    monkeypatch.setattr(
        state, "apply_matrix", lambda keys, *rest: sizes.append(keys.shape[1]) or apply_matrix(keys, *rest)
    )
    bits, amplitudes = simulate(routed)
    actions = bits[:, routed.layout.final_index_layout()[:10]]
    assert bits.sum() == actions.sum()
    np.testing.assert_allclose(amplitudes / amplitudes[~actions.any(1)], np.where(actions.all(1), -1, 1), atol=1e-6)
    assert len(amplitudes) == 2**10 <= max(sizes) <= 2**14


@given(seeds)
def test_errors_land_after_their_gates_however_a_block_is_rearranged(seed):
    rng, circuit = np.random.default_rng(seed), any_circuit(seed, "cz")
    faulty, faults = circuit.copy_empty_like(), []
    for index, item in enumerate(circuit.data):
        faulty.append(item)
        if rng.random() < 0.1:
            letters = rng.integers(4, size=len(item.qubits))
            faults.append((index, int(letters @ [1, 4][: len(letters)])))
            for letter, qubit in zip(letters, item.qubits, strict=True):
                [faulty.id, faulty.x, faulty.y, faulty.z][letter](qubit)
    gates, zero = read_gates(circuit), SparseState.zero()
    after = FusedBlock(gates, np.zeros((len(gates.qubits), 16)), zero).apply(zero, faults)
    overlap = np.vdot(dense(after.bits(circuit.num_qubits), after.amplitudes), Statevector(faulty).data)
    assert abs(overlap) == pytest.approx(1)


def test_errors_are_drawn_with_their_probabilities():
    circuit = QuantumCircuit(2)
    for _ in range(3):
        circuit.cx(0, 1)
    paulis = np.zeros((3, 16))
    paulis[0, [1, 15]], paulis[2, [3, 4]] = [0.1, 0.3], [0.5, 0.5]
    block, rng, seen = FusedBlock(read_gates(circuit), paulis), np.random.default_rng(0), np.zeros((3, 16))
    for _ in range(5000):
        for fault in block.draw_faults(rng):
            seen[fault] += 1 / 5000
    np.testing.assert_allclose(seen, paulis, atol=0.025)
    assert not seen[paulis == 0].any()


def test_a_circuit_with_no_gates_changes_nothing():
    bits, amplitudes = simulate(QuantumCircuit(3))
    assert bits.tolist() == [[False] * 3] and amplitudes.tolist() == [1]


def test_a_state_that_outgrows_memory_is_refused(monkeypatch):
    monkeypatch.setattr(state, "memory_budget", lambda: 2**24)
    circuit = QuantumCircuit(60)
    circuit.h(range(60))
    with pytest.raises(memory.TooLarge, match="more than fit in memory"):
        simulate(circuit)


@pytest.mark.parametrize(
    ("name", "arguments"), [("measure", (0, 0)), ("reset", (0,)), ("ccx", (0, 1, 2)), ("ry", (Parameter("a"), 0))]
)
def test_what_is_no_plain_gate_is_refused(name, arguments):
    circuit = QuantumCircuit(3, 1)
    getattr(circuit, name)(*arguments)
    with pytest.raises(InputError, match=name):
        simulate(circuit)


def test_malformed_starts_are_refused():
    with pytest.raises(InputError, match="rows of 3 bits"):
        simulate_each(QuantumCircuit(3), rows([1], 2))
    with pytest.raises(InputError, match="distinct"):
        simulate(QuantumCircuit(2), Superposition(rows([1, 1], 2), [0.6, 0.8]))
