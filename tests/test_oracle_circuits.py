import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector
from strategies import all_sequences, random_environment, winners

from qrl_qiskit.compiler.oracle import Oracles
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.table import table
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError
from qrl_qiskit.simulation import simulate_each

FORMS = ["epochs", "compact"]
LAKE = "SFFF FHFH FFFH HFFG"
LARGE_LAKE = "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG"
seeds = st.integers(0, 2**32)


def valid_sequences(epoch):
    sequences = all_sequences(epoch)
    return sequences[(sequences < epoch.actions).all(1)]


def sampled_sequences(epoch, rng, count=60):
    """Walks that never give up the chance to win, and the same with one action changed."""
    hopeful = [epoch.won[-1]]
    for successors in epoch.successors[:0:-1]:
        hopeful.insert(0, hopeful[0][successors].any(1))
    node, columns = np.zeros(count, int), []
    for successors, onward in zip(epoch.successors, hopeful, strict=True):
        columns.append((onward[successors[node]] + rng.random((count, epoch.actions))).argmax(1))
        node = successors[node, columns[-1]]
    changed = np.column_stack(columns)
    changed[np.arange(count), rng.integers(epoch.length, size=count)] = rng.integers(epoch.actions, size=count)
    return np.vstack([np.column_stack(columns), changed])


def run(circuit, epoch, sequences):
    """The one basis state that each sequence becomes, by register, and its amplitude. The actions must stay."""
    actions = (sequences[..., None] >> np.arange(epoch.bits) & 1).reshape(len(sequences), -1) == 1
    images = simulate_each(circuit, np.pad(actions, [(0, 0), (0, circuit.num_qubits - actions.shape[1])]))
    order = np.argsort(images.sources)
    assert images.sources[order].tolist() == list(range(len(sequences)))
    registers = {r.name: images.bits[order][:, [circuit.find_bit(q).index for q in r]] for r in circuit.qregs}
    assert np.array_equal(registers.pop("action"), actions)
    return registers, images.amplitudes[order]


def assert_marks_winners(circuit, epoch, sequences, phase=math.pi):
    registers, amplitudes = run(circuit, epoch, sequences)
    assert not any(bits.any() for bits in registers.values())
    assert np.allclose(amplitudes, np.exp(1j * phase * epoch.weights_along(sequences).any(1)))


def assert_plays_the_epoch(circuit, epoch, sequences):
    registers, _ = run(circuit, epoch, sequences)
    assert np.array_equal(registers["reward"][:, 0], epoch.weights_along(sequences).any(1))
    assert not np.any(registers.get("work", False))
    qubits = registers.get("percept", np.zeros((len(sequences), 0))).T.tolist()
    node, explained = np.zeros(len(sequences), int), set()
    for t in range(epoch.length):
        node = epoch.successors[t][node, sequences[:, t]]
        seen = epoch.percepts[t + 1][node].tolist()
        own = [i for i, bits in enumerate(qubits) if len(set(zip(seen, bits, strict=True))) == len(set(seen))]
        assert len(set(zip([0] * len(seen), *(qubits[i] for i in own), strict=True))) == len(set(seen))
        explained.update(own)
    assert len(explained) == len(qubits)


def partly_hidden(rng):
    """An environment in which several states share a percept."""
    while True:
        transitions, rewards = rng.integers(6, size=(6, 3)), (rng.random((6, 3)) < 0.1) * 1.0
        try:
            return Environment(transitions, rewards, rng.integers(3, size=6), 0, int(rng.integers(2, 5)))
        except InputError:
            continue


@pytest.mark.parametrize("form", FORMS)
@given(seed=seeds)
def test_every_candidate_marks_exactly_the_winners(form, seed):
    rng = np.random.default_rng(seed)
    epoch = random_environment(rng).unroll()
    oracles = Oracles(epoch, form)
    for phase in (math.pi, rng.uniform(-3, 3)):
        candidates = oracles.candidates(phase)
        assert candidates[0] == oracles.oracle(phase)
        for circuit in candidates:
            assert_marks_winners(circuit, epoch, valid_sequences(epoch), phase)


@given(seeds)
def test_u_env_writes_each_percept_and_the_reward(seed):
    epoch = random_environment(np.random.default_rng(seed)).unroll()
    assert_plays_the_epoch(Oracles(epoch, "compact").environment(), epoch, valid_sequences(epoch))


@pytest.mark.parametrize("seed", range(8))
def test_hidden_state_stays_out_of_the_percept_register(seed):
    epoch = partly_hidden(np.random.default_rng(seed)).unroll()
    oracles = Oracles(epoch, "epochs")
    assert_plays_the_epoch(oracles.environment(), epoch, valid_sequences(epoch))
    assert_marks_winners(oracles.oracle(), epoch, valid_sequences(epoch))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "environment",
    [
        pytest.param(tree(40, 5, "0110100110" * 4), id="deep tree"),
        pytest.param(grid(LARGE_LAKE, 15), id="large lake"),
        pytest.param(grid(LAKE, 7), id="lake"),
        pytest.param(grid("..#G. .#..# S...H .H...", 7, doors=[[[2, 1], [2, 2]]]), id="maze"),
        pytest.param(table([[1, 2, 0], [2, 0, 1], [0, 1, 2]], [[0] * 3, [0] * 3, [0, 0, 1]], 9), id="long table"),
    ],
)
def test_long_epochs_on_winners_and_near_misses(environment, form):
    epoch = environment.unroll()
    oracles, sequences = Oracles(epoch, form), sampled_sequences(epoch, np.random.default_rng(0))
    assert 0.5 <= epoch.weights_along(sequences).any(1).mean() < 1
    assert_marks_winners(oracles.oracle(), epoch, sequences)
    assert oracles.oracle().num_nonlocal_gates() < 200 * epoch.length


def test_the_oracle_on_a_state_vector():
    epoch = grid("SF FG", 2).unroll()
    oracle = Oracles(epoch, "epochs").oracle()
    circuit = oracle.copy_empty_like()
    circuit.h(range(4))
    assert np.allclose(Statevector(circuit.compose(oracle)).data[:16], (1 - 2 * winners(epoch)) / 4)


def test_the_first_epoch_is_u_env_and_the_second_leaves_the_reward_alone():
    oracles = Oracles(grid("SFF FFG", 3).unroll(), "epochs")
    oracle = oracles.oracle()
    assert [register.name for register in oracle.qregs] == ["action", "percept", "reward"]
    (barrier,) = (index for index, item in enumerate(oracle.data) if item.name == "barrier")
    assert oracle.data[2 : barrier - 2] == list(oracles.environment().data)
    assert {q for item in oracle.data[barrier + 1 :] for q in item.qubits} == {*oracle.qregs[0], *oracle.qregs[1]}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("phase", [math.pi, 0.4])
@pytest.mark.parametrize(
    "epoch",
    [
        pytest.param(grid("SFF FFG", 3).unroll().truncated(2), id="no winner"),
        pytest.param(tree(4, 1, "0110").unroll().truncated(3), id="no winner in a tree"),
        pytest.param(tree(3, 3, "011").unroll(), id="all win"),
        pytest.param(table([[0, 1], [0, 1]], [[1, 1], [0, 0]], 2).unroll(), id="all win with percepts"),
        pytest.param(table([[1], [1]], [[0], [1]], 3).unroll(), id="one action"),
    ],
)
def test_oracles_with_nothing_to_decide(epoch, form, phase):
    oracles = Oracles(epoch, form)
    assert oracles.cube is None
    assert_marks_winners(oracles.oracle(phase), epoch, valid_sequences(epoch), phase)
    assert_plays_the_epoch(oracles.environment(), epoch, valid_sequences(epoch))


def test_a_trees_oracle_tests_only_the_decisions_that_matter():
    epoch = tree(8, 3, "01011100").unroll()
    assert Oracles(epoch, "compact").cube == {0: 0, 1: 1, 2: 0, 3: 1, 4: 1}
    assert Oracles(epoch, "epochs").cube is None
    assert Oracles(grid("SF FG", 2).unroll(), "compact").cube is None


@pytest.mark.parametrize(("winner", "qubits"), [(99, 4), (0, 7), (68, 6), (35, 7)])
def test_bits_that_only_rule_out_invalid_codes_are_not_tested(winner, qubits):
    epoch = table([[0] * 100], [[int(action == winner) for action in range(100)]], 1).unroll()
    oracles = Oracles(epoch, "compact")
    assert len(oracles.cube) == qubits
    assert_marks_winners(oracles.oracle(), epoch, valid_sequences(epoch))


@pytest.mark.parametrize(
    ("environment", "form", "gates", "qubits"),
    [
        (tree(12, 5, "010111001101"), "compact", 30, 13),
        (grid("SFF FFG", 3), "epochs", 76, 15),
        (grid("SFF FFF FFG", 4), "compact", 50, 10),
        (grid("SFF FFF FFG", 4), "epochs", 160, 23),
        (grid(LAKE, 6), "compact", 80, 14),
        (grid(LAKE, 6), "epochs", 400, 40),
        (grid(LAKE, 8), "compact", 400, 42),
    ],
)
def test_costs_do_not_creep_up(environment, form, gates, qubits):
    oracle = Oracles(environment.unroll(), form).oracle()
    assert oracle.num_nonlocal_gates() <= gates
    assert oracle.num_qubits <= qubits


@pytest.mark.parametrize(
    ("actions", "count", "gates"),
    [pytest.param(256, 100, 2**8 - 2, id="a diagonal"), pytest.param(1024, 12, 13 * 48, id="a flip for each")],
)
@pytest.mark.parametrize("phase", [math.pi, 0.4])
def test_scattered_winners_among_many_actions(actions, count, gates, phase):
    rewards = np.random.default_rng(0).permutation(actions) < count
    rewards[0] = True
    epoch = table([[0] * actions], [rewards * 1], 1).unroll()
    oracle = Oracles(epoch, "compact").oracle(phase)
    assert oracle.num_nonlocal_gates() <= gates
    assert_marks_winners(oracle, epoch, valid_sequences(epoch), phase)


def test_the_gates_are_plain_and_survive_export():
    oracle = Oracles(grid("SFF FHG", 3).unroll(), "epochs").oracle(0.3)
    assert set(oracle.count_ops()) <= {"x", "h", "p", "rx", "ry", "cx", "cz", "barrier"}
    stored = io.BytesIO()
    qpy.dump(oracle, stored)
    assert qpy.load(io.BytesIO(stored.getvalue()))[0] == oracle
    assert qasm3.loads(qasm3.dumps(oracle)).count_ops() == oracle.count_ops()


def test_an_environment_too_large_to_compile_is_refused():
    rng = np.random.default_rng(0)
    environment = Environment(rng.integers(5000, size=(5000, 4)), np.eye(5000, 4), np.arange(5000), 0, 20)
    with pytest.raises(InputError, match=r"transitions, past the limit.*exact"):
        Oracles(environment.unroll(), "epochs").oracle()
