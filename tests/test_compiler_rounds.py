"""Whole rounds, all-to-all and on devices, against the multiplied-out state."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from strategies import ideal_outcomes, random_environment, random_policy

from qrl_qiskit import Config, learned_policy
from qrl_qiskit.compiler.costs import block_costs
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.placement import sites
from qrl_qiskit.compiler.routed import DeviceCompiler
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Round, RoundForm
from qrl_qiskit.simulation import simulate

PLAIN = RoundForm(1)
PATH = "010111001101"
SEEDS = st.integers(0, 2**32)


def tree_policy(layers, rewards=0):
    environment = {"kind": "tree", "layers": layers, "reward_exponent": 2, "path": PATH[:layers]}
    config = Config.from_dict({"environment": environment, "stop": {"rewards": 1}})
    return learned_policy(config, [[*map(int, PATH[:layers])]] * rewards).automaton


def tree_compiler(layers, exponent, target):
    return DeviceCompiler(tree(layers, exponent, PATH[:layers]).unroll(), "compact", target)


def device(coupling, gate="cz"):
    basis = [gate, "rz", "sx", "x"]
    return GenericBackendV2(coupling.size(), basis, coupling_map=coupling, seed=1).target


def random_round(rng, epoch):
    length = int(rng.choice([epoch.length, epoch.length, rng.integers(1, epoch.length + 1)]))
    form = [PLAIN, RoundForm(1, int(rng.integers(1, length + 1))), RoundForm(2, 0, 0.9)][rng.integers(3)]
    return Round(random_policy(rng, epoch.actions, length, int(rng.integers(1, 4))), int(rng.integers(4)), form)


def assert_exact(compiler, round_):
    program = compiler.program(round_)
    bits, amplitudes = simulate(program.circuit().remove_final_measurements(inplace=False))
    weights, measured = abs(amplitudes) ** 2, list(program.measured)
    outcomes = np.bincount(bits[:, measured] @ (1 << np.arange(len(measured))), weights, 2 ** len(measured))
    np.testing.assert_allclose(outcomes, ideal_outcomes(round_, compiler.epoch), atol=1e-7)
    assert weights[np.delete(bits, measured, 1).any(1)].sum() < 1e-10


def placed_gates(circuit):
    return [(i.name, tuple(circuit.find_bit(q).index for q in i.qubits), *i.params) for i in circuit.data]


def assert_native(circuit, target):
    assert all(name == "barrier" or target.instruction_supported(name, on) for name, on, *_ in placed_gates(circuit))


@pytest.fixture(scope="module")
def short_search():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sites, "STAGE_WORK", 5_000)
        patch.setattr(sites, "WIDE_WORK", 1_500)
        yield


class TestAllToAll:
    @given(SEEDS)
    def test_rounds_are_exact_and_leave_the_rest_clean(self, seed):
        rng = np.random.default_rng(seed)
        epoch = random_environment(rng).unroll()
        assert_exact(LogicalCompiler(epoch, rng.choice(["epochs", "compact"])), random_round(rng, epoch))

    def test_the_agents_blocks_do_not_depend_on_where_the_reward_is(self):
        round_ = Round(random_policy(np.random.default_rng(0), 4, 3), 1, PLAIN)
        near, far = (LogicalCompiler(grid(rows, 3).unroll(), "epochs") for rows in ("SGF FFF", "SFF FFG"))
        assert near.part("oracle", round_) != far.part("oracle", round_)
        for name in ("prepare", "reflection"):
            assert near.part(name, round_) == far.part(name, round_)
        first, second = (placed_gates(compiler.program(round_).steps[0].reflection) for compiler in (near, far))
        assert first == second

    def test_every_call_is_fenced_and_the_blocks_are_shared(self):
        compiler = LogicalCompiler(tree(6, 2, PATH[:6]).unroll(), "compact")
        one, many = (compiler.program(Round(tree_policy(6, 1), k, PLAIN)) for k in (1, 5))
        assert {id(block) for step in many.steps for block in step} == set(map(id, one.steps[0]))
        assert compiler.program(Round(tree_policy(6, 2), 1, PLAIN)).steps[0].oracle is one.steps[0].oracle
        assert many.circuit().count_ops()["barrier"] == 10

    def test_the_trained_twelve_layer_tree_stays_under_160_gates(self):
        program = LogicalCompiler(tree(12, 5, PATH).unroll(), "compact").program(Round(tree_policy(12, 1), 1, PLAIN))
        assert block_costs(program)[-1].two_qubit_gates <= 160

    @pytest.mark.parametrize(
        ("layers", "k", "message"), [(5, 1, "plans 5 steps"), (4, -1, "k = -1"), (4, 10**6, "past the limit")]
    )
    def test_a_round_that_does_not_suit_is_refused(self, layers, k, message):
        with pytest.raises(InputError, match=message):
            LogicalCompiler(tree(4, 1, "0101").unroll(), "compact").program(Round(tree_policy(layers), k, PLAIN))


class TestGateCounts:
    @pytest.mark.parametrize(("name", "fresh", "trained"), [("fake_boston", 120, 185), ("fake_miami", 100, 165)])
    def test_the_twelve_layer_tree(self, name, fresh, trained):
        compiler = tree_compiler(12, 5, load_fake(name).target)
        for rewards, most in enumerate((fresh, trained)):
            costs = block_costs(compiler.program(Round(tree_policy(12, rewards), 1, PLAIN)))
            assert costs[-1].two_qubit_gates <= most
        assert costs[0][2] == block_costs(compiler.logical.program(Round(tree_policy(12, 1), 1, PLAIN)))[0][2]


@pytest.mark.usefixtures("short_search")
class TestOnDevices:
    @given(SEEDS, st.sampled_from(["fake_boston", "fake_miami", "fake_brisbane"]))
    @settings(max_examples=15)
    def test_rounds_are_exact_and_native(self, seed, name):
        rng, target = np.random.default_rng(seed), load_fake(name).target
        epoch = random_environment(rng, 6).unroll()
        compiler, round_ = DeviceCompiler(epoch, rng.choice(["epochs", "compact"]), target), random_round(rng, epoch)
        assert_exact(compiler, round_)
        assert_native(compiler.program(round_).circuit(), target)

    @pytest.mark.parametrize(
        "target",
        [
            lambda: device(CouplingMap.from_line(8, bidirectional=False), "cx"),  # one qubit to spare
            lambda: device(CouplingMap.from_full(12)),
            lambda: load_fake("fake_cairo").target,  # some couplers have CX, and others ECR
            lambda: AerSimulator().target,  # no couplers and no calibration
        ],
    )
    def test_unusual_devices(self, target):
        compiler, round_ = tree_compiler(7, 2, target()), Round(tree_policy(7, 1), 2, PLAIN)
        assert_exact(compiler, round_)
        assert_native(compiler.program(round_).circuit(), compiler.target)

    @pytest.mark.parametrize("error", [1.0, 0.1])
    def test_dead_and_poor_couplers_are_avoided(self, error):
        target, round_ = device(CouplingMap.from_grid(6, 6)), Round(tree_policy(5, 1), 1, PLAIN)

        def couplers():
            gates = placed_gates(tree_compiler(5, 2, target).program(round_).circuit())
            return {pair for name, on, *_ in gates if name == "cz" for pair in (on, on[::-1])}

        spoilt = couplers()
        for pair in spoilt:
            target["cz"][pair].error = error
        assert couplers().isdisjoint(spoilt)

    def test_one_iteration_repeats_and_the_oracle_serves_every_policy(self):
        compiler = tree_compiler(6, 2, load_fake("fake_boston").target)
        one, many = (compiler.program(Round(tree_policy(6, 1), k, PLAIN)) for k in (1, 1000))
        assert {id(block) for step in many.steps for block in step} == set(map(id, one.steps[0]))
        assert compiler.program(Round(tree_policy(6, 2), 1, PLAIN)).steps[0].oracle is one.steps[0].oracle

    def test_a_circuit_does_not_depend_on_what_was_compiled_before(self):
        used = DeviceCompiler(grid("SFF FFG", 3).unroll(), "epochs", load_fake("fake_boston").target)
        rng = np.random.default_rng(0)
        rounds = [Round(random_policy(rng, 4, 3, width), 1, PLAIN) for width in (1, 3, 2)]
        last = [used.program(round_) for round_ in rounds][-1]
        new = pickle.loads(pickle.dumps(used))
        assert placed_gates(new.program(rounds[-1]).circuit()) == placed_gates(last.circuit())

    def test_the_two_epochs_stay_apart(self):
        compiler = DeviceCompiler(grid("SFF FFG", 3).unroll(), "epochs", load_fake("fake_boston").target)
        oracle = compiler.program(Round(random_policy(np.random.default_rng(0), 4, 3), 1, PLAIN)).steps[0].oracle
        names = [item.name for item in oracle.data if len(item.qubits) > 1]
        assert names.count("barrier") == 1
        assert 0.3 < names.index("barrier") / len(names) < 0.7

    def test_too_wide_names_what_fits(self):
        target, policy = device(CouplingMap.from_grid(4, 5)), random_policy(np.random.default_rng(0), 4, 5, 1)
        with pytest.raises(InputError, match=r"needs 2\d qubits \(10 for the actions\), and the device has 20") as info:
            DeviceCompiler(grid("SFF FFG", 5).unroll(), "epochs", target).program(Round(policy, 1, PLAIN))
        assert 'oracle = "compact" (' in str(info.value)
        assert_exact(DeviceCompiler(grid("SFF FFG", 5).unroll(), "compact", target), Round(policy, 1, PLAIN))
        longest = int(str(info.value).split("Use length = ")[1][0])
        compiler = DeviceCompiler(grid("SFF FFG", 5).unroll(), "epochs", target)
        compiler.program(Round(random_policy(np.random.default_rng(0), 4, longest, 1), 1, PLAIN))
        with pytest.raises(InputError, match="too wide"):
            compiler.program(Round(random_policy(np.random.default_rng(0), 4, longest + 1, 1), 1, PLAIN))

    def test_qubits_behind_a_dead_coupler_do_not_count(self):
        target = device(CouplingMap.from_line(9, bidirectional=False))
        target["cz"][5, 6].error = 1.0
        with pytest.raises(InputError, match=r"needs 7 qubits .* has 9, of which 6 are joined .* allow 5 steps"):
            tree_compiler(6, 2, target).program(Round(tree_policy(6), 1, PLAIN))
