import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from scipy.stats import binom
from strategies import all_sequences, distribution, ideal_outcomes, random_environment, winners
from twin import GRID, config_of, logged, table_of

from qrl_qiskit import CompiledRound, Config, run
from qrl_qiskit.agents.maps import planned_policy
from qrl_qiskit.backends.exact import ExactBackend, class_probabilities
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.rounds import Requests, Round, RoundForm
from qrl_qiskit.theory import fixed_point_iterations

SHOTS = 20_000


def trained(environment, seed):
    task = Task(Config.from_dict(config_of(table_of(environment), stop={"rewards": 2}, learner={"beta": 0.2})))
    population = task.population("classical", np.array([seed], np.uint64), None)
    population.train(lambda stopped: None)
    edges = population.maps.of(0)
    return task, population.maps, planned_policy(edges["successor"], edges["probability"], environment.length)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 7), st.booleans(), st.sampled_from([0.0, 0.9]))
def test_samples_follow_the_multiplied_out_state(seed, k, alternating, success):
    rng = np.random.default_rng(seed)
    environment = random_environment(rng, 6)
    task, maps, policy = trained(environment, seed)
    form = RoundForm(2, alternating * int(rng.integers(1, environment.length + 1)), success)
    rows, zeros = np.arange(SHOTS), np.zeros(SHOTS, np.int64)
    seeds = rng.integers(0, 2**64, SHOTS, np.uint64)
    requests = Requests(zeros, rows, rows + 1, seeds, zeros + environment.length, zeros.astype(np.int8), zeros + k)
    sequences = np.empty((SHOTS, environment.length), np.int16)
    ExactBackend(task.evaluator, form, detailed=True).sample(requests, maps, sequences)
    expected = ideal_outcomes(Round(policy, k, form), environment.unroll()).clip(0, 1)
    counts = np.bincount(sequences @ 2 ** (policy.bits * np.arange(environment.length)), minlength=len(expected))
    assert np.minimum(binom.cdf(counts, SHOTS, expected), binom.sf(counts - 1, SHOTS, expected)).min() > 1e-7

    early, won = (winners(environment.unroll(), length) for length in (form.short_length, None))
    chances = class_probabilities(distribution(policy) @ early, min(distribution(policy) @ won, 1.0), k, form)
    assert chances == pytest.approx((expected @ early, expected @ won), abs=1e-6)


@pytest.mark.parametrize("q_min", [0.3, 0.01, 1e-4])
def test_the_fixed_point_search_is_the_shortest_that_never_overshoots(q_min):
    k, form = int(fixed_point_iterations(q_min, 0.9)), RoundForm(2, 0, 0.9)
    assert min(class_probabilities(0.0, q, k, form)[1] for q in np.geomspace(q_min, 1, 200)) >= 0.9 - 1e-9
    assert class_probabilities(0.0, q_min, k - 1, form)[1] < 0.9


@pytest.mark.parametrize("oracle", ["compact", "epochs"])
@pytest.mark.parametrize(
    "search",
    [
        {"schedule": "fixed", "k": 3, "lengths": "alternating"},
        {"schedule": "fixed-point", "k_max": 3},
        {"schedule": "fixed-point", "k_max": 3, "lengths": "alternating"},
    ],
    ids=str,
)
def test_exact_agrees_with_the_compiled_gates(search, oracle):
    environment = {"kind": "table", "transitions": [[0, 1], [2, 0], [0, 2]], "length": 4}
    environment["rewards"] = [[0, 0], [0, 0], [0, 1]]
    compiled = CompiledRound(config_of(environment, search=search, compiler={"oracle": oracle}), k=3)
    state = Statevector(compiled.circuit().remove_final_measurements(inplace=False))
    epoch = compiled.task.environment.unroll()
    success = state.probabilities(list(range(4))) @ winners(epoch)
    assert len(all_sequences(epoch)) == 16
    assert class_probabilities(2 / 16, 3 / 16, 3, compiled.round.form)[1] == pytest.approx(success)


@pytest.mark.parametrize(
    "search", [{"schedule": "fixed-point", "k_max": 2}, {"schedule": "bbht", "lengths": "alternating"}]
)
def test_populations_on_gates_win_as_often_as_the_formula_says(search):
    tables = {"search": search, "agents": 250, "arms": ["hybrid"], "stop": {"rewards": 1}}
    rounds = logged(GRID | {"length": 4}, backend={"kind": "sparse"}, **tables).rounds.query("k > 0")
    spread = np.sqrt((rounds.ideal * (1 - rounds.ideal)).sum())
    assert abs((rounds.reward > 0).sum() - rounds.ideal.sum()) < 4 * spread < 0.3 * rounds.ideal.sum()


def test_long_epochs_need_no_table_of_sequences():
    tree = {"kind": "tree", "layers": 40, "reward_exponent": 5}
    tables = {"search": {"schedule": "known"}, "stop": {"rewards": 1, "epochs": 10**9}}
    arm = run(config_of(tree, agents=2000, arms=["hybrid"], **tables)).summary["arms"]["hybrid"]
    assert arm["epochs"]["mean"] == pytest.approx(0.69 * 2**17.5, rel=0.04)
