"""Classical update rules. A learner keeps one value per edge of each map, and turns the values into the policy."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import Epochs, Maps, edge_at
from qrl_qiskit.automaton import Ints
from qrl_qiskit.kernels import helper, kernel, unsigned

RULES = ("softmax", "linear", "epsilon-greedy")
SOFTMAX, LINEAR, EPSILON_GREEDY = range(len(RULES))


class Learner(Protocol):
    def update(self, maps: Maps, epochs: Epochs) -> None:
        """Learns from one epoch per agent. The maps already hold it."""


@dataclass(frozen=True)
class ProjectiveSimulation:
    """Each distinct edge of a rewarded epoch gains `reward_scale`·reward·(1 − `glow`)^age.

    The age counts steps back from the reward to the edge's last use. Before every update, all h values move
    the fraction `forgetting` of the way back to their first value.
    """

    rule: str
    beta: float
    reward_scale: float
    glow: float
    forgetting: float

    def update(self, maps: Maps, epochs: Epochs) -> None:
        rule = RULES.index(self.rule)
        if self.forgetting:
            _forget(maps.edges, maps.sizes, epochs.agents, 1 - self.forgetting, rule, self.beta)
        last_user = np.full(maps.edges.shape[1:], -1)
        _reinforce(maps.edges, epochs, last_user, self.reward_scale, 1 - self.glow, rule, self.beta)


@dataclass(frozen=True)
class TemporalDifference:
    """Q-learning, or SARSA if `on_policy`. It replays the epoch from its end, so one reward reaches the first step."""

    on_policy: bool
    rule: str
    beta: float
    epsilon: float
    reward_scale: float
    learning_rate: float
    discount: float

    def update(self, maps: Maps, epochs: Epochs) -> None:
        rule = RULES.index(self.rule)
        rates = (self.reward_scale, self.learning_rate, self.discount)
        _back_up(maps.edges, epochs, *rates, self.on_policy, rule, self.beta if rule == SOFTMAX else self.epsilon)


@helper
def _best_value(edges: NDArray[np.void], agent: int, node: int) -> float:
    best = edge_at(edges, agent, node, 0)["value"]
    for action in range(1, edges.shape[2]):
        best = max(best, edge_at(edges, agent, node, action)["value"])
    return best


@helper
def _set_policy(edges: NDArray[np.void], agent: int, node: int, rule: int, parameter: float) -> None:
    actions, best, total = edges.shape[2], _best_value(edges, agent, node), 0.0
    lag, weight = 0.0, 1.0
    for action in range(actions):
        edge = edge_at(edges, agent, node, action)
        if rule == LINEAR:
            edge["probability"] = 1 + edge["value"]
        elif edge["value"] == best:
            edge["probability"] = 1.0
        elif rule == EPSILON_GREEDY:
            edge["probability"] = 0.0
        else:
            if best - edge["value"] != lag:  # untried actions share one value, and so one exponential
                lag = best - edge["value"]
                weight = math.exp(-2 * parameter * lag) if parameter * lag < 350 else 0.0
            edge["probability"] = weight
        total += edge["probability"]
    spread = parameter if rule == EPSILON_GREEDY else 0.0
    scale, floor = (1 - spread) / total, spread / actions
    for action in range(actions):
        edge = edge_at(edges, agent, node, action)
        edge["probability"] = scale * edge["probability"] + floor


@kernel
def _forget(edges: NDArray[np.void], sizes: Ints, agents: Ints, kept: float, rule: int, beta: float) -> None:
    for agent in agents:
        for node in range(sizes[agent]):
            for action in range(edges.shape[2]):
                edge_at(edges, agent, node, action)["value"] *= kept
            _set_policy(edges, agent, node, rule, beta)


@kernel
def _reinforce(
    edges: NDArray[np.void], epochs: Epochs, last_user: Ints, scale: float, afterglow: float, rule: int, beta: float
) -> None:
    for i, agent in enumerate(epochs.agents):
        gain = scale * epochs.reward[i]
        for step in range(epochs.first[i] + epochs.size[i] - 1, epochs.first[i] - 1, -1):
            node, action = epochs.nodes[unsigned(step)], epochs.actions[unsigned(step)]
            if gain and last_user[unsigned(node), unsigned(action)] != i:
                last_user[unsigned(node), unsigned(action)] = i
                edge = edge_at(edges, agent, node, action)
                edge["value"] += gain
                if edge["probability"] < 1:  # a choice that is certain to rounding stays so
                    _set_policy(edges, agent, node, rule, beta)
            gain *= afterglow


@kernel
def _back_up(
    edges: NDArray[np.void],
    epochs: Epochs,
    scale: float,
    rate: float,
    discount: float,
    on_policy: bool,
    rule: int,
    parameter: float,
) -> None:
    for i, agent in enumerate(epochs.agents):
        target = scale * epochs.reward[i]
        for step in range(epochs.first[i] + epochs.size[i] - 1, epochs.first[i] - 1, -1):
            edge = edge_at(edges, agent, epochs.nodes[step], epochs.actions[step])
            edge["value"] += rate * (target - edge["value"])
            _set_policy(edges, agent, epochs.nodes[step], rule, parameter)
            target = discount * (edge["value"] if on_policy else _best_value(edges, agent, epochs.nodes[step]))
