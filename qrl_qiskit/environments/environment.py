"""A deterministic, strictly epochal environment as tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit import limits
from qrl_qiskit.automaton import EpochAutomaton, Floats, Ints
from qrl_qiskit.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from qrl_qiskit.experiments.policy import Policy

NEVER = np.iinfo(np.int64).max // 2  # the distance to a reward that cannot be reached


class Tables(NamedTuple):
    """An environment in the form that kernels read."""

    start: int
    transitions: Ints
    rewards: Floats
    percepts: Ints
    distance: Ints
    holes: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Environment:
    """Action a takes `state` to `transitions[state, a]` and pays `rewards[state, a]`.

    An epoch is `length` actions from `start`, and its first positive reward ends it. The agent sees only
    `percepts[state]`. `memory` and `alpha_o` are what suits this environment, unless a config says otherwise.
    """

    transitions: Ints = field(repr=False)
    rewards: Floats = field(repr=False)
    percepts: Ints = field(repr=False)
    start: int
    length: int
    alpha_o: int = 2
    memory: Literal["percept", "prefix"] = "percept"

    def __post_init__(self) -> None:
        limits.check_size(len(self.transitions), self.actions, self.length)
        for table in (self.transitions, self.rewards, self.percepts):
            table.flags.writeable = False
        if self.rewards.max() > limits.REWARD:
            raise InputError(f"a reward of {self.rewards.max():g} is past the limit of {limits.REWARD:g}")
        if self.shortest == NEVER:
            raise InputError("this environment cannot be won at any length: no reward can be reached from the start")
        if self.shortest > self.length:
            raise InputError(
                f"this environment cannot be won within length = {self.length}: "
                f"the shortest length that can is {self.shortest}"
            )
        if self.alpha_o == 1 and self.unroll().percepts_depend_on_actions:
            raise InputError(
                "alpha_o = 1 is not possible here: the percepts depend on the actions, "
                "so a second epoch must uncompute them. Use alpha_o = 2"
            )

    @property
    def actions(self) -> int:
        return self.transitions.shape[1]

    @property
    def shortest(self) -> int:
        """L_min, the fewest actions that win."""
        return int(self.tables.distance[self.start])

    @property
    def hides_state(self) -> bool:
        """Whether two states share a percept."""
        return bool(np.bincount(self.percepts).max() > 1)

    @cached_property
    def tables(self) -> Tables:
        stays = self.transitions == np.arange(len(self.transitions))[:, None]
        holes = (stays & (self.rewards == 0)).all(1)
        writable = self.transitions.copy(), self.rewards.copy(), self.percepts.copy()  # as the kernels are compiled
        return Tables(self.start, *writable, self.distances(self.rewards.max(1) > 0), holes)

    def distances(self, goals: NDArray[np.bool_]) -> Ints:
        """The fewest actions from each state up to and including one taken at a goal: a breadth-first search."""
        order = np.argsort(self.transitions, axis=None)
        sources = (order // self.actions).tolist()
        first = np.searchsorted(self.transitions.ravel()[order], np.arange(len(self.transitions) + 1)).tolist()
        distance = np.where(goals, 1, NEVER).tolist()
        queue = [state for state, steps in enumerate(distance) if steps == 1]
        for state in queue:
            for source in sources[first[state] : first[state + 1]]:
                if distance[source] == NEVER:
                    distance[source] = distance[state] + 1
                    queue.append(source)
        return np.array(distance, np.int64)

    def unroll(self) -> EpochAutomaton:
        """The epoch as a layered automaton over the states that each step can reach."""
        state, won = np.array([self.start]), np.array([False])
        successors, weights, percepts, wins = [], [], [self.percepts[state]], [won]
        for _ in range(self.length):
            reward = np.where(won[:, None], 0.0, self.rewards[state])
            after = np.where(won[:, None], state[:, None], self.transitions[state])
            nodes, onward = np.unique(2 * after + (won[:, None] | (reward > 0)), return_inverse=True)
            state, won = nodes // 2, nodes % 2 == 1
            successors.append(onward.reshape(after.shape))
            weights.append(reward)
            percepts.append(self.percepts[state])
            wins.append(won)
        return EpochAutomaton(tuple(successors), tuple(weights), tuple(percepts), tuple(wins))

    def plot(self, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
        """Draws the environment, and an agent's policy in it if one is given."""
        from qrl_qiskit.plots.tables import plot_table

        return plot_table(self, ax, policy)

    def _repr_png_(self) -> bytes:
        from qrl_qiskit.plots.figures import png

        return png(self.plot)
