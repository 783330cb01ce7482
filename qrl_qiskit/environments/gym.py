"""A deterministic Gymnasium environment with discrete actions and observations, as tables."""

import inspect
import warnings
from collections.abc import Hashable, Iterator
from contextlib import closing
from typing import Any, NamedTuple, NoReturn

import numpy as np

from qrl_qiskit.environments.environment import Environment, Tables
from qrl_qiskit.environments.explored import explored
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.errors import InputError

try:
    import gymnasium
    from gymnasium import spaces, wrappers
    from gymnasium.envs.toy_text import FrozenLakeEnv
except ImportError:
    raise InputError("environment.kind = \"gymnasium\" needs Gymnasium: pip install 'qrl-qiskit[gymnasium]'") from None

TRIALS = 200  # resets that must agree on the start, and episodes that must agree with the tables
RANDOM_OPTIONS = ("is_slippery", "is_rainy", "fickle_passenger")


class Move(NamedTuple):
    observation: Hashable
    reward: float
    ended: bool


State = tuple[Hashable, bool]  # the observation, and whether the episode has ended


def from_gymnasium(
    id: str,
    options: dict[str, Any],
    length: int,
    goal: list[int] | None = None,
    reset_seed: int | None = None,
    alpha_o: int = 2,
) -> Environment:
    """With a `goal`, reaching one of those observations pays 1 and nothing else pays. Any other ending is a hole."""
    with closing(_make(id, options)) as env, closing(_make(id, options)) as twin:
        model = Gymnasium(id, env, goal, reset_seed)
        try:
            environment = explored(model, length, alpha_o)
        except InputError:
            model.check_against(twin, length, None)  # chance may be why it seems to have no goal
            raise
        model.check_against(twin, length, environment.tables)
    if type(env) is not FrozenLakeEnv or goal or "reward_schedule" in options:
        return environment
    # To FrozenLake every other letter is floor, and `reset_seed` has chosen one of its starts.
    letters = np.asarray(env.desc).astype(str)
    cells = np.where(np.isin(letters, ["G", "H"]), letters, "F")
    cells.flat[model.first] = "S"
    return grid(" ".join(map("".join, cells)), length, alpha_o=alpha_o)


def _make(id: str, options: dict[str, Any]) -> gymnasium.Env:
    """With no rendering and no time limit: `length` is the limit."""
    arguments = {key: value for key, value in options.items() if key != "render_mode"}
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(id, **arguments | {"disable_env_checker": True})
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"environment.id = {id!r} cannot be made: {error}") from None
    except Exception as error:  # a constructor may raise anything
        raise InputError(f"environment.options = {options} is not allowed: {id} raised {error!r}") from None
    while isinstance(env, wrappers.TimeLimit | wrappers.OrderEnforcing):
        env = env.env
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(
            f"{id} has the actions {env.action_space}, and they must be Discrete: "
            "register it with a wrapper that numbers them, such as gymnasium.wrappers.DiscretizeAction"
        )
    space = env.observation_space
    if not space.is_np_flattenable or np.dtype(spaces.flatten_space(space).dtype).kind not in "iub":
        raise InputError(
            f"{id} has continuous observations, {space}, and a percept register needs discrete ones. No option "
            "changes that: register it with a wrapper whose discrete observation is the whole state"
        )
    return env


class Gymnasium:
    """The step function that `explored` takes. A move is read from `P`, or else played after a replay of the way."""

    def __init__(self, id: str, env: gymnasium.Env, goal: list[int] | None, reset_seed: int | None) -> None:
        self._id, self._env, self._goal, self._reset_seed = id, env, goal, reset_seed
        space: Any = env.action_space
        self.actions, self._first_action = int(space.n), int(space.start)
        self._numbered = isinstance(env.observation_space, spaces.Discrete)
        self._table = getattr(env, "P", None) if self._numbered else None
        if goal is not None and not (goal and self._numbered and all(map(env.observation_space.contains, goal))):
            raise InputError(
                f"environment.goal = {goal} is not allowed: it lists observations of a Discrete space, "
                f"and {id} has {env.observation_space}"
            )
        starts = {self._reset(env, trial) for trial in range(TRIALS)}
        if len(starts) > 1 and reset_seed is None:
            raise InputError(f"{id} starts in a random state: fix one with environment.reset_seed, such as 0")
        if len(starts) > 1:
            self._refuse_as_random("its start varies even with reset_seed")
        self.first: Any = starts.pop()
        self.start: Hashable = (self.first, False)
        self._ways: dict[Hashable, tuple[int, ...]] = {self.first: ()}
        self._moves: dict[tuple[Hashable, int], Move] = {}

    def percept(self, state: State) -> Hashable:
        return state[0]

    def step(self, state: Any, action: int) -> tuple[State, float]:
        observation, ended = state
        if ended:
            return state, 0.0
        move = self._move(observation, action)
        if self._pay(move) < 0:
            raise InputError(
                f"{self._id} pays {move.reward:g}, and here only a win pays: "
                f"name the winning observations with environment.goal{self._likely_goal()}"
            )
        return (move.observation, move.ended), self._pay(move)

    def check_against(self, env: gymnasium.Env, length: int, world: Tables | None) -> None:
        """Plays real episodes, since `P` can leave things out. With a `world`, many of them head for the goal."""
        rng = np.random.default_rng(0)
        for trial in range(TRIALS):
            observation, state = self._reset(env, trial), 0
            if observation != self.first:
                self._refuse_as_random("two copies of it start differently")
            for left in reversed(range(length)):
                action = int(rng.integers(self.actions))
                if world is not None:
                    if rng.random() > trial / TRIALS:
                        onward = np.where(world.rewards[state] > 0, 0, world.distance[world.transitions[state]])
                        action = int(onward.argmin())
                    state = world.transitions[state, action]
                expected, move = self._move(observation, action), self._play(env, action)
                if move[:2] != expected[:2] or (left and move.ended != expected.ended):
                    self._refuse_as_random(self._two_outcomes(observation, action, expected, move))
                if move.ended or self._pay(move) > 0:
                    break
                observation = move.observation

    def _pay(self, move: Move) -> float:
        return float(move.observation in self._goal) if self._goal else move.reward

    def _move(self, observation: Hashable, action: int) -> Move:
        if (observation, action) not in self._moves:
            move, *others = dict.fromkeys(self._outcomes(observation, action))
            if others:
                self._refuse_as_random(self._two_outcomes(observation, action, move, others[0]))
            if self._table is None and not move.ended and self._pay(move) <= 0:
                self._ways.setdefault(move.observation, (*self._ways[observation], action))
            self._moves[observation, action] = move
        return self._moves[observation, action]

    def _outcomes(self, observation: Hashable, action: int) -> Iterator[Move]:
        if self._table is None:
            self._reset(self._env, len(self._moves))
            yield [self._play(self._env, step) for step in (*self._ways[observation], action)][-1]
        else:
            for chance, after, reward, ended in self._table[observation][action + self._first_action]:
                if chance > 0:
                    yield Move(int(after), float(reward), bool(ended))

    def _reset(self, env: gymnasium.Env, trial: int) -> Hashable:
        """`reset_seed` fixes the start alone: it must not hide chance in the moves."""
        observation, _ = env.reset(seed=trial if self._reset_seed is None else self._reset_seed)
        env.unwrapped.np_random = np.random.default_rng(trial)
        return self._key(observation)

    def _play(self, env: gymnasium.Env, action: int) -> Move:
        observation, reward, terminated, truncated, _ = env.step(action + self._first_action)
        return Move(self._key(observation), float(reward), bool(terminated or truncated))

    def _key(self, observation: Any) -> Hashable:
        if self._numbered:
            return int(observation)
        return np.asarray(spaces.flatten(self._env.observation_space, observation)).tobytes()

    def _likely_goal(self) -> str:
        """The best-paid endings in `P`."""
        rows = self._table.values() if isinstance(self._table, dict) else ()
        endings = {(pay, int(to)) for row in rows for a in row for _, to, pay, ended in row[a] if ended}
        best = sorted(to for pay, to in endings if pay == max(endings)[0])
        return f", such as goal = {best}" * bool(best)

    def _two_outcomes(self, observation: Hashable, action: int, *moves: Move) -> str:
        if not self._numbered:
            return f"action {action} has two outcomes after the same observation"
        outcomes = (f"{move.observation} (reward {move.reward:g}{', the end' * move.ended})" for move in moves)
        return f"action {action} leads from observation {observation} to {' or to '.join(outcomes)}"

    def _refuse_as_random(self, evidence: str) -> NoReturn:
        env = self._env.unwrapped
        values = {name: option.default for name, option in inspect.signature(type(env)).parameters.items()}
        values |= env.spec.kwargs if env.spec else {}
        if switches := [name for name in RANDOM_OPTIONS if values.get(name)]:
            fix = " and ".join(f"{name} = false" for name in switches)
            quoted = ", with no quotes" * any(isinstance(values[name], str) for name in switches)
            raise InputError(f"{self._id} is not deterministic: {evidence}. Add {fix} to environment.options{quoted}")
        raise InputError(
            f"{self._id} is not deterministic, or its observation is not its whole state: {evidence}. Turn its chance "
            "off in environment.options, keep length within its own time limit, or write it as a class with `percept`"
        )
