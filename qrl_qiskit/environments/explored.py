"""An environment given as a step function, explored into tables."""

import math
from collections.abc import Hashable
from numbers import Integral, Real
from typing import Protocol

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.errors import InputError


class OwnEnvironment(Protocol):
    """Built as `Class(**options)`. It may also have `percept(state)`; by default the percept is the state."""

    actions: int
    start: Hashable

    def step(self, state: Hashable, action: int) -> tuple[Hashable, float]:
        """The next state and the reward. The same arguments must always give the same answer."""


def explored(model: OwnEnvironment, length: int, alpha_o: int = 2) -> Environment:
    """A breadth-first search from the start.

    It goes past `length` only to find the shortest length that wins, or while the states are few, so that a
    closed world is known whole. A state that it leaves unexplored is a hole.
    """
    name = type(model).__name__
    if not isinstance(getattr(model, "actions", None), Integral) or model.actions < 1 or not hasattr(model, "start"):
        raise InputError(f"{name} needs `actions`, a whole number from 1, and `start`, its first state")
    limits.check("the number of actions", model.actions, limits.ACTIONS)
    states, depths, index = [_checked_state(model.start, f"{name}.start")], [0], {model.start: 0}
    transitions, rewards, expanded, won = [], [], {0}, False
    queue = [0]
    for number in queue:
        if depths[number] >= length and ((won and len(states) > limits.CLOSED_WORLD) or depths[number] > limits.LENGTH):
            break
        limits.check_size(len(states), model.actions, length)
        for action in range(model.actions):
            after, reward = _step(model, states[number], action)
            if after not in index:
                index[after] = len(states)
                states.append(after)
                depths.append(0)
            if reward == 0 and index[after] not in expanded:
                expanded.add(index[after])
                depths[index[after]] = depths[number] + 1
                queue.append(index[after])
            transitions.append((number, action, index[after]))
            rewards.append(reward)
            won |= reward > 0
    moves = np.arange(len(states))[:, None].repeat(model.actions, 1)
    pay = np.zeros(moves.shape)
    source, action, target = np.array(transitions).T
    moves[source, action], pay[source, action] = target, rewards
    seen: dict[Hashable, int] = {}
    sensed = (
        _checked_state(getattr(model, "percept", lambda same: same)(state), f"{name}.percept") for state in states
    )
    percepts = [seen.setdefault(percept, len(seen)) for percept in sensed]
    return Environment(moves, pay, np.array(percepts), 0, length, alpha_o)


def _checked_state(state: Hashable, origin: str) -> Hashable:
    try:
        hash(state)
    except TypeError:
        raise InputError(f"{origin} gave {state!r}: use a number, a string or a tuple") from None
    return state


def _step(model: OwnEnvironment, state: Hashable, action: int) -> tuple[Hashable, float]:
    call, answer = f"{type(model).__name__}.step({state!r}, {action})", model.step(state, action)
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise InputError(f"{call} returned {answer!r}: it must give (next state, reward)")
    after, reward = _checked_state(answer[0], call), answer[1]
    if not isinstance(reward, Real | np.bool_) or not 0 <= reward < math.inf:
        raise InputError(f"{call} gave the reward {reward!r}: use a finite number, 0 or more")
    if model.step(state, action) != answer:
        raise InputError(f"{call} gave two different answers: the environment must be deterministic")
    return after, float(reward)
