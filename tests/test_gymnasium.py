import itertools
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from hypothesis import given, settings
from hypothesis import strategies as st

import qrl_qiskit
from qrl_qiskit.environments.grid import Grid
from qrl_qiskit.environments.gym import from_gymnasium
from qrl_qiskit.errors import InputError

FIRM = {"is_slippery": False}


class Corridor(gymnasium.Env):
    """Has no P. Actions are −1, 0 and 1; cell 3 pays 2, and cell −2 is a pit."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, slip=0.0, pair=False, needs_key=False, limit=None):
        self.slip, self.pair, self.needs_key, self.limit = slip, pair, needs_key, limit
        cell = spaces.Discrete(6, start=-2)
        self.observation_space = spaces.Tuple([cell, spaces.Discrete(2)]) if pair else cell

    def observe(self):
        return (self.cell, int(self.key)) if self.pair else self.cell

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.key, self.time = 0, not self.needs_key, 0
        return self.observe(), {}

    def step(self, action):
        if self.np_random.random() >= self.slip and (self.key or self.cell + action < 3):
            self.cell += action
        self.key |= self.cell == -1
        self.time += 1
        return self.observe(), 2.0 * (self.cell == 3), self.cell in (-2, 3), self.time == self.limit, {}


def mirrored_lake():
    lake = FrozenLakeEnv(desc=["SFG"], is_slippery=False)
    return gymnasium.wrappers.TransformAction(lake, lambda action: (action + 2) % 4, lake.action_space)


@pytest.fixture(scope="module", autouse=True)
def registered():
    gymnasium.register("Corridor-v0", Corridor)
    gymnasium.register("MirroredLake-v0", mirrored_lake)
    yield
    del gymnasium.registry["Corridor-v0"], gymnasium.registry["MirroredLake-v0"]


def count_winners(environment):
    epoch, ways, total = environment.unroll(), np.ones(1), 0
    for t, (successors, rewards) in enumerate(zip(epoch.successors, epoch.weights, strict=True)):
        total += (ways @ (rewards > 0)).sum() * environment.actions ** (environment.length - t - 1)
        ways = np.bincount(successors.ravel(), ways.repeat(environment.actions))
    return total


def assert_plays_like_gymnasium(id, options, length, goal=None, reset_seed=None):
    environment, env = from_gymnasium(id, options, length, goal, reset_seed), gymnasium.make(id, **options)
    percepts = set()
    for actions in itertools.product(range(environment.actions), repeat=length):
        env.reset(seed=reset_seed)
        state = environment.start
        for action in actions:
            observation, reward, terminated, truncated, _ = env.step(action + env.action_space.start)
            assert environment.rewards[state, action] == (observation in goal if goal else reward)
            won, state = environment.rewards[state, action] > 0, environment.transitions[state, action]
            percepts.add((observation, environment.percepts[state]))
            if won or terminated or truncated:
                assert won or truncated or environment.tables.holes[state]
                break
    assert len(percepts) == len(dict(percepts)) == len({percept for _, percept in percepts})
    return environment


@pytest.mark.parametrize(
    ("id", "options", "length", "winners"),
    [("FrozenLake-v1", {}, 6, 3), ("FrozenLake-v1", {"map_name": "8x8"}, 14, 107), ("FrozenLake8x8-v1", {}, 14, 107)],
)
def test_frozen_lake_has_the_known_number_of_winners(id, options, length, winners):
    environment = from_gymnasium(id, options | FIRM, length)
    assert isinstance(environment, Grid)
    assert count_winners(environment) == winners


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.booleans())
def test_custom_lakes_play_like_gymnasium(seed, own_rewards):
    options = (
        FIRM | {"desc": generate_random_map(3, 0.7, seed)} | ({"reward_schedule": [5, 0, 0]} if own_rewards else {})
    )
    assert_plays_like_gymnasium("FrozenLake-v1", options, 4)


@pytest.mark.parametrize(
    "arguments",
    [
        ("FrozenLake-v1", FIRM | {"desc": ["S#G", "FHF"]}, 3),  # to Gymnasium, # is floor
        ("FrozenLake-v1", {"desc": ["SFG"], "success_rate": 1.0}, 3),
        ("FrozenLake-v1", FIRM | {"desc": ["SFGS"]}, 3, None, 0),
        ("FrozenLake-v1", FIRM | {"desc": ["SFGS"]}, 3, None, 2),
        ("FrozenLake-v1", FIRM, 4, [2, 8]),
        ("CliffWalking-v1", {}, 4, [26]),
        ("Corridor-v0", {}, 5),
        ("Corridor-v0", {}, 4, [2]),
        ("Corridor-v0", {"limit": 5}, 5),
        ("Corridor-v0", {"pair": True, "needs_key": True}, 6),
        ("MirroredLake-v0", {}, 3),  # its P is that of the lake inside
    ],
)
def test_every_sequence_plays_like_gymnasium(arguments):
    assert_plays_like_gymnasium(*arguments)


def test_cliff_walking_has_one_shortest_way():
    assert count_winners(from_gymnasium("CliffWalking-v1", {}, 13, [47])) == 1


def test_the_shortest_way_in_taxi_delivers_the_passenger():
    world = from_gymnasium("Taxi-v4", {}, 20, [0, 85, 410, 475], 3).tables
    env, state = gymnasium.make("Taxi-v4"), world.start
    env.reset(seed=3)
    for _ in range(world.distance[state] - 1):
        action = world.distance[world.transitions[state]].argmin()
        assert env.step(action)[1:3] == (-1, False)
        state = world.transitions[state, action]
    assert env.step(world.rewards[state].argmax())[1:3] == (20, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("FrozenLake-v1", {}, 6), "not deterministic.*is_slippery = false"),
        (("FrozenLake-v1", {}, 6, None, 1), "not deterministic.*is_slippery = false"),
        (("CliffWalkingSlippery-v1", {}, 13, [47]), "is_slippery = false"),
        (("Taxi-v4", {"is_rainy": True}, 20, [0, 85, 410, 475], 0), "is_rainy = false"),
        (("Taxi-v4", {"fickle_passenger": True, "fickle_probability": 1}, 20, [0, 85, 410, 475], 0), "fickle_pa"),
        (("Corridor-v0", {"slip": 0.02}, 5, None, 0), "not deterministic"),
        (("Corridor-v0", {"slip": 0.9}, 5), "not deterministic"),
        (("Corridor-v0", {"needs_key": True}, 6), "not its whole state"),
        (("Corridor-v0", {"limit": 4}, 6), "its own time limit"),
        (("Blackjack-v1", {}, 3, None, 0), "not deterministic"),
        (("CartPole-v1", {}, 5), "continuous observations"),
        (("Pendulum-v1", {}, 5), "must be Discrete"),
        (("CliffWalking-v1", {}, 13), r"pays -1.*goal = \[47\]"),
        (("Taxi-v4", {}, 20), "reset_seed"),
        (("Taxi-v4", {}, 20, None, 0), r"goal = \[0, 85, 410, 475\]"),
        (("CliffWalking-v1", {}, 13, [48]), r"goal = \[48\].*Discrete\(48\)"),
        (("CliffWalking-v1", {}, 13, []), r"goal = \[\]"),
        (("CliffWalking-v1", {}, 12, [47]), "the shortest length that can is 13"),
        (("FrozenLake-v1", FIRM, 6, None, None, 1), "alpha_o = 2"),
        (("FrozenLak-v1", {}, 6), "Did you mean: `FrozenLake`"),
        (("FrozenLake-v0", {}, 6), "FrozenLake-v1"),
        (("no_such_module:Lake-v0", {}, 6), "environment.id.*no_such_module"),
        (("FrozenLake-v1", {"slippery": False}, 6), "environment.options.*slippery"),
        (("FrozenLake-v1", {"map_name": "5x5"}, 6), "environment.options.*5x5"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_refusals_give_the_reason_and_the_fix(arguments, message):
    with pytest.raises(InputError, match=message):
        from_gymnasium(*arguments)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "qrl_qiskit.environments.gym")
    with pytest.raises(InputError, match=r"qrl-qiskit\[gymnasium\]"):
        qrl_qiskit.run(qrl_qiskit.example("gymnasium"))


def test_a_classical_agent_needs_one_over_q_epochs_on_the_lake():
    changes = {"environment.options.map_name": "4x4", "environment.length": 6, "agents": 1000, "stop.rewards": 1}
    arms = qrl_qiskit.run(qrl_qiskit.Config.load(qrl_qiskit.example("gymnasium"), changes)).summary["arms"]
    epochs = arms["classical"]["epochs"]
    assert epochs["mean"] == pytest.approx(4096 / 3, abs=4 * epochs["sem"])
    assert arms["hybrid"]["epochs"]["mean"] < epochs["mean"] / 5
