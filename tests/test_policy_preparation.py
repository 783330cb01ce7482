"""`prepare_policy` against √Π, and what it costs."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector
from strategies import all_sequences, distribution, random_policy

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.policy import prepare_policy
from qrl_qiskit.simulation.circuits import simulate

seeds = st.integers(0, 2**32)


def policy_of_paths(paths, actions=2, lift=1.0):
    """The softmax policy, with prefix memory, after one reward on each path."""
    paths, successors, weights, nodes = [tuple(path) for path in paths], [], [], [()]
    for t in range(len(paths[0])):
        visits = [[sum(path[: t + 1] == (*node, a) for path in paths) for a in range(actions)] for node in nodes]
        lifted = np.exp(lift * np.array(visits))
        weights.append(lifted / lifted.sum(1, keepdims=True))
        known, off_map = sorted({path[: t + 1] for path in paths}), (-1,) * (t + 1)
        after = [[(*node, a) if (*node, a) in known else off_map for a in range(actions)] for node in nodes]
        nodes = sorted({node for row in after for node in row})
        successors.append(np.array([[nodes.index(node) for node in row] for row in after]))
    return Automaton(tuple(successors), tuple(weights)).merged()


def random_paths(count, length, actions=2, stem=0):
    paths = np.random.default_rng(count).integers(0, actions, (count, length))
    paths[:, :stem] = paths[0, :stem]
    return paths


def uniform_policy(actions, length):
    return Automaton((np.zeros((1, actions), np.int64),) * length, (np.full((1, actions), 1 / actions),) * length)


def error_of(circuit, policy):
    state = Statevector(circuit).data
    return abs(state * np.sign(state.sum().real) - np.sqrt(distribution(policy))).max()


def links(circuit):
    return [[circuit.find_bit(q).index for q in item.qubits] for item in circuit.data if len(item.qubits) == 2]


def amplitude(circuit, sequence, bits):
    """<sequence, clean work| circuit |0>, by running backwards and keeping each qubit's |0> after its first gate."""
    gates = [(item.matrix.real, [circuit.find_bit(q).index for q in item.qubits]) for item in circuit.data]
    first = {qubit: index for index, (_, qubits) in reversed(list(enumerate(gates))) for qubit in qubits}
    state = {sum(int(action) << t * bits for t, action in enumerate(sequence)): 1.0}
    for index, (matrix, qubits) in reversed(list(enumerate(gates))):
        spread = [sum((code >> i & 1) << q for i, q in enumerate(qubits)) for code in range(len(matrix))]
        finished, before = sum(1 << q for q in qubits if first[q] == index), {}
        for key, value in state.items():
            for entry, pattern in zip(matrix[spread.index(key & spread[-1])].tolist(), spread, strict=True):
                if entry and not pattern & finished:
                    before[key & ~spread[-1] | pattern] = before.get(key & ~spread[-1] | pattern, 0) + entry * value
        largest = max(map(abs, before.values()), default=0)
        state = {key: value for key, value in before.items() if abs(value) > 1e-13 * largest}
    return state.get(0, 0)


@given(seeds, st.integers(1, 9), st.booleans())
def test_amplitudes_are_the_roots_of_any_policy(seed, actions, line):
    rng = np.random.default_rng(seed)
    length = rng.integers(1, 9 // max(1, (actions - 1).bit_length()) + 1)
    policy = random_policy(rng, actions, length, width=rng.integers(1, 8))
    assert error_of(prepare_policy(policy, line), policy) < 1e-12


@given(seeds, st.sampled_from([1e-9, 1e-5, 0.02, 1, 6, 20, 100]), st.integers(1, 6), st.integers(2, 4))
def test_barely_trained_and_saturated_policies_are_exact(seed, lift, rewards, actions):
    paths = np.random.default_rng(seed).integers(0, actions, (rewards, 8 if actions == 2 else 4))
    policy = policy_of_paths(paths, actions, lift)
    assert error_of(prepare_policy(policy), policy) < 1e-10


@pytest.mark.parametrize("actions", [3, 5, 100])
def test_codes_that_are_no_action_stay_empty(actions):
    policy = policy_of_paths(random_paths(3, 9 // actions.bit_length(), actions), actions)
    no_action = (all_sequences(policy) >= actions).any(1)
    assert abs(Statevector(prepare_policy(policy)).data[no_action]).max() < 1e-12


@pytest.mark.parametrize("actions", [1, 2, 4, 64])
def test_a_fresh_policy_needs_no_two_qubit_gate(actions):
    circuit = prepare_policy(uniform_policy(actions, 30))
    assert links(circuit) == []
    assert [register.name for register in circuit.qregs] == ["action"]


@pytest.mark.parametrize(("actions", "length"), [(2, 12), (4, 4), (2, 40)])
def test_one_path_costs_two_gates_a_qubit_and_grows_from_the_middle(actions, length):
    circuit = prepare_policy(policy_of_paths(random_paths(1, length, actions), actions))
    assert len(links(circuit)) == 2 * circuit.num_qubits - 3
    assert circuit.depth(lambda item: len(item.qubits) == 2) == circuit.num_qubits - 1


def test_a_policy_that_recalls_only_the_last_action_costs_one_gate_a_qubit():
    onward, weight = np.array([[0, 1], [0, 1]]), np.array([[0.2, 0.8], [0.7, 0.3]])
    policy = Automaton((onward[:1], *[onward] * 7), (weight[:1], *[weight] * 7))
    circuit = prepare_policy(policy)
    assert len(links(circuit)) == 7
    assert error_of(circuit, policy) < 1e-12


@pytest.mark.parametrize(("rewards", "stem", "most"), [(3, 7, 35), (7, 0, 223), (12, 0, 651)])
def test_maps_of_up_to_fifteen_paths_use_only_neighbours(rewards, stem, most):
    """`most` is half the parameters of a generic state with bonds of up to 4, 8 and 16."""
    policy = policy_of_paths(random_paths(rewards, 12, stem=stem))
    circuit = prepare_policy(policy, line=True)
    assert {abs(a - b) for a, b in links(circuit)} == {1}
    assert len(links(circuit)) <= most
    assert error_of(circuit, policy) < 1e-12


def test_a_small_register_gets_no_work_qubits_and_never_costs_more_than_a_dense_state():
    policy = policy_of_paths(random_paths(120, 12), lift=0.1)
    circuit = prepare_policy(policy)
    assert circuit.num_qubits == 12
    assert len(links(circuit)) <= 2**12 - 13
    assert error_of(circuit, policy) < 1e-10


@pytest.mark.parametrize(("rewards", "actions", "length"), [(3, 2, 40), (20, 2, 40), (20, 4, 20), (20, 3, 12)])
def test_long_registers_have_the_right_amplitudes(rewards, actions, length):
    paths = random_paths(rewards, length, actions)
    policy = policy_of_paths(paths, actions, lift=0.5)
    circuit = prepare_policy(policy)
    sequences = paths[[0, 1, 2, 0, 1, 2]]
    for row, leaves_at in enumerate([1, length // 2, length - 2]):
        sequences[row, leaves_at] = (sequences[row, leaves_at] + 1) % actions
    expected = np.sqrt(policy.weights_along(sequences).prod(1))
    found = np.array([amplitude(circuit, sequence, policy.bits) for sequence in sequences])
    np.testing.assert_allclose(found * np.sign(found[0]), expected, rtol=1e-6)


@pytest.mark.parametrize("rewards", [20, 200])
def test_a_wide_map_costs_a_few_gates_a_node_and_a_qubit_a_path(rewards):
    policy = policy_of_paths(random_paths(rewards, 40), lift=0.05)
    circuit = prepare_policy(policy)
    assert len(links(circuit)) < 4 * sum(map(len, policy.weights))
    assert circuit.num_qubits <= 40 + 40 + rewards


def test_a_line_does_without_work_qubits_where_all_to_all_takes_them():
    policy = policy_of_paths(random_paths(7, 30))
    assert prepare_policy(policy, line=True).num_qubits == 30 < prepare_policy(policy).num_qubits


@pytest.mark.parametrize("rewards", [3, 30])
def test_a_policy_with_few_sequences_stays_sparse_on_sixty_qubits(rewards):
    paths = random_paths(rewards, 60)
    lifted = policy_of_paths(paths, lift=1e-3)
    on_map = [weight > weight.min(1, keepdims=True) for weight in lifted.weights]
    on_map = [taken | ~taken.any(1, keepdims=True) & [True, False] for taken in on_map]
    on_map[:4] = [np.ones_like(taken) for taken in on_map[:4]]
    policy = Automaton(lifted.successors, tuple(taken / taken.sum(1, keepdims=True) for taken in on_map))
    bits, amplitudes = simulate(prepare_policy(policy))
    assert not bits[:, 60:].any()
    np.testing.assert_allclose(abs(amplitudes) ** 2, policy.weights_along(bits[:, :60].astype(np.int64)).prod(1))


def test_the_same_policy_gives_the_same_circuit():
    policy = policy_of_paths(random_paths(5, 9))
    assert prepare_policy(policy) == prepare_policy(policy)


def test_the_inverse_survives_export():
    """Qiskit's StatePreparation reloads as the forward gate, and its multiplexed rotations have no OpenQASM 3."""
    circuit, stored = prepare_policy(policy_of_paths(random_paths(3, 6))), io.BytesIO()
    qpy.dump(circuit.inverse(), stored)
    stored.seek(0)
    for undo in (qpy.load(stored)[0], qasm3.loads(qasm3.dumps(circuit.inverse()))):
        assert Statevector(circuit.compose(undo)).data[0] == pytest.approx(1)
