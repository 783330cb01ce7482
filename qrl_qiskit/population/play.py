"""Step 2(d): classical epochs in the environment."""

from typing import NamedTuple

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.agents.maps import OFF, Epochs, Policies, chance, choose_action, follow
from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.protocol import Sequences
from qrl_qiskit.environments.environment import Tables
from qrl_qiskit.errors import QrlError
from qrl_qiskit.kernels import helper, kernel, unsigned
from qrl_qiskit.rounds import Requests
from qrl_qiskit.streams import ACTION_DRAWS, uniform


class Played(NamedTuple):
    last: Epochs  # each agent's last epoch
    steps: Ints  # per agent, the cost of all its test epochs
    sizes: Ints  # per round. In a detailed game, `last.actions` begins with this many of every round in turn


class EpochGame(NamedTuple):
    """Epochs that are planned in advance. Unless it is `detailed`, it leaves an epoch that can no longer win."""

    world: Tables
    early_stop: bool
    detailed: bool

    def play(self, requests: Requests, policies: Policies, sequences: Sequences) -> Played:
        """Plays each agent's rounds up to its first win, and drops the rest from `requests`."""
        room = sequences.shape[1] * (len(sequences) if self.detailed else len(requests.agents))
        played = Played(
            Epochs.blank(requests.agents, room),
            np.zeros(len(requests.agents), np.int64),
            np.empty(len(sequences), np.int64),
        )
        _play_epochs(self.world, self.early_stop, self.detailed, requests, policies, sequences, played)
        return played


@kernel
def _play_epochs(
    world: Tables,
    early_stop: bool,
    detailed: bool,
    requests: Requests,
    policies: Policies,
    sequences: Sequences,
    played: Played,
) -> None:
    edges, last, step = policies.edges, played.last, 0
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            if not detailed and r > requests.first[i]:
                step = last.first[i]  # write over the epoch that failed
            seed, left, measured = requests.seed[r], requests.length[r], requests.k[r] > 0
            if measured and not _are_actions(sequences[r, :left], edges.shape[2]):
                left = 0
            node, state, reward, t = policies.root[agent], unsigned(world.start), 0.0, 0
            last.first[i] = step
            while left:
                if measured:
                    action = sequences[r, t]
                else:
                    action = choose_action(edges, agent, node, uniform(seed, ACTION_DRAWS + t))
                move, at = (state, unsigned(action)), unsigned(step)
                reward, state = world.rewards[move], unsigned(world.transitions[move])
                last.actions[at], last.percepts[at] = action, world.percepts[state]
                last.nodes[at], last.chances[at] = node, chance(edges, agent, node, action)
                node, step, t, left = follow(edges, agent, node, action), step + 1, t + 1, left - 1
                if reward > 0 or (world.holes[state] if early_stop else not detailed and world.distance[state] > left):
                    break
            last.size[i], last.reward[i], played.sizes[r] = t, reward, t
            played.steps[i] += t if early_stop else requests.length[r]
            if reward > 0:
                requests.stop[i] = r + 1
                break


@helper
def _are_actions(codes: Sequences, actions: int) -> bool:
    for code in codes:  # noqa: SIM110 (Numba compiles no generators)
        if code >= actions:
            return False
    return True


class Walk(NamedTuple):
    """The `unrestricted` arm: it acts on each percept as it comes, until a reward or a hole. One round per agent."""

    world: Tables

    def play(self, requests: Requests, policies: Policies, sequences: Sequences) -> Played:
        epochs = Epochs.blank(requests.agents, 0)
        if not _walk(self.world, requests, policies, epochs):  # the same walk twice: first to size it, then to keep it
            raise QrlError(
                f"an `unrestricted` agent has walked {limits.WALK:,} steps and met neither a reward nor a hole. "
                "This arm needs a smaller world"
            )
        sizes = epochs.size
        epochs = Epochs.blank(requests.agents, sizes.sum())
        epochs.first[:], epochs.nodes[:] = sizes.cumsum() - sizes, OFF
        _walk(self.world, requests, policies, epochs)
        by_round = np.zeros_like(requests.k)
        by_round[requests.first] = sizes
        return Played(epochs, sizes, by_round)


@kernel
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
