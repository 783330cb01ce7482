"""Random environments and policies, and the slow, obvious answers about them."""

import itertools

import numpy as np

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.table import table
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError


def random_environment(rng, max_qubits=8):
    """A tree, a grid or a table that can be won, with an action register of at most `max_qubits`."""
    while True:
        try:
            return [_random_tree, _random_grid, _random_table][rng.integers(3)](rng, max_qubits)
        except InputError:
            continue


def _random_tree(rng, max_qubits):
    layers = int(rng.integers(1, max_qubits + 1))
    return tree(layers, int(rng.integers(layers)), "".join(rng.choice(["0", "1"], layers)))


def _random_grid(rng, max_qubits):
    shape = rng.integers(2, 4, 2)
    cells = rng.choice(list("FFFFFH#"), shape.prod())
    cells[rng.choice(len(cells), 2, replace=False)] = ["S", "G"]
    edges = [[[r, c], [r, c + 1]][:: rng.choice([1, -1])] for r, c in rng.integers(0, shape - [0, 1], (2, 2)).tolist()]
    rows = " ".join(map("".join, cells.reshape(shape)))
    return grid(rows, int(rng.integers(1, max_qubits // 2 + 1)), edges[: rng.integers(2)], edges[1:])


def _random_table(rng, max_qubits):
    states, actions = int(rng.integers(1, 6)), int(rng.integers(2, 6))
    rewards = (rng.random((states, actions)) < 0.15) * rng.integers(1, 4, (states, actions))
    length = int(rng.integers(1, max(1, max_qubits // (actions - 1).bit_length()) + 1))
    return table(rng.integers(0, states, (states, actions)).tolist(), rewards.tolist(), length)


def random_policy(rng, actions, length, width=3):
    """Any layered policy, with some actions that are never taken."""
    successors, weights, nodes = [], [], 1
    for _ in range(length):
        kept, onward = np.unique(rng.integers(0, width, (nodes, actions)), return_inverse=True)
        weight = rng.random((nodes, actions)) ** 2 * (rng.random((nodes, actions)) > 0.1)
        weight[weight.sum(1) == 0] = 1
        successors.append(onward.reshape(nodes, actions))
        weights.append(weight / weight.sum(1, keepdims=True))
        nodes = len(kept)
    return Automaton(tuple(successors), tuple(weights))


def all_sequences(automaton):
    """Row i holds the action codes of value i of the action register."""
    codes = itertools.product(range(2**automaton.bits), repeat=automaton.length)
    return np.array(list(codes))[:, ::-1]


def distribution(policy):
    """Π of each value of the action register."""
    return policy.weights_along(all_sequences(policy)).prod(1)


def winners(epoch, length=None):
    """Whether each value of the action register wins within `length` steps."""
    return epoch.weights_along(all_sequences(epoch))[:, :length].sum(1) > 0


def ideal_outcomes(round_, epoch):
    """A round's outcome probabilities, by multiplying out the whole state."""
    psi = np.sqrt(distribution(round_.policy))
    state = psi.astype(complex)
    for length, oracle_phase, reflection_phase in round_.iterations():
        state = state * np.exp(1j * oracle_phase * winners(epoch.truncated(round_.policy.length), length))
        state = state + (np.exp(1j * reflection_phase) - 1) * psi * (psi @ state)
    return abs(state) ** 2
