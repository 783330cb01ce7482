"""Lays an agent's map over the states of its environment."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.environments.environment import Environment

if TYPE_CHECKING:
    from qrl_qiskit.experiments.policy import Policy


def choices_by_state(environment: Environment, policy: Policy) -> Floats:
    """The policy's probabilities by state and action, and 0 for a state that is not on its map.

    Where nodes are action prefixes, those that lead to one state are averaged by their probabilities.
    """
    totals = np.zeros(environment.transitions.shape)
    queue, seen = [(0, environment.start, 1.0)], {(0, environment.start)}
    for node, state, chance in queue:
        totals[state] += chance * policy.probabilities[node]
        for action in np.flatnonzero((policy.successors[node] >= 0) & (environment.rewards[state] == 0)):
            place = int(policy.successors[node, action]), int(environment.transitions[state, action])
            if place not in seen:
                seen.add(place)
                queue.append((*place, max(chance * policy.probabilities[node, action], 1e-200)))
    sums = totals.sum(1, keepdims=True)
    return totals / np.where(sums > 0, sums, 1)
