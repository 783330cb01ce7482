"""Each way of preparing a policy on its own, including those that small policies never choose."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from scipy.stats import ortho_group
from strategies import distribution, random_policy

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.logic import append_gates, cx, ry, two_qubit_count
from qrl_qiskit.compiler.policy import staircase
from qrl_qiskit.compiler.policy.bitwise import bitwise, site_tensors
from qrl_qiskit.compiler.policy.dense import dense_cost, dense_ladder
from qrl_qiskit.compiler.policy.fitting import fit_release
from qrl_qiskit.compiler.policy.gates import merge_rotations
from qrl_qiskit.compiler.policy.orthogonal import decompose_release, decomposed_cost
from qrl_qiskit.compiler.policy.tracking import Tracker
from qrl_qiskit.simulation.circuits import simulate, simulate_each

seeds = st.integers(0, 2**32)


def small_policy(seed):
    """Random, with some nodes uniform, and sometimes a last node of each layer that stays off the map."""
    rng = np.random.default_rng(seed)
    actions = rng.choice([2, 2, 3, 4])
    policy = random_policy(rng, actions, rng.integers(1, 7 if actions == 2 else 4), width=4)
    for onward, weight in zip(policy.successors, policy.weights, strict=True):
        weight[rng.random(len(weight)) < 0.2] = 1 / actions
        if seed % 2 and len(weight) > 1:
            onward[-1], weight[-1] = onward.max(), 1 / actions
    return policy


def circuit_of(gates, width):
    return append_gates(QuantumCircuit(width), merge_rotations(gates))


def assert_prepares(gates, width, policy):
    expected = np.sqrt(distribution(policy))
    bits, amplitudes = simulate(circuit_of(gates, width))
    size = policy.length * policy.bits
    state = np.zeros(2**size, complex)
    state[bits[:, :size] @ 2 ** np.arange(size)] = amplitudes
    assert not bits[:, size:].any()
    np.testing.assert_allclose(state * np.sign(state.sum().real), expected, atol=1e-10)


def assert_releases(release, states):
    width = len(states).bit_length() - 1
    gates, rest = release(states, range(width))
    circuit = circuit_of(gates, width)
    after = np.array([Statevector(column.astype(complex)).evolve(circuit).data for column in states.T[:3]]).T
    np.testing.assert_allclose(after, np.vstack([rest, 0 * rest])[:, :3], atol=1e-10)
    return two_qubit_count(gates)


@given(seeds)
def test_bonds_are_the_schmidt_ranks(seed):
    policy = small_policy(seed)
    state = np.sqrt(distribution(policy))
    tensors = site_tensors(bitwise(policy), max_bond=64)
    ranks = [np.linalg.matrix_rank(state.reshape(-1, 2**cut), tol=1e-11) for cut in range(len(tensors))]
    assert [tensor.shape[2] for tensor in tensors] == ranks
    assert site_tensors(bitwise(policy), max_bond=max(ranks) - 1) is None


@given(seeds)
def test_the_sweeps_may_meet_anywhere(seed):
    policy = small_policy(seed)
    plan = staircase.Staircase(site_tensors(bitwise(policy), max_bond=64))
    for meeting in range(len(plan.tensors) + 1):
        plan.meeting = meeting
        assert_prepares(plan.gates(), len(plan.tensors), policy)


def test_a_fit_that_fails_falls_back_on_the_closed_form(monkeypatch):
    policy = random_policy(np.random.default_rng(0), 4, 4, width=6)
    plan = staircase.Staircase(site_tensors(bitwise(policy), max_bond=64))
    monkeypatch.setattr(staircase, "fit_release", lambda states, qubits: None)
    assert two_qubit_count(plan.gates()) > 1.3 * plan.cost
    assert_prepares(plan.gates(), 8, policy)


@pytest.mark.parametrize(("width", "rank"), [(2, 2), (3, 2), (3, 3), (3, 4), (4, 3), (4, 5), (4, 8)])
def test_fits_reach_the_parameter_bound(width, rank):
    states = ortho_group.rvs(2**width, random_state=rank)[:, :rank]
    assert assert_releases(fit_release, states) == rank * 2**width // 4


@pytest.mark.parametrize(("width", "rank"), [(1, 1), (2, 1), (2, 2), (3, 1), (3, 3), (4, 8), (5, 9), (6, 17)])
def test_the_closed_form_costs_what_it_says(width, rank):
    states = ortho_group.rvs(2**width, random_state=rank)[:, :rank]
    cost = assert_releases(decompose_release, states)
    assert cost == (2 if (width, rank) == (2, 2) else decomposed_cost(width, rank))


@given(seeds, st.integers(2, 5), st.sampled_from([0, 1e-15, 1e-8]))
def test_the_closed_form_copes_with_repeated_angles(seed, width, noise):
    rng = np.random.default_rng(seed)
    shuffled = np.eye(2**width)[rng.permutation(2**width)] * rng.choice([-1, 1], 2**width)
    states = np.linalg.qr(shuffled + noise * rng.normal(size=shuffled.shape)).Q
    assert_releases(decompose_release, states[:, : rng.integers(2, 2 ** (width - 1) + 1)])


@given(seeds)
def test_the_dense_ladder_is_right(seed):
    policy = small_policy(seed)
    choices = bitwise(policy)
    assert two_qubit_count(dense_ladder(choices)) == dense_cost(choices.length)
    assert_prepares(dense_ladder(choices), choices.length, policy)


@given(st.lists(seeds, min_size=4, max_size=4))
def test_tracking_is_right_and_leaves_work_clean_for_every_input(several):
    for policy in map(small_policy, several):
        choices = bitwise(policy).merged()
        tracker = Tracker(choices)
        assert_prepares(tracker.gates, tracker.width, policy)
        inputs = np.zeros((2**choices.length, tracker.width), bool)
        inputs[:, : choices.length] = np.arange(len(inputs))[:, None] >> np.arange(choices.length) & 1
        undone = simulate_each(circuit_of(tracker.gates, tracker.width).inverse(), inputs)
        assert not undone.bits[:, choices.length :].any()


def test_tracking_spends_nothing_off_the_map():
    off_map = Automaton((np.zeros((1, 2), np.int64),) * 5, (np.full((1, 2), 0.5),) * 5)
    assert two_qubit_count(Tracker(off_map).gates) == 0


def test_merged_rotations_stay_in_place_and_small_ones_survive():
    gates = [ry(0.5, 0), ry(1e-6, 1), cx(1, 2), ry(0.25, 0), ry(0.5, 2), ry(-0.5, 2), ry(0.5, 1)]
    assert merge_rotations(gates) == [ry(0.75, 0), ry(1e-6, 1), cx(1, 2), ry(0.5, 1)]
