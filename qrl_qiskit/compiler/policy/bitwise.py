"""A policy as one binary choice per qubit, and as a matrix-product state."""

import numpy as np

from qrl_qiskit.automaton import Automaton, Floats
from qrl_qiskit.compiler.policy.gates import NEGLIGIBLE


def bitwise(policy: Automaton) -> Automaton:
    """The same distribution with one layer per action qubit.

    Within an action, node 2n + b follows bit b of node n. A node that has probability 0 has the weights (0, 0).
    """
    bits = policy.bits
    if policy.actions == 2:
        return policy
    codes = np.arange(2**bits).reshape([2] * bits).T.ravel()  # in the order of the nodes: low bit first
    is_action, action = codes < policy.actions, np.minimum(codes, policy.actions - 1)
    successors, weights = [], []
    for onward, weight in zip(policy.successors, policy.weights, strict=True):
        mass = weight[:, action] * is_action
        for bit in range(bits):
            halves = mass.reshape(len(mass) << bit, 2, -1).sum(2)
            total = halves.sum(1, keepdims=True)
            weights.append(halves / np.where(total > 0, total, 1))
            successors.append((onward[:, action] if bit == bits - 1 else np.arange(halves.size)).reshape(-1, 2))
    return Automaton(tuple(successors), tuple(weights))


def node_probabilities(policy: Automaton) -> list[Floats]:
    """The probability of passing through each node of each layer."""
    reached: list[Floats] = [np.ones(1)]
    for onward, weight in zip(policy.successors[:-1], policy.weights[:-1], strict=True):
        flows = reached[-1][:, None] * weight
        reached.append(np.bincount(onward.ravel(), flows.ravel()).astype(float))
    return reached


def site_tensors(choices: Automaton, max_bond: int) -> list[Floats] | None:
    """Each qubit's tensor [next bond, bit, bond], an isometry from its last index, at the smallest bond dimensions.

    Different nodes are reached by different prefixes, so their prefix states are orthogonal. One pass of singular
    value decompositions from the last qubit therefore meets the true Schmidt values. None if a bond passes `max_bond`.
    """
    reached = node_probabilities(choices)
    tails = np.ones((choices.successors[-1].max() + 1, 1))  # each node's state of the later qubits, in the bond's basis
    tensors = []
    for onward, weight, mass in zip(choices.successors[::-1], choices.weights[::-1], reached[::-1], strict=True):
        tails = (np.sqrt(weight)[:, :, None] * tails[onward]).transpose(0, 2, 1).reshape(len(weight), -1)
        basis = schmidt_basis(np.sqrt(mass)[:, None] * tails)
        if basis.shape[1] > max_bond:
            return None
        tails = tails @ basis
        tensors.append(basis.reshape(-1, 2, basis.shape[1]))
    return tensors[::-1]


def schmidt_basis(amplitudes: Floats) -> Floats:
    """Orthonormal columns that span the rows of a state's matrix, but for negligible Schmidt values."""
    _, values, rows = np.linalg.svd(amplitudes, full_matrices=False)
    return rows[values > NEGLIGIBLE].T
