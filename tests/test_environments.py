import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import all_sequences, distribution, random_environment, random_policy, winners

from qrl_qiskit import InputError
from qrl_qiskit.environments.explored import explored
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.tree import tree


def test_the_tree_pays_by_the_decisions_before_the_first_mistake():
    epoch = tree(6, 3, "010111").unroll()
    sequences = all_sequences(epoch)
    correct = (sequences == [0, 1, 0, 1, 1, 1]).cumprod(1).sum(1)
    assert np.array_equal(epoch.weights_along(sequences).sum(1), np.floor(2.0 ** (3 + correct - 6)))
    assert not epoch.percepts_depend_on_actions


def test_frozen_lake_has_three_winners_of_length_six():
    assert winners(grid("SFFF FHFH FFFH HFFG", 6).unroll()).sum() == 3


def test_walls_doors_holes_and_blocked_cells():
    moves = grid("S.# H.G", 4, walls=[[[0, 0], [1, 0]]], doors=[[[0, 1], [1, 1]]]).transitions
    assert moves[0].tolist() == [0, 0, 1, 0]  # the wall
    assert moves[1].tolist() == [0, 4, 1, 1]  # through the door, and not into the blocked cell
    assert moves[4].tolist() == [3, 4, 5, 4]  # not back through the door
    assert moves[3].tolist() == [3, 3, 3, 3]  # the hole


@given(st.integers(0, 2**32))
def test_the_unrolled_epoch_pays_the_first_reward_alone(seed):
    environment = random_environment(np.random.default_rng(seed), 6)
    epoch = environment.unroll()
    sequences = all_sequences(epoch)
    sequences = sequences[(sequences < environment.actions).all(1)]
    for actions, paid in zip(sequences, epoch.weights_along(sequences), strict=True):
        state, expected = environment.start, np.zeros(environment.length)
        for t, action in enumerate(actions):
            expected[t] = 0 if expected.any() else environment.rewards[state, action]
            state = environment.transitions[state, action]
        assert np.array_equal(paid, expected)
    assert environment.shortest == 1 + np.flatnonzero(epoch.weights_along(sequences).any(0))[0]


@given(st.integers(0, 2**32))
def test_merging_keeps_a_policy(seed):
    policy = random_policy(np.random.default_rng(seed), 3, 4)
    assert np.array_equal(distribution(policy.merged()), distribution(policy))


class Line:
    """Endless to the left."""

    actions, start = 2, 0

    def step(self, state, action):
        return state + 2 * action - 1, int(state == 3 and action == 1)


def test_a_step_function_is_explored_into_tables():
    assert winners(explored(Line(), 6).unroll()).sum() == 4 + 4  # four steps right, or six with one to the left
    with pytest.raises(InputError, match="the shortest length that can is 4"):
        explored(Line(), 3)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, action: ([state], 0), "use a number, a string or a tuple"),
        (lambda state, action: (state, -1), "0 or more"),
        (lambda state, action: state, r"\(next state, reward\)"),
        (lambda state, action, counter=iter(range(99)): (next(counter), 0), "must be deterministic"),  # noqa: B008
    ],
)
def test_a_wrong_step_function_is_refused(step, message):
    model = Line()
    model.step = step
    with pytest.raises(InputError, match=message):
        explored(model, 3)
