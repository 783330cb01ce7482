"""The distinct rewarded prefixes that each agent has found. Their probability is its lower bound on Q."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import Epochs, Policies, chance, follow
from qrl_qiskit.agents.schedules import Wins
from qrl_qiskit.automaton import Floats, Ints

# A prefix tree. Index 0 is the empty prefix, so as a child or a sibling it means none; a leaf is a rewarded prefix.
BRANCH = np.dtype([(name, np.int32) for name in ("parent", "action", "depth", "child", "sibling")])


class Found:
    def __init__(self, agents: int, short_length: int) -> None:
        self.short_length = short_length
        self.probability = np.zeros((agents, 2))  # of all prefixes, and of those within the short length
        self._branches = np.zeros((agents, 1), BRANCH)
        self._sizes = np.ones(agents, np.int64)

    def add(self, policies: Policies, rewarded: Epochs, searching: Ints) -> Wins:
        """Call it after the update. `searching` names every agent whose policy has changed, rewarded or not."""
        longest = int(rewarded.size.max(initial=0))
        missing = int(self._sizes.max()) + longest - self._branches.shape[1]
        if missing > 0:
            self._branches = np.pad(self._branches, ((0, 0), (0, missing + self._branches.shape[1])))
        new, before, after = _insert(self._branches, self._sizes, policies, rewarded, longest)
        known_before = self.probability[rewarded.agents, 0]
        _weigh(self._branches, self._sizes, policies, searching, self.short_length, self.probability)
        known_after = self.probability[rewarded.agents, 0]
        return Wins(rewarded.agents, rewarded.size, new, before, after, known_before, known_after)


@njit(cache=True, error_model="numpy")
def _insert(
    branches: NDArray[np.void], sizes: Ints, policies: Policies, epochs: Epochs, longest: int
) -> tuple[NDArray[np.bool_], Floats, Floats]:
    count = len(epochs.agents)
    new, before, after = np.zeros(count, np.bool_), np.zeros((count, longest)), np.zeros((count, longest))
    for i, agent in enumerate(epochs.agents):
        parent, node, old, updated = 0, policies.root[agent], 1.0, 1.0
        for t in range(epochs.size[i]):
            action = epochs.actions[epochs.first[i] + t]
            old *= epochs.chances[epochs.first[i] + t]
            updated *= chance(policies.edges, agent, node, action)
            before[i, t], after[i, t], node = old, updated, follow(policies.edges, agent, node, action)
            index = branches[agent, parent]["child"]
            while index and branches[agent, index]["action"] != action:
                index = branches[agent, index]["sibling"]
            if not index:
                index, new[i] = sizes[agent], True
                sizes[agent] += 1
                branch = branches[agent, index]
                branch["parent"], branch["action"], branch["depth"] = parent, action, t + 1
                branch["sibling"] = branches[agent, parent]["child"]
                branches[agent, parent]["child"] = index
            parent = index
    return new, before, after


@njit(cache=True, error_model="numpy")
def _weigh(
    branches: NDArray[np.void], sizes: Ints, policies: Policies, agents: Ints, short_length: int, totals: Floats
) -> None:
    nodes, reach = np.empty(branches.shape[1], np.int64), np.ones(branches.shape[1])
    for agent in agents:
        nodes[0], total, short_total = policies.root[agent], 0.0, 0.0
        for index in range(1, sizes[agent]):
            branch = branches[agent, index]
            node = nodes[branch["parent"]]
            reach[index] = reach[branch["parent"]] * chance(policies.edges, agent, node, branch["action"])
            nodes[index] = follow(policies.edges, agent, node, branch["action"])
            if not branch["child"]:
                total += reach[index]
                short_total += reach[index] * (branch["depth"] <= short_length)
        totals[agent, 0], totals[agent, 1] = min(total, 1.0), min(short_total, 1.0)
