"""The policy of an agent with a given rewarded history."""

from collections.abc import Iterable, Sequence

import numpy as np

from qrl_qiskit.agents.maps import OFF, Epochs
from qrl_qiskit.config.experiment import ConfigLike, as_config
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.policy import Policy
from qrl_qiskit.experiments.task import Task

History = Iterable[Sequence[int]]


def learned_policy(config: ConfigLike, rewarded: History = ()) -> Policy:
    """The policy after learning from these action sequences in order. Each may end at its rewarded step."""
    return policy_after(Task(as_config(config)), rewarded)


def policy_after(task: Task, rewarded: History) -> Policy:
    maps, learner = task.maps(1), task.learner(1)
    for actions in rewarded:
        if np.ndim(actions) != 1 or np.asarray(actions).dtype.kind not in "iu":
            raise InputError(f"rewarded holds {actions!r}: give a list of action sequences, such as [[0, 1, 1]]")
        epoch = _rewarded_epoch(task.environment, list(actions))
        maps.extend(epoch)
        learner.update(maps, epoch)
    edges = maps.of(0)
    return Policy(task.config, edges["successor"], edges["probability"], maps.percepts()[0, : len(edges)])


def _rewarded_epoch(environment: Environment, actions: list[int]) -> Epochs:
    name = f"the rewarded sequence {','.join(map(str, actions))}"
    if len(actions) > environment.length:
        raise InputError(f"{name} has {len(actions)} actions, and an epoch has {environment.length}")
    if not all(0 <= action < environment.actions for action in actions):
        raise InputError(f"{name} is not allowed: the actions are 0 to {environment.actions - 1}")
    state, percepts = environment.start, []
    for size, action in enumerate(actions, 1):
        reward, state = environment.rewards[state, action], environment.transitions[state, action]
        percepts.append(environment.percepts[state])
        if reward > 0:
            zero, steps = np.zeros(1, np.int64), (np.array(actions[:size], np.int64), np.array(percepts))
            return Epochs(
                zero, zero, zero + size, np.array([reward]), *steps, np.full(size, np.nan), np.full(size, OFF)
            )
    raise InputError(f"{name} wins nothing in this environment")
