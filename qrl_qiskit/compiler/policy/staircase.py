"""Prepares a matrix-product state with no work qubits, by taking it apart from the last qubit and inverting that."""

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.policy.gates import Gates, inverse
from qrl_qiskit.compiler.policy.orthogonal import release_last


def staircase(tensors: list[Floats]) -> Gates:
    gates: Gates = []
    window: list[int] = []
    states = np.ones((1, 1))
    for qubit, tensor in reversed(list(enumerate(tensors))):
        rank = tensor.shape[2]
        window.insert(0, qubit)
        states = (states @ tensor.reshape(len(tensor), -1)).reshape(-1, rank)
        while 2 * rank <= len(states):
            more, states = release_last(states, window)
            gates += more
            window.pop()
    return inverse(gates)
