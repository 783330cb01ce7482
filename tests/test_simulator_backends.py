import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from scipy.stats import chisquare
from strategies import all_sequences, ideal_outcomes, random_environment, random_policy

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.backends import stepping
from qrl_qiskit.backends.auto import simulator
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.program import Program, Step
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError
from qrl_qiskit.memory import TooLarge
from qrl_qiskit.rounds import Fidelity, Round, RoundForm

PLAIN = RoundForm(1)
KINDS = ["aer", "sparse"]


class Given:
    """A compiler whose rounds are these blocks, whatever the policy."""

    def __init__(self, prepare, oracle=None, measured=None, reflection=None):
        nothing = prepare.copy_empty_like()
        self.prepare, self.step = prepare, Step(oracle or nothing, reflection or nothing)
        self.measured = measured or tuple(range(prepare.num_qubits))

    def program(self, round_):
        return Program(self.prepare, (self.step,) * round_.k, self.measured)


def uniform(actions, length):
    return Automaton((np.zeros((1, actions), np.int64),) * length, (np.full((1, actions), 1 / actions),) * length)


def seeds(count, seed=0):
    return np.random.PCG64(seed).random_raw(count)


def distribution(backend, round_):
    values, cumulative = backend.ideal_outcomes(round_)
    return np.bincount(values, np.diff(cumulative, prepend=0), 2 ** (round_.policy.bits * round_.policy.length))


def small_tree(kind, layers=4, **settings):
    epoch, policy = tree(layers, 1, "011010110"[:layers]).unroll(), random_policy(np.random.default_rng(1), 2, layers)
    backend = simulator(kind, LogicalCompiler(epoch, "compact"), Round(uniform(2, layers), 1, PLAIN), **settings)
    return backend, epoch, policy


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 2**32 - 1))
def test_every_form_of_round_has_its_ideal_distribution(kind, seed):
    rng = np.random.default_rng(seed)
    epoch = random_environment(rng, 4 if kind == "aer" else 8).unroll()
    policy = random_policy(rng, epoch.actions, epoch.length)
    form = [PLAIN, RoundForm(2, short_length=max(1, epoch.length - 1)), RoundForm(2, 0, 0.9)][rng.integers(3)]
    backend = simulator(kind, LogicalCompiler(epoch, ["compact", "epochs"][rng.integers(2)]), Round(policy, 1, form))
    for k in rng.permutation([1, 2, 3, 5]).tolist():  # each may start from what another has left
        round_ = Round(policy, k, form)
        np.testing.assert_allclose(distribution(backend, round_), ideal_outcomes(round_, epoch), atol=1e-8)


def test_frozen_lake_runs_with_its_percept_registers():
    epoch, round_ = grid("SFFF FHFH FFFH HFFG", 6).unroll(), Round(uniform(4, 6), 3, RoundForm(2))
    backend = simulator("auto", LogicalCompiler(epoch, "epochs"), round_)
    won = epoch.weights_along(all_sequences(epoch)).any(1)
    assert backend.name == "sparse"
    assert distribution(backend, round_)[won].sum() == pytest.approx(math.sin(7 * math.asin((3 / 4096) ** 0.5)) ** 2)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gates_decide_the_outcome_and_each_action_is_read_from_its_qubits(kind):
    prepare, oracle = QuantumCircuit(5), QuantumCircuit(5)
    prepare.x([3, 4])
    oracle.cx(4, 0)
    odd, even = (Round(uniform(4, 2), k, PLAIN) for k in (1, 2))
    rows = simulator(kind, Given(prepare, oracle, (1, 3, 0, 2)), odd).measure({odd: seeds(2), even: seeds(1)})
    assert rows[odd].tolist() == [[2, 1], [2, 1]] and rows[even].tolist() == [[2, 0]]


@pytest.mark.parametrize("settings", [{}, {"aer_options": {"method": "matrix_product_state"}}, {"error_rate": 1e-9}])
def test_shots_follow_the_distribution_in_no_order(settings):
    backend, epoch, policy = small_tree("aer", **settings)
    round_ = Round(policy, 2, PLAIN)
    values, expected = backend.measure({round_: seeds(4000)})[round_] @ 2 ** np.arange(4), ideal_outcomes(round_, epoch)
    likely = expected > 2e-3
    observed = np.bincount(values, minlength=16)
    assert chisquare(observed[likely], expected[likely] / expected[likely].sum() * observed[likely].sum()).pvalue > 1e-3
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.06  # Aer's counts are sorted by outcome


def test_without_noise_both_simulators_give_a_seed_the_same_shot():
    shots = []
    for kind in KINDS:
        backend, _, policy = small_tree(kind)
        shots.append(backend.measure({(round_ := Round(policy, 2, PLAIN)): seeds(200)})[round_])
    np.testing.assert_array_equal(*shots)


@pytest.mark.parametrize(
    ("kind", "method"), [("sparse", None), ("aer", None), ("aer", "density_matrix"), ("aer", "matrix_product_state")]
)
@pytest.mark.parametrize("error_rate", [0, 0.01])
def test_a_shot_depends_on_neither_later_seeds_nor_earlier_calls(kind, method, error_rate):
    settings = {"error_rate": error_rate, "aer_options": method and {"method": method}}
    fresh, _, policy = small_tree(kind, **settings)
    used = small_tree(kind, **settings)[0]
    round_ = Round(policy, 2, PLAIN)
    other = used.measure({Round(policy, 3, PLAIN): seeds(5), round_: seeds(60, 1)})[round_]
    shots = fresh.measure({round_: seeds(60)})[round_]
    np.testing.assert_array_equal(used.measure({round_: seeds(60)[:25]})[round_], shots[:25])
    for shift in (0, 1):  # one seed for every call repeats the shots, and neighbouring seeds shift them
        assert (other[shift:] != shots[: 60 - shift]).any() and (shots[shift:] != other[: 60 - shift]).any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_policy_goes_through_each_iteration_once(kind, monkeypatch):
    backend, _, policy = small_tree(kind)
    blocks, advance = [], backend._advance
    monkeypatch.setattr(backend, "_advance", lambda *args: blocks.append(args[3] - args[2]) or advance(*args))
    for k in (2, 1, 6, 4, 6, 7, 3):
        backend.measure({Round(policy, k, PLAIN): seeds(3)})
    assert sum(blocks) == 1 + 2 * 7


def test_caches_are_bounded_and_losing_them_changes_nothing(monkeypatch):
    monkeypatch.setattr(stepping, "CACHE_BYTES", 3000)
    monkeypatch.setattr(stepping, "BLOCKS", 2)
    backend, epoch, _ = small_tree("sparse")
    policies = [random_policy(np.random.default_rng(seed), 2, 4) for seed in range(3)]
    for round_ in (Round(policy, k, PLAIN) for k in (4, 1, 5) for policy in policies):
        np.testing.assert_allclose(distribution(backend, round_), ideal_outcomes(round_, epoch), atol=1e-9)
    assert sum(value.nbytes for cache in (backend._states, backend._outcomes) for value in cache.values()) < 6000


def test_aer_does_not_use_its_own_fusion():
    """From 15 qubits on Aer fuses gates by default, and has got such a run of them wrong (aer #2245)."""
    prepare = QuantumCircuit(15)
    prepare.h(range(15))
    prepare.cx(0, 1)
    prepare.x(1)
    prepare.s(1)
    prepare.x(1)
    prepare.h(range(15))
    round_ = Round(uniform(2, 15), 1, PLAIN)
    backend = simulator("aer", Given(prepare), round_)
    assert not backend._simulator.options.fusion_enable
    np.testing.assert_allclose(distribution(backend, round_), Statevector(prepare).probabilities(), atol=1e-9)


def test_auto_picks_by_size_and_names_its_choice():
    assert [small_tree("auto", layers)[0].name for layers in (3, 9)] == ["aer", "sparse"]
    assert small_tree("auto", 9, aer_options={"precision": "single"})[0].name == "aer"


def test_without_noise_nothing_is_lost():
    backend, _, policy = small_tree("sparse")
    assert backend.fidelity(policy) == Fidelity(1, 1)


def test_aer_takes_its_options():
    backend, epoch, policy = small_tree("aer", aer_options={"precision": "single"})
    round_ = Round(policy, 30, PLAIN)
    assert 1e-10 < abs(distribution(backend, round_) - ideal_outcomes(round_, epoch)).max() < 1e-3


@pytest.mark.skipif("GPU" in AerSimulator().available_devices(), reason="this machine has a GPU")
def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(InputError, match=r"'GPU' is not available.*qiskit-aer-gpu"):
        small_tree("aer", aer_options={"device": "GPU"})


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("aer", {"aer_options": {"presicion": "single"}}, "presicion"),
        ("aer", {"aer_options": {"precision": "triple"}}, "triple"),
        ("aer", {"aer_options": {"configuration": 1}}, "refuses"),
        ("aer", {"aer_options": {"max_parallel_threads": "many"}}, "max_parallel_threads"),
        ("aer", {"aer_options": {"method": "stabilizer"}}, "use one of statevector"),
        ("aer", {"aer_options": {"seed_simulator": 1}}, "cannot set seed_simulator"),
    ],
)
def test_bad_settings_are_refused(kind, settings, message):
    with pytest.raises(InputError, match=message):
        small_tree(kind, **settings)


def test_what_is_too_wide_for_aer_is_refused_with_what_would_work():
    compiler = LogicalCompiler(grid("SFFF FHFH FFFH HFFG", 8).unroll(), "epochs")
    with pytest.raises(TooLarge, match=r'on \d+ qubits needs .*"sparse".*oracle = "compact"'):
        simulator("aer", compiler, Round(uniform(4, 8), 1, PLAIN))


@pytest.mark.parametrize(
    ("kind", "options"), [("aer", {}), ("sparse", {}), ("auto", {}), ("aer", {"method": "matrix_product_state"})]
)
def test_what_no_simulator_holds_is_sent_to_the_exact_backend(kind, options):
    compiler = LogicalCompiler(tree(64, 5, "01" * 32).unroll(), "compact")
    with pytest.raises(InputError, match='kind = "exact"'):
        simulator(kind, compiler, Round(uniform(2, 64), 1, PLAIN), aer_options=options)
