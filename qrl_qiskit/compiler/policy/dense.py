"""Prepares any policy with one multiplexed rotation a qubit. It wins only on a small register with a very wide map."""

import numpy as np

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.logic import Gate, inverse
from qrl_qiskit.compiler.policy.gates import multiplexed_ry


def dense_cost(qubits: int) -> int:
    return 2**qubits - qubits - 1


def dense_ladder(choices: Automaton) -> list[Gate]:
    """For a policy with one layer per qubit. Each rotation is controlled by all the qubits before it."""
    gates, nodes = [], np.zeros(1, np.int64)  # the node that each value of the earlier qubits leads to
    for qubit, (onward, weight) in enumerate(zip(choices.successors, choices.weights, strict=True)):
        zero, one = np.sqrt(weight[nodes]).T
        # Inverted, the rotation's extra CZ comes first, where the qubit is still |0⟩.
        gates += inverse(multiplexed_ry(-2 * np.arctan2(one, zero), range(qubit), qubit))
        nodes = onward[nodes].T.ravel()
    return gates
