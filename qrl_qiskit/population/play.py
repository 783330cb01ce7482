"""Step 2(d): classical epochs in the environment."""

from typing import NamedTuple

import numpy as np
from numba import njit

from qrl_qiskit import limits
from qrl_qiskit.agents.maps import Epochs, Policies, chance, choose_action, follow
from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.protocol import Sequences
from qrl_qiskit.environments.environment import Tables
from qrl_qiskit.errors import QrlError
from qrl_qiskit.rounds import Requests
from qrl_qiskit.streams import ACTION_DRAWS, uniform


class Played(NamedTuple):
    last: Epochs  # each agent's last epoch
    steps: Ints  # per agent, the cost of all its test epochs
    sizes: Ints  # per round. In a detailed game, `last.actions` holds this many actions of every round in turn


class EpochGame(NamedTuple):
    """Epochs that are planned in advance. Unless it is `detailed`, an epoch that cannot win any more is not finished."""

    world: Tables
    early_stop: bool
    detailed: bool

    def play(self, requests: Requests, policies: Policies, sequences: Sequences) -> Played:
        """Plays each agent's rounds up to its first win, and drops the rest from `requests`."""
        return _play_epochs(self.world, self.early_stop, self.detailed, requests, policies, sequences)


@njit(cache=True, error_model="numpy")
def _play_epochs(
    world: Tables, early_stop: bool, detailed: bool, requests: Requests, policies: Policies, sequences: Sequences
) -> Played:
    edges, count = policies.edges, len(requests.agents)
    room = sequences.shape[1] * (len(sequences) if detailed else count)
    actions, percepts, chances = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    first, size, steps = np.empty(count, np.int64), np.empty(count, np.int64), np.zeros(count, np.int64)
    rewards, sizes, cursor = np.zeros(count), np.empty(len(sequences), np.int64), 0
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            seed, length, measured = requests.seed[r], requests.length[r], requests.k[r] > 0
            node, state, reward, t = policies.root[agent], world.start, 0.0, 0
            while measured and t < length and sequences[r, t] < edges.shape[2]:
                t += 1
            end, t = 0 if measured and t < length else length, 0  # a code that is no action spoils the epoch
            while t < end:
                action = (
                    sequences[r, t] if measured else choose_action(edges, agent, node, uniform(seed, ACTION_DRAWS + t))
                )
                reward, state = world.rewards[state, action], world.transitions[state, action]
                actions[cursor + t], percepts[cursor + t] = action, world.percepts[state]
                chances[cursor + t], node = chance(edges, agent, node, action), follow(edges, agent, node, action)
                t += 1
                if reward > 0 or (
                    world.holes[state] if early_stop else not detailed and world.distance[state] > end - t
                ):
                    break
            first[i], size[i], sizes[r], rewards[i] = cursor, t, t, reward
            steps[i] += t if early_stop else length
            if reward > 0:
                requests.stop[i] = r + 1
            if detailed or r + 1 == requests.stop[i]:
                cursor += t
            if reward > 0:
                break
    return Played(Epochs(requests.agents, first, size, rewards, actions[:cursor], percepts, chances), steps, sizes)


class Walk(NamedTuple):
    """The `unrestricted` arm: it acts on each percept as it comes, until a reward or a hole. One round per agent."""

    world: Tables

    def play(self, requests: Requests, policies: Policies, sequences: Sequences) -> Played:
        blank = np.empty(0, np.int64)
        sizes, rewards = np.empty_like(requests.agents), np.empty(len(requests.agents))
        epochs = Epochs(requests.agents, np.zeros_like(sizes), sizes, rewards, blank, blank, np.empty(0))
        if not _walk(self.world, requests, policies, epochs):  # the same walk twice: first to size it, then to keep it
            raise QrlError(
                f"an `unrestricted` agent has walked {limits.WALK:,} steps and met neither a reward nor a hole. "
                "Turn dead ends into holes, or leave this arm out"
            )
        room = int(sizes.sum())
        steps = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
        epochs = Epochs(requests.agents, sizes.cumsum() - sizes, sizes, rewards, *steps)
        _walk(self.world, requests, policies, epochs)
        by_round = np.zeros_like(requests.k)
        by_round[requests.first] = sizes
        return Played(epochs, sizes, by_round)


@njit(cache=True, error_model="numpy")
def _walk(world: Tables, requests: Requests, policies: Policies, epochs: Epochs) -> bool:
    edges = policies.edges
    for i, agent in enumerate(requests.agents):
        seed, node, state, reward, t = requests.seed[requests.first[i]], 0, world.start, 0.0, 0
        while reward == 0 and not world.holes[state]:
            if t == limits.WALK:
                return False
            action = choose_action(edges, agent, node, uniform(seed, ACTION_DRAWS + t))
            reward, state = world.rewards[state, action], world.transitions[state, action]
            if len(epochs.actions):
                step = epochs.first[i] + t
                epochs.actions[step], epochs.percepts[step] = action, world.percepts[state]
                epochs.chances[step] = chance(edges, agent, node, action)
            by_percept = policies.node_of.shape[1] > 0
            node = policies.node_of[agent, world.percepts[state]] if by_percept else follow(edges, agent, node, action)
            t += 1
        epochs.size[i], epochs.reward[i] = t, reward
    return True
