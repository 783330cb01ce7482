import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import all_sequences, distribution, random_environment
from twin import GRID, Twin, actions_of, config_of, logged, table_of

from qrl_qiskit import InputError, learned_policy

LEARNERS = [
    {},
    {"rule": "linear", "reward_scale": 2},
    {"beta": 0.7, "glow": 0.3, "forgetting": 0.1},
    {"forgetting": 0.2, "learn_from": "all"},
    {"kind": "q-learning"},
    {"kind": "q-learning", "rule": "softmax", "beta": 1, "learn_from": "all"},
    {"kind": "sarsa", "epsilon": 0.3, "learning_rate": 0.25, "learn_from": "all"},
]


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), memory=st.sampled_from(["percept", "prefix"]))
def test_the_twin_learns_the_same_policy_from_the_logged_epochs(learner, seed, memory):
    environment = random_environment(np.random.default_rng(seed), 6)
    results = logged(table_of(environment), learner=learner | {"memory": memory}, agents=3, arms=["hybrid"], seed=seed)
    epoch, twin = environment.unroll(), Twin(environment, results.configs[0].learner)
    rewards = epoch.weights_along(all_sequences(epoch)).sum(1)
    for round_ in results.rounds.query("agent == 2").itertuples():
        if round_.reward:
            assert round_.q == pytest.approx(twin.distribution() @ (rewards > 0))
        if round_.reward or learner.get("learn_from"):
            twin.learn(actions_of(round_.actions))
    np.testing.assert_allclose(distribution(results.policy("hybrid", 2).automaton), twin.distribution(), atol=1e-12)
    final = [distribution(results.policy("hybrid", agent).automaton) @ rewards for agent in range(3)]
    assert results.summary["arms"]["hybrid"]["final_reward"]["mean"] == pytest.approx(np.mean(final))


def test_one_reward_gives_equation_d1():
    policy = learned_policy(config_of(learner={"beta": 0.1}), [[0, 1, 0, 1, 1, 1]]).automaton
    chances = policy.weights_along(np.array([[0, 1, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]]))
    likely = 0.5 + 0.5 * np.tanh(0.1 * 4)
    np.testing.assert_allclose(chances, [[likely] * 6, [likely, 1 - likely, 0.5, 0.5, 0.5, 0.5]])


def test_a_learned_policy_names_the_percept_of_each_node():
    policy = learned_policy(config_of({"kind": "grid", "map": "S.. ..G", "length": 3}), [[1, 2, 2]])
    assert policy.percepts.tolist() == [0, 3, 4]
    assert policy.probabilities.argmax(1).tolist() == [1, 2, 2]


def test_an_unlikely_action_keeps_its_tiny_probability():
    policy = learned_policy(config_of(learner={"beta": 6}), [[0, 1, 0, 1, 1, 1]]).automaton
    assert policy.weights[0][0, 1] == pytest.approx(np.exp(-48), rel=1e-9)


def test_actions_after_the_reward_are_not_reinforced():
    assert (
        learned_policy(config_of(GRID), [[2, 2, 1, 0, 3]]).automaton
        == learned_policy(config_of(GRID), [[2, 2, 1]]).automaton
    )


@pytest.mark.parametrize(
    ("actions", "message"), [([2, 2], "wins nothing"), ([2, 2, 4], "actions are 0 to 3"), ([2] * 6, "an epoch has 5")]
)
def test_a_bad_history_is_refused(actions, message):
    with pytest.raises(InputError, match=message):
        learned_policy(config_of(GRID), [actions])


def test_results_say_when_the_theorems_do_not_apply():
    assert "theorems do not apply" in str(logged(learner={"learn_from": "all"}, agents=2))
    assert "theorems do not apply" not in str(logged(agents=2))
