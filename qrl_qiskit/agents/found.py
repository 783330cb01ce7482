"""The distinct rewarded prefixes that each agent has found. Their probability is its lower bound on Q."""

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit import limits
from qrl_qiskit.agents.maps import Epochs, Policies, chance, follow
from qrl_qiskit.agents.schedules import Wins
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.kernels import kernel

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
        # Each update weighs the whole tree, so a full one starts afresh. Any part of it is still a lower bound.
        full = rewarded.agents[self._sizes[rewarded.agents] > limits.FOUND_BRANCHES]
        self._branches[full], self._sizes[full] = 0, 1
        longest = int(rewarded.size.max(initial=0))
        missing = int(self._sizes.max()) + longest - self._branches.shape[1]
        if missing > 0:
            self._branches = np.pad(self._branches, ((0, 0), (0, missing + self._branches.shape[1])))
        agents, room = rewarded.agents, self._branches.shape[1]
        before, after = np.zeros((2, len(agents), longest))
        new, known_before = np.zeros(len(agents), np.bool_), self.probability[agents, 0]
        shared = np.zeros(len(agents), np.int64)
        _insert(self._branches, self._sizes, policies, rewarded, new, shared, before, after)
        scratch = np.empty(room, np.int64), np.ones(room)
        _weigh(self._branches, self._sizes, policies, searching, self.short_length, self.probability, *scratch)
        return Wins(agents, rewarded.size, new, shared, before, after, known_before, self.probability[agents, 0])


@kernel
def _insert(
    branches: NDArray[np.void],
    sizes: Ints,
    policies: Policies,
    epochs: Epochs,
    new: NDArray[np.bool_],
    shared: Ints,
    before: Floats,
    after: Floats,
) -> None:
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
            only_child = branches[agent, parent]["child"] == index and not branches[agent, index]["sibling"]
            shared[i] += only_child and shared[i] == t
            parent = index


@kernel
def _weigh(
    branches: NDArray[np.void],
    sizes: Ints,
    policies: Policies,
    agents: Ints,
    short_length: int,
    totals: Floats,
    nodes: Ints,
    reach: Floats,
) -> None:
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
