"""`qrl verify` passes right circuits, and each of its methods catches wrong ones."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from strategies import all_sequences, distribution, random_environment, random_policy

from qrl_qiskit import CompiledRound, Config, verify
from qrl_qiskit.automaton import Automaton
from qrl_qiskit.cli import main
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.program import Program
from qrl_qiskit.compiler.verification import check_environment, check_program, checks
from qrl_qiskit.compiler.verification.agent import check_preparation, check_reflection
from qrl_qiskit.compiler.verification.environment import check_oracle
from qrl_qiskit.compiler.verification.factored import follow
from qrl_qiskit.compiler.verification.links import linked
from qrl_qiskit.compiler.verification.sequences import encoded, every_sequence, through_transitions
from qrl_qiskit.environments.table import table
from qrl_qiskit.rounds import Round, RoundForm
from qrl_qiskit.simulation.gates import read_gates

seeds = st.integers(0, 2**32)
GRID = {"kind": "grid", "map": "S.. ..G", "length": 3}
TREE = {"kind": "tree", "layers": 18, "reward_exponent": 1, "path": "011010011100101101"}
LAKE = "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG"
CASES = {
    "exhaustive": (GRID, [[2, 2, 1]]),
    "sampled": (TREE, [list(map(int, TREE["path"]))]),
    "long grid": (GRID | {"length": 9}, []),
}


@cache
def compiled(case):
    environment, rewarded = CASES[case]
    config = Config.from_dict({"environment": environment, "backend": {"device": "fake_boston"}})
    return CompiledRound(config, 1, rewarded)


def epoch_of(round_):
    return round_.task.environment.unroll()


def failures(found):
    return [check.name for check in found if not check.ok]


def random_gates(qubits, count, seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits)
    for _ in range(count):
        pair = rng.choice(qubits, 2, replace=False).tolist()
        circuit.u(*rng.normal(size=3), pair[0])
        getattr(circuit, rng.choice(["cx", "cz", "ecr", "swap"]))(*rng.permutation(pair).tolist())
    return circuit


def without_a_gate(block, measured):
    broken, links = block.copy(), [i for i, item in enumerate(block.data) if item.name in ("cx", "cz")]
    del broken.data[links[len(links) // 2]]
    return broken


def with_a_dirty_ancilla(block, measured):
    broken = block.copy()
    broken.cx(measured[1], next(qubit for qubit in reversed(range(block.num_qubits)) if qubit not in measured))
    return broken


def with_a_slightly_dirty_ancilla(block, measured):
    broken = block.copy()
    broken.ry(0.01, next(qubit for qubit in reversed(range(block.num_qubits)) if qubit not in measured))
    return broken


def with_a_wrong_phase(block, measured):
    broken = block.copy()
    broken.cp(0.001, measured[0], measured[-1])
    return broken


FAULTS = [without_a_gate, with_a_dirty_ancilla, with_a_slightly_dirty_ancilla, with_a_wrong_phase]


@pytest.mark.parametrize("method", ["exhaustive", "sampled"])
@pytest.mark.parametrize("stage", ["logical", "routed"])
@pytest.mark.parametrize("block", ["prepare", "oracle", "reflection"])
def test_each_method_catches_each_fault(method, stage, block):
    round_ = compiled(method)
    program, policy = getattr(round_, stage), round_.round.policy
    (oracle, reflection), measured = program.steps[0], program.measured
    right, check = {
        "prepare": (program.prepare, lambda c: check_preparation(c, measured, policy)),
        "oracle": (oracle, lambda c: check_oracle(c, measured, epoch_of(round_), np.pi)),
        "reflection": (reflection, lambda c: check_reflection(c, program.prepare, measured, policy, np.pi)),
    }[block]
    assert check(right)[:3] == (block, True, method)
    for fault in FAULTS:
        assert check(fault(right, measured))[:3] == (block, False, method), fault.__name__


@pytest.mark.parametrize(("case", "method"), [("exhaustive", "exhaustive"), ("long grid", "sampled")])
def test_faults_of_u_env_are_caught(case, method):
    right, epoch = compiled(case).circuit("environment"), epoch_of(compiled(case))
    action, percept, reward = right.qregs[:3]
    assert check_environment(right, epoch)[1:3] == (True, method)
    assert not check_environment(without_a_gate(right, None), epoch).ok
    for gate, qubits, complaint in [
        ("cx", (action[0], percept[-1]), "percept"),
        ("cx", (percept[0], reward[0]), "leaves qubit"),
        ("x", (action[0],), "leaves qubit 0"),
        ("cz", (action[0], reward[0]), "depends on the reward qubit"),
    ]:
        broken = right.copy()
        getattr(broken, gate)(*qubits)
        assert complaint in check_environment(broken, epoch).detail
    phased = right.copy()
    phased.cp(0.3, action[0], percept[0])
    assert check_environment(phased, epoch).ok  # the second epoch takes such a phase back


def test_a_u_env_that_pays_the_reward_but_shows_no_percepts_fails():
    blind = table([[0, 0]], [[0, 1]], 2)
    circuit = LogicalCompiler(blind.unroll(), "epochs").oracles(2).environment()
    seeing = table([[1, 2], [1, 2], [1, 2]], [[0, 1]] * 3, 2)
    assert check_environment(circuit, blind.unroll()).ok
    assert "spell the percept after step 1" in check_environment(circuit, seeing.unroll()).detail


def test_sampling_tells_a_long_oracle_from_those_with_one_winner_more_or_less():
    def tree(exponent):
        environment = {"kind": "tree", "layers": 40, "reward_exponent": exponent, "path": "01" * 20}
        return CompiledRound(Config.from_dict({"environment": environment}))

    one, two = tree(0), tree(1)
    for built, judged in [(one, one), (one, two), (two, one)]:
        check = check_oracle(built.circuit("oracle"), range(40), epoch_of(judged), np.pi)
        assert check[1:3] == (built is judged, "sampled")


def test_a_reflection_that_ignores_the_last_qubit_fails():
    def uniform(length):
        policy = Automaton((np.zeros((1, 2), np.int64),) * length, (np.full((1, 2), 0.5),) * length)
        return Round(policy, 1, RoundForm(1))

    compiler = compiled("sampled").compiler
    program, short = compiler.program(uniform(18)), compiler.part("reflection", uniform(17))
    broken = program.prepare.copy_empty_like().compose(short, [*range(17), *range(18, short.num_qubits + 1)])
    assert not check_reflection(broken, program.prepare, program.measured, uniform(18).policy, np.pi).ok


@settings(max_examples=12)
@given(seeds, st.sampled_from(["epochs", "compact"]), st.integers(0, 3), st.booleans(), st.booleans())
def test_both_methods_pass_any_compiled_round(seed, form, k, fixed_point, sampled):
    rng = np.random.default_rng(seed)
    epoch = random_environment(rng, 6).unroll()
    short = int(rng.integers(epoch.length))
    round_ = Round(random_policy(rng, epoch.actions, epoch.length), k, RoundForm(2, short, 0.9 * fixed_point))
    compiler = LogicalCompiler(epoch, form)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checks, "MOST_STATES", 0 if sampled else checks.MOST_STATES)
        found = check_program(compiler.program(round_), round_, epoch)
        found.append(check_environment(compiler.part("environment", round_), epoch))
    assert failures(found) == []
    assert {check.method == "exhaustive" for check in found} == {not sampled}


def test_a_round_of_right_blocks_in_the_wrong_place_fails():
    config = Config.from_dict({"environment": GRID, "search": {"schedule": "fixed-point"}})
    round_ = CompiledRound(config, 2, [[2, 2, 1]])
    program, against = round_.logical, (round_.round, epoch_of(round_))
    assert failures(check_program(program, *against)) == []
    assert failures(check_program(replace(program, steps=program.steps[1:]), *against)) == ["round"]
    assert "oracle" in failures(check_program(replace(program, steps=program.steps[::-1]), *against))
    assert "prepare" in failures(check_program(replace(program, measured=program.measured[::-1]), *against))


def test_a_fault_in_assembling_the_round_is_caught(monkeypatch):
    round_, assemble = compiled("exhaustive"), Program.circuit
    monkeypatch.setattr(Program, "circuit", lambda self: assemble(replace(self, steps=self.steps * 2)))
    assert failures(check_program(round_.logical, round_.round, epoch_of(round_))) == ["round"]


def test_a_gate_that_the_device_lacks_is_caught():
    round_ = compiled("exhaustive")
    prepare = round_.routed.prepare.copy()
    prepare.cz(0, 100)
    found = check_program(replace(round_.routed, prepare=prepare), round_.round, epoch_of(round_), round_.target)
    assert [check.detail for check in found if not check.ok] == ["the device has no cz on qubits [0, 100]"]


@settings(max_examples=20)
@given(seeds)
def test_followed_amplitudes_are_the_matrix_elements(seed):
    outer = random_gates(4, 6, seed)
    circuit = outer.compose(random_gates(4, 4, seed + 1)).compose(outer.inverse())
    pairs, matrix = encoded(every_sequence(16, 2), 4), Operator(circuit).data.ravel()
    found = np.exp(follow(linked(read_gates(circuit), 4), pairs[:, :4], pairs[:, 4:]).logs)
    np.testing.assert_allclose(found * np.exp(1j * np.angle(np.vdot(found, matrix))), matrix, atol=1e-9)


def test_gates_that_undo_each_other_vanish():
    circuit = random_gates(30, 500, 1)
    assert linked(read_gates(circuit.compose(circuit.inverse())), 30).links == []


def test_a_block_that_entangles_everything_fails_without_filling_the_memory():
    circuit = random_gates(40, 400, 0)
    assert "too many to follow" in check_oracle(circuit, range(18), epoch_of(compiled("sampled")), np.pi).detail


def test_a_sample_is_drawn_from_the_policy_given_its_transition():
    """Weighted by the transitions' probabilities, the samples are then the policy's own."""
    rng = np.random.default_rng(3)
    policy = random_policy(rng, 3, 3)
    sequences, masses = through_transitions(policy, 100_000, rng)
    found = np.bincount(sequences @ [1, 4, 16], masses, len(all_sequences(policy))) / masses.sum()
    np.testing.assert_allclose(found, distribution(policy), atol=0.005)


def test_a_forty_layer_tree_verifies_after_twenty_rewards():
    tree = {"kind": "tree", "layers": 40, "reward_exponent": 30, "path": "0" * 40}
    rewarded = np.random.default_rng(0).integers(2, size=(20, 40)) * (np.arange(40) >= 25)
    assert verify(Config.from_dict({"environment": tree, "learner": {"beta": 1e-6}}), 1, rewarded.tolist()).ok


def test_the_large_frozen_lake_verifies_with_its_percepts():
    rewarded = [[2] * 7 + [1] * 7, [1] + [2] * 7 + [1] * 6, [0, 3] + [2] * 5 + [1] * 2 + [2] * 2 + [1] * 5]
    found = verify(Config.from_dict({"environment": {"kind": "grid", "map": LAKE, "length": 20}}), 1, rewarded)
    assert found.ok
    assert "through all 3,296 transitions" in found.stages["all-to-all"][0].detail


def test_the_command_names_each_method_and_exits_with_1_on_a_fault(tmp_path, monkeypatch):
    path = tmp_path / "tree.toml"
    path.write_text('[environment]\nkind = "tree"\nlayers = 4\nreward_exponent = 0\npath = "0110"\n')
    result = CliRunner().invoke(main, ["verify", str(path), "-k", "2", "--set", "backend.device=fake_brisbane"])
    lines = [line.split()[:4] for line in result.output.splitlines()]
    assert result.exit_code == 0
    assert ["routed", "oracle", "ok", "exhaustive"] in lines
    assert f"from 0.0625 to {np.sin(5 * np.arcsin(1 / 4)) ** 2:.4g}" in result.output
    assert CliRunner().invoke(main, ["verify", str(path), "--rewarded", "1,1,1,1"]).exit_code == 2

    right = LogicalCompiler.program
    monkeypatch.setattr(LogicalCompiler, "program", lambda self, r: replace(right(self, r), measured=(1, 0, 2, 3)))
    result = CliRunner().invoke(main, ["verify", str(path)])
    assert result.exit_code == 1
    assert ["all-to-all", "oracle", "FAILED", "exhaustive"] in [line.split()[:4] for line in result.output.splitlines()]
