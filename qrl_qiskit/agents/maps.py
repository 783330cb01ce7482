"""What each agent of a block has seen of its world, and the policy that it plans with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit import memory
from qrl_qiskit.automaton import Automaton, Floats, Ints
from qrl_qiskit.kernels import helper, kernel, unsigned

OFF = -1  # the node of an agent that has left its map
EDGE = np.dtype([("successor", np.int64), ("probability", np.float64), ("value", np.float64)])


class Epochs(NamedTuple):
    """One test epoch each for some agents: `size[i]` steps from `first[i]`, which index the other arrays.

    A rewarded epoch ends at the rewarded step.
    """

    agents: Ints
    first: Ints
    size: Ints
    reward: Floats
    actions: Ints
    percepts: Ints  # after the action
    chances: Floats  # the policy's probability of the action
    nodes: Ints  # where the action was taken: as planned, until `Maps.extend` has seen the epoch

    @classmethod
    def blank(cls, agents: Ints, steps: int) -> "Epochs":
        first, size = np.zeros((2, len(agents)), np.int64)
        actions, percepts, nodes = np.empty((3, steps), np.int64)
        return cls(agents, first, size, np.zeros(len(agents)), actions, percepts, np.empty(steps), nodes)

    def of(self, chosen: NDArray[np.bool_]) -> "Epochs":
        if chosen.all():
            return self
        return Epochs(self.agents[chosen], self.first[chosen], self.size[chosen], self.reward[chosen], *self[4:])


class Policies(NamedTuple):
    """The part of the maps that kernels need in order to act."""

    root: Ints  # node 0, or OFF while an agent keeps to its first, uniform policy
    edges: NDArray[np.void]  # [agent, node, action], of type EDGE
    node_of: NDArray[np.int32]  # [agent, percept]; it has no columns where a node is an action prefix


@helper
def edge_at(edges: NDArray[np.void], agent: int, node: int, action: int) -> np.void:
    return edges[unsigned(agent), unsigned(node), unsigned(action)]


@helper
def chance(edges: NDArray[np.void], agent: int, node: int, action: int) -> float:
    """Eqs. 4 and 5: the policy on the map, and a uniform choice off it."""
    return 1 / edges.shape[2] if node == OFF else edge_at(edges, agent, node, action)["probability"]


@helper
def follow(edges: NDArray[np.void], agent: int, node: int, action: int) -> int:
    return OFF if node == OFF else edge_at(edges, agent, node, action)["successor"]


@helper
def choose_action(edges: NDArray[np.void], agent: int, node: int, draw: float) -> int:
    actions = edges.shape[2]
    if node == OFF:
        return int(draw * actions)
    for action in range(actions - 1):
        draw -= edge_at(edges, agent, node, action)["probability"]
        if draw < 0:
            return action
    return actions - 1


class Maps:
    """A node is a percept, or with `percepts = 0` an action prefix. Node 0 is the start of an epoch."""

    def __init__(self, agents: int, actions: int, percepts: int, first_percept: int) -> None:
        self.root = np.zeros(agents, np.int64)
        self.edges = _blank_edges(agents, 1, actions)
        self.sizes = np.ones(agents, np.int64)
        self.node_of = np.full((agents, percepts), OFF, np.int32)
        self.node_of[:, first_percept : first_percept + 1] = 0

    @property
    def policies(self) -> Policies:
        return Policies(self.root, self.edges, self.node_of)

    def extend(self, epochs: Epochs) -> None:
        """Adds the epochs' transitions, but never a rewarded one, and completes `epochs.nodes`."""
        while wanted := _extend(self.policies, self.sizes, epochs):
            agents, capacity, actions = self.edges.shape
            nodes = min(2 * wanted, self.node_of.shape[1] or 2 * wanted)
            fix = 'Use learner.memory = "percept", or an earlier stop rule'
            memory.require(agents * nodes * actions * EDGE.itemsize, f"A block of maps with {wanted:,} nodes each", fix)
            edges = _blank_edges(agents, nodes, actions)
            edges[:, :capacity] = self.edges
            self.edges = edges

    def percepts(self) -> NDArray[np.int32]:
        """By agent and node: its percept, or −1 where it is an action prefix or not in use."""
        percepts = np.full(self.edges.shape[:2], -1, np.int32)
        agents, seen = np.nonzero(self.node_of >= 0)
        percepts[agents, self.node_of[agents, seen]] = seen
        return percepts

    def of(self, agent: int) -> NDArray[np.void]:
        """The edges that an agent plans with, by node and action."""
        if self.root[agent] == OFF:
            return _blank_edges(1, 1, self.edges.shape[2])[0]
        return self.edges[agent, : self.sizes[agent]]


def _blank_edges(agents: int, nodes: int, actions: int) -> NDArray[np.void]:
    return np.full((agents, nodes, actions), np.array((OFF, 1 / actions, 0.0), EDGE))


@kernel
def _extend(policies: Policies, sizes: Ints, epochs: Epochs) -> int:
    """Returns 0, or stops at a map that may outgrow the arrays and returns the nodes that it wants. It can be rerun."""
    edges, node_of, by_percept = policies.edges, policies.node_of, policies.node_of.shape[1] > 0
    for i, agent in enumerate(epochs.agents):
        node, last = 0, epochs.first[i] + epochs.size[i] - 1
        if not by_percept and epochs.reward[i] > 0 and epochs.nodes[last] != OFF:
            continue
        if sizes[agent] + epochs.size[i] > edges.shape[1] != node_of.shape[1]:
            return sizes[agent] + epochs.size[i]
        for step in range(epochs.first[i], last + 1):
            epochs.nodes[unsigned(step)] = node
            if step == last and epochs.reward[i] > 0:
                break
            edge, percept = edge_at(edges, agent, node, epochs.actions[unsigned(step)]), epochs.percepts[unsigned(step)]
            node = node_of[agent, unsigned(percept)] if by_percept else edge["successor"]
            if node == OFF:
                node = sizes[agent]
                sizes[agent] += 1
                if by_percept:
                    node_of[agent, percept] = node
            edge["successor"] = node  # where percepts hide the state, the latest sighting counts
    return 0


def planned_policy(successors: NDArray[np.integer], probabilities: Floats, length: int) -> Automaton:
    """One agent's map, by node and action, as the automaton of Π over whole epochs."""
    actions = successors.shape[1]
    successors = np.vstack([successors, np.full(actions, OFF)])  # the last row is the one that OFF indexes
    probabilities = np.vstack([probabilities, np.full(actions, 1 / actions)])
    nodes, layers, weights = np.zeros(1, np.int64), [], []
    for _ in range(length):
        weights.append(probabilities[nodes])
        nodes, onward = np.unique(successors[nodes], return_inverse=True)
        layers.append(onward.reshape(-1, actions))
    return Automaton(tuple(layers), tuple(weights)).merged()
