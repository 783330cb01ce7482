"""Refuses a run that could not end well, before its folder is touched."""

import math

import numpy as np

from qrl_qiskit.config.agents import OwnLearnerTable, PsTable, TdTable
from qrl_qiskit.environments.environment import NEVER, Environment
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.population.stop import ROUNDING


def check_runnable(task: Task) -> None:
    rules = task.config.stop.model_dump(exclude_none=True)
    if not rules:
        raise InputError(
            "the config has no stop rule: give [stop] win_probability, rewards, consecutive_rewards or epochs"
        )
    if list(rules) == ["win_probability"]:
        _check_reachable(task, rules["win_probability"])
    if "unrestricted" in task.config.arms:
        _check_walks_end(task.environment)
    task.population("hybrid", np.zeros(1, np.uint64), task.exact)  # this builds the user's classes


def _check_reachable(task: Task, wanted: float) -> None:
    """No policy that chooses at random this often can beat the best one that also knows the state and the step."""
    learner, world = task.config.learner, task.environment
    if isinstance(learner, OwnLearnerTable):
        return
    share, cause = _least_randomness(learner, world)
    if not share:
        return
    best = np.zeros(len(world.transitions))
    for _ in range(world.length):
        values = np.where(world.rewards > 0, 1.0, best[world.transitions])
        best = (1 - share) * values.max(1) + share * values.mean(1)
    if best[world.start] < wanted * (1 - ROUNDING):
        raise InputError(
            f"stop.win_probability = {wanted} cannot be reached: with the learner's {cause}, "
            f"no policy wins more often than {best[world.start]:.4g}. Change one of them, or add stop.epochs"
        )


def _least_randomness(learner: PsTable | TdTable, world: Environment) -> tuple[float, str]:
    """The share of every choice that stays uniform however long the agent learns, and the settings that cause it."""
    if isinstance(learner, TdTable) and learner.rule == "epsilon-greedy":
        return learner.epsilon, f"epsilon = {learner.epsilon}"
    if learner.rule == "softmax" and learner.beta == 0:
        return 1.0, "beta = 0"
    value = learner.reward_scale * float(world.rewards.max())  # the most that an edge can hold
    causes = [f"beta = {learner.beta}"] * (learner.rule == "softmax")
    if isinstance(learner, PsTable):
        value = value / learner.forgetting if learner.forgetting else math.inf
        causes += [f"forgetting = {learner.forgetting}"]
    odds = math.exp(-2 * learner.beta * value) if learner.rule == "softmax" else 1 / (1 + value)  # worst against best
    return odds and world.actions * odds / (world.actions - 1 + odds), " and ".join(causes)


def _check_walks_end(world: Environment) -> None:
    endless = world.distances((world.rewards > 0).any(1) | world.tables.holes) == NEVER
    reached, frontier = np.zeros_like(endless), np.array([world.start])
    while len(frontier):
        reached[frontier] = True
        frontier = np.unique(world.transitions[frontier][world.rewards[frontier] == 0])
        frontier = frontier[~reached[frontier]]
    for state in np.flatnonzero(reached & endless)[:1]:
        raise InputError(
            f"an `unrestricted` agent can reach state {state}, and from there neither a reward nor a hole: "
            "turn dead ends into holes, or leave this arm out"
        )
